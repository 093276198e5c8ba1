/* net/message.h: the types of messages and calls. They are part of the wire format.
 * Each folder above net/ has a range, and names its own types from the start of that range. */
#pragma once

#include "base/common.h"

enum message_type {
    MESSAGE_CHALLENGE,
    MESSAGE_HELLO,
    MESSAGE_PING,
    MESSAGE_PONG,
    MESSAGE_RPC_REQUEST,
    MESSAGE_RPC_REPLY,
    MESSAGE_MARKER,

    MESSAGE_FIRST_CLUSTER = 16,
    MESSAGE_FIRST_TXN = 48,
    MESSAGE_FIRST_ADMIN = 96,
    MESSAGE_FIRST_ENGINE = 128,
    MESSAGE_FIRST_WRITE = 160,
    MESSAGE_FIRST_SERVER = 192,
    MESSAGE_FIRST_PACKET = 224,
    MESSAGE_TYPE_COUNT = 240,
};

/* Order holds within a channel, not between them. Large or many messages go on the bulk one, so
 * that they never delay a heartbeat. */
enum channel { CHANNEL_CONTROL, CHANNEL_BULK, CHANNEL_COUNT };

#define MESSAGE_MAX_SIZE ((size_t)1 << 30)
#define NO_MODULE UINT32_MAX

struct message {
    uint32_t from;
    uint64_t incarnation; /* Of the sender. */
    enum channel channel;
    uint32_t type;
    struct bytes body; /* Borrowed for the handler's call, and not aligned. */
};
