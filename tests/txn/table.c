#include "tests/txn/table.h"

#include "tests/support/unit.h"
#include "types/builder.h"
#include "types/hashing.h"
#include "types/row.h"

#define COLUMN_COUNT 2
#define MAX_REDOS 20
#define MAX_POLLS 100

static const struct type types[COLUMN_COUNT] = {{TYPE_INT8, NO_MODIFIER}, {TYPE_INT8, NO_MODIFIER}};

uint32_t fragment_of(const struct world *world, int64_t key) {
    return values_fragment(types, &(struct value){.integer = key}, 1, world->map.fragment_count);
}

static uint32_t cluster_of(const struct client *client, int64_t key) {
    return txn_map(client->txn)->places[fragment_of(client->world, key)].cluster;
}

int64_t key_in_cluster(const struct world *world, uint32_t cluster, uint32_t nth) {
    for (int64_t key = 0;; key++)
        if (world->map.places[fragment_of(world, key)].cluster == cluster && nth-- == 0)
            return key;
}

static void write_row(struct buffer *out, int64_t key, int64_t value) {
    row_encode(out, types, (struct value[]){{.integer = key}, {.integer = value}}, COLUMN_COUNT);
}

static int64_t value_of(struct bytes row) {
    struct value values[COLUMN_COUNT];
    if (row.size == 0)
        return NO_ROW;
    ASSERT(row_decode(row, types, COLUMN_COUNT, values));
    return (int64_t)values[1].integer;
}

/* Moves what was written to the scratch buffer into the statement's arena. */
static struct bytes keep(struct client *client) {
    struct bytes bytes = buffer_view(&client->scratch);
    client->scratch.size = 0;
    return (struct bytes){arena_copy(&client->arena, bytes.data, bytes.size), bytes.size};
}

static struct bytes key_bytes(struct client *client, int64_t key) {
    key_append(&client->scratch, TYPE_INT8, &(struct value){.integer = key});
    return keep(client);
}

/* Transactions and statements */

void client_begin(struct client *client, enum isolation isolation) {
    txn_begin(client->txn, &(struct txn_options){.isolation = isolation});
}

int client_end(struct client *client, int rc) {
    if (rc == 0)
        return txn_commit(client->txn, &client->err);
    txn_abort(client->txn);
    return rc;
}

static int bind(struct client *client, const char *name, const struct table_def **out) {
    *out = catalog_find(txn_catalog(client->txn), PUBLIC_SCHEMA_ID, name);
    if (*out)
        return 0;
    PROPAGATE(txn_sync_catalog(client->txn, &client->err));
    *out = catalog_find(txn_catalog(client->txn), PUBLIC_SCHEMA_ID, name);
    return *out ? 0 : FAIL(&client->err, SQLSTATE_UNDEFINED_TABLE, "there is no table %s", name);
}

int client_run(struct client *client, const char *name,
               int (*statement)(struct client *client, const struct table_def *table,
                                void *argument),
               void *argument) {
    int rc = 0;
    txn_statement_begin(client->txn, &client->statement);
    for (uint32_t redos = 0; redos < MAX_REDOS; redos++) {
        const struct table_def *table = NULL;
        arena_reset(&client->arena);
        client->scratch.size = 0;
        if (name)
            TRY(bind(client, name, &table));
        rc = statement(client, table, argument);
        if (rc == 0 || !error_is(&client->err, SQLSTATE_STALE_PLAN))
            break;
        error_set(&client->err, SQLSTATE_SUCCESS, "no error");
        txn_statement_redo(client->txn);
        if (txn_sync_catalog(client->txn, &client->err) != 0)
            break;
    }
out:
    txn_statement_end(client->txn, rc == 0);
    return rc;
}

/* Whole tables */

static struct txn_service *service_of(const struct client *client) {
    return world_module(client->world, client->module)->service;
}

