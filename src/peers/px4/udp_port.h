// One of the router's UDP ports: the programs that it sends to, which are its usual one and whichever have spoken.
#ifndef NX_PEERS_PX4_UDP_PORT_H
#define NX_PEERS_PX4_UDP_PORT_H

#include <nexus/peer.h>

#include <netinet/in.h>

enum { NX_UDP_CLIENTS = 16 };

typedef struct nx_udp_client {
    struct sockaddr_in address;
    double resume; // wall time before which it gets nothing, as nothing listened there
    double heard;
} nx_udp_client;

typedef struct nx_udp_port {
    int socket; // or -1
    bool has_usual;
    nx_udp_client clients[NX_UDP_CLIENTS];
    size_t client_count;
} nx_udp_port;

// Listens on `port`, and sends to `usual` on loopback unless that is 0.
nx_status nx_open_udp_port(nx_udp_port *udp, const nx_context *context, int port, int usual, nx_error *error);
// `now` is the wall time.
void nx_udp_send(nx_udp_port *udp, const uint8_t *bytes, size_t size, double now);
// The next datagram's size, or 0 if there is none.
size_t nx_udp_receive(nx_udp_port *udp, uint8_t *bytes, size_t capacity, double now);

#endif
