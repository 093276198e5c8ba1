#include "admin/rebalance.h"

#define FIRST_LOCK_TIMEOUT_US 125000
#define LONGEST_LOCK_TIMEOUT_US 1000000
/* Writers queue behind an attempt, so they get this many times as long to themselves after it. */
#define REST_FACTOR 4
#define SHORT_REST_US 20000

/* A change that has committed after all is found to be made. */
static bool may_pass(const struct error *err) {
    return error_is(err, SQLSTATE_LOCK_NOT_AVAILABLE) || error_is(err, SQLSTATE_DEADLOCK) ||
           error_is(err, SQLSTATE_SERIALIZATION_FAILURE) || error_is(err, SQLSTATE_STALE_PLAN) ||
           error_is(err, SQLSTATE_OUTCOME_UNKNOWN);
}

int rebalance_carry_out(struct txn *txn, const struct map_change *change,
                        const struct patience *patience, struct error *err) {
    for (uint64_t timeout_us = FIRST_LOCK_TIMEOUT_US;;) {
        if (txn_copy_ahead(txn, change, err) == 0 &&
            txn_change_map(txn, change, timeout_us, err) == 0)
            return 0;
        if (!may_pass(err))
            return -1;
        struct error reason = *err;
        uint64_t rest_us = SHORT_REST_US;
        if (error_is(err, SQLSTATE_LOCK_NOT_AVAILABLE)) {
            rest_us = timeout_us * REST_FACTOR;
            timeout_us = MIN(2 * timeout_us, LONGEST_LOCK_TIMEOUT_US);
        }
        PROPAGATE(patience->wait(patience->context, rest_us, &reason, err));
    }
}
