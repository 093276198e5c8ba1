#include "server/client_port.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

static void switch_on(int socket, int level, int option) {
    setsockopt(socket, level, option, &(int){1}, sizeof(int));
}

static int listening_failed(const char *host, uint16_t number, struct error *err) {
    if (errno != EADDRINUSE)
        return FAIL_SYSTEM(err, errno, "could not listen on %s:%u", host, number);
    error_set(err, SQLSTATE_OBJECT_IN_USE, "port %u on %s is in use", number, host);
    error_hint(err, "Stop the program that has it, or give the module another port.");
    return -1;
}

int client_port_open(const char *host, uint16_t number, int *out, struct error *err) {
    char port[8];
    snprintf(port, sizeof port, "%u", number);
    struct addrinfo *address = NULL;
    int rc = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    if (rc != 0)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "could not resolve host \"%s\": %s", host,
                    gai_strerror(rc));

    *out = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Accepted sockets inherit these. Keep-alives end the transaction of a host that vanished. */
    switch_on(*out, SOL_SOCKET, SO_REUSEADDR);
    switch_on(*out, SOL_SOCKET, SO_KEEPALIVE);
    switch_on(*out, IPPROTO_TCP, TCP_NODELAY);
    if (*out < 0 || bind(*out, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(*out, SOMAXCONN) != 0) {
        rc = listening_failed(host, number, err);
        close(*out);
        *out = -1;
    }
    freeaddrinfo(address);
    return rc;
}

int client_port_accept(int port) {
    return accept4(port, NULL, NULL, SOCK_CLOEXEC);
}
