/* A module's claims. It sends the whole list whenever that changes, and regularly to renew its
 * leases, so a lost message or a new coordinator needs no special care.
 *
 *   CALL_MUTEX_CLAIMS:  an id above all so far, then (id, whether held, name)s
 *                       -> ids that are granted, ids that are refused, and why if there are any
 *   MESSAGE_MUTEX_NEWS: nothing: the answer to that call has changed */
#include "admin/mutex/internal.h"

#define RENEWAL_US 500000

static void send_roster(struct timer *timer);

static void send_roster_soon(struct mutexes *mutexes) {
    mutexes->is_roster_due = true;
    if (errand_is_idle(&mutexes->roster))
        io_timer_start(mutexes->parts.io, &mutexes->roster_soon, 0, send_roster);
}

void mutexes_claim(struct mutexes *mutexes, struct mutex_claim *claim, const char *name,
                   mutex_changed *changed) {
    ASSERT(!claim->mutexes);
    *claim = (struct mutex_claim){
        .mutexes = mutexes, .name = name, .changed = changed, .id = net_tick(mutexes->parts.net)};
    list_append(&mutexes->claims, &claim->link);
    send_roster_soon(mutexes);
}

void mutexes_release(struct mutex_claim *claim) {
    if (!claim->mutexes)
        return;
    list_remove(&claim->mutexes->claims, &claim->link);
    send_roster_soon(claim->mutexes);
    *claim = (struct mutex_claim){0};
}

static void end_claim(struct mutex_claim *claim, const struct error *failure) {
    mutex_changed *changed = claim->changed;
    mutexes_release(claim);
    changed(claim, failure);
}

/* A callback may release any claim, so each is looked for afresh. */
static struct mutex_claim *find_claim(const struct mutexes *mutexes, uint64_t id) {
    LIST_FOR_EACH (claim, &mutexes->claims, struct mutex_claim, link)
        if (claim->id == id)
            return claim;
    return NULL;
}

static struct mutex_claim *first_waiting(const struct mutexes *mutexes, uint64_t below_id) {
    LIST_FOR_EACH (claim, &mutexes->claims, struct mutex_claim, link)
        if (!claim->is_held && claim->id < below_id)
            return claim;
    return NULL;
}

static struct mutex_claim *first_expired(const struct mutexes *mutexes) {
    LIST_FOR_EACH (claim, &mutexes->claims, struct mutex_claim, link)
        if (claim->is_held && claim->valid_until_us <= io_now_us(mutexes->parts.io))
            return claim;
    return NULL;
}

static void take_grants(struct mutexes *mutexes, struct reader *in) {
    uint64_t valid_until_us = mutexes->roster_sent_us + LEASE_US;
    for (struct reader ids = reader_of(reader_bytes(in)); ids.left > 0 && !ids.failed;) {
        struct mutex_claim *claim = find_claim(mutexes, reader_varint(&ids));
        /* An answer that took most of a lease is asked for again. */
        if (!claim ||
            io_now_us(mutexes->parts.io) + (claim->is_held ? 0 : LEASE_US / 2) >= valid_until_us)
            continue;
        claim->valid_until_us = valid_until_us;
        if (!claim->is_held) {
            claim->is_held = true;
            claim->changed(claim, NULL);
        }
    }
}

static void take_refusals(struct mutexes *mutexes, struct reader *in) {
    struct reader ids = reader_of(reader_bytes(in));
    if (ids.left == 0)
        return;
    struct error failure;
    error_decode(in, &failure);
    while (ids.left > 0 && !ids.failed && !in->failed) {
        struct mutex_claim *claim = find_claim(mutexes, reader_varint(&ids));
        if (claim && !claim->is_held)
            end_claim(claim, &failure);
    }
}

static void roster_answered(struct errand *errand, const struct error *failure,
                            struct bytes reply) {
    struct mutexes *mutexes = CONTAINER_OF(errand, struct mutexes, roster);
    if (failure) {
        uint64_t next_id = net_tick(mutexes->parts.net);
        for (struct mutex_claim *claim; (claim = first_waiting(mutexes, next_id));)
            end_claim(claim, failure);
        return;
    }
    struct reader in = reader_of(reply);
    take_grants(mutexes, &in);
    take_refusals(mutexes, &in);
    if (mutexes->is_roster_due)
        send_roster_soon(mutexes);
}

static void send_roster(struct timer *timer) {
    struct mutexes *mutexes = CONTAINER_OF(timer, struct mutexes, roster_soon);
    const struct admin_parts *parts = &mutexes->parts;
    struct buffer *out = &mutexes->roster.request;
    buffer_varint(out, net_tick(parts->net));
    LIST_FOR_EACH (claim, &mutexes->claims, struct mutex_claim, link) {
        buffer_varint(out, claim->id);
        buffer_u8(out, claim->is_held);
        buffer_string(out, claim->name);
    }
    mutexes->is_roster_due = false;
    mutexes->roster_sent_us = io_now_us(parts->io);
    errand_start(parts, &mutexes->roster, admin_own_cluster(parts), CALL_MUTEX_CLAIMS,
                 roster_answered);
}

void claims_tick(struct mutexes *mutexes) {
    for (struct mutex_claim *claim; (claim = first_expired(mutexes));) {
        struct error failure;
        error_set(&failure, SQLSTATE_UNAVAILABLE, "the mutex \"%s\" was lost", claim->name);
        error_detail(&failure, "Its lease ended while this module could not reach a coordinator.");
        end_claim(claim, &failure);
    }
    if (mutexes->is_roster_due ||
        (!list_is_empty(&mutexes->claims) &&
         io_now_us(mutexes->parts.io) - mutexes->roster_sent_us >= RENEWAL_US))
        send_roster_soon(mutexes);
}

static void receive_news(void *mutexes, const struct message *message UNUSED) {
    send_roster_soon(mutexes);
}

void claims_open(struct mutexes *mutexes) {
    net_handle(mutexes->parts.net, MESSAGE_MUTEX_NEWS, receive_news, mutexes);
}
