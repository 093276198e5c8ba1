/* server/status/documents.h: what the HTTP port serves. Any thread that may wait can call these. */
#pragma once

#include <libpq-fe.h>

#include "server/parts.h"

/* sql is a connection to this module, as the visitor; or NULL for a document that is public. */
typedef void document_writer(struct module_parts *parts, PGconn *sql, struct buffer *out);

document_writer write_page, write_status, write_details, write_metrics;

/* The Content-Security-Policy under which the page, and nothing else, can run. */
const char *page_policy(struct arena *arena);
