/* ALTER TABLE: constraints and defaults. */
#include "sql/ddl/definition.h"
#include "sql/ddl/relations.h"

#define ACTION(name) PG_QUERY__ALTER_TABLE_TYPE__AT_##name

struct alteration {
    struct ddl *ddl;
    struct table_def *table;
    bool rewrites; /* The rows must be checked against a new constraint, or keyed anew. */
};

static int drop_constraint(struct alteration *alteration, const PgQuery__AlterTableCmd *command,
                           struct error *err) {
    struct table_def *table = alteration->table;
    ARRAY_FOR_EACH (check, &table->checks) {
        if (strcmp(check->name, command->name) == 0) {
            *check = table->checks.items[--table->checks.count];
            return 0;
        }
    }
    ARRAY_FOR_EACH (unique, &table->indexes) {
        if (strcmp(unique->name, command->name) == 0) {
            PROPAGATE(relation_drop_hidden_table(alteration->ddl, unique, err));
            alteration->rewrites |= unique->hidden_table == 0;
            *unique = table->indexes.items[--table->indexes.count];
            return 0;
        }
    }
    if (!command->missing_ok)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT,
                    "constraint \"%s\" of relation \"%s\" does not exist", command->name,
                    table->name);
    DDL_NOTICE(alteration->ddl, SQLSTATE_SUCCESS,
               "constraint \"%s\" of relation \"%s\" does not exist, skipping", command->name,
               table->name);
    return 0;
}

static int alter_column(struct alteration *alteration, const PgQuery__AlterTableCmd *command,
                        struct error *err) {
    struct table_def *table = alteration->table;
    int position = table_find_column(table, command->name);
    if (position < 0)
        return FAIL(err, SQLSTATE_UNDEFINED_COLUMN,
                    "column \"%s\" of relation \"%s\" does not exist", command->name, table->name);
    struct column_def *column = &table->columns.items[position];
    if (command->subtype == ACTION(ColumnDefault))
        return definition_set_default(alteration->ddl->binder, column, command->def, err);

    bool not_null = command->subtype == ACTION(SetNotNull);
    ARRAY_FOR_EACH (unique, &table->indexes)
        if (!not_null && unique->is_primary &&
            id_list_find(&unique->columns, (uint32_t)position) >= 0)
            return FAIL(err, SQLSTATE_INVALID_TABLE_DEFINITION, "column \"%s\" is in a primary key",
                        column->name);
    alteration->rewrites |= not_null && !column->not_null;
    column->not_null = not_null;
    return 0;
}

static int apply_command(struct alteration *alteration, const PgQuery__AlterTableCmd *command,
                         struct error *err) {
    switch (command->subtype) {
    case ACTION(AddConstraint):
        alteration->rewrites = true;
        return definition_add_constraint(alteration->ddl->binder, alteration->table,
                                         command->def->constraint, TABLE_CONSTRAINT, err);
    case ACTION(DropConstraint):
        return drop_constraint(alteration, command, err);
    case ACTION(ColumnDefault):
    case ACTION(SetNotNull):
    case ACTION(DropNotNull):
        return alter_column(alteration, command, err);
    case ACTION(AddColumn):
        return FAIL_UNSUPPORTED(err, -1, "ALTER TABLE ... ADD COLUMN");
    case ACTION(DropColumn):
        return FAIL_UNSUPPORTED(err, -1, "ALTER TABLE ... DROP COLUMN");
    case ACTION(AlterColumnType):
        return FAIL_UNSUPPORTED(err, -1, "ALTER TABLE ... ALTER COLUMN ... TYPE");
    default:
        return FAIL_UNSUPPORTED(err, -1, "ALTER TABLE of anything but constraints and defaults");
    }
}

int ddl_alter_table(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__AlterTableStmt *alter = statement->alter_table_stmt;
    if (alter->objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE)
        return FAIL_UNSUPPORTED(err, -1, "ALTER of anything but a table");
    const struct table_def *old = NULL, *stored = NULL;
    PROPAGATE(relation_find(ddl, alter->relation, TABLE_ORDINARY, alter->missing_ok, &old, err));
    if (!old) {
        DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "relation \"%s\" does not exist, skipping",
                   alter->relation->relname);
        return 0;
    }
    PROPAGATE(txn_lock_table(ddl->txn, old, LOCK_EXCLUSIVE, err));

    struct alteration alteration = {.ddl = ddl, .table = table_def_copy(old, ddl->arena)};
    for (size_t i = 0; i < alter->n_cmds; i++)
        PROPAGATE(apply_command(&alteration, alter->cmds[i]->alter_table_cmd, err));
    if (!alteration.rewrites)
        return txn_put_table(ddl->txn, alteration.table, err);
    PROPAGATE(relation_put_empty(ddl, alteration.table, &stored, err));
    return dml_rewrite_table(ddl->context, old, stored, err);
}
