/* server/protocol/scram.h: the server's side of SCRAM-SHA-256 (RFC 5802 and 7677), without channel
 * binding. It does no I/O. Any number of threads may share a verifier. */
#pragma once

#include "base/codec.h"

#define SCRAM_MECHANISM "SCRAM-SHA-256"
#define SCRAM_KEY_SIZE 32
#define SCRAM_SALT_SIZE 16
#define SCRAM_NONCE_SIZE 18

/* What a password is checked against. Deriving it is slow on purpose, so it is done once. */
struct scram_verifier {
    uint8_t salt[SCRAM_SALT_SIZE];
    uint8_t stored_key[SCRAM_KEY_SIZE], server_key[SCRAM_KEY_SIZE];
};

void scram_derive(const char *password, const uint8_t salt[SCRAM_SALT_SIZE],
                  struct scram_verifier *out);

/* One sign-in. The caller sets the first two fields, which it owns. */
struct scram_exchange {
    const struct scram_verifier *verifier;
    struct arena *arena;
    const char *final_prefix; /* What the client's second message must start with. */
    const char *transcript;   /* The messages so far, which both sides sign. */
};

/* Each takes the client's message and gives the server's, which lives in the arena. A malformed
 * message gives SQLSTATE_PROTOCOL_VIOLATION, and a wrong password SQLSTATE_INVALID_PASSWORD. */
MUST_CHECK int scram_first(struct scram_exchange *exchange, const char *message,
                           const char *server_nonce, const char **reply, struct error *err);
MUST_CHECK int scram_final(struct scram_exchange *exchange, const char *message, const char **reply,
                           struct error *err);

const char *base64_encode(const void *data, size_t size, struct arena *arena);
