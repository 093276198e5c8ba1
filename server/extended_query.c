#include "server/extended_query.h"

#include "types/format.h"

enum { TARGET_STATEMENT = 'S', TARGET_PORTAL = 'P' };

/* The copy ends in a zero byte. */
static char *copy_bytes(struct arena *arena, const void *data, size_t size, struct error *err) {
    char *copy = arena_alloc(arena, size + 1, err);
    if (copy) {
        memcpy(copy, data, size);
        copy[size] = '\0';
    }
    return copy;
}

static int read_parameter_types(struct reader *body, struct statement *statement,
                                struct error *err) {
    uint32_t count = reader_u16(body);
    enum type_id *types = ARENA_ARRAY(&statement->arena, enum type_id, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t oid = reader_u32(body);
        types[i] = oid == 0 ? TYPE_UNKNOWN : type_by_oid(oid);
        if (types[i] == TYPE_COUNT)
            return FAIL(err, SQLSTATE_UNSUPPORTED,
                        "the type of parameter $%u, with OID %u, is not supported", i + 1, oid);
    }
    statement->description.parameter_types = types;
    statement->description.parameter_count = count;
    return message_check(body, err);
}

int extended_parse(struct connection *connection, struct reader *body, struct error *err) {
    const char *name = read_terminated(body), *text = read_terminated(body);
    if (name[0] == '\0')
        statement_close(connection, statement_find(connection, name));
    PROPAGATE(statement_check_name(connection, name, err));

    int rc = 0;
    connection->running_text = text;
    struct statement *statement = statement_create(&connection->parts->memory.budget);
    statement->text = copy_bytes(&statement->arena, text, strlen(text), err);
    TRY(statement->text ? 0 : -1);
    TRY(read_parameter_types(body, statement, err));
    TRY(statement_describe(connection, statement, err));
    statement_publish(connection, statement, name);
    wire_send_empty(&connection->wire, BACKEND_PARSE_COMPLETE);
out:
    statement_release(statement);
    return rc;
}

/* Reads a list of format codes: none means text, and one stands for all. */
static int read_formats(struct reader *body, uint32_t count, const char *what, struct arena *arena,
                        const bool **is_binary, struct error *err) {
    uint32_t given = reader_u16(body);
    bool *formats = ARENA_ARRAY(arena, bool, MAX(count, given));
    for (uint32_t i = 0; i < given; i++) {
        uint16_t code = reader_u16(body);
        if (code != FORMAT_TEXT && code != FORMAT_BINARY)
            return FAIL(err, SQLSTATE_INVALID_PARAMETER, "unsupported format code: %u", code);
        formats[i] = code == FORMAT_BINARY;
    }
    if (given > 1 && given != count)
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION,
                    "bind message has %u %s formats but the statement has %u", given, what, count);
    for (uint32_t i = 1; given == 1 && i < count; i++)
        formats[i] = formats[0];
    *is_binary = formats;
    return 0;
}

static int read_parameter(struct reader *body, enum type_id type, bool is_binary,
                          const struct zone *zone, struct arena *arena, struct value *out,
                          struct error *err) {
    uint32_t size = reader_u32(body);
    *out = NULL_VALUE;
    if (size == NULL_LENGTH)
        return 0;
    const uint8_t *borrowed = reader_take(body, size);
    if (body->failed)
        return message_check(body, err);
    const char *data = copy_bytes(arena, borrowed, size, err);
    if (!data)
        return -1;
    if (is_binary)
        return value_parse_binary(type_of(type), (struct bytes){(const uint8_t *)data, size}, arena,
                                  out, err);
    PROPAGATE(utf8_validate(data, size, err));
    return value_parse_in(zone, type_of(type), data, size, arena, out, err);
}

static int fill_portal(struct portal *portal, const struct zone *zone, struct reader *body,
                       struct error *err) {
    const struct description *description = &portal->statement->description;
    struct arena *arena = &portal->arena;
    const bool *is_binary = NULL;
    PROPAGATE(
        read_formats(body, description->parameter_count, "parameter", arena, &is_binary, err));
    uint32_t count = reader_u16(body);
    if (count != description->parameter_count)
        return FAIL(
            err, SQLSTATE_PROTOCOL_VIOLATION,
            "bind message supplies %u parameters, but prepared statement \"%s\" requires %u", count,
            portal->statement->named.name, description->parameter_count);

    portal->parameters = ARENA_ARRAY(arena, struct value, count);
    for (uint32_t i = 0; i < count; i++) {
        if (read_parameter(body, description->parameter_types[i], is_binary[i], zone, arena,
                           &portal->parameters[i], err) != 0) {
            error_context(err, "parameter $%u", i + 1);
            return -1;
        }
    }
    portal->text = portal->statement->text;
    portal->returns_rows = description->returns_rows;
    portal->shape = description->shape;
    PROPAGATE(read_formats(body, portal->shape.column_count, "result", arena,
                           &portal->shape.is_binary, err));
    return message_check(body, err);
}

