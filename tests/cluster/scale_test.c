/* Counts the messages of whole simulated systems as clusters are added, and prints them.
 * SCALE_CLUSTERS in the environment gives the largest number of clusters. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/unit.h"
#include "tests/txn/table.h"

#define MODULES_PER_CLUSTER 3
#define LEAST_CLUSTERS 3
#define DEFAULT_CLUSTERS 12
#define SETTLING_US (8 * SECOND_US)
#define IDLE_SECONDS 3
/* A transaction's messages have all been sent by then, those to spare followers too. */
#define AFTERMATH_US (30 * MILLISECOND_US)
#define SAMPLES 21

struct traffic {
    double idle;                /* For each module and second. */
    uint64_t read, write, pair; /* For each transaction: the median. */
    uint64_t upkeep;            /* What follows a lone write, beyond that and idle traffic. */
};

static uint64_t messages_sent(const struct world *world) {
    uint64_t count = 0;
    for (uint32_t module = 0; module < world->module_count; module++)
        count += net_sent_count(world_module(world, module)->net);
    return count;
}

static uint64_t messages_during(struct world *world, uint64_t duration_us) {
    uint64_t before = messages_sent(world);
    world_sleep(world, duration_us);
    return messages_sent(world) - before;
}

static void read_one(struct client *client) {
    committed_value(client, "t", key_in_cluster(client->world, 1, 0));
}

static void write_one(struct client *client) {
    commit_value(client, "t", key_in_cluster(client->world, 1, 0), 1);
}

static void write_two(struct client *client) {
    for (uint32_t cluster = 1; cluster <= 2; cluster++)
        EXPECT_RUNS(client, table_add(client, "t", key_in_cluster(client->world, cluster, 0), 1));
    EXPECT_RUNS(client, client_end(client, 0));
}

static int compare_counts(const void *one, const void *other) {
    return COMPARE(*(const uint64_t *)one, *(const uint64_t *)other);
}

/* All modules started together, so they tick together, and between ticks nothing else is sent. */
static uint64_t median_cost(struct client *client, void (*transaction)(struct client *client)) {
    struct world *world = client->world;
    uint64_t counts[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        world_sleep(world, TICK_US - sim_now_us(world->sim) % TICK_US + TICK_US / 3);
        uint64_t before = messages_sent(world);
        transaction(client);
        world_sleep(world, AFTERMATH_US);
        counts[i] = messages_sent(world) - before;
    }
    qsort(counts, SAMPLES, sizeof *counts, compare_counts);
    return counts[SAMPLES / 2];
}

static struct traffic measure(uint32_t clusters) {
    struct traffic traffic;
    struct world *world = world_create(1, clusters, MODULES_PER_CLUSTER, NO_RULE);
    struct client *client = connect_and_create(world, world_follower(world, 0), "t");
    write_one(client);
    world_sleep(world, SETTLING_US);
    uint64_t idle = messages_during(world, IDLE_SECONDS * SECOND_US);
    traffic.idle = (double)idle / IDLE_SECONDS / world->module_count;
    write_one(client);
    uint64_t busy = messages_during(world, IDLE_SECONDS * SECOND_US);
    traffic.upkeep = busy - MIN(busy, idle);
    traffic.read = median_cost(client, read_one);
    traffic.write = median_cost(client, write_one);
    traffic.pair = median_cost(client, write_two);
    world_destroy(world);
    printf("%3u clusters: idle %.1f/s a module; keyed read %" PRIu64 ", write %" PRIu64
           ", write to two clusters %" PRIu64 "; upkeep after a lone write %" PRIu64 "\n",
           clusters, traffic.idle, traffic.read, traffic.write, traffic.pair, traffic.upkeep);
    fflush(stdout);
    return traffic;
}

/* How messages share a batch varies a little from run to run. */
static bool is_no_larger(double count, double base) {
    return base > 0 && count <= base * 1.2;
}

TEST(neither_idle_traffic_nor_a_keyed_transactions_grows_with_the_clusters) {
    const char *wanted = getenv("SCALE_CLUSTERS");
    uint32_t clusters = wanted ? (uint32_t)strtoul(wanted, NULL, 10) : DEFAULT_CLUSTERS;
    ck_assert_uint_ge(clusters, LEAST_CLUSTERS);
    struct traffic small = measure(LEAST_CLUSTERS), large = measure(clusters);
    ck_assert(is_no_larger(large.idle, small.idle));
    ck_assert(is_no_larger((double)large.read, (double)small.read));
    ck_assert(is_no_larger((double)large.write, (double)small.write));
    ck_assert(is_no_larger((double)large.pair, (double)small.pair));
}
