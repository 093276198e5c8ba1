/* engine/expr/functions/sequence.c: nextval, currval, lastval and setval. */
#include "engine/expr/functions/table.h"
#include "engine/expr/sequence_calls.h"

static _Thread_local struct sequence_calls *installed;

void sequence_calls_install(struct sequence_calls *calls) {
    installed = calls;
}

static int call_sequence(const struct call *call) {
    if (installed)
        return installed->run(installed, (enum sequence_call)call->function->variant, call);
    error_set(call->err, SQLSTATE_UNSUPPORTED, "%s is not supported in this place",
              call->function->name);
    error_hint(call->err, "Call it in a select list, in VALUES, in SET or in a default.");
    return -1;
}

bool expr_needs_gateway(const struct expr *expr) {
    if (expr->kind == EXPR_CALL && expr->function->scalar == call_sequence)
        return true;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (expr_needs_gateway(*argument))
            return true;
    return false;
}

#define CALLS(kind) call_sequence, .variant = SEQUENCE_##kind, .is_volatile = true

const struct function sequence_functions[] = {
    FUNCTION_1("nextval", TEXT, INT8, CALLS(NEXT)),
    FUNCTION_1("currval", TEXT, INT8, CALLS(CURRENT)),
    FUNCTION_0("lastval", INT8, CALLS(LAST)),
    FUNCTION_2("setval", TEXT, INT8, INT8, CALLS(SET)),
    FUNCTION_3("setval", TEXT, INT8, BOOL, INT8, CALLS(SET)),
    END_OF_PART,
};
