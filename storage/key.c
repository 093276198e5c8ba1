#include "storage/key.h"

#include <stdlib.h>

#include "types/format.h"
#include "types/hashing.h"
#include "types/row.h"

/* All of a key's bits lie in one word of the filter, so a probe is one cache miss. About 3% of
 * absent keys pass. */
#define FILTER_KEYS_PER_WORD 7
#define FILTER_BITS_PER_KEY 4

static enum type_id key_type(const struct table_def *table, uint32_t position) {
    return table->columns.items[table->key.items[position]].type.id;
}

static inline uint64_t combine(uint64_t so_far, uint64_t hash) {
    return so_far * 0x9e3779b97f4a7c15 + hash;
}

uint64_t key_hash(const struct table_def *table, const struct value *values) {
    uint64_t hash = 0;
    for (uint32_t k = 0; k < table->key.count; k++)
        hash = combine(hash, value_hash(key_type(table, k), &values[k]));
    return hash;
}

bool key_decode(const struct table_def *table, struct bytes bytes, struct arena *arena,
                struct key *out) {
    struct reader in = reader_of(bytes);
    struct value *values = arena_take(arena, table->key.count * sizeof *values);
    for (uint32_t k = 0; k < table->key.count; k++)
        values[k] = key_read(&in, key_type(table, k), arena);
    if (!reader_done(&in))
        return false;
    *out = (struct key){bytes, values, key_hash(table, values)};
    return true;
}

int key_compare(struct bytes a, struct bytes b) {
    size_t shared = MIN(a.size, b.size);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : COMPARE(a.size, b.size);
}

void key_of_row(struct buffer *out, const struct table_def *table, const struct vector *columns,
                uint32_t row) {
    for (uint32_t k = 0; k < table->key.count; k++) {
        struct value value = vector_get(&columns[table->key.items[k]], row);
        key_append(out, key_type(table, k), &value);
    }
}

void key_hash_rows(const struct table_def *table, const struct vector *columns, uint32_t count,
                   uint64_t *out) {
    vectors_hash(&columns[table->key.items[0]], 1, count, out);
    for (uint32_t k = 1; k < table->key.count; k++) {
        for (uint32_t start = 0; start < count; start += VECTOR_ROWS) {
            uint64_t hashes[VECTOR_ROWS];
            uint32_t rows = MIN(count - start, VECTOR_ROWS);
            struct vector slice = vector_slice(&columns[table->key.items[k]], start);
            vectors_hash(&slice, 1, rows, hashes);
            for (uint32_t i = 0; i < rows; i++)
                out[start + i] = combine(out[start + i], hashes[i]);
        }
    }
}

void error_duplicate_key(struct error *err, const struct table_def *table,
                         const struct value *key) {
    const char *constraint = table->name; /* A hidden table is named for its constraint. */
    if (table_primary_key(table))
        constraint = table_primary_key(table)->name;
    struct buffer names = {0}, values = {0};
    for (uint32_t k = 0; k < table->key.count; k++) {
        buffer_format(&names, k > 0 ? ", %s" : "%s",
                      table->columns.items[table->key.items[k]].name);
        buffer_text(&values, k > 0 ? ", " : "");
        value_print(&values, key_type(table, k), &key[k]);
    }
    error_set(err, SQLSTATE_UNIQUE_VIOLATION,
              "duplicate key value violates unique constraint \"%s\"", constraint);
    error_detail(err, "Key (%s)=(%s) already exists.", buffer_terminate(&names),
                 buffer_terminate(&values));
    memcpy(err->constraint, constraint, strnlen(constraint, sizeof err->constraint - 1));
    err->constraint[strnlen(constraint, sizeof err->constraint - 1)] = '\0';
    buffer_release(&names);
    buffer_release(&values);
}

void key_report_duplicate(struct error *err, const struct table_def *table,
                          const struct vector *columns, uint32_t row) {
    struct value *key = NEW_ARRAY(struct value, table->key.count);
    for (uint32_t k = 0; k < table->key.count; k++)
        key[k] = vector_get(&columns[table->key.items[k]], row);
    error_duplicate_key(err, table, key);
    free(key);
}

static inline uint64_t filter_bits(uint64_t hash) {
    uint64_t bits = 0;
    for (int i = 0; i < FILTER_BITS_PER_KEY; i++, hash /= 64)
        bits |= (uint64_t)1 << hash % 64;
    return bits;
}

static inline size_t filter_offset(size_t size, uint64_t hash) {
    return ((hash >> 32) * (size / sizeof hash) >> 32) * sizeof hash;
}

void filter_encode(struct buffer *out, const uint64_t *hashes, uint32_t count) {
    size_t size = (count / FILTER_KEYS_PER_WORD + 1) * sizeof *hashes;
    uint8_t *filter = buffer_reserve(out, size);
    if (!filter)
        return;
    memset(filter, 0, size);
    for (uint32_t i = 0; i < count; i++) {
        uint8_t *word = filter + filter_offset(size, hashes[i]);
        store_be64(word, load_be64(word) | filter_bits(hashes[i]));
    }
    out->size += size;
}

bool filter_may_hold(struct bytes filter, uint64_t hash) {
    uint64_t bits = filter_bits(hash);
    return filter.size < sizeof hash ||
           (load_be64(filter.data + filter_offset(filter.size, hash)) & bits) == bits;
}
