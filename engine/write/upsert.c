#include "engine/write/upsert.h"

#include <stdlib.h>

#include "engine/expr/pace.h"
#include "engine/write/changer.h"
#include "engine/write/key_set.h"

#define NO_OPERATION UINT32_MAX
/* Rows are fetched this many at first, and then by the size of those that were found. */
#define FIRST_PACE 128

struct arbiter {
    const struct index_target *hidden; /* NULL if the table's own key is the arbiter. */
    struct row_queue locks;            /* In its hidden table, or else in the table itself. */
    uint32_t *operations; /* For each row of the batch; none if it has a NULL in the key. */
    struct key_set written;
};

struct upsert {
    const struct write_target *target;
    const struct conflict_clause *clause;
    struct row_listener listener;
    struct changer *changer;
    struct arena arena, scratch;
    struct arbiter *arbiters;
    struct row_queue owners; /* Locks on the rows that a hidden table names. */
    /* The row that was found and the proposed row, as struct row_update numbers them. */
    struct value *found, *proposed;
    struct value *updated, *entry;
    struct buffer key;
    uint32_t pace;
};

struct upsert *upsert_create(const struct write_context *context, const struct write_target *target,
                             const struct conflict_clause *clause, struct row_listener listener) {
    struct upsert *upsert = NEW(struct upsert);
    struct arena *arena = &upsert->arena;
    size_t width = target->form.column_count;
    *upsert = (struct upsert){.target = target,
                              .clause = clause,
                              .listener = listener,
                              .changer = changer_create(context, target, (struct send_options){0}),
                              .scratch.budget = context->budget,
                              .owners = row_queue_of(context, &target->form),
                              .pace = FIRST_PACE};
    upsert->found = ARENA_ARRAY(arena, struct value, 2 * width);
    upsert->proposed = upsert->found + width;
    upsert->updated = ARENA_ARRAY(arena, struct value, width);
    upsert->entry = ARENA_ARRAY(arena, struct value, MAX_INDEX_PARTS + width);
    upsert->arbiters = ARENA_ARRAY(arena, struct arbiter, clause->arbiters.count);
    for (uint32_t i = 0; i < clause->arbiters.count; i++) {
        const struct index_target *hidden = target_index(target, clause->arbiters.items[i]);
        upsert->arbiters[i] =
            (struct arbiter){.hidden = hidden,
                             .locks = row_queue_of(context, hidden ? &hidden->form : &target->form),
                             .operations = arena_take(arena, VECTOR_ROWS * sizeof(uint32_t)),
                             .written.arena.budget = context->budget};
    }
    return upsert;
}

void upsert_destroy(struct upsert *upsert) {
    if (!upsert)
        return;
    for (uint32_t i = 0; i < upsert->clause->arbiters.count; i++) {
        row_queue_release(&upsert->arbiters[i].locks);
        key_set_release(&upsert->arbiters[i].written);
    }
    changer_destroy(upsert->changer);
    row_queue_release(&upsert->owners);
    buffer_release(&upsert->key);
    arena_release(&upsert->scratch);
    arena_release(&upsert->arena);
    free(upsert);
}

/* The row of the arbiter's own table that stands for this one, or NULL. */
static int find_entry(struct upsert *upsert, const struct arbiter *arbiter, const struct value *row,
                      const struct value **out, struct error *err) {
    bool exists = true;
    if (arbiter->hidden)
        PROPAGATE(index_entry(arbiter->hidden, row, &upsert->scratch, upsert->entry, &exists, err));
    *out = !exists ? NULL : arbiter->hidden ? upsert->entry : row;
    return 0;
}

static int fetch(struct row_queue *locks, struct error *err) {
    bool met_change = false;
    return row_queue_send(locks, (struct send_options){.wants_rows = true}, &met_change, err);
}

/* Replaces each entry that was found in a hidden table by the row that it names. */
static int fetch_owners(struct upsert *upsert, struct arbiter *arbiter, struct error *err) {
    const struct table_def *table = upsert->target->form.table;
    const struct row_form *form = arbiter->locks.form;
    row_queue_clear(&upsert->owners);
    ARRAY_FOR_EACH (operation, &arbiter->locks.operations) {
        if (!operation->latest.data)
            continue;
        PROPAGATE(row_form_decode(form, operation->latest, upsert->entry, err));
        const struct value *key = upsert->entry + form->column_count - table->key.count;
        ARRAY_FOR_EACH (column, &table->key)
            upsert->found[*column] = *key++;
        PROPAGATE(row_queue_add(&upsert->owners, ROW_LOCK_EXCLUSIVE, upsert->found, err));
    }
    PROPAGATE(fetch(&upsert->owners, err));
    const struct row_operation *owner = upsert->owners.operations.items;
    ARRAY_FOR_EACH (operation, &arbiter->locks.operations)
        if (operation->latest.data)
            operation->latest = (owner++)->latest;
    return 0;
}

