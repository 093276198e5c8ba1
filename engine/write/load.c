#include "engine/write/load.h"

#include <stdlib.h>

#include "base/hash.h"
#include "engine/write/changer.h"
#include "engine/write/unique_table.h"
#include "storage/scan.h"
#include "storage/segment_writer.h"
#include "types/hashing.h"

/* Fewer rows than this are not worth a file in each fragment. */
#define BULK_ROWS 4096
/* A load's rows take up to this part of the module's budget, and at most this size. */
#define MEMORY_SHARE_DIVISOR 3
#define MAX_MEMORY_SIZE ((size_t)768 << 20)
/* The part of that which is left for the rows that are being sealed. */
#define SEALING_DIVISOR 8

struct fragment_load {
    struct fragment_rows *rows; /* Or NULL. */
    uint64_t next_id, end_id;   /* Leased for its row ids. */
};

struct table_load {
    const struct row_form *form;
    struct fragment_load *fragments;
};

struct load {
    const struct write_context *context;
    const struct write_target *target;
    uint32_t fragment_count;
    struct arena arena, scratch;

    struct fragment_rows *first_rows; /* Held until it is known whether the load is in bulk. */

    struct sealer *sealer;     /* Set once it is. */
    struct table_load *tables; /* The target, then its hidden tables. */
    uint32_t table_count;
    size_t memory_size;
    atomic_size_t held_size; /* Of rows that are not yet being sealed. */
    uint64_t dealt_rows;     /* Counts on from a random fragment. */
};

/* Some rows of a batch, in the order of their fragments. */
struct routing {
    uint32_t *rows;
    uint32_t *ends; /* For each fragment, in rows. */
};

struct load *load_create(const struct write_context *context, const struct write_target *target) {
    struct load *load = NEW(struct load);
    load->context = context;
    load->target = target;
    load->fragment_count = context->map->fragment_count;
    load->scratch.budget = context->budget;
    load->first_rows = fragment_rows_create(&target->form, 0, context->budget);
    load->memory_size = MAX_MEMORY_SIZE;
    for (const struct budget *budget = context->budget; budget; budget = budget->parent)
        load->memory_size = MIN(load->memory_size, budget->limit / MEMORY_SHARE_DIVISOR);
    return load;
}

void load_destroy(struct load *load) {
    if (!load)
        return;
    sealer_destroy(load->sealer);
    fragment_rows_destroy(load->first_rows);
    for (uint32_t i = 0; i < load->table_count; i++)
        for (uint32_t fragment = 0; fragment < load->fragment_count; fragment++)
            fragment_rows_destroy(load->tables[i].fragments[fragment].rows);
    arena_release(&load->scratch);
    arena_release(&load->arena);
    free(load);
}

static void seal_fragment(struct load *load, struct fragment_load *fragment) {
    load->held_size -= fragment->rows->size;
    sealer_submit(load->sealer, fragment->rows);
    fragment->rows = NULL;
}

static struct fragment_load *largest_fragment(struct load *load) {
    struct fragment_load *largest = NULL;
    for (uint32_t i = 0; i < load->table_count; i++) {
        for (uint32_t number = 0; number < load->fragment_count; number++) {
            struct fragment_load *fragment = &load->tables[i].fragments[number];
            if (fragment->rows && (!largest || fragment->rows->size > largest->rows->size))
                largest = fragment;
        }
    }
    return largest;
}

static void seal_down_to(struct load *load, size_t size) {
    struct fragment_load *largest;
    while (load->held_size > size && (largest = largest_fragment(load)))
        seal_fragment(load, largest);
}

static int append_to_fragment(struct load *load, struct table_load *table, uint32_t number,
                              const struct vector *columns, const uint32_t *rows, uint32_t count,
                              struct error *err) {
    struct fragment_load *fragment = &table->fragments[number];
    for (uint32_t done = 0, part; done < count; done += part) {
        if (!fragment->rows)
            fragment->rows = fragment_rows_create(table->form, number, load->context->budget);
        struct fragment_rows *held = fragment->rows;
        part = MIN(count - done, SEGMENT_MAX_ROWS - held->count);
        size_t size = 0;
        for (uint32_t i = 0; i < table->form->column_count; i++) {
            PROPAGATE(builder_append(&held->columns[i], &columns[i], rows + done, part, err));
            size += builder_size(&held->columns[i]);
        }
        load->held_size += size - held->size;
        held->size = size;
        held->count += part;
        if (held->count == SEGMENT_MAX_ROWS)
            seal_fragment(load, fragment);
    }
    return 0;
}

