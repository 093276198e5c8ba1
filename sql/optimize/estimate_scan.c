/* Estimates for a stored table. Its statistics cover one cluster, and are scaled to the system. */
#include <math.h>

#include "engine/expr/program.h"
#include "sql/optimize/estimate.h"
#include "types/hashing.h"

/* With fewer matches, a sample says little about how filters go together. */
#define TRUSTED_MATCHES 8
#define MAX_SAMPLED_FILTERS 32

static const struct table_statistics *statistics_of(const struct optimizer *optimizer,
                                                    const struct table_def *table) {
    ARRAY_FOR_EACH (known, &optimizer->tables)
        if (known->table == table)
            return known->statistics;
    return NULL;
}

int estimate_load_statistics(struct optimizer *optimizer, const struct logical *root,
                             struct error *err) {
    ARRAY_FOR_EACH (child, &root->children)
        PROPAGATE(estimate_load_statistics(optimizer, *child, err));
    if (root->kind != LOGICAL_SCAN || statistics_of(optimizer, root->scan.table))
        return 0;
    struct known_table known = {.table = root->scan.table};
    PROPAGATE(optimizer->context->get_statistics(optimizer->context->store, known.table,
                                                 &known.statistics, err));
    ARRAY_PUSH(optimizer->arena, &optimizer->tables, known);
    return 0;
}

static double cluster_scale(const struct optimizer *optimizer, const struct table_def *table) {
    if (table->is_replicated)
        return 1;
    const struct fragment_map *map = optimizer->context->map;
    uint32_t held = 0;
    for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++)
        held += map->places[fragment].cluster == optimizer->context->cluster;
    return (double)map->fragment_count / MAX(held, 1);
}

double estimate_table_rows(struct optimizer *optimizer, const struct table_def *table) {
    const struct table_statistics *statistics = statistics_of(optimizer, table);
    ASSERT(statistics);
    return fmax(1, (double)statistics->row_count * cluster_scale(optimizer, table));
}

double estimate_whole_rows(struct optimizer *optimizer, const struct table_def *table) {
    bool is_everywhere = table->is_replicated || optimizer->context->map->clusters.count == 1;
    return is_everywhere ? estimate_table_rows(optimizer, table) : 0;
}

double estimate_largest_share(struct optimizer *optimizer, const struct table_def *table) {
    const struct table_statistics *statistics = statistics_of(optimizer, table);
    ASSERT(statistics);
    uint64_t largest = 0;
    for (uint32_t i = 0; statistics->row_count > 0 && i < optimizer->context->map->fragment_count;
         i++)
        largest = MAX(largest, statistics->fragment_rows[i]);
    return fmin(1, (double)largest / estimate_table_rows(optimizer, table));
}

struct column_estimate *estimate_of_column(struct optimizer *optimizer, uint32_t column) {
    while (optimizer->estimates.count <= column)
        ARRAY_PUSH(optimizer->arena, &optimizer->estimates, {0});
    return &optimizer->estimates.items[column];
}

static void find_hot_keys(struct arena *arena, const struct vector *sample, uint32_t sample_count,
                          struct column_estimate *estimate) {
    enum { ROWS = 256, SLOTS = 4 * ROWS, HOT_ROWS = 8 };
    uint32_t rows[ROWS] = {0}, tags[ROWS], count = MIN(sample_count, ROWS), held[SLOTS];
    uint16_t tallies[SLOTS] = {0};
    for (uint32_t i = 0; i < count; i++)
        rows[i] = i * sample_count / count;
    struct vector values = vector_gather(sample, rows, count, arena);
    vector_tags(&values, count, tags);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t slot = tags[i] % SLOTS;
        while (tallies[slot] > 0 && held[slot] != tags[i])
            slot = (slot + 1) % SLOTS;
        held[slot] = tags[i];
        if (++tallies[slot] == HOT_ROWS)
            ARRAY_PUSH(arena, &estimate->hot_keys, tags[i]);
        if (tallies[slot] >= HOT_ROWS)
            estimate->hot_share = fmax(estimate->hot_share, (double)tallies[slot] / count);
    }
}

