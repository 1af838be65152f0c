// Resolving the touches of a vehicle of one limb: soft velocity-level impulses with Coulomb friction, in fixed slots
// and iterations.
#include "physics/contact/parts.h"

#include "physics/contact/ground.h"

typedef struct solver {
    nx_world *world;
    nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_environment *environment;
    const nx_real *crash_speed;
    nx_int *near, *deflected;
    const nx_touch *touches;
    nx_vec3 *impulses; // world axes: the last substep's, from which this one starts
    nx_real *impact_speed;
    nx_contact *contact;
    float tick_rate; // Hz
    nx_contact_law law;
    nx_feet feet;
} solver;

// One slot's three constraints. In a `plain` scene their axes are the world's, which saves half the work.
typedef struct rows {
    nx_mat3 axes;
    nx_mat3 lever;    // the point's velocity is the centre's + lever * rate
    nx_mat3 response; // an impulse adds transpose(response) * impulse to the rate
    nx_row_law law;
    nx_real normal_step, friction_step;
    nx_vec3 impulse;
} rows;

typedef struct twist {
    nx_vec3 velocity, rate;
} twist;

NX_INLINE nx_vec3 along_rows(const rows *slot, bool plain, nx_vec3 v) { return plain ? v : nx_times(slot->axes, v); }

NX_INLINE void make_rows(const solver *self, bool plain, nx_touch at, rows *made) {
    const nx_mass_properties *mass = self->mass;
    nx_mat3 axes = self->motion->rotation; // the rows', in the limb's
    if (!plain) {
        made->axes = nx_touch_axes(at.normal);
        axes = (nx_mat3){nx_transposed_times(axes, made->axes.x), nx_transposed_times(axes, made->axes.y),
                         nx_transposed_times(axes, made->axes.z)};
    }
    made->lever = (nx_mat3){nx_cross(at.arm, axes.x), nx_cross(at.arm, axes.y), nx_cross(at.arm, axes.z)};
    made->response = (nx_mat3){nx_scale(nx_times(mass->inverse_inertia, made->lever.x), mass->mass),
                               nx_scale(nx_times(mass->inverse_inertia, made->lever.y), mass->mass),
                               nx_scale(nx_times(mass->inverse_inertia, made->lever.z), mass->mass)};
    nx_vec3 velocity = nx_add_times(along_rows(made, plain, self->motion->velocity), made->lever, self->motion->rate);
    made->law = nx_touch_law(&self->law, plain, at, velocity);
    made->normal_step = nx_lit(1) / nx_add_dot(nx_lit(1) + made->law.softness, made->lever.z, made->response.z);
    made->friction_step = nx_lit(1) / nx_max(nx_add_dot(nx_lit(1), made->lever.x, made->response.x),
                                             nx_add_dot(nx_lit(1), made->lever.y, made->response.y));
}

NX_INLINE void push(twist *body, const rows *slot, bool plain, nx_real impulse) {
    if (plain)
        body->velocity.z = body->velocity.z + impulse;
    else
        body->velocity = nx_add_scaled(body->velocity, slot->axes.z, impulse);
    body->rate = nx_add_scaled(body->rate, slot->response.z, impulse);
}

NX_INLINE void drag(twist *body, const rows *slot, bool plain, nx_real x, nx_real y) {
    if (plain)
        body->velocity = nx_vec(body->velocity.x + x, body->velocity.y + y, body->velocity.z);
    else
        body->velocity = nx_add_scaled(nx_add_scaled(body->velocity, slot->axes.x, x), slot->axes.y, y);
    body->rate = nx_add_scaled(nx_add_scaled(body->rate, slot->response.x, x), slot->response.y, y);
}

NX_INLINE void relax_normal(twist *body, rows *slot, bool plain) {
    nx_real centre = along_rows(slot, plain, body->velocity).z;
    nx_real excess = nx_add_dot(centre + nx_row_offset(slot->law, slot->impulse.z), slot->lever.z, body->rate);
    nx_real normal = nx_next_push(slot->impulse.z, excess, slot->normal_step);
    push(body, slot, plain, normal - slot->impulse.z);
    slot->impulse.z = normal;
}

NX_INLINE void relax_friction(twist *body, rows *slot, bool plain) {
    nx_vec3 slip = nx_add_times(along_rows(slot, plain, body->velocity), slot->lever, body->rate);
    nx_vec3 next = nx_next_friction(slot->law, slot->impulse, slip.x, slip.y, slot->friction_step);
    drag(body, slot, plain, next.x - slot->impulse.x, next.y - slot->impulse.y);
    slot->impulse = next;
}

