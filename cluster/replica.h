/* cluster/replica.h: this module's copy of its cluster's log.
 *
 * The coordinator appends entries. An entry is committed once a write quorum has it on disk, and
 * every module then applies it, in order. The log keeps its own files, in the folder "log" of the
 * module's first disk. What applying builds is the host's to keep:
 *
 *   flush    replica_save gives bytes that stand for the log up to the applied index; the host
 *            makes them durable with its own state, then calls replica_trim
 *   start    the host loads its state, calls replica_load with those bytes, then replica_start
 *   install  a module that is behind the trimmed log gets the coordinator's last flush
 *
 * Everything runs on the communication thread. No callback runs inside the call that asked for it.
 */
#pragma once

#include "cluster/files.h"

struct replica;

/* The types of entries, which are part of the stored format. Ranges are as in net/message.h. */
enum entry_type {
    ENTRY_NEW_EPOCH,
    ENTRY_DISK_ID,
    ENTRY_VOTERS,
    ENTRY_FIRST_TXN = 8,
    ENTRY_FIRST_ADMIN = 48,
    ENTRY_TYPE_COUNT = 64,
};

/* Borrowed for the handler's call. */
struct log_entry {
    uint64_t index, epoch;
    uint32_t type;
    struct bytes body;
    struct name_list files; /* Durable on this module. */
};

struct entry_handler {
    void *context;
    /* Deterministic. It cannot fail: it calls io_halt instead. */
    void (*apply)(void *context, const struct log_entry *entry);
    /* The handler's section of replica_save. load replaces all its state, and fails the reader if
     * the section is malformed. Both may be NULL. */
    void (*save)(void *context, struct buffer *out);
    void (*load)(void *context, struct reader *in);
};

/* A flush, as it travels to a module that is behind. */
struct state_image {
    uint64_t index;           /* The applied index when it was saved. */
    struct name_list files;   /* All that it needs: segments and the state file. */
    struct bytes description; /* Whatever else the host needs to adopt them. */
};

/* A host that never trims may leave the functions NULL. */
struct state_host {
    void *context;
    /* Describes the last durable flush, in arena. Its files must stay until unpin is given what
     * this returned. Several may be pinned at once. */
    void *(*pin)(void *context, struct arena *arena, struct state_image *out);
    void (*unpin)(void *context, void *pin);
    /* The image's files are durable here, and nothing is being applied. The host durably replaces
     * its state with them, calls replica_load, and completes. Borrows the image until then. */
    void (*install)(void *context, const struct state_image *image, struct completion *completion);
};

/* Recovers the log's files. Blocks, so it is called before the loop runs. Borrows rpc and files. */
MUST_CHECK int replica_open(struct rpc *rpc, struct files *files, struct replica **out,
                            struct error *err);
/* Called once the loop has stopped; calls nothing back. Accepts NULL. */
void replica_close(struct replica *replica);
/* Both copy their argument, and are called before replica_load and replica_start. */
void replica_handle(struct replica *replica, uint32_t type, const struct entry_handler *handler);
void replica_set_host(struct replica *replica, const struct state_host *host);
/* Joins the cluster, and applies what follows the loaded state. */
void replica_start(struct replica *replica);

/* Not while applying is held. */
void replica_save(struct replica *replica, struct buffer *out);
/* The same bytes, for a state that is not this module's flush, such as a checkpoint's. */
void replica_describe(const struct replica *replica, struct buffer *out);
MUST_CHECK int replica_load(struct replica *replica, struct bytes saved, struct error *err);
/* The state saved at this index is durable, so the entries up to it may go. */
void replica_trim(struct replica *replica, uint64_t index);
/* Whether an entry that is still in the log, applied or not, names the file: then it must stay. */
bool replica_names_file(const struct replica *replica, const char *name);
/* The bytes of entries applied since replica_save or replica_load: when to flush. */
uint64_t replica_unsaved_bytes(const struct replica *replica);

/* For an apply that must wait, as for a file to open: called from it, this keeps that entry from
 * counting as applied, and the next from starting, until replica_resume. */
void replica_hold(struct replica *replica);
void replica_resume(struct replica *replica);

struct replica_wait;
/* failure is NULL or borrowed. The wait may be freed or used again from here. */
typedef void replica_done(struct replica_wait *wait, const struct error *failure);

/* Embedded in its owner; {0} is not waiting. */
struct replica_wait {
    replica_done *done;
    uint64_t target;
    struct list *list;
    struct link link;
};
/* done will not be called. Does nothing unless it is waiting. */
void replica_cancel(struct replica_wait *wait);

