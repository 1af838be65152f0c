// Plays recorded motor commands in place of a controller. No file declares it: its context is an nx_recording.
#ifndef NX_COMPONENTS_CONTROLLER_PLAYBACK_H
#define NX_COMPONENTS_CONTROLLER_PLAYBACK_H

#include <nexus/component.h>

typedef struct nx_recording {
    size_t rows, channels;  // at least one of each
    const int64_t *time_ns; // not negative, and rising
    const float *commands;  // [row][channel]; may hold NaN
} nx_recording;

extern const nx_component nx_playback;

#endif
