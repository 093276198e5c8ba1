-- PostgreSQL's catalog. Access control lists are text[], and transaction ids are OIDs.

CREATE VIEW pg_namespace WITH (oid = 2615) AS
SELECT oid, name AS nspname, owner AS nspowner, grants AS nspacl FROM omega_schemas;

CREATE VIEW pg_class WITH (oid = 1259) AS
SELECT oid, name AS relname, schema_oid AS relnamespace, 0::oid AS reltype, 0::oid AS reloftype,
    owner AS relowner,
    (CASE method WHEN 'heap' THEN 2 WHEN 'btree' THEN 403 WHEN 'hash' THEN 405
        WHEN 'gist' THEN 783 WHEN 'gin' THEN 2742 WHEN 'brin' THEN 3580 WHEN 'spgist' THEN 4000
        ELSE 0 END)::oid AS relam,
    oid AS relfilenode, 0::oid AS reltablespace, 0 AS relpages, '-1'::real AS reltuples,
    0 AS relallvisible, 0::oid AS reltoastrelid, has_index AS relhasindex, false AS relisshared,
    (CASE WHEN is_temporary THEN 't' ELSE 'p' END)::"char" AS relpersistence, kind AS relkind,
    column_count AS relnatts, check_count AS relchecks, kind = 'v' AS relhasrules,
    has_foreign_key AS relhastriggers, false AS relhassubclass, false AS relrowsecurity,
    false AS relforcerowsecurity, is_populated AS relispopulated,
    (CASE WHEN kind IN ('r', 'm') THEN 'd' ELSE 'n' END)::"char" AS relreplident,
    false AS relispartition,
    0::oid AS relrewrite, 0::oid AS relfrozenxid, 0::oid AS relminmxid, grants AS relacl,
    options AS reloptions, NULL::pg_node_tree AS relpartbound
FROM omega_relations;

CREATE VIEW pg_attribute WITH (oid = 1249) AS
SELECT relation_oid AS attrelid, c.name AS attname, type_oid AS atttypid, -1 AS attstattarget,
    size AS attlen, number AS attnum, (category = 'A')::int AS attndims, -1 AS attcacheoff,
    modifier AS atttypmod, size BETWEEN 1 AND 8 AS attbyval, 'i'::"char" AS attalign,
    (CASE WHEN t.name = 'numeric' THEN 'm' WHEN size = -1 THEN 'x' ELSE 'p' END)::"char"
        AS attstorage, ''::"char" AS attcompression,
    not_null AS attnotnull, default_sql IS NOT NULL AS atthasdef, false AS atthasmissing,
    identity AS attidentity, generated AS attgenerated, is_dropped AS attisdropped,
    true AS attislocal, 0 AS attinhcount, coalesce(collation_oid, 0) AS attcollation,
    NULL::text[] AS attacl, NULL::text[] AS attoptions, NULL::text[] AS attfdwoptions,
    NULL::text[] AS attmissingval
FROM omega_columns c LEFT JOIN omega_types t ON t.oid = type_oid;

CREATE VIEW pg_attrdef WITH (oid = 2604) AS
SELECT 0::oid AS oid, relation_oid AS adrelid, number AS adnum, default_sql::pg_node_tree AS adbin
FROM omega_columns WHERE default_sql IS NOT NULL;

CREATE VIEW pg_type WITH (oid = 1247) AS
SELECT oid, name AS typname, 11::oid AS typnamespace, 10::oid AS typowner, size AS typlen,
    size BETWEEN 1 AND 8 AS typbyval,
    (CASE WHEN category IN ('P', 'X') THEN 'p' ELSE 'b' END)::"char" AS typtype,
    category AS typcategory,
    name IN ('bool', 'text', 'oid', 'float8', 'timestamptz', 'interval') AS typispreferred,
    true AS typisdefined, ','::"char" AS typdelim, 0::oid AS typrelid, element_oid AS typelem,
    array_oid AS typarray,
    (CASE WHEN left(name, 1) = '_' THEN 750 ELSE 0 END)::oid::regproc AS typinput,
    'i'::"char" AS typalign, (CASE size WHEN -1 THEN 'x' ELSE 'p' END)::"char" AS typstorage,
    false AS typnotnull, 0::oid AS typbasetype, -1 AS typtypmod, 0 AS typndims,
    collation_oid AS typcollation, NULL::pg_node_tree AS typdefaultbin, NULL::text AS typdefault,
    NULL::text[] AS typacl
