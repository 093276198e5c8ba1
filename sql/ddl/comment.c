/* COMMENT ON. */
#include "sql/access/statements.h"
#include "sql/ddl/edit.h"

/* Begins an edit of the relation that has the object, and finds the place for its comment. */
static int find_place(struct ddl *ddl, const PgQuery__CommentStmt *comment, struct edit *edit,
                      const char ***out, struct error *err) {
    PgQuery__ObjectType type = comment->objtype;
    bool is_part = type == OBJECT_TYPE(COLUMN) || type == OBJECT_TYPE(TABCONSTRAINT);
    struct relation found = {0};
    const char *part = NULL;
    if (type == OBJECT_TYPE(SCHEMA)) {
        PROPAGATE(schema_find(ddl, node_string(comment->object), &found.table, err));
    } else if (is_part || relation_type_name(type)) {
        const PgQuery__List *parts = comment->object->list;
        PgQuery__RangeVar name;
        part = node_string(parts->items[parts->n_items - 1]);
        PROPAGATE(relation_read_name(parts->items, parts->n_items - is_part, &name, err));
        PROPAGATE(relation_find_any(ddl, &name, false, &found, err));
    } else {
        return FAIL_UNSUPPORTED(err, -1, "a comment on this kind of object");
    }
    if (!is_part || found.index)
        PROPAGATE(relation_check_type(found, is_part ? OBJECT_TYPE(TABLE) : type, err));
    PROPAGATE(ddl_require_owner(ddl, found.table, err));
    PROPAGATE(edit_begin(ddl, found.table->id, edit, err));

    *out = &edit->table->comment;
    if (found.index) {
        *out = (const char **)&table_index(edit->table, found.index->id)->comment;
    } else if (type == OBJECT_TYPE(COLUMN)) {
        uint32_t position;
        PROPAGATE(relation_find_column(edit->table, part, &position, err));
        *out = &edit->table->columns.items[position].comment;
    } else if (is_part) {
        struct constraint constraint;
        PROPAGATE(constraint_find(edit->table, part, &constraint, err));
        *out = constraint.index   ? &constraint.index->constraint_comment
               : constraint.check ? &constraint.check->comment
                                  : &constraint.foreign_key->comment;
    }
    return 0;
}

int ddl_comment(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__CommentStmt *comment = statement->comment_stmt;
    struct edit edit;
    const char **place;
    PROPAGATE(find_place(ddl, comment, &edit, &place, err));
    *place = comment->comment[0] != '\0' ? comment->comment : NULL;
    return edit_finish(&edit, err);
}
