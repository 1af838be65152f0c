// A rangefinder with four beams, which lean from its down axis toward its front, right, back and left.
#include <nexus/mount.h>
#include <nexus/obstacles.h>
#include <nexus/plugin.h>

enum { BEAMS = 4 };

typedef struct range_attributes {
    nx_real lean, noise, max_range, rate;
} range_attributes;

typedef struct beams_sample {
    nx_int time;
    nx_real distances[BEAMS]; // m; max_range where there is no echo
} beams_sample;

typedef struct rangefinder {
    const range_attributes *attributes;
    const nx_world *world;
    const nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_noise *noise;
    beams_sample *beams;
    nx_mount mount;
    const nx_obstacles *obstacles;
} rangefinder;

NX_KERNEL(sample_beams, rangefinder) {
    static const float ways[BEAMS][3] = {{1, 0, 0}, {0, 1, 0}, {-1, 0, 0}, {0, -1, 0}}, down[3] = {0, 0, 1};
    const nx_motion *motion = self->motion;
    nx_real noise[BEAMS], max_range = self->attributes->max_range;
    nx_normals(*self->noise, self->world->tick, BEAMS, noise);
    nx_sine_cosine lean = nx_sin_cos(self->attributes->lean * nx_lit((float)(NX_PI / 180)));
    nx_vec3 origin = nx_add(motion->position, nx_point_offset(motion, nx_mount_arm(&self->mount, self->mass)));
    self->beams->time = self->world->tick;
    for (int i = 0; i < BEAMS; i++) {
        nx_vec3 beam = nx_add_scaled(nx_scale(nx_vec_lit(down), lean.cosine), nx_vec_lit(ways[i]), lean.sine);
        nx_vec3 in_world = nx_times(motion->rotation, nx_transposed_times(nx_mat_lit(self->mount.axes), beam));
        nx_real distance = nx_cast_ray(self->obstacles, origin, in_world, max_range).distance;
        nx_real noisy = nx_clamp(distance + self->attributes->noise * noise[i], nx_lit(0), max_range);
        self->beams->distances[i] = nx_select(nx_less(distance, max_range), noisy, max_range);
    }
}

#if NX_HOST
static nx_status build_rangefinder(void *instance, const nx_build *build) {
    rangefinder *self = instance;
    self->mount = nx_mount_at(build->site);
    self->obstacles = build->scene->obstacles;
    return NX_OK;
}

static const nx_field fields[] = {NX_ONE(beams_sample, time, NX_FIELD_TIME), NX_REALS(beams_sample, distances)};
static const nx_type beams_type = {"BeamsSample", sizeof(beams_sample), NX_TABLE(field, fields)};

static const nx_attribute attributes[] = {
    {"nexus:lean", NX_FLOAT, offsetof(range_attributes, lean), NX_DEFAULT(30), NX_BETWEEN, 0, 180, .unit = "degrees",
     .meaning = "Of each beam from the down axis; 90 looks all round."},
    {"nexus:noise", NX_FLOAT, offsetof(range_attributes, noise), NX_DEFAULT(0.01), NX_NOT_NEGATIVE, .unit = "m",
     .meaning = "Standard deviation of each sample."},
    {"nexus:maxRange", NX_FLOAT, offsetof(range_attributes, max_range), NX_DEFAULT(40), NX_POSITIVE, .unit = "m",
     .meaning = "A surface that is farther gives no echo."},
    {"nexus:rate", NX_FLOAT, offsetof(range_attributes, rate), NX_DEFAULT(50), NX_NOT_NEGATIVE, .unit = "Hz",
     .meaning = "Samples a second; 0 samples every tick."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(rangefinder, attributes)},
    {NX_INPUT(rangefinder, world, nx_world_type)},
    {NX_INPUT(rangefinder, motion, nx_motion_type)},
    {NX_INPUT(rangefinder, mass, nx_mass_properties_type)},
    {NX_NOISE(rangefinder, noise)},
    {NX_OUTPUT(rangefinder, beams, beams_type)},
};
static const nx_stage stages[] = {{.name = "sample", .kernel = &sample_beams, .rate = "nexus:rate"}};
static const nx_component descriptor = {
    .schema = "FourBeamsAPI",
    .name = "four_beams",
    .applies_to = "Gprim",
    .meaning = "A rangefinder with four beams.",
    .role = NX_ROLE_SENSOR,
    .size = sizeof(rangefinder),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_rangefinder,
};

NX_PLUGIN(&descriptor);
#endif
