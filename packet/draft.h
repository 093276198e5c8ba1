/* packet/draft.h: making an unsigned packet from the files of its folder. */
#pragma once

#include "packet/packet.h"

#define MANIFEST_FILE "packet.conf"
#define START_UP_FILE "main.lua"

/* Takes the texts of those two files. The caller releases *out either way. */
MUST_CHECK int draft_begin(const char *manifest, struct bytes code, struct packet *out,
                           struct error *err);
/* The end of the file's name gives the item's kind: .lua, .sql, .packet, or any other. */
MUST_CHECK int draft_add(struct packet *draft, const char *path, struct bytes bytes,
                         struct error *err);
