#include "net/handshake.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#define PROOF_SIZE SHA256_DIGEST_LENGTH

static bool prove(const struct config *config, struct bytes claim,
                  const uint8_t answered[CHALLENGE_SIZE], uint8_t proof[PROOF_SIZE]) {
    struct buffer text = {0};
    buffer_put(&text, answered, CHALLENGE_SIZE);
    buffer_put(&text, claim.data, claim.size);
    bool is_proven = !text.failed && HMAC(EVP_sha256(), config->secret, (int)strlen(config->secret),
                                          text.data, text.size, proof, NULL);
    buffer_release(&text);
    return is_proven;
}

void hello_encode(struct buffer *out, const struct config *config, const struct hello *hello,
                  const uint8_t answered[CHALLENGE_SIZE]) {
    size_t start = out->size;
    buffer_u64(out, config->system_id);
    buffer_u32(out, hello->from);
    buffer_u32(out, hello->to);
    buffer_u8(out, hello->is_from_dialler);
    buffer_varint(out, hello->channel);
    buffer_u64(out, hello->incarnation);
    buffer_u64(out, hello->session);
    buffer_put(out, hello->challenge, CHALLENGE_SIZE);
    uint8_t proof[PROOF_SIZE];
    if (!out->failed &&
        prove(config, (struct bytes){out->data + start, out->size - start}, answered, proof))
        buffer_put(out, proof, sizeof proof);
}

int hello_decode(struct bytes body, const struct config *config,
                 const uint8_t answered[CHALLENGE_SIZE], struct hello *out, struct error *err) {
    struct reader in = reader_of(body);
    uint64_t system_id = reader_u64(&in);
    out->from = reader_u32(&in);
    out->to = reader_u32(&in);
    out->is_from_dialler = reader_u8(&in);
    out->channel = reader_below(&in, CHANNEL_COUNT);
    out->incarnation = reader_u64(&in);
    out->session = reader_u64(&in);
    const uint8_t *challenge = reader_take(&in, CHALLENGE_SIZE);
    const uint8_t *proof = reader_take(&in, PROOF_SIZE);
    if (!reader_done(&in))
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "its hello is malformed");
    if (system_id != config->system_id)
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "it belongs to another system");
    uint8_t expected[PROOF_SIZE];
    if (!prove(config, (struct bytes){body.data, body.size - PROOF_SIZE}, answered, expected) ||
        CRYPTO_memcmp(proof, expected, PROOF_SIZE) != 0)
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "it does not know the system's secret");
    if (out->from >= config->modules.count)
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION,
                    "it is module %u, which is not in this module's configuration", out->from);
    if (!config_has_module(config, out->from))
        return FAIL(err, SQLSTATE_CONNECTION_FAILURE, "it is %s, which was removed",
                    config->modules.items[out->from].name);
    memcpy(out->challenge, challenge, CHALLENGE_SIZE);
    return 0;
}
