/* ALTER TABLE. Its actions are carried out one after another, each as an edit of its own. */
#include "sql/access/statements.h"
#include "sql/ddl/edit.h"

#define ACTION(name) PG_QUERY__ALTER_TABLE_TYPE__AT_##name

static int add_constraint(struct ddl *ddl, uint64_t table_id, const PgQuery__AlterTableCmd *command,
                          struct error *err) {
    struct edit edit;
    PROPAGATE(edit_begin(ddl, table_id, &edit, err));
    PROPAGATE(constraints_add(&edit, command->def, OWN_CONSTRAINTS, err));
    PROPAGATE(constraints_add(&edit, command->def, FOREIGN_KEYS, err));
    return edit_finish(&edit, err);
}

static int drop_constraint(struct ddl *ddl, uint64_t table_id,
                           const PgQuery__AlterTableCmd *command, struct error *err) {
    struct edit edit;
    struct constraint found;
    PROPAGATE(edit_begin(ddl, table_id, &edit, err));
    if (constraint_find(edit.table, command->name, &found, err) != 0) {
        if (!command->missing_ok)
            return -1;
        DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "%s, skipping", err->message);
        return 0;
    }
    if (found.index) {
        PROPAGATE(drop_index_dependents(ddl, table_id, found.index->id, CASCADES(command), err));
        PROPAGATE(edit_begin(ddl, table_id, &edit, err));
        PROPAGATE(constraint_find(edit.table, command->name, &found, err));
    }
    if (found.index)
        ARRAY_REMOVE(&edit.table->indexes, found.index);
    else if (found.check)
        ARRAY_REMOVE(&edit.table->checks, found.check);
    else
        ARRAY_REMOVE(&edit.table->foreign_keys, found.foreign_key);
    return edit_finish(&edit, err);
}

static int validate_constraint(struct ddl *ddl, uint64_t table_id,
                               const PgQuery__AlterTableCmd *command, struct error *err) {
    struct edit edit;
    struct constraint found;
    PROPAGATE(edit_begin(ddl, table_id, &edit, err));
    PROPAGATE(constraint_find(edit.table, command->name, &found, err));
    if (found.index)
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE,
                    "constraint \"%s\" of relation \"%s\" is not a foreign key or check constraint",
                    command->name, edit.table->name);
    *(found.check ? &found.check->is_unvalidated : &found.foreign_key->is_unvalidated) = false;
    return edit_finish(&edit, err);
}

static int alter_constraint(struct ddl *ddl, uint64_t table_id,
                            const PgQuery__AlterTableCmd *command, struct error *err) {
    const PgQuery__Constraint *wanted = command->def->constraint;
    struct edit edit;
    struct constraint found;
    PROPAGATE(edit_begin(ddl, table_id, &edit, err));
    PROPAGATE(constraint_find(edit.table, wanted->conname, &found, err));
    if (!found.foreign_key)
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE,
                    "constraint \"%s\" of relation \"%s\" is not a foreign key constraint",
                    wanted->conname, edit.table->name);
    found.foreign_key->is_deferrable = wanted->deferrable;
    found.foreign_key->is_deferred = wanted->initdeferred;
    return edit_finish(&edit, err);
}

static int change_options(struct ddl *ddl, uint64_t table_id, const PgQuery__AlterTableCmd *command,
                          struct error *err) {
    const PgQuery__List *options = command->def->list;
    struct edit edit;
    PROPAGATE(edit_begin(ddl, table_id, &edit, err));
    PROPAGATE(layout_apply_options(&edit, options->items, options->n_items,
                                   command->subtype == ACTION(ResetRelOptions), err));
    return edit_finish(&edit, err);
}

static int ignore_hint(struct ddl *ddl UNUSED, uint64_t table_id UNUSED,
                       const PgQuery__AlterTableCmd *command UNUSED, struct error *err UNUSED) {
    return 0;
}

