#include "engine/write/loader.h"

#include <stdlib.h>

#include "base/hash.h"
#include "engine/write/changer.h"
#include "storage/scan.h"
#include "storage/segment_writer.h"
#include "types/hashing.h"

/* Fewer rows than this are not worth a file in each fragment, unless they fill this part of the
 * module's budget. */
#define BULK_ROWS 4096
#define BULK_SHARE_DIVISOR 16
/* The rows of all loads take up to this part of the module's budget, and those of one at most this
 * size: touching more fresh memory costs more than larger segments save. */
#define MEMORY_SHARE_DIVISOR 3
#define MAX_MEMORY_SIZE ((size_t)256 << 20)
/* The part of that which is left for the rows that are being sealed. */
#define SEALING_DIVISOR 8
/* Wide rows end a segment before its first unit is whole, since a unit is read all at once. */
#define WIDE_UNIT_SIZE (8 << 20)

struct fragment_load {
    struct fragment_rows *rows; /* Or NULL. */
    uint64_t next_id, end_id;   /* Leased for its row ids. */
};

struct table_load {
    const struct row_form *form;
    struct fragment_load *fragments;
};

struct loader {
    const struct write_context *context;
    const struct write_target *target;
    uint32_t fragment_count;
    struct arena arena, scratch;

    struct fragment_rows *first_rows; /* Held until it is known whether the load is in bulk. */

    struct sealer *sealer;     /* Set once it is. */
    struct table_load *tables; /* The target, then its hidden tables. */
    uint32_t table_count;
    atomic_size_t held_size; /* Of rows that are not yet being sealed. */
    uint64_t dealt_rows;     /* Counts on from a random fragment. */
};

/* Some rows of a batch, in the order of their fragments. */
struct routing {
    uint32_t *rows;
    uint32_t *ends; /* For each fragment, in rows. */
};

struct loader *loader_create(const struct write_context *context,
                             const struct write_target *target) {
    struct loader *loader = NEW(struct loader);
    loader->context = context;
    loader->target = target;
    loader->fragment_count = context->map->fragment_count;
    loader->scratch.budget = context->budget;
    loader->first_rows = fragment_rows_create(&target->form, 0, context->budget);
    return loader;
}

void loader_destroy(struct loader *loader) {
    if (!loader)
        return;
    *loader->context->load_count -= loader->sealer != NULL;
    sealer_destroy(loader->sealer);
    fragment_rows_destroy(loader->first_rows);
    for (uint32_t i = 0; i < loader->table_count; i++)
        for (uint32_t fragment = 0; fragment < loader->fragment_count; fragment++)
            fragment_rows_destroy(loader->tables[i].fragments[fragment].rows);
    arena_release(&loader->scratch);
    arena_release(&loader->arena);
    free(loader);
}

static size_t memory_share(const struct loader *loader) {
    const struct write_context *context = loader->context;
    size_t share = context->budget->limit / MEMORY_SHARE_DIVISOR / *context->load_count;
    return MIN(share, MAX_MEMORY_SIZE);
}

static void seal_fragment(struct loader *loader, struct fragment_load *fragment) {
    loader->held_size -= fragment->rows->size;
    sealer_submit(loader->sealer, fragment->rows);
    fragment->rows = NULL;
}

static struct fragment_load *largest_fragment(struct loader *loader) {
    struct fragment_load *largest = NULL;
    for (uint32_t i = 0; i < loader->table_count; i++) {
        for (uint32_t number = 0; number < loader->fragment_count; number++) {
            struct fragment_load *fragment = &loader->tables[i].fragments[number];
            if (fragment->rows && (!largest || fragment->rows->size > largest->rows->size))
                largest = fragment;
        }
    }
    return largest;
}

static void seal_down_to(struct loader *loader, size_t size) {
    struct fragment_load *largest;
    while (loader->held_size > size && (largest = largest_fragment(loader)))
        seal_fragment(loader, largest);
}

/* Whole units scan best, so a fragment that has just filled one goes before memory forces it to. */
static bool is_ripe(const struct loader *loader, const struct fragment_rows *rows) {
    if (rows->count < UNIT_ROWS && rows->size > WIDE_UNIT_SIZE)
        return true;
    if (rows->count % UNIT_ROWS != 0)
        return false;
    size_t held_size = loader->held_size;
    return rows->count == SEGMENT_MAX_ROWS || (held_size > memory_share(loader) / 2 &&
                                               rows->size > held_size / loader->fragment_count);
}

static int append_to_fragment(struct loader *loader, struct table_load *table, uint32_t number,
                              const struct vector *columns, const uint32_t *rows, uint32_t count,
                              struct error *err) {
    struct fragment_load *fragment = &table->fragments[number];
    for (uint32_t done = 0, part; done < count; done += part) {
        if (!fragment->rows)
            fragment->rows = fragment_rows_create(table->form, number, loader->context->budget);
        struct fragment_rows *held = fragment->rows;
        part = MIN(count - done, UNIT_ROWS - held->count % UNIT_ROWS);
        size_t size = 0;
        for (uint32_t i = 0; i < table->form->column_count; i++) {
            PROPAGATE(builder_append(&held->columns[i], &columns[i], rows + done, part, err));
            size += builder_size(&held->columns[i]);
        }
        loader->held_size += size - held->size;
        held->size = size;
        held->count += part;
        if (is_ripe(loader, held))
            seal_fragment(loader, fragment);
    }
    return 0;
}

