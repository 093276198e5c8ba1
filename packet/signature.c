#include "packet/signature.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdio.h>

static EVP_PKEY *derive_key(const struct config *config) {
    char purpose[64];
    uint8_t seed[DIGEST_SIZE];
    int size =
        snprintf(purpose, sizeof purpose, "packet key of system " PACKET_ID, config->system_id);
    ASSERT(HMAC(EVP_sha256(), config->secret, (int)strlen(config->secret), (uint8_t *)purpose,
                (size_t)size, seed, NULL));
    EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, sizeof seed);
    OPENSSL_cleanse(seed, sizeof seed);
    ASSERT(key);
    return key;
}

static void put_digest(struct buffer *out, struct bytes bytes) {
    uint8_t digest[DIGEST_SIZE];
    SHA256(bytes.data, bytes.size, digest);
    buffer_put(out, digest, sizeof digest);
}

static void describe_items(const struct packet *packet, bool only_code, struct buffer *out) {
    ARRAY_FOR_EACH (item, &packet->repository.items) {
        if (only_code && item->kind != ITEM_CODE)
            continue;
        buffer_string(out, item->path);
        buffer_string(out, item->origin);
        buffer_varint(out, item->kind);
        buffer_varint(out, item->version);
        put_digest(out, item_bytes(item));
    }
}

static int digest_all_items(const struct packet *packet, uint8_t out[DIGEST_SIZE],
                            struct error *err) {
    struct buffer text = {0};
    describe_items(packet, false, &text);
    int rc = buffer_check(&text, err);
    SHA256(text.data, text.size, out);
    buffer_release(&text);
    return rc;
}

/* Makes the signature if there is somewhere to put it, and otherwise checks the packet's. */
static int use_key(const struct packet *packet, const struct config *config, uint8_t *signature,
                   struct error *err) {
    int rc = 0;
    struct buffer text = {0};
    EVP_PKEY *key = derive_key(config);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    charter_encode(&text, &packet->charter);
    put_digest(&text, buffer_view(&packet->code));
    describe_items(packet, true, &text);
    TRY(buffer_check(&text, err));
    if (signature) {
        size_t size = SIGNATURE_SIZE;
        ASSERT(context && EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1 &&
               EVP_DigestSign(context, signature, &size, text.data, text.size) == 1);
        goto out;
    }
    ASSERT(context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1);
    if (EVP_DigestVerify(context, packet->signature, SIGNATURE_SIZE, text.data, text.size) != 1)
        rc = FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                  "packet \"%s\" was altered, or signed for another system", packet->charter.name);
out:
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    buffer_release(&text);
    return rc;
}

int packet_sign(struct packet *packet, const struct config *config, const char *module,
                int64_t now_us, struct error *err) {
    struct charter *charter = &packet->charter;
    ASSERT(RAND_bytes((uint8_t *)&charter->family, sizeof charter->family) == 1);
    ASSERT(RAND_bytes((uint8_t *)&packet->id, sizeof packet->id) == 1);
    charter->signed_us = now_us;
    packet->version = 1;
    packet->hops = 0;
    ARRAY_FOR_EACH (item, &packet->repository.items) {
        item->version = 1;
        snprintf(item->origin, sizeof item->origin, "%s", module);
    }
    PROPAGATE(digest_all_items(packet, charter->first_items, err));
    return use_key(packet, config, packet->signature, err);
}

int packet_verify(const struct packet *packet, const struct config *config, struct error *err) {
    static const uint8_t none[SIGNATURE_SIZE];
    if (memcmp(packet->signature, none, SIGNATURE_SIZE) != 0)
        return use_key(packet, config, NULL, err);
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "packet \"%s\" is not signed",
              packet->charter.name);
    error_hint(err, "\"omega packet build\" signs a packet for a system.");
    return -1;
}

int packet_verify_unchanged(const struct packet *packet, struct error *err) {
    uint8_t digest[DIGEST_SIZE];
    PROPAGATE(digest_all_items(packet, digest, err));
    if (packet->version == 1 && packet->hops == 0 &&
        memcmp(digest, packet->charter.first_items, DIGEST_SIZE) == 0)
        return 0;
    return FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                "packet \"%s\" was altered after it was signed", packet->charter.name);
}