FROM omega_types;

CREATE VIEW pg_index WITH (oid = 2610) AS
SELECT oid AS indexrelid, table_oid AS indrelid, array_length(columns, 1)::int2 AS indnatts,
    key_count AS indnkeyatts, is_unique AS indisunique, false AS indnullsnotdistinct,
    is_primary AS indisprimary, false AS indisexclusion, true AS indimmediate,
    false AS indisclustered, true AS indisvalid, false AS indcheckxmin, true AS indisready,
    true AS indislive, false AS indisreplident, columns AS indkey, NULL::oidvector AS indcollation,
    NULL::oidvector AS indclass, options AS indoption, expressions::pg_node_tree AS indexprs,
    predicate::pg_node_tree AS indpred
FROM omega_indexes;

CREATE VIEW pg_constraint WITH (oid = 2606) AS
SELECT oid, name AS conname, schema_oid AS connamespace, kind AS contype,
    is_deferrable AS condeferrable, is_deferred AS condeferred, is_validated AS convalidated,
    table_oid AS conrelid, 0::oid AS contypid, index_oid AS conindid, 0::oid AS conparentid,
    parent_oid AS confrelid, on_update AS confupdtype, on_delete AS confdeltype,
    match AS confmatchtype, true AS conislocal, 0 AS coninhcount, kind <> 'c' AS connoinherit,
    columns AS conkey, parent_columns AS confkey, NULL::int2[] AS confdelsetcols,
    NULL::oid[] AS conexclop, check_sql::pg_node_tree AS conbin
FROM omega_constraints;

CREATE VIEW pg_sequence WITH (oid = 2224) AS
SELECT oid AS seqrelid, type_oid AS seqtypid, start AS seqstart, increment AS seqincrement,
    max AS seqmax, min AS seqmin, cache AS seqcache, cycles AS seqcycle
FROM omega_sequences;

-- Only a sequence's tie to its column.
CREATE VIEW pg_depend WITH (oid = 2608) AS
SELECT 1259::oid AS classid, oid AS objid, 0 AS objsubid, 1259::oid AS refclassid,
    table_oid AS refobjid, column_number AS refobjsubid,
    (CASE WHEN is_identity THEN 'i' ELSE 'a' END)::"char" AS deptype
FROM omega_sequences WHERE table_oid <> 0;

CREATE VIEW pg_description WITH (oid = 2609) AS
SELECT * FROM (
    SELECT oid AS objoid, 1259::oid AS classoid, 0 AS objsubid, comment AS description
    FROM omega_relations
    UNION ALL SELECT relation_oid, 1259::oid, number, comment FROM omega_columns
    UNION ALL SELECT oid, 2606::oid, 0, comment FROM omega_constraints
    UNION ALL SELECT oid, 2615::oid, 0, comment FROM omega_schemas
) comments WHERE description IS NOT NULL;

CREATE VIEW pg_proc WITH (oid = 1255) AS
SELECT oid, name AS proname, 11::oid AS pronamespace, 10::oid AS proowner, 12::oid AS prolang,
    'f'::"char" AS prokind, false AS prosecdef, is_strict AS proisstrict, false AS proretset,
    (CASE WHEN is_volatile THEN 'v' ELSE 'i' END)::"char" AS provolatile,
    's'::"char" AS proparallel, cardinality(argument_oids)::int2 AS pronargs,
    0::int2 AS pronargdefaults, result_oid AS prorettype, argument_oids AS proargtypes,
    NULL::oid[] AS proallargtypes, NULL::"char"[] AS proargmodes, NULL::text[] AS proargnames,
    name::text AS prosrc, NULL::pg_node_tree AS prosqlbody, NULL::text[] AS proacl
FROM omega_routines;

CREATE VIEW pg_database WITH (oid = 1262) AS
SELECT oid, current_database() AS datname, 10::oid AS datdba, 6 AS encoding,
    'c'::"char" AS datlocprovider, false AS datistemplate, true AS datallowconn,
    -1 AS datconnlimit, 1663::oid AS dattablespace, 'C'::text AS datcollate,
    'C.UTF-8'::text AS datctype, NULL::text AS daticulocale, NULL::text AS datcollversion,
    grants AS datacl
FROM omega_databases;

