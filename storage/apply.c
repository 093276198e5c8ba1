/* What log entries do to the store: changes of rows and tables, and their commits and aborts. */
#include <stdlib.h>

#include "storage/state/files.h"

static struct open_txn *find_txn(const struct store *store, uint64_t txn_id) {
    return HASH_TABLE_FIND(&store->txns_by_id, txn_id, struct open_txn, by_id);
}

struct open_txn *open_txn_of(struct store *store, uint64_t txn_id) {
    struct open_txn *txn = find_txn(store, txn_id);
    if (!txn) {
        txn = NEW(struct open_txn);
        hash_table_insert(&store->txns_by_id, &txn->by_id, txn_id);
        list_append(&store->txns, &txn->link);
    }
    return txn;
}

static void close_txn(struct store *store, struct open_txn *txn) {
    hash_table_remove(&store->txns_by_id, &txn->by_id);
    list_remove(&store->txns, &txn->link);
    stamp_list_release(&txn->stamps);
    ARRAY_FOR_EACH (change, &txn->table_changes)
        schema_release(change->definition);
    transfers_drop(store, txn, 0);
    free(txn->transfers.items);
    free(txn->table_changes.items);
    free(txn);
}

/* The result is borrowed until the next call. */
static struct stamp *stamp_for(struct store *store, const struct writer *writer) {
    struct stamp *stamp = store->last_stamp;
    if (stamp && stamp->index == writer->index && stamp->txn_id == writer->txn_id &&
        stamp->sequence == writer->sequence && stamp->timestamp == writer->timestamp)
        return stamp;
    stamp_release(stamp);
    stamp = store->last_stamp = NEW(struct stamp);
    stamp->references = 1;
    stamp->id = ++store->last_id;
    stamp->txn_id = writer->txn_id;
    stamp->sequence = writer->sequence;
    stamp->index = writer->index;
    if (writer->timestamp == TIMESTAMP_PENDING)
        stamp_list_add(&open_txn_of(store, writer->txn_id)->stamps, stamp);
    else
        stamp_decide(stamp, writer->index, writer->timestamp);
    return stamp;
}

void set_catalog(struct store *store, struct catalog *catalog) {
    pthread_mutex_lock(&store->lock);
    struct catalog *old = store->catalog;
    store->catalog = catalog;
    pthread_mutex_unlock(&store->lock);
    catalog_release(old);
}

struct catalog *store_catalog(struct store *store) {
    pthread_mutex_lock(&store->lock);
    struct catalog *catalog = catalog_retain(store->catalog);
    pthread_mutex_unlock(&store->lock);
    return catalog;
}

static void mark_referenced(struct store *store, const struct table_def *definition) {
    struct table *table = table_find(store, definition->store_id);
    if (table)
        table->newest_definition = definition;
}

static void drop_unreferenced_rows(struct store *store) {
    for (uint32_t i = 0; i < catalog_count(store->catalog); i++)
        mark_referenced(store, catalog_at(store->catalog, i));
    LIST_FOR_EACH (txn, &store->txns, struct open_txn, link)
        ARRAY_FOR_EACH (change, &txn->table_changes)
            if (change->definition)
                mark_referenced(store, change->definition->table);
    LIST_FOR_EACH (table, &store->tables, struct table, link) {
        const struct table_def *definition = table->newest_definition;
        table->newest_definition = NULL;
        if (definition)
            table_follow_definition(store, table, definition);
        else
            table_destroy(store, table);
    }
}

static void change_catalog(struct store *store, const struct table_change *changes,
                           uint32_t count) {
    struct catalog *catalog = catalog_retain(store->catalog);
    for (const struct table_change *change = changes; change < changes + count; change++) {
        struct catalog *changed = change->definition
                                      ? catalog_put(catalog, change->definition->table)
                                      : catalog_drop(catalog, change->table_id);
        catalog_release(catalog);
        catalog = changed;
    }
    set_catalog(store, catalog);
}

static void change_table(struct store *store, const struct writer *writer, uint64_t table_id,
                         struct schema *definition) {
    struct table_change change = {writer->sequence, table_id, definition};
    if (writer->timestamp == TIMESTAMP_PENDING) {
        ARRAY_PUSH(NULL, &open_txn_of(store, writer->txn_id)->table_changes, change);
        return;
    }
    change_catalog(store, &change, 1);
    schema_release(definition);
    drop_unreferenced_rows(store);
}

void store_define_table(struct store *store, const struct writer *writer,
                        const struct table_def *table) {
    /* It is empty at every earlier index too, so a read point from before it will do. */
    struct table *rows = table_find(store, table->store_id);
    if (rows)
        table_follow_definition(store, rows, table);
    else if (table->store_id != 0)
        table_create(store, table, 0);
    change_table(store, writer, table->id, schema_create(table));
}

