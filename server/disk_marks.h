/* server/disk_marks.h: noticing that one directory of a virtual disk was lost. Each directory holds
 * a mark that gives its place among them. */
#pragma once

#include "base/config.h"

/* Marks the directories of a new disk. If only some are marked, it empties the module, which is
 * then rebuilt; but only while enough peers run to rebuild it from, since the directory may merely
 * not be mounted, on every host at once. Until then it fails with SQLSTATE_OBJECT_IN_USE. Blocks.
 */
MUST_CHECK int disk_marks_check(const struct config *config, uint32_t module, struct error *err);