CREATE VIEW pg_tablespace WITH (oid = 1213) AS
SELECT 1663::oid AS oid, 'pg_default'::name AS spcname, 10::oid AS spcowner, NULL::text[] AS spcacl,
    NULL::text[] AS spcoptions;

CREATE VIEW pg_am WITH (oid = 2601) AS
SELECT id::oid AS oid, name::name AS amname, kind::"char" AS amtype
FROM (VALUES (2, 'heap', 't'), (403, 'btree', 'i'), (405, 'hash', 'i'), (783, 'gist', 'i'),
    (2742, 'gin', 'i'), (3580, 'brin', 'i'), (4000, 'spgist', 'i')) methods (id, name, kind);

CREATE VIEW pg_collation WITH (oid = 3456) AS
SELECT id::oid AS oid, name::name AS collname, 11::oid AS collnamespace, 10::oid AS collowner,
    'c'::"char" AS collprovider, true AS collisdeterministic, -1 AS collencoding,
    'C'::text AS collcollate, 'C'::text AS collctype, NULL::text AS colliculocale
FROM (VALUES (100, 'default'), (950, 'C'), (951, 'POSIX')) collations (id, name);

CREATE VIEW pg_language WITH (oid = 2612) AS
SELECT 12::oid AS oid, 'internal'::name AS lanname, 10::oid AS lanowner, false AS lanispl,
    false AS lanpltrusted, NULL::text[] AS lanacl;

CREATE VIEW pg_roles AS
SELECT name AS rolname, is_administrator AS rolsuper, true AS rolinherit,
    is_administrator AS rolcreaterole, false AS rolcreatedb, can_sign_in AS rolcanlogin,
    false AS rolreplication, -1 AS rolconnlimit, '********'::text AS rolpassword,
    NULL::timestamptz AS rolvaliduntil, false AS rolbypassrls, NULL::text[] AS rolconfig, oid
FROM omega_roles;

CREATE VIEW pg_auth_members WITH (oid = 1261) AS
SELECT unnest(groups) AS roleid, oid AS member, 10::oid AS grantor, false AS admin_option
FROM omega_roles;

CREATE VIEW pg_default_acl WITH (oid = 826) AS
SELECT 0::oid AS oid, creator AS defaclrole, schema_oid AS defaclnamespace, kind AS defaclobjtype,
    grants AS defaclacl
FROM omega_defaults;

CREATE VIEW pg_user AS
SELECT rolname AS usename, oid AS usesysid, rolcreatedb AS usecreatedb, rolsuper AS usesuper,
    rolreplication AS userepl, rolbypassrls AS usebypassrls, rolpassword AS passwd,
    rolvaliduntil AS valuntil, rolconfig AS useconfig
FROM pg_roles WHERE rolcanlogin;

CREATE VIEW pg_tables AS
SELECT schema_name AS schemaname, name AS tablename, pg_get_userbyid(owner) AS tableowner,
    NULL::name AS tablespace, has_index AS hasindexes, false AS hasrules,
    has_foreign_key AS hastriggers, false AS rowsecurity
FROM omega_relations WHERE kind = 'r';

CREATE VIEW pg_views AS
SELECT schema_name AS schemaname, name AS viewname, pg_get_userbyid(owner) AS viewowner,
    pg_get_viewdef(oid) AS definition
FROM omega_relations WHERE kind = 'v';

CREATE VIEW pg_matviews AS
SELECT schema_name AS schemaname, name AS matviewname, pg_get_userbyid(owner) AS matviewowner,
    NULL::name AS tablespace, has_index AS hasindexes, is_populated AS ispopulated,
    pg_get_viewdef(oid) AS definition
FROM omega_relations WHERE kind = 'm';

CREATE VIEW pg_indexes AS
SELECT t.schema_name AS schemaname, t.name AS tablename, r.name AS indexname,
    NULL::name AS tablespace, definition AS indexdef
FROM omega_indexes i JOIN omega_relations r ON r.oid = i.oid
    JOIN omega_relations t ON t.oid = table_oid;

CREATE VIEW pg_sequences AS
SELECT schema_name AS schemaname, name AS sequencename, pg_get_userbyid(owner) AS sequenceowner,
    type_oid::regtype AS data_type, start AS start_value, min AS min_value, max AS max_value,
    increment AS increment_by, cycles AS cycle, cache AS cache_size
FROM omega_sequences JOIN omega_relations USING (oid);

-- Omega has none of the things that these list.

