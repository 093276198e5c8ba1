/* ALTER ... RENAME and SET SCHEMA. Everything refers to relations by id and to columns by position,
 * but for the text of stored expressions, which is mended here. */
#include "sql/access/statements.h"
#include "sql/ddl/edit.h"
#include "sql/ddl/stored_sql.h"

static int move_relation(struct ddl *ddl, uint64_t id, uint64_t schema_id, const char *name,
                         struct error *err) {
    struct edit edit;
    PROPAGATE(edit_begin(ddl, id, &edit, err));
    PROPAGATE(ddl_require(ddl, ddl_table(ddl, schema_id), RIGHT_CREATE, err));
    PROPAGATE(relation_claim_name(ddl, schema_id, name, err));
    for (uint32_t i = 0; schema_id != edit.old->schema_id && i < edit.old->indexes.count; i++)
        PROPAGATE(relation_claim_name(ddl, schema_id, edit.old->indexes.items[i].name, err));
    edit.table->schema_id = schema_id;
    edit.table->name = name;
    PROPAGATE(edit_finish(&edit, err));
    if (edit.old->kind != TABLE_SEQUENCE)
        return 0;
    return stored_follow_sequence(ddl, id, stored_sequence_name(ddl, edit.old), err);
}

static int rename_in_expressions(struct table_def *table, const char *from, const char *to,
                                 struct arena *arena, struct error *err) {
    ARRAY_FOR_EACH (check, &table->checks)
        PROPAGATE(stored_rename_column(&check->sql, from, to, arena, err));
    ARRAY_FOR_EACH (column, &table->columns)
        PROPAGATE(stored_rename_column(&column->generated_sql, from, to, arena, err));
    ARRAY_FOR_EACH (index, &table->indexes) {
        PROPAGATE(stored_rename_column(&index->predicate_sql, from, to, arena, err));
        ARRAY_FOR_EACH (part, &index->parts)
            PROPAGATE(stored_rename_column(&part->sql, from, to, arena, err));
    }
    return 0;
}

static int rename_column(struct edit *edit, const char *from, const char *to, struct error *err) {
    struct table_def *table = edit->table;
    int position = table_find_column(table, from);
    if (table->kind == TABLE_SEQUENCE)
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "cannot rename columns of relation \"%s\"",
                    table->name);
    if (position < 0)
        return FAIL(err, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", from);
    if (table_find_column(table, to) >= 0)
        return FAIL(err, SQLSTATE_DUPLICATE_COLUMN,
                    "column \"%s\" of relation \"%s\" already exists", to, table->name);
    table->columns.items[position].name = to;
    return rename_in_expressions(table, from, to, edit->ddl->arena, err);
}

static int rename_index(struct edit *edit, struct index_def *index, const char *to,
                        struct error *err) {
    PROPAGATE(relation_claim_name(edit->ddl, edit->table->schema_id, to, err));
    if (index->constraint_id)
        PROPAGATE(constraint_name(edit, to, NULL, "", &to, err));
    index->name = to;
    return 0;
}

static int rename_constraint(struct edit *edit, const char *from, const char *to,
                             struct error *err) {
    struct constraint found;
    PROPAGATE(constraint_find(edit->table, from, &found, err));
    if (found.index)
        return rename_index(edit, found.index, to, err);
    PROPAGATE(constraint_name(edit, to, NULL, "", &to, err));
    *(found.check ? &found.check->name : &found.foreign_key->name) = to;
    return 0;
}

