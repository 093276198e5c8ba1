/* The probe side of every kind of join. Each probe batch is expanded into candidate pairs, a batch
 * at a time; those that really match are given, or noted on either side. The probe rows that a
 * kind gives by themselves follow each probe batch, and its build rows follow the last. */
#include "engine/operators/join_build.h"
#include "engine/operators/join_ranges.h"
#include "engine/operators/listing.h"
#include "engine/operators/match.h"

enum verdict { UNMATCHED, MATCHED, UNKNOWN };

struct pairs {
    uint32_t count;
    uint32_t *probe_rows, *build_rows;
};

struct join {
    struct join_build build;
    struct program *program, *condition, *test;
    struct vector *keys;
    struct join_ranges ranges;
    struct id_list probe_outputs, probe_columns; /* The latter also has those that pairs test. */
    enum { STARTING, READING, PAIRING, ENDING_BATCH, ENDING_BUILD, DONE } phase;

    /* The probe rows that still have candidates: positions next up to end in the index. */
    uint32_t hits[VECTOR_ROWS + ROWS_SLACK], next[VECTOR_ROWS], end[VECTOR_ROWS];
    uint32_t first_hit, hit_count;
    uint32_t helping; /* Candidates that each row gets in the next round of an existence test. */
    uint8_t verdicts[VECTOR_ROWS];
    struct builder carried; /* Of every probe row, from the earlier pieces of the build side. */
    uint32_t carried_row;

    uint8_t *build_matched;
    uint32_t build_row;
    struct arena task_arena;
};

static void join_init(struct op *op) {
    struct join *join = (struct join *)op;
    const struct plan_join *plan = &op->node->join;
    struct arena *arena = &op->worker->arena;
    join_build_init(&join->build);
    join_ranges_init(&join->ranges, op);
    join->task_arena.budget = arena->budget;
    builder_init(&join->carried, TYPE_INT2, arena->budget);

    struct expr **exprs = ARENA_ARRAY(arena, struct expr *, plan->keys.count);
    for (uint32_t k = 0; k < plan->keys.count; k++)
        exprs[k] = plan->keys.items[k].probe;
    join->program = op_compile(op, exprs, plan->keys.count);
    join->keys = ARENA_ARRAY(arena, struct vector, plan->keys.count);

    struct id_list tested = {0};
    if (plan->condition) {
        join->condition = op_compile(op, &plan->condition, 1);
        expr_columns(plan->condition, arena, &tested);
    }
    if (plan->test) {
        join->test = op_compile(op, &plan->test, 1);
        expr_columns(plan->test, arena, &tested);
    }
    join->probe_outputs = op_outputs_from(op, op->children[0]);
    join->probe_columns = op_outputs_from(op, op->children[0]);
    ARRAY_FOR_EACH (id, &tested)
        if (id_list_find(&op->children[0]->node->outputs, *id) >= 0)
            id_list_add(arena, &join->probe_columns, *id);
}

static void join_rewind(struct op *op) {
    ((struct join *)op)->phase = STARTING;
}

static void join_forget(struct op *op) {
    struct join *join = (struct join *)op;
    join_build_forget(&join->build);
    builder_release(&join->carried);
    join->phase = STARTING;
}

static enum join_kind kind_of(const struct join *join) {
    return join->build.op.node->join.kind;
}

static int start(struct join *join, struct error *err) {
    PROPAGATE(join_build_ready(&join->build, err));
    join_ranges_index(&join->ranges, join->build.table);
    enum join_kind kind = kind_of(join);
    uint32_t count = join->build.table->count;
    bool is_empty = count == 0 && join->build.piece == 0;
    join->phase = is_empty && join_drops_unmatched(join->build.table->join) ? DONE : READING;
    join->carried_row = 0;
    if (kind >= JOIN_RIGHT) {
        arena_reset(&join->task_arena);
        if (!(join->build_matched = arena_alloc(&join->task_arena, count, err)))
            return -1;
        memset(join->build_matched, 0, count);
        join->build_row = 0;
    }
    return 0;
}

static void find_candidates(struct join *join, const uint32_t *slots, const uint8_t *mask,
                            uint32_t count) {
    const struct join_table *table = join->build.table;
    enum isa isa = op_isa(&join->build.op);
    uint32_t hit_count = join->hit_count = mask_to_rows(isa, mask, count, 0, join->hits);
    join->first_hit = 0;
    join->helping = 1;
    if (!table->slots) {
        /* Every row is a hit, or none is. */
        join_ranges_find(&join->ranges, table, &join->build.op.children[0]->batch, join->next,
                         join->end);
        return;
    }
    rank_bits(isa, table->slots->bits, table->before, slots, join->hits, hit_count, join->next);
    for (uint32_t i = 0; table->starts && i < hit_count; i++) {
        join->end[i] = table->starts[join->next[i] + 1];
        join->next[i] = table->starts[join->next[i]];
    }
}