NX_INLINE void resolve(const solver *self, bool plain, const nx_touch *touches, size_t count, rows *slots) {
    twist body = {self->motion->velocity, self->motion->rate};
    nx_real impact = nx_lit(0);
    for (size_t k = 0; k < count; k++) {
        make_rows(self, plain, touches[k], &slots[k]);
        impact = nx_max(slots[k].law.impact, impact);
    }
    nx_judge_impact(self->world, *self->crash_speed, impact, self->impact_speed);
    if (!plain)
        *self->deflected = nx_flag(nx_is_blow(&self->law, impact));
    for (size_t k = 0; k < count; k++) {
        rows *slot = &slots[k];
        slot->impulse = nx_carried_impulse(&self->law, along_rows(slot, plain, self->impulses[k]));
        push(&body, slot, plain, slot->impulse.z);
        drag(&body, slot, plain, slot->impulse.x, slot->impulse.y);
    }
    for (int iteration = 0; iteration < (plain ? 4 : 6); iteration++) {
        for (size_t k = 0; k < count; k++)
            relax_normal(&body, &slots[k], plain);
        for (size_t k = 0; k < count; k++)
            relax_friction(&body, &slots[k], plain);
    }
    for (size_t k = 0; k < count && !plain; k++) // friction must not leave a point sinking into what is thin
        relax_normal(&body, &slots[k], plain);
    nx_contact report = *self->contact;
    nx_real newtons = self->mass->mass * nx_lit(self->tick_rate);
    for (size_t k = 0; k < count; k++) {
        nx_vec3 impulse = plain ? slots[k].impulse : nx_transposed_times(slots[k].axes, slots[k].impulse);
        self->impulses[k] = impulse;
        nx_report_touch(&report, self->motion, touches[k], nx_scale(impulse, newtons));
    }
    *self->contact = report;
    self->motion->velocity = body.velocity;
    self->motion->rate = body.rate;
}

NX_KERNEL(look_for_ground, solver) {
    *self->near = nx_flag(nx_nears_ground(&self->feet, self->motion, self->mass->centre, self->law.substep));
}

// The plain ground's touches never leave the registers.
NX_KERNEL(resolve_ground, solver) {
    nx_touch touches[NX_GROUND_TOUCHES];
    rows slots[NX_GROUND_TOUCHES];
    nx_touch_ground(&self->feet, &self->law, true, self->motion, self->mass->centre, self->environment->ground_friction,
                    touches);
    resolve(self, true, touches, NX_GROUND_TOUCHES, slots);
}

NX_KERNEL(resolve_touches, solver) {
    rows slots[NX_MAX_TOUCHES];
    resolve(self, false, self->touches, self->law.touch_count, slots);
}

#if NX_HOST
static nx_status build_solver(void *instance, const nx_build *build) {
    solver *self = instance;
    self->tick_rate = (float)(1 / build->tick);
    self->law = nx_contact_law_of(build, build->context);
    nx_gather_feet(build->context, 0, build->vehicle->centre, &self->feet);
    return NX_OK;
}

// clang-format off
#define SOLVER_PORTS                                                                                                   \
    {NX_WORLD(solver, world)},                                                                                         \
    {NX_UPDATE(solver, motion, nx_motion_type)},                                                                       \
    {NX_INPUT(solver, mass, nx_mass_properties_type)},                                                                 \
    {NX_INPUT(solver, crash_speed, nx_constant_type)},                                                                 \
    {NX_STATE(solver, impulses), .count = NX_MEMBER(solver, law.touch_count)},                                         \
    {NX_UPDATE(solver, contact, nx_contact_type)}
#define SOLVER(port_list, stage_list)                                                                                  \
    {.name = "contact", .role = NX_ROLE_STEP, .size = sizeof(solver), NX_TABLE(port, port_list),                       \
     NX_TABLE(stage, stage_list), .build = build_solver}
// clang-format on

static const nx_port ground_ports[] = {SOLVER_PORTS,
                                       {NX_STATE(solver, impact_speed)},
                                       {NX_INPUT(solver, environment, nx_environment_type)},
                                       {NX_OWN(solver, near, NX_SCRATCH)}};
static const nx_stage ground_stages[] = {{.name = "look", .kernel = &look_for_ground},
                                         {.name = "touch", .kernel = &resolve_ground, .when = "near"}};
const nx_component nx_plain_contact_part = SOLVER(ground_ports, ground_stages);

static const nx_port ports[] = {
    SOLVER_PORTS,
    {NX_OUTPUT(solver, impact_speed, nx_constant_type)},
    {NX_OUTPUT(solver, deflected, nx_near_type)},
    {NX_INPUT(solver, near, nx_near_type)},
    {NX_INPUT(solver, touches, nx_touch_type), .count = NX_MEMBER(solver, law.touch_count)}};
static const nx_stage stages[] = {{.name = "touch", .kernel = &resolve_touches, .when = "near"}};
const nx_component nx_contact_part = SOLVER(ports, stages);

static const nx_port again_ports[] = {
    SOLVER_PORTS,
    {NX_UPDATE(solver, impact_speed, nx_constant_type)},
    {NX_UPDATE(solver, deflected, nx_near_type)},
    {NX_INPUT(solver, touches, nx_touch_type), .count = NX_MEMBER(solver, law.touch_count)}};
static const nx_stage again_stages[] = {{.name = "touch again", .kernel = &resolve_touches, .when = "deflected"}};
const nx_component nx_contact_again_part = SOLVER(again_ports, again_stages);
#endif
