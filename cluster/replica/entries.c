/* What entries hold, applying them, and the saved state that lets them be trimmed.
 *
 *   entry: type, names of files, body
 *   saved: version, applied index, its epoch, clock, then each handler's type and section */
#include <inttypes.h>
#include <stdlib.h>

#include "cluster/replica/internal.h"

#define SAVED_VERSION 1
/* So that replaying a long log does not hold up heartbeats. */
#define APPLY_TURN_US 5000
#define ENTRIES_BETWEEN_CLOCK_READS 16
/* How much of the log is kept, though a state stands for it, for a follower that lags. It is kept
 * in memory. */
#define MOST_RETAINED_BYTES (32 << 20)
#define RETAINED_SHARE 16

struct log_entry entry_decode(struct reader *in, struct arena *arena) {
    struct log_entry entry = {.type = reader_below(in, ENTRY_TYPE_COUNT)};
    entry.files = name_list_decode(in, arena);
    entry.body = (struct bytes){in->next, in->left};
    return entry;
}

struct log_entry entry_at(const struct replica *replica, uint64_t index, struct arena *arena) {
    const struct log_record *record = log_store_record(&replica->log, index);
    struct reader in = reader_of((struct bytes){record->bytes, record->size});
    struct log_entry entry = entry_decode(&in, arena);
    entry.index = index;
    entry.epoch = record->epoch;
    return entry;
}

void entries_note(struct replica *replica, uint64_t index) {
    struct arena arena = {0};
    struct log_entry entry = entry_at(replica, index, &arena);
    membership_note_entry(replica, &entry);
    ARRAY_FOR_EACH (name, &entry.files)
        ARRAY_PUSH(NULL, &replica->named_files, {index, memory_string(*name)});
    arena_release(&arena);
}

static void forget_dropped_files(struct replica *replica) {
    uint32_t kept = 0;
    ARRAY_FOR_EACH (file, &replica->named_files) {
        if (file->index > replica->log.base_index && file->index <= replica->log.last_index)
            replica->named_files.items[kept++] = *file;
        else
            free(file->name);
    }
    replica->named_files.count = kept;
}

bool replica_names_file(const struct replica *replica, const char *name) {
    ARRAY_FOR_EACH (file, &replica->named_files)
        if (strcmp(file->name, name) == 0)
            return true;
    return false;
}

static void append_parts(struct replica *replica, uint64_t epoch, struct bytes head,
                         struct bytes body) {
    uint8_t *bytes = log_store_append(&replica->log, epoch, head.size + body.size);
    memcpy(bytes, head.data, head.size);
    if (body.size > 0)
        memcpy(bytes + head.size, body.data, body.size);
    replica->log.clock = net_clock(replica->net);
    entries_note(replica, replica->log.last_index);
    replica_wake(replica);
}

uint64_t entries_append(struct replica *replica, uint32_t type, struct bytes body,
                        const struct name_list *files) {
    struct buffer head = {0};
    buffer_varint(&head, type);
    name_list_encode(&head, files ? files : &(struct name_list){0});
    ASSERT(!head.failed);
    append_parts(replica, replica_epoch(replica), buffer_view(&head), body);
    buffer_release(&head);
    return replica->log.last_index;
}

void entries_append_encoded(struct replica *replica, uint64_t epoch, struct bytes bytes) {
    append_parts(replica, epoch, bytes, (struct bytes){0});
}

void entries_truncate(struct replica *replica, uint64_t index) {
    log_store_truncate(&replica->log, index);
    if (replica->membership.index > index)
        membership_refresh(replica);
    forget_dropped_files(replica);
}

void entries_rebase(struct replica *replica) {
    log_store_trim(&replica->log, replica->applied_index, replica->applied_epoch);
    forget_dropped_files(replica);
    membership_refresh(replica);
    replica->saved_index = replica->applied_index;
    replica->log.commit_index = replica->commit_index = replica->applied_index;
}

void entries_trim(struct replica *replica) {
    struct log_store *log = &replica->log;
    uint64_t index = MAX(MIN(replica->saved_index, replica->shared_index), log->base_index);
    if (log_store_position(log, replica->saved_index) - log_store_position(log, index) >
        MIN(MOST_RETAINED_BYTES, net_config(replica->net)->settings.memory_limit / RETAINED_SHARE))
        index = replica->saved_index;
    if (index == log->base_index)
        return;
    log_store_trim(log, index, log_store_epoch(log, index));
    forget_dropped_files(replica);
}

void replica_trim(struct replica *replica, uint64_t index) {
    /* A flush may end just after an install has overtaken it. */
    if (index <= replica->saved_index || index > replica->log.last_index)
        return;
    replica->saved_index = index;
    entries_trim(replica);
}