static int read_probe_batch(struct join *join, struct error *err) {
    struct op *op = &join->build.op, *probe = op->children[0];
    const struct join_table *table = join->build.table;
    PROPAGATE(op_next(probe, err));
    uint32_t count = probe->batch.count, slots[VECTOR_ROWS];
    if (count == 0) {
        join->phase = kind_of(join) >= JOIN_RIGHT ? ENDING_BUILD : DONE;
        return 0;
    }
    PROPAGATE(program_run(join->program, &probe->batch, join->keys, err));
    join_table_find(table, op_isa(op), join->keys, count, &op->scratch, slots, join->verdicts);
    if (join_table_is_bitmap(table)) {
        join->phase = ENDING_BATCH;
        return 0;
    }
    find_candidates(join, slots, join->verdicts, count);
    memset(join->verdicts, UNMATCHED, count);
    join->phase = PAIRING;
    return 0;
}

static uint32_t take_candidates(struct join *join, uint32_t hit, uint32_t most,
                                struct pairs *pairs) {
    uint32_t first = join->next[hit], taken = MIN(join->end[hit] - first, most);
    uint32_t *probe_rows = pairs->probe_rows + pairs->count, row = join->hits[hit];
    uint32_t *build_rows = pairs->build_rows + pairs->count;
    for (uint32_t i = 0; i < taken; i++) {
        probe_rows[i] = row;
        build_rows[i] = first + i;
    }
    pairs->count += taken;
    join->next[hit] = first + taken;
    return join->end[hit] - first - taken;
}

/* Every row that is still undecided gets a few candidates, so that one match spares the rest. */
static void pair_in_turns(struct join *join, struct pairs *pairs) {
    uint32_t most = MIN(join->helping, VECTOR_ROWS / join->hit_count), kept = 0;
    for (uint32_t i = 0; i < join->hit_count; i++) {
        if (join->verdicts[join->hits[i]] == MATCHED || take_candidates(join, i, most, pairs) == 0)
            continue;
        join->hits[kept] = join->hits[i];
        join->next[kept] = join->next[i];
        join->end[kept++] = join->end[i];
    }
    join->hit_count = kept;
    join->helping = MIN(join->helping * 2, VECTOR_ROWS);
}

static struct pairs next_pairs(struct join *join) {
    const struct join_table *table = join->build.table;
    struct pairs pairs = {join->hit_count, join->hits, join->next};
    if (table->slots && !table->starts) {
        join->hit_count = 0;
    } else {
        pairs.count = 0;
        pairs.probe_rows = arena_take(&join->build.op.scratch, 2 * sizeof(uint32_t[VECTOR_ROWS]));
        pairs.build_rows = pairs.probe_rows + VECTOR_ROWS;
        if (join_tests_existence(table->join))
            pair_in_turns(join, &pairs);
        else
            while (join->first_hit < join->hit_count &&
                   take_candidates(join, join->first_hit, VECTOR_ROWS - pairs.count, &pairs) == 0)
                join->first_hit++;
    }
    const uint32_t *rows = table->rows ? table->rows : join->ranges.order;
    for (uint32_t i = 0; rows && i < pairs.count; i++)
        pairs.build_rows[i] = rows[pairs.build_rows[i]];
    return pairs;
}

static void keep_pairs(struct pairs *pairs, enum isa isa, const uint8_t *mask) {
    if (mask_count(isa, mask, pairs->count) == pairs->count)
        return;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < pairs->count; i++) {
        pairs->probe_rows[kept] = pairs->probe_rows[i];
        pairs->build_rows[kept] = pairs->build_rows[i];
        kept += mask[i];
    }
    pairs->count = kept;
}

static void show_probe_rows(struct join *join, const struct id_list *ids, const uint32_t *rows,
                            uint32_t count) {
    struct op *op = &join->build.op;
    const struct batch *probe = &op->children[0]->batch;
    bool is_whole = count == probe->count;
    for (uint32_t i = 0; is_whole && rows && i < count; i++)
        is_whole = rows[i] == i;
    if (!is_whole) {
        batch_select(&op->batch, probe, ids, rows, count);
        return;
    }
    ARRAY_FOR_EACH (id, ids)
        op->batch.columns[*id] = probe->columns[*id];
    op->batch.count = count;
}

