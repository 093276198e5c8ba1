/* storage/transfer.h: moving fragments between the stores of two clusters. A fragment travels with
 * every version that it has, so any snapshot reads the same on either side.
 *
 * All of it runs on the communication thread. */
#pragma once

#include "storage/store.h"

/* Lists the segment files of a table's fragments. With out, also appends the rest of their rows,
 * for store_stage_arrival. No open transaction that has written to them may commit afterwards. */
void store_export(struct store *store, uint64_t store_id, const struct id_list *fragments,
                  struct buffer *out, struct name_list *files, struct arena *arena);
/* Adds the files that an export names to the list. */
void export_list_files(struct bytes exported, struct name_list *files, struct arena *arena);
/* A file is on its way here. An unused copy, from a fragment that left earlier, must stay. */
void store_expect_file(struct store *store, const char *name);

/* These three apply a log entry. They copy what they are given, and take effect, in their order,
 * when the writer's transaction commits. */

/* Drops the fragment's rows, of every table that is not replicated. */
void store_stage_departure(struct store *store, const struct writer *writer, uint32_t fragment);
/* Adds exported rows, whose files are on the disk. Ignores a store id that is gone. */
void store_stage_arrival(struct store *store, const struct writer *writer, uint64_t store_id,
                         struct bytes exported);
void store_stage_map(struct store *store, const struct writer *writer, struct bytes map);

/* The map that was last committed, which the store only keeps; or no bytes. */
struct bytes store_map(const struct store *store);

struct fragment_use {
    uint64_t bytes, rows;  /* Stored, of the tables that are not replicated. */
    uint64_t rows_scanned; /* Of those, by this module, lately: it halves every ten minutes. */
};

/* Fills one for every fragment. */
void store_fragment_use(const struct store *store, struct fragment_use *out);
