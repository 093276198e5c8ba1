/* CREATE SEQUENCE and ALTER SEQUENCE. engine/write/sequence.h gives out the values. */
#include <inttypes.h>

#include "engine/write/sequence.h"
#include "sql/access/statements.h"
#include "sql/ddl/edit.h"
#include "sql/ddl/options.h"

enum option {
    AS,
    INCREMENT,
    MINIMUM,
    MAXIMUM,
    START,
    RESTART,
    CACHE,
    CYCLE,
    OWNED_BY,
    NAME,
    OPTION_COUNT
};

static const char *const option_names[OPTION_COUNT] = {
    "as",      "increment", "minvalue", "maxvalue", "start",
    "restart", "cache",     "cycle",    "owned_by", "sequence_name"};

/* Each is NULL unless it was given. */
struct options {
    const PgQuery__DefElem *given[OPTION_COUNT];
};

static int sort_options(PgQuery__Node *const *list, size_t count, struct options *out,
                        struct error *err) {
    *out = (struct options){0};
    for (size_t i = 0; i < count; i++) {
        const PgQuery__DefElem *option = list[i]->def_elem;
        for (size_t k = 0; k < OPTION_COUNT; k++) {
            if (strcmp(option->defname, option_names[k]) != 0)
                continue;
            if (out->given[k])
                return FAIL_AT(err, option->location, SQLSTATE_SYNTAX_ERROR,
                               "conflicting or redundant options");
            out->given[k] = option;
        }
    }
    return 0;
}

/* An option with no value, as in NO MINVALUE, means the usual one; so does none in a new sequence.
 */
static int read_number(const PgQuery__DefElem *option, bool is_new, int64_t usual,
                       struct arena *arena, int64_t *field, struct error *err) {
    if (option && option->arg)
        return option_integer(option, arena, field, err);
    if (option || is_new)
        *field = usual;
    return 0;
}

/* A bound that was the old type's becomes the new type's. */
static int change_type(struct sequence_def *sequence, enum type_id type, struct error *err) {
    if (!type_is_integer(type))
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "sequence type must be smallint, integer, or bigint");
    if (sequence->max == integer_type_max(sequence->type))
        sequence->max = integer_type_max(type);
    if (sequence->min == -integer_type_max(sequence->type) - 1)
        sequence->min = -integer_type_max(type) - 1;
    sequence->type = type;
    return 0;
}

static int check_in_bounds(const struct sequence_def *sequence, const char *what, int64_t value,
                           struct error *err) {
    bool is_low = value < sequence->min;
    if (!is_low && value <= sequence->max)
        return 0;
    return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                "%s value (%" PRId64 ") cannot be %s (%" PRId64 ")", what, value,
                is_low ? "less than MINVALUE" : "greater than MAXVALUE",
                is_low ? sequence->min : sequence->max);
}

static int check_numbers(const struct sequence_def *sequence, struct error *err) {
    bool max_fits = integer_fits_type(sequence->max, sequence->type);
    if (sequence->increment == 0)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "INCREMENT must not be zero");
    if (!max_fits || !integer_fits_type(sequence->min, sequence->type))
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "%s (%" PRId64 ") is out of range for sequence data type %s",
                    max_fits ? "MINVALUE" : "MAXVALUE", max_fits ? sequence->min : sequence->max,
                    type_info(sequence->type)->name);
    if (sequence->min >= sequence->max)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "MINVALUE (%" PRId64 ") must be less than MAXVALUE (%" PRId64 ")",
                    sequence->min, sequence->max);
    if (sequence->cache <= 0)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "CACHE (%" PRId64 ") must be greater than zero", sequence->cache);
    return check_in_bounds(sequence, "START", sequence->start, err);
}

static int read_numbers(const struct options *options, bool is_new, struct arena *arena,
                        struct sequence_def *sequence, struct error *err) {
    const PgQuery__DefElem *const *given = options->given;
    if (given[AS]) {
        struct type type;
        PROPAGATE(bind_type_name(given[AS]->arg->type_name, &type, err));
        PROPAGATE(change_type(sequence, type.id, err));
    }
    PROPAGATE(read_number(given[INCREMENT], is_new, 1, arena, &sequence->increment, err));
    bool rises = sequence->increment > 0;
    int64_t greatest = integer_type_max(sequence->type);
    PROPAGATE(
        read_number(given[MINIMUM], is_new, rises ? 1 : -greatest - 1, arena, &sequence->min, err));
    PROPAGATE(
        read_number(given[MAXIMUM], is_new, rises ? greatest : -1, arena, &sequence->max, err));
    PROPAGATE(read_number(given[START], is_new, rises ? sequence->min : sequence->max, arena,
                          &sequence->start, err));
    PROPAGATE(read_number(given[CACHE], is_new, 1, arena, &sequence->cache, err));
    if (given[CYCLE])
        PROPAGATE(option_boolean(given[CYCLE], arena, &sequence->cycles, err));
    return check_numbers(sequence, err);
}