static void show_pairs(struct join *join, const struct id_list *ids, const struct pairs *pairs) {
    show_probe_rows(join, ids, pairs->probe_rows, pairs->count);
    join_table_show(join->build.table, &join->build.op.batch, 0, pairs->build_rows);
}

static void show_nulls(struct op *op, const struct id_list *ids) {
    ARRAY_FOR_EACH (id, ids)
        batch_set(&op->batch, *id,
                  vector_constant(op_column_type(op, *id), &NULL_VALUE, &op->scratch));
}

static int keep_matching(struct join *join, struct pairs *pairs, struct error *err) {
    struct op *op = &join->build.op;
    const struct join_table *table = join->build.table;
    uint8_t *mask = arena_take(&op->scratch, pairs->count);
    if (!table->is_exact) {
        memset(mask, 1, pairs->count);
        for (uint32_t k = 0; k < table->join->keys.count; k++)
            if (table->slots != &table->filters[k] || table->slots->range.shift > 0)
                keys_match(&join->keys[k], pairs->probe_rows, &table->keys[k].vector,
                           pairs->build_rows, pairs->count, table->join->keys.items[k].nulls_match,
                           mask);
        keep_pairs(pairs, op_isa(op), mask);
    }
    if (join->condition && pairs->count > 0) {
        memset(mask, 1, pairs->count);
        show_pairs(join, &join->probe_columns, pairs);
        PROPAGATE(program_filter(join->condition, &op->batch, mask, err));
        keep_pairs(pairs, op_isa(op), mask);
        op->batch.count = 0;
    }
    return 0;
}

static int test_pairs(struct join *join, const struct pairs *pairs, struct error *err) {
    struct op *op = &join->build.op;
    struct vector results;
    show_pairs(join, &join->probe_columns, pairs);
    PROPAGATE(program_run(join->test, &op->batch, &results, err));
    op->batch.count = 0;
    for (uint32_t i = 0; i < pairs->count; i++) {
        struct value result = vector_get(&results, i);
        uint8_t *verdict = &join->verdicts[pairs->probe_rows[i]];
        if (*verdict != MATCHED && (result.is_null || result.integer))
            *verdict = result.is_null ? UNKNOWN : MATCHED;
    }
    return 0;
}

static int fail_second_match(struct error *err) {
    return FAIL(err, SQLSTATE_CARDINALITY_VIOLATION,
                "more than one row returned by a subquery used as an expression");
}

static int pair_up(struct join *join, struct error *err) {
    enum join_kind kind = kind_of(join);
    if (join->first_hit >= join->hit_count) {
        join->phase = ENDING_BATCH;
        return 0;
    }
    struct pairs pairs = next_pairs(join);
    PROPAGATE(keep_matching(join, &pairs, err));
    if (pairs.count == 0)
        return 0;
    if (join->test)
        return test_pairs(join, &pairs, err);

    for (uint32_t i = 0; kind != JOIN_INNER && i < pairs.count; i++) {
        if (kind == JOIN_SINGLE && join->verdicts[pairs.probe_rows[i]] == MATCHED)
            return fail_second_match(err);
        join->verdicts[pairs.probe_rows[i]] = MATCHED;
    }
    for (uint32_t i = 0; kind >= JOIN_RIGHT && i < pairs.count; i++)
        join->build_matched[pairs.build_rows[i]] = 1;
    if (kind <= JOIN_SINGLE || kind == JOIN_RIGHT || kind == JOIN_FULL)
        show_pairs(join, &join->probe_outputs, &pairs);
    return 0;
}

/* `IN` cannot tell that a row has no match where either side has a NULL. */
static void doubt_nulls(struct join *join, uint32_t count) {
    const struct join_table *table = join->build.table;
    if (table->count == 0 || !(table->has_null_key || join->keys[0].nulls))
        return;
    for (uint32_t i = 0; i < count; i++)
        if (join->verdicts[i] == UNMATCHED &&
            (table->has_null_key || vector_is_null(&join->keys[0], i)))
            join->verdicts[i] = UNKNOWN;
}

static void show_marks(struct join *join, uint32_t count) {
    struct op *op = &join->build.op;
    struct vector marks = vector_allocate(TYPE_BOOL, LAYOUT_I8, count, &op->scratch);
    marks.min = 0;
    marks.max = 1;
    if (memchr(join->verdicts, UNKNOWN, count))
        marks.nulls = arena_take(&op->scratch, count);
    for (uint32_t i = 0; i < count; i++)
        ((uint8_t *)marks.values)[i] = join->verdicts[i] == MATCHED;
    for (uint32_t i = 0; marks.nulls && i < count; i++)
        marks.nulls[i] = join->verdicts[i] == UNKNOWN;
    show_probe_rows(join, &join->probe_outputs, NULL, count);
    batch_set(&op->batch, op->node->join.mark_column, marks);
}