CREATE TABLE pg_conversion (oid oid, conname name, connamespace oid, conowner oid,
    conforencoding int, contoencoding int, conproc regproc, condefault bool) WITH (oid = 2607);
CREATE TABLE pg_db_role_setting (setdatabase oid, setrole oid, setconfig text[]) WITH (oid = 2964);
CREATE TABLE pg_event_trigger (oid oid, evtname name, evtevent name, evtowner oid, evtfoid oid,
    evtenabled "char", evttags text[]) WITH (oid = 3466);
CREATE TABLE pg_enum (oid oid, enumtypid oid, enumsortorder real, enumlabel name) WITH (oid = 3501);
CREATE TABLE pg_extension (oid oid, extname name, extowner oid, extnamespace oid,
    extrelocatable bool, extversion text, extconfig oid[], extcondition text[]) WITH (oid = 3079);
CREATE TABLE pg_foreign_data_wrapper (oid oid, fdwname name, fdwowner oid, fdwhandler oid,
    fdwvalidator oid, fdwacl text[], fdwoptions text[]) WITH (oid = 2328);
CREATE TABLE pg_foreign_server (oid oid, srvname name, srvowner oid, srvfdw oid, srvtype text,
    srvversion text, srvacl text[], srvoptions text[]) WITH (oid = 1417);
CREATE TABLE pg_foreign_table (ftrelid oid, ftserver oid, ftoptions text[]) WITH (oid = 3118);
CREATE TABLE pg_inherits (inhrelid oid, inhparent oid, inhseqno int, inhdetachpending bool)
    WITH (oid = 2611);
CREATE TABLE pg_largeobject_metadata (oid oid, lomowner oid, lomacl text[]) WITH (oid = 2995);
CREATE TABLE pg_opclass (oid oid, opcmethod oid, opcname name, opcnamespace oid, opcowner oid,
    opcfamily oid, opcintype oid, opcdefault bool, opckeytype oid) WITH (oid = 2616);
CREATE TABLE pg_partitioned_table (partrelid oid, partstrat "char", partnatts int2, partdefid oid,
    partattrs int2vector, partclass oidvector, partcollation oidvector, partexprs pg_node_tree)
    WITH (oid = 3350);
CREATE TABLE pg_policy (oid oid, polname name, polrelid oid, polcmd "char", polpermissive bool,
    polroles oid[], polqual pg_node_tree, polwithcheck pg_node_tree) WITH (oid = 3256);
CREATE TABLE pg_publication (oid oid, pubname name, pubowner oid, puballtables bool,
    pubinsert bool, pubupdate bool, pubdelete bool, pubtruncate bool, pubviaroot bool)
    WITH (oid = 6104);
CREATE TABLE pg_publication_namespace (oid oid, pnpubid oid, pnnspid oid) WITH (oid = 6237);
CREATE TABLE pg_publication_rel (oid oid, prpubid oid, prrelid oid, prqual pg_node_tree,
    prattrs int2vector) WITH (oid = 6106);
CREATE TABLE pg_range (rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid,
    rngsubopc oid, rngcanonical regproc, rngsubdiff regproc) WITH (oid = 3541);
CREATE TABLE pg_rewrite (oid oid, rulename name, ev_class oid, ev_type "char", ev_enabled "char",
    is_instead bool, ev_qual pg_node_tree, ev_action pg_node_tree) WITH (oid = 2618);
CREATE TABLE pg_shdescription (objoid oid, classoid oid, description text) WITH (oid = 2396);
CREATE TABLE pg_statistic_ext (oid oid, stxrelid oid, stxname name, stxnamespace oid, stxowner oid,
    stxstattarget int, stxkeys int2vector, stxkind "char"[], stxexprs pg_node_tree)
    WITH (oid = 3381);
CREATE TABLE pg_subscription (oid oid, subdbid oid, subname name, subowner oid, subenabled bool,
    subpublications text[]) WITH (oid = 6100);
CREATE TABLE pg_trigger (oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2,
    tgenabled "char", tgisinternal bool, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid,
    tgdeferrable bool, tginitdeferred bool) WITH (oid = 2620);
CREATE TABLE pg_ts_config (oid oid, cfgname name, cfgnamespace oid, cfgowner oid, cfgparser oid)
    WITH (oid = 3602);
CREATE TABLE pg_user_mappings (umid oid, srvid oid, srvname name, umuser oid, usename name,
    umoptions text[]);
