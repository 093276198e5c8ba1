/* client/load/tally.h: what one column's values, in one file, say about how they are to be read
 * under one notation. */
#pragma once

#include "client/load/notation.h"

#define MAX_EXAMPLE_BYTES 48

struct example {
    uint64_t line; /* 0 if there is none. */
    char text[MAX_EXAMPLE_BYTES];
};

struct tally {
    const struct notation *notation;
    uint32_t possible;       /* A bit for each reading that every value so far fits. */
    struct example decisive; /* The last value that ruled a reading out. */
    struct example contrary; /* The first that fits only readings that were ruled out. */
    /* The first that two readings read differently, by the sum of their numbers. */
    struct example doubtful[2 * MAX_READINGS];
    struct example respelled; /* The first that is not written as PostgreSQL writes it. */
    struct example misfit;    /* The first that fits no reading at all. */
    struct example label;     /* The first that would lose something as a number. */
    uint64_t fit_count, misfit_count;
    /* For each reading, the most digits, and whether any value had each of the marks. */
    struct respelled extremes[MAX_READINGS];
};

struct tally tally_start(const struct notation *notation);
/* The value is trimmed, and not empty. */
void tally_add(struct tally *tally, struct field value, uint64_t line);
/* A value that two of these readings read differently, or NULL. */
const struct example *tally_doubt(const struct tally *tally, uint32_t readings);
/* Raises the extremes to take in the value. */
void respelled_widen(struct respelled *extremes, const struct respelled *value);
