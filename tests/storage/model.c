#include "tests/storage/model.h"

#include <inttypes.h>
#include <stdlib.h>

#include "storage/key.h"
#include "types/row.h"

#define PATIENCE_US 60000000
#define LOOKUPS_PER_CHECK 30

enum { COLUMN_KEY, COLUMN_VALUE, COLUMN_NOTE, WIDTH };
static const struct type types[WIDTH] = {
    {TYPE_INT8, NO_MODIFIER}, {TYPE_INT8, NO_MODIFIER}, {TYPE_TEXT, NO_MODIFIER}};

struct model_entry {
    enum { DEFINE, PUT, SEGMENT, COMMIT, ABORT, ROLLBACK, HORIZON, MERGE } kind;
    struct writer writer;
    uint32_t key;
    int64_t value;
    struct segment_info segment;
    struct bytes merge;
};

static struct value note_for(int64_t value) {
    enum { LENGTHS = 43 };
    static const char text[LENGTHS + MEMORY_PADDING] = "a note that is too long to lie in its view";
    return value % 7 == 0 ? NULL_VALUE
                          : (struct value){.text = text_of(text, (uint64_t)value % LENGTHS)};
}

static struct row_key key_for(uint32_t key, struct buffer *room) {
    key_append(room, TYPE_INT8, &(struct value){.integer = key});
    return (struct row_key){MODEL_STORE_ID, key % MODEL_FRAGMENTS, buffer_view(room)};
}

static struct bytes row_for(uint32_t key, int64_t value, struct buffer *room) {
    if (value != DELETED)
        row_encode(room, types,
                   (struct value[]){{.integer = key}, {.integer = value}, note_for(value)}, WIDTH);
    return buffer_view(room);
}

static void apply(struct model *model, const struct model_entry *entry) {
    const struct writer *writer = &entry->writer;
    struct buffer key = {0}, row = {0};
    struct row_key row_key = key_for(entry->key, &key);
    switch (entry->kind) {
    case DEFINE:
        store_define_table(model->store, writer, &model->table);
        break;
    case PUT:
        store_put_row(model->store, writer, &row_key, row_for(entry->key, entry->value, &row));
        break;
    case SEGMENT:
        store_add_segment(model->store, writer, MODEL_STORE_ID, &entry->segment);
        break;
    case COMMIT:
        store_commit(model->store, writer->index, writer->txn_id, writer->timestamp);
        break;
    case ABORT:
        store_abort(model->store, writer->index, writer->txn_id);
        break;
    case ROLLBACK:
        store_rollback(model->store, writer->index, writer->txn_id, writer->sequence);
        break;
    case HORIZON:
        store_set_horizon(model->store, writer->timestamp);
        break;
    case MERGE:
        store_apply_merge(model->store, writer->index, entry->merge);
        break;
    }
    buffer_release(&key);
    buffer_release(&row);
}

static void append(struct model *model, struct model_entry entry) {
    entry.writer.index = model->log.count + 1;
    ARRAY_PUSH(NULL, &model->log, entry);
    apply(model, &entry);
}

static bool is_never_needed(void *context UNUSED, const char *name UNUSED) {
    return false;
}

static void *start_module(void *context, struct io *io, const struct config *config,
                          uint32_t module) {
    struct model *model = context;
    struct error err;
    model->io = io;
    const struct module_config *own = &config->modules.items[module];
    EXPECT_OK(disk_open(io_vfs(io), own->disks.items, own->disks.count, &model->disk, &err));
    struct store_options options = {io, model->disk, &model->budget, MODEL_FRAGMENTS};
    if (store_open(&options, &model->arena, &model->saved, &model->store, &model->open_error) != 0)
        return model;
    store_set_hooks(model->store, (struct store_hooks){.needs_file = is_never_needed});
    for (uint64_t index = model->saved.index; index < model->log.count; index++)
        apply(model, &model->log.items[index]);
    return model;
}

static void stop_module(void *context, void *instance UNUSED) {
    struct model *model = context;
    store_close(model->store);
    disk_close(model->disk);
    model->store = NULL;
    ck_assert_uint_eq(model->budget.used, 0);
}

