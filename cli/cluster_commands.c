/* add-cluster, rebalance and remove-cluster. */
#include <stdlib.h>

#include "cli/command.h"
#include "client/display.h"
#include "client/rebalance/clusters.h"
#include "coord/election.h"

#define DRY_RUN_FLAG \
    { "dry-run", NULL, "only say what would be done", 0 }

static struct rebalancing rebalancing_of(const struct arguments *arguments) {
    bool is_dry_run = arguments_text(arguments, "dry-run") != NULL;
    return (struct rebalancing){.target = arguments->operands[0],
                                .is_dry_run = is_dry_run,
                                .report = is_dry_run ? stdout : stderr};
}

static void print_moves(const struct rebalancing *rebalancing, struct arena *arena) {
    printf("%s %u fragment%s, %s.", rebalancing->is_dry_run ? "Would move" : "Moved",
           rebalancing->move_count, rebalancing->move_count == 1 ? "" : "s",
           display_bytes(arena, (double)rebalancing->bytes));
    if (rebalancing->bytes > 0)
        printf(" The fullest cluster's share %s from %.0f%% to %.0f%%.",
               rebalancing->is_dry_run ? "would go" : "went",
               100 * rebalancing->largest_share_before, 100 * rebalancing->largest_share_after);
    putchar('\n');
}

static int run_add_cluster(struct arguments *arguments, struct error *err) {
    int rc = 0;
    uint32_t module_count = 0, cluster;
    struct local_system system;
    PROPAGATE(arguments_count(arguments, "modules", 1, ELECTION_MAX_MEMBERS, &module_count, err));
    PROPAGATE(local_open(arguments->operands[0], &system, err));
    TRY(local_lock(&system, err));
    TRY(local_next_cluster(&system, &cluster, err));
    if (cluster < system.config.cluster_count)
        module_count = config_cluster_size(&system.config, cluster);
    else if (module_count == 0)
        module_count = config_cluster_size(&system.config, 0);
    const char *plural = module_count == 1 ? "" : "s";
    if (arguments_text(arguments, "dry-run")) {
        printf("Would add cluster %u, of %u module%s.\n", cluster, module_count, plural);
        goto out;
    }
    fprintf(stderr, "Starting cluster %u, and copying the catalog and replicated tables to it.\n",
            cluster);
    TRY(local_add_cluster(&system, cluster, module_count, err));
    printf("Added cluster %u, of %u module%s. Give it fragments with: omega rebalance %s\n",
           cluster, module_count, plural, arguments->operands[0]);
out:
    local_close(&system);
    return rc;
}

const struct command add_cluster_command = {
    .name = "add-cluster",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Add an empty cluster to a running system",
    .flags = (const struct flag[]){{"modules", "M", "its modules (as many as cluster 0 has)", 0},
                                   DRY_RUN_FLAG,
                                   {0}},
    .examples = "  omega add-cluster db && omega rebalance db\n",
    .run = run_add_cluster,
};

static int run_rebalance(struct arguments *arguments, struct error *err) {
    struct rebalancing rebalancing = rebalancing_of(arguments);
    PROPAGATE(rebalance_system(&rebalancing, err));
    if (rebalancing.move_count == 0)
        puts("No move would make the clusters more even.");
    else
        print_moves(&rebalancing, &arguments->arena);
    return 0;
}

const struct command rebalance_command = {
    .name = "rebalance",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Move fragments between clusters, to even out their bytes and scans",
    .flags = (const struct flag[]){DRY_RUN_FLAG, {0}},
    .examples = "  omega rebalance db --dry-run\n",
    .run = run_rebalance,
};

static int run_remove_cluster(struct arguments *arguments, struct error *err) {
    int rc = 0;
    struct local_system system;
    struct rebalancing rebalancing = rebalancing_of(arguments);
    char *rest;
    unsigned long number = strtoul(arguments->operands[1], &rest, 10);
    if (rest == arguments->operands[1] || *rest != '\0' || number >= CONFIG_MAX_MODULES)
        return FAIL(err, SQLSTATE_MISUSE, "CLUSTER must be a cluster's number, not \"%s\"",
                    arguments->operands[1]);
    uint32_t cluster = (uint32_t)number;
    PROPAGATE(local_open(arguments->operands[0], &system, err));
    TRY(local_lock(&system, err));
    TRY(local_remove_cluster(&system, cluster, &rebalancing, err));
    print_moves(&rebalancing, &arguments->arena);
    if (!rebalancing.is_dry_run)
        printf("Removed cluster %u. Its modules' folders in %s are no longer needed.\n", cluster,
               system.folder);
out:
    local_close(&system);
    return rc;
}

const struct command remove_cluster_command = {
    .name = "remove-cluster",
    .operands = "DIR CLUSTER",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Move a cluster's fragments to the others, then stop it for good",
    .flags = (const struct flag[]){DRY_RUN_FLAG, {0}},
    .examples = "  omega remove-cluster db 2\n",
    .run = run_remove_cluster,
};
