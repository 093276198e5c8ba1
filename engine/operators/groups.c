#include "engine/operators/groups.h"
#include "engine/operators/listing.h"

#include <stdlib.h>

#include "engine/operators/loops.h"
#include "engine/operators/match.h"
#include "types/coder.h"
#include "types/hashing.h"
#include "types/integers.h"

#define SLOTS_PER_ROW 4
#define MAX_SLOTS (1U << 23)
#define PENDING UINT32_MAX
#define PREFETCH_DISTANCE 16

/* Its place follows from the tag, so the table grows without hashing again. */
struct group_entry {
    uint32_t tag, group;
};

void groups_init(struct groups *groups, const enum type_id *types, uint32_t key_count,
                 size_t free_slots, enum isa isa, struct budget *budget) {
    *groups = (struct groups){
        .budget = budget,
        .isa = isa,
        .keys = NEW_ARRAY(struct builder, key_count),
        .codings = NEW_ARRAY(struct group_coding, key_count),
        .key_count = key_count,
        .free_slots = free_slots,
        .is_ascending = true,
        .array = {.digits = NEW_ARRAY(struct group_digit, key_count)},
    };
    for (uint32_t k = 0; k < key_count; k++) {
        bool is_text = type_is_string(types[k]);
        builder_init(&groups->keys[k], is_text ? TYPE_INT4 : types[k], budget);
        if (is_text)
            groups->codings[k] =
                (struct group_coding){coder_create(types[k], types[k] == TYPE_CHAR, budget), true};
    }
}

struct vector groups_key(const struct groups *groups, uint32_t key) {
    struct vector held = groups->keys[key].vector;
    if (groups->codings[key].is_in_use) {
        held.dictionary = coder_dictionary(groups->codings[key].coder);
        held.type = held.dictionary->entries.type;
    }
    return held;
}

static void forget_places(struct groups *groups) {
    if (groups->hashes.count > 0)
        memset(groups->hashes.entries, 0, groups->hashes.capacity * sizeof(struct group_entry));
    groups->hashes.count = 0;
    groups->array.is_shaped = false;
}

/* Turns a batch's text into codes; or, once it has too many values, the codes held into text. */
static int code_key(struct groups *groups, uint32_t number, struct vector *key, uint32_t count,
                    struct arena *scratch, struct error *err) {
    if (coder_translate(groups->codings[number].coder, key, count, scratch, key)) {
        key->dictionary = NULL;
        key->type = TYPE_INT4;
        return 0;
    }
    struct vector coded = groups_key(groups, number);
    struct builder codes = groups->keys[number];
    builder_init(&groups->keys[number], coded.type, groups->budget);
    int rc = builder_append(&groups->keys[number], &coded, NULL, groups->count, err);
    builder_release(&codes);
    groups->codings[number].is_in_use = false;
    forget_places(groups);
    return rc;
}

/* Keeps the keys of the grouping's new rows from first on. */
static int keep_new_keys(struct groups *groups, const struct vector *keys,
                         const struct grouping *grouping, uint32_t first, struct error *err) {
    for (uint32_t k = 0; k < groups->key_count; k++)
        PROPAGATE(builder_append(&groups->keys[k], &keys[k], grouping->new_rows + first,
                                 grouping->new_count - first, err));
    return 0;
}

static bool is_narrow_integer(const struct vector *key) {
    return key->layout <= LAYOUT_I64 && !key->dictionary;
}

/* Runs */

