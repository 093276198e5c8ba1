/* One walk serves both ways: each code_ function writes a field, or reads into it. */
#include "engine/run/plan_codec.h"

#define MAX_DEPTH 10000
#define MAX_ESTIMATE 1e18
#define MAX_NODES (1 << 20)

struct codec {
    struct buffer *out; /* Or NULL, to read. */
    struct reader *in;
    struct arena *arena;
    const struct plan *plan;
    uint32_t stage, depth;
};

void ids_encode(struct buffer *out, const struct id_list *ids) {
    buffer_varint(out, ids->count);
    ARRAY_FOR_EACH (id, ids)
        buffer_varint(out, *id);
}

struct id_list ids_decode(struct reader *in, uint64_t bound, struct arena *arena) {
    struct id_list ids = {0};
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(arena, &ids, reader_below(in, bound));
    return ids;
}

static void code_u64(struct codec *codec, uint64_t *number) {
    if (codec->out)
        buffer_varint(codec->out, *number);
    else
        *number = reader_varint(codec->in);
}

#define CODE_BELOW(codec, field, bound)                                    \
    do {                                                                   \
        if ((codec)->out)                                                  \
            buffer_varint((codec)->out, (uint64_t)(field));                \
        else                                                               \
            (field) = (__typeof__(field))reader_below((codec)->in, bound); \
    } while (0)
#define CODE_FLAG(codec, field) CODE_BELOW(codec, field, 2)
#define CODE_COLUMN(codec, field) CODE_BELOW(codec, field, (codec)->plan->column_types.count)

static void *code_count(struct codec *codec, void *items, uint32_t *count, size_t item_size) {
    if (codec->out) {
        buffer_varint(codec->out, *count);
        return items;
    }
    *count = reader_count(codec->in);
    return arena_new(codec->arena, *count, item_size);
}

/* Codes the length of an array, and declares item, a pointer to each item in turn. */
#define CODE_EACH(codec, item, array)                                                       \
    for (__typeof__((array)->items[0]) *item = (array)->items =                             \
             code_count(codec, (array)->items, &(array)->count, sizeof(__typeof__(*item))); \
         item != NULL && item < (array)->items + (array)->count; item++)

static void code_ids(struct codec *codec, struct id_list *ids, uint64_t bound) {
    if (codec->out)
        ids_encode(codec->out, ids);
    else
        *ids = ids_decode(codec->in, bound, codec->arena);
}

static void code_columns(struct codec *codec, struct id_list *ids) {
    code_ids(codec, ids, codec->plan->column_types.count);
}

static void code_expr(struct codec *codec, struct expr **expr) {
    if (codec->out)
        expr_encode(codec->out, *expr);
    else
        *expr = expr_decode(codec->in, codec->plan->column_types.count, codec->arena);
}

static void code_optional_expr(struct codec *codec, struct expr **expr) {
    bool is_present = *expr != NULL;
    CODE_FLAG(codec, is_present);
    if (is_present)
        code_expr(codec, expr);
}

static void code_exprs(struct codec *codec, struct expr_list *exprs) {
    CODE_EACH (codec, expr, exprs)
        code_expr(codec, expr);
}

static void code_assignments(struct codec *codec, struct assignment_list *assignments) {
    CODE_EACH (codec, assignment, assignments) {
        CODE_COLUMN(codec, assignment->column);
        code_expr(codec, &assignment->expr);
    }
}

static void code_scan(struct codec *codec, struct plan_scan *scan) {
    code_u64(codec, &scan->store_id);
    code_columns(codec, &scan->columns);
    code_ids(codec, &scan->table_columns, UINT16_MAX);
    code_exprs(codec, &scan->filters);
    CODE_FLAG(codec, scan->is_whole);
}

static void code_join(struct codec *codec, struct plan_join *join) {
    CODE_BELOW(codec, join->kind, JOIN_RIGHT_ANTI + 1);
    CODE_EACH (codec, key, &join->keys) {
        code_expr(codec, &key->probe);
        code_expr(codec, &key->build);
        CODE_FLAG(codec, key->nulls_match);
    }
    code_optional_expr(codec, &join->condition);
    if (join->kind == JOIN_MARK) {
        CODE_COLUMN(codec, join->mark_column);
        code_optional_expr(codec, &join->test);
        CODE_FLAG(codec, join->is_in);
    }
}

static void code_aggregate(struct codec *codec, struct plan_aggregate *plan) {
    code_assignments(codec, &plan->keys);
    CODE_EACH (codec, aggregate, &plan->aggregates) {
        CODE_BELOW(codec, aggregate->kind, AGGREGATE_KIND_COUNT);
        code_optional_expr(codec, &aggregate->argument);
        CODE_COLUMN(codec, aggregate->column);
    }
    CODE_FLAG(codec, plan->is_partial);
}

static void code_order_key(struct codec *codec, struct order_key *key) {
    CODE_COLUMN(codec, key->column);
    CODE_FLAG(codec, key->descending);
    CODE_FLAG(codec, key->nulls_first);
}