void store_drop_table(struct store *store, const struct writer *writer, uint64_t table_id) {
    change_table(store, writer, table_id, NULL);
}

const struct table_def *store_rows_definition(const struct store *store, uint64_t store_id) {
    const struct table *table = table_find(store, store_id);
    return table ? table->schema->table : NULL;
}

void store_put_row(struct store *store, const struct writer *writer, const struct row_key *key,
                   struct bytes row) {
    struct table *table = table_find(store, key->store_id);
    if (!table)
        return;
    ASSERT(key->fragment < store->fragment_count);
    const struct run_list *runs = &table->fragments[key->fragment];
    struct run *run = table_open_delta(table, key->fragment);
    if (!run)
        run = table_add_delta(store, table, key->fragment, runs->count, writer->index);
    run_append(store, run, stamp_for(store, writer), key->key, row);
    table_note_change(store, table, 1);
}

void store_add_segment(struct store *store, const struct writer *writer, uint64_t store_id,
                       const struct segment_info *info) {
    struct table *table = table_find(store, store_id);
    if (!table) {
        file_use_end(file_use_begin(store, FILE_SEGMENT, info->file_id, writer->index));
        return;
    }
    ASSERT(info->fragment < store->fragment_count);
    const struct run_list *runs = &table->fragments[info->fragment];
    table_close_delta(table, info->fragment);
    struct run *run = table_add_segment(store, table, info, runs->count, writer->index);
    stamp_list_add(&run->stamps, stamp_for(store, writer));
    if (writer->timestamp == TIMESTAMP_PENDING)
        open_txn_of(store, writer->txn_id)->has_segments = true;
    table_note_change(store, table, info->row_count);
}

void store_commit(struct store *store, uint64_t index, uint64_t txn_id, uint64_t timestamp) {
    ASSERT(timestamp != TIMESTAMP_PENDING && timestamp < READ_NEWEST);
    struct open_txn *txn = find_txn(store, txn_id);
    if (!txn)
        return;
    ARRAY_FOR_EACH (stamp, &txn->stamps)
        if ((*stamp)->timestamp == TIMESTAMP_PENDING)
            stamp_decide(*stamp, index, timestamp);
    bool changes_tables = txn->table_changes.count > 0;
    if (changes_tables)
        change_catalog(store, txn->table_changes.items, txn->table_changes.count);
    transfers_commit(store, txn, index);
    close_txn(store, txn);
    if (changes_tables)
        drop_unreferenced_rows(store);
}

static void retire_aborted_loads(struct store *store, struct table *table, uint64_t index) {
    for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++) {
        ARRAY_FOR_EACH (run, &table->fragments[fragment]) {
            const struct stamp *stamp = run_load_stamp(*run);
            if (run_is_live(*run) && stamp && stamp->timestamp == TIMESTAMP_ABORTED) {
                run_retire(store, table, fragment, *run, index);
                table_note_change(store, table, run_row_count(*run));
            }
        }
    }
}

void store_rollback(struct store *store, uint64_t index, uint64_t txn_id, uint64_t first_undone) {
    struct open_txn *txn = find_txn(store, txn_id);
    if (!txn)
        return;
    ARRAY_FOR_EACH (stamp, &txn->stamps)
        if ((*stamp)->sequence >= first_undone && (*stamp)->timestamp == TIMESTAMP_PENDING)
            stamp_decide(*stamp, index, TIMESTAMP_ABORTED);
    transfers_drop(store, txn, first_undone);
    if (txn->has_segments)
        LIST_FOR_EACH (table, &store->tables, struct table, link)
            retire_aborted_loads(store, table, index);

    uint32_t *count = &txn->table_changes.count, count_before = *count;
    while (*count > 0 && txn->table_changes.items[*count - 1].sequence >= first_undone)
        schema_release(txn->table_changes.items[--*count].definition);
    if (*count < count_before)
        drop_unreferenced_rows(store);
}

void store_abort(struct store *store, uint64_t index, uint64_t txn_id) {
    store_rollback(store, index, txn_id, 0);
    struct open_txn *txn = find_txn(store, txn_id);
    if (txn)
        close_txn(store, txn);
}

void store_set_horizon(struct store *store, uint64_t timestamp) {
    store->horizon = MAX(store->horizon, timestamp);
}

uint64_t store_horizon(const struct store *store) {
    return store->horizon;
}

void store_clear(struct store *store) {
    LIST_FOR_EACH (txn, &store->txns, struct open_txn, link)
        close_txn(store, txn);
    LIST_FOR_EACH (table, &store->tables, struct table, link)
        table_destroy(store, table);
    stamp_release(store->last_stamp);
    store->last_stamp = NULL;
}