static bool count_runs(struct groups *groups, const struct vector *key, struct grouping *grouping) {
    if (groups->key_count != 1 || !is_narrow_integer(key) || key->nulls ||
        key->type == TYPE_NUMERIC || key->min == INT64_MIN)
        return false;
    int64_t values[VECTOR_ROWS], last = INT64_MIN;
    if (groups->count > 0)
        last = (int64_t)vector_get(&groups->keys[0].vector, groups->count - 1).integer;
    integers_copy(values, LAYOUT_I64, key->values, key->layout, NULL, grouping->row_count);

    uint32_t added = 0, earlier = groups->count;
    bool has_fallen = false;
    for (uint32_t i = 0, count = grouping->row_count; i < count; i++) {
        int64_t value = grouping->mask && !grouping->mask[i] ? last : values[i];
        has_fallen |= value < last;
        grouping->new_rows[added] = i;
        added += value != last;
        grouping->groups[i] = earlier + added;
        last = value;
    }
    if (has_fallen)
        return false;
    grouping->new_count = added;
    groups->count += added;
    return true;
}

/* The hash table */

static size_t place_of(const struct group_hashes *hashes, uint32_t tag) {
    return (size_t)((uint64_t)tag * hashes->capacity >> 32);
}

static void enter(struct group_hashes *hashes, struct group_entry entry) {
    size_t place = place_of(hashes, entry.tag);
    while (hashes->entries[place].group != 0)
        place = (place + 1) & (hashes->capacity - 1);
    hashes->entries[place] = entry;
}

static void free_entries(struct groups *groups, struct group_hashes *hashes) {
    data_free(groups->budget, hashes->entries, hashes->capacity * sizeof *hashes->entries);
}

static int grow_hashes(struct groups *groups, size_t least_capacity, struct error *err) {
    struct group_hashes old = groups->hashes, grown = {.capacity = 64, .count = old.count};
    while (grown.capacity < least_capacity)
        grown.capacity *= 2;
    if (!(grown.entries = data_alloc(groups->budget, grown.capacity * sizeof *grown.entries, err)))
        return -1;
    memset(grown.entries, 0, grown.capacity * sizeof *grown.entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].group != 0)
            enter(&grown, old.entries[i]);
    free_entries(groups, &old);
    groups->hashes = grown;
    return 0;
}

static struct vector *held_keys_from(const struct groups *groups, uint32_t row,
                                     struct arena *scratch) {
    struct vector *keys = ARENA_ARRAY(scratch, struct vector, groups->key_count);
    for (uint32_t k = 0; k < groups->key_count; k++)
        keys[k] = vector_slice(&groups->keys[k].vector, row);
    return keys;
}

/* Makes room for more groups, and enters those that were added another way. */
static int ready_hashes(struct groups *groups, uint32_t more, struct arena *scratch,
                        struct error *err) {
    struct group_hashes *hashes = &groups->hashes;
    size_t least_capacity = 2 * ((size_t)groups->count + more);
    if (hashes->capacity < least_capacity)
        PROPAGATE(grow_hashes(groups, least_capacity, err));
    while (hashes->count < groups->count) {
        uint64_t codes[VECTOR_ROWS];
        uint32_t count = MIN(groups->count - hashes->count, VECTOR_ROWS);
        vectors_hash(held_keys_from(groups, hashes->count, scratch), groups->key_count, count,
                     codes);
        for (uint32_t i = 0; i < count; i++)
            enter(hashes, (struct group_entry){(uint32_t)(codes[i] >> 32), ++hashes->count});
    }
    return 0;
}

static void match_groups(const struct groups *groups, const struct vector *keys,
                         const uint32_t *rows, const uint32_t *held_rows, uint32_t count,
                         uint8_t *mask) {
    memset(mask, 1, count);
    for (uint32_t k = 0; k < groups->key_count; k++)
        keys_match(&keys[k], rows, &groups->keys[k].vector, held_rows, count, true, mask);
}

