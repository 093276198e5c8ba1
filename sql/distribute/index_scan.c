/* Look-ups through an index. The index's entries give the keys of the rows that can pass, as the
 * build side of a semi join. Segments are sorted by key, so the scan then skips nearly every block.
 */
#include <math.h>

#include "sql/distribute/flow.h"

/* With more rows than this for each fragment, their keys span most of its blocks. */
#define MAX_ROWS_PER_FRAGMENT 2
/* An estimate below this means that no row of the sample has passed. */
#define UNSAMPLED_SHARE 0.001

/* Whether blocks keep the least and the greatest of such values. */
static bool has_block_bounds(struct type type) {
    return type_info(type.id)->layout <= LAYOUT_DOUBLE || type.id == TYPE_NUMERIC;
}

/* Adds the filters that hold the column to constants, and tells whether there are any. */
static bool add_bounds(struct arena *arena, const struct logical *scan, uint32_t position,
                       bool allows_ranges, struct expr_list *out) {
    uint32_t before = out->count;
    ARRAY_FOR_EACH (slot, &scan->scan.filters) {
        struct expr *filter = *slot;
        bool is_bound = filter->kind == EXPR_COMPARE && expr_right(filter)->kind == EXPR_CONSTANT &&
                        (filter->comparison == COMPARE_EQUAL ||
                         (allows_ranges && comparison_is_strict(filter->comparison)));
        if (!is_bound && filter->kind != EXPR_IN)
            continue;
        const struct expr *left = expr_without_widening(expr_left(filter));
        if (left->kind == EXPR_COLUMN && left->column == scan->columns.items[position])
            ARRAY_PUSH(arena, out, filter);
    }
    return out->count > before;
}

/* The filters that the index can serve, or none. They also rule out the rows that have no entry. */
static struct expr_list usable_filters(struct arena *arena, const struct logical *scan,
                                       const struct index_def *index) {
    struct expr_list filters = {0};
    if (!index->hidden_table || (index->is_unique && !index_is_key(index)))
        return filters;
    bool is_ordered =
        has_block_bounds(scan->scan.table->columns.items[index->columns.items[0]].type);
    if (!index->is_unique && !is_ordered)
        return filters;
    for (uint32_t i = 0; i < (index->is_unique ? index->columns.count : 1); i++)
        if (!add_bounds(arena, scan, index->columns.items[i], is_ordered, &filters))
            return (struct expr_list){0};
    return filters;
}

/* The share of the column's span that the filters leave, if its values are whole numbers. */
static double share_of_span(const struct optimizer *optimizer, const struct logical *scan,
                            uint32_t position, const struct expr_list *filters) {
    const struct column_statistics *column = NULL;
    ARRAY_FOR_EACH (known, &optimizer->tables)
        if (known->table == scan->scan.table && known->statistics->row_count > 0)
            column = &known->statistics->columns[position];
    if (!column || column->min.is_null)
        return 1;
    int128 low = column->min.integer, high = column->max.integer;
    ARRAY_FOR_EACH (slot, filters) {
        const struct expr *filter = *slot, *bound = expr_right(filter);
        enum type_id type = bound->type.id;
        if (filter->kind != EXPR_COMPARE ||
            !(type_is_integer(type) || type_is_timestamp(type) || type == TYPE_DATE))
            return 1;
        if (!comparison_holds(filter->comparison, -1))
            low = MAX(low, bound->constant.integer);
        if (!comparison_holds(filter->comparison, 1))
            high = MIN(high, bound->constant.integer);
    }
    return (double)MAX(high - low + 1, 0) / (double)(column->max.integer - column->min.integer + 1);
}

