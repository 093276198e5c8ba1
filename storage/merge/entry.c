/* The log entry of merges: a version and the horizon, then for each its fragment, the ids and rows
 * of its inputs, and its outputs. Building it takes time; applying it only swaps runs. */
#include <stdlib.h>

#include "storage/merge/merge.h"
#include "storage/operation.h"
#include "storage/state/files.h"

#define MERGE_ENTRY_VERSION 1
#define MIN_OUTPUT_SIZE (1024 * 1024)
#define MAX_OUTPUT_SIZE (16 * 1024 * 1024)
#define OUTPUT_SHARE_DIVISOR 32
/* An output is held as columns that grow by doubling, and then as a file. */
#define COPIES_OF_OUTPUT 3

struct building {
    struct operation operation;
    struct arena arena;
    struct merge_list merges;
    uint32_t merges_written;
    struct merge_tools tools;
    struct merge_entry *entry;
    struct budget *budget;
};

static void merge_encode(struct buffer *out, const struct merge *merge) {
    buffer_varint(out, merge->store_id);
    buffer_varint(out, merge->fragment);
    buffer_varint(out, merge->inputs.count);
    ARRAY_FOR_EACH (input, &merge->inputs)
        buffer_varint(out, input->run->id);
    buffer_varint(out, merge->inputs.items[merge->inputs.count - 1].row_count);
    buffer_varint(out, merge->outputs.count);
    ARRAY_FOR_EACH (output, &merge->outputs) {
        segment_info_encode(out, &output->info);
        version_summary_encode(out, &output->versions);
        buffer_varint(out, output->stamp_ids.count);
        ARRAY_FOR_EACH (id, &output->stamp_ids)
            buffer_varint(out, *id);
    }
}

static int building_work(struct operation *operation) {
    struct building *building = (struct building *)operation;
    for (; building->merges_written < building->merges.count; building->merges_written++)
        PROPAGATE(merge_write(&building->merges.items[building->merges_written], &building->tools,
                              &operation->err));
    return 0;
}

static int building_finish(struct operation *operation, int rc) {
    struct building *building = (struct building *)operation;
    struct merge_entry *entry = building->entry;
    if (rc != 0 || building->merges.count == 0)
        return rc;
    struct buffer payload = {0};
    buffer_u8(&payload, MERGE_ENTRY_VERSION);
    buffer_varint(&payload, building->tools.horizon);
    ARRAY_FOR_EACH (merge, &building->merges) {
        merge_encode(&payload, merge);
        ARRAY_FOR_EACH (output, &merge->outputs) {
            struct file_name name = file_name_of(FILE_SEGMENT, output->info.file_id);
            ARRAY_PUSH(&entry->arena, &entry->files, arena_string(&entry->arena, name.text));
        }
    }
    entry->payload =
        (struct bytes){arena_copy(&entry->arena, payload.data, payload.size), payload.size};
    rc = buffer_check(&payload, &operation->err);
    buffer_release(&payload);
    return rc;
}

static void building_release(struct operation *operation) {
    struct building *building = (struct building *)operation;
    ARRAY_FOR_EACH (merge, &building->merges)
        ARRAY_FOR_EACH (input, &merge->inputs)
            run_release(input->run);
    budget_refund(building->budget, COPIES_OF_OUTPUT * building->tools.output_size);
    arena_release(&building->arena);
}

void store_build_merge(struct store *store, struct merge_entry *out,
                       struct completion *completion) {
    struct building *building = NEW(struct building);
    building->operation = (struct operation){.work = building_work,
                                             .finish = building_finish,
                                             .release = building_release,
                                             .completion = completion};
    building->entry = out;
    building->merges = merges_choose(store, &building->arena);
    ARRAY_FOR_EACH (merge, &building->merges)
        ARRAY_FOR_EACH (input, &merge->inputs)
            run_retain(input->run);
    size_t output_share = store->cache.capacity / OUTPUT_SHARE_DIVISOR;
    building->tools = (struct merge_tools){
        .disk = store->disk,
        .output_size = MAX(MIN(output_share, MAX_OUTPUT_SIZE), MIN_OUTPUT_SIZE),
        .access = &building->operation.access,
        .file_ids = {io_random(store->io)},
        .horizon = store->horizon,
        .arena = &building->arena,
    };
    /* It is never refused memory, since those who hold the rest may be waiting for it. */
    building->budget = store->budget;
    size_t reserve = COPIES_OF_OUTPUT * building->tools.output_size;
    if (budget_charge(store->budget, reserve, &(struct error){0}) != 0)
        budget_overdraw(store->budget, reserve);
    operation_submit(store, &building->operation);
}

/* One merge of an entry that is being applied. */
struct swap {
    struct table *table; /* NULL if its inputs are gone. */
    uint32_t fragment;
    struct run_list inputs;
    uint32_t last_input_rows;
    uint32_t position; /* Where the next new run goes. */
    struct hash_table stamps;
    struct arena arena;
};