struct model *model_create(uint64_t seed, uint32_t key_count, size_t memory_size) {
    struct model *model = NEW(struct model);
    model->random.state = hash_mix(seed);
    model->budget.limit = memory_size;
    model->key_count = key_count;
    model->newest = ARENA_ARRAY(&model->arena, struct model_version *, key_count);
    model->table = (struct table_def){.id = 1, .store_id = MODEL_STORE_ID, .name = "t"};
    ARRAY_PUSH(&model->arena, &model->table.key, COLUMN_KEY);
    for (uint32_t column = 0; column < WIDTH; column++)
        ARRAY_PUSH(&model->arena, &model->table.columns,
                   {.name = arena_format(&model->arena, "c%u", column), .type = types[column]});
    model->sim = sim_create(&(struct sim_options){.seed = seed,
                                                  .clusters = 1,
                                                  .modules_per_cluster = 1,
                                                  .context = model,
                                                  .start = start_module,
                                                  .stop = stop_module});
    sim_start_all(model->sim);
    append(model, (struct model_entry){DEFINE, .writer.timestamp = ++model->clock});
    return model;
}

void model_destroy(struct model *model) {
    ck_assert_uint_eq(sim_halts(model->sim), 0);
    sim_destroy(model->sim);
    arena_release(&model->arena);
    free(model->log.items);
    free(model);
}

void model_crash(struct model *model) {
    sim_crash(model->sim, 0);
    sim_start_all(model->sim);
}

/* ---- Transactions ---- */

struct model_txn *model_begin(struct model *model) {
    struct model_txn *txn = ARENA_NEW(&model->arena, struct model_txn);
    txn->id = ++model->clock;
    return txn;
}

bool model_may_write(const struct model *model, const struct model_txn *txn, uint32_t key) {
    const struct model_version *newest = model->newest[key];
    return !newest || newest->txn == txn || newest->txn->has_ended;
}

static void add_version(struct model *model, struct model_txn *txn, uint32_t key, int64_t value) {
    struct model_version *version = ARENA_NEW(&model->arena, struct model_version);
    *version = (struct model_version){value, txn, txn->sequence, .older = model->newest[key]};
    model->newest[key] = version;
    txn->written_at = model->clock;
    ARRAY_PUSH(&model->arena, &txn->versions, version);
}

static struct writer writer_of(const struct model_txn *txn) {
    return (struct writer){
        .txn_id = txn->id, .sequence = txn->sequence, .timestamp = txn->timestamp};
}

static int64_t value_at(const struct model *model, uint32_t key, const struct read_point *point) {
    for (const struct model_version *at = model->newest[key]; at; at = at->older) {
        uint64_t timestamp = at->txn->timestamp;
        if (!at->is_undone &&
            (timestamp != 0 ? timestamp <= point->timestamp : at->txn->id == point->txn_id))
            return at->value;
    }
    return DELETED;
}

void model_put(struct model *model, struct model_txn *txn, uint32_t key, int64_t value) {
    add_version(model, txn, key, value);
    append(model, (struct model_entry){PUT, writer_of(txn), key, .value = value});
}

void model_load(struct model *model, struct model_txn *txn, uint32_t fragment, uint32_t first,
                uint32_t end) {
    struct arena scratch = {0};
    struct read_point point = model_point(model, READ_NEWEST, txn);
    ARRAY(struct value) values[WIDTH] = {0};
    for (uint32_t key = first; key < end; key++) {
        if (key % MODEL_FRAGMENTS != fragment || !model_may_write(model, txn, key) ||
            value_at(model, key, &point) != DELETED)
            continue;
        int64_t value = (int64_t)random_below(&model->random, 1000);
        add_version(model, txn, key, value);
        ARRAY_PUSH(&scratch, &values[COLUMN_KEY], {.integer = key});
        ARRAY_PUSH(&scratch, &values[COLUMN_VALUE], {.integer = value});
        ARRAY_PUSH(&scratch, &values[COLUMN_NOTE], note_for(value));
    }
    uint32_t count = values[COLUMN_KEY].count;
    if (count > 0) {
        struct error err;
        struct buffer file = {0};
        struct vector columns[WIDTH];
        struct segment_info info = {.file_id = random_next(&model->random), .fragment = fragment};
        for (uint32_t i = 0; i < WIDTH; i++)
            columns[i] = vector_from_values(types[i].id, values[i].items, count, &scratch);
        EXPECT_OK(segment_write(&model->table, columns, count, &model->arena, &file, &info, &err));
        EXPECT_OK(disk_write(model->disk, file_name_of(FILE_SEGMENT, info.file_id).text,
                             buffer_view(&file), &err));
        append(model, (struct model_entry){SEGMENT, writer_of(txn), .segment = info});
        buffer_release(&file);
    }
    arena_release(&scratch);
}

