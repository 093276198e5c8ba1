#include "engine/operators/join_table.h"

#include <stdlib.h>

#include "types/coder.h"
#include "types/hashing.h"
#include "types/integers.h"

/* A bitmap may have this many slots however few the keys are: more if it is built only once. */
#define FREE_SLOTS_PER_FRAGMENT (1U << 18)
#define FREE_SLOTS (1U << 23)
/* Or this many for each row that will be looked up, whose hashing would cost more. */
#define SLOTS_PER_PROBE 4
#define DENSE_SLOTS_PER_ROW 256
#define HASHED_SLOTS_PER_ROW 32
#define MAX_SLOTS (1U << 31)
/* One of several keys serves as the index if its slots average no more rows than this. */
#define ROWS_PER_SLOT 4
#define FRAGMENT_SAMPLES 8

bool join_tests_existence(const struct plan_join *join) {
    return join->kind == JOIN_SEMI || join->kind == JOIN_ANTI || join->kind == JOIN_MARK;
}

bool join_drops_unmatched(const struct plan_join *join) {
    return join->kind == JOIN_INNER || join->kind == JOIN_SEMI ||
           (join->kind >= JOIN_RIGHT && join->kind != JOIN_FULL);
}

bool join_table_is_bitmap(const struct join_table *table) {
    const struct plan_join *join = table->join;
    return table->is_exact && join_tests_existence(join) && !join->condition && !join->test;
}

void join_table_init(struct join_table *table, const struct plan *plan,
                     const struct plan_node *node, struct budget *budget) {
    const struct plan_join *join = &node->join;
    *table = (struct join_table){
        .join = join,
        .probe_rows = (uint64_t)MIN(node->children.items[0]->estimated_rows, MAX_SLOTS * 64.0),
        .keys = NEW_ARRAY(struct builder, join->keys.count),
        .filters = NEW_ARRAY(struct key_filter, join->keys.count),
        .arena = {.budget = budget},
    };
    for (uint32_t k = 0; k < join->keys.count; k++)
        builder_init(&table->keys[k], join->keys.items[k].build->type.id, budget);

    struct id_list tested = {0};
    if (join->condition)
        expr_columns(join->condition, NULL, &tested);
    if (join->test)
        expr_columns(join->test, NULL, &tested);
    ARRAY_FOR_EACH (id, &node->children.items[1]->outputs)
        if (id_list_find(&node->outputs, *id) >= 0 || id_list_find(&tested, *id) >= 0)
            id_list_add(NULL, &table->payload_ids, *id);
    free(tested.items);
    row_set_init(&table->payload, plan, &table->payload_ids, budget);
}

int join_table_append(struct join_table *table, struct batch *batch, const struct vector *keys,
                      struct error *err) {
    PROPAGATE(row_set_append(&table->payload, batch, NULL, batch->count, err));
    for (uint32_t k = 0; k < table->join->keys.count; k++)
        PROPAGATE(builder_append(&table->keys[k], &keys[k], NULL, batch->count, err));
    table->count += batch->count;
    return 0;
}

static void hash_to_slots(const struct join_table *table, const struct vector *keys, uint32_t count,
                          uint32_t *slots) {
    uint64_t hashes[VECTOR_ROWS];
    uint32_t slot_count = table->hashed.range.slot_count;
    vectors_hash(keys, table->join->keys.count, count, hashes);
    for (uint32_t i = 0; i < count; i++)
        slots[i] = (uint32_t)((hashes[i] >> 32) * slot_count >> 32);
    for (uint32_t k = 0; k < table->join->keys.count; k++)
        if (keys[k].nulls && !table->join->keys.items[k].nulls_match)
            for (uint32_t i = 0; i < count; i++)
                slots[i] = vector_is_null(&keys[k], i) ? slot_count : slots[i];
}

void join_table_find(const struct join_table *table, enum isa isa, const struct vector *keys,
                     uint32_t count, struct arena *scratch, uint32_t *slots, uint8_t *mask) {
    memset(mask, table->count > 0, count);
    if (!table->slots)
        return;
    if (table->slots == &table->hashed) {
        hash_to_slots(table, keys, count, slots);
        test_bits(isa, table->hashed.bits, slots, count, mask);
    } else {
        key_filter_test(table->slots, isa, &keys[table->slots - table->filters], count, scratch,
                        slots, mask);
    }
}

