#include "sql/ddl/relations.h"

#include "sql/access/statements.h"
#include "sql/ddl/edit.h"

const struct table_def *ddl_table(const struct ddl *ddl, uint64_t id) {
    return catalog_table(txn_catalog(ddl->txn), id);
}

struct binder ddl_binder(const struct ddl *ddl) {
    return dml_binder(ddl->context, ddl->arena);
}

int ddl_new_id(struct ddl *ddl, uint64_t *out, struct error *err) {
    return txn_new_ids(ddl->context->write.txn_service, ID_TABLE, 1, out, err);
}

int ddl_lock(struct ddl *ddl, const struct table_def *table, struct error *err) {
    if (id_list_find(&ddl->locked, (uint32_t)table->id) >= 0)
        return 0;
    ARRAY_PUSH(ddl->arena, &ddl->locked, (uint32_t)table->id);
    PROPAGATE(txn_lock_table(ddl->txn, table, LOCK_EXCLUSIVE, err));
    return txn_sync_catalog(ddl->txn, err);
}

static const struct {
    PgQuery__ObjectType type;
    const char *name;
} kinds[TABLE_KIND_COUNT] = {
    [TABLE_ORDINARY] = {OBJECT_TYPE(TABLE), "table"},
    [TABLE_HIDDEN] = {OBJECT_TYPE(INDEX), "index"},
    [TABLE_VIEW] = {OBJECT_TYPE(VIEW), "view"},
    [TABLE_SEQUENCE] = {OBJECT_TYPE(SEQUENCE), "sequence"},
    [TABLE_SCHEMA] = {OBJECT_TYPE(SCHEMA), "schema"},
};

static const char materialized_name[] = "materialized view";

const char *relation_kind_name(struct relation relation) {
    if (!relation.index && table_is_materialized(relation.table))
        return materialized_name;
    return kinds[relation.index ? TABLE_HIDDEN : relation.table->kind].name;
}

const char *relation_type_name(PgQuery__ObjectType type) {
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        if (kinds[i].type == type)
            return kinds[i].name;
    return type == OBJECT_TYPE(MATVIEW) ? materialized_name : NULL;
}

int relation_check_type(struct relation relation, PgQuery__ObjectType type, struct error *err) {
    const char *wanted = relation_type_name(type);
    if (!wanted)
        return FAIL_UNSUPPORTED(err, -1, "this kind of relation");
    if (wanted == relation_kind_name(relation))
        return 0;
    return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not %s %s",
                relation.index ? relation.index->name : relation.table->name,
                type == OBJECT_TYPE(INDEX) ? "an" : "a", wanted);
}

int relation_read_name(PgQuery__Node *const *parts, size_t count, PgQuery__RangeVar *out,
                       struct error *err) {
    *out = (PgQuery__RangeVar)PG_QUERY__RANGE_VAR__INIT;
    char **fields[] = {&out->relname, &out->schemaname, &out->catalogname};
    if (count == 0 || count > ARRAY_COUNT(fields))
        return FAIL(err, SQLSTATE_SYNTAX_ERROR, "improper relation name (too %s dotted names)",
                    count == 0 ? "few" : "many");
    for (size_t i = 0; i < count; i++)
        *fields[i] = parts[count - 1 - i]->string->sval;
    out->location = -1;
    return 0;
}

int relation_find_any(struct ddl *ddl, const PgQuery__RangeVar *name, bool missing_ok,
                      struct relation *out, struct error *err) {
    struct binder binder = ddl_binder(ddl);
    *out = (struct relation){0};
    if (bind_table_name(&binder, name, &out->table, err) == 0)
        return 0;
    *out = names_find(binder.catalog, &binder.search_path, name->schemaname, name->relname,
                      ddl->arena);
    if (out->index)
        return 0;
    *out = (struct relation){0};
    if (!missing_ok || !error_is(err, SQLSTATE_UNDEFINED_TABLE))
        return -1;
    DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "relation \"%s\" does not exist, skipping", name->relname);
    return 0;
}

