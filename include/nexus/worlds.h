// A run's worlds between its steps: signals as arrays, live attributes, scores, resets, snapshots and kept histories.
// Worlds are indexed from 0, whatever first_world is. docs/worlds.md tells more.
//
//     launch.controller = "external"; // before nx_run_create
//     const nx_signal *controls;
//     NX_TRY(nx_run_signal(run, "controls", NULL, &controls, error));
//     NX_TRY(nx_run_write_signal(run, controls, (nx_array){commands, controls->size, NX_DEVICE_CPU}, error));
//     NX_TRY(nx_run_step(run, 5, error));
#ifndef NEXUS_WORLDS_H
#define NEXUS_WORLDS_H

#include <nexus/run.h>

// ---- Signals ----

// Packed values, [world][value]. NX_DEVICE_CUDA is for a run on the GPU, and means memory of its primary context.
typedef struct nx_array {
    void *values;
    size_t size; // in bytes
    nx_device device;
} nx_array;

// A signal of all worlds, or one field of it. It lives as long as its run.
typedef struct nx_signal {
    const char *key, *field;
    nx_number number;
    size_t width;  // values a world
    size_t size;   // bytes of all worlds
    bool writable; // no stage writes it in a tick: the controls or the setpoint of a component named "external"
} nx_signal;

// `key` is a history's, or "controls", "setpoint" or another signal's name if one component alone writes that, or
// "world", whose int32 fields are tick, ending, number and episode. `field` is a column's name. Null takes every
// float32 column side by side, or every int32 one if it has none. Asking again gives the same pointer.
NX_API nx_status nx_run_signal(nx_run *run, const char *key, const char *field, const nx_signal **signal,
                               nx_error *error);

// Both return with their work done, and refuse an array whose size is not the signal's.
//
// On the GPU, a read first waits for all the context's work, so a buffer can be reused and then be read on any stream.
// A write reads on the legacy default stream, which is stream 1 to DLPack. Only float64 columns pass through the host.
NX_API nx_status nx_run_read_signal(nx_run *run, const nx_signal *signal, nx_array to, nx_error *error);
// The values hold until the next write. Denormals become zero, and worlds that have ended keep what they had.
NX_API nx_status nx_run_write_signal(nx_run *run, const nx_signal *signal, nx_array from, nx_error *error);

// Memory for arrays, aligned to 256 bytes. It belongs to no run, and any thread may destroy it.
typedef struct nx_buffer nx_buffer;

// `size` is in bytes.
NX_API nx_status nx_buffer_create(nx_device device, size_t size, nx_buffer **buffer, nx_error *error);
NX_API nx_array nx_buffer_array(const nx_buffer *buffer); // all of it
NX_API void nx_buffer_destroy(nx_buffer *buffer);         // or nothing

// ---- Choosing worlds ----

typedef struct nx_choice {
    const int64_t *worlds; // null for all
    size_t count;
} nx_choice;

#define NX_ALL_WORLDS ((nx_choice){NULL, 0})

// ---- Live attributes ----

// `path` is "/prim/path.attribute", which the launch's `live` or `vary` must name. Values are in the units that the
// file would author. `width` is 1, or 3 for a vector.
NX_API nx_status nx_run_attribute_width(nx_run *run, const char *path, size_t *width, nx_error *error);
// `count` is `width` for each chosen world.
NX_API nx_status nx_run_get_attribute(nx_run *run, const char *path, nx_choice chosen, double *values, size_t count,
                                      nx_error *error);
// `count` may also be `width`, which gives the chosen worlds one value. If any value is out of range, none is set.
NX_API nx_status nx_run_set_attribute(nx_run *run, const char *path, nx_choice chosen, const double *values,
                                      size_t count, nx_error *error);
// Refuses the values that that would, and sets none: a rollout takes them on trust. `count` is a multiple of the width.
NX_API nx_status nx_run_check_attribute(nx_run *run, const char *path, const double *values, size_t count,
                                        nx_error *error);

// ---- Scores ----

// How a run's worlds have done at its task, in their current episodes. All are zero with no task.
typedef struct nx_scores {
    int64_t episodes, successes;
    double earned; // on average
    bool has_aim;  // else the task knows no success
    uint64_t reserved[4];
} nx_scores;

NX_API nx_status nx_run_scores(nx_run *run, nx_scores *scores, nx_error *error);

// ---- Resets ----

// Starts the chosen worlds' next episode, with new noise and new draws. Attributes set by hand stay. NX_ALL_WORLDS
// starts the run's ticks from 0 too; a list never does, so it is refused once the run is at max_steps. A run that has a
// peer, or has been finished or stopped, refuses both.
NX_API nx_status nx_run_reset(nx_run *run, nx_choice chosen, nx_error *error);

// ---- Snapshots ----

// A snapshot restores into any run of the same flight and worlds, on any backend. A run that has a peer refuses.
NX_API size_t nx_run_snapshot_size(const nx_run *run); // bytes
// Writes one into the caller's memory, which has that size.
NX_API nx_status nx_run_snapshot(nx_run *run, void *bytes, size_t size, nx_error *error);
// A snapshot that is refused changes nothing.
NX_API nx_status nx_run_restore(nx_run *run, const void *bytes, size_t size, nx_error *error);
// The same two, with a file.
NX_API nx_status nx_run_snapshot_file(nx_run *run, const char *path, nx_error *error);
NX_API nx_status nx_run_restore_file(nx_run *run, const char *path, nx_error *error);

// ---- Kept histories ----

// The recorded world gives every history a row at its start, after each of its ticks, and when it is reset or
// restored. Rows are numbered from 0, and the run holds those from `first` up to `end`; see the launch's keep_rows.
typedef struct nx_rows {
    int64_t first, end;
} nx_rows;

// The rows that it holds now.
NX_API nx_rows nx_run_kept_rows(const nx_run *run);
// Writes rows of one history as nx_run_histories lays them out, during the run or after nx_run_finish.
NX_API nx_status nx_run_read_history(nx_run *run, const char *key, nx_rows wanted, void *rows, size_t size,
                                     nx_error *error);

#endif
