// An environment runs on a plain course that flies from the start: its beginning is a reset, and its one input is the
// action. A backend's *stepper* keeps each world's NX_BEFORE and NX_STEADY from step to step, and its episode.
#ifndef NX_BACKENDS_GRAPH_STEPPER_H
#define NX_BACKENDS_GRAPH_STEPPER_H

#include "backends/graph/course.h"

#include <nexus/environment.h>

// The course's one output is these, and then the observation.
enum {
    NX_SEEN_REWARD,
    NX_SEEN_ENDING,
    NX_SEEN_TERMINATED,
    NX_SEEN_TRUNCATED,
    NX_SEEN_SUCCESS,
    NX_SEEN_OBSERVATION,
};

// It outlives its stepper.
typedef struct nx_stepping {
    const nx_course *course;
    size_t worlds;
    uint32_t first_world, observations, actions;
    nx_slot number, episode; // the two cells of NX_STORED that the beginning reads
    // For frames, more follows the observation. It goes with it to [0][world][word], and with a final one to [1].
    uint32_t pose_words, *poses;
} nx_stepping;

typedef struct nx_stepper nx_stepper;

// As in <nexus/environment.h>, with arrays that have been checked. A reset's observation may be null.
struct nx_stepper {
    nx_status (*reset)(nx_stepper *, int64_t episode, nx_array observation, void *stream, nx_error *);
    nx_status (*step)(nx_stepper *, nx_array action, const nx_env_results *, void *stream, nx_error *);
    void (*destroy)(nx_stepper *);
};

#endif
