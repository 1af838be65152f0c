// A sensor's frames in JSON, for the render link, the feed's head and the run's folder.
#ifndef NX_PEERS_FRAMES_DESCRIPTION_H
#define NX_PEERS_FRAMES_DESCRIPTION_H

#include <nexus/frames.h>

#include <jansson.h>

json_t *nx_describe_frames(const nx_frames *frames);

#endif
