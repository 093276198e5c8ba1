#include "storage/rows/run.h"

void version_summary_encode(struct buffer *out, const struct version_summary *summary) {
    buffer_u8(out, summary->has_versions);
    buffer_u8(out, summary->may_replace);
    buffer_varint(out, summary->dead_rows);
    buffer_varint(out, summary->newest_timestamp);
}

struct version_summary version_summary_decode(struct reader *in) {
    struct version_summary summary = {.has_versions = reader_u8(in)};
    summary.may_replace = reader_u8(in);
    summary.dead_rows = reader_below(in, UINT32_MAX);
    summary.newest_timestamp = reader_varint(in);
    return summary;
}

struct version_columns {
    const struct vector *moments, *flags;
};

static int read_columns(const struct run *run, struct cursor *cursor, uint32_t unit,
                        struct version_columns *out, struct error *err) {
    uint32_t width = run->schema->width;
    PROPAGATE(cursor_column(cursor, width + VERSION_MOMENT, unit, &out->moments, err));
    PROPAGATE(cursor_column(cursor, width + VERSION_FLAGS, unit, &out->flags, err));
    if (out->moments->min < -(int128)run->stamps.count)
        return FAIL(err, SQLSTATE_INTERNAL, "a segment of table \"%s\" names an unknown stamp",
                    run->schema->table->name);
    return 0;
}

static inline uint32_t read_slot(const struct run *run, const struct version_columns *columns,
                                 uint32_t slot, struct moment *moment) {
    int64_t stored = (int64_t)integer_at(columns->moments->values, columns->moments->layout, slot);
    *moment = stored >= 0 ? (struct moment){.timestamp = (uint64_t)stored}
                          : moment_of(run->stamps.items[-1 - stored]);
    return (uint32_t)integer_at(columns->flags->values, columns->flags->layout, slot);
}

int run_read_version(const struct run *run, struct cursor *cursor, uint32_t row,
                     struct moment *moment, uint32_t *flags, struct error *err) {
    if (!run->versions.has_versions) {
        *moment = moment_of(run_load_stamp(run));
        *flags = 0;
        return 0;
    }
    struct version_columns columns;
    PROPAGATE(read_columns(run, cursor, row / UNIT_ROWS, &columns, err));
    *flags = read_slot(run, &columns, row % UNIT_ROWS, moment);
    return 0;
}

/* Whether the point sees a newer version of the row's key in the segment. */
static int sees_newer(const struct run *run, struct cursor *cursor, uint32_t row,
                      const struct read_point *point, bool *out, struct error *err) {
    struct moment moment;
    uint32_t flags;
    *out = false;
    PROPAGATE(run_read_version(run, cursor, row, &moment, &flags, err));
    while (!*out && row > 0 && (flags & VERSION_IS_OLDER)) {
        PROPAGATE(run_read_version(run, cursor, --row, &moment, &flags, err));
        *out = moment_is_seen(moment, point);
    }
    return 0;
}

int run_hide_unseen(const struct run *run, struct cursor *cursor, uint32_t unit,
                    const struct read_point *point, uint8_t *visible, bool *is_whole,
                    struct error *err) {
    uint32_t count = MIN(run->segment->info.row_count - unit * UNIT_ROWS, UNIT_ROWS);
    if (!run->versions.has_versions) {
        *is_whole = moment_is_seen(moment_of(run_load_stamp(run)), point);
        if (!*is_whole)
            memset(visible, 0, count);
        return 0;
    }
    bool is_replaced;
    struct version_columns columns;
    PROPAGATE(sees_newer(run, cursor, unit * UNIT_ROWS, point, &is_replaced, err));
    PROPAGATE(read_columns(run, cursor, unit, &columns, err));
    *is_whole = columns.flags->max == 0 && columns.moments->min >= 0 &&
                columns.moments->max <= point->timestamp;
    for (uint32_t slot = 0; !*is_whole && slot < count; slot++) {
        struct moment moment;
        uint32_t flags = read_slot(run, &columns, slot, &moment);
        bool is_seen = moment_is_seen(moment, point);
        is_replaced &= (flags & VERSION_IS_OLDER) != 0;
        visible[slot] = is_seen && !is_replaced && !(flags & VERSION_IS_DELETE);
        is_replaced |= is_seen;
    }
    return 0;
}
