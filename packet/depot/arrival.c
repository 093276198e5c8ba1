/* How packets come and go. A parcel travels as
 *
 *   0 | number | image      a copy
 *   1 | family | expiry     a recall */
#include <stdio.h>

#include "base/log.h"
#include "net/message.h"
#include "packet/depot/internal.h"
#include "packet/signature.h"

static const char *own_name(const struct depot *depot) {
    return host_module_name(depot->host, depot->host->module);
}

/* The caller releases *out either way. */
static int inspect(struct depot *depot, struct bytes image, struct packet *out, struct error *err) {
    PROPAGATE(packet_decode(image, depot->host->budget, out, err));
    PROPAGATE(packet_verify(out, depot->host->config, err));
    if (out->charter.interface > PACKET_INTERFACE)
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "packet \"%s\" needs interface %u, but module %s offers interface %d",
                    out->charter.name, out->charter.interface, own_name(depot), PACKET_INTERFACE);
    if (host_now_us(depot->host) >= packet_expiry_us(out))
        return FAIL(err, SQLSTATE_WRONG_STATE, "the lifetime of packet \"%s\" is over",
                    out->charter.name);
    return 0;
}

static int check_room(const struct depot *depot, const struct dossier *known, struct error *err) {
    uint32_t held = 0;
    ARRAY_FOR_EACH (dossier, &depot->dossiers)
        held += *dossier != known && !(*dossier)->is_gone;
    if (held >= DEPOT_MOST_PACKETS) {
        error_set(err, SQLSTATE_UNAVAILABLE, "module %s holds %d packets already", own_name(depot),
                  DEPOT_MOST_PACKETS);
        error_hint(err, "\"omega packet recall\" removes one.");
        return -1;
    }
    if (!known && depot->dossiers.count >= DEPOT_MOST_FAMILIES)
        return FAIL(err, SQLSTATE_UNAVAILABLE,
                    "module %s remembers %d families whose lifetime is not over", own_name(depot),
                    DEPOT_MOST_FAMILIES);
    return 0;
}

/* The packet takes the place of any earlier copy, asleep until its first call. */
static int admit(struct depot *depot, const struct packet *packet, struct receipt receipt,
                 struct error *err) {
    const struct dossier *known = depot_find(depot, packet->charter.family);
    PROPAGATE(check_room(depot, known, err));
    struct dossier draft = known ? dossier_copy(known) : (struct dossier){0};
    if (depot_store(depot, packet, &draft, err) != 0) {
        dossier_release(&draft);
        return -1;
    }
    draft.state = PACKET_PASSIVE;
    dossier_move(&draft, PACKET_ASLEEP, false);
    draft.awaits_call = true;
    draft.is_gone = false;
    draft.due_us = 0;
    draft.note[0] = '\0';
    if (receipt.from != NO_MODULE)
        dossier_add_receipt(&draft, receipt);
    return depot_commit(depot, &draft, err);
}

int depot_launch(struct depot *depot, struct sandbox_run *caller, struct bytes image,
                 uint64_t *family, struct error *err) {
    int rc = 0;
    struct packet packet;
    bool is_admitted = false;
    TRY(inspect(depot, image, &packet, err));
    TRY(packet_verify_unchanged(&packet, err));
    *family = packet.charter.family;
    if (!depot_find(depot, *family)) {
        snprintf(packet.home, sizeof packet.home, "%s", own_name(depot));
        TRY(admit(depot, &packet, (struct receipt){.from = NO_MODULE}, err));
        is_admitted = true;
    } else if (!caller) {
        rc = FAIL(err, SQLSTATE_DUPLICATE_OBJECT, "packet \"%s\" was sent or recalled already",
                  packet.charter.name);
        error_hint(err, "Build it again to make a new family.");
    }
out:
    packet_release(&packet);
    if (is_admitted)
        depot_call(depot, depot_find(depot, *family),
                   &(struct occasion){.event = EVENT_ARRIVAL, .caller = caller});
    return rc;
}

int depot_issue(struct depot *depot, struct bytes image, uint64_t *family, struct error *err) {
    return depot_launch(depot, NULL, image, family, err);
}

/* Makes *packet what should be here, and says whether that is news. */
static int meet_resident(struct depot *depot, const struct dossier *dossier, struct packet *packet,
                         bool *is_news, struct error *err) {
    *is_news = packet_compare(dossier->version, dossier->id, packet) <= 0;
    if (!packet->charter.gathers || dossier->image == 0)
        return 0;
    struct packet resident;
    bool has_gathered = false;
    int rc = depot_load(depot, dossier, &resident, err);
    if (rc == 0)
        rc = packet_meet(packet, &resident, &has_gathered, err);
    else if (!depot_may_retry(err))
        rc = 0;
    packet_release(&resident);
    if (has_gathered) {
        packet->version++;
        packet->id = depot_random(depot);
        *is_news = true;
    }
    return rc;
}