/* For the rare row whose tag led to another key first. */
static int find_one(struct groups *groups, const struct vector *keys, uint32_t row, uint32_t tag,
                    struct grouping *grouping, struct error *err) {
    struct group_hashes *hashes = &groups->hashes;
    size_t place = place_of(hashes, tag);
    for (; hashes->entries[place].group != 0; place = (place + 1) & (hashes->capacity - 1)) {
        uint8_t is_equal = 0;
        grouping->groups[row] = hashes->entries[place].group;
        if (hashes->entries[place].tag == tag)
            match_groups(groups, keys, &row, &(uint32_t){grouping->groups[row] - 1}, 1, &is_equal);
        if (is_equal)
            return 0;
    }
    grouping->groups[row] = hashes->count = ++groups->count;
    hashes->entries[place] = (struct group_entry){tag, groups->count};
    grouping->new_rows[grouping->new_count++] = row;
    return keep_new_keys(groups, keys, grouping, grouping->new_count - 1, err);
}

/* Finds the groups of the listed rows, whose hashes are in the order of the list. */
static int find_by_hash(struct groups *groups, const struct vector *keys, const uint32_t *rows,
                        uint32_t count, struct grouping *grouping, struct arena *scratch,
                        struct error *err) {
    PROPAGATE(ready_hashes(groups, count, scratch, err));
    uint64_t codes[VECTOR_ROWS + PREFETCH_DISTANCE];
    struct vector *listed = ARENA_ARRAY(scratch, struct vector, groups->key_count);
    for (uint32_t k = 0; k < groups->key_count; k++)
        listed[k] =
            count == grouping->row_count ? keys[k] : vector_gather(&keys[k], rows, count, scratch);
    vectors_hash(listed, groups->key_count, count, codes);
    memset(codes + count, 0, PREFETCH_DISTANCE * sizeof *codes);

    const struct group_hashes hashes = groups->hashes;
    uint32_t found[VECTOR_ROWS], held[VECTOR_ROWS], tags[VECTOR_ROWS], found_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(
            &hashes.entries[place_of(&hashes, (uint32_t)(codes[i + PREFETCH_DISTANCE] >> 32))]);
        uint32_t tag = (uint32_t)(codes[i] >> 32);
        size_t place = place_of(&hashes, tag);
        while (hashes.entries[place].tag != tag && hashes.entries[place].group != 0)
            place = (place + 1) & (hashes.capacity - 1);
        struct group_entry *entry = &hashes.entries[place];
        if (entry->group == 0) {
            *entry = (struct group_entry){tag, ++groups->count};
            grouping->new_rows[grouping->new_count++] = rows[i];
        } else {
            found[found_count] = rows[i];
            tags[found_count] = tag;
            held[found_count++] = entry->group - 1;
        }
        grouping->groups[rows[i]] = entry->group;
    }
    groups->hashes.count = groups->count;
    PROPAGATE(keep_new_keys(groups, keys, grouping, 0, err));

    uint8_t mask[VECTOR_ROWS];
    match_groups(groups, keys, found, held, found_count, mask);
    for (uint32_t i = 0; i < found_count; i++)
        if (UNLIKELY(!mask[i]))
            PROPAGATE(find_one(groups, keys, found[i], tags[i], grouping, err));
    return 0;
}

/* The array */

static bool digit_holds(const struct group_digit *digit, const struct vector *key) {
    if (!is_narrow_integer(key) || (key->nulls && !digit->has_null))
        return false;
    return key->scale == digit->scale && key->min >= digit->min &&
           key->max < (int128)digit->min + digit->size - digit->has_null;
}

static bool array_holds(const struct groups *groups, const struct vector *keys) {
    for (uint32_t k = 0; k < groups->key_count; k++)
        if (!digit_holds(&groups->array.digits[k], &keys[k]))
            return false;
    return groups->array.is_shaped;
}

/* A digit for this key and those held, with slack if they have outgrown the last. Its size is 0 if
 * there can be none. */
