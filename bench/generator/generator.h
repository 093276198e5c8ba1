/* bench/generator/generator.h: data with TPC-H's tables, sizes, keys and value domains. Each row
 * is a function of the options and its number, so any number of threads write the same bytes. */
#pragma once

#include "base/error.h"

#define GENERATOR_MIN_SCALE 0.001
#define GENERATOR_MAX_SCALE 10000
#define GENERATOR_MAX_SKEW 4

struct generator_options {
    double scale; /* 1 is about a gigabyte. */
    /* The exponent of a Zipf distribution for the lines of an order, and for its customer, date,
     * parts and suppliers. 0 is uniform. */
    double skew;
    uint32_t seed;
    uint32_t threads; /* 0 for one per processor. */
};

/* The tables, in an order in which they can be loaded; NULL after the last. */
const char *generator_table_name(uint32_t index);
/* A CREATE TABLE for each. */
const char *generator_schema(void);
/* Writes NAME.tbl into the folder, which exists; or every table, if the name is NULL. */
MUST_CHECK int generator_write_tables(const struct generator_options *options, const char *name,
                                      const char *folder, struct error *err);
/* Makes the folder, and writes schema.sql and every table. */
MUST_CHECK int generator_write_all(const struct generator_options *options, const char *folder,
                                   struct error *err);
