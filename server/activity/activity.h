/* server/activity/activity.h: what a module's clients are running, what they ran last, and the
 * totals. Each connection's thread posts here, and any thread may read under the lock. */
#pragma once

#include <pthread.h>

#include "engine/query.h"
#include "server/protocol/replies.h"

#define ACTIVITY_NAME_SIZE 64
#define ACTIVITY_TEXT_SIZE 1024
#define ACTIVITY_RECENT_COUNT 100
#define ACTIVITY_BUCKET_COUNT 7
#define NO_ROW_COUNT UINT64_MAX

struct connection;

/* What one Query or Execute message ran. Texts are cut at a whole character. */
struct query_record {
    uint64_t id;           /* Unique in the system while its module runs; 0 before the first. */
    uint32_t pid, role_id; /* The role is the one that signed in. */
    bool is_running;
    int64_t started_wall_us;
    uint64_t started_us, duration_us, row_count;
    char sqlstate[6]; /* Empty unless it failed. */
    char user[ACTIVITY_NAME_SIZE], application[ACTIVITY_NAME_SIZE];
    char text[ACTIVITY_TEXT_SIZE];
};

/* Embedded in a connection. */
struct activity_entry {
    struct link link;
    struct query_record query;
    enum transaction_status status;
    int64_t connected_wall_us, transaction_wall_us;

    /* Only the connection's thread uses these two. */
    uint64_t row_count;
    bool has_scanned;
};

struct recent_query {
    struct query_record query;
    ARRAY(struct module_work) work;
};

struct activity_totals {
    uint64_t connection_count, running_count; /* At this moment. */
    uint64_t query_count, failure_count, duration_us;
    uint64_t buckets[ACTIVITY_BUCKET_COUNT]; /* Those that took up to activity_bucket_us. */
};

struct activity {
    pthread_mutex_t lock;
    struct list entries;
    uint64_t started_count, remembered_count;
    struct recent_query recent[ACTIVITY_RECENT_COUNT]; /* A ring. */
    struct activity_totals totals;
};

struct activity *activity_create(void);
/* Accepts NULL. */
void activity_destroy(struct activity *activity);
struct activity_totals activity_totals(struct activity *activity);
uint64_t activity_bucket_us(uint32_t bucket);

/* For a connection's own thread, once it has signed in. */
void activity_join(struct connection *connection);
void activity_leave(struct connection *connection);
void activity_begin(struct connection *connection, const char *text);
/* After every message, whether or not it began a query. failure may be NULL. */
void activity_end(struct connection *connection, const struct error *failure);
