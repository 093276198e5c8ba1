#include "server/commands/commands.h"

#include <ctype.h>

#define KIND(name) .kind = PG_QUERY__NODE__NODE_##name##_STMT

static const struct statement_command commands[] = {
    {KIND(TRANSACTION), .run = run_transaction_control, .is_control = true},
    {KIND(SELECT), .run = run_select, .describe = describe_select},
    {KIND(INSERT), .run = run_dml, .describe = describe_dml},
    {KIND(UPDATE), .run = run_dml, .describe = describe_dml},
    {KIND(DELETE), .run = run_dml, .describe = describe_dml},
    {KIND(COPY), .run = run_copy},
    {KIND(EXPLAIN), "EXPLAIN", run_explain, describe_explain},
    {KIND(VARIABLE_SET), "SET", run_set, .is_control = true},
    {KIND(VARIABLE_SHOW), "SHOW", run_show, describe_show, .is_control = true},
    {KIND(DECLARE_CURSOR), "DECLARE CURSOR", run_declare, describe_declare},
    {KIND(FETCH), "FETCH", run_fetch, describe_fetch, .is_control = true},
    {KIND(CLOSE_PORTAL), "CLOSE CURSOR", run_close, .is_control = true},
    {KIND(PREPARE), "PREPARE", run_prepare, .is_control = true},
    {KIND(EXECUTE), "EXECUTE", run_execute, describe_execute, .is_control = true},
    {KIND(DEALLOCATE), "DEALLOCATE", run_deallocate, .is_control = true},
    {KIND(DISCARD), "DISCARD ALL", run_discard},
    {KIND(CONSTRAINTS_SET), "SET CONSTRAINTS", run_set_constraints},
    {KIND(LOCK), "LOCK TABLE", run_lock},
    {KIND(VACUUM), "VACUUM", run_vacuum},
    {KIND(CALL), "CALL", run_call},
};

/* For statements whose name in the parser is not what a user writes. */
static const struct {
    PgQuery__Node__NodeCase kind;
    const char *name;
} written_names[] = {
    {KIND(CREATE_TRIG), "CREATE TRIGGER"}, {KIND(CREATEDB), "CREATE DATABASE"},
    {KIND(DROPDB), "DROP DATABASE"},       {KIND(RULE), "CREATE RULE"},
    {KIND(COMPOSITE_TYPE), "CREATE TYPE"}, {KIND(CREATE_ENUM), "CREATE TYPE"},
    {KIND(CHECK_POINT), "CHECKPOINT"},
};

/* Turns "CreateSchemaStmt" into "CREATE SCHEMA". */
static void put_statement_name(struct buffer *out, const PgQuery__Node *node) {
    for (size_t i = 0; i < ARRAY_COUNT(written_names); i++) {
        if (written_names[i].kind == node->node_case) {
            buffer_text(out, written_names[i].name);
            return;
        }
    }
    for (const char *next = node_kind_name(node); *next && strcmp(next, "Stmt") != 0; next++) {
        if (isupper((uint8_t)*next) && out->size > 0)
            buffer_u8(out, ' ');
        buffer_u8(out, (uint8_t)toupper((uint8_t)*next));
    }
}

int command_find(const PgQuery__Node *node, const struct statement_command **out,
                 struct error *err) {
    static const struct statement_command definition = {.run = run_ddl};
    *out = &definition;
    if (ddl_handles(node))
        return 0;
    for (*out = commands; *out < commands + ARRAY_COUNT(commands); (*out)++)
        if ((*out)->kind == node->node_case)
            return 0;
    struct buffer name = {0};
    put_statement_name(&name, node);
    error_set(err, SQLSTATE_UNSUPPORTED, "%s is not supported", buffer_terminate(&name));
    buffer_release(&name);
    return -1;
}
