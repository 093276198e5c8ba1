/* sql/optimize/estimate.h: how many rows a tree gives, from the statistics of its tables. */
#pragma once

#include "sql/optimize/optimizer.h"

#define MAX_ESTIMATED_ROWS 1e30

/* Fetches the statistics of the tree's tables. The rest needs it to have run. */
MUST_CHECK int estimate_load_statistics(struct optimizer *optimizer, const struct logical *root,
                                        struct error *err);

/* At least 1. It is kept in the node, and the estimates of the node's columns are made with it. */
double estimate_rows(struct optimizer *optimizer, struct logical *node);
/* A pass that drops what is kept, but for scans, after the tree has changed. */
struct logical *estimate_forget(struct optimizer *optimizer, struct logical *node);
void estimate_assignments(struct optimizer *optimizer, const struct assignment_list *list);
struct column_estimate estimate_values(struct optimizer *optimizer, const struct expr *expr);
double estimate_groups(struct optimizer *optimizer, const struct assignment_list *keys,
                       double rows);
/* The share of rows, or of pairs of rows, that meet the condition. */
double estimate_selectivity(struct optimizer *optimizer, const struct expr *condition);
/* The rows that a join gives for each row of its left side. right_columns tells the sides apart. */
double estimate_join_factor(struct optimizer *optimizer, const struct logical_join *join,
                            struct column_set right_columns, double right_rows);
/* The number of the columns, or of those that the node gives, with text counting for more. */
double estimate_columns_width(struct optimizer *optimizer, struct column_set columns);
double estimate_width(struct optimizer *optimizer, const struct logical *node);

/* estimate_scan.c */

double estimate_table_rows(struct optimizer *optimizer, const struct table_def *table);
/* The same if every module holds them all, and otherwise 0. */
double estimate_whole_rows(struct optimizer *optimizer, const struct table_def *table);
/* The share of the table's rows that its largest fragment has. */
double estimate_largest_share(struct optimizer *optimizer, const struct table_def *table);
double estimate_scan(struct optimizer *optimizer, const struct logical *scan);
struct column_estimate *estimate_of_column(struct optimizer *optimizer, uint32_t column);
