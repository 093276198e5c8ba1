/* server/admin/schedule.h: the thread that takes scheduled checkpoints. */
#pragma once

#include "server/parts.h"

struct schedule;

/* NULL if checkpoint_folder is not set. The loop must be running, or about to. */
struct schedule *schedule_start(struct module_parts *parts);
/* Gives up a checkpoint that is under way, and waits for the thread. Accepts NULL. */
void schedule_stop(struct schedule *schedule);
