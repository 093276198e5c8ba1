/* cluster/replica/internal.h: what the parts of cluster/replica.h share.
 *
 * Handlers only change state and call replica_wake. What follows from it (applying, sending,
 * answering) happens once, when the loop's turn ends, which is what batches it. */
#pragma once

#include "base/durable_record.h"
#include "cluster/members.h"
#include "cluster/messages.h"
#include "cluster/replica.h"
#include "coord/election.h"
#include "net/safeguard.h"
#include "storage/log_store.h"

#define REPLICA_TICK_US 100000
/* Longer than the failure detector takes, which therefore acts first on a frozen peer. */
#define SILENT_TICKS_UNTIL_LOST 20
#define NO_MEMBER UINT32_MAX
#define FOUNDING_INDEX 1
#define ELECTION_HISTORY 64

#define BALLOT_FILE "/ballot"

/* The values of the ballot: all that a module must remember besides its log. */
enum {
    BALLOT_DISK_ID,
    BALLOT_EPOCH,
    BALLOT_VOTE,        /* One more than the member voted for in that epoch, or 0. */
    BALLOT_IS_ADMITTED, /* The log has committed this disk id, and this disk holds that entry. */
    BALLOT_IS_FORCED,   /* See replica_force_recovery. */
};

/* The disk id that the log gives a member, and the entry that does. */
struct roster_line {
    uint64_t disk_id, index;
};

/* What the coordinator knows of a follower in this epoch. */
struct follower_progress {
    uint64_t next_index;
    uint64_t sent_round, sent_commit, wanted_commit;
    uint64_t last_useful; /* When its answer last completed a quorum; the latest are asked first. */
    uint64_t disk_id;
    uint32_t silent_ticks;
    bool is_streaming; /* Otherwise the end of the part that both logs share is being sought. */
    bool is_known;     /* It has reported its disk id. */
    bool is_admitted, is_caught_up, needs_heartbeat;
};

/* What a quorum is counted over. */
enum tally { TALLY_DURABLE_INDEX, TALLY_ROUND, TALLY_CONTACT, TALLY_VOTE, TALLY_COUNT };

struct member {
    struct replica *replica;
    uint32_t module;
    struct roster_line applied_line;
    bool counts; /* Its last answer came from a disk that the log vouches for. */
    uint64_t tallies[TALLY_COUNT];
    struct follower_progress progress;

    struct rpc_call install_call;
    void *pin;
    bool has_pin;
    uint64_t install_index;
};

/* A member is any module that the configuration lists for the cluster, known by its position among
 * them. A voter's bit may be beyond the members, while this module's configuration is out of date.
 */
struct electorate {
    uint64_t voters;
    uint64_t old_pair; /* The two voters that a change started from, until it is finished; or 0. */
    uint64_t leavers;  /* No longer voters, by a change that is not known to be committed. */
};

struct membership {
    struct electorate latest, applied;
    uint64_t index; /* Of the entry that gave the latest, or 0. */
    struct config_watcher watcher;
};

enum role { ROLE_FOLLOWER, ROLE_NOMINEE, ROLE_CANDIDATE, ROLE_LEADER };

struct leading {
    uint32_t leaving_ticks; /* For which its own removal has been due. */
    uint64_t first_index;   /* Of this epoch's empty entry. */
    bool is_ready;          /* It is applied, and the watchers were told. */
    uint64_t started_round, confirmed_round, quorums_completed;
    uint64_t recent_commits[2]; /* At the last tick and the one before. */
    bool sends_to_all;
    struct timer spare_followers;
    struct list commit_waits, confirm_waits;
};

struct following {
    uint32_t leader; /* A member, or NO_MEMBER. */
    uint32_t silent_ticks;
    uint64_t verified_index; /* The log is the leader's up to here. */
    uint64_t reported_index, reported_wish, round, leader_commit;
    uint64_t refused_index; /* One more than the previous index of a refused append, or 0. */
    uint64_t resume_index;
    bool owes_report, is_caught_up;

    struct list inbox; /* Appends that wait for the files of the first. */
    enum { FETCH_NONE, FETCH_RUNNING, FETCH_DONE, FETCH_ABANDONED } fetch;
    struct completion fetched;
    struct error fetch_error;
};

