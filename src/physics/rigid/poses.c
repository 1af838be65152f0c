// The plant's outputs: a pose for each body, and coordinates for each joint.
#include "physics/parts.h"

#include <nexus/joint.h>
#include <nexus/mount.h>

typedef struct body_pose {
    const nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_body_mass *body_mass;
    const nx_spin *spin; // a rotor's
    nx_pose_twist *pose;
    float origin[3], rotation[4], axis[3], pivot[3]; // vehicle frame
    bool turned;
} body_pose;

// For a body whose origin is at `origin` in the vehicle frame, and which turns at `rate` in the vehicle's axes.
NX_INLINE void write_pose(const body_pose *self, nx_vec3 origin, nx_quat orientation, nx_vec3 rate) {
    const nx_motion *motion = self->motion;
    nx_vec3 centre = self->mass->centre;
    *self->pose = (nx_pose_twist){nx_add(motion->position, nx_point_offset(motion, nx_sub(origin, centre))),
                                  orientation, nx_point_velocity(motion, nx_sub(self->body_mass->centre, centre)),
                                  nx_times(motion->rotation, rate)};
}

NX_KERNEL(publish_body, body_pose) {
    nx_quat attitude = self->motion->attitude;
    write_pose(self, nx_vec_lit(self->origin),
               self->turned ? nx_quat_times(attitude, nx_quat_lit(self->rotation)) : attitude, self->motion->rate);
}

NX_KERNEL(publish_rotor, body_pose) {
    nx_vec3 axis = nx_vec_lit(self->axis), pivot = nx_vec_lit(self->pivot);
    nx_sine_cosine half = nx_sin_cos(self->spin->angle * nx_lit(0.5f));
    nx_quat turn = {axis.x * half.sine, axis.y * half.sine, axis.z * half.sine, half.cosine};
    write_pose(self, nx_add_times(pivot, nx_rotation(turn), nx_sub(nx_vec_lit(self->origin), pivot)),
               nx_quat_times(self->motion->attitude, nx_quat_times(turn, nx_quat_lit(self->rotation))),
               nx_add_scaled(self->motion->rate, axis, self->spin->speed));
}

typedef struct rotor_joint {
    const nx_spin *spin;
    nx_joint_state *joint;
} rotor_joint;

NX_KERNEL(publish_rotor_joint, rotor_joint) {
    const nx_spin *spin = self->spin;
    *self->joint = (nx_joint_state){nx_fma(spin->turns, nx_lit((float)(2 * NX_PI)), spin->angle), spin->speed};
}

typedef struct limb_joint {
    const nx_joint_state *joint;
    nx_joint_state *coordinates;
} limb_joint;

NX_KERNEL(publish_joint, limb_joint) { *self->coordinates = *self->joint; }

typedef struct free_joint {
    const nx_pose_twist *pose;
    nx_pose_twist *coordinates;
} free_joint;

NX_KERNEL(publish_free_joint, free_joint) { *self->coordinates = *self->pose; }

#if NX_HOST
#include "physics/to_float.h"

static nx_status build_pose(void *instance, const nx_build *build) {
    body_pose *self = instance;
    const nx_body *body = build->context;
    nx_narrow(self->origin, body->frame.position, 3);
    nx_narrow(self->rotation, body->frame.rotation, 4);
    nx_narrow(self->axis, body->axis, 3);
    nx_narrow(self->pivot, body->pivot, 3);
    self->turned = nx_mount_at(&body->frame).turned;
    return NX_OK;
}

// A fixed body has all but the last.
static const nx_port pose_ports[] = {
    {NX_INPUT(body_pose, motion, nx_motion_type)},       {NX_INPUT(body_pose, mass, nx_mass_properties_type)},
    {NX_INPUT(body_pose, body_mass, nx_body_mass_type)}, {NX_OUTPUT(body_pose, pose, nx_pose_twist_type)},
    {NX_INPUT(body_pose, spin, nx_spin_type)},
};
static const nx_stage body_stages[] = {{.name = "publish", .kernel = &publish_body}};
const nx_component nx_pose_part = {.name = "body",
                                   .role = NX_ROLE_STATE,
                                   .size = sizeof(body_pose),
                                   .ports = pose_ports,
                                   .port_count = NX_COUNT(pose_ports) - 1,
                                   NX_TABLE(stage, body_stages),
                                   .build = build_pose};

static const nx_stage rotor_stages[] = {{.name = "publish", .kernel = &publish_rotor}};
const nx_component nx_rotor_pose_part = {.name = "rotor",
                                         .role = NX_ROLE_STATE,
                                         .size = sizeof(body_pose),
                                         NX_TABLE(port, pose_ports),
                                         NX_TABLE(stage, rotor_stages),
                                         .build = build_pose};

static const nx_field coordinate_fields[] = {{"q", NX_FIELD_REAL, 1, offsetof(nx_joint_state, q)},
                                             {"qd", NX_FIELD_REAL, 1, offsetof(nx_joint_state, qd)}};
const nx_type nx_joint_state_type = {"joint", sizeof(nx_joint_state), NX_TABLE(field, coordinate_fields)};
static const nx_port joint_ports[] = {{NX_INPUT(rotor_joint, spin, nx_spin_type)},
                                      {NX_OUTPUT(rotor_joint, joint, nx_joint_state_type)}};
static const nx_stage joint_stages[] = {{.name = "publish", .kernel = &publish_rotor_joint}};
const nx_component nx_rotor_joint_part = {.name = "joint",
                                          .role = NX_ROLE_STATE,
                                          .size = sizeof(rotor_joint),
                                          NX_TABLE(port, joint_ports),
                                          NX_TABLE(stage, joint_stages)};

static const nx_port limb_joint_ports[] = {{NX_INPUT(limb_joint, joint, nx_joint_state_type)},
                                           {NX_OUTPUT(limb_joint, coordinates, nx_joint_state_type)}};
static const nx_stage limb_joint_stages[] = {{.name = "publish", .kernel = &publish_joint}};
const nx_component nx_joint_part = {.name = "joint",
                                    .role = NX_ROLE_STATE,
                                    .size = sizeof(limb_joint),
                                    NX_TABLE(port, limb_joint_ports),
                                    NX_TABLE(stage, limb_joint_stages)};

static const nx_field free_fields[] = {{"q", NX_FIELD_REAL, 7, offsetof(nx_pose_twist, position)},
                                       {"qd", NX_FIELD_REAL, 6, offsetof(nx_pose_twist, linear_velocity)}};
static const nx_type free_type = {"free joint", sizeof(nx_pose_twist), NX_TABLE(field, free_fields)};
static const nx_port free_ports[] = {{NX_INPUT(free_joint, pose, nx_pose_twist_type)},
                                     {NX_OUTPUT(free_joint, coordinates, free_type)}};
static const nx_stage free_stages[] = {{.name = "publish", .kernel = &publish_free_joint}};
const nx_component nx_free_joint_part = {.name = "free joint",
                                         .role = NX_ROLE_STATE,
                                         .size = sizeof(free_joint),
                                         NX_TABLE(port, free_ports),
                                         NX_TABLE(stage, free_stages)};
#endif
