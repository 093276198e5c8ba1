-- The standard's view of the catalog. Its domains are the plain types name, text and integer.

CREATE VIEW schemata AS
SELECT current_database() AS catalog_name, name AS schema_name,
    pg_get_userbyid(owner) AS schema_owner, NULL::name AS default_character_set_catalog,
    NULL::name AS default_character_set_schema, NULL::name AS default_character_set_name,
    NULL::text AS sql_path
FROM omega_schemas WHERE rights <> '';

CREATE VIEW tables AS
SELECT current_database() AS table_catalog, schema_name AS table_schema, name AS table_name,
    CASE WHEN is_temporary THEN 'LOCAL TEMPORARY' WHEN kind = 'v' THEN 'VIEW'
        ELSE 'BASE TABLE' END AS table_type,
    NULL::name AS self_referencing_column_name, NULL::text AS reference_generation,
    NULL::name AS user_defined_type_catalog, NULL::name AS user_defined_type_schema,
    NULL::name AS user_defined_type_name,
    omega_yes_or_no(kind = 'r' AND schema_oid <> 11) AS is_insertable_into, 'NO' AS is_typed,
    NULL::text AS commit_action
FROM omega_relations WHERE kind IN ('r', 'v') AND rights <> '';

CREATE VIEW views AS
SELECT current_database() AS table_catalog, schema_name AS table_schema, name AS table_name,
    pg_get_viewdef(oid) AS view_definition, 'NONE' AS check_option, 'NO' AS is_updatable,
    'NO' AS is_insertable_into, 'NO' AS is_trigger_updatable, 'NO' AS is_trigger_deletable,
    'NO' AS is_trigger_insertable_into
FROM omega_relations WHERE kind = 'v' AND rights <> '';

-- The modifier of a string or a numeric is 4 more than what it stands for.
CREATE VIEW columns AS
SELECT current_database() AS table_catalog, r.schema_name AS table_schema,
    r.name AS table_name, c.name AS column_name, number::int AS ordinal_position,
    CASE WHEN generated = '' THEN default_sql END AS column_default,
    omega_yes_or_no(NOT not_null) AS is_nullable,
    CASE category WHEN 'A' THEN 'ARRAY' ELSE t.shown_name END AS data_type,
    CASE WHEN category = 'S' THEN nullif(modifier, -1) - 4 END AS character_maximum_length,
    CASE WHEN t.name IN ('text', 'varchar', 'bpchar')
        THEN coalesce((nullif(modifier, -1) - 4) * 4, 1073741824) END AS character_octet_length,
    CASE WHEN t.name IN ('int2', 'int4', 'int8') THEN size * 8 WHEN t.name = 'float4' THEN 24
        WHEN t.name = 'float8' THEN 53
        WHEN t.name = 'numeric' THEN (nullif(modifier, -1) - 4) / 65536 END AS numeric_precision,
    CASE WHEN t.name IN ('int2', 'int4', 'int8', 'float4', 'float8') THEN 2
        WHEN t.name = 'numeric' THEN 10 END AS numeric_precision_radix,
    CASE WHEN t.name IN ('int2', 'int4', 'int8') THEN 0
        WHEN t.name = 'numeric' THEN (nullif(modifier, -1) - 4) % 65536 END AS numeric_scale,
    CASE WHEN t.name = 'date' THEN 0 WHEN category IN ('D', 'T')
        THEN least(nullif(modifier, -1) % 65536, 6) END AS datetime_precision,
    NULL::text AS interval_type, NULL::int AS interval_precision,
    NULL::name AS character_set_catalog, NULL::name AS character_set_schema,
    NULL::name AS character_set_name, NULL::name AS collation_catalog,
    NULL::name AS collation_schema, NULL::name AS collation_name, NULL::name AS domain_catalog,
    NULL::name AS domain_schema, NULL::name AS domain_name,
    current_database() AS udt_catalog, 'pg_catalog'::name AS udt_schema, t.name AS udt_name,
    NULL::name AS scope_catalog, NULL::name AS scope_schema, NULL::name AS scope_name,
    NULL::int AS maximum_cardinality, number::text::name AS dtd_identifier,
    'NO' AS is_self_referencing, omega_yes_or_no(identity <> '') AS is_identity,
    CASE identity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END AS identity_generation,
    s.start::text AS identity_start, s.increment::text AS identity_increment,
    s.max::text AS identity_maximum, s.min::text AS identity_minimum,
    omega_yes_or_no(s.cycles) AS identity_cycle,
    CASE generated WHEN '' THEN 'NEVER' ELSE 'ALWAYS' END AS is_generated,
    CASE WHEN generated <> '' THEN default_sql END AS generation_expression,
    omega_yes_or_no(kind = 'r') AS is_updatable
FROM omega_columns c JOIN omega_relations r ON r.oid = relation_oid
    JOIN omega_types t ON t.oid = c.type_oid
    LEFT JOIN omega_sequences s ON s.is_identity AND table_oid = r.oid AND column_number = number
