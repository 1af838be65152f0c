#include "peers/px4/sockets.h"

#include "system/file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

static bool take(int opened, bool tcp, const struct sockaddr_in *place) {
    const int on = 1;
    // A TCP port is free again as soon as its run ends. On UDP the option would let two runs share one.
    return opened >= 0 && (!tcp || setsockopt(opened, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0) &&
           bind(opened, (const struct sockaddr *)place, sizeof *place) == 0 && (!tcp || listen(opened, 1) == 0);
}

nx_status nx_take_port(const nx_context *context, int type, const char *address, int port, int *bound,
                       nx_error *error) {
    nx_close_descriptor(bound);
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    if (inet_pton(AF_INET, address, &place.sin_addr) != 1)
        return nx_fail(error, NX_INVALID, "--listen %s: PX4's links need an IPv4 address; give one such as 0.0.0.0",
                       address);
    *bound = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (take(*bound, type == SOCK_STREAM, &place))
        return NX_OK;
    int cause = errno;
    nx_close_descriptor(bound);
    const char *protocol = type == SOCK_STREAM ? "TCP" : "UDP";
    if (cause == EADDRINUSE)
        return nx_fail(error, NX_EXISTS, "%s: %s port %d is taken; end the program that holds it", context->prim,
                       protocol, port);
    return nx_fail(error, NX_SYSTEM, "%s: cannot listen on %s %s:%d (%s); give --listen an address of this machine",
                   context->prim, protocol, address, port, strerror(cause));
}
