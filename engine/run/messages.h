/* engine/run/messages.h: what modules say to each other about a query. Each message starts with the
 * attempt that it belongs to, which fences it off from every other. */
#pragma once

#include "base/codec.h"
#include "net/message.h"

enum {
    MESSAGE_QUERY_START = MESSAGE_FIRST_ENGINE, /* From the gateway: the lineup and the plan. */
    MESSAGE_QUERY_STOP,                         /* From the gateway, unless all has been done. */
    MESSAGE_QUERY_CREDIT, /* From the gateway: so many streamed bytes have been read. */
    MESSAGE_QUERY_CHUNK,
    MESSAGE_QUERY_HOLD, /* Whether the sender's disk is behind, and no more chunks should come. */
    MESSAGE_QUERY_STAGE_END, /* After a module's last chunk. The gateway's has a report. */
    MESSAGE_QUERY_FAILED,    /* To the gateway. */
    MESSAGE_QUERY_STEAL,     /* A call. */
};

/* One try at running a statement. number is a time on the gateway's Lamport clock. */
struct attempt {
    uint32_t gateway;
    uint64_t number;
};

static inline void attempt_encode(struct buffer *out, struct attempt attempt) {
    buffer_u32(out, attempt.gateway);
    buffer_u64(out, attempt.number);
}

static inline struct attempt attempt_decode(struct reader *in) {
    struct attempt attempt = {.gateway = reader_u32(in)};
    attempt.number = reader_u64(in);
    return attempt;
}