static int read_owner(struct ddl *ddl, const PgQuery__List *parts, struct table_def *sequence,
                      struct error *err) {
    const struct table_def *table = ddl_table(ddl, sequence->sequence.owner_table);
    if (table && table->columns.items[sequence->sequence.owner_column].identity &&
        table->columns.items[sequence->sequence.owner_column].sequence_id == sequence->id)
        return FAIL(err, SQLSTATE_UNSUPPORTED, "cannot change ownership of identity sequence");
    const char *column = node_string(parts->items[parts->n_items - 1]);
    sequence->sequence.owner_table = 0;
    if (parts->n_items == 1 && strcmp(column, "none") == 0)
        return 0;
    PgQuery__RangeVar name;
    PROPAGATE(relation_read_name(parts->items, parts->n_items - 1, &name, err));
    PROPAGATE(relation_find_table(ddl, &name, &table, err));
    if (table->owner_id != sequence->owner_id)
        return FAIL(err, SQLSTATE_WRONG_STATE,
                    "sequence must have same owner as table it is linked to");
    if (table->schema_id != sequence->schema_id)
        return FAIL(err, SQLSTATE_WRONG_STATE,
                    "sequence must be in same schema as table it is linked to");
    PROPAGATE(relation_find_column(table, column, &sequence->sequence.owner_column, err));
    sequence->sequence.owner_table = table->id;
    return txn_lock_table(ddl->txn, table, LOCK_INTENT_SHARED, err);
}

/* With a new store, so that a rollback brings back the old position. */
static int put_restarted(struct ddl *ddl, struct table_def *sequence, int64_t next,
                         struct error *err) {
    PROPAGATE(check_in_bounds(&sequence->sequence, "RESTART", next, err));
    PROPAGATE(ddl_new_id(ddl, &sequence->store_id, err));
    PROPAGATE(txn_put_table(ddl->txn, sequence, err));
    return sequence_begin(&ddl->context->write, sequence, next, err);
}

static int apply_options(struct ddl *ddl, struct table_def *sequence, PgQuery__Node *const *list,
                         size_t count, struct error *err) {
    bool is_new = sequence->store_id == 0;
    struct options options;
    PROPAGATE(sort_options(list, count, &options, err));
    PROPAGATE(read_numbers(&options, is_new, ddl->arena, &sequence->sequence, err));
    if (options.given[OWNED_BY])
        PROPAGATE(read_owner(ddl, options.given[OWNED_BY]->arg->list, sequence, err));
    if (!is_new && !options.given[RESTART])
        return txn_put_table(ddl->txn, sequence, err);
    int64_t next = 0;
    PROPAGATE(read_number(options.given[RESTART], true, sequence->sequence.start, ddl->arena, &next,
                          err));
    return put_restarted(ddl, sequence, next, err);
}

int sequence_create(struct ddl *ddl, struct table_def *sequence, PgQuery__Node *const *options,
                    size_t count, struct error *err) {
    sequence_define_row(sequence, ddl->arena);
    return apply_options(ddl, sequence, options, count, err);
}

int sequence_alter(struct ddl *ddl, uint64_t id, PgQuery__Node *const *options, size_t count,
                   struct error *err) {
    struct edit edit;
    PROPAGATE(edit_begin(ddl, id, &edit, err));
    return apply_options(ddl, edit.table, options, count, err);
}

int sequence_restart(struct ddl *ddl, uint64_t id, struct error *err) {
    struct edit edit;
    PROPAGATE(edit_begin(ddl, id, &edit, err));
    return put_restarted(ddl, edit.table, edit.table->sequence.start, err);
}

int sequence_set_type(struct ddl *ddl, uint64_t id, enum type_id type, struct error *err) {
    struct edit edit;
    PROPAGATE(edit_begin(ddl, id, &edit, err));
    PROPAGATE(change_type(&edit.table->sequence, type, err));
    PROPAGATE(check_numbers(&edit.table->sequence, err));
    return edit_finish(&edit, err);
}

struct id_list sequences_owned_by(const struct ddl *ddl, uint64_t table_id, int column) {
    const struct catalog *catalog = txn_catalog(ddl->txn);
    struct id_list ids = {0};
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct sequence_def *sequence = &catalog_at(catalog, i)->sequence;
        if (sequence->owner_table == table_id &&
            (column < 0 || sequence->owner_column == (uint32_t)column))
            ARRAY_PUSH(ddl->arena, &ids, (uint32_t)catalog_at(catalog, i)->id);
    }
    return ids;
}

int ddl_create_sequence(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__CreateSeqStmt *create = statement->create_seq_stmt;
    struct table_def *sequence;
    PROPAGATE(relation_start(ddl, create->sequence, TABLE_SEQUENCE, create->if_not_exists,
                             &sequence, err));
    if (!sequence)
        return 0;
    sequence->sequence.type = TYPE_INT8;
    return sequence_create(ddl, sequence, create->options, create->n_options, err);
}

int ddl_alter_sequence(struct ddl *ddl, const PgQuery__Node *statement, struct error *err) {
    const PgQuery__AlterSeqStmt *alter = statement->alter_seq_stmt;
    struct relation found;
    PROPAGATE(relation_find_altered(ddl, alter->sequence, OBJECT_TYPE(SEQUENCE), alter->missing_ok,
                                    &found, err));
    return found.table ? sequence_alter(ddl, found.table->id, alter->options, alter->n_options, err)
                       : 0;
}