static int create(struct client *client, const struct table_def *none UNUSED, void *name) {
    struct column_def columns[COLUMN_COUNT] = {{.name = "key", .type = types[0], .not_null = true},
                                               {.name = "value", .type = types[1]}};
    uint32_t key_column = 0;
    struct table_def table = {
        .schema_id = PUBLIC_SCHEMA_ID,
        .name = name,
        .columns = {.items = columns, .count = COLUMN_COUNT},
        .key = {.items = &key_column, .count = 1},
        .fragment_key = {.items = &key_column, .count = 1},
        .is_replicated = strstr(name, "replicated") == name,
    };
    PROPAGATE(txn_new_ids(service_of(client), ID_TABLE, 1, &table.id, &client->err));
    table.store_id = table.id;
    return txn_put_table(client->txn, &table, &client->err);
}

int table_define(struct client *client, const char *name) {
    return client_run(client, NULL, create, (void *)name);
}

static int drop(struct client *client, const struct table_def *table, void *none UNUSED) {
    return txn_drop_table(client->txn, table, &client->err);
}

int table_drop(struct client *client, const char *name) {
    return client_run(client, name, drop, NULL);
}

static int lock(struct client *client, const struct table_def *table, void *mode) {
    return txn_lock_table(client->txn, table, *(enum lock_mode *)mode, &client->err);
}

int table_lock(struct client *client, const char *name, enum lock_mode mode) {
    return client_run(client, name, lock, &mode);
}

/* Leaves the file in the scratch buffer, and a row count of 0 if the fragment gets no row. */
static void encode_segment(struct client *client, const struct table_def *table,
                           const struct table_batch *batch, struct segment_info *info) {
    struct error err;
    struct builder keys, values;
    builder_init(&keys, TYPE_INT8, NULL);
    builder_init(&values, TYPE_INT8, NULL);
    for (int64_t key = batch->first; key < batch->first + batch->count; key++) {
        if (fragment_of(client->world, key) != info->fragment)
            continue;
        EXPECT_OK(builder_append_value(&keys, &(struct value){.integer = key}, &err));
        EXPECT_OK(builder_append_value(&values, &(struct value){.integer = batch->value}, &err));
    }
    buffer_release(&client->scratch);
    struct segment_info named = *info;
    if (keys.count > 0)
        EXPECT_OK(segment_write(table, (struct vector[]){keys.vector, values.vector}, keys.count,
                                &client->arena, &client->scratch, info, &err));
    info->fragment = named.fragment;
    builder_release(&keys);
    builder_release(&values);
}

static int add_segments(struct client *client, const struct table_def *table,
                        const struct table_batch *batch) {
    for (uint32_t fragment = 0; fragment < client->world->map.fragment_count; fragment++) {
        struct segment_info info = {.fragment = fragment};
        encode_segment(client, table, batch, &info);
        PROPAGATE(txn_new_ids(service_of(client), ID_DATA, 1, &info.file_id, &client->err));
        if (info.row_count > 0)
            PROPAGATE(txn_add_segment(client->txn, table, &info, buffer_view(&client->scratch),
                                      &client->err));
    }
    return 0;
}

static int load(struct client *client, const struct table_def *table, void *batch) {
    struct error later;
    int rc = add_segments(client, table, batch);
    return txn_finish_segments(client->txn, rc == 0 ? &client->err : &later) | rc;
}

int table_load(struct client *client, const char *name, int64_t first, uint32_t count,
               int64_t value) {
    return client_run(client, name, load,
                      &(struct table_batch){.first = first, .count = count, .value = value});
}

/* The keyed path */

struct program {
    enum { PROGRAM_GET, PROGRAM_SET, PROGRAM_ADD } verb;
    int64_t key, value;
};

int table_run_program(void *context UNUSED, struct bytes encoded, struct bytes row,
                      struct keyed_effect *effect, struct error *err) {
    struct reader in = reader_of(encoded);
    bool adds = reader_u8(&in) == PROGRAM_ADD;
    int64_t key = (int64_t)reader_u64(&in);
    int64_t value = (int64_t)reader_u64(&in);
    if (adds && row.data && __builtin_add_overflow(value, value_of(row), &value))
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "bigint out of range");
    effect->change = KEYED_PUT;
    write_row(effect->row, key, value);
    write_row(effect->reply, key, value);
    return 0;
}

