/* Maekawa's algorithm: a member needs the votes of a quorum of k members, about the square root of
 * n, and any two quorums meet. 3(k - 1) messages for each entry that meets no other.
 *
 * Requests that each have some votes could wait for each other for ever. So a voter asks for its
 * vote back when an older request comes, and a member that knows that it must wait gives it back.
 */
#include <stdlib.h>

#include "coord/mutex/algorithm.h"

#define NOBODY UINT32_MAX

/* Marks the distances on the ring from the offset to those chosen, and counts the new ones. */
static uint32_t cover_distances(const struct id_list *offsets, uint32_t offset, uint32_t size,
                                bool *is_covered) {
    uint32_t gained = 0;
    ASSERT(size > 0);
    ARRAY_FOR_EACH (other, offsets) {
        uint32_t distance = (offset + size - *other) % size;
        distance = MIN(distance, size - distance);
        gained += distance != 0 && !is_covered[distance];
        is_covered[distance] = true;
    }
    return gained;
}

/* Every quorum is the same set of offsets from its member, so two meet if each distance lies
 * between two offsets. A greedy choice gives the projective planes for 7 and 13 members. */
static void init(struct mutex *mutex) {
    uint32_t size = mutex->member_count;
    bool *is_covered = NEW_ARRAY(bool, size), *trial = NEW_ARRAY(bool, size);
    ARRAY_PUSH(NULL, &mutex->quorum, 0);
    for (uint32_t left = size / 2; left > 0;) {
        uint32_t best = 0, best_gain = 0;
        for (uint32_t offset = 1; offset < size; offset++) {
            memcpy(trial, is_covered, size);
            uint32_t gain = cover_distances(&mutex->quorum, offset, size, trial);
            best = gain > best_gain ? offset : best;
            best_gain = MAX(gain, best_gain);
        }
        left -= cover_distances(&mutex->quorum, best, size, is_covered);
        ARRAY_PUSH(NULL, &mutex->quorum, best);
    }
    ARRAY_FOR_EACH (member, &mutex->quorum)
        *member = (*member + mutex->self) % size;
    mutex->votes.voted_for = NOBODY;
    free(is_covered);
    free(trial);
}

/* The voter */

static uint32_t oldest_request(const struct mutex *mutex) {
    uint32_t oldest = NOBODY;
    for (uint32_t member = 0; member < mutex->member_count; member++)
        if (mutex->peers[member].request != 0 &&
            (oldest == NOBODY || mutex->peers[member].request < mutex->peers[oldest].request))
            oldest = member;
    return oldest;
}

/* The oldest request gets the vote, or has it asked for. Every other that waits is told so. */
static void review_vote(struct mutex *mutex) {
    uint32_t oldest = oldest_request(mutex);
    if (mutex->votes.voted_for == NOBODY && oldest != NOBODY) {
        mutex->votes.voted_for = oldest;
        mutex->votes.has_inquired = false;
        mutex_send(mutex, oldest, MUTEX_REPLY, mutex->clock);
    } else if (mutex->votes.voted_for != oldest && !mutex->votes.has_inquired) {
        mutex->votes.has_inquired = true;
        mutex_send(mutex, mutex->votes.voted_for, MUTEX_INQUIRE, mutex->clock);
    }
    for (uint32_t member = 0; member < mutex->member_count; member++) {
        struct mutex_peer *peer = &mutex->peers[member];
        if (peer->request == 0 || peer->knows_failure || member == oldest ||
            member == mutex->votes.voted_for)
            continue;
        peer->knows_failure = true;
        mutex_send(mutex, member, MUTEX_FAILED, mutex->clock);
    }
}

/* The requester */

static void review_request(struct mutex *mutex) {
    bool has_all = true;
    ARRAY_FOR_EACH (member, &mutex->quorum)
        has_all &= mutex->peers[*member].has_agreed;
    if (has_all) {
        mutex->state = MUTEX_HELD;
        return;
    }
    ARRAY_FOR_EACH (member, &mutex->quorum) {
        struct mutex_peer *voter = &mutex->peers[*member];
        if (!voter->is_owed || !mutex->votes.has_failed)
            continue;
        voter->has_agreed = voter->is_owed = false;
        mutex_send(mutex, *member, MUTEX_RELINQUISH, mutex->clock);
    }
}

static void request(struct mutex *mutex) {
    mutex->clock++;
    mutex->votes.has_failed = false;
    ARRAY_FOR_EACH (member, &mutex->quorum)
        mutex_send(mutex, *member, MUTEX_REQUEST, mutex->clock);
}

static void release(struct mutex *mutex) {
    ARRAY_FOR_EACH (member, &mutex->quorum) {
        mutex->peers[*member].has_agreed = mutex->peers[*member].is_owed = false;
        mutex_send(mutex, *member, MUTEX_RELEASE, mutex->clock);
    }
}

static void receive(struct mutex *mutex, uint32_t from, const struct mutex_message *message) {
    struct mutex_peer *peer = &mutex->peers[from];
    mutex->clock = MAX(mutex->clock, message->number);
    if (message->kind == MUTEX_REQUEST) {
        peer->request = message->number;
        peer->knows_failure = false;
        review_vote(mutex);
    } else if (message->kind == MUTEX_RELEASE || message->kind == MUTEX_RELINQUISH) {
        peer->request = message->kind == MUTEX_RELEASE ? 0 : peer->request;
        peer->knows_failure = true;
        mutex->votes.voted_for = NOBODY;
        review_vote(mutex);
    } else {
        peer->has_agreed |= message->kind == MUTEX_REPLY;
        /* An inquiry that crossed a release is about a vote that this member no longer has. */
        peer->is_owed |= message->kind == MUTEX_INQUIRE && peer->has_agreed;
        mutex->votes.has_failed |= message->kind == MUTEX_FAILED;
        review_request(mutex);
    }
}

const struct mutex_algorithm maekawa_algorithm = {init, request, release, receive};
