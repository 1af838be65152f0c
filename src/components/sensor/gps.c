// A GPS receiver: the true place and velocity of its antenna.
#include <nexus/earth.h>
#include <nexus/mount.h>

typedef struct gps_attributes {
    nx_real rate;
} gps_attributes;

typedef struct gps {
    const gps_attributes *attributes;
    const nx_world *world;
    const nx_motion *motion;
    const nx_mass_properties *mass;
    nx_gps_sample *gps;
    nx_mount mount;
    nx_geodetic origin;
    int fix_type;
} gps;

NX_KERNEL(sample_gps, gps) {
    nx_vec3 arm = nx_mount_arm(&self->mount, self->mass), velocity = nx_point_velocity(self->motion, arm);
    *self->gps = (nx_gps_sample){self->world->tick,
                                 self->motion->position,
                                 nx_point_offset(self->motion, arm),
                                 nx_vec(velocity.x, -velocity.y, -velocity.z),
                                 nx_sqrt(nx_fma(velocity.x, velocity.x, velocity.y * velocity.y)),
                                 nx_int_lit(self->fix_type)};
}

#if NX_HOST
#include "rate.h"

static nx_status build_gps(void *instance, const nx_build *build) {
    gps *self = instance;
    self->mount = nx_mount_at(build->site);
    self->origin = build->scene->origin;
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
    SENSOR_RATE(gps_attributes),
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(gps, attributes)},
    {NX_INPUT(gps, world, nx_world_type)},
    {NX_INPUT(gps, motion, nx_motion_type)},
    {NX_INPUT(gps, mass, nx_mass_properties_type)},
    {NX_OUTPUT(gps, gps, nx_gps_sample_type), .widen = widen_gps},
};
static const nx_stage stages[] = {{.name = "sample", .kernel = &sample_gps, .rate = "nexus:rate"}};
const nx_component nx_gps = {
    .schema = "NexusGpsAPI",
    .name = "gps",
    .applies_to = "Gprim",
    .meaning = "A GPS receiver on WGS84, with no noise and no delay.",
    .role = NX_ROLE_SENSOR,
    .size = sizeof(gps),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_gps,
};
#endif
