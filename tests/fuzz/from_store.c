/* A store is given a changed segment file or a changed state file, and is then read whole. */
#include "base/loop.h"
#include "bench/scratch.h"
#include "storage/state/files.h"
#include "storage/state/run_codec.h"
#include "storage/state/state_file.h"
#include "storage/transfer.h"
#include "tests/fuzz/target.h"
#include "tests/support/samples.h"
#include "types/row.h"

enum { ROWS = 24, STORE_ID = 7, FILE_ID = 1, FRAGMENTS = 2 };

static const struct type types[] = {{TYPE_INT8, NO_MODIFIER},
                                    {TYPE_NUMERIC, NO_MODIFIER},
                                    {TYPE_FLOAT8, NO_MODIFIER},
                                    {TYPE_TEXT, NO_MODIFIER}};
#define WIDTH ARRAY_COUNT(types)

static struct arena lasting;
static struct store *store;
static struct table_def sample_table = {.id = 1, .store_id = STORE_ID, .name = "t"};
static struct value *sample_columns[WIDTH];
static struct segment_info sample_info = {.file_id = FILE_ID};

struct access lone_access(struct store *lone) __asm__("__wrap_waiting_access");

/* No loop runs, and no peer could repair a file. */
struct access lone_access(UNUSED struct store *lone) {
    return (struct access){.may_block = true};
}

static void open_store(void) {
    static struct scratch scratch;
    static struct budget budget = {.limit = 64 << 20};
    struct store_options options = {.budget = &budget, .fragment_count = FRAGMENTS};
    struct saved_state saved;
    struct error err;
    if (scratch_create(&scratch, &err) != 0 ||
        loop_create(IO_METHOD_POLL, &options.io, &err) != 0 ||
        disk_open(vfs_system(), (const char *[]){scratch.folder}, 1, &options.disk, &err) != 0 ||
        store_open(&options, &lasting, &saved, &store, &err) != 0)
        fuzz_fail(&err);
    ARRAY_PUSH(&lasting, &sample_table.key, 0);
    for (size_t i = 0; i < WIDTH; i++)
        ARRAY_PUSH(&lasting, &sample_table.columns, {.name = "c", .type = types[i]});
}

static void write_sample_segment(uint64_t seed, struct buffer *file) {
    struct random random = {seed};
    struct vector columns[WIDTH];
    struct error err;
    for (size_t i = 0; i < WIDTH; i++) {
        struct sample_shape shape = sample_shape(&random, types[i].id);
        sample_columns[i] = sample_values(&random, &shape, ROWS, &lasting);
        for (int row = 0; i == 0 && row < ROWS; row++)
            sample_columns[i][row] = (struct value){.integer = row};
        columns[i] = vector_from_values(types[i].id, sample_columns[i], ROWS, &lasting);
    }
    ASSERT(segment_write(&sample_table, columns, ROWS, &lasting, file, &sample_info, &err) == 0);
}

static void save_segment(struct bytes file) {
    struct error err;
    struct file_name name = file_name_of(FILE_SEGMENT, FILE_ID);
    (void)!disk_remove(store->disk, name.text, &err);
    ASSERT(disk_write_unsynced(store->disk, name.text, file, &err) == 0);
}

static void put_sample_row(const struct writer *writer, uint32_t row, bool is_delete) {
    struct buffer key = {0}, encoded = {0};
    struct value values[WIDTH];
    for (size_t i = 0; i < WIDTH; i++)
        values[i] = sample_columns[i][row];
    key_append(&key, types[0].id, &values[0]);
    if (!is_delete)
        row_encode(&encoded, types, values, WIDTH);
    store_put_row(store, writer, &(struct row_key){STORE_ID, 0, buffer_view(&key)},
                  buffer_view(&encoded));
    buffer_release(&key);
    buffer_release(&encoded);
}

