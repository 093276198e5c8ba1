/* packet/packet.h: an active packet in memory, and its image: the bytes in which it travels and is
 * stored. One thread uses a packet at a time. */
#pragma once

#include <inttypes.h>

#include "packet/repository.h"

#define PACKET_FORMAT 1
#define PACKET_ID "%016" PRIx64
#define SQLSTATE_PACKET_FAILED "38000"
/* Tells a zombie that removed itself from one that failed. */
#define PACKET_FINISHED_NOTE "it has finished"
#define DIGEST_SIZE 32
#define SIGNATURE_SIZE 64

/* These two are part of the stored format. Their names end with NULL. */
enum permission {
    PERMISSION_MEMBERS,
    PERMISSION_STATISTICS,
    PERMISSION_LOG,
    PERMISSION_SQL,
    PERMISSION_SETTINGS,
};
enum sensor {
    SENSOR_START,
    SENSOR_COORDINATOR,
    SENSOR_MEMBER_DOWN,
    SENSOR_CHECKPOINT,
    SENSOR_LOW_DISK,
    SENSOR_COUNT,
};
extern const char *const permission_names[], *const sensor_names[];

/* What is signed, together with the code, and so is the same in the whole family. */
struct charter {
    uint64_t family;
    char name[PACKET_NAME_SIZE];
    uint32_t interface;
    uint32_t permissions, sensors; /* A bit for each. */
    uint32_t most_hops, lifetime_s;
    bool gathers; /* When two copies meet, the one that stays takes the other's newer items. */
    int64_t signed_us;
    uint8_t first_items[DIGEST_SIZE];
};

/* {0} is an empty one. */
struct packet {
    struct charter charter;
    uint8_t signature[SIGNATURE_SIZE]; /* Zeros if it is unsigned. */
    struct buffer code;                /* The start-up code. */
    uint64_t id, version;
    uint32_t hops;
    char home[PACKET_NAME_SIZE]; /* The module through which it was sent. */
    struct repository repository;
};

void packet_release(struct packet *packet);

static inline int64_t packet_expiry_us(const struct packet *packet) {
    return packet->charter.signed_us + packet->charter.lifetime_s * INT64_C(1000000);
}

/* Which of two copies is newer: by version, and in a tie by id. */
static inline int packet_compare(uint64_t version, uint64_t id, const struct packet *other) {
    return version != other->version ? COMPARE(version, other->version) : COMPARE(id, other->id);
}

/* Leaves the newer of the two in *packet, with the other's newer items if the family gathers; that
 * sets *has_gathered, and the caller then gives it a new version. */
MUST_CHECK int packet_meet(struct packet *packet, struct packet *other, bool *has_gathered,
                           struct error *err);

void charter_encode(struct buffer *out, const struct charter *charter);
/* Appends the image. */
MUST_CHECK int packet_encode(const struct packet *packet, struct buffer *out, struct error *err);
/* Checks the image's integrity, but not its signature. The caller releases *out either way. */
MUST_CHECK int packet_decode(struct bytes image, struct budget *budget, struct packet *out,
                             struct error *err);
/* An image as base64, for SQL. The first gives NULL with err set if memory runs out. */
MUST_CHECK const char *packet_to_text(struct bytes image, struct arena *arena, struct error *err);
MUST_CHECK int packet_from_text(const char *text, size_t size, struct buffer *image,
                                struct error *err);
/* Reads what PACKET_ID printed. */
MUST_CHECK bool packet_parse_id(const char *text, uint64_t *out);

/* LZ4, after the size. Both append. */
MUST_CHECK int packet_compress(struct bytes bytes, struct buffer *out, struct error *err);
MUST_CHECK int packet_decompress(struct bytes bytes, size_t most, struct buffer *out,
                                 struct error *err);

/* The envelope of this folder's files: magic (4) | format (4) | body | checksum of all that (8). */
void envelope_begin(struct buffer *out, const char *magic, uint32_t format);
void envelope_end(struct buffer *out, size_t start);
/* Gives SQLSTATE_UNSUPPORTED for another format, and otherwise SQLSTATE_DATA_CORRUPTED. */
MUST_CHECK int envelope_open(struct bytes bytes, const char *magic, uint32_t format,
                             const char *what, struct bytes *body, struct error *err);
