/* bench/scratch.h: a temporary folder for systems and data. A janitor process stops the systems and
 * removes the folder as soon as this process is done with it or ends, even by a signal. */
#pragma once

#include <limits.h>

#include "client/local/system.h"

struct scratch {
    char folder[PATH_MAX];
    pid_t janitor;
    int lifeline; /* The janitor acts when this pipe closes. */
};

/* It forks, so no other thread may be running. The folder is in $TMPDIR. */
MUST_CHECK int scratch_create(struct scratch *out, struct error *err);
/* Makes a system on free ports, but does not start it. The caller closes *out. */
MUST_CHECK int scratch_add_system(const struct scratch *scratch, const char *name,
                                  struct local_design design, struct local_system *out,
                                  struct error *err);
/* Stops every system, and removes the folder unless it is to be kept. */
void scratch_end(struct scratch *scratch, bool keeps_folder);

/* Removes a folder with all that is in it. */
MUST_CHECK int remove_tree(const char *folder, struct error *err);
