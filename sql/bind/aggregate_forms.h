/* sql/bind/aggregate_forms.h: each of SQL's aggregates as an expression of the engine's few. */
#pragma once

#include "sql/bind/internal.h"

struct sort_term {
    struct expr *expr;
    bool descending, nulls_first;
};

struct aggregate_call {
    struct binder *binder;
    const struct aggregate_form *form;
    struct aggregation *aggregation;
    struct aggregate_sink *sink; /* Instead, if it is set. */
    struct operand_list arguments;
    ARRAY(struct sort_term) order;
    struct expr *filter; /* Or NULL. */
    bool is_distinct;
    bool takes_rows; /* Its argument was a whole row, and is now JSON. */
    int location;
};

struct aggregate_form {
    const char *name;
    uint32_t argument_count;
    /* Checks the arguments' types, too. */
    int (*make)(struct aggregate_call *call, struct expr **out, struct error *err);
    bool is_ordered_set; /* It takes its rows from WITHIN GROUP. */
};

/* NULL if there is none. */
const struct aggregate_form *aggregate_form_find(const char *name);
/* Has the engine compute this for the rows that pass the call's filter. No argument counts rows. */
struct expr *aggregate_call_add(const struct aggregate_call *call, enum aggregate_kind kind,
                                struct expr *argument, enum type_id type);
