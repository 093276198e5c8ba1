/* server/protocol/scram.h: the server's side of SCRAM-SHA-256 (RFC 5802 and 7677), with channel
 * binding under TLS. It does no I/O. Any number of threads may share a verifier. */
#pragma once

#include "sql/access/password.h"

#define SCRAM_BOUND_MECHANISM SCRAM_MECHANISM "-PLUS"
#define SCRAM_NONCE_SIZE 18

/* One sign-in. The caller sets the first four fields, which it owns. */
struct scram_exchange {
    const struct scram_verifier *verifier;
    struct arena *arena;
    struct bytes end_point;   /* The hash of our certificate; empty if binding was not offered. */
    bool is_bound;            /* The client chose SCRAM_BOUND_MECHANISM. */
    const char *final_prefix; /* What the client's second message must start with. */
    const char *transcript;   /* The messages so far, which both sides sign. */
};

/* Each takes the client's message and gives the server's, which lives in the arena. A malformed
 * message gives SQLSTATE_PROTOCOL_VIOLATION, and a wrong password SQLSTATE_INVALID_PASSWORD. */
MUST_CHECK int scram_first(struct scram_exchange *exchange, const char *message,
                           const char *server_nonce, const char **reply, struct error *err);
MUST_CHECK int scram_final(struct scram_exchange *exchange, const char *message, const char **reply,
                           struct error *err);
