/* client/checkpoint/checkpoint.h: copying a running system's checkpoint to a folder, and making a
 * local system from one. Every call blocks. */
#pragma once

#include "admin/archive.h"

struct checkpoint_copy {
    const char *target, *folder;
    uint32_t keep;
    bool shows_progress;

    struct archive_totals totals; /* Those of files that were fetched cover all attempts. */
    uint64_t messages_in_flight;
};

/* Starts over, with the files that it has by then, if the module that it talks to fails. */
MUST_CHECK int checkpoint_copy(struct checkpoint_copy *copy, struct error *err);

struct restore_options {
    const char *folder;       /* New or empty. */
    uint16_t first_port;      /* 0 to choose. */
    struct settings settings; /* Of the new system. */
};

/* The checkpoint should have passed archive_verify. */
MUST_CHECK int checkpoint_restore(const struct archive *archive,
                                  const struct checkpoint_manifest *manifest,
                                  const struct restore_options *options, struct error *err);
