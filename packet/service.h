/* packet/service.h: a module's packets, on the communication thread. It takes calls, timers and
 * events, hands them to the depot one at a time on the packet thread, and carries parcels. With no
 * packet it has no timer, sends nothing and submits no job. */
#pragma once

#include "net/rpc.h"
#include "packet/depot.h"

/* Part of the wire format. The first three are how an administrator's connection gets things done.
 */
enum packet_message {
    CALL_PACKET_ISSUE = MESSAGE_FIRST_PACKET, /* image -> family */
    CALL_PACKET_FETCH,                        /* family -> image */
    CALL_PACKET_RECALL,                       /* family -> nothing */
    CALL_PACKET_KNOCK,                        /* nothing -> nothing */
    CALL_PACKET_DELIVER,                      /* parcel -> nothing, once it is durable */
    MESSAGE_PACKET_EVENT,                     /* sensor, subject */
    CALL_PACKET_FIRST_SERVER,
};

struct packets;

/* Borrows both. Blocks, so it is called before the loop runs. */
MUST_CHECK int packets_open(const struct packet_host *host, struct rpc *rpc, struct packets **out,
                            struct error *err);
/* Once the loop and the packet thread have stopped. Accepts NULL. */
void packets_close(struct packets *packets);
struct depot *packets_depot(const struct packets *packets);

/* The service senses start-up, members that go down and low disk space by itself. */
void packets_sense(struct packets *packets, enum sensor sensor, const char *subject);
/* The same on every module that is up. */
void packets_announce(struct packets *packets, enum sensor sensor, const char *subject);
