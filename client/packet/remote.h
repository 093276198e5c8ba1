/* client/packet/remote.h: packets in a running system, through an administrator's connection. */
#pragma once

#include "base/vfs.h"
#include "client/connection.h"
#include "packet/packet.h"

struct remote {
    PGconn *connection;
    struct arena *arena; /* Borrowed. The texts that these functions give live in it. */
};

/* Gives the first column of the rows. The parameters end with NULL. */
MUST_CHECK int remote_column(struct remote *remote, const char *sql, const char *const *parameters,
                             struct name_list *out, struct error *err);

/* Appends the image of the signed packet. */
MUST_CHECK int remote_sign(struct remote *remote, const struct packet *draft, struct buffer *image,
                           struct error *err);
/* Returns after the packet's first call, and fails if that did. */
MUST_CHECK int remote_send(struct remote *remote, struct bytes image, const char **family,
                           struct error *err);
MUST_CHECK int remote_sign_and_send(struct remote *remote, const struct packet *draft,
                                    const char **family, struct error *err);
/* Takes a family, or a name that only one family has. */
MUST_CHECK int remote_find(struct remote *remote, const char *key, const char **family,
                           struct error *err);
/* What the copies on the modules that are up come to, if they all meet. The caller releases *out
 * either way. */
MUST_CHECK int remote_collect(struct remote *remote, const char *family, struct packet *out,
                              struct error *err);
/* Returns when no module that is up has a copy. */
MUST_CHECK int remote_recall(struct remote *remote, const char *family, struct error *err);

/* Waiting for a packet that was sent through this connection, and that gathers a folder named
 * after each module. */
struct round_up {
    const char *family;
    const char *only;      /* The one module that is expected, or NULL for all. */
    uint32_t wait_s;       /* How long to wait for modules that are down. */
    struct packet packet;  /* Its copy at home. The caller releases it. */
    struct name_list late; /* The modules that it lacks in the end. */
};
MUST_CHECK int remote_round_up(struct remote *remote, struct round_up *round, struct error *err);
