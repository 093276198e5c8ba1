#include "bench/drill/relay.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define FLOW_BYTES 65536
/* How soon a cut, a mending or the end is noticed. */
#define TICK_MS 20

/* Where one module dials another. */
struct listener {
    int socket;
    uint32_t caller, callee;
};

/* One direction of a connection. It reads from its own socket and writes to its twin's. */
struct flow {
    int socket;
    uint32_t from, to;
    uint8_t bytes[FLOW_BYTES];
    size_t size, written;
};

struct crossing {
    struct flow flows[2];
};

struct relay {
    const struct config *config;
    pthread_t thread;
    bool is_running;
    atomic_bool is_stopping;
    atomic_bool *cuts; /* By sender, then receiver. */
    ARRAY(struct listener) listeners;
    ARRAY(struct crossing *) crossings;
    ARRAY(struct pollfd) polled;
};

static struct sockaddr_in loopback(uint16_t port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = inet_addr(LOCAL_HOST)};
}

static int new_socket(void) {
    return socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void close_crossing(struct crossing *crossing) {
    close(crossing->flows[0].socket);
    close(crossing->flows[1].socket);
    free(crossing);
}

/* A refusal shows as an error on the first read or write. */
static void accept_crossing(struct relay *relay, const struct listener *listener) {
    int caller = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (caller < 0)
        return;
    struct crossing *crossing = NEW(struct crossing);
    for (uint32_t side = 0; side < 2; side++) {
        struct flow *flow = &crossing->flows[side];
        flow->socket = side == 0 ? caller : new_socket();
        flow->from = side == 0 ? listener->caller : listener->callee;
        flow->to = side == 0 ? listener->callee : listener->caller;
        setsockopt(flow->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
    struct sockaddr_in address = loopback(relay->config->modules.items[listener->callee].peer_port);
    if (connect(crossing->flows[1].socket, (struct sockaddr *)&address, sizeof address) == 0 ||
        errno == EINPROGRESS)
        ARRAY_PUSH(NULL, &relay->crossings, crossing);
    else
        close_crossing(crossing);
}

static atomic_bool *cut_between(struct relay *relay, uint32_t from, uint32_t to) {
    return &relay->cuts[from * relay->config->modules.count + to];
}

/* A flow that is cut waits for nothing, so not even the closing of its socket gets through. */
static struct pollfd wait_of(struct relay *relay, const struct flow *flow,
                             const struct flow *twin) {
    if (*cut_between(relay, flow->from, flow->to))
        return (struct pollfd){.fd = -1};
    return flow->written < flow->size ? (struct pollfd){.fd = twin->socket, .events = POLLOUT}
                                      : (struct pollfd){.fd = flow->socket, .events = POLLIN};
}

/* False once the connection has ended. */
static bool advance(struct flow *flow, const struct flow *twin) {
    if (flow->written == flow->size) {
        ssize_t size = recv(flow->socket, flow->bytes, sizeof flow->bytes, 0);
        if (size <= 0)
            return size < 0 && errno == EAGAIN;
        flow->size = (size_t)size;
        flow->written = 0;
    }
    ssize_t sent =
        send(twin->socket, flow->bytes + flow->written, flow->size - flow->written, MSG_NOSIGNAL);
    flow->written += (size_t)MAX(sent, 0);
    return sent >= 0 || errno == EAGAIN;
}

static void run_round(struct relay *relay) {
    relay->polled.count = 0;
    ARRAY_FOR_EACH (crossing, &relay->crossings)
        for (uint32_t side = 0; side < 2; side++)
            ARRAY_PUSH(NULL, &relay->polled,
                       wait_of(relay, &(*crossing)->flows[side], &(*crossing)->flows[!side]));
    ARRAY_FOR_EACH (listener, &relay->listeners)
        ARRAY_PUSH(NULL, &relay->polled, {.fd = listener->socket, .events = POLLIN});
    if (poll(relay->polled.items, relay->polled.count, TICK_MS) <= 0)
        return;

    const struct pollfd *polled = relay->polled.items;
    uint32_t kept = 0;
    ARRAY_FOR_EACH (crossing, &relay->crossings) {
        bool is_open = true;
        for (uint32_t side = 0; side < 2; side++)
            if ((polled++)->revents != 0)
                is_open &= advance(&(*crossing)->flows[side], &(*crossing)->flows[!side]);
        if (is_open)
            relay->crossings.items[kept++] = *crossing;
        else
            close_crossing(*crossing);
    }
    relay->crossings.count = kept;
    ARRAY_FOR_EACH (listener, &relay->listeners)
        if ((polled++)->revents != 0)
            accept_crossing(relay, listener);
}

static void *run_relay(void *argument) {
    struct relay *relay = argument;
    while (!relay->is_stopping)
        run_round(relay);
    return NULL;
}

static int add_listener(struct relay *relay, uint32_t caller, uint32_t callee, uint16_t *port,
                        struct error *err) {
    int socket = new_socket();
    if (socket < 0)
        return FAIL_SYSTEM(err, errno, "could not make a socket");
    ARRAY_PUSH(NULL, &relay->listeners, {socket, caller, callee});
    struct sockaddr_in address = loopback(0);
    if (bind(socket, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(socket, SOMAXCONN) != 0 ||
        getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        return FAIL_SYSTEM(err, errno, "could not listen on " LOCAL_HOST);
    *port = ntohs(address.sin_port);
    return 0;
}

static int reroute(struct relay *relay, struct local_system *system, uint32_t module,
                   struct error *err) {
    struct arena *arena = &system->config.arena;
    struct config config = system->config;
    config.modules.items = arena_copy(arena, config.modules.items,
                                      config.modules.count * sizeof *config.modules.items);
    for (uint32_t other = 0; other < config.modules.count; other++)
        if (other != module)
            PROPAGATE(
                add_listener(relay, module, other, &config.modules.items[other].peer_port, err));

    struct buffer text = {0};
    local_format_config(&config, &text);
    system->launches[module].config_path =
        arena_format(arena, "%s/%s.conf", system->folder, config.modules.items[module].name);
    int rc = local_write_file(system->launches[module].config_path, buffer_view(&text), err);
    buffer_release(&text);
    return rc;
}

int relay_start(struct local_system *system, struct relay **out, struct error *err) {
    int rc = 0;
    size_t count = system->config.modules.count;
    struct relay *relay = NEW(struct relay);
    relay->config = &system->config;
    relay->cuts = NEW_ARRAY(atomic_bool, count * count);
    for (uint32_t module = 0; module < count; module++)
        TRY(reroute(relay, system, module, err));
    int number = pthread_create(&relay->thread, NULL, run_relay, relay);
    if (number != 0)
        TRY(FAIL_SYSTEM(err, number, "could not start a thread"));
    relay->is_running = true;
    *out = relay;
out:
    if (rc != 0)
        relay_stop(relay);
    return rc;
}

void relay_cut(struct relay *relay, uint32_t from, uint32_t to) {
    *cut_between(relay, from, to) = true;
}

void relay_mend(struct relay *relay) {
    for (uint32_t i = 0; i < relay->config->modules.count * relay->config->modules.count; i++)
        relay->cuts[i] = false;
}

void relay_stop(struct relay *relay) {
    if (relay == NULL)
        return;
    relay->is_stopping = true;
    if (relay->is_running)
        pthread_join(relay->thread, NULL);
    ARRAY_FOR_EACH (crossing, &relay->crossings)
        close_crossing(*crossing);
    ARRAY_FOR_EACH (listener, &relay->listeners)
        close(listener->socket);
    free(relay->crossings.items);
    free(relay->listeners.items);
    free(relay->polled.items);
    free(relay->cuts);
    free(relay);
}