int relation_find_altered(struct ddl *ddl, const PgQuery__RangeVar *name, PgQuery__ObjectType type,
                          bool missing_ok, struct relation *out, struct error *err) {
    PROPAGATE(relation_find_any(ddl, name, missing_ok, out, err));
    if (!out->table)
        return 0;
    if (type != OBJECT_TYPE(TABLE))
        PROPAGATE(relation_check_type(*out, type, err));
    PROPAGATE(ddl_require_owner(ddl, out->table, err));
    return ddl_lock(ddl, out->table, err);
}

int relation_find_table(struct ddl *ddl, const PgQuery__RangeVar *name,
                        const struct table_def **out, struct error *err) {
    struct relation found;
    PROPAGATE(relation_find_any(ddl, name, false, &found, err));
    *out = found.table;
    return relation_check_type(found, OBJECT_TYPE(TABLE), err);
}

int relation_find_column(const struct table_def *table, const char *name, uint32_t *position,
                         struct error *err) {
    int found = table_find_column(table, name);
    *position = (uint32_t)found;
    if (found < 0)
        return FAIL(err, SQLSTATE_UNDEFINED_COLUMN,
                    "column \"%s\" of relation \"%s\" does not exist", name, table->name);
    return 0;
}

static bool is_taken(const struct ddl *ddl, uint64_t schema_id, const char *name) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    const struct table_def *owner;
    return catalog_find(catalog, schema_id, name) ||
           catalog_find_index(catalog, schema_id, name, &owner);
}

int relation_claim_name(struct ddl *ddl, uint64_t schema_id, const char *name, struct error *err) {
    if (!is_taken(ddl, schema_id, name)) {
        PROPAGATE(txn_lock_name(ddl->txn, schema_id, name, err));
        PROPAGATE(txn_sync_catalog(ddl->txn, err));
    }
    if (is_taken(ddl, schema_id, name))
        return FAIL(err, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists", name);
    return 0;
}

int relation_start(struct ddl *ddl, const PgQuery__RangeVar *name, enum table_kind kind,
                   bool if_not_exists, struct table_def **out, struct error *err) {
    const struct table_def *schema;
    *out = NULL;
    PROPAGATE(schema_for_new(ddl, name, &schema, err));
    if (relation_claim_name(ddl, schema->id, name->relname, err) != 0) {
        if (!if_not_exists || !error_is(err, SQLSTATE_DUPLICATE_TABLE))
            return -1;
        DDL_NOTICE(ddl, SQLSTATE_DUPLICATE_TABLE, "%s, skipping", err->message);
        return 0;
    }
    *out = ARENA_NEW(ddl->arena, struct table_def);
    **out = (struct table_def){.schema_id = schema->id,
                               .name = name->relname,
                               .kind = kind,
                               .is_temporary = schema->is_temporary};
    grants_start(ddl, *out, ddl_role(ddl));
    return ddl_new_id(ddl, &(*out)->id, err);
}

static size_t cut_at_character(const char *text, size_t size) {
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    return size;
}

/* To fit, the longer of the first two parts gives way. */
static const char *join_name(const char *table, const char *columns, const char *label,
                             struct arena *arena) {
    size_t table_size = strlen(table), columns_size = strlen(columns);
    size_t room = MAX_NAME_SIZE - strlen(label) - (columns_size > 0 ? 2 : 1);
    while (table_size + columns_size > room)
        --*(table_size > columns_size ? &table_size : &columns_size);
    return arena_format(arena, "%.*s%s%.*s_%s", (int)cut_at_character(table, table_size), table,
                        columns_size > 0 ? "_" : "", (int)cut_at_character(columns, columns_size),
                        columns, label);
}

const char *relation_choose_name(const struct ddl *ddl, const struct table_def *table,
                                 const char *columns, const char *label) {
    const char *name = join_name(table->name, columns, label, ddl->arena);
    for (uint32_t n = 1; constraint_exists(table, name) || is_taken(ddl, table->schema_id, name);
         n++)
        name =
            join_name(table->name, columns, arena_format(ddl->arena, "%s%u", label, n), ddl->arena);
    return name;
}
