#include "server/address.h"

#include <netdb.h>
#include <unistd.h>

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
           IN_LOOPBACKNET;
}

static bool can_bind(const struct addrinfo *address) {
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return false;
    bool is_bound = bind(descriptor, address->ai_addr, address->ai_addrlen) == 0;
    close(descriptor);
    return is_bound;
}

enum host_place host_place(const char *host) {
    struct addrinfo *address = NULL;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address) != 0)
        return HOST_ELSEWHERE;
    enum host_place place = is_loopback(address->ai_addr) ? HOST_LOOPBACK
                            : can_bind(address)           ? HOST_HERE
                                                          : HOST_ELSEWHERE;
    freeaddrinfo(address);
    return place;
}
