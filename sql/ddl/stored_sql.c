#include "sql/ddl/stored_sql.h"

#include "sql/bind/sequence.h"
#include "sql/ddl/edit.h"
#include "sql/parse_tree.h"

static int rewrite(const char **sql, node_visitor *visit, void *context, struct arena *arena,
                   struct error *err) {
    const PgQuery__Node *tree;
    PROPAGATE(parse_expression(*sql, arena, &tree, err));
    tree_visit(tree, visit, context);
    return deparse_expression(tree, arena, sql, err);
}

struct renaming {
    const char *from, *to;
};

/* Without its table's name, a column survives the renaming of the table. */
static void drop_qualifier(PgQuery__Node *node, void *context UNUSED) {
    if (!NODE_IS(node, COLUMN_REF))
        return;
    node->column_ref->fields += node->column_ref->n_fields - 1;
    node->column_ref->n_fields = 1;
}

static void rename_column(PgQuery__Node *node, void *context) {
    const struct renaming *renaming = context;
    if (NODE_IS(node, COLUMN_REF) &&
        strcmp(node_string(node->column_ref->fields[0]) ?: "", renaming->from) == 0)
        node->column_ref->fields[0]->string->sval = (char *)renaming->to;
}

int stored_rename_column(const char **sql, const char *from, const char *to, struct arena *arena,
                         struct error *err) {
    return *sql ? rewrite(sql, rename_column, &(struct renaming){from, to}, arena, err) : 0;
}

static void add_positions(const struct expr *expr, const struct logical *scan, struct arena *arena,
                          struct id_list *positions) {
    struct id_list ids = {0};
    expr_columns(expr, arena, &ids);
    ARRAY_FOR_EACH (id, &ids)
        id_list_add(arena, positions, *id - scan->columns.items[0]);
}

int stored_expression(const struct ddl *ddl, const struct table_def *table,
                      const PgQuery__Node *node, enum stored_kind kind, const char **sql,
                      struct id_list *columns, struct error *err) {
    static const char *const clauses[] = {[STORED_CHECK] = "check constraint",
                                          [STORED_INDEX_PART] = "index expression",
                                          [STORED_INDEX_PREDICATE] = "index predicate",
                                          [STORED_GENERATION] = "column generation expression"};
    struct binder binder = ddl_binder(ddl);
    struct scope scope = {.clause = arena_format(ddl->arena, "%ss", clauses[kind])};
    const struct logical *scan = scope_add_table(&binder, &scope, table, NULL)->scan;
    struct expr *expr;
    int location = node_location(node);
    PROPAGATE(bind_expr(&binder, &scope, node, &expr, err));
    if (expr_has_subquery(expr))
        return FAIL_AT(err, location, SQLSTATE_UNSUPPORTED, "cannot use subquery in %s",
                       clauses[kind]);
    if (kind == STORED_CHECK || kind == STORED_INDEX_PREDICATE)
        PROPAGATE(coerce_to_boolean(&binder, &expr, kind == STORED_CHECK ? "CHECK" : "WHERE",
                                    location, err));
    if (kind != STORED_CHECK && (binder.calls.count > 0 || expr_is_volatile(expr)))
        return FAIL(err, SQLSTATE_INVALID_OBJECT_DEFINITION,
                    "functions in %s must be marked IMMUTABLE", clauses[kind]);
    add_positions(expr, scan, ddl->arena, columns);
    PROPAGATE(deparse_expression(node, ddl->arena, sql, err));
    return rewrite(sql, drop_qualifier, NULL, ddl->arena, err);
}

struct column_search {
    const struct table_def *table;
    struct arena *arena;
    struct id_list *columns;
};

static void note_column(PgQuery__Node *node, void *context) {
    const struct column_search *search = context;
    if (!NODE_IS(node, COLUMN_REF))
        return;
    int position = table_find_column(search->table, node_string(node->column_ref->fields[0]) ?: "");
    if (position >= 0)
        id_list_add(search->arena, search->columns, (uint32_t)position);
}

int stored_columns(const struct ddl *ddl, const struct table_def *table, const char *sql,
                   struct id_list *columns, struct error *err) {
    struct column_search search = {table, ddl->arena, columns};
    return sql ? rewrite(&sql, note_column, &search, ddl->arena, err) : 0;
}

const char *stored_sequence_name(const struct ddl *ddl, const struct table_def *sequence) {
    const char *schema = ddl_table(ddl, sequence->schema_id)->name;
    const char *name = names_quote(sequence->name, ddl->arena);
    if (strcmp(schema, PUBLIC_SCHEMA) == 0)
        return name;
    return arena_format(
        ddl->arena, "%s.%s",
        sequence->is_temporary ? TEMPORARY_SCHEMA_ALIAS : names_quote(schema, ddl->arena), name);
}

static PgQuery__String *sequence_in(const PgQuery__Node *node) {
    return NODE_IS(node, FUNC_CALL) ? sequence_literal(node->func_call) : NULL;
}

struct sequence_search {
    const struct ddl *ddl;
    uint64_t first_id;
};

static void qualify_sequence(PgQuery__Node *node, void *context) {
    struct sequence_search *search = context;
    const struct ddl *ddl = search->ddl;
    PgQuery__String *literal = sequence_in(node);
    struct relation found;
    struct error ignored;
    if (!literal || names_find_text(txn_catalog(ddl->txn), &ddl->context->search_path,
                                    literal->sval, ddl->arena, &found, &ignored) != 0)
        return;
    literal->sval = (char *)stored_sequence_name(ddl, found.table);
    search->first_id = search->first_id ?: found.table->id;
}

int stored_default(const struct ddl *ddl, const PgQuery__Node *node, const char **sql,
                   uint64_t *sequence_id, struct error *err) {
    struct sequence_search search = {.ddl = ddl};
    PROPAGATE(deparse_expression(node, ddl->arena, sql, err));
    PROPAGATE(rewrite(sql, qualify_sequence, &search, ddl->arena, err));
    *sequence_id = search.first_id;
    return 0;
}

static void rename_sequence(PgQuery__Node *node, void *context) {
    const struct renaming *renaming = context;
    PgQuery__String *literal = sequence_in(node);
    if (literal && strcmp(literal->sval, renaming->from) == 0)
        literal->sval = (char *)renaming->to;
}

int stored_next_value(const struct ddl *ddl, const struct table_def *sequence, const char **sql,
                      struct error *err) {
    struct renaming renaming = {"", stored_sequence_name(ddl, sequence)};
    *sql = "nextval(''::regclass)";
    return rewrite(sql, rename_sequence, &renaming, ddl->arena, err);
}

int stored_follow_sequence(struct ddl *ddl, uint64_t sequence_id, const char *old_name,
                           struct error *err) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    struct renaming renaming = {old_name, stored_sequence_name(ddl, ddl_table(ddl, sequence_id))};
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *table = catalog_at(catalog, i);
        for (uint32_t position = 0; position < table->columns.count; position++) {
            struct edit edit;
            if (table->columns.items[position].sequence_id != sequence_id)
                continue;
            PROPAGATE(edit_begin(ddl, table->id, &edit, err));
            PROPAGATE(rewrite(&edit.table->columns.items[position].default_sql, rename_sequence,
                              &renaming, ddl->arena, err));
            PROPAGATE(edit_finish(&edit, err));
        }
    }
    return 0;
}
