/* txn/protocol.h: what gateways and coordinators say to each other. The numbers are part of the
 * wire format, whose version is that of net's frames. */
#pragma once

#include "net/message.h"
#include "txn/txn.h"

#define MILLISECOND_US ((uint64_t)1000)
#define SECOND_US ((uint64_t)1000000)

enum txn_message {
    CALL_REQUEST = MESSAGE_FIRST_TXN, /* A request_header, then the body of its kind. */
    MESSAGE_ABORT,                    /* txn id. If it is lost, the next roster does its work. */
    MESSAGE_WITHDRAW,                 /* txn id, sequence: stop that request's waiting. */
    MESSAGE_PROBE_GATEWAY,            /* txn id, probe: where does its connection wait? */
    MESSAGE_PROBE,                    /* txn id, probe: it may be waiting here. */
    MESSAGE_VICTIM,                   /* txn id, wait number. */
};

/* "body -> reply". A table is a table_use. */
enum request_kind {
    REQUEST_READ,     /* read_order -> read_answer */
    REQUEST_KEYED,    /* table, kind, timestamp, fragment, key, program, wants row -> keyed reply */
    REQUEST_ROWS,     /* table, timestamp, flags, operations -> an outcome (and row) for each */
    REQUEST_SEGMENTS, /* table, segment_infos -> */
    REQUEST_DEFINE,   /* table, table_def or nothing to drop it -> id of the name's holder */
    REQUEST_LOCK_TABLES, /* mode, tables -> */
    REQUEST_LOCK,        /* lock_name, mode, waits -> granted */
    REQUEST_UNLOCK,      /* lock_name, mode -> */
    REQUEST_CLAIM,       /* fragment, key, row -> is done */
    REQUEST_COMMIT,      /* (cluster, epoch, sequence, first undone) of the other participants -> */
    REQUEST_PREPARE,     /* decider -> */
    REQUEST_OUTCOME,     /* txn id, timestamp or 0 -> */
    REQUEST_INQUIRE,     /* txn id -> is decided, timestamp or 0 */
    REQUEST_LEASE,       /* roster, floor, is idle, newest commit -> closed timestamp, floor */
    REQUEST_IDS,         /* id_kind, count -> first */
    REQUEST_VACUUM,      /* store id -> */
    REQUEST_ACTIVITY,    /* -> transactions, each with its locks */
    REQUEST_EXPORT,      /* map_change -> the rows that it carries, if a transaction asks */
    REQUEST_REMAP,       /* the next map, then those rows if they come here -> */
    REQUEST_KIND_COUNT,
};

enum request_flag {
    REQUEST_COMMITS = 1,  /* The transaction commits once the request has succeeded. */
    REQUEST_IS_FIRST = 2, /* The transaction holds nothing anywhere yet. */
    REQUEST_IS_LOCAL = 4, /* Any module of the cluster may answer. */
};

#define NOTHING_UNDONE UINT32_MAX
#define ANY_MAP 0

/* Of fixed size, so that the communication thread can fill it in before a finished body. */
struct request_header {
    uint64_t sent_time; /* Lamport time, stamped again at each resend. Comes first. */
    enum request_kind kind;
    uint8_t flags;
    uint64_t map_version;  /* That its gateway used, or ANY_MAP. */
    uint64_t txn_id;       /* 0 if it is on no transaction's behalf; then the rest is unused. */
    uint64_t epoch;        /* In which the transaction joined this cluster, or 0 to join. */
    uint32_t sequence;     /* Counts its requests to this cluster. */
    uint32_t connection;   /* Unique at the gateway. One connection's locks never conflict. */
    uint32_t step;         /* The position in the undo log of what this request writes. */
    uint32_t first_undone; /* Before it runs, writes from this step on are undone. */
    uint32_t lock_timeout_ms;
};

void request_header_encode(struct buffer *out, const struct request_header *header);
struct request_header request_header_decode(struct reader *in);

/* Starts each reply, and is followed by the kind's reply or by an error. A failure that leaves the
 * transaction unusable is not a reply but a failed call. */
struct reply_header {
    uint64_t epoch;
    bool has_written, has_failed;
};

void reply_header_encode(struct buffer *out, const struct reply_header *header);
struct reply_header reply_header_decode(struct reader *in);

/* A transaction's id is its gateway's Lamport time, then the gateway: ids sort by age. */
#define TXN_ID_MODULE_BITS 10

static inline uint64_t txn_id_make(uint64_t time, uint32_t gateway) {
    return time << TXN_ID_MODULE_BITS | gateway;
}

static inline uint32_t txn_id_gateway(uint64_t txn_id) {
    return (uint32_t)(txn_id % (1U << TXN_ID_MODULE_BITS));
}

/* Table ids below the first that txn_new_ids gives. */
#define TABLE_ID_CATALOG 0 /* Stands for all definitions. */
#define TABLE_ID_REQUESTS 1
#define FIRST_USER_TABLE_ID 16384
#define TABLE_ID_EVERY UINT64_MAX /* In the vote of a move. */

/* The definition that a statement assumed. */
struct table_use {
    uint64_t table_id, store_id;
    uint64_t version; /* 0 if the transaction made this definition itself. */
};

void table_use_encode(struct buffer *out, const struct table_use *use);
struct table_use table_use_decode(struct reader *in);

enum rows_flag {
    ROWS_WANT_LATEST = 1,
    ROWS_NEVER_WAIT = 2,
    ROWS_FIRST_WRITER_WINS = 4, /* A changed row fails the request. */
    ROWS_ONLY_SHARE = 8,
};

/* What a read point must cover. */
struct read_order {
    uint64_t timestamp;      /* 0 lets the coordinator choose. */
    bool asks_every_cluster; /* Then a decider speaks for each commit that was acknowledged. */
    struct bytes tables;     /* table_uses. */
};

void read_order_encode(struct buffer *out, const struct read_order *order);
struct read_order read_order_decode(struct reader *in);

struct read_answer {
    uint64_t timestamp;     /* Nothing more will commit at or below it. */
    uint64_t newest_commit; /* None above it was acknowledged when the request arrived. */
    uint64_t index;
    struct id_list modules;
};

void read_answer_encode(struct buffer *out, const struct read_answer *answer);
struct read_answer read_answer_decode(struct reader *in, uint32_t module_count,
                                      struct arena *arena);

/* Which of a gateway's transactions may still send requests. {0} says that all may. */
struct roster {
    uint64_t fence;       /* None below this id. */
    uint64_t next_id;     /* Below this one, only those that are open. */
    ARRAY(uint64_t) open; /* On the heap. */
};

bool roster_has_ended(const struct roster *roster, uint64_t txn_id);
void roster_encode(struct buffer *out, const struct roster *roster);
/* Adds what an encoded roster knows. Older news changes nothing. */
void roster_merge(struct roster *roster, struct reader *in);
void roster_release(struct roster *roster);

void id_list_write(struct buffer *out, const struct id_list *ids);
/* Fails the reader unless each is below bound. */
struct id_list id_list_read(struct reader *in, uint32_t bound, struct arena *arena);

/* Takes all that is left. */
struct bytes reader_rest(struct reader *in);
/* Fails, with a protocol violation, unless the reader is done. */
MUST_CHECK int protocol_check(const struct reader *in, struct error *err);
