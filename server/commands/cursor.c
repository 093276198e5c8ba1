/* DECLARE, FETCH, MOVE and CLOSE. A cursor is a portal whose query has run to its end. */
#include "server/commands/commands.h"

#define DIRECTION(name) PG_QUERY__FETCH_DIRECTION__FETCH_##name

/* The parser's flags. */
enum { OPTION_BINARY = 0x01, OPTION_SCROLL = 0x02, OPTION_NO_SCROLL = 0x04, OPTION_HOLD = 0x20 };

static int check_declaration(struct execution *execution, const PgQuery__DeclareCursorStmt *declare,
                             struct error *err) {
    if (declare->options & OPTION_SCROLL && declare->options & OPTION_NO_SCROLL)
        return FAIL(err, SQLSTATE_INVALID_CURSOR_DEFINITION,
                    "cannot specify both SCROLL and NO SCROLL");
    if (!(declare->options & OPTION_HOLD) && execution_is_alone(execution))
        return FAIL(err, SQLSTATE_NO_ACTIVE_TRANSACTION,
                    "DECLARE CURSOR can only be used in transaction blocks");
    if (portal_find(execution->connection, declare->portalname))
        return FAIL(err, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists",
                    declare->portalname);
    return 0;
}

static int fill_cursor(struct execution *execution, struct portal *portal, struct error *err) {
    const PgQuery__Node *node = execution->node;
    struct result *result = execution->result;
    portal->result = (struct result){.connection = execution->connection};
    execution->node = node->declare_cursor_stmt->query;
    execution->result = &portal->result;
    int rc = run_select(execution, err);
    execution->node = node;
    execution->result = result;
    execution->tag = "DECLARE CURSOR";
    execution->has_row_count = false;
    return rc;
}

int run_declare(struct execution *execution, struct error *err) {
    const PgQuery__DeclareCursorStmt *declare = execution->node->declare_cursor_stmt;
    PROPAGATE(check_declaration(execution, declare, err));
    struct portal *portal = portal_create(execution->connection, declare->portalname, NULL);
    if (fill_cursor(execution, portal, err) != 0) {
        portal_close(execution->connection, portal);
        return -1;
    }
    portal->shape = row_shape_copy(&portal->result.shape, &portal->arena);
    if (declare->options & OPTION_BINARY)
        portal->shape.is_binary = memset(arena_take(&portal->arena, portal->shape.column_count),
                                         true, portal->shape.column_count);
    portal->result.shape = portal->shape;
    portal->text = arena_string(&portal->arena, execution->text);
    portal->state = PORTAL_RUN;
    portal->tag = "SELECT";
    portal->returns_rows = portal->has_row_count = true;
    portal->is_scrollable = !(declare->options & OPTION_NO_SCROLL);
    portal->is_holdable = declare->options & OPTION_HOLD;
    return 0;
}

int describe_declare(struct execution *execution, UNUSED struct description *out,
                     struct error *err) {
    const PgQuery__Node *node = execution->node;
    execution->node = node->declare_cursor_stmt->query;
    int rc = describe_select(execution, &(struct description){0}, err);
    execution->node = node;
    return rc;
}

static int require_cursor(struct connection *connection, const char *name, struct portal **out,
                          struct error *err) {
    *out = portal_find(connection, name);
    return *out ? 0 : FAIL(err, SQLSTATE_UNDEFINED_CURSOR, "cursor \"%s\" does not exist", name);
}

/* Every FETCH comes down to this: go to a position, and take some steps from there. */
struct route {
    uint64_t start, step_count;
    bool is_backward;
};

static struct route plan_route(const PgQuery__FetchStmt *fetch, const struct result *rows) {
    int128 amount = fetch->how_many, end = rows->held.count + 1;
    bool is_absolute = fetch->direction == DIRECTION(ABSOLUTE);
    if (!is_absolute && fetch->direction != DIRECTION(RELATIVE) && amount != 0)
        return (struct route){rows->position, (uint64_t)(amount < 0 ? -amount : amount),
                              (amount < 0) != (fetch->direction == DIRECTION(BACKWARD))};
    int128 target = amount + (!is_absolute ? rows->position : amount < 0 ? end : 0);
    if (target <= 0)
        return (struct route){0};
    return (struct route){.start = (uint64_t)MIN(target, end) - 1, .step_count = 1};
}

static bool goes_back(struct route route, const struct result *rows) {
    return route.is_backward || route.start < MIN(rows->position, rows->held.count);
}

int run_fetch(struct execution *execution, struct error *err) {
    const PgQuery__FetchStmt *fetch = execution->node->fetch_stmt;
    struct portal *portal = NULL;
    PROPAGATE(require_cursor(execution->connection, fetch->portalname, &portal, err));
    if (portal->state != PORTAL_RUN || !portal->returns_rows)
        return FAIL(err, SQLSTATE_WRONG_STATE, "portal \"%s\" cannot be run", fetch->portalname);
    struct route route = plan_route(fetch, &portal->result);
    if (!portal->is_scrollable && goes_back(route, &portal->result)) {
        error_set(err, SQLSTATE_WRONG_STATE, "cursor can only scan forward");
        error_hint(err, "Declare it with SCROLL option to enable backward scan.");
        return -1;
    }
    if (!fetch->ismove)
        PROPAGATE(result_begin(execution->result, &portal->shape, err));
    uint64_t count = 0;
    portal->result.position = route.start;
    PROPAGATE(result_step(&portal->result, route.is_backward, route.step_count,
                          fetch->ismove ? NULL : execution->result, &count, err));
    execution_count_rows(execution, fetch->ismove ? "MOVE" : "FETCH", count);
    return 0;
}

int describe_fetch(struct execution *execution, struct description *out, UNUSED struct error *err) {
    const PgQuery__FetchStmt *fetch = execution->node->fetch_stmt;
    const struct portal *portal = portal_find(execution->connection, fetch->portalname);
    out->returns_rows = portal && !fetch->ismove;
    if (out->returns_rows)
        out->shape = portal->shape;
    return 0;
}

int run_close(struct execution *execution, struct error *err) {
    const char *name = execution->node->close_portal_stmt->portalname;
    if (name[0] == '\0') {
        execution->tag = "CLOSE CURSOR ALL";
        portals_close_all(execution->connection);
        return 0;
    }
    struct portal *portal = NULL;
    PROPAGATE(require_cursor(execution->connection, name, &portal, err));
    portal_close(execution->connection, portal);
    return 0;
}
