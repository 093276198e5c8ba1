#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"

#define DATA_ALIGNMENT 64
/* Above this, adding the padding could wrap. */
#define DATA_MAX_SIZE (SIZE_MAX / 4)
#define LEAST_ANNOUNCED_SIZE ((size_t)256 * 1024)

static struct heap_watcher *heap_watcher;

void heap_watch(struct heap_watcher *watcher) {
    heap_watcher = watcher;
}

void heap_announce(size_t size) {
    if (size >= LEAST_ANNOUNCED_SIZE && size <= DATA_MAX_SIZE && heap_watcher)
        heap_watcher->expect(heap_watcher, size);
}

static bool try_charge(struct budget *budget, size_t size) {
    size_t used = atomic_load(&budget->used), limit = atomic_load(&budget->limit);
    for (;;) {
        if (used <= limit && size <= limit - used) {
            if (atomic_compare_exchange_weak(&budget->used, &used, used + size))
                return true;
            continue;
        }
        if (size > limit || !budget->reclaim ||
            budget->reclaim(budget->reclaim_context, used - (limit - size)) == 0)
            return false;
        used = atomic_load(&budget->used);
    }
}

static void spend_credit(struct budget *budget, size_t size) {
    if (budget->audit && atomic_fetch_sub(&budget->credit, (int64_t)size) < (int64_t)size)
        budget->audit(budget, size);
}

/* The limit may still be low for a peak that has passed. */
static bool try_charge_after_audit(struct budget *budget, size_t size) {
    if (!budget->audit)
        return false;
    budget->audit(budget, 0);
    return try_charge(budget, size);
}

int budget_refuse(const struct budget *budget, size_t size, struct error *err) {
    while (budget->limit == SIZE_MAX && budget->parent)
        budget = budget->parent;
    error_set(err, SQLSTATE_OUT_OF_MEMORY, "statement exceeded the memory limit");
    error_detail(err, "It needed %zu kB more, with %zu of %zu MB in use.", size / 1024 + 1,
                 atomic_load(&budget->used) >> 20, budget->limit >> 20);
    error_hint(err, "Raise \"memory_limit\", or select fewer rows or columns.");
    return -1;
}

int budget_charge(struct budget *budget, size_t size, struct error *err) {
    if (!budget) {
        heap_announce(size);
        return 0;
    }
    if (!try_charge(budget, size) && !try_charge_after_audit(budget, size))
        return budget_refuse(budget, size, err);
    int rc = budget->parent ? budget_charge(budget->parent, size, err) : 0;
    if (rc != 0)
        atomic_fetch_sub(&budget->used, size);
    else
        spend_credit(budget, size);
    return rc;
}

int budget_check_room(struct budget *budget, size_t size, struct error *err) {
    PROPAGATE(budget_charge(budget, size, err));
    budget_refund(budget, size);
    return 0;
}

void budget_overdraw(struct budget *budget, size_t size) {
    if (!budget)
        heap_announce(size);
    for (; budget; budget = budget->parent) {
        atomic_fetch_add(&budget->used, size);
        spend_credit(budget, size);
    }
}

void budget_refund(struct budget *budget, size_t size) {
    for (; budget; budget = budget->parent)
        atomic_fetch_sub(&budget->used, size);
}

size_t budget_left(const struct budget *budget) {
    size_t left = SIZE_MAX;
    for (; budget; budget = budget->parent) {
        size_t used = atomic_load(&budget->used), limit = atomic_load(&budget->limit);
        left = MIN(left, used < limit ? limit - used : 0);
    }
    return left;
}

void *data_alloc_charged(size_t size, struct error *err) {
    void *data = NULL;
    if (size <= DATA_MAX_SIZE && posix_memalign(&data, DATA_ALIGNMENT, size + MEMORY_PADDING) == 0)
        return data;
    error_set(err, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    error_detail(err, "The operating system refused %zu bytes.", size);
    return NULL;
}

void *data_alloc(struct budget *budget, size_t size, struct error *err) {
    if (budget_charge(budget, size, err) != 0)
        return NULL;
    void *data = data_alloc_charged(size, err);
    if (!data)
        budget_refund(budget, size);
    return data;
}

void data_free(struct budget *budget, void *data, size_t size) {
    if (!data)
        return;
    free(data);
    budget_refund(budget, size);
}

static void *required(void *memory) {
    if (!memory) {
        log_line(LOG_ERROR, "the machine has no memory left for bookkeeping; lower memory_limit");
        abort();
    }
    return memory;
}

void *memory_new(size_t count, size_t size) {
    heap_announce(count * size);
    return required(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *memory, size_t count, size_t size) {
    heap_announce(count * size);
    return required(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

char *memory_string(const char *text) {
    return required(strdup(text));
}

void *memory_copy(const void *data, size_t size) {
    heap_announce(size);
    void *copy = required(malloc(size + MEMORY_PADDING));
    return size > 0 ? memcpy(copy, data, size) : copy;
}
