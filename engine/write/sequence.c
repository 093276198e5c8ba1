#include "engine/write/sequence.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/hash_table.h"
#include "engine/write/row_queue.h"
#include "txn/service.h"

/* A gateway leases this many values one at a time, and then half of what it has drawn so far. */
#define SINGLE_LEASES 32
#define MAX_LEASE_SIZE 65536
/* Beyond this many, the lease that was used least recently is forgotten. */
#define MAX_LEASES 4096
/* A failed attempt can only have left a gap. */
#define MAX_ATTEMPTS 5

enum { LAST_VALUE, SET_COUNT, IS_CALLED, ROW_ID, COLUMN_COUNT };

struct lease {
    struct hash_link by_store_id;
    struct link link;
    uint32_t users;

    pthread_mutex_t mutex; /* Guards the rest. Held while a new range is fetched. */
    uint64_t version;      /* Of the definition that the range follows. */
    int64_t set_count;
    int64_t given, end; /* The last value that was drawn, and the last of the range. */
    uint64_t left, drawn;
};

struct sequence_leases {
    pthread_mutex_t mutex;
    struct hash_table by_store_id;
    struct list by_use; /* The least recent first. */
};

struct sequence_leases *sequence_leases_create(void) {
    struct sequence_leases *leases = NEW(struct sequence_leases);
    pthread_mutex_init(&leases->mutex, NULL);
    return leases;
}

static void forget(struct sequence_leases *leases, struct lease *lease) {
    hash_table_remove(&leases->by_store_id, &lease->by_store_id);
    list_remove(&leases->by_use, &lease->link);
    pthread_mutex_destroy(&lease->mutex);
    free(lease);
}

void sequence_leases_destroy(struct sequence_leases *leases) {
    if (!leases)
        return;
    LIST_FOR_EACH (lease, &leases->by_use, struct lease, link)
        forget(leases, lease);
    hash_table_release(&leases->by_store_id);
    pthread_mutex_destroy(&leases->mutex);
    free(leases);
}

static struct lease *lease_acquire(struct sequence_leases *leases, uint64_t store_id) {
    pthread_mutex_lock(&leases->mutex);
    struct lease *lease =
        HASH_TABLE_FIND(&leases->by_store_id, store_id, struct lease, by_store_id);
    if (lease) {
        list_remove(&leases->by_use, &lease->link);
    } else {
        struct lease *oldest = LIST_FIRST(&leases->by_use, struct lease, link);
        if (leases->by_store_id.count >= MAX_LEASES && oldest->users == 0)
            forget(leases, oldest);
        lease = NEW(struct lease);
        pthread_mutex_init(&lease->mutex, NULL);
        hash_table_insert(&leases->by_store_id, &lease->by_store_id, store_id);
    }
    list_append(&leases->by_use, &lease->link);
    lease->users++;
    pthread_mutex_unlock(&leases->mutex);
    pthread_mutex_lock(&lease->mutex);
    return lease;
}

static void lease_release(struct sequence_leases *leases, struct lease *lease) {
    pthread_mutex_unlock(&lease->mutex);
    pthread_mutex_lock(&leases->mutex);
    lease->users--;
    pthread_mutex_unlock(&leases->mutex);
}

/* The row */

void sequence_define_row(struct table_def *sequence, struct arena *arena) {
    static const struct column_def columns[COLUMN_COUNT] = {
        {.name = "last_value", .type = {TYPE_INT8, NO_MODIFIER}, .not_null = true},
        {.name = "log_cnt", .type = {TYPE_INT8, NO_MODIFIER}, .not_null = true},
        {.name = "is_called", .type = {TYPE_BOOL, NO_MODIFIER}, .not_null = true},
        {.name = "omega.row_id",
         .type = {TYPE_INT8, NO_MODIFIER},
         .not_null = true,
         .is_hidden = true},
    };
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        ARRAY_PUSH(arena, &sequence->columns, columns[i]);
    ARRAY_PUSH(arena, &sequence->key, ROW_ID);
}

/* One visit to the row, in the client's own transaction. */
struct visit {
    struct write_context context;
    struct table_def table;
    struct type types[COLUMN_COUNT];
    struct row_form form;
    struct row_queue queue;
    struct value row[COLUMN_COUNT];
};

/* It locks the store and not the sequence, and assumes no version. So it never waits for DDL, which
 * may be waiting for the connection's transaction, or be that very one. */
