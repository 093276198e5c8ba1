#include "sql/dml/sequence_user.h"

#include <stdlib.h>

#include "engine/expr/sequence_calls.h"
#include "engine/write/sequence.h"
#include "sql/access/access.h"
#include "sql/bind/sequence.h"

/* A name that the statement has used. */
struct named_sequence {
    struct text name;
    const struct table_def *sequence;
    bool is_checked;
    uint32_t
        permitted; /* A bit for each kind of call that the role was found to have the right to. */
};

struct current_value {
    uint64_t sequence_id;
    int64_t value;
};

struct sequence_user {
    struct sequence_calls calls;
    const struct dml_context *context;
    struct sequence_client client;
    struct arena arena; /* For the statement. */
    ARRAY(struct named_sequence) named;
    ARRAY(struct current_value) current_values;
    uint64_t last_id; /* Of the sequence that nextval was last called on, or 0. */
};

static void forget_names(struct sequence_user *user) {
    memset(&user->named, 0, sizeof user->named);
    arena_release(&user->arena);
}

static int look_up(struct sequence_user *user, const char *name, const struct table_def **out,
                   struct error *err) {
    struct txn *txn = user->context->write.txn;
    const struct search_path *path = &user->context->search_path;
    if (sequence_find(txn_catalog(txn), path, name, &user->arena, out, err) == 0)
        return 0;
    PROPAGATE(txn_sync_catalog(txn, err));
    return sequence_find(txn_catalog(txn), path, name, &user->arena, out, err);
}

static int find_named(struct sequence_user *user, const struct text *name,
                      struct named_sequence **out, struct error *err) {
    ARRAY_FOR_EACH (named, &user->named) {
        *out = named;
        if (text_equal(&named->name, name))
            return 0;
    }
    const char *copy = arena_format(&user->arena, "%.*s", (int)name->size, text_data(name));
    const struct table_def *sequence;
    PROPAGATE(look_up(user, copy, &sequence, err));
    ARRAY_PUSH(
        &user->arena, &user->named,
        {.name = text_of(copy, name->size), .sequence = table_def_copy(sequence, &user->arena)});
    *out = &user->named.items[user->named.count - 1];
    return 0;
}

static struct current_value *find_current(const struct sequence_user *user, uint64_t sequence_id) {
    ARRAY_FOR_EACH (current, &user->current_values)
        if (current->sequence_id == sequence_id)
            return current;
    return NULL;
}

static void set_current(struct sequence_user *user, uint64_t sequence_id, int64_t value) {
    struct current_value *current = find_current(user, sequence_id);
    if (current)
        current->value = value;
    else
        ARRAY_PUSH(NULL, &user->current_values, {sequence_id, value});
}

/* sequence is NULL for lastval. */
static int give_current(const struct sequence_user *user, const struct table_def *sequence,
                        const struct call *call) {
    const struct current_value *current =
        find_current(user, sequence ? sequence->id : user->last_id);
    if (!current && !sequence)
        return FAIL(call->err, SQLSTATE_WRONG_STATE, "lastval is not yet defined in this session");
    if (!current)
        return FAIL(call->err, SQLSTATE_WRONG_STATE,
                    "currval of sequence \"%s\" is not yet defined in this session",
                    sequence->name);
    call->result->integer = current->value;
    return 0;
}

static int move_sequence(struct sequence_user *user, enum sequence_call kind,
                         struct named_sequence *named, const struct call *call) {
    const struct table_def *sequence = named->sequence;
    bool is_called = call->function->argument_count < 3 || call->arguments[2].integer;
    int64_t value;
    if (txn_options(user->context->write.txn)->is_read_only && !sequence->is_temporary)
        return FAIL(call->err, SQLSTATE_READ_ONLY_TRANSACTION,
                    "cannot execute %s() in a read-only transaction", call->function->name);
    if (kind == SEQUENCE_NEXT) {
        PROPAGATE(sequence_next(&user->client, sequence, &named->is_checked, &value, call->err));
        user->last_id = sequence->id;
    } else {
        value = (int64_t)call->arguments[1].integer;
        PROPAGATE(sequence_set(&user->client, sequence, value, is_called, call->err));
    }
    if (is_called)
        set_current(user, sequence->id, value);
    call->result->integer = value;
    return 0;
}

static int check_rights(const struct sequence_user *user, enum sequence_call kind, uint64_t id,
                        struct error *err) {
    const struct catalog *catalog = txn_catalog(user->context->write.txn);
    uint64_t role = user->context->search_path.role_id;
    const struct table_def *sequence = catalog_table(catalog, id);
    if (!sequence)
        return FAIL(err, SQLSTATE_STALE_PLAN, "a sequence was dropped during the statement");
    /* An identity column needs no grant on its sequence. */
    const struct table_def *table = catalog_table(catalog, sequence->sequence.owner_table);
    if (kind == SEQUENCE_NEXT && table &&
        table->columns.items[sequence->sequence.owner_column].identity &&
        access_rights(catalog, role, table) & (RIGHT_INSERT | RIGHT_UPDATE))
        return 0;
    return access_require(catalog, role, sequence,
                          kind == SEQUENCE_NEXT      ? RIGHT_USAGE | RIGHT_UPDATE
                          : kind == SEQUENCE_CURRENT ? RIGHT_USAGE | RIGHT_SELECT
                                                     : RIGHT_UPDATE,
                          err);
}

static int permit(struct sequence_user *user, enum sequence_call kind, struct named_sequence *named,
                  struct error *err) {
    if (user->context->search_path.role_id == ADMINISTRATOR_ID || named->permitted >> kind & 1)
        return 0;
    if (check_rights(user, kind, named->sequence->id, err) != 0) {
        PROPAGATE(txn_sync_catalog(user->context->write.txn, err));
        PROPAGATE(check_rights(user, kind, named->sequence->id, err));
    }
    named->permitted |= 1U << kind;
    return 0;
}

static int run_call(struct sequence_calls *calls, enum sequence_call kind,
                    const struct call *call) {
    struct sequence_user *user = CONTAINER_OF(calls, struct sequence_user, calls);
    struct named_sequence *named;
    if (kind == SEQUENCE_LAST)
        return give_current(user, NULL, call);
    PROPAGATE(find_named(user, &call->arguments[0].text, &named, call->err));
    PROPAGATE(permit(user, kind, named, call->err));
    if (kind == SEQUENCE_CURRENT)
        return give_current(user, named->sequence, call);
    int rc = move_sequence(user, kind, named, call);
    if (rc != 0) /* The definition may be stale. */
        forget_names(user);
    return rc;
}

struct sequence_user *sequence_user_create(const struct dml_context *context) {
    struct sequence_user *user = NEW(struct sequence_user);
    user->calls.run = run_call;
    user->context = context;
    user->client.context = &context->write;
    return user;
}

void sequence_user_destroy(struct sequence_user *user) {
    if (!user)
        return;
    sequence_calls_install(NULL);
    sequence_client_release(&user->client);
    arena_release(&user->arena);
    free(user->current_values.items);
    free(user);
}

void sequence_user_begin_statement(struct sequence_user *user) {
    sequence_calls_install(&user->calls);
    if (user->named.count > 0)
        forget_names(user);
}

void sequence_user_forget(struct sequence_user *user) {
    user->current_values.count = 0;
}
