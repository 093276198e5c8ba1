#include "packet/repository.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define UNNUMBERED UINT32_MAX

const char *const item_kind_names[] = {"file", "rows", "query", "packet", "code", "deleted", NULL};

bool packet_name_is_valid(const char *name) {
    size_t size = strspn(name, NAME_CHARACTERS);
    return size > 0 && size < PACKET_NAME_SIZE && name[size] == '\0' && name[0] != '.';
}

void reader_text(struct reader *in, char *out, size_t size) {
    struct bytes text = reader_bytes(in);
    in->failed |= text.size >= size || (text.size > 0 && memchr(text.data, 0, text.size));
    out[0] = '\0';
    if (!in->failed && text.size > 0)
        *(char *)mempcpy(out, text.data, text.size) = '\0';
}

/* Items become files when they are collected, so no path may lead out of a folder. */
static bool is_valid_path(const char *path) {
    if (strlen(path) >= PACKET_PATH_SIZE)
        return false;
    for (;; path++) {
        size_t size = strspn(path, NAME_CHARACTERS);
        if (size == 0 || path[0] == '.')
            return false;
        path += size;
        if (*path != '/')
            return *path == '\0';
    }
}

static uint32_t position_of(const struct repository *repository, const char *path) {
    uint32_t low = 0, high = repository->items.count;
    ASSERT(high == 0 || repository->items.items);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (strcmp(repository->items.items[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct item *find_any(const struct repository *repository, const char *path) {
    uint32_t at = position_of(repository, path);
    bool is_there =
        at < repository->items.count && strcmp(repository->items.items[at].path, path) == 0;
    return is_there ? &repository->items.items[at] : NULL;
}

const struct item *repository_find(const struct repository *repository, const char *path) {
    const struct item *item = find_any(repository, path);
    return item && item->kind != ITEM_DELETED ? item : NULL;
}

static bool is_under(const char *path, const char *folder) {
    size_t size = strlen(folder);
    return size == 0 || (strncmp(path, folder, size) == 0 && path[size] == '/');
}

bool item_is_under(const struct item *item, const char *folder) {
    return item->kind != ITEM_DELETED && is_under(item->path, folder);
}

/* An item that would have to be this path's folder, or have it as a folder. */
static const struct item *find_obstacle(const struct repository *repository, const char *path) {
    ARRAY_FOR_EACH (item, &repository->items)
        if (item->kind != ITEM_DELETED &&
            (is_under(item->path, path) || is_under(path, item->path)))
            return item;
    return NULL;
}

static void unlink_content(struct repository *repository, struct content *content) {
    if (--content->links > 0)
        return;
    repository->size -= content->size;
    data_free(repository->budget, content, sizeof *content + content->size + 1);
}

/* freed is what the caller is about to give back. */
static int link_content(struct repository *repository, struct bytes bytes, size_t freed,
                        struct content **out, struct error *err) {
    uint64_t hash = hash_memory(bytes.data, bytes.size);
    ARRAY_FOR_EACH (item, &repository->items) {
        *out = item->content;
        if ((*out)->hash == hash && (*out)->size == bytes.size &&
            (bytes.size == 0 || memcmp((*out)->data, bytes.data, bytes.size) == 0)) {
            (*out)->links++;
            return 0;
        }
    }
    if (bytes.size > PACKET_MOST_CONTENT - (repository->size - freed))
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "a packet's items hold at most %d MB",
                    PACKET_MOST_CONTENT_MB);
    *out = data_alloc(repository->budget, sizeof **out + bytes.size + 1, err);
    if (!*out)
        return -1;
    **out = (struct content){.hash = hash, .links = 1, .size = bytes.size};
    if (bytes.size > 0)
        memcpy((*out)->data, bytes.data, bytes.size);
    (*out)->data[bytes.size] = 0;
    repository->size += bytes.size;
    return 0;
}

static int place(struct repository *repository, struct item item, struct bytes bytes,
                 struct error *err) {
    struct item *old = find_any(repository, item.path);
    if (!old && repository->items.count == PACKET_MOST_ITEMS)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "a packet has at most %d items",
                    PACKET_MOST_ITEMS);
    size_t freed = old && old->content->links == 1 ? old->content->size : 0;
    PROPAGATE(link_content(repository, bytes, freed, &item.content, err));
    if (old) {
        unlink_content(repository, old->content);
        *old = item;
        return 0;
    }
    uint32_t at = position_of(repository, item.path);
    ARRAY_PUSH(NULL, &repository->items, item);
    struct item *slot = &repository->items.items[at];
    memmove(slot + 1, slot, (repository->items.count - 1 - at) * sizeof *slot);
    *slot = item;
    return 0;
}

static bool holds(const struct item *item, enum item_kind kind, struct bytes bytes) {
    return item->kind == kind && item->content->size == bytes.size &&
           (bytes.size == 0 || memcmp(item->content->data, bytes.data, bytes.size) == 0);
}

int repository_put(struct repository *repository, const char *path, enum item_kind kind,
                   struct bytes bytes, const char *origin, bool *has_changed, struct error *err) {
    if (!is_valid_path(path)) {
        error_set(err, SQLSTATE_INVALID_PARAMETER, "\"%.100s\" is not a valid path for an item",
                  path);
        error_hint(err,
                   "A path is up to %d letters, digits, dots, _, - and /, and no part of it "
                   "starts with a dot.",
                   PACKET_PATH_SIZE - 1);
        return -1;
    }
    const struct item *obstacle = find_obstacle(repository, path);
    if (obstacle)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "\"%.100s\" cannot be an item while \"%.100s\" is one", path, obstacle->path);
    const struct item *old = find_any(repository, path);
    if (old && holds(old, kind, bytes))
        return 0;
    struct item item = {.kind = kind, .version = old ? old->version + 1 : 1};
    snprintf(item.path, sizeof item.path, "%s", path);
    snprintf(item.origin, sizeof item.origin, "%s", origin);
    PROPAGATE(place(repository, item, bytes, err));
    *has_changed = true;
    return 0;
}

void repository_drop(struct repository *repository, const struct item *item) {
    size_t at = (size_t)(item - repository->items.items);
    struct item *slot = &repository->items.items[at];
    unlink_content(repository, slot->content);
    memmove(slot, slot + 1, (--repository->items.count - at) * sizeof *slot);
}

int repository_gather(struct repository *repository, const struct repository *other,
                      bool *has_changed, struct error *err) {
    ARRAY_FOR_EACH (item, &other->items) {
        const struct item *own = find_any(repository, item->path);
        if ((own && own->version >= item->version) || find_obstacle(repository, item->path))
            continue;
        PROPAGATE(place(repository, *item, item_bytes(item), err));
        *has_changed = true;
    }
    return 0;
}

void repository_release(struct repository *repository) {
    ARRAY_FOR_EACH (item, &repository->items)
        unlink_content(repository, item->content);
    free(repository->items.items);
    *repository = (struct repository){.budget = repository->budget};
}

/* An item is followed by its content, unless an earlier item has it: then by that one's number. */
void repository_encode(struct buffer *out, const struct repository *repository) {
    ARRAY_FOR_EACH (item, &repository->items)
        item->content->number = UNNUMBERED;
    buffer_varint(out, repository->items.count);
    for (uint32_t i = 0; i < repository->items.count; i++) {
        const struct item *item = &repository->items.items[i];
        buffer_string(out, item->path);
        buffer_string(out, item->origin);
        buffer_varint(out, item->kind);
        buffer_varint(out, item->version);
        item->content->number = MIN(item->content->number, i);
        buffer_varint(out, item->content->number);
        if (item->content->number == i)
            buffer_bytes(out, item->content->data, item->content->size);
    }
}

int repository_decode(struct reader *in, struct repository *out, struct error *err) {
    uint32_t count = reader_below(in, PACKET_MOST_ITEMS + 1);
    for (uint32_t i = 0; i < count; i++) {
        struct item item = {0};
        reader_text(in, item.path, sizeof item.path);
        reader_text(in, item.origin, sizeof item.origin);
        item.kind = reader_below(in, ITEM_KIND_COUNT);
        item.version = reader_varint(in);
        uint32_t first = reader_below(in, i + 1);
        in->failed |= !is_valid_path(item.path) ||
                      (i > 0 && strcmp(out->items.items[i - 1].path, item.path) >= 0);
        struct bytes bytes = first == i ? reader_bytes(in) : (struct bytes){0};
        if (in->failed)
            break;
        if (first == i) {
            PROPAGATE(place(out, item, bytes, err));
        } else {
            item.content = out->items.items[first].content;
            item.content->links++;
            ARRAY_PUSH(NULL, &out->items, item);
        }
    }
    return 0;
}
