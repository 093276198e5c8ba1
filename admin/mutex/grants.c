/* What a cluster's log says of mutexes, so that a new coordinator knows it too.
 *
 *   ENTRY_MUTEX_JOIN:    round
 *   ENTRY_MUTEX_GRANT:   name, module, claim's id
 *   ENTRY_MUTEX_RELEASE: name */
#include <inttypes.h>
#include <stdlib.h>

#include "admin/mutex/internal.h"

#define GRANTS_FORMAT 1

struct mutex_grant *grants_find(const struct mutexes *mutexes, const char *name) {
    LIST_FOR_EACH (grant, &mutexes->grants, struct mutex_grant, link)
        if (strcmp(grant->name, name) == 0)
            return grant;
    return NULL;
}

static void write_grant(struct buffer *out, const char *name, const struct claimant *holder) {
    buffer_string(out, name);
    buffer_varint(out, holder->module);
    buffer_varint(out, holder->id);
}

static struct mutex_grant *read_grant(struct mutexes *mutexes, struct reader *in,
                                      struct arena *arena) {
    struct mutex_grant *grant = NEW(struct mutex_grant);
    grant->name = memory_string(reader_string(in, arena));
    grant->holder.module = reader_below(in, NO_MODULE);
    grant->holder.id = reader_varint(in);
    list_append(&mutexes->grants, &grant->link);
    return grant;
}

static void forget_grant(struct mutexes *mutexes, struct mutex_grant *grant) {
    list_remove(&mutexes->grants, &grant->link);
    free(grant->name);
    free(grant);
}

void grants_forget(struct mutexes *mutexes) {
    LIST_FOR_EACH (grant, &mutexes->grants, struct mutex_grant, link)
        forget_grant(mutexes, grant);
}

void grants_append(struct mutexes *mutexes, const char *name, const struct claimant *holder) {
    struct buffer entry = {0};
    if (holder)
        write_grant(&entry, name, holder);
    else
        buffer_string(&entry, name);
    ASSERT(!entry.failed);
    replica_append(mutexes->parts.replica, holder ? ENTRY_MUTEX_GRANT : ENTRY_MUTEX_RELEASE,
                   buffer_view(&entry), NULL, NULL, NULL);
    buffer_release(&entry);
}

static void apply(void *context, const struct log_entry *entry) {
    struct mutexes *mutexes = context;
    struct reader in = reader_of(entry->body);
    struct arena arena = {0};
    if (entry->type == ENTRY_MUTEX_JOIN) {
        mutexes->joined_round = reader_varint(&in);
    } else if (entry->type == ENTRY_MUTEX_GRANT) {
        const struct mutex_grant *grant = read_grant(mutexes, &in, &arena);
        gates_note_logged(mutexes, grant->name, grant);
    } else {
        const char *name = reader_string(&in, &arena);
        struct mutex_grant *grant = grants_find(mutexes, name);
        if (grant)
            forget_grant(mutexes, grant);
        gates_note_logged(mutexes, name, NULL);
    }
    arena_release(&arena);
    if (reader_done(&in))
        return;
    struct error err;
    error_set(&err, SQLSTATE_DATA_CORRUPTED, "log entry %" PRIu64 " is malformed", entry->index);
    io_halt(mutexes->parts.io, &err);
}

static void save(void *context, struct buffer *out) {
    const struct mutexes *mutexes = context;
    buffer_varint(out, GRANTS_FORMAT);
    buffer_varint(out, mutexes->joined_round);
    LIST_FOR_EACH (grant, &mutexes->grants, struct mutex_grant, link)
        write_grant(out, grant->name, &grant->holder);
}

static void load(void *context, struct reader *in) {
    struct mutexes *mutexes = context;
    struct arena arena = {0};
    grants_forget(mutexes);
    if (reader_varint(in) != GRANTS_FORMAT)
        in->failed = true;
    mutexes->joined_round = reader_varint(in);
    while (in->left > 0 && !in->failed)
        read_grant(mutexes, in, &arena);
    arena_release(&arena);
}

void grants_open(struct mutexes *mutexes) {
    struct replica *replica = mutexes->parts.replica;
    struct entry_handler handler = {.context = mutexes, .apply = apply};
    replica_handle(replica, ENTRY_MUTEX_GRANT, &handler);
    replica_handle(replica, ENTRY_MUTEX_RELEASE, &handler);
    replica_handle(replica, ENTRY_MUTEX_JOIN, &(struct entry_handler){mutexes, apply, save, load});
}
