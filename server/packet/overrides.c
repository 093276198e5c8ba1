#include "server/packet/overrides.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "packet/packet.h"
#include "server/address.h"

#define FILE_NAME "distributed_settings"
#define MAGIC "OMDS"
#define FORMAT 1
#define ADDRESS_PREFIX "address."
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"
#define VALUE_SIZE 256

/* The others must be the same on every module, or could keep a module from starting. */
static const char *const changeable[] = {"threads", "memory_limit", "checkpoint_folder",
                                         "checkpoint_interval_s", "checkpoint_keep"};

struct address {
    char host[VALUE_SIZE];
    uint16_t port;
};

struct override {
    char name[sizeof ADDRESS_PREFIX + PACKET_NAME_SIZE];
    char value[VALUE_SIZE];
    int64_t stamp_us;
    char applied[VALUE_SIZE]; /* The value that the module runs with. */
    struct address original;  /* omega.conf's, once an address has been applied. */
};

struct overrides {
    struct config *config;
    uint32_t module;
    struct arena arena; /* Hosts stay here, since any thread may be reading an old one. */
    const char *path;
    pthread_mutex_t lock; /* For changes to the list, which the packet thread alone makes. */
    ARRAY(struct override) list;
};

const char *overrides_addressed_module(const char *name) {
    size_t size = strlen(ADDRESS_PREFIX);
    return strncmp(name, ADDRESS_PREFIX, size) == 0 ? name + size : NULL;
}

static int parse_address(const char *text, struct address *out, struct error *err) {
    const char *colon = strrchr(text, ':');
    uint64_t port;
    if (!colon || colon == text || text[strspn(text, HOST_CHARACTERS)] != '\0')
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "an address must be HOST:PEER_PORT, not \"%s\"",
                    text);
    PROPAGATE(settings_parse_count("the peer port", colon + 1, 1, UINT16_MAX, &port, err));
    snprintf(out->host, sizeof out->host, "%.*s", (int)(colon - text), text);
    out->port = (uint16_t)port;
    return 0;
}

int overrides_check(const char *name, const char *value, struct error *err) {
    if (strlen(value) >= VALUE_SIZE)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "a value has at most %d bytes", VALUE_SIZE - 1);
    if (overrides_addressed_module(name))
        return value[0] == '\0' ? 0 : parse_address(value, &(struct address){0}, err);
    for (size_t i = 0; i < ARRAY_COUNT(changeable); i++)
        if (strcmp(changeable[i], name) == 0)
            return value[0] == '\0' ? 0 : settings_set(&(struct settings){0}, name, value, err);
    error_set(err, SQLSTATE_CANNOT_CHANGE_SETTING, "a packet cannot set \"%s\"", name);
    error_hint(err, "It can set threads, memory_limit, checkpoint_folder, checkpoint_interval_s, "
                    "checkpoint_keep and address.MODULE.");
    return -1;
}

static int check_for_module(const struct overrides *overrides, const char *name, const char *value,
                            struct error *err) {
    PROPAGATE(overrides_check(name, value, err));
    const char *module = overrides_addressed_module(name);
    if (module && config_find_module(overrides->config, module) < 0)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "this system has no module \"%s\"", module);
    struct address address;
    if (!module || value[0] == '\0' || overrides->config->tls.key)
        return 0;
    PROPAGATE(parse_address(value, &address, err));
    if (host_place(address.host) != HOST_LOOPBACK)
        return FAIL(err, SQLSTATE_CONFIG_ERROR,
                    "%s is not a loopback address, so it needs a system with TLS", address.host);
    return 0;
}

/* While no other thread runs, or on the loop. */
static int apply_address(struct overrides *overrides, struct override *override,
                         struct error *err) {
    int number = config_find_module(overrides->config, overrides_addressed_module(override->name));
    struct module_config *module = &overrides->config->modules.items[number];
    if (override->original.port == 0) {
        snprintf(override->original.host, VALUE_SIZE, "%s", module->host);
        override->original.port = module->peer_port;
    }
    struct address address = override->original;
    if (override->value[0] != '\0')
        PROPAGATE(parse_address(override->value, &address, err));
    const char *host = arena_string(&overrides->arena, address.host);
    __atomic_store_n(&module->host, host, __ATOMIC_RELEASE);
    module->peer_port = address.port;
    memcpy(override->applied, override->value, VALUE_SIZE);
    return 0;
}

static int apply_at_start(struct overrides *overrides, struct override *override,
                          struct error *err) {
    PROPAGATE(check_for_module(overrides, override->name, override->value, err));
    log_line(LOG_INFO, "%s is %s, which a packet set in place of omega.conf's", override->name,
             override->value);
    if (overrides_addressed_module(override->name))
        return apply_address(overrides, override, err);
    memcpy(override->applied, override->value, VALUE_SIZE);
    return settings_set(&overrides->config->settings, override->name, override->value, err);
}

