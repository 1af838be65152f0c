// Frames that have arrived, and their readers: stages, scripts, peers, the feed and the files.
#include "launch/buffer.h"
#include "launch/feed/feed.h"
#include "launch/frames/files.h"
#include "launch/frames/imager.h"
#include "launch/readers/name_list.h"

#include <string.h>

// ---- Finding them ----

size_t nx_run_frames_count(const nx_run *run) { return run->built.framer ? run->built.framer->count : 0; }
const nx_frames *nx_run_frames_at(const nx_run *run, size_t index) {
    return index < nx_run_frames_count(run) ? &run->built.framer->imagers[index]->shown : NULL;
}

nx_status nx_run_frames(const nx_run *run, const char *key, const nx_frames **frames, nx_error *error) {
    char keys[512] = "";
    size_t found = 0;
    for (size_t i = 0; i < nx_run_frames_count(run); i++) {
        const nx_frames *each = nx_run_frames_at(run, i);
        nx_list_name(keys, sizeof keys, each->key);
        if (strcmp(each->key, key) == 0 || strcmp(each->signal, key) == 0)
            *frames = each, found++;
    }
    if (!*keys)
        return nx_fail(error, NX_NOT_FOUND, "%s: the run has no frames; give the vehicle a camera or a lidar", key);
    return found == 1 ? NX_OK
                      : nx_fail(error, found ? NX_INVALID : NX_NOT_FOUND, "%s: %s; give one of: %s", key,
                                found ? "several sensors write it" : "the run has no such frames", keys);
}

// ---- Reading them ----

// Null before the first.
static nx_exposure *newest(const nx_frames *frames) {
    const nx_imager *self = (const nx_imager *)frames;
    return self->counts && self->counts->arrived ? nx_exposure_of(self, self->counts->arrived - 1) : NULL;
}

static nx_buffer *buffer_of(const nx_frames *frames, nx_channel channel) {
    return newest(frames) && (size_t)channel < NX_CHANNELS ? newest(frames)->channels[channel] : NULL;
}

nx_array nx_frames_array(const nx_frames *frames, nx_channel channel) {
    return buffer_of(frames, channel) ? nx_buffer_array(buffer_of(frames, channel)) : (nx_array){0};
}

nx_buffer *nx_hold_frames_array(const nx_frames *frames, nx_channel channel) {
    return buffer_of(frames, channel) ? nx_hold_buffer(buffer_of(frames, channel)) : NULL;
}

int64_t nx_frames_version(const nx_frames *frames) { return ((const nx_imager *)frames)->version; }

nx_world_frame nx_frame_heading(const nx_frames *frames, size_t world) {
    const nx_imager *self = (const nx_imager *)frames;
    nx_exposure *exposure = newest(frames);
    if (!exposure || world >= frames->worlds || nx_fetch_placings(exposure, NULL) != NX_OK)
        return (nx_world_frame){frames, .number = -1};
    nx_frame_stamp stamp = exposure->stamps[world];
    return (nx_world_frame){frames, (double)(stamp.time * self->framer->run->built.assembly->tick_ns) / 1e9,
                            stamp.number,
                            .placing = exposure->placings[(world + 1) * nx_placings_a_world(self) - self->posed]};
}

nx_status nx_read_frame(const nx_frames *frames, size_t world, nx_world_frame *frame, nx_error *error) {
    if (world >= frames->worlds)
        return nx_fail(error, NX_INVALID, "%s: there is no world %zu among the run's %zu; count them from 0",
                       frames->key, world, frames->worlds);
    NX_TRY(newest(frames) ? nx_fetch_placings(newest(frames), error) : NX_OK);
    *frame = nx_frame_heading(frames, world);
    char *copy = ((const nx_imager *)frames)->copy;
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        nx_array array = nx_frames_array(frames, channel);
        size_t size = frames->channels[channel].size;
        if (array.values && array.device == NX_DEVICE_CUDA) {
            NX_TRY(nx_read_buffer(buffer_of(frames, channel), world * size, size, copy, error));
            frame->channels[channel] = copy;
            copy += (size + sizeof(float) - 1) / sizeof(float) * sizeof(float);
        } else if (array.values) {
            frame->channels[channel] = (char *)array.values + world * size;
        }
    }
    return NX_OK;
}

// ---- Handing them over ----

static bool takes_from(const nx_member *peer, const nx_frames *frames) {
    const nx_declaration *declared = &peer->part->declared;
    if (!peer->started || nx_find_port(declared->component, frames->signal)) // its own stage reads that
        return false;
    for (const nx_connection *each = declared->connections; each != declared->connections + declared->connection_count;
         each++)
        for (size_t i = 0; i < each->target_count; i++)
            if (strcmp(each->signal, frames->signal) == 0 && strcmp(each->targets[i], frames->prim) == 0)
                return true;
    return false;
}

static nx_status hand_to_peer(const nx_imager *self, const nx_member *peer, nx_error *error) {
    nx_loop *loop = &self->framer->run->loop;
    const char *signal = self->shown.signal;
    nx_world_frame frame;
    NX_TRY(nx_read_frame(&self->shown, 0, &frame, error));
    nx_error why = {0};
    nx_leave_float_mode(loop->callers_mode);
    nx_status status =
        nx_peer_of(peer)->take(peer->part->host, signal, nx_instance_name(self->part),
                               nx_find_port(self->part->declared.component, signal)->type, &frame, sizeof frame, &why);
    loop->callers_mode = nx_enter_float_mode();
    return status == NX_OK ? NX_OK
                           : nx_fail(error, status, "%s: the peer %s did not take `%s`: %s", peer->context.prim,
                                     peer->context.name, signal, why.message);
}

static nx_status record(const nx_imager *self, nx_error *error) {
    const nx_run *run = self->framer->run;
    nx_world_frame frame;
    NX_TRY(nx_read_frame(&self->shown, run->built.ring.layout.recorded_world, &frame, error));
    size_t index = 0;
    while (self->framer->imagers[index] != self)
        index++;
    int64_t tick = self->counts->ticks[newest(&self->shown) - self->exposures];
    if (nx_feed_shows_frames(run->feed))
        nx_feed_frame(run->feed, index, tick, &frame);
    return self->files ? nx_add_to_frame_files(self->files, &frame, nx_feed_seconds(run->feed, tick), error) : NX_OK;
}

nx_status nx_deliver(nx_imager *imager, bool is_new, nx_error *error) {
    const nx_run *run = imager->framer->run;
    nx_span span = {imager->stamp_place, sizeof(nx_frame_stamp) / sizeof(nx_int), 0, run->loop.worlds};
    nx_array stamps = {newest(&imager->shown)->stamps, run->loop.worlds * sizeof(nx_frame_stamp), NX_DEVICE_CPU};
    NX_TRY(run->loop.backend->put(run->loop.backend, span, stamps, NX_WRITE_ALL, error));
    imager->version++;
    const nx_services *services = &run->outside.services;
    for (size_t i = 0; i < services->member_count; i++)
        if (takes_from(&services->members[i], &imager->shown))
            NX_TRY(hand_to_peer(imager, &services->members[i], error));
    return is_new && (imager->files || nx_feed_shows_frames(run->feed)) ? record(imager, error) : NX_OK;
}
