#include "peers/renderer/renderer.h"

#include "core/pace.h"
#include "system/file.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

// ---- Failures ----

nx_status nx_renderer_alive(void *instance, nx_context *context, nx_error *error) {
    (void)context;
    nx_outside_renderer *self = instance;
    pthread_mutex_lock(&self->child_lock);
    nx_status status = nx_child_alive(self->child, error);
    pthread_mutex_unlock(&self->child_lock);
    return status;
}

static void give_up(void *self) { atomic_store(&((nx_outside_renderer *)self)->unwanted, true); }

static bool gives_up(void *instance) {
    nx_outside_renderer *self = instance;
    return atomic_load(&self->unwanted) || nx_stopping(self->context) || nx_renderer_alive(self, NULL, NULL) != NX_OK;
}

// A dying process closes its sockets a moment before its end is known.
static nx_status report_death(nx_outside_renderer *self, nx_error *error) {
    const double patience = 1, glance = 0.005; // s
    for (double until = nx_wall_seconds() + patience; self->child && nx_wall_seconds() < until;) {
        NX_TRY(nx_renderer_alive(self, NULL, error));
        nx_wall_sleep(glance);
    }
    return NX_OK;
}

static nx_status broke_the_rules(nx_outside_renderer *self, const char *how, nx_error *error) {
    self->link.fault = NX_LINK_GARBLED;
    return nx_fail(error, NX_PEER, "%s: %s %s; make it follow docs/render-link.md, version %d", self->prim,
                   self->context->name, how, NX_RENDER_LINK_VERSION);
}

// Why the link is not whole. It is no failure that the run was asked to stop.
static nx_status explain(nx_outside_renderer *self, const char *awaited, nx_error *error) {
    const nx_context *context = self->context;
    bool starting = self->requests == 0;
    switch (self->link.fault) {
    case NX_LINK_NO_MEMORY:
        return nx_out_of_memory(error);
    case NX_LINK_GARBLED:
        return broke_the_rules(self, "sent bytes that are no message", error);
    case NX_LINK_SILENT:
        return nx_fail(error, NX_PEER, "%s: %s did not %s within %g s; see %s/console.log, or raise nexus:%s",
                       self->prim, context->name, awaited, starting ? self->start_timeout : self->frame_timeout,
                       context->folder, starting ? "startTimeout" : "frameTimeout");
    case NX_LINK_CLOSED:
        NX_TRY(report_death(self, error));
        return nx_fail(error, NX_PEER, "%s: %s closed its link and did not %s; see %s/console.log", self->prim,
                       context->name, awaited, context->folder);
    default:
        return nx_renderer_alive(self, NULL, error);
    }
}

// ---- Answers ----

static const char *text_of(const json_t *head, const char *key) {
    const char *text = json_string_value(json_object_get(head, key));
    return text ? text : "";
}

// As one line, with nothing that a terminal would obey.
static const char *printable(const char *text, char *line, size_t size) {
    (void)snprintf(line, size, "%s", text);
    for (char *letter = line; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == 0x7f)
            *letter = ' ';
    return line;
}

typedef struct answer {
    const char *type, *awaited;
    uint64_t size;
    nx_status (*check)(nx_outside_renderer *self, const json_t *head, nx_error *error);
} answer;

static nx_status judge(nx_outside_renderer *self, answer due, const json_t *head, uint64_t size, nx_error *error) {
    char line[sizeof error->message / 2];
    const char *type = text_of(head, "type");
    if (strcmp(type, "error") == 0)
        return nx_fail(error, NX_PEER, "%s: %s says: %s", self->prim, self->context->name,
                       printable(text_of(head, "message"), line, sizeof line));
    if (strcmp(type, due.type) == 0 && size == due.size)
        return due.check(self, head, error);
    char shown[32];
    (void)snprintf(line, sizeof line, "sent `%s` with %llu bytes where `%s` with %llu was due",
                   printable(type, shown, sizeof shown), (unsigned long long)size, due.type,
                   (unsigned long long)due.size);
    return broke_the_rules(self, line, error);
}

static nx_status receive(nx_outside_renderer *self, answer due, nx_error *error) {
    json_t *head;
    uint64_t size;
    nx_status status = nx_link_receive_head(&self->link, &head, &size) ? judge(self, due, head, size, error)
                                                                       : explain(self, due.awaited, error);
    json_decref(head);
    return status;
}

// ---- Frames ----

