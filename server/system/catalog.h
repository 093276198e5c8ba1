/* server/system/catalog.h: the server's part of pg_catalog. */
#pragma once

#include "server/system/system.h"

/* Adds to parts->system. */
void catalog_install(struct module_parts *parts);

typedef int catalog_function(void *connection, const struct value *arguments, struct arena *arena,
                             struct value *out, struct error *err);

catalog_function catalog_map, catalog_sizes, catalog_current_schemas, catalog_find_type;

#define CATALOG_FUNCTION_ROWS                                                                       \
    {                                                                                               \
        NULL,  "omega_map", 3, {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT_ARRAY,                  \
        false, catalog_map},                                                                        \
        {NULL, "omega_sizes", .result = TYPE_TEXT_ARRAY, .call = catalog_sizes},                    \
        {NULL, "current_schemas", 1, {TYPE_BOOL}, TYPE_NAME_ARRAY, false, catalog_current_schemas}, \
    {                                                                                               \
        NULL, "to_regtype", 1, {TYPE_TEXT}, TYPE_REGTYPE, false, catalog_find_type                  \
    }
