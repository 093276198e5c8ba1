/* FUZZ_TARGET names the target, and FUZZ_CORPUS the folder for its first inputs. Without a target,
 * the program lists them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/vfs.h"
#include "tests/fuzz/target.h"

#define MEMORY_LIMIT (256 << 20)

static ARRAY(const struct fuzz_target *) targets;
static const struct fuzz_target *chosen;

bool fuzz_checksums_are_real;

uint64_t real_hash(const void *data, size_t size) __asm__("__real_hash_memory");
uint64_t lenient_hash(const void *data, size_t size) __asm__("__wrap_hash_memory");

uint64_t lenient_hash(const void *data, size_t size) {
    return fuzz_checksums_are_real ? real_hash(data, size) : 0;
}

void fuzz_fail(const struct error *err) {
    fprintf(stderr, "%s: %s\n", err->sqlstate, err->message);
    abort();
}

void fuzz_register(const struct fuzz_target *target) {
    ARRAY_PUSH(NULL, &targets, target);
}

void fuzz_seed(struct buffer *input) {
    static uint32_t count;
    struct arena arena = {0};
    const char *folder = getenv("FUZZ_CORPUS");
    FILE *file = folder ? fopen(arena_format(&arena, "%s/seed-%u", folder, count++), "we") : NULL;
    if (file) {
        fwrite(input->data, 1, input->size, file);
        fclose(file);
    }
    arena_release(&arena);
    buffer_release(input);
}

void fuzz_seed_text(uint8_t first, const char *text) {
    struct buffer input = {0};
    buffer_u8(&input, first);
    buffer_text(&input, text);
    fuzz_seed(&input);
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    const char *name = getenv("FUZZ_TARGET");
    ARRAY_FOR_EACH (target, &targets) {
        if (!name)
            puts((*target)->name);
        else if (strcmp((*target)->name, name) == 0)
            chosen = *target;
    }
    if (name && !chosen)
        fprintf(stderr, "there is no target \"%s\"\n", name);
    if (!chosen)
        exit(name != NULL);
    log_set_level(LOG_NOTHING);
    struct arena arena = {0};
    chosen->seed(&arena);
    arena_release(&arena);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct budget budget = {.limit = MEMORY_LIMIT};
    struct arena arena = {.budget = &budget};
    /* On the heap, where the sanitizer sees a read past the padding. */
    uint8_t *copy = memory_new(1, size + MEMORY_PADDING);
    memcpy(copy, data, size);
    chosen->run((struct bytes){copy, size}, &arena);
    free(copy);
    arena_release(&arena);
    ASSERT(budget.used == 0);
    return 0;
}
