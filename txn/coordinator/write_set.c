#include "txn/coordinator/write_set.h"

#include "base/hash.h"
#include "storage/transfer.h"

#define MAX_UNLOGGED_SIZE (1024 * 1024)

struct written {
    struct change change;
    struct written *replaced; /* The same key's last change. */
    bool is_replaced;
    struct hash_link by_key;
    struct link link;
};

static uint64_t key_hash(const struct row_key *key) {
    return hash_memory(key->key.data, key->key.size) + key->store_id;
}

static struct written *find(const struct write_set *set, const struct row_key *key, uint64_t hash) {
    HASH_TABLE_FOR_MATCHES (written, &set->newest_by_key, hash, struct written, by_key) {
        const struct change *change = &written->change;
        if (change->object == key->store_id && change->fragment == key->fragment &&
            change->key.size == key->key.size &&
            memcmp(change->key.data, key->key.data, key->key.size) == 0)
            return written;
    }
    return NULL;
}

const struct change *write_set_find(const struct write_set *set, const struct row_key *key) {
    struct written *written = write_set_is_empty(set) ? NULL : find(set, key, key_hash(key));
    return written ? &written->change : NULL;
}

static void index_row(struct write_set *set, struct written *written) {
    struct row_key key = {written->change.object, written->change.fragment, written->change.key};
    uint64_t hash = key_hash(&key);
    written->replaced = find(set, &key, hash);
    if (written->replaced) {
        written->replaced->is_replaced = true;
        hash_table_remove(&set->newest_by_key, &written->replaced->by_key);
    }
    hash_table_insert(&set->newest_by_key, &written->by_key, hash);
}

static void unindex_row(struct write_set *set, struct written *written) {
    uint64_t hash = written->by_key.hash;
    hash_table_remove(&set->newest_by_key, &written->by_key);
    if (written->replaced) {
        written->replaced->is_replaced = false;
        hash_table_insert(&set->newest_by_key, &written->replaced->by_key, hash);
    }
}

void write_set_add(struct write_set *set, const struct change *change) {
    struct written *written = ARENA_NEW(&set->arena, struct written);
    written->change = *change;
    written->change.key.data = arena_copy(&set->arena, change->key.data, change->key.size);
    written->change.body.data = arena_copy(&set->arena, change->body.data, change->body.size);
    list_append(&set->changes, &written->link);
    if (change->kind == CHANGE_ROW)
        index_row(set, written);
    set->must_be_logged |= change->kind != CHANGE_ROW || set->arena.size > MAX_UNLOGGED_SIZE;
}

void write_set_undo(struct write_set *set, uint32_t first_undone) {
    for (;;) {
        struct written *last = LIST_ITEM(set->changes.last, struct written, link);
        if (!last || last->change.step < first_undone)
            break;
        list_remove(&set->changes, &last->link);
        if (last->change.kind == CHANGE_ROW)
            unindex_row(set, last);
    }
    if (set->has_logged && set->last_logged_step >= first_undone)
        write_set_add(set, &(struct change){.kind = CHANGE_UNDO, .step = first_undone});
}

static void name_file(const struct change *change, struct name_list *files, struct arena *arena) {
    struct reader in = reader_of(change->body);
    struct file_name name = file_name_of(FILE_SEGMENT, segment_info_decode(&in).file_id);
    ARRAY_PUSH(arena, files, arena_string(arena, name.text));
}

void write_set_take(struct write_set *set, bool is_final, struct buffer *entry,
                    struct name_list *files, struct arena *arena) {
    LIST_FOR_EACH (written, &set->changes, struct written, link) {
        if (is_final && written->is_replaced)
            continue;
        change_encode(entry, &written->change);
        if (written->change.kind == CHANGE_SEGMENT)
            name_file(&written->change, files, arena);
        else if (written->change.kind == CHANGE_ARRIVAL)
            export_list_files(written->change.body, files, arena);
        set->last_logged_step = written->change.step;
    }
    set->has_logged = true;
    write_set_release(set);
}

void write_set_release(struct write_set *set) {
    hash_table_release(&set->newest_by_key);
    arena_release(&set->arena);
    set->changes = (struct list){0};
    set->must_be_logged = false;
}
