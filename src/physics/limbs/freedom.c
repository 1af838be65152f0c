// One freedom of a joint: its drive, limits and losses. The attributes keep USD's units, which are the stage's, with
// angles in degrees.
#include "physics/limbs/joints.h"

typedef struct freedom_attributes {
    nx_real low, high;
    nx_drive drive;
    nx_real most_effort, armature, damping, friction, top_speed, limit_stiffness, limit_damping;
    nx_mimic mimic;
} freedom_attributes;

// A limit that gives.
typedef struct soft_limit {
    nx_real low, high, stiffness, damping;
} soft_limit;

typedef struct one_freedom {
    const freedom_attributes *attributes;
    nx_freedom *freedom;
    nx_joint_state *joint;
    nx_travel *travel;
    nx_joint_load *joint_load;
    nx_joint_load *at_zero; // the load where q and qd are 0
    nx_bounds *bounds;
    nx_cap *cap;
    soft_limit *spring;
    nx_mimic *mimic;
    int drive_type;
    bool of_ball;
    float unit, effort_unit, inertia_unit; // SI for each authored unit
    float start;
} one_freedom;

enum { FORCE, ACCELERATION };

NX_INLINE nx_real in_si(nx_real value, float unit) { return nx_clamp_size(value, nx_lit(NX_FAR)) * nx_lit(unit); }

NX_KERNEL(derive_freedom, one_freedom) {
    const freedom_attributes *given = self->attributes;
    const float per_unit = self->effort_unit / self->unit;
    nx_real zero = nx_lit(0), far = nx_lit(NX_FAR);
    nx_drive drive = nx_scale_gains(given->drive, nx_lit(self->drive_type == FORCE ? per_unit : 1));
    drive.target = in_si(drive.target, self->unit);
    drive.target_speed = in_si(drive.target_speed, self->unit);
    // A drive that is never a row of the solver is part of the load.
    nx_real in_row =
        self->drive_type == FORCE ? nx_select(nx_less(given->most_effort, far), nx_lit(1), zero) : nx_lit(1);
    nx_drive in_load = nx_scale_gains(drive, nx_lit(1) - in_row);
    *self->at_zero = (nx_joint_load){nx_fma(in_load.stiffness, drive.target, in_load.damping * drive.target_speed),
                                     in_load.stiffness, in_load.damping + in_si(given->damping, per_unit)};
    *self->freedom = (nx_freedom){in_si(given->armature, self->inertia_unit), nx_lit(self->start)};

    nx_real low = in_si(given->low, self->unit), high = in_si(given->high, self->unit);
    nx_mask gives = nx_and(nx_at_most(zero, given->limit_stiffness), nx_less(given->limit_stiffness, far));
    if (self->spring)
        *self->spring = (soft_limit){low, high, nx_select(gives, in_si(given->limit_stiffness, per_unit), zero),
                                     nx_select(gives, in_si(nx_max(given->limit_damping, zero), per_unit), zero)};
    if (self->bounds)
        *self->bounds = (nx_bounds){nx_select(gives, -far, low),
                                    nx_select(gives, far, high),
                                    in_si(given->top_speed, self->unit),
                                    in_si(given->friction, self->effort_unit),
                                    nx_scale_gains(drive, in_row),
                                    in_si(given->most_effort, self->effort_unit),
                                    nx_lit(self->drive_type == ACCELERATION)};
    if (self->mimic)
        *self->mimic = (nx_mimic){in_si(given->mimic.offset, self->unit), given->mimic.ratio};
}

NX_KERNEL(load_joint, one_freedom) {
    nx_joint_load load = *self->at_zero;
    nx_joint_state joint = *self->joint;
    load.effort = nx_fma(-load.stiffness, joint.q, load.effort);
    if (self->spring) {
        nx_real beyond = joint.q - nx_clamp(joint.q, self->spring->low, self->spring->high);
        nx_real acts = nx_select(nx_equal(beyond, nx_lit(0)), nx_lit(0), nx_lit(1));
        load = (nx_joint_load){nx_fma(-self->spring->stiffness, beyond, load.effort),
                               nx_fma(self->spring->stiffness, acts, load.stiffness),
                               nx_fma(self->spring->damping, acts, load.damping)};
    }
    load.effort = nx_fma(-load.damping, joint.qd, load.effort);
    *self->joint_load = load;
}

#if NX_HOST
#include "model/geometry.h"

#include <string.h>

const nx_type nx_joint_load_type = {.name = "joint load", .size = sizeof(nx_joint_load)};
const nx_type nx_freedom_type = {.name = "freedom", .size = sizeof(nx_freedom)};
const nx_type nx_travel_type = {.name = "travel", .size = sizeof(nx_travel)};
const nx_type nx_bounds_type = {.name = "bounds", .size = sizeof(nx_bounds)};
const nx_type nx_cap_type = {.name = "cap", .size = sizeof(nx_cap)};
const nx_type nx_mimic_type = {.name = "mimic", .size = sizeof(nx_mimic)};

