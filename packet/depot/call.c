/* Calling a packet. All that a call does to the packet, its schedule and its sends is committed
 * together when it returns, or not at all. */
#include <stdio.h>
#include <stdlib.h>

#include "packet/depot/internal.h"

struct call {
    struct sandbox_run run;
    struct depot *depot;
};

static struct depot *depot_of(struct sandbox_run *run) {
    return CONTAINER_OF(run, struct call, run)->depot;
}

static void move(struct depot *depot, struct dossier *dossier, enum packet_state to) {
    pthread_mutex_lock(&depot->lock);
    dossier_move(dossier, to, false);
    pthread_mutex_unlock(&depot->lock);
}

static void end_in_state(struct depot *depot, const struct sandbox_run *run,
                         struct dossier *draft) {
    if (!run->removes_itself) {
        dossier_move(draft, run->due_us != 0 ? PACKET_WAITING : PACKET_ASLEEP, false);
        draft->due_us = run->due_us;
    } else if (run->destinations.count > 0) {
        dossier_move(draft, PACKET_PASSIVE, false);
        draft->is_gone = true;
        draft->image = 0;
    } else {
        dossier_move(draft, PACKET_ZOMBIE, false);
        draft->due_us = host_now_us(depot->host) + DEPOT_ZOMBIE_US;
        snprintf(draft->note, sizeof draft->note, PACKET_FINISHED_NOTE);
    }
}

static int conclude(struct depot *depot, struct dossier *dossier, struct sandbox_run *run,
                    struct error *err) {
    struct dossier draft = dossier_copy(dossier);
    if (run->has_changed) {
        run->packet->version++;
        run->packet->id = depot_random(depot);
        if (depot_store(depot, run->packet, &draft, err) != 0) {
            dossier_release(&draft);
            return -1;
        }
    }
    ARRAY_FOR_EACH (to, &run->destinations)
        dossier_add_parcel(&draft,
                           (struct packet_parcel){*to, depot_random(depot), draft.image, draft.id,
                                                  draft.version, .size = draft.size});
    end_in_state(depot, run, &draft);
    draft.awaits_call = false;
    if (run->has_changed || run->removes_itself || run->destinations.count > 0 ||
        dossier->awaits_call || draft.due_us != dossier->due_us)
        return depot_commit(depot, &draft, err);
    depot_install(depot, &draft);
    return 0;
}

static const struct neighbourhood neighbourhood;

static int call_packet(struct depot *depot, struct dossier *dossier,
                       const struct occasion *occasion, struct error *err) {
    enum packet_state before = dossier->state;
    struct packet packet;
    struct call call = {
        {.host = depot->host,
         .neighbourhood = &neighbourhood,
         .is_stopping = &depot->is_stopping,
         .packet = &packet,
         .event = occasion->event,
         .subject = occasion->subject,
         .arguments = occasion->arguments,
         .results = occasion->results,
         .due_us = strcmp(occasion->event, EVENT_SCHEDULE) == 0 ? 0 : dossier->due_us},
        depot};
    int rc = 0;
    depot->nesting++;
    TRY(depot_load(depot, dossier, &packet, err));
    if (packet.hops > packet.charter.most_hops)
        TRY(FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "it made more than %u hops",
                 packet.charter.most_hops));
    move(depot, dossier, PACKET_ACTIVE);
    TRY(sandbox_run(&call.run, err));
    TRY(conclude(depot, dossier, &call.run, err));
out:
    depot->nesting--;
    if (occasion->caller)
        occasion->caller->steps += call.run.steps;
    free(call.run.destinations.items);
    packet_release(&packet);
    if (rc != 0 && !depot_may_retry(err)) {
        depot_bury(depot, dossier, err->message, true);
    } else if (rc != 0) {
        if (dossier->state == PACKET_ACTIVE)
            move(depot, dossier, before);
        depot_postpone(depot, dossier, err);
    }
    return rc;
}

void depot_call(struct depot *depot, struct dossier *dossier, const struct occasion *occasion) {
    struct error recorded;
    call_packet(depot, dossier, occasion, &recorded);
}

/* Of several with one name, it finds one that is alive if it can. */
static bool find_neighbour(struct sandbox_run *run, const char *key, uint64_t version,
                           struct neighbour *out) {
    uint64_t id;
    bool is_id = packet_parse_id(key, &id);
    const struct dossier *found = NULL;
    ARRAY_FOR_EACH (slot, &depot_of(run)->dossiers) {
        const struct dossier *dossier = *slot;
        if (!dossier->is_gone && (version == 0 || dossier->version == version) &&
            ((is_id && (dossier->id == id || dossier->family == id)) ||
             strcmp(dossier->name, key) == 0) &&
            (!found || !dossier_is_alive(found)))
            found = dossier;
    }
    if (found)
        *out = (struct neighbour){found->id, found->family, found->version, found->name,
                                  packet_state_names[found->state]};
    return found != NULL;
}

static int check_nesting(const struct depot *depot, struct error *err) {
    if (depot->nesting < RUN_MOST_NESTING)
        return 0;
    return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "calls of packets nest at most %d deep",
                RUN_MOST_NESTING);
}

static int invoke_neighbour(struct sandbox_run *run, uint64_t family, struct bytes arguments,
                            struct buffer *results, struct error *err) {
    struct depot *depot = depot_of(run);
    struct dossier *dossier = depot_find(depot, family);
    if (!packet_may_move(dossier->state, PACKET_ACTIVE, false))
        return FAIL(err, SQLSTATE_WRONG_STATE, "packet %s cannot be invoked: its state is %s",
                    dossier->name, packet_state_names[dossier->state]);
    if (dossier->awaits_call)
        return FAIL(err, SQLSTATE_WRONG_STATE, "packet %s has not had its first call",
                    dossier->name);
    PROPAGATE(check_nesting(depot, err));
    char caller[24];
    snprintf(caller, sizeof caller, PACKET_ID, run->packet->charter.family);
    if (call_packet(depot, dossier, &(struct occasion){"invoke", caller, run, arguments, results},
                    err) != 0)
        return error_prefix(err, "packet %s failed", dossier->name);
    return 0;
}

static int launch_nested(struct sandbox_run *run, struct bytes image, uint64_t *family,
                         struct error *err) {
    PROPAGATE(check_nesting(depot_of(run), err));
    return depot_launch(depot_of(run), run, image, family, err);
}

static const struct neighbourhood neighbourhood = {find_neighbour, invoke_neighbour, launch_nested};
