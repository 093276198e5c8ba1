#include "engine/write/target.h"

#include <stdio.h>

#include "engine/expr/program.h"
#include "types/format.h"

const struct index_target *target_index(const struct write_target *target,
                                        const struct index_def *index) {
    ARRAY_FOR_EACH (hidden, &target->indexes)
        if (hidden->index == index)
            return hidden;
    return NULL;
}

bool target_watches(const struct write_target *target, uint32_t column) {
    const struct table_def *table = target->form.table;
    ARRAY_FOR_EACH (index, &target->indexes)
        if (id_list_find(&index->reads, column) >= 0)
            return true;
    ARRAY_FOR_EACH (key, &table->foreign_keys)
        if (id_list_find(&key->columns, column) >= 0)
            return true;
    return id_list_find(&table->key, column) >= 0;
}

static int describe_failing_row(const struct row_form *form, const struct value *row,
                                struct error *err) {
    struct buffer text = {0};
    const char *separator = "";
    for (uint32_t i = 0; i < form->column_count; i++) {
        if (form->table->columns.items[i].is_hidden)
            continue;
        buffer_text(&text, separator);
        separator = ", ";
        if (row[i].is_null)
            buffer_text(&text, "null");
        else
            value_print(&text, form->types[i].id, &row[i]);
    }
    error_detail(err, "Failing row contains (%s).", buffer_terminate(&text));
    buffer_release(&text);
    return -1;
}

/* A new row gets its row id later. */
static bool forbids_null(const struct column_def *column) {
    return column->not_null && !column->is_hidden;
}

static int check_size(const struct write_target *target, const struct value *row,
                      struct error *err) {
    size_t size = 0;
    for (uint32_t i = 0; i < target->form.column_count; i++)
        size += value_text_size(target->form.types[i].id, &row[i]);
    if (size <= target->row_size_limit || target->row_size_limit == 0)
        return 0;
    error_set(err, SQLSTATE_LIMIT_EXCEEDED, "new row for relation \"%s\" is too large",
              target->form.table->name);
    error_detail(err, "Its values take %zu bytes, and the limit is %zu.", size,
                 target->row_size_limit);
    error_hint(err, "Raise \"memory_limit\", of which a row may take a 32nd, or split the value.");
    return -1;
}

int target_check_row(const struct write_target *target, const struct value *row,
                     struct arena *scratch, struct error *err) {
    const struct table_def *table = target->form.table;
    PROPAGATE(check_size(target, row, err));
    for (uint32_t i = 0; i < target->form.column_count; i++) {
        if (row[i].is_null && forbids_null(&table->columns.items[i])) {
            error_set(err, SQLSTATE_NOT_NULL_VIOLATION,
                      "null value in column \"%s\" of relation \"%s\" violates not-null constraint",
                      table->columns.items[i].name, table->name);
            return describe_failing_row(&target->form, row, err);
        }
    }
    for (uint32_t i = 0; i < target->checks.count; i++) {
        struct value verdict;
        PROPAGATE(expr_evaluate(target->checks.items[i], row, target->parameters, scratch, &verdict,
                                err));
        if (!verdict.is_null && !verdict.integer) {
            const char *name = table->checks.items[i].name;
            error_set(err, SQLSTATE_CHECK_VIOLATION,
                      "new row for relation \"%s\" violates check constraint \"%s\"", table->name,
                      name);
            snprintf(err->constraint, sizeof err->constraint, "%s", name);
            return describe_failing_row(&target->form, row, err);
        }
    }
    return 0;
}

static bool has_forbidden_null(const struct row_form *form, const struct vector *columns,
                               uint32_t count) {
    for (uint32_t i = 0; i < form->column_count; i++)
        if (forbids_null(&form->table->columns.items[i]) && columns[i].nulls &&
            memchr(columns[i].nulls, 1, columns[i].is_constant ? 1 : count))
            return true;
    return false;
}

static size_t longest_text(const struct vector *column, uint32_t count) {
    uint32_t longest = 0;
    if (column->dictionary) {
        const struct text *entries = column->dictionary->entries.values;
        for (uint32_t i = 0; i < count; i++)
            longest = MAX(longest, entries[integer_at(column->values, column->layout, i)].size);
    } else if (column->layout == LAYOUT_TEXT) {
        const struct text *texts = column->values;
        for (uint32_t i = 0; i < (column->is_constant ? 1 : count); i++)
            longest = MAX(longest, texts[i].size);
    }
    return longest;
}

static bool may_be_too_large(const struct write_target *target, const struct vector *columns,
                             uint32_t count) {
    size_t size = 0;
    for (uint32_t i = 0; target->row_size_limit > 0 && i < target->form.column_count; i++)
        size += longest_text(&columns[i], count);
    return size > target->row_size_limit;
}

static bool passes_checks(const struct write_target *target, const struct vector *columns,
                          uint32_t count, enum isa isa, struct arena *scratch) {
    if (target->checks.count == 0)
        return true;
    struct program_context context = {.isa = isa, .parameters = target->parameters};
    struct program *program =
        program_compile(target->checks.items, target->checks.count, &context, scratch);
    struct batch batch;
    batch_init(&batch, target->form.column_count, scratch, scratch);
    batch.count = count;
    for (uint32_t i = 0; i < target->form.column_count; i++)
        batch_set(&batch, i, columns[i]);

    struct vector *verdicts = ARENA_ARRAY(scratch, struct vector, target->checks.count);
    struct error ignored;
    if (program_run(program, &batch, verdicts, &ignored) != 0)
        return false;
    for (const struct vector *verdict = verdicts; verdict < verdicts + target->checks.count;
         verdict++)
        for (uint32_t row = 0; row < (verdict->is_constant ? 1 : count); row++)
            if (integer_at(verdict->values, verdict->layout, row) == 0 &&
                !vector_is_null(verdict, row))
                return false;
    return true;
}

int target_check_columns(const struct write_target *target, const struct vector *columns,
                         uint32_t count, enum isa isa, struct arena *scratch, uint32_t *bad_row,
                         struct error *err) {
    if (count == 0 || (!may_be_too_large(target, columns, count) &&
                       !has_forbidden_null(&target->form, columns, count) &&
                       passes_checks(target, columns, count, isa, scratch)))
        return 0;
    /* Only going row by row tells which fault comes first. */
    struct value *row = ARENA_ARRAY(scratch, struct value, target->form.column_count);
    for (*bad_row = 0; *bad_row < count; ++*bad_row) {
        vectors_get_row(columns, target->form.column_count, *bad_row, row);
        PROPAGATE(target_check_row(target, row, scratch, err));
    }
    return 0;
}
