/* INSERT, UPDATE, DELETE, and SELECT with a locking clause. */
#include "server/commands/commands.h"

static const struct {
    const char *action, *tag;
} dml_names[] = {
    [DML_SELECT] = {"SELECT FOR UPDATE", "SELECT"},
    [DML_INSERT] = {"INSERT", "INSERT 0"},
    [DML_UPDATE] = {"UPDATE", "UPDATE"},
    [DML_DELETE] = {"DELETE", "DELETE"},
};

const char *dml_action(enum dml_kind kind) {
    return dml_names[kind].action;
}

struct row_shape dml_shape(const struct dml_description *description, struct arena *arena) {
    uint32_t count = description->columns.count;
    const char **names = ARENA_ARRAY(arena, const char *, count);
    struct type *types = ARENA_ARRAY(arena, struct type, count);
    struct column_origin *origins = ARENA_ARRAY(arena, struct column_origin, count);
    for (uint32_t i = 0; i < count; i++) {
        origins[i] = description->columns.items[i].origin;
        names[i] = arena_string(arena, description->columns.items[i].name);
        types[i] = description->columns.items[i].type;
    }
    return (struct row_shape){
        .column_count = count, .names = names, .types = types, .origins = origins};
}

int dml_reply(struct execution *execution, const struct dml_description *description,
              const struct dml_result *result, struct error *err) {
    execution_count_rows(execution, dml_names[description->kind].tag, result->row_count);
    if (!description->returns_rows)
        return 0;
    struct row_shape shape = dml_shape(description, execution->arena);
    PROPAGATE(result_begin(execution->result, &shape, err));
    ARRAY_FOR_EACH (rows, &result->batches)
        PROPAGATE(result_add_rows(execution->result, rows, err));
    return 0;
}

int run_dml(struct execution *execution, struct error *err) {
    struct connection *connection = execution->connection;
    struct dml *dml = NULL;
    const struct value *parameters = NULL;
    struct dml_result result = {0};
    PROPAGATE(dml_bind(&execution->binder, execution->node, &dml, err));
    PROPAGATE(execution_finish_binding(execution, true, &parameters, err));
    const struct dml_description *description = dml_describe(dml);
    PROPAGATE(transaction_permit_write(connection, dml_action(description->kind), err));
    PROPAGATE(dml_run(&connection->context, dml, parameters, &result, err));
    return dml_reply(execution, description, &result, err);
}

int describe_dml(struct execution *execution, struct description *out, struct error *err) {
    struct dml *dml = NULL;
    PROPAGATE(dml_bind(&execution->binder, execution->node, &dml, err));
    out->returns_rows = dml_describe(dml)->returns_rows;
    out->shape = dml_shape(dml_describe(dml), execution->arena);
    return 0;
}
