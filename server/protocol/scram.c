#include "server/protocol/scram.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#define BASE64_SIZE(size) (((size) + 2) / 3 * 4)

enum { SCRAM_ITERATIONS = 4096, GS2_HEADER_SIZE = sizeof "n,," - 1 };

const char *base64_encode(const void *data, size_t size, struct arena *arena) {
    uint8_t *text = arena_take(arena, BASE64_SIZE(size) + 1);
    EVP_EncodeBlock(text, data, (int)size);
    return (const char *)text;
}

static void sign(const uint8_t key[SCRAM_KEY_SIZE], const char *text, uint8_t out[SCRAM_KEY_SIZE]) {
    ASSERT(HMAC(EVP_sha256(), key, SCRAM_KEY_SIZE, (const uint8_t *)text, strlen(text), out, NULL));
}

void scram_derive(const char *password, const uint8_t salt[SCRAM_SALT_SIZE],
                  struct scram_verifier *out) {
    uint8_t salted[SCRAM_KEY_SIZE], client_key[SCRAM_KEY_SIZE];
    memcpy(out->salt, salt, SCRAM_SALT_SIZE);
    ASSERT(PKCS5_PBKDF2_HMAC(password, (int)strlen(password), salt, SCRAM_SALT_SIZE,
                             SCRAM_ITERATIONS, EVP_sha256(), sizeof salted, salted));
    sign(salted, "Client Key", client_key);
    SHA256(client_key, sizeof client_key, out->stored_key);
    sign(salted, "Server Key", out->server_key);
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static int malformed(struct error *err) {
    return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "malformed SCRAM message");
}

/* The message is "n,,n=USER,r=NONCE". The user is the start-up packet's, so this one is ignored. */
int scram_first(struct scram_exchange *exchange, const char *message, const char *server_nonce,
                const char **reply, struct error *err) {
    if (!starts_with(message, "n,,n=") && !starts_with(message, "y,,n="))
        return malformed(err);
    const char *bare = message + GS2_HEADER_SIZE;
    const char *attribute = strchrnul(bare, ',');
    if (!starts_with(attribute, ",r="))
        return malformed(err);
    attribute++;

    struct arena *arena = exchange->arena;
    const char *nonce =
        arena_format(arena, "%.*s%s", (int)strcspn(attribute, ","), attribute, server_nonce);
    *reply = arena_format(arena, "%s,s=%s,i=%d", nonce,
                          base64_encode(exchange->verifier->salt, SCRAM_SALT_SIZE, arena),
                          SCRAM_ITERATIONS);
    exchange->final_prefix =
        arena_format(arena, "c=%s,%s,", base64_encode(message, GS2_HEADER_SIZE, arena), nonce);
    exchange->transcript = arena_format(arena, "%s,%s", bare, *reply);
    return 0;
}

/* The message is "c=HEADER,r=NONCE,p=PROOF". */
int scram_final(struct scram_exchange *exchange, const char *message, const char **reply,
                struct error *err) {
    if (!starts_with(message, exchange->final_prefix))
        return malformed(err);
    const char *attribute = strrchr(message, ',');
    if (!starts_with(attribute, ",p="))
        return malformed(err);
    const char *proof_text = attribute + strlen(",p=");
    uint8_t client_key[BASE64_SIZE(SCRAM_KEY_SIZE)];
    if (strlen(proof_text) != sizeof client_key ||
        EVP_DecodeBlock(client_key, (const uint8_t *)proof_text, sizeof client_key) <
            SCRAM_KEY_SIZE)
        return malformed(err);

    const struct scram_verifier *verifier = exchange->verifier;
    const char *transcript = arena_format(exchange->arena, "%s,%.*s", exchange->transcript,
                                          (int)(attribute - message), message);
    uint8_t signature[SCRAM_KEY_SIZE], stored_key[SCRAM_KEY_SIZE];
    sign(verifier->stored_key, transcript, signature);
    for (size_t i = 0; i < SCRAM_KEY_SIZE; i++)
        client_key[i] ^= signature[i];
    SHA256(client_key, SCRAM_KEY_SIZE, stored_key);
    if (CRYPTO_memcmp(stored_key, verifier->stored_key, SCRAM_KEY_SIZE) != 0)
        return FAIL(err, SQLSTATE_INVALID_PASSWORD, "wrong password");

    sign(verifier->server_key, transcript, signature);
    *reply = arena_format(exchange->arena, "v=%s",
                          base64_encode(signature, sizeof signature, exchange->arena));
    return 0;
}