static nx_status check_frame(nx_outside_renderer *self, const json_t *head, nx_error *error) {
    if (json_integer_value(json_object_get(head, "id")) == self->requests)
        return NX_OK;
    return broke_the_rules(self, "sent a frame without the id of its request", error);
}

static void send_placings(nx_render_link *link, const nx_placing *placings, size_t count) {
    for (const nx_placing *each = placings; each < placings + count; each++) {
        double wide[7];
        for (size_t i = 0; i < NX_COUNT(wide); i++)
            wide[i] = i < 3 ? (double)each->position[i] + each->position_low[i] : each->rotation[i - 3];
        nx_link_send_bytes(link, wide, sizeof wide);
    }
}

static bool is_allowed(const nx_frame_request *request, nx_channel channel, size_t index) {
    if (channel == NX_CHANNEL_LABEL)
        return ((const uint32_t *)request->channels[channel])[index] < request->of->labels.count;
    float value = ((const float *)request->channels[channel])[index];
    return channel == NX_CHANNEL_POINTS ? !isinf(value) : value >= 0 && (channel == NX_CHANNEL_DEPTH || !isinf(value));
}

// Readers index by labels and compare the rest. Any byte will do for a colour or a grey.
static nx_status check_values(nx_outside_renderer *self, const nx_frame_request *request, nx_error *error) {
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        const nx_channel_form *form = &request->of->channels[channel];
        size_t count = form->number[1] == '4' ? form->size / 4 : 0, index = 0;
        while (index < count && is_allowed(request, channel, index))
            index++;
        if (index == count)
            continue;
        char how[256];
        (void)snprintf(how, sizeof how, "sent `%s` for %s whose value %zu is out of range", form->name,
                       request->of->prim, index);
        return broke_the_rules(self, how, error);
    }
    return NX_OK;
}

static nx_status render(void *instance, const nx_frame_request *request, nx_error *error) {
    nx_outside_renderer *self = instance;
    const nx_frames *frames = request->of;
    size_t sensor = 0, placings = frames->optics.moments * (1 + self->stages->body_count);
    while (self->sensors[sensor] != frames)
        sensor++;
    answer due = {"frame", "send a frame", 0, check_frame};
    for (size_t i = 0; i < NX_CHANNELS; i++)
        due.size += frames->channels[i].size;
    self->requests++;
    self->link.deadline = nx_wall_seconds() + self->frame_timeout;
    nx_link_send_head(&self->link, nx_request_head(self, sensor, request), placings * sizeof(double[7]));
    send_placings(&self->link, request->placings, placings);
    NX_TRY(receive(self, due, error));
    for (size_t i = 0; i < NX_CHANNELS; i++)
        nx_link_receive_bytes(&self->link, request->channels[i], frames->channels[i].size);
    return self->link.fault ? explain(self, due.awaited, error) : check_values(self, request, error);
}

// ---- Building ----

static bool names(const char *name, const nx_frames *frames) {
    return strcmp(name, *name == '/' ? frames->prim : strrchr(frames->prim, '/') + 1) == 0;
}

static nx_status takes(void *instance, const nx_frames *frames, bool *taken, nx_error *error) {
    nx_outside_renderer *self = instance;
    *taken = !self->sensor_names.count && strcmp(frames->signal, "camera") == 0;
    for (size_t i = 0; i < self->sensor_names.count; i++)
        *taken |= names(self->sensor_names.items[i], frames);
    if (*taken && self->sensor_count == NX_MOST_OUTSIDE_SENSORS)
        return nx_fail(error, NX_UNSUPPORTED, "%s: it can serve %d sensors; name fewer in nexus:sensors", self->prim,
                       NX_MOST_OUTSIDE_SENSORS);
    if (*taken)
        self->sensors[self->sensor_count++] = frames;
    return NX_OK;
}

nx_status nx_build_renderer(void *instance, const nx_build *build) {
    static const nx_renderer renderer = {takes, render, give_up};
    nx_outside_renderer *self = instance;
    self->prim = build->prim;
    return nx_offer_renderer(build, &renderer, self, &self->stages);
}

nx_status nx_check_rendered_sensors(void *instance, nx_context *context, nx_error *error) {
    const nx_outside_renderer *self = instance;
    for (size_t i = 0; i < self->sensor_names.count; i++) {
        bool found = false;
        for (size_t k = 0; k < self->sensor_count; k++)
            found |= names(self->sensor_names.items[i], self->sensors[k]);
        if (!found)
            return nx_fail(error, NX_NOT_FOUND,
                           "%s.nexus:sensors: no camera or lidar is \"%s\"; give the name or the path of one's prim",
                           self->prim, self->sensor_names.items[i]);
    }
    if (!self->sensor_count)
        return nx_fail(error, NX_INVALID, "%s: the vehicle has no colour camera for %s; add one, or drop the renderer",
                       self->prim, context->name);
    return NX_OK;
}