static struct group_digit digit_for(const struct vector *key, const struct builder *held,
                                    const struct group_digit *last) {
    struct group_digit digit = {.scale = key->scale, .has_null = key->nulls || held->vector.nulls};
    if (!is_narrow_integer(key) ||
        (held->count > 0 && (held->vector.layout > LAYOUT_I64 || held->vector.scale != key->scale)))
        return digit;
    int128 min = held->count > 0 ? MIN(key->min, held->vector.min) : key->min;
    int128 max = held->count > 0 ? MAX(key->max, held->vector.max) : key->max;
    int128 slack = last->size > 0 ? (max - min) / 4 : 0;
    if (min < last->min)
        min = MAX(min - slack, INT64_MIN);
    if (max >= (int128)last->min + last->size - last->has_null)
        max += slack;
    digit.min = (int64_t)min;
    digit.size = max - min < MAX_SLOTS ? (uint32_t)(max - min) + 1 + digit.has_null : 0;
    return digit;
}

static void find_slots(const struct groups *groups, const struct vector *keys, uint32_t count,
                       uint32_t *slots) {
    memset(slots, 0, count * sizeof *slots);
    for (uint32_t k = 0; k < groups->key_count; k++) {
        const struct group_digit *digit = &groups->array.digits[k];
        add_digit(groups->isa, &keys[k], digit->min, digit->stride, count, slots);
        for (uint32_t i = 0; keys[k].nulls && i < count; i++) {
            if (!keys[k].nulls[i])
                continue;
            int128 added = integer_at(keys[k].values, keys[k].layout, i) - digit->min;
            slots[i] += (digit->size - 1 - (uint32_t)added) * digit->stride;
        }
    }
}

static void enter_held_keys(struct groups *groups, struct arena *scratch) {
    for (uint32_t row = 0; row < groups->count; row += VECTOR_ROWS) {
        uint32_t slots[VECTOR_ROWS], count = MIN(groups->count - row, VECTOR_ROWS);
        find_slots(groups, held_keys_from(groups, row, scratch), count, slots);
        for (uint32_t i = 0; i < count; i++)
            groups->array.groups[slots[i]] = row + i + 1;
    }
}

/* Leaves the array as it was if the keys need too large a one. */
static int reshape_array(struct groups *groups, const struct vector *keys, struct arena *scratch,
                         struct error *err) {
    struct group_array *array = &groups->array;
    struct group_digit *digits = ARENA_ARRAY(scratch, struct group_digit, groups->key_count);
    size_t size = 1,
           limit = MIN(MAX(groups->free_slots, groups->rows_seen * SLOTS_PER_ROW), MAX_SLOTS);
    for (uint32_t k = 0; k < groups->key_count; k++) {
        digits[k] = digit_for(&keys[k], &groups->keys[k], &array->digits[k]);
        digits[k].stride = (uint32_t)size;
        size *= digits[k].size;
        if (size == 0 || size > limit)
            return 0;
    }
    if (size > array->capacity) {
        data_free(groups->budget, array->groups, array->capacity * sizeof(uint32_t));
        array->capacity = size;
        if (!(array->groups = data_alloc(groups->budget, size * sizeof(uint32_t), err)))
            return -1;
    }
    memset(array->groups, 0, size * sizeof(uint32_t));
    memcpy(array->digits, digits, groups->key_count * sizeof *digits);
    array->is_shaped = array->is_complete = true;
    enter_held_keys(groups, scratch);
    return 0;
}

static int find_by_array(struct groups *groups, const struct vector *keys,
                         struct grouping *grouping, struct arena *scratch, struct error *err) {
    uint32_t slots[VECTOR_ROWS], unknown[VECTOR_ROWS], unknown_count = 0;
    uint32_t *known = groups->array.groups, count = grouping->row_count;
    find_slots(groups, keys, count, slots);
    if (!look_up(groups->isa, known, slots, count, grouping->groups))
        return 0;

    for (uint32_t i = 0; i < count; i++) {
        if (known[slots[i]] == 0 && (!grouping->mask || grouping->mask[i])) {
            known[slots[i]] = PENDING;
            unknown[unknown_count++] = i;
        }
    }
    if (unknown_count == 0)
        return 0;
    if (groups->array.is_complete) {
        for (uint32_t i = 0; i < unknown_count; i++) {
            grouping->new_rows[grouping->new_count++] = unknown[i];
            grouping->groups[unknown[i]] = ++groups->count;
        }
        PROPAGATE(keep_new_keys(groups, keys, grouping, 0, err));
    } else {
        PROPAGATE(find_by_hash(groups, keys, unknown, unknown_count, grouping, scratch, err));
    }
    for (uint32_t i = 0; i < unknown_count; i++)
        known[slots[unknown[i]]] = grouping->groups[unknown[i]];
    look_up(groups->isa, known, slots, count, grouping->groups);
    return 0;
}

