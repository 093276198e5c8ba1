/* sql/dml/sequence_user.h: what a connection's calls of nextval, currval, lastval and setval do. */
#pragma once

#include "sql/dml/dml.h"

struct sequence_user;

/* Borrows the context. */
struct sequence_user *sequence_user_create(const struct dml_context *context);
/* On the connection's thread. Accepts NULL. */
void sequence_user_destroy(struct sequence_user *user);
/* Due on the connection's thread before each statement. */
void sequence_user_begin_statement(struct sequence_user *user);
/* DISCARD SEQUENCES. */
void sequence_user_forget(struct sequence_user *user);
