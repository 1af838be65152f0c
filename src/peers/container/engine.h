// Calls to the Docker Engine API, which Podman serves too.
#ifndef NX_PEERS_CONTAINER_ENGINE_H
#define NX_PEERS_CONTAINER_ENGINE_H

#include <nexus/child.h>

#include "system/http.h"

#include <jansson.h>

// Its arena holds all of it. Threads may share it.
typedef struct nx_engine_client {
    nx_engine about; // all but `rootless` and `desktop`
    const nx_http *http;
    const char *socket; // null over TCP
    const char *root;   // of every URL, with the API's version
} nx_engine_client;

typedef struct nx_engine_call {
    const char *method;  // null for GET
    const char *purpose; // completes "the engine could not ..."
    const char *remedy;  // or null
    const char *content_type;
    const void *body;
    size_t body_size;
    bool unhurried; // it has no time limit
    // As an nx_http_request's, but only for an answer that is a success.
    void (*accepted)(void *user);
    bool (*receive)(void *user, const char *bytes, size_t size);
    bool (*cancelled)(void *user);
    void *user;
    json_t **answer; // gets the body, for the caller to release, in place of `receive`
} nx_engine_call;

nx_status nx_engine_connect(nx_engine_client *engine, nx_arena *arena, nx_error *error);
nx_status nx_engine_connect_to(nx_engine_client *engine, nx_arena *arena, const char *address, nx_error *error);

// The format gives the path. A refusal is NX_NOT_FOUND for 404, NX_EXISTS for 409 and else NX_PEER; silence, NX_SYSTEM.
nx_status nx_engine_send(const nx_engine_client *engine, nx_engine_call call, nx_error *error, const char *format, ...)
    NX_PRINTF(4, 5);

nx_status nx_engine_describe(const nx_engine_client *engine, nx_engine *about, nx_error *error);
nx_status nx_signal_container(const nx_engine_client *engine, const char *container, int signal, nx_error *error);
// Kills it first. NX_NOT_FOUND if there is none.
nx_status nx_remove_container(const nx_engine_client *engine, const char *container, nx_error *error);

// "" where the member is missing or no text.
const char *nx_json_text(const json_t *object, const char *member);

#endif
