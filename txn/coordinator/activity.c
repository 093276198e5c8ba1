/* Describing the participants and their locks, for the system's views. */
#include "txn/coordinator/request.h"

static const char *state_name(const struct participant *participant) {
    if (participant->state == PARTICIPANT_ACTIVE)
        return participant->owner.waiting ? "waiting" : "active";
    return participant->state == PARTICIPANT_PREPARED ? "prepared" : "committing";
}

static void describe_claim(struct buffer *out, const struct claim *claim) {
    lock_name_encode(out, &claim->lock->name);
    buffer_varint(out, claim_mode(claim));
    buffer_u8(out, claim != claim->owner->waiting);
}

/* Every transaction shares the map, which tells nothing unless it has to wait. */
static bool is_shown(const struct claim *claim) {
    return claim->lock->name.kind != LOCK_ON_MAP || claim_has(claim, LOCK_EXCLUSIVE);
}

int serve_activity(struct request *request, struct reader *in, struct error *err) {
    struct coordinator *coordinator = request->coordinator;
    struct buffer *out = &request->reply;
    uint64_t now_us = io_now_us(coordinator->service->parts.io);
    PROPAGATE(protocol_check(in, err));
    LIST_FOR_EACH (participant, &coordinator->participants, struct participant, link) {
        const struct lock_owner *owner = &participant->owner;
        buffer_u64(out, owner->txn_id);
        buffer_string(out, state_name(participant));
        buffer_varint(out, now_us - participant->joined_us);
        buffer_varint(out, participant->rows_written);
        uint64_t count = owner->waiting != NULL;
        LIST_FOR_EACH (claim, &owner->claims, struct claim, by_owner)
            count += is_shown(claim);
        buffer_varint(out, count);
        LIST_FOR_EACH (claim, &owner->claims, struct claim, by_owner)
            if (is_shown(claim))
                describe_claim(out, claim);
        if (owner->waiting)
            describe_claim(out, owner->waiting);
    }
    return 0;
}
