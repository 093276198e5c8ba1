/* Which of the cluster's modules are voters: those that count in its quorums.
 *
 * The log decides. The coordinator steers it towards the configuration by one module at a time, so
 * any quorum before a change meets any quorum after it. A change is in force on a module from the
 * moment that it is appended there. A new module is sent the log like any other, and becomes a
 * voter once it has caught up.
 *
 * Of two voters, one may be elected with the vote of the other's wiped disk (see roster.c), which
 * is safe only while it knows of every change. So a change from two takes a second entry, and until
 * then every quorum includes both. A removal takes a second entry too, and until then a wiped disk
 * counts only if the module that leaves agrees.
 *
 *   ENTRY_VOTERS: the voters, the old pair and the leavers, a bit for each member
 *
 * Until there is such an entry, the founding entry lists the voters. */
#include "base/log.h"
#include "cluster/replica/internal.h"

static enum standing standing_of(const struct replica *replica, uint32_t member) {
    return net_config(replica->net)->modules.items[replica->members[member].module].standing;
}

static uint64_t configured_members(const struct replica *replica) {
    uint64_t members = 0;
    for (uint32_t member = 0; member < replica->member_count; member++)
        members |= standing_of(replica, member) != STANDING_REMOVED ? member_bit(member) : 0;
    return members;
}

bool membership_is_alone(const struct replica *replica) {
    return (configured_members(replica) & ~member_bit(replica->self)) == 0;
}

static void set_latest(struct replica *replica, struct electorate electorate, uint64_t index) {
    replica->membership.latest = electorate;
    replica->membership.index = index;
    replica->quorums = cluster_quorums(net_config(replica->net), voter_count(replica));
}

static void encode_electorate(struct buffer *out, const struct electorate *electorate) {
    buffer_varint(out, electorate->voters);
    buffer_varint(out, electorate->old_pair);
    buffer_varint(out, electorate->leavers);
}

static struct electorate decode_electorate(struct reader *in) {
    uint64_t voters = reader_varint(in);
    uint64_t old_pair = reader_varint(in);
    return (struct electorate){voters, old_pair, reader_varint(in)};
}

static uint64_t everyone_in(const struct electorate *electorate) {
    return electorate->voters | electorate->old_pair | electorate->leavers;
}

/* It has no voters if the entry appoints none. */
static struct electorate electorate_in(const struct log_entry *entry) {
    struct reader in = reader_of(entry->body);
    if (entry->type == ENTRY_VOTERS)
        return decode_electorate(&in);
    return (struct electorate){.voters =
                                   entry->index == FOUNDING_INDEX ? roster_listed(entry->body) : 0};
}

void membership_note_entry(struct replica *replica, const struct log_entry *entry) {
    struct electorate electorate = electorate_in(entry);
    if (electorate.voters != 0)
        set_latest(replica, electorate, entry->index);
}

void membership_note_applied(struct replica *replica, const struct log_entry *entry) {
    struct electorate electorate = electorate_in(entry);
    if (electorate.voters != 0)
        replica->membership.applied = electorate;
}

void membership_refresh(struct replica *replica) {
    struct electorate start = replica->membership.applied;
    start.voters = start.voters ? start.voters : configured_members(replica);
    set_latest(replica, start, 0);
    struct arena arena = {0};
    for (uint64_t index = MAX(replica->applied_index, replica->log.base_index) + 1;
         index <= replica->log.last_index; index++) {
        struct log_entry entry = entry_at(replica, index, &arena);
        membership_note_entry(replica, &entry);
    }
    arena_release(&arena);
}

static void apply_voters(void *context, const struct log_entry *entry) {
    struct replica *replica = context;
    const struct electorate *applied = &replica->membership.applied;
    uint64_t before = everyone_in(applied);
    membership_note_applied(replica, entry);
    uint64_t changed = before ^ everyone_in(applied);
    for (uint32_t member = 0; member < replica->member_count; member++)
        if (replica->role == ROLE_LEADER && (changed & member_bit(member)))
            log_line(LOG_INFO, "%s has %s cluster %u", replica_member_name(replica, member),
                     before & member_bit(member) ? "left" : "joined", replica->cluster);
}

static void save_voters(void *context, struct buffer *out) {
    encode_electorate(out, &((struct replica *)context)->membership.applied);
}

static void load_voters(void *context, struct reader *in) {
    ((struct replica *)context)->membership.applied = decode_electorate(in);
}

