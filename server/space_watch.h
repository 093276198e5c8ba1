/* server/space_watch.h: while any module of a cluster is nearly out of disk space, its coordinator
 * takes no new rows. A module with room sends nothing. */
#pragma once

#include "server/parts.h"

struct space_watch;

/* Before the loop runs. Borrows parts. */
struct space_watch *space_watch_create(struct module_parts *parts);
/* Measures the module's directories. Called often, by one thread that may wait. */
void space_watch_check(struct space_watch *watch);
/* Once the loop has stopped. Accepts NULL. */
void space_watch_destroy(struct space_watch *watch);
