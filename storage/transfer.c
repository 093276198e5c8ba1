/* An export is the ids of its files, the horizon, and then runs: each one's fragment, its versions
 * if it is a delta, and its outline. */
#include "storage/transfer.h"

#include <stdlib.h>

#include "storage/state/files.h"
#include "storage/state/run_codec.h"

#define EXPORT_VERSION 1

static bool is_exported(const struct run *run) {
    const struct stamp *load = run_load_stamp(run);
    return run_is_live(run) && !(load && load->timestamp == TIMESTAMP_PENDING);
}

static void export_run(struct buffer *out, const struct run *run, uint32_t fragment) {
    struct buffer versions = {0};
    if (run->delta)
        versions_encode(&versions, run->delta, run->delta->count, READ_NEWEST);
    buffer_varint(out, fragment);
    buffer_bytes(out, versions.data, versions.size);
    run_encode(out, run, READ_NEWEST);
    out->failed |= versions.failed;
    buffer_release(&versions);
}

static void list_file(uint64_t id, struct name_list *files, struct arena *arena) {
    ARRAY_PUSH(arena, files, arena_string(arena, file_name_of(FILE_SEGMENT, id).text));
}

void store_export(struct store *store, uint64_t store_id, const struct id_list *fragments,
                  struct buffer *out, struct name_list *files, struct arena *arena) {
    const struct table *table = table_find(store, store_id);
    ARRAY(uint64_t) file_ids = {0};
    ARRAY_FOR_EACH (fragment, fragments)
        ARRAY_FOR_EACH (run, &table->fragments[*fragment])
            if (is_exported(*run) && (*run)->segment)
                ARRAY_PUSH(arena, &file_ids, (*run)->segment->info.file_id);
    ARRAY_FOR_EACH (id, &file_ids)
        list_file(*id, files, arena);
    if (!out)
        return;
    buffer_u8(out, EXPORT_VERSION);
    buffer_varint(out, file_ids.count);
    ARRAY_FOR_EACH (id, &file_ids)
        buffer_u64(out, *id);
    buffer_varint(out, store->horizon);
    ARRAY_FOR_EACH (fragment, fragments)
        ARRAY_FOR_EACH (run, &table->fragments[*fragment])
            if (is_exported(*run))
                export_run(out, *run, *fragment);
}

/* Leaves the reader at the first id. */
static uint32_t read_file_count(struct reader *in) {
    in->failed |= reader_u8(in) != EXPORT_VERSION;
    return reader_count(in);
}

void export_list_files(struct bytes exported, struct name_list *files, struct arena *arena) {
    struct reader in = reader_of(exported);
    for (uint32_t left = read_file_count(&in); left > 0; left--)
        list_file(reader_u64(&in), files, arena);
}

/* ---- Staging ---- */

void transfer_stage(struct store *store, uint64_t txn_id, uint64_t index,
                    const struct transfer *terms) {
    struct transfer transfer = *terms;
    transfer.body.data = memory_copy(terms->body.data, terms->body.size);
    struct reader in = reader_of(transfer.body);
    for (uint32_t left = terms->kind == TRANSFER_ARRIVAL ? read_file_count(&in) : 0; left > 0;
         left--)
        ARRAY_PUSH(NULL, &transfer.files,
                   file_use_begin(store, FILE_SEGMENT, reader_u64(&in), index));
    ARRAY_PUSH(NULL, &open_txn_of(store, txn_id)->transfers, transfer);
}

static void stage(struct store *store, const struct writer *writer, enum transfer_kind kind,
                  uint64_t object, struct bytes body) {
    ASSERT(writer->timestamp == TIMESTAMP_PENDING);
    transfer_stage(store, writer->txn_id, writer->index,
                   &(struct transfer){kind, writer->sequence, object, .body = body});
}

void store_stage_departure(struct store *store, const struct writer *writer, uint32_t fragment) {
    ASSERT(fragment < store->fragment_count);
    stage(store, writer, TRANSFER_DEPARTURE, fragment, (struct bytes){0});
}

