// What the files of this folder share. An *imager* takes one sensor's frames, and the *framer* holds a run's imagers.
// An *exposure* is one frame of all worlds. Exposures are numbered from an episode's start, and lie in a ring: the
// newest that has arrived, and those on their way.
#ifndef NX_LAUNCH_FRAMES_IMAGER_H
#define NX_LAUNCH_FRAMES_IMAGER_H

#include "launch/parts/adding.h"
#include "launch/run_state.h"
#include "render/render.h"
#include "system/worker.h"

enum { NX_MOST_EXPOSURES = NX_MOST_FRAMES_ON_THEIR_WAY + 1, NX_MOST_IMAGERS = 32 };
enum { NX_PLACING_SLOTS = sizeof(nx_placing) / sizeof(float) };

typedef struct nx_exposure {
    nx_buffer *channels[NX_CHANNELS];
    nx_buffer *spares[NX_CHANNELS]; // former ones, which a reader held when they were due again
    bool *stale;                    // by world: its channels are yet to be rendered
    // Where one look gives all its placings, they stay on the device, and `placings` is behind until they are fetched.
    nx_buffer *looked;
    bool unfetched;
    // In the imager's `saved`.
    nx_frame_stamp *stamps;
    nx_range_noise *noise;
    nx_placing *placings; // as in nx_shot
} nx_exposure;

typedef struct nx_exposure_counts {
    int64_t taken, arrived;
    int64_t ticks[NX_MOST_EXPOSURES]; // the loop's, after which each in the ring was taken
} nx_exposure_counts;

typedef struct nx_imager {
    nx_frames shown; // first, so that a pointer to it is one to the imager
    struct nx_framer *framer;
    const nx_part *part;
    nx_frames_plan plan;
    int64_t earning, delay; // see core/clock.h; ticks
    uint64_t seed;          // of its noise
    nx_slot pose, zero;     // its own nx_pose_twist, and a slot that holds 0

    nx_sight *sight; // null where the outside renderer needs none
    bool outside;
    nx_device device;               // of its exposures
    nx_buffer *staged[NX_CHANNELS]; // where a GPU renders those that lie on the CPU
    size_t posed;                   // placings a moment: the sensor's, and the drawn bodies'
    nx_slot *pose_slots;            // that make those
    nx_look look;
    nx_placing *noted;   // [world][posed]
    nx_slot stamp_place; // among the stored slots

    size_t exposure_count;
    nx_exposure exposures[NX_MOST_EXPOSURES];
    char *saved; // all that a snapshot holds
    size_t saved_size;
    nx_exposure_counts *counts; // at its start
    nx_placing *trail;          // and at its end, a lidar's: [tick % moments][world][posed]
    nx_worker darkroom;         // renders for a sensor with a delay

    int64_t version;
    char *copy; // of one world's channels, from the GPU
    struct nx_frame_files *files;
} nx_imager;

typedef struct nx_framer {
    nx_interlude interlude; // first, likewise
    nx_run *run;            // null until it is opened, and in an environment
    nx_imager *imagers[NX_MOST_IMAGERS];
    size_t count;
    nx_world *worlds; // as last gathered
    int64_t renders;
    nx_visual *visual; // once the built-in renderer serves a sensor
    // The outside renderer, if any.
    const nx_renderer *renderer;
    void *renderer_self;
    const char *renderer_prim;
    nx_stages stages;
    pthread_mutex_t renderer_lock;
} nx_framer;

static inline nx_exposure *nx_exposure_of(const nx_imager *imager, int64_t number) {
    return (nx_exposure *)&imager->exposures[(size_t)number % imager->exposure_count];
}

static inline size_t nx_placings_a_world(const nx_imager *imager) {
    return imager->shown.optics.moments * imager->posed;
}

// ---- opening.c ----

// Unless it has one.
nx_status nx_give_sight(const nx_builder *b, nx_imager *imager);

// ---- poses.c ----

// Adds the part that gives the sensor's own pose.
nx_status nx_add_sensor_pose(const nx_builder *b, nx_imager *imager);
// `bodies` names those that are drawn.
nx_status nx_find_poses(const nx_builder *b, nx_imager *imager, nx_texts bodies);
// Looks at where the worlds stand. A lidar's trail takes that as their place at the loop's tick, or where they have
// just `started`, at every tick.
nx_status nx_note_poses(nx_imager *imager, const bool *started, bool all_started, nx_error *error);
// Gives a world's placings, as last noted.
void nx_place_world(const nx_imager *imager, size_t world, nx_placing *placings);
// In place of those two, for an exposure that has `looked`.
nx_status nx_look_for(nx_imager *imager, nx_exposure *exposure, nx_error *error);
// Not while the darkroom has the exposure.
nx_status nx_fetch_placings(nx_exposure *exposure, nx_error *error);

// ---- darkroom.c ----

nx_range_noise nx_noise_of(const nx_imager *imager, const nx_world *world);
// With no channels yet.
nx_shot nx_shot_of(const nx_imager *imager, nx_placing *placings, nx_range_noise *noise, size_t worlds);
// Once its stale worlds are known: gives it other memory for each channel that a reader still holds.
nx_status nx_reclaim(const nx_imager *imager, nx_exposure *exposure, nx_error *error);
// Renders the exposure's stale worlds, on the calling thread.
nx_status nx_develop(nx_imager *imager, const nx_exposure *exposure, nx_error *error);
// Its jobs are exposures.
nx_status nx_open_darkroom(nx_imager *imager, nx_error *error);

// ---- schedule.c ----

extern const nx_interlude nx_frames_interlude;

// ---- delivery.c ----

// Hands the newest exposure that has arrived to its readers. The recorded world's may not be `new`.
nx_status nx_deliver(nx_imager *imager, bool is_new, nx_error *error);

#endif
