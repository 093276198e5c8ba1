/* The receiving side of a copy. A fetch takes its files one after another, and tries each source
 * in turn until one gives a copy that verifies. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/disk_space.h"
#include "cluster/files_internal.h"
#include "cluster/members.h"

/* A peer that answers heartbeats may still have a disk that does not. */
#define CHUNK_TIMEOUT_US 10000000

struct fetch {
    struct file_task task;
    struct completion *completion;
    struct arena arena;
    struct name_list names; /* Once the first job has run, only the missing ones. */
    struct id_list sources;
    bool replaces; /* What is here already is not to be trusted. */

    uint32_t name_position, source_position;
    char path[PATH_MAX], partial_path[PATH_MAX];
    struct file *partial;
    uint64_t offset, total;
    struct buffer chunk;

    struct rpc_call call;
    struct job job;
    int rc;
    struct error err;
    struct error cause; /* For this file: the failure of the first source that may have it. */
    struct error own_damage;
};

static struct vfs *vfs_of(const struct fetch *fetch) {
    return io_vfs(fetch->task.files->io);
}

static void locate(struct fetch *fetch, const char *name) {
    const struct file_host *host = &fetch->task.files->host;
    host->locate(host->context, name, fetch->path);
}

static void release_fetch(struct file_task *task) {
    struct fetch *fetch = CONTAINER_OF(task, struct fetch, task);
    file_close(fetch->partial);
    buffer_release(&fetch->chunk);
    arena_release(&fetch->arena);
    free(fetch);
}

static void finish(struct fetch *fetch, int rc) {
    struct completion *completion = fetch->completion;
    if (rc != 0)
        *completion->err = fetch->err;
    file_task_end(&fetch->task);
    complete(completion, rc);
}

static void run_job(struct fetch *fetch, void (*work)(struct job *job),
                    void (*done)(struct job *job)) {
    fetch->job = (struct job){.work = work, .done = done};
    io_submit(fetch->task.files->io, &fetch->job);
}

static void receive_chunk(struct rpc_call *call, const struct error *failure, struct bytes reply);

static void request_chunk(struct fetch *fetch) {
    struct buffer request = {0};
    buffer_string(&request, fetch->names.items[fetch->name_position]);
    buffer_varint(&request, fetch->offset);
    struct rpc_options options = {.to = fetch->sources.items[fetch->source_position],
                                  .type = CALL_READ_CHUNK,
                                  .semantics = RPC_AT_LEAST_ONCE,
                                  .channel = CHANNEL_BULK,
                                  .timeout_us = CHUNK_TIMEOUT_US};
    rpc_start(fetch->task.files->rpc, &fetch->call, &options, buffer_view(&request), receive_chunk);
    buffer_release(&request);
}

static void give_up(struct fetch *fetch, const char *name) {
    struct error *cause = &fetch->cause;
    if (fetch->sources.count == 0)
        error_set(cause, fetch->replaces ? SQLSTATE_DATA_CORRUPTED : SQLSTATE_UNDEFINED_FILE,
                  "the cluster has no other module");
    bool is_missing = error_is(cause, SQLSTATE_UNDEFINED_FILE) && !fetch->replaces;
    if (is_missing && error_is(&fetch->own_damage, SQLSTATE_DATA_CORRUPTED))
        cause = &fetch->own_damage;
    /* A merge or an abort may have taken a file that a move listed, so it is worth another try. */
    error_set(&fetch->err,
              is_missing && cause == &fetch->cause ? SQLSTATE_UNAVAILABLE : cause->sqlstate,
              "could not get file \"%s\" from another module", name);
    error_detail(&fetch->err, "The cause was: %s.", cause->message);
    finish(fetch, -1);
}