static int run_keyed(struct client *client, const struct table_def *table, void *argument) {
    struct program *program = argument;
    struct keyed_request request = {.table = table,
                                    .fragment = fragment_of(client->world, program->key),
                                    .key = key_bytes(client, program->key),
                                    .ends_statement = true};
    if (program->verb != PROGRAM_GET) {
        buffer_u8(&client->scratch, (uint8_t)program->verb);
        buffer_u64(&client->scratch, (uint64_t)program->key);
        buffer_u64(&client->scratch, (uint64_t)program->value);
        request.kind = KEYED_WRITE;
        request.program = keep(client);
    }
    PROPAGATE(txn_keyed(client->txn, &request, &client->scratch, &client->err));
    program->value = value_of(buffer_view(&client->scratch));
    ASSERT(program->verb == PROGRAM_GET || program->value != NO_ROW);
    return 0;
}

int table_get(struct client *client, const char *name, int64_t key, int64_t *value) {
    struct program program = {PROGRAM_GET, key, NO_ROW};
    int rc = client_run(client, name, run_keyed, &program);
    *value = program.value;
    return rc;
}

int table_set(struct client *client, const char *name, int64_t key, int64_t value) {
    return client_run(client, name, run_keyed, &(struct program){PROGRAM_SET, key, value});
}

int table_add(struct client *client, const char *name, int64_t key, int64_t amount) {
    return client_run(client, name, run_keyed, &(struct program){PROGRAM_ADD, key, amount});
}

/* Batches */

static int write_at(struct client *client, const struct table_def *table, struct table_batch *terms,
                    const struct snapshot *snapshot) {
    struct row_batch batch = {
        .table = table,
        .operations = ARENA_ARRAY(&client->arena, struct row_operation, terms->count),
        .count = terms->count,
        .snapshot = snapshot,
        .never_waits = terms->never_waits,
    };
    for (uint32_t i = 0; i < batch.count; i++) {
        struct row_operation *operation = &batch.operations[i];
        operation->action = terms->action;
        operation->fragment = fragment_of(client->world, terms->first + i);
        operation->key = key_bytes(client, terms->first + i);
        write_row(&client->scratch, terms->first + i, terms->value);
        operation->row = keep(client);
    }
    PROPAGATE(txn_write(client->txn, &batch, &client->err));
    terms->done = 0;
    for (uint32_t i = 0; i < batch.count; i++)
        terms->done += batch.operations[i].outcome == ROW_DONE;
    return 0;
}

static int write_latest(struct client *client, const struct table_def *table, void *batch) {
    return write_at(client, table, batch, NULL);
}

int table_write(struct client *client, const char *name, struct table_batch *batch) {
    return client_run(client, name, write_latest, batch);
}

/* Scans */

static void ignore(struct completion *completion UNUSED, int rc UNUSED) {
}

/* The module that reads may die, so this polls instead of waiting for it to call back. */
static int read_on_any_module(struct client *client, const struct row_key *key,
                              const struct read_point *point, const struct id_list *modules,
                              int64_t *value) {
    static struct error ignored;
    static struct completion cached = {ignore, &ignored};
    for (uint32_t polls = 0; polls < MAX_POLLS; polls++) {
        uint32_t number = modules->items[sim_random(client->world->sim, modules->count)];
        struct module *module = world_module(client->world, number);
        struct found_row found = {.is_parked = true};
        if (module && replica_applied_index(module->parts.replica) >= point->index)
            PROPAGATE(store_lookup(module->parts.store, key, point, &cached, &found, &client->err));
        *value = found.is_parked ? NO_ROW : value_of(found.row);
        if (!found.is_parked)
            return 0;
        world_sleep(client->world, (polls + 1) * MILLISECOND_US);
    }
    return FAIL(&client->err, SQLSTATE_UNAVAILABLE, "no module can read the snapshot");
}

