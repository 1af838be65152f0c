// A gimbal's controller: attitude error to a rate in world axes, and that rate's error to each joint's command.
#include "gimbal.h"

#include <nexus/signals.h>

typedef struct gimbal_attributes {
    nx_real attitude_gain, rate_limit;
    nx_real rate_gain[NX_GIMBAL_JOINTS], integral_gain[NX_GIMBAL_JOINTS];
    nx_real roll, pitch, yaw;
} gimbal_attributes;

typedef struct gimbal {
    const gimbal_attributes *attributes;
    nx_quat *aim; // the camera's axes to those of a level vehicle
    nx_real *integral, *controls;
    size_t joints, poses;
    const nx_pose_twist *pose[NX_GIMBAL_POSES];
    nx_gimbal_geometry geometry;
    float tick;
} gimbal;

NX_KERNEL(derive_gimbal, gimbal) {
    const gimbal_attributes *values = self->attributes;
    nx_real zero = nx_lit(0), half = nx_lit(0.5f);
    nx_sine_cosine roll = nx_sin_cos(values->roll * half), pitch = nx_sin_cos(values->pitch * half),
                   yaw = nx_sin_cos(values->yaw * half);
    nx_quat aim = nx_quat_times((nx_quat){roll.sine, zero, zero, roll.cosine}, nx_quat_lit(self->geometry.camera));
    aim = nx_quat_times((nx_quat){zero, pitch.sine, zero, pitch.cosine}, aim);
    *self->aim = nx_quat_times((nx_quat){zero, zero, yaw.sine, yaw.cosine}, aim);
}

// The vehicle's attitude less its tilt. A level one's z points down, so its quaternion has only an x and a y.
NX_INLINE nx_quat levelled(nx_quat q) {
    nx_real to_unit = nx_lit(1) / nx_sqrt(nx_max(nx_fma(q.x, q.x, q.y * q.y), nx_lit(1e-6f)));
    return (nx_quat){q.x * to_unit, q.y * to_unit, nx_lit(0), nx_lit(0)};
}

NX_INLINE nx_vec3 wanted_rate(const gimbal *self) {
    nx_quat wanted = nx_quat_times(levelled(self->pose[NX_GIMBAL_BASE]->orientation), *self->aim);
    nx_quat q = self->pose[NX_GIMBAL_CAMERA]->orientation;
    nx_quat error = nx_quat_times(wanted, (nx_quat){-q.x, -q.y, -q.z, q.w});
    nx_real gain = self->attributes->attitude_gain * nx_select(nx_less(error.w, nx_lit(0)), nx_lit(-2), nx_lit(2));
    nx_vec3 rate = nx_scale(nx_quat_vector(error), gain);
    nx_real limit = self->attributes->rate_limit, size = nx_sqrt(nx_max(nx_dot(rate, rate), nx_lit(1e-12f)));
    return nx_scale(rate, limit / nx_max(size, limit));
}

// Each joint takes the error's part along its own axis. Unlike an inverse, that stays bounded where two axes align.
NX_KERNEL(steady_gimbal, gimbal) {
    const gimbal_attributes *gains = self->attributes;
    nx_vec3 error = nx_sub(wanted_rate(self), self->pose[NX_GIMBAL_CAMERA]->angular_velocity);
    for (size_t i = 0; i < self->joints; i++) {
        nx_vec3 axis = nx_times(nx_rotation(self->pose[i]->orientation), nx_vec_lit(self->geometry.axes[i]));
        nx_real along = nx_dot(axis, error), one = nx_lit(1);
        self->integral[i] =
            nx_clamp_size(nx_fma(along * nx_lit(self->tick), gains->integral_gain[i], self->integral[i]), one);
        self->controls[i] = nx_clamp_size(nx_fma(along, gains->rate_gain[i], self->integral[i]), one);
    }
}

#if NX_HOST
static nx_status build_gimbal(void *instance, const nx_build *build) {
    gimbal *self = instance;
    self->geometry = *(const nx_gimbal_geometry *)build->context;
    self->joints = NX_GIMBAL_JOINTS;
    self->tick = (float)build->tick;
    return NX_OK;
}

#define ANGLE(usd_name, member, text)                                                                                  \
    {usd_name,      NX_FLOAT,      offsetof(gimbal_attributes, member),                                                \
     NX_DEFAULT(0), NX_BETWEEN,    -2 * NX_PI,                                                                         \
     2 * NX_PI,     .unit = "rad", .meaning = (text)}

static const nx_attribute attributes[] = {
    {"nexus:attitudeGain", NX_FLOAT, offsetof(gimbal_attributes, attitude_gain), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "1/s", .meaning = "Attitude error to rate."},
    {"nexus:rateLimit", NX_FLOAT, offsetof(gimbal_attributes, rate_limit), NX_DEFAULT(0), NX_POSITIVE, .required = true,
     .unit = "rad/s", .meaning = "A cap on that rate's length."},
    {"nexus:rateGain", NX_FLOAT3, offsetof(gimbal_attributes, rate_gain), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "s/rad", .meaning = "Rate error to command, for each joint."},
    {"nexus:integralGain", NX_FLOAT3, offsetof(gimbal_attributes, integral_gain), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "1/rad", .meaning = "The integral of the rate error to command, for each joint."},
    ANGLE("nexus:yaw", yaw, "The camera's aim, to the right of the vehicle's heading."),
    ANGLE("nexus:pitch", pitch, "Then upward."),
    ANGLE("nexus:roll", roll, "Then with its right side down."),
};

#define CONTROLS {NX_OUTPUT(gimbal, controls, nx_real_type), .count = NX_MEMBER(gimbal, joints)}
#define GIMBAL                                                                                                         \
    .schema = "NexusGimbalControllerAPI", .name = "gimbal", .applies_to = "Scope", .role = NX_ROLE_CONTROLLER,         \
    .size = sizeof(gimbal), NX_TABLE(attribute, attributes)

static const nx_port declared_ports[] = {{.kind = NX_PORT_INPUT, .name = "camera", .type = &nx_pose_twist_type},
                                         {.kind = NX_PORT_INPUT, .name = "joints", .type = &nx_pose_twist_type},
                                         CONTROLS};
const nx_component nx_gimbal_controller = {
    GIMBAL,
    .meaning = "Holds the body `camera` level, on the vehicle's heading. `joints` names three chained revolute joints, "
               "the vehicle's side first, and its controls are their commands. It flies beside the flight controller.",
    NX_TABLE(port, declared_ports),
};

static const nx_port ports[] = {
    {NX_ATTRIBUTES(gimbal, attributes)},
    {NX_LIST(gimbal, pose, nx_pose_twist_type, poses)},
    {NX_OWN(gimbal, aim, NX_DERIVED)},
    {NX_STATE(gimbal, integral), .count = NX_MEMBER(gimbal, joints)},
    CONTROLS,
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_gimbal, .phase = NX_DERIVE},
                                  {.name = "steady", .kernel = &steady_gimbal}};
const nx_component nx_connected_gimbal = {GIMBAL, NX_TABLE(port, ports), NX_TABLE(stage, stages),
                                          .build = build_gimbal};
#endif
