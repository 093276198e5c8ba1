#include <stdlib.h>

#include "base/array.h"
#include "base/codec.h"
#include "base/hash.h"
#include "base/hash_table.h"
#include "tests/support/unit.h"

TEST(a_charge_past_any_ancestors_limit_fails_and_leaves_nothing_charged) {
    struct error err;
    struct budget module = {.limit = 100}, query = {.parent = &module, .limit = SIZE_MAX};
    EXPECT_OK(budget_charge(&query, 60, &err));
    EXPECT_ERROR(budget_charge(&query, 41, &err), SQLSTATE_OUT_OF_MEMORY);
    EXPECT_ERROR(budget_charge(&query, SIZE_MAX, &err), SQLSTATE_OUT_OF_MEMORY);
    ck_assert_uint_eq(query.used, 60);
    ck_assert_uint_eq(budget_left(&query), 40);
}

static size_t give_back(void *context, size_t size) {
    budget_refund(context, size);
    return size;
}

TEST(a_full_budget_reclaims_just_what_is_missing) {
    struct error err;
    struct budget budget = {.limit = 100, .reclaim = give_back, .reclaim_context = &budget};
    EXPECT_OK(budget_charge(&budget, 90, &err));
    EXPECT_OK(budget_charge(&budget, 30, &err));
    ck_assert_uint_eq(budget.used, 100);
}

static void halve_limit(struct budget *budget, size_t size) {
    budget->limit = budget->limit / 2;
    budget->credit = (int64_t)size;
}

TEST(a_budget_is_audited_whenever_charges_have_used_up_its_credit) {
    struct error err;
    struct budget module = {.limit = 800, .audit = halve_limit, .credit = 50};
    struct budget query = {.parent = &module, .limit = SIZE_MAX};
    EXPECT_OK(budget_charge(&query, 50, &err));
    budget_refund(&query, 50);
    ck_assert_uint_eq(module.limit, 800);
    EXPECT_OK(budget_charge(&query, 10, &err));
    ck_assert_uint_eq(module.limit, 400);
    budget_overdraw(&query, 11);
    ck_assert_uint_eq(module.limit, 200);
    EXPECT_ERROR(budget_charge(&query, 180, &err), SQLSTATE_OUT_OF_MEMORY);
}

static void raise_limit(struct budget *budget, size_t size UNUSED) {
    budget->limit = 200;
}

TEST(a_budget_is_audited_before_a_charge_fails) {
    struct error err;
    struct budget budget = {.limit = 100, .audit = raise_limit, .credit = 1000};
    EXPECT_OK(budget_charge(&budget, 150, &err));
    EXPECT_ERROR(budget_charge(&budget, 51, &err), SQLSTATE_OUT_OF_MEMORY);
    ck_assert_uint_eq(budget.used, 150);
}

TEST(a_buffer_grows_only_as_far_as_the_innermost_bound_has_room) {
    struct error err;
    struct budget budget = {.limit = 8 << 20};
    struct buffer fitting = {0}, unbounded = {0}, refused = {0};
    struct buffer_bound outer, inner;
    buffer_bound_enter(&outer, &budget);
    ck_assert_ptr_nonnull(buffer_reserve(&fitting, 7 << 20));
    buffer_bound_enter(&inner, NULL);
    ck_assert_ptr_nonnull(buffer_reserve(&unbounded, 9 << 20));
    EXPECT_OK(buffer_bound_leave(&inner, &err));
    ck_assert_ptr_null(buffer_reserve(&refused, 9 << 20));
    EXPECT_ERROR(buffer_bound_leave(&outer, &err), SQLSTATE_OUT_OF_MEMORY);
    ck_assert_ptr_nonnull(buffer_reserve(&fitting, 16 << 20));
    ck_assert_uint_eq(budget.used, 0);
    buffer_release(&fitting);
    buffer_release(&unbounded);
    buffer_release(&refused);
}

TEST(only_a_large_arena_is_blamed_for_an_overdrawn_budget) {
    struct error err;
    struct budget budget = {.limit = 8 << 20};
    struct arena large = {.budget = &budget}, small = {.budget = &budget};
    arena_take(&small, 100);
    arena_take(&large, 7 << 20);
    EXPECT_OK(arena_check(&large, &err));
    arena_take(&large, 2 << 20);
    EXPECT_ERROR(arena_check(&large, &err), SQLSTATE_OUT_OF_MEMORY);
    EXPECT_OK(arena_check(&small, &err));
    arena_release(&large);
    arena_release(&small);
}

