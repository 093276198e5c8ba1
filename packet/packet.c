/* An image is an envelope around the compressed header and repository. */
#include "packet/packet.h"

#include <lz4.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "base/hash.h"

#define MAGIC "OMPK"
#define MAGIC_SIZE 4
#define ID_DIGITS 16
/* Far off, but safe to add to. */
#define LATEST_TIME_US (INT64_MAX / 2)

const char *const permission_names[] = {"members", "statistics", "log", "sql", "settings", NULL};
const char *const sensor_names[] = {"start",      "coordinator", "member_down",
                                    "checkpoint", "low_disk",    NULL};

void packet_release(struct packet *packet) {
    buffer_release(&packet->code);
    repository_release(&packet->repository);
    *packet = (struct packet){0};
}

int packet_meet(struct packet *packet, struct packet *other, bool *has_gathered,
                struct error *err) {
    if (packet_compare(packet->version, packet->id, other) < 0) {
        struct packet older = *packet;
        *packet = *other;
        *other = older;
    }
    if (!packet->charter.gathers)
        return 0;
    return repository_gather(&packet->repository, &other->repository, has_gathered, err);
}

bool packet_parse_id(const char *text, uint64_t *out) {
    *out = strtoull(text, NULL, 16);
    return strlen(text) == ID_DIGITS && strspn(text, "0123456789abcdef") == ID_DIGITS;
}

const char *packet_to_text(struct bytes image, struct arena *arena, struct error *err) {
    uint8_t *text = arena_alloc(arena, (image.size + 2) / 3 * 4 + 1, err);
    if (text)
        EVP_EncodeBlock(text, image.data, (int)image.size);
    return (const char *)text;
}

int packet_from_text(const char *text, size_t size, struct buffer *image, struct error *err) {
    if (size > 2 * PACKET_MOST_IMAGE)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "this is too large to be a packet");
    uint8_t *bytes = buffer_reserve(image, size + 1);
    PROPAGATE(buffer_check(image, err));
    int decoded = EVP_DecodeBlock(bytes, (const uint8_t *)text, (int)size);
    if (decoded < 3)
        return FAIL(err, SQLSTATE_INVALID_TEXT, "this is not a packet in base64");
    image->size += (size_t)(decoded - (text[size - 1] == '=') - (text[size - 2] == '='));
    return 0;
}

int packet_compress(struct bytes bytes, struct buffer *out, struct error *err) {
    int room = LZ4_compressBound((int)bytes.size);
    buffer_varint(out, bytes.size);
    char *to = (char *)buffer_reserve(out, (size_t)room);
    if (to)
        out->size +=
            (size_t)LZ4_compress_default((const char *)bytes.data, to, (int)bytes.size, room);
    return buffer_check(out, err);
}

int packet_decompress(struct bytes bytes, size_t most, struct buffer *out, struct error *err) {
    struct reader in = reader_of(bytes);
    int size = (int)reader_below(&in, most + 1);
    char *to = (char *)buffer_reserve(out, (size_t)size + 1);
    PROPAGATE(buffer_check(out, err));
    if (in.failed || in.left > INT32_MAX ||
        LZ4_decompress_safe((const char *)in.next, to, (int)in.left, size) != size)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "the compressed data is damaged or too large");
    out->size += (size_t)size;
    return 0;
}

void envelope_begin(struct buffer *out, const char *magic, uint32_t format) {
    buffer_put(out, magic, MAGIC_SIZE);
    buffer_u32(out, format);
}

void envelope_end(struct buffer *out, size_t start) {
    if (!out->failed)
        buffer_u64(out, hash_memory(out->data + start, out->size - start));
}

int envelope_open(struct bytes bytes, const char *magic, uint32_t format, const char *what,
                  struct bytes *body, struct error *err) {
    struct reader in = reader_of(bytes);
    const uint8_t *found_magic = reader_take(&in, MAGIC_SIZE);
    uint32_t found_format = reader_u32(&in);
    if (in.failed || in.left < sizeof(uint64_t) || memcmp(found_magic, magic, MAGIC_SIZE) != 0)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "this is not a %s", what);
    size_t checked_size = bytes.size - sizeof(uint64_t);
    if (load_be64(bytes.data + checked_size) != hash_memory(bytes.data, checked_size))
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "the %s is damaged: its checksum is wrong", what);
    if (found_format != format)
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "the %s has format %u, but this version of Omega reads format %u", what,
                    found_format, format);
    *body = (struct bytes){in.next, in.left - sizeof(uint64_t)};
    return 0;
}

