/* engine/spill/sorted_runs.h: the sorted runs of a sort that does not fit in memory, and their
 * merge. Equal rows keep their order. */
#pragma once

#include "engine/operators/sorted_rows.h"
#include "engine/spill/spill.h"

struct sorted_runs;

/* All its rows are like these, and no more than limit of them matter. Borrows them, to merge in. */
struct sorted_runs *sorted_runs_create(struct sorted_rows *rows, uint64_t limit, struct op *op);
/* Accepts NULL. */
void sorted_runs_destroy(struct sorted_runs *runs);

/* Sorts the rows and moves them to disk. */
MUST_CHECK int sorted_runs_add(struct sorted_runs *runs, struct error *err);
/* Once all are added: puts the next of all rows in their place, sorted; none at the end. */
MUST_CHECK int sorted_runs_merge(struct sorted_runs *runs, struct error *err);
