/* engine/expr/sequence_calls.h: how nextval and its kin reach the connection that runs them. They
 * run only on its thread, so the planner keeps them at the gateway. */
#pragma once

#include "engine/expr/function.h"

enum sequence_call { SEQUENCE_NEXT, SEQUENCE_CURRENT, SEQUENCE_LAST, SEQUENCE_SET };

struct sequence_calls {
    /* The sequence is named by the first argument, which is text. */
    int (*run)(struct sequence_calls *calls, enum sequence_call kind, const struct call *call);
};

/* For this thread, until it is called again. Accepts NULL. */
void sequence_calls_install(struct sequence_calls *calls);
/* Whether it calls one of these functions. */
bool expr_needs_gateway(const struct expr *expr);