static void visit_begin(struct visit *visit, struct sequence_client *client,
                        const struct table_def *sequence) {
    if (!client->txn)
        client->txn = txn_create(client->context->txn_service);
    *visit = (struct visit){.context = *client->context, .table = *sequence};
    visit->context.txn = client->txn;
    visit->table.id = sequence->store_id;
    visit->table.version = 0;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        visit->types[i] = sequence->columns.items[i].type;
    visit->form = (struct row_form){&visit->table, visit->types, COLUMN_COUNT, ROW_ID, true};
    visit->queue = row_queue_of(&visit->context, &visit->form);
    visit->row[ROW_ID].integer =
        row_id_of((uint32_t)(sequence->id % client->context->map->fragment_count), 0);
    txn_begin(client->txn, &(struct txn_options){0});
    txn_statement_begin(client->txn, &(struct statement_options){0});
}

static int visit_end(struct visit *visit, int rc, struct error *err) {
    row_queue_release(&visit->queue);
    txn_statement_end(visit->context.txn, rc == 0);
    if (rc == 0)
        return txn_commit(visit->context.txn, err);
    txn_abort(visit->context.txn);
    return rc;
}

static int visit_send(struct visit *visit, enum row_action action, struct error *err) {
    bool met_change = false, reads = action == ROW_LOCK_EXCLUSIVE;
    row_queue_clear(&visit->queue);
    PROPAGATE(row_queue_add(&visit->queue, action, visit->row, err));
    PROPAGATE(row_queue_send(&visit->queue, (struct send_options){.wants_rows = reads}, &met_change,
                             err));
    return reads ? row_form_decode(&visit->form, visit->queue.operations.items[0].latest,
                                   visit->row, err)
                 : 0;
}

static int visit_read(struct visit *visit, struct error *err) {
    int rc = 0;
    struct buffer key = {0}, reply = {0};
    row_form_key(&visit->form, visit->row, &key);
    struct keyed_request request = {
        .table = &visit->table,
        .fragment = row_form_fragment(&visit->form, visit->context.map, visit->row),
        .key = buffer_view(&key),
        .kind = KEYED_READ};
    TRY(buffer_check(&key, err));
    TRY(txn_keyed(visit->context.txn, &request, &reply, err));
    TRY(row_form_decode(&visit->form, buffer_view(&reply), visit->row, err));
out:
    buffer_release(&key);
    buffer_release(&reply);
    return rc;
}

typedef int row_editor(const struct table_def *sequence, struct value *row, void *context,
                       struct error *err);

static int visit_change(struct visit *visit, row_editor *edit, void *context, struct error *err) {
    PROPAGATE(visit_send(visit, ROW_LOCK_EXCLUSIVE, err));
    PROPAGATE(edit(&visit->table, visit->row, context, err));
    return visit_send(visit, ROW_REPLACE, err);
}

/* Whether the visit failed only because its row's fragment had moved, as this module now knows. */
static bool has_followed_move(struct sequence_client *client, const struct error *err) {
    struct error ignored;
    uint64_t version = txn_map(client->txn)->version;
    return error_is(err, SQLSTATE_STALE_PLAN) && txn_sync_catalog(client->txn, &ignored) == 0 &&
           txn_service_map(client->context->txn_service)->version > version;
}

static int change_row(struct sequence_client *client, const struct table_def *sequence,
                      row_editor *edit, void *context, struct error *err) {
    for (uint32_t attempt = 1;; attempt++) {
        struct visit visit;
        visit_begin(&visit, client, sequence);
        if (visit_end(&visit, visit_change(&visit, edit, context, err), err) == 0)
            return 0;
        if (!error_is(err, SQLSTATE_SERIALIZATION_FAILURE) && !has_followed_move(client, err) &&
            !error_is(err, SQLSTATE_OUTCOME_UNKNOWN))
            return -1;
        if (attempt == MAX_ATTEMPTS)
            return FAIL(err, SQLSTATE_SERIALIZATION_FAILURE, "could not reach sequence \"%s\"",
                        sequence->name);
    }
}

int sequence_begin(const struct write_context *context, const struct table_def *sequence,
                   int64_t next, struct error *err) {
    PROPAGATE(write_flush(context, err));
    struct sequence_client client = {.context = context};
    struct visit visit;
    visit_begin(&visit, &client, sequence);
    visit.row[LAST_VALUE].integer = next;
    int rc = visit_end(&visit, visit_send(&visit, ROW_APPEND, err), err);
    sequence_client_release(&client);
    if (rc != 0 && error_is(err, SQLSTATE_OUTCOME_UNKNOWN))
        return FAIL(err, SQLSTATE_SERIALIZATION_FAILURE, "could not start sequence \"%s\"",
                    sequence->name);
    return rc;
}

void sequence_client_release(struct sequence_client *client) {
    txn_destroy(client->txn);
    client->txn = NULL;
}

/* Drawing */

struct renewal {
    const struct lease *old;
    int64_t first, end, set_count;
    uint64_t count;
};

