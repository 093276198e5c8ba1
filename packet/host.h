/* packet/host.h: all that a module offers to packets. server/packet/ implements it. */
#pragma once

#include "base/config.h"
#include "base/io.h"

/* All but the log are rows, as packet/rows.h encodes them. */
enum report { REPORT_MEMBERS, REPORT_STATISTICS, REPORT_SETTINGS, REPORT_LOG };

struct packet_query {
    const char *sql;
    const char *const *parameters; /* NULL stands for a null. */
    uint32_t parameter_count;
    /* Asked while the query waits. If it fails, the query is canceled. */
    int (*check)(void *context, struct error *err);
    void *context;
};

/* Everything is borrowed, and outlives the service. */
struct packet_host {
    struct io *io;
    const struct config *config;
    uint32_t module;
    struct budget *budget;
    void *context;

    /* The system's time, in microseconds since 1970. Any thread. */
    int64_t (*now_us)(void *context);
    /* As io_submit, but on the packet thread, which may block for seconds. One job at a time. */
    void (*submit)(void *context, struct job *job);

    /* The rest are called on the packet thread. */
    void (*report)(void *context, enum report report, struct buffer *out);
    /* Appends the rows. *session is NULL at first, and lasts until end_session. */
    int (*query)(void *context, void **session, const struct packet_query *query,
                 struct buffer *out, struct error *err);
    void (*end_session)(void *context, void *session);
    /* Of two changes to one name, that with the later stamp holds. value is "" to take it back. */
    int (*change_setting)(void *context, const char *name, const char *value, int64_t stamp_us,
                          struct error *err);
    /* A directory of the virtual disk that is nearly full, or NULL. */
    const char *(*find_low_disk)(void *context);
};

static inline const char *host_module_name(const struct packet_host *host, uint32_t module) {
    return host->config->modules.items[module].name;
}

static inline int64_t host_now_us(const struct packet_host *host) {
    return host->now_us(host->context);
}
