// Frames as PNG and PLY files. Each appears whole or not at all.
#ifndef NX_LAUNCH_FRAMES_FORMATS_H
#define NX_LAUNCH_FRAMES_FORMATS_H

#include <nexus/frames.h>

// A number of 32 bits becomes an RGBA pixel, whose four bytes are its own.
nx_status nx_write_png(const char *path, const nx_world_frame *frame, nx_channel channel, nx_error *error);
// A lidar's returns.
nx_status nx_write_ply(const char *path, const nx_world_frame *frame, nx_error *error);

#endif
