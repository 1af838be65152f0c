// One sensor's frames in the run's folder, written by a thread of their own. docs/cameras.md gives the formats.
#ifndef NX_LAUNCH_FRAMES_FILES_H
#define NX_LAUNCH_FRAMES_FILES_H

#include "core/arena.h"

#include <nexus/frames.h>

typedef struct nx_frame_files nx_frame_files;

// Close them even after a failure.
nx_status nx_open_frame_files(nx_arena *arena, const nx_frames *frames, const char *folder, nx_frame_files **files,
                              nx_error *error);
// Copies the frame, and waits only while the writer is behind. Fails soon after one could not be written.
nx_status nx_add_to_frame_files(nx_frame_files *files, const nx_world_frame *frame, double timeline, nx_error *error);
// Writes what is left. It takes null.
nx_status nx_close_frame_files(nx_frame_files *files, nx_error *error);

#endif