static void start_copy(struct fetch *fetch) {
    if (fetch->name_position == fetch->names.count) {
        finish(fetch, 0);
        return;
    }
    const char *name = fetch->names.items[fetch->name_position];
    if (fetch->source_position == fetch->sources.count) {
        give_up(fetch, name);
        return;
    }
    locate(fetch, name);
    /* Numbered, because two fetches may want the same file. */
    snprintf(fetch->partial_path, sizeof fetch->partial_path, "%.*s.%" PRIu64 FILES_PARTIAL_SUFFIX,
             PATH_MAX - NAME_MAX, fetch->path, ++fetch->task.files->copies_started);
    fetch->offset = 0;
    request_chunk(fetch);
}

static void discard_partial(struct job *job) {
    struct fetch *fetch = CONTAINER_OF(job, struct fetch, job);
    if (!fetch->partial)
        return;
    file_close(fetch->partial);
    fetch->partial = NULL;
    struct error ignored; /* A file left behind is removed at the next start. */
    fetch->rc = vfs_remove(vfs_of(fetch), fetch->partial_path, &ignored);
}

static void try_next_source(struct job *job) {
    struct fetch *fetch = CONTAINER_OF(job, struct fetch, job);
    if (fetch->source_position++ == 0 || error_is(&fetch->cause, SQLSTATE_UNDEFINED_FILE))
        fetch->cause = fetch->err;
    start_copy(fetch);
}

static int write_chunk(struct fetch *fetch, struct error *err) {
    const struct file_host *host = &fetch->task.files->host;
    PROPAGATE(buffer_check(&fetch->chunk, err));
    PROPAGATE(space_check(vfs_of(fetch), fetch->partial_path, fetch->total - fetch->offset,
                          SPACE_FOR_UPKEEP, err));
    if (!fetch->partial)
        PROPAGATE(vfs_open(vfs_of(fetch), fetch->partial_path, FILE_CREATE, &fetch->partial, err));
    PROPAGATE(file_write(fetch->partial, fetch->offset, fetch->chunk.data, fetch->chunk.size, err));
    fetch->offset += fetch->chunk.size;
    if (fetch->offset < fetch->total)
        return 0;
    if (host->verify)
        PROPAGATE(host->verify(host->context, fetch->names.items[fetch->name_position],
                               fetch->partial_path, err));
    PROPAGATE(file_sync(fetch->partial, err));
    PROPAGATE(vfs_rename(vfs_of(fetch), fetch->partial_path, fetch->path, err));
    file_close(fetch->partial);
    fetch->partial = NULL;
    return vfs_sync_parent(vfs_of(fetch), fetch->path, err);
}

static void store_chunk(struct job *job) {
    struct fetch *fetch = CONTAINER_OF(job, struct fetch, job);
    fetch->rc = write_chunk(fetch, &fetch->err);
}

static void after_chunk(struct job *job) {
    struct fetch *fetch = CONTAINER_OF(job, struct fetch, job);
    if (fetch->rc != 0) {
        run_job(fetch, discard_partial, try_next_source);
    } else if (fetch->partial) {
        request_chunk(fetch);
    } else {
        /* The source that had this file is the first to be asked for the next. */
        uint32_t *sources = fetch->sources.items, good = sources[fetch->source_position];
        sources[fetch->source_position] = sources[0];
        sources[0] = good;
        fetch->source_position = 0;
        fetch->name_position++;
        start_copy(fetch);
    }
}

static void receive_chunk(struct rpc_call *call, const struct error *failure, struct bytes reply) {
    struct fetch *fetch = CONTAINER_OF(call, struct fetch, call);
    struct reader in = reader_of(reply);
    fetch->total = reader_u64(&in);
    if (!in.failed && (in.left > 0 || fetch->total == 0)) {
        fetch->task.files->fetched_bytes += in.left;
        fetch->chunk.size = 0;
        buffer_put(&fetch->chunk, in.next, in.left);
        run_job(fetch, store_chunk, after_chunk);
        return;
    }
    if (failure)
        fetch->err = *failure;
    else
        error_set(&fetch->err, SQLSTATE_DATA_CORRUPTED, "its copy ended early");
    run_job(fetch, discard_partial, try_next_source);
}

