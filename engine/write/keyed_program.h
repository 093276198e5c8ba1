/* engine/write/keyed_program.h: what a coordinator does with the row of one key.
 *
 * A program is a part that is encoded once for the statement, followed by the arguments of one run.
 * Its reply is empty unless it wrote or deleted the row. */
#pragma once

#include "engine/write/row_update.h"
#include "txn/service.h"

/* For a row that is found, and that passes the filters. */
enum keyed_action {
    KEYED_ACTION_REFUSE, /* As a duplicate. */
    KEYED_ACTION_NOTHING,
    KEYED_ACTION_UPDATE, /* Never of a key, nor of the columns of a unique constraint. */
    KEYED_ACTION_DELETE,
    KEYED_ACTION_COUNT,
};

struct keyed_program {
    struct write_target target;
    enum keyed_action action;
    bool returns_row; /* Otherwise the reply is one byte. A commit logs it. */
    struct row_update update;
    ARRAY(enum type_id) parameter_types;
};

void keyed_program_encode(struct buffer *out, const struct keyed_program *program);
/* proposed is the row to insert if the key has none, or NULL. */
void keyed_program_add_arguments(struct buffer *out, const struct keyed_program *program,
                                 const struct value *parameters, const struct value *proposed);

/* The coordinator's. {0} sets no limits. */
struct keyed_limits {
    struct budget *budget;
    size_t row_size; /* As in struct write_target. */
};

/* For txn_service_set_keyed_runner. Its context is a keyed_limits. */
MUST_CHECK keyed_runner keyed_program_run;