/* The delta makes a scan seek its keys in the segment. */
static void add_sample_rows(void) {
    store_clear(store);
    set_catalog(store, catalog_empty());
    store_define_table(store, &(struct writer){.index = 1, .timestamp = 1}, &sample_table);
    store_add_segment(store, &(struct writer){.index = 2, .timestamp = 2}, STORE_ID, &sample_info);
    put_sample_row(&(struct writer){.index = 3, .timestamp = 3}, 5, false);
    put_sample_row(&(struct writer){.index = 4, .timestamp = 4}, 9, true);
}

static int read_unit(struct unit_reader *reader, const struct unit *unit,
                     const struct schema *schema, struct arena *arena, struct error *err) {
    const uint8_t *visible;
    PROPAGATE(unit_reader_open(reader, unit, &visible, err));
    for (uint32_t column = 0; column < schema->width; column++) {
        struct vector vector;
        unit_summary(unit, column, 0);
        PROPAGATE(unit_reader_column(reader, column, &vector, err));
        vector_flatten(&vector, unit->row_count, arena);
        for (uint32_t row = 0; row < unit->row_count; row++)
            vector_get(&vector, row);
    }
    return 0;
}

static void read_tables(struct arena *arena) {
    struct read_point point = {.timestamp = READ_NEWEST, .index = 100};
    struct error err;
    LIST_FOR_EACH (table, &store->tables, struct table, link) {
        struct pinned_table *pin;
        if (store_pin(store, table->by_id.hash, &point, &pin, &err) != 0)
            continue;
        struct unit_reader *reader = unit_reader_create(store, pin, &(struct id_list){0});
        for (uint32_t i = 0; i < pin->unit_count; i++)
            (void)!read_unit(reader, &pin->units[i], pin_of(pin)->schema, arena, &err);
        unit_reader_destroy(reader);
        store_unpin(store, pin);
    }
}

static void run_segment_file(struct bytes input, struct arena *arena) {
    save_segment(input);
    add_sample_rows();
    read_tables(arena);
}

static void seed_segment_file(UNUSED struct arena *arena) {
    open_store();
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct buffer file = {0};
        write_sample_segment(seed, &file);
        fuzz_seed(&file);
    }
}
FUZZ_TARGET(segment_file)

/* The versions of one delta, after their size, and then the outline. */
static void run_outline(struct bytes input, struct arena *arena) {
    struct reader in = reader_of(input);
    struct state_contents contents = {.manifest.index = 100};
    struct error err;
    ARRAY_PUSH(arena, &contents.deltas, reader_bytes(&in));
    contents.outline = (struct bytes){in.next, in.left};
    if (in.failed || state_restore(store, &contents, &err) != 0)
        return;
    read_tables(arena);

    struct state_capture capture;
    struct buffer file = {0};
    state_capture(store, &(struct saved_state){.index = 100}, &capture);
    ASSERT(state_encode(&capture, &file, &err) == 0);
    state_capture_release(&capture);
    buffer_release(&file);
    store_clear(store);
    files_forget(store);
}

static void seed_outline(UNUSED struct arena *arena) {
    struct buffer input = {0}, versions = {0}, file = {0};
    open_store();
    write_sample_segment(1, &file);
    save_segment(buffer_view(&file));
    add_sample_rows();
    struct writer open = {.index = 5, .txn_id = 9};
    put_sample_row(&open, 3, false);
    store_define_table(store, &open, &sample_table);
    store_stage_departure(store, &open, 1);
    store_stage_map(store, &open, (struct bytes){(const uint8_t *)"map", 3});

    struct state_capture capture;
    state_capture(store, &(struct saved_state){.index = 100}, &capture);
    versions_encode(&versions, capture.deltas.items[0].run->delta, capture.deltas.items[0].count,
                    100);
    buffer_bytes(&input, versions.data, versions.size);
    buffer_put(&input, capture.outline.data, capture.outline.size);
    fuzz_seed(&input);
    state_capture_release(&capture);
    buffer_release(&versions);
    buffer_release(&file);
}
FUZZ_TARGET(outline)