// Of all the angles that the authored pose stands for, the one nearest to the range.
static float authored_angle(const nx_limb *limb, const freedom_attributes *given) {
    nx_dquat between = nx_dquat_mul(nx_dquat_inverse(nx_dquat_load(limb->frames[limb->reversed].rotation)),
                                    nx_dquat_load(limb->frames[!limb->reversed].rotation));
    double sine = nx_dvec_dot((nx_dvec){between.x, between.y, between.z}, nx_dvec_axis(limb->axis));
    double angle = 2 * nx_atan2((float)(between.w < 0 ? -sine : sine), (float)fabs(between.w));
    double low = given->low * NX_PI / 180, high = given->high * NX_PI / 180, turn = 2 * NX_PI;
    double nearest = fmin(fmax(angle, low + fmin(high - low, turn) / 2), high - fmin(high - low, turn) / 2);
    return (float)(angle >= low && angle <= high ? angle : angle + turn * round((nearest - angle) / turn));
}

static float authored_slide(const nx_limb *limb) {
    const nx_frame *first = &limb->frames[limb->reversed], *second = &limb->frames[!limb->reversed];
    return (float)nx_dvec_dot(nx_dvec_sub(nx_dvec_load(second->position), nx_dvec_load(first->position)),
                              nx_dquat_rotate(nx_dquat_load(first->rotation), nx_dvec_axis(limb->axis)));
}

static nx_status build_freedom(void *instance, const nx_build *build) {
    one_freedom *self = instance;
    freedom_attributes *given = build->attributes;
    const nx_joint_context *context = build->context;
    const nx_limb *limb = context->limb;
    double metres = context->stage->metres_per_unit, kilograms = context->stage->kilograms_per_unit;
    bool slides = limb->kind == NX_PRISMATIC;
    self->unit = (float)(slides ? metres : NX_PI / 180);
    self->effort_unit = (float)(kilograms * metres * (slides ? 1 : metres));
    self->inertia_unit = slides ? (float)kilograms : self->effort_unit;
    self->of_ball = limb->kind == NX_SPHERICAL;
    if (self->of_ball)
        given->low = -INFINITY, given->high = INFINITY;
    else
        self->start = slides ? authored_slide(limb) : authored_angle(limb, given);
    return NX_OK;
}

static nx_status check_freedom(const void *instance, const void *attributes, const char *prim, nx_error *error) {
    const freedom_attributes *given = attributes;
    if (((const one_freedom *)instance)->of_ball && given->limit_stiffness >= 0)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: a cone limit that gives is not simulated; remove newton:limitStiffness", prim);
    if (given->low > given->high)
        return nx_fail(error, NX_INVALID, "%s: physics:lowerLimit is %g and physics:upperLimit is %g; swap them", prim,
                       given->low, given->high);
    return NX_OK;
}

enum { BOUNDS = 1, SPRING = 2, CAP = 4 };
static const char *const drive_types[] = {[FORCE] = "force", [ACCELERATION] = "acceleration", NULL};

#define REAL(name, member) name, NX_FLOAT, offsetof(freedom_attributes, member)

// In a name, * stands for the freedom's. In a unit, it stands for degrees or the stage's length.
static const nx_attribute of_all[] = {
    {REAL("drive:*:physics:stiffness", drive.stiffness), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "effort/*",
     .meaning = "Toward the target position. An acceleration drive's is in 1/s^2."},
    {REAL("drive:*:physics:damping", drive.damping), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "effort s/*",
     .meaning = "Toward the target velocity. An acceleration drive's is in 1/s."},
    {REAL("drive:*:physics:targetPosition", drive.target), .unit = "*", .meaning = "Where the drive pulls to."},
    {REAL("drive:*:physics:targetVelocity", drive.target_speed), .unit = "*/s",
     .meaning = "The speed that it aims for."},
    {REAL("drive:*:physics:maxForce", most_effort), NX_DEFAULT(INFINITY), NX_NOT_NEGATIVE, .unit = "effort",
     .meaning = "A cap on the drive's force or torque.", .features = BOUNDS | CAP},
    {"drive:*:physics:type", NX_TOKEN, offsetof(one_freedom, drive_type), .choices = drive_types,
     .meaning = "Whether the gains give an effort or an acceleration.", .features = BOUNDS},
    {REAL("newton:armature", armature), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "stage inertia",
     .meaning = "Inertia, or mass, that only the joint's own motion meets."},
    {REAL("newton:damping", damping), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "effort s/*", .meaning = "Viscous."},
    {REAL("newton:friction", friction), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "effort",
     .meaning = "Dry friction, which also holds the joint at rest.", .features = BOUNDS},
    {REAL("newton:velocityLimit", top_speed), NX_DEFAULT(INFINITY), NX_NOT_NEGATIVE, .unit = "*/s",
     .meaning = "The joint moves no faster.", .features = BOUNDS},
    {REAL("newton:limitStiffness", limit_stiffness), NX_DEFAULT(-INFINITY), NX_NOT_NEGATIVE, .unit = "effort/*",
     .meaning = "Makes the limits springs. Without it they are hard.", .features = SPRING},
};
static const nx_attribute of_one_axis[] = {
    {REAL("newton:limitDamping", limit_damping), NX_DEFAULT(-INFINITY), NX_NOT_NEGATIVE, .unit = "effort s/*",
     .meaning = "Of those springs, beyond the limits."},
};
// clang-format off
#define LIMITS(lower, upper)                                                                                           \
    {{REAL(lower, low), NX_DEFAULT(-INFINITY), .unit = "*", .meaning = "The lowest position.", .features = BOUNDS},    \
     {REAL(upper, high), NX_DEFAULT(INFINITY), .unit = "*", .meaning = "The highest position.", .features = BOUNDS}}