static int find_groups(struct groups *groups, struct vector *keys, struct grouping *grouping,
                       struct arena *scratch, struct error *err) {
    uint32_t count = grouping->row_count;
    groups->is_ascending = groups->is_ascending && count_runs(groups, keys, grouping);
    if (groups->is_ascending)
        return keep_new_keys(groups, keys, grouping, 0, err);

    if (!array_holds(groups, keys))
        PROPAGATE(reshape_array(groups, keys, scratch, err));
    if (!array_holds(groups, keys)) { /* Their bounds may only be loose. */
        for (uint32_t k = 0; k < groups->key_count; k++)
            if (is_narrow_integer(&keys[k]))
                vector_tighten(&keys[k], count);
        if (!array_holds(groups, keys))
            PROPAGATE(reshape_array(groups, keys, scratch, err));
    }
    if (array_holds(groups, keys))
        return find_by_array(groups, keys, grouping, scratch, err);

    uint32_t rows[VECTOR_ROWS + ROWS_SLACK];
    if (grouping->mask)
        count = mask_to_rows(groups->isa, grouping->mask, count, 0, rows);
    else
        for (uint32_t i = 0; i < count; i++)
            rows[i] = i;
    groups->array.is_complete = false;
    return find_by_hash(groups, keys, rows, count, grouping, scratch, err);
}

int groups_find(struct groups *groups, struct vector *keys, struct grouping *grouping,
                struct arena *scratch, struct error *err) {
    grouping->new_count = 0;
    groups->rows_seen += grouping->row_count;
    for (uint32_t k = 0; k < groups->key_count; k++) {
        if (keys[k].is_constant)
            keys[k] = vector_flatten(&keys[k], grouping->row_count, scratch);
        if (groups->codings[k].is_in_use)
            PROPAGATE(code_key(groups, k, &keys[k], grouping->row_count, scratch, err));
    }
    PROPAGATE(find_groups(groups, keys, grouping, scratch, err));
    if (grouping->mask)
        clear_where(groups->isa, grouping->mask, 0, grouping->row_count, grouping->groups);
    return 0;
}

size_t groups_size(const struct groups *groups) {
    size_t size = groups->hashes.count * (2 * sizeof(struct group_entry));
    for (uint32_t k = 0; k < groups->key_count; k++)
        size +=
            groups->keys[k].text.size + groups->count * layout_size(groups->keys[k].vector.layout);
    return size;
}

void groups_clear(struct groups *groups) {
    for (uint32_t k = 0; k < groups->key_count; k++) {
        builder_clear(&groups->keys[k]);
        groups->array.digits[k] = (struct group_digit){0};
    }
    forget_places(groups);
    groups->count = 0;
    groups->rows_seen = 0;
    groups->is_ascending = true;
}

void groups_release(struct groups *groups) {
    for (uint32_t k = 0; k < groups->key_count; k++) {
        builder_release(&groups->keys[k]);
        coder_destroy(groups->codings[k].coder);
    }
    free(groups->codings);
    free_entries(groups, &groups->hashes);
    data_free(groups->budget, groups->array.groups, groups->array.capacity * sizeof(uint32_t));
    free(groups->array.digits);
    free(groups->keys);
}