struct installation {
    struct rpc_request *request; /* NULL unless one is under way. */
    struct arena arena;
    struct state_image image;
    enum { INSTALL_FETCHING, INSTALL_WAITING, INSTALL_ADOPTING } step;
    struct completion completion;
    struct error err;
};

struct voting {
    uint64_t round;
    struct election election;
    struct timer timeout;
    uint32_t fruitless_rounds, failures, rounds_to_sit_out;
    bool is_promising; /* This round has a winner that stands, or a candidate has been heard. */
    bool owes_vote;    /* It is sent once it is durable. */
    bool is_open;      /* An election is being recorded. */
    uint64_t started_us;
    struct election_record current, history[ELECTION_HISTORY];
    uint64_t recorded;
};

struct known_coordinator {
    uint32_t module;
    uint64_t epoch;
    struct list waits; /* Each one's target is its deadline. */
};

/* A file that an entry in the log names. */
struct named_file {
    uint64_t index;
    char *name;
};

struct replica {
    struct rpc *rpc;
    struct net *net;
    struct io *io;
    struct files *files;
    uint32_t cluster, member_count, self;
    struct member *members; /* With room for ELECTION_MAX_MEMBERS. */
    struct membership membership;
    struct quorums quorums; /* Among the voters. */

    struct durable_record ballot;
    struct log_store log;
    ARRAY(struct named_file) named_files;
    uint64_t commit_index, applied_index, applied_epoch;
    uint64_t saved_index;  /* A durable state stands for the log up to here. */
    uint64_t shared_index; /* Every member that is up has the log up to here. */
    uint64_t unsaved_bytes;
    bool is_held;
    struct arena scratch;
    struct entry_handler handlers[ENTRY_TYPE_COUNT];
    struct state_host host;
    struct list applied_waits, watchers;

    enum role role;
    struct leading leading;
    struct following following;
    struct installation installation;
    struct voting voting;
    struct known_coordinator *directory; /* One for each cluster. */

    bool is_started, is_awake, is_retiring;
    uint32_t stuck_ticks, retiring_ticks;
    uint64_t stuck_write;
    struct list retire_waits;
    struct peer_watcher peer_watcher;
    struct task settle;
    struct timer tick, apply_more, search;
};

/* replica.c */
void replica_wake(struct replica *replica);
/* NO_MEMBER for a module of another cluster, for this one, and before replica_start. */
uint32_t replica_sender(const struct replica *replica, uint32_t module);
const char *replica_member_name(const struct replica *replica, uint32_t member);
/* Follows nobody yet in a later epoch. Does nothing for any other. */
void replica_adopt_epoch(struct replica *replica, uint64_t epoch);
bool replica_disk_answers(const struct replica *replica);
/* Puts the wait in its list, which is in the order of targets. */
void wait_enlist(struct list *list, struct replica_wait *wait, uint64_t target, replica_done *done);
/* Ends those that wait now for a target up to reached. */
void waits_end(struct list *list, uint64_t reached, const struct error *failure);

/* entries.c */
/* Fails the reader if the bytes are not an entry. Leaves the index and epoch zero. */
struct log_entry entry_decode(struct reader *in, struct arena *arena);
struct log_entry entry_at(const struct replica *replica, uint64_t index, struct arena *arena);
uint64_t entries_append(struct replica *replica, uint32_t type, struct bytes body,
                        const struct name_list *files);
/* Takes the bytes of a well-formed entry. */
void entries_append_encoded(struct replica *replica, uint64_t epoch, struct bytes bytes);
void entries_truncate(struct replica *replica, uint64_t index);
/* Makes the log continue from the applied index, which a durable state stands for. */
void entries_rebase(struct replica *replica);
void entries_trim(struct replica *replica);
/* Takes note of what an entry means from the moment that it is in the log. */
void entries_note(struct replica *replica, uint64_t index);
void entries_commit(struct replica *replica, uint64_t index);
void entries_apply(struct replica *replica);