int extended_bind(struct connection *connection, struct reader *body, struct error *err) {
    const char *name = read_terminated(body);
    struct statement *statement = NULL;
    PROPAGATE(statement_require(connection, read_terminated(body), &statement, err));
    transaction_ensure(connection);
    PROPAGATE(execution_check_block(connection, statement->node, err));
    if (name[0] != '\0' && portal_find(connection, name))
        return FAIL(err, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists", name);

    struct portal *portal = portal_create(connection, name, statement);
    if (fill_portal(portal, connection_settings_zone(&connection->settings), body, err) != 0) {
        portal_close(connection, portal);
        return -1;
    }
    wire_send_empty(&connection->wire, BACKEND_BIND_COMPLETE);
    return 0;
}

static int require_portal(struct connection *connection, const char *name, struct portal **out,
                          struct error *err) {
    *out = portal_find(connection, name);
    return *out ? 0 : FAIL(err, SQLSTATE_UNDEFINED_CURSOR, "portal \"%s\" does not exist", name);
}

/* The body of a Describe or a Close. */
static int read_target(struct reader *body, bool *is_portal, const char **name, struct error *err) {
    uint8_t target = reader_u8(body);
    *is_portal = target == TARGET_PORTAL;
    *name = read_terminated(body);
    body->failed |= target != TARGET_PORTAL && target != TARGET_STATEMENT;
    return message_check(body, err);
}

static void describe_rows(struct wire *wire, bool returns_rows, const struct row_shape *shape) {
    if (returns_rows)
        reply_row_description(wire, shape);
    else
        wire_send_empty(wire, BACKEND_NO_DATA);
}

int extended_describe(struct connection *connection, struct reader *body, struct error *err) {
    bool is_portal = false;
    const char *name = NULL;
    PROPAGATE(read_target(body, &is_portal, &name, err));
    if (is_portal) {
        struct portal *portal = NULL;
        PROPAGATE(require_portal(connection, name, &portal, err));
        describe_rows(&connection->wire, portal->returns_rows, &portal->shape);
        return 0;
    }
    struct statement *statement = NULL;
    PROPAGATE(statement_require(connection, name, &statement, err));
    const struct description *description = &statement->description;
    struct buffer *out = wire_begin(&connection->wire, BACKEND_PARAMETER_DESCRIPTION);
    buffer_u16(out, (uint16_t)description->parameter_count);
    for (uint32_t i = 0; i < description->parameter_count; i++)
        buffer_u32(out, type_info(description->parameter_types[i])->oid);
    wire_end(&connection->wire);
    describe_rows(&connection->wire, description->returns_rows, &description->shape);
    return 0;
}

static int run_portal(struct connection *connection, struct portal *portal, uint64_t row_limit,
                      struct execution *execution, struct error *err) {
    portal->result = (struct result){
        .connection = connection, .promised = &portal->shape, .row_limit = row_limit};
    *execution = statement_execution(connection, portal->statement);
    execution->parameters = portal->parameters;
    execution->result = &portal->result;
    execution->is_last = wire_next_is(&connection->wire, FRONTEND_SYNC);
    connection->running_text = portal->text;
    return statement_run(portal->statement, execution, err);
}

static int resume_portal(struct connection *connection, struct portal *portal, uint64_t row_limit,
                         struct execution *execution, struct error *err) {
    PROPAGATE(execution_check_block(connection, NULL, err));
    if (portal->state == PORTAL_FAILED || !portal->returns_rows)
        return FAIL(err, SQLSTATE_WRONG_STATE, "portal \"%s\" cannot be run", portal->named.name);
    PROPAGATE(result_resume(&portal->result, row_limit, err));
    execution->tag = portal->tag;
    execution->has_row_count = portal->has_row_count;
    execution->row_count = portal->result.sent_count;
    return 0;
}

static int execute_portal(struct connection *connection, struct portal *portal, uint64_t row_limit,
                          struct error *err) {
    struct execution execution = {.connection = connection};
    int rc = portal->state == PORTAL_READY
                 ? run_portal(connection, portal, row_limit, &execution, err)
                 : resume_portal(connection, portal, row_limit, &execution, err);
    portal->state = rc == 0 ? PORTAL_RUN : PORTAL_FAILED;
    if (rc != 0)
        return rc;
    portal->tag = execution.tag;
    portal->has_row_count = execution.has_row_count;
    if (!execution.tag)
        wire_send_empty(&connection->wire, BACKEND_EMPTY_QUERY);
    else if (portal->result.sent_count == row_limit)
        wire_send_empty(&connection->wire, BACKEND_PORTAL_SUSPENDED);
    else
        execution_reply_complete(&execution);
    return 0;
}

int extended_execute(struct connection *connection, struct reader *body, struct error *err) {
    const char *name = read_terminated(body);
    int32_t wanted = (int32_t)reader_u32(body);
    struct portal *portal = NULL;
    PROPAGATE(message_check(body, err));
    PROPAGATE(require_portal(connection, name, &portal, err));
    activity_begin(connection, portal->text);
    portal->references++; /* A COMMIT closes its own portal. */
    int rc = execute_portal(connection, portal, wanted > 0 ? (uint64_t)wanted : NO_LIMIT, err);
    if (rc != 0 && connection->running_text)
        connection->running_text = arena_string(&connection->arena, connection->running_text);
    portal_release(connection, portal);
    return rc;
}

int extended_close(struct connection *connection, struct reader *body, struct error *err) {
    bool is_portal = false;
    const char *name = NULL;
    PROPAGATE(read_target(body, &is_portal, &name, err));
    if (is_portal)
        portal_close(connection, portal_find(connection, name));
    else
        statement_close(connection, statement_find(connection, name));
    wire_send_empty(&connection->wire, BACKEND_CLOSE_COMPLETE);
    return 0;
}
