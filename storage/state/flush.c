/* Files are made durable first, one SQLite transaction adopts them, and only then may the files
 * of the flush before go. */
#include "storage/state/flush.h"

#include <stdlib.h>

#include "storage/operation.h"
#include "storage/state/files.h"
#include "storage/state/state_file.h"

struct flush {
    struct link link;
    uint32_t references;
    uint64_t index;
    ARRAY(struct file_use *) files; /* The state file first. */
};

static struct flush *flush_create(struct store *store, const struct manifest *manifest) {
    struct flush *flush = NEW(struct flush);
    flush->references = 1;
    flush->index = manifest->index;
    ARRAY_PUSH(NULL, &flush->files, file_use_begin(store, FILE_STATE, manifest->state_file_id, 0));
    ARRAY_FOR_EACH (id, &manifest->segment_ids)
        ARRAY_PUSH(NULL, &flush->files, file_use_begin(store, FILE_SEGMENT, *id, 0));
    list_append(&store->flushes, &flush->link);
    return flush;
}

static void flush_destroy(struct store *store, struct flush *flush) {
    ARRAY_FOR_EACH (use, &flush->files)
        file_use_end(*use);
    list_remove(&store->flushes, &flush->link);
    free(flush->files.items);
    free(flush);
}

void store_unpin_flush(struct store *store, struct flush *flush) {
    if (flush && --flush->references == 0)
        flush_destroy(store, flush);
}

static struct name_list list_files(const struct flush *flush, struct arena *arena) {
    struct name_list files = {0};
    ARRAY_FOR_EACH (use, &flush->files)
        ARRAY_PUSH(arena, &files, arena_string(arena, file_use_name(*use).text));
    return files;
}

struct flush *store_pin_flush(struct store *store, struct arena *arena, uint64_t *index,
                              struct name_list *files) {
    *index = flushed_index(store);
    *files = (struct name_list){0};
    if (!store->flush)
        return NULL;
    *files = list_files(store->flush, arena);
    store->flush->references++;
    return store->flush;
}

void flushes_forget(struct store *store) {
    LIST_FOR_EACH (flush, &store->flushes, struct flush, link)
        flush_destroy(store, flush);
}

uint64_t flushed_index(const struct store *store) {
    return store->flush ? store->flush->index : 0;
}

bool store_wants_flush(const struct store *store) {
    return store->wants_flush;
}

static void adopt(struct store *store, struct flush *flush) {
    store_unpin_flush(store, store->flush);
    store->flush = flush;
}

static int save_manifest(const struct store *store, const struct manifest *manifest,
                         struct error *err) {
    return manifest_save(io_vfs(store->io), disk_home(store->disk), manifest, err);
}

struct flushing {
    struct operation operation;
    struct state_capture capture;
    struct flush *flush;
    bool may_be_adopted;
};

static int write_state_file(struct operation *operation) {
    int rc = 0;
    struct flushing *flushing = (struct flushing *)operation;
    const struct manifest *manifest = &flushing->capture.manifest;
    struct buffer file = {0};
    TRY(state_encode(&flushing->capture, &file, &operation->err));
    TRY(disk_write(operation->store->disk, file_name_of(FILE_STATE, manifest->state_file_id).text,
                   buffer_view(&file), &operation->err));
out:
    buffer_release(&file);
    return rc;
}

static int flushing_work(struct operation *operation) {
    struct flushing *flushing = (struct flushing *)operation;
    PROPAGATE(write_state_file(operation));
    flushing->may_be_adopted = true;
    return save_manifest(operation->store, &flushing->capture.manifest, &operation->err);
}

static int flushing_finish(struct operation *operation, int rc) {
    struct flushing *flushing = (struct flushing *)operation;
    /* If SQLite failed, a restart may find either flush; so the files of both stay until then. */
    if (rc == 0)
        adopt(operation->store, flushing->flush);
    else if (!flushing->may_be_adopted)
        store_unpin_flush(operation->store, flushing->flush);
    operation->store->wants_flush |= rc != 0;
    return rc;
}

static void flushing_release(struct operation *operation) {
    state_capture_release(&((struct flushing *)operation)->capture);
}

