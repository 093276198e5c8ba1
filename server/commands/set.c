/* SET, RESET and SHOW, and the statements that clear a connection's state. */
#include "server/admin/functions.h"
#include "server/commands/commands.h"
#include "server/system/cells.h"
#include "sql/ddl/options.h"

#define SET_KIND(name) PG_QUERY__VARIABLE_SET_KIND__VAR_##name

int set_setting(struct connection *connection, enum setting_id id, const char *text, bool is_local,
                struct error *err) {
    bool is_mode = setting_is_of_transaction(id);
    enum setting_scope scope = is_local || is_mode ? SCOPE_TRANSACTION : SCOPE_CONNECTION;
    if (id == SETTING_ROLE || id == SETTING_SESSION_AUTHORIZATION)
        return connection_set_role(connection, id, text, scope, err);
    PROPAGATE(connection_settings_set(&connection->settings, id, text, scope, err));
    return is_mode ? transaction_apply_modes(connection, err) : 0;
}

int set_transaction_modes(struct connection *connection, PgQuery__Node *const *modes, size_t count,
                          bool as_default, struct error *err) {
    struct arena *arena = &connection->arena;
    for (size_t i = 0; i < count; i++) {
        const PgQuery__DefElem *mode = modes[i]->def_elem; /* Named as its setting is. */
        enum setting_id id;
        PROPAGATE(connection_settings_find(
            &connection->settings,
            arena_format(arena, "%s%s", as_default ? "default_" : "", mode->defname), false, &id,
            err));
        PROPAGATE(set_setting(connection, id, option_text(mode->arg, arena), false, err));
    }
    return 0;
}

static void warn_if_alone(struct execution *execution, const char *what) {
    if (execution_is_alone(execution))
        connection_warn(
            execution->connection, SQLSTATE_NO_ACTIVE_TRANSACTION,
            arena_format(execution->arena, "%s can only be used in transaction blocks", what));
}

static int set_modes(struct execution *execution, const PgQuery__VariableSetStmt *set,
                     struct error *err) {
    bool as_default = strcmp(set->name, "SESSION CHARACTERISTICS") == 0;
    if (!as_default && strcmp(set->name, "TRANSACTION") != 0)
        return FAIL(err, SQLSTATE_UNSUPPORTED, "SET %s is not supported", set->name);
    if (!as_default)
        warn_if_alone(execution, "SET TRANSACTION");
    return set_transaction_modes(execution->connection, set->args, set->n_args, as_default, err);
}

int run_set(struct execution *execution, struct error *err) {
    struct connection *connection = execution->connection;
    const PgQuery__VariableSetStmt *set = execution->node->variable_set_stmt;
    if (set->kind == SET_KIND(RESET) || set->kind == SET_KIND(RESET_ALL))
        execution->tag = "RESET";
    if (set->kind == SET_KIND(RESET_ALL)) {
        connection_settings_reset_all(&connection->settings);
        return 0;
    }
    if (set->kind == SET_KIND(SET_MULTI))
        return set_modes(execution, set, err);

    enum setting_id id;
    PROPAGATE(connection_settings_find(&connection->settings, set->name, true, &id, err));
    if (set->is_local)
        warn_if_alone(execution, "SET LOCAL");
    const char *text =
        set->kind == SET_KIND(SET_CURRENT) ? setting(&connection->settings, id)->text : NULL;
    for (size_t i = 0; i < set->n_args; i++) {
        if (NODE_IS(set->args[i], TYPE_CAST))
            return FAIL_UNSUPPORTED(err, -1, "an interval as the value of a setting");
        const char *item = option_text(set->args[i], execution->arena);
        if (id == SETTING_SEARCH_PATH)
            item = names_quote(item, execution->arena);
        text = text ? arena_format(execution->arena, "%s, %s", text, item) : item;
    }
    return set_setting(connection, id, text, set->is_local, err);
}

static const struct type show_types[] = {
    {TYPE_TEXT, NO_MODIFIER}, {TYPE_TEXT, NO_MODIFIER}, {TYPE_TEXT, NO_MODIFIER}};

/* Gives the range of settings to show. */
static int bind_show(struct execution *execution, enum setting_id *first, enum setting_id *end,
                     struct row_shape *shape, struct error *err) {
    static const char *const all_names[] = {"name", "setting", "description"};
    *shape = (struct row_shape){ARRAY_COUNT(all_names), all_names, .types = show_types};
    *first = 0;
    *end = SETTING_COUNT;
    const char *name = execution->node->variable_show_stmt->name;
    if (strcmp(name, "all") == 0)
        return 0;
    PROPAGATE(connection_settings_find(&execution->connection->settings, name, false, first, err));
    *end = *first + 1;
    name = *first < SETTING_COUNT ? setting_name(*first) : name;
    shape->column_count = 1;
    shape->names = arena_copy(execution->arena, &name, sizeof name);
    return 0;
}

int describe_show(struct execution *execution, struct description *out, struct error *err) {
    enum setting_id first, end;
    out->returns_rows = true;
    return bind_show(execution, &first, &end, &out->shape, err);
}

int run_show(struct execution *execution, struct error *err) {
    enum setting_id first, end;
    struct row_shape shape;
    PROPAGATE(bind_show(execution, &first, &end, &shape, err));
    PROPAGATE(result_begin(execution->result, &shape, err));
    struct arena *arena = execution->arena;
    if (shape.column_count == 1) {
        struct value value =
            text_cell(setting(&execution->connection->settings, first)->text, arena);
        return result_add_row(execution->result, &value, err);
    }
    for (enum setting_id id = first; id < end; id++) {
        struct value row[] = {text_cell(setting_name(id), arena),
                              text_cell(setting(&execution->connection->settings, id)->text, arena),
                              text_cell(setting_description(id), arena)};
        PROPAGATE(result_add_row(execution->result, row, err));
    }
    return 0;
}

int run_discard(struct execution *execution, struct error *err) {
    struct connection *connection = execution->connection;
    PgQuery__DiscardMode target = execution->node->discard_stmt->target;
    if (target == PG_QUERY__DISCARD_MODE__DISCARD_PLANS) {
        execution->tag = "DISCARD PLANS"; /* No plan is kept beyond a change of the catalog. */
        return 0;
    }
    if (target != PG_QUERY__DISCARD_MODE__DISCARD_ALL) {
        bool is_temporary = target == PG_QUERY__DISCARD_MODE__DISCARD_TEMP;
        execution->tag = is_temporary ? "DISCARD TEMP" : "DISCARD SEQUENCES";
        return own_objects_discard(connection, is_temporary, !is_temporary, err);
    }
    PROPAGATE(transaction_refuse_block(connection, "DISCARD ALL", err));
    PROPAGATE(own_objects_discard(connection, true, true, err));
    PROPAGATE(set_setting(connection, SETTING_SESSION_AUTHORIZATION, NULL, false, err));
    connection_settings_reset_all(&connection->settings);
    portals_close_all(connection);
    statements_close_all(connection);
    connection_release_admin(connection);
    bool was_held = false;
    return txn_advisory_unlock(connection->txn, NULL, &was_held, err);
}
