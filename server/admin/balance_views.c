/* omega.clusters and omega.fragment_load: what rebalancing goes by. */
#include <stdlib.h>

#include "server/admin/views.h"
#include "server/system/cells.h"
#include "server/system/questions.h"
#include "storage/transfer.h"

static const struct view_column clusters_columns[] = {
    {"cluster", TYPE_INT4}, {"state", TYPE_TEXT}, {"modules", TYPE_INT4}, {"fragments", TYPE_INT4}};

static int fill_clusters(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    const struct config *config = connection->parts->config;
    PROPAGATE(txn_sync_catalog(connection->txn, err));
    const struct fragment_map *map = txn_map(connection->txn);
    for (uint32_t cluster = 0; cluster < config->cluster_count; cluster++) {
        const char *state = fragment_map_has_lost_cluster(map, cluster) ? "retired" : "joining";
        struct value row[] = {
            integer_cell(cluster),
            text_cell(fragment_map_has_cluster(map, cluster) ? "member" : state,
                      &connection->arena),
            integer_cell(config_cluster_size(config, cluster)),
            integer_cell(fragments_of_cluster(map, cluster, &connection->arena).count),
        };
        if (config_has_cluster(config, cluster))
            PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

const struct system_view clusters_view = {"omega", "clusters", VIEW_COLUMNS(clusters_columns),
                                          .fill = fill_clusters};

void answer_fragment_load(void *context, struct rpc_request *request, UNUSED struct bytes body) {
    const struct module_parts *parts = context;
    struct fragment_use *uses = NEW_ARRAY(struct fragment_use, parts->config->fragment_count);
    struct buffer answer = {0};
    store_fragment_use(parts->store, uses);
    for (uint32_t fragment = 0; fragment < parts->config->fragment_count; fragment++) {
        buffer_varint(&answer, uses[fragment].bytes);
        buffer_varint(&answer, uses[fragment].rows);
        buffer_varint(&answer, uses[fragment].rows_scanned);
    }
    free(uses);
    question_answer(request, &answer);
}

/* A cluster's modules hold the same rows, unless they lag, but share the scans. Those of a
 * fragment's earlier clusters count too, so that its load follows it. */
static int add_answer(const struct module_parts *parts, const struct question *question,
                      struct fragment_use *uses, struct error *err) {
    struct reader in = reader_of(question->answer);
    for (struct fragment_use *use = uses; use < uses + parts->config->fragment_count; use++) {
        uint64_t bytes = reader_varint(&in);
        uint64_t rows = reader_varint(&in);
        use->bytes = MAX(use->bytes, bytes);
        use->rows = MAX(use->rows, rows);
        use->rows_scanned += reader_varint(&in);
    }
    return question_check_answer(parts, question, &in, err);
}

static const struct view_column fragment_load_columns[] = {
    {"fragment", TYPE_INT4},    {"cluster", TYPE_INT4},      {"bytes", TYPE_INT8},
    {"stored_rows", TYPE_INT8}, {"rows_scanned", TYPE_INT8},
};

static int fill_fragment_load(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    struct arena *arena = &connection->arena;
    PROPAGATE(txn_sync_catalog(connection->txn, err));
    const struct fragment_map *map = txn_map(connection->txn);
    /* After this, every coordinator holds the fragments that the map gives it. */
    const struct snapshot *snapshot;
    PROPAGATE(txn_snapshot_latest(connection->txn, &map->clusters, &(struct table_list){0},
                                  &snapshot, err));
    struct fragment_use *uses = ARENA_ARRAY(arena, struct fragment_use, map->fragment_count);
    struct question_list questions =
        questions_ask_all(connection->parts, QUESTION_FRAGMENT_LOAD, VIEW_TIMEOUT_US, arena);
    ARRAY_FOR_EACH (question, &questions)
        if (question->is_answered)
            PROPAGATE(add_answer(connection->parts, question, uses, err));
    for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++) {
        struct value row[] = {integer_cell(fragment), integer_cell(map->places[fragment].cluster),
                              integer_cell(uses[fragment].bytes), integer_cell(uses[fragment].rows),
                              integer_cell(uses[fragment].rows_scanned)};
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

const struct system_view fragment_load_view = {
    "omega", "fragment_load", VIEW_COLUMNS(fragment_load_columns), .fill = fill_fragment_load};
