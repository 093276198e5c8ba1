/* engine/write/reference_log.h: the keys that a statement's changes of one table bring into, or
 * take out of, foreign keys. sql/dml/references.h acts on them when the statement ends. One thread
 * uses a log at a time.
 *
 * A key is a row_encode of values in the order and the types of the parent's columns. */
#pragma once

#include "engine/write/key_set.h"
#include "engine/write/row_form.h"

struct encoded_keys {
    ARRAY_FIELDS(struct bytes);
};

/* Keys that may now be in the child and not in the parent. {0} is empty, with no budget. */
struct suspect_keys {
    struct key_set seen;
    struct encoded_keys keys; /* In the set's arena. */
    bool has_overflowed;      /* There are so many that checking the whole table is cheaper. */
};

/* may_overflow is false if the table may have had orphans before. */
MUST_CHECK int suspect_keys_add(struct suspect_keys *suspects, struct bytes key, bool may_overflow,
                                struct error *err);

struct reference_watch {
    const struct table_def *child, *parent;
    const struct foreign_key_def *key;
    struct type *types; /* Of a key. */
    bool is_of_parent;  /* The table that is being changed is the parent. */
    struct suspect_keys suspects;
    /* For a parent whose action is not NO ACTION. updated has each old key, then its new one. */
    struct encoded_keys deleted, updated;
};

struct reference_log {
    ARRAY(struct reference_watch) watches;
    struct arena arena, scratch;
    struct buffer encoded;
};

/* Borrows the definitions. NULL if the table takes part in no foreign key. */
struct reference_log *reference_log_create(const struct catalog *catalog,
                                           const struct table_def *table, struct budget *budget);
/* Accepts NULL. */
void reference_log_destroy(struct reference_log *log);

/* Either row may be NULL. */
MUST_CHECK int reference_log_note(struct reference_log *log, const struct value *old,
                                  const struct value *row, struct error *err);
/* The same for a batch of new rows. */
MUST_CHECK int reference_log_note_columns(struct reference_log *log, const struct vector *columns,
                                          uint32_t count, struct error *err);

/* The types in which a foreign key's values are held and compared. */
struct type *foreign_key_types(const struct foreign_key_def *key, const struct table_def *parent,
                               struct arena *arena);
/* Reports a key, of those types, that the child has and the parent lacks. */
void foreign_key_report(const struct reference_watch *watch, const struct value *key,
                        struct error *err);
