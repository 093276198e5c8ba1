/* Requests about whole tables: their definitions, their segments, and new ids for both. */
#include "txn/coordinator/request.h"

/* Each cluster gives out its own range of ID_DATA. */
#define IDS_PER_CLUSTER ((uint64_t)1 << 44)

int request_check_table(const struct request *request, const struct table_use *table,
                        struct error *err) {
    if (table->version == 0)
        return 0;
    struct catalog *catalog = store_catalog(request->coordinator->service->parts.store);
    const struct table_def *committed = catalog_table(catalog, table->table_id);
    bool is_current = committed && committed->version == table->version;
    catalog_release(catalog);
    if (is_current)
        return 0;
    return FAIL(err, SQLSTATE_STALE_PLAN, "a table was changed or dropped during the statement");
}

static void add_change(struct request *request, enum change_kind kind, uint64_t object,
                       struct bytes body) {
    struct change change = {
        .kind = kind, .step = request->header.step, .object = object, .body = body};
    write_set_add(&request->participant->writes, &change);
    request->participant->has_written = true;
}

static int lock_name(struct request *request, const struct table_def *table, struct error *err) {
    struct lock_name lock = {.kind = LOCK_ON_NAME,
                             .object = table->schema_id,
                             .key = {(const uint8_t *)table->name, strlen(table->name)}};
    struct claim *claim;
    return request_lock(request, &lock, LOCK_EXCLUSIVE, true, &claim, err);
}

/* The old name is locked too, so that whoever wants it next waits to learn whether it is free. */
static int lock_names(struct request *request, uint64_t table_id, const struct table_def *new_table,
                      struct error *err) {
    int rc = 0;
    struct catalog *catalog = store_catalog(request->coordinator->service->parts.store);
    const struct table_def *old_table = catalog_table(catalog, table_id);
    if (old_table)
        TRY(lock_name(request, old_table, err));
    if (new_table)
        TRY(lock_name(request, new_table, err));
    const struct table_def *holder =
        new_table ? catalog_find(catalog, new_table->schema_id, new_table->name) : NULL;
    buffer_varint(&request->reply, holder ? holder->id : 0);
out:
    catalog_release(catalog);
    return rc;
}

int serve_define(struct request *request, struct reader *in, struct error *err) {
    struct table_use table = table_use_decode(in);
    struct bytes definition = {in->next, in->left};
    const struct table_def *new_table = in->left > 0 ? table_def_decode(in, &request->arena) : NULL;
    PROPAGATE(protocol_check(in, err));
    struct claim *claim;
    PROPAGATE(request_lock_table(request, &table, LOCK_EXCLUSIVE, true, &claim, err));
    PROPAGATE(lock_names(request, table.table_id, new_table, err));
    add_change(request, CHANGE_TABLE, table.table_id, definition);
    return 0;
}

static int fetch_segments(struct request *request, struct reader in, struct error *err) {
    struct name_list names = {0};
    while (in.left > 0 && !in.failed) {
        struct file_name name = file_name_of(FILE_SEGMENT, segment_info_decode(&in).file_id);
        ARRAY_PUSH(&request->arena, &names, arena_string(&request->arena, name.text));
    }
    PROPAGATE(protocol_check(&in, err));
    files_fetch(request->coordinator->service->parts.files, &names, request->caller->from,
                &request->completion);
    return request_await_completion(request);
}

int serve_segments(struct request *request, struct reader *in, struct error *err) {
    struct table_use table = table_use_decode(in);
    if (in->failed)
        return protocol_check(in, err);
    struct claim *claim;
    PROPAGATE(request_lock_table(request, &table, LOCK_INTENT_EXCLUSIVE, true, &claim, err));
    PROPAGATE(service_check_room(request->coordinator->service, err));
    if (request_begins(request, STEP_BEGUN))
        return fetch_segments(request, *in, err);
    while (in->left > 0) {
        struct bytes info = {in->next, in->left};
        request->participant->rows_written += segment_info_decode(in).row_count;
        info.size -= in->left;
        add_change(request, CHANGE_SEGMENT, table.store_id, info);
    }
    return 0;
}

int serve_ids(struct request *request, struct reader *in, struct error *err) {
    struct coordinator *coordinator = request->coordinator;
    enum id_kind kind = reader_below(in, ID_KIND_COUNT);
    uint64_t count = reader_u32(in);
    PROPAGATE(protocol_check(in, err));
    if (!request_begins(request, STEP_LOGGED))
        return 0;
    uint64_t *given = &coordinator->ids_given[kind];
    uint64_t first = kind == ID_TABLE ? FIRST_USER_TABLE_ID
                                      : coordinator->service->cluster * IDS_PER_CLUSTER + 1;
    if (*given + count >= (kind == ID_TABLE ? UINT32_MAX - first : IDS_PER_CLUSTER))
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "cluster %u has given out all its ids",
                    coordinator->service->cluster);
    buffer_varint(&request->reply, first + *given);
    *given += count;
    struct buffer entry = {0};
    buffer_varint(&entry, kind);
    buffer_varint(&entry, *given);
    return request_append(request, ENTRY_IDS, &entry, NULL);
}
