/* net/tls.h: TLS over bytes that the caller moves, so it serves both the loop's streams and a
 * client's blocking socket. Any thread may use a context, and one at a time a session. */
#pragma once

#include "base/codec.h"
#include "base/config.h"

struct tls_context;
struct tls;

/* Fails unless the key fits the certificate, and that is valid for the host, now. */
MUST_CHECK int tls_context_open(const struct tls_files *files, const char *host,
                                struct tls_context **out, struct error *err);
/* Accepts NULL. */
void tls_context_close(struct tls_context *context);
/* The hash of the certificate that SCRAM binds a sign-in to (RFC 5929). Empty if it has none. */
struct bytes tls_end_point(const struct tls_context *context);

enum tls_side {
    TLS_FOR_CLIENT,   /* The other side shows no certificate. */
    TLS_SPEAKS_FIRST, /* These two require one that the authority signed. */
    TLS_SPEAKS_SECOND,
};

struct tls *tls_start(const struct tls_context *context, enum tls_side side);
/* Accepts NULL. */
void tls_end(struct tls *tls);

/* Moves the handshake on, and appends to plain what is complete. received may be empty. */
MUST_CHECK int tls_decrypt(struct tls *tls, struct bytes received, struct buffer *plain,
                           struct error *err);
/* Only once it is ready. */
MUST_CHECK int tls_encrypt(struct tls *tls, struct bytes plain, struct error *err);
/* What either call has left to be sent, even if it failed. The caller consumes what it sends. */
struct buffer *tls_output(struct tls *tls);

/* Whether the handshake is over. */
bool tls_is_ready(const struct tls *tls);
/* Whether the other side's certificate names the host. */
bool tls_peer_is(const struct tls *tls, const char *host);
