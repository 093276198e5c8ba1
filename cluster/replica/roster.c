/* Disk ids, and the quorums that depend on them.
 *
 * A module that has lost anything may have lost a vote or an entry that it acknowledged, so it
 * takes a new disk id. The coordinator logs that id, and the module is admitted once the entry has
 * been committed without its help and is on its own disk. Until then its answers add to a quorum's
 * size, but never stand in for an admitted module's.
 *
 * A cluster's first entry lists the ids of all its members, whose votes were all needed to write
 * it. That is how a new cluster is told from one whose majority was wiped.
 *
 *   ENTRY_DISK_ID: pairs of member and disk id */
#include "base/log.h"
#include "cluster/replica/internal.h"
#include "storage/log_files.h"

/* Gives the line that an entry has for the member, if it has one. */
static void read_line(struct bytes body, uint64_t index, uint32_t member,
                      struct roster_line *line) {
    for (struct reader in = reader_of(body); in.left > 0 && !in.failed;) {
        uint64_t named = reader_varint(&in), disk_id = reader_u64(&in);
        if (named == member)
            *line = (struct roster_line){disk_id, index};
    }
}

uint64_t roster_listed(struct bytes body) {
    uint64_t members = 0;
    for (struct reader in = reader_of(body); in.left > 0 && !in.failed; reader_u64(&in))
        members |= member_bit(reader_below(&in, ELECTION_MAX_MEMBERS));
    return members;
}

static void apply_ids(void *context, const struct log_entry *entry) {
    struct replica *replica = context;
    membership_note_applied(replica, entry);
    for (uint32_t member = 0; member < ELECTION_MAX_MEMBERS; member++)
        read_line(entry->body, entry->index, member, &replica->members[member].applied_line);
}

static void save_ids(void *context, struct buffer *out) {
    const struct replica *replica = context;
    for (uint32_t member = 0; member < ELECTION_MAX_MEMBERS; member++) {
        buffer_varint(out, replica->members[member].applied_line.disk_id);
        buffer_varint(out, replica->members[member].applied_line.index);
    }
}

static void load_ids(void *context, struct reader *in) {
    struct replica *replica = context;
    for (uint32_t member = 0; member < ELECTION_MAX_MEMBERS; member++) {
        replica->members[member].applied_line.disk_id = reader_varint(in);
        replica->members[member].applied_line.index = reader_varint(in);
    }
}

struct roster_line roster_latest(struct replica *replica, uint32_t member) {
    struct roster_line line = replica->members[member].applied_line;
    struct arena arena = {0};
    for (uint64_t index = replica->applied_index + 1; index <= replica->log.last_index; index++) {
        struct log_entry entry = entry_at(replica, index, &arena);
        if (entry.type == ENTRY_DISK_ID)
            read_line(entry.body, index, member, &line);
    }
    arena_release(&arena);
    return line;
}

bool roster_vouches(struct replica *replica, uint32_t member, uint64_t disk_id, bool is_admitted) {
    struct roster_line line = roster_latest(replica, member);
    return (line.disk_id == disk_id && (is_admitted || line.index == FOUNDING_INDEX)) ||
           replica->ballot.values[BALLOT_IS_FORCED] ||
           !net_upholds(replica->net, SAFEGUARD_DISK_ID);
}

bool roster_vouches_for_self(struct replica *replica) {
    const uint64_t *ballot = replica->ballot.values;
    return roster_vouches(replica, replica->self, ballot[BALLOT_DISK_ID],
                          ballot[BALLOT_IS_ADMITTED]);
}

void roster_append(struct replica *replica, uint64_t members) {
    struct buffer body = {0};
    for (uint32_t member = 0; member < replica->member_count; member++) {
        if (!(members & member_bit(member)))
            continue;
        buffer_varint(&body, member);
        buffer_u64(&body, replica->members[member].progress.disk_id);
    }
    ASSERT(!body.failed);
    entries_append(replica, ENTRY_DISK_ID, buffer_view(&body), NULL);
    buffer_release(&body);
}

