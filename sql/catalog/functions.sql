-- Of several with one name, the first that takes the arguments is used. A parameter of type
-- regclass or its kin is cast to oid before it is cast to text, which would give a name.

CREATE FUNCTION omega_find(listing text, key_column text, key text, value_column text) RETURNS text
RETURN omega_lookup(omega_map(listing, key_column, value_column), key);

CREATE FUNCTION omega_get(listing text, id oid, value_column text) RETURNS text
RETURN omega_find(listing, 'oid', id::text, value_column);

CREATE FUNCTION omega_yes_or_no(holds bool) RETURNS text
RETURN CASE WHEN holds THEN 'YES' ELSE 'NO' END;

CREATE FUNCTION omega_key_action(action "char") RETURNS text
RETURN CASE action WHEN 'a' THEN 'NO ACTION' WHEN 'r' THEN 'RESTRICT' WHEN 'c' THEN 'CASCADE'
    WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT' END;

-- Names and numbers. The binder casts with those that end in "in" and "out".

CREATE FUNCTION to_regclass(name text) RETURNS regclass
RETURN coalesce(omega_find('omega_relations', 'visible_key', omega_name_key(name), 'oid'),
    omega_find('omega_relations', 'qualified_key', omega_name_key(name), 'oid'))::oid;

CREATE FUNCTION to_regnamespace(name text) RETURNS regnamespace
RETURN omega_find('omega_schemas', 'name', omega_name_key(name), 'oid')::oid;

CREATE FUNCTION to_regrole(name text) RETURNS regrole
RETURN omega_find('omega_roles', 'name', omega_name_key(name), 'oid')::oid;

-- No function here reads arrays, but clients know an array type by that one.
CREATE FUNCTION to_regproc(name text) RETURNS regproc
RETURN CASE WHEN name IN ('array_in', 'pg_catalog.array_in') THEN '750'
    ELSE omega_find('omega_routines', 'name', replace(name, 'pg_catalog.', ''), 'oid') END::oid;

CREATE FUNCTION regclassin(name text) RETURNS regclass
RETURN omega_require(to_regclass(name), name, 'relation');
CREATE FUNCTION regtypein(name text) RETURNS regtype
RETURN omega_require(to_regtype(name), name, 'type');
CREATE FUNCTION regnamespacein(name text) RETURNS regnamespace
RETURN omega_require(to_regnamespace(name), name, 'schema');
CREATE FUNCTION regrolein(name text) RETURNS regrole
RETURN omega_require(to_regrole(name), name, 'role');
CREATE FUNCTION regprocin(name text) RETURNS regproc
RETURN omega_require(to_regproc(name), name, 'function');

CREATE FUNCTION omega_show(listing text, id oid, name_column text DEFAULT 'shown_name') RETURNS text
RETURN CASE WHEN id = 0 THEN '-' ELSE coalesce(omega_get(listing, id, name_column), id::text) END;

CREATE FUNCTION regclassout(id oid) RETURNS text RETURN omega_show('omega_relations', id);
CREATE FUNCTION regtypeout(id oid) RETURNS text RETURN omega_show('omega_types', id);
CREATE FUNCTION regnamespaceout(id oid) RETURNS text RETURN omega_show('omega_schemas', id);
CREATE FUNCTION regroleout(id oid) RETURNS text RETURN omega_show('omega_roles', id);
CREATE FUNCTION regprocout(id oid) RETURNS text
RETURN CASE WHEN id = 750 THEN 'array_in' ELSE omega_show('omega_routines', id, 'name') END;

CREATE FUNCTION pg_get_userbyid(id oid) RETURNS name
RETURN coalesce(omega_get('omega_roles', id, 'name'), 'unknown (OID=' || id::text || ')');

CREATE FUNCTION pg_encoding_to_char(encoding int) RETURNS name
RETURN CASE WHEN encoding = 0 THEN 'SQL_ASCII' WHEN encoding = 6 THEN 'UTF8'
    WHEN encoding IS NOT NULL THEN '' END;

CREATE FUNCTION pg_char_to_encoding(encoding name) RETURNS int
RETURN CASE upper(encoding) WHEN 'SQL_ASCII' THEN 0 WHEN 'UTF8' THEN 6 ELSE -1 END;

-- The columns of pg_get_keywords.
CREATE FUNCTION "keywords list"() RETURNS text[]
RETURN ARRAY(SELECT word FROM omega_keywords ORDER BY word);
CREATE FUNCTION "keyword categories list"() RETURNS text[]
RETURN ARRAY(SELECT category::text FROM omega_keywords ORDER BY word);