/* Inside one fragment, a fragment key is still unique without its low bits. A wrong guess here
 * costs only time, since keys that share a slot are compared. */
static uint32_t shift_for(const struct vector *keys, uint32_t count, uint32_t fragment_count) {
    uint32_t first = 0;
    for (uint64_t i = 0; i < FRAGMENT_SAMPLES; i++) {
        struct value key = vector_get(keys, (uint32_t)((count - 1) * i / (FRAGMENT_SAMPLES - 1)));
        uint32_t fragment =
            values_fragment(&(struct type){keys->type, NO_MODIFIER}, &key, 1, fragment_count);
        if (i > 0 && fragment != first)
            return 0;
        first = fragment;
    }
    return (uint32_t)__builtin_ctz(fragment_count);
}

static int build_filters(struct join_table *table, enum isa isa, uint32_t fragment_count,
                         struct error *err) {
    uint64_t free_slots = fragment_count > 1 ? FREE_SLOTS_PER_FRAGMENT : FREE_SLOTS;
    free_slots = MAX(free_slots, table->probe_rows / MAX(fragment_count, 1) * SLOTS_PER_PROBE);
    uint64_t limit = MIN(MAX(free_slots, (uint64_t)table->count * DENSE_SLOTS_PER_ROW), MAX_SLOTS);
    for (uint32_t k = 0; k < table->join->keys.count; k++) {
        const struct vector *keys = &table->keys[k].vector;
        struct key_filter *filter = &table->filters[k];
        bool has_nulls = keys->nulls && memchr(keys->nulls, 1, table->count);
        table->has_null_key |= has_nulls;
        if (!key_filter_suits(keys->type) || (has_nulls && table->join->keys.items[k].nulls_match))
            continue;
        uint32_t shift = keys->max - keys->min < FREE_SLOTS_PER_FRAGMENT / 4
                             ? 0
                             : shift_for(keys, table->count, fragment_count);
        PROPAGATE(key_filter_build(filter, isa, keys, table->count, shift, (uint32_t)limit,
                                   &table->arena, err));
        bool is_selective = table->join->keys.count == 1 ||
                            (uint64_t)filter->set_count * ROWS_PER_SLOT >= table->count;
        if (filter->bits && is_selective &&
            (!table->slots || filter->set_count > table->slots->set_count))
            table->slots = filter;
    }
    return 0;
}

static uint32_t *new_numbers(struct join_table *table, size_t count, struct error *err) {
    return arena_alloc(&table->arena, count * sizeof(uint32_t), err);
}

static int hash_rows(struct join_table *table, uint32_t *slots, struct error *err) {
    struct key_filter *hashed = &table->hashed;
    uint32_t key_count = table->join->keys.count;
    hashed->range.slot_count =
        (uint32_t)MIN((uint64_t)table->count * HASHED_SLOTS_PER_ROW, MAX_SLOTS);
    if (!(hashed->bits = new_numbers(table, key_filter_word_count(hashed), err)))
        return -1;
    memset(hashed->bits, 0, key_filter_word_count(hashed) * sizeof(uint32_t));
    struct vector *slices = ARENA_ARRAY(&table->arena, struct vector, key_count);
    for (uint32_t start = 0; start < table->count; start += VECTOR_ROWS) {
        for (uint32_t k = 0; k < key_count; k++)
            slices[k] = vector_slice(&table->keys[k].vector, start);
        hash_to_slots(table, slices, MIN(table->count - start, VECTOR_ROWS), slots + start);
    }
    for (uint32_t i = 0; i < table->count; i++)
        hashed->bits[slots[i] / 32] |= (uint32_t)(slots[i] != hashed->range.slot_count)
                                       << (slots[i] % 32);
    table->slots = hashed;
    return 0;
}

