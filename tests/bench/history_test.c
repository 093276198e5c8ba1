#include "bench/drill/history.h"

#include "tests/support/unit.h"

enum flaw {
    NO_FLAW,
    UNANSWERED_AND_KEPT,
    LOST_COMMIT,
    KEPT_ABORT,
    INVENTED_ROW,
    HALF_A_TRANSFER,
    TORN_SCAN,
    STALE_SCAN,
    SCAN_OF_THE_FUTURE,
    FLAW_COUNT,
};

static const char *const accusations[FLAW_COUNT] = {
    [LOST_COMMIT] = "transfer 2 committed at 0.000 s, but is missing from the ledger",
    [KEPT_ABORT] = "transfer 2 failed at 0.000 s, but is in the ledger",
    [INVENTED_ROW] = "the ledger has 1 rows that no client wrote",
    [HALF_A_TRANSFER] = "account 1 holds 0, but the ledger says 5",
    [TORN_SCAN] = "a scan at 0.000 s saw 2 accounts, out of balance by -5",
    [STALE_SCAN] = "a scan at 0.000 s saw 0 transfers, not 1 to 1",
    [SCAN_OF_THE_FUTURE] = "a scan at 0.000 s saw 2 transfers, not 1 to 1",
};

/* A transfer commits, a scan sees it, and a second transfer gets no answer. */
static void make_history(struct history *history, enum flaw flaw) {
    struct arena *arena = &history->arena;
    struct bank_transfer first = {1, 0, 1, 5}, second = {2, 1, 0, 3};
    enum outcome outcome = flaw == LOST_COMMIT  ? OUTCOME_COMMITTED
                           : flaw == KEPT_ABORT ? OUTCOME_ABORTED
                                                : OUTCOME_UNKNOWN;
    bool is_kept = flaw == UNANSWERED_AND_KEPT || flaw == KEPT_ABORT || flaw == INVENTED_ROW ||
                   flaw == SCAN_OF_THE_FUTURE;
    struct bank_totals seen = {.accounts = 2,
                               .balance = flaw == TORN_SCAN ? -5 : 0,
                               .payments = 1 - (flaw == STALE_SCAN) + (flaw == SCAN_OF_THE_FUTURE)};
    history->account_count = 2;
    ARRAY_PUSH(arena, &history->attempts, {first, OUTCOME_COMMITTED, 10, 20});
    ARRAY_PUSH(arena, &history->audits, {seen, 30, 40});
    if (flaw != INVENTED_ROW)
        ARRAY_PUSH(arena, &history->attempts, {second, outcome, 50, 60});
    if (is_kept)
        ARRAY_PUSH(arena, &history->ledger, second);
    ARRAY_PUSH(arena, &history->ledger, first);
    ARRAY_PUSH(arena, &history->balances, is_kept ? -2 : -5);
    ARRAY_PUSH(arena, &history->balances, flaw == HALF_A_TRANSFER ? 0 : is_kept ? 2 : 5);
}

TEST_EACH(the_judge_finds_each_kind_of_violation_and_no_other, FLAW_COUNT) {
    struct history history = {0};
    make_history(&history, (enum flaw)_i);
    history_judge(&history);
    ck_assert_uint_le(history.violations.count, 1);
    ck_assert_pstr_eq(history.violations.count > 0 ? history.violations.items[0] : NULL,
                      accusations[_i]);
    arena_release(&history.arena);
}

TEST(an_outage_is_the_longest_gap_that_touches_the_fault) {
    struct commit_times commits = {.items = (uint64_t[]){100, 110, 150, 155, 300}, .count = 5};
    ck_assert_uint_eq(moments_longest_gap(&commits, 120, 152, 1000), 40);
    ck_assert_uint_eq(moments_longest_gap(&commits, 120, 160, 1000), 145);
    ck_assert_uint_eq(moments_longest_gap(&commits, 400, 500, 1000), 700);
}
