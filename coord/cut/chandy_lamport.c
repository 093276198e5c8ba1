#include <stdlib.h>

#include "base/memory.h"
#include "coord/cut.h"

static bool *marker_of(const struct cut_member *member, uint32_t from, uint32_t channel) {
    ASSERT(from < member->member_count && channel < member->channels_per_pair);
    return &member->is_marked[(size_t)from * member->channels_per_pair + channel];
}

void cut_member_init(struct cut_member *member, uint32_t self, uint32_t member_count,
                     uint32_t channels_per_pair) {
    *member =
        (struct cut_member){.member_count = member_count,
                            .channels_per_pair = channels_per_pair,
                            .markers_awaited = (member_count - 1) * channels_per_pair,
                            .is_marked = NEW_ARRAY(bool, (size_t)member_count *channels_per_pair)};
    for (uint32_t channel = 0; channel < channels_per_pair; channel++)
        *marker_of(member, self, channel) = true;
}

void cut_member_destroy(struct cut_member *member) {
    free(member->is_marked);
    *member = (struct cut_member){0};
}

bool cut_start(struct cut_member *member) {
    bool is_first = !member->has_recorded;
    member->has_recorded = true;
    return is_first;
}

bool cut_receive_marker(struct cut_member *member, uint32_t from, uint32_t channel) {
    member->markers_awaited -= !*marker_of(member, from, channel);
    *marker_of(member, from, channel) = true;
    return cut_start(member);
}

bool cut_is_in_flight(const struct cut_member *member, uint32_t from, uint32_t channel) {
    return member->has_recorded && !*marker_of(member, from, channel);
}

bool cut_is_complete(const struct cut_member *member) {
    return member->has_recorded && member->markers_awaited == 0;
}

bool cut_is_consistent(const uint64_t *clocks, uint32_t member_count, uint32_t *sender,
                       uint32_t *receiver) {
    for (*sender = 0; *sender < member_count; ++*sender)
        for (*receiver = 0; *receiver < member_count; ++*receiver)
            if (clocks[(size_t)*receiver * member_count + *sender] >
                clocks[(size_t)*sender * member_count + *sender])
                return false;
    return true;
}
