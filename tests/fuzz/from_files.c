/* What a module reads from its disk or gets from a peer. */
#include <sys/mman.h>
#include <unistd.h>

#include "admin/checkpoint/manifest.h"
#include "engine/run/plan_codec.h"
#include "net/frame.h"
#include "packet/dossier.h"
#include "packet/draft.h"
#include "packet/rows.h"
#include "storage/envelope.h"
#include "storage/log_batch.h"
#include "storage/segment/chunk.h"
#include "storage/state/manifest.h"
#include "tests/fuzz/target.h"
#include "tests/support/samples.h"

static void run_frame(struct bytes input, UNUSED struct arena *arena) {
    struct frame frame;
    struct error err;
    if (input.size < FRAME_HEADER_SIZE || frame_size(input.data) != input.size ||
        frame_decode(input, &frame, &err) != 0)
        return;
    struct reader in = reader_of(frame.body);
    error_decode(&in, &err);
    ASSERT(strlen(err.message) < sizeof err.message && strlen(err.sqlstate) < sizeof err.sqlstate);
}

static void seed_frame(UNUSED struct arena *arena) {
    struct buffer input = {0};
    struct error err;
    size_t start = frame_begin(&input);
    error_set(&err, SQLSTATE_INTERNAL, "a message");
    error_encode(&input, &err);
    frame_end(&input, start, &(struct frame){.type = 1});
    fuzz_seed(&input);
}
FUZZ_TARGET(frame)

static void run_plan(struct bytes input, struct arena *arena) {
    struct reader in = reader_of(input);
    struct buffer again = {0};
    const struct plan *plan = plan_decode(&in, arena);
    if (reader_done(&in))
        plan_encode(&again, plan);
    buffer_release(&again);
}

static void seed_plan(struct arena *arena) {
    struct type type = type_of(TYPE_INT8);
    struct plan_node scan = {.kind = PLAN_SCAN, .scan.name = "t"};
    struct plan plan = {.node_count = 2};
    ARRAY_PUSH(arena, &plan.column_types, type);
    ARRAY_PUSH(arena, &scan.outputs, 0);
    ARRAY_PUSH(arena, &scan.scan.filters,
               expr_compare(arena, COMPARE_LESS, expr_column(arena, type, 0),
                            expr_constant(arena, type, (struct value){.integer = 7})));
    for (enum plan_kind kind = 0; kind <= PLAN_APPEND; kind++) {
        struct plan_node root = {.kind = kind, .id = 1};
        struct buffer input = {0};
        ARRAY_PUSH(arena, &root.children, &scan);
        plan.stages.count = 0;
        ARRAY_PUSH(arena, &plan.stages,
                   {.kind = STAGE_BY_UNIT, .root = kind == PLAN_SCAN ? &scan : &root});
        plan_encode(&input, &plan);
        fuzz_seed(&input);
    }
}
FUZZ_TARGET(plan)

static void run_log(struct bytes input, struct arena *arena) {
    uint8_t *file = arena_copy(arena, input.data, input.size);
    struct log_batch batch;
    for (size_t offset = 0; log_batch_read(file, input.size, offset, &batch) == LOG_BATCH_WHOLE;
         offset += batch.size)
        ASSERT(batch.size <= input.size - offset && batch.entries.size < batch.size);
}

static void seed_log(UNUSED struct arena *arena) {
    struct buffer input = {0};
    log_batch_begin(&input);
    buffer_text(&input, "entries");
    log_batch_end(&input, 0, &(struct log_batch){.previous_index = 1});
    fuzz_seed(&input);
}
FUZZ_TARGET(log)

/* What segments and state files are wrapped in. */
static void run_envelope(struct bytes input, struct arena *arena) {
    struct file *file = NULL;
    struct error err;
    int memory = memfd_create("envelope", MFD_CLOEXEC);
    ASSERT(write(memory, input.data, input.size) == (ssize_t)input.size);
    ASSERT(vfs_open(vfs_system(), arena_format(arena, "/proc/self/fd/%d", memory), FILE_READ, &file,
                    &err) == 0);
    struct envelope envelope;
    struct bytes bytes;
    int rc = envelope_read(file, FILE_SEGMENT, arena, &envelope, &err);
    for (uint32_t i = 0; rc == 0 && i < envelope.parts.count; i++)
        rc = part_read(file, &envelope.parts.items[i], arena, &bytes, &err);
    file_close(file);
    close(memory);
}

static void seed_envelope(UNUSED struct arena *arena) {
    struct buffer input = {0};
    struct error err;
    struct envelope_writer writer = envelope_start(&input, FILE_SEGMENT);
    for (int repeats = 0; repeats < 200; repeats++) {
        buffer_text(&writer.part, "a part");
        if (repeats % 199 == 0)
            envelope_end_part(&writer);
    }
    ASSERT(envelope_finish(&writer, bytes_of_text("footer"), &err) == 0);
    fuzz_seed(&input);
}
FUZZ_TARGET(envelope)

