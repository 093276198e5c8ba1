/* packet/rows.h: rows as a packet holds them: the number of columns, their names, and then cells,
 * row after row. A cell is a kind and a text. */
#pragma once

#include "base/codec.h"

#define ROWS_MOST_COLUMNS 1664

/* Part of the stored format. A boolean's text is t or f. */
enum cell_kind { CELL_NULL, CELL_TEXT, CELL_NUMBER, CELL_BOOLEAN, CELL_KIND_COUNT };

struct cell {
    enum cell_kind kind;
    struct bytes text;
};

void rows_put_columns(struct buffer *out, const char *const *names, uint32_t count);
void rows_put_cell(struct buffer *out, enum cell_kind kind, const char *text, size_t size);
/* NULL gives a null. */
void rows_put_text(struct buffer *out, const char *text);
void rows_put_integer(struct buffer *out, int64_t number);

struct cell rows_read_cell(struct reader *in);
/* Appends them as CSV, under a line of names. False if they are malformed. */
MUST_CHECK bool rows_to_csv(struct bytes rows, struct buffer *out);
