/* storage/key.h: a table's key, as bytes and as values, and the filter that rules keys out. */
#pragma once

#include "storage/catalog.h"
#include "types/vector.h"

/* A key that is being looked for. */
struct key {
    struct bytes bytes;
    struct value *values; /* One for each of the key's columns. */
    uint64_t hash;
};

/* Borrows bytes. False if they are malformed. */
MUST_CHECK bool key_decode(const struct table_def *table, struct bytes bytes, struct arena *arena,
                           struct key *out);
/* The hash that key_decode gives. */
uint64_t key_hash(const struct table_def *table, const struct value *values);
int key_compare(struct bytes a, struct bytes b);

/* In these, columns has a vector for each of the table's columns; only the key's are read. */
void key_of_row(struct buffer *out, const struct table_def *table, const struct vector *columns,
                uint32_t row);
void key_hash_rows(const struct table_def *table, const struct vector *columns, uint32_t count,
                   uint64_t *out);

/* Both fill err with PostgreSQL's SQLSTATE_UNIQUE_VIOLATION for one value of the table's key. */
void error_duplicate_key(struct error *err, const struct table_def *table, const struct value *key);
void key_report_duplicate(struct error *err, const struct table_def *table,
                          const struct vector *columns, uint32_t row);

/* A Bloom filter of hashes. One of no bytes rules nothing out. */
void filter_encode(struct buffer *out, const uint64_t *hashes, uint32_t count);
bool filter_may_hold(struct bytes filter, uint64_t hash);
