#include "sql/ddl/options.h"

#include "types/format.h"

const char *dotted_name(PgQuery__Node *const *parts, size_t count, struct arena *arena) {
    const char *name = "";
    for (size_t i = 0; i < count; i++)
        name = arena_format(arena, "%s%s%s", name, i > 0 ? "." : "", node_string(parts[i]) ?: "*");
    return name;
}

static const char *constant_text(const PgQuery__AConst *constant, struct arena *arena) {
    switch (constant->val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL:
        return arena_format(arena, "%d", constant->ival->ival);
    case PG_QUERY__A__CONST__VAL_FVAL:
        return constant->fval->fval;
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
        return constant->boolval->boolval ? "true" : "false";
    case PG_QUERY__A__CONST__VAL_SVAL:
        return constant->sval->sval;
    default:
        return "?";
    }
}

const char *option_text(const PgQuery__Node *value, struct arena *arena) {
    if (!value)
        return "";
    switch (value->node_case) {
    case PG_QUERY__NODE__NODE_STRING:
        return value->string->sval;
    case PG_QUERY__NODE__NODE_INTEGER:
        return arena_format(arena, "%d", value->integer->ival);
    case PG_QUERY__NODE__NODE_FLOAT:
        return value->float_->fval;
    case PG_QUERY__NODE__NODE_BOOLEAN:
        return value->boolean->boolval ? "true" : "false";
    case PG_QUERY__NODE__NODE_A_CONST:
        return constant_text(value->a_const, arena);
    case PG_QUERY__NODE__NODE_TYPE_NAME: /* The grammar takes a bare word for a type. */
        return dotted_name(value->type_name->names, value->type_name->n_names, arena);
    default:
        return node_kind_name(value);
    }
}

int option_boolean(const PgQuery__DefElem *option, struct arena *arena, bool *out,
                   struct error *err) {
    const char *text = arena_string(arena, option->arg ? option_text(option->arg, arena) : "true");
    struct value value;
    if (value_parse(type_of(TYPE_BOOL), text, strlen(text), arena, &value, err) != 0)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "invalid value for boolean option \"%s\": %s",
                    option->defname, text);
    *out = value.integer != 0;
    return 0;
}

int option_integer(const PgQuery__DefElem *option, struct arena *arena, int64_t *out,
                   struct error *err) {
    const char *text = arena_string(arena, option_text(option->arg, arena));
    struct value value;
    PROPAGATE(value_parse(type_of(TYPE_INT8), text, strlen(text), arena, &value, err));
    *out = (int64_t)value.integer;
    return 0;
}

int option_check_hint(const PgQuery__DefElem *option, struct error *err) {
    static const char *const hints[] = {
        "autosummarize",      "buffering",          "deduplicate_items",
        "fastupdate",         "fillfactor",         "gin_pending_list_limit",
        "pages_per_range",    "parallel_workers",   "log_autovacuum_min_duration",
        "toast_tuple_target", "user_catalog_table", "vacuum_index_cleanup",
        "vacuum_truncate",
    };
    for (size_t i = 0; i < ARRAY_COUNT(hints); i++)
        if (strcmp(option->defname, hints[i]) == 0)
            return 0;
    if (strncmp(option->defname, "autovacuum_", strlen("autovacuum_")) == 0)
        return 0;
    return FAIL(err, SQLSTATE_INVALID_PARAMETER, "unrecognized parameter \"%s\"", option->defname);
}
