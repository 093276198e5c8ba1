/* What follows OVER: a window's partition, order and frame, and the names of WINDOW. */
#include "sql/bind/clauses.h"

/* The bits of the parser's frame options. Each for an end is one place above that for a start. */
enum {
    OPTION_WRITTEN = 1 << 0,
    OPTION_ROWS = 1 << 2,
    OPTION_GROUPS = 1 << 3,
    OPTION_START_CURRENT = 1 << 9,
    OPTION_START_PRECEDING = 1 << 11,
    OPTION_START_FOLLOWING = 1 << 13,
    OPTION_EXCLUDE_ROW = 1 << 15,
    OPTION_EXCLUDE_GROUP = 1 << 16,
    OPTION_EXCLUDE_TIES = 1 << 17,
};

/* The definitions that supply each part of a window. */
struct window_parts {
    const PgQuery__WindowDef *partition, *order, *frame;
};

/* Looks among the first count windows of the SELECT. Gives count if none has the name. */
static size_t find_named(const PgQuery__SelectStmt *select, size_t count, const char *name) {
    size_t position = 0;
    while (position < count && strcmp(select->window_clause[position]->window_def->name, name) != 0)
        position++;
    return position;
}

static int check_refinement(const PgQuery__WindowDef *definition, const struct window_parts *base,
                            struct error *err) {
    const char *part = definition->n_partition_clause > 0 ? "PARTITION BY"
                       : definition->n_order_clause > 0 && base->order->n_order_clause > 0
                           ? "ORDER BY"
                           : NULL;
    if (part)
        return FAIL_AT(err, definition->location, SQLSTATE_WINDOWING_ERROR,
                       "cannot override %s clause of window \"%s\"", part, definition->refname);
    if (base->frame->frame_options & OPTION_WRITTEN)
        return FAIL_AT(err, definition->location, SQLSTATE_WINDOWING_ERROR,
                       "cannot copy window \"%s\" because it has a frame clause",
                       definition->refname);
    return 0;
}

/* The window that the name stands for among the first count. */
static int resolve_name(const PgQuery__SelectStmt *select, size_t count, const char *name,
                        int location, struct window_parts *out, struct error *err);

static int resolve(const PgQuery__SelectStmt *select, size_t count,
                   const PgQuery__WindowDef *definition, struct window_parts *out,
                   struct error *err) {
    *out = (struct window_parts){definition, definition, definition};
    if (definition->refname[0] == '\0')
        return 0;
    PROPAGATE(resolve_name(select, count, definition->refname, definition->location, out, err));
    PROPAGATE(check_refinement(definition, out, err));
    out->frame = definition;
    if (definition->n_order_clause > 0)
        out->order = definition;
    return 0;
}

static int resolve_name(const PgQuery__SelectStmt *select, size_t count, const char *name,
                        int location, struct window_parts *out, struct error *err) {
    size_t position = find_named(select, count, name);
    if (position == count)
        return FAIL_AT(err, location, SQLSTATE_UNDEFINED_OBJECT, "window \"%s\" does not exist",
                       name);
    return resolve(select, position, select->window_clause[position]->window_def, out, err);
}

#define MAX_NAMED_WINDOWS 1000

int check_window_names(const PgQuery__SelectStmt *select, struct error *err) {
    if (select->n_window_clause > MAX_NAMED_WINDOWS)
        return FAIL(err, SQLSTATE_TOO_COMPLEX, "a query can have at most %d named windows",
                    MAX_NAMED_WINDOWS);
    for (size_t i = 0; i < select->n_window_clause; i++) {
        const PgQuery__WindowDef *definition = select->window_clause[i]->window_def;
        if (find_named(select, i, definition->name) < i)
            return FAIL_AT(err, definition->location, SQLSTATE_WINDOWING_ERROR,
                           "window \"%s\" is already defined", definition->name);
    }
    return 0;
}

static int bind_input(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                      uint32_t *out, struct error *err) {
    struct operand operand = {.location = node_location(node)};
    PROPAGATE(bind_key(binder, scope, node, &operand.expr, err));
    PROPAGATE(coerce_to_known(binder, &operand.expr, operand.location, err));
    *out = window_input(binder, scope->late_calls, operand.expr);
    return 0;
}

/* The types in which a RANGE frame's key and offset meet, wide enough for their sum. */
static bool choose_range_types(enum type_id *key, enum type_id *offset) {
    if (type_is_integer(*key)) {
        bool is_small = *key != TYPE_INT8 && *offset != TYPE_INT8;
        bool fits = can_coerce(*offset, TYPE_INT8, CAST_IMPLICIT);
        *key = is_small ? TYPE_INT8 : TYPE_NUMERIC;
        *offset = TYPE_INT8;
        return fits;
    }
    enum type_id given = *offset;
    *key = *key == TYPE_FLOAT4 ? TYPE_FLOAT8 : *key == TYPE_DATE ? TYPE_TIMESTAMP : *key;
    *offset = *key == TYPE_FLOAT8 || *key == TYPE_NUMERIC ? *key : TYPE_INTERVAL;
    return (*offset == *key || type_is_timestamp(*key)) &&
           can_coerce(given, *offset, CAST_IMPLICIT);
}

