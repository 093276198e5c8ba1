#include "client/grid.h"

#include <stdarg.h>

#include "client/display.h"

#define MAX_FORMATTED_CELL 256
#define MARGINS_WIDTH (sizeof " | " - 1)
#define LEAST_WRAPPED_WIDTH 16
#define WRAP_MARK "…"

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

/* A number is never broken. */
static size_t capped_width(const struct grid_column *column, size_t cap) {
    return column->alignment == ALIGN_RIGHT ? column->width : MIN(column->width, cap);
}

bool grid_fit(struct grid *grid, size_t width) {
    for (size_t cap = width; cap >= LEAST_WRAPPED_WIDTH; cap--) {
        size_t total = 0;
        ARRAY_FOR_EACH (column, &grid->columns)
            total += capped_width(column, cap) + MARGINS_WIDTH;
        if (total > width)
            continue;
        ARRAY_FOR_EACH (column, &grid->columns)
            column->width = capped_width(column, cap);
        return true;
    }
    return false;
}

/* Appends as much of the cell as fits, and steps past that. */
static void put_cell_line(const struct grid_column *column, const char **cell,
                          struct buffer *line) {
    size_t size = display_line_size(*cell, column->width);
    int padding = (int)(column->width - MIN(display_width(*cell, size), column->width));
    int before = column->alignment == ALIGN_RIGHT ? padding : 0;
    buffer_format(line, " %*s%.*s%*s%s", before, "", (int)size, *cell, padding - before, "",
                  (*cell)[size] != '\0' ? WRAP_MARK : " ");
    *cell += size;
}

static void print_line(struct buffer *line, FILE *file) {
    while (line->size > 0 && line->data[line->size - 1] == ' ')
        line->size--;
    fprintf(file, "%s\n", buffer_terminate(line));
    line->size = 0;
}

static void print_row(const struct grid_column *columns, uint32_t count, const char **cells,
                      struct buffer *line, FILE *file) {
    line->size = 0;
    for (bool has_more = true; has_more; print_line(line, file)) {
        has_more = false;
        for (uint32_t i = 0; i < count; i++) {
            buffer_text(line, i > 0 ? "|" : "");
            put_cell_line(&columns[i], &cells[i], line);
            has_more |= cells[i][0] != '\0';
        }
    }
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
        print_row(grid->columns.items, grid->columns.count, grid->cells.items + first,
                  &grid->scratch, file);
        if (first == 0)
            print_rule(grid, file);
    }
    grid_release(grid);
}

void grid_finish_expanded(struct grid *grid, size_t width, FILE *file) {
    struct grid_column names = {0}, values = {0};
    const char **headings = grid->cells.items;
    uint32_t count = grid->columns.count;
    for (uint32_t i = 0; i < count; i++) {
        names.width = MAX(names.width, display_width(headings[i], strlen(headings[i])));
        values.width = MAX(values.width, grid->columns.items[i].width);
    }
    size_t taken = names.width + 2 * MARGINS_WIDTH;
    if (width > 0)
        values.width = MIN(values.width, MAX(width, taken + LEAST_WRAPPED_WIDTH) - taken);

    for (uint32_t row = 1; count > 0 && row < grid->cells.count / count; row++) {
        fprintf(file, "-[ RECORD %u ]-\n", row);
        for (uint32_t i = 0; i < count; i++)
            print_row((struct grid_column[]){names, values}, 2,
                      (const char *[]){headings[i], headings[row * count + i]}, &grid->scratch,
                      file);
    }
    grid_release(grid);
}

void grid_release(struct grid *grid) {
    buffer_release(&grid->scratch);
    arena_release(&grid->arena);
    *grid = (struct grid){0};
}
