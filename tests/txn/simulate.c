/* Runs seeds of the whole system's simulation.
 *
 * Usage: simulate [--log] [FIRST[-LAST]]
 * With --log it simulates only one cluster's log and elections, which is several times as fast.
 * A single seed runs in this process, for a debugger, and prints its faults and its modules' logs.
 */
#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"
#include "tests/cluster/chaos.h"
#include "tests/txn/history.h"

#define DEFAULT_SEEDS 200
#define SEEDS_PER_REPORT 1000
#define TIMEOUT_SECONDS 3600

/* Shared with the process that runs the seeds, so that the next one goes on after a crash. */
static struct range { long next, last; } * range;

static void run_log(uint64_t seed) {
    const char *violation = chaos_run(seed);
    ck_assert_msg(!violation, "%s", violation);
}

static void run_system(uint64_t seed) {
    history_run(seed);
}

static void (*run_seed)(uint64_t seed) = run_system;

START_TEST(seeds) {
    for (; range->next <= range->last; range->next++)
        run_seed((uint64_t)range->next);
}
END_TEST

/* Runs the range up to its first failure, and returns whether there was one. */
static bool run_until_failure(enum fork_status forks) {
    TCase *test_case = tcase_create("history");
    tcase_set_timeout(test_case, TIMEOUT_SECONDS);
    tcase_add_test(test_case, seeds);
    Suite *suite = suite_create("simulation");
    suite_add_tcase(suite, test_case);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, forks);
    srunner_run_all(runner, CK_SILENT);
    bool has_failed = srunner_ntests_failed(runner) > 0;
    TestResult **failures = srunner_failures(runner);
    if (has_failed)
        printf("seed %ld: %s:%d: %s\n", range->next++, tr_lfile(failures[0]), tr_lno(failures[0]),
               tr_msg(failures[0]));
    free(failures);
    srunner_free(runner);
    return has_failed;
}

int main(int count, char **words) {
    long first = 0, last = DEFAULT_SEEDS - 1;
    char *rest = "";
    if (count > 1 && strcmp(words[1], "--log") == 0) {
        run_seed = run_log;
        count--;
        words++;
    }
    if (count > 1)
        first = last = strtol(words[1], &rest, 10);
    if (*rest == '-')
        last = strtol(rest + 1, &rest, 10);
    if (count > 2 || *rest != '\0' || first < 0 || last < first || last > INT32_MAX / 2) {
        fputs("usage: simulate [--log] [FIRST[-LAST]]\n", stderr);
        return 2;
    }
    log_set_level(first == last ? LOG_INFO : LOG_NOTHING);
    setlinebuf(stdout);
    range = mmap(NULL, sizeof *range, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT(range != MAP_FAILED);
    long failed = 0;
    for (range->next = first; range->next <= last;) {
        range->last = MIN(range->next + SEEDS_PER_REPORT - 1, last);
        while (range->next <= range->last)
            failed += run_until_failure(first == last ? CK_NOFORK : CK_FORK);
        printf("%ld passed, %ld failed\n", range->next - first - failed, failed);
    }
    return failed > 0;
}
