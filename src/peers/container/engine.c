#include "peers/container/engine.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    API_MINOR = 44, // the version 1.x that we speak, where the engine does
    TIME_LIMIT_S = 60,
    GREETING_LIMIT_S = 10,
    LONGEST_ANSWER = 64 << 20,
};
#define START_ONE "start Docker or Podman (systemctl --user start podman.socket), or set DOCKER_HOST to one that runs"

typedef struct reply {
    const nx_engine_call *call;
    int code;
    FILE *stream;
    char *body; // unless the call takes it as it comes
    size_t size;
} reply;

const char *nx_json_text(const json_t *object, const char *member) {
    const char *text = json_string_value(json_object_get(object, member));
    return text ? text : "";
}

static bool is_success(const reply *self) { return self->code < 300; }

static void answered(void *user, int code) {
    reply *self = user;
    self->code = code;
    if (is_success(self) && self->call->accepted)
        self->call->accepted(self->call->user);
}

static bool receive(void *user, const char *bytes, size_t size) {
    reply *self = user;
    if (is_success(self) && self->call->receive)
        return self->call->receive(self->call->user, bytes, size);
    return fwrite(bytes, 1, size, self->stream) == size && ftell(self->stream) < LONGEST_ANSWER;
}

static bool cancelled(void *user) {
    const reply *self = user;
    return self->call->cancelled && self->call->cancelled(self->call->user);
}

static nx_status interpret(const nx_engine_client *engine, const reply *self, nx_error *error) {
    const nx_engine_call *call = self->call;
    json_t *body = json_loadb(self->body, self->size, 0, NULL);
    if (is_success(self) && call->answer) {
        *call->answer = body;
        return body ? NX_OK
                    : nx_fail(error, NX_PEER, "%s: does not answer in the Docker API; " START_ONE,
                              engine->about.address);
    }
    nx_status status = NX_OK;
    if (!is_success(self)) {
        status = self->code == 404 ? NX_NOT_FOUND : self->code == 409 ? NX_EXISTS : NX_PEER;
        const char *reason = body ? nx_json_text(body, "message") : self->body;
        nx_fail(error, status, "%s: could not %s (%.500s); %s", engine->about.address, call->purpose, reason,
                call->remedy ? call->remedy : "see the engine's log");
    }
    json_decref(body);
    return status;
}

static nx_status exchange(const nx_engine_client *engine, const nx_engine_call *call, const char *url,
                          nx_error *error) {
    reply self = {.call = call};
    self.stream = open_memstream(&self.body, &self.size);
    if (!self.stream)
        return nx_out_of_memory(error);
    long time_limit = *engine->about.name ? TIME_LIMIT_S : GREETING_LIMIT_S;
    nx_http_request request = {.method = call->method ? call->method : "GET",
                               .url = url,
                               .unix_socket = engine->socket,
                               .direct = true,
                               .content_type = call->content_type,
                               .body = call->body,
                               .body_size = call->body_size,
                               .time_limit = call->unhurried ? 0 : time_limit,
                               .answered = answered,
                               .receive = receive,
                               .cancelled = cancelled,
                               .user = &self};
    nx_error reason;
    nx_status status = nx_http_send(engine->http, &request, &reason);
    if (fclose(self.stream) != 0)
        status = nx_out_of_memory(error);
    else if (status != NX_OK)
        nx_fail(error, status, "%s: no container engine answers (%.300s); " START_ONE, engine->about.address,
                reason.message);
    else
        status = interpret(engine, &self, error);
    free(self.body);
    return status;
}

nx_status nx_engine_send(const nx_engine_client *engine, nx_engine_call call, nx_error *error, const char *format,
                         ...) {
    char url[4 * NX_IMAGE_NAME_SIZE + 512]; // room for the longest name, escaped
    int length = snprintf(url, sizeof url, "%s", engine->root);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(url + length, sizeof url - (size_t)length, format, arguments);
    va_end(arguments);
    return exchange(engine, &call, url, error);
}

static long minor_version(const json_t *version, const char *member) {
    const char *point = strchr(nx_json_text(version, member), '.');
    return point ? strtol(point + 1, NULL, 10) : 0;
}

static bool is_podman(const json_t *version) {
    const json_t *components = json_object_get(version, "Components");
    for (size_t i = 0; i < json_array_size(components); i++)
        if (strstr(nx_json_text(json_array_get(components, i), "Name"), "Podman"))
            return true;
    return false;
}

