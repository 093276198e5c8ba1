#include "storage/rows/delta.h"

#include <stdlib.h>

#include "base/hash.h"

#define FIRST_BUCKET_COUNT 16
/* Wide rows close a delta before it has a whole unit of them. */
#define DELTA_MAX_SIZE (4 * 1024 * 1024)

static void make_buckets(struct delta *delta, uint32_t count) {
    delta->bucket_count = count;
    delta->newest = memory_resize(delta->newest, count, sizeof *delta->newest);
    for (uint32_t bucket = 0; bucket < count; bucket++)
        delta->newest[bucket] = NO_VERSION;
}

struct delta *delta_create(struct budget *budget) {
    struct delta *delta = NEW(struct delta);
    delta->arena.budget = budget;
    make_buckets(delta, FIRST_BUCKET_COUNT);
    pthread_mutex_init(&delta->image_lock, NULL);
    return delta;
}

void delta_destroy(struct delta *delta) {
    if (!delta)
        return;
    delta_image_release(delta->image);
    pthread_mutex_destroy(&delta->image_lock);
    stamp_list_release(&delta->stamps);
    arena_release(&delta->arena);
    free(delta->newest);
    free(delta->settled.visible);
    free(delta);
}

/* The key's bucket, or the empty one that it would get. */
static uint16_t *bucket_of(const struct delta *delta, struct bytes key) {
    for (uint64_t probe = hash_memory(key.data, key.size);; probe++) {
        uint16_t *bucket = &delta->newest[probe & (delta->bucket_count - 1)];
        if (*bucket == NO_VERSION ||
            key_compare(version_key(delta_version(delta, *bucket)), key) == 0)
            return bucket;
    }
}

uint16_t delta_find(const struct delta *delta, struct bytes key) {
    return *bucket_of(delta, key);
}

static void link_to_previous(const struct delta *delta, struct version *version, uint16_t newest) {
    while (newest != NO_VERSION &&
           delta_version(delta, newest)->stamp->timestamp == TIMESTAMP_ABORTED)
        newest = delta_version(delta, newest)->previous;
    const struct stamp *earlier = newest == NO_VERSION ? NULL : delta_version(delta, newest)->stamp;
    version->previous = newest;
    version->is_first = !earlier || (earlier->timestamp == TIMESTAMP_PENDING &&
                                     earlier->txn_id != version->stamp->txn_id);
}

void delta_append(struct delta *delta, struct stamp *stamp, struct bytes key, struct bytes row) {
    ASSERT(!delta->is_closed);
    if (2 * delta->count >= delta->bucket_count) {
        make_buckets(delta, 4 * delta->bucket_count);
        for (uint32_t i = 0; i < delta->count; i++)
            *bucket_of(delta, version_key(delta_version(delta, i))) = (uint16_t)i;
    }
    if (delta->count == 0 || delta_version(delta, delta->count - 1)->stamp != stamp)
        stamp_list_add(&delta->stamps, stamp);

    struct version *version = arena_take(&delta->arena, sizeof *version + key.size + row.size);
    version->stamp = stamp;
    version->key_size = (uint32_t)key.size;
    version->row_size = (uint32_t)row.size;
    if (key.size > 0)
        memcpy(version->bytes, key.data, key.size);
    if (row.size > 0)
        memcpy(version->bytes + key.size, row.data, row.size);
    uint16_t *bucket = bucket_of(delta, key);
    link_to_previous(delta, version, *bucket);

    struct version ***page = &delta->pages[delta->count / DELTA_PAGE_ROWS];
    if (!*page)
        *page = arena_take(&delta->arena, DELTA_PAGE_ROWS * sizeof(struct version *));
    (*page)[delta->count % DELTA_PAGE_ROWS] = version;
    *bucket = (uint16_t)delta->count++;
    delta->is_closed = delta->count == UNIT_ROWS || delta->arena.size >= DELTA_MAX_SIZE;
}

uint32_t delta_count_at(const struct delta *delta, uint64_t index) {
    uint32_t count = delta->count;
    while (count > 0 && delta_version(delta, count - 1)->stamp->index > index)
        count--;
    return count;
}

