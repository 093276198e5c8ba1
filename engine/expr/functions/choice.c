/* engine/expr/functions/choice.c: GREATEST and LEAST of two. The binder nests longer lists. */
#include "engine/expr/functions/table.h"

/* The variant is the order that the second argument needs, to be chosen. */
static int choose(const struct call *call) {
    const struct value *a = &call->arguments[0], *b = &call->arguments[1];
    bool takes_second = a->is_null || (!b->is_null && value_compare(call->function->result, b, a) ==
                                                          call->function->variant);
    *call->result = takes_second ? *b : *a;
    return 0;
}

#define CHOICES(type)                                                                    \
    FUNCTION_2("greatest", type, type, type, choose, .variant = 1, .takes_nulls = true), \
        FUNCTION_2("least", type, type, type, choose, .variant = -1, .takes_nulls = true)

const struct function choice_functions[] = {
    CHOICES(BOOL),        CHOICES(INT2),     CHOICES(INT4),       CHOICES(INT8),
    CHOICES(FLOAT4),      CHOICES(FLOAT8),   CHOICES(NUMERIC),    CHOICES(CHAR),
    CHOICES(VARCHAR),     CHOICES(TEXT),     CHOICES(DATE),       CHOICES(TIMESTAMP),
    CHOICES(TIMESTAMPTZ), CHOICES(INTERVAL), END_OF(PART_CHOICE),
};
