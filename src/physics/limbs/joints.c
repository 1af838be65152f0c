// The parts of a limb, a spherical joint and a tether, and the histories of the last two.
#include "physics/limbs/joints.h"

typedef struct moving_limb {
    nx_motion *motion;
} moving_limb;

// Each has two attributes, in the stage's units, of which a negative one sets no limit.
typedef struct two_limits {
    nx_real first, second;
} two_limits;

typedef struct ball {
    const two_limits *attributes;
    nx_quat *turn; // of the limb's frame against its parent's
    nx_cone *cone;
} ball;

NX_INLINE nx_real per_radian(nx_real degrees) {
    return nx_select(nx_less(degrees, nx_lit(0)), nx_lit(0),
                     nx_lit((float)(180 / NX_PI)) / nx_max(degrees, nx_lit(0.1f)));
}

NX_KERNEL(derive_cone, ball) {
    *self->cone = (nx_cone){per_radian(self->attributes->first), per_radian(self->attributes->second)};
}

typedef struct tether {
    const two_limits *attributes;
    nx_tether_span *span;
    float metres;
} tether;

NX_KERNEL(derive_span, tether) {
    two_limits given = *self->attributes;
    nx_real far = nx_lit(NX_FAR), metres = nx_lit(self->metres);
    *self->span =
        (nx_tether_span){nx_select(nx_less(nx_lit(0), given.first), given.first * metres, -far),
                         nx_select(nx_less(given.second, nx_lit(0)), far, nx_min(given.second * metres, far))};
}

typedef struct ball_coordinates {
    nx_quat q;
    nx_vec3 qd;
} ball_coordinates;

typedef struct ball_joint {
    const nx_quat *turn;
    size_t freedoms;
    const nx_freedom *freedom[NX_MAX_FREEDOMS];
    const nx_joint_state *joint[NX_MAX_FREEDOMS];
    ball_coordinates *coordinates;
    bool reversed;
} ball_joint;

// Of physics:body1's frame against physics:body0's, and the rate on the first of these.
NX_KERNEL(publish_ball, ball_joint) {
    nx_quat turn = *self->turn;
    nx_vec3 rate = nx_vec(self->joint[0]->qd, self->joint[1]->qd, self->joint[2]->qd);
    *self->coordinates =
        self->reversed ? (ball_coordinates){{-turn.x, -turn.y, -turn.z, turn.w}, nx_times(nx_rotation(turn), rate)}
                       : (ball_coordinates){turn, rate};
}

typedef struct tether_length {
    size_t limbs;
    nx_motion *motion[NX_MAX_LIMBS];
    const nx_mass_properties *mass[NX_MAX_LIMBS];
    nx_joint_state *coordinates;
    nx_tether_plan plan;
} tether_length;

NX_KERNEL(measure_tether, tether_length) {
    nx_tether_line line = nx_line_of_tether(&self->plan, self->motion, self->mass);
    nx_real speed = nx_lit(0);
    for (int end = 0; end < 2; end++) {
        size_t limb = self->plan.limbs[end];
        if (limb == NX_THE_WORLD)
            continue;
        const nx_motion *motion = self->motion[limb];
        nx_vec3 velocity = nx_add_cross(motion->velocity, nx_times(motion->rotation, motion->rate), line.arms[end]);
        speed = nx_fma(nx_dot(line.direction, velocity), nx_lit(end ? 1 : -1), speed);
    }
    *self->coordinates = (nx_joint_state){line.length, speed};
}

#if NX_HOST
#include "physics/to_float.h"

const nx_type nx_turn_type = {.name = "turn", .size = sizeof(nx_quat)};
const nx_type nx_cone_type = {.name = "cone", .size = sizeof(nx_cone)};
const nx_type nx_tether_span_type = {.name = "span", .size = sizeof(nx_tether_span)};

static const nx_port limb_ports[] = {{NX_OUTPUT(moving_limb, motion, nx_motion_type)}};
const nx_component nx_limb_part = {
    .name = "limb", .role = NX_ROLE_SCENE, .size = sizeof(moving_limb), NX_TABLE(port, limb_ports)};

enum { CONE = 1 };
static const nx_attribute ball_attributes[] = {
    {"physics:coneAngle0Limit", NX_FLOAT, offsetof(two_limits, first), NX_DEFAULT(-1), .unit = "degrees",
     .meaning = "How far the joint's axis leans toward the next axis; negative for no limit.", .features = CONE},
    {"physics:coneAngle1Limit", NX_FLOAT, offsetof(two_limits, second), NX_DEFAULT(-1), .unit = "degrees",
     .meaning = "The same toward the axis after that.", .features = CONE},
};
static const nx_port ball_ports[] = {{NX_ATTRIBUTES(ball, attributes)},
                                     {NX_OUTPUT(ball, turn, nx_turn_type)},
                                     {NX_OUTPUT(ball, cone, nx_cone_type), .lifetime = NX_DERIVED, .features = CONE}};
