/* Requests that name rows by key: batches, the keyed path and request ids. */
#include "txn/coordinator/request.h"
#include "txn/log/request_ids.h"

/* Finds the transaction's own version, or else the one that was committed by this timestamp. */
static int find_row(struct request *request, const struct row_key *key, uint64_t timestamp,
                    struct found_row *out, struct error *err) {
    const struct change *own =
        request->participant ? write_set_find(&request->participant->writes, key) : NULL;
    if (own) {
        *out = (struct found_row){.row = own->body};
        return 0;
    }
    struct read_point point = {timestamp, READ_NEWEST, request->header.txn_id};
    PROPAGATE(store_lookup(request->coordinator->service->parts.store, key, &point,
                           &request->completion, out, err));
    return out->is_parked ? request_await_completion(request) : 0;
}

/* An empty row deletes. */
static void put_row(struct request *request, const struct row_key *key, struct bytes row) {
    struct participant *participant = request->participant;
    struct change change = {
        CHANGE_ROW, request->header.step, key->store_id, key->fragment, key->key, row};
    write_set_add(&participant->writes, &change);
    participant->has_written = true;
    participant->rows_written++;
}

static struct row_key read_key(const struct request *request, uint64_t store_id,
                               struct reader *in) {
    struct row_key key = {.store_id = store_id};
    key.fragment = reader_below(in, request->coordinator->service->parts.map->fragment_count);
    key.key = reader_bytes(in);
    return key;
}

/* Below the horizon the store no longer knows when a key was changed. */
static int check_horizon(const struct request *request, uint64_t timestamp, struct error *err) {
    if (timestamp == 0 || timestamp >= store_horizon(request->coordinator->service->parts.store))
        return 0;
    return FAIL(err, SQLSTATE_SNAPSHOT_TOO_OLD, "snapshot too old");
}

static int fail_changed(const struct found_row *found, struct error *err) {
    return FAIL(err, SQLSTATE_SERIALIZATION_FAILURE,
                "could not serialize access due to concurrent %s",
                found->row.size > 0 ? "update" : "delete");
}

/* Batches */

#define SMALL_REPLY_SIZE (1 << 20)
/* Its buffer doubles, and is copied on the way to the gateway. */
#define COPIES_OF_REPLY 6

struct batch_terms {
    struct table_use table;
    uint64_t timestamp; /* Of the snapshot in which the rows were read, or 0. */
    uint8_t flags;
    struct claim *table_claim;
};

/* A key's lock has four of the modes, which conflict as PostgreSQL's row locks do. */
static const enum lock_mode key_modes[ROW_ACTION_COUNT] = {
    [ROW_INSERT] = LOCK_EXCLUSIVE,   [ROW_REPLACE] = LOCK_SHARED_INTENT_EXCLUSIVE,
    [ROW_DELETE] = LOCK_EXCLUSIVE,   [ROW_LOCK_EXCLUSIVE] = LOCK_EXCLUSIVE,
    [ROW_LOCK_SHARED] = LOCK_SHARED, [ROW_LOCK_KEY_SHARED] = LOCK_INTENT_SHARED,
};

static enum row_outcome judge(enum row_action action, const struct found_row *found,
                              uint64_t timestamp) {
    if (action == ROW_APPEND)
        return ROW_DONE;
    if (action == ROW_INSERT)
        return found->row.size > 0 ? ROW_DUPLICATE : ROW_DONE;
    if (action == ROW_LOCK_KEY_SHARED && found->row.size > 0)
        return ROW_DONE;
    if (timestamp != 0 && found->timestamp > timestamp)
        return ROW_CHANGED;
    return found->row.size > 0 ? ROW_DONE : ROW_ABSENT;
}

static int reply_with_row(struct request *request, struct bytes row, struct error *err) {
    size_t size = request->reply.size + row.size;
    if (size > MAX(request->reply.capacity, SMALL_REPLY_SIZE))
        PROPAGATE(budget_check_room(request->coordinator->service->parts.budget,
                                    COPIES_OF_REPLY * size, err));
    buffer_bytes(&request->reply, row.data, row.size);
    return 0;
}

