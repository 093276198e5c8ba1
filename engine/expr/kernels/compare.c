/* engine/expr/kernels/compare.c: comparisons of vectors of any type, and IN. */
#include "engine/expr/kernels/integer_tests.h"
#include "engine/expr/kernels/lanes.h"
#include "types/hashing.h"

/* Up to so many members are tested one by one, since that is faster than hashing. */
#define FEW_INTEGERS 24
#define FEW_OTHERS 8

/* NaN, which alone differs from itself, is above all else and equal to itself. */
SPECIALISED void test_reals_loop(enum basic_test test, uint8_t negation, const double *a,
                                 const double *b, uint8_t *restrict mask, size_t count) {
    if (test == TEST_EQUAL)
        for (size_t i = 0; i < count; i++)
            mask[i] &= ((a[i] == b[i]) |
                        (__builtin_isunordered(a[i], 0.0) & __builtin_isunordered(b[i], 0.0))) ^
                       negation;
    else
        for (size_t i = 0; i < count; i++)
            mask[i] &= (!(a[i] <= b[i]) & !__builtin_isunordered(b[i], 0.0)) ^ negation;
}
FOR_EACH_ISA(void, test_reals,
             (enum basic_test test, uint8_t negation, const double *a, const double *b,
              uint8_t *mask, size_t count),
             (test, negation, a, b, mask, count));

static inline bool padded_equal(const struct text *a, const struct text *b) {
    if (a->size == b->size)
        return text_equal(a, b);
    return value_compare(TYPE_CHAR, &(struct value){.text = *a}, &(struct value){.text = *b}) == 0;
}

/* The same char value with this size, if padding can give it that. */
static struct text padded_to(const struct kernel_run *run, const struct text *text, uint32_t size) {
    struct text trimmed = text_trim_padding(text);
    if (trimmed.size >= size)
        return trimmed;
    char *padded = arena_take(run->arena, size);
    memset(mempcpy(padded, text_data(&trimmed), trimmed.size), ' ', size - trimmed.size);
    return text_of(padded, size);
}

/* Only b may be constant. */
static void test_equal_texts(const struct kernel_run *run, bool is_negated, const struct vector *a,
                             const struct vector *b, uint8_t *restrict mask) {
    const struct text *left = a->values, *right = b->values;
    size_t step = !b->is_constant, count = run->count;
    if (a->type != TYPE_CHAR) {
        for (size_t i = 0; i < count; i++, right += step)
            mask[i] &= text_equal(&left[i], right) != is_negated;
        return;
    }
    /* The values of a column mostly have one size. */
    struct text constant;
    if (b->is_constant) {
        constant = padded_to(run, right, MAX(left[0].size, left[count - 1].size));
        right = &constant;
    }
    for (size_t i = 0; i < count; i++, right += step)
        mask[i] &= padded_equal(&left[i], right) != is_negated;
}

/* Most pairs differ in their prefixes. */
static void test_greater_texts(const struct kernel_run *run, bool is_negated,
                               const struct vector *a, const struct vector *b,
                               uint8_t *restrict mask) {
    const struct text *left = a->values, *right = b->values;
    size_t left_step = !a->is_constant, right_step = !b->is_constant, count = run->count;
    for (size_t i = 0; i < count; i++, left += left_step, right += right_step) {
        uint32_t x = load_be32(left->prefix), y = load_be32(right->prefix);
        mask[i] &= (x != y ? x > y : text_compare(left, right) > 0) != is_negated;
    }
}

static void test_values(const struct kernel_run *run, enum comparison comparison,
                        const struct vector *left, const struct vector *right, uint8_t *mask) {
    enum type_id type = right->type == TYPE_NUMERIC ? TYPE_NUMERIC : left->type;
    for (uint32_t i = 0; i < run->count; i++) {
        if (!mask[i] || vector_is_null(left, i) || vector_is_null(right, i))
            continue;
        struct value a = vector_get(left, i), b = vector_get(right, i);
        mask[i] = comparison_holds(comparison, value_compare(type, &a, &b));
    }
}