static void code_frame(struct codec *codec, struct window_frame *frame) {
    CODE_BELOW(codec, frame->unit, FRAME_GROUPS + 1);
    CODE_BELOW(codec, frame->exclusion, EXCLUDE_TIES + 1);
    for (uint32_t side = 0; side < 2; side++) {
        CODE_BELOW(codec, frame->bounds[side].kind, BOUND_FOLLOWING + 1);
        CODE_COLUMN(codec, frame->bounds[side].offset);
        CODE_COLUMN(codec, frame->bounds[side].key);
        CODE_COLUMN(codec, frame->bounds[side].edge);
    }
}

static void code_window(struct codec *codec, struct plan_window *window) {
    code_columns(codec, &window->partition);
    CODE_EACH (codec, key, &window->order)
        code_order_key(codec, key);
    CODE_EACH (codec, call, &window->calls) {
        CODE_BELOW(codec, call->kind, WINDOW_AGGREGATE + 1);
        CODE_BELOW(codec, call->aggregate, AGGREGATE_KIND_COUNT);
        code_columns(codec, &call->arguments);
        code_frame(codec, &call->frame);
        CODE_COLUMN(codec, call->column);
    }
}

static void code_details(struct codec *codec, struct plan_node *node) {
    switch (node->kind) {
    case PLAN_SCAN:
        code_scan(codec, &node->scan);
        break;
    case PLAN_RECEIVE:
        CODE_BELOW(codec, node->receive.stage, codec->stage);
        code_columns(codec, &node->receive.sources);
        break;
    case PLAN_VALUES:
        CODE_BELOW(codec, node->values.row_count, UINT32_MAX);
        code_exprs(codec, &node->values.cells);
        break;
    case PLAN_SERIES:
        CODE_EACH (codec, generator, &node->generators) {
            CODE_BELOW(codec, generator->kind, GENERATOR_ORDINALS + 1);
            CODE_COLUMN(codec, generator->column);
            code_exprs(codec, &generator->arguments);
        }
        break;
    case PLAN_SYSTEM_VIEW:
    case PLAN_RECURSION:
    case PLAN_WORKING_ROWS:
        break;
    case PLAN_WINDOW:
        code_window(codec, &node->window);
        break;
    case PLAN_FILTER:
        code_exprs(codec, &node->filters);
        break;
    case PLAN_PROJECT:
        code_assignments(codec, &node->projections);
        break;
    case PLAN_JOIN:
        code_join(codec, &node->join);
        break;
    case PLAN_AGGREGATE:
        code_aggregate(codec, &node->aggregate);
        break;
    case PLAN_SORT:
        CODE_EACH (codec, key, &node->sort.keys)
            code_order_key(codec, key);
        code_u64(codec, &node->sort.limit);
        break;
    case PLAN_LIMIT:
        code_u64(codec, &node->limit.offset);
        code_u64(codec, &node->limit.count);
        break;
    case PLAN_APPEND:
        CODE_EACH (codec, sources, &node->append_sources)
            code_columns(codec, sources);
        break;
    }
}

static void code_node(struct codec *codec, struct plan_node **place, bool is_at_gateway) {
    if (codec->in) {
        *place = ARENA_NEW(codec->arena, struct plan_node);
        codec->in->failed |= codec->depth >= MAX_DEPTH;
    }
    struct plan_node *node = *place;
    CODE_BELOW(codec, node->kind, PLAN_APPEND + 1);
    CODE_BELOW(codec, node->id, codec->plan->node_count);
    uint64_t rows = (uint64_t)MIN(MAX(node->estimated_rows, 0), MAX_ESTIMATE);
    code_u64(codec, &rows);
    if (codec->in)
        node->estimated_rows = (double)rows;
    code_columns(codec, &node->outputs);
    if (!is_at_gateway || node->kind == PLAN_RECEIVE)
        code_details(codec, node);
    codec->depth++;
    CODE_EACH (codec, child, &node->children)
        code_node(codec, child, is_at_gateway);
    codec->depth--;
}

static void code_plan(struct codec *codec, struct plan *plan) {
    codec->plan = plan;
    CODE_BELOW(codec, plan->node_count, MAX_NODES);
    CODE_EACH (codec, type, &plan->column_types)
        CODE_BELOW(codec, type->id, TYPE_COUNT);
    CODE_EACH (codec, stage, &plan->stages) {
        CODE_BELOW(codec, stage->kind, STAGE_BY_FRAGMENT + 1);
        code_node(codec, &stage->root, stage->kind == STAGE_AT_GATEWAY);
        CODE_FLAG(codec, stage->is_pruned);
        code_ids(codec, &stage->fragments, UINT32_MAX);
        CODE_FLAG(codec, stage->in_one_cluster);
        CODE_BELOW(codec, stage->exchange, EXCHANGE_REPARTITION + 1);
        code_columns(codec, &stage->partition_keys);
        code_ids(codec, &stage->hot_keys, UINT32_MAX);
        CODE_FLAG(codec, stage->copies_hot_rows);
        codec->stage++;
    }
}

void plan_encode(struct buffer *out, const struct plan *plan) {
    /* Writing stores each array's address back where it was, and changes nothing. */
    code_plan(&(struct codec){.out = out}, (struct plan *)plan);
}

struct plan *plan_decode(struct reader *in, struct arena *arena) {
    struct plan *plan = ARENA_NEW(arena, struct plan);
    code_plan(&(struct codec){.in = in, .arena = arena}, plan);
    return plan;
}
