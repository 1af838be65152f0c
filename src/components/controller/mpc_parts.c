// What `mpc` adds to its planner's models: a pilot that flies a plan, and the cost of that flight.
#include "mpc_law.h"

#define LOOK_AHEAD 0.08f // s: what it would close on a surface in this time counts as closed already

typedef struct rollout_part {
    const nx_mpc_law *law;
    const nx_world *world;
    const nx_motion *motion;
    nx_brief *brief;
    nx_mpc_plan *plan;
    nx_noise *draw; // null where each world is given its own plan
    nx_vec3 *swerve, *thrust;
    nx_real *controls, *cost;
    size_t channels;
} rollout_part;

// `before` is in steps from the end of this one.
NX_INLINE nx_real time_of(const rollout_part *self, float before) {
    return (nx_to_real(self->world->tick) - nx_lit(before)) * nx_lit(self->law->step);
}

// The draws depend on nothing that a tick changes, so a rollout makes them once.
NX_KERNEL(aim_rollout, rollout_part) {
    const nx_brief *brief = self->brief;
    nx_mpc_plan plan = *self->plan;
    if (self->draw)
        plan = nx_draw_plan(self->plan, *self->draw, self->world->number, brief->tuning.spread);
    *self->swerve = nx_swerve_at(self->law, &plan, time_of(self, 0.5f));
    nx_vec3 wanted =
        nx_add(nx_straight_velocity(self->law, brief, self->motion->position, time_of(self, 1)), *self->swerve);
    *self->thrust = nx_thrust_for(self->law, brief, nx_sub(wanted, self->motion->velocity), time_of(self, 0.5f));
}

NX_KERNEL(steer_rollout, rollout_part) {
    nx_steer(self->law, self->brief, *self->thrust, self->motion->rotation, self->motion->rate, nx_lit(1),
             self->controls);
}

// m by which it is too near a collider. It keeps a ball about itself clear, but comes as near as a target asks, down
// to the disc of its rotors and its feet.
NX_INLINE nx_real crowding(const rollout_part *self, nx_vec3 position, nx_real allowance) {
    const nx_brief *brief = self->brief;
    nx_real margin = brief->tuning.margin, reach = nx_lit(self->law->reach);
    nx_vec3 velocity = self->motion->velocity;
    nx_vec3 ahead = nx_add_scaled(position, nx_vec(velocity.x, velocity.y, nx_lit(0)), nx_lit(LOOK_AHEAD));
    nx_surface near = nx_nearest_collider(self->law, ahead, reach + margin);
    nx_real level = nx_size_of(nx_vec(near.normal.x, near.normal.y, nx_lit(0)));
    nx_real body = nx_fma(reach, level, nx_abs(near.normal.z) * nx_lit(self->law->standing));
    nx_real wanted = nx_max(brief->room + allowance, nx_fma(margin, level * nx_lit(0.5f), body));
    return nx_max(nx_min(wanted, reach + margin) - near.distance, nx_lit(0));
}

NX_KERNEL(judge_rollout, rollout_part) {
    const nx_mpc_law *law = self->law;
    const nx_brief *brief = self->brief;
    const nx_mpc_tuning *tuning = &brief->tuning;
    nx_vec3 position = self->motion->position;
    nx_vec3 error = nx_sub(self->motion->velocity, nx_straight_velocity(law, brief, position, time_of(self, 0)));
    nx_vec3 target = nx_target_at(law, brief, time_of(self, 0));
    nx_real allowance = nx_size_of(nx_sub(position, target)) * nx_lit(0.5f), crowded = nx_lit(0);
    position.z = nx_max(position.z, brief->lowest);
    if (!law->obstacles || law->obstacles->ground) {
        nx_real height = nx_min(nx_lit(law->standing) + tuning->margin, target.z + allowance);
        nx_real low = nx_max(height - position.z, nx_lit(0));
        crowded = low * low;
    }
    if (law->obstacles) {
        nx_real near = crowding(self, position, allowance);
        crowded = nx_fma(near, near, crowded);
    }
    nx_real rate = nx_fma(nx_dot(*self->swerve, *self->swerve), tuning->swerve_weight, nx_dot(error, error));
    nx_real sum = nx_fma(nx_fma(crowded, tuning->obstacle_weight, rate), nx_lit(law->step), *self->cost);
    *self->cost = nx_select(nx_is_zero(self->world->tick), nx_lit(0), sum);
}