CREATE FUNCTION getdatabaseencoding() RETURNS name RETURN current_setting('server_encoding');
CREATE FUNCTION pg_client_encoding() RETURNS name RETURN current_setting('client_encoding');
CREATE FUNCTION pg_is_in_recovery() RETURNS bool RETURN false;

-- What the search path finds.

CREATE FUNCTION pg_table_is_visible(id oid) RETURNS bool
RETURN omega_get('omega_relations', id, 'is_visible')::bool;

CREATE FUNCTION pg_type_is_visible(id oid) RETURNS bool
RETURN nullif(omega_get('omega_types', id, 'oid') IS NOT NULL, false);

CREATE FUNCTION pg_function_is_visible(id oid) RETURNS bool
RETURN nullif(omega_get('omega_routines', id, 'oid') IS NOT NULL, false);

CREATE FUNCTION pg_collation_is_visible(id oid) RETURNS bool
RETURN nullif(id IN (100, 950, 951), false);

-- No connection is shown another's temporary schema.
CREATE FUNCTION pg_my_temp_schema() RETURNS oid
RETURN coalesce(omega_find('omega_schemas', 'is_temporary', 'true', 'oid'), '0')::oid;
CREATE FUNCTION pg_is_other_temp_schema(id oid) RETURNS bool RETURN id <> id;

-- Definitions.

CREATE FUNCTION pg_get_expr(expression pg_node_tree, relation oid, pretty bool DEFAULT false)
RETURNS text RETURN expression::text;

CREATE FUNCTION pg_get_constraintdef(id oid, pretty bool DEFAULT false) RETURNS text
RETURN CASE WHEN pretty THEN omega_get('omega_constraints', id, 'pretty_definition')
    ELSE omega_get('omega_constraints', id, 'definition') END;

CREATE FUNCTION pg_get_indexdef(id oid, part int DEFAULT 0, pretty bool DEFAULT false) RETURNS text
RETURN CASE WHEN part <> 0
    THEN omega_find('omega_columns', 'number_key', id::text || ':' || part::text, 'index_part')
    WHEN pretty THEN omega_get('omega_indexes', id, 'pretty_definition')
    ELSE omega_get('omega_indexes', id, 'definition') END;

CREATE FUNCTION pg_get_viewdef(view regclass, pretty bool DEFAULT false) RETURNS text
RETURN ' ' || omega_get('omega_relations', view, 'query') || ';';

CREATE FUNCTION pg_get_serial_sequence(relation text, column_name text) RETURNS text
RETURN omega_find('omega_columns', 'name_key', relation::regclass::oid::text || ':' || column_name,
    'sequence_name');

CREATE FUNCTION pg_get_function_result(id oid) RETURNS text
RETURN omega_get('omega_routines', id, 'result');
CREATE FUNCTION pg_get_function_arguments(id oid) RETURNS text
RETURN omega_get('omega_routines', id, 'arguments');
CREATE FUNCTION pg_get_function_identity_arguments(id oid) RETURNS text
RETURN pg_get_function_arguments(id);

