/* bench/bank.h: accounts, and transfers between them: the work of `bench oltp` and of drills.
 * Accounts start empty, so their balances always add up to zero. */
#pragma once

#include "base/hash.h"
#include "client/connection.h"

struct bank_transfer {
    int64_t id;
    uint32_t source, target, amount;
};

enum outcome { OUTCOME_COMMITTED, OUTCOME_ABORTED, OUTCOME_UNKNOWN };

/* Makes accounts (id, balance, payments, visits), with ids from 0, and an empty
 * ledger (id, source, target, amount). */
MUST_CHECK int bank_create(PGconn *connection, uint32_t account_count, struct error *err);
/* Prepares the statements that the calls below run. */
MUST_CHECK int bank_prepare(PGconn *connection, struct error *err);

MUST_CHECK int bank_read(PGconn *connection, uint32_t account, struct error *err);
/* Adds one to the account's visits. */
MUST_CHECK int bank_visit(PGconn *connection, uint32_t account, struct error *err);

/* Between two different accounts. */
struct bank_transfer transfer_draw(int64_t id, uint32_t account_count, struct random *random);
/* Moves the money, counts a payment and writes the ledger, in one transaction. Fills err unless
 * it committed. */
enum outcome bank_transfer(PGconn *connection, const struct bank_transfer *transfer,
                           struct error *err);

struct bank_totals {
    int64_t accounts, balance, payments, visits;
};

MUST_CHECK int bank_total(PGconn *connection, struct bank_totals *out, struct error *err);