static int receive_copy(struct depot *depot, struct receipt receipt, struct bytes image,
                        struct error *err) {
    int rc = 0;
    struct packet packet;
    bool is_news = true;
    uint64_t family = 0;
    TRY(inspect(depot, image, &packet, err));
    family = packet.charter.family;
    const struct dossier *known = depot_find(depot, family);
    /* Counting on from the copy that was here bounds the arrivals at each module, however the
     * family branches. */
    uint32_t hops = MAX(packet.hops, known ? known->hops : 0) + 1;
    if (known && (known->is_barred || dossier_has_receipt(known, receipt)))
        is_news = false;
    else if (known)
        TRY(meet_resident(depot, known, &packet, &is_news, err));
    packet.hops = hops;
    if (is_news)
        TRY(admit(depot, &packet, receipt, err));
out:
    packet_release(&packet);
    if (rc == 0 && is_news)
        depot_call(depot, depot_find(depot, family), &(struct occasion){.event = EVENT_ARRIVAL});
    return rc;
}

static struct dossier draft_recalled(const struct depot *depot, uint64_t family,
                                     int64_t expiry_us) {
    const struct dossier *known = depot_find(depot, family);
    struct dossier draft = {.family = family,
                            .name = "recalled",
                            .state = PACKET_ZOMBIE,
                            .is_barred = true,
                            .is_gone = true,
                            .expiry_us = expiry_us};
    if (known)
        ARRAY_FOR_EACH (parcel, &known->parcels)
            if (parcel->image == 0)
                dossier_add_parcel(&draft, *parcel);
    return draft;
}

int depot_recall(struct depot *depot, uint64_t family, struct error *err) {
    const struct packet_host *host = depot->host;
    const struct dossier *known = depot_find(depot, family);
    int64_t latest_us = host_now_us(host) + PACKET_MOST_LIFETIME_S * INT64_C(1000000);
    /* Even past its lifetime, a family's zombies are there to be removed. */
    int64_t expiry_us = known && known->version > 0
                            ? MAX(known->expiry_us, host_now_us(host) + DEPOT_ZOMBIE_US)
                            : latest_us;
    struct dossier draft = draft_recalled(depot, family, expiry_us);
    for (uint32_t to = 0; to < host->config->modules.count; to++)
        if (to != host->module && config_has_module(host->config, to))
            dossier_add_parcel(&draft,
                               (struct packet_parcel){.to = to, .number = depot_random(depot)});
    return depot_commit(depot, &draft, err);
}

int depot_receive(struct depot *depot, uint32_t from, struct bytes message, struct error *err) {
    struct reader in = reader_of(message);
    bool is_recall = reader_below(&in, 2);
    uint64_t number = reader_u64(&in);
    if (!is_recall && !in.failed)
        return receive_copy(depot, (struct receipt){from, number}, (struct bytes){in.next, in.left},
                            err);
    uint64_t expiry_us = reader_u64(&in);
    if (!reader_done(&in) || expiry_us > INT64_MAX / 2)
        return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "the parcel is malformed");
    struct dossier draft = draft_recalled(depot, number, (int64_t)expiry_us);
    return depot_commit(depot, &draft, err);
}

/* Parcels take turns, so one that the destination has no room for holds up no other. */
int depot_take_parcel(struct depot *depot, struct ticket *ticket, struct buffer *message,
                      struct error *err) {
    const struct dossier *owner = NULL;
    struct packet_parcel *next = NULL;
    ARRAY_FOR_EACH (dossier, &depot->dossiers) {
        struct packet_parcel *parcel = dossier_find_parcel(*dossier, ticket->to);
        if (parcel && (!next || parcel->last_try < next->last_try)) {
            next = parcel;
            owner = *dossier;
        }
    }
    if (!next)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "there is no parcel");
    next->last_try = ++depot->tries;
    ticket->family = owner->family;
    ticket->number = next->number;
    buffer_varint(message, next->image == 0);
    buffer_u64(message, next->image == 0 ? owner->family : next->number);
    if (next->image != 0)
        return depot_read_image(depot, next->image, message, err);
    buffer_u64(message, (uint64_t)owner->expiry_us);
    return buffer_check(message, err);
}

int depot_settle_parcel(struct depot *depot, const struct ticket *ticket,
                        const struct error *refusal, struct error *err) {
    const struct dossier *dossier = depot_find(depot, ticket->family);
    const struct packet_parcel *parcel = dossier ? dossier_find_parcel(dossier, ticket->to) : NULL;
    if (!parcel || parcel->number != ticket->number)
        return 0;
    struct dossier draft = dossier_copy(dossier);
    draft.parcels.items[parcel - dossier->parcels.items] =
        draft.parcels.items[--draft.parcels.count];
    if (refusal) {
        struct error note = *refusal;
        error_prefix(&note, "not delivered to %s",
                     host_module_name(depot->host, ticket->to) ?: "a module");
        log_line(LOG_WARNING, "packet %s was %s", dossier->name, note.message);
        if (dossier_is_alive(dossier))
            snprintf(draft.note, sizeof draft.note, "%s", note.message);
    }
    return depot_commit(depot, &draft, err);
}