void roster_settle(struct replica *replica) {
    uint64_t *ballot = replica->ballot.values;
    struct roster_line line = replica_self(replica)->applied_line;
    if (line.disk_id == ballot[BALLOT_DISK_ID] && line.index <= replica->log.durable_index)
        ballot[BALLOT_IS_ADMITTED] = true;
    durable_record_save(&replica->ballot);
}

/* All the others together hold whatever a single wiped module ever promised. Those include a
 * module whose removal may yet be undone. */
static uint32_t counted_size(const struct replica *replica, enum tally tally, uint64_t value,
                             uint32_t size) {
    for (uint64_t leaving = replica->membership.latest.leavers; leaving != 0;
         leaving &= leaving - 1) {
        const struct member *member = &replica->members[__builtin_ctzll(leaving)];
        if (member->tallies[tally] < value || !member->counts)
            return size;
    }
    return MIN(size, voter_count(replica) - 1);
}

uint64_t roster_quorum_value(const struct replica *replica, enum tally tally, uint32_t size) {
    uint64_t best = 0;
    for (uint32_t i = 0; i < replica->member_count; i++) {
        uint64_t value = replica->members[i].tallies[tally];
        uint32_t reached = 0, counted = 0;
        for (uint32_t j = 0; value > best && j < replica->member_count; j++) {
            bool has_reached = is_voter(replica, j) && replica->members[j].tallies[tally] >= value;
            reached += has_reached;
            counted += has_reached && replica->members[j].counts;
        }
        if (reached >= size && counted >= counted_size(replica, tally, value, size))
            best = value;
    }
    for (uint64_t pair = replica->membership.latest.old_pair; pair != 0; pair &= pair - 1)
        best = MIN(best, replica->members[__builtin_ctzll(pair)].tallies[tally]);
    return best;
}

static int take_new_id(struct replica *replica, struct error *err) {
    replica->ballot.values[BALLOT_DISK_ID] = io_random(replica->io) | 1;
    replica->ballot.values[BALLOT_IS_ADMITTED] = false;
    return durable_record_save_now(&replica->ballot, err);
}

int roster_disown_disk(struct replica *replica, struct error *err) {
    const char *name = replica_member_name(replica, replica->self);
    if (membership_is_alone(replica) && !replica->ballot.values[BALLOT_IS_FORCED]) {
        error_set(err, SQLSTATE_DATA_CORRUPTED, "the log of module %s is damaged", name);
        error_detail(err, "Its cluster has no other module to repair it from.");
        error_hint(err, "\"omega recover\" gives up the changes that follow the damage.");
        return -1;
    }
    log_line(LOG_WARNING, "%s has lost part of its log, and will repair it before it votes", name);
    return take_new_id(replica, err);
}

int roster_open(struct replica *replica, struct error *err) {
    char folder[PATH_MAX], path[PATH_MAX];
    locate_log(net_config(replica->net), net_module(replica->net), "", folder);
    locate_log(net_config(replica->net), net_module(replica->net), BALLOT_FILE, path);
    replica_handle(replica, ENTRY_DISK_ID,
                   &(struct entry_handler){replica, apply_ids, save_ids, load_ids});
    PROPAGATE(vfs_make_directory(io_vfs(replica->io), folder, err));
    PROPAGATE(vfs_sync_parent(io_vfs(replica->io), folder, err));
    PROPAGATE(durable_record_open(&replica->ballot, replica->io, path, err));
    bool is_damaged;
    PROPAGATE(log_store_open(&replica->log, replica->io, folder, &is_damaged, err));
    bool has_id = replica->ballot.values[BALLOT_DISK_ID] != 0;
    if (has_id && (is_damaged || !replica->log.has_files) &&
        net_upholds(replica->net, SAFEGUARD_TORN_TAIL))
        PROPAGATE(roster_disown_disk(replica, err));
    PROPAGATE(log_store_repair(&replica->log, err));
    /* The log's first file comes before the first id, so an id without a file means a loss. */
    return has_id ? 0 : take_new_id(replica, err);
}
