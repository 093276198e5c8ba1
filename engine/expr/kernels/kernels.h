/* engine/expr/kernels/kernels.h: operations on whole vectors, of any length from 1 up. None can
 * fail: one that returns false has declined, and the caller goes row by row instead.
 *
 * A mask has a byte, 0 or 1, for each row. A test clears the rows for which it does not hold, and
 * leaves NULLs to its caller. */
#pragma once

#include "base/isa.h"
#include "engine/expr/function.h"
#include "types/numeric.h"
#include "types/vector.h"

struct kernel_run {
    enum isa isa;
    uint32_t count;
    struct arena *arena; /* For results and scratch. */
};

/* Arithmetic. The variant of each function says which. */

enum arithmetic { ADD, SUBTRACT, MULTIPLY, DIVIDE, MODULO };

/* Adds, subtracts or multiplies the slots of vectors in integer layouts, in the narrowest layout
 * that their bounds allow. Declines if a result might reach 10^38. */
MUST_CHECK bool combine_integers(const struct kernel_run *run, enum arithmetic operation,
                                 struct vector a, struct vector b, struct vector *out);
/* Of integers or numerics: adds, subtracts or multiplies. */
kernel_fn exact_arithmetic_kernel;
kernel_fn exact_negate_kernel;
kernel_fn exact_absolute_kernel;
kernel_fn numeric_round_kernel;
kernel_fn numeric_sign_kernel;
kernel_fn integer_division_kernel;
kernel_fn numeric_division_kernel;
kernel_fn timestamp_shift_kernel;
kernel_fn date_arithmetic_kernel;
kernel_fn real_arithmetic_kernel;

/* Raises the scale of a vector in an integer layout, and leaves its display scales to the caller.
 */
MUST_CHECK bool vector_rescale(const struct kernel_run *run, struct vector *vector, uint8_t scale);
/* Lowers the scale of a vector in an integer layout that is not constant. */
void vector_round(const struct kernel_run *run, struct vector *vector, uint8_t scale,
                  enum rounding rounding);
/* Multiplies the integers by a positive factor, if they then stay below 10^38. */
MUST_CHECK bool vector_scale_up(const struct kernel_run *run, struct vector *vector, int128 factor);
/* Whether the integers lie within the range. Makes the bounds exact if that takes it. */
bool vector_is_within(const struct kernel_run *run, struct vector *vector, int128 min, int128 max);
struct vector vector_of_integer(const struct kernel_run *run, int128 integer);
/* With a slot for each row, even if it was constant or coded. */
struct vector vector_spread(const struct kernel_run *run, const struct vector *vector);

/* Tests. */

/* The integers from low to high; or all others, if it is negated. */
struct range {
    int128 low, high;
    bool is_negated;
};

/* The slots of an integer vector of this scale that compare so with a narrow constant. */
struct range range_of(uint8_t scale, enum comparison comparison, const struct value *constant);
void test_range(const struct kernel_run *run, const struct vector *vector, struct range range,
                uint8_t *mask);
/* Compares vectors that are not coded. COMPARE_DISTINCT counts as COMPARE_NOT_EQUAL. */
void test_comparison(const struct kernel_run *run, enum comparison comparison,
                     const struct vector *left, const struct vector *right, uint8_t *mask);
/* Holds where table[code], which is 0 or 1, is as wanted. The table is padded.
 */
void test_lookup(const struct kernel_run *run, const struct vector *codes, const uint8_t *table,
                 bool wanted, uint8_t *mask);

/* The constants after IN. */
struct member_set;

struct member_set *member_set_create(enum type_id type, const struct value *members, uint32_t count,
                                     struct arena *arena);
/* Of a vector that is not coded. */
void test_membership(const struct kernel_run *run, const struct member_set *set,
                     const struct vector *vector, bool wanted, uint8_t *mask);

/* Masks. */

uint8_t *mask_filled(const struct kernel_run *run, bool value);
uint8_t *mask_copy(const struct kernel_run *run, const uint8_t *mask);
/* Clears the rows whose flag is not as wanted. */
void mask_keep(const struct kernel_run *run, uint8_t *mask, const uint8_t *flags, bool wanted);
/* Sets the rows whose flag is set. */
void mask_add(const struct kernel_run *run, uint8_t *mask, const uint8_t *flags);
bool mask_has(const struct kernel_run *run, const uint8_t *mask, bool value);
/* Clears the rows whose being NULL is not as wanted. */
void mask_keep_nulls(const struct kernel_run *run, uint8_t *mask, const struct vector *vector,
                     bool wanted);
/* Makes a row of the result, which is not constant, NULL wherever the operand's is. */
void vector_add_nulls(const struct kernel_run *run, struct vector *result,
                      const struct vector *operand);
/* A boolean vector that borrows the mask. */
struct vector mask_as_vector(uint8_t *mask);

/* The rest. */

/* Values for the rows of a mask. */
struct branch {
    struct vector values;
    const uint8_t *mask;
};

/* Each row is in a branch, and takes its value from the last that it is in. */
struct vector blend_branches(const struct kernel_run *run, enum type_id type,
                             struct branch *branches, uint32_t count);
/* Whether the cast only renames the type of a vector, and so keeps its dictionary. */
bool cast_keeps_slots(enum type_id from, struct type to);
/* Of a vector that is not constant, but may be coded. Keeps its NULLs. */
MUST_CHECK bool cast_kernel(const struct kernel_run *run, const struct vector *from, struct type to,
                            struct vector *out);
/* The year, quarter, month, day, weekday, hour or minute of dates and timestamps. */
kernel_fn extract_kernel;
/* Where the needle, which is not empty, first ends in the padded text; or NULL. */
const char *text_search(enum isa isa, const char *text, size_t size, const char *needle,
                        size_t needle_size);
