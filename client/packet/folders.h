/* client/packet/folders.h: packets from folders and files, and their items back into a folder. */
#pragma once

#include "packet/packet.h"

/* No item can have this name. */
#define PACKET_INDEX_FILE "@items.csv"

bool packet_source_is_folder(const char *path);
/* Makes an unsigned packet. Names that start with a dot are left out. The caller releases *out
 * either way. */
MUST_CHECK int packet_read_folder(const char *folder, struct packet *out, struct error *err);
MUST_CHECK int packet_read_file(const char *path, struct arena *arena, struct bytes *out,
                                struct error *err);

/* Writes each item but code under its path, rows as CSV, and lists them in the index file. */
MUST_CHECK int packet_write_items(const struct packet *packet, const char *folder,
                                  struct error *err);
