#include "engine/write/changer.h"

#include <stdlib.h>

#include "engine/write/row_backlog.h"

struct table_queues {
    struct row_queue current;
    struct row_queue deferred;  /* Inserts that wait for changer_finish. */
    struct row_backlog backlog; /* The earlier ones of those. */
};

struct changer {
    const struct write_context *context;
    const struct write_target *target;
    struct send_options options;
    bool met_change;
    struct arena scratch;
    struct value *old_entry, *new_entry; /* Rows of a hidden table. */
    uint32_t table_count;
    struct table_queues *tables; /* The target's, then those of its hidden tables. */
};

struct changer *changer_create(const struct write_context *context,
                               const struct write_target *target, struct send_options options) {
    struct changer *changer = NEW(struct changer);
    uint32_t table_count = 1 + target->indexes.count, widest = 0;
    *changer = (struct changer){.context = context,
                                .target = target,
                                .options = options,
                                .scratch.budget = context->budget,
                                .table_count = table_count,
                                .tables = NEW_ARRAY(struct table_queues, table_count)};
    for (uint32_t i = 0; i < table_count; i++) {
        const struct row_form *form = i == 0 ? &target->form : &target->indexes.items[i - 1].form;
        changer->tables[i].current = changer->tables[i].deferred = row_queue_of(context, form);
        widest = MAX(widest, form->column_count);
    }
    changer->old_entry = NEW_ARRAY(struct value, widest);
    changer->new_entry = NEW_ARRAY(struct value, widest);
    return changer;
}

void changer_destroy(struct changer *changer) {
    if (!changer)
        return;
    for (uint32_t i = 0; i < changer->table_count; i++) {
        row_queue_release(&changer->tables[i].current);
        row_queue_release(&changer->tables[i].deferred);
        row_backlog_release(&changer->tables[i].backlog);
    }
    arena_release(&changer->scratch);
    free(changer->tables);
    free(changer->old_entry);
    free(changer->new_entry);
    free(changer);
}

/* What follows from rows that have changed is dropped. */
static int send_dependent(struct changer *changer, struct row_queue *queue, struct error *err) {
    if (!changer->met_change)
        PROPAGATE(row_queue_send(queue, (struct send_options){0}, &changer->met_change, err));
    row_queue_clear(queue);
    return 0;
}

static int send_current(struct changer *changer, struct error *err) {
    struct row_queue *own = &changer->tables[0].current;
    PROPAGATE(row_queue_send(own, changer->options, &changer->met_change, err));
    row_queue_clear(own);
    for (uint32_t i = 1; i < changer->table_count; i++)
        PROPAGATE(send_dependent(changer, &changer->tables[i].current, err));
    return 0;
}

static int end_row(struct changer *changer, struct error *err) {
    arena_reset(&changer->scratch);
    for (uint32_t i = 0; i < changer->table_count; i++) {
        struct table_queues *queues = &changer->tables[i];
        if (row_queue_is_full(&queues->deferred))
            PROPAGATE(row_backlog_put(&queues->backlog, &queues->deferred, err));
    }
    return row_queue_is_full(&changer->tables[0].current) ? send_current(changer, err) : 0;
}

static bool entries_are_equal(const struct row_form *form, const struct value *a,
                              const struct value *b) {
    for (uint32_t i = 0; i < form->column_count; i++)
        if (!values_are_alike(form->types[i].id, &a[i], &b[i]))
            return false;
    return true;
}

/* Keeps the indexes in step, and tells the foreign keys. Either row may be NULL. */
static int follow_change(struct changer *changer, const struct value *old, const struct value *row,
                         struct error *err) {
    struct value *old_entry = changer->old_entry, *new_entry = changer->new_entry;
    if (changer->target->references)
        PROPAGATE(reference_log_note(changer->target->references, old, row, err));
    for (uint32_t i = 1; i < changer->table_count; i++) {
        const struct index_target *index = &changer->target->indexes.items[i - 1];
        struct table_queues *queues = &changer->tables[i];
        bool had_entry = false, has_entry = false;
        if (old)
            PROPAGATE(index_entry(index, old, &changer->scratch, old_entry, &had_entry, err));
        if (row)
            PROPAGATE(index_entry(index, row, &changer->scratch, new_entry, &has_entry, err));
        if (had_entry && has_entry && entries_are_equal(&index->form, old_entry, new_entry))
            continue;
        if (had_entry)
            PROPAGATE(row_queue_add(&queues->current, ROW_DELETE, old_entry, err));
        /* The lock on the owner's row guards an entry that is not unique. */
        if (has_entry)
            PROPAGATE(row_queue_add(old ? &queues->deferred : &queues->current,
                                    index->index->is_unique ? ROW_INSERT : ROW_APPEND, new_entry,
                                    err));
    }
    return 0;
}

