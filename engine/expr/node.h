/* engine/expr/node.h: the inside of a program: a graph of nodes, and the rows that they run on.
 *
 * A node runs in two ways: for its values, or as a filter that clears a mask. Where SQL evaluates
 * it for only some rows, a cheap node runs on all of them anyway. If that raises an error, which
 * may be an innocent row's, it runs again on just those rows, and does so from then on. */
#pragma once

#include "engine/batch.h"
#include "engine/expr/kernels/kernels.h"

struct node {
    const struct expr *expr; /* For all but its arguments. */
    struct node **arguments;
    uint32_t argument_count;

    bool is_volatile;
    bool is_cheap;
    bool reads_many_columns;
    bool is_strict;      /* NULL whenever its one column is. */
    struct node *column; /* One that it reads, or NULL. */

    struct member_set *members; /* Of IN, without the NULLs. */
    bool has_null_member;
    struct entry_cache *entry_cache; /* If it may run once for each entry of a dictionary. */

    struct vector result;
    uint64_t frame_id; /* Of the result. */
    struct node *next_in_bucket;
};

struct program {
    struct node **roots;
    uint32_t root_count;
    enum isa isa;
    struct arena *arena;
    uint64_t last_frame_id;
    struct id_list columns; /* That it reads. */
    bool makes_text;
    uint32_t pace;
};

/* Rows of a batch, or of the entries of a dictionary. There is at least one. */
struct node_rows {
    struct kernel_run run;
    struct program *program;
    struct batch *batch;
    const struct vector *entries; /* If set, it stands for the only column that is read. */
    const uint32_t *rows;         /* NULL for all. */
    uint64_t id;
    struct error *err;
};

/* The rows of a mask that is not empty. */
struct node_rows frame_select(const struct node_rows *frame, const uint8_t *mask);

MUST_CHECK int node_evaluate(const struct node_rows *frame, struct node *node, struct vector *out);
/* The same, but not to be trusted outside the mask, which is not empty. */
MUST_CHECK int node_evaluate_where(const struct node_rows *frame, struct node *node,
                                   const uint8_t *mask, struct vector *out);
/* The same as node_evaluate, but not coded. */
MUST_CHECK int node_evaluate_plain(const struct node_rows *frame, struct node *node,
                                   struct vector *out);

/* Clears the rows for which the node's value is not the wanted one. */
MUST_CHECK int node_filter(const struct node_rows *frame, struct node *node, bool wanted,
                           uint8_t *mask);
/* For a comparison, IN or IS NULL. */
MUST_CHECK int node_evaluate_test(const struct node_rows *frame, struct node *node,
                                  struct vector *out);
/* The same as node_filter, for values at hand. */
void mask_keep_truth(const struct kernel_run *run, uint8_t *mask, const struct vector *truths,
                     bool wanted);

/* For a node whose kernel has declined. */
void node_note_costly(struct node *node, struct arena *arena);

struct entry_cache *entry_cache_create(struct arena *arena);
/* The node's value for each entry of its column's dictionary, or each integer of its range; or NULL
 * if it is better to run on the rows. */
const struct vector *node_entry_results(const struct node_rows *frame, struct node *node);
/* After that has given results: each row's place among them. */
MUST_CHECK int node_entry_codes(const struct node_rows *frame, struct node *node,
                                struct vector *out);
/* The values for the rows, from those for the entries. */
struct vector gather_entry_results(const struct kernel_run *run, const struct vector *results,
                                   const struct vector *codes);