static const nx_stage ball_stages[] = {
    {.name = "derive", .kernel = &derive_cone, .phase = NX_DERIVE, .features = CONE}};
const nx_component nx_ball_part = {.name = "spherical joint",
                                   .role = NX_ROLE_SCENE,
                                   .size = sizeof(ball),
                                   NX_TABLE(attribute, ball_attributes),
                                   NX_TABLE(port, ball_ports),
                                   NX_TABLE(stage, ball_stages)};

static nx_status build_tether(void *instance, const nx_build *build) {
    ((tether *)instance)->metres = (float)((const nx_joint_context *)build->context)->stage->metres_per_unit;
    return NX_OK;
}

static nx_status check_tether(const void *instance, const void *attributes, const char *prim, nx_error *error) {
    (void)instance;
    const two_limits *given = attributes;
    if (given->second >= 0 && given->first > given->second)
        return nx_fail(error, NX_INVALID, "%s: physics:minDistance is %g and physics:maxDistance is %g; swap them",
                       prim, given->first, given->second);
    return NX_OK;
}

static const nx_attribute tether_attributes[] = {
    {"physics:minDistance", NX_FLOAT, offsetof(two_limits, first), NX_DEFAULT(-1), .unit = "stage length",
     .meaning = "The ends come no closer; negative for no limit."},
    {"physics:maxDistance", NX_FLOAT, offsetof(two_limits, second), NX_DEFAULT(-1), .unit = "stage length",
     .meaning = "The tether's length, below which it is slack; negative to let go."},
};
static const nx_port tether_ports[] = {{NX_ATTRIBUTES(tether, attributes)},
                                       {NX_OUTPUT(tether, span, nx_tether_span_type), .lifetime = NX_DERIVED}};
static const nx_stage tether_stages[] = {{.name = "derive", .kernel = &derive_span, .phase = NX_DERIVE}};
const nx_component nx_tether_part = {.name = "tether",
                                     .role = NX_ROLE_SCENE,
                                     .size = sizeof(tether),
                                     NX_TABLE(attribute, tether_attributes),
                                     NX_TABLE(port, tether_ports),
                                     NX_TABLE(stage, tether_stages),
                                     .build = build_tether,
                                     .check = check_tether};

static nx_status build_ball_joint(void *instance, const nx_build *build) {
    ((ball_joint *)instance)->reversed = ((const nx_joint_context *)build->context)->limb->reversed;
    return NX_OK;
}

static const nx_field ball_fields[] = {NX_REALS(ball_coordinates, q), NX_REALS(ball_coordinates, qd)};
static const nx_type ball_type = {"spherical joint", sizeof(ball_coordinates), NX_TABLE(field, ball_fields)};
static const nx_port ball_joint_ports[] = {
    {NX_INPUT(ball_joint, turn, nx_turn_type)},
    {NX_LIST(ball_joint, freedom, nx_freedom_type, freedoms)},
    {NX_LIST(ball_joint, joint, nx_joint_state_type, freedoms), .optional = true},
    {NX_OUTPUT(ball_joint, coordinates, ball_type)}};
static const nx_stage ball_joint_stages[] = {{.name = "publish", .kernel = &publish_ball}};
const nx_component nx_ball_joint_part = {.name = "joint",
                                         .role = NX_ROLE_STATE,
                                         .size = sizeof(ball_joint),
                                         NX_TABLE(port, ball_joint_ports),
                                         NX_TABLE(stage, ball_joint_stages),
                                         .build = build_ball_joint};

// An end in the world keeps its authored place against the vehicle's start.
nx_tether_plan nx_plan_tether(const nx_tether *from, const nx_vehicle *vehicle) {
    nx_tether_plan plan = {.limbs = {from->limbs[0], from->limbs[1]}};
    for (int end = 0; end < 2; end++) {
        nx_dvec point = nx_dvec_load(from->points[end]);
        if (from->limbs[end] == NX_THE_WORLD)
            point = nx_dvec_add(nx_dvec_load(vehicle->start), nx_dquat_rotate(nx_dquat_load(vehicle->attitude), point));
        nx_narrow(plan.points[end], (double[]){point.x, point.y, point.z}, 3);
    }
    return plan;
}

static nx_status build_tether_length(void *instance, const nx_build *build) {
    ((tether_length *)instance)->plan = nx_plan_tether(build->context, build->vehicle);
    return NX_OK;
}

static const nx_port length_ports[] = {{NX_LIST(tether_length, motion, nx_motion_type, limbs)},
                                       {NX_LIST(tether_length, mass, nx_mass_properties_type, limbs)},
                                       {NX_OUTPUT(tether_length, coordinates, nx_joint_state_type)}};
static const nx_stage length_stages[] = {{.name = "publish", .kernel = &measure_tether}};
const nx_component nx_tether_length_part = {.name = "joint",
                                            .role = NX_ROLE_STATE,
                                            .size = sizeof(tether_length),
                                            NX_TABLE(port, length_ports),
                                            NX_TABLE(stage, length_stages),
                                            .build = build_tether_length};
#endif
