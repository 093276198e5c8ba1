#include "client/rebalance/clusters.h"

#include <signal.h>

static struct id_list modules_of(struct local_system *system, uint32_t cluster) {
    struct config *config = &system->config;
    struct id_list modules = {0};
    for (uint32_t module = 0; module < config->modules.count; module++)
        if (config->modules.items[module].cluster == cluster && config_has_module(config, module))
            ARRAY_PUSH(&config->arena, &modules, module);
    return modules;
}

int local_next_cluster(struct local_system *system, uint32_t *out, struct error *err) {
    const struct config *config = &system->config;
    PROPAGATE(rebalance_find_joining(system->folder, out, err));
    if (*out != NO_CLUSTER)
        return 0;
    uint32_t count = 0;
    for (uint32_t cluster = 0; cluster < config->cluster_count; cluster++)
        count += config_has_cluster(config, cluster);
    if (count >= config->fragment_count)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED,
                    "the system has %u fragments, so another cluster would get none",
                    config->fragment_count);
    *out = config->cluster_count;
    return 0;
}

int local_add_cluster(struct local_system *system, uint32_t cluster, uint32_t module_count,
                      struct error *err) {
    bool is_new = cluster == system->config.cluster_count;
    for (uint32_t i = 0, module; is_new && i < module_count; i++)
        PROPAGATE(local_add_module(system, cluster, &module, err));
    PROPAGATE(local_publish(system, err));
    struct id_list modules = modules_of(system, cluster);
    PROPAGATE(local_start(system, &modules, err));
    return rebalance_join(system->folder, cluster, err);
}

int local_remove_cluster(struct local_system *system, uint32_t cluster,
                         struct rebalancing *rebalancing, struct error *err) {
    if (!config_has_cluster(&system->config, cluster))
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "the system has no cluster %u", cluster);
    PROPAGATE(rebalance_retire(rebalancing, cluster, err));
    if (rebalancing->is_dry_run)
        return 0;
    struct id_list modules = modules_of(system, cluster);
    PROPAGATE(local_stop(system, &modules, SIGTERM, err));
    ARRAY_FOR_EACH (module, &modules)
        local_set_standing(system, *module, STANDING_REMOVED);
    return local_publish(system, err);
}
