// Resolving the touches of a vehicle of one limb: soft velocity-level impulses with Coulomb friction, in fixed slots
// and iterations.
#include "physics/contact/parts.h"

#include "physics/contact/ground.h"
#include "physics/contact/touch_rows.h"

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

// ---- Plain ground, whose rows lie along the world's axes. That, and turning in the limb's own, saves half the work
// ----

typedef struct rows {
    nx_mat3 lever;    // the point's velocity is the centre's + lever * rate
    nx_mat3 response; // an impulse adds transpose(response) * impulse to the rate
    nx_row_law law;
    nx_real normal_step, friction_step;
    nx_vec3 impulse;
} rows;

typedef struct twist {
    nx_vec3 velocity, rate;
} twist;

NX_INLINE void make_rows(const solver *self, nx_touch at, rows *made) {
    const nx_mass_properties *mass = self->mass;
    nx_mat3 axes = self->motion->rotation; // the rows', in the limb's
    made->lever = (nx_mat3){nx_cross(at.arm, axes.x), nx_cross(at.arm, axes.y), nx_cross(at.arm, axes.z)};
    made->response = (nx_mat3){nx_scale(nx_times(mass->inverse_inertia, made->lever.x), mass->mass),
                               nx_scale(nx_times(mass->inverse_inertia, made->lever.y), mass->mass),
                               nx_scale(nx_times(mass->inverse_inertia, made->lever.z), mass->mass)};
    nx_vec3 velocity = nx_add_times(self->motion->velocity, made->lever, self->motion->rate);
    made->law = nx_touch_law(&self->law, true, at, velocity);
    made->normal_step = nx_lit(1) / nx_add_dot(nx_lit(1) + made->law.softness, made->lever.z, made->response.z);
    made->friction_step = nx_lit(1) / nx_max(nx_add_dot(nx_lit(1), made->lever.x, made->response.x),
                                             nx_add_dot(nx_lit(1), made->lever.y, made->response.y));
}

NX_INLINE void push(twist *body, const rows *slot, nx_real impulse) {
    body->velocity.z = body->velocity.z + impulse;
    body->rate = nx_add_scaled(body->rate, slot->response.z, impulse);
}

NX_INLINE void drag(twist *body, const rows *slot, nx_real x, nx_real y) {
    body->velocity = nx_vec(body->velocity.x + x, body->velocity.y + y, body->velocity.z);
    body->rate = nx_add_scaled(nx_add_scaled(body->rate, slot->response.x, x), slot->response.y, y);
}

NX_INLINE void relax_normal(twist *body, rows *slot) {
    nx_real offset = body->velocity.z + nx_row_offset(slot->law, slot->impulse.z);
    nx_real normal = nx_next_push(slot->impulse.z, nx_add_dot(offset, slot->lever.z, body->rate), slot->normal_step);
    push(body, slot, normal - slot->impulse.z);
    slot->impulse.z = normal;
}

NX_INLINE void relax_friction(twist *body, rows *slot) {
    nx_vec3 slip = nx_add_times(body->velocity, slot->lever, body->rate);
    nx_vec3 next = nx_next_friction(slot->law, slot->impulse, slip.x, slip.y, slot->friction_step);
    drag(body, slot, next.x - slot->impulse.x, next.y - slot->impulse.y);
    slot->impulse = next;
}

NX_INLINE void report(const solver *self, const nx_touch *touches, size_t count) {
    nx_contact sum = *self->contact;
    nx_real newtons = self->mass->mass * nx_lit(self->tick_rate);
    for (size_t k = 0; k < count; k++)
        nx_report_touch(&sum, self->motion, touches[k], nx_scale(self->impulses[k], newtons));
    *self->contact = sum;
}

NX_KERNEL(look_for_ground, solver) {
    *self->near = nx_flag(nx_nears_ground(&self->feet, self->motion, self->mass->centre, self->law.substep));
}