static int read_file(struct overrides *overrides, struct error *err) {
    struct bytes bytes, body;
    PROPAGATE(vfs_read_all(vfs_system(), overrides->path, &overrides->arena, &bytes, err));
    PROPAGATE(envelope_open(bytes, MAGIC, FORMAT, "file of distributed settings", &body, err));
    for (struct reader in = reader_of(body); in.left > 0;) {
        struct override override = {0};
        reader_text(&in, override.name, sizeof override.name);
        reader_text(&in, override.value, sizeof override.value);
        override.stamp_us = (int64_t)reader_u64(&in);
        if (in.failed)
            return FAIL(err, SQLSTATE_DATA_CORRUPTED, "it is malformed");
        ARRAY_PUSH(NULL, &overrides->list, override);
    }
    return 0;
}

int overrides_open(struct config *config, uint32_t module, struct overrides **out,
                   struct error *err) {
    struct overrides *overrides = NEW(struct overrides);
    *overrides = (struct overrides){config, module, .lock = PTHREAD_MUTEX_INITIALIZER};
    overrides->path = arena_format(&overrides->arena, "%s/" FILE_NAME,
                                   config->modules.items[module].disks.items[0]);
    if (read_file(overrides, err) != 0 && !error_is(err, SQLSTATE_UNDEFINED_FILE)) {
        error_prefix(err, "%s", overrides->path);
        if (error_is(err, SQLSTATE_UNSUPPORTED)) {
            overrides_close(overrides);
            return -1;
        }
        log_line(LOG_WARNING, "%s; ignoring it", err->message);
    }
    ARRAY_FOR_EACH (override, &overrides->list)
        if (override->value[0] != '\0' && apply_at_start(overrides, override, err) != 0)
            log_line(LOG_WARNING, "ignoring %s, which a packet set: %s", override->name,
                     err->message);
    *out = overrides;
    return 0;
}

void overrides_close(struct overrides *overrides) {
    if (!overrides)
        return;
    free(overrides->list.items);
    arena_release(&overrides->arena);
    free(overrides);
}

static void encode(struct buffer *out, const struct override *override) {
    buffer_string(out, override->name);
    buffer_string(out, override->value);
    buffer_u64(out, (uint64_t) override->stamp_us);
}

static int save_with(const struct overrides *overrides, const struct override *changed,
                     struct error *err) {
    int rc = 0;
    struct buffer bytes = {0};
    envelope_begin(&bytes, MAGIC, FORMAT);
    ARRAY_FOR_EACH (override, &overrides->list)
        if (strcmp(override->name, changed->name) != 0)
            encode(&bytes, override);
    encode(&bytes, changed);
    envelope_end(&bytes, 0);
    TRY(buffer_check(&bytes, err));
    TRY(vfs_replace(vfs_system(), overrides->path, buffer_view(&bytes), err));
out:
    buffer_release(&bytes);
    return rc;
}

struct move {
    struct overrides *overrides;
    struct override *override;
};

static void move_module(void *argument, struct completion *completion) {
    struct move *move = argument;
    complete(completion, apply_address(move->overrides, move->override, completion->err));
}

int overrides_change(struct overrides *overrides, struct io *io, const char *name,
                     const char *value, int64_t stamp_us, struct error *err) {
    PROPAGATE(check_for_module(overrides, name, value, err));
    struct override *old = NULL;
    ARRAY_FOR_EACH (override, &overrides->list)
        if (strcmp(override->name, name) == 0)
            old = override;
    /* A module listens where its own omega.conf says, so no packet can lock clients out. */
    const char *module = overrides_addressed_module(name);
    if ((old && old->stamp_us > stamp_us) ||
        (module && config_find_module(overrides->config, module) == (int)overrides->module))
        return 0;

    struct override changed = old ? *old : (struct override){0};
    snprintf(changed.name, sizeof changed.name, "%s", name);
    snprintf(changed.value, sizeof changed.value, "%s", value);
    changed.stamp_us = stamp_us;
    PROPAGATE(save_with(overrides, &changed, err));
    if (module)
        PROPAGATE(io_call(io, move_module, &(struct move){overrides, &changed}, err));
    pthread_mutex_lock(&overrides->lock);
    if (old)
        *old = changed;
    else
        ARRAY_PUSH(NULL, &overrides->list, changed);
    pthread_mutex_unlock(&overrides->lock);
    log_line(LOG_INFO, "a packet set %s to %s", name, value[0] != '\0' ? value : "omega.conf's");
    return 0;
}

void overrides_list(struct overrides *overrides, override_visitor *visit, void *context) {
    pthread_mutex_lock(&overrides->lock);
    ARRAY_FOR_EACH (override, &overrides->list)
        if (override->value[0] != '\0' || override->applied[0] != '\0')
            visit(context, override->name, override->value,
                  strcmp(override->value, override->applied) == 0);
    pthread_mutex_unlock(&overrides->lock);
}
