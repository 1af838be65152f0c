// Frames: what cameras and lidars give. See docs/cameras.md.
//
// A frame is too large for a world's slots. So its signal holds only its stamp, and the run holds its *channels*: one
// array each for all worlds, on the run's device. The run takes frames between ticks, and they change no bit of it.
//
//     NX_TRY(nx_run_frames(run, "camera", &frames, error));
//     NX_TRY(nx_run_step(run, 25, error));
//     NX_TRY(nx_read_frame(frames, 0, &frame, error)); // frame.channels[NX_CHANNEL_COLOUR]
#ifndef NEXUS_FRAMES_H
#define NEXUS_FRAMES_H

#include <nexus/render.h>

enum { NX_LONGEST_IMAGE_SIDE = 8192, NX_MOST_LIDAR_RAYS = 1 << 22, NX_MOST_FRAMES_ON_THEIR_WAY = 8 };

// The signals `camera` and `thermal_camera`, of nx_image_type, and `lidar`, of nx_point_cloud_type.
typedef struct nx_frame_stamp {
    nx_int time;   // the tick that it shows; of a scan, its last
    nx_int number; // among its world's frames of this episode, from 0
} nx_frame_stamp;

NX_API const nx_type nx_image_type, nx_point_cloud_type;

static inline bool nx_is_frame_type(const nx_type *type) {
    return type == &nx_image_type || type == &nx_point_cloud_type;
}

typedef struct nx_channel_form {
    const char *name;      // "pixels", "depth", "labels", "radiance", "kelvin", "grey", "points" or "ranges"
    const char *number;    // as NumPy spells it: "u1", "u4" or "f4"
    size_t rank, shape[3]; // of one world's
    size_t size;           // its bytes; 0 where the sensor does not give this channel
} nx_channel_form;

// One sensor's frames. It lives as long as its run.
typedef struct nx_frames {
    const char *prim, *signal, *key; // the last is its stamps' history's: "vehicle/sensors/fpvcam/camera"
    nx_optics optics;
    double rate, delay; // Hz; s, in whole ticks
    double sweep;       // s from its rays' time 0 to their time 1, which is the scan's
    nx_channel_form channels[NX_CHANNELS];
    nx_texts labels; // what each label stands for, where it gives labels
    size_t worlds;
} nx_frames;

// One world's frame, in host memory.
typedef struct nx_world_frame {
    const nx_frames *of;
    double time;                       // s
    int64_t number;                    // -1 in the start pass, which comes before the first frame
    nx_placing placing;                // of the sensor at that time: a lens's axes, or a lidar prim's own
    const void *channels[NX_CHANNELS]; // null for those that it lacks
    uint64_t reserved[4];
} nx_world_frame;

// ---- Reading ----

// The run's cameras and lidars, by index.
NX_API size_t nx_run_frames_count(const nx_run *run);
NX_API const nx_frames *nx_run_frames_at(const nx_run *run, size_t index);
// `key` is the frames' own, or their signal's name if one sensor alone writes that.
NX_API nx_status nx_run_frames(const nx_run *run, const char *key, const nx_frames **frames, nx_error *error);

// For a build function: the frames behind entry `index` of the input `signal`, which is 0 unless that is a list. Null
// where no camera or lidar writes it. Its host stages can then use the calls below.
NX_API const nx_frames *nx_input_frames(const nx_build *build, const char *signal, size_t index);

// Each of these gives the newest frames that have arrived, and what it gives holds until the run next steps, is reset
// or is restored. A peer's `take` gets an nx_world_frame as its value, once for each frame.

// [world], then the channel's shape, on the run's device, with no copy. Empty for a channel that the sensor lacks.
NX_API nx_array nx_frames_array(const nx_frames *frames, nx_channel channel);
// That array's memory, which then keeps this frame, even past the run, until nx_buffer_destroy. Null for an empty one.
NX_API nx_buffer *nx_hold_frames_array(const nx_frames *frames, nx_channel channel);
// One world's frame, without its channels.
NX_API nx_world_frame nx_frame_heading(const nx_frames *frames, size_t world);
// The same with them. On a GPU it copies, into memory that the next call for these frames uses again.
NX_API nx_status nx_read_frame(const nx_frames *frames, size_t world, nx_world_frame *frame, nx_error *error);
// It rises whenever some world's frame is replaced.
NX_API int64_t nx_frames_version(const nx_frames *frames);

