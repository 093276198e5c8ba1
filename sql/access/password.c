#include "sql/access/password.h"

#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <utf8proc.h>

#define STORED_PREFIX SCRAM_MECHANISM "$4096:"
#define MD5_FORM_SIZE (sizeof "md5" - 1 + 32)

const char *base64_encode(const void *data, size_t size, struct arena *arena) {
    uint8_t *text = arena_take(arena, BASE64_SIZE(size) + 1);
    EVP_EncodeBlock(text, data, (int)size);
    return (const char *)text;
}

void scram_sign(const uint8_t key[SCRAM_KEY_SIZE], const char *text, uint8_t out[SCRAM_KEY_SIZE]) {
    ASSERT(HMAC(EVP_sha256(), key, SCRAM_KEY_SIZE, (const uint8_t *)text, strlen(text), out, NULL));
}

void scram_derive(const char *password, const uint8_t salt[SCRAM_SALT_SIZE],
                  struct scram_verifier *out) {
    uint8_t salted[SCRAM_KEY_SIZE], client_key[SCRAM_KEY_SIZE];
    /* Clients normalise it too. */
    char *normal = (char *)utf8proc_NFKC((const uint8_t *)password);
    password = normal ?: password;
    memcpy(out->salt, salt, SCRAM_SALT_SIZE);
    ASSERT(PKCS5_PBKDF2_HMAC(password, (int)strlen(password), salt, SCRAM_SALT_SIZE,
                             SCRAM_ITERATIONS, EVP_sha256(), sizeof salted, salted));
    free(normal);
    scram_sign(salted, "Client Key", client_key);
    SHA256(client_key, sizeof client_key, out->stored_key);
    scram_sign(salted, "Server Key", out->server_key);
}

/* Moves *text past the field, and the character that must end it. */
static bool read_field(const char **text, char end, uint8_t *out, size_t size) {
    uint8_t bytes[BASE64_SIZE(SCRAM_KEY_SIZE)];
    size_t length = BASE64_SIZE(size);
    if (strnlen(*text, length) < length || (*text)[length] != end ||
        EVP_DecodeBlock(bytes, (const uint8_t *)*text, (int)length) < (int)size)
        return false;
    memcpy(out, bytes, size);
    *text += length + 1;
    return true;
}

bool password_read(const char *stored, struct scram_verifier *out) {
    if (strncmp(stored, STORED_PREFIX, strlen(STORED_PREFIX)) != 0)
        return false;
    stored += strlen(STORED_PREFIX);
    return read_field(&stored, '$', out->salt, SCRAM_SALT_SIZE) &&
           read_field(&stored, ':', out->stored_key, SCRAM_KEY_SIZE) &&
           read_field(&stored, '\0', out->server_key, SCRAM_KEY_SIZE);
}

static bool looks_hashed(const char *given) {
    return strncmp(given, SCRAM_MECHANISM "$", strlen(SCRAM_MECHANISM "$")) == 0 ||
           (strlen(given) == MD5_FORM_SIZE && strncmp(given, "md5", 3) == 0 &&
            strspn(given + 3, "0123456789abcdef") == MD5_FORM_SIZE - 3);
}

int password_store(const char *given, struct arena *arena, const char **out, struct error *err) {
    struct scram_verifier verifier;
    if (!password_read(given, &verifier)) {
        if (looks_hashed(given))
            return FAIL(err, SQLSTATE_UNSUPPORTED,
                        "a password hashed by anything but " SCRAM_MECHANISM
                        " with %d iterations is not supported",
                        SCRAM_ITERATIONS);
        uint8_t salt[SCRAM_SALT_SIZE];
        ASSERT(RAND_bytes(salt, sizeof salt) == 1);
        scram_derive(given, salt, &verifier);
    }
    *out = arena_format(arena, STORED_PREFIX "%s$%s:%s",
                        base64_encode(verifier.salt, SCRAM_SALT_SIZE, arena),
                        base64_encode(verifier.stored_key, SCRAM_KEY_SIZE, arena),
                        base64_encode(verifier.server_key, SCRAM_KEY_SIZE, arena));
    return 0;
}
