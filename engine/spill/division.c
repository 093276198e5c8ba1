#include "engine/spill/division.h"

#include <stdlib.h>

#include "engine/operators/loops.h"
#include "engine/spill/spill.h"
#include "types/hashing.h"

/* Each level takes the next of a hash's low bits. Hash tables use the high half. */
#define PART_BITS 5
#define PART_COUNT (1U << PART_BITS)
#define LAST_LEVEL (32 / PART_BITS)
#define HELD_SIZE_PER_PART (64 << 10)
#define MAX_CHILDREN 2

struct part {
    struct extent_list extents[MAX_CHILDREN];
    uint64_t held_rows; /* Of the last child, which is the one that the op keeps in memory. */
    uint32_t level;
    bool is_final;
};

struct replay {
    struct spill *spill;
    const struct extent_list *extents;
    uint32_t position, row;
    struct parcel *parcel;
};

struct division {
    struct spill spill;
    struct part current;
    ARRAY(struct part) waiting;
    struct replay replays[MAX_CHILDREN];
};

void replay_rewind(struct replay *replay) {
    parcel_free(replay->parcel);
    replay->parcel = NULL;
    replay->position = 0;
}

int replay_next(struct op *child, struct error *err) {
    struct replay *replay = child->replay;
    const struct id_list *ids = &child->node->outputs;
    if (!replay->parcel || replay->row == replay->parcel->chunk.count) {
        if (replay->position == replay->extents->count)
            return 0;
        PROPAGATE(spill_read(replay->spill, &replay->extents->items[replay->position++],
                             op_plan(child), ids, &replay->parcel, err));
        replay->row = 0;
    }
    const struct row_chunk *chunk = &replay->parcel->chunk;
    for (uint32_t i = 0; i < ids->count; i++)
        batch_set(&child->batch, ids->items[i], vector_slice(&chunk->columns[i], replay->row));
    child->batch.count = MIN(chunk->count - replay->row, VECTOR_ROWS);
    replay->row += child->batch.count;
    return 0;
}

/* What the rows of a child that must meet have in common; nothing if all may have to. */
static struct expr_list keys_of(const struct op *op, uint32_t child, struct arena *arena) {
    const struct plan_node *node = op->node;
    struct expr_list keys = {0};
    if (node->kind == PLAN_JOIN && !node->join.is_in)
        ARRAY_FOR_EACH (key, &node->join.keys)
            ARRAY_PUSH(arena, &keys, child == 0 ? key->probe : key->build);
    if (node->kind == PLAN_AGGREGATE)
        ARRAY_FOR_EACH (key, &node->aggregate.keys)
            if (!expr_is_volatile(key->expr))
                ARRAY_PUSH(arena, &keys, key->expr);
    return keys;
}

struct divider {
    struct op *child;
    uint32_t side, level;
    struct spill *spill;
    struct part *parts;
    struct row_set sets[PART_COUNT];
    struct program *program;
    struct vector *keys;
    uint32_t key_count;
};

static int write_set(struct divider *divider, uint32_t number, struct error *err) {
    struct part *part = &divider->parts[number];
    struct row_set *set = &divider->sets[number];
    return set->count == 0
               ? 0
               : spill_write_rows(divider->spill, set, &part->extents[divider->side], err);
}

static int divide_batch(struct divider *divider, struct error *err) {
    struct batch *batch = &divider->child->batch;
    uint64_t hashes[VECTOR_ROWS];
    uint32_t places[VECTOR_ROWS], rows[VECTOR_ROWS], ends[PART_COUNT + 2];
    PROPAGATE(program_run(divider->program, batch, divider->keys, err));
    vectors_hash(divider->keys, divider->key_count, batch->count, hashes);
    for (uint32_t i = 0; i < batch->count; i++)
        places[i] = (uint32_t)(hashes[i] >> divider->level * PART_BITS) % PART_COUNT;
    list_by_place(places, batch->count, PART_COUNT, rows, ends);
    for (uint32_t number = 0, start = 0; number < PART_COUNT; start = ends[number++]) {
        struct row_set *set = &divider->sets[number];
        PROPAGATE(row_set_append(set, batch, rows + start, ends[number] - start, err));
        divider->parts[number].held_rows += ends[number] - start;
        if (row_set_size(set) > HELD_SIZE_PER_PART)
            PROPAGATE(write_set(divider, number, err));
    }
    return 0;
}