struct input_stamp {
    struct hash_link by_id;
    struct stamp *stamp;
};

static void decode_inputs(struct store *store, struct reader *in, struct swap *swap) {
    swap->table = table_find(store, reader_varint(in));
    swap->fragment = reader_below(in, store->fragment_count);
    for (uint32_t left = reader_count(in); left > 0; left--) {
        uint64_t id = reader_varint(in);
        const struct run_list *runs = swap->table ? &swap->table->fragments[swap->fragment] : NULL;
        while (runs && swap->position < runs->count && runs->items[swap->position]->id != id)
            swap->position++;
        if (runs && swap->position < runs->count && run_is_live(runs->items[swap->position]))
            ARRAY_PUSH(&swap->arena, &swap->inputs, runs->items[swap->position++]);
        else
            swap->table = NULL;
    }
    swap->last_input_rows = reader_below(in, UINT32_MAX);
    in->failed |= swap->table && swap->inputs.count == 0;
}

static const struct run *last_input(const struct swap *swap) {
    ASSERT(swap->inputs.items);
    return swap->inputs.items[swap->inputs.count - 1];
}

static struct stamp *find_stamp(struct swap *swap, uint64_t id) {
    bool is_indexed = swap->stamps.count > 0;
    for (uint32_t i = 0; !is_indexed && i < swap->inputs.count; i++) {
        const struct run *run = swap->inputs.items[i];
        const struct stamp_list *stamps = run->delta ? &run->delta->stamps : &run->stamps;
        ARRAY_FOR_EACH (stamp, stamps) {
            struct input_stamp *known = ARENA_NEW(&swap->arena, struct input_stamp);
            known->stamp = *stamp;
            hash_table_insert(&swap->stamps, &known->by_id, (*stamp)->id);
        }
    }
    struct input_stamp *known = HASH_TABLE_FIND(&swap->stamps, id, struct input_stamp, by_id);
    return known ? known->stamp : NULL;
}

/* Returns the new run, or NULL if there is none. */
static struct run *add_output(struct store *store, uint64_t index, struct reader *in,
                              struct swap *swap) {
    struct segment_info info = segment_info_decode(in);
    struct version_summary versions = version_summary_decode(in);
    struct run *run = NULL;
    in->failed |= info.fragment != swap->fragment;
    if (in->failed)
        return NULL;
    if (swap->table) {
        run = table_add_segment(store, swap->table, &info, swap->position++, index);
        run->versions = versions;
        run_set_schema(run, last_input(swap)->schema);
    } else {
        file_use_end(file_use_begin(store, FILE_SEGMENT, info.file_id, index));
    }
    for (uint32_t left = reader_count(in); left > 0; left--) {
        uint64_t id = reader_varint(in);
        struct stamp *stamp = run ? find_stamp(swap, id) : NULL;
        in->failed |= run && !stamp;
        if (stamp)
            stamp_list_add(&run->stamps, stamp);
    }
    return run;
}

/* What was appended to the last input since the merge began moves to a new delta. */
static void keep_later_versions(struct store *store, uint64_t index, const struct swap *swap) {
    const struct run *last = last_input(swap);
    const struct delta *delta = last->delta;
    if (!delta || delta->count <= swap->last_input_rows)
        return;
    uint32_t position = swap->position;
    struct run *run = NULL;
    for (uint32_t i = swap->last_input_rows; i < delta->count; i++) {
        const struct version *version = delta_version(delta, i);
        if (!run || run->delta->is_closed) {
            run = table_add_delta(store, swap->table, swap->fragment, position++, index);
            run_set_schema(run, last->schema);
        }
        run_append(store, run, version->stamp, version_key(version), version_row(version));
    }
    run->delta->is_closed |= delta->is_closed;
}

static void apply_one(struct store *store, uint64_t index, struct reader *in) {
    struct swap swap = {0};
    decode_inputs(store, in, &swap);
    uint64_t group = store->last_id + 1;
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct run *run = add_output(store, index, in, &swap);
        if (run)
            run->group = group;
    }
    if (swap.table && !in->failed) {
        keep_later_versions(store, index, &swap);
        ARRAY_FOR_EACH (input, &swap.inputs)
            run_retire(store, swap.table, swap.fragment, *input, index);
    }
    hash_table_release(&swap.stamps);
    arena_release(&swap.arena);
}

void store_apply_merge(struct store *store, uint64_t index, struct bytes payload) {
    struct reader in = reader_of(payload);
    in.failed = reader_u8(&in) != MERGE_ENTRY_VERSION;
    store_set_horizon(store, reader_varint(&in));
    expire_retired_runs(store);
    while (in.left > 0 && !in.failed)
        apply_one(store, index, &in);
    if (in.failed) {
        struct error err;
        error_set(&err, SQLSTATE_DATA_CORRUPTED, "log entry %llu is a malformed merge",
                  (unsigned long long)index);
        io_halt(store->io, &err);
    }
}
