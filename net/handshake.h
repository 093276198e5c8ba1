/* net/handshake.h: how two modules prove to each other that they belong to one system.
 *
 *   acceptor: its challenge
 *   dialler:  hello, with a challenge of its own
 *   acceptor: hello
 *
 * A hello ends in an HMAC-SHA-256, under the system's secret, of itself and the other side's
 * challenge. It names both ends and the direction, so it can be neither replayed nor reflected. */
#pragma once

#include "base/codec.h"
#include "base/config.h"
#include "net/message.h"

#define CHALLENGE_SIZE 16

struct hello {
    uint32_t from, to;
    bool is_from_dialler;
    enum channel channel;
    uint64_t incarnation;
    uint64_t session; /* How often the sender has closed its channels to the receiver. */
    uint8_t challenge[CHALLENGE_SIZE];
};

void hello_encode(struct buffer *out, const struct config *config, const struct hello *hello,
                  const uint8_t answered[CHALLENGE_SIZE]);
MUST_CHECK int hello_decode(struct bytes body, const struct config *config,
                            const uint8_t answered[CHALLENGE_SIZE], struct hello *out,
                            struct error *err);