/* Whoever follows a unique index to a row must wait for the row's own cluster to commit it too. */
static bool needs_row_lock(const struct write_target *target) {
    ARRAY_FOR_EACH (index, &target->indexes)
        if (index->index->is_unique)
            return true;
    return !target->form.has_row_id;
}

static int queue_new_row(struct changer *changer, struct row_queue *queue, struct value *row,
                         struct error *err) {
    const struct row_form *form = &changer->target->form;
    if (form->has_row_id)
        PROPAGATE(row_form_assign_id(form, changer->context, row, err));
    return row_queue_add(queue, needs_row_lock(changer->target) ? ROW_INSERT : ROW_APPEND, row,
                         err);
}

int changer_insert(struct changer *changer, struct value *row, struct error *err) {
    PROPAGATE(target_check_row(changer->target, row, &changer->scratch, err));
    PROPAGATE(queue_new_row(changer, &changer->tables[0].current, row, err));
    PROPAGATE(follow_change(changer, NULL, row, err));
    return end_row(changer, err);
}

static bool keeps_key(const struct changer *changer, const struct value *old,
                      const struct value *row) {
    const struct row_form *form = &changer->target->form;
    const struct fragment_map *map = changer->context->map;
    if (!form->has_row_id)
        return row_form_agree(form, old, row, &form->table->key);
    return form->table->fragment_key.count == 0 ||
           row_form_hash_fragment(form, map, row) == row_form_fragment(form, map, old);
}

int changer_update(struct changer *changer, const struct value *old, struct value *row,
                   struct error *err) {
    const struct row_form *form = &changer->target->form;
    struct table_queues *own = &changer->tables[0];
    if (changer->met_change)
        return changer_lock(changer, old, ROW_LOCK_EXCLUSIVE, err);
    PROPAGATE(target_check_row(changer->target, row, &changer->scratch, err));
    if (keeps_key(changer, old, row)) {
        if (form->has_row_id)
            row[form->row_id] = old[form->row_id];
        PROPAGATE(row_queue_add(&own->current, ROW_REPLACE, row, err));
    } else {
        PROPAGATE(row_queue_add(&own->current, ROW_DELETE, old, err));
        PROPAGATE(
            queue_new_row(changer, form->has_row_id ? &own->current : &own->deferred, row, err));
    }
    PROPAGATE(follow_change(changer, old, row, err));
    return end_row(changer, err);
}

int changer_delete(struct changer *changer, const struct value *old, struct error *err) {
    if (changer->met_change)
        return changer_lock(changer, old, ROW_LOCK_EXCLUSIVE, err);
    PROPAGATE(row_queue_add(&changer->tables[0].current, ROW_DELETE, old, err));
    PROPAGATE(follow_change(changer, old, NULL, err));
    return end_row(changer, err);
}

int changer_lock(struct changer *changer, const struct value *old, enum row_action action,
                 struct error *err) {
    PROPAGATE(row_queue_add(&changer->tables[0].current, action, old, err));
    return end_row(changer, err);
}

int changer_finish(struct changer *changer, struct error *err) {
    PROPAGATE(send_current(changer, err));
    for (uint32_t i = 0; i < changer->table_count; i++) {
        struct table_queues *queues = &changer->tables[i];
        PROPAGATE(send_dependent(changer, &queues->deferred, err));
        while (!row_backlog_is_empty(&queues->backlog)) {
            PROPAGATE(row_backlog_take(&queues->backlog, &queues->deferred, err));
            PROPAGATE(send_dependent(changer, &queues->deferred, err));
        }
    }
    return 0;
}

bool changer_met_change(const struct changer *changer) {
    return changer->met_change;
}