/* Returns the timestamp from which every point would get the same, or UINT64_MAX for none. */
static uint64_t walk_versions(const struct delta *delta, uint32_t count,
                              const struct read_point *point, uint8_t *visible) {
    uint64_t latest = 0;
    memset(visible, 1, count);
    for (uint32_t i = count; i-- > 0;) {
        const struct version *version = delta_version(delta, i);
        struct moment moment = moment_of(version->stamp);
        bool is_seen = moment_is_seen(moment, point);
        if (is_seen && !moment.stamp)
            latest = MAX(latest, moment.timestamp);
        else if (!moment_is_aborted(moment))
            latest = UINT64_MAX;
        if (version->previous != NO_VERSION && (is_seen || !visible[i]))
            visible[version->previous] = 0;
        visible[i] &= is_seen && version->row_size > 0;
    }
    return latest;
}

void delta_find_visible(struct delta *delta, uint32_t count, const struct read_point *point,
                        uint8_t *visible) {
    pthread_mutex_lock(&delta->image_lock);
    if (count > 0 && count == delta->settled.count &&
        point->timestamp >= delta->settled.timestamp) {
        memcpy(visible, delta->settled.visible, count);
    } else {
        uint64_t timestamp = walk_versions(delta, count, point, visible);
        if (timestamp != UINT64_MAX && count > delta->settled.count) {
            free(delta->settled.visible);
            delta->settled.visible = memory_copy(visible, count);
            delta->settled.count = count;
            delta->settled.timestamp = timestamp;
        }
    }
    pthread_mutex_unlock(&delta->image_lock);
}

static int decode_version(const struct schema *schema, const struct version *version,
                          struct arena *scratch, struct value *values, struct error *err) {
    if (version->row_size > 0)
        return schema_decode_row(schema, version_row(version), values, err);
    struct key key;
    arena_reset(scratch);
    PROPAGATE(schema_decode_key(schema, version_key(version), scratch, &key, err));
    for (uint32_t column = 0; column < schema->width; column++)
        values[column] = NULL_VALUE;
    for (uint32_t k = 0; k < schema->table->key.count; k++)
        values[schema->table->key.items[k]] = key.values[k];
    return 0;
}

/* Decodes only the versions that the last image lacks. */
static int image_fill(struct delta_image *image, const struct delta *delta,
                      const struct schema *schema, struct error *err) {
    int rc = 0;
    const struct delta_image *last = delta->image;
    struct arena scratch = {0};
    struct value *values = NEW_ARRAY(struct value, image->width);
    for (uint32_t column = 0; last && column < image->width; column++)
        TRY(builder_append(&image->columns[column], &last->columns[column].vector, NULL,
                           last->count, err));
    for (uint32_t i = last ? last->count : 0; i < image->count; i++) {
        TRY(decode_version(schema, delta_version(delta, i), &scratch, values, err));
        for (uint32_t column = 0; column < image->width; column++)
            TRY(builder_append_value(&image->columns[column], &values[column], err));
    }
out:
    free(values);
    arena_release(&scratch);
    return rc;
}

static int image_renew(struct delta *delta, const struct schema *schema, uint32_t count,
                       struct error *err) {
    struct delta_image *image =
        memory_new(1, sizeof *image + schema->width * sizeof(struct builder));
    image->references = 1;
    image->count = count;
    image->width = schema->width;
    for (uint32_t column = 0; column < image->width; column++)
        builder_init(&image->columns[column], schema->types[column].id, NULL);
    if (image_fill(image, delta, schema, err) != 0) {
        delta_image_release(image);
        return -1;
    }
    /* Like the delta's own rows it cannot be refused: the merge that frees both needs it. */
    image->budget = delta->arena.budget;
    for (uint32_t column = 0; column < image->width; column++)
        image->size += builder_size(&image->columns[column]);
    budget_overdraw(image->budget, image->size);
    delta_image_release(delta->image);
    delta->image = image;
    return 0;
}

int delta_image(struct delta *delta, const struct schema *schema, uint32_t count,
                struct delta_image **out, struct error *err) {
    int rc = 0;
    pthread_mutex_lock(&delta->image_lock);
    if (!delta->image || delta->image->count < count)
        TRY(image_renew(delta, schema, count, err));
    delta->image->references++;
    *out = delta->image;
out:
    pthread_mutex_unlock(&delta->image_lock);
    return rc;
}

void delta_forget_image(struct delta *delta) {
    pthread_mutex_lock(&delta->image_lock);
    delta_image_release(delta->image);
    delta->image = NULL;
    pthread_mutex_unlock(&delta->image_lock);
}

void delta_image_release(struct delta_image *image) {
    if (!image || --image->references > 0)
        return;
    for (uint32_t column = 0; column < image->width; column++)
        builder_release(&image->columns[column]);
    budget_refund(image->budget, image->size);
    free(image);
}
