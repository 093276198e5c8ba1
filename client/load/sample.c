#include "client/load/sample.h"

#define SAMPLE_ROWS 100

static struct sample_row copy_row(const struct record *record, uint64_t line, struct arena *arena) {
    char *text = arena_new(arena, record->size + 1, 1);
    memcpy(text, record->text, record->size);
    struct sample_row row = {.text = text, .line = line};
    ARRAY_FOR_EACH (field, &record->fields) {
        ARRAY_PUSH(arena, &row.fields,
                   {arena_copy(arena, field->text, field->size), field->size, field->was_quoted});
        if (field_trim(*field).size > 0) {
            row.filled_count++;
            row.used_width = row.fields.count;
        }
    }
    return row;
}

/* On a tie the wider wins, since a title is narrow. */
static void find_width(struct sample *sample) {
    ARRAY_FOR_EACH (row, &sample->rows) {
        uint32_t count = 0, used_width = 0;
        ARRAY_FOR_EACH (other, &sample->rows) {
            if (other->fields.count == row->fields.count) {
                count++;
                used_width = MAX(used_width, other->used_width);
            }
        }
        if (count > sample->rows_of_width ||
            (count == sample->rows_of_width && row->fields.count > sample->width)) {
            sample->width = row->fields.count;
            sample->rows_of_width = count;
            sample->used_width = used_width;
        }
    }
}

struct sample sample_take(const struct record_reader *reader, struct dialect dialect,
                          struct arena *arena) {
    struct sample sample = {.dialect = dialect};
    struct record record = {0};
    const char *text = (const char *)reader->text.data;
    uint64_t line = 1;
    for (size_t next = reader->next; next < reader->text.size && sample.rows.count < SAMPLE_ROWS;) {
        /* A first row that is longer than what was read still shows the separator. */
        size_t taken = record_split(&record, dialect, text + next, reader->text.size - next,
                                    reader->at_end || sample.rows.count == 0);
        if (taken == 0)
            break;
        if (!record_is_blank(&record))
            ARRAY_PUSH(arena, &sample.rows, copy_row(&record, line, arena));
        next += taken;
        line += 1 + record.inner_breaks;
    }
    record_release(&record);
    find_width(&sample);
    return sample;
}

bool sample_has_spaced_separators(const struct sample *sample) {
    uint32_t spaced_rows = 0;
    ARRAY_FOR_EACH (row, &sample->rows) {
        /* Until the spaces are skipped, a quoted field may fall apart. */
        uint32_t reliable = strchr(row->text, '"') == NULL ? row->fields.count : 2;
        for (uint32_t i = 1; i < MIN(reliable, row->fields.count); i++) {
            struct field field = row->fields.items[i];
            if (!field.was_quoted && field.size > 0 && field.text[0] != ' ')
                return false;
        }
        spaced_rows += row->used_width > 1 && !row->fields.items[1].was_quoted;
    }
    return spaced_rows > 1;
}

bool sample_row_is_title(const struct sample *sample, const struct sample_row *row) {
    return sample->width > 1 &&
           (2 * row->filled_count <= sample->used_width || row->fields.count < sample->used_width);
}
