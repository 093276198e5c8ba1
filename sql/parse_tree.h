/* sql/parse_tree.h: walking and comparing the parser's trees, and turning them back into text. */
#pragma once

#include "sql/parse.h"

typedef void node_visitor(PgQuery__Node *node, void *context);

/* Visits every node, children first. The visitor may change the node. */
void tree_visit(const PgQuery__Node *root, node_visitor *visit, void *context);
/* Whether the two are written alike, but for spaces, brackets and places. */
bool trees_equal(const PgQuery__Node *a, const PgQuery__Node *b);

/* Each gives text that parses as the same tree, or else fails. Views, defaults, checks and prepared
 * statements are kept so. */
MUST_CHECK int deparse_statement(const PgQuery__Node *statement, struct arena *arena,
                                 const char **out, struct error *err);
MUST_CHECK int deparse_expression(const PgQuery__Node *expression, struct arena *arena,
                                  const char **out, struct error *err);
