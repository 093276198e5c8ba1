/* Names of files, and the sending side of a copy.
 *
 *   CALL_READ_CHUNK: name, offset -> the file's size, then its bytes from there, up to a chunk */
#include <stdlib.h>

#include "cluster/files_internal.h"

#define CHUNK_SIZE ((size_t)1 << 20)

void name_list_encode(struct buffer *out, const struct name_list *names) {
    buffer_varint(out, names->count);
    ARRAY_FOR_EACH (name, names)
        buffer_string(out, *name);
}

char *file_name_decode(struct reader *in, struct arena *arena) {
    char *name = reader_string(in, arena);
    in->failed |= name[0] == '\0' || name[0] == '.' || strchr(name, '/') || strlen(name) > NAME_MAX;
    return name;
}

struct name_list name_list_decode(struct reader *in, struct arena *arena) {
    struct name_list names = {0};
    for (uint32_t count = reader_count(in); count > 0 && !in->failed; count--)
        ARRAY_PUSH(arena, &names, file_name_decode(in, arena));
    return names;
}

void file_task_begin(struct files *files, struct file_task *task,
                     void (*release)(struct file_task *task)) {
    *task = (struct file_task){.files = files, .release = release};
    list_append(&files->tasks, &task->link);
}

void file_task_end(struct file_task *task) {
    list_remove(&task->files->tasks, &task->link);
    task->release(task);
}

struct chunk_read {
    struct file_task task;
    struct rpc_request *request;
    struct file *file;
    struct buffer reply;
    struct completion completion;
    struct error err;
};

static void release_read(struct file_task *task) {
    struct chunk_read *read = CONTAINER_OF(task, struct chunk_read, task);
    file_close(read->file);
    buffer_release(&read->reply);
    free(read);
}

static void send_chunk(struct completion *completion, int rc) {
    struct chunk_read *read = CONTAINER_OF(completion, struct chunk_read, completion);
    if (rc == 0)
        rpc_reply(read->request, buffer_view(&read->reply));
    else
        rpc_fail(read->request, &read->err);
    file_task_end(&read->task);
}

static int start_read(struct chunk_read *read, const char *name, uint64_t offset) {
    struct files *files = read->task.files;
    char path[PATH_MAX];
    uint64_t total = 0;
    files->host.locate(files->host.context, name, path);
    PROPAGATE(vfs_open(io_vfs(files->io), path, FILE_READ, &read->file, &read->err));
    PROPAGATE(file_size(read->file, &total, &read->err));
    size_t size = MIN(total - MIN(offset, total), CHUNK_SIZE);
    buffer_u64(&read->reply, total);
    uint8_t *data = buffer_reserve(&read->reply, size);
    PROPAGATE(buffer_check(&read->reply, &read->err));
    read->reply.size += size;
    io_read(files->io, read->file, offset, data, size, &read->completion);
    return 0;
}

void serve_chunk(void *files, struct rpc_request *request, struct bytes body) {
    struct arena arena = {0};
    struct reader in = reader_of(body);
    const char *name = file_name_decode(&in, &arena);
    uint64_t offset = reader_varint(&in);
    if (reader_done(&in)) {
        struct chunk_read *read = NEW(struct chunk_read);
        file_task_begin(files, &read->task, release_read);
        read->request = request;
        read->completion = (struct completion){send_chunk, &read->err};
        if (start_read(read, name, offset) != 0)
            send_chunk(&read->completion, -1);
    } else {
        rpc_fail_malformed(request);
    }
    arena_release(&arena);
}

struct files *files_create(struct rpc *rpc, const struct file_host *host) {
    struct files *files = NEW(struct files);
    *files = (struct files){rpc, rpc_net(rpc), net_io(rpc_net(rpc)), .host = *host};
    rpc_handle(rpc, CALL_READ_CHUNK, serve_chunk, files);
    rpc_handle(rpc, CALL_FETCH_FILES, serve_fetch, files);
    return files;
}

void files_destroy(struct files *files) {
    if (!files)
        return;
    LIST_FOR_EACH (task, &files->tasks, struct file_task, link)
        file_task_end(task);
    free(files);
}
