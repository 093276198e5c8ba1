/* CREATE INDEX. */
#include "engine/write/index_table.h"
#include "sql/access/statements.h"
#include "sql/ddl/edit.h"
#include "sql/ddl/options.h"
#include "sql/ddl/stored_sql.h"

int index_add(struct edit *edit, struct index_def *index, bool is_constraint, struct error *err) {
    struct ddl *ddl = edit->ddl;
    if (index->columns.count > MAX_INDEX_PARTS)
        return FAIL(err, SQLSTATE_TOO_MANY_COLUMNS, "cannot use more than %d columns in an index",
                    MAX_INDEX_PARTS);
    if (strcmp(index->name, edit->table->name) == 0)
        return FAIL(err, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists", index->name);
    PROPAGATE(relation_claim_name(ddl, edit->table->schema_id, index->name, err));
    PROPAGATE(ddl_new_id(ddl, &index->id, err));
    index->constraint_id = index->hidden_table = 0;
    if (is_constraint)
        PROPAGATE(ddl_new_id(ddl, &index->constraint_id, err));
    ARRAY_PUSH(ddl->arena, &edit->table->indexes, *index);
    return 0;
}

int index_columns(const struct ddl *ddl, const struct table_def *table,
                  const struct index_def *index, struct id_list *out, struct error *err) {
    ARRAY_FOR_EACH (column, &index->columns)
        id_list_add(ddl->arena, out, *column);
    ARRAY_FOR_EACH (column, &index->included)
        id_list_add(ddl->arena, out, *column);
    ARRAY_FOR_EACH (part, &index->parts)
        PROPAGATE(stored_columns(ddl, table, part->sql, out, err));
    return stored_columns(ddl, table, index->predicate_sql, out, err);
}

/* NULL for an expression. */
static const char *column_of(const PgQuery__IndexElem *element) {
    const PgQuery__Node *expr = element->expr;
    if (!expr)
        return element->name;
    return NODE_IS(expr, COLUMN_REF) && expr->column_ref->n_fields == 1
               ? node_string(expr->column_ref->fields[0])
               : NULL;
}

/* What the element gives to the index's name. */
static const char *label_of(const PgQuery__IndexElem *element) {
    if (column_of(element))
        return column_of(element);
    if (!NODE_IS(element->expr, FUNC_CALL))
        return "expr";
    const PgQuery__FuncCall *call = element->expr->func_call;
    return node_string(call->funcname[call->n_funcname - 1]);
}

static int find_column(const struct table_def *table, const char *name, uint32_t *out,
                       struct error *err) {
    if (relation_find_column(table, name, out, err) == 0)
        return 0;
    return FAIL(err, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", name);
}

static int add_part(struct edit *edit, const PgQuery__IndexElem *element, struct index_def *index,
                    struct error *err) {
    struct index_part part = {.is_descending =
                                  element->ordering == PG_QUERY__SORT_BY_DIR__SORTBY_DESC};
    part.nulls_first = element->nulls_ordering == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                           ? part.is_descending
                           : element->nulls_ordering == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
    uint32_t column = INDEX_EXPRESSION;
    if (column_of(element))
        PROPAGATE(find_column(edit->table, column_of(element), &column, err));
    else
        PROPAGATE(stored_expression(edit->ddl, edit->table, element->expr, STORED_INDEX_PART,
                                    &part.sql, &(struct id_list){0}, err));
    ARRAY_PUSH(edit->ddl->arena, &index->columns, column);
    ARRAY_PUSH(edit->ddl->arena, &index->parts, part);
    return 0;
}

static int read_method(const PgQuery__IndexStmt *create, struct index_def *index,
                       struct error *err) {
    static const char *const others[] = {"hash", "gin", "gist", "spgist", "brin"};
    if (strcmp(create->access_method, "btree") == 0)
        return 0;
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        index->method = strcmp(create->access_method, others[i]) == 0 ? others[i] : index->method;
    if (!index->method)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "access method \"%s\" does not exist",
                    create->access_method);
    if (create->unique)
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "access method \"%s\" does not support unique indexes", index->method);
    return 0;
}

static int read_index(struct edit *edit, const PgQuery__IndexStmt *create, struct index_def *index,
                      struct error *err) {
    struct arena *arena = edit->ddl->arena;
    const char *labels = "";
    if (create->nulls_not_distinct)
        return FAIL_UNSUPPORTED(err, -1, "NULLS NOT DISTINCT");
    PROPAGATE(read_method(create, index, err));
    for (size_t i = 0; i < create->n_options; i++)
        PROPAGATE(option_check_hint(create->options[i]->def_elem, err));
    for (size_t i = 0; i < create->n_index_params; i++) {
        const PgQuery__IndexElem *element = create->index_params[i]->index_elem;
        PROPAGATE(add_part(edit, element, index, err));
        labels = arena_format(arena, "%s%s%s", labels, i > 0 ? "_" : "", label_of(element));
    }
    for (size_t i = 0; i < create->n_index_including_params; i++) {
        const char *name = column_of(create->index_including_params[i]->index_elem);
        uint32_t column;
        if (!name)
            return FAIL_UNSUPPORTED(err, -1, "an expression in INCLUDE");
        PROPAGATE(find_column(edit->table, name, &column, err));
        ARRAY_PUSH(arena, &index->included, column);
        labels = arena_format(arena, "%s_%s", labels, name);
    }
    if (create->where_clause)
        PROPAGATE(stored_expression(edit->ddl, edit->table, create->where_clause,
                                    STORED_INDEX_PREDICATE, &index->predicate_sql,
                                    &(struct id_list){0}, err));
    index->name = create->idxname[0] != '\0'
                      ? create->idxname
                      : relation_choose_name(edit->ddl, edit->table, labels, "idx");
    return 0;
}

int ddl_create_index(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__IndexStmt *create = statement->index_stmt;
    struct relation found;
    struct edit edit;
    struct index_def index = {.is_unique = create->unique};
    PROPAGATE(relation_find_any(ddl, create->relation, false, &found, err));
    if (found.index || !table_is_materialized(found.table))
        PROPAGATE(relation_check_type(found, OBJECT_TYPE(TABLE), err));
    const struct table_def *table = found.table;
    PROPAGATE(ddl_require_owner(ddl, table, err));
    PROPAGATE(edit_begin(ddl, table->id, &edit, err));
    PROPAGATE(read_index(&edit, create, &index, err));
    if (index_add(&edit, &index, false, err) == 0)
        return edit_finish(&edit, err);
    if (!create->if_not_exists || !error_is(err, SQLSTATE_DUPLICATE_TABLE))
        return -1;
    DDL_NOTICE(ddl, SQLSTATE_DUPLICATE_TABLE, "%s, skipping", err->message);
    return 0;
}
