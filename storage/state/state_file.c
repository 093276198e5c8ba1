#include "storage/state/state_file.h"

#include "storage/state/files.h"
#include "storage/state/run_codec.h"

enum { PART_MANIFEST, PART_SECTIONS, PART_OUTLINE, FIRST_DELTA_PART };

/* ---- Writing ---- */

static void capture_run(struct state_capture *capture, struct run *run) {
    run_encode(&capture->outline, run, capture->manifest.index);
    if (run->delta)
        ARRAY_PUSH(&capture->arena, &capture->deltas, {run_retain(run), run->delta->count});
    else
        ARRAY_PUSH(&capture->arena, &capture->manifest.segment_ids, run->segment->info.file_id);
}

/* In the outline, a 1 precedes each item of a list, and a 0 ends it. */
static void capture_tables(const struct store *store, struct state_capture *capture) {
    struct buffer *out = &capture->outline;
    LIST_FOR_EACH (table, &store->tables, struct table, link) {
        buffer_u8(out, true);
        table_def_encode(out, table->schema->table);
        for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++) {
            ARRAY_FOR_EACH (run, &table->fragments[fragment]) {
                if (run_is_live(*run)) {
                    buffer_u8(out, true);
                    capture_run(capture, *run);
                }
            }
            buffer_u8(out, false);
        }
    }
    buffer_u8(out, false);
}

static void capture_table_changes(const struct store *store, struct buffer *out) {
    LIST_FOR_EACH (txn, &store->txns, struct open_txn, link) {
        ARRAY_FOR_EACH (change, &txn->table_changes) {
            buffer_u8(out, true);
            buffer_varint(out, txn->by_id.hash);
            buffer_varint(out, change->sequence);
            buffer_varint(out, change->table_id);
            buffer_u8(out, change->definition != NULL);
            if (change->definition)
                table_def_encode(out, change->definition->table);
        }
    }
    buffer_u8(out, false);
}

static void capture_transfers(const struct store *store, struct state_capture *capture) {
    struct buffer *out = &capture->outline;
    LIST_FOR_EACH (txn, &store->txns, struct open_txn, link) {
        ARRAY_FOR_EACH (transfer, &txn->transfers) {
            buffer_u8(out, true);
            buffer_varint(out, txn->by_id.hash);
            buffer_varint(out, transfer->kind);
            buffer_varint(out, transfer->sequence);
            buffer_varint(out, transfer->object);
            buffer_bytes(out, transfer->body.data, transfer->body.size);
            ARRAY_FOR_EACH (use, &transfer->files)
                ARRAY_PUSH(&capture->arena, &capture->manifest.segment_ids, file_use_id(*use));
        }
    }
    buffer_u8(out, false);
    buffer_bytes(out, store->map.data, store->map.size);
    for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++)
        buffer_varint(out, store->departed_indexes[fragment]);
}

void state_capture(struct store *store, const struct saved_state *state,
                   struct state_capture *out) {
    *out = (struct state_capture){
        .manifest = {.index = state->index, .state_file_id = io_random(store->io)},
        .catalog = store_catalog(store),
    };
    out->sections = (struct bytes){
        arena_copy(&out->arena, state->sections.data, state->sections.size), state->sections.size};
    for (uint32_t i = 0; i < catalog_count(out->catalog); i++)
        ARRAY_PUSH(&out->arena, &out->manifest.tables, catalog_at(out->catalog, i));
    buffer_varint(&out->outline, store->fragment_count);
    capture_table_changes(store, &out->outline);
    capture_tables(store, out);
    capture_transfers(store, out);
    buffer_varint(&out->outline, store->horizon);
    buffer_varint(&out->outline, store->last_id);
    out->delta_size = store->delta_size;
}

void state_capture_release(struct state_capture *capture) {
    ARRAY_FOR_EACH (delta, &capture->deltas)
        run_release(delta->run);
    catalog_release(capture->catalog);
    buffer_release(&capture->outline);
    arena_release(&capture->arena);
}

int state_encode(const struct state_capture *capture, struct buffer *file, struct error *err) {
    PROPAGATE(buffer_check(&capture->outline, err));
    /* Growing by doubling would take up to three times the memory. */
    buffer_reserve(file, capture->delta_size + capture->delta_size / 8 + capture->outline.size);
    struct envelope_writer writer = envelope_start(file, FILE_STATE);
    manifest_encode(&writer.part, &capture->manifest);
    envelope_end_part(&writer);
    buffer_put(&writer.part, capture->sections.data, capture->sections.size);
    envelope_end_part(&writer);
    buffer_put(&writer.part, capture->outline.data, capture->outline.size);
    envelope_end_part(&writer);
    ARRAY_FOR_EACH (delta, &capture->deltas) {
        versions_encode(&writer.part, delta->run->delta, delta->count, capture->manifest.index);
        envelope_end_part(&writer);
    }
    return envelope_finish(&writer, (struct bytes){0}, err);
}

/* ---- Reading ---- */

