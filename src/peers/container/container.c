// A child that is a container: made, attached to, then started, so that none of its console is missed.
#include "peers/child_state.h"
#include "peers/container/configuration.h"
#include "peers/container/image.h"
#include "peers/container/owner.h"
#include "peers/keeper.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { FRAME_HEADER = 8, ATTACH_LIMIT_S = 60, LAST_OUTPUT_S = 2 };

typedef struct container {
    nx_engine_client engine;
    nx_keeper keeper;
    const char *name;
    atomic_bool attached, started, abandoned;
    nx_error fault; // the watcher's
    // The console comes in frames: a stream's number, three zeros, a big-endian size, then that many bytes.
    size_t header_seen;
    uint32_t frame_left;
} container;

static void note_attached(void *user) {
    container *self = ((nx_child *)user)->self;
    self->attached = true;
}

static bool is_abandoned(void *user) {
    const container *self = ((nx_child *)user)->self;
    return self->abandoned;
}

static bool take_frames(void *user, const char *bytes, size_t size) {
    nx_child *child = user;
    container *self = child->self;
    for (size_t used; size > 0; bytes += used, size -= used) {
        if (self->header_seen < FRAME_HEADER) {
            self->frame_left = self->frame_left << 8 | (unsigned char)*bytes; // the first four shift out
            self->header_seen++;
            used = 1;
        } else {
            used = size < self->frame_left ? size : self->frame_left;
            nx_console_append(&child->console, bytes, used);
            self->frame_left -= (uint32_t)used;
        }
        if (self->header_seen == FRAME_HEADER && self->frame_left == 0)
            self->header_seen = 0;
    }
    return true;
}

static json_t *inspect(const container *self) {
    json_t *about = NULL;
    nx_engine_call call = {.purpose = "inspect a container", .answer = &about};
    nx_engine_send(&self->engine, call, NULL, "/containers/%s/json", self->name);
    return about;
}

static void await_exit(nx_child *child) {
    container *self = child->self;
    json_t *outcome = NULL;
    nx_engine_call call = {.method = "POST",
                           .purpose = "wait for a container",
                           .unhurried = true,
                           .cancelled = is_abandoned,
                           .user = child,
                           .answer = &outcome};
    nx_status status = nx_engine_send(&self->engine, call, NULL, "/containers/%s/wait", self->name);
    int code = (int)json_integer_value(json_object_get(outcome, "StatusCode"));
    json_t *about = status == NX_OK && code != 0 ? inspect(self) : NULL;
    bool out_of_memory = json_is_true(json_object_get(json_object_get(about, "State"), "OOMKilled"));
    json_decref(about);
    json_decref(outcome);
    if (status == NX_OK)
        nx_child_ended(child, "its container exited with status %d%s", code, out_of_memory ? ", out of memory" : "");
    else if (status == NX_NOT_FOUND || self->abandoned)
        nx_child_ended(child, "its container was removed");
    else
        nx_child_ended(child, "its container's engine, at %s, stopped answering", self->engine.about.address);
}

static void *watch(void *argument) {
    nx_child *child = argument;
    container *self = child->self;
    nx_engine_call call = {.method = "POST",
                           .purpose = "attach to a container",
                           .unhurried = true,
                           .accepted = note_attached,
                           .receive = take_frames,
                           .cancelled = is_abandoned,
                           .user = child};
    nx_engine_send(&self->engine, call, &self->fault, "/containers/%s/attach?stream=true&stdout=true&stderr=true",
                   self->name);
    while (self->attached && !self->started && !self->abandoned) // until then, a wait would return at once
        usleep(1000);
    if (self->started)
        await_exit(child);
    else
        nx_child_ended(child, "its container never started");
    return NULL;
}

// The engine counts pids in its own namespace, which may be another machine's. The process is the container's if its
// /etc/hostname comes from the engine's folder for that id.
static pid_t find_pid(const container *self) {
    json_t *about = inspect(self);
    pid_t pid = (pid_t)json_integer_value(json_object_get(json_object_get(about, "State"), "Pid"));
    const char *id = nx_json_text(about, "Id");
    char line[4096];
    (void)snprintf(line, sizeof line, "/proc/%d/mountinfo", pid);
    FILE *mounts = *id ? fopen(line, "re") : NULL;
    bool found = false;
    while (mounts && !found && fgets(line, sizeof line, mounts))
        found = strstr(line, id) && strstr(line, " /etc/hostname ");
    if (mounts)
        (void)fclose(mounts);
    json_decref(about);
    return found ? pid : 0;
}

