#include "storage/state/manifest.h"

#include <stdio.h>

#include "storage/state/sqlite_vfs.h"

#define FILE_NAME "catalog.db"
#define FORMAT_VERSION 1

/* EXTRA also syncs the folder once the journal is removed, which is the moment of the commit. */
static const char prepare_sql[] =
    "PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY; BEGIN;"
    "CREATE TABLE IF NOT EXISTS flush (format INTEGER, log_index INTEGER, state_file TEXT);"
    "CREATE TABLE IF NOT EXISTS segments (position INTEGER PRIMARY KEY, file TEXT);"
    "CREATE TABLE IF NOT EXISTS tables (position INTEGER PRIMARY KEY, name TEXT, definition BLOB);";

struct database {
    struct sqlite_vfs vfs;
    sqlite3 *connection;
    sqlite3_stmt *statement;
};

void manifest_encode(struct buffer *out, const struct manifest *manifest) {
    buffer_varint(out, manifest->index);
    buffer_u64(out, manifest->state_file_id);
    buffer_varint(out, manifest->segment_ids.count);
    ARRAY_FOR_EACH (id, &manifest->segment_ids)
        buffer_u64(out, *id);
    buffer_varint(out, manifest->tables.count);
    ARRAY_FOR_EACH (table, &manifest->tables)
        table_def_encode(out, *table);
}

struct manifest manifest_decode(struct reader *in, struct arena *arena) {
    struct manifest manifest = {.index = reader_varint(in)};
    manifest.state_file_id = reader_u64(in);
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(arena, &manifest.segment_ids, reader_u64(in));
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(arena, &manifest.tables, table_def_decode(in, arena));
    return manifest;
}

/* Turns a result code of SQLite into ours. */
static int check(const struct database *database, int code, struct error *err) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return 0;
    if (database->vfs.has_failed) {
        *err = database->vfs.failure;
        return -1;
    }
    return FAIL(err, SQLSTATE_DATA_CORRUPTED, "%s is damaged: %s", FILE_NAME, sqlite3_errstr(code));
}

static int execute(struct database *database, const char *sql, struct error *err) {
    return check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL), err);
}

static int prepare(struct database *database, const char *sql, struct error *err) {
    sqlite3_finalize(database->statement);
    return check(database,
                 sqlite3_prepare_v2(database->connection, sql, -1, &database->statement, NULL),
                 err);
}

/* Leaves a transaction open. Whether or not it fails, database_close ends it. */
static int database_open(struct database *database, struct vfs *vfs, const char *folder,
                         struct error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, FILE_NAME);
    *database = (struct database){0};
    PROPAGATE(check(database, sqlite_vfs_register(&database->vfs, vfs), err));
    PROPAGATE(check(database,
                    sqlite3_open_v2(path, &database->connection,
                                    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, database->vfs.name),
                    err));
    return execute(database, prepare_sql, err);
}

static void database_close(struct database *database) {
    sqlite3_finalize(database->statement);
    sqlite3_close(database->connection);
    sqlite3_vfs_unregister(&database->vfs.base);
}

/* Runs the prepared statement with a name as its first parameter. */
static int insert(struct database *database, const char *name, struct error *err) {
    PROPAGATE(
        check(database, sqlite3_bind_text(database->statement, 1, name, -1, SQLITE_STATIC), err));
    PROPAGATE(check(database, sqlite3_step(database->statement), err));
    return check(database, sqlite3_reset(database->statement), err);
}

