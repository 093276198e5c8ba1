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
