/* TRUNCATE. */
#include "sql/access/statements.h"
#include "sql/ddl/edit.h"

int truncate_table(struct ddl *ddl, uint64_t id, struct error *err) {
    struct edit edit;
    PROPAGATE(edit_begin(ddl, id, &edit, err));
    edit.is_empty = true;
    return edit_finish(&edit, err);
}

static int list_children(struct ddl *ddl, const struct table_def *table, bool cascades,
                         struct id_list *tables, struct error *err) {
    ARRAY_FOR_EACH (id, &table->children) {
        const char *child = ddl_table(ddl, *id)->name;
        if (id_list_find(tables, *id) >= 0)
            continue;
        if (!cascades) {
            error_set(err, SQLSTATE_UNSUPPORTED,
                      "cannot truncate a table referenced in a foreign key constraint");
            error_detail(err, "Table \"%s\" references \"%s\".", child, table->name);
            error_hint(err, "Truncate table \"%s\" at the same time, or use TRUNCATE ... CASCADE.",
                       child);
            return -1;
        }
        DDL_NOTICE(ddl, SQLSTATE_SUCCESS, "truncate cascades to table \"%s\"", child);
        ARRAY_PUSH(ddl->arena, tables, *id);
        PROPAGATE(ddl_require(ddl, ddl_table(ddl, *id), RIGHT_TRUNCATE, err));
        PROPAGATE(ddl_lock(ddl, ddl_table(ddl, *id), err));
    }
    return 0;
}

int ddl_truncate(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__TruncateStmt *truncate = statement->truncate_stmt;
    struct id_list tables = {0};
    for (size_t i = 0; i < truncate->n_relations; i++) {
        const struct table_def *table;
        PROPAGATE(relation_find_table(ddl, truncate->relations[i]->range_var, &table, err));
        PROPAGATE(ddl_require(ddl, table, RIGHT_TRUNCATE, err));
        PROPAGATE(ddl_lock(ddl, table, err));
        id_list_add(ddl->arena, &tables, (uint32_t)table->id);
    }
    for (uint32_t i = 0; i < tables.count; i++)
        PROPAGATE(
            list_children(ddl, ddl_table(ddl, tables.items[i]), CASCADES(truncate), &tables, err));
    ARRAY_FOR_EACH (id, &tables) {
        PROPAGATE(truncate_table(ddl, *id, err));
        struct id_list sequences = sequences_owned_by(ddl, *id, -1);
        for (uint32_t i = 0; truncate->restart_seqs && i < sequences.count; i++) {
            PROPAGATE(ddl_require_owner(ddl, ddl_table(ddl, sequences.items[i]), err));
            PROPAGATE(sequence_restart(ddl, sequences.items[i], err));
        }
    }
    return 0;
}
