#include "server/protocol/scram.h"

#include "tests/support/unit.h"

/* The exchange that RFC 7677 gives as its example. */
static const uint8_t salt[SCRAM_SALT_SIZE] = {0x5b, 0x6d, 0x99, 0x68, 0x9d, 0x12, 0x35, 0x8e,
                                              0xec, 0xa0, 0x4b, 0x14, 0x12, 0x36, 0xfa, 0x81};
#define CLIENT_NONCE "rOprNGfwEbeRWgbNEkqO"
#define SERVER_NONCE "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
#define CLIENT_FIRST "n,,n=user,r=" CLIENT_NONCE
#define PROOF "dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="
#define CLIENT_FINAL "c=biws,r=" CLIENT_NONCE SERVER_NONCE ",p=" PROOF

/* Gives the SQLSTATE of the first failure, or else the server's last message. */
static void expect_exchange(const char *password, const char *first, const char *final,
                            const char *expected) {
    struct scram_verifier verifier;
    scram_derive(password, salt, &verifier);
    struct arena arena = {0};
    struct scram_exchange exchange = {.verifier = &verifier, .arena = &arena};
    struct error err;
    const char *reply = NULL;
    bool succeeded = scram_first(&exchange, first, SERVER_NONCE, &reply, &err) == 0 &&
                     scram_final(&exchange, final, &reply, &err) == 0;
    ck_assert_str_eq(succeeded ? reply : err.sqlstate, expected);
    arena_release(&arena);
}

TEST(the_right_password_gets_the_servers_signature) {
    expect_exchange("pencil", CLIENT_FIRST, CLIENT_FINAL,
                    "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
}

TEST(a_proof_of_another_password_is_refused) {
    expect_exchange("crayon", CLIENT_FIRST, CLIENT_FINAL, SQLSTATE_INVALID_PASSWORD);
}

static const char *const malformed[][2] = {
    {"", CLIENT_FINAL},
    {"n,,n=user", CLIENT_FINAL},
    {"p=tls-server-end-point,,n=,r=" CLIENT_NONCE, CLIENT_FINAL},
    {"y,,n=user,r=" CLIENT_NONCE, CLIENT_FINAL}, /* The header changed on the way. */
    {CLIENT_FIRST, ""},
    {CLIENT_FIRST, "c=biws,r=" CLIENT_NONCE "replayed,p=" PROOF},
    {CLIENT_FIRST, "c=biws,r=" CLIENT_NONCE SERVER_NONCE ","},
    {CLIENT_FIRST, "c=biws,r=" CLIENT_NONCE SERVER_NONCE ",p=c2hvcnQ="},
    {CLIENT_FIRST, CLIENT_FINAL PROOF},
};

TEST_EACH(a_malformed_or_replayed_message_is_refused, ARRAY_COUNT(malformed)) {
    expect_exchange("pencil", malformed[_i][0], malformed[_i][1], SQLSTATE_PROTOCOL_VIOLATION);
}

TEST(a_stored_password_reads_back_as_the_verifier_of_that_password) {
    struct arena arena = {0};
    struct error err;
    const char *stored = NULL, *again = NULL;
    struct scram_verifier read, derived;
    EXPECT_OK(password_store("pencil", &arena, &stored, &err));
    ck_assert(password_read(stored, &read));
    scram_derive("pencil", read.salt, &derived);
    ck_assert_mem_eq(&read, &derived, sizeof read);

    EXPECT_OK(password_store(stored, &arena, &again, &err));
    ck_assert_str_eq(again, stored);
    for (int size = 0; stored[size] != '\0'; size++)
        ck_assert(!password_read(arena_format(&arena, "%.*s", size, stored), &read));
    EXPECT_ERROR(password_store("md50123456789abcdef0123456789abcdef", &arena, &again, &err),
                 SQLSTATE_UNSUPPORTED);
    arena_release(&arena);
}

TEST(a_client_that_was_not_shown_the_offer_of_binding_is_refused) {
    struct scram_verifier verifier = {0};
    struct arena arena = {0};
    struct scram_exchange exchange = {
        .verifier = &verifier, .arena = &arena, .end_point = {salt, sizeof salt}};
    struct error err;
    const char *reply = NULL;
    EXPECT_ERROR(scram_first(&exchange, "y,,n=,r=" CLIENT_NONCE, SERVER_NONCE, &reply, &err),
                 SQLSTATE_PROTOCOL_VIOLATION);
    EXPECT_OK(scram_first(&exchange, CLIENT_FIRST, SERVER_NONCE, &reply, &err));
    arena_release(&arena);
}