TEST(an_arena_refuses_data_past_its_budget_and_refunds_all) {
    struct error err;
    struct budget budget = {.limit = 1 << 20};
    struct arena arena = {.budget = &budget};
    ck_assert_ptr_nonnull(arena_alloc(&arena, 1000, &err));
    ck_assert_ptr_null(arena_alloc(&arena, 1 << 20, &err));
    ck_assert_ptr_null(arena_alloc(&arena, SIZE_MAX - 8, &err));
    ck_assert_str_eq(err.sqlstate, SQLSTATE_OUT_OF_MEMORY);
    arena_take(&arena, 1 << 20);
    EXPECT_ERROR(budget_charge(&budget, 1, &err), SQLSTATE_OUT_OF_MEMORY);
    arena_release(&arena);
    ck_assert_uint_eq(budget.used, 0);
}

TEST(an_arena_that_is_reset_settles_on_one_block) {
    struct arena arena = {0};
    void *firsts[3];
    for (size_t round = 0; round < ARRAY_COUNT(firsts); round++) {
        firsts[round] = arena_take(&arena, 3);
        for (int i = 0; i < 50; i++)
            ck_assert_uint_eq((uintptr_t)arena_take(&arena, 1000) % 64, 0);
        arena_reset(&arena);
    }
    ck_assert_ptr_eq(firsts[1], firsts[2]);
    arena_release(&arena);
}

TEST(what_a_buffer_writes_a_reader_reads_and_every_prefix_fails) {
    struct buffer out = {0};
    struct arena arena = {0};
    buffer_u16(&out, 0x0102);
    buffer_varint(&out, UINT64_MAX);
    buffer_string(&out, "fragment");
    buffer_double(&out, -1.5);
    ck_assert_mem_eq(out.data, "\1\2", 2);
    for (size_t size = 0; size <= out.size; size++) {
        struct reader in = reader_of((struct bytes){out.data, size});
        bool is_right = reader_u16(&in) == 0x0102;
        is_right &= reader_varint(&in) == UINT64_MAX;
        is_right &= strcmp(reader_string(&in, &arena), "fragment") == 0;
        is_right &= reader_double(&in) == -1.5;
        ck_assert_int_eq(reader_done(&in), size == out.size);
        ck_assert_int_eq(is_right, size == out.size);
    }
    arena_release(&arena);
    buffer_release(&out);
}

TEST(a_count_larger_than_the_message_fails_the_reader) {
    struct reader in = reader_of((struct bytes){(const uint8_t *)"\3ab", 3});
    ck_assert_uint_eq(reader_count(&in), 0);
    ck_assert(in.failed);
}

TEST(a_long_message_is_cut_at_a_whole_character) {
    struct error err;
    char text[400] = "";
    for (size_t i = 0; i + 2 < sizeof text; i += 2)
        memcpy(text + i, "é", sizeof "é");
    error_set(&err, SQLSTATE_INTERNAL, "%s", text);
    ck_assert_uint_eq(strlen(err.message), sizeof err.message - 2);
    error_set(&err, SQLSTATE_INTERNAL, "a%s", text);
    ck_assert_uint_eq(strlen(err.message), sizeof err.message - 1);
}

TEST(a_hash_table_finds_every_item_of_a_hash_as_it_grows_and_shrinks) {
    enum { COUNT = 1000, HASHES = 100 };
    struct item {
        struct hash_link link;
        int number;
    } *items = NEW_ARRAY(struct item, COUNT);
    struct hash_table table = {0};
    for (int i = 0; i < COUNT; i++) {
        items[i].number = i;
        hash_table_insert(&table, &items[i].link, (uint64_t)i % HASHES);
    }
    for (int i = 0; i < COUNT / 2; i++)
        hash_table_remove(&table, &items[i].link);
    int sum = 0;
    HASH_TABLE_FOR_MATCHES (item, &table, 7, struct item, link)
        sum += item->number;
    ck_assert_int_eq(sum, 507 + 607 + 707 + 807 + 907);
    ck_assert_ptr_null(hash_table_find(&table, HASHES));
    hash_table_release(&table);
    free(items);
}

TEST(the_hashes_of_stored_formats_keep_their_published_values) {
    ck_assert_uint_eq(hash_memory("", 0), 0x2d06800538d394c2);
    ck_assert_uint_eq(random_next(&(struct random){0}), 0xe220a8397b1dcdaf);
}
