/* Gives sql/catalog/ a connection's catalog, and adds what only the connection knows. */
#include "server/system/catalog.h"

#include "server/system/cells.h"
#include "sql/catalog/definitions.h"
#include "sql/catalog/listing.h"
#include "types/array.h"

static int start_lister(struct connection *connection, struct arena *arena, struct lister *out,
                        struct error *err) {
    *out = (struct lister){.path = connection_search_path(connection),
                           .system = &connection->parts->system,
                           .arena = arena,
                           .err = err};
    return connection_fresh_catalog(connection, &out->catalog, err);
}

static int add_view_row(void *rows, const struct value *cells, struct error *err) {
    return view_rows_add(rows, cells, err);
}

static int fill_listing(struct connection *connection, const struct listing *listing,
                        struct view_rows *rows, struct error *err) {
    struct arena arena = {.budget = &connection->parts->memory.budget};
    struct lister lister;
    PROPAGATE(start_lister(connection, &arena, &lister, err));
    lister.add_row = add_view_row;
    lister.context = rows;
    int rc = listing_run(listing, &lister);
    arena_release(&arena);
    return rc;
}

#define DEFINE_FILL(name)                                                                 \
    static int fill_##name(void *connection, struct view_rows *rows, struct error *err) { \
        return fill_listing(connection, &name##_listing, rows, err);                      \
    }
FOR_LISTINGS(DEFINE_FILL)

static const struct view_column settings_columns[] = {{"name", TYPE_TEXT},
                                                      {"setting", TYPE_TEXT},
                                                      {"short_desc", TYPE_TEXT},
                                                      {"reset_val", TYPE_TEXT}};

static int fill_settings(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    struct arena *arena = &connection->arena;
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        struct value row[] = {
            text_cell(setting_name(id), arena),
            text_cell(setting(&connection->settings, id)->text, arena),
            text_cell(setting_description(id), arena),
            text_cell(connection->settings.values[id][SCOPE_DEFAULT].text, arena),
        };
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

static const struct view_column cursors_columns[] = {{"name", TYPE_TEXT},
                                                     {"statement", TYPE_TEXT},
                                                     {"is_holdable", TYPE_BOOL},
                                                     {"is_scrollable", TYPE_BOOL}};

static int fill_cursors(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    LIST_FOR_EACH (portal, &connection->portals.all, struct portal, named.link) {
        if (portal->named.name[0] == '\0' || !portal->text)
            continue;
        struct value row[] = {text_cell(portal->named.name, &connection->arena),
                              text_cell(portal->text, &connection->arena),
                              integer_cell(portal->is_holdable),
                              integer_cell(portal->is_scrollable)};
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

static const struct view_column prepared_columns[] = {
    {"name", TYPE_TEXT}, {"statement", TYPE_TEXT}, {"from_sql", TYPE_BOOL}};

static int fill_prepared(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    LIST_FOR_EACH (statement, &connection->statements.all, struct statement, named.link) {
        struct value row[] = {text_cell(statement->named.name, &connection->arena),
                              text_cell(statement->text, &connection->arena),
                              integer_cell(statement->is_from_sql)};
        if (statement->named.name[0] != '\0')
            PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

#define LISTING_VIEW(listing)                                           \
    {CATALOG_SCHEMA, listing##_listing.name, listing##_listing.columns, \
     listing##_listing.column_count, .fill = fill_##listing},

void catalog_install(struct module_parts *parts) {
    const struct system_view own[] = {
        {CATALOG_SCHEMA, "pg_settings", VIEW_COLUMNS(settings_columns), .fill = fill_settings},
        {CATALOG_SCHEMA, "pg_cursors", VIEW_COLUMNS(cursors_columns), .fill = fill_cursors},
        {CATALOG_SCHEMA, "pg_prepared_statements", VIEW_COLUMNS(prepared_columns),
         .fill = fill_prepared},
        FOR_LISTINGS(LISTING_VIEW)};
    struct system_objects *system = &parts->system;
    ARRAY(const struct system_view *) views = {0};
    for (uint32_t i = 0; i < system->view_count; i++)
        ARRAY_PUSH(&parts->arena, &views, system->views[i]);
    for (size_t i = 0; i < ARRAY_COUNT(own); i++)
        ARRAY_PUSH(&parts->arena, &views, arena_copy(&parts->arena, &own[i], sizeof own[i]));
    system->views = views.items;
    system->view_count = views.count;
    system->definitions = definitions_load(&parts->arena);
}

int catalog_map(void *connection, const struct value *arguments, struct arena *arena,
                struct value *out, struct error *err) {
    struct arena scratch = {.budget = arena->budget};
    struct lister lister;
    PROPAGATE(start_lister(connection, &scratch, &lister, err));
    int rc = listing_map(&lister, string_of(&arguments[0], arena), string_of(&arguments[1], arena),
                         string_of(&arguments[2], arena), out);
    if (rc == 0)
        *out = value_copy(TYPE_TEXT_ARRAY, out, arena);
    arena_release(&scratch);
    return rc;
}

int catalog_current_schemas(void *connection, const struct value *arguments, struct arena *arena,
                            struct value *out, struct error *err) {
    struct lister lister;
    PROPAGATE(start_lister(connection, arena, &lister, err));
    bool with_implicit = arguments[0].integer;
    struct schema_list schemas = names_schemas(lister.catalog, &lister.path, with_implicit, arena);
    struct array_builder names = array_start(TYPE_NAME);
    if (with_implicit)
        array_add_text(&names, CATALOG_SCHEMA, strlen(CATALOG_SCHEMA));
    ARRAY_FOR_EACH (schema, &schemas)
        array_add_text(&names, (*schema)->name, strlen((*schema)->name));
    return array_finish(&names, arena, out, err);
}

int catalog_find_type(UNUSED void *connection, const struct value *arguments, struct arena *arena,
                      struct value *out, UNUSED struct error *err) {
    const char *cast = arena_format(arena, "NULL::%s", string_of(&arguments[0], arena));
    const PgQuery__Node *node = NULL;
    struct type type;
    struct error not_found;
    bool is_type = parse_expression(cast, arena, &node, &not_found) == 0 &&
                   NODE_IS(node, TYPE_CAST) && NODE_IS(node->type_cast->arg, A_CONST) &&
                   bind_type_name(node->type_cast->type_name, &type, &not_found) == 0;
    *out = is_type ? integer_cell(type_info(type.id)->oid) : NULL_VALUE;
    return 0;
}