static int insert_all(struct database *database, const struct manifest *manifest,
                      struct buffer *definition, struct error *err) {
    PROPAGATE(prepare(database, "INSERT INTO flush VALUES (?2, ?3, ?1)", err));
    sqlite3_bind_int(database->statement, 2, FORMAT_VERSION);
    sqlite3_bind_int64(database->statement, 3, (sqlite3_int64)manifest->index);
    PROPAGATE(insert(database, file_name_of(FILE_STATE, manifest->state_file_id).text, err));

    PROPAGATE(prepare(database, "INSERT INTO segments (file) VALUES (?)", err));
    ARRAY_FOR_EACH (id, &manifest->segment_ids)
        PROPAGATE(insert(database, file_name_of(FILE_SEGMENT, *id).text, err));

    PROPAGATE(prepare(database, "INSERT INTO tables (name, definition) VALUES (?, ?)", err));
    ARRAY_FOR_EACH (table, &manifest->tables) {
        definition->size = 0;
        table_def_encode(definition, *table);
        PROPAGATE(buffer_check(definition, err));
        sqlite3_bind_blob64(database->statement, 2, definition->data, definition->size,
                            SQLITE_STATIC);
        PROPAGATE(insert(database, (*table)->name, err));
    }
    return 0;
}

int manifest_save(struct vfs *vfs, const char *folder, const struct manifest *manifest,
                  struct error *err) {
    int rc = 0;
    struct database database;
    struct buffer definition = {0};
    TRY(database_open(&database, vfs, folder, err));
    TRY(execute(&database, "DELETE FROM flush; DELETE FROM segments; DELETE FROM tables", err));
    TRY(insert_all(&database, manifest, &definition, err));
    TRY(execute(&database, "COMMIT", err));
out:
    database_close(&database);
    buffer_release(&definition);
    return rc;
}

/* Each reads one row into the manifest, and returns false if it is malformed. */
typedef bool row_reader(sqlite3_stmt *row, struct arena *arena, struct manifest *out);

static bool read_file_id(sqlite3_stmt *row, uint64_t *id) {
    enum file_kind kind;
    const char *name = (const char *)sqlite3_column_text(row, 0);
    return name && file_name_parse(name, &kind, id);
}

static bool read_flush(sqlite3_stmt *row, struct arena *arena UNUSED, struct manifest *out) {
    out->index = (uint64_t)sqlite3_column_int64(row, 1);
    return out->index > 0 && read_file_id(row, &out->state_file_id) &&
           sqlite3_column_int(row, 2) == FORMAT_VERSION;
}

static bool read_segment(sqlite3_stmt *row, struct arena *arena, struct manifest *out) {
    ARRAY_PUSH(arena, &out->segment_ids, 0);
    return read_file_id(row, &out->segment_ids.items[out->segment_ids.count - 1]);
}

static bool read_table(sqlite3_stmt *row, struct arena *arena, struct manifest *out) {
    struct reader in = {.next = sqlite3_column_blob(row, 0)};
    in.left = (size_t)sqlite3_column_bytes(row, 0);
    ARRAY_PUSH(arena, &out->tables, table_def_decode(&in, arena));
    return reader_done(&in);
}

static int read_rows(struct database *database, const char *sql, row_reader *read_row,
                     struct arena *arena, struct manifest *out, struct error *err) {
    PROPAGATE(prepare(database, sql, err));
    int code;
    while ((code = sqlite3_step(database->statement)) == SQLITE_ROW)
        if (!read_row(database->statement, arena, out))
            return check(database, SQLITE_CORRUPT, err);
    return check(database, code, err);
}

int manifest_load(struct vfs *vfs, const char *folder, struct arena *arena, struct manifest *out,
                  struct error *err) {
    int rc = 0;
    struct database database;
    *out = (struct manifest){0};
    TRY(database_open(&database, vfs, folder, err));
    TRY(read_rows(&database, "SELECT state_file, log_index, format FROM flush", read_flush, arena,
                  out, err));
    TRY(read_rows(&database, "SELECT file FROM segments ORDER BY position", read_segment, arena,
                  out, err));
    TRY(read_rows(&database, "SELECT definition FROM tables ORDER BY position", read_table, arena,
                  out, err));
out:
    database_close(&database);
    return rc;
}

int manifest_erase(struct vfs *vfs, const char *folder, struct error *err) {
    static const char *const names[] = {FILE_NAME, FILE_NAME "-journal"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        if (vfs_remove(vfs, path, err) != 0 && !error_is(err, SQLSTATE_UNDEFINED_FILE))
            return -1;
    }
    return vfs_sync_directory(vfs, folder, err);
}
