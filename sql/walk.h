/* sql/walk.h: going over expressions and logical trees. Walks enter subqueries, but not shared
 * trees. Expressions are copied where they change; nodes are changed in place. */
#pragma once

#include "sql/logical.h"

/* The places where one node holds an expression. */
struct slot_list {
    ARRAY_FIELDS(struct expr **);
};

struct slot_list logical_slots(struct arena *arena, struct logical *node);

bool node_is_volatile(struct arena *arena, struct logical *node);
bool tree_is_volatile(struct arena *arena, struct logical *root);

struct rewriter {
    struct arena *arena;
    /* Sees parents first. Gives the replacement, or NULL to go on with the arguments. */
    struct expr *(*replace)(struct rewriter *rewriter, struct expr *expr);
};

struct expr *expr_rewrite(struct rewriter *rewriter, struct expr *expr);
void tree_rewrite(struct rewriter *rewriter, struct logical *root);

/* The expression that the list assigns to the column, or NULL. */
struct expr *assignments_find(const struct assignment_list *list, uint32_t column);
/* Each puts the assigned expressions in place of their columns. */
struct expr *expr_substitute(struct arena *arena, struct expr *expr,
                             const struct assignment_list *list);
void node_substitute(struct arena *arena, struct logical *node, const struct assignment_list *list);
void tree_substitute(struct arena *arena, struct logical *root, const struct assignment_list *list);

/* The columns that it reads, but for those that its own subqueries make. */
struct column_set expr_column_set(struct arena *arena, const struct expr *expr);
void expr_add_columns(struct arena *arena, const struct expr *expr, struct column_set *set);
/* Whether it reads no other columns, and whether it reads any of these. No subqueries. */
bool expr_reads_only(const struct expr *expr, struct column_set columns);
bool expr_reads_any(const struct expr *expr, struct column_set columns);

/* The columns that the node gives to its parent. */
struct column_set logical_columns(struct arena *arena, const struct logical *node);
/* The columns that the tree reads but does not make. */
struct column_set tree_free_columns(struct arena *arena, struct logical *root);

/* The outermost recursion around the tree whose working rows it reads, or 0. */
uint32_t tree_outer_recursion(const struct logical *root);

/* Whether the node gives only the columns that it makes. */
static inline bool node_hides_children(const struct logical *node) {
    return node->kind == LOGICAL_AGGREGATE || node->kind == LOGICAL_APPEND ||
           node->kind == LOGICAL_RECURSION;
}

/* Whether a join of this kind passes on the columns of its right side. */
static inline bool join_gives_right(enum join_kind kind) {
    return kind != JOIN_SEMI && kind != JOIN_ANTI && kind != JOIN_MARK;
}

static inline struct logical *logical_left(const struct logical *node) {
    return node->children.items[0];
}

static inline struct logical *logical_right(const struct logical *node) {
    return node->children.items[1];
}
