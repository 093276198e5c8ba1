/* sql/origin.h: the stored column that a result is, which drivers use to describe and update it. */
#pragma once

#include "sql/bind.h"

/* As pg_attribute numbers it. Both are 0 for a result that is computed. */
struct column_origin {
    uint32_t table_id;
    uint16_t number;
};

struct column_origin origin_at(const struct table_def *table, uint32_t position);
/* The tree is as the binder made it. A statement that reads a view has no origins. */
struct column_origin origin_find(const struct binder *binder, const struct logical *tree,
                                 uint32_t column);
