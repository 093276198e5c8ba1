/* txn/log/request_ids.h: where the ids of committed requests are kept: in a hidden table for each
 * generation. A new generation drops the one before the last, so ids expire without a scan. */
#pragma once

#include "storage/store.h"

#define REQUEST_GENERATION_US ((uint64_t)24 * 60 * 60 * 1000000)
#define REQUEST_GENERATIONS_KEPT 2

/* The id of the table and its store. Generations count from 1. */
uint64_t request_ids_table(uint64_t generation);
/* The writer has a timestamp. */
void request_ids_begin_generation(struct store *store, const struct writer *writer,
                                  uint64_t generation);
/* Appends the key and the row that record an id, each with its length. */
void request_id_encode(struct buffer *out, struct bytes id);