static int read_parts(struct file *file, struct arena *arena, struct state_contents *out,
                      struct error *err) {
    struct envelope envelope;
    PROPAGATE(envelope_read(file, FILE_STATE, arena, &envelope, err));
    if (envelope.parts.count < FIRST_DELTA_PART)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "parts are missing");
    const struct part *parts = envelope.parts.items;
    PROPAGATE(part_read(file, &parts[PART_MANIFEST], arena, &out->manifest_bytes, err));
    PROPAGATE(part_read(file, &parts[PART_SECTIONS], arena, &out->sections, err));
    PROPAGATE(part_read(file, &parts[PART_OUTLINE], arena, &out->outline, err));
    for (uint32_t i = FIRST_DELTA_PART; i < envelope.parts.count; i++) {
        struct bytes delta;
        PROPAGATE(part_read(file, &parts[i], arena, &delta, err));
        ARRAY_PUSH(arena, &out->deltas, delta);
    }
    struct reader in = reader_of(out->manifest_bytes);
    out->manifest = manifest_decode(&in, arena);
    return reader_done(&in) ? 0 : FAIL(err, SQLSTATE_DATA_CORRUPTED, "the manifest is malformed");
}

int state_read(struct disk *disk, const char *name, struct arena *arena, struct state_contents *out,
               struct error *err) {
    struct file *file = NULL;
    struct error cause;
    *out = (struct state_contents){0};
    int rc = disk_open_file(disk, name, &file, &cause);
    if (rc == 0)
        rc = read_parts(file, arena, out, &cause);
    file_close(file);
    if (rc != 0)
        error_set(err, error_is_damage(&cause) ? SQLSTATE_DATA_CORRUPTED : cause.sqlstate,
                  "cannot read state file %s: %s", name, cause.message);
    return rc;
}

struct restorer {
    struct store *store;
    const struct state_contents *contents;
    struct reader in;
    uint32_t deltas_read;
    struct arena arena;
    struct run_decoder runs;
};

static struct bytes next_part(struct run_decoder *decoder) {
    struct restorer *restorer = CONTAINER_OF(decoder, struct restorer, runs);
    restorer->in.failed |= restorer->deltas_read == restorer->contents->deltas.count;
    return restorer->in.failed ? (struct bytes){0}
                               : restorer->contents->deltas.items[restorer->deltas_read++];
}

static void restore_table(struct restorer *restorer) {
    struct reader *in = &restorer->in;
    const struct table_def *definition = table_def_decode(in, &restorer->arena);
    if (!definition)
        return;
    struct table *table =
        table_create(restorer->store, definition, restorer->contents->manifest.index);
    for (uint32_t fragment = 0; fragment < restorer->store->fragment_count; fragment++)
        while (reader_u8(in))
            run_decode(&restorer->runs, in, table, fragment);
}

static void restore_transfers(struct store *store, struct reader *in) {
    while (reader_u8(in)) {
        uint64_t txn_id = reader_varint(in);
        struct transfer transfer = {.kind = reader_below(in, TRANSFER_KINDS)};
        transfer.sequence = reader_varint(in);
        transfer.object = reader_varint(in);
        transfer.body = reader_bytes(in);
        transfer_stage(store, txn_id, 0, &transfer);
    }
    set_map(store, reader_bytes(in));
    for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++)
        store->departed_indexes[fragment] = reader_varint(in);
}

static void restore_table_change(struct restorer *restorer) {
    struct reader *in = &restorer->in;
    struct open_txn *txn = open_txn_of(restorer->store, reader_varint(in));
    struct table_change change = {.sequence = reader_varint(in)};
    change.table_id = reader_varint(in);
    const struct table_def *table = reader_u8(in) ? table_def_decode(in, &restorer->arena) : NULL;
    change.definition = table ? schema_create(table) : NULL;
    ARRAY_PUSH(NULL, &txn->table_changes, change);
}

static void restore_catalog(struct store *store, const struct manifest *manifest) {
    struct catalog *catalog = catalog_empty();
    ARRAY_FOR_EACH (table, &manifest->tables) {
        struct catalog *larger = catalog_put(catalog, *table);
        catalog_release(catalog);
        catalog = larger;
    }
    set_catalog(store, catalog);
}

int state_restore(struct store *store, const struct state_contents *contents, struct error *err) {
    struct restorer restorer = {
        store, contents, .in = reader_of(contents->outline),
        .runs = {store, contents->manifest.index, .next_versions = next_part}};
    uint64_t fragment_count = reader_varint(&restorer.in);
    if (fragment_count != store->fragment_count)
        return FAIL(err, SQLSTATE_CONFIG_ERROR,
                    "the stored data has %llu fragments, but the configuration says %u",
                    (unsigned long long)fragment_count, store->fragment_count);
    store_clear(store);
    restore_catalog(store, &contents->manifest);
    while (reader_u8(&restorer.in))
        restore_table_change(&restorer);
    while (reader_u8(&restorer.in))
        restore_table(&restorer);
    restore_transfers(store, &restorer.in);
    store->horizon = reader_varint(&restorer.in);
    store->last_id = reader_varint(&restorer.in);
    store->wants_flush = false;
    run_decoder_release(&restorer.runs);
    arena_release(&restorer.arena);
    return reader_done(&restorer.in) ? 0
                                     : FAIL(err, SQLSTATE_DATA_CORRUPTED, "malformed state file");
}
