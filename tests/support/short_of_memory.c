/* Linked with --wrap, these fail one allocation of those that a budget pays for. The file that
 * OMEGA_COUNTDOWN names holds a number, which all modules share: the one that takes it to 0 fails.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"

int real_budget_charge(struct budget *budget, size_t size,
                       struct error *err) __asm__("__real_budget_charge");
void *real_data_alloc(struct budget *budget, size_t size,
                      struct error *err) __asm__("__real_data_alloc");
void *real_arena_alloc(struct arena *arena, size_t size,
                       struct error *err) __asm__("__real_arena_alloc");
int short_budget_charge(struct budget *budget, size_t size,
                        struct error *err) __asm__("__wrap_budget_charge");
void *short_data_alloc(struct budget *budget, size_t size,
                       struct error *err) __asm__("__wrap_data_alloc");
void *short_arena_alloc(struct arena *arena, size_t size,
                        struct error *err) __asm__("__wrap_arena_alloc");

/* A second number, unless it is 0, makes the allocation that much later fail too. */
static _Atomic int64_t *countdown;

__attribute__((constructor)) static void map_countdown(void) {
    const char *path = getenv("OMEGA_COUNTDOWN");
    ASSERT(path);
    int file = open(path, O_RDWR | O_CLOEXEC);
    countdown = mmap(NULL, 2 * sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ASSERT(countdown != MAP_FAILED);
    close(file);
}

static bool fails(const struct budget *budget, struct error *err) {
    int64_t left = budget ? --countdown[0] : 1;
    if (left != 0 && left != -countdown[1])
        return false;
    error_set(err, SQLSTATE_OUT_OF_MEMORY, "the test refused this memory");
    return true;
}

int short_budget_charge(struct budget *budget, size_t size, struct error *err) {
    return fails(budget, err) ? -1 : real_budget_charge(budget, size, err);
}

void *short_data_alloc(struct budget *budget, size_t size, struct error *err) {
    return fails(budget, err) ? NULL : real_data_alloc(budget, size, err);
}

void *short_arena_alloc(struct arena *arena, size_t size, struct error *err) {
    return fails(arena->budget, err) ? NULL : real_arena_alloc(arena, size, err);
}
