#include "server/protocol/scram.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static int malformed(struct error *err) {
    return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "malformed SCRAM message");
}

/* "y" says that the client could bind but was not offered to. If it was, the offer was removed. */
static const char *expected_header(const struct scram_exchange *exchange, const char *message) {
    if (exchange->is_bound)
        return "p=tls-server-end-point,,";
    return message[0] == 'y' && exchange->end_point.size == 0 ? "y,," : "n,,";
}

static const char *channel_binding(const struct scram_exchange *exchange, const char *header) {
    struct buffer bytes = {0};
    buffer_text(&bytes, header);
    if (exchange->is_bound)
        buffer_put(&bytes, exchange->end_point.data, exchange->end_point.size);
    const char *text = base64_encode(bytes.data, bytes.size, exchange->arena);
    buffer_release(&bytes);
    return text;
}

/* The message is "n,,n=USER,r=NONCE". The user is the start-up packet's, so this one is ignored. */
int scram_first(struct scram_exchange *exchange, const char *message, const char *server_nonce,
                const char **reply, struct error *err) {
    const char *header = expected_header(exchange, message);
    if (!starts_with(message, header) || !starts_with(message + strlen(header), "n="))
        return malformed(err);
    const char *bare = message + strlen(header);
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
        arena_format(arena, "c=%s,%s,", channel_binding(exchange, header), nonce);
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
    scram_sign(verifier->stored_key, transcript, signature);
    for (size_t i = 0; i < SCRAM_KEY_SIZE; i++)
        client_key[i] ^= signature[i];
    SHA256(client_key, SCRAM_KEY_SIZE, stored_key);
    if (CRYPTO_memcmp(stored_key, verifier->stored_key, SCRAM_KEY_SIZE) != 0)
        return FAIL(err, SQLSTATE_INVALID_PASSWORD, "wrong password");

    scram_sign(verifier->server_key, transcript, signature);
    *reply = arena_format(exchange->arena, "v=%s",
                          base64_encode(signature, sizeof signature, exchange->arena));
    return 0;
}