void model_commit(struct model *model, struct model_txn *txn) {
    txn->timestamp = ++model->clock;
    txn->has_ended = true;
    append(model, (struct model_entry){COMMIT, .writer = writer_of(txn)});
}

static void undo(struct model_txn *txn, uint64_t first_undone) {
    ARRAY_FOR_EACH (version, &txn->versions)
        (*version)->is_undone |= (*version)->sequence >= first_undone;
}

void model_abort(struct model *model, struct model_txn *txn) {
    undo(txn, 0);
    txn->has_ended = true;
    append(model, (struct model_entry){ABORT, .writer = writer_of(txn)});
}

void model_rollback(struct model *model, struct model_txn *txn, uint64_t first_undone) {
    undo(txn, first_undone);
    append(model,
           (struct model_entry){ROLLBACK, .writer = {.txn_id = txn->id, .sequence = first_undone}});
}

void model_set(struct model *model, uint32_t key, int64_t value) {
    struct model_txn *txn = model_begin(model);
    txn->timestamp = ++model->clock;
    txn->has_ended = true;
    model_put(model, txn, key, value);
}

void model_set_horizon(struct model *model, uint64_t timestamp) {
    model->horizon = timestamp;
    append(model, (struct model_entry){HORIZON, .writer.timestamp = timestamp});
}

/* ---- Background work ---- */

static void note_completion(struct completion *completion, int rc) {
    struct model_wait *wait = CONTAINER_OF(completion, struct model_wait, completion);
    wait->is_done = true;
    wait->rc = rc;
}

struct completion *model_start(struct model_wait *wait) {
    *wait = (struct model_wait){.completion = {note_completion, &wait->err}};
    return &wait->completion;
}

static bool is_done(void *wait) {
    return ((const struct model_wait *)wait)->is_done;
}

int model_finish(struct model *model, struct model_wait *wait) {
    ck_assert(sim_run_until(model->sim, is_done, wait, PATIENCE_US));
    return wait->rc;
}

bool model_log_merge(struct model *model, struct merge_entry *entry) {
    struct bytes payload = entry->payload;
    payload.data = arena_copy(&model->arena, payload.data, payload.size);
    if (payload.size > 0)
        append(model, (struct model_entry){MERGE, .merge = payload});
    arena_release(&entry->arena);
    *entry = (struct merge_entry){0};
    return payload.size > 0;
}

void model_merge_all(struct model *model) {
    for (uint32_t round = 0; store_wants_merge(model->store); round++) {
        struct merge_entry entry = {0};
        struct model_wait wait;
        ck_assert_msg(round < 1000, "merging does not end");
        store_build_merge(model->store, &entry, model_start(&wait));
        ck_assert_msg(model_finish(model, &wait) == 0, "%s", wait.err.message);
        ck_assert(model_log_merge(model, &entry));
    }
}

void model_start_flush(struct model *model, struct model_wait *wait) {
    const char *section = arena_format(&model->arena, "%u", model->log.count);
    struct saved_state state = {model->log.count, {(const uint8_t *)section, strlen(section) + 1}};
    store_flush(model->store, &state, model_start(wait));
}

void model_flush(struct model *model) {
    struct model_wait wait;
    model_start_flush(model, &wait);
    ck_assert_msg(model_finish(model, &wait) == 0, "%s", wait.err.message);
}

/* ---- Reading ---- */

struct read_point model_point(const struct model *model, uint64_t timestamp,
                              const struct model_txn *txn) {
    return (struct read_point){timestamp, model->log.count, txn ? txn->id : 0};
}

int64_t *model_expect(const struct model *model, const struct read_point *point,
                      struct arena *arena) {
    int64_t *values = arena_take(arena, model->key_count * sizeof *values);
    for (uint32_t key = 0; key < model->key_count; key++)
        values[key] = value_at(model, key, point);
    return values;
}

