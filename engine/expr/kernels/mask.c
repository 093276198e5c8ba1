/* engine/expr/kernels/mask.c: masks, and the NULLs of vectors. */
#include "engine/expr/kernels/lanes.h"

SPECIALISED void keep_loop(uint8_t *restrict mask, const uint8_t *flags, uint8_t unwanted,
                           size_t count) {
    for (size_t i = 0; i < count; i++)
        mask[i] &= flags[i] ^ unwanted;
}
FOR_EACH_ISA(void, keep, (uint8_t * mask, const uint8_t *flags, uint8_t unwanted, size_t count),
             (mask, flags, unwanted, count));

SPECIALISED void add_loop(uint8_t *restrict mask, const uint8_t *flags, size_t count) {
    for (size_t i = 0; i < count; i++)
        mask[i] |= flags[i];
}
FOR_EACH_ISA(void, add, (uint8_t * mask, const uint8_t *flags, size_t count), (mask, flags, count));

uint8_t *mask_filled(const struct kernel_run *run, bool value) {
    return memset(arena_take(run->arena, run->count), value, run->count);
}

uint8_t *mask_copy(const struct kernel_run *run, const uint8_t *mask) {
    return arena_copy(run->arena, mask, run->count);
}

void mask_keep(const struct kernel_run *run, uint8_t *mask, const uint8_t *flags, bool wanted) {
    keep[run->isa](mask, flags, !wanted, run->count);
}

void mask_add(const struct kernel_run *run, uint8_t *mask, const uint8_t *flags) {
    add[run->isa](mask, flags, run->count);
}

bool mask_has(const struct kernel_run *run, const uint8_t *mask, bool value) {
    return memchr(mask, value, run->count) != NULL;
}

void mask_keep_nulls(const struct kernel_run *run, uint8_t *mask, const struct vector *vector,
                     bool wanted) {
    if (vector->nulls && !vector->is_constant)
        mask_keep(run, mask, vector->nulls, wanted);
    else if (vector_is_null(vector, 0) != wanted)
        memset(mask, 0, run->count);
}

void vector_add_nulls(const struct kernel_run *run, struct vector *result,
                      const struct vector *operand) {
    if (!operand->nulls || operand->nulls == result->nulls)
        return;
    if (operand->is_constant) {
        if (operand->nulls[0])
            result->nulls = mask_filled(run, true);
    } else if (result->nulls) {
        result->nulls = mask_copy(run, result->nulls);
        mask_add(run, result->nulls, operand->nulls);
    } else {
        result->nulls = operand->nulls;
    }
}

struct vector mask_as_vector(uint8_t *mask) {
    return (struct vector){.values = mask, .type = TYPE_BOOL, .layout = LAYOUT_I8, .max = 1};
}