static int lock_keys(struct upsert *upsert, struct arbiter *arbiter, const struct vector *columns,
                     uint32_t start, uint32_t end, struct error *err) {
    row_queue_clear(&arbiter->locks);
    for (uint32_t row = start; row < end; row++) {
        vectors_get_row(columns, upsert->target->form.column_count, row, upsert->proposed);
        const struct value *entry;
        PROPAGATE(find_entry(upsert, arbiter, upsert->proposed, &entry, err));
        arbiter->operations[row] = entry ? arbiter->locks.operations.count : NO_OPERATION;
        if (entry)
            PROPAGATE(row_queue_add(&arbiter->locks, ROW_LOCK_EXCLUSIVE, entry, err));
    }
    PROPAGATE(fetch(&arbiter->locks, err));
    bool needs_owners = upsert->clause->updates && arbiter->hidden;
    return needs_owners ? fetch_owners(upsert, arbiter, err) : 0;
}

static int note_written(struct upsert *upsert, const struct value *row, struct error *err) {
    for (uint32_t i = 0; i < upsert->clause->arbiters.count; i++) {
        struct arbiter *arbiter = &upsert->arbiters[i];
        const struct value *entry;
        PROPAGATE(find_entry(upsert, arbiter, row, &entry, err));
        if (!entry)
            continue;
        upsert->key.size = 0;
        row_form_key(arbiter->locks.form, entry, &upsert->key);
        PROPAGATE(buffer_check(&upsert->key, err));
        PROPAGATE(key_set_add(&arbiter->written, buffer_view(&upsert->key), err));
    }
    return upsert->listener.on_row(upsert->listener.context, row, err);
}

static int update_found(struct upsert *upsert, struct bytes found, struct error *err) {
    const struct write_target *target = upsert->target;
    const struct row_update *update = &upsert->clause->update;
    bool matches;
    PROPAGATE(row_form_decode(&target->form, found, upsert->found, err));
    PROPAGATE(row_update_matches(update, upsert->found, target->parameters, &upsert->scratch,
                                 &matches, err));
    if (!matches)
        return 0;
    PROPAGATE(
        row_update_apply(update, target, upsert->found, &upsert->scratch, upsert->updated, err));
    PROPAGATE(changer_update(upsert->changer, upsert->found, upsert->updated, err));
    return note_written(upsert, upsert->updated, err);
}

static int fail_second_change(struct error *err) {
    error_set(err, SQLSTATE_CARDINALITY_VIOLATION,
              "ON CONFLICT DO UPDATE command cannot affect row a second time");
    error_hint(err, "Ensure that no rows proposed for insertion within the same command have "
                    "duplicate constrained values.");
    return -1;
}

static int decide_row(struct upsert *upsert, uint32_t row, struct error *err) {
    const struct conflict_clause *clause = upsert->clause;
    for (uint32_t i = 0; i < clause->arbiters.count; i++) {
        const struct arbiter *arbiter = &upsert->arbiters[i];
        if (arbiter->operations[row] == NO_OPERATION)
            continue;
        const struct row_operation *lock =
            &arbiter->locks.operations.items[arbiter->operations[row]];
        if (key_set_has(&arbiter->written, lock->key))
            return clause->updates ? fail_second_change(err) : 0;
        if (lock->latest.data)
            return clause->updates ? update_found(upsert, lock->latest, err) : 0;
    }
    PROPAGATE(changer_insert(upsert->changer, upsert->proposed, err));
    return note_written(upsert, upsert->proposed, err);
}

int upsert_add(struct upsert *upsert, const struct vector *columns, uint32_t count,
               struct error *err) {
    const struct conflict_clause *clause = upsert->clause;
    /* An update that frees a key changes what the next row finds. */
    const struct index_target *hidden = clause->updates ? upsert->arbiters[0].hidden : NULL;
    bool frees_keys = row_update_assigns(
        &clause->update, hidden ? &hidden->reads : &upsert->target->form.table->key);
    frees_keys |= clause->updates && upsert->target->generated.count > 0;
    for (uint32_t start = 0, end; start < count; start = end) {
        end = MIN(start + (frees_keys ? 1 : upsert->pace), count);
        size_t found_size = 0;
        for (uint32_t i = 0; i < clause->arbiters.count; i++) {
            PROPAGATE(lock_keys(upsert, &upsert->arbiters[i], columns, start, end, err));
            ARRAY_FOR_EACH (lock, &upsert->arbiters[i].locks.operations)
                found_size += lock->latest.size;
        }
        upsert->pace = pace_adjusted(upsert->pace, end - start, found_size);
        for (uint32_t row = start; row < end; row++) {
            arena_reset(&upsert->scratch);
            vectors_get_row(columns, upsert->target->form.column_count, row, upsert->proposed);
            PROPAGATE(decide_row(upsert, row, err));
        }
        PROPAGATE(changer_finish(upsert->changer, err));
    }
    return 0;
}
