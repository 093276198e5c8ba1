#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/protocol/replies.h"
#include "tests/support/unit.h"

enum { MESSAGE_LIMIT = 1 << 20 };

struct pair {
    struct budget budget;
    struct wire wire;
    int client;
};

static void pair_open(struct pair *pair, size_t memory_limit) {
    int sockets[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    *pair = (struct pair){.budget.limit = memory_limit, .client = sockets[0]};
    wire_init(&pair->wire, sockets[1], &pair->budget, MESSAGE_LIMIT);
}

static void pair_close(struct pair *pair) {
    close(pair->client);
    close(pair->wire.socket);
    wire_release(&pair->wire);
    ck_assert_uint_eq(pair->budget.used, 0);
}

#define CLIENT_SENDS(pair, bytes) \
    ck_assert_int_eq(write((pair).client, bytes, sizeof(bytes) - 1), sizeof(bytes) - 1)

TEST(messages_are_read_whole_however_they_are_cut) {
    struct pair pair;
    struct client_message message;
    struct error err;
    pair_open(&pair, SIZE_MAX);
    CLIENT_SENDS(pair, "Q\0\0\0\x08one\0Q\0\0");
    EXPECT_OK(wire_read(&pair.wire, &message, &err));
    ck_assert_str_eq(read_terminated(&message.body), "one");
    CLIENT_SENDS(pair, "\0\x08two\0S\0\0\0\x04");
    EXPECT_OK(wire_read(&pair.wire, &message, &err));
    ck_assert_int_eq(message.type, FRONTEND_QUERY);
    ck_assert_str_eq(read_terminated(&message.body), "two");
    EXPECT_OK(message_check(&message.body, &err));
    ck_assert(wire_next_is(&pair.wire, FRONTEND_SYNC));
    pair_close(&pair);
}

TEST(a_string_without_its_end_fails_the_message) {
    struct reader in = reader_of((struct bytes){(const uint8_t *)"abc", 3});
    struct error err;
    ck_assert_str_eq(read_terminated(&in), "");
    EXPECT_ERROR(message_check(&in, &err), SQLSTATE_PROTOCOL_VIOLATION);
}

static const struct {
    uint32_t length;
    const char *sqlstate;
} bad_lengths[] = {
    {3, SQLSTATE_PROTOCOL_VIOLATION},
    {UINT32_MAX, SQLSTATE_PROTOCOL_VIOLATION},
    {MESSAGE_LIMIT + 1, SQLSTATE_PROTOCOL_VIOLATION},
    {MESSAGE_LIMIT, SQLSTATE_OUT_OF_MEMORY},
    {100, SQLSTATE_CONNECTION_FAILURE},
};

TEST_EACH(a_length_that_cannot_be_met_breaks_the_wire, ARRAY_COUNT(bad_lengths)) {
    struct pair pair;
    struct client_message message;
    struct error err;
    pair_open(&pair, MESSAGE_LIMIT / 2);
    uint8_t header[5] = {FRONTEND_QUERY};
    store_be32(header + 1, bad_lengths[_i].length);
    ck_assert_int_eq(write(pair.client, header, sizeof header), sizeof header);
    shutdown(pair.client, SHUT_WR);
    EXPECT_ERROR(wire_read(&pair.wire, &message, &err), bad_lengths[_i].sqlstate);
    ck_assert(pair.wire.is_broken);
    pair_close(&pair);
}

TEST(a_silent_client_fails_the_read_at_the_deadline) {
    struct pair pair;
    struct client_message message;
    struct error err;
    pair_open(&pair, SIZE_MAX);
    pair.wire.deadline_ms = monotonic_ms() + 1;
    EXPECT_ERROR(wire_read(&pair.wire, &message, &err), SQLSTATE_CANCELED);
    pair_close(&pair);
}

#define EXPECT_OUTPUT(wire, bytes)                                 \
    do {                                                           \
        ck_assert_uint_eq((wire).out.size, sizeof(bytes) - 1);     \
        ck_assert_mem_eq((wire).out.data, bytes, (wire).out.size); \
    } while (0)

TEST(an_errors_position_is_sent_in_characters) {
    struct wire wire = {0};
    struct error err;
    error_set(&err, SQLSTATE_SYNTAX_ERROR, "no");
    err.position = 6;
    reply_report(&wire, SEVERITY_ERROR, &err, "éé x");
    EXPECT_OUTPUT(wire, "E\0\0\0\x21SERROR\0VERROR\0C42601\0Mno\0P4\0\0");
    wire_release(&wire);
}

TEST(each_column_of_a_row_has_its_own_format) {
    struct wire wire = {0};
    struct type int4 = type_of(TYPE_INT4);
    struct row_shape shape = {.column_count = 3,
                              .types = (struct type[]){int4, int4, int4},
                              .is_binary = (bool[]){false, true, true}};
    reply_row(&wire, &shape, NULL, (struct value[]){{.integer = 77}, {.integer = 77}, NULL_VALUE});
    EXPECT_OUTPUT(wire, "D\0\0\0\x18\0\3"
                        "\0\0\0\00277"
                        "\0\0\0\4\0\0\0M"
                        "\xff\xff\xff\xff");
    wire_release(&wire);
}
