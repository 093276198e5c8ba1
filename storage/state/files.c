#include "storage/state/files.h"

#include <stdlib.h>

#include "storage/operation.h"
#include "storage/state/flush.h"
#include "storage/transfer.h"

#define ORPHAN_GRACE_TICKS SECONDS_AS_TICKS(600)

struct sweep {
    struct operation operation;
    struct arena arena;
    struct name_list doomed, listed;
    bool should_list;
};

static struct file_use *find(const struct store *store, uint64_t id) {
    return HASH_TABLE_FIND(&store->files_by_id, id, struct file_use, by_id);
}

static struct file_use *add(struct store *store, enum file_kind kind, uint64_t id) {
    struct file_use *use = NEW(struct file_use);
    use->kind = kind;
    hash_table_insert(&store->files_by_id, &use->by_id, id);
    list_append(&store->files, &use->link);
    return use;
}

static void forget(struct store *store, struct file_use *use) {
    hash_table_remove(&store->files_by_id, &use->by_id);
    list_remove(&store->files, &use->link);
    free(use);
}

struct file_use *file_use_begin(struct store *store, enum file_kind kind, uint64_t id,
                                uint64_t logged_index) {
    struct file_use *use = find(store, id);
    if (!use)
        use = add(store, kind, id);
    use->users++;
    use->logged_index = MAX(use->logged_index, logged_index);
    use->kept_until_tick = 0;
    return use;
}

void file_use_end(struct file_use *use) {
    if (use)
        use->users--;
}

void store_expect_file(struct store *store, const char *name) {
    enum file_kind kind;
    uint64_t id;
    struct file_use *use = file_name_parse(name, &kind, &id) ? find(store, id) : NULL;
    if (use)
        use->expected_until_tick = store->tick + ORPHAN_GRACE_TICKS;
}

static int sweep_work(struct operation *operation) {
    struct sweep *sweep = (struct sweep *)operation;
    struct disk *disk = operation->store->disk;
    ARRAY_FOR_EACH (name, &sweep->doomed)
        if (disk_remove(disk, *name, &operation->err) != 0 &&
            !error_is(&operation->err, SQLSTATE_UNDEFINED_FILE))
            return -1;
    return sweep->should_list ? disk_list(disk, &sweep->arena, &sweep->listed, &operation->err) : 0;
}

static int sweep_finish(struct operation *operation, int rc) {
    struct store *store = operation->store;
    ARRAY_FOR_EACH (name, &((struct sweep *)operation)->listed) {
        enum file_kind kind;
        uint64_t id;
        if (file_name_parse(*name, &kind, &id) && !find(store, id))
            add(store, kind, id)->kept_until_tick = store->tick + ORPHAN_GRACE_TICKS;
    }
    store->is_sweeping = false;
    return rc;
}

static void sweep_release(struct operation *operation) {
    arena_release(&((struct sweep *)operation)->arena);
}

static bool is_garbage(const struct store *store, const struct file_use *use) {
    if (use->users > 0 || MAX(use->kept_until_tick, use->expected_until_tick) > store->tick ||
        use->logged_index > flushed_index(store))
        return false;
    if (!store->hooks.needs_file)
        return use->kept_until_tick == 0;
    return !store->hooks.needs_file(store->hooks.context, file_use_name(use).text);
}

void files_sweep(struct store *store, bool should_list) {
    if (store->is_sweeping)
        return;
    struct sweep sweep = {
        .operation = {.work = sweep_work, .finish = sweep_finish, .release = sweep_release},
        .should_list = should_list,
    };
    LIST_FOR_EACH (use, &store->files, struct file_use, link) {
        if (is_garbage(store, use)) {
            ARRAY_PUSH(&sweep.arena, &sweep.doomed,
                       arena_string(&sweep.arena, file_use_name(use).text));
            forget(store, use);
        }
    }
    store->is_sweeping = should_list || sweep.doomed.count > 0;
    if (store->is_sweeping)
        operation_submit(store, memory_copy(&sweep, sizeof sweep));
}

void files_forget(struct store *store) {
    LIST_FOR_EACH (use, &store->files, struct file_use, link)
        forget(store, use);
    hash_table_release(&store->files_by_id);
}
