/* base/ini_file.h: reading a file of [SECTION] and NAME = VALUE lines. */
#pragma once

#include "base/error.h"

typedef int ini_key_handler(void *context, const char *section, const char *key, const char *value,
                            struct error *err);

/* Calls the handler for each key until it fails. An error names the file and the line. */
MUST_CHECK int ini_file_read(const char *path, ini_key_handler *handler, void *context,
                             struct error *err);
