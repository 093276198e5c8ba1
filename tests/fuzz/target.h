/* tests/fuzz/target.h: a parser under libFuzzer. scripts/fuzz runs each that registers here.
 *
 * A target makes its own first inputs with the real writers. */
#pragma once

#include "base/codec.h"

struct fuzz_target {
    const char *name;
    /* The input is padded with zeros (base/memory.h). */
    void (*run)(struct bytes input, struct arena *arena);
    /* Calls fuzz_seed or fuzz_seed_text for each. */
    void (*seed)(struct arena *arena);
};

/* Until a target sets this, checksums are all zero, so that changed input gets past them. */
extern bool fuzz_checksums_are_real;

_Noreturn void fuzz_fail(const struct error *err);
void fuzz_register(const struct fuzz_target *target);
/* Releases the buffer. */
void fuzz_seed(struct buffer *input);
/* The text, after one byte. */
void fuzz_seed_text(uint8_t first, const char *text);

/* Registers NAME, from the functions run_NAME and seed_NAME. */
#define FUZZ_TARGET(name)                                                          \
    __attribute__((constructor)) static void register_##name(void) {               \
        static const struct fuzz_target target = {#name, run_##name, seed_##name}; \
        fuzz_register(&target);                                                    \
    }