static int ignore_column_hint(struct ddl *ddl, uint64_t table_id,
                              const PgQuery__AlterTableCmd *command, struct error *err) {
    uint32_t position;
    return relation_find_column(ddl_table(ddl, table_id), command->name, &position, err);
}

static const struct action {
    PgQuery__AlterTableType type;
    alter_action *run;
} actions[] = {
    {ACTION(AddColumn), alter_add_column},
    {ACTION(DropColumn), alter_drop_column},
    {ACTION(AlterColumnType), alter_column_type},
    {ACTION(ColumnDefault), alter_column_default},
    {ACTION(SetNotNull), alter_column_null},
    {ACTION(DropNotNull), alter_column_null},
    {ACTION(AddIdentity), alter_column_identity},
    {ACTION(SetIdentity), alter_column_identity},
    {ACTION(DropIdentity), alter_column_identity},
    {ACTION(AddConstraint), add_constraint},
    {ACTION(DropConstraint), drop_constraint},
    {ACTION(ValidateConstraint), validate_constraint},
    {ACTION(AlterConstraint), alter_constraint},
    {ACTION(SetRelOptions), change_options},
    {ACTION(ResetRelOptions), change_options},
    {ACTION(SetStatistics), ignore_column_hint},
    {ACTION(SetOptions), ignore_column_hint},
    {ACTION(ResetOptions), ignore_column_hint},
    {ACTION(SetStorage), ignore_column_hint},
    {ACTION(SetCompression), ignore_column_hint},
    {ACTION(ClusterOn), ignore_hint},
    {ACTION(DropCluster), ignore_hint},
    {ACTION(SetLogged), ignore_hint},
    {ACTION(SetUnLogged), ignore_hint},
    {ACTION(DropOids), ignore_hint},
    {ACTION(SetTableSpace), ignore_hint},
    {ACTION(ReplicaIdentity), ignore_hint},
};

static int run_command(struct ddl *ddl, struct relation found,
                       const PgQuery__AlterTableCmd *command, struct error *err) {
    if (command->subtype == ACTION(ChangeOwner))
        return found.index ? 0 : owner_change(ddl, found.table->id, command->newowner, err);
    for (const struct action *action = actions; action < actions + ARRAY_COUNT(actions); action++) {
        if (action->type != command->subtype)
            continue;
        if (found.index && (action->run == change_options || action->run == ignore_hint))
            return 0;
        PROPAGATE(relation_check_type(found, OBJECT_TYPE(TABLE), err));
        return action->run(ddl, found.table->id, command, err);
    }
    const char *name = protobuf_c_enum_descriptor_get_value(&pg_query__alter_table_type__descriptor,
                                                            command->subtype)
                           ->name;
    return FAIL(err, SQLSTATE_UNSUPPORTED, "the action %s of ALTER TABLE is not supported",
                name + strlen("AT_"));
}

/* As in PostgreSQL, whatever the order in which they are written. */
static int pass_of(const PgQuery__AlterTableCmd *command) {
    PgQuery__AlterTableType type = command->subtype;
    if (type == ACTION(DropColumn) || type == ACTION(DropConstraint) ||
        (type == ACTION(ColumnDefault) && !command->def))
        return 0;
    return type == ACTION(AlterColumnType) || type == ACTION(AddColumn) ? 1 : 2;
}

int ddl_alter_table(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__AlterTableStmt *alter = statement->alter_table_stmt;
    struct relation found;
    PROPAGATE(relation_find_altered(ddl, alter->relation, alter->objtype, alter->missing_ok, &found,
                                    err));
    for (int pass = 0; found.table && pass <= 2; pass++)
        for (size_t i = 0; i < alter->n_cmds; i++)
            if (pass_of(alter->cmds[i]->alter_table_cmd) == pass)
                PROPAGATE(run_command(ddl, found, alter->cmds[i]->alter_table_cmd, err));
    return 0;
}
