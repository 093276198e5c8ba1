/* EXPLAIN and EXPLAIN ANALYZE. */
#include <strings.h>

#include "base/clock.h"
#include "server/commands/commands.h"
#include "sql/ddl/options.h"

static const struct row_shape explain_shape = {
    .column_count = 1,
    .names = (const char *const[]){"QUERY PLAN"},
    .types = (const struct type[]){{TYPE_TEXT, NO_MODIFIER}},
};

/* These choose how much PostgreSQL prints. Omega has one form. */
static bool is_detail(const char *name) {
    static const char *const names[] = {"buffers", "costs",   "settings", "summary",
                                        "timing",  "verbose", "wal"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static int read_options(const PgQuery__ExplainStmt *explain, struct arena *arena, bool *analyzes,
                        struct error *err) {
    for (size_t i = 0; i < explain->n_options; i++) {
        const PgQuery__DefElem *option = explain->options[i]->def_elem;
        const char *value = option_text(option->arg, arena);
        if (strcmp(option->defname, "analyze") == 0)
            PROPAGATE(option_boolean(option, arena, analyzes, err));
        else if (!is_detail(option->defname) &&
                 (strcmp(option->defname, "format") != 0 || strcasecmp(value, "text") != 0))
            return FAIL_AT(err, option->location, SQLSTATE_UNSUPPORTED,
                           "EXPLAIN option \"%s%s%s\" is not supported", option->defname,
                           value[0] ? " " : "", value);
    }
    return 0;
}

static int check_explainable(const PgQuery__Node *query, struct error *err) {
    if (NODE_IS(query, SELECT_STMT) || dml_handles(query))
        return 0;
    return FAIL_UNSUPPORTED(err, -1, "EXPLAIN of anything but SELECT, INSERT, UPDATE and DELETE");
}

static int discard_rows(UNUSED void *context, UNUSED const struct result_rows *rows,
                        UNUSED struct error *err) {
    return 0;
}

static int make_plan(struct execution *execution, const PgQuery__Node *query, bool analyzes,
                     struct plan **out, struct error *err) {
    PROPAGATE(check_explainable(query, err));
    if (!dml_handles(query)) {
        struct bound_select select = {0};
        PROPAGATE(bind_select(&execution->binder, NULL, query->select_stmt, &select, err));
        return select_plan(execution, &select, analyzes, out, err);
    }
    if (analyzes)
        return FAIL_UNSUPPORTED(err, -1, "EXPLAIN ANALYZE of a statement that writes or locks");
    struct dml *dml = NULL;
    const struct value *parameters = NULL;
    PROPAGATE(dml_bind(&execution->binder, query, &dml, err));
    PROPAGATE(execution_finish_binding(execution, false, &parameters, err));
    return dml_plan(&execution->connection->context, dml, parameters, out, err);
}

static int write_explanation(struct execution *execution, struct buffer *out, struct error *err) {
    const PgQuery__ExplainStmt *explain = execution->node->explain_stmt;
    bool analyzes = false;
    struct plan *plan = NULL;
    PROPAGATE(read_options(explain, execution->arena, &analyzes, err));
    uint64_t started_us = monotonic_us();
    PROPAGATE(make_plan(execution, explain->query, analyzes, &plan, err));
    uint64_t planned_us = monotonic_us();
    if (analyzes) {
        PROPAGATE(select_run_plan(execution, plan, discard_rows, NULL, out, err));
        buffer_format(out, "Planning Time: %.3f ms\nExecution Time: %.3f ms\n",
                      (double)(planned_us - started_us) / 1000,
                      (double)(monotonic_us() - planned_us) / 1000);
    } else {
        plan_explain(out, plan, NULL, execution->connection->parts->config);
    }
    return buffer_check(out, err);
}

int run_explain(struct execution *execution, struct error *err) {
    int rc = 0;
    struct buffer text = {0};
    TRY(write_explanation(execution, &text, err));
    TRY(result_begin(execution->result, &explain_shape, err));
    for (const char *line = buffer_terminate(&text); *line != '\0';) {
        size_t size = strcspn(line, "\n");
        TRY(result_add_row(execution->result, &(struct value){.text = text_of(line, size)}, err));
        line += size + (line[size] == '\n');
    }
out:
    buffer_release(&text);
    return rc;
}

int describe_explain(struct execution *execution, struct description *out, struct error *err) {
    const PgQuery__Node *explain = execution->node;
    PROPAGATE(check_explainable(explain->explain_stmt->query, err));
    /* The explained statement is bound for the types of its parameters. */
    execution->node = explain->explain_stmt->query;
    int rc = describe_select(execution, out, err);
    execution->node = explain;
    out->returns_rows = true;
    out->shape = explain_shape;
    return rc;
}
