/* sql/dml/orphans.h: proving that no row of a child lacks its parent.
 *
 * A writer of the child takes a key-share lock on the parent's key, and a writer of the parent has
 * an exclusive one. Each looks at the other table only then, and at its latest commits whatever the
 * isolation level. So whichever comes second sees the first. */
#pragma once

#include "engine/write/reference_log.h"
#include "sql/dml/dml.h"

/* The rows of a child that have one of some keys. */
struct matching_rows {
    struct logical *scan, *root;
    struct expr_list keys;     /* The child's columns, in the types of the foreign key. */
    struct expr_list new_keys; /* With pairs: the new key that goes with the row's. */
};

/* With has_pairs, each key of the list is followed by its new one. */
MUST_CHECK int orphans_match(const struct reference_watch *watch, const struct encoded_keys *keys,
                             bool has_pairs, struct binder *binder, struct matching_rows *out,
                             struct error *err);
/* Fails if a row of the child has one of the keys. */
MUST_CHECK int orphans_refuse_keys(const struct dml_context *context,
                                   const struct reference_watch *watch,
                                   const struct encoded_keys *keys, bool has_pairs,
                                   struct error *err);
/* Fails if a row of the child has one of the watch's suspects, and no row of the parent has. */
MUST_CHECK int orphans_check(const struct dml_context *context, const struct reference_watch *watch,
                             struct error *err);