#if NX_HOST
#include "mpc_search.h"

static nx_status take_law(void *instance, const nx_build *build) {
    rollout_part *self = instance;
    self->law = build->context;
    self->channels = self->law->mixer.channels;
    return NX_OK;
}

#define PLAIN(type, kind) {#type, sizeof(type), (const nx_field[]){{NULL, kind, sizeof(type) / sizeof(float), 0}}, 1}
static const nx_type brief_type = PLAIN(nx_brief, NX_FIELD_REAL), plan_type = PLAIN(nx_mpc_plan, NX_FIELD_REAL);
static const nx_type draw_type = PLAIN(nx_noise, NX_FIELD_INT), vector_type = PLAIN(nx_vec3, NX_FIELD_REAL);

#define PART(part_name, part_role) .name = (part_name), .role = (part_role), .size = sizeof(rollout_part)
#define FLYING                                                                                                         \
    {NX_INPUT(rollout_part, motion, nx_motion_type)}, { NX_INPUT(rollout_part, brief, brief_type) }
#define TIMED {NX_INPUT(rollout_part, world, nx_world_type)}

static const nx_port brief_ports[] = {{NX_OUTPUT(rollout_part, brief, brief_type)},
                                      {NX_OUTPUT(rollout_part, plan, plan_type)}};
const nx_component nx_mpc_brief = {PART("brief", NX_ROLE_GUIDANCE), NX_TABLE(port, brief_ports)};

static const nx_port draw_ports[] = {{NX_OUTPUT(rollout_part, draw, draw_type)}};
const nx_component nx_mpc_draw = {PART("draw", NX_ROLE_GUIDANCE), NX_TABLE(port, draw_ports)};

// Its role runs before the step, so that the step flies by this step's aim.
static const nx_port aim_ports[] = {FLYING,
                                    TIMED,
                                    {NX_INPUT(rollout_part, plan, plan_type)},
                                    {NX_INPUT(rollout_part, draw, draw_type), .optional = true},
                                    {NX_OUTPUT(rollout_part, swerve, vector_type), .lifetime = NX_SCRATCH},
                                    {NX_OUTPUT(rollout_part, thrust, vector_type), .lifetime = NX_SCRATCH}};
static const nx_stage aim_stages[] = {{.name = "aim", .kernel = &aim_rollout}};
const nx_component nx_mpc_aim = {PART("aim", NX_ROLE_SCENE), NX_TABLE(port, aim_ports), NX_TABLE(stage, aim_stages),
                                 .build = take_law};

// A step is too long for the rate loop, so this takes a role that runs in each substep, before the motors.
static const nx_port steer_ports[] = {
    FLYING,
    {NX_INPUT(rollout_part, thrust, vector_type)},
    {NX_OUTPUT(rollout_part, controls, nx_real_type), .count = NX_MEMBER(rollout_part, channels)}};
static const nx_stage steer_stages[] = {{.name = "steer", .kernel = &steer_rollout}};
const nx_component nx_mpc_steer = {PART("steer", NX_ROLE_CLEAR), NX_TABLE(port, steer_ports),
                                   NX_TABLE(stage, steer_stages), .build = take_law};

static const nx_port cost_ports[] = {
    FLYING, TIMED, {NX_INPUT(rollout_part, swerve, vector_type)}, {NX_OUTPUT(rollout_part, cost, nx_real_type)}};
static const nx_stage cost_stages[] = {{.name = "judge", .kernel = &judge_rollout}};
const nx_component nx_mpc_cost = {PART("cost", NX_ROLE_COST), NX_TABLE(port, cost_ports), NX_TABLE(stage, cost_stages),
                                  .build = take_law};
#endif
