#include "cluster/members.h"

struct id_list cluster_members(const struct config *config, uint32_t cluster, struct arena *arena) {
    struct id_list members = {0};
    for (uint32_t module = 0; module < config->modules.count; module++)
        if (config->modules.items[module].cluster == cluster && config_has_module(config, module))
            ARRAY_PUSH(arena, &members, module);
    return members;
}

struct quorums cluster_quorums(const struct config *config, uint32_t member_count) {
    const struct settings *settings = &config->settings;
    uint32_t majority = member_count / 2 + 1;
    uint32_t write = MIN(MAX(settings->write_quorum, majority), member_count);
    uint32_t read = settings->read_quorum ? settings->read_quorum : majority;
    return (struct quorums){majority, write,
                            MIN(MAX(read, member_count + 1 - write), member_count)};
}
