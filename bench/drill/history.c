#include "bench/drill/history.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_VIOLATION_BYTES 512

void history_accuse(struct history *history, const char *format, ...) {
    char text[MAX_VIOLATION_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ARRAY_PUSH(&history->arena, &history->violations, arena_string(&history->arena, text));
}

static int compare_times(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void sort_moments(struct commit_times *moments) {
    if (moments->count > 0)
        qsort(moments->items, moments->count, sizeof *moments->items, compare_times);
}

struct commit_times history_commit_times(struct history *history) {
    struct commit_times moments = {0};
    ARRAY_FOR_EACH (attempt, &history->attempts)
        if (attempt->outcome == OUTCOME_COMMITTED)
            ARRAY_PUSH(&history->arena, &moments, attempt->end_us);
    sort_moments(&moments);
    return moments;
}

uint32_t moments_before(const struct commit_times *moments, uint64_t time_us) {
    uint32_t low = 0, high = moments->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (moments->items[middle] < time_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t moments_longest_gap(const struct commit_times *moments, uint64_t from_us,
                             uint64_t until_us, uint64_t end_us) {
    uint64_t longest = 0;
    for (uint32_t i = moments_before(moments, from_us); i <= moments_before(moments, until_us);
         i++) {
        uint64_t begin = i > 0 ? moments->items[i - 1] : 0;
        uint64_t end = i < moments->count ? moments->items[i] : MAX(end_us, begin);
        longest = MAX(longest, end - begin);
    }
    return longest;
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE(((const struct bank_transfer *)a)->id, ((const struct bank_transfer *)b)->id);
}

static bool is_in_ledger(const struct history *history, const struct bank_transfer *transfer) {
    const struct bank_transfer *found =
        history->ledger.count == 0 ? NULL
                                   : bsearch(transfer, history->ledger.items, history->ledger.count,
                                             sizeof *transfer, compare_ids);
    return found != NULL && found->source == transfer->source &&
           found->target == transfer->target && found->amount == transfer->amount;
}

/* Returns when the transfers that were kept began. */
static struct commit_times judge_ledger(struct history *history) {
    if (history->ledger.count > 0)
        qsort(history->ledger.items, history->ledger.count, sizeof(struct bank_transfer),
              compare_ids);
    struct commit_times starts = {0};
    ARRAY_FOR_EACH (attempt, &history->attempts) {
        bool is_kept = is_in_ledger(history, &attempt->transfer);
        if (is_kept)
            ARRAY_PUSH(&history->arena, &starts, attempt->start_us);
        if (attempt->outcome == (is_kept ? OUTCOME_ABORTED : OUTCOME_COMMITTED))
            history_accuse(history, "transfer %" PRId64 " %s at %.3f s, but is %s the ledger",
                           attempt->transfer.id, is_kept ? "failed" : "committed",
                           (double)attempt->end_us / 1e6, is_kept ? "in" : "missing from");
    }
    if (starts.count != history->ledger.count)
        history_accuse(history, "the ledger has %u rows that no client wrote",
                       history->ledger.count - starts.count);
    sort_moments(&starts);
    return starts;
}

static void judge_balances(struct history *history) {
    uint32_t count = history->account_count;
    if (history->balances.count != count) {
        history_accuse(history, "there are %u accounts, not %u", history->balances.count, count);
        return;
    }
    int64_t *expected = ARENA_ARRAY(&history->arena, int64_t, count);
    ARRAY_FOR_EACH (transfer, &history->ledger) {
        if (transfer->source < count && transfer->target < count) {
            expected[transfer->source] -= transfer->amount;
            expected[transfer->target] += transfer->amount;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        if (history->balances.items[i] != expected[i])
            history_accuse(history, "account %u holds %" PRId64 ", but the ledger says %" PRId64, i,
                           history->balances.items[i], expected[i]);
}

static void judge_audits(struct history *history, const struct commit_times *kept_starts) {
    struct commit_times commits = history_commit_times(history);
    ARRAY_FOR_EACH (audit, &history->audits) {
        const struct bank_totals *seen = &audit->totals;
        double seconds = (double)audit->start_us / 1e6;
        uint32_t least = moments_before(&commits, audit->start_us);
        uint32_t most = moments_before(kept_starts, audit->end_us + 1);
        if (seen->accounts != history->account_count || seen->balance != 0)
            history_accuse(history,
                           "a scan at %.3f s saw %" PRId64 " accounts, out of balance by %" PRId64,
                           seconds, seen->accounts, seen->balance);
        else if (seen->payments < least || seen->payments > most)
            history_accuse(history, "a scan at %.3f s saw %" PRId64 " transfers, not %u to %u",
                           seconds, seen->payments, least, most);
    }
}

void history_judge(struct history *history) {
    struct commit_times kept_starts = judge_ledger(history);
    judge_balances(history);
    judge_audits(history, &kept_starts);
}
