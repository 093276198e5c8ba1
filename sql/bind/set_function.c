/* Set-returning functions, each written as arrays that are then read in step. */
#include "sql/bind/internal.h"

#define MAX_SET_COLUMNS 2

/* clang-format off */
#define JSON_SETS(prefix) \
    {prefix "_array_elements", .columns = {{"value", prefix "_array_elements list"}}}, \
    {prefix "_array_elements_text", .columns = {{"value", prefix "_array_elements_text list"}}}, \
    {prefix "_object_keys", .columns = {{NULL, prefix "_object_keys list"}}}, \
    {prefix "_each", .columns = {{"key", prefix "_object_keys list"}, {"value", prefix "_each list"}}}, \
    {prefix "_each_text", \
     .columns = {{"key", prefix "_object_keys list"}, {"value", prefix "_each_text list"}}}
/* clang-format on */

static const struct set_function {
    const char *name;
    struct {
        const char *name, *function;
    } columns[MAX_SET_COLUMNS];
    enum type_id type; /* If it is not that of the array's elements. */
} set_functions[] = {
    {.name = "unnest"},
    {"generate_subscripts", .columns = {{NULL, "generate_subscripts list"}}},
    {"pg_partition_ancestors", .columns = {{"relid", "pg_partition_ancestors list"}}},
    {"_pg_expandarray", .columns = {{"x", "elements list"}, {"n", "positions list"}}},
    {"pg_get_keywords",
     .columns = {{"word", "keywords list"}, {"catcode", "keyword categories list"}}},
    {"string_to_table", .columns = {{NULL, "string_to_array"}}},
    {"regexp_split_to_table", .columns = {{NULL, "regexp_split_to_array"}}},
    {"regexp_matches", .columns = {{NULL, "regexp_matches list"}}, TYPE_TEXT_ARRAY},
    JSON_SETS("json"),
    JSON_SETS("jsonb"),
};

static const struct set_function *find_set_function(const char *name) {
    for (size_t i = 0; i < ARRAY_COUNT(set_functions); i++)
        if (strcmp(set_functions[i].name, name) == 0)
            return &set_functions[i];
    return NULL;
}

bool is_set_function(const char *name) {
    return find_set_function(name) != NULL;
}

static int bind_unnest(struct binder *binder, const struct operand_list *arrays, int location,
                       struct set_column_list *out, struct error *err) {
    ARRAY_FOR_EACH (array, arrays) {
        struct type type = array->expr->type;
        if (type_is_array(type.id))
            ARRAY_PUSH(binder->arena, out, {NULL, type_of(type_scalar(type.id)), array->expr});
    }
    if (out->count == 0 || out->count < arrays->count)
        return fail_undefined_function("unnest", arrays->items, arrays->count, location, err);
    return 0;
}

int bind_set_call(struct binder *binder, struct scope *scope, const PgQuery__FuncCall *call,
                  struct set_column_list *out, struct error *err) {
    const struct set_function *set =
        find_set_function(node_string(call->funcname[call->n_funcname - 1]));
    struct operand_list operands = {0};
    ASSERT(set);
    *out = (struct set_column_list){0};
    PROPAGATE(bind_operands(binder, scope, call->args, call->n_args, &operands, err));
    if (!set->columns[0].function)
        return bind_unnest(binder, &operands, call->location, out, err);
    for (size_t i = 0; i < MAX_SET_COLUMNS && set->columns[i].function; i++) {
        struct expr *list;
        const char *name = set->columns[i].function;
        const struct defined_function *defined =
            find_defined_function(binder, name, operands.items, operands.count);
        PROPAGATE(defined ? bind_defined_function(binder, defined, operands.items, operands.count,
                                                  &list, err)
                          : bind_function(binder, name, operands.items, operands.count,
                                          call->location, &list, err));
        ARRAY_PUSH(binder->arena, out,
                   {set->columns[i].name,
                    type_of(set->type != TYPE_UNKNOWN ? set->type : type_scalar(list->type.id)),
                    list});
    }
    return 0;
}
