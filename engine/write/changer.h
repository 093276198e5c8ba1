/* engine/write/changer.h: changes rows one by one, as row operations in batches, and keeps the
 * hidden tables in step. It enforces every constraint, though a fault may be reported by a later
 * call. Used by the client's thread.
 *
 * Keys that an update gives rows are claimed only at changer_finish, when all the old ones are
 * free: so `SET id = id + 1` does not depend on the order of the rows.
 *
 * Once it meets a row that has changed since the snapshot, it only locks the rows that follow. The
 * caller then undoes the pass, and makes another on a later snapshot. */
#pragma once

#include "engine/write/row_queue.h"
#include "engine/write/target.h"

struct changer;

/* Borrows all three. options.snapshot is where the old rows were read, or NULL if they are locked
 * already. */
struct changer *changer_create(const struct write_context *context,
                               const struct write_target *target, struct send_options options);
/* Accepts NULL. */
void changer_destroy(struct changer *changer);

/* Each sets the row id of the new row. Of an old row they read only the key, and the columns of
 * indexes and foreign keys. */
MUST_CHECK int changer_insert(struct changer *changer, struct value *row, struct error *err);
MUST_CHECK int changer_update(struct changer *changer, const struct value *old, struct value *row,
                              struct error *err);
MUST_CHECK int changer_delete(struct changer *changer, const struct value *old, struct error *err);
MUST_CHECK int changer_lock(struct changer *changer, const struct value *old,
                            enum row_action action, struct error *err);

/* Sends all that is held back. The changer may then be used again. */
MUST_CHECK int changer_finish(struct changer *changer, struct error *err);
bool changer_met_change(const struct changer *changer);