/* False if it has no loop for them. */
static bool test_basic(const struct kernel_run *run, enum basic_test test, bool is_negated,
                       struct vector a, struct vector b, uint8_t *mask) {
    if (layout_is_integer(a.layout) && layout_is_integer(b.layout)) {
        uint8_t scale = MAX(a.scale, b.scale);
        if (!vector_rescale(run, &a, scale) || !vector_rescale(run, &b, scale))
            return false;
        test_integers(run, test, is_negated, &a, &b, mask);
    } else if (a.layout == LAYOUT_DOUBLE) {
        test_reals[run->isa](test, is_negated, vector_spread(run, &a).values,
                             vector_spread(run, &b).values, mask, run->count);
    } else if (type_is_string(a.type) && test == TEST_EQUAL && !a.is_constant) {
        test_equal_texts(run, is_negated, &a, &b, mask);
    } else if ((a.type == TYPE_TEXT || a.type == TYPE_VARCHAR) && test == TEST_GREATER) {
        test_greater_texts(run, is_negated, &a, &b, mask);
    } else {
        return false;
    }
    return true;
}

void test_comparison(const struct kernel_run *run, enum comparison comparison,
                     const struct vector *left, const struct vector *right, uint8_t *mask) {
    if (left->is_constant && !right->is_constant) {
        test_comparison(run, comparison_mirror(comparison), right, left, mask);
        return;
    }
    if (right->is_constant && layout_is_integer(left->layout) && layout_is_integer(right->layout)) {
        struct value constant = {.integer = integer_at(right->values, right->layout, 0),
                                 .scale = right->scale};
        test_range(run, left, range_of(left->scale, comparison, &constant), mask);
        return;
    }
    bool if_less = comparison_holds(comparison, -1), if_equal = comparison_holds(comparison, 0);
    bool if_greater = comparison_holds(comparison, 1);
    bool is_done = if_less == if_greater ? test_basic(run, TEST_EQUAL, if_less, *left, *right, mask)
                   : if_less == if_equal
                       ? test_basic(run, TEST_GREATER, if_equal, *left, *right, mask)
                       : test_basic(run, TEST_GREATER, if_equal, *right, *left, mask);
    if (!is_done)
        test_values(run, comparison, left, right, mask);
}

struct member_slot {
    uint64_t hash;
    const struct value *member; /* NULL if the slot is free. */
};

struct member_set {
    enum type_id type;
    uint32_t count;
    struct vector *constants;  /* If there are few. */
    struct member_slot *slots; /* Otherwise: a table with linear probing. */
    size_t slot_mask;
};

/* The slot that holds the value, or the free one where it would go. */
static inline struct member_slot *find_slot(const struct member_set *set, uint64_t hash,
                                            const struct vector *vector, uint32_t row) {
    for (size_t i = hash;; i++) {
        struct member_slot *slot = &set->slots[i & set->slot_mask];
        if (!slot->member)
            return slot;
        if (slot->hash == hash) {
            struct value value = vector_get(vector, row);
            if (!value.is_null && value_compare(set->type, &value, slot->member) == 0)
                return slot;
        }
    }
}

struct member_set *member_set_create(enum type_id type, const struct value *members, uint32_t count,
                                     struct arena *arena) {
    struct member_set *set = ARENA_NEW(arena, struct member_set);
    *set = (struct member_set){.type = type, .count = count};
    if (count <= (layout_is_integer(type_info(type)->layout) ? FEW_INTEGERS : FEW_OTHERS)) {
        set->constants = ARENA_ARRAY(arena, struct vector, count);
        for (uint32_t i = 0; i < count; i++)
            set->constants[i] = vector_constant(type, &members[i], arena);
        return set;
    }
    while (set->slot_mask < (size_t)count * 4)
        set->slot_mask = set->slot_mask * 2 + 1;
    set->slots = ARENA_ARRAY(arena, struct member_slot, set->slot_mask + 1);
    struct vector all = vector_from_values(type, members, count, arena);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t hash = value_hash(type, &members[i]);
        *find_slot(set, hash, &all, i) = (struct member_slot){hash, &members[i]};
    }
    return set;
}

void test_membership(const struct kernel_run *run, const struct member_set *set,
                     const struct vector *vector, bool wanted, uint8_t *mask) {
    if (set->constants) {
        uint8_t *absent = wanted ? mask_copy(run, mask) : mask;
        for (uint32_t i = 0; i < set->count; i++)
            test_comparison(run, COMPARE_NOT_EQUAL, vector, &set->constants[i], absent);
        if (wanted)
            mask_keep(run, mask, absent, false);
        return;
    }
    uint64_t *hashes = arena_take(run->arena, run->count * sizeof *hashes);
    vectors_hash(vector, 1, run->count, hashes);
    for (uint32_t i = 0; i < run->count; i++)
        if (mask[i])
            mask[i] = (find_slot(set, hashes[i], vector, i)->member != NULL) == wanted;
}
