#include "playback.h"

#include <nexus/vehicle.h>

#include <string.h>

typedef struct playback {
    nx_real *controls;
    nx_recording recording;
    size_t played;    // rows
    int64_t slack_ns; // a row this much after a tick is that tick's: files round their times
} playback;

// Each row holds until the next. The controls are zero before the first, and the last ends the run.
static nx_status play(void *instance, nx_tick *tick, nx_error *error) {
    (void)error;
    playback *self = instance;
    const nx_recording *recording = &self->recording;
    size_t width = recording->channels;
    if (self->played && recording->time_ns[self->played - 1] > tick->time_ns + self->slack_ns)
        self->played = 0; // a reset or a snapshot has taken the run back
    while (self->played < recording->rows && recording->time_ns[self->played] <= tick->time_ns + self->slack_ns)
        self->played++;
    for (size_t world = 0; world < tick->worlds && self->played; world++)
        memcpy(self->controls + world * width, recording->commands + (self->played - 1) * width, width * sizeof(float));
    tick->done |= self->played == recording->rows;
    return NX_OK;
}

static nx_status build_playback(void *instance, const nx_build *build) {
    playback *self = instance;
    self->recording = *(const nx_recording *)build->context;
    self->slack_ns = build->tick_ns / 100;
    const nx_vehicle *vehicle = build->vehicle;
    for (const nx_rotor *rotor = vehicle->rotors; rotor < vehicle->rotors + vehicle->rotor_count; rotor++)
        if ((size_t)rotor->channel >= self->recording.channels)
            return nx_fail(build->error, NX_INVALID, "--controls: the file has no column u%d, which %s reads; add it",
                           rotor->channel, rotor->prim);
    return NX_OK;
}

static const nx_port ports[] = {
    {NX_OUTPUT(playback, controls, nx_real_type), .count = NX_MEMBER(playback, recording.channels)}};
static const nx_stage stages[] = {{.name = "play", .host = play}};
const nx_component nx_playback = {.name = "playback",
                                  .role = NX_ROLE_CONTROLLER,
                                  .size = sizeof(playback),
                                  NX_TABLE(port, ports),
                                  NX_TABLE(stage, stages),
                                  .build = build_playback};
