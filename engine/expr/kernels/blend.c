/* engine/expr/kernels/blend.c: one vector from the branches of a CASE or a COALESCE. */
#include "engine/expr/kernels/lanes.h"

#define OVERLAY_CASE(layout, type)                                            \
    case layout:                                                              \
        for (size_t i = 0; i < count; i++) {                                  \
            type under, over;                                                 \
            memcpy(&under, (char *)to + i * sizeof under, sizeof under);      \
            memcpy(&over, (const char *)from + i * sizeof over, sizeof over); \
            under = (type)(under ^ ((under ^ over) & -(type)mask[i]));        \
            memcpy((char *)to + i * sizeof under, &under, sizeof under);      \
        }                                                                     \
        break;

/* Slots that are not integers move as integers of their size. */
SPECIALISED void overlay_loop(void *restrict to, const void *from, size_t slot_size,
                              const uint8_t *mask, size_t count) {
    switch (__builtin_ctzl(slot_size)) {
        FOR_INTEGER_LAYOUTS(OVERLAY_CASE)
    default:
        UNREACHABLE();
    }
}
FOR_EACH_ISA(void, overlay,
             (void *to, const void *from, size_t slot_size, const uint8_t *mask, size_t count),
             (to, from, slot_size, mask, count));

static struct vector blend_values(const struct kernel_run *run, enum type_id type,
                                  const struct branch *branches, uint32_t count) {
    struct value *values = arena_take(run->arena, run->count * sizeof *values);
    for (const struct branch *branch = branches; branch < branches + count; branch++)
        for (uint32_t i = 0; i < run->count; i++)
            if (branch->mask[i])
                values[i] = vector_get(&branch->values, i);
    return vector_from_values(type, values, run->count, run->arena);
}

/* Finds the scale, the bounds and the layout that hold every branch, and brings copies of the
 * branches to that scale. False if there is none. */
static bool unify_integers(const struct kernel_run *run, struct vector *sources, uint32_t count,
                           struct vector *out) {
    for (uint32_t i = 0; i < count; i++) {
        if (sources[i].layout == LAYOUT_TEXT)
            return false;
        out->scale = MAX(out->scale, sources[i].scale);
    }
    out->min = INT128_MAX;
    out->max = INT128_MIN;
    for (uint32_t i = 0; i < count; i++) {
        if (!vector_rescale(run, &sources[i], out->scale))
            return false;
        out->min = MIN(out->min, sources[i].min);
        out->max = MAX(out->max, sources[i].max);
    }
    out->layout = layout_for_range(out->min, out->max);
    for (uint32_t i = 0; i < count; i++)
        sources[i] = vector_to_layout(&sources[i], run->count, out->layout, run->arena);
    return true;
}

/* Lays a branch's flags, or one flag for all its rows, over an array that is made when it is first
 * needed. */
static void overlay_flags(const struct kernel_run *run, uint8_t **to, uint8_t usual,
                          const struct branch *branch, const uint8_t *flags, uint8_t otherwise) {
    if (!flags || branch->values.is_constant) {
        uint8_t flag = flags ? flags[0] : otherwise;
        if (flag == usual)
            return;
        flags = memset(arena_take(run->arena, run->count), flag, run->count);
    }
    if (!*to)
        *to = memset(arena_take(run->arena, run->count), usual, run->count);
    overlay[run->isa](*to, flags, 1, branch->mask, run->count);
}

struct vector blend_branches(const struct kernel_run *run, enum type_id type,
                             struct branch *branches, uint32_t count) {
    struct vector out = {.type = type, .layout = type_info(type)->layout};
    struct vector *sources = arena_take(run->arena, count * sizeof *sources);
    for (uint32_t i = 0; i < count; i++)
        sources[i] = branches[i].values;
    if (layout_is_integer(out.layout) && !unify_integers(run, sources, count, &out))
        return blend_values(run, type, branches, count);

    size_t slot_size = layout_size(out.layout);
    for (uint32_t i = 0; i < count; i++) {
        const struct branch *branch = &branches[i];
        const void *slots = vector_spread(run, &sources[i]).values;
        if (i == 0)
            out.values = arena_copy(run->arena, slots, run->count * slot_size);
        else
            overlay[run->isa](out.values, slots, slot_size, branch->mask, run->count);
        overlay_flags(run, &out.nulls, false, branch, branch->values.nulls, false);
        overlay_flags(run, &out.display_scales, out.scale, branch, branch->values.display_scales,
                      branch->values.scale);
    }
    return out;
}