static int bind_edge(struct binder *binder, struct late_calls *calls,
                     const struct plan_window *window, struct operand *offset,
                     struct frame_bound *bound, struct error *err) {
    if (window->order.count != 1)
        return FAIL_AT(err, offset->location, SQLSTATE_WINDOWING_ERROR,
                       "RANGE with an offset requires exactly one ORDER BY column");
    const struct order_key *order = &window->order.items[0];
    struct operand key = {calls->window_inputs.items[order->column], offset->location};
    enum type_id key_type = key.expr->type.id, offset_type = offset->expr->type.id;
    if (!choose_range_types(&key_type, &offset_type))
        return FAIL_AT(err, offset->location, SQLSTATE_UNSUPPORTED,
                       "RANGE with an offset of type %s is not supported for column type %s",
                       type_info(offset->expr->type.id)->name, type_info(key.expr->type.id)->name);
    if (expr_is_volatile(key.expr))
        return FAIL_UNSUPPORTED(err, offset->location, "RANGE with an offset on a volatile key");
    PROPAGATE(coerce(binder, &key, type_of(key_type), CAST_IMPLICIT, err));
    PROPAGATE(coerce(binder, offset, type_of(offset_type), CAST_IMPLICIT, err));
    struct expr *edge;
    PROPAGATE(bind_operator(binder,
                            (bound->kind == BOUND_PRECEDING) == order->descending ? "+" : "-",
                            (struct operand[]){key, *offset}, 2, offset->location, &edge, err));
    bound->key = window_input(binder, calls, key.expr);
    bound->edge = window_input(binder, calls, edge);
    return 0;
}

static int bind_offset(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                       const struct plan_window *window, enum frame_unit unit,
                       struct frame_bound *bound, struct error *err) {
    const char *name = unit == FRAME_ROWS ? "ROWS" : unit == FRAME_RANGE ? "RANGE" : "GROUPS";
    struct operand offset;
    PROPAGATE(bind_operand(binder, scope, node, &offset, err));
    if (!column_set_is_empty(expr_column_set(binder->arena, offset.expr)))
        return FAIL_AT(err, offset.location, SQLSTATE_INVALID_COLUMN_REFERENCE,
                       "argument of %s must not contain variables", name);
    if (expr_is_volatile(offset.expr))
        return FAIL_UNSUPPORTED(err, offset.location, "a volatile frame offset");
    PROPAGATE(unit == FRAME_RANGE
                  ? bind_edge(binder, scope->late_calls, window, &offset, bound, err)
                  : coerce_to_construct(binder, &offset, TYPE_INT8, name, err));
    bound->offset = window_input(binder, scope->late_calls, offset.expr);
    return 0;
}

static int bind_frame(struct binder *binder, struct scope *scope,
                      const PgQuery__WindowDef *definition, const struct plan_window *window,
                      struct window_frame *frame, struct error *err) {
    int32_t options = definition->frame_options;
    frame->unit = options & OPTION_ROWS     ? FRAME_ROWS
                  : options & OPTION_GROUPS ? FRAME_GROUPS
                                            : FRAME_RANGE;
    frame->exclusion = options & OPTION_EXCLUDE_ROW     ? EXCLUDE_ROW
                       : options & OPTION_EXCLUDE_GROUP ? EXCLUDE_GROUP
                       : options & OPTION_EXCLUDE_TIES  ? EXCLUDE_TIES
                                                        : EXCLUDE_NOTHING;
    if (frame->unit == FRAME_GROUPS && window->order.count == 0)
        return FAIL_AT(err, definition->location, SQLSTATE_WINDOWING_ERROR,
                       "GROUPS mode requires an ORDER BY clause");
    const PgQuery__Node *offsets[] = {definition->start_offset, definition->end_offset};
    for (uint32_t side = 0; side < 2; side++) {
        struct frame_bound *bound = &frame->bounds[side];
        bound->kind = options >> side & OPTION_START_CURRENT     ? BOUND_CURRENT
                      : options >> side & OPTION_START_PRECEDING ? BOUND_PRECEDING
                      : options >> side & OPTION_START_FOLLOWING ? BOUND_FOLLOWING
                                                                 : BOUND_UNBOUNDED;
        if (offsets[side])
            PROPAGATE(bind_offset(binder, scope, offsets[side], window, frame->unit, bound, err));
    }
    return 0;
}

int bind_window_definition(struct binder *binder, struct scope *scope,
                           const PgQuery__WindowDef *over, struct plan_window *window,
                           struct window_frame *frame, struct error *err) {
    const PgQuery__SelectStmt *select = scope->late_calls->select;
    struct window_parts parts;
    PROPAGATE(over->name[0] != '\0' ? resolve_name(select, select->n_window_clause, over->name,
                                                   over->location, &parts, err)
                                    : resolve(select, select->n_window_clause, over, &parts, err));
    for (size_t i = 0; i < parts.partition->n_partition_clause; i++) {
        uint32_t input;
        PROPAGATE(bind_input(binder, scope, parts.partition->partition_clause[i], &input, err));
        id_list_add(binder->arena, &window->partition, input);
    }
    for (size_t i = 0; i < parts.order->n_order_clause; i++) {
        const PgQuery__SortBy *item = parts.order->order_clause[i]->sort_by;
        struct order_key key;
        PROPAGATE(bind_direction(item, &key, err));
        PROPAGATE(bind_input(binder, scope, item->node, &key.column, err));
        ARRAY_PUSH(binder->arena, &window->order, key);
    }
    return bind_frame(binder, scope, parts.frame, window, frame, err);
}