static void choose_fragments(struct load *load, const struct table_def *table,
                             const struct vector *columns, uint32_t count, uint32_t *out) {
    const struct id_list *key = &table->fragment_key;
    if (key->count == 0) {
        for (uint32_t row = 0; row < count; row++)
            out[row] = (uint32_t)(load->dealt_rows++ / UNIT_ROWS) & (load->fragment_count - 1);
        return;
    }
    struct vector *keys = ARENA_ARRAY(&load->scratch, struct vector, key->count);
    for (uint32_t i = 0; i < key->count; i++)
        keys[i] = columns[key->items[i]];
    vectors_fragments(keys, key->count, count, load->fragment_count, out);
}

/* A row with a NULL in its key, which only a hidden table is offered, is left out. */
static struct routing route(struct load *load, const struct row_form *form,
                            const struct vector *columns, uint32_t count) {
    uint32_t fragments[VECTOR_ROWS], nowhere = load->fragment_count;
    choose_fragments(load, form->table, columns, count, fragments);
    ARRAY_FOR_EACH (key, &form->table->key)
        for (uint32_t row = 0; columns[*key].nulls && row < count; row++)
            fragments[row] = vector_is_null(&columns[*key], row) ? nowhere : fragments[row];

    struct routing routing = {.rows = arena_take(&load->scratch, count * sizeof(uint32_t)),
                              .ends = ARENA_ARRAY(&load->scratch, uint32_t, nowhere + 2)};
    for (uint32_t row = 0; row < count; row++)
        routing.ends[fragments[row] + 1]++;
    for (uint32_t fragment = 1; fragment <= nowhere; fragment++)
        routing.ends[fragment] += routing.ends[fragment - 1];
    for (uint32_t row = 0; row < count; row++)
        routing.rows[routing.ends[fragments[row]]++] = row;
    return routing;
}

/* Ids that rise by one through a fragment's rows need no sorting, and almost no space. */
static int assign_row_ids(struct load *load, struct fragment_load *fragment, uint32_t number,
                          const uint32_t *rows, uint32_t count, int64_t *ids, struct error *err) {
    for (uint32_t i = 0; i < count; i++) {
        if (fragment->next_id == fragment->end_id) {
            PROPAGATE(txn_new_ids(load->context->txn_service, ID_DATA, SEGMENT_MAX_ROWS,
                                  &fragment->next_id, err));
            fragment->end_id = fragment->next_id + SEGMENT_MAX_ROWS;
        }
        ids[rows[i]] = row_id_of(number, fragment->next_id++);
    }
    return 0;
}

/* columns has room for the row ids, which are filled in. */
static int add_to_table(struct load *load, struct table_load *table, struct vector *columns,
                        uint32_t count, struct error *err) {
    const struct row_form *form = table->form;
    struct vector *ids = &columns[form->visible_count];
    if (form->has_row_id)
        *ids = vector_allocate(TYPE_INT8, LAYOUT_I64, count, &load->scratch);
    struct routing routing = route(load, form, columns, count);
    for (uint32_t number = 0, start = 0; number < load->fragment_count; number++) {
        const uint32_t *rows = routing.rows + start;
        uint32_t part = routing.ends[number] - start;
        if (form->has_row_id)
            PROPAGATE(assign_row_ids(load, &table->fragments[number], number, rows, part,
                                     ids->values, err));
        PROPAGATE(append_to_fragment(load, table, number, columns, rows, part, err));
        start += part;
    }
    return 0;
}

static int add_in_bulk(struct load *load, const struct vector *visible, uint32_t count,
                       struct error *err) {
    const struct write_target *target = load->target;
    arena_reset(&load->scratch);
    struct vector *columns = ARENA_ARRAY(&load->scratch, struct vector, target->form.column_count);
    for (uint32_t i = 0; i < target->form.visible_count; i++)
        columns[i] = visible[i];
    PROPAGATE(add_to_table(load, &load->tables[0], columns, count, err));

    for (uint32_t i = 0; i < target->uniques.count; i++) {
        const struct unique_target *unique = &target->uniques.items[i];
        uint32_t width = unique->form.column_count;
        struct vector *entries = ARENA_ARRAY(&load->scratch, struct vector, width);
        for (uint32_t column = 0; column < width; column++)
            entries[column] =
                columns[unique_table_source(target->form.table, unique->unique, column)];
        PROPAGATE(add_to_table(load, &load->tables[1 + i], entries, count, err));
    }
    seal_down_to(load, load->memory_size - load->memory_size / SEALING_DIVISOR);
    return 0;
}

