/* bench/drill/history.h: what the clients of a drill did and saw, and the judge of it. */
#pragma once

#include "base/array.h"
#include "bench/bank.h"
#include "bench/usage.h"

/* Times count from the start of the drill. */
struct transfer_attempt {
    struct bank_transfer transfer;
    enum outcome outcome;
    uint64_t start_us, end_us;
};

/* One scan of all accounts. */
struct audit {
    struct bank_totals totals;
    uint64_t start_us, end_us;
};

struct incident {
    const char *what;
    uint64_t start_us, healed_us;
};

/* Taken between faults. */
struct usage_sample {
    uint64_t time_us;
    struct usage usage;
};

struct history {
    struct arena arena;
    uint32_t account_count;
    uint64_t duration_us;
    ARRAY(struct transfer_attempt) attempts;
    ARRAY(struct audit) audits;
    ARRAY(struct incident) incidents;
    ARRAY(struct usage_sample) samples;
    /* What the system held at the end, and the rows of the ledger that were retired before. */
    ARRAY(struct bank_transfer) ledger;
    ARRAY(int64_t) balances; /* By account. */

    ARRAY(const char *) violations;
};

PRINTF_LIKE(2) void history_accuse(struct history *history, const char *format, ...);
/* Adds a violation for every commit that was lost, abort that was kept, transfer that was kept in
 * part, and audit that saw part of a transfer or missed one that had been acknowledged. */
void history_judge(struct history *history);

struct commit_times {
    ARRAY_FIELDS(uint64_t);
};

/* When commits were acknowledged, in order. */
struct commit_times history_commit_times(struct history *history);
/* How many of the moments come before the time. */
uint32_t moments_before(const struct commit_times *moments, uint64_t time_us);
/* The longest stretch with none of the moments, among those that begin before until_us and end
 * after from_us. The last one ends at end_us. */
uint64_t moments_longest_gap(const struct commit_times *moments, uint64_t from_us,
                             uint64_t until_us, uint64_t end_us);
