/* server/module.h: one module as a process: it wires every layer together and serves clients. */
#pragma once

#include "base/config.h"

/* Runs the named module until SIGTERM or SIGINT, then stops it in order and returns 0. It takes
 * over the process's signals, so it is called once, before any other thread exists. A disk or port
 * that stays taken for a few seconds gives SQLSTATE_OBJECT_IN_USE. At each SIGHUP, config adopts
 * the modules of the file at path. */
MUST_CHECK int module_run(struct config *config, const char *path, const char *name,
                          struct error *err);
