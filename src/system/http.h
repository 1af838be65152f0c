// HTTP through the system's libcurl, which loads only when a client is opened.
#ifndef NX_SYSTEM_HTTP_H
#define NX_SYSTEM_HTTP_H

#include "core/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct nx_http nx_http;

// Kept up to date while the answer comes in.
typedef struct nx_http_reply {
    int code;
    int64_t size, received; // of its body, in bytes; the first is -1 where it is not known
    char location[8192];    // at the end: where it redirects to, or "". No redirect is followed
} nx_http_reply;

typedef struct nx_http_request {
    const char *method, *url;
    const char *unix_socket; // or null
    bool direct;             // ignores the environment's proxies
    const char *content_type;
    const void *body;
    size_t body_size;
    long time_limit; // seconds for the whole exchange; 0 for none
    // These are for transfers. Each may be zero.
    double stall_limit; // seconds in which the exchange must move 1 KiB
    int64_t resume_at;  // asks for the bytes from here on
    const char *headers[2];
    const char *certificates;                   // a file of authorities, in place of the system's
    const char *signing, *user_name, *password; // "aws:amz:REGION:s3", with its keys
    nx_http_reply *reply;
    // Each may be null. A false from `receive`, or a true from `cancelled`, ends the exchange with NX_OK.
    void (*answered)(void *user, int code); // once the headers are in
    bool (*receive)(void *user, const char *bytes, size_t size);
    bool (*cancelled)(void *user); // asked at least 20 times a second
    void *user;
} nx_http_request;

// The arena holds the client, which threads may share.
nx_status nx_http_open(nx_arena *arena, const nx_http **http, nx_error *error);
// Any answer is NX_OK. With none it gives NX_SYSTEM and only the reason, for the caller to put in its own message.
nx_status nx_http_send(const nx_http *http, const nx_http_request *request, nx_error *error);
// `text` as one part of a URL; null when memory runs out.
const char *nx_http_escape(const nx_http *http, nx_arena *arena, const char *text);

#endif
