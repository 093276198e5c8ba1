/* Telling what a message that was caught in flight is about. */
#include "admin/checkpoint/internal.h"
#include "txn/protocol.h"

static void read_txn_request(struct bytes request, bool is_reply, struct flight *flight) {
    struct reader in = reader_of(request);
    struct request_header header = request_header_decode(&in);
    flight->txn_id = header.txn_id;
    flight->kind = FLIGHT_TRANSACTION;
    if (header.kind == REQUEST_COMMIT && in.left > 0) { /* It names other participants. */
        flight->kind = is_reply ? FLIGHT_VERDICT : FLIGHT_COMMIT;
    } else if (header.kind == REQUEST_PREPARE) {
        flight->kind = is_reply ? FLIGHT_VOTE : FLIGHT_PREPARE;
    } else if (header.kind == REQUEST_OUTCOME) {
        flight->kind = is_reply ? FLIGHT_ACKNOWLEDGEMENT : FLIGHT_OUTCOME;
        flight->txn_id = reader_u64(&in);
    } else if (header.kind == REQUEST_INQUIRE) {
        flight->kind = is_reply ? FLIGHT_VERDICT : FLIGHT_INQUIRY;
        flight->txn_id = reader_u64(&in);
    }
}

static enum flight_kind kind_of_type(uint32_t type) {
    if (type == MESSAGE_PING || type == MESSAGE_PONG)
        return FLIGHT_HEARTBEAT;
    if (type >= MESSAGE_FIRST_CLUSTER && type < MESSAGE_FIRST_TXN)
        return FLIGHT_REPLICATION;
    if (type >= MESSAGE_FIRST_TXN && type < MESSAGE_FIRST_ADMIN)
        return FLIGHT_TRANSACTION;
    if (type >= MESSAGE_FIRST_ENGINE && type < MESSAGE_FIRST_SERVER)
        return FLIGHT_QUERY;
    return FLIGHT_OTHER;
}

struct flight flight_of(const struct admin_parts *parts, const struct message *message) {
    struct flight flight = {.from = message->from,
                            .to = net_module(parts->net),
                            .channel = message->channel,
                            .size = message->body.size};
    uint32_t type = message->type;
    struct bytes request = {0};
    bool is_call = rpc_identify(parts->rpc, message, &type, &request);
    flight.kind = kind_of_type(type);
    if (is_call && type == CALL_REQUEST)
        read_txn_request(request, message->type == MESSAGE_RPC_REPLY, &flight);
    return flight;
}
