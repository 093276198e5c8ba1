/* Runs seeds of the whole system's simulation, each in a process of its own.
 *
 * Usage: simulate [FIRST[-LAST]]
 * A single seed runs in this process, for a debugger, and prints its faults and its modules' logs.
 */
#include <check.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "tests/txn/history.h"

#define DEFAULT_SEEDS 200
#define SEEDS_PER_REPORT 1000
#define TIMEOUT_SECONDS 600

START_TEST(seed) {
    history_run((uint64_t)_i);
}
END_TEST

/* Returns how many failed. Check prints a seed after the test's name. */
static int run_seeds(int first, int last, enum fork_status forks) {
    TCase *test_case = tcase_create("history");
    tcase_set_timeout(test_case, TIMEOUT_SECONDS);
    tcase_add_loop_test(test_case, seed, first, last + 1);
    Suite *suite = suite_create("simulation");
    suite_add_tcase(suite, test_case);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, forks);
    srunner_run_all(runner, CK_SILENT);
    int failed = srunner_ntests_failed(runner);
    if (failed > 0)
        srunner_print(runner, CK_NORMAL);
    srunner_free(runner);
    return failed;
}

int main(int count, char **words) {
    long first = 0, last = DEFAULT_SEEDS - 1;
    char *rest = "";
    if (count > 1)
        first = last = strtol(words[1], &rest, 10);
    if (*rest == '-')
        last = strtol(rest + 1, &rest, 10);
    if (count > 2 || *rest != '\0' || first < 0 || last < first || last > INT32_MAX / 2) {
        fputs("usage: simulate [FIRST[-LAST]]\n", stderr);
        return 2;
    }
    log_set_level(first == last ? LOG_INFO : LOG_NOTHING);
    setlinebuf(stdout);
    int failed = 0;
    for (long next = first; next <= last; next += SEEDS_PER_REPORT) {
        long end = MIN(next + SEEDS_PER_REPORT - 1, last);
        failed += run_seeds((int)next, (int)end, first == last ? CK_NOFORK : CK_FORK);
        printf("%ld passed, %d failed\n", end + 1 - first - failed, failed);
    }
    return failed > 0;
}
