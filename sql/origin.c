#include "sql/origin.h"

#include "sql/catalog/listing.h"

struct column_origin origin_at(const struct table_def *table, uint32_t position) {
    return (struct column_origin){(uint32_t)table->id, (uint16_t)column_number(table, position)};
}

static struct column_origin search(const struct logical *node, uint32_t column) {
    if (node->kind == LOGICAL_SCAN && node->columns.count > 0 &&
        column - node->columns.items[0] < node->columns.count)
        return origin_at(node->scan.table, column - node->columns.items[0]);
    struct column_origin origin = {0};
    for (uint32_t i = 0; i < node->children.count && origin.table_id == 0; i++)
        origin = search(node->children.items[i], column);
    return origin;
}

struct column_origin origin_find(const struct binder *binder, const struct logical *tree,
                                 uint32_t column) {
    ARRAY_FOR_EACH (table, &binder->tables)
        if ((*table)->kind == TABLE_VIEW)
            return (struct column_origin){0};
    return search(tree, column);
}