static void choose_fragments(struct loader *loader, const struct row_form *form,
                             const struct vector *columns, uint32_t count, uint32_t *out) {
    const struct id_list *key = &form->table->fragment_key;
    if (form->row_id >= 0 && !form->has_row_id) {
        for (uint32_t row = 0; row < count; row++)
            out[row] = (uint32_t)(vector_get(&columns[form->row_id], row).integer >>
                                  ROW_ID_FRAGMENT_SHIFT);
        return;
    }
    if (key->count == 0) {
        for (uint32_t row = 0; row < count; row++)
            out[row] = (uint32_t)(loader->dealt_rows++ / UNIT_ROWS) & (loader->fragment_count - 1);
        return;
    }
    struct vector *keys = ARENA_ARRAY(&loader->scratch, struct vector, key->count);
    for (uint32_t i = 0; i < key->count; i++)
        keys[i] = columns[key->items[i]];
    vectors_fragments(keys, key->count, count, loader->fragment_count, out);
}

/* A row with a NULL in its key, which only a hidden table is offered, is left out. */
static struct routing route(struct loader *loader, const struct row_form *form,
                            const struct vector *columns, uint32_t count) {
    uint32_t fragments[VECTOR_ROWS], nowhere = loader->fragment_count;
    choose_fragments(loader, form, columns, count, fragments);
    ARRAY_FOR_EACH (key, &form->table->key)
        for (uint32_t row = 0; columns[*key].nulls && row < count; row++)
            fragments[row] = vector_is_null(&columns[*key], row) ? nowhere : fragments[row];

    struct routing routing = {.rows = arena_take(&loader->scratch, count * sizeof(uint32_t)),
                              .ends = ARENA_ARRAY(&loader->scratch, uint32_t, nowhere + 2)};
    for (uint32_t row = 0; row < count; row++)
        routing.ends[fragments[row] + 1]++;
    for (uint32_t fragment = 1; fragment <= nowhere; fragment++)
        routing.ends[fragment] += routing.ends[fragment - 1];
    for (uint32_t row = 0; row < count; row++)
        routing.rows[routing.ends[fragments[row]]++] = row;
    return routing;
}

/* Ids that rise by one through a fragment's rows need no sorting, and almost no space. */
static int assign_row_ids(struct loader *loader, struct fragment_load *fragment, uint32_t number,
                          const uint32_t *rows, uint32_t count, int64_t *ids, struct error *err) {
    for (uint32_t i = 0; i < count; i++) {
        if (fragment->next_id == fragment->end_id) {
            PROPAGATE(txn_new_ids(loader->context->txn_service, ID_DATA, SEGMENT_MAX_ROWS,
                                  &fragment->next_id, err));
            fragment->end_id = fragment->next_id + SEGMENT_MAX_ROWS;
        }
        ids[rows[i]] = row_id_of(number, fragment->next_id++);
    }
    return 0;
}

/* Fills in the row ids. */
static int add_to_table(struct loader *loader, struct table_load *table, struct vector *columns,
                        uint32_t count, struct error *err) {
    const struct row_form *form = table->form;
    if (form->has_row_id)
        columns[form->row_id] = vector_allocate(TYPE_INT8, LAYOUT_I64, count, &loader->scratch);
    struct routing routing = route(loader, form, columns, count);
    for (uint32_t number = 0, start = 0; number < loader->fragment_count; number++) {
        const uint32_t *rows = routing.rows + start;
        uint32_t part = routing.ends[number] - start;
        if (form->has_row_id)
            PROPAGATE(assign_row_ids(loader, &table->fragments[number], number, rows, part,
                                     columns[form->row_id].values, err));
        PROPAGATE(append_to_fragment(loader, table, number, columns, rows, part, err));
        start += part;
    }
    return 0;
}

static int add_in_bulk(struct loader *loader, const struct vector *given, uint32_t count,
                       struct error *err) {
    const struct write_target *target = loader->target;
    arena_reset(&loader->scratch);
    struct vector *columns =
        ARENA_ARRAY(&loader->scratch, struct vector, target->form.column_count);
    for (uint32_t i = 0; i < target->form.column_count; i++)
        columns[i] = given[i];
    if (target->references)
        PROPAGATE(reference_log_note_columns(target->references, columns, count, err));
    PROPAGATE(add_to_table(loader, &loader->tables[0], columns, count, err));

    for (uint32_t i = 0; i < target->indexes.count; i++) {
        const struct index_target *index = &target->indexes.items[i];
        struct vector *entries = ARENA_ARRAY(&loader->scratch, struct vector, index->sources.count);
        PROPAGATE(index_entries(index, columns, target->form.column_count, count,
                                loader->context->query_options.isa, &loader->scratch, entries,
                                err));
        PROPAGATE(add_to_table(loader, &loader->tables[1 + i], entries, count, err));
    }
    size_t share = memory_share(loader);
    seal_down_to(loader, share - share / SEALING_DIVISOR);
    return 0;
}

