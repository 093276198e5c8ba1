/* storage/key_check.h: proves that a load repeats no key. For threads that may wait. */
#pragma once

#include "storage/scan.h"

/* Checks the segments of one fragment that the pin's transaction added after log index
 * since_index, against each other and against every other row that the pin sees. So the pin's read
 * point must come after the load's last segment, and after its locks were granted. */
MUST_CHECK int store_check_keys(struct store *store, const struct pinned_table *table,
                                uint32_t fragment, uint64_t since_index, struct error *err);

/* Fills err with PostgreSQL's SQLSTATE_UNIQUE_VIOLATION for these values of the table's key. */
void error_duplicate_key(struct error *err, const struct table_def *table, const struct value *key);
