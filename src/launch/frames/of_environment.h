// An environment's frames. Its steps also give the poses that those show, and its caller has them rendered.
#ifndef NX_LAUNCH_FRAMES_OF_ENVIRONMENT_H
#define NX_LAUNCH_FRAMES_OF_ENVIRONMENT_H

#include "backends/graph/stepper.h"
#include "launch/parts/adding.h"

#include <nexus/frames.h>

typedef struct nx_env_imagers nx_env_imagers;

// Adds the poses to what the course has `seen`, and gives the stepping their place. Leaves `imagers` null for a vehicle
// with no camera or lidar.
nx_status nx_open_env_imagers(const nx_builder *b, nx_course_term *seen, nx_stepping *stepping,
                              nx_env_imagers **imagers);

// As nx_env_frames and nx_env_render. Both take null.
const nx_frames *nx_env_imagers_frames(const nx_env_imagers *self, size_t index);
nx_status nx_render_env_imager(nx_env_imagers *self, size_t index, nx_choice ended, const nx_array *channels,
                               nx_error *error);

#endif