/* Joins the batch's verdicts with those of the earlier pieces, and keeps them for the later ones.
 */
static int carry_verdicts(struct join *join, uint32_t count, struct error *err) {
    if (join->build.piece == 0) {
        struct vector verdicts = {join->verdicts, .max = UNKNOWN, .layout = LAYOUT_I8};
        return builder_append(&join->carried, &verdicts, NULL, count, err);
    }
    uint8_t *carried = (uint8_t *)join->carried.vector.values + join->carried_row;
    join->carried_row += count;
    for (uint32_t i = 0; i < count; i++) {
        if (kind_of(join) == JOIN_SINGLE && carried[i] == MATCHED && join->verdicts[i] == MATCHED)
            return fail_second_match(err);
        if (carried[i] == MATCHED || join->verdicts[i] == UNMATCHED)
            join->verdicts[i] = carried[i];
        carried[i] = join->verdicts[i];
    }
    return 0;
}

/* Lists the rows whose flag, 0 or 1, is the wanted one. Changes the flags. */
static uint32_t *list_flagged(struct op *op, uint8_t *flags, bool wanted, uint32_t *count) {
    uint32_t *rows = arena_take(&op->scratch, (*count + ROWS_SLACK) * sizeof *rows);
    for (uint32_t i = 0, end = wanted ? 0 : *count; i < end; i++)
        flags[i] ^= 1;
    *count = mask_to_rows(op_isa(op), flags, *count, 0, rows);
    return rows;
}

static int end_batch(struct join *join, struct error *err) {
    struct op *op = &join->build.op;
    enum join_kind kind = kind_of(join);
    uint32_t count = op->children[0]->batch.count;
    join->phase = READING;
    if (kind == JOIN_INNER || (kind >= JOIN_RIGHT && kind != JOIN_FULL))
        return 0;
    if (op->node->join.is_in)
        doubt_nulls(join, count);
    if (join->build.piece > 0 || join->build.has_more_pieces)
        PROPAGATE(carry_verdicts(join, count, err));
    if (join->build.has_more_pieces)
        return 0;
    if (kind == JOIN_MARK) {
        show_marks(join, count);
        return 0;
    }
    const uint32_t *rows = list_flagged(op, join->verdicts, kind == JOIN_SEMI, &count);
    show_probe_rows(join, &join->probe_outputs, rows, count);
    show_nulls(op, &join->build.table->payload_ids);
    return 0;
}

static void give_build_rows(struct join *join) {
    struct op *op = &join->build.op;
    const struct join_table *table = join->build.table;
    uint32_t first = join->build_row, count = MIN(table->count - first, VECTOR_ROWS);
    if (count == 0) {
        join->phase = DONE;
        return;
    }
    join->build_row += count;
    const uint32_t *rows =
        list_flagged(op, join->build_matched + first, kind_of(join) == JOIN_RIGHT_SEMI, &count);
    join_table_show(table, &op->batch, first, rows);
    show_nulls(op, &join->probe_outputs);
    op->batch.count = count;
}

static int join_next(struct op *op, struct error *err) {
    struct join *join = (struct join *)op;
    while (op->batch.count == 0) {
        arena_reset(&op->scratch);
        switch (join->phase) {
        case STARTING:
            PROPAGATE(start(join, err));
            break;
        case READING:
            PROPAGATE(read_probe_batch(join, err));
            break;
        case PAIRING:
            PROPAGATE(op_check_interrupt(op, err));
            PROPAGATE(pair_up(join, err));
            break;
        case ENDING_BATCH:
            PROPAGATE(end_batch(join, err));
            break;
        case ENDING_BUILD:
            give_build_rows(join);
            break;
        case DONE:
            if (!join->build.has_more_pieces)
                return 0;
            op_rewind(op->children[0]);
            join->phase = STARTING;
            break;
        }
    }
    return 0;
}

static void join_release(struct op *op) {
    join_build_release(&((struct join *)op)->build);
    join_ranges_release(&((struct join *)op)->ranges);
    builder_release(&((struct join *)op)->carried);
    arena_release(&((struct join *)op)->task_arena);
}

const struct op_class join_class = {.size = sizeof(struct join),
                                    .init = join_init,
                                    .rewind = join_rewind,
                                    .next = join_next,
                                    .release = join_release,
                                    .forget = join_forget};