static int rename_schema(struct ddl *ddl, const char *from, const char *to, struct error *err) {
    const struct table_def *schema;
    struct edit edit;
    PROPAGATE(schema_find(ddl, from, &schema, err));
    PROPAGATE(ddl_require_owner(ddl, schema, err));
    PROPAGATE(ddl_require(ddl, access_database(txn_catalog(ddl->txn)), RIGHT_CREATE, err));
    if (schema->is_temporary)
        return FAIL_UNSUPPORTED(err, -1, "renaming a temporary schema");
    PROPAGATE(edit_begin(ddl, schema->id, &edit, err));
    PROPAGATE(schema_claim_name(ddl, to, err));
    const struct catalog *catalog = txn_catalog(ddl->txn);
    const char **old_names = ARENA_ARRAY(ddl->arena, const char *, catalog_count(catalog));
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *member = catalog_at(catalog, i);
        if (member->kind == TABLE_SEQUENCE && member->schema_id == schema->id)
            old_names[i] = stored_sequence_name(ddl, member);
    }
    edit.table->name = to;
    PROPAGATE(edit_finish(&edit, err));
    for (uint32_t i = 0; i < catalog_count(catalog); i++)
        if (old_names[i])
            PROPAGATE(stored_follow_sequence(ddl, catalog_at(catalog, i)->id, old_names[i], err));
    return 0;
}

int ddl_rename(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__RenameStmt *rename = statement->rename_stmt;
    PgQuery__ObjectType type = rename->rename_type;
    bool is_column = type == OBJECT_TYPE(COLUMN),
         is_constraint = type == OBJECT_TYPE(TABCONSTRAINT);
    if (type == OBJECT_TYPE(ROLE))
        return role_rename(ddl, rename->subname, rename->newname, err);
    if (type == OBJECT_TYPE(SCHEMA))
        return rename_schema(ddl, rename->subname, rename->newname, err);
    if (!is_column && !is_constraint && !relation_type_name(type))
        return FAIL_UNSUPPORTED(err, -1, "renaming this kind of object");
    struct relation found;
    PROPAGATE(relation_find_altered(ddl, rename->relation,
                                    relation_type_name(type) ? type : OBJECT_TYPE(TABLE),
                                    rename->missing_ok, &found, err));
    if (!found.table)
        return 0;
    if (!is_column && !is_constraint && !found.index)
        return move_relation(ddl, found.table->id, found.table->schema_id, rename->newname, err);
    if (found.index && (is_column || is_constraint))
        return relation_check_type(found, OBJECT_TYPE(TABLE), err);

    struct edit edit;
    PROPAGATE(edit_begin(ddl, found.table->id, &edit, err));
    if (found.index)
        PROPAGATE(rename_index(&edit, (struct index_def *)table_index(edit.table, found.index->id),
                               rename->newname, err));
    else
        PROPAGATE((is_column ? rename_column : rename_constraint)(&edit, rename->subname,
                                                                  rename->newname, err));
    return edit_finish(&edit, err);
}

int ddl_set_schema(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__AlterObjectSchemaStmt *alter = statement->alter_object_schema_stmt;
    if (!alter->relation)
        return FAIL_UNSUPPORTED(err, -1, "SET SCHEMA of anything but a relation");
    struct relation found;
    const struct table_def *schema;
    PROPAGATE(relation_find_altered(ddl, alter->relation, alter->object_type, alter->missing_ok,
                                    &found, err));
    if (!found.table)
        return 0;
    if (found.index || found.table->sequence.owner_table)
        return FAIL(err, found.index ? SQLSTATE_WRONG_OBJECT_TYPE : SQLSTATE_UNSUPPORTED,
                    "cannot move %s \"%s\" into another schema without its table",
                    relation_kind_name(found), alter->relation->relname);
    PROPAGATE(schema_find(ddl, alter->newschema, &schema, err));
    if (schema->is_temporary || found.table->is_temporary)
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "cannot move objects into or out of temporary schemas");
    if (schema->id == found.table->schema_id)
        return 0;
    PROPAGATE(txn_lock_table(ddl->txn, schema, LOCK_INTENT_SHARED, err));
    struct id_list moved = sequences_owned_by(ddl, found.table->id, -1);
    ARRAY_PUSH(ddl->arena, &moved, (uint32_t)found.table->id);
    ARRAY_FOR_EACH (id, &moved)
        PROPAGATE(move_relation(ddl, *id, schema->id, ddl_table(ddl, *id)->name, err));
    return 0;
}
