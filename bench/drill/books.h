/* bench/drill/books.h: reading the bank's tables into a drill's history. */
#pragma once

#include "bench/drill/history.h"

/* Moves all but the newest rows of the ledger into the history, so that the data does not grow
 * however long a drill is. The judge still holds the balances to those rows, and notices one that
 * comes back. */
MUST_CHECK int books_retire(const char *target, uint32_t kept_count, struct history *history,
                            struct error *err);
/* Reads the rest of the ledger, and the balances. */
MUST_CHECK int books_close(const char *target, struct history *history, struct error *err);
