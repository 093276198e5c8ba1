/* The listings of relations and their columns. A relation is a table, a view, a sequence or an
 * index, of a user or of the system. */
#include "engine/expr/functions/catalog.h"
#include "sql/catalog/definitions.h"
#include "sql/catalog/describe.h"

/* The system's relations are numbered from here, unless PostgreSQL has a number for them. */
enum { FIRST_VIEW_OID = 11000, FIRST_DEFINED_OID = 12000 };

struct listed_relation {
    uint64_t oid, schema_oid;
    const char *schema, *name;
    char kind;
    bool is_visible;
    const struct table_def *table; /* For an index, the one that has it. */
    const struct index_def *index;
    const struct system_view *system_view;
};

typedef void relation_visitor(struct lister *lister, const struct listed_relation *relation);

static void visit_system_relation(struct lister *lister, struct listed_relation relation,
                                  relation_visitor *visit) {
    relation.schema_oid = system_schema_oid(relation.schema);
    relation.is_visible = strcmp(relation.schema, CATALOG_SCHEMA) == 0;
    visit(lister, &relation);
}

static void visit_user_relation(struct lister *lister, const struct table_def *table,
                                const struct index_def *index, relation_visitor *visit) {
    struct listed_relation relation = {
        .oid = index ? index->id : table->id,
        .schema_oid = table->schema_id,
        .schema = schema_name_of(lister, table),
        .name = index ? index->name : table->name,
        .kind = index                           ? 'i'
                : table->kind == TABLE_VIEW     ? 'v'
                : table_is_materialized(table)  ? 'm'
                : table->kind == TABLE_SEQUENCE ? 'S'
                                                : 'r',
        .table = table,
        .index = index,
    };
    relation.is_visible = is_visible(lister, table->schema_id, relation.name);
    visit(lister, &relation);
}

static void visit_relations(struct lister *lister, relation_visitor *visit) {
    const struct system_objects *system = lister->system;
    for (uint32_t i = 0; i < system->definitions->relations.count; i++) {
        const struct defined_relation *defined = &system->definitions->relations.items[i];
        visit_system_relation(lister,
                              (struct listed_relation){
                                  .oid = defined->oid ?: FIRST_DEFINED_OID + i,
                                  .schema = defined->schema,
                                  .name = defined->name,
                                  .kind = defined->oid ? 'r' : 'v',
                                  .system_view = &defined->table,
                              },
                              visit);
    }
    for (uint32_t i = 0; i < system->view_count; i++)
        visit_system_relation(lister,
                              (struct listed_relation){.oid = FIRST_VIEW_OID + i,
                                                       .schema = system->views[i]->schema,
                                                       .name = system->views[i]->name,
                                                       .kind = 'v',
                                                       .system_view = system->views[i]},
                              visit);
    FOR_EACH_DEFINITION(table, lister) {
        if (table->schema_id == NO_SCHEMA)
            continue;
        visit_user_relation(lister, table, NULL, visit);
        ARRAY_FOR_EACH (index, &table->indexes)
            visit_user_relation(lister, table, index, visit);
    }
}

static uint32_t count_columns(const struct listed_relation *relation) {
    if (relation->system_view)
        return relation->system_view->column_count;
    if (relation->index)
        return relation->index->columns.count + relation->index->included.count;
    return relation->table->columns.count - (table_row_id(relation->table) >= 0);
}

static void put_options(struct lister *lister, const struct table_def *table) {
    if (!table->is_replicated && !table->fragment_key_is_chosen) {
        emit_null(lister);
        return;
    }
    const char *option = table->is_replicated ? "replicated=true" : "fragment_key=";
    for (uint32_t i = 0; !table->is_replicated && i < table->fragment_key.count; i++)
        option = arena_format(
            lister->arena, "%s%s%s", option, i > 0 ? ", " : "",
            names_quote(table->columns.items[table->fragment_key.items[i]].name, lister->arena));
    option = arena_string(lister->arena, option);
    emit_array(lister, &(struct value){.text = text_of(option, strlen(option))}, 1);
}

static const struct view_column relations_columns[] = {
    {"oid", TYPE_OID},
    {"name", TYPE_NAME},
    {"schema_oid", TYPE_OID},
    {"schema_name", TYPE_NAME},
    {"kind", TYPE_LETTER},
    {"is_visible", TYPE_BOOL},
    {"shown_name", TYPE_TEXT},
    {"qualified_key", TYPE_TEXT}, /* What omega_name_key makes of the two ways to name it. */
    {"visible_key", TYPE_TEXT},
    {"column_count", TYPE_INT2},
    ACCESS_COLUMNS,
    {"is_temporary", TYPE_BOOL},
    {"check_count", TYPE_INT2},
    {"has_index", TYPE_BOOL},
    {"has_foreign_key", TYPE_BOOL}, /* From it or to it. */
    {"method", TYPE_NAME},
    {"options", TYPE_TEXT_ARRAY},
    {"query", TYPE_TEXT},
    {"is_populated", TYPE_BOOL},
    {"comment", TYPE_TEXT},
};

static void put_names(struct lister *lister, const struct listed_relation *relation) {
    struct arena *arena = lister->arena;
    const char *name = names_quote(relation->name, arena);
    bool is_temporary = relation->table && relation->table->is_temporary;
    emit_text(lister,
              relation->is_visible
                  ? name
                  : arena_format(arena, "%s.%s", names_quote(relation->schema, arena), name));
    emit_text(lister, arena_format(arena, "%s%c%s",
                                   is_temporary ? TEMPORARY_SCHEMA_ALIAS : relation->schema,
                                   NAME_KEY_SEPARATOR, relation->name));
    emit_text(lister, relation->is_visible ? relation->name : NULL);
}

