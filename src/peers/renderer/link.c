#include "peers/renderer/link.h"

#include "core/pace.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { GLANCE_MS = 20 };

typedef struct prefix {
    char magic[4];
    uint32_t head_size;
    uint64_t body_size;
} prefix;

static const char MAGIC[4] = {'N', 'X', 'R', 'L'};

static bool fail(nx_render_link *link, nx_link_fault fault) {
    link->fault = link->fault ? link->fault : fault;
    return false;
}

static bool in_time(nx_render_link *link) {
    return !link->fault && (nx_wall_seconds() <= link->deadline || fail(link, NX_LINK_SILENT));
}

static bool await(nx_render_link *link, int socket, short event) {
    while (in_time(link)) {
        if (poll(&(struct pollfd){.fd = socket, .events = event}, 1, GLANCE_MS) > 0)
            return true;
        if (link->gives_up && link->gives_up(link->user))
            return fail(link, NX_LINK_GIVEN_UP);
    }
    return false;
}

// ---- Sockets ----

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

// An accepted socket takes the option over from its listener.
static int open_socket(int flags) {
    int opened = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (opened >= 0)
        (void)setsockopt(opened, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return opened;
}

static int keep_if(bool works, int opened) {
    int cause = errno;
    if (!works && opened >= 0)
        close(opened);
    errno = cause;
    return works ? opened : -1;
}

int nx_listen_for_renderer(int *port) {
    struct sockaddr_in place = loopback(0);
    int opened = open_socket(SOCK_NONBLOCK);
    bool works = opened >= 0 && bind(opened, (struct sockaddr *)&place, sizeof place) == 0 && listen(opened, 1) == 0 &&
                 getsockname(opened, (struct sockaddr *)&place, &(socklen_t){sizeof place}) == 0;
    *port = ntohs(place.sin_port);
    return keep_if(works, opened);
}

int nx_dial_run(int port) {
    struct sockaddr_in place = loopback(port);
    int opened = open_socket(0);
    return keep_if(opened >= 0 && connect(opened, (struct sockaddr *)&place, sizeof place) == 0, opened);
}

bool nx_accept_renderer(nx_render_link *link, int listener) {
    while (link->socket < 0 && await(link, listener, POLLIN))
        link->socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    return !link->fault;
}

// ---- Messages ----

// `result` is that of a send or a recv. Gives how many bytes moved.
static size_t moved(nx_render_link *link, ssize_t result) {
    if (result == 0 || (result < 0 && errno != EAGAIN && errno != EINTR))
        fail(link, NX_LINK_CLOSED);
    return result > 0 ? (size_t)result : 0;
}

bool nx_link_send_bytes(nx_render_link *link, const void *bytes, size_t size) {
    for (size_t done = 0; done < size && await(link, link->socket, POLLOUT);)
        done += moved(link, send(link->socket, (const char *)bytes + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL));
    return !link->fault;
}

bool nx_link_receive_bytes(nx_render_link *link, void *bytes, size_t size) {
    for (size_t done = 0; done < size && await(link, link->socket, POLLIN);)
        done += moved(link, recv(link->socket, (char *)bytes + done, size - done, MSG_DONTWAIT));
    return !link->fault;
}

bool nx_link_send_head(nx_render_link *link, json_t *head, uint64_t body_size) {
    char *text = head ? json_dumps(head, JSON_COMPACT) : NULL;
    json_decref(head);
    if (!text)
        return fail(link, NX_LINK_NO_MEMORY);
    prefix first = {.head_size = (uint32_t)strlen(text), .body_size = body_size};
    memcpy(first.magic, MAGIC, sizeof MAGIC);
    bool sent = nx_link_send_bytes(link, &first, sizeof first) && nx_link_send_bytes(link, text, first.head_size);
    free(text);
    return sent;
}

bool nx_link_receive_head(nx_render_link *link, json_t **head, uint64_t *body_size) {
    prefix first = {0};
    *head = NULL;
    *body_size = 0;
    if (!nx_link_receive_bytes(link, first.magic, sizeof MAGIC))
        return false;
    if (memcmp(first.magic, MAGIC, sizeof MAGIC) != 0)
        return fail(link, NX_LINK_GARBLED);
    if (!nx_link_receive_bytes(link, (char *)&first + sizeof MAGIC, sizeof first - sizeof MAGIC))
        return false;
    if (!first.head_size || first.head_size > NX_LONGEST_RENDER_HEAD)
        return fail(link, NX_LINK_GARBLED);
    char *text = malloc(first.head_size);
    if (!text)
        return fail(link, NX_LINK_NO_MEMORY);
    if (nx_link_receive_bytes(link, text, first.head_size))
        *head = json_loadb(text, first.head_size, 0, NULL);
    free(text);
    *body_size = first.body_size;
    return json_is_string(json_object_get(*head, "type")) || fail(link, NX_LINK_GARBLED);
}
