#include "coord/election_algorithm.h"

static const struct election_algorithm *const algorithms[] = {
    [ELECTION_BULLY] = &bully_algorithm,
    [ELECTION_RING] = &lelann_algorithm,
    [ELECTION_CHANG_ROBERTS] = &chang_roberts_algorithm,
    [ELECTION_HIRSCHBERG_SINCLAIR] = &hirschberg_sinclair_algorithm,
};

int rank_compare(const struct rank *one, const struct rank *other) {
    if (one->stands != other->stands)
        return COMPARE(one->stands, other->stands);
    if (one->last_epoch != other->last_epoch)
        return COMPARE(one->last_epoch, other->last_epoch);
    if (one->last_index != other->last_index)
        return COMPARE(one->last_index, other->last_index);
    return COMPARE(one->member, other->member);
}

void election_message_encode(struct buffer *out, const struct election_message *message) {
    buffer_varint(out, message->kind);
    buffer_u8(out, message->rank.stands);
    buffer_varint(out, message->rank.last_epoch);
    buffer_varint(out, message->rank.last_index);
    buffer_varint(out, message->rank.member);
    buffer_varint(out, message->hops_left);
    buffer_varint(out, message->direction);
}

struct election_message election_message_decode(struct reader *in, uint32_t member_count) {
    struct election_message message;
    message.kind = reader_below(in, ELECTION_MESSAGE_KIND_COUNT);
    message.rank.stands = reader_u8(in);
    message.rank.last_epoch = reader_varint(in);
    message.rank.last_index = reader_varint(in);
    message.rank.member = reader_below(in, member_count);
    message.hops_left = reader_below(in, ELECTION_MAX_MEMBERS + 1);
    message.direction = reader_below(in, DIRECTION_COUNT);
    return message;
}

void election_join(struct election *election, enum election_method method, uint64_t live,
                   struct rank own) {
    *election = (struct election){
        .method = method, .live = live | (uint64_t)1 << own.member, .own = own, .best = own};
}

void election_wake(struct election *election, struct election_actions *out) {
    if (election->has_started)
        return;
    election->has_started = true;
    algorithms[election->method]->start(election, out);
}

void election_start(struct election *election, struct election_actions *out) {
    if (election->live == (uint64_t)1 << election->own.member)
        election_declare(election, election->own, out);
    else
        election_wake(election, out);
}

void election_receive(struct election *election, uint32_t from,
                      const struct election_message *message, struct election_actions *out) {
    algorithms[election->method]->receive(election, from, message, out);
}

bool election_is_outranked(const struct election *election, const struct rank *rank) {
    return rank_compare(rank, &election->own) > 0;
}

void election_declare(struct election *election, struct rank winner, struct election_actions *out) {
    if (election->has_winner)
        return;
    election->has_winner = out->has_winner = true;
    out->winner = winner;
}

void election_send(uint32_t to, struct election_message message, struct election_actions *out) {
    ASSERT(out->send_count < ARRAY_COUNT(out->sends));
    out->sends[out->send_count++] = (struct election_send){to, message};
}

void ring_pass(const struct election *election, struct election_message message,
               struct election_actions *out) {
    if (message.hops_left-- == 0)
        return;
    uint32_t step = message.direction == CLOCKWISE ? 1 : ELECTION_MAX_MEMBERS - 1;
    uint32_t neighbour = election->own.member;
    do
        neighbour = (neighbour + step) % ELECTION_MAX_MEMBERS;
    while (!(election->live >> neighbour & 1));
    election_send(neighbour, message, out);
}

void ring_circulate(const struct election *election, enum election_message_kind kind,
                    struct election_actions *out) {
    ring_pass(election,
              (struct election_message){kind, election->own, ELECTION_MAX_MEMBERS, CLOCKWISE}, out);
}

void ring_announce(struct election *election, struct election_actions *out) {
    if (!election->has_winner)
        ring_circulate(election, ELECTION_WINNER, out);
    election_declare(election, election->own, out);
}

void ring_hear_winner(struct election *election, const struct election_message *message,
                      struct election_actions *out) {
    if (!election->has_winner)
        ring_pass(election, *message, out);
    election_declare(election, message->rank, out);
}
