#include "tests/support/samples.h"
#include "tests/support/unit.h"
#include "types/builder.h"
#include "types/coder.h"
#include "types/format.h"
#include "types/hashing.h"
#include "types/sort.h"

static const enum type_id types[] = {TYPE_INT8, TYPE_NUMERIC, TYPE_TEXT, TYPE_CHAR, TYPE_FLOAT8};

TEST_EACH(a_builder_gives_back_what_it_was_given_in_any_mix_of_forms, 100) {
    struct error err;
    struct random random = {(uint64_t)_i};
    struct budget budget = {.limit = SIZE_MAX};
    struct arena arena = {0};
    enum type_id type = types[(size_t)_i % ARRAY_COUNT(types)];
    struct builder builder;
    builder_init(&builder, type, &budget);
    builder.keeps_codes = _i % 2;
    for (int use = 0; use < 2; use++) {
        const char *expected[600];
        uint32_t total = 0;
        for (int run = 0; run < 6; run++) {
            struct arena fleeting = {0};
            struct sample_shape shape = sample_shape(&random, type);
            uint32_t count = 1 + (uint32_t)random_below(&random, 99), rows[100];
            struct value *values = sample_values(&random, &shape, count, &fleeting);
            uint64_t way = random_below(&random, 4);
            struct vector source = way == 0
                                       ? vector_constant(type, values, &fleeting)
                                       : sample_vector(&random, type, values, count, &fleeting);
            for (uint32_t i = 0; i < count; i++) {
                rows[i] = way == 0 ? 0 : way == 1 ? (uint32_t)random_below(&random, count) : i;
                expected[total++] = sample_text(type, &values[rows[i]], &arena);
            }
            EXPECT_OK(builder_append(&builder, &source, way == 1 ? rows : NULL, count, &err));
            arena_release(&fleeting);
        }
        ck_assert_uint_eq(builder.count, total);
        struct vector tight = builder.vector;
        vector_tighten(&tight, total);
        ck_assert(tight.min >= builder.vector.min && tight.max <= builder.vector.max);
        for (uint32_t i = 0; i < total; i++) {
            struct value value = vector_get(&builder.vector, i);
            ck_assert_str_eq(sample_text(type, &value, &arena), expected[i]);
        }
        builder_clear(&builder);
    }
    builder_release(&builder);
    ck_assert_uint_eq(budget.used, 0);
    arena_release(&arena);
}

TEST(coded_text_stays_so_until_it_has_too_many_values) {
    enum { COUNT = 1000, RUNS = 12 };
    struct error err;
    struct arena arena = {0};
    struct builder builder;
    builder_init(&builder, TYPE_TEXT, NULL);
    builder.keeps_codes = true;
    for (uint32_t run = 0; run < RUNS; run++) {
        struct vector texts = vector_allocate(TYPE_TEXT, LAYOUT_TEXT, COUNT, &arena);
        for (uint32_t i = 0; i < COUNT; i++) {
            const char *text = arena_format(&arena, "a long text, number %u", run * COUNT + i);
            ((struct text *)texts.values)[i] = text_of(text, strlen(text));
        }
        struct coder *coder = coder_create(TYPE_TEXT, false, NULL);
        ck_assert(coder_translate(coder, &texts, COUNT, &arena, &texts));
        EXPECT_OK(builder_append(&builder, &texts, NULL, COUNT, &err));
        coder_destroy(coder);
        ck_assert_int_eq(builder.vector.dictionary != NULL, run < 8);
    }
    for (uint32_t i = 0; i < RUNS * COUNT; i++) {
        struct value value = vector_get(&builder.vector, i);
        ck_assert_str_eq(sample_text(TYPE_TEXT, &value, &arena),
                         arena_format(&arena, "a long text, number %u", i));
    }
    builder_release(&builder);
    arena_release(&arena);
}

