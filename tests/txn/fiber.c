#include "tests/txn/fiber.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <ucontext.h>

#include "base/memory.h"

#define STACK_SIZE (256 * 1024)

#ifdef __SANITIZE_ADDRESS__
#define START_SWITCH __sanitizer_start_switch_fiber
#define FINISH_SWITCH __sanitizer_finish_switch_fiber
#else
#define START_SWITCH(saved, stack, size) (void)(saved)
#define FINISH_SWITCH(saved, stack, size) (void)(saved)
#endif

struct fiber {
    ucontext_t context, resumer;
    void (*body)(void *argument);
    void *argument;
    bool has_ended;
    void *stack;
    const void *resumer_stack;
    size_t resumer_stack_size;
};

/* makecontext cannot pass a pointer. */
static struct fiber *resumed;

static void enter(void) {
    struct fiber *fiber = resumed;
    FINISH_SWITCH(NULL, &fiber->resumer_stack, &fiber->resumer_stack_size);
    fiber->body(fiber->argument);
    fiber->has_ended = true;
    fiber_yield(fiber);
}

struct fiber *fiber_create(void (*body)(void *argument), void *argument) {
    struct fiber *fiber = NEW(struct fiber);
    fiber->body = body;
    fiber->argument = argument;
    fiber->stack = memory_resize(NULL, STACK_SIZE, 1);
    ASSERT(getcontext(&fiber->context) == 0);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_SIZE};
    makecontext(&fiber->context, enter, 0);
    return fiber;
}

/* As swapcontext, which the address sanitizer warns of whether or not it is told of the switch. */
static void switch_context(ucontext_t *from, const ucontext_t *to) {
    volatile bool has_left = false;
    ASSERT(getcontext(from) == 0);
    if (has_left)
        return;
    has_left = true;
    setcontext(to);
}

bool fiber_resume(struct fiber *fiber) {
    void *saved = NULL;
    resumed = fiber;
    START_SWITCH(&saved, fiber->stack, STACK_SIZE);
    switch_context(&fiber->resumer, &fiber->context);
    FINISH_SWITCH(saved, NULL, NULL);
    return fiber->has_ended;
}

void fiber_yield(struct fiber *fiber) {
    void *saved = NULL;
    START_SWITCH(&saved, fiber->resumer_stack, fiber->resumer_stack_size);
    switch_context(&fiber->context, &fiber->resumer);
    FINISH_SWITCH(saved, &fiber->resumer_stack, &fiber->resumer_stack_size);
}

void fiber_destroy(struct fiber *fiber) {
    ASAN_UNPOISON_MEMORY_REGION(fiber->stack, STACK_SIZE);
    free(fiber->stack);
    free(fiber);
}