static int take_range(const struct table_def *table, struct value *row, void *context,
                      struct error *err) {
    struct renewal *renewal = context;
    const struct lease *old = renewal->old;
    const struct sequence_def *sequence = &table->sequence;
    bool rises = sequence->increment > 0;
    int128 first = row[LAST_VALUE].integer;
    /* After ALTER SEQUENCE, what is left of the old range is taken back if nothing follows it. */
    if (old->left > 0 && old->end == first && old->set_count == row[SET_COUNT].integer)
        first = old->given;
    first += row[IS_CALLED].integer ? sequence->increment : 0;
    int64_t bound = rises ? sequence->max : sequence->min;
    if ((rises ? first > bound : first < bound) && !sequence->cycles)
        return FAIL(err, SQLSTATE_SEQUENCE_EXHAUSTED,
                    "nextval: reached %s value of sequence \"%s\" (%" PRId64 ")",
                    rises ? "maximum" : "minimum", table->name, bound);
    if (first > sequence->max || first < sequence->min)
        first = rises ? sequence->min : sequence->max;

    uint64_t wanted = old->drawn < SINGLE_LEASES ? 1 : MIN(old->drawn / 2, MAX_LEASE_SIZE);
    /* Near the bound, most of what remains is left for the other gateways. */
    int128 share = (bound - first) / sequence->increment / MAX_LEASES + 1;
    renewal->count = (uint64_t)MIN(MAX(wanted, (uint64_t)sequence->cache), share);
    renewal->first = (int64_t)first;
    renewal->end = (int64_t)(first + (int128)(renewal->count - 1) * sequence->increment);
    renewal->set_count = (int64_t)row[SET_COUNT].integer;
    row[LAST_VALUE].integer = renewal->end;
    row[IS_CALLED].integer = true;
    return 0;
}

static int draw(struct sequence_client *client, const struct table_def *sequence,
                struct lease *lease, struct error *err) {
    if (lease->left > 0 && lease->version == sequence->version) {
        lease->given += sequence->sequence.increment;
        lease->left--;
    } else {
        struct renewal renewal = {.old = lease};
        int rc = change_row(client, sequence, take_range, &renewal, err);
        lease->left = 0;
        PROPAGATE(rc);
        lease->version = sequence->version;
        lease->set_count = renewal.set_count;
        lease->given = renewal.first;
        lease->end = renewal.end;
        lease->left = renewal.count - 1;
    }
    lease->drawn++;
    return 0;
}

/* Lets go of the lease meanwhile. */
static int check_lease(struct sequence_client *client, const struct table_def *sequence,
                       struct lease *lease, struct error *err) {
    struct visit visit;
    pthread_mutex_unlock(&lease->mutex);
    visit_begin(&visit, client, sequence);
    int rc = visit_end(&visit, visit_read(&visit, err), err);
    pthread_mutex_lock(&lease->mutex);
    if (rc == 0 && visit.row[SET_COUNT].integer > lease->set_count)
        lease->left = lease->drawn = 0;
    return rc;
}

int sequence_next(struct sequence_client *client, const struct table_def *sequence,
                  bool *is_checked, int64_t *out, struct error *err) {
    int rc = 0;
    struct lease *lease = lease_acquire(client->context->leases, sequence->store_id);
    if (!*is_checked && lease->left > 0)
        TRY(check_lease(client, sequence, lease, err));
    *is_checked = true;
    TRY(draw(client, sequence, lease, err));
    *out = lease->given;
out:
    lease_release(client->context->leases, lease);
    return rc;
}

static int set_position(const struct table_def *table UNUSED, struct value *row, void *context,
                        struct error *err UNUSED) {
    const struct value *wanted = context;
    row[LAST_VALUE] = wanted[LAST_VALUE];
    row[IS_CALLED] = wanted[IS_CALLED];
    row[SET_COUNT].integer++;
    return 0;
}

int sequence_set(struct sequence_client *client, const struct table_def *sequence, int64_t value,
                 bool is_called, struct error *err) {
    if (value < sequence->sequence.min || value > sequence->sequence.max)
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                    "setval: value %" PRId64 " is out of bounds for sequence \"%s\" (%" PRId64
                    "..%" PRId64 ")",
                    value, sequence->name, sequence->sequence.min, sequence->sequence.max);
    struct value wanted[COLUMN_COUNT] = {
        [LAST_VALUE].integer = value, [IS_CALLED].integer = is_called};
    struct lease *lease = lease_acquire(client->context->leases, sequence->store_id);
    lease->left = lease->drawn = 0;
    int rc = change_row(client, sequence, set_position, wanted, err);
    lease_release(client->context->leases, lease);
    return rc;
}
