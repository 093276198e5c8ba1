/* Defining a foreign key. sql/dml/references.h enforces it. */
#include "engine/expr/function.h"
#include "sql/access/statements.h"
#include "sql/ddl/edit.h"

static enum key_action read_action(const char *code) {
    switch (code[0]) {
    case 'r':
        return KEY_RESTRICT;
    case 'c':
        return KEY_CASCADE;
    case 'n':
        return KEY_SET_NULL;
    case 'd':
        return KEY_SET_DEFAULT;
    default:
        return KEY_NO_ACTION;
    }
}

static bool is_key_on(const struct index_def *index, const struct id_list *columns) {
    bool matches = index_is_key(index) && index->columns.count == columns->count;
    ARRAY_FOR_EACH (column, columns)
        matches &= id_list_find(&index->columns, *column) >= 0;
    return matches;
}

static int find_parent_key(const struct table_def *parent, const PgQuery__Constraint *constraint,
                           struct arena *arena, struct foreign_key_def *key, struct error *err) {
    const struct index_def *primary_key = table_primary_key(parent);
    PROPAGATE(constraint_read_columns(parent, constraint->pk_attrs, constraint->n_pk_attrs,
                                      "referenced in foreign key constraint", arena,
                                      &key->parent_columns, err));
    if (constraint->n_pk_attrs == 0 && !primary_key)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT,
                    "there is no primary key for referenced table \"%s\"", parent->name);
    if (constraint->n_pk_attrs == 0)
        key->parent_columns = primary_key->columns;
    ARRAY_FOR_EACH (index, &parent->indexes)
        if (is_key_on(index, &key->parent_columns) && (!key->parent_index_id || index->is_primary))
            key->parent_index_id = index->id;
    if (!key->parent_index_id)
        return FAIL(err, SQLSTATE_INVALID_FOREIGN_KEY,
                    "there is no unique constraint matching given keys for referenced table \"%s\"",
                    parent->name);
    if (key->columns.count != key->parent_columns.count)
        return FAIL(err, SQLSTATE_INVALID_FOREIGN_KEY,
                    "number of referencing and referenced columns for foreign key disagree");
    return 0;
}

int foreign_key_check_types(const struct foreign_key_def *key, const struct table_def *child,
                            const struct table_def *parent, struct error *err) {
    for (uint32_t i = 0; i < key->columns.count; i++) {
        const struct column_def *from = &child->columns.items[key->columns.items[i]];
        const struct column_def *to = &parent->columns.items[key->parent_columns.items[i]];
        enum type_id a = from->type.id, b = to->type.id;
        if (a == b || (type_is_integer(a) && type_is_integer(b)) ||
            (type_is_string(a) && type_is_string(b)) || cast_context(a, b) == CAST_IMPLICIT)
            continue;
        error_set(err, SQLSTATE_DATATYPE_MISMATCH,
                  "foreign key constraint \"%s\" cannot be implemented", key->name);
        error_detail(err, "Key columns \"%s\" and \"%s\" are of incompatible types: %s and %s.",
                     from->name, to->name, type_info(a)->name, type_info(b)->name);
        return -1;
    }
    return 0;
}

int foreign_key_add(struct edit *edit, const PgQuery__Constraint *constraint, int column,
                    struct error *err) {
    struct ddl *ddl = edit->ddl;
    struct table_def *table = edit->table;
    const struct table_def *parent;
    if (constraint->n_fk_del_set_cols > 0)
        return FAIL_UNSUPPORTED(err, constraint->location, "a list of columns after ON DELETE SET");
    PROPAGATE(relation_find_table(ddl, constraint->pktable, &parent, err));
    PROPAGATE(ddl_require(ddl, parent, RIGHT_REFERENCES, err));
    if (parent->is_temporary != table->is_temporary)
        return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                    "constraints on %s tables may reference only %s tables",
                    table->is_temporary ? "temporary" : "permanent",
                    table->is_temporary ? "temporary" : "permanent");
    if (parent->on_commit != ON_COMMIT_PRESERVE && parent->on_commit != table->on_commit)
        return FAIL_UNSUPPORTED(err, -1, "a foreign key between tables with different ON COMMIT");
    PROPAGATE(ddl_lock(ddl, parent, err));

    struct foreign_key_def key = {.parent_id = parent->id,
                                  .on_delete = read_action(constraint->fk_del_action),
                                  .on_update = read_action(constraint->fk_upd_action),
                                  .matches_full = constraint->fk_matchtype[0] == 'f',
                                  .is_deferrable = constraint->deferrable,
                                  .is_deferred = constraint->initdeferred,
                                  .is_unvalidated = constraint->skip_validation};
    if (column != TABLE_CONSTRAINT)
        ARRAY_PUSH(ddl->arena, &key.columns, (uint32_t)column);
    PROPAGATE(constraint_read_columns(table, constraint->fk_attrs, constraint->n_fk_attrs,
                                      "referenced in foreign key constraint", ddl->arena,
                                      &key.columns, err));
    ARRAY_FOR_EACH (position, &key.columns)
        if (table->columns.items[*position].generated_sql &&
            (key.on_update >= KEY_CASCADE || key.on_delete > KEY_CASCADE))
            return FAIL(err, SQLSTATE_SYNTAX_ERROR,
                        "invalid action for foreign key constraint containing generated column");
    PROPAGATE(constraint_name(edit, constraint->conname, &key.columns, "fkey", &key.name, err));
    PROPAGATE(find_parent_key(parent, constraint, ddl->arena, &key, err));
    PROPAGATE(foreign_key_check_types(&key, table, parent, err));
    PROPAGATE(ddl_new_id(ddl, &key.id, err));
    ARRAY_PUSH(ddl->arena, &table->foreign_keys, key);
    return 0;
}
