/* base/log_file.h: a log that does not fill its disk. At LOG_FILE_LIMIT_BYTES the file becomes
 * FILE.1, that one FILE.2, and so on; the oldest is dropped. */
#pragma once

#include "base/error.h"

#define LOG_FILE_LIMIT_BYTES (10L << 20)
#define LOG_FILES_KEPT 4

/* Sends standard output and error to the file, and starts a thread that rotates it. The path must
 * last as long as the process. */
MUST_CHECK int log_file_start(const char *path, struct error *err);
