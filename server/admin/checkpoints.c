/* The functions by which a client takes a checkpoint and fetches its files. Bytes travel as base64.
 */
#include <openssl/evp.h>

#include "admin/admin.h"
#include "server/admin/functions.h"
#include "server/admin/mutexes.h"
#include "server/connection.h"
#include "server/packet/station.h"
#include "server/system/cells.h"
#include "storage/disk.h"

static int base64_cell(struct bytes bytes, struct arena *arena, struct value *out,
                       struct error *err) {
    uint8_t *text = arena_alloc(arena, (bytes.size + 2) / 3 * 4 + 1, err);
    if (!text)
        return -1;
    int size = EVP_EncodeBlock(text, bytes.data, (int)bytes.size);
    *out = (struct value){.text = text_of((const char *)text, (size_t)size)};
    return 0;
}

static int require_checkpoint(const struct connection *connection, struct error *err) {
    if (connection->checkpoint)
        return 0;
    error_set(err, SQLSTATE_WRONG_STATE, "this connection has begun no checkpoint");
    error_hint(err, "\"omega checkpoint\" takes one and copies it.");
    return -1;
}

int call_checkpoint_begin(void *context, UNUSED const struct value *arguments, struct arena *arena,
                          struct value *out, struct error *err) {
    struct connection *connection = context;
    PROPAGATE(connection_require_administrator(connection, "take a checkpoint", err));
    if (connection_holds_mutex(connection, MUTEX_SYSTEM_JOBS))
        return FAIL(err, SQLSTATE_WRONG_STATE,
                    "this connection holds the mutex \"" MUTEX_SYSTEM_JOBS "\" already");
    struct connection_wait wait = connection_wait_begin(connection);
    struct checkpoint_options options = {.check = connection_wait_check, .context = &wait};
    PROPAGATE(checkpoint_begin(connection->parts->admin->checkpoints, &options,
                               &connection->checkpoint, err));
    int rc = 0;
    struct buffer manifest = {0};
    checkpoint_manifest_encode(&manifest, checkpoint_manifest(connection->checkpoint));
    TRY(buffer_check(&manifest, err));
    TRY(base64_cell(buffer_view(&manifest), arena, out, err));
out:
    buffer_release(&manifest);
    return rc;
}

static const struct checkpoint_file *find_file(const struct checkpoint *checkpoint,
                                               const struct value *number, struct error *err) {
    const struct checkpoint_manifest *manifest = checkpoint_manifest(checkpoint);
    if (number->integer >= 0 && number->integer < manifest->files.count)
        return &manifest->files.items[number->integer];
    error_set(err, SQLSTATE_INVALID_PARAMETER, "the checkpoint has files from 0 to %u",
              manifest->files.count - 1);
    return NULL;
}

/* Takes a file's position in the manifest, a copy and an offset. Gives the file's size, then bytes.
 */
int call_checkpoint_read(void *context, const struct value *arguments, struct arena *arena,
                         struct value *out, struct error *err) {
    struct connection *connection = context;
    PROPAGATE(require_checkpoint(connection, err));
    const struct checkpoint_file *file = find_file(connection->checkpoint, &arguments[0], err);
    if (!file)
        return -1;
    struct chunk_order order = {file->name, file->cluster, (uint32_t)arguments[1].integer,
                                (uint64_t)arguments[2].integer};
    struct file_chunk chunk;
    PROPAGATE(checkpoint_read(connection->checkpoint, &order, &chunk, err));
    int rc = 0;
    struct buffer answer = {0};
    buffer_u64(&answer, chunk.file_size);
    buffer_put(&answer, chunk.bytes.data, chunk.bytes.size);
    TRY(buffer_check(&answer, err));
    TRY(base64_cell(buffer_view(&answer), arena, out, err));
out:
    buffer_release(&answer);
    return rc;
}

int call_checkpoint_end(void *context, UNUSED const struct value *arguments, struct arena *arena,
                        struct value *out, struct error *err) {
    struct connection *connection = context;
    PROPAGATE(require_checkpoint(connection, err));
    station_announce_checkpoint(connection->parts->station);
    int rc = checkpoint_note_copied(connection->checkpoint, err);
    checkpoint_end(connection->checkpoint);
    connection->checkpoint = NULL;
    *out = text_cell("", arena);
    return rc;
}
