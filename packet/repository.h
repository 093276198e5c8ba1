/* packet/repository.h: a packet's items. Their paths, such as "c0m1/log", make a tree. An item is
 * a link to a content, so equal contents are held and sent once. One thread at a time. */
#pragma once

#include "base/array.h"
#include "base/codec.h"
#include "packet/limits.h"

/* Part of the stored format. */
enum item_kind {
    ITEM_FILE,
    ITEM_ROWS,  /* As packet/rows.h encodes them. */
    ITEM_QUERY, /* SQL, which stands for its rows. */
    ITEM_PACKET,
    ITEM_CODE,
    ITEM_DELETED, /* Keeps an older copy from bringing the item back. */
    ITEM_KIND_COUNT,
};

extern const char *const item_kind_names[];

struct content {
    uint64_t hash;
    uint32_t links, number;
    size_t size;
    uint8_t data[]; /* A zero follows. */
};

struct item {
    char path[PACKET_PATH_SIZE];
    char origin[PACKET_NAME_SIZE]; /* The module that last changed it. */
    enum item_kind kind;
    uint64_t version;
    struct content *content;
};

/* {0} is an empty one with no budget. */
struct repository {
    struct budget *budget;
    ARRAY(struct item) items; /* Sorted by path. */
    size_t size;              /* Of the distinct contents. */
};

static inline struct bytes bytes_of_text(const char *text) {
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static inline struct bytes item_bytes(const struct item *item) {
    return (struct bytes){item->content->data, item->content->size};
}

void repository_release(struct repository *repository);
/* NULL if there is none, or it was deleted. Valid until the next change. */
const struct item *repository_find(const struct repository *repository, const char *path);
/* Whether the item is somewhere below the folder, which is "" for the root. */
bool item_is_under(const struct item *item, const char *folder);

/* Copies the bytes. Unless the item holds just these already, its version goes up and *has_changed
 * is set. Passing a limit gives SQLSTATE_LIMIT_EXCEEDED. */
MUST_CHECK int repository_put(struct repository *repository, const char *path, enum item_kind kind,
                              struct bytes bytes, const char *origin, bool *has_changed,
                              struct error *err);
/* Leaves no trace of the item. */
void repository_drop(struct repository *repository, const struct item *item);
/* Takes each item that the other has in a newer version, and then sets *has_changed. */
MUST_CHECK int repository_gather(struct repository *repository, const struct repository *other,
                                 bool *has_changed, struct error *err);

void repository_encode(struct buffer *out, const struct repository *repository);
/* Into an empty repository, which the caller releases even after a failure. */
MUST_CHECK int repository_decode(struct reader *in, struct repository *out, struct error *err);

/* Whether it is 1 to 63 letters, digits, dots, _ and -, and does not start with a dot. */
bool packet_name_is_valid(const char *name);
/* Copies what buffer_string wrote, and fails the reader if that does not fit. */
void reader_text(struct reader *in, char *out, size_t size);
