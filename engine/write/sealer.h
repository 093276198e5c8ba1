/* engine/write/sealer.h: turns a load's rows into segments on the compute threads, and hands them
 * to the transaction. */
#pragma once

#include "engine/write/row_form.h"
#include "types/builder.h"

/* What is known of the keys that a load has added to a table. No segment repeats a key. */
struct loaded_keys {
    const struct table_def *table;
    uint64_t row_count;
    bool segments_overlap; /* So two of them may have a key in common. */
    bool has_bounds;       /* On the key's first column. */
    int128 min, max;
};

/* Rows of one fragment. */
struct fragment_rows {
    const struct row_form *form;
    uint32_t fragment;
    uint32_t count;
    size_t size; /* Bytes held. */
    struct builder columns[];
};

struct fragment_rows *fragment_rows_create(const struct row_form *form, uint32_t fragment,
                                           struct budget *budget);
/* Accepts NULL. */
void fragment_rows_destroy(struct fragment_rows *rows);

struct sealer;

struct sealer *sealer_create(const struct write_context *context);
/* Any thread. Takes the rows, and returns at once. */
void sealer_submit(struct sealer *sealer, struct fragment_rows *rows);

/* The rest are for the client's thread. A wait fails if any segment has. */

/* Waits until the rows being sealed hold no more than size bytes, and a thread is nearly free. */
MUST_CHECK int sealer_wait_for_room(struct sealer *sealer, size_t size, struct error *err);
/* Waits until every segment has arrived. */
MUST_CHECK int sealer_finish(struct sealer *sealer, struct error *err);
/* After sealer_finish. */
struct loaded_keys sealer_keys(struct sealer *sealer, const struct table_def *table);
/* Drops what is not yet sealed, and waits for the rest. Accepts NULL. */
void sealer_destroy(struct sealer *sealer);
