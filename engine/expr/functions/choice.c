/* engine/expr/functions/choice.c: GREATEST and LEAST of two, which the binder nests for longer
 * lists; and counting NULLs. */
#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"

/* The variant is the order that the second argument needs, to be chosen. */
static int choose(const struct call *call) {
    const struct value *a = &call->arguments[0], *b = &call->arguments[1];
    bool takes_second = a->is_null || (!b->is_null && value_compare(call->expr->type.id, b, a) ==
                                                          call->function->variant);
    *call->result = takes_second ? *b : *a;
    return 0;
}

static bool choose_kernel(const struct kernel_run *run, const struct function *function,
                          const struct vector *arguments, struct vector *out) {
    const struct vector *a = &arguments[0], *b = &arguments[1];
    if (a->nulls || b->nulls)
        return false;
    uint8_t *takes_second = mask_filled(run, true);
    test_comparison(run, function->variant > 0 ? COMPARE_GREATER : COMPARE_LESS, b, a,
                    takes_second);
    struct branch branches[] = {{*a, mask_filled(run, true)}, {*b, takes_second}};
    *out = blend_branches(run, a->type, branches, ARRAY_COUNT(branches));
    return true;
}

static int count_nulls(const struct call *call) {
    for (uint32_t i = 0; i < argument_count(call); i++)
        call->result->integer += call->arguments[i].is_null == call->function->variant;
    return 0;
}

#define CHOICE(name, order)                                                               \
    FUNCTION_2(name, ANY_ELEMENT, ANY_ELEMENT, ANY_ELEMENT, choose, choose_kernel, order, \
               .takes_nulls = true)
#define COUNT(name, of_nulls)                                                               \
    FUNCTION_2(name, ANY, ANY, INT4, count_nulls, .variant = of_nulls, .takes_nulls = true, \
               .is_variadic = true)

const struct function choice_functions[] = {
    CHOICE("greatest", 1),        CHOICE("least", -1), COUNT("num_nulls", true),
    COUNT("num_nonnulls", false), END_OF_PART,
};