void store_stage_arrival(struct store *store, const struct writer *writer, uint64_t store_id,
                         struct bytes exported) {
    stage(store, writer, TRANSFER_ARRIVAL, store_id, exported);
}

void store_stage_map(struct store *store, const struct writer *writer, struct bytes map) {
    stage(store, writer, TRANSFER_MAP, 0, map);
}

void transfers_drop(struct store *store, struct open_txn *txn, uint64_t first_undone) {
    while (txn->transfers.count > 0 &&
           txn->transfers.items[txn->transfers.count - 1].sequence >= first_undone) {
        struct transfer *transfer = &txn->transfers.items[--txn->transfers.count];
        ARRAY_FOR_EACH (use, &transfer->files)
            file_use_end(*use);
        store->wants_flush |= transfer->files.count > 0;
        free(transfer->files.items);
        free((void *)transfer->body.data);
    }
}

/* ---- Committing ---- */

static void depart(struct store *store, uint32_t fragment, uint64_t index) {
    store->departed_indexes[fragment] = index;
    LIST_FOR_EACH (table, &store->tables, struct table, link) {
        if (table->schema->table->is_replicated)
            continue;
        ARRAY_FOR_EACH (run, &table->fragments[fragment]) {
            if (run_is_live(*run)) {
                run_retire(store, table, fragment, *run, index);
                table_note_change(store, table, run_row_count(*run));
            }
        }
    }
}

struct import {
    struct run_decoder decoder;
    struct bytes versions;
};

static struct bytes imported_versions(struct run_decoder *decoder) {
    return CONTAINER_OF(decoder, struct import, decoder)->versions;
}

static void arrive(struct store *store, struct table *table, struct bytes exported,
                   uint64_t index) {
    struct reader in = reader_of(exported);
    struct import import = {.decoder = {store, index, true, .next_versions = imported_versions}};
    reader_take(&in, read_file_count(&in) * sizeof(uint64_t));
    store_set_horizon(store, reader_varint(&in));
    while (in.left > 0 && !in.failed) {
        uint32_t fragment = reader_below(&in, store->fragment_count);
        const struct run_list *runs = &table->fragments[fragment];
        table_close_delta(table, fragment);
        import.versions = reader_bytes(&in);
        run_decode(&import.decoder, &in, table, fragment);
        table_note_change(store, table, run_row_count(runs->items[runs->count - 1]));
    }
    run_decoder_release(&import.decoder);
    if (in.failed) {
        struct error err;
        error_set(&err, SQLSTATE_DATA_CORRUPTED, "log entry %llu commits a malformed fragment",
                  (unsigned long long)index);
        io_halt(store->io, &err);
    }
}

void transfers_commit(struct store *store, const struct open_txn *txn, uint64_t index) {
    ARRAY_FOR_EACH (transfer, &txn->transfers) {
        struct table *table = table_find(store, transfer->object);
        if (transfer->kind == TRANSFER_DEPARTURE) {
            depart(store, (uint32_t)transfer->object, index);
        } else if (transfer->kind == TRANSFER_ARRIVAL && table) {
            arrive(store, table, transfer->body, index);
        } else if (transfer->kind == TRANSFER_MAP) {
            set_map(store, transfer->body);
        }
    }
}

void set_map(struct store *store, struct bytes map) {
    free((void *)store->map.data);
    store->map = (struct bytes){memory_copy(map.data, map.size), map.size};
}

struct bytes store_map(const struct store *store) {
    return store->map;
}

void store_fragment_use(const struct store *store, struct fragment_use *out) {
    for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++) {
        struct fragment_use *use = &out[fragment];
        *use = (struct fragment_use){.rows_scanned = store->rows_scanned[fragment]};
        LIST_FOR_EACH (table, &store->tables, struct table, link) {
            ARRAY_FOR_EACH (item, &table->fragments[fragment]) {
                const struct run *run = *item;
                if (table->schema->table->is_replicated || !run_is_live(run))
                    continue;
                use->bytes += run->delta ? run->delta->arena.size : run->segment->info.size;
                use->rows += run_row_count(run);
            }
        }
    }
}