/* Sorts the rows by rank, by counting. Those with NULL keys have rank_count, and so come last. */
static int place_rows(struct join_table *table, const uint32_t *ranks, uint32_t rank_count,
                      struct error *err) {
    uint32_t count = table->count;
    bool is_sorted = true, is_unique = rank_count == count && !table->has_null_key;
    for (uint32_t i = 1; i < count; i++)
        is_sorted &= ranks[i - 1] <= ranks[i];
    if (!is_sorted && !(table->rows = new_numbers(table, count, err)))
        return -1;
    if (is_unique) {
        for (uint32_t i = 0; !is_sorted && i < count; i++)
            table->rows[ranks[i]] = i;
        return 0;
    }

    uint32_t *starts = table->starts = new_numbers(table, rank_count + 1, err);
    if (!starts)
        return -1;
    if (is_sorted) {
        starts[rank_count] = count;
        for (uint32_t i = count; i-- > 0;)
            starts[ranks[i]] = i;
        return 0;
    }
    memset(starts, 0, (rank_count + 1) * sizeof *starts);
    for (uint32_t i = 0; i < count; i++)
        starts[ranks[i]]++;
    for (uint32_t rank = 1; rank <= rank_count; rank++)
        starts[rank] += starts[rank - 1];
    for (uint32_t i = count; i-- > 0;)
        table->rows[--starts[ranks[i]]] = i;
    return 0;
}

static int rank_rows(struct join_table *table, enum isa isa, struct error *err) {
    uint32_t *slots = new_numbers(table, table->count, err);
    if (!slots)
        return -1;
    if (table->slots)
        keys_to_slots(isa, &table->slots->range, &table->keys[table->slots - table->filters].vector,
                      table->count, slots);
    else
        PROPAGATE(hash_rows(table, slots, err));

    uint32_t word_count = key_filter_word_count(table->slots);
    if (!(table->before = new_numbers(table, word_count, err)))
        return -1;
    uint32_t rank_count = count_bits_before(isa, table->slots->bits, word_count, table->before);
    rank_bits(isa, table->slots->bits, table->before, slots, NULL, table->count, slots);
    return place_rows(table, slots, rank_count, err);
}

/* Text with codes is cheaper to test and to group, for each of the many rows that it will join. */
static void give_codes(struct join_table *table, uint32_t position) {
    struct builder *held = &table->payload.columns[position];
    if (!held->coder)
        held->coder = coder_create(held->vector.type, false, table->arena.budget);
    coder_translate(held->coder, &held->vector, table->count, &table->arena,
                    &table->columns[position]);
}

static void ready_columns(struct join_table *table, bool is_reused) {
    table->columns = ARENA_ARRAY(&table->arena, struct vector, table->payload_ids.count);
    for (uint32_t i = 0; i < table->payload_ids.count; i++) {
        struct vector *column = &table->columns[i];
        *column = table->payload.columns[i].vector;
        if (table->count == 1) { /* As of a scalar subquery: kernels are fastest on a constant. */
            *column = vector_flatten(column, 1, &table->arena);
            column->is_constant = true;
        } else if (is_reused && table->count > 0 && table->count <= VECTOR_ROWS &&
                   column->layout == LAYOUT_TEXT && type_is_string(column->type)) {
            give_codes(table, i);
        }
    }
}

void join_table_show(const struct join_table *table, struct batch *batch, uint32_t start,
                     const uint32_t *rows) {
    for (uint32_t i = 0; i < table->payload_ids.count; i++)
        batch->columns[table->payload_ids.items[i]] =
            (struct batch_column){vector_slice(&table->columns[i], start), rows};
}

int join_table_index(struct join_table *table, enum isa isa, uint32_t fragment_count,
                     struct error *err) {
    const struct plan_join *join = table->join;
    table->version++;
    ready_columns(table, fragment_count == 1);
    table->is_exact = true;
    if (table->count == 0 || join->keys.count == 0)
        return 0;
    PROPAGATE(build_filters(table, isa, fragment_count, err));
    table->is_exact = table->slots && table->slots->range.shift == 0 && join->keys.count == 1;
    return join_table_is_bitmap(table) ? 0 : rank_rows(table, isa, err);
}

void join_table_clear(struct join_table *table) {
    row_set_clear(&table->payload);
    for (uint32_t k = 0; k < table->join->keys.count; k++) {
        builder_clear(&table->keys[k]);
        table->filters[k] = (struct key_filter){0};
    }
    arena_reset(&table->arena);
    table->count = 0;
    table->has_null_key = false;
    table->slots = NULL;
    table->before = table->starts = table->rows = NULL;
}

void join_table_free_memory(struct join_table *table) {
    join_table_clear(table);
    row_set_free_memory(&table->payload);
    for (uint32_t k = 0; k < table->join->keys.count; k++)
        builder_release(&table->keys[k]);
    arena_release(&table->arena);
}

void join_table_release(struct join_table *table) {
    join_table_free_memory(table);
    row_set_release(&table->payload);
    free(table->keys);
    free(table->filters);
    free(table->payload_ids.items);
}
