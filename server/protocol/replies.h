/* server/protocol/replies.h: the messages that a server sends, put into a wire's buffer. */
#pragma once

#include "server/protocol/wire.h"
#include "types/value.h"
#include "types/zone.h"

/* In the order of client_min_messages. */
enum severity { SEVERITY_NOTICE, SEVERITY_WARNING, SEVERITY_ERROR, SEVERITY_FATAL };

/* sql is the text that the report's position is in, or NULL. */
void reply_report(struct wire *wire, enum severity severity, const struct error *report,
                  const char *sql);
void reply_parameter_status(struct wire *wire, const char *name, const char *value);
void reply_command_complete(struct wire *wire, const char *tag);
/* As in "SELECT 7". */
void reply_command_count(struct wire *wire, const char *tag, uint64_t row_count);

enum transaction_status { STATUS_IDLE = 'I', STATUS_IN_TRANSACTION = 'T', STATUS_FAILED = 'E' };
void reply_ready(struct wire *wire, enum transaction_status status);

struct row_shape {
    uint32_t column_count;
    const char *const *names;
    const struct type *types;
    const bool *is_binary;               /* NULL if all are text. */
    const struct column_origin *origins; /* May be NULL. */
};

void reply_row_description(struct wire *wire, const struct row_shape *shape);
void reply_row(struct wire *wire, const struct row_shape *shape, const struct zone *zone,
               const struct value *values);
/* CopyInResponse or CopyOutResponse. */
void reply_copy_start(struct wire *wire, enum backend_message type, uint32_t column_count,
                      bool is_binary_copy);
