// The render link's bytes: a socket, and messages of a JSON head and a body. See docs/render-link.md.
#ifndef NX_PEERS_RENDERER_LINK_H
#define NX_PEERS_RENDERER_LINK_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NX_RENDER_LINK_VERSION = 1, NX_LONGEST_RENDER_HEAD = 1 << 20 };

typedef enum nx_link_fault {
    NX_LINK_WHOLE,
    NX_LINK_CLOSED,
    NX_LINK_SILENT, // past the deadline
    NX_LINK_GARBLED,
    NX_LINK_GIVEN_UP,
    NX_LINK_NO_MEMORY,
} nx_link_fault;

typedef struct nx_render_link {
    int socket;
    double deadline;              // on the wall clock
    bool (*gives_up)(void *user); // asked now and then during a wait; or null
    void *user;
    nx_link_fault fault; // the first; after it every call fails at once
} nx_render_link;

// These two give -1 and set errno if they fail. The first chooses a free port of 127.0.0.1.
int nx_listen_for_renderer(int *port);
int nx_dial_run(int port);

// Each of these gives whether the link is still whole.
bool nx_accept_renderer(nx_render_link *link, int listener);
// It takes `head`, where null stands for a lack of memory. Send `body_size` bytes next.
bool nx_link_send_head(nx_render_link *link, json_t *head, uint64_t body_size);
bool nx_link_send_bytes(nx_render_link *link, const void *bytes, size_t size);
// `*head` is the caller's to release. Receive `*body_size` bytes next.
bool nx_link_receive_head(nx_render_link *link, json_t **head, uint64_t *body_size);
bool nx_link_receive_bytes(nx_render_link *link, void *bytes, size_t size);

#endif
