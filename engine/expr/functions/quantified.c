/* engine/expr/functions/quantified.c: ANY and ALL of an array. The third argument is a comparison,
 * or the name of an operator on texts. The variant is the truth of one element that decides. */
#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"

static int test_element(const struct call *call, const struct expr *test,
                        const struct value *element, struct value *out) {
    struct value pair[] = {call->arguments[0], *element};
    if (test->function)
        return function_call(test, pair, call->arena, out, call->err);
    *out = (struct value){.is_null = pair[0].is_null || pair[1].is_null};
    if (!out->is_null)
        out->integer = comparison_holds((enum comparison)integer_argument(call, 2),
                                        value_compare(argument_type(call, 0), &pair[0], &pair[1]));
    return 0;
}

static int quantify(const struct call *call) {
    if (call->arguments[1].is_null)
        return return_null(call);
    struct expr *operands[] = {call->expr->arguments.items[0], call->expr->arguments.items[0]};
    struct expr test = {EXPR_CALL, type_of(TYPE_BOOL), {operands, 2, 2}, .function = NULL};
    if (argument_type(call, 2) == TYPE_TEXT) {
        const struct text *name = text_argument(call, 2);
        test.function =
            function_find(arena_format(call->arena, "%.*s", (int)name->size, text_data(name)),
                          (enum type_id[]){TYPE_TEXT, TYPE_TEXT}, 2);
        if (!test.function || test.function->result != TYPE_BOOL)
            return FAIL(call->err, SQLSTATE_UNDEFINED_FUNCTION, "operator does not exist");
    }
    struct array array = array_argument(call, 1);
    bool decisive = call->function->variant, has_null = false;
    for (uint32_t i = 0; i < array.count; i++) {
        struct value element = array_get(&array, i), truth;
        PROPAGATE(test_element(call, &test, &element, &truth));
        if (!truth.is_null && truth.integer == decisive)
            return return_integer(call, decisive);
        has_null |= truth.is_null;
    }
    return has_null ? return_null(call) : return_integer(call, !decisive);
}

/* For = ANY and <> ALL of one array for all rows, such as a parameter. */
static bool membership_kernel(const struct kernel_run *run, const struct function *function,
                              const struct vector *arguments, struct vector *out) {
    enum comparison needed = function->variant ? COMPARE_EQUAL : COMPARE_NOT_EQUAL;
    struct value list = vector_get(&arguments[1], 0);
    if (!arguments[1].is_constant || list.is_null || vector_get(&arguments[2], 0).integer != needed)
        return false;
    struct array array = array_open(arguments[0].type, arguments[1].values);
    struct value *members = ARENA_ARRAY(run->arena, struct value, array.count);
    for (uint32_t i = 0; i < array.count; i++)
        if ((members[i] = array_get(&array, i)).is_null)
            return false;
    if (array.count == 0)
        return false;
    *out = mask_as_vector(mask_filled(run, true));
    test_membership(run, member_set_create(array.type, members, array.count, run->arena), arguments,
                    function->variant, out->values);
    return true;
}

#define QUANTIFIER(name, decisive)                                                                \
    FUNCTION_3(name " of", ANY_ELEMENT, ANY_ARRAY, INT4, BOOL, quantify, membership_kernel,       \
               decisive, .takes_nulls = true),                                                    \
        FUNCTION_3(name " of texts", TEXT, TEXT_ARRAY, TEXT, BOOL, quantify, .variant = decisive, \
                   .takes_nulls = true)

const struct function quantified_functions[] = {
    QUANTIFIER("any", true),
    QUANTIFIER("all", false),
    END_OF_PART,
};
