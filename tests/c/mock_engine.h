// A Docker API server with one image and one container, at $DOCKER_HOST. It writes what it was asked to the file
// "requests", and the bodies to "create.json" and "build.tar".
#ifndef NX_TESTS_MOCK_ENGINE_H
#define NX_TESTS_MOCK_ENGINE_H

#include "child_fixture.h"

#include "system/thread.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

static struct {
    int listener;
    pthread_t thread;
    atomic_int connections, exit_status;
    atomic_bool has_image, started, exited, stubborn, stalls, closing;
    const char *_Atomic version, *_Atomic events, *_Atomic containers, *_Atomic refused; // the last, part of a path
} mock;

static inline void answer(int client, int code, const char *body) {
    dprintf(client, "HTTP/1.1 %d X\r\nConnection: close\r\n\r\n%s", code, body);
}

// A byte at a time, so that the reader finds frames cut anywhere.
static inline void send_frame(int client, char stream, const char *text) {
    char frame[8 + 512] = {stream, [6] = (char)(strlen(text) >> 8), (char)strlen(text)};
    for (const char *next = frame, *end = stpcpy(frame + 8, text); next < end; next++, usleep(20))
        send(client, next, 1, 0);
}

static inline void await_flag(const atomic_bool *flag) {
    while (!*flag && !mock.closing)
        usleep(1000);
}

static inline void serve_container(int client, const char *request) {
    char body[64];
    if (strstr(request, "/create")) {
        mock.started = mock.exited = false;
        answer(client, 201, "{\"Id\": \"c1\"}");
    } else if (strstr(request, "/attach")) {
        answer(client, 200, "");
        await_flag(&mock.started);
        send_frame(client, 1, "hello\nfrom ");
        send_frame(client, 1, "");
        send_frame(client, 2, "inside\n");
        await_flag(&mock.exited);
        send_frame(client, 1, "last words\n");
    } else if (strstr(request, "/wait")) {
        await_flag(&mock.exited);
        (void)snprintf(body, sizeof body, "{\"StatusCode\": %d}", mock.exit_status);
        answer(client, mock.exited ? 200 : 500, body);
    } else if (strstr(request, "/json")) {
        answer(client, 200, "{\"Id\": \"c1c1c1c1c1c1\", \"State\": {\"Pid\": 1, \"OOMKilled\": true}}");
    } else {
        mock.started |= strstr(request, "/start") != NULL;
        mock.exited |= strstr(request, "signal=9 ") || (strstr(request, "signal=15 ") && !mock.stubborn);
        answer(client, 204, "");
    }
}

static inline void serve(int client, const char *request) {
    if (mock.refused && strstr(request, mock.refused)) {
        answer(client, 500, "{\"message\": \"not today\"}");
    } else if (strstr(request, " /version")) {
        answer(client, 200, mock.version);
    } else if (strstr(request, "/info")) {
        answer(client, 200, "{\"SecurityOptions\": [\"name=seccomp\", \"name=rootless\"]}");
    } else if (strstr(request, "/images/create") || strstr(request, "/build")) {
        mock.has_image = !strstr(mock.events, "error");
        answer(client, 200, mock.events);
        if (mock.stalls)
            await_flag(&mock.closing);
    } else if (strstr(request, "/images/")) {
        answer(client, mock.has_image ? 200 : 404,
               "{\"message\": \"no such image\", \"Id\": \"sha256:1d\", \"RepoDigests\": [\"other@sha256:07\", "
               "\"hub:5000/radio@sha256:d1\"], \"Config\": {\"Entrypoint\": [\"/radio\", \"-v\"], \"Cmd\": null}}");
    } else if (strstr(request, "/containers/json")) {
        answer(client, 200, mock.containers);
    } else {
        serve_container(client, request);
    }
}

static inline void save(const char *path, int mode, const char *bytes, size_t size) {
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666);
    if (write(file, bytes, size) != (ssize_t)size)
        abort();
    close(file);
}

static inline void *serve_connection(void *argument) {
    FILE *client = argument;
    char request[2048], line[256], body[1 << 16];
    size_t size = 0;
    if (fgets(request, sizeof request, client)) {
        while (fgets(line, sizeof line, client) && *line != '\r')
            if (strncasecmp(line, "Content-Length:", 15) == 0)
                size = strtoul(line + 15, NULL, 10);
        if (size && size <= sizeof body && fread(body, size, 1, client))
            save(strstr(request, "/build") ? "build.tar" : "create.json", O_TRUNC, body, size);
        save("requests", O_APPEND, request, strlen(request));
        serve(fileno(client), request);
    }
    shutdown(fileno(client), SHUT_RDWR);
    (void)fclose(client);
    mock.connections--;
    return NULL;
}

static inline void *accept_connections(void *unused) {
    for (int client; (client = accept4(mock.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        pthread_t thread;
        mock.connections++;
        if (nx_start_thread(&thread, serve_connection, fdopen(client, "r"), NULL) == NX_OK)
            pthread_detach(thread);
    }
    return unused;
}

static inline int start_mock(const void *address, socklen_t size, int family) {
    mock.listener = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    mock.closing = false;
    return mock.listener < 0 || bind(mock.listener, address, size) || listen(mock.listener, 16) ||
           nx_start_thread(&mock.thread, accept_connections, NULL, NULL);
}

static inline void stop_mock(void) {
    if (mock.closing)
        return;
    shutdown(mock.listener, SHUT_RDWR);
    pthread_join(mock.thread, NULL);
    close(mock.listener);
    mock.closing = true;
    while (mock.connections)
        usleep(1000);
}

static inline int enter_mock(void **state) {
    if (enter_peer(state))
        return -1;
    memset(&mock, 0, sizeof mock);
    mock.version = "{\"Version\": \"29.0.1\", \"ApiVersion\": \"1.52\", \"MinAPIVersion\": \"1.24\"}";
    mock.events = "";
    mock.containers = "[]";
    mock.has_image = true;
    unsetenv("DOCKER_TLS_VERIFY");
    setenv("DOCKER_HOST", nx_arena_format(&peer.arena, "unix://%s/engine", peer.context.folder), 1);
    return -start_mock(&(struct sockaddr_un){AF_UNIX, "engine"}, sizeof(struct sockaddr_un), AF_UNIX);
}

static inline int leave_mock(void **state) {
    nx_child_stop(peer.child, NULL);
    stop_mock();
    return leave_peer(state);
}

#define mock_test(test) cmocka_unit_test_setup_teardown(test, enter_mock, leave_mock)

static inline int count_requests(const char *part) {
    int count = 0;
    for (const char *next = file_text("requests"); (next = strstr(next, part)); next++)
        count++;
    return count;
}

#endif