static void list_relation(struct lister *lister, const struct listed_relation *relation) {
    static const struct table_def none = {0};
    const struct table_def *owning = relation->table ?: &none;
    const struct table_def *table = relation->index ? &none : owning;
    emit_integer(lister, relation->oid);
    emit_text(lister, relation->name);
    emit_integer(lister, relation->schema_oid);
    emit_text(lister, relation->schema);
    emit_letter(lister, relation->kind);
    emit_integer(lister, relation->is_visible);
    put_names(lister, relation);
    emit_integer(lister, count_columns(relation));
    struct table_def access = {.owner_id = owning->owner_id};
    if (!relation->table)
        ARRAY_PUSH(lister->arena, &access.grants, {EVERYONE_ID, .rights = RIGHT_SELECT});
    emit_access(lister, table == &none ? &access : table);
    emit_integer(lister, owning->is_temporary);
    emit_integer(lister, table->checks.count);
    emit_integer(lister, table->indexes.count > 0);
    emit_integer(lister, table->foreign_keys.count + table->children.count > 0);
    emit_text(lister, relation->index ? index_method(relation->index)
                      : relation->kind == 'r' || relation->kind == 'm' ? "heap"
                                                                       : NULL);
    put_options(lister, table);
    emit_text(lister, table->view_sql);
    emit_integer(lister, !table->is_unpopulated);
    emit_text(lister, relation->index ? relation->index->comment : table->comment);
    emit_row(lister);
}

static void list_relations(struct lister *lister) {
    visit_relations(lister, list_relation);
}

DEFINE_LISTING(relations);

static const struct view_column columns_columns[] = {
    {"relation_oid", TYPE_OID},
    {"number", TYPE_INT2},
    {"name", TYPE_NAME},
    {"number_key", TYPE_TEXT}, /* The relation's OID, a colon, and the number or the name. */
    {"name_key", TYPE_TEXT},
    {"type_oid", TYPE_OID},
    {"modifier", TYPE_INT4},
    {"not_null", TYPE_BOOL},
    {"is_dropped", TYPE_BOOL},
    {"identity", TYPE_LETTER},
    {"generated", TYPE_LETTER},
    {"default_sql", TYPE_TEXT},
    {"sequence_name", TYPE_TEXT}, /* Of the one that it owns. */
    {"index_part", TYPE_TEXT},
    {"comment", TYPE_TEXT},
};

static const char *owned_sequence(const struct lister *lister, const struct table_def *table,
                                  const struct column_def *column) {
    const struct table_def *sequence = catalog_table(lister->catalog, column->sequence_id);
    bool is_owned = sequence && sequence->sequence.owner_table == table->id &&
                    &table->columns.items[sequence->sequence.owner_column] == column;
    return is_owned ? qualified_name(lister, sequence) : NULL;
}

static void list_column(struct lister *lister, const struct listed_relation *relation,
                        uint32_t number, const struct column_def *column) {
    static const char identities[] = {[IDENTITY_BY_DEFAULT] = 'd', [IDENTITY_ALWAYS] = 'a'};
    struct arena *arena = lister->arena;
    const char *name = column->is_dropped
                           ? arena_format(arena, "........pg.dropped.%u........", number)
                           : column->name;
    emit_integer(lister, relation->oid);
    emit_integer(lister, number);
    emit_text(lister, name);
    emit_text(lister, arena_format(arena, "%u:%u", (uint32_t)relation->oid, number));
    emit_text(lister, arena_format(arena, "%u:%s", (uint32_t)relation->oid, name));
    emit_integer(lister, column->is_dropped ? 0 : type_info(column->type.id)->oid);
    emit_integer(lister, column->type.modifier);
    emit_integer(lister, column->not_null);
    emit_integer(lister, column->is_dropped);
    emit_letter(lister, identities[column->identity]);
    emit_letter(lister, column->generated_sql ? 's' : 0);
    emit_text(lister, column->identity ? NULL : column->generated_sql ?: column->default_sql);
    emit_text(lister, column->sequence_id ? owned_sequence(lister, relation->table, column) : NULL);
    emit_text(lister, relation->index ? describe_index_part(lister, relation->table,
                                                            relation->index, number - 1)
                                      : NULL);
    emit_text(lister, column->comment);
    emit_row(lister);
}

static struct column_def index_column(const struct lister *lister, const struct table_def *table,
                                      const struct index_def *index, uint32_t part) {
    uint32_t position = part < index->columns.count
                            ? index->columns.items[part]
                            : index->included.items[part - index->columns.count];
    if (position != INDEX_EXPRESSION)
        return (struct column_def){.name = table->columns.items[position].name,
                                   .type = table->columns.items[position].type};
    const struct table_def *entries = catalog_table(lister->catalog, index->hidden_table);
    return (struct column_def){.name = "expr",
                               .type = entries ? entries->columns.items[part].type
                                               : type_of(TYPE_UNKNOWN)};
}

static void list_columns_of(struct lister *lister, const struct listed_relation *relation) {
    const struct table_def *table = relation->table;
    int row_id = table ? table_row_id(table) : -1;
    uint32_t count = count_columns(relation);
    for (uint32_t i = 0; i < count; i++) {
        struct column_def made = {0};
        const struct column_def *column = &made;
        if (!table)
            made = (struct column_def){.name = relation->system_view->columns[i].name,
                                       .type = type_of(relation->system_view->columns[i].type)};
        else if (relation->index)
            made = index_column(lister, table, relation->index, i);
        else
            column = &table->columns.items[i + (row_id >= 0 && i >= (uint32_t)row_id)];
        list_column(lister, relation, i + 1, column);
    }
}

static void list_columns(struct lister *lister) {
    visit_relations(lister, list_columns_of);
}

DEFINE_LISTING(columns);
