// A force, a sensor, a controller and a cost. tests/twin_stages.py has each again, operation for operation.
#include <nexus/air.h>
#include <nexus/mount.h>
#include <nexus/obstacles.h>
#include <nexus/plugin.h>

typedef struct twin_attributes {
    nx_real gain;
    nx_vec3 point;
} twin_attributes;

typedef struct probe_sample {
    nx_real values[9];
    nx_int word;
} probe_sample;

typedef struct twin {
    const twin_attributes *attributes;
    const nx_world *world;
    const nx_noise *noise;
    const nx_motion *motion;
    const nx_air *air;
    const nx_environment *environment;
    const nx_mass_properties *mass;
    const nx_pose_twist *pose;
    const nx_imu_sample *imu;
    nx_wrench *wrench;
    probe_sample *probe;
    nx_real *integral, *controls, *cost;
    size_t channels;
    const nx_obstacles *obstacles;
} twin;

NX_KERNEL(resist, twin) {
    nx_vec3 arm = nx_sub(self->attributes->point, self->mass->centre);
    nx_vec3 velocity = nx_air_velocity(self->motion, self->air, arm);
    nx_real speed = nx_norm(velocity);
    nx_vec3 force = nx_scale(velocity, nx_lit(-0.5f) * self->attributes->gain * self->air->density * speed);
    *self->wrench = (nx_wrench){nx_add(self->wrench->force, force), nx_add(self->wrench->torque, nx_cross(arm, force))};
}

NX_KERNEL(sample, twin) {
    const nx_motion *motion = self->motion;
    nx_vec3 arm = self->attributes->point, place = nx_add(motion->position, nx_point_offset(motion, arm));
    nx_noise key = {self->world->number, self->world->episode};
    nx_sine_cosine turn = nx_sin_cos(place.z * self->attributes->gain);
    nx_quat twice = nx_quat_times(motion->attitude, self->pose->orientation);
    nx_vec3 turned = nx_transposed_times(nx_rotation(twice), nx_point_velocity(motion, arm));
    nx_vec3 down = nx_times(motion->rotation, nx_vec(nx_lit(0), nx_lit(0), nx_lit(1)));
    nx_mask high = nx_and(nx_less(nx_lit(0.5f), place.z), nx_not(nx_at_most(turn.sine, turn.cosine)));
    nx_int word = nx_int_xor(nx_shift_right_signed(nx_random_bits(key, self->world->tick), 3), nx_bits(place.x));
    *self->probe = (probe_sample){
        {nx_exp(-nx_abs(turned.x)) / nx_log(nx_lit(2) + nx_abs(place.y)),
         nx_atan2(turn.sine, turned.z) + nx_tanh(turned.z) + nx_tan(turn.sine) * nx_sign(turn.cosine) +
             nx_floor(place.z),
         nx_pow(nx_lit(1) + nx_dot(turned, turned), nx_lit(0.3f)), nx_select(high, nx_round_any(place.z), turn.cosine),
         nx_air_density(self->environment, 400, place.z), nx_uniform(key, self->world->tick),
         nx_cast_ray(self->obstacles, place, down, nx_lit(30)).distance,
         nx_max(nx_min(turned.y, nx_lit(0.1f)), nx_add_cross(turned, arm, down).x),
         nx_find_nearest(self->obstacles, NX_ALL_SHAPES, place, nx_lit(30)).distance},
        nx_int_add(nx_int_mul(word, nx_int_lit(3)), nx_shift_left(nx_to_int(place.z * nx_lit(100)), 2))};
}

NX_KERNEL(climb, twin) {
    nx_real error = self->attributes->point.z - self->pose->position.z, shaken[4];
    *self->integral = nx_fma(error, nx_lit(0.004f), *self->integral);
    nx_real level = nx_lit(0.55f) + self->attributes->gain * (error - self->pose->linear_velocity.z) +
                    nx_lit(0.05f) * *self->integral - nx_lit(1e-4f) * self->imu->accel.z;
    nx_normals(*self->noise, self->world->tick, 4, shaken);
    for (int i = 0; i < 4; i++)
        self->controls[i] = nx_clamp(level + nx_lit(0.002f) * shaken[i], nx_lit(0), nx_lit(1));
}

NX_KERNEL(charge, twin) {
    nx_vec3 miss = nx_sub(self->pose->position, self->attributes->point);
    nx_real time = nx_to_real(self->world->tick) * nx_lit(0.004f);
    nx_real value = time * nx_dot(miss, miss) + self->attributes->gain * self->probe->values[6];
    *self->cost = nx_add_cost(*self->cost, self->world, value);
}

#if NX_HOST
static nx_status build(void *instance, const nx_build *from) {
    ((twin *)instance)->channels = 4;
    ((twin *)instance)->obstacles = from->scene->obstacles;
    return NX_OK;
}

static const nx_field probe_fields[] = {NX_REALS(probe_sample, values), NX_ONE(probe_sample, word, NX_FIELD_INT)};
static const nx_type probe_type = {"Probe", sizeof(probe_sample), NX_TABLE(field, probe_fields)};

static const nx_attribute attributes[] = {
    {"nexus:gain", NX_FLOAT, offsetof(twin_attributes, gain), NX_DEFAULT(0.15), .meaning = "A factor."},
    {"nexus:point", NX_FLOAT3, offsetof(twin_attributes, point), NX_DEFAULT(0.01, 0.02, 0.03), .meaning = "A place."},
};

#define IN(member, type) {NX_INPUT(twin, member, nx_##type##_type)}
#define TWIN(its_name, its_schema, its_role, prim_type, its_kernel, ...)                                               \
    static const nx_port its_name##_ports[] = {{NX_ATTRIBUTES(twin, attributes)}, IN(world, world), __VA_ARGS__};      \
    static const nx_stage its_name##_stages[] = {{.name = #its_kernel, .kernel = &(its_kernel)}};                      \
    static const nx_component its_name = {its_schema,                                                                  \
                                          #its_name,                                                                   \
                                          prim_type,                                                                   \
                                          "A twin.",                                                                   \
                                          its_role,                                                                    \
                                          .size = sizeof(twin),                                                        \
                                          NX_TABLE(attribute, attributes),                                             \
                                          NX_TABLE(port, its_name##_ports),                                            \
                                          NX_TABLE(stage, its_name##_stages),                                          \
                                          .build = build}

TWIN(sail, "SailAPI", NX_ROLE_FORCE, "Scope", resist, IN(motion, motion), IN(air, air), IN(mass, mass_properties),
     {NX_UPDATE(twin, wrench, nx_wrench_type)});
TWIN(probe, "ProbeAPI", NX_ROLE_SENSOR, "Xform", sample, IN(motion, motion), IN(pose, pose_twist),
     IN(environment, environment), {NX_OUTPUT(twin, probe, probe_type)});
TWIN(lift, "LiftAPI", NX_ROLE_CONTROLLER, "Scope", climb, IN(pose, pose_twist), IN(imu, imu_sample),
     {NX_NOISE(twin, noise)}, {NX_STATE(twin, integral)},
     {NX_OUTPUT(twin, controls, nx_real_type), .count = NX_MEMBER(twin, channels)});
TWIN(miss, "MissAPI", NX_ROLE_COST, "Scope", charge, IN(pose, pose_twist), {NX_INPUT(twin, probe, probe_type)},
     {NX_OUTPUT(twin, cost, nx_real_type)});

NX_PLUGIN(&sail, &probe, &lift, &miss);
#endif