static int serve_operation(struct request *request, const struct batch_terms *terms,
                           struct reader *in, struct error *err) {
    enum row_action action = reader_below(in, ROW_ACTION_COUNT);
    struct row_key key = read_key(request, terms->table.store_id, in);
    struct bytes row = reader_bytes(in);
    if (in->failed)
        return protocol_check(in, err);
    struct found_row found = {0};
    if (action != ROW_APPEND) {
        bool waits = !(terms->flags & ROWS_NEVER_WAIT);
        PROPAGATE(
            request_lock_key(request, terms->table_claim, &key, key_modes[action], waits, err));
        PROPAGATE(find_row(request, &key, READ_NEWEST, &found, err));
    }
    if (action <= ROW_DELETE && row.size > 0)
        PROPAGATE(service_check_room(request->coordinator->service, err));
    enum row_outcome outcome = judge(action, &found, terms->timestamp);
    if (outcome == ROW_CHANGED && terms->flags & ROWS_FIRST_WRITER_WINS)
        return fail_changed(&found, err);
    buffer_u8(&request->reply, (uint8_t)outcome);
    if (terms->flags & ROWS_WANT_LATEST)
        PROPAGATE(reply_with_row(request, found.row, err));
    if (outcome == ROW_DONE && action <= ROW_DELETE)
        put_row(request, &key, row);
    return 0;
}

int serve_rows(struct request *request, struct reader *in, struct error *err) {
    struct batch_terms terms;
    terms.table = table_use_decode(in);
    terms.timestamp = reader_varint(in);
    terms.flags = reader_u8(in);
    if (in->failed)
        return protocol_check(in, err);
    enum lock_mode mode =
        terms.flags & ROWS_ONLY_SHARE ? LOCK_INTENT_SHARED : LOCK_INTENT_EXCLUSIVE;
    PROPAGATE(request_lock_table(request, &terms.table, mode, !(terms.flags & ROWS_NEVER_WAIT),
                                 &terms.table_claim, err));
    PROPAGATE(check_horizon(request, terms.timestamp, err));
    if (request_begins(request, STEP_BEGUN))
        request->rest = *in;
    while (request->rest.left > 0) {
        struct reader next = request->rest;
        PROPAGATE(serve_operation(request, &terms, &next, err));
        request->rest = next;
    }
    return 0;
}

/* The keyed path */

struct keyed_terms {
    struct bytes encoded_table;
    struct table_use table;
    enum keyed_kind kind;
    uint64_t timestamp; /* Of the transaction's snapshot, or 0. */
    struct row_key key;
    struct bytes program;
    bool wants_new_row;
    struct claim *table_claim;
};

static int find_keyed_row(struct request *request, const struct keyed_terms *terms,
                          uint64_t timestamp, struct found_row *found, struct error *err) {
    PROPAGATE(request_await_room(request, request->wide_row_size));
    PROPAGATE(find_row(request, &terms->key, timestamp, found, err));
    return request_await_room(request, found->row.size);
}

static int read_keyed_row(struct request *request, const struct keyed_terms *terms,
                          struct found_row *found, struct error *err) {
    /* Nobody else can have changed a row that the transaction has. */
    if (request->participant && write_set_find(&request->participant->writes, &terms->key)) {
        PROPAGATE(request_check_table(request, &terms->table, err));
    } else {
        struct read_order order = {.timestamp = terms->timestamp, .tables = terms->encoded_table};
        PROPAGATE(request_read_point(request, &order, terms->timestamp == 0, err));
    }
    return find_keyed_row(request, terms, request->point.timestamp, found, err);
}

static int lock_keyed_row(struct request *request, struct keyed_terms *terms,
                          struct found_row *found, struct error *err) {
    bool shares = terms->kind == KEYED_LOCK_SHARED;
    PROPAGATE(request_lock_table(request, &terms->table,
                                 shares ? LOCK_INTENT_SHARED : LOCK_INTENT_EXCLUSIVE, true,
                                 &terms->table_claim, err));
    if (terms->kind == KEYED_APPEND)
        return 0;
    enum row_action action = shares                    ? ROW_LOCK_SHARED
                             : terms->program.size > 0 ? ROW_REPLACE
                                                       : ROW_LOCK_EXCLUSIVE;
    PROPAGATE(
        request_lock_key(request, terms->table_claim, &terms->key, key_modes[action], true, err));
    PROPAGATE(check_horizon(request, terms->timestamp, err));
    PROPAGATE(find_keyed_row(request, terms, READ_NEWEST, found, err));
    if (terms->timestamp != 0 && found->timestamp > terms->timestamp)
        return fail_changed(found, err);
    return 0;
}

/* The reply is the change, whether there was a row, the new row if asked for, then the program's.
 */