static int scan_at(struct client *client, const struct table_def *table, struct table_scan *scan,
                   const struct snapshot **out) {
    struct id_list clusters = {0};
    struct table_list tables = {.items = &table, .count = 1};
    for (uint32_t i = 0; i < scan->count; i++)
        id_list_add(&client->arena, &clusters, cluster_of(client, scan->first + i));
    PROPAGATE((scan->reads_latest ? txn_snapshot_latest : txn_snapshot)(
        client->txn, &clusters, &tables, out, &client->err));
    for (uint32_t i = 0; i < scan->count; i++) {
        int64_t key = scan->first + i;
        struct row_key row_key = {table->store_id, fragment_of(client->world, key),
                                  key_bytes(client, key)};
        ARRAY_FOR_EACH (part, &(*out)->clusters) {
            struct read_point point = {(*out)->timestamp, part->index, (*out)->txn_id};
            if (part->cluster == cluster_of(client, key))
                PROPAGATE(
                    read_on_any_module(client, &row_key, &point, &part->modules, &scan->values[i]));
        }
    }
    return 0;
}

static int scan_once(struct client *client, const struct table_def *table, void *scan) {
    const struct snapshot *snapshot;
    return scan_at(client, table, scan, &snapshot);
}

int table_scan(struct client *client, const char *name, struct table_scan *scan) {
    ASSERT(scan->count <= TABLE_SCAN_MAX);
    return client_run(client, name, scan_once, scan);
}

struct update {
    struct client *client;
    const struct table_def *table;
    struct table_update *terms;
};

static int run_pass(void *context, bool *met_change, struct error *err UNUSED) {
    struct update *update = context;
    struct table_update *terms = update->terms;
    const struct snapshot *snapshot;
    struct table_scan scan = {.first = terms->first, .count = terms->count};
    PROPAGATE(scan_at(update->client, update->table, &scan, &snapshot));
    for (uint32_t i = 0; i < scan.count; i++) {
        if (scan.values[i] == NO_ROW)
            continue;
        struct table_batch batch = {.action = *met_change ? ROW_LOCK_EXCLUSIVE : ROW_REPLACE,
                                    .first = scan.first + i,
                                    .count = 1,
                                    .value = scan.values[i] + terms->amount};
        PROPAGATE(write_at(update->client, update->table, &batch, snapshot));
        *met_change |= batch.done == 0;
    }
    return 0;
}

static int lock_for_passes(void *context, struct error *err) {
    struct update *update = context;
    return txn_lock_table(update->client->txn, update->table, LOCK_SHARED_INTENT_EXCLUSIVE, err);
}

static int update(struct client *client, const struct table_def *table, void *terms) {
    struct passes passes = {run_pass, lock_for_passes, &(struct update){client, table, terms},
                            .reads_tables = true};
    return txn_run_passes(client->txn, &passes, &client->err);
}

int table_update_all(struct client *client, const char *name, struct table_update *terms) {
    ASSERT(terms->count <= TABLE_SCAN_MAX);
    return client_run(client, name, update, terms);
}

int table_update(struct client *client, const char *name, int64_t key, int64_t amount) {
    return table_update_all(client, name,
                            &(struct table_update){.first = key, .count = 1, .amount = amount});
}

/* Whole transactions */

struct client *connect_and_create(struct world *world, uint32_t module, const char *name) {
    struct client *client = client_connect(world, module);
    client_begin(client, ISOLATION_READ_COMMITTED);
    EXPECT_RUNS(client, client_end(client, table_define(client, name)));
    return client;
}

int64_t committed_value(struct client *client, const char *name, int64_t key) {
    int64_t value;
    client_begin(client, ISOLATION_READ_COMMITTED);
    EXPECT_RUNS(client, client_end(client, table_get(client, name, key, &value)));
    return value;
}

void commit_value(struct client *client, const char *name, int64_t key, int64_t value) {
    client_begin(client, ISOLATION_READ_COMMITTED);
    EXPECT_RUNS(client, client_end(client, table_set(client, name, key, value)));
}

int increment_keys(struct client *client) {
    const struct increment *increment = client->argument;
    for (uint32_t i = 0; i < increment->count; i++)
        PROPAGATE(table_add(client, increment->name, increment->keys[i], 1));
    return 0;
}

int commit_increments(struct client *client) {
    return client_end(client, increment_keys(client));
}
