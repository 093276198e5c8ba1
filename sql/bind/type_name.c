/* The names of types, with their modifiers. */
#include "sql/bind/internal.h"

#define MAX_TYPE_MODIFIERS 2

/* PostgreSQL's types that Omega lacks, so that they are refused rather than unknown. */
static bool is_missing_type(const char *name) {
    static const char *const names[] = {
        "bit",       "box",       "cidr",     "circle",    "inet",    "line",
        "macaddr",   "money",     "path",     "point",     "polygon", "tsvector",
        "timetz",    "varbit",    "xml",      "tsquery",   "record",  "jsonpath",
        "int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange",
    };
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static int bind_modifiers(const PgQuery__TypeName *name, struct type *type, struct error *err) {
    int32_t arguments[MAX_TYPE_MODIFIERS];
    if (name->n_typmods > MAX_TYPE_MODIFIERS)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "invalid type modifier");
    for (size_t i = 0; i < name->n_typmods; i++) {
        const PgQuery__Node *node = name->typmods[i];
        if (!NODE_IS(node, A_CONST) || node->a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL)
            return FAIL(err, SQLSTATE_SYNTAX_ERROR, "type modifiers must be integer constants");
        arguments[i] = node->a_const->ival->ival;
    }
    return type_set_modifier(type, arguments, (uint32_t)name->n_typmods, err);
}

int bind_type_name(const PgQuery__TypeName *name, struct type *out, struct error *err) {
    if (name->setof || name->pct_type)
        return FAIL_UNSUPPORTED(err, name->location, name->setof ? "SETOF" : "%TYPE");
    const char *last;
    PROPAGATE(bind_catalog_name(name->names, name->n_names, name->location, &last, err));
    *out = type_of(type_by_name(last));
    if (out->id == TYPE_COUNT && is_missing_type(last))
        return FAIL_AT(err, name->location, SQLSTATE_UNSUPPORTED, "type \"%s\" is not supported",
                       last);
    if (out->id == TYPE_COUNT || out->id == TYPE_UNKNOWN)
        return FAIL_AT(err, name->location, SQLSTATE_UNDEFINED_OBJECT, "type \"%s\" does not exist",
                       last);
    if (name->n_typmods > 0 && bind_modifiers(name, out, err) != 0) {
        error_at(err, name->location);
        return -1;
    }
    return name->n_array_bounds > 0 ? array_type_of(out->id, name->location, &out->id, err) : 0;
}
