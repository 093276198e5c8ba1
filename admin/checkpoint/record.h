/* admin/checkpoint/record.h: what is known of a checkpoint that was taken. The system's history
 * keeps this, and so does each copy. */
#pragma once

#include "base/array.h"
#include "base/codec.h"
#include "net/message.h"

/* A record lists this many of the messages that were in flight, and counts them all. */
#define RECORD_MOST_MESSAGES 256

/* Part of the stored format. */
enum flight_kind {
    FLIGHT_COMMIT,
    FLIGHT_PREPARE,
    FLIGHT_VOTE,
    FLIGHT_OUTCOME,
    FLIGHT_ACKNOWLEDGEMENT,
    FLIGHT_INQUIRY,
    FLIGHT_VERDICT, /* The last that belongs to two-phase commit. */
    FLIGHT_TRANSACTION,
    FLIGHT_REPLICATION,
    FLIGHT_QUERY,
    FLIGHT_HEARTBEAT,
    FLIGHT_OTHER,
    FLIGHT_KIND_COUNT,
};

extern const char *const flight_kind_names[FLIGHT_KIND_COUNT];

static inline bool is_two_phase(enum flight_kind kind) {
    return kind <= FLIGHT_VERDICT;
}

/* A message that was sent before its sender recorded, and received after its receiver had. */
struct flight {
    uint32_t from, to;
    enum channel channel;
    enum flight_kind kind;
    uint64_t txn_id; /* Or 0. */
    uint64_t size;
};

struct flights {
    uint64_t count, two_phase_count;
    ARRAY(struct flight) listed;
};

/* Counts the message, and lists it if there is room. Those of two-phase commit displace others. */
void flights_add(struct flights *flights, const struct flight *flight, struct arena *arena);
void flights_merge(struct flights *flights, const struct flights *more, struct arena *arena);
void flights_encode(struct buffer *out, const struct flights *flights);
struct flights flights_decode(struct reader *in, struct arena *arena);

struct cluster_record {
    uint32_t cluster, coordinator;
    uint64_t epoch, index;
    struct flights flights; /* To its modules. */
};

struct checkpoint_record {
    uint64_t id; /* The cut's number. Later checkpoints have higher ones. */
    uint32_t initiator, participant_count, attempts;
    bool is_scheduled;
    int64_t taken_wall_us;
    uint64_t cut_duration_us,
        duration_us; /* Of the last attempt's cut, and of all with the copy. */
    ARRAY(struct cluster_record) clusters;
};

void checkpoint_record_encode(struct buffer *out, const struct checkpoint_record *record);
struct checkpoint_record checkpoint_record_decode(struct reader *in, struct arena *arena);
