/* client/grid.h: rows of text, printed with their columns lined up. {0} is an empty grid. */
#pragma once

#include <stdio.h>

#include "base/array.h"
#include "base/codec.h"

enum alignment { ALIGN_LEFT, ALIGN_RIGHT };

struct grid_column {
    enum alignment alignment;
    size_t width;
};

struct grid {
    struct arena arena; /* Callers may make their cells' texts in it. */
    ARRAY(struct grid_column) columns;
    ARRAY(const char *) cells; /* Escaped, row by row, the headings first. */
    struct buffer scratch;
};

/* Every column is added before any cell. Both copy the text. */
void grid_column(struct grid *grid, const char *heading, enum alignment alignment);
void grid_cell(struct grid *grid, const char *text);
PRINTF_LIKE(2) void grid_format(struct grid *grid, const char *format, ...);
/* Narrows the widest columns, whose cells then wrap, until the lines fit. False, with no change, if
 * that would make them too narrow to read. */
bool grid_fit(struct grid *grid, size_t width);
/* Prints the grid and releases it. */
void grid_finish(struct grid *grid, FILE *file);
/* The same with a line for each cell, beside its heading. Cells wrap unless the width is 0. */
void grid_finish_expanded(struct grid *grid, size_t width, FILE *file);
void grid_release(struct grid *grid);