void store_flush(struct store *store, const struct saved_state *state,
                 struct completion *completion) {
    ASSERT(state->index > 0);
    struct flushing *flushing = NEW(struct flushing);
    flushing->operation = (struct operation){.work = flushing_work,
                                             .finish = flushing_finish,
                                             .release = flushing_release,
                                             .completion = completion};
    state_capture(store, state, &flushing->capture);
    flushing->flush = flush_create(store, &flushing->capture.manifest);
    store->wants_flush = false;
    operation_submit(store, &flushing->operation);
}

struct flush *store_snapshot(struct store *store, const struct saved_state *state,
                             struct arena *arena, struct name_list *files,
                             struct completion *completion) {
    struct flushing *flushing = NEW(struct flushing);
    flushing->operation = (struct operation){
        .work = write_state_file, .release = flushing_release, .completion = completion};
    state_capture(store, state, &flushing->capture);
    struct flush *flush = flush_create(store, &flushing->capture.manifest);
    *files = list_files(flush, arena);
    operation_submit(store, &flushing->operation);
    return flush;
}

static int restore(struct store *store, const struct state_contents *contents, struct arena *arena,
                   struct saved_state *saved, struct error *err) {
    PROPAGATE(state_restore(store, contents, err));
    adopt(store, flush_create(store, &contents->manifest));
    struct bytes sections = contents->sections;
    *saved = (struct saved_state){contents->manifest.index,
                                  {arena_copy(arena, sections.data, sections.size), sections.size}};
    return 0;
}

int flush_recover(struct store *store, struct arena *arena, struct saved_state *saved,
                  struct error *err) {
    int rc = 0;
    struct arena scratch = {0};
    struct buffer encoded = {0};
    struct manifest manifest;
    struct state_contents contents;
    *saved = (struct saved_state){0};
    TRY(manifest_load(io_vfs(store->io), disk_home(store->disk), &scratch, &manifest, err));
    if (manifest.index == 0)
        goto out;
    TRY(state_read(store->disk, file_name_of(FILE_STATE, manifest.state_file_id).text, &scratch,
                   &contents, err));
    manifest_encode(&encoded, &manifest); /* SQLite has no checksums of its own. */
    if (key_compare(buffer_view(&encoded), contents.manifest_bytes) != 0)
        TRY(FAIL(err, SQLSTATE_DATA_CORRUPTED, "the catalog does not match its state file"));
    TRY(restore(store, &contents, arena, saved, err));
out:
    buffer_release(&encoded);
    arena_release(&scratch);
    return rc;
}

struct installing {
    struct operation operation;
    struct arena scratch;
    const char *name;
    struct state_contents contents;
    struct arena *arena;
    struct saved_state *saved;
};

static int installing_work(struct operation *operation) {
    struct installing *installing = (struct installing *)operation;
    PROPAGATE(state_read(operation->store->disk, installing->name, &installing->scratch,
                         &installing->contents, &operation->err));
    return save_manifest(operation->store, &installing->contents.manifest, &operation->err);
}

static int installing_finish(struct operation *operation, int rc) {
    struct installing *installing = (struct installing *)operation;
    PROPAGATE(rc);
    return restore(operation->store, &installing->contents, installing->arena, installing->saved,
                   &operation->err);
}

static void installing_release(struct operation *operation) {
    arena_release(&((struct installing *)operation)->scratch);
}

void store_install(struct store *store, const char *state_file, struct arena *arena,
                   struct saved_state *saved, struct completion *completion) {
    struct installing *installing = NEW(struct installing);
    installing->operation = (struct operation){.work = installing_work,
                                               .finish = installing_finish,
                                               .release = installing_release,
                                               .completion = completion};
    installing->name = arena_string(&installing->scratch, state_file);
    installing->arena = arena;
    installing->saved = saved;
    operation_submit(store, &installing->operation);
}

int store_adopt(struct io *io, struct disk *disk, const char *state_file, struct error *err) {
    struct arena arena = {0};
    struct state_contents contents;
    int rc = state_read(disk, state_file, &arena, &contents, err);
    if (rc == 0)
        rc = manifest_save(io_vfs(io), disk_home(disk), &contents.manifest, err);
    arena_release(&arena);
    return rc;
}

int store_erase(struct io *io, struct disk *disk, struct error *err) {
    return manifest_erase(io_vfs(io), disk_home(disk), err);
}
