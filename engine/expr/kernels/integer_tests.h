/* engine/expr/kernels/integer_tests.h: what compare.c needs of integer_tests.c. */
#pragma once

#include "engine/expr/kernels/kernels.h"

/* Every comparison is one of these two or its negation, perhaps with the operands swapped. */
enum basic_test { TEST_EQUAL, TEST_GREATER };

/* Of the slots of two vectors that are not constant, in any integer layouts. */
void test_integers(const struct kernel_run *run, enum basic_test test, bool is_negated,
                   const struct vector *a, const struct vector *b, uint8_t *mask);
