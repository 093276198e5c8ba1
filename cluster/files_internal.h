/* cluster/files_internal.h: what the parts of cluster/files.h share. */
#pragma once

#include "cluster/files.h"
#include "cluster/messages.h"

/* Work in progress, which files_destroy must be able to free. */
struct file_task {
    struct files *files;
    void (*release)(struct file_task *task);
    struct link link;
};

struct files {
    struct rpc *rpc;
    struct net *net;
    struct io *io;
    struct file_host host;
    void (*expect)(void *context, const char *name); /* Or NULL. */
    void *expect_context;
    struct list tasks;
    uint64_t copies_started, fetched_bytes;
};

void file_task_begin(struct files *files, struct file_task *task,
                     void (*release)(struct file_task *task));
void file_task_end(struct file_task *task);

/* Fails the reader if it is not a name that a file may have. */
char *file_name_decode(struct reader *in, struct arena *arena);

/* The handlers of CALL_READ_CHUNK and CALL_FETCH_FILES. */
void serve_chunk(void *files, struct rpc_request *request, struct bytes body);
void serve_fetch(void *files, struct rpc_request *request, struct bytes body);