static int sync_file(struct fetch *fetch, struct error *err) {
    int rc = 0;
    struct file *file = NULL;
    TRY(vfs_open(vfs_of(fetch), fetch->path, FILE_READ, &file, err));
    TRY(file_sync(file, err));
    TRY(vfs_sync_parent(vfs_of(fetch), fetch->path, err));
out:
    file_close(file);
    return rc;
}

/* A file that is here may be what a crash left of one that was never synced. */
static int check_present_file(struct fetch *fetch, const char *name, struct error *err) {
    const struct file_host *host = &fetch->task.files->host;
    locate(fetch, name);
    if (host->verify)
        PROPAGATE(host->verify(host->context, name, fetch->path, err));
    return sync_file(fetch, err);
}

static void sync_present_files(struct job *job) {
    struct fetch *fetch = CONTAINER_OF(job, struct fetch, job);
    uint32_t missing = 0;
    ARRAY_FOR_EACH (name, &fetch->names) {
        if (!fetch->replaces && check_present_file(fetch, *name, &fetch->err) == 0)
            continue;
        if (error_is(&fetch->err, SQLSTATE_DATA_CORRUPTED))
            fetch->own_damage = fetch->err;
        else if (!fetch->replaces && !error_is(&fetch->err, SQLSTATE_UNDEFINED_FILE))
            fetch->rc = -1;
        if (fetch->rc != 0)
            return;
        fetch->names.items[missing++] = *name;
    }
    fetch->names.count = missing;
}

static void copy_missing_files(struct job *job) {
    struct fetch *fetch = CONTAINER_OF(job, struct fetch, job);
    if (fetch->rc != 0) { /* After a failed sync, a second one could claim success. */
        io_halt(fetch->task.files->io, &fetch->err);
        return;
    }
    start_copy(fetch);
}

/* Peers that are up come first, so that a frozen one costs no time unless it is the last hope. */
static void choose_sources(struct fetch *fetch, uint32_t first) {
    struct net *net = fetch->task.files->net;
    const struct config *config = net_config(net);
    uint32_t self = net_module(net);
    struct id_list members =
        cluster_members(config, config->modules.items[self].cluster, &fetch->arena);
    if (first != NO_MODULE && first != self)
        id_list_add(&fetch->arena, &fetch->sources, first);
    ARRAY_FOR_EACH (member, &members)
        if (*member != self && net_is_up(net, *member))
            id_list_add(&fetch->arena, &fetch->sources, *member);
    ARRAY_FOR_EACH (member, &members)
        if (*member != self)
            id_list_add(&fetch->arena, &fetch->sources, *member);
}

uint64_t files_fetched_bytes(const struct files *files) {
    return files->fetched_bytes;
}

static void start_fetch(struct files *files, const struct name_list *names, uint32_t source,
                        bool replaces, struct completion *completion) {
    struct fetch *fetch = NEW(struct fetch);
    file_task_begin(files, &fetch->task, release_fetch);
    fetch->completion = completion;
    fetch->replaces = replaces;
    ARRAY_FOR_EACH (name, names)
        ARRAY_PUSH(&fetch->arena, &fetch->names, arena_string(&fetch->arena, *name));
    choose_sources(fetch, source);
    run_job(fetch, sync_present_files, copy_missing_files);
}

void files_watch_fetches(struct files *files, void (*expect)(void *context, const char *name),
                         void *context) {
    files->expect = expect;
    files->expect_context = context;
}

void files_fetch(struct files *files, const struct name_list *names, uint32_t source,
                 struct completion *completion) {
    for (uint32_t i = 0; files->expect && i < names->count; i++)
        files->expect(files->expect_context, names->items[i]);
    start_fetch(files, names, source, false, completion);
}

void files_repair(struct files *files, const char *name, struct completion *completion) {
    struct name_list names = {.items = (char **)&name, .count = 1};
    start_fetch(files, &names, NO_MODULE, true, completion);
}
