/* sql/parse_depth.h: a guard for the parser, whose library recurses on the tree that it makes and
 * would overflow the stack on a long chain such as 1+1+1+... Only sql/parse.c calls it. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"

/* Fails if the tree of the text might be too deep. Other faults are left to the parser. */
MUST_CHECK int parse_check_depth(const char *text, size_t size, struct error *err);
