/* tests/txn/jobs.h: what an operator does to a simulated system: changing its map, and taking and
 * restoring checkpoints. Each call of a client fails into client->err. */
#pragma once

#include "admin/archive.h"
#include "tests/txn/world.h"

/* These give up after a few attempts. */
int job_change_map(struct client *client, const struct map_change *change);
int job_move(struct client *client, uint32_t fragment, uint32_t cluster);
/* Any change that the client's map allows. */
int job_change_at_random(struct client *client);

/* On a disk of its own, which no fault touches. */
struct archive backup_create(void);
void backup_destroy(struct archive *archive);
/* Takes a checkpoint, and adds it to all that the archive has. */
int job_checkpoint(struct client *client, const struct archive *archive,
                   struct archive_totals *out);

/* Starts a world that was only prepared, in the shape of the checkpoint's, from the checkpoint. */
void world_restore(struct world *world, const struct archive *archive, uint32_t number);