static void estimate_column(struct optimizer *optimizer, const struct logical *scan,
                            const struct table_statistics *statistics, uint32_t position) {
    const struct table_def *table = scan->scan.table;
    uint32_t id = scan->columns.items[position];
    struct column_estimate estimate = {.distinct = 1,
                                       .source_rows = estimate_table_rows(optimizer, table)};
    if (statistics->row_count > 0) {
        /* Other clusters add new values to the fragment key, and to a column that is nearly unique.
         */
        const struct column_statistics *column = &statistics->columns[position];
        bool is_fragment_key =
            table->fragment_key.count == 1 && table->fragment_key.items[0] == position;
        double novelty =
            is_fragment_key
                ? 1
                : pow(fmin(1, column->distinct_count / (double)statistics->row_count), 2);
        double distinct =
            column->distinct_count * (1 + (cluster_scale(optimizer, table) - 1) * novelty);
        estimate.distinct = fmax(1, fmin(distinct, estimate.source_rows));
        if (column_set_has(scan->needed, id) && statistics->sample_count > 0)
            find_hot_keys(optimizer->arena, &column->sample, statistics->sample_count, &estimate);
    }
    *estimate_of_column(optimizer, id) = estimate;
}

/* Gives a flag for each row of the sample, or NULL if the filter fails on one. */
static uint8_t *run_on_sample(struct optimizer *optimizer, const struct logical *scan,
                              const struct table_statistics *statistics, struct expr *filter) {
    struct arena *arena = optimizer->arena, scratch = {0};
    struct program_context context = {.isa = isa_detect()};
    struct batch batch;
    struct error ignored;
    batch_init(&batch, optimizer->columns->types.count, &scratch, &scratch);
    batch.count = statistics->sample_count;
    for (uint32_t i = 0; i < scan->columns.count; i++)
        batch_set(&batch, scan->columns.items[i], statistics->columns[i].sample);
    uint8_t *mask = memset(arena_take(arena, batch.count), 1, batch.count);
    int rc =
        program_filter(program_compile(&filter, 1, &context, &scratch), &batch, mask, &ignored);
    arena_release(&scratch);
    return rc == 0 ? mask : NULL;
}

/* Counts the rows that the mask has, and drops the others from all. */
static uint32_t intersect(uint8_t *all, const uint8_t *mask, uint32_t count) {
    uint32_t matches = 0;
    for (uint32_t i = 0; i < count; i++) {
        matches += mask[i];
        all[i] &= mask[i];
    }
    return matches;
}

/* A filter on one column leaves fewer of its values. */
static void narrow_column(struct optimizer *optimizer, const struct expr *filter, double share) {
    struct id_list read = {0};
    expr_columns(filter, optimizer->arena, &read);
    if (read.count == 1) {
        struct column_estimate *estimate = estimate_of_column(optimizer, read.items[0]);
        estimate->distinct = fmax(1, estimate->distinct * share);
    }
}

static double filter_share(struct optimizer *optimizer, const struct logical *scan,
                           const struct table_statistics *statistics) {
    uint32_t count = statistics->sample_count;
    uint8_t *all = memset(arena_take(optimizer->arena, count + 1), 1, count);
    double independent = 1, unsampled = 1;
    for (uint32_t i = 0; i < scan->scan.filters.count; i++) {
        struct expr *filter = scan->scan.filters.items[i];
        double share = estimate_selectivity(optimizer, filter);
        const uint8_t *mask = count > 0 && i < MAX_SAMPLED_FILTERS
                                  ? run_on_sample(optimizer, scan, statistics, filter)
                                  : NULL;
        if (mask) {
            uint32_t matches = intersect(all, mask, count);
            share = matches > 0 ? (double)matches / count : fmin(share, 0.5 / count);
            independent *= share;
        } else {
            unsampled *= share;
        }
        narrow_column(optimizer, filter, share);
    }
    if (count == 0)
        return unsampled;
    uint32_t matches = intersect(all, all, count);
    if (matches >= TRUSTED_MATCHES || count == statistics->row_count)
        return unsampled * matches / count;
    return unsampled * fmin(independent, (matches + 1.0) / count);
}

double estimate_scan(struct optimizer *optimizer, const struct logical *scan) {
    const struct table_statistics *statistics = statistics_of(optimizer, scan->scan.table);
    ASSERT(statistics);
    for (uint32_t i = 0; i < scan->columns.count; i++)
        estimate_column(optimizer, scan, statistics, i);
    double rows = estimate_table_rows(optimizer, scan->scan.table);
    return scan->scan.filters.count > 0 ? rows * filter_share(optimizer, scan, statistics) : rows;
}
