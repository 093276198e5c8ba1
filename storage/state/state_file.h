/* storage/state/state_file.h: all of a store but its segments' contents, at one log index.
 *
 *   parts   the manifest; the sections of the log's handlers; the outline, which has the open
 *           transactions' catalog changes, each table's runs, moves between clusters and the
 *           fragment map; the versions of each delta
 */
#pragma once

#include "storage/internal.h"
#include "storage/state/manifest.h"

/* The store as it was at an index. Capturing it copies no row. */
struct state_capture {
    struct arena arena;
    struct manifest manifest;
    struct catalog *catalog;
    struct bytes sections;
    struct buffer outline;
    ARRAY(struct captured_delta {
        struct run *run;
        uint32_t count;
    })
    deltas;
    size_t delta_size;
};

/* These two run on the communication thread, and the third on any. */
void state_capture(struct store *store, const struct saved_state *state, struct state_capture *out);
void state_capture_release(struct state_capture *capture);
MUST_CHECK int state_encode(const struct state_capture *capture, struct buffer *file,
                            struct error *err);

/* A state file that was read and checked. */
struct state_contents {
    struct manifest manifest;
    struct bytes manifest_bytes, sections, outline;
    ARRAY(struct bytes) deltas;
};

/* Blocks. */
MUST_CHECK int state_read(struct disk *disk, const char *name, struct arena *arena,
                          struct state_contents *out, struct error *err);
/* Replaces all that the store holds. */
MUST_CHECK int state_restore(struct store *store, const struct state_contents *contents,
                             struct error *err);