// ---- In an environment of <nexus/environment.h>, which renders only when it is asked ----

struct nx_env;

// Null past the last. They have no frames of their own to read.
NX_API const nx_frames *nx_env_frames(const struct nx_env *env, size_t index);
// With NX_ALL_WORLDS, renders what each world's observation goes with. With a list of worlds that have `ended` in the
// last step, renders what their final observations go with, in that order. Channels with no `values` are left out.
// On a GPU the step must be done. Refuses a sensor that is slower than the steps, has a delay, or sweeps.
NX_API nx_status nx_env_render(struct nx_env *env, size_t index, nx_choice ended, const nx_array channels[NX_CHANNELS],
                               nx_error *error);

// ---- Writing a sensor ----

typedef struct nx_frames_plan {
    const char *signal; // the component's output, an nx_frame_stamp, which the run writes
    nx_optics optics;   // its rays are copied, and the run sets `moments`
    double rate, delay; // Hz, where 0 is every tick; s
    double sweep;       // s from a lidar's time 0 to its time 1
    double turn[4];     // x, y, z, w: from the sensor's axes to its prim's
    bool channels[NX_CHANNELS];
    float coldest, hottest; // K at grey 0 and 255; if they are equal, each image's own extremes
    nx_range_noise noise;   // the run sets its key
} nx_frames_plan;

// For a sensor's build function. A component that has frames needs no stage, and its attributes can't vary.
NX_API nx_status nx_add_frames(const nx_build *build, const nx_frames_plan *plan);

// ---- Writing an outside renderer: a peer whose clock is NX_ON_REQUEST ----

typedef struct nx_drawn_body {
    const char *prim;
    double stage_to_body[3][4]; // from the vehicle's stage as authored, in its units, to metres on the body's axes
} nx_drawn_body;

// The scene's light as the built-in renderer has it, after its defaults and its exposure. Colours are linear.
typedef struct nx_scene_light {
    double towards_sun[3], irradiance[3]; // on the world's axes; on a surface that faces the sun
    double zenith[3], horizon[3];         // the sky's radiance, between which it goes by (1 - max(z, 0))^4
    const char *sky;                      // a DomeLight whose texture multiplies that, or null
    double sky_centre;                    // rad from x towards y: what the middle of that texture faces
    bool ground;                          // the endless plane z = 0 is drawn
    double ground_colour[3], ground_skin; // it shows level surfaces that lie up to so many m under it
    double air_radiance, sky_radiance;    // W / (m^2 sr), from 8 to 14 um
} nx_scene_light;

// What there is to draw. It lives as long as the run.
typedef struct nx_stages {
    const char *vehicle, *scene; // USD files
    nx_texts layers;             // over both; a later one is stronger
    double scene_to_world[3][4]; // from the scene's stage, in its units, to metres on the world's axes
    const nx_drawn_body *bodies; // all the vehicle's
    size_t body_count;
    nx_scene_light light;
} nx_stages;

typedef struct nx_frame_request {
    const nx_frames *of;
    double time;                 // s
    const nx_placing *placings;  // [of->optics.moments][1 + body_count]: the sensor, then each body
    float coldest, hottest;      // as in nx_frames_plan
    void *channels[NX_CHANNELS]; // host memory to fill; null for those that the sensor lacks
} nx_frame_request;

typedef struct nx_renderer {
    // Once for each sensor, when the run is built. The built-in renderer serves those that it leaves.
    nx_status (*takes)(void *self, const nx_frames *frames, bool *taken, nx_error *error);
    // Returns once the channels are whole. Calls come one at a time, between the peer's start and its stop. For a
    // sensor with a delay they come on a thread of their own, while the run flies on and calls `alive`.
    nx_status (*render)(void *self, const nx_frame_request *request, nx_error *error);
    // The run has ended and wants no more frames, so a `render` on another thread is to return soon. It may come
    // before the start, and more than once.
    void (*give_up)(void *self);
} nx_renderer;

// For the build function of such a peer, and of its fake. `renderer` outlives the run. Refuses a model that is no
// longer what its files say.
NX_API nx_status nx_offer_renderer(const nx_build *build, const nx_renderer *renderer, void *self,
                                   const nx_stages **stages);

#endif
