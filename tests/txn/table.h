/* tests/txn/table.h: statements on tables of two bigints, a key and a value, as the layers above
 * txn/ would run them. Each fails into client->err, and is redone if its plan was stale. */
#pragma once

#include "tests/txn/world.h"

#define NO_ROW INT64_MIN
#define TABLE_SCAN_MAX 64

#define EXPECT_RUNS(client, call)                                                            \
    do {                                                                                     \
        if ((call) != 0)                                                                     \
            ck_abort_msg("%s: %s %s", #call, (client)->err.sqlstate, (client)->err.message); \
    } while (0)

#define EXPECT_FAILS(client, call, expected_sqlstate)                \
    do {                                                             \
        ck_assert_msg((call) != 0, "%s succeeded", #call);           \
        ck_assert_str_eq((client)->err.sqlstate, expected_sqlstate); \
    } while (0)

keyed_runner table_run_program;

uint32_t fragment_of(const struct world *world, int64_t key);
/* The nth key, from 0, whose row is in the cluster until it is moved. */
int64_t key_in_cluster(const struct world *world, uint32_t cluster, uint32_t nth);

void client_begin(struct client *client, enum isolation isolation);
/* Commits if rc is 0, and aborts otherwise. Returns how it ended. */
int client_end(struct client *client, int rc);
/* Runs one statement. table is NULL if name is. */
int client_run(struct client *client, const char *name,
               int (*statement)(struct client *client, const struct table_def *table,
                                void *argument),
               void *argument);

/* A name that starts with "replicated" makes such a table. */
int table_define(struct client *client, const char *name);
int table_drop(struct client *client, const char *name);
int table_lock(struct client *client, const char *name, enum lock_mode mode);
/* Adds these keys, each with the value, as segments. */
int table_load(struct client *client, const char *name, int64_t first, uint32_t count,
               int64_t value);

/* By the keyed path. */
int table_get(struct client *client, const char *name, int64_t key, int64_t *value);
int table_set(struct client *client, const char *name, int64_t key, int64_t value);
/* A missing row counts as 0. Fails if the sum overflows. */
int table_add(struct client *client, const char *name, int64_t key, int64_t amount);

/* One batch, for count keys from first. *done counts those whose outcome is ROW_DONE. */
struct table_batch {
    enum row_action action;
    int64_t first, value;
    uint32_t count;
    bool never_waits;
    uint32_t done;
};

int table_write(struct client *client, const char *name, struct table_batch *batch);

/* Reads keys at one snapshot, of the clusters that hold them, on any module that it names. */
struct table_scan {
    int64_t first;
    uint32_t count;
    bool reads_latest;
    int64_t values[TABLE_SCAN_MAX];
};

int table_scan(struct client *client, const char *name, struct table_scan *scan);

/* Adds to the rows that these keys have, as a scanning UPDATE does: it reads, writes, and is redone
 * if a row has changed between. */
struct table_update {
    int64_t first, amount;
    uint32_t count;
};

int table_update_all(struct client *client, const char *name, struct table_update *terms);
int table_update(struct client *client, const char *name, int64_t key, int64_t amount);

/* For the test itself: each is a transaction that must succeed. */
struct client *connect_and_create(struct world *world, uint32_t module, const char *name);
int64_t committed_value(struct client *client, const char *name, int64_t key);
void commit_value(struct client *client, const char *name, int64_t key, int64_t value);

/* Bodies for client_start, which take a struct increment. The second is a whole transaction. */
struct increment {
    const char *name;
    int64_t keys[2];
    uint32_t count;
};

int increment_keys(struct client *client);
int commit_increments(struct client *client);
