/* engine/operators/listing.h: lists the rows that pass, in a form for each instruction set. */
#pragma once

#include "base/isa.h"
#include "types/vector.h"

/* Each may write this many numbers past those that it counts. */
#define ROWS_SLACK 16

/* Lists first + i for each i that is set, and returns how many there are. */
uint32_t mask_to_rows(enum isa isa, const uint8_t *mask, uint32_t count, uint32_t first,
                      uint32_t *rows);

/* The rows of an array whose integers are from low to high. The layout, which is at most
 * LAYOUT_I64, holds both, and low is not above high. */
struct band {
    const void *values;
    enum layout layout;
    int64_t low, high;
};

#define MOST_BANDS 8

/* Lists the rows that are in every band, and returns how many there are. It reads all arrays in
 * one pass and makes no mask, so its work hides behind the wait for memory. */
uint32_t bands_to_rows(enum isa isa, const struct band *bands, uint32_t band_count, uint32_t count,
                       uint32_t *rows);
