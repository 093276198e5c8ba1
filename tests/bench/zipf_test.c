#include "bench/generator/zipf.h"

#include <math.h>

#include "tests/support/unit.h"

static const double exponents[] = {0, 0.5, 1, 2, 4};

TEST_EACH(items_are_drawn_as_often_as_their_shares_say, ARRAY_COUNT(exponents)) {
    enum { ITEMS = 12, DRAWS = 100000 };
    struct zipf zipf = zipf_make(ITEMS, exponents[_i], 5);
    struct random random = {1};
    uint32_t counts[ITEMS] = {0};
    for (uint32_t i = 0; i < DRAWS; i++)
        counts[zipf_draw(&zipf, &random)]++;
    for (uint32_t item = 0; item < ITEMS; item++)
        ck_assert_double_eq_tol((double)counts[item] / DRAWS, zipf_share(&zipf, item), 0.005);
}

TEST_EACH(shares_add_up_to_one_and_fall_with_the_rank, ARRAY_COUNT(exponents)) {
    struct zipf zipf = zipf_make(30000, exponents[_i], 9);
    double sum = 0, most = 0, least = 1;
    for (uint64_t item = 0; item < zipf.count; item++) {
        double share = zipf_share(&zipf, item);
        sum += share;
        most = MAX(most, share);
        least = MIN(least, share);
    }
    ck_assert_double_eq_tol(sum, 1, 1e-6);
    ck_assert_double_eq_tol(log(most / least), exponents[_i] * log(30000), 1e-6);
}
