/* sql/catalog/describe.h: indexes and constraints as SQL, in the forms that clients take apart. The
 * results live in the lister's arena. */
#pragma once

#include "sql/catalog/listing.h"

const char *index_method(const struct index_def *index);
/* A column's name or an expression. Those of INCLUDE follow the key's. */
const char *describe_index_part(const struct lister *lister, const struct table_def *table,
                                const struct index_def *index, uint32_t part);
const char *describe_index(const struct lister *lister, const struct table_def *table,
                           const struct index_def *index, bool is_pretty);
const char *describe_key(const struct lister *lister, const struct table_def *table,
                         const struct index_def *index);
const char *describe_check(const struct lister *lister, const struct check_def *check,
                           bool is_pretty);
const char *describe_foreign_key(const struct lister *lister, const struct table_def *table,
                                 const struct foreign_key_def *key);
