/* omega.fragments: a row for each fragment of each table, in each cluster that holds it. One module
 * of every cluster is asked, once it has applied all that was committed. */
#include <inttypes.h>
#include <stdlib.h>

#include "cluster/replica.h"
#include "server/system/catalog.h"
#include "server/system/cells.h"
#include "server/system/questions.h"
#include "sql/catalog/listing.h"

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
    {"schema_name", TYPE_TEXT},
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

/* One fragment of one table, in one cluster. */
struct measured {
    const struct table_def *table;
    uint32_t fragment, cluster;
    struct fragment_size size;
};

struct survey {
    const struct catalog *catalog;
    struct table_list tables;
    int (*take)(struct survey *survey, const struct measured *measured, struct error *err);
    struct connection *connection;
    void *context;
};

static int take_answer(struct survey *survey, const struct question *question, struct error *err) {
    const struct module_parts *parts = survey->connection->parts;
    if (!question->is_answered) {
        *err = question->failure;
        return -1;
    }
    uint32_t cluster = parts->config->modules.items[question->module].cluster;
    struct reader in = reader_of(question->answer);
    ARRAY_FOR_EACH (table, &survey->tables) {
        for (uint32_t fragment = 0; fragment < parts->map.fragment_count; fragment++) {
            struct measured measured = {
                *table, fragment, cluster, {.row_count = reader_varint(&in)}};
            measured.size.bytes = reader_varint(&in);
            if (txn_map(survey->connection->txn)->places[fragment].cluster == cluster ||
                (*table)->is_replicated)
                PROPAGATE(survey->take(survey, &measured, err));
        }
    }
    return question_check_answer(parts, question, &in, err);
}

static int run_survey(struct survey *survey, bool with_indexes, struct error *err) {
    struct connection *connection = survey->connection;
    struct module_parts *parts = connection->parts;
    struct arena *arena = &connection->arena;
    PROPAGATE(connection_fresh_catalog(connection, &survey->catalog, err));
    for (uint32_t i = 0; i < catalog_count(survey->catalog); i++) {
        const struct table_def *table = catalog_at(survey->catalog, i);
        if (table->kind == TABLE_ORDINARY || (with_indexes && table->kind == TABLE_HIDDEN))
            ARRAY_PUSH(arena, &survey->tables, table);
    }

    struct id_list clusters = txn_map(connection->txn)->clusters;
    const struct snapshot *snapshot = NULL;
    PROPAGATE(
        txn_snapshot_latest(connection->txn, &clusters, &(struct table_list){0}, &snapshot, err));
    struct question *questions = ARENA_ARRAY(arena, struct question, clusters.count);
    for (uint32_t i = 0; i < clusters.count; i++)
        questions[i] = question_for(&snapshot->clusters.items[i], &survey->tables, arena);
    questions_ask(parts, QUESTION_FRAGMENT_SIZES, questions, clusters.count, MEASURE_TIMEOUT_US,
                  arena);
    for (uint32_t i = 0; i < clusters.count; i++)
        PROPAGATE(take_answer(survey, &questions[i], err));
    return 0;
}

static int add_fragment(struct survey *survey, const struct measured *measured, struct error *err) {
    const struct module_parts *parts = survey->connection->parts;
    struct arena *arena = &survey->connection->arena;
    const struct fragment_place *place =
        &txn_map(survey->connection->txn)->places[measured->fragment];
    const struct table_def *schema = catalog_table(survey->catalog, measured->table->schema_id);
    struct value row[] = {
        text_cell(measured->table->name, arena),
        integer_cell(measured->fragment),
        integer_cell(measured->cluster),
        place->cluster == measured->cluster
            ? text_cell(module_name(parts, place->home_module), arena)
            : NULL_VALUE,
        integer_cell(measured->size.row_count),
        integer_cell(measured->size.bytes),
        schema ? text_cell(schema->name, arena) : NULL_VALUE,
    };
    return view_rows_add(survey->context, row, err);
}

static int fill_fragments(void *connection, struct view_rows *rows, struct error *err) {
    struct survey survey = {.take = add_fragment, .connection = connection, .context = rows};
    return run_survey(&survey, false, err);
}

const struct system_view fragments_view = {"omega", "fragments", VIEW_COLUMNS(fragments_columns),
                                           .fill = fill_fragments};

struct table_size {
    uint64_t table_id, bytes;
};

/* A table has one for each cluster. */
struct table_sizes {
    ARRAY_FIELDS(struct table_size);
};

static int add_size(struct survey *survey, const struct measured *measured,
                    UNUSED struct error *err) {
    struct table_sizes *sizes = survey->context;
    if (txn_map(survey->connection->txn)->places[measured->fragment].cluster != measured->cluster)
        return 0;
    if (sizes->count == 0 || sizes->items[sizes->count - 1].table_id != measured->table->id)
        ARRAY_PUSH(&survey->connection->arena, sizes, {measured->table->id, 0});
    sizes->items[sizes->count - 1].bytes += measured->size.bytes;
    return 0;
}

/* Of all tables if the id is UINT64_MAX. */
static uint64_t bytes_of(const struct table_sizes *sizes, uint64_t table_id) {
    uint64_t bytes = 0;
    ARRAY_FOR_EACH (size, sizes)
        bytes += size->table_id == table_id || table_id == UINT64_MAX ? size->bytes : 0;
    return bytes;
}

static struct map_entry size_entry(const char *prefix, uint64_t id, uint64_t bytes,
                                   struct arena *arena) {
    return (struct map_entry){text_cell(arena_format(arena, "%s%" PRIu64, prefix, id), arena),
                              text_cell(arena_format(arena, "%" PRIu64, bytes), arena)};
}

/* A map to bytes from a relation's OID, or from "indexes of " and that; 0 stands for everything. */
int catalog_sizes(void *connection, UNUSED const struct value *arguments, struct arena *arena,
                  struct value *out, struct error *err) {
    struct table_sizes sizes = {0};
    struct survey survey = {.take = add_size, .connection = connection, .context = &sizes};
    PROPAGATE(run_survey(&survey, true, err));
    ARRAY(struct map_entry) entries = {0};
    ARRAY_PUSH(arena, &entries, size_entry("", 0, bytes_of(&sizes, UINT64_MAX), arena));
    ARRAY_FOR_EACH (table, &survey.tables) {
        uint64_t id = (*table)->id, index_bytes = 0;
        ARRAY_FOR_EACH (index, &(*table)->indexes) {
            uint64_t bytes = bytes_of(&sizes, index->hidden_table);
            ARRAY_PUSH(arena, &entries, size_entry("", index->id, bytes, arena));
            index_bytes += bytes;
        }
        ARRAY_PUSH(arena, &entries, size_entry("", id, bytes_of(&sizes, id), arena));
        ARRAY_PUSH(arena, &entries, size_entry("indexes of ", id, index_bytes, arena));
    }
    return map_make(entries.items, entries.count, arena, out, err);
}
