/* sql/access/password.h: what is kept of a password: its SCRAM-SHA-256 verifier (RFC 5802). */
#pragma once

#include "base/codec.h"

#define SCRAM_MECHANISM "SCRAM-SHA-256"
#define SCRAM_KEY_SIZE 32
#define SCRAM_SALT_SIZE 16
#define SCRAM_ITERATIONS 4096

#define BASE64_SIZE(size) (((size) + 2) / 3 * 4)

/* What a password is checked against. Deriving it is slow on purpose, so it is done once. */
struct scram_verifier {
    uint8_t salt[SCRAM_SALT_SIZE];
    uint8_t stored_key[SCRAM_KEY_SIZE], server_key[SCRAM_KEY_SIZE];
};

void scram_derive(const char *password, const uint8_t salt[SCRAM_SALT_SIZE],
                  struct scram_verifier *out);
void scram_sign(const uint8_t key[SCRAM_KEY_SIZE], const char *text, uint8_t out[SCRAM_KEY_SIZE]);

/* The stored form is PostgreSQL's, in which a client may also send a password. */
MUST_CHECK int password_store(const char *given, struct arena *arena, const char **out,
                              struct error *err);
/* False if it is malformed. */
MUST_CHECK bool password_read(const char *stored, struct scram_verifier *out);

const char *base64_encode(const void *data, size_t size, struct arena *arena);
