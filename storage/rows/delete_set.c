#include "storage/rows/delete_set.h"

/* Neighbouring rows of a unit that were replaced at one moment. */
struct replacement {
    struct moment moment;
    uint16_t first, count;
};

struct replacement_list {
    ARRAY_FIELDS(struct replacement);
};

struct delete_set {
    struct delete_set *next;
    uint64_t older_id;
    uint32_t rows_done; /* Of the newer run. */
    struct replacement_list *units;
};

/* The work of extending a delete set. */
struct matcher {
    struct delete_set *set;
    struct run *older, *newer;
    struct cursor older_cursor, newer_cursor;
    struct arena scratch;
    struct buffer key;
};

static void record(struct matcher *matcher, uint32_t row, struct moment moment) {
    struct replacement_list *list = &matcher->set->units[row / UNIT_ROWS];
    struct replacement *last = list->count > 0 ? &list->items[list->count - 1] : NULL;
    uint16_t slot = row % UNIT_ROWS;
    ASSERT(list->items || list->capacity == 0);
    if (last && last->first + last->count == slot && last->moment.stamp == moment.stamp &&
        last->moment.timestamp == moment.timestamp)
        last->count++;
    else
        ARRAY_PUSH(&matcher->newer->delete_set_arena, list, {moment, slot, 1});
}

/* Records every version of the key that the older run has. */
static int match_key(struct matcher *matcher, struct bytes bytes, struct moment moment,
                     struct error *err) {
    const struct run *older = matcher->older;
    if (moment_is_aborted(moment))
        return 0;
    if (older->delta) {
        for (uint16_t row = delta_find(older->delta, bytes); row != NO_VERSION;
             row = delta_version(older->delta, row)->previous)
            record(matcher, row, moment);
        return 0;
    }
    if (!segment_spans(older->segment, bytes))
        return 0;
    struct key key;
    uint32_t first, count;
    arena_reset(&matcher->scratch);
    PROPAGATE(schema_decode_key(older->schema, bytes, &matcher->scratch, &key, err));
    PROPAGATE(cursor_find(&matcher->older_cursor, &key, &first, &count, err));
    for (uint32_t row = first; row < first + count; row++)
        record(matcher, row, moment);
    return 0;
}

static int match_delta(struct matcher *matcher, uint32_t count, struct error *err) {
    for (uint32_t *row = &matcher->set->rows_done; *row < count; ++*row) {
        const struct version *version = delta_version(matcher->newer->delta, *row);
        if (version->is_first)
            PROPAGATE(match_key(matcher, version_key(version), moment_of(version->stamp), err));
    }
    return 0;
}

/* Whenever a version of a key is seen, so is its oldest; that alone need be recorded. */
static int match_segment(struct matcher *matcher, uint32_t count, struct error *err) {
    const struct segment *older = matcher->older->segment;
    struct cursor *cursor = &matcher->newer_cursor;
    uint32_t *row = &matcher->set->rows_done;
    if (older && *row == 0) {
        struct key least;
        PROPAGATE(schema_decode_key(matcher->newer->schema, older->info.min_key, &matcher->scratch,
                                    &least, err));
        PROPAGATE(cursor_seek(cursor, &least, row, err));
    }
    for (; *row < count; ++*row) {
        struct moment moment;
        uint32_t flags = 0;
        if (*row + 1 < count)
            PROPAGATE(run_read_version(matcher->newer, cursor, *row + 1, &moment, &flags, err));
        if (flags & VERSION_IS_OLDER)
            continue;
        matcher->key.size = 0;
        PROPAGATE(cursor_key(cursor, *row, &matcher->key, err));
        if (older && key_compare(buffer_view(&matcher->key), older->info.max_key) > 0)
            break;
        PROPAGATE(run_read_version(matcher->newer, cursor, *row, &moment, &flags, err));
        PROPAGATE(match_key(matcher, buffer_view(&matcher->key), moment, err));
    }
    *row = count;
    return 0;
}

static int extend(struct delete_set *set, struct run *older, const struct pinned_run *newer,
                  struct access *access, struct error *err) {
    struct matcher matcher = {set, older, newer->run, .older_cursor = {access},
                              .newer_cursor = {access}};
    cursor_move(&matcher.older_cursor, older->segment);
    cursor_move(&matcher.newer_cursor, newer->run->segment);
    int rc = (newer->run->delta ? match_delta : match_segment)(&matcher, newer->row_count, err);
    cursor_release(&matcher.older_cursor);
    cursor_release(&matcher.newer_cursor);
    arena_release(&matcher.scratch);
    buffer_release(&matcher.key);
    return rc;
}

static struct delete_set *delete_set_of(const struct pinned_run *older, struct run *newer) {
    struct delete_set *set = newer->delete_sets;
    while (set && set->older_id != older->run->id)
        set = set->next;
    if (set)
        return set;
    set = ARENA_NEW(&newer->delete_set_arena, struct delete_set);
    set->older_id = older->run->id;
    set->units = ARENA_ARRAY(&newer->delete_set_arena, struct replacement_list,
                             count_units(older->row_count));
    set->next = newer->delete_sets;
    return newer->delete_sets = set;
}

static void hide(struct replacement_list *list, const struct read_point *point,
                 struct visibility *visibility) {
    ARRAY_FOR_EACH (replacement, list) {
        if (UNLIKELY(replacement->moment.stamp))
            replacement->moment = moment_settle(replacement->moment);
        if (!moment_is_seen(replacement->moment, point))
            continue;
        if (visibility->is_whole)
            memset(visibility->rows, 1, visibility->count);
        visibility->is_whole = false;
        visibility->rows[replacement->first] = 0;
        if (replacement->count > 1)
            memset(visibility->rows + replacement->first, 0, replacement->count);
    }
}

int hide_replaced(const struct pinned_run *older, uint32_t unit, const struct read_point *point,
                  struct access *access, struct visibility *visibility, struct error *err) {
    const struct segment *segment = older->run->segment;
    int rc = 0;
    for (const struct pinned_run *newer = older->next_replacer; newer && rc == 0;
         newer = newer->next_replacer) {
        if (segment && newer->run->segment && !segments_overlap(segment, newer->run->segment))
            continue;
        pthread_mutex_lock(&newer->run->delete_set_lock);
        struct delete_set *set = delete_set_of(older, newer->run);
        if (set->rows_done < newer->row_count)
            rc = extend(set, older->run, newer, access, err);
        hide(&set->units[unit], point, visibility);
        pthread_mutex_unlock(&newer->run->delete_set_lock);
    }
    return rc;
}