WHERE kind IN ('r', 'v') AND rights <> '';

CREATE VIEW sequences AS
SELECT current_database() AS sequence_catalog, schema_name AS sequence_schema,
    r.name AS sequence_name, t.shown_name AS data_type, size * 8 AS numeric_precision,
    2 AS numeric_precision_radix, 0 AS numeric_scale, start::text AS start_value,
    min::text AS minimum_value, max::text AS maximum_value, increment::text AS increment,
    omega_yes_or_no(cycles) AS cycle_option
FROM omega_sequences s JOIN omega_relations r ON r.oid = s.oid
    JOIN omega_types t ON t.oid = type_oid
WHERE NOT is_identity AND rights <> '';

CREATE VIEW table_constraints AS
SELECT current_database() AS constraint_catalog, schema_name AS constraint_schema,
    k.name AS constraint_name, current_database() AS table_catalog,
    schema_name AS table_schema, r.name AS table_name,
    CASE k.kind WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE' WHEN 'f' THEN 'FOREIGN KEY'
        ELSE 'CHECK' END AS constraint_type,
    omega_yes_or_no(is_deferrable) AS is_deferrable,
    omega_yes_or_no(is_deferred) AS initially_deferred, 'YES' AS enforced,
    CASE k.kind WHEN 'u' THEN 'YES' END AS nulls_distinct
FROM omega_constraints k JOIN omega_relations r ON r.oid = table_oid;

CREATE VIEW check_constraints AS
SELECT current_database() AS constraint_catalog, s.name AS constraint_schema,
    k.name AS constraint_name, '((' || check_sql || '))' AS check_clause
FROM omega_constraints k JOIN omega_schemas s ON s.oid = schema_oid WHERE kind = 'c';

CREATE VIEW key_column_usage AS
SELECT current_database() AS constraint_catalog, schema_name AS constraint_schema,
    k.name AS constraint_name, current_database() AS table_catalog,
    schema_name AS table_schema, r.name AS table_name, c.name AS column_name,
    array_position(k.columns, number) AS ordinal_position,
    array_position(i.columns::int2[], parent_columns[array_position(k.columns, number)]) + 1
        AS position_in_unique_constraint
FROM omega_constraints k JOIN omega_relations r ON r.oid = k.table_oid
    JOIN omega_indexes i ON i.oid = index_oid
    JOIN omega_columns c ON relation_oid = r.oid AND number = ANY (k.columns);

-- For a foreign key, the columns that it references.
CREATE VIEW constraint_column_usage AS
SELECT current_database() AS table_catalog, schema_name AS table_schema, r.name AS table_name,
    c.name AS column_name, current_database() AS constraint_catalog,
    s.name AS constraint_schema, k.name AS constraint_name
FROM omega_constraints k JOIN omega_schemas s ON s.oid = k.schema_oid
    JOIN omega_relations r ON r.oid = CASE k.kind WHEN 'f' THEN parent_oid ELSE table_oid END
    JOIN omega_columns c
        ON relation_oid = r.oid AND number = ANY (coalesce(parent_columns, k.columns));

CREATE VIEW referential_constraints AS
SELECT current_database() AS constraint_catalog, s.name AS constraint_schema,
    k.name AS constraint_name, current_database() AS unique_constraint_catalog,
    i.schema_name AS unique_constraint_schema, i.name AS unique_constraint_name,
    CASE match WHEN 'f' THEN 'FULL' ELSE 'NONE' END AS match_option,
    omega_key_action(on_update) AS update_rule, omega_key_action(on_delete) AS delete_rule
FROM omega_constraints k JOIN omega_schemas s ON s.oid = k.schema_oid
    JOIN omega_relations i ON i.oid = index_oid
WHERE k.kind = 'f';

CREATE VIEW table_privileges AS
SELECT pg_get_userbyid(owner) AS grantor,
    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(grantee) END AS grantee,
    current_database() AS table_catalog, schema_name AS table_schema, name AS table_name,
    privilege AS privilege_type, omega_yes_or_no(grantee = owner) AS is_grantable,
    omega_yes_or_no(privilege = 'SELECT') AS with_hierarchy
FROM omega_grants JOIN omega_relations ON oid = object_oid
WHERE kind IN ('r', 'v') AND rights <> '';

CREATE VIEW role_table_grants AS SELECT * FROM information_schema.table_privileges;

CREATE VIEW routines AS
SELECT current_database() AS specific_catalog, 'pg_catalog'::name AS specific_schema,
    (name || '_' || oid::text)::name AS specific_name, current_database() AS routine_catalog,
    'pg_catalog'::name AS routine_schema, name AS routine_name, 'FUNCTION' AS routine_type,
    result AS data_type, omega_yes_or_no(NOT is_volatile) AS is_deterministic
FROM omega_routines;

CREATE TABLE triggers (trigger_catalog name, trigger_schema name, trigger_name name,
    event_manipulation text, event_object_catalog name, event_object_schema name,
    event_object_table name, action_statement text, action_orientation text, action_timing text);
