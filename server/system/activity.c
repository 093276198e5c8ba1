/* omega.locks and omega.transactions: what every coordinator holds at this moment. */
#include "server/system/cells.h"
#include "server/system/system.h"
#include "sql/access/access.h"

static const struct view_column locks_columns[] = {
    {"cluster", TYPE_INT4},    {"transaction_id", TYPE_INT8}, {"kind", TYPE_TEXT},
    {"table_name", TYPE_TEXT}, {"fragment", TYPE_INT4},       {"key", TYPE_TEXT},
    {"mode", TYPE_TEXT},       {"granted", TYPE_BOOL},
};

static bool is_kind(const struct lock_info *lock, const char *kind) {
    return strcmp(lock->kind, kind) == 0;
}

/* A name as it is, an advisory key in decimal, and a row's key as its stored bytes. */
static struct value key_cell(const struct lock_info *lock, struct arena *arena) {
    struct buffer text = {0};
    if (is_kind(lock, "name"))
        buffer_put(&text, lock->key.data, lock->key.size);
    else if (is_kind(lock, "advisory"))
        buffer_format(&text, "%lld", (long long)lock->object);
    else
        for (size_t i = 0; i < lock->key.size; i++)
            buffer_format(&text, "%02x", lock->key.data[i]);
    struct value cell = text.size > 0 ? text_cell(buffer_terminate(&text), arena) : NULL_VALUE;
    buffer_release(&text);
    return cell;
}

static int fill_locks(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    struct arena *arena = &connection->arena;
    struct txn_activity activity = {0};
    PROPAGATE(txn_activity(connection->txn, arena, &activity, err));
    const struct catalog *catalog = NULL;
    PROPAGATE(connection_fresh_catalog(connection, &catalog, err));
    uint64_t role = (uint64_t)connection_role(connection)->number;
    ARRAY_FOR_EACH (lock, &activity.locks) {
        bool has_fragment = is_kind(lock, "fragment") || is_kind(lock, "key");
        const struct table_def *table =
            has_fragment || is_kind(lock, "table") ? catalog_table(catalog, lock->object) : NULL;
        bool shows_key =
            !is_kind(lock, "key") || (table ? access_rights(catalog, role, table) & RIGHT_SELECT
                                            : access_is_administrator(catalog, role));
        struct value row[] = {
            integer_cell(lock->cluster),
            integer_cell((int64_t)lock->txn_id),
            text_cell(lock->kind, arena),
            table ? text_cell(table->name, arena) : NULL_VALUE,
            has_fragment ? integer_cell((int32_t)lock->fragment) : NULL_VALUE,
            shows_key ? key_cell(lock, arena) : NULL_VALUE,
            text_cell(lock->mode, arena),
            integer_cell(lock->is_granted),
        };
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

const struct system_view locks_view = {"omega", "locks", VIEW_COLUMNS(locks_columns),
                                       .fill = fill_locks};

static const struct view_column transactions_columns[] = {
    {"cluster", TYPE_INT4},      {"transaction_id", TYPE_INT8}, {"gateway", TYPE_TEXT},
    {"state", TYPE_TEXT},        {"age_us", TYPE_INT8},         {"locks", TYPE_INT8},
    {"rows_written", TYPE_INT8},
};

static int fill_transactions(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    const struct module_parts *parts = connection->parts;
    struct arena *arena = &connection->arena;
    struct txn_activity activity = {0};
    PROPAGATE(txn_activity(connection->txn, arena, &activity, err));
    ARRAY_FOR_EACH (transaction, &activity.transactions) {
        bool has_gateway = transaction->gateway < parts->config->modules.count;
        struct value row[] = {
            integer_cell(transaction->cluster),
            integer_cell((int64_t)transaction->txn_id),
            has_gateway ? text_cell(module_name(parts, transaction->gateway), arena) : NULL_VALUE,
            text_cell(transaction->state, arena),
            integer_cell(transaction->age_us),
            integer_cell(transaction->lock_count),
            integer_cell(transaction->rows_written),
        };
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

const struct system_view transactions_view = {
    "omega", "transactions", VIEW_COLUMNS(transactions_columns), .fill = fill_transactions};