void entries_commit(struct replica *replica, uint64_t index) {
    replica->log.commit_index = replica->commit_index = MAX(replica->commit_index, index);
}

static void count_as_applied(struct replica *replica) {
    const struct log_record *record = log_store_record(&replica->log, ++replica->applied_index);
    replica->applied_epoch = record->epoch;
    replica->unsaved_bytes += sizeof *record + record->size;
}

static void apply_next(struct replica *replica) {
    arena_reset(&replica->scratch);
    struct log_entry entry = entry_at(replica, replica->applied_index + 1, &replica->scratch);
    const struct entry_handler *handler = &replica->handlers[entry.type];
    if (handler->apply) {
        handler->apply(handler->context, &entry);
    } else if (entry.type != ENTRY_NEW_EPOCH) {
        struct error err;
        error_set(&err, SQLSTATE_DATA_CORRUPTED, "log entry %" PRIu64 " has the unknown type %u",
                  entry.index, entry.type);
        io_halt(replica->io, &err);
    }
    if (!replica->is_held)
        count_as_applied(replica);
}

static void apply_more(struct timer *timer) {
    replica_wake(CONTAINER_OF(timer, struct replica, apply_more));
}

static bool may_apply(const struct replica *replica) {
    const struct installation *installation = &replica->installation;
    return replica->applied_index < replica->commit_index && !replica->is_held &&
           !(installation->request && installation->step != INSTALL_FETCHING);
}

void entries_apply(struct replica *replica) {
    uint64_t end_us = 0;
    for (uint32_t count = 1;; count++) {
        if (replica->role == ROLE_LEADER)
            leader_entry_applied(replica);
        if (!may_apply(replica))
            break;
        if (count % ENTRIES_BETWEEN_CLOCK_READS == 0) {
            uint64_t now_us = io_now_us(replica->io);
            end_us = end_us ? end_us : now_us + APPLY_TURN_US;
            if (now_us >= end_us) {
                io_timer_start(replica->io, &replica->apply_more, 0, apply_more);
                break;
            }
        }
        apply_next(replica);
    }
    waits_end(&replica->applied_waits, replica->applied_index, NULL);
}

void replica_hold(struct replica *replica) {
    replica->is_held = true;
}

void replica_resume(struct replica *replica) {
    ASSERT(replica->is_held);
    replica->is_held = false;
    count_as_applied(replica);
    replica_wake(replica);
}

void replica_await_applied(struct replica *replica, uint64_t index, struct replica_wait *wait,
                           replica_done *done) {
    wait_enlist(&replica->applied_waits, wait, index, done);
    replica_wake(replica);
}

void replica_handle(struct replica *replica, uint32_t type, const struct entry_handler *handler) {
    ASSERT(type < ENTRY_TYPE_COUNT && !replica->handlers[type].apply);
    replica->handlers[type] = *handler;
}

void replica_describe(const struct replica *replica, struct buffer *out) {
    ASSERT(!replica->is_held);
    buffer_varint(out, SAVED_VERSION);
    buffer_varint(out, replica->applied_index);
    buffer_varint(out, replica->applied_epoch);
    buffer_varint(out, net_clock(replica->net));
    for (uint32_t type = 0; type < ENTRY_TYPE_COUNT; type++) {
        const struct entry_handler *handler = &replica->handlers[type];
        if (!handler->save)
            continue;
        struct buffer section = {0};
        handler->save(handler->context, &section);
        buffer_varint(out, type);
        buffer_bytes(out, section.data, section.size);
        out->failed |= section.failed;
        buffer_release(&section);
    }
}

void replica_save(struct replica *replica, struct buffer *out) {
    replica_describe(replica, out);
    replica->unsaved_bytes = 0;
}

int replica_load(struct replica *replica, struct bytes saved, struct error *err) {
    struct reader in = reader_of(saved);
    if (reader_varint(&in) != SAVED_VERSION)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED,
                    "the saved state of the log has another format version");
    uint64_t index = reader_varint(&in);
    uint64_t epoch = reader_varint(&in);
    uint64_t clock = reader_varint(&in);
    while (in.left > 0 && !in.failed) {
        const struct entry_handler *handler =
            &replica->handlers[reader_below(&in, ENTRY_TYPE_COUNT)];
        struct reader section = reader_of(reader_bytes(&in));
        if (!in.failed && handler->load)
            handler->load(handler->context, &section);
        in.failed |= !handler->load || !reader_done(&section);
    }
    if (in.failed)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "the saved state of the log is malformed");
    net_witness(replica->net, clock);
    replica->applied_index = index;
    replica->applied_epoch = epoch;
    replica->unsaved_bytes = 0;
    if (replica->is_started)
        entries_rebase(replica);
    return 0;
}

uint64_t replica_unsaved_bytes(const struct replica *replica) {
    return replica->unsaved_bytes;
}
