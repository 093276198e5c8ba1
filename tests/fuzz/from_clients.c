/* What a client can send: messages, the SCRAM exchange, values, COPY data and files to load. */
#include <sys/socket.h>
#include <unistd.h>

#include "client/load/notation.h"
#include "engine/write/copy/binary.h"
#include "engine/write/copy/chunk.h"
#include "server/protocol/scram.h"
#include "server/protocol/wire.h"
#include "tests/fuzz/target.h"
#include "types/format.h"

static void run_wire(struct bytes input, struct arena *arena) {
    int sockets[2];
    struct wire wire;
    struct error err;
    struct client_message message;
    ASSERT(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    ASSERT(send(sockets[1], input.data, input.size, MSG_DONTWAIT) >= 0);
    close(sockets[1]);
    wire_init(&wire, sockets[0], arena->budget, 1 << 20);
    for (int rc = wire_read_startup(&wire, &message.body, &err); rc == 0;
         rc = wire_read(&wire, &message, &err))
        while (message.body.left > 0 && !message.body.failed)
            read_terminated(&message.body);
    wire_release(&wire);
    close(sockets[0]);
}

static void seed_wire(UNUSED struct arena *arena) {
    static const char bytes[] = "\0\0\0\x14\0\3\0\0user\0omega\0\0Q\0\0\0\x0dSELECT 1";
    struct buffer input = {0};
    buffer_put(&input, bytes, sizeof bytes);
    fuzz_seed(&input);
}
FUZZ_TARGET(wire)

/* The client's two messages, with a line break between them. */
static void run_scram(struct bytes input, struct arena *arena) {
    static const struct scram_verifier verifier;
    struct reader in = reader_of(input);
    uint8_t flags = reader_u8(&in);
    struct scram_exchange exchange = {
        &verifier, arena, {(const uint8_t *)"hash", flags & 4}, .is_bound = (flags & 5) == 5};
    char *second = arena_string(arena, (const char *)in.next), *first = strsep(&second, "\n");
    const char *reply;
    struct error err;
    if (scram_first(&exchange, first, "server", &reply, &err) == 0 && second)
        ASSERT(scram_final(&exchange, second, &reply, &err) != 0);
}

static void seed_scram(UNUSED struct arena *arena) {
    fuzz_seed_text(0, "n,,n=,r=client\n"
                      "c=biws,r=clientserver,p=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=");
    fuzz_seed_text(5, "p=tls-server-end-point,,n=,r=client\nc=x,r=clientserver,p=x");
}
FUZZ_TARGET(scram)

static const char *const spellings[] = {"t",
                                        "-12",
                                        "1.50e3",
                                        "NaN",
                                        "2024-02-29",
                                        "12:30:01.5",
                                        "2024-02-29 12:30:01+05:30 BC",
                                        "January 8, 1999 4:05 PM America/New_York",
                                        "1 year 2 mons -3 days 04:05:06 ago",
                                        "P1Y2M3DT4H",
                                        "\\x01ff",
                                        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
                                        "{\"a\": [1, 2.5e1, \"\\u00e9\", null]}",
                                        "[0:2]={1,NULL,\"3\"}"};

static void print_both_ways(enum type_id type, const struct value *value) {
    struct buffer out = {0};
    value_print(&out, type, value);
    value_print_binary(&out, type, value);
    buffer_release(&out);
}

/* The first byte picks the type. */
static void run_value_text(struct bytes input, struct arena *arena) {
    struct reader in = reader_of(input);
    struct type type = type_of(reader_u8(&in) % TYPE_COUNT);
    struct value value;
    struct error err;
    if (utf8_validate((const char *)in.next, in.left, &err) == 0 &&
        value_parse(type, (const char *)in.next, in.left, arena, &value, &err) == 0)
        print_both_ways(type.id, &value);
}

static void seed_values(struct arena *arena, bool is_binary) {
    for (enum type_id type = 0; type < TYPE_COUNT; type++) {
        for (size_t i = 0; i < ARRAY_COUNT(spellings); i++) {
            struct value value;
            struct error err;
            struct buffer input = {0};
            const char *text = arena_string(arena, spellings[i]);
            if (value_parse(type_of(type), text, strlen(text), arena, &value, &err) != 0)
                continue;
            buffer_u8(&input, (uint8_t)type);
            if (is_binary)
                value_print_binary(&input, type, &value);
            else
                buffer_text(&input, text);
            fuzz_seed(&input);
        }
    }
}

static void seed_value_text(struct arena *arena) {
    seed_values(arena, false);
}
FUZZ_TARGET(value_text)

static void run_value_binary(struct bytes input, struct arena *arena) {
    struct reader in = reader_of(input);
    struct type type = type_of(reader_u8(&in) % TYPE_COUNT);
    struct value value;
    struct error err;
    if (value_parse_binary(type, (struct bytes){in.next, in.left}, arena, &value, &err) == 0)
        print_both_ways(type.id, &value);
}

static void seed_value_binary(struct arena *arena) {
    seed_values(arena, true);
}
FUZZ_TARGET(value_binary)

enum copy_flag { IS_CSV = 1, IS_BINARY = 2, HAS_HEADER = 4, ESCAPES = 8, IS_PORTABLE = 16 };

/* The first byte has those flags. */
static void run_copy(struct bytes input, struct arena *arena) {
    static const enum type_id types[] = {TYPE_INT8, TYPE_TEXT, TYPE_NUMERIC, TYPE_DATE};
    struct reader in = reader_of(input);
    uint8_t flags = reader_u8(&in);
    struct table_def table = {.name = "t"};
    struct write_target target = {0};
    bool is_csv = (flags & (IS_CSV | IS_BINARY)) == IS_CSV;
    struct copy_source source = {
        .format = {.is_csv = is_csv,
                   .is_binary = flags & IS_BINARY,
                   .delimiter = ',',
                   .quote = '"',
                   .escape = flags & ESCAPES ? '\\' : '"',
                   .null_text = is_csv ? "" : "\\N",
                   .null_size = is_csv ? 0 : 2,
                   .header = (flags & (HAS_HEADER | IS_BINARY)) == HAS_HEADER ? COPY_HEADER_MATCH
                                                                              : COPY_HEADER_NONE},
        .target = &target};
    for (uint32_t i = 0; i < ARRAY_COUNT(types); i++) {
        ARRAY_PUSH(arena, &source.format.columns, {"c", type_of(types[i]), .position = i});
        ARRAY_PUSH(arena, &table.columns, {.name = "c", .type = type_of(types[i])});
    }
    target.form = row_form_of(&table, arena);
    struct copy_chunk chunk = {(const char *)in.next, in.left, .is_first = true,
                               .arena.budget = arena->budget};
    struct error err;
    ASSERT((source.format.is_binary
                ? binary_cut(&source.format, chunk.data, chunk.size, true)
                : copy_cut(&source.format, chunk.data, chunk.size, &chunk.ending)) <= chunk.size);
    UNUSED int rc =
        copy_parse_chunk(&source, flags & IS_PORTABLE ? ISA_PORTABLE : isa_detect(), &chunk, &err);
    arena_release(&chunk.arena);
}

static void seed_copy(UNUSED struct arena *arena) {
    fuzz_seed_text(0, "1,a\\tb\\x41,1.5,2024-01-02\n\\N,\\N,\\N,\\N\n\\.\n");
    fuzz_seed_text(IS_CSV | HAS_HEADER, "c,c,c,c\r\n1,\"a\"\"\nb\",1.5,2024-01-02\r\n,,,\r\n");
    struct buffer input = {0};
    buffer_u8(&input, IS_BINARY);
    binary_print_header(&input);
    buffer_u16(&input, 4);
    for (int i = 0; i < 4; i++)
        buffer_u32(&input, NULL_LENGTH);
    binary_print_trailer(&input);
    fuzz_seed(&input);
}
FUZZ_TARGET(copy)

static void read_every_way(struct field field) {
    const struct notation *notations[] = {&number_notation, &integer_notation, &date_notation};
    for (size_t i = 0; field.size > 0 && i < ARRAY_COUNT(notations); i++) {
        for (uint32_t reading = 0; reading < notations[i]->reading_count; reading++) {
            struct respelled respelled = {0};
            if (notations[i]->read(field, reading, &respelled))
                ASSERT(strlen(respelled.text) < sizeof respelled.text);
        }
    }
}

/* A file for `omega load`. The first byte picks its dialect. */
static void run_load(struct bytes input, UNUSED struct arena *arena) {
    struct reader in = reader_of(input);
    uint8_t flags = reader_u8(&in);
    struct dialect dialect = {",;\t|"[flags & 3], flags & 4 ? '\0' : '"', flags & 8 ? '\r' : '\n',
                              flags & 16};
    struct record record = {0};
    while (in.left > 0) {
        size_t size = record_split(&record, dialect, (const char *)in.next, in.left, true);
        ASSERT(size > 0 && reader_take(&in, size));
        ARRAY_FOR_EACH (field, &record.fields)
            read_every_way(field_trim(*field));
    }
    record_release(&record);
}

static void seed_load(UNUSED struct arena *arena) {
    fuzz_seed_text(0,
                   "a,\"1,234.50\",($5.25)\r\n\"August 2nd, 1999\",3/14/2024 1:05:06.5 pm +02\n");
    fuzz_seed_text(1, "14.03.24;1.234,5 €;\"x\"\"\ny\";1-Sept-70;-1,5E+03\n");
}
FUZZ_TARGET(load)