-- Each gives NULL for an OID that is not of its kind of object, and Omega has none of those kinds.
CREATE FUNCTION pg_get_triggerdef(id oid, pretty bool DEFAULT false) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_ruledef(id oid, pretty bool DEFAULT false) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_function_sqlbody(id oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_statistics_obj_is_visible(id oid) RETURNS bool RETURN NULL;
CREATE FUNCTION pg_conversion_is_visible(id oid) RETURNS bool RETURN NULL;
CREATE FUNCTION pg_ts_config_is_visible(id oid) RETURNS bool RETURN NULL;
CREATE FUNCTION pg_get_partkeydef(id oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_statisticsobjdef_columns(id oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_relation_is_publishable(relation regclass) RETURNS bool RETURN false;

-- Rights.

CREATE FUNCTION omega_role_has(who oid, object oid, wanted text) RETURNS bool
RETURN CASE WHEN who IS NOT NULL AND object IS NOT NULL THEN omega_includes(
    coalesce(omega_find('omega_rights', 'key', who::text || ':' || object::text, 'rights'),
        CASE WHEN object < 16384 AND object NOT IN (5, 2200) THEN 'rU' ELSE '' END), wanted) END;

CREATE FUNCTION omega_database(database text) RETURNS oid
RETURN omega_require(CASE WHEN database = current_database() THEN 5::oid END, database, 'database');

CREATE FUNCTION has_table_privilege(object regclass, wanted text) RETURNS bool
RETURN omega_includes(omega_get('omega_relations', object, 'rights'), wanted);
CREATE FUNCTION has_table_privilege(who regrole, object regclass, wanted text) RETURNS bool
RETURN omega_role_has(who, object, wanted);
CREATE FUNCTION has_sequence_privilege(object regclass, wanted text) RETURNS bool
RETURN omega_includes(omega_get('omega_relations', object, 'rights'), wanted);
CREATE FUNCTION has_sequence_privilege(who regrole, object regclass, wanted text) RETURNS bool
RETURN omega_role_has(who, object, wanted);
CREATE FUNCTION has_any_column_privilege(object regclass, wanted text) RETURNS bool
RETURN omega_includes(omega_get('omega_relations', object, 'rights'), wanted);
CREATE FUNCTION has_any_column_privilege(who regrole, object regclass, wanted text) RETURNS bool
RETURN omega_role_has(who, object, wanted);
CREATE FUNCTION has_schema_privilege(object regnamespace, wanted text) RETURNS bool
RETURN omega_includes(omega_get('omega_schemas', object, 'rights'), wanted);
CREATE FUNCTION has_schema_privilege(who regrole, object regnamespace, wanted text) RETURNS bool
RETURN omega_role_has(who, object, wanted);
CREATE FUNCTION has_database_privilege(object text, wanted text) RETURNS bool
RETURN omega_includes(omega_get('omega_databases', omega_database(object), 'rights'), wanted);
CREATE FUNCTION has_database_privilege(who regrole, object text, wanted text) RETURNS bool
RETURN omega_role_has(who, omega_database(object), wanted);

CREATE FUNCTION pg_has_role(who regrole, other regrole, wanted text) RETURNS bool
RETURN other::oid = ANY (omega_get('omega_roles', who, 'acts_as')::oid[]);
CREATE FUNCTION pg_has_role(other regrole, wanted text) RETURNS bool
RETURN pg_has_role(quote_ident(current_user), other, wanted);

-- Comments.

CREATE FUNCTION obj_description(id oid, catalog name DEFAULT '') RETURNS text
RETURN coalesce(
    CASE WHEN catalog IN ('', 'pg_class') THEN omega_get('omega_relations', id, 'comment') END,
    CASE WHEN catalog IN ('', 'pg_namespace') THEN omega_get('omega_schemas', id, 'comment') END,
    CASE WHEN catalog IN ('', 'pg_constraint') THEN omega_get('omega_constraints', id, 'comment')
    END);

CREATE FUNCTION col_description(id oid, number int) RETURNS text
RETURN omega_find('omega_columns', 'number_key', id::text || ':' || number::text, 'comment');

CREATE FUNCTION shobj_description(id oid, catalog name) RETURNS text RETURN NULL;

-- Sizes: the bytes of one copy of each fragment.

CREATE FUNCTION pg_relation_size(relation regclass) RETURNS int8
RETURN CASE WHEN omega_get('omega_relations', relation, 'oid') IS NOT NULL
    THEN coalesce(omega_lookup(omega_sizes(), relation::oid::text)::int8, 0) END;

CREATE FUNCTION pg_table_size(relation regclass) RETURNS int8 RETURN pg_relation_size(relation);

CREATE FUNCTION pg_indexes_size(relation regclass) RETURNS int8
RETURN CASE WHEN omega_get('omega_relations', relation, 'oid') IS NOT NULL
    THEN coalesce(omega_lookup(omega_sizes(), 'indexes of ' || relation::oid::text)::int8, 0) END;

CREATE FUNCTION pg_total_relation_size(relation regclass) RETURNS int8
RETURN pg_table_size(relation) + pg_indexes_size(relation);

CREATE FUNCTION pg_database_size(database name) RETURNS int8
RETURN CASE WHEN database = current_database() THEN omega_lookup(omega_sizes(), '0')::int8 END;

CREATE FUNCTION pg_tablespace_size(id oid) RETURNS int8
RETURN CASE WHEN id = 1663 THEN pg_database_size(current_database()) END;
CREATE FUNCTION pg_tablespace_location(id oid) RETURNS text RETURN CASE WHEN id = 1663 THEN '' END;