struct pinned_table *model_pin(struct model *model, const struct read_point *point) {
    struct error err;
    struct pinned_table *pin = NULL;
    EXPECT_OK(store_pin(model->store, MODEL_STORE_ID, point, &pin, &err));
    return pin;
}

static void read_unit(struct unit_reader *reader, const struct unit *unit, int64_t *found) {
    struct error err;
    const uint8_t *visible = NULL;
    struct vector columns[WIDTH];
    EXPECT_OK(unit_reader_open(reader, unit, &visible, &err));
    for (uint32_t column = 0; column < WIDTH; column++)
        EXPECT_OK(unit_reader_column(reader, column, &columns[column], &err));
    for (uint32_t row = 0; row < unit->row_count; row++) {
        if (visible && !visible[row])
            continue;
        uint32_t key = (uint32_t)vector_get(&columns[COLUMN_KEY], row).integer;
        int64_t value = (int64_t)vector_get(&columns[COLUMN_VALUE], row).integer;
        struct value note = vector_get(&columns[COLUMN_NOTE], row), right = note_for(value);
        if (found[key] != DELETED || key % MODEL_FRAGMENTS != unit->fragment ||
            note.is_null != right.is_null || !text_equal(&note.text, &right.text))
            ck_abort_msg("key %u is seen twice, or its row is wrong", key);
        found[key] = value;
    }
}

void model_check_scan(struct model *model, const struct pinned_table *pin,
                      const int64_t *expected) {
    struct id_list columns = {.items = (uint32_t[]){0, 1, 2}, .count = WIDTH};
    struct unit_reader *reader = unit_reader_create(model->store, pin, &columns);
    int64_t *found = NEW_ARRAY(int64_t, model->key_count);
    for (uint32_t key = 0; key < model->key_count; key++)
        found[key] = DELETED;
    for (uint32_t i = 0; i < pin->unit_count; i++)
        read_unit(reader, &pin->units[i], found);
    for (uint32_t key = 0; key < model->key_count; key++)
        if (found[key] != expected[key])
            ck_abort_msg("at index %u a scan gives key %u the value %" PRId64 ", not %" PRId64,
                         model->log.count, key, found[key], expected[key]);
    unit_reader_destroy(reader);
    free(found);
}

int model_check_lookup(struct model *model, const struct read_point *point, uint32_t key,
                       int64_t expected, struct error *err) {
    int rc = 0;
    struct buffer key_room = {0}, row_room = {0};
    struct row_key row_key = key_for(key, &key_room);
    struct found_row found;
    struct model_wait wait;
    do {
        TRY(store_lookup(model->store, &row_key, point, model_start(&wait), &found, err));
        if (found.is_parked && model_finish(model, &wait) != 0) {
            *err = wait.err;
            TRY(-1);
        }
    } while (found.is_parked);
    if (key_compare(found.row, row_for(key, expected, &row_room)) != 0)
        ck_abort_msg("at index %u a look-up of key %u is wrong", model->log.count, key);
out:
    buffer_release(&key_room);
    buffer_release(&row_room);
    return rc;
}

void model_check(struct model *model, uint64_t timestamp, const struct model_txn *txn) {
    struct error err;
    struct arena arena = {0};
    struct read_point point = model_point(model, timestamp, txn);
    const int64_t *expected = model_expect(model, &point, &arena);
    for (uint32_t i = 0; i < LOOKUPS_PER_CHECK; i++) {
        uint32_t key = (uint32_t)random_below(&model->random, model->key_count);
        EXPECT_OK(model_check_lookup(model, &point, key, expected[key], &err));
    }
    struct pinned_table *pin = model_pin(model, &point);
    model_check_scan(model, pin, expected);
    store_unpin(model->store, pin);
    arena_release(&arena);
}

struct name_list model_files(struct model *model, const char *suffix) {
    struct error err;
    struct name_list all, names = {0};
    EXPECT_OK(disk_list(model->disk, &model->arena, &all, &err));
    ARRAY_FOR_EACH (name, &all)
        if (strcmp(strchr(*name, '.'), suffix) == 0)
            ARRAY_PUSH(&model->arena, &names, *name);
    return names;
}
