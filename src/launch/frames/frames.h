// A run's frames. In a run with no camera or lidar these calls do nothing.
#ifndef NX_LAUNCH_FRAMES_FRAMES_H
#define NX_LAUNCH_FRAMES_FRAMES_H

#include "launch/run_state.h"

// Of one frame of each sensor, in all worlds.
double nx_rays_a_frame(const nx_run *run);
// Once the run has its backend: gives each sensor its renderer and its memory, and joins the loop.
nx_status nx_open_frames(nx_run *run, const nx_launch *launch, nx_error *error);
// Once it has its folder.
nx_status nx_record_frames(nx_run *run, nx_error *error);
// Before its peers stop, and even after a failure. Frames that have arrived can still be read.
nx_status nx_close_frames(nx_run *run, nx_error *error);

// A snapshot holds what each frame shows, and a restore renders those again.
size_t nx_saved_frames_size(const nx_run *run);
nx_status nx_save_frames(const nx_run *run, char *to, nx_error *error);
bool nx_are_saved_frames(const nx_run *run, const char *saved);
nx_status nx_restore_frames(nx_run *run, const char *saved, nx_error *error);

#endif