static nx_status greet(nx_engine_client *engine, nx_arena *arena, nx_error *error) {
    json_t *version = NULL;
    nx_engine_call call = {.purpose = "tell its version", .remedy = START_ONE, .answer = &version};
    if (nx_engine_send(engine, call, error, "/version") != NX_OK)
        return error ? error->status = NX_NOT_FOUND : NX_NOT_FOUND;
    long newest = minor_version(version, "ApiVersion"), oldest = minor_version(version, "MinAPIVersion");
    long minor = newest < API_MINOR ? newest : oldest > API_MINOR ? oldest : API_MINOR;
    (void)snprintf(engine->about.name, sizeof engine->about.name, is_podman(version) ? "Podman" : "Docker");
    (void)snprintf(engine->about.version, sizeof engine->about.version, "%s", nx_json_text(version, "Version"));
    json_decref(version);
    if (!newest)
        return nx_fail(error, NX_NOT_FOUND, "%s: does not answer in the Docker API; " START_ONE, engine->about.address);
    engine->root = nx_arena_format(arena, "%s/v1.%ld", engine->root, minor);
    return engine->root ? NX_OK : nx_out_of_memory(error);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static nx_status locate(nx_engine_client *engine, nx_arena *arena, const char *address, nx_error *error) {
    if (strlen(address) < sizeof engine->about.address && strncmp(address, "unix://", 7) == 0) {
        if (access(address + 7, W_OK) != 0)
            return nx_fail(error, NX_NOT_FOUND, "%s: cannot be opened (%s); %s", address, strerror(errno),
                           errno == EACCES ? "join the group that owns it, or use a rootless engine" : START_ONE);
        engine->socket = nx_arena_format(arena, "%s", address + 7);
        engine->root = engine->socket ? "http://localhost" : NULL;
    } else if (strlen(address) < sizeof engine->about.address && strncmp(address, "tcp://", 6) == 0) {
        if (variable("DOCKER_TLS_VERIFY"))
            return nx_fail(error, NX_UNSUPPORTED,
                           "DOCKER_TLS_VERIFY: an engine behind TLS is not supported; use a unix:// socket");
        const char *host = address + 6, *colon = strrchr(host, ':');
        engine->root = nx_arena_format(arena, "http://%.*s%s", (int)strcspn(host, "/"), host,
                                       colon && !strchr(colon, ']') ? "" : ":2375");
    } else {
        return nx_fail(error, NX_UNSUPPORTED,
                       "DOCKER_HOST: \"%.300s\" is not supported; write unix:///PATH or tcp://HOST:PORT", address);
    }
    (void)snprintf(engine->about.address, sizeof engine->about.address, "%s", address);
    return engine->root ? NX_OK : nx_out_of_memory(error);
}

nx_status nx_engine_connect_to(nx_engine_client *engine, nx_arena *arena, const char *address, nx_error *error) {
    *engine = (nx_engine_client){0};
    NX_TRY(locate(engine, arena, address, error));
    NX_TRY(nx_http_open(arena, &engine->http, error));
    return greet(engine, arena, error);
}

nx_status nx_engine_connect(nx_engine_client *engine, nx_arena *arena, nx_error *error) {
    const char *named = variable("DOCKER_HOST"), *runtime = variable("XDG_RUNTIME_DIR");
    if (named)
        return nx_engine_connect_to(engine, arena, named, error);
    const char *usual[][2] = {{"/var/run", "docker.sock"},
                              {runtime, "docker.sock"},
                              {variable("HOME"), ".docker/desktop/docker.sock"},
                              {runtime, "podman/podman.sock"},
                              {"/run", "podman/podman.sock"}};
    nx_status status = nx_fail(error, NX_NOT_FOUND, "containers: this machine runs no engine; " START_ONE);
    for (size_t i = 0; i < NX_COUNT(usual) && status != NX_OK; i++) {
        const char *address = usual[i][0] ? nx_arena_format(arena, "unix://%s/%s", usual[i][0], usual[i][1]) : NULL;
        if (address && access(address + 7, F_OK) == 0)
            status = nx_engine_connect_to(engine, arena, address, error);
    }
    return status;
}

nx_status nx_engine_describe(const nx_engine_client *engine, nx_engine *about, nx_error *error) {
    json_t *info = NULL;
    NX_TRY(nx_engine_send(engine, (nx_engine_call){.purpose = "describe itself", .answer = &info}, error, "/info"));
    const json_t *options = json_object_get(info, "SecurityOptions");
    *about = engine->about;
    about->desktop = strstr(nx_json_text(info, "OperatingSystem"), "Docker Desktop") != NULL;
    for (size_t i = 0; i < json_array_size(options); i++) {
        const char *option = json_string_value(json_array_get(options, i));
        about->rootless |= option && strcmp(option, "name=rootless") == 0;
    }
    json_decref(info);
    return NX_OK;
}

nx_status nx_container_engine(nx_engine *engine, nx_error *error) {
    nx_arena arena = {0};
    nx_engine_client client = {0};
    nx_status status = nx_engine_connect(&client, &arena, error);
    *engine = client.about;
    if (status == NX_OK)
        status = nx_engine_describe(&client, engine, error);
    nx_arena_free(&arena);
    return status;
}

nx_status nx_signal_container(const nx_engine_client *engine, const char *container, int signal, nx_error *error) {
    nx_engine_call call = {.method = "POST", .purpose = "signal a container"};
    return nx_engine_send(engine, call, error, "/containers/%s/kill?signal=%d", container, signal);
}

nx_status nx_remove_container(const nx_engine_client *engine, const char *container, nx_error *error) {
    // Podman's forced removal would first ask politely. Whether it still ran shows in the removal.
    if (nx_signal_container(engine, container, SIGKILL, error) == NX_SYSTEM)
        return NX_SYSTEM;
    nx_engine_call call = {.method = "DELETE", .purpose = "remove a container"};
    return nx_engine_send(engine, call, error, "/containers/%s?force=true&v=true", container);
}