static int run_program(struct request *request, const struct keyed_terms *terms, struct bytes row,
                       struct error *err) {
    struct coordinator *coordinator = request->coordinator;
    struct txn_service *service = coordinator->service;
    struct keyed_effect effect = {KEYED_KEEP, &coordinator->keyed_row, &coordinator->keyed_reply};
    effect.row->size = 0;
    effect.reply->size = 0;
    if (row.size == 0)
        row.data = NULL;
    if (terms->program.size > 0) {
        PROPAGATE(service->run_keyed(service->keyed_context, terms->program, row, &effect, err));
        PROPAGATE(buffer_check(effect.row, err));
        PROPAGATE(buffer_check(effect.reply, err));
    }
    if (effect.change != KEYED_KEEP && terms->kind != KEYED_WRITE && terms->kind != KEYED_APPEND)
        return FAIL(err, SQLSTATE_INTERNAL, "a keyed read tried to change its row");
    if (effect.change == KEYED_PUT)
        PROPAGATE(service_check_room(service, err));
    if (effect.change == KEYED_DELETE)
        PROPAGATE(request_lock_key(request, terms->table_claim, &terms->key, key_modes[ROW_DELETE],
                                   true, err));
    struct bytes new_row = effect.change == KEYED_PUT ? buffer_view(effect.row) : (struct bytes){0};
    struct bytes reply = terms->program.size > 0 ? buffer_view(effect.reply) : row;
    buffer_u8(&request->reply, effect.change != KEYED_KEEP);
    buffer_u8(&request->reply, row.size > 0);
    buffer_bytes(&request->reply, new_row.data, terms->wants_new_row ? new_row.size : 0);
    buffer_put(&request->reply, reply.data, reply.size);
    if (effect.change != KEYED_KEEP)
        put_row(request, &terms->key, new_row);
    buffer_recycle(effect.row);
    buffer_recycle(effect.reply);
    return 0;
}

int serve_keyed(struct request *request, struct reader *in, struct error *err) {
    struct keyed_terms terms = {.encoded_table = {in->next, in->left}};
    terms.table = table_use_decode(in);
    terms.encoded_table.size -= in->left;
    terms.kind = reader_below(in, KEYED_KIND_COUNT);
    terms.timestamp = reader_varint(in);
    terms.key = read_key(request, terms.table.store_id, in);
    terms.program = reader_bytes(in);
    terms.wants_new_row = reader_u8(in);
    in->failed |= terms.kind != KEYED_READ && !request->participant;
    PROPAGATE(protocol_check(in, err));
    struct found_row found = {0};
    PROPAGATE(terms.kind == KEYED_READ ? read_keyed_row(request, &terms, &found, err)
                                       : lock_keyed_row(request, &terms, &found, err));
    return run_program(request, &terms, found.row, err);
}

/* Request ids */

int request_renew_generation(struct request *request) {
    const struct txn_service *service = request->coordinator->service;
    const struct ledger *ledger = service->ledger;
    uint64_t wall_us = (uint64_t)io_wall_us(service->parts.io);
    if (ledger->request_generation > 0 &&
        wall_us < ledger->request_generation_wall_us + REQUEST_GENERATION_US)
        return 0;
    struct buffer entry = {0};
    buffer_varint(&entry, ledger->request_generation + 1);
    buffer_varint(&entry, wall_us);
    return request_append(request, ENTRY_REQUEST_GENERATION, &entry, NULL);
}

static int find_request_id(struct request *request, struct row_key key, bool *is_done,
                           struct error *err) {
    uint64_t newest = request->coordinator->service->ledger->request_generation;
    *is_done = false;
    for (uint64_t age = 0; age < MIN(newest, REQUEST_GENERATIONS_KEPT) && !*is_done; age++) {
        struct found_row found;
        key.store_id = request_ids_table(newest - age);
        PROPAGATE(find_row(request, &key, READ_NEWEST, &found, err));
        *is_done = found.row.size > 0;
    }
    return 0;
}

/* The row is written at the commit, where no undo can take it back. */
int serve_claim(struct request *request, struct reader *in, struct error *err) {
    struct participant *participant = request->participant;
    struct row_key key = read_key(request, 0, in);
    struct bytes row = reader_bytes(in);
    PROPAGATE(protocol_check(in, err));
    PROPAGATE(request_hold_map(request, err));
    struct lock_name name = {LOCK_ON_KEY, TABLE_ID_REQUESTS, key.fragment, key.key};
    struct claim *claim;
    if (rule_holds(request->coordinator->service, RULE_REQUEST_IDS_ARE_LOCKED))
        PROPAGATE(request_lock(request, &name, LOCK_EXCLUSIVE, true, &claim, err));
    PROPAGATE(request_renew_generation(request));
    bool is_done;
    PROPAGATE(find_request_id(request, key, &is_done, err));
    buffer_u8(&request->reply, is_done);
    if (!is_done && row.size > 0) {
        participant->claim.size = 0;
        buffer_put(&participant->claim, request->body.data, request->body.size);
        participant->has_written = true;
    }
    return buffer_check(&participant->claim, err);
}

void request_record_id(struct request *request) {
    if (request->participant->claim.size == 0)
        return;
    struct reader in = reader_of(buffer_view(&request->participant->claim));
    uint64_t generation = request->coordinator->service->ledger->request_generation;
    struct row_key key = read_key(request, request_ids_table(generation), &in);
    put_row(request, &key, reader_bytes(&in));
}
