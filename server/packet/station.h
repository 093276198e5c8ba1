/* server/packet/station.h: wires packet/ into a module, and owns the packet thread, which starts
 * with the first job. */
#pragma once

#include <pthread.h>

#include "cluster/replica.h"
#include "packet/service.h"
#include "server/packet/overrides.h"
#include "server/parts.h"

/* How a connection that a packet has opened names itself. */
#define PACKET_APPLICATION "omega packet call"

struct station {
    struct module_parts *parts;
    struct overrides *overrides;
    struct packet_host host;
    struct packets *packets;
    struct replica_watcher watcher;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool has_thread, is_stopping;
    struct job *next_job, *finished_job;
    struct task finish;
    struct timer retry;
};

/* Sets parts->station, even if it fails, before the loop runs. Borrows both. */
MUST_CHECK int station_open(struct module_parts *parts, struct overrides *overrides,
                            struct error *err);
/* Ends the packet thread, while the loop still runs. */
void station_stop(struct station *station);
/* Once the loop has stopped. Accepts NULL. */
void station_close(struct station *station);

/* Wakes the packets that wait for a checkpoint, on every module. For threads that may wait. */
void station_announce_checkpoint(struct station *station);

/* The members of packet_host that have files of their own. Their context is the station. */
void station_report(void *context, enum report report, struct buffer *out);
const char *station_find_low_disk(void *context);
int station_query(void *context, void **session, const struct packet_query *query,
                  struct buffer *out, struct error *err);
void station_end_session(void *context, void *session);
