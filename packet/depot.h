/* packet/depot.h: the packets of one module, in the folder "packets" of its first disk. Whatever a
 * call here has done is durable when it returns. */
#pragma once

#include "packet/dossier.h"
#include "packet/host.h"

#define DEPOT_NEVER INT64_MAX

struct depot;

/* Reads the dossiers; a damaged one becomes a zombie. Borrows host. Blocks. */
MUST_CHECK int depot_open(const struct packet_host *host, struct depot **out, struct error *err);
/* Accepts NULL. */
void depot_close(struct depot *depot);
/* Whether a failure may pass, so that what met it is tried again. */
bool depot_may_retry(const struct error *err);

/* ---- Any thread. These never wait for the disk or a packet. ---- */

/* Cuts short the call that is running, and all later ones. They are made again after a restart. */
void depot_interrupt(struct depot *depot);

struct depot_outlook {
    int64_t due_us;              /* When depot_tick has work, or DEPOT_NEVER. */
    uint32_t sensors;            /* That some packet waits for. */
    struct id_list destinations; /* Of parcels. On the heap; the caller frees it. */
};
struct depot_outlook depot_outlook(struct depot *depot);

/* Calls visit for the copy that is here, with a NULL parcel, and for each in transit. */
typedef void depot_visitor(void *context, const struct dossier *dossier,
                           const struct packet_parcel *parcel);
void depot_list(struct depot *depot, depot_visitor *visit, void *context);

/* ---- The packet thread ---- */

/* Takes a packet that is just as it was signed, makes this module its home, and calls it. */
MUST_CHECK int depot_issue(struct depot *depot, struct bytes image, uint64_t *family,
                           struct error *err);
/* Appends the image of this module's copy. */
MUST_CHECK int depot_fetch(struct depot *depot, uint64_t family, struct buffer *out,
                           struct error *err);
/* Removes and bars the family, and makes a parcel that tells each other module to. */
MUST_CHECK int depot_recall(struct depot *depot, uint64_t family, struct error *err);
/* Calls each packet that has the sensor. */
void depot_sense(struct depot *depot, enum sensor sensor, const char *subject);
/* Does the one thing that is most overdue: a call, an expiry or a collection. */
void depot_tick(struct depot *depot);

struct ticket {
    uint32_t to;
    uint64_t family, number;
};
/* Appends a parcel for ticket->to as a message, and fills in the rest of the ticket. Gives
 * SQLSTATE_UNDEFINED_OBJECT if there is none. */
MUST_CHECK int depot_take_parcel(struct depot *depot, struct ticket *ticket, struct buffer *message,
                                 struct error *err);
/* Handles such a message, and calls the packet if it is taken. A repeat changes nothing. */
MUST_CHECK int depot_receive(struct depot *depot, uint32_t from, struct bytes message,
                             struct error *err);
/* The parcel was delivered, or refused for good if refusal is not NULL. */
MUST_CHECK int depot_settle_parcel(struct depot *depot, const struct ticket *ticket,
                                   const struct error *refusal, struct error *err);
