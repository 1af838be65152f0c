#include "peers/px4/udp_port.h"

#include "peers/px4/sockets.h"

#include <errno.h>

// Sending the whole stream to ports where nothing listens would slow the run by a tenth.
static const double retry_after = 0.02; // s

nx_status nx_open_udp_port(nx_udp_port *udp, const nx_context *context, int port, int usual, nx_error *error) {
    NX_TRY(nx_take_port(context, SOCK_DGRAM, context->address, port, &udp->socket, error));
    setsockopt(udp->socket, IPPROTO_IP, IP_RECVERR, &(int){1}, sizeof(int));
    udp->client_count = udp->has_usual = usual != 0;
    udp->clients[0] = (nx_udp_client){
        .address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)usual), .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    return NX_OK;
}

static nx_udp_client *find_client(nx_udp_port *udp, struct sockaddr_in address) {
    for (nx_udp_client *client = udp->clients; client < udp->clients + udp->client_count; client++)
        if (client->address.sin_port == address.sin_port && client->address.sin_addr.s_addr == address.sin_addr.s_addr)
            return client;
    return NULL;
}

// Once the table is full, the client that has been quiet longest makes room.
static nx_udp_client *make_room(nx_udp_port *udp) {
    if (udp->client_count < NX_UDP_CLIENTS)
        return &udp->clients[udp->client_count++];
    nx_udp_client *quietest = udp->clients + udp->has_usual;
    for (nx_udp_client *client = quietest; client < udp->clients + NX_UDP_CLIENTS; client++)
        if (client->heard < quietest->heard)
            quietest = client;
    return quietest;
}

// The kernel queues a report, with its destination, for each datagram that found nobody.
static void read_refusals(nx_udp_port *udp, double now) {
    struct sockaddr_in address = {0};
    struct iovec room = {&(char){0}, 1}; // with none, QEMU reports success for ever
    struct msghdr report = {.msg_name = &address, .msg_namelen = sizeof address, .msg_iov = &room, .msg_iovlen = 1};
    while (recvmsg(udp->socket, &report, MSG_ERRQUEUE) >= 0) {
        nx_udp_client *client = find_client(udp, address);
        if (client)
            client->resume = now + retry_after;
    }
}

void nx_udp_send(nx_udp_port *udp, const uint8_t *bytes, size_t size, double now) {
    for (nx_udp_client *client = udp->clients; client < udp->clients + udp->client_count; client++) {
        // A send fails, unsent, if an earlier one to any client was refused.
        for (int tries = 0; tries < 2 && now >= client->resume; tries++) {
            if (sendto(udp->socket, bytes, size, 0, (struct sockaddr *)&client->address, sizeof client->address) >= 0)
                break;
            read_refusals(udp, now);
        }
    }
}

size_t nx_udp_receive(nx_udp_port *udp, uint8_t *bytes, size_t capacity, double now) {
    struct sockaddr_in address = {0};
    ssize_t size = recvfrom(udp->socket, bytes, capacity, 0, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    if (size < 0 && errno != EAGAIN)
        read_refusals(udp, now);
    if (size <= 0)
        return 0;
    nx_udp_client *client = find_client(udp, address);
    *(client ? client : make_room(udp)) = (nx_udp_client){.address = address, .heard = now};
    return (size_t)size;
}
