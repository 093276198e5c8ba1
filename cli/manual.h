/* cli/manual.h: the man page, made from the same data as --help. */
#pragma once

#include "cli/command.h"

void manual_print(const struct command *const *commands, size_t count, FILE *file);
