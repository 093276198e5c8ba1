/* The calling thread becomes the communication thread. A second one, the doorkeeper, accepts
 * clients and waits for signals. */
#include "server/module.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "cluster/replica.h"
#include "server/address.h"
#include "server/admin/schedule.h"
#include "server/allocator.h"
#include "server/client_port.h"
#include "server/clients.h"
#include "server/disk_lock.h"
#include "server/disk_marks.h"
#include "server/packet/station.h"
#include "server/parts.h"
#include "server/space_watch.h"
#include "server/status/status.h"
#include "txn/service.h"

enum {
    /* A killed module's ports outlive it for a moment. */
    CLAIM_TIMEOUT_MS = 5000,
    RETRY_INTERVAL_US = 20000,
    /* How long a planned stop lets this module's own clients finish their transactions. */
    STOP_GRACE_MS = 5000,
    /* After this, SIGALRM ends a stop that hangs. Like any crash, that loses nothing. */
    STOP_TIMEOUT_S = 20,
};

struct module {
    struct module_parts parts;
    struct config *config, later_config;
    const char *config_path;
    struct disk_lock disk_lock;
    int client_port, status_port, signals;
    struct status_server *status_server; /* It takes its port over. */
    struct schedule *schedule;
    struct overrides *overrides;
    struct space_watch *space_watch;
    struct replica_wait retirement;
    struct completion *retired;
};

static void start_draining(void *argument, struct completion *completion) {
    struct module *module = argument;
    txn_service_drain(module->parts.txn_service, completion);
}

static void finish_retiring(struct replica_wait *wait, UNUSED const struct error *failure) {
    complete(CONTAINER_OF(wait, struct module, retirement)->retired, 0);
}

static void start_retiring(void *argument, struct completion *completion) {
    struct module *module = argument;
    module->retired = completion;
    replica_retire(module->parts.replica, &module->retirement, finish_retiring);
}

static void stop_in_order(struct module *module, struct clients *clients) {
    log_line(LOG_INFO, "stopping");
    alarm(STOP_TIMEOUT_S);
    station_stop(module->parts.station); /* First, so that no packet fails for the stop. */
    shutdown(module->client_port, SHUT_RDWR);
    schedule_stop(module->schedule);
    clients_stop(clients, STOP_GRACE_MS);
    status_server_stop(module->status_server);
    struct io *io = module->parts.io;
    struct error err;
    if (io_call(io, start_draining, module, &err) != 0 ||
        io_call(io, start_retiring, module, &err) != 0)
        log_line(LOG_WARNING, "could not hand over: %s", err.message);
    loop_stop(io);
}

static void adopt_config(void *argument, struct completion *completion) {
    struct module *module = argument;
    int rc = config_adopt(module->config, &module->later_config, completion->err);
    if (rc == 0)
        net_reconfigure(module->parts.net);
    complete(completion, rc);
}

static int check_exposure(const struct config *config, const struct tls_files *tls,
                          struct error *err) {
    ARRAY_FOR_EACH (module, &config->modules) {
        if (tls->key || module->standing == STANDING_REMOVED ||
            host_place(module->host) == HOST_LOOPBACK)
            continue;
        error_set(err, SQLSTATE_CONFIG_ERROR,
                  "module %s is on %s, which is not a loopback address, so TLS is required",
                  module->name, module->host);
        error_hint(err, "Set authority_file, certificate_file and key_file, as omega init does.");
        return -1;
    }
    return 0;
}

static void reread_config(struct module *module) {
    struct error err;
    if (config_read(module->config_path, &module->later_config, &err) != 0 ||
        check_exposure(&module->later_config, &module->config->tls, &err) != 0 ||
        io_call(module->parts.io, adopt_config, module, &err) != 0)
        log_line(LOG_WARNING, "ignoring the changed configuration: %s", err.message);
    config_release(&module->later_config);
}

/* Returns whether it asks the module to stop. */
static bool take_signal(struct module *module) {
    struct signalfd_siginfo signal;
    if (read(module->signals, &signal, sizeof signal) != sizeof signal)
        return false;
    if (signal.ssi_signo == SIGHUP)
        reread_config(module);
    return signal.ssi_signo != SIGHUP;
}

static void accept_client(struct module *module, struct clients *clients) {
    int socket = client_port_accept(module->client_port);
    if (socket >= 0)
        clients_serve(clients, socket);
    else if (errno == EMFILE || errno == ENFILE)
        usleep(RETRY_INTERVAL_US);
}

