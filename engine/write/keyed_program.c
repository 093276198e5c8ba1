#include "engine/write/keyed_program.h"

#include "engine/expr/effort.h"
#include "types/row.h"

#define KEYED_PROGRAM_VERSION 1

static void encode_exprs(struct buffer *out, const struct expr_list *exprs) {
    buffer_varint(out, exprs->count);
    ARRAY_FOR_EACH (expr, exprs)
        expr_encode(out, *expr);
}

static struct expr_list decode_exprs(struct reader *in, uint32_t column_count,
                                     struct arena *arena) {
    struct expr_list exprs = {0};
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(arena, &exprs, expr_decode(in, column_count, arena));
    return exprs;
}

void keyed_program_encode(struct buffer *out, const struct keyed_program *program) {
    buffer_u8(out, KEYED_PROGRAM_VERSION);
    table_def_encode(out, program->target.form.table);
    encode_exprs(out, &program->target.checks);
    buffer_varint(out, program->action);
    buffer_u8(out, program->returns_row);
    encode_exprs(out, &program->update.filters);
    buffer_varint(out, program->update.assignments.count);
    ARRAY_FOR_EACH (assignment, &program->update.assignments) {
        buffer_varint(out, assignment->column);
        expr_encode(out, assignment->expr);
    }
}

void keyed_program_add_arguments(struct buffer *out, const struct keyed_program *program,
                                 const struct value *parameters, const struct value *proposed) {
    buffer_varint(out, program->parameter_types.count);
    for (uint32_t i = 0; i < program->parameter_types.count; i++) {
        buffer_varint(out, program->parameter_types.items[i]);
        value_encode(out, program->parameter_types.items[i], &parameters[i]);
    }
    if (proposed)
        row_encode(out, program->target.form.types, proposed, program->target.form.column_count);
}

/* Leaves the reader at the proposed row. */
static bool decode(struct reader *in, struct arena *arena, struct keyed_program *out) {
    const struct table_def *table =
        reader_u8(in) == KEYED_PROGRAM_VERSION ? table_def_decode(in, arena) : NULL;
    if (!table)
        return false;
    uint32_t width = table->columns.count;
    out->target.form = row_form_of(table, arena);
    out->target.checks = decode_exprs(in, width, arena);
    out->action = reader_below(in, KEYED_ACTION_COUNT);
    out->returns_row = reader_u8(in);
    out->update.filters = decode_exprs(in, 2 * width, arena);
    for (uint32_t left = reader_count(in); left > 0; left--) {
        uint32_t column = reader_below(in, width);
        ARRAY_PUSH(arena, &out->update.assignments,
                   (struct assignment){column, expr_decode(in, 2 * width, arena)});
    }
    uint32_t count = reader_count(in);
    struct value *parameters = ARENA_ARRAY(arena, struct value, count);
    for (uint32_t i = 0; i < count; i++)
        parameters[i] = value_decode(in, reader_below(in, TYPE_COUNT));
    out->target.parameters = parameters;
    return !in->failed && out->target.checks.count == table->checks.count;
}

static void note_change(const struct keyed_program *program, enum keyed_change change,
                        struct bytes row, struct keyed_effect *effect) {
    effect->change = change;
    if (program->returns_row)
        buffer_put(effect->reply, row.data, row.size);
    else
        buffer_u8(effect->reply, 0);
}

static int act_on_found(const struct keyed_program *program, struct bytes found,
                        struct bytes proposed, struct arena *arena, struct keyed_effect *effect,
                        struct error *err) {
    const struct write_target *target = &program->target;
    const struct row_form *form = &target->form;
    size_t width = form->column_count;
    struct value *rows = ARENA_ARRAY(arena, struct value, 3 * width), *updated = rows + 2 * width;
    PROPAGATE(row_form_decode(form, found, rows, err));
    if (proposed.size > 0)
        PROPAGATE(row_form_decode(form, proposed, rows + width, err));
    if (program->action == KEYED_ACTION_REFUSE) {
        row_form_report_duplicate(form, rows + width, err);
        return -1;
    }
    bool matches;
    PROPAGATE(row_update_matches(&program->update, rows, target->parameters, arena, &matches, err));
    if (matches && program->action == KEYED_ACTION_DELETE) {
        note_change(program, KEYED_DELETE, found, effect);
    } else if (matches && program->action == KEYED_ACTION_UPDATE) {
        PROPAGATE(row_update_apply(&program->update, target, rows, arena, updated, err));
        PROPAGATE(target_check_row(target, updated, arena, err));
        row_encode(effect->row, form->types, updated, form->column_count);
        note_change(program, KEYED_PUT, buffer_view(effect->row), effect);
    }
    return 0;
}

int keyed_program_run(void *context, struct bytes encoded, struct bytes row,
                      struct keyed_effect *effect, struct error *err) {
    int rc = 0;
    const struct keyed_limits *limits = context;
    struct arena arena = {.budget = limits->budget};
    struct keyed_program program = {.target.row_size_limit = limits->row_size};
    struct reader in = reader_of(encoded);
    effect->change = KEYED_KEEP;
    /* A client's thread that stands in for the loop runs other connections' programs too. */
    struct interrupt *own = effort_heed(NULL);
    if (!decode(&in, &arena, &program))
        TRY(FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "a keyed request has a malformed program"));
    if (row.data) {
        TRY(act_on_found(&program, row, (struct bytes){in.next, in.left}, &arena, effect, err));
    } else if (in.left > 0) {
        buffer_put(effect->row, in.next, in.left);
        note_change(&program, KEYED_PUT, buffer_view(effect->row), effect);
    }
    TRY(buffer_check(effect->row, err));
    TRY(buffer_check(effect->reply, err));
out:
    effort_heed(own);
    arena_release(&arena);
    return rc;
}