/* membership.c */
MUST_CHECK int membership_open(struct replica *replica, struct error *err);
/* Whether the configuration gives the cluster no other module. */
bool membership_is_alone(const struct replica *replica);
void membership_note_entry(struct replica *replica, const struct log_entry *entry);
void membership_note_applied(struct replica *replica, const struct log_entry *entry);
/* Finds the voters anew, after entries were dropped or a state was loaded. */
void membership_refresh(struct replica *replica);
/* Leader only. Logs the next change that the configuration asks for, if it is safe now. */
void membership_steer(struct replica *replica);

/* roster.c */
MUST_CHECK int roster_open(struct replica *replica, struct error *err);
/* Takes a new disk id, because something that this disk once promised may be gone. Blocks. */
MUST_CHECK int roster_disown_disk(struct replica *replica, struct error *err);
/* The member's line as of the end of the log, committed or not. */
struct roster_line roster_latest(struct replica *replica, uint32_t member);
bool roster_vouches(struct replica *replica, uint32_t member, uint64_t disk_id, bool is_admitted);
bool roster_vouches_for_self(struct replica *replica);
/* Logs the ids of the members whose bits are set, as their progress has them. */
void roster_append(struct replica *replica, uint64_t members);
/* The members that such an entry lists. */
uint64_t roster_listed(struct bytes body);
void roster_settle(struct replica *replica);
/* The highest value of the tally that a quorum of this size has reached. */
uint64_t roster_quorum_value(const struct replica *replica, enum tally tally, uint32_t size);

/* offline.c */
void locate_log(const struct config *config, uint32_t module, const char *suffix,
                char path[PATH_MAX]);

/* leader.c and sender.c */
void leader_take_office(struct replica *replica);
void leader_step_down(struct replica *replica);
/* Steps down, and tells the followers. */
void leader_resign(struct replica *replica, const char *reason);
void leader_settle(struct replica *replica);
void leader_tick(struct replica *replica);
void leader_entry_applied(struct replica *replica);
/* Whether the follower answers, and holds all but the latest commits. */
bool leader_finds_current(const struct replica *replica, const struct member *member);
uint32_t leader_confirmations_needed(const struct replica *replica);
void leader_receive_progress(void *context, const struct message *message);
/* Forgets what is known of the follower's log. */
void sender_reset(struct replica *replica, struct member *member);
void sender_send(struct replica *replica);

/* follower.c */
void follower_forget_leader(struct replica *replica);
void follower_settle(struct replica *replica);
void follower_receive_append(void *context, const struct message *message);
void follower_receive_resignation(void *context, const struct message *message);

/* install.c */
void install_offer(struct replica *replica, struct member *member);
void install_withdraw(struct replica *replica, struct member *member);
void install_receive(void *context, struct rpc_request *request, struct bytes body);
void install_settle(struct replica *replica);

/* nomination.c and votes.c */
void nomination_start_round(struct replica *replica);
/* Gives the present round, or the candidate in it, more time. */
void nomination_be_patient(struct replica *replica);
void nomination_conclude(struct replica *replica, uint32_t winner);
void nomination_receive(void *context, const struct message *message);
void votes_stand(struct replica *replica);
void votes_settle(struct replica *replica);
void votes_receive_request(void *context, const struct message *message);
void votes_receive_vote(void *context, const struct message *message);

/* directory.c */
void directory_open(struct replica *replica);
void directory_announce(struct replica *replica, uint32_t to);
void directory_forget(struct replica *replica, uint32_t module);

static inline struct member *replica_self(const struct replica *replica) {
    return &replica->members[replica->self];
}

static inline uint64_t member_bit(uint32_t member) {
    return (uint64_t)1 << member;
}

static inline uint32_t member_number(const struct member *member) {
    return (uint32_t)(member - member->replica->members);
}

static inline bool is_voter(const struct replica *replica, uint32_t member) {
    return replica->membership.latest.voters & member_bit(member);
}

static inline uint32_t voter_count(const struct replica *replica) {
    return (uint32_t)__builtin_popcountll(replica->membership.latest.voters);
}

/* Declares peer, each of the cluster's other members in turn. */
#define FOR_EACH_PEER(peer, replica)                                  \
    for (struct member *peer = (replica)->members;                    \
         peer < (replica)->members + (replica)->member_count; peer++) \
        if (peer != replica_self(replica))
