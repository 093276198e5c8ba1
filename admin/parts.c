#include "admin/parts.h"

struct id_list admin_clusters(const struct admin_parts *parts, struct arena *arena) {
    const struct config *config = net_config(parts->net);
    struct id_list clusters = {0};
    for (uint32_t cluster = 0; cluster < config->cluster_count; cluster++)
        if (config_cluster_size(config, cluster) > 0)
            ARRAY_PUSH(arena, &clusters, cluster);
    return clusters;
}

bool admin_refuses_as_follower(const struct admin_parts *parts, struct rpc_request *request) {
    if (replica_is_coordinator(parts->replica))
        return false;
    struct error failure;
    error_set(&failure, SQLSTATE_WRONG_MODULE, "module %s does not coordinate its cluster",
              admin_module_name(parts, net_module(parts->net)));
    rpc_fail(request, &failure);
    return true;
}

void admin_fail_as_deposed(struct rpc_request *request, const struct error *cause) {
    struct error failure;
    error_set(&failure, SQLSTATE_WRONG_MODULE, "%s", cause->message);
    rpc_fail(request, &failure);
}

void admin_reply(struct rpc_request *request, struct buffer *reply) {
    struct error failure;
    if (buffer_check(reply, &failure) == 0)
        rpc_reply(request, buffer_view(reply));
    else
        rpc_fail(request, &failure);
    buffer_release(reply);
}