static const enum type_id chunk_types[] = {TYPE_INT8, TYPE_NUMERIC, TYPE_FLOAT8, TYPE_TEXT};

/* One column of a segment. The first byte picks its type. */
static void run_segment(struct bytes input, struct arena *arena) {
    struct reader in = reader_of(input);
    enum type_id type = chunk_types[reader_u8(&in) % ARRAY_COUNT(chunk_types)];
    struct bytes encoded = {in.next, in.left};
    struct error err;
    size_t size = chunk_size(encoded);
    struct chunk *chunk = data_alloc(arena->budget, size, &err);
    if (!chunk)
        return;
    chunk_decode(encoded, type, chunk);
    data_free(arena->budget, chunk, size);
}

static void seed_segment(struct arena *arena) {
    enum { ROWS = 40 };
    struct random random = {1};
    for (size_t i = 0; i < 8 * ARRAY_COUNT(chunk_types); i++) {
        enum type_id type = chunk_types[i % ARRAY_COUNT(chunk_types)];
        struct sample_shape shape = sample_shape(&random, type);
        struct vector vector =
            vector_from_values(type, sample_values(&random, &shape, ROWS, arena), ROWS, arena);
        struct buffer input = {0};
        buffer_u8(&input, (uint8_t)i);
        chunk_encode(&input, &vector, ROWS);
        fuzz_seed(&input);
    }
}
FUZZ_TARGET(segment)

/* A state file's manifest, with its tables' definitions. */
static void run_state(struct bytes input, struct arena *arena) {
    struct reader in = reader_of(input);
    manifest_decode(&in, arena);
}

static void seed_state(struct arena *arena) {
    struct table_def table = {.name = "t"};
    struct manifest manifest = {.index = 1};
    struct buffer input = {0};
    ARRAY_PUSH(arena, &table.key, 0);
    ARRAY_PUSH(arena, &table.columns, {.name = "id", .type = type_of(TYPE_INT8)});
    ARRAY_PUSH(arena, &manifest.segment_ids, 7);
    ARRAY_PUSH(arena, &manifest.tables, &table);
    manifest_encode(&input, &manifest);
    fuzz_seed(&input);
}
FUZZ_TARGET(state)

static void run_checkpoint(struct bytes input, struct arena *arena) {
    struct checkpoint_manifest manifest;
    struct error err;
    UNUSED int rc = checkpoint_manifest_decode(input, arena, &manifest, &err);
}

static void seed_checkpoint(struct arena *arena) {
    struct config config = {.system_id = 1, .fragment_count = 32, .cluster_count = 1};
    struct checkpoint_manifest manifest = {0};
    struct buffer input = {0};
    ARRAY_PUSH(arena, &config.modules, {.name = "c0m0"});
    manifest_describe_system(&manifest, &config, arena);
    ARRAY_PUSH(arena, &manifest.record.clusters, {.cluster = 0});
    ARRAY_PUSH(arena, &manifest.files, {.name = "00c0ffee00c0ffee.state"});
    checkpoint_manifest_encode(&input, &manifest);
    fuzz_seed(&input);
}
FUZZ_TARGET(checkpoint)

/* An image or a dossier. What decodes must encode, and decode again. */
static void run_packet(struct bytes input, struct arena *arena) {
    struct packet packet, again = {0};
    struct dossier dossier;
    struct buffer out = {0};
    struct error err;
    if (packet_decode(input, arena->budget, &packet, &err) == 0) {
        ASSERT(packet_encode(&packet, &out, &err) == 0);
        ASSERT(packet_decode(buffer_view(&out), arena->budget, &again, &err) == 0);
        ARRAY_FOR_EACH (item, &packet.repository.items)
            (void)!rows_to_csv(item_bytes(item), &out);
    }
    UNUSED int rc = dossier_decode(input, &dossier, &err);
    dossier_release(&dossier);
    packet_release(&packet);
    packet_release(&again);
    buffer_release(&out);
}

static void seed_packet(UNUSED struct arena *arena) {
    struct packet draft;
    struct dossier dossier = {.name = "p"};
    struct buffer input = {0};
    struct error err;
    ASSERT(draft_begin("name = p\ninterface = 1", bytes_of_text("return"), &draft, &err) == 0 &&
           draft_add(&draft, "a/b", bytes_of_text("\1\1x\1\1y"), &err) == 0 &&
           draft_add(&draft, "c", bytes_of_text("\1\1x\1\1y"), &err) == 0 &&
           packet_encode(&draft, &input, &err) == 0);
    packet_release(&draft);
    fuzz_seed(&input);
    dossier_add_parcel(&dossier, (struct packet_parcel){.to = 1});
    dossier_encode(&input, &dossier);
    dossier_release(&dossier);
    fuzz_seed(&input);
}
FUZZ_TARGET(packet)
