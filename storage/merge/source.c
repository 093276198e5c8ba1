#include "storage/merge/source.h"

#include <stdlib.h>

static int compare_versions(const void *left, const void *right, void *delta) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order =
        key_compare(version_key(delta_version(delta, a)), version_key(delta_version(delta, b)));
    return order != 0 ? order : COMPARE(b, a);
}

void merge_source_open(struct merge_source *source, const struct pinned_run *input,
                       struct access *access) {
    const struct run *run = input->run;
    *source = (struct merge_source){.input = input, .cursor.access = access};
    if (run->segment) {
        cursor_move(&source->cursor, run->segment);
        source->key = run->segment->info.min_key;
        return;
    }
    source->order = NEW_ARRAY(uint32_t, input->row_count);
    for (uint32_t row = 0; row < input->row_count; row++)
        source->order[row] = row;
    qsort_r(source->order, input->row_count, sizeof *source->order, compare_versions, run->delta);
    source->key = version_key(delta_version(run->delta, source->order[0]));
}

void merge_source_close(struct merge_source *source) {
    cursor_release(&source->cursor);
    buffer_release(&source->key_buffer);
    if (source->image) /* The delta is about to be retired, and then lingers unread. */
        delta_forget_image(source->input->run->delta);
    delta_image_release(source->image);
    free(source->order);
    *source = (struct merge_source){0};
}

int source_version(struct merge_source *source, struct moment *moment, bool *is_delete,
                   struct error *err) {
    const struct run *run = source->input->run;
    if (run->delta) {
        const struct version *version = delta_version(run->delta, source_row(source));
        *moment = moment_of(version->stamp);
        *is_delete = version->row_size == 0;
        return 0;
    }
    uint32_t flags;
    PROPAGATE(run_read_version(run, &source->cursor, source->position, moment, &flags, err));
    *is_delete = flags & VERSION_IS_DELETE;
    return 0;
}

int source_column(struct merge_source *source, uint32_t column, uint32_t unit,
                  const struct vector **out, struct error *err) {
    const struct run *run = source->input->run;
    if (run->segment)
        return cursor_column(&source->cursor, column, unit, out, err);
    if (!source->image)
        PROPAGATE(
            delta_image(run->delta, run->schema, source->input->row_count, &source->image, err));
    *out = &source->image->columns[column].vector;
    return 0;
}

int source_advance(struct merge_source *source, struct error *err) {
    if (++source->position == source->input->row_count)
        return 0;
    const struct delta *delta = source->input->run->delta;
    if (delta) {
        source->key = version_key(delta_version(delta, source_row(source)));
        return 0;
    }
    source->key_buffer.size = 0;
    PROPAGATE(cursor_key(&source->cursor, source->position, &source->key_buffer, err));
    source->key = buffer_view(&source->key_buffer);
    return 0;
}