/* Returns whether the configuration lists no more than there is room for. */
static bool find_members(struct replica *replica) {
    const struct config *config = net_config(replica->net);
    uint32_t position = 0;
    for (uint32_t module = 0; module < config->modules.count; module++) {
        if (config->modules.items[module].cluster != replica->cluster)
            continue;
        if (position == ELECTION_MAX_MEMBERS)
            return false;
        if (module == net_module(replica->net))
            replica->self = position;
        if (position++ < replica->member_count)
            continue;
        struct member *member = &replica->members[replica->member_count++];
        member->replica = replica;
        member->module = module;
        if (replica->role == ROLE_LEADER)
            sender_reset(replica, member);
    }
    return true;
}

static void on_reconfigured(struct config_watcher *watcher) {
    struct replica *replica = CONTAINER_OF(watcher, struct replica, membership.watcher);
    if (!find_members(replica))
        log_line(LOG_WARNING, "cluster %u ignores the modules that follow its first %d",
                 replica->cluster, ELECTION_MAX_MEMBERS);
    membership_refresh(replica);
}

int membership_open(struct replica *replica, struct error *err) {
    const struct config *config = net_config(replica->net);
    const struct module_config *own = &config->modules.items[net_module(replica->net)];
    replica->cluster = own->cluster;
    if (own->standing == STANDING_REMOVED)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "module %s was removed from the system", own->name);
    if (!find_members(replica))
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "a cluster can have at most %d modules, removed ones included",
                    ELECTION_MAX_MEMBERS);
    replica_handle(replica, ENTRY_VOTERS,
                   &(struct entry_handler){replica, apply_voters, save_voters, load_voters});
    replica->membership.watcher.changed = on_reconfigured;
    net_watch_config(replica->net, &replica->membership.watcher);
    return 0;
}

static void append_electorate(struct replica *replica, struct electorate electorate) {
    struct buffer body = {0};
    encode_electorate(&body, &electorate);
    ASSERT(!body.failed);
    entries_append(replica, ENTRY_VOTERS, buffer_view(&body), NULL);
    buffer_release(&body);
}

static void change_voters(struct replica *replica, uint32_t member) {
    uint64_t voters = replica->membership.latest.voters;
    append_electorate(replica, (struct electorate){voters ^ member_bit(member),
                                                   voter_count(replica) == 2 ? voters : 0,
                                                   voters & member_bit(member)});
}

static bool is_fit_to_vote(const struct replica *replica, uint32_t member) {
    return member == replica->self || (replica->members[member].progress.is_admitted &&
                                       leader_finds_current(replica, &replica->members[member]));
}

/* A change that could not be committed would stop the cluster. */
static bool could_commit_among(const struct replica *replica, uint64_t voters) {
    uint32_t fit = 0, count = (uint32_t)__builtin_popcountll(voters);
    for (uint32_t member = 0; member < replica->member_count; member++)
        fit += (voters & member_bit(member)) && is_fit_to_vote(replica, member);
    return count > 0 && fit >= cluster_quorums(net_config(replica->net), count).write;
}

/* A leader that removes itself ends the open transactions, while a planned stop hands over without
 * harm. So it waits a while for one, if the others could elect a successor. */
static bool awaits_planned_stop(struct replica *replica, uint32_t member) {
    enum { PATIENCE_TICKS = 50 };
    return member == replica->self && voter_count(replica) > replica->quorums.write &&
           replica->leading.leaving_ticks++ < PATIENCE_TICKS;
}

/* Modules join before any leaves, so that a replacement never lowers the number of copies. */
void membership_steer(struct replica *replica) {
    const struct membership *membership = &replica->membership;
    if (!replica_is_coordinator(replica) || membership->index > replica->applied_index ||
        replica->ballot.values[BALLOT_IS_FORCED])
        return;
    if (membership->latest.old_pair != 0 || membership->latest.leavers != 0) {
        append_electorate(replica, (struct electorate){.voters = membership->latest.voters});
        return;
    }
    if (!is_voter(replica, replica->self)) {
        leader_resign(replica, "it has left the cluster");
        return;
    }
    uint64_t joining = 0, leaving = 0;
    for (uint32_t member = 0; member < replica->member_count; member++) {
        bool is_wanted = standing_of(replica, member) == STANDING_SERVING;
        joining |= is_wanted && !is_voter(replica, member) ? member_bit(member) : 0;
        leaving |= !is_wanted && is_voter(replica, member) ? member_bit(member) : 0;
    }
    for (uint32_t member = 0; member < replica->member_count; member++) {
        bool is_due = joining ? (joining & member_bit(member)) && is_fit_to_vote(replica, member)
                              : (leaving & member_bit(member)) != 0;
        if (is_due && could_commit_among(replica, membership->latest.voters ^ member_bit(member)) &&
            !awaits_planned_stop(replica, member)) {
            change_voters(replica, member);
            return;
        }
    }
}

uint64_t replica_voters(const struct replica *replica) {
    const struct membership *membership = &replica->membership;
    return everyone_in(&membership->latest) | everyone_in(&membership->applied);
}