// ---- Starting and stopping ----

nx_status nx_open_render_link(nx_outside_renderer *self, const nx_context *context, nx_error *error) {
    self->context = context;
    self->link = (nx_render_link){-1, nx_wall_seconds() + self->start_timeout, gives_up, self, NX_LINK_WHOLE};
    pthread_mutex_init(&self->child_lock, NULL);
    unsigned long long drawn[2];
    if ((self->listener = nx_listen_for_renderer(&self->port)) < 0 || getentropy(drawn, sizeof drawn) != 0)
        return nx_fail(error, NX_SYSTEM, "%s: cannot listen on 127.0.0.1 (%s); check that loopback is up", self->prim,
                       strerror(errno));
    (void)snprintf(self->key, sizeof self->key, "%016llx%016llx", drawn[0], drawn[1]);
    return NX_OK;
}

static nx_status check_hello(nx_outside_renderer *self, const json_t *head, nx_error *error) {
    if (strcmp(text_of(head, "key"), self->key) != 0)
        return broke_the_rules(self, "did not give the key of NEXUS_RENDER_KEY", error);
    if (json_integer_value(json_object_get(head, "version")) != NX_RENDER_LINK_VERSION)
        return broke_the_rules(self, "speaks another version of the link", error);
    return NX_OK;
}

static nx_status note_name(nx_outside_renderer *self, const json_t *head, nx_error *error) {
    const char *name = text_of(head, "name");
    return *name ? nx_set_fact(self->context, "renderer", name, error) : NX_OK;
}

_Static_assert(sizeof(nx_beam_ray) == sizeof(float[7]) && offsetof(nx_beam_ray, time) == sizeof(float[3]),
               "a ray goes over the link as it lies in memory");

static nx_status send_setup(nx_outside_renderer *self, nx_error *error) {
    json_t *head = nx_setup_head(self);
    if (!head)
        return nx_fail(error, NX_INVALID, "%s: an option, or the path of a USD file, is not UTF-8; rename it",
                       self->prim);
    size_t rays = 0;
    for (size_t i = 0; i < self->sensor_count; i++)
        rays += self->sensors[i]->optics.ray_count;
    nx_link_send_head(&self->link, head, rays * sizeof(nx_beam_ray));
    for (size_t i = 0; i < self->sensor_count; i++)
        nx_link_send_bytes(&self->link, self->sensors[i]->optics.rays,
                           self->sensors[i]->optics.ray_count * sizeof(nx_beam_ray));
    return NX_OK;
}

nx_status nx_greet_renderer(nx_outside_renderer *self, nx_error *error) {
    bool dialled = nx_accept_renderer(&self->link, self->listener);
    nx_close_descriptor(&self->listener);
    if (!dialled)
        return explain(self, "connect", error);
    NX_TRY(receive(self, (answer){"hello", "say hello", 0, check_hello}, error));
    NX_TRY(send_setup(self, error));
    return receive(self, (answer){"ready", "get ready", 0, note_name}, error);
}

nx_status nx_start_renderer(nx_outside_renderer *self, const nx_context *context, const char *const *argv,
                            nx_error *error) {
    NX_TRY(nx_open_render_link(self, context, error));
    char port[32], key[32 + NX_RENDER_KEY_SIZE];
    (void)snprintf(port, sizeof port, "NEXUS_RENDER_PORT=%d", self->port);
    (void)snprintf(key, sizeof key, "NEXUS_RENDER_KEY=%s", self->key);
    nx_child_description child = {.argv = argv, .environment = (const char *[]){port, key, NULL}, .grace = 2};
    NX_TRY(nx_child_start(context, &child, &self->child, error));
    return nx_greet_renderer(self, error);
}

nx_status nx_stop_renderer(void *instance, nx_context *context, nx_error *error) {
    (void)context;
    nx_outside_renderer *self = instance;
    if (!self->context)
        return NX_OK;
    nx_close_descriptor(&self->listener);
    nx_close_descriptor(&self->link.socket);
    if (self->fake_runs)
        pthread_join(self->fake, NULL);
    nx_status status = nx_child_stop(self->child, error);
    nx_child_destroy(self->child);
    self->child = NULL;
    self->fake_runs = false;
    return status;
}