NX_KERNEL(resolve_ground, solver) {
    nx_touch touches[NX_GROUND_TOUCHES];
    rows slots[NX_GROUND_TOUCHES];
    nx_touch_ground(&self->feet, &self->law, true, self->motion, self->mass->centre, self->environment->ground_friction,
                    touches);
    twist body = {self->motion->velocity, self->motion->rate};
    nx_real impact = nx_lit(0);
    for (int k = 0; k < NX_GROUND_TOUCHES; k++) {
        make_rows(self, touches[k], &slots[k]);
        impact = nx_max(slots[k].law.impact, impact);
    }
    nx_judge_impact(self->world, *self->crash_speed, impact, self->impact_speed);
    for (int k = 0; k < NX_GROUND_TOUCHES; k++) {
        rows *slot = &slots[k];
        slot->impulse = nx_carried_impulse(&self->law, self->impulses[k]);
        push(&body, slot, slot->impulse.z);
        drag(&body, slot, slot->impulse.x, slot->impulse.y);
    }
    for (int iteration = 0; iteration < 4; iteration++) {
        for (int k = 0; k < NX_GROUND_TOUCHES; k++)
            relax_normal(&body, &slots[k]);
        for (int k = 0; k < NX_GROUND_TOUCHES; k++)
            relax_friction(&body, &slots[k]);
    }
    for (int k = 0; k < NX_GROUND_TOUCHES; k++)
        self->impulses[k] = slots[k].impulse;
    report(self, touches, NX_GROUND_TOUCHES);
    self->motion->velocity = body.velocity;
    self->motion->rate = body.rate;
}

// ---- Any other scene ----

// About the centre of mass.
NX_INLINE void find_mobility(const solver *self, nx_mobility *limb) {
    nx_mat3 rotation = self->motion->rotation;
    const nx_vec3 axes[3] = {rotation.x, rotation.y, rotation.z}; // the world's, in the limb's
    limb->twist = (nx_spatial){nx_times(rotation, self->motion->rate), self->motion->velocity};
    for (int k = 0; k < 3; k++) {
        nx_vec3 turn = nx_times(rotation, nx_times(self->mass->inverse_inertia, axes[k]));
        limb->compliance[k] = (nx_spatial){nx_scale(turn, self->mass->mass), nx_vec_zero()};
        limb->compliance[3 + k] = (nx_spatial){nx_vec_zero(), nx_vec(nx_lit(k == 0), nx_lit(k == 1), nx_lit(k == 2))};
    }
}

NX_KERNEL(resolve_touches, solver) {
    const nx_contact_law *law = &self->law;
    nx_motion *motion = self->motion;
    nx_touch_rows slots[NX_MAX_TOUCHES];
    nx_mobility limb;
    find_mobility(self, &limb);
    nx_spatial moving = limb.twist;
    nx_real impact = nx_lit(0);
    for (size_t k = 0; k < law->touch_count; k++) {
        nx_touch_rows *slot = &slots[k];
        nx_touch touch = self->touches[k];
        nx_make_touch_rows(law, &limb, touch, nx_times(motion->rotation, touch.arm), self->impulses[k], slot);
        impact = nx_max(slot->law.impact, impact);
        moving = nx_spatial_add_scaled(moving, slot->response[0], slot->impulse.x);
        moving = nx_spatial_add_scaled(moving, slot->response[1], slot->impulse.y);
        moving = nx_spatial_add_scaled(moving, slot->response[2], slot->impulse.z);
    }
    nx_judge_impact(self->world, *self->crash_speed, impact, self->impact_speed);
    *self->deflected = nx_flag(nx_is_blow(law, impact));
    for (int pass = 0; pass < nx_touch_passes(law); pass++)
        moving = nx_relax_touches(law, pass, slots, moving);
    for (size_t k = 0; k < law->touch_count; k++)
        self->impulses[k] = nx_impulse_of_rows(&slots[k]);
    report(self, self->touches, law->touch_count);
    motion->velocity = moving.linear;
    motion->rate =
        nx_add(motion->rate, nx_transposed_times(motion->rotation, nx_sub(moving.angular, limb.twist.angular)));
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
