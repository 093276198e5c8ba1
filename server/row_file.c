#include "server/row_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum { ROWS_PER_OFFSET = 64 };

static int file_failed(struct error *err) {
    return FAIL_SYSTEM(err, errno, "could not keep the rows of a cursor in a file");
}

int row_file_add(struct row_file *rows, const struct row_shape *shape, const struct value *values,
                 struct error *err) {
    if (!rows->file) {
        int descriptor = open(rows->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
        if (descriptor < 0)
            return file_failed(err);
        rows->file = fdopen(descriptor, "w+");
        ASSERT(rows->file);
    }
    struct buffer *row = &rows->row;
    row->size = 0;
    buffer_u64(row, 0);
    for (uint32_t i = 0; i < shape->column_count; i++)
        value_encode(row, shape->types[i].id, &values[i]);
    PROPAGATE(buffer_check(row, err));
    store_be64(row->data, row->size - sizeof(uint64_t));
    if (rows->count % ROWS_PER_OFFSET == 0)
        ARRAY_PUSH(NULL, &rows->offsets, rows->size);
    rows->next = ++rows->count;
    rows->size += row->size;
    return fwrite(row->data, row->size, 1, rows->file) == 1 ? 0 : file_failed(err);
}

static int read_next(struct row_file *rows, struct error *err) {
    uint8_t header[sizeof(uint64_t)];
    if (fread(header, sizeof header, 1, rows->file) != 1)
        return file_failed(err);
    size_t size = load_be64(header);
    rows->row.size = 0;
    uint8_t *data = buffer_reserve(&rows->row, size + 1);
    PROPAGATE(buffer_check(&rows->row, err));
    if (fread(data, 1, size, rows->file) != size)
        return file_failed(err);
    rows->row.size = size;
    rows->next++;
    return 0;
}

int row_file_read(struct row_file *rows, const struct row_shape *shape, uint64_t number,
                  struct value *values, struct error *err) {
    ASSERT(number < rows->count);
    if (number != rows->next) {
        off_t offset = (off_t)rows->offsets.items[number / ROWS_PER_OFFSET];
        if (fseeko(rows->file, offset, SEEK_SET) != 0)
            return file_failed(err);
        rows->next = number - number % ROWS_PER_OFFSET;
    }
    while (rows->next <= number) {
        if (read_next(rows, err) != 0) {
            rows->next = rows->count; /* So that the next read seeks. */
            return -1;
        }
    }
    struct reader in = reader_of(buffer_view(&rows->row));
    for (uint32_t i = 0; i < shape->column_count; i++)
        values[i] = value_decode(&in, shape->types[i].id);
    return reader_done(&in) ? 0 : FAIL(err, SQLSTATE_DATA_CORRUPTED, "a cursor's file is damaged");
}

void row_file_release(struct row_file *rows) {
    if (rows->file)
        fclose(rows->file);
    free(rows->offsets.items);
    buffer_release(&rows->row);
    *rows = (struct row_file){0};
}