/* Coordinator only. Copies the entry and returns its index. files may be NULL; otherwise they must
 * be durable here (files_fetch), and each follower gets them before it appends. wait may be NULL;
 * otherwise it ends just after the entry is applied here, or with SQLSTATE_OUTCOME_UNKNOWN if
 * the epoch ends first. All that one turn of the loop appends shares a write and a message. */
uint64_t replica_append(struct replica *replica, uint32_t type, struct bytes body,
                        const struct name_list *files, struct replica_wait *wait,
                        replica_done *done);
/* Coordinator only. Ends once a read quorum, asked after this call, knows no later epoch and has a
 * durable clock past this module's present time; or with SQLSTATE_SERIALIZATION_FAILURE if the
 * epoch ends first. Waits share rounds. */
void replica_confirm(struct replica *replica, struct replica_wait *wait, replica_done *done);
/* Any module. Never fails, so the caller bounds it with a timer. */
void replica_await_applied(struct replica *replica, uint64_t index, struct replica_wait *wait,
                           replica_done *done);

/* True from when this module has applied its epoch's first entry, and so all earlier ones. */
bool replica_is_coordinator(const struct replica *replica);
/* Whether it has a coordinator, counts in quorums, and is not far behind: the state "up". */
bool replica_is_caught_up(const struct replica *replica);
uint64_t replica_epoch(const struct replica *replica);
uint64_t replica_last_index(const struct replica *replica);
uint64_t replica_commit_index(const struct replica *replica);
uint64_t replica_applied_index(const struct replica *replica);
/* The modules that the cluster's quorums may rest on, as far as this log tells: a bit for each, by
 * its position among all that the configuration lists for the cluster. The coordinator logs changes
 * until they are the serving ones. */
uint64_t replica_voters(const struct replica *replica);
/* Coordinator only: the modules, itself among them, that are up and not far behind. */
struct id_list replica_working_modules(const struct replica *replica, struct arena *arena);

/* Who coordinates any cluster, as last heard, or NO_MODULE. A new coordinator tells every module.
 */
uint32_t replica_coordinator_of(const struct replica *replica, uint32_t cluster);
/* For when that is NO_MODULE, or it failed or refused a call. Asks the cluster until a module
 * answers that it coordinates, which replica_coordinator_of then gives. After some seconds it
 * fails with SQLSTATE_UNAVAILABLE and a message that names the cluster. */
void replica_find_coordinator(struct replica *replica, uint32_t cluster, struct replica_wait *wait,
                              replica_done *done);

/* Either function may be NULL. Borrowed for as long as the loop runs. */
struct replica_watcher {
    /* replica_is_coordinator changed. When it turns false, the failed waits have ended already. */
    void (*role_changed)(struct replica_watcher *watcher);
    /* A cluster has a coordinator in a new epoch, so calls to the old one may be given up. */
    void (*coordinator_changed)(struct replica_watcher *watcher, uint32_t cluster);
    struct link link;
};
void replica_watch(struct replica *replica, struct replica_watcher *watcher);

/* For a planned stop: this module stands no more and, if it coordinates, hands over to a follower
 * that has its whole log. Ends, never with a failure, when that is done or after a short time. */
void replica_retire(struct replica *replica, struct replica_wait *wait, replica_done *done);

/* How far a module's disk reaches in its cluster's log. {0} if it holds nothing. */
struct replica_remains {
    uint64_t epoch, index;
    bool is_sound; /* It has lost nothing, so the module may vote. */
};
/* state_index is how far the host's state reaches. Changes nothing. Blocks. */
struct replica_remains replica_inspect(struct io *io, const struct config *config, uint32_t module,
                                       uint64_t state_index);
/* Removes the log and the catalog of a stopped module, which then starts as with an empty disk. */
MUST_CHECK int replica_erase(struct vfs *vfs, const struct config *config, uint32_t module,
                             struct error *err);
/* For a cluster that has lost its majority for good. Run while the module is stopped, it lets the
 * module be elected by modules with empty disks, which then copy it. Whatever was committed without
 * it is lost. Blocks. */
MUST_CHECK int replica_force_recovery(struct io *io, const struct config *config, uint32_t module,
                                      struct error *err);

/* One election, as this module saw it. */
struct election_record {
    enum election_method method;
    uint64_t epoch;
    uint32_t winner;
    uint32_t messages; /* That this module sent. */
    int64_t started_wall_us;
    uint64_t duration_us;
};
/* The latest ones, oldest first, in arena. */
struct election_record *replica_elections(const struct replica *replica, struct arena *arena,
                                          uint32_t *count);
