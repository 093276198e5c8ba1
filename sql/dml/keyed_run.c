/* Running a keyed plan as one request. */
#include "engine/expr/program.h"
#include "sql/dml/keyed_plan.h"
#include "sql/dml/returned_rows.h"

static bool could_be_key(const struct keyed_plan *plan, const struct value *row) {
    ARRAY_FOR_EACH (value, &plan->values) {
        enum type_id type = plan->program.target.form.types[value->column].id;
        const struct value *part = &row[value->column];
        if (part->is_null || (type_is_integer(type) && !integer_fits_type(part->integer, type)))
            return false;
    }
    return true;
}

static int complete_new_row(const struct write_context *context, const struct keyed_plan *plan,
                            const struct value *parameters, struct arena *arena, struct value *row,
                            struct error *err) {
    struct write_target target = plan->program.target;
    target.parameters = parameters;
    target.row_size_limit = context->row_size_limit;
    PROPAGATE(target_check_row(&target, row, arena, err));
    return target.form.has_row_id ? row_form_assign_id(&target.form, context, row, err) : 0;
}

static size_t text_size_sent(const struct keyed_plan *plan, const struct value *parameters,
                             const struct value *row) {
    const struct keyed_program *program = &plan->program;
    size_t size = 0;
    for (uint32_t i = 0; i < program->parameter_types.count; i++)
        size += value_text_size(program->parameter_types.items[i], &parameters[i]);
    ARRAY_FOR_EACH (value, &plan->values)
        size += value_text_size(program->target.form.types[value->column].id, &row[value->column]);
    return size;
}

static int send_request(const struct write_context *context, const struct keyed_plan *plan,
                        const struct value *parameters, const struct value *row,
                        struct buffer *reply, struct error *err) {
    const struct row_form *form = &plan->program.target.form;
    enum dml_kind kind = plan->statement.description.kind;
    struct admission_turn turn;
    PROPAGATE(write_await_turn(context, text_size_sent(plan, parameters, row), &turn, err));
    struct buffer bytes = {0};
    row_form_key(form, row, &bytes);
    size_t key_size = bytes.size;
    if (kind != DML_SELECT) {
        buffer_put(&bytes, plan->encoded_program.data, plan->encoded_program.size);
        keyed_program_add_arguments(&bytes, &plan->program, parameters,
                                    kind == DML_INSERT ? row : NULL);
    }
    int rc = 0;
    TRY(buffer_check(&bytes, err));
    struct keyed_request request = {.table = form->table,
                                    .fragment = row_form_fragment(form, context->map, row),
                                    .key = {bytes.data, key_size},
                                    .kind = plan->kind,
                                    .program = {bytes.data + key_size, bytes.size - key_size},
                                    .ends_statement =
                                        kind != DML_SELECT && !plan->returning_may_fail};
    TRY(txn_keyed(context->txn, &request, reply, err));
    TRY(buffer_check(reply, err));
out:
    buffer_release(&bytes);
    write_end_turn(context, &turn);
    return rc;
}

static int take_reply(const struct keyed_plan *plan, const struct value *parameters,
                      struct bytes reply, struct value *row, struct returned_rows *returned,
                      struct error *err) {
    const struct dml_description *description = &plan->statement.description;
    bool matches = true;
    if (description->returns_rows)
        PROPAGATE(row_form_decode(&plan->program.target.form, reply, row, err));
    if (description->kind == DML_SELECT)
        PROPAGATE(row_update_matches(&plan->program.update, row, parameters, returned->arena,
                                     &matches, err));
    return matches ? returned_rows_evaluate(returned, &plan->returning, row, parameters, err) : 0;
}

int keyed_run(const struct write_context *context, const struct keyed_statement *statement,
              const struct value *client_values, struct arena *arena, struct dml_result *out,
              struct error *err) {
    const struct keyed_plan *plan = CONTAINER_OF(statement, struct keyed_plan, statement);
    struct value *row = ARENA_ARRAY(arena, struct value, plan->program.target.form.column_count);
    const struct value *parameters;
    *out = (struct dml_result){0};
    PROPAGATE(bind_parameter_values(plan->binder, client_values, context->query_options.connection,
                                    true, arena, &parameters, err));
    ARRAY_FOR_EACH (value, &plan->values)
        PROPAGATE(expr_evaluate(value->expr, NULL, parameters, arena, &row[value->column], err));
    if (statement->description.kind == DML_INSERT)
        PROPAGATE(complete_new_row(context, plan, parameters, arena, row, err));
    else if (!could_be_key(plan, row))
        return 0;

    int rc = 0;
    struct buffer reply = {0};
    struct returned_rows returned = {.description = &statement->description, .arena = arena};
    TRY(send_request(context, plan, parameters, row, &reply, err));
    if (reply.size > 0)
        TRY(take_reply(plan, parameters, buffer_view(&reply), row, &returned, err));
    *out = returned_rows_finish(&returned);
out:
    buffer_release(&reply);
    return rc;
}