// clang-format on
static const nx_attribute limits[] = LIMITS("physics:lowerLimit", "physics:upperLimit");
static const nx_attribute generic_limits[] = LIMITS("limit:*:physics:low", "limit:*:physics:high");
static const nx_attribute of_a_mimic[] = {
    {REAL("newton:mimicCoef0", mimic.offset), .unit = "*", .meaning = "Its position where the leader's is 0."},
    {REAL("newton:mimicCoef1", mimic.ratio), NX_DEFAULT(1),
     .meaning = "How far it moves for each unit of the leader's."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(one_freedom, attributes)},
    {NX_OUTPUT(one_freedom, freedom, nx_freedom_type), .lifetime = NX_DERIVED},
    {NX_OUTPUT(one_freedom, joint, nx_joint_state_type)},
    {NX_OUTPUT(one_freedom, travel, nx_travel_type)},
    {NX_OUTPUT(one_freedom, joint_load, nx_joint_load_type), .lifetime = NX_SCRATCH},
    {NX_OWN(one_freedom, at_zero, NX_DERIVED)},
    {NX_OUTPUT(one_freedom, bounds, nx_bounds_type), .lifetime = NX_DERIVED, .features = BOUNDS},
    {NX_OUTPUT(one_freedom, cap, nx_cap_type), .features = CAP},
    {NX_OWN(one_freedom, spring, NX_DERIVED), .features = SPRING},
    {NX_OUTPUT(one_freedom, mimic, nx_mimic_type), .lifetime = NX_DERIVED},
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_freedom, .phase = NX_DERIVE},
                                  {.name = "load", .kernel = &load_joint}};

// Null when memory runs out.
static const char *fill_in(nx_arena *arena, const char *text, const char *word) {
    const char *star = strchr(text, '*');
    return star ? nx_arena_format(arena, "%.*s%s%s", (int)(star - text), text, word, star + 1) : text;
}

// Appends the rows, named for the freedom. False when memory runs out.
static bool add_attributes(nx_arena *arena, const nx_limb *limb, size_t index, const nx_attribute *rows, size_t count,
                           nx_attribute **next) {
    for (size_t i = 0; i < count; i++) {
        nx_attribute *each = (*next)++;
        *each = rows[i];
        each->name = fill_in(arena, each->name, nx_freedom_name(limb, index));
        if (each->unit)
            each->unit = fill_in(arena, each->unit, limb->kind == NX_PRISMATIC ? "stage length" : "degree");
        if (!each->name)
            return false;
    }
    return true;
}

const nx_component *nx_freedom_part(nx_arena *arena, const nx_limb *limb, size_t index) {
    bool one_axis = limb->kind != NX_SPHERICAL;
    const struct {
        const nx_attribute *rows;
        size_t count;
        bool wanted;
    } tables[] = {{of_all, NX_COUNT(of_all), true},
                  {of_one_axis, NX_COUNT(of_one_axis), one_axis},
                  {limb->generic ? generic_limits : limits, NX_COUNT(limits), one_axis},
                  {of_a_mimic, NX_COUNT(of_a_mimic), limb->leader != 0}};
    size_t most = 0, port_count = 0;
    for (size_t i = 0; i < NX_COUNT(tables); i++)
        most += tables[i].count;
    nx_component *part = NX_NEW(arena, nx_component, 1);
    nx_attribute *named = NX_NEW(arena, nx_attribute, most), *next = named;
    nx_port *own_ports = NX_NEW(arena, nx_port, NX_COUNT(ports));
    if (!part || !named || !own_ports)
        return NULL;
    for (size_t i = 0; i < NX_COUNT(tables); i++)
        if (tables[i].wanted && !add_attributes(arena, limb, index, tables[i].rows, tables[i].count, &next))
            return NULL;
    for (size_t i = 0; i < NX_COUNT(ports); i++)
        if (limb->leader || ports[i].type != &nx_mimic_type)
            own_ports[port_count++] = ports[i];
    *part = (nx_component){.name = "joint",
                           .role = NX_ROLE_CLEAR,
                           .size = sizeof(one_freedom),
                           .attributes = named,
                           .attribute_count = (size_t)(next - named),
                           .ports = own_ports,
                           .port_count = port_count,
                           NX_TABLE(stage, stages),
                           .build = build_freedom,
                           .check = check_freedom};
    return part;
}
#endif
