/* tests/txn/fiber.h: a stack of its own for a simulated client's thread. Only one runs at a time,
 * when the test says so, which keeps a seed's run the same. */
#pragma once

#include "base/common.h"

struct fiber;

/* It does not run until it is resumed. */
struct fiber *fiber_create(void (*body)(void *argument), void *argument);
/* Runs it until it yields or ends. Returns whether it has ended. */
bool fiber_resume(struct fiber *fiber);
/* Called by the fiber itself. */
void fiber_yield(struct fiber *fiber);
/* One that has not ended is abandoned where it stands, like the thread of a killed process. */
void fiber_destroy(struct fiber *fiber);
