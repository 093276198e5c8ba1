/* admin/mutex/internal.h: what the parts of admin/mutexes.h share.
 *
 *   claims.c    any module tells its cluster's coordinator what it wants and holds
 *   gates.c     the coordinator queues those claims, and runs the algorithm for each name
 *   grants.c    the cluster's log says who holds what
 *   instance.c  the coordinators start the algorithm afresh after any failure */
#pragma once

#include "admin/errand.h"
#include "admin/mutexes.h"
#include "coord/mutex.h"

/* A holder trusts its grant for this long after it last asked, and the coordinator for longer. */
#define LEASE_US 5000000
#define LEASE_TICKS (6 * ADMIN_TICKS_PER_SECOND)

/* A claim, as its cluster knows it. The id is its module's Lamport time. */
struct claimant {
    uint32_t module;
    uint64_t id;
    uint32_t silent_ticks; /* This field and the next are the coordinator's own. */
    bool is_dismissed;     /* A holder that is to be released, or a waiter that is refused. */
};

struct mutex_grant {
    char *name;
    struct claimant holder;
    struct link link;
};

/* One name at a coordinator. */
struct gate {
    char *name;
    ARRAY(struct claimant) waiters;
    bool is_logging; /* A grant or a release is on its way through the log. */

    /* These belong to the instance. */
    struct mutex algorithm;
    bool has_served;     /* A waiter has had this turn, so the next must wait for another. */
    bool is_left_over;   /* A grant from an earlier instance stands, and keeps everyone out. */
    bool owes_all_clear; /* That grant is this cluster's. */
    struct link link;
};

struct inquiry {
    struct errand errand;
    struct mutexes *mutexes;
    uint32_t module; /* That answered. */
};

/* Calls from one coordinator to all: to join an instance, or to see that they are still in it. */
struct canvass {
    struct inquiry *inquiries; /* One for each cluster, or NULL while there is no canvass. */
    uint32_t count, pending;
    uint64_t round;
    struct buffer reports;
};

struct instance {
    enum { INSTANCE_NONE, INSTANCE_JOINED, INSTANCE_RUNNING } state;
    uint64_t round;
    enum mutex_method method;
    struct id_list modules;    /* On the heap. A member is a position here. */
    struct buffer early_steps; /* That came before the start. */
    uint32_t ticks_until_canvass;
    struct canvass canvass;
};

/* A call whose answer waits for the log. */
struct deferred_call {
    struct mutexes *mutexes;
    struct rpc_request *request;
    struct replica_wait wait;
    struct link link;
};

struct mutexes {
    struct admin_parts parts;
    struct timer tick;

    struct list claims, held;
    struct errand roster;
    struct timer roster_soon;
    uint64_t roster_sent_us;
    bool is_roster_due;

    struct list grants;
    uint64_t joined_round;

    struct list gates, deferred_calls;
    uint64_t ticks_in_office;
    struct error refusal; /* Why waiters were last dismissed. */
    struct instance instance;
    struct replica_watcher replica_watcher;
    struct peer_watcher peer_watcher;
};

/* mutexes.c */
struct deferred_call *call_defer(struct mutexes *mutexes, struct rpc_request *request);
/* Frees the call. Returns its request, or NULL after failing it because the epoch has ended. */
struct rpc_request *call_resume(struct deferred_call *call, const struct error *failure);

/* claims.c */
void claims_open(struct mutexes *mutexes);
void claims_tick(struct mutexes *mutexes);

/* blocking.c */
void blocking_close(struct mutexes *mutexes);

/* grants.c */
void grants_open(struct mutexes *mutexes);
void grants_forget(struct mutexes *mutexes);
struct mutex_grant *grants_find(const struct mutexes *mutexes, const char *name);
/* Logs a grant, or a release if holder is NULL. */
void grants_append(struct mutexes *mutexes, const char *name, const struct claimant *holder);

/* gates.c */
struct gate *gates_find(struct mutexes *mutexes, const char *name);
void gates_receive_roster(void *context, struct rpc_request *request, struct bytes body);
void gates_receive_step(struct mutexes *mutexes, uint32_t member, struct reader *in);
/* The name's grant, which is NULL after a release, has been applied. */
void gates_note_logged(struct mutexes *mutexes, const char *name, const struct mutex_grant *grant);
void gates_advance(struct mutexes *mutexes);
bool gates_have_waiters(const struct mutexes *mutexes);
void gates_refuse_waiters(struct mutexes *mutexes, const struct error *failure);
/* Drops what belongs to the instance; and all else too, unless this module still coordinates. */
void gates_reset(struct mutexes *mutexes, bool still_coordinates);
void gates_tick(struct mutexes *mutexes);

/* instance.c */
void instance_open(struct mutexes *mutexes);
void instance_leave(struct mutexes *mutexes);
void instance_end_canvass(struct mutexes *mutexes);
/* Proposes one, unless one is running or on its way. */
void instance_demand(struct mutexes *mutexes);
void instance_tick(struct mutexes *mutexes);
uint32_t instance_own_member(const struct mutexes *mutexes);
/* Begins a MESSAGE_MUTEX_STEP. The caller appends the rest, and calls net_end. */
struct buffer *instance_begin_step(struct mutexes *mutexes, uint32_t member);
