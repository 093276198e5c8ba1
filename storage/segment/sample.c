#include "storage/segment/sample.h"

#include "types/row.h"
#include "types/utf8.h"

#define LONG_VALUE_SIZE 512

static void shorten(enum type_id type, struct value *value) {
    bool has_bytes = type_info(type)->layout == LAYOUT_TEXT || value->is_wide;
    if (value->is_null || !has_bytes || value->text.size <= LONG_VALUE_SIZE)
        return;
    const char *data = text_data(&value->text);
    size_t size = LONG_VALUE_SIZE;
    while (size > 0 && type_is_string(type) && utf8_is_continuation(data[size]))
        size--;
    bool can_be_cut = type_is_string(type) || type == TYPE_BYTEA;
    *value = can_be_cut ? (struct value){.text = text_of(data, size)} : NULL_VALUE;
}

void sample_row_encode(struct buffer *out, const struct type *types, struct value *values,
                       uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        shorten(types[i].id, &values[i]);
    row_encode(out, types, values, count);
}