/* The held rows from start on. */
static const struct vector *first_columns(struct load *load, uint32_t start) {
    uint32_t count = load->target->form.visible_count;
    struct vector *columns = ARENA_ARRAY(&load->arena, struct vector, count);
    for (uint32_t i = 0; i < count; i++)
        columns[i] = vector_slice(&load->first_rows->columns[i].vector, start);
    return columns;
}

int load_begin_bulk(struct load *load, struct error *err) {
    const struct write_context *context = load->context;
    const struct write_target *target = load->target;
    if (load->sealer)
        return 0;
    bool has_keys = !target->form.has_row_id || target->uniques.count > 0;
    PROPAGATE(txn_lock_table(context->txn, target->form.table,
                             has_keys ? LOCK_SHARED_INTENT_EXCLUSIVE : LOCK_INTENT_EXCLUSIVE, err));
    uint64_t seed;
    PROPAGATE(txn_new_ids(context->txn_service, ID_DATA, 1, &seed, err));
    load->dealt_rows = hash_mix(seed) % load->fragment_count * UNIT_ROWS;

    load->sealer = sealer_create(context);
    load->table_count = 1 + target->uniques.count;
    load->tables = ARENA_ARRAY(&load->arena, struct table_load, load->table_count);
    for (uint32_t i = 0; i < load->table_count; i++)
        load->tables[i] = (struct table_load){
            .form = i == 0 ? &target->form : &target->uniques.items[i - 1].form,
            .fragments = ARENA_ARRAY(&load->arena, struct fragment_load, load->fragment_count)};

    for (uint32_t start = 0, count = load->first_rows->count; start < count; start += VECTOR_ROWS)
        PROPAGATE(
            add_in_bulk(load, first_columns(load, start), MIN(count - start, VECTOR_ROWS), err));
    fragment_rows_destroy(load->first_rows);
    load->first_rows = NULL;
    return 0;
}

int load_add(struct load *load, const struct vector *columns, uint32_t count, struct error *err) {
    if (load->sealer)
        return count > 0 ? add_in_bulk(load, columns, count, err) : 0;
    struct fragment_rows *held = load->first_rows;
    for (uint32_t i = 0; i < held->form->visible_count; i++)
        PROPAGATE(builder_append(&held->columns[i], &columns[i], NULL, count, err));
    held->count += count;
    return held->count > BULK_ROWS ? load_begin_bulk(load, err) : 0;
}

int load_wait_for_room(struct load *load, struct error *err) {
    if (!load->sealer)
        return 0;
    size_t held_size = load->held_size;
    return sealer_wait_for_room(load->sealer, load->memory_size - MIN(held_size, load->memory_size),
                                err);
}

static int insert_first_rows(struct load *load, struct error *err) {
    int rc = 0;
    const struct row_form *form = &load->target->form;
    struct changer *changer = changer_create(load->context, load->target, (struct send_options){0});
    const struct vector *columns = first_columns(load, 0);
    struct value *values = ARENA_ARRAY(&load->arena, struct value, form->column_count);
    for (uint32_t row = 0; row < load->first_rows->count; row++) {
        vectors_get_row(columns, form->visible_count, row, values);
        TRY(changer_insert(changer, values, err));
    }
    TRY(changer_finish(changer, err));
out:
    changer_destroy(changer);
    return rc;
}

int load_finish(struct load *load, struct loaded_keys_list *unproven, struct error *err) {
    *unproven = (struct loaded_keys_list){0};
    if (!load->sealer)
        return insert_first_rows(load, err);
    seal_down_to(load, 0);
    PROPAGATE(sealer_finish(load->sealer, err));
    for (uint32_t i = 0; i < load->table_count; i++) {
        const struct row_form *form = load->tables[i].form;
        struct loaded_keys keys = sealer_keys(load->sealer, form->table);
        if (!form->has_row_id && keys.row_count > 0)
            ARRAY_PUSH(&load->arena, unproven, keys);
    }
    return 0;
}
