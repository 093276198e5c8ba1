#include "server/result.h"

#include <errno.h>
#include <fcntl.h>

enum { MESSAGE_HEADER_SIZE = 5, MAX_RESULT_COLUMNS = 1664 };

static bool have_same_types(const struct row_shape *a, const struct row_shape *b) {
    bool are_same = a->column_count == b->column_count;
    for (uint32_t i = 0; are_same && i < a->column_count; i++)
        are_same = a->types[i].id == b->types[i].id;
    return are_same;
}

int result_begin(struct result *result, const struct row_shape *shape, struct error *err) {
    if (shape->column_count > MAX_RESULT_COLUMNS)
        return FAIL(err, SQLSTATE_TOO_MANY_COLUMNS, "target lists can have at most %d entries",
                    MAX_RESULT_COLUMNS);
    if (result->promised && !have_same_types(result->promised, shape))
        return FAIL(err, SQLSTATE_UNSUPPORTED, "cached plan must not change result type");
    if (!result->promised)
        reply_row_description(result->wire, shape);
    result->shape = result->promised ? *result->promised : *shape;
    result->has_begun = true;
    return 0;
}

static int holding_failed(struct error *err) {
    return FAIL_SYSTEM(err, errno, "could not keep the rows of a suspended portal in a file");
}

static int hold_row(struct result *result, struct bytes message, struct error *err) {
    if (!result->held_rows) {
        int descriptor = open(result->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
        if (descriptor < 0)
            return holding_failed(err);
        result->held_rows = fdopen(descriptor, "w+");
        ASSERT(result->held_rows);
    }
    result->held_count++;
    return fwrite(message.data, message.size, 1, result->held_rows) == 1 ? 0 : holding_failed(err);
}

int result_add_row(struct result *result, const struct value *values, struct error *err) {
    struct buffer *out = &result->wire->out;
    size_t start = out->size;
    reply_row(result->wire, &result->shape, values);
    if (result->sent_count < result->row_limit || out->failed) {
        result->sent_count++;
        return wire_flush_if_full(result->wire, err);
    }
    struct bytes message = {out->data + start, out->size - start};
    out->size = start;
    return hold_row(result, message, err);
}

int result_add_rows(struct result *result, const struct result_rows *rows, struct error *err) {
    struct value values[MAX_RESULT_COLUMNS];
    for (uint32_t row = 0; row < rows->count; row++) {
        for (uint32_t i = 0; i < result->shape.column_count; i++)
            values[i] = vector_get(&rows->columns[i], row);
        PROPAGATE(result_add_row(result, values, err));
    }
    return 0;
}

static int send_held_row(struct result *result, struct error *err) {
    uint8_t header[MESSAGE_HEADER_SIZE];
    if (fread(header, sizeof header, 1, result->held_rows) != 1)
        return holding_failed(err);
    struct buffer *out = &result->wire->out;
    size_t size = 1 + load_be32(header + 1);
    uint8_t *message = buffer_reserve(out, size);
    PROPAGATE(buffer_check(out, err));
    memcpy(message, header, sizeof header);
    if (fread(message + sizeof header, size - sizeof header, 1, result->held_rows) != 1)
        return holding_failed(err);
    out->size += size;
    return wire_flush_if_full(result->wire, err);
}

int result_resume(struct result *result, uint64_t row_limit, struct error *err) {
    if (result->held_count > 0 && !result->is_rewound && fseek(result->held_rows, 0, SEEK_SET) != 0)
        return holding_failed(err);
    result->is_rewound = true;
    result->row_limit = row_limit;
    for (result->sent_count = 0; result->sent_count < row_limit && result->held_count > 0;
         result->sent_count++, result->held_count--)
        PROPAGATE(send_held_row(result, err));
    return 0;
}

void result_release(struct result *result) {
    if (result->held_rows)
        fclose(result->held_rows);
    result->held_rows = NULL;
}
