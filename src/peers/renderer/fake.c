// The fake renderer: a thread on the far end of the link. It sees nothing, and its colour is a test card.
#include "peers/renderer/renderer.h"

#include "system/thread.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Red counts columns, green rows and blue requests.
static void paint(const nx_channel_form *form, nx_channel channel, json_int_t id, uint8_t *bytes) {
    const float nothing = channel == NX_CHANNEL_POINTS ? NAN : INFINITY;
    for (size_t i = 0; channel == NX_CHANNEL_COLOUR && i < form->size / 3; i++)
        memcpy(bytes + 3 * i, (uint8_t[]){(uint8_t)(i % form->shape[1]), (uint8_t)(i / form->shape[1]), (uint8_t)id},
               3);
    for (size_t at = 0; (channel == NX_CHANNEL_DEPTH || channel == NX_CHANNEL_POINTS) && at < form->size; at += 4)
        memcpy(bytes + at, &nothing, sizeof nothing);
}

static bool send_frame(nx_render_link *link, const nx_frames *frames, json_int_t id) {
    size_t size = 0;
    for (size_t i = 0; i < NX_CHANNELS; i++)
        size += frames->channels[i].size;
    uint8_t *body = calloc(1, size);
    for (size_t i = 0, at = 0; body && i < NX_CHANNELS; at += frames->channels[i++].size)
        paint(&frames->channels[i], (nx_channel)i, id, body + at);
    bool sent = body && nx_link_send_head(link, json_pack("{ss sI}", "type", "frame", "id", id), size) &&
                nx_link_send_bytes(link, body, size);
    free(body);
    return sent;
}

static bool answer(const nx_outside_renderer *self, nx_render_link *link) {
    json_t *head;
    uint64_t size;
    json_int_t id = 0, sensor = 0;
    bool is_request =
        nx_link_receive_head(link, &head, &size) && !json_unpack(head, "{sI sI}", "id", &id, "sensor", &sensor);
    json_decref(head);
    for (char unread[4096]; size && nx_link_receive_bytes(link, unread, size < sizeof unread ? size : sizeof unread);)
        size -= size < sizeof unread ? size : sizeof unread;
    return is_request ? (size_t)sensor < self->sensor_count && send_frame(link, self->sensors[sensor], id)
                      : nx_link_send_head(link, json_pack("{ss ss}", "type", "ready", "name", "fake"), 0);
}

static void *serve(void *instance) {
    const nx_outside_renderer *self = instance;
    nx_render_link link = {.socket = nx_dial_run(self->port), .deadline = INFINITY};
    if (link.socket < 0)
        return NULL;
    nx_link_send_head(&link,
                      json_pack("{ss si ss}", "type", "hello", "version", NX_RENDER_LINK_VERSION, "key", self->key), 0);
    while (answer(self, &link))
        continue;
    close(link.socket);
    return NULL;
}

nx_status nx_start_fake_renderer(void *instance, nx_context *context, nx_error *error) {
    nx_outside_renderer *self = instance;
    NX_TRY(nx_open_render_link(self, context, error));
    NX_TRY(nx_start_thread(&self->fake, serve, self, error));
    self->fake_runs = true;
    return nx_greet_renderer(self, error);
}
