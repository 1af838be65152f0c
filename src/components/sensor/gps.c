// A GPS receiver: the place and velocity of its antenna. Its errors are north, east and down.
#include "sensor.h"

#include <nexus/earth.h>

enum { POSITION, VELOCITY };
enum { NO_FIX = 1 }; // of MAVLink's GPS_FIX_TYPE
enum { SCATTERS = OWN_FEATURE };

typedef struct gps_attributes {
    sensor_attributes common;
    nx_real no_fix;
} gps_attributes;

typedef struct gps {
    sensor common;
    nx_gps_accuracy *gps_accuracy;
    nx_geodetic origin;
    int fix_type;
} gps;

// From world axes to north, east and down, and back.
NX_INLINE nx_vec3 flipped(nx_vec3 v) { return nx_vec(v.x, -v.y, -v.z); }

// With a finite slope at zero.
NX_INLINE nx_real root(nx_real square) {
    nx_mask zero = nx_equal(square, nx_lit(0));
    return nx_select(zero, nx_lit(0), nx_sqrt(nx_select(zero, nx_lit(1), square)));
}

// A receiver knows the spread of its random errors, and nothing of a bias or a jump.
static void report_accuracy(const sensor *self, nx_mask lost, nx_gps_accuracy *accuracy) {
    const quantity_errors *errors = &self->attributes->errors[POSITION];
    nx_real seconds = nx_to_real(self->world->tick) * nx_lit(self->tick), variance[MAX_AXES];
    for (int i = 0; i < MAX_AXES; i++) {
        nx_vec3 parts = nx_vec(errors->noise[i], errors->turn_on_bias[i], errors->drift[i]);
        variance[i] = nx_add_dot(errors->random_walk[i] * errors->random_walk[i] * seconds, parts, parts);
    }
    nx_vec3 speeds = vec_of(self->attributes->errors[VELOCITY].noise);
    nx_real unknown = nx_lit(100);
    *accuracy = (nx_gps_accuracy){nx_select(lost, unknown, root(variance[0] + variance[1])),
                                  nx_select(lost, unknown, root(variance[2])),
                                  nx_select(lost, unknown, root(nx_dot(speeds, speeds)))};
}

NX_KERNEL(sample_gps, gps) {
    const sensor *common = &self->common;
    const quantity_errors *errors = common->attributes->errors;
    nx_vec3 arm = nx_mount_arm(&common->mount, common->mass), offset = nx_point_offset(common->motion, arm);
    nx_vec3 velocity = flipped(nx_point_velocity(common->motion, arm));
    if (common->noise) {
        nx_real noise[6];
        nx_normals(*common->noise, common->world->tick, 6, noise);
        offset = nx_add(offset, flipped(nx_each_times(vec_of(errors[POSITION].noise), vec_of(noise))));
        velocity = nx_add(velocity, nx_each_times(vec_of(errors[VELOCITY].noise), vec_of(noise + 3)));
    }
    if (common->limits)
        offset = nx_add(offset, flipped(distorted(common, POSITION, nx_vec_zero(), nx_vec_zero())));
    nx_real no_fix = ((const gps_attributes *)common->attributes)->no_fix;
    if (self->gps_accuracy)
        report_accuracy(common, is_on(no_fix), self->gps_accuracy);
    nx_int without_fix = nx_int_lit(self->fix_type < NO_FIX ? self->fix_type : (int)NO_FIX);
    *(nx_gps_sample *)new_sample(common) =
        (nx_gps_sample){common->world->tick,
                        common->motion->position,
                        offset,
                        velocity,
                        root(nx_fma(velocity.x, velocity.x, velocity.y * velocity.y)),
                        nx_int_select(is_on(no_fix), without_fix, nx_int_lit(self->fix_type))};
    finish_sample_unless(common, nx_max(common->attributes->stuck, no_fix));
}

SENSOR_KERNELS(gps)

#if NX_HOST
#include "declaration.h"

static nx_status build_gps(void *instance, const nx_build *build) {
    gps *self = instance;
    self->origin = build->scene->origin;
    quantity_shape position = {.axes = 3, .bias_by_axis = true, .deviations_by_axis = true};
    NX_TRY(nx_build_sensor(&self->common, build, sizeof(nx_gps_sample), position, (quantity_shape){0}));
    self->common.sticking_words = offsetof(nx_gps_sample, fix_type) / sizeof(nx_int);
    return NX_OK;
}

static void widen_gps(const void *self, const void *sample, double *wide) {
    nx_geodetic place = nx_gps_place(((const gps *)self)->origin, sample);
    wide[0] = place.latitude;
    wide[1] = place.longitude;
    wide[2] = place.altitude;
}

static const nx_attribute attributes[] = {
    {"nexus:fixType", NX_INT, offsetof(gps, fix_type), NX_DEFAULT(3), NX_BETWEEN, 0, 8,
     .meaning = "MAVLink's GPS_FIX_TYPE."},
    SENSOR_DELIVERY(0),
    SENSOR_FAULT("nexus:noFix", offsetof(gps_attributes, no_fix),
                 "new samples say that there is no fix, and repeat the last place."),
    {"nexus:noise", NX_FLOAT3, SENSOR_VALUE(errors[POSITION].noise), .range = NX_NOT_NEGATIVE, .unit = "m",
     .features = SCATTERS, .meaning = "Standard deviation of each sample's place: north, east and down."},
    {"nexus:velocityNoise", NX_FLOAT3, SENSOR_VALUE(errors[VELOCITY].noise), .range = NX_NOT_NEGATIVE, .unit = "m/s",
     .features = SCATTERS, .meaning = "Standard deviation of each sample's velocity: north, east and down."},
    SENSOR_BIASES(PLAIN, POSITION, NX_FLOAT3, NX_FLOAT3, "m"),
};
static const nx_port ports[] = {
    SENSOR_PORTS(gps_attributes),
    {NX_INPUT(sensor, mass, nx_mass_properties_type)},
    {NX_NOISE(sensor, noise), .features = SCATTERS},
    {SENSOR_OUTPUT("gps", nx_gps_sample), .widen = widen_gps},
    {NX_OUTPUT(gps, gps_accuracy, nx_gps_accuracy_type), .features = SCATTERS | DRIFTS},
};
static const nx_stage stages[] = {SENSOR_STAGES(gps, sample_gps)};
const nx_component nx_gps = {
    .schema = "NexusGpsAPI",
    .name = "gps",
    .meaning = "A GPS receiver on WGS84. Its errors are north, east and down.",
    SENSOR_DESCRIPTOR(gps),
    .build = build_gps,
};
#endif
