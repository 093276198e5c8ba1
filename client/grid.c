#include "client/grid.h"

#include <stdarg.h>

#include "client/display.h"

#define MAX_FORMATTED_CELL 256

void grid_column(struct grid *grid, const char *heading, enum alignment alignment) {
    ASSERT(grid->cells.count == grid->columns.count);
    ARRAY_PUSH(&grid->arena, &grid->columns, {.alignment = alignment});
    grid_cell(grid, heading);
}

void grid_cell(struct grid *grid, const char *text) {
    struct grid_column *column = &grid->columns.items[grid->cells.count % grid->columns.count];
    grid->scratch.size = 0;
    display_escape(&grid->scratch, text, strlen(text), "");
    const char *escaped = arena_string(&grid->arena, buffer_terminate(&grid->scratch));
    size_t width = display_width(escaped, strlen(escaped));
    column->width = MAX(column->width, width);
    ARRAY_PUSH(&grid->arena, &grid->cells, escaped);
}

void grid_format(struct grid *grid, const char *format, ...) {
    char text[MAX_FORMATTED_CELL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    grid_cell(grid, text);
}

static void print_row(struct grid *grid, const char *const *cells, FILE *file) {
    struct buffer *line = &grid->scratch;
    line->size = 0;
    for (uint32_t i = 0; i < grid->columns.count; i++) {
        const struct grid_column *column = &grid->columns.items[i];
        int padding = (int)(column->width - display_width(cells[i], strlen(cells[i])));
        int before = column->alignment == ALIGN_RIGHT ? padding : 0;
        buffer_format(line, "%s %*s%s%*s ", i > 0 ? "|" : "", before, "", cells[i],
                      padding - before, "");
    }
    while (line->size > 0 && line->data[line->size - 1] == ' ')
        line->size--;
    fprintf(file, "%s\n", buffer_terminate(line));
}

static void print_rule(const struct grid *grid, FILE *file) {
    ARRAY_FOR_EACH (column, &grid->columns) {
        fputs(column == grid->columns.items ? "--" : "+--", file);
        for (size_t i = 0; i < column->width; i++)
            fputc('-', file);
    }
    fputc('\n', file);
}

void grid_finish(struct grid *grid, FILE *file) {
    for (uint32_t first = 0; first < grid->cells.count; first += grid->columns.count) {
        print_row(grid, grid->cells.items + first, file);
        if (first == 0)
            print_rule(grid, file);
    }
    grid_release(grid);
}

void grid_release(struct grid *grid) {
    buffer_release(&grid->scratch);
    arena_release(&grid->arena);
    *grid = (struct grid){0};
}
