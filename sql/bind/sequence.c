#include "sql/bind/sequence.h"

#include "sql/bind/internal.h"

static const char *name_of(const PgQuery__FuncCall *call) {
    return node_string(call->funcname[call->n_funcname - 1]);
}

bool call_takes_sequence(const PgQuery__FuncCall *call) {
    const char *name = name_of(call);
    return call->n_args > 0 && (strcmp(name, "nextval") == 0 || strcmp(name, "currval") == 0 ||
                                strcmp(name, "setval") == 0);
}

PgQuery__String *sequence_literal(const PgQuery__FuncCall *call) {
    if (!call_takes_sequence(call))
        return NULL;
    const PgQuery__Node *node = call->args[0];
    while (NODE_IS(node, TYPE_CAST))
        node = node->type_cast->arg;
    bool is_text =
        NODE_IS(node, A_CONST) && node->a_const->val_case == PG_QUERY__A__CONST__VAL_SVAL;
    return is_text ? node->a_const->sval : NULL;
}

int sequence_find(const struct catalog *catalog, const struct search_path *path, const char *text,
                  struct arena *arena, const struct table_def **out, struct error *err) {
    struct relation found;
    PROPAGATE(names_find_text(catalog, path, text, arena, &found, err));
    *out = found.table;
    if (found.table->kind != TABLE_SEQUENCE)
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a sequence",
                    found.index ? found.index->name : found.table->name);
    return 0;
}

static int bind_literal(struct binder *binder, const char *text, struct expr **out,
                        struct error *err) {
    struct arena *arena = binder->arena;
    const struct table_def *sequence;
    PROPAGATE(sequence_find(binder->catalog, &binder->search_path, text, arena, &sequence, err));
    const char *name =
        arena_format(arena, "%s.%s",
                     names_quote(catalog_table(binder->catalog, sequence->schema_id)->name, arena),
                     names_quote(sequence->name, arena));
    *out = expr_constant(arena, type_of(TYPE_TEXT),
                         (struct value){.text = text_of(name, strlen(name))});
    return 0;
}

int bind_sequence_call(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                       struct expr **out, struct error *err) {
    const PgQuery__String *literal = sequence_literal(call);
    size_t skipped = literal != NULL;
    struct operand_list operands = {0};
    if (literal) {
        ARRAY_PUSH(binder->arena, &operands, {.location = call->location});
        PROPAGATE(bind_literal(binder, literal->sval, &operands.items[0].expr, err));
    }
    PROPAGATE(
        bind_operands(binder, scope, call->args + skipped, call->n_args - skipped, &operands, err));
    if (type_category(operands.items[0].expr->type.id) == CATEGORY_NUMBER)
        PROPAGATE(coerce(binder, &operands.items[0], type_of(TYPE_REGCLASS), CAST_IMPLICIT, err));
    PROPAGATE(coerce(binder, &operands.items[0], type_of(TYPE_TEXT), CAST_EXPLICIT, err));
    return bind_function(binder, name_of(call), operands.items, operands.count, call->location, out,
                         err);
}
