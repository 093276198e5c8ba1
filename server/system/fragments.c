/* omega.fragments: a row for each fragment of each table, in each cluster that holds it. One module
 * of every cluster is asked, once it has applied all that was committed. */
#include <stdlib.h>

#include "cluster/replica.h"
#include "server/system/cells.h"
#include "server/system/questions.h"
#include "server/system/system.h"

enum { MEASURE_TIMEOUT_US = 30 * 1000000 };

/* The side that is asked. Measuring may wait for the disk, so a compute thread does it. */
struct measurement {
    struct module_parts *parts;
    struct rpc_request *request;
    ARRAY(uint64_t) store_ids;
    struct replica_wait applied;
    struct pool_job job;
    struct task reply;
    struct buffer answer;
    int rc;
    struct error err;
};

static void send_measurement(struct task *task) {
    struct measurement *measurement = CONTAINER_OF(task, struct measurement, reply);
    if (measurement->rc == 0) {
        question_answer(measurement->request, &measurement->answer);
    } else {
        rpc_fail(measurement->request, &measurement->err);
        buffer_release(&measurement->answer);
    }
    free(measurement->store_ids.items);
    free(measurement);
}

static bool measure(struct pool_job *job) {
    struct measurement *measurement = CONTAINER_OF(job, struct measurement, job);
    const struct module_parts *parts = measurement->parts;
    struct fragment_size *sizes = NEW_ARRAY(struct fragment_size, parts->map.fragment_count);
    for (uint32_t i = 0; i < measurement->store_ids.count && measurement->rc == 0; i++) {
        measurement->rc = store_fragment_sizes(parts->store, measurement->store_ids.items[i], sizes,
                                               &measurement->err);
        for (uint32_t fragment = 0; fragment < parts->map.fragment_count; fragment++) {
            buffer_varint(&measurement->answer, sizes[fragment].row_count);
            buffer_varint(&measurement->answer, sizes[fragment].bytes);
        }
    }
    free(sizes);
    measurement->reply.run = send_measurement;
    io_post(parts->io, &measurement->reply);
    return false;
}

static void start_measuring(struct replica_wait *wait, UNUSED const struct error *failure) {
    struct measurement *measurement = CONTAINER_OF(wait, struct measurement, applied);
    measurement->job.step = measure;
    pool_submit(measurement->parts->pool, &measurement->job);
}

/* The request is a log index, then store ids. */
void answer_fragment_sizes(void *context, struct rpc_request *request, struct bytes body) {
    if (body.size == 0 || body.size % sizeof(uint64_t) != 0) {
        rpc_fail_malformed(request);
        return;
    }
    struct measurement *measurement = NEW(struct measurement);
    measurement->parts = context;
    measurement->request = request;
    struct reader in = reader_of(body);
    uint64_t index = reader_u64(&in);
    while (in.left > 0)
        ARRAY_PUSH(NULL, &measurement->store_ids, reader_u64(&in));
    replica_await_applied(measurement->parts->replica, index, &measurement->applied,
                          start_measuring);
}

static const struct view_column fragments_columns[] = {
    {"table_name", TYPE_TEXT},  {"fragment", TYPE_INT4},  {"cluster", TYPE_INT4},
    {"home_module", TYPE_TEXT}, {"row_count", TYPE_INT8}, {"bytes", TYPE_INT8},
};

static struct question question_for(const struct cluster_snapshot *cluster,
                                    const struct table_list *tables, struct arena *arena) {
    size_t size = (1 + (size_t)tables->count) * sizeof(uint64_t);
    uint64_t *request = arena_take(arena, size);
    store_be64(&request[0], cluster->index);
    for (uint32_t i = 0; i < tables->count; i++)
        store_be64(&request[1 + i], tables->items[i]->store_id);
    return (struct question){.module = cluster->modules.items[0],
                             .request = {(const uint8_t *)request, size}};
}

static int add_answer(const struct module_parts *parts, const struct question *question,
                      const struct table_list *tables, struct arena *arena, struct view_rows *rows,
                      struct error *err) {
    if (!question->is_answered) {
        *err = question->failure;
        return -1;
    }
    uint32_t cluster = parts->config->modules.items[question->module].cluster;
    struct reader in = reader_of(question->answer);
    ARRAY_FOR_EACH (table, tables) {
        struct value name = text_cell((*table)->name, arena);
        for (uint32_t fragment = 0; fragment < parts->map.fragment_count; fragment++) {
            const struct fragment_place *place = &parts->map.places[fragment];
            int64_t row_count = (int64_t)reader_varint(&in), bytes = (int64_t)reader_varint(&in);
            bool is_own = place->cluster == cluster;
            if (!is_own && !(*table)->is_replicated)
                continue;
            struct value row[] = {
                name,
                integer_cell(fragment),
                integer_cell(cluster),
                is_own ? text_cell(module_name(parts, place->home_module), arena) : NULL_VALUE,
                integer_cell(row_count),
                integer_cell(bytes),
            };
            PROPAGATE(view_rows_add(rows, row, err));
        }
    }
    return question_check_answer(parts, question, &in, err);
}

static int fill_fragments(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    struct module_parts *parts = connection->parts;
    struct arena *arena = &connection->arena;
    PROPAGATE(txn_sync_catalog(connection->txn, err));
    const struct catalog *catalog = txn_catalog(connection->txn);
    struct table_list tables = {0};
    for (uint32_t i = 0; i < catalog_count(catalog); i++)
        if (catalog_at(catalog, i)->kind == TABLE_ORDINARY)
            ARRAY_PUSH(arena, &tables, catalog_at(catalog, i));

    struct id_list clusters = {0};
    for (uint32_t cluster = 0; cluster < parts->map.cluster_count; cluster++)
        ARRAY_PUSH(arena, &clusters, cluster);
    const struct snapshot *snapshot = NULL;
    PROPAGATE(
        txn_snapshot_latest(connection->txn, &clusters, &(struct table_list){0}, &snapshot, err));
    struct question *questions = ARENA_ARRAY(arena, struct question, clusters.count);
    for (uint32_t i = 0; i < clusters.count; i++)
        questions[i] = question_for(&snapshot->clusters.items[i], &tables, arena);
    questions_ask(parts, QUESTION_FRAGMENT_SIZES, questions, clusters.count, MEASURE_TIMEOUT_US,
                  arena);
    for (uint32_t i = 0; i < clusters.count; i++)
        PROPAGATE(add_answer(parts, &questions[i], &tables, arena, rows, err));
    return 0;
}

const struct system_view fragments_view = {"omega", "fragments", VIEW_COLUMNS(fragments_columns),
                                           .fill = fill_fragments};
