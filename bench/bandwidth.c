#include "bench/bandwidth.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/settings.h"

#define TOTAL_BYTES ((size_t)512 << 20)
#define ROUNDS 5

struct stripe {
    pthread_t thread;
    const uint8_t *bytes;
    size_t size;
    const void *found; /* Kept, so that the search is not optimised away. */
};

/* The C library's search uses the widest loads that the processor has. */
static void *read_stripe(void *argument) {
    struct stripe *stripe = argument;
    stripe->found = memchr(stripe->bytes, 0, stripe->size);
    return NULL;
}

static int read_all(struct stripe *stripes, uint32_t count, struct error *err) {
    uint32_t started = 0;
    int number = 0;
    while (started < count && (number = pthread_create(&stripes[started].thread, NULL, read_stripe,
                                                       &stripes[started])) == 0)
        started++;
    while (started > 0)
        pthread_join(stripes[--started].thread, NULL);
    return number == 0 ? 0 : FAIL_SYSTEM(err, number, "could not start a thread");
}

int bandwidth_measure(double *out, struct error *err) {
    uint8_t *bytes = data_alloc(NULL, TOTAL_BYTES, err);
    if (bytes == NULL)
        return -1;
    memset(bytes, 1, TOTAL_BYTES);
    uint32_t count = processor_count();
    struct stripe *stripes = NEW_ARRAY(struct stripe, count);
    for (uint32_t i = 0; i < count; i++)
        stripes[i] =
            (struct stripe){.bytes = bytes + TOTAL_BYTES / count * i, .size = TOTAL_BYTES / count};

    int rc = 0;
    uint64_t best_us = UINT64_MAX;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        uint64_t start_us = monotonic_us();
        TRY(read_all(stripes, count, err));
        uint64_t elapsed_us = monotonic_us() - start_us;
        best_us = MIN(best_us, elapsed_us);
    }
    *out = (double)TOTAL_BYTES * 1e6 / (double)best_us;
out:
    free(stripes);
    data_free(NULL, bytes, TOTAL_BYTES);
    return rc;
}
