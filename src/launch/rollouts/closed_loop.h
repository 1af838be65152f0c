// A rollout whose first input follows from its first output, and which moves its run's worlds on.
#ifndef NX_LAUNCH_CLOSED_LOOP_H
#define NX_LAUNCH_CLOSED_LOOP_H

#include "backends/graph/course.h"

#include <nexus/gradient.h>

// The run is on the CPU's lanes, with whole blocks of worlds. The feedback outlives the rollout.
void nx_close_loop(nx_rollout *self, const nx_feedback *feedback);

#endif
