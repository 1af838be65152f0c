#include "peers/container/progress.h"

#include "core/pace.h"

#include <stdio.h>
#include <string.h>

enum { MOST_LAYERS = 256, NOTE_PERIOD_S = 2 };

typedef struct layer {
    char id[32];
    json_int_t done, size; // bytes
} layer;

typedef struct progress {
    const nx_context *context;
    const char *subject;
    char event[1 << 16]; // so far; only a build's output is ever longer
    size_t length;
    layer layers[MOST_LAYERS];
    double next_note; // s, on the wall clock
    char output[400]; // the end of a build's
    char failure[400];
} progress;

static layer *find_layer(progress *self, const char *id) {
    layer *found = self->layers;
    while (found < self->layers + MOST_LAYERS - 1 && *found->id && strncmp(found->id, id, sizeof found->id - 1) != 0)
        found++;
    (void)snprintf(found->id, sizeof found->id, "%.31s", id);
    return found;
}

static void take_download(progress *self, const json_t *event) {
    const json_t *detail = json_object_get(event, "progressDetail");
    layer *changed = find_layer(self, nx_json_text(event, "id"));
    changed->done = json_integer_value(json_object_get(detail, "current"));
    changed->size = json_integer_value(json_object_get(detail, "total"));
    if (!self->context || nx_wall_seconds() < self->next_note)
        return;
    self->next_note = nx_wall_seconds() + NOTE_PERIOD_S;
    double done = 0, size = 0;
    for (size_t i = 0; i < MOST_LAYERS; i++) {
        done += (double)self->layers[i].done;
        size += (double)self->layers[i].size;
    }
    nx_note(self->context, "%s: pulled %.0f of %.0f MB", self->subject, done / 1e6, size / 1e6);
}

static void keep_output(progress *self, const char *text, size_t size) {
    size_t length = strlen(self->output), lost = length + size < sizeof self->output ? 0 : size;
    memmove(self->output, self->output + lost, length - lost);
    *(char *)mempcpy(self->output + length - lost, text, size) = '\0';
}

// A message's later lines are indented.
static void take_output(progress *self, const char *text) {
    if (self->context && strncasecmp(text, "step ", 5) == 0)
        nx_note(self->context, "%s: %.*s", self->subject, (int)strcspn(text, "\r\n"), text);
    for (; *text; text++)
        keep_output(self, *text == '\n' ? "\n    " : text, *text == '\n' ? 5 : 1);
}

static void take_event(progress *self) {
    json_t *event = json_loadb(self->event, self->length, 0, NULL);
    self->length = 0;
    const char *failure = nx_json_text(json_object_get(event, "errorDetail"), "message");
    if (!*failure)
        failure = nx_json_text(event, "error");
    const char *status = nx_json_text(event, "status");
    if (*failure) {
        (void)snprintf(self->failure, sizeof self->failure, "%.399s", failure);
    } else if (strcmp(status, "Downloading") == 0) {
        take_download(self, event);
    } else if (strcmp(status, "Download complete") == 0) {
        layer *complete = find_layer(self, nx_json_text(event, "id"));
        complete->done = complete->size;
    } else {
        take_output(self, nx_json_text(event, "stream"));
    }
    json_decref(event);
}

static bool receive(void *user, const char *bytes, size_t size) {
    progress *self = user;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n')
            take_event(self);
        else if (self->length < sizeof self->event)
            self->event[self->length++] = bytes[i];
    }
    return true;
}

static bool cancelled(void *user) {
    const progress *self = user;
    return self->context && nx_stopping(self->context);
}

static void trim(char *text) {
    for (size_t length = strlen(text); length > 0 && strchr("\n ", text[length - 1]);)
        text[--length] = '\0';
}

nx_status nx_engine_follow(const nx_engine_client *engine, const nx_context *context, const char *subject,
                           nx_engine_call call, const char *path, nx_error *error) {
    progress self = {.context = context, .subject = subject};
    call.method = "POST";
    call.unhurried = true;
    call.receive = receive;
    call.cancelled = cancelled;
    call.user = &self;
    NX_TRY(nx_engine_send(engine, call, error, "%s", path));
    take_event(&self);
    if (!*self.failure)
        return NX_OK;
    trim(self.failure);
    trim(self.output);
    return nx_fail(error, NX_PEER, "%s: could not %s (%s); %s%s%s", engine->about.address, call.purpose, self.failure,
                   call.remedy, *self.output ? ". Its output ends:\n    " : "", self.output);
}
