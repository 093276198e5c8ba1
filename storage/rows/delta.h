/* storage/rows/delta.h: up to a unit of a fragment's recent versions, in log order.
 *
 * The communication thread appends. Nothing moves, so another thread that was told a count reads
 * that many versions with no lock. It may search by key only once the delta is closed. */
#pragma once

#include <pthread.h>

#include "storage/rows/schema.h"
#include "storage/rows/stamp.h"
#include "types/builder.h"

#define DELTA_PAGE_ROWS 256
#define NO_VERSION UINT16_MAX

struct version {
    struct stamp *stamp;
    uint32_t key_size, row_size; /* A delete has no row. */
    uint16_t previous;           /* The key's version before it in this delta, or NO_VERSION. */
    bool is_first;   /* No earlier version here is seen whenever it is, so it hides older runs'. */
    uint8_t bytes[]; /* The key, then the row. */
};

/* A delta's first versions as columns. A delete has its key's values, and NULLs. */
struct delta_image {
    atomic_uint references;
    uint32_t count, width;
    struct budget *budget;
    size_t size;
    struct builder columns[];
};

struct delta {
    struct arena arena;
    struct version **pages[UNIT_ROWS / DELTA_PAGE_ROWS];
    uint32_t count;
    bool is_closed;
    struct stamp_list stamps;
    uint16_t *newest; /* A hash table from key to version. */
    uint32_t bucket_count;
    pthread_mutex_t image_lock; /* Guards the rest. */
    struct delta_image *image;
    /* Which of the first versions are visible to any point from the timestamp on. */
    struct {
        uint32_t count;
        uint64_t timestamp;
        uint8_t *visible;
    } settled;
};

struct delta *delta_create(struct budget *budget);
/* Accepts NULL. */
void delta_destroy(struct delta *delta);

/* Closes the delta if that fills it. It overdraws the budget, since applying cannot fail. */
void delta_append(struct delta *delta, struct stamp *stamp, struct bytes key, struct bytes row);
/* The key's newest version, or NO_VERSION. */
uint16_t delta_find(const struct delta *delta, struct bytes key);
/* How many versions it had just after that log index. */
uint32_t delta_count_at(const struct delta *delta, uint64_t index);

/* For threads that may wait. Sets visible[i] to whether version i of the first count is a row that
 * the point sees, and no later one of them replaces. */
void delta_find_visible(struct delta *delta, uint32_t count, const struct read_point *point,
                        uint8_t *visible);

/* For threads that may wait. A reference to an image of at least count versions. */
MUST_CHECK int delta_image(struct delta *delta, const struct schema *schema, uint32_t count,
                           struct delta_image **out, struct error *err);
/* Stops keeping the image for the next reader. */
void delta_forget_image(struct delta *delta);
/* Accepts NULL. */
void delta_image_release(struct delta_image *image);

static inline const struct version *delta_version(const struct delta *delta, uint32_t position) {
    return delta->pages[position / DELTA_PAGE_ROWS][position % DELTA_PAGE_ROWS];
}

static inline struct bytes version_key(const struct version *version) {
    return (struct bytes){version->bytes, version->key_size};
}

static inline struct bytes version_row(const struct version *version) {
    return (struct bytes){version->bytes + version->key_size, version->row_size};
}
