/* admin/checkpoint/internal.h: what the parts of admin/checkpoints.h share.
 *
 *   initiator                                       every module that is up
 *     CALL_CHECKPOINT_SURVEY, to coordinators  -->  who is up in your cluster?
 *     CALL_CHECKPOINT_ENLIST                   -->  learns the cut's number and its participants
 *     records, and sends markers               ~~>  records, and sends markers
 *     CALL_CHECKPOINT_REPORT                   -->  answers when its last marker has come
 *     checks the vector clocks
 *     CALL_CHECKPOINT_SEAL, to coordinators    -->  confirms its epoch, and names its files
 *     ... the files are copied ...
 *     MESSAGE_CHECKPOINT_RELEASE               -->  lets them go */
#pragma once

#include "admin/checkpoints.h"
#include "admin/errand.h"
#include "coord/cut.h"
#include "net/marker.h"

enum {
    CALL_CHECKPOINT_SURVEY = MESSAGE_FIRST_CHECKPOINT,
    CALL_CHECKPOINT_ENLIST,
    CALL_CHECKPOINT_REPORT,
    CALL_CHECKPOINT_SEAL,
    CALL_CHECKPOINT_NOTE,
    MESSAGE_CHECKPOINT_RELEASE,
};

#define HISTORY_SIZE 32
/* Followers that cannot reach each other would spoil every cut, and hold nothing that it needs. */
#define ATTEMPTS_WITH_FOLLOWERS 10

struct checkpoints {
    struct admin_parts parts;
    struct mutexes *mutexes;

    struct recording *recording; /* Of the cut that this module is enlisted in, or NULL. */
    struct list recordings;      /* Also those that are over, but whose state file is not. */
    struct channel_watcher channel_watcher;
    struct peer_watcher peer_watcher;

    struct list runs; /* The checkpoints that this module has started. */

    struct buffer history[HISTORY_SIZE]; /* Records, oldest first. */
    uint32_t history_count;
    int64_t scheduled_wall_us; /* Of the last scheduled one. */
    struct list notes;
};

/* One of several calls that a waiting thread makes at once. */
struct checkpoint_call {
    uint32_t module; /* NO_MODULE for the cluster's coordinator, who is put here once it answers. */
    uint32_t cluster;
    struct bytes reply;

    struct calls *calls;
    struct rpc_call rpc;
    struct errand errand;
};

struct calls {
    const struct admin_parts *parts;
    struct arena *arena; /* Holds the calls and their replies. */
    uint32_t type;
    enum channel channel;
    uint64_t timeout_us; /* For calls to a module; 0 for none. */
    struct buffer request;
    ARRAY(struct checkpoint_call) list;

    uint32_t pending;
    struct completion *completion;
};

/* calls.c */
/* Makes every call, and fails as soon as one does. */
MUST_CHECK int calls_make(struct calls *calls, struct error *err);
/* Once the loop has stopped, or while none is being made. */
void calls_release(struct calls *calls);

/* recording.c */
void recordings_open(struct checkpoints *checkpoints);
void recordings_close(struct checkpoints *checkpoints);
/* Records, and sends the first markers, if this module is still enlisted in the cut. */
void recording_start(struct checkpoints *checkpoints, uint64_t cut);

/* flight.c */
struct flight flight_of(const struct admin_parts *parts, const struct message *message);

/* history.c */
void history_open(struct checkpoints *checkpoints);
void history_close(struct checkpoints *checkpoints);

/* initiator.c */
void runs_close(struct checkpoints *checkpoints);
