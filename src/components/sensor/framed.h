// What the cameras and the lidar share. They have no stages: the run takes their frames; see <nexus/frames.h>.
#ifndef NX_COMPONENTS_SENSOR_FRAMED_H
#define NX_COMPONENTS_SENSOR_FRAMED_H

#include <nexus/authored.h>
#include <nexus/frames.h>

typedef struct framed_attributes {
    nx_real rate, coldest, hottest;
} framed_attributes;

typedef struct framed {
    const framed_attributes *attributes;
    nx_frame_stamp *stamp;
    double delay;
    int width, height;
    bool channels[NX_CHANNELS], shadows, smooth_edges;
} framed;

// clang-format off
#define FRAMED_SIZE(name, member, pixels, least, what)                                                                 \
    {name, NX_INT, offsetof(framed, member), NX_DEFAULT(pixels), NX_BETWEEN, least, NX_LONGEST_IMAGE_SIDE,             \
     .unit = "px", .meaning = (what)}

#define FRAMED_TIMING(hertz, what)                                                                                     \
    {"nexus:rate", NX_FLOAT, offsetof(framed_attributes, rate), NX_DEFAULT(hertz), NX_NOT_NEGATIVE, .unit = "Hz",      \
     .meaning = what " a second; 0, or more than the tick rate, takes one every tick."},                               \
    {"nexus:delay", NX_DOUBLE, offsetof(framed, delay), NX_DEFAULT(0), NX_BETWEEN, 0, 10, .unit = "s",                 \
     .meaning = "From the moment shown to the arrival. Meanwhile the run flies on, and at most 8 are on their way."}

#define FRAMED_SWITCH(name, member, on, what) {name, NX_BOOL, offsetof(framed, member), NX_DEFAULT(on), .meaning = (what)}

#define FRAMED_LABELS FRAMED_SWITCH("nexus:labels", channels[NX_CHANNEL_LABEL], 0, "It gives `labels`: the prim that each ray meets.")

#define CAMERA_SWITCHES                                                                                                \
    FRAMED_SWITCH("nexus:depth", channels[NX_CHANNEL_DEPTH], 0, "It gives `depth`, in metres along its axis."),        \
    FRAMED_LABELS,                                                                                                     \
    FRAMED_SWITCH("nexus:smoothEdges", smooth_edges, 1, "A pixel on an edge is the mean of several rays.")

#define FRAMED_PORTS(signal, signal_type)                                                                              \
    {NX_ATTRIBUTES(framed, attributes)},                                                                               \
    {.kind = NX_PORT_OUTPUT, .name = (signal), .pointer = offsetof(framed, stamp), .size = sizeof(nx_frame_stamp),     \
     .type = &(signal_type)}

// Of a descriptor whose tables are named `attributes` and `ports`.
#define FRAMED_DESCRIPTOR                                                                                              \
    .role = NX_ROLE_SENSOR, .size = sizeof(framed), NX_TABLE(attribute, attributes), NX_TABLE(port, ports)
// clang-format on

// All that the attributes say.
static inline nx_frames_plan plan_frames(const framed *self, const nx_build *build, const char *signal) {
    const framed_attributes *authored = build->attributes;
    nx_frames_plan plan = {.signal = signal,
                           .optics = {.shadows = self->shadows, .smooth_edges = self->smooth_edges},
                           .rate = authored->rate,
                           .delay = self->delay,
                           .turn = {0, 0, 0, 1},
                           .coldest = authored->coldest,
                           .hottest = authored->hottest};
    for (int channel = 0; channel < NX_CHANNELS; channel++)
        plan.channels[channel] = self->channels[channel];
    return plan;
}

// Refuses a property unless all its numbers are 0. `what` it would ask for: "depth of field".
static inline nx_status refuse_unless_zero(const nx_build *build, const char *name, const char *what) {
    nx_value value = nx_own_value(build, name);
    for (size_t i = 0; value.numbers && i < value.count; i++)
        if (value.numbers[i] != 0)
            return nx_fail(build->error, NX_UNSUPPORTED, "%s.%s: %s is not simulated; set it to 0, or remove it",
                           build->prim, name, what);
    return NX_OK;
}

// From the Camera prim, for an image of that size: the plan's lens, clipping and turn.
nx_status nx_read_camera_prim(const nx_build *build, int width, int height, nx_frames_plan *plan);

#endif