// The keeper learns the name first, so that there is no moment when the container has nobody to remove it.
static nx_status create(nx_child *child, const nx_context *context, const char *configuration, nx_error *error) {
    container *self = child->self;
    unsigned long long unique = 0;
    const char *peer = nx_http_escape(self->engine.http, &child->arena, context->name);
    if (peer && getrandom(&unique, sizeof unique, 0) == sizeof unique)
        self->name = nx_arena_format(&child->arena, "nexus-%.100s-%d-%016llx", peer, context->instance, unique);
    if (!self->name)
        return nx_out_of_memory(error);
    NX_TRY(nx_keeper_start(&self->keeper, context->package_dir, (nx_order){.container = true},
                           (const char *[]){self->engine.about.address, self->name, NULL}, -1, error));
    nx_engine_call call = {.method = "POST",
                           .purpose = "create a container",
                           .remedy = "check the peer's mounts, devices and network",
                           .content_type = "application/json",
                           .body = configuration,
                           .body_size = strlen(configuration)};
    return nx_engine_send(&self->engine, call, error, "/containers/create?name=%s", self->name);
}

static nx_status attach_and_start(nx_child *child, nx_error *error) {
    container *self = child->self;
    NX_TRY(nx_child_watch(child, watch, error));
    for (int waited_ms = 0; !self->attached; waited_ms++) {
        if (nx_child_await(child, 1e-3) && self->fault.status != NX_OK)
            return nx_fail(error, self->fault.status, "%s", self->fault.message);
        if (child->ended || waited_ms > ATTACH_LIMIT_S * 1000)
            return nx_fail(error, NX_PEER, "%s: did not attach to a container; restart the engine",
                           self->engine.about.address);
    }
    nx_engine_call call = {
        .method = "POST", .purpose = "start a container", .remedy = "check the peer's image and command"};
    NX_TRY(nx_engine_send(&self->engine, call, error, "/containers/%s/start", self->name));
    self->started = true;
    child->pid = find_pid(self);
    return NX_OK;
}

static nx_status start(nx_child *child, const nx_context *context, const nx_child_description *description,
                       nx_error *error) {
    container *self = child->self = NX_NEW(&child->arena, container, 1);
    if (!self)
        return nx_out_of_memory(error);
    nx_image image;
    NX_TRY(nx_engine_connect(&self->engine, &child->arena, error));
    NX_TRY(nx_obtain_image(&self->engine, &child->arena, context, description->container->image, &image, error));
    if (!*image.id)
        return NX_OK;
    nx_remove_leftovers(&self->engine, &child->arena);
    char *configuration;
    NX_TRY(nx_configure_container(&self->engine, &child->arena, context, description, &image, &configuration, error));
    nx_status status = create(child, context, configuration, error);
    free(configuration);
    if (status == NX_OK)
        status = attach_and_start(child, error);
    return status == NX_OK || !error ? status : nx_fail(error, status, "%s: %s", child->prim, error->message);
}

static nx_status send_signal(nx_child *child, int signal, nx_error *error) {
    const container *self = child->self;
    nx_status status = nx_signal_container(&self->engine, self->name, signal, error);
    return status == NX_NOT_FOUND || status == NX_EXISTS ? NX_OK : status; // gone, or no longer running
}

static nx_status finish(nx_child *child, nx_error *error) {
    container *self = child->self;
    if (!self || !self->keeper.pid)
        return NX_OK;
    nx_status status = nx_remove_container(&self->engine, self->name, error);
    if (status == NX_NOT_FOUND)
        status = NX_OK;
    if (status == NX_OK && self->started)
        nx_child_await(child, LAST_OUTPUT_S);
    self->abandoned = true;
    nx_child_join(child);
    if (status == NX_OK) // else the keeper tries a few times more
        nx_keeper_tell(&self->keeper, NX_DISMISSED);
    nx_keeper_close(&self->keeper);
    return status;
}

const nx_child_kind nx_container_kind = {.start = start, .signal = send_signal, .finish = finish};