static void start_status_server(struct module *module) {
    struct error err;
    if (module->status_port >= 0 &&
        status_server_start(&module->parts, module->status_port, &module->status_server, &err) != 0)
        log_line(LOG_ERROR, "%s", err.message);
    module->status_port = -1;
}

static void *run_doorkeeper(void *argument) {
    struct module *module = argument;
    pthread_setname_np(pthread_self(), "doorkeeper");
    struct clients *clients = clients_create(&module->parts);
    reread_config(module); /* It may have changed before this process could be found to signal. */
    start_status_server(module);
    module->schedule = schedule_start(&module->parts);
    struct pollfd waits[] = {{.fd = module->signals, .events = POLLIN},
                             {.fd = module->client_port, .events = POLLIN}};
    for (uint64_t check_ms = 0; waits[0].revents == 0 || !take_signal(module);) {
        if (poll(waits, ARRAY_COUNT(waits), ms_until(check_ms)) > 0 && waits[1].revents != 0)
            accept_client(module, clients);
        if (monotonic_ms() >= check_ms) {
            module_memory_check(&module->parts.memory);
            space_watch_check(module->space_watch);
            check_ms = monotonic_ms() + MEMORY_CHECK_MS;
        }
    }
    stop_in_order(module, clients);
    return NULL;
}

static int prepare_process(struct module *module, struct error *err) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &handled, NULL);
    allocator_start();
    module->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    return module->signals >= 0 ? 0 : FAIL_SYSTEM(err, errno, "could not wait for signals");
}

static void close_module(struct module *module) {
    space_watch_destroy(module->space_watch);
    module->space_watch = NULL;
    station_close(module->parts.station);
    parts_close(&module->parts);
    module->parts = (struct module_parts){0};
    if (module->client_port >= 0)
        close(module->client_port);
    if (module->status_port >= 0)
        close(module->status_port);
    module->client_port = module->status_port = -1;
}

static int open_module(struct module *module, const struct config *config, uint32_t number,
                       struct error *err) {
    const struct module_config *own = &config->modules.items[number];
    PROPAGATE(disk_lock_acquire(own, &module->disk_lock, err));
    PROPAGATE(disk_marks_check(config, number, err));
    PROPAGATE(client_port_open(own->host, own->client_port, &module->client_port, err));
    if (own->status_port != 0)
        PROPAGATE(client_port_open(own->host, own->status_port, &module->status_port, err));
    PROPAGATE(parts_open(&module->parts, config, number, err));
    module->space_watch = space_watch_create(&module->parts);
    return station_open(&module->parts, module->overrides, err);
}

static int open_module_patiently(struct module *module, const struct config *config,
                                 uint32_t number, struct error *err) {
    uint64_t deadline_ms = monotonic_ms() + CLAIM_TIMEOUT_MS;
    while (open_module(module, config, number, err) != 0) {
        if (!error_is(err, SQLSTATE_OBJECT_IN_USE) || monotonic_ms() >= deadline_ms)
            return -1;
        close_module(module);
        disk_lock_release(&module->disk_lock);
        usleep(RETRY_INTERVAL_US);
    }
    return 0;
}

static int serve(struct module *module, struct error *err) {
    pthread_t doorkeeper;
    int failure = pthread_create(&doorkeeper, NULL, run_doorkeeper, module);
    if (failure != 0)
        return FAIL_SYSTEM(err, failure, "could not start a thread");
    const struct module_config *config = own_config(&module->parts);
    log_line(LOG_INFO, "module %s takes clients on %s:%u", config->name, config->host,
             config->client_port);
    loop_run(module->parts.io);
    pthread_join(doorkeeper, NULL);
    return 0;
}

int module_run(struct config *config, const char *path, const char *name, struct error *err) {
    int number = config_find_module(config, name);
    if (number < 0)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "the configuration has no module \"%s\"", name);
    PROPAGATE(check_exposure(config, &config->tls, err));
    struct module module = {
        .config = config, .config_path = path, .client_port = -1, .status_port = -1};
    PROPAGATE(prepare_process(&module, err));

    int rc = 0;
    TRY(overrides_open(config, (uint32_t)number, &module.overrides, err));
    TRY(open_module_patiently(&module, config, (uint32_t)number, err));
    TRY(serve(&module, err));
out:
    close_module(&module);
    disk_lock_keep(&module.disk_lock);
    overrides_close(module.overrides);
    close(module.signals);
    return rc;
}
