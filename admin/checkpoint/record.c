#include "admin/checkpoint/record.h"

#define RECORD_FORMAT 1

const char *const flight_kind_names[FLIGHT_KIND_COUNT] = {
    [FLIGHT_COMMIT] = "commit",
    [FLIGHT_PREPARE] = "prepare",
    [FLIGHT_VOTE] = "vote",
    [FLIGHT_OUTCOME] = "outcome",
    [FLIGHT_ACKNOWLEDGEMENT] = "acknowledgement",
    [FLIGHT_INQUIRY] = "inquiry",
    [FLIGHT_VERDICT] = "verdict",
    [FLIGHT_TRANSACTION] = "transaction",
    [FLIGHT_REPLICATION] = "replication",
    [FLIGHT_QUERY] = "query",
    [FLIGHT_HEARTBEAT] = "heartbeat",
    [FLIGHT_OTHER] = "other",
};

static void list_flight(struct flights *flights, const struct flight *flight, struct arena *arena) {
    if (flights->listed.count < RECORD_MOST_MESSAGES) {
        ARRAY_PUSH(arena, &flights->listed, *flight);
        return;
    }
    for (uint32_t i = 0; is_two_phase(flight->kind) && i < flights->listed.count; i++) {
        if (!is_two_phase(flights->listed.items[i].kind)) {
            flights->listed.items[i] = *flight;
            return;
        }
    }
}

void flights_add(struct flights *flights, const struct flight *flight, struct arena *arena) {
    flights->count++;
    flights->two_phase_count += is_two_phase(flight->kind);
    list_flight(flights, flight, arena);
}

void flights_merge(struct flights *flights, const struct flights *more, struct arena *arena) {
    flights->count += more->count;
    flights->two_phase_count += more->two_phase_count;
    ARRAY_FOR_EACH (flight, &more->listed)
        list_flight(flights, flight, arena);
}

void flights_encode(struct buffer *out, const struct flights *flights) {
    buffer_varint(out, flights->count);
    buffer_varint(out, flights->two_phase_count);
    buffer_varint(out, flights->listed.count);
    ARRAY_FOR_EACH (flight, &flights->listed) {
        buffer_varint(out, flight->from);
        buffer_varint(out, flight->to);
        buffer_varint(out, flight->channel);
        buffer_varint(out, flight->kind);
        buffer_varint(out, flight->txn_id);
        buffer_varint(out, flight->size);
    }
}

struct flights flights_decode(struct reader *in, struct arena *arena) {
    struct flights flights = {.count = reader_varint(in)};
    flights.two_phase_count = reader_varint(in);
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct flight flight = {.from = reader_below(in, NO_MODULE)};
        flight.to = reader_below(in, NO_MODULE);
        flight.channel = reader_below(in, CHANNEL_COUNT);
        flight.kind = reader_below(in, FLIGHT_KIND_COUNT);
        flight.txn_id = reader_varint(in);
        flight.size = reader_varint(in);
        ARRAY_PUSH(arena, &flights.listed, flight);
    }
    return flights;
}

void checkpoint_record_encode(struct buffer *out, const struct checkpoint_record *record) {
    buffer_varint(out, RECORD_FORMAT);
    buffer_varint(out, record->id);
    buffer_varint(out, record->initiator);
    buffer_varint(out, record->participant_count);
    buffer_varint(out, record->attempts);
    buffer_u8(out, record->is_scheduled);
    buffer_u64(out, (uint64_t)record->taken_wall_us);
    buffer_varint(out, record->cut_duration_us);
    buffer_varint(out, record->duration_us);
    buffer_varint(out, record->clusters.count);
    ARRAY_FOR_EACH (cluster, &record->clusters) {
        buffer_varint(out, cluster->cluster);
        buffer_varint(out, cluster->coordinator);
        buffer_varint(out, cluster->epoch);
        buffer_varint(out, cluster->index);
        flights_encode(out, &cluster->flights);
    }
}

struct checkpoint_record checkpoint_record_decode(struct reader *in, struct arena *arena) {
    if (reader_varint(in) != RECORD_FORMAT)
        in->failed = true;
    struct checkpoint_record record = {.id = reader_varint(in)};
    record.initiator = reader_below(in, NO_MODULE);
    record.participant_count = reader_below(in, NO_MODULE);
    record.attempts = reader_below(in, UINT32_MAX);
    record.is_scheduled = reader_u8(in);
    record.taken_wall_us = (int64_t)reader_u64(in);
    record.cut_duration_us = reader_varint(in);
    record.duration_us = reader_varint(in);
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct cluster_record cluster = {.cluster = reader_below(in, NO_MODULE)};
        cluster.coordinator = reader_below(in, NO_MODULE);
        cluster.epoch = reader_varint(in);
        cluster.index = reader_varint(in);
        cluster.flights = flights_decode(in, arena);
        ARRAY_PUSH(arena, &record.clusters, cluster);
    }
    return record;
}
