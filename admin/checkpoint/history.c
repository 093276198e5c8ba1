/* The latest checkpoints, in the log of the cluster whose module started each.
 *
 *   CALL_CHECKPOINT_NOTE: record -> nothing, once it is logged
 *   ENTRY_CHECKPOINT:     record */
#include <stdlib.h>

#include "admin/checkpoint/internal.h"

#define HISTORY_FORMAT 1

struct note {
    struct checkpoints *checkpoints;
    struct rpc_request *request;
    struct replica_wait wait;
    struct link link;
};

static void remember(struct checkpoints *checkpoints, struct bytes record) {
    struct buffer *history = checkpoints->history;
    if (checkpoints->history_count == HISTORY_SIZE) {
        buffer_release(&history[0]);
        memmove(history, history + 1, --checkpoints->history_count * sizeof *history);
    }
    history[checkpoints->history_count] = (struct buffer){0};
    buffer_put(&history[checkpoints->history_count++], record.data, record.size);
}

static void forget_all(struct checkpoints *checkpoints) {
    while (checkpoints->history_count > 0)
        buffer_release(&checkpoints->history[--checkpoints->history_count]);
}

/* A call that was sent again may have logged the same record twice. */
static void apply(void *context, const struct log_entry *entry) {
    struct checkpoints *checkpoints = context;
    for (uint32_t i = 0; i < checkpoints->history_count; i++)
        if (checkpoints->history[i].size == entry->body.size &&
            memcmp(checkpoints->history[i].data, entry->body.data, entry->body.size) == 0)
            return;
    remember(checkpoints, entry->body);
    struct arena arena = {0};
    struct reader in = reader_of(entry->body);
    struct checkpoint_record record = checkpoint_record_decode(&in, &arena);
    if (record.is_scheduled)
        checkpoints->scheduled_wall_us = record.taken_wall_us;
    arena_release(&arena);
}

static void save(void *context, struct buffer *out) {
    const struct checkpoints *checkpoints = context;
    buffer_varint(out, HISTORY_FORMAT);
    buffer_u64(out, (uint64_t)checkpoints->scheduled_wall_us);
    for (uint32_t i = 0; i < checkpoints->history_count; i++)
        buffer_bytes(out, checkpoints->history[i].data, checkpoints->history[i].size);
}

static void load(void *context, struct reader *in) {
    struct checkpoints *checkpoints = context;
    forget_all(checkpoints);
    if (reader_varint(in) != HISTORY_FORMAT)
        in->failed = true;
    checkpoints->scheduled_wall_us = (int64_t)reader_u64(in);
    while (in->left > 0 && !in->failed)
        remember(checkpoints, reader_bytes(in));
}

void checkpoints_history(const struct checkpoints *checkpoints, struct buffer *out) {
    for (uint32_t i = 0; i < checkpoints->history_count; i++)
        buffer_put(out, checkpoints->history[i].data, checkpoints->history[i].size);
}

bool checkpoints_are_due(const struct checkpoints *checkpoints, uint64_t interval_us) {
    const struct admin_parts *parts = &checkpoints->parts;
    if (!replica_is_coordinator(parts->replica))
        return false;
    struct id_list clusters = admin_clusters(parts, NULL);
    bool is_first = id_list_find(&clusters, admin_own_cluster(parts)) == 0;
    free(clusters.items);
    /* A time in the future, as after the clock was set back, counts as long ago. */
    return is_first &&
           (uint64_t)(io_wall_us(parts->io) - checkpoints->scheduled_wall_us) >= interval_us;
}

static void note_logged(struct replica_wait *wait, const struct error *failure) {
    struct note *note = CONTAINER_OF(wait, struct note, wait);
    if (failure)
        admin_fail_as_deposed(note->request, failure);
    else
        rpc_reply(note->request, (struct bytes){0});
    list_remove(&note->checkpoints->notes, &note->link);
    free(note);
}

static void receive_note(void *context, struct rpc_request *request, struct bytes body) {
    struct checkpoints *checkpoints = context;
    if (admin_refuses_as_follower(&checkpoints->parts, request))
        return;
    struct note *note = NEW(struct note);
    *note = (struct note){.checkpoints = checkpoints, .request = request};
    list_append(&checkpoints->notes, &note->link);
    replica_append(checkpoints->parts.replica, ENTRY_CHECKPOINT, body, NULL, &note->wait,
                   note_logged);
}

void history_open(struct checkpoints *checkpoints) {
    rpc_handle(checkpoints->parts.rpc, CALL_CHECKPOINT_NOTE, receive_note, checkpoints);
    replica_handle(checkpoints->parts.replica, ENTRY_CHECKPOINT,
                   &(struct entry_handler){checkpoints, apply, save, load});
}

void history_close(struct checkpoints *checkpoints) {
    forget_all(checkpoints);
    LIST_FOR_EACH (note, &checkpoints->notes, struct note, link) {
        replica_cancel(&note->wait);
        free(note);
    }
}