/* The held rows from start on. */
static const struct vector *first_columns(struct loader *loader, uint32_t start) {
    uint32_t count = loader->target->form.column_count;
    struct vector *columns = ARENA_ARRAY(&loader->arena, struct vector, count);
    for (uint32_t i = 0; i < count; i++)
        columns[i] = vector_slice(&loader->first_rows->columns[i].vector, start);
    return columns;
}

int loader_begin_bulk(struct loader *loader, struct error *err) {
    const struct write_context *context = loader->context;
    const struct write_target *target = loader->target;
    if (loader->sealer)
        return 0;
    bool has_keys = !target->form.has_row_id;
    ARRAY_FOR_EACH (index, &target->indexes)
        has_keys |= index->index->is_unique;
    PROPAGATE(txn_lock_table(context->txn, target->form.table,
                             has_keys ? LOCK_EXCLUSIVE : LOCK_INTENT_EXCLUSIVE, err));
    uint64_t seed;
    PROPAGATE(txn_new_ids(context->txn_service, ID_DATA, 1, &seed, err));
    loader->dealt_rows = hash_mix(seed) % loader->fragment_count * UNIT_ROWS;

    loader->sealer = sealer_create(context);
    ++*context->load_count;
    loader->table_count = 1 + target->indexes.count;
    loader->tables = ARENA_ARRAY(&loader->arena, struct table_load, loader->table_count);
    for (uint32_t i = 0; i < loader->table_count; i++)
        loader->tables[i] = (struct table_load){
            .form = i == 0 ? &target->form : &target->indexes.items[i - 1].form,
            .fragments = ARENA_ARRAY(&loader->arena, struct fragment_load, loader->fragment_count)};

    for (uint32_t start = 0, count = loader->first_rows->count; start < count; start += VECTOR_ROWS)
        PROPAGATE(add_in_bulk(loader, first_columns(loader, start), MIN(count - start, VECTOR_ROWS),
                              err));
    fragment_rows_destroy(loader->first_rows);
    loader->first_rows = NULL;
    return 0;
}

int loader_add(struct loader *loader, const struct vector *columns, uint32_t count,
               struct error *err) {
    if (loader->sealer)
        return count > 0 ? add_in_bulk(loader, columns, count, err) : 0;
    struct fragment_rows *held = loader->first_rows;
    size_t size = 0;
    for (uint32_t i = 0; i < held->form->column_count; i++) {
        PROPAGATE(builder_append(&held->columns[i], &columns[i], NULL, count, err));
        size += builder_size(&held->columns[i]);
    }
    held->count += count;
    return held->count > BULK_ROWS || size > loader->context->budget->limit / BULK_SHARE_DIVISOR
               ? loader_begin_bulk(loader, err)
               : 0;
}

int loader_wait_for_room(struct loader *loader, struct error *err) {
    if (!loader->sealer)
        return 0;
    size_t held_size = loader->held_size, share = memory_share(loader);
    return sealer_wait_for_room(loader->sealer, share - MIN(held_size, share), err);
}

static int insert_first_rows(struct loader *loader, struct error *err) {
    int rc = 0;
    const struct row_form *form = &loader->target->form;
    struct changer *changer =
        changer_create(loader->context, loader->target, (struct send_options){0});
    const struct vector *columns = first_columns(loader, 0);
    struct value *values = ARENA_ARRAY(&loader->arena, struct value, form->column_count);
    for (uint32_t row = 0; row < loader->first_rows->count; row++) {
        vectors_get_row(columns, form->column_count, row, values);
        TRY(changer_insert(changer, values, err));
    }
    TRY(changer_finish(changer, err));
out:
    changer_destroy(changer);
    return rc;
}

int loader_finish(struct loader *loader, struct loaded_keys_list *unproven, struct error *err) {
    *unproven = (struct loaded_keys_list){0};
    if (!loader->sealer)
        return insert_first_rows(loader, err);
    seal_down_to(loader, 0);
    PROPAGATE(sealer_finish(loader->sealer, err));
    for (uint32_t i = 0; i < loader->table_count; i++) {
        const struct row_form *form = loader->tables[i].form;
        struct loaded_keys keys = sealer_keys(loader->sealer, form->table);
        bool is_unique =
            i == 0 ? form->row_id < 0 : loader->target->indexes.items[i - 1].index->is_unique;
        if (is_unique && keys.row_count > 0)
            ARRAY_PUSH(&loader->arena, unproven, keys);
    }
    return 0;
}
