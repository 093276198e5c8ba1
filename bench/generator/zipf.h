/* bench/generator/zipf.h: items from 0 to count - 1, of which the one of rank r has a weight of
 * 1 / r^exponent. Ranks are scattered over the items, so that the popular ones are no neighbours.
 */
#pragma once

#include "base/hash.h"

struct zipf {
    uint64_t count;
    double exponent;
    double total_weight;
    double least_area, most_area; /* The range that a draw picks from. */
    uint64_t stride, offset;      /* Of the scattering. */
    uint64_t inverse_stride;
};

struct zipf zipf_make(uint64_t count, double exponent, uint64_t seed);
uint64_t zipf_draw(const struct zipf *zipf, struct random *random);
/* How likely a draw is to give the item. */
double zipf_share(const struct zipf *zipf, uint64_t item);