static int divide_child(struct op *op, uint32_t side, struct part *parts, struct error *err) {
    int rc = 0;
    struct arena arena = {.budget = op->worker->arena.budget};
    struct op *child = op->children[side];
    struct expr_list keys = keys_of(op, side, &arena);
    struct divider divider = {
        .child = child,
        .side = side,
        .level = op->division->current.level,
        .spill = &op->division->spill,
        .parts = parts,
        .program = program_compile(keys.items, keys.count, &op->worker->programs, &arena),
        .keys = ARENA_ARRAY(&arena, struct vector, keys.count),
        .key_count = keys.count,
    };
    for (uint32_t number = 0; number < PART_COUNT; number++) {
        row_set_init(&divider.sets[number], op_plan(op), &child->node->outputs, arena.budget);
        parts[number].held_rows = 0;
        parts[number].is_final = keys.count == 0;
    }
    child->may_mask = false;
    op_rewind(child);
    for (;;) {
        TRY(op_next(child, err));
        if (child->batch.count == 0)
            break;
        TRY(divide_batch(&divider, err));
    }
    for (uint32_t number = 0; number < PART_COUNT; number++)
        TRY(write_set(&divider, number, err));
out:
    for (uint32_t number = 0; number < PART_COUNT; number++)
        row_set_release(&divider.sets[number]);
    arena_release(&arena);
    return rc;
}

static void release_part(struct part *part) {
    for (uint32_t side = 0; side < MAX_CHILDREN; side++)
        free(part->extents[side].items);
    *part = (struct part){0};
}

int division_divide(struct op *op, struct error *err) {
    struct part parts[PART_COUNT] = {0};
    if (!op->division) {
        op->division = NEW(struct division);
        spill_init(&op->division->spill, op->worker->inputs->workspace);
    }
    struct division *division = op->division;
    op->class->forget(op);
    int rc = 0;
    for (uint32_t side = 0; rc == 0 && side < op->node->children.count; side++)
        rc = divide_child(op, side, parts, err);

    uint64_t total = 0;
    for (uint32_t number = 0; number < PART_COUNT; number++)
        total += parts[number].held_rows;
    /* A join can take a huge key in pieces, which is better than to peel off the others. */
    uint64_t most_rows = op->node->kind == PLAN_JOIN ? total - total / 8 : total;
    for (struct part *part = parts; part < parts + PART_COUNT; part++) {
        part->level = division->current.level + 1;
        part->is_final |= part->level == LAST_LEVEL || part->held_rows >= most_rows;
        if (part->extents[0].count + part->extents[1].count > 0)
            ARRAY_PUSH(NULL, &division->waiting, *part);
    }
    if (rc == 0 && division->waiting.count == 0)
        ARRAY_PUSH(NULL, &division->waiting, {.is_final = true});
    if (rc == 0)
        division_advance(op);
    return rc;
}

bool division_advance(struct op *op) {
    struct division *division = op->division;
    if (division->waiting.count == 0)
        return false;
    release_part(&division->current);
    division->current = division->waiting.items[--division->waiting.count];
    for (uint32_t side = 0; side < op->node->children.count; side++) {
        struct replay *replay = op->children[side]->replay = &division->replays[side];
        replay->spill = &division->spill;
        replay->extents = &division->current.extents[side];
        replay_rewind(replay);
    }
    op->class->forget(op);
    return true;
}

void division_end(struct op *op) {
    struct division *division = op->division;
    for (uint32_t side = 0; side < op->node->children.count; side++) {
        replay_rewind(&division->replays[side]);
        op->children[side]->replay = NULL;
    }
    release_part(&division->current);
    ARRAY_FOR_EACH (part, &division->waiting)
        release_part(part);
    free(division->waiting.items);
    spill_close(&division->spill);
    free(division);
    op->division = NULL;
    op->class->forget(op);
}

bool division_is_final(const struct op *op) {
    return op->division && op->division->current.is_final;
}
