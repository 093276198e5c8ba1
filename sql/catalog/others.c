/* The listings of schemas, sequences, types and functions. */
#include "engine/expr/function.h"
#include "sql/catalog/listing.h"

/* PostgreSQL's numbers. */
enum { DEFAULT_COLLATION_OID = 100, C_COLLATION_OID = 950 };
enum { FIRST_ROUTINE_OID = 7000 };

static const struct {
    const char *name;
    uint32_t oid;
} system_schemas[] = {{CATALOG_SCHEMA, 11}, {INFORMATION_SCHEMA, 13000}, {SYSTEM_SCHEMA, 13001}};

uint32_t system_schema_oid(const char *name) {
    size_t i = 0;
    while (strcmp(system_schemas[i].name, name) != 0)
        ASSERT(++i < ARRAY_COUNT(system_schemas));
    return system_schemas[i].oid;
}

static const struct view_column schemas_columns[] = {
    {"oid", TYPE_OID}, {"name", TYPE_NAME},         {"shown_name", TYPE_TEXT},
    ACCESS_COLUMNS,    {"is_temporary", TYPE_BOOL}, {"comment", TYPE_TEXT},
};

static void list_schema(struct lister *lister, const struct table_def *schema) {
    emit_integer(lister, schema->id);
    emit_text(lister, schema->name);
    emit_text(lister, names_quote(schema->name, lister->arena));
    emit_access(lister, schema);
    emit_integer(lister, schema->is_temporary);
    emit_text(lister, schema->comment);
    emit_row(lister);
}

static void list_schemas(struct lister *lister) {
    for (size_t i = 0; i < ARRAY_COUNT(system_schemas); i++)
        list_schema(lister,
                    &(struct table_def){
                        .id = system_schemas[i].oid,
                        .name = system_schemas[i].name,
                        .kind = TABLE_SCHEMA,
                        .grants = {.items = &(struct grant){EVERYONE_ID, .rights = RIGHT_USAGE},
                                   .count = 1}});
    FOR_EACH_DEFINITION(schema, lister)
    if (schema->kind == TABLE_SCHEMA)
        list_schema(lister, schema);
}

DEFINE_LISTING(schemas);

static const struct view_column sequences_columns[] = {
    {"oid", TYPE_OID},          {"type_oid", TYPE_OID},
    {"start", TYPE_INT8},       {"increment", TYPE_INT8},
    {"max", TYPE_INT8},         {"min", TYPE_INT8},
    {"cache", TYPE_INT8},       {"cycles", TYPE_BOOL},
    {"table_oid", TYPE_OID},    {"column_number", TYPE_INT4},
    {"is_identity", TYPE_BOOL},
};

static void list_sequence(struct lister *lister, uint64_t id, const struct sequence_def *sequence) {
    const struct table_def *owner = catalog_table(lister->catalog, sequence->owner_table);
    emit_integer(lister, id);
    emit_integer(lister, type_info(sequence->type)->oid);
    emit_integer(lister, sequence->start);
    emit_integer(lister, sequence->increment);
    emit_integer(lister, sequence->max);
    emit_integer(lister, sequence->min);
    emit_integer(lister, sequence->cache);
    emit_integer(lister, sequence->cycles);
    emit_integer(lister, owner ? owner->id : 0);
    emit_integer(lister, owner ? column_number(owner, sequence->owner_column) : 0);
    emit_integer(lister, owner && owner->columns.items[sequence->owner_column].identity);
    emit_row(lister);
}

static void list_sequences(struct lister *lister) {
    FOR_EACH_DEFINITION(table, lister)
    if (table->kind == TABLE_SEQUENCE)
        list_sequence(lister, table->id, &table->sequence);
}

DEFINE_LISTING(sequences);

static const struct view_column types_columns[] = {
    {"oid", TYPE_OID},       {"name", TYPE_NAME},         {"shown_name", TYPE_TEXT},
    {"size", TYPE_INT2},     {"category", TYPE_LETTER},   {"element_oid", TYPE_OID},
    {"array_oid", TYPE_OID}, {"collation_oid", TYPE_OID},
};

static char category_letter(enum type_id type) {
    if (type_is_integer(type) || type_is_float(type) || type_is_oid(type) || type == TYPE_NUMERIC)
        return 'N';
    if (type_is_textual(type))
        return type == TYPE_LETTER || type == TYPE_NODE_TREE ? 'Z' : 'S';
    if (type == TYPE_DATE || type == TYPE_TIME || type_is_timestamp(type))
        return 'D';
    return type_is_array(type)     ? 'A'
           : type == TYPE_BOOL     ? 'B'
           : type == TYPE_INTERVAL ? 'T'
           : type == TYPE_UNKNOWN  ? 'X'
           : type == TYPE_VOID     ? 'P'
                                   : 'U';
}

static uint32_t oid_or_zero(enum type_id type) {
    return type == TYPE_UNKNOWN ? 0 : type_info(type)->oid;
}

static void list_types(struct lister *lister) {
    for (enum type_id type = 0; type < TYPE_COUNT; type++) {
        const struct type_info *info = type_info(type);
        emit_integer(lister, info->oid);
        emit_text(lister, info->catalog_name);
        emit_text(lister, info->name);
        emit_integer(lister, info->wire_size);
        emit_letter(lister, category_letter(type));
        emit_integer(lister, oid_or_zero(info->element));
        emit_integer(lister, oid_or_zero(info->array));
        emit_integer(lister, type_is_string(type_scalar(type)) ? DEFAULT_COLLATION_OID
                             : type_scalar(type) == TYPE_NAME  ? C_COLLATION_OID
                                                               : 0);
        emit_row(lister);
    }
}

DEFINE_LISTING(types);

static const struct view_column routines_columns[] = {
    {"oid", TYPE_OID},
    {"name", TYPE_NAME},
    {"result_oid", TYPE_OID},
    {"result", TYPE_TEXT},
    {"argument_oids", TYPE_OIDVECTOR},
    {"arguments", TYPE_TEXT},
    {"is_volatile", TYPE_BOOL},
    {"is_strict", TYPE_BOOL},
};

static void list_routines(struct lister *lister) {
    uint32_t oid = FIRST_ROUTINE_OID;
    for (const struct function *function = NULL; (function = function_next(NULL, function));) {
        if (function->name[0] < 'a' || function->name[0] > 'z' || strchr(function->name, ' '))
            continue; /* An operator, or the binder's own. */
        struct id_list oids = {0};
        const char *names = "";
        for (uint32_t i = 0; i < function->argument_count; i++) {
            const struct type_info *type = type_info(function->arguments[i]);
            ARRAY_PUSH(lister->arena, &oids, type->oid);
            names = arena_format(lister->arena, "%s%s%s", names, i > 0 ? ", " : "", type->name);
        }
        emit_integer(lister, oid++);
        emit_text(lister, function->name);
        emit_integer(lister, type_info(function->result)->oid);
        emit_text(lister, type_info(function->result)->name);
        emit_numbers(lister, &oids);
        emit_text(lister, names);
        emit_integer(lister, function->is_volatile);
        emit_integer(lister, !function->takes_nulls);
        emit_row(lister);
    }
}

DEFINE_LISTING(routines);