static double rows_passing(struct optimizer *optimizer, const struct logical *scan,
                           const struct index_def *index, struct expr_list filters) {
    struct logical narrowed = *scan;
    narrowed.scan.filters = filters;
    double rows = estimate_scan(optimizer, &narrowed);
    estimate_scan(optimizer, scan); /* Puts back the estimates of its columns. */
    /* A sample cannot tell a narrow range from one that it has only just missed. */
    double all = estimate_table_rows(optimizer, scan->scan.table);
    uint32_t first = index->columns.items[0];
    enum type_id type = scan->scan.table->columns.items[first].type.id;
    if (index->is_unique && index->columns.count > 1)
        return rows;
    if (rows > all * UNSAMPLED_SHARE || type == TYPE_NUMERIC ||
        !layout_is_integer(type_info(type)->layout))
        return rows;
    return fmin(rows, fmax(1, all * share_of_span(optimizer, scan, first, &filters)));
}

/* A scan of the index's entries that pass the filters. Its last columns are the owner's key. */
static struct logical *scan_entries(struct optimizer *optimizer, const struct logical *scan,
                                    const struct index_def *index,
                                    const struct expr_list *filters) {
    struct arena *arena = optimizer->arena;
    struct logical *entries = logical_scan(arena, optimizer->columns,
                                           catalog_table(scan->scan.indexes, index->hidden_table));
    struct assignment_list renames = {0};
    for (uint32_t i = 0; i < index->columns.count; i++)
        if (index->columns.items[i] != INDEX_EXPRESSION)
            ARRAY_PUSH(arena, &renames,
                       {scan->columns.items[index->columns.items[i]],
                        optimizer_column(optimizer, entries->columns.items[i])});
    ARRAY_FOR_EACH (filter, filters)
        ARRAY_PUSH(arena, &entries->scan.filters, expr_substitute(arena, *filter, &renames));
    return entries;
}

static void join_entries(struct distributor *distributor, const struct logical *scan,
                         const struct logical *entries, bool is_unique, struct flow *flow) {
    struct optimizer *optimizer = distributor->optimizer;
    const struct id_list *key = &scan->scan.table->key;
    const uint32_t *entry_key = entries->columns.items + entries->columns.count - key->count;
    struct flow found = flow_of_scan(distributor, entries);
    if (is_unique) /* Other entries lie in the fragments of their rows. */
        found = flow_broadcast(distributor, found);
    struct plan_node *join = flow_add(distributor, flow, PLAN_JOIN);
    ARRAY_PUSH(distributor->arena, &join->children, found.node);
    join->join.kind = JOIN_SEMI;
    for (uint32_t i = 0; i < key->count; i++)
        ARRAY_PUSH(distributor->arena, &join->join.keys,
                   {optimizer_column(optimizer, scan->columns.items[key->items[i]]),
                    optimizer_column(optimizer, entry_key[i]), false});
}

void flow_use_index(struct distributor *distributor, const struct logical *scan,
                    struct flow *flow) {
    struct optimizer *optimizer = distributor->optimizer;
    const struct table_def *table = scan->scan.table;
    double fragment_count = optimizer->context->map->fragment_count;
    if (!scan->scan.indexes || flow->is_pruned ||
        !type_is_integer(table->columns.items[table->key.items[0]].type.id) ||
        estimate_table_rows(optimizer, table) < fragment_count * VECTOR_ROWS)
        return;
    const struct index_def *best = NULL;
    double best_rows = fragment_count * MAX_ROWS_PER_FRAGMENT;
    ARRAY_FOR_EACH (index, &table->indexes) {
        struct expr_list filters = usable_filters(distributor->arena, scan, index);
        double rows = filters.count > 0 ? rows_passing(optimizer, scan, index, filters) : best_rows;
        if (rows < best_rows) {
            best = index;
            best_rows = rows;
        }
    }
    if (!best)
        return;
    struct expr_list filters = usable_filters(distributor->arena, scan, best);
    struct logical *entries = scan_entries(optimizer, scan, best, &filters);
    entries->rows = best_rows;
    join_entries(distributor, scan, entries, best->is_unique, flow);
}