TEST_EACH(a_vector_hashes_as_its_values_do, 50) {
    enum { COUNT = 300 };
    struct random random = {(uint64_t)_i};
    struct arena arena = {0};
    struct type type = type_of(types[(size_t)_i % ARRAY_COUNT(types)]);
    struct sample_shape shape = sample_shape(&random, type.id);
    struct value *values = sample_values(&random, &shape, COUNT, &arena);
    struct vector vector = sample_vector(&random, type.id, values, COUNT, &arena);
    uint64_t hashes[COUNT];
    uint32_t fragments[COUNT];
    vectors_hash(&vector, 1, COUNT, hashes);
    vectors_fragments(&vector, 1, COUNT, 32, fragments);
    for (uint32_t i = 0; i < COUNT; i++) {
        ck_assert_uint_eq(hashes[i], value_hash(type.id, &values[i]));
        ck_assert_uint_eq(fragments[i], values_fragment(&type, &values[i], 1, 32));
    }
    arena_release(&arena);
}

static uint64_t hash_of(enum type_id type, const char *text) {
    struct error err;
    struct arena arena = {0};
    struct value value;
    const char *padded = arena_string(&arena, text);
    EXPECT_OK(value_parse(type_of(type), padded, strlen(text), &arena, &value, &err));
    uint64_t hash = value_hash(type, &value);
    arena_release(&arena);
    return hash;
}

TEST(equal_values_hash_alike_whatever_their_types) {
    uint64_t one = hash_of(TYPE_INT2, "1");
    ck_assert_uint_eq(hash_of(TYPE_INT8, "1"), one);
    ck_assert_uint_eq(hash_of(TYPE_NUMERIC, "1.00"), one);
    ck_assert_uint_eq(hash_of(TYPE_NUMERIC, "1.000000000000000000000000000000000000000000000"),
                      one);
    ck_assert_uint_eq(hash_of(TYPE_FLOAT8, "1"), one);
    ck_assert_uint_eq(hash_of(TYPE_FLOAT8, "-0"), hash_of(TYPE_FLOAT8, "0"));
    ck_assert_uint_eq(hash_of(TYPE_NUMERIC, "2.50"), hash_of(TYPE_FLOAT4, "2.5"));
    ck_assert_uint_eq(hash_of(TYPE_CHAR, "ab  "), hash_of(TYPE_TEXT, "ab"));
    ck_assert_uint_eq(hash_of(TYPE_INTERVAL, "1 mon"), hash_of(TYPE_INTERVAL, "720 hours"));
    ck_assert_uint_ne(hash_of(TYPE_TEXT, "ab "), hash_of(TYPE_TEXT, "ab"));
}

TEST(each_aligned_run_of_keys_covers_every_fragment) {
    struct type type = type_of(TYPE_INT8);
    for (int first = -640; first < 640; first += 32) {
        uint32_t covered = 0;
        for (int key = first; key < first + 32; key++)
            covered |= 1U << values_fragment(&type, &(struct value){.integer = key}, 1, 32);
        ck_assert_uint_eq(covered, UINT32_MAX);
    }
}

TEST_EACH(rows_sort_as_their_values_compare_and_equal_ones_keep_their_order, 100) {
    enum { KEYS = 3, MOST_ROWS = 700 };
    struct error err;
    struct random random = {(uint64_t)_i};
    struct arena arena = {0};
    uint32_t count = 1 + (uint32_t)random_below(&random, MOST_ROWS), order[MOST_ROWS];
    struct value *values[KEYS];
    struct vector vectors[KEYS];
    struct sort_key keys[KEYS];
    for (int k = 0; k < KEYS; k++) {
        struct sample_shape shape =
            sample_shape(&random, types[random_below(&random, ARRAY_COUNT(types))]);
        values[k] = sample_values(&random, &shape, count, &arena);
        vectors[k] = sample_vector(&random, shape.type, values[k], count, &arena);
        uint64_t flags = random_next(&random);
        keys[k] = (struct sort_key){&vectors[k], flags & 1, flags & 2};
    }
    EXPECT_OK(sort_rows(keys, KEYS, count, NULL, order, &err));
    for (uint32_t i = 1; i < count; i++) {
        int sign = 0;
        for (int k = 0; k < KEYS && sign == 0; k++) {
            const struct value *a = &values[k][order[i - 1]], *b = &values[k][order[i]];
            sign = sample_compare(vectors[k].type, a, b);
            if (a->is_null || b->is_null ? keys[k].nulls_first : keys[k].descending)
                sign = -sign;
        }
        ck_assert(sign < 0 || (sign == 0 && order[i - 1] < order[i]));
    }
    arena_release(&arena);
}
