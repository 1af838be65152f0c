// A sensor's frames in JSON, for the feed's head and for the run's folder.
#ifndef NX_LAUNCH_FRAMES_DESCRIPTION_H
#define NX_LAUNCH_FRAMES_DESCRIPTION_H

#include <nexus/frames.h>

#include <jansson.h>

json_t *nx_describe_frames(const nx_frames *frames);

#endif
