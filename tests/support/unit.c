#include "tests/support/unit.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"

/* Only a guard against hangs: no test depends on time. */
#define TIMEOUT_SECONDS 600

static SRunner *runner;

void unit_register(const char *file, const TTest *test, int repeats) {
    static const char *suite_file;
    static Suite *suite;
    if (!runner)
        runner = srunner_create(NULL);
    if (!suite_file || strcmp(suite_file, file) != 0) {
        suite_file = file;
        suite = suite_create(basename(file));
        srunner_add_suite(runner, suite);
    }
    TCase *test_case = tcase_create(test->name);
    tcase_set_timeout(test_case, TIMEOUT_SECONDS);
    tcase_add_loop_test(test_case, test, 0, repeats);
    suite_add_tcase(suite, test_case);
}

int main(void) {
    log_set_level(LOG_NOTHING);
    srunner_run_all(runner, CK_SILENT);
    int failed = srunner_ntests_failed(runner), run = srunner_ntests_run(runner);
    if (failed > 0)
        srunner_print(runner, CK_NORMAL);
    printf("%d passed, %d failed\n", run - failed, failed);
    srunner_free(runner);
    return failed > 0 || run == 0;
}
