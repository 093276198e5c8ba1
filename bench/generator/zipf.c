#include "bench/generator/zipf.h"

#include <math.h>

/* Past this rank, the area under the curve is as good as the sum of the weights. */
#define SUMMED_RANKS 1000
/* The golden section spreads consecutive ranks most evenly. */
#define STRIDE_FRACTION 0.6180339887

static double weight(const struct zipf *zipf, double rank) {
    return pow(rank, -zipf->exponent);
}

/* The area under the weight from 1 to x, and its inverse. */
static double area(const struct zipf *zipf, double x) {
    double power = 1 - zipf->exponent;
    return power == 0 ? log(x) : expm1(power * log(x)) / power;
}

static double area_inverse(const struct zipf *zipf, double y) {
    double power = 1 - zipf->exponent;
    return exp(power == 0 ? y : log1p(power * y) / power);
}

/* By Euclid's algorithm; or 0 if the two share a factor. */
static uint64_t modular_inverse(uint64_t number, uint64_t modulus) {
    int64_t remainder = (int64_t)modulus, next_remainder = (int64_t)number;
    int64_t factor = 0, next_factor = 1;
    while (next_remainder != 0) {
        int64_t quotient = remainder / next_remainder;
        int64_t new_remainder = remainder % next_remainder;
        int64_t new_factor = factor - quotient * next_factor;
        remainder = next_remainder;
        next_remainder = new_remainder;
        factor = next_factor;
        next_factor = new_factor;
    }
    return remainder == 1 ? (uint64_t)(factor + (int64_t)modulus) : 0;
}

struct zipf zipf_make(uint64_t count, double exponent, uint64_t seed) {
    struct zipf zipf = {.count = count, .exponent = exponent, .offset = hash_mix(seed) % count};
    zipf.stride = (uint64_t)((double)count * STRIDE_FRACTION);
    while ((zipf.inverse_stride = modular_inverse(zipf.stride, count)) == 0)
        zipf.stride++;

    uint64_t summed = MIN(count, SUMMED_RANKS);
    zipf.least_area = area(&zipf, 1.5) - 1;
    zipf.most_area = area(&zipf, (double)count + 0.5);
    zipf.total_weight = zipf.most_area - area(&zipf, (double)summed + 0.5);
    for (uint64_t rank = 1; rank <= summed; rank++)
        zipf.total_weight += weight(&zipf, (double)rank);
    return zipf;
}

/* Rejection-inversion: each rank owns the area under the curve around it, which is a little more
 * than its weight, and a point in the excess is drawn again. */
static uint64_t draw_rank(const struct zipf *zipf, struct random *random) {
    for (;;) {
        double point =
            zipf->least_area + random_fraction(random) * (zipf->most_area - zipf->least_area);
        double rank = fmin(fmax(round(area_inverse(zipf, point)), 1), (double)zipf->count);
        if (point >= area(zipf, rank + 0.5) - weight(zipf, rank))
            return (uint64_t)rank;
    }
}

uint64_t zipf_draw(const struct zipf *zipf, struct random *random) {
    if (zipf->exponent == 0)
        return random_below(random, zipf->count);
    uint128 scattered = (uint128)(draw_rank(zipf, random) - 1) * zipf->stride + zipf->offset;
    return (uint64_t)(scattered % zipf->count);
}

double zipf_share(const struct zipf *zipf, uint64_t item) {
    uint128 gathered = (uint128)(item + zipf->count - zipf->offset) * zipf->inverse_stride;
    return weight(zipf, (double)(gathered % zipf->count) + 1) / zipf->total_weight;
}