void charter_encode(struct buffer *out, const struct charter *charter) {
    buffer_u64(out, charter->family);
    buffer_string(out, charter->name);
    buffer_varint(out, charter->interface);
    buffer_u32(out, charter->permissions);
    buffer_u32(out, charter->sensors);
    buffer_varint(out, charter->most_hops);
    buffer_varint(out, charter->lifetime_s);
    buffer_varint(out, charter->gathers);
    buffer_u64(out, (uint64_t)charter->signed_us);
    buffer_put(out, charter->first_items, DIGEST_SIZE);
}

static void read_fixed(struct reader *in, uint8_t *out, size_t size) {
    const uint8_t *bytes = reader_take(in, size);
    if (bytes)
        memcpy(out, bytes, size);
}

static void decode_charter(struct reader *in, struct charter *charter) {
    charter->family = reader_u64(in);
    reader_text(in, charter->name, sizeof charter->name);
    charter->interface = reader_below(in, UINT32_MAX);
    charter->permissions = reader_u32(in);
    charter->sensors = reader_u32(in);
    charter->most_hops = reader_below(in, PACKET_MOST_HOPS + 1);
    charter->lifetime_s = reader_below(in, PACKET_MOST_LIFETIME_S + 1);
    charter->gathers = reader_below(in, 2);
    charter->signed_us = (int64_t)reader_u64(in);
    read_fixed(in, charter->first_items, DIGEST_SIZE);
    in->failed |= !packet_name_is_valid(charter->name) || charter->signed_us < 0 ||
                  charter->signed_us > LATEST_TIME_US;
}

int packet_encode(const struct packet *packet, struct buffer *out, struct error *err) {
    int rc = 0;
    struct buffer plain = {0};
    charter_encode(&plain, &packet->charter);
    buffer_put(&plain, packet->signature, SIGNATURE_SIZE);
    buffer_bytes(&plain, packet->code.data, packet->code.size);
    buffer_u64(&plain, packet->id);
    buffer_varint(&plain, packet->version);
    buffer_varint(&plain, packet->hops);
    buffer_string(&plain, packet->home);
    repository_encode(&plain, &packet->repository);
    TRY(buffer_check(&plain, err));

    size_t start = out->size;
    envelope_begin(out, MAGIC, PACKET_FORMAT);
    TRY(packet_compress(buffer_view(&plain), out, err));
    envelope_end(out, start);
    TRY(buffer_check(out, err));
out:
    buffer_release(&plain);
    return rc;
}

int packet_decode(struct bytes image, struct budget *budget, struct packet *out,
                  struct error *err) {
    int rc = 0;
    struct buffer plain = {0};
    struct bytes body;
    *out = (struct packet){.repository.budget = budget};
    TRY(envelope_open(image, MAGIC, PACKET_FORMAT, "packet", &body, err));
    TRY(packet_decompress(body, PACKET_MOST_IMAGE, &plain, err));

    struct reader in = reader_of(buffer_view(&plain));
    decode_charter(&in, &out->charter);
    read_fixed(&in, out->signature, SIGNATURE_SIZE);
    struct bytes code = reader_bytes(&in);
    buffer_put(&out->code, code.data, code.size);
    out->id = reader_u64(&in);
    out->version = reader_varint(&in);
    out->hops = reader_below(&in, INT32_MAX);
    reader_text(&in, out->home, sizeof out->home);
    TRY(buffer_check(&out->code, err));
    TRY(repository_decode(&in, &out->repository, err));
    if (!reader_done(&in) || code.size > PACKET_MOST_CODE)
        rc = FAIL(err, SQLSTATE_DATA_CORRUPTED, "the packet is malformed");
out:
    buffer_release(&plain);
    return rc;
}
