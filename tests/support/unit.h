/* tests/support/unit.h: Check tests that register themselves. Each file is a suite, named by its
 * base name, and each test a case: CK_RUN_SUITE and CK_RUN_CASE pick among them. */
#pragma once

#include <check.h>

#include "base/error.h"

void unit_register(const char *file, const TTest *test, int repeats);

/* Runs the body once for each value of _i from 0 to repeats - 1, such as once per seed. */
#define TEST_EACH(name, repeats)                                     \
    static void name##_body(int _i);                                 \
    START_TEST(name) {                                               \
        name##_body(_i);                                             \
    }                                                                \
    END_TEST                                                         \
    __attribute__((constructor)) static void name##_register(void) { \
        unit_register(__FILE__, name, repeats);                      \
    }                                                                \
    static void name##_body(int _i UNUSED)

#define TEST(name) TEST_EACH(name, 1)

/* Both need a local `struct error err`. */
#define EXPECT_OK(call)                                                  \
    do {                                                                 \
        if ((call) != 0)                                                 \
            ck_abort_msg("%s: %s %s", #call, err.sqlstate, err.message); \
    } while (0)

#define EXPECT_ERROR(call, expected_sqlstate)              \
    do {                                                   \
        ck_assert_msg((call) != 0, "%s succeeded", #call); \
        ck_assert_str_eq(err.sqlstate, expected_sqlstate); \
    } while (0)
