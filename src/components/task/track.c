// The task of following a point that swings along each of the world's axes at a pace of its own.
#include "chase.h"

typedef struct track_attributes {
    nx_task_attributes task;
    nx_chase_attributes chase;
    nx_vec3 centre, amplitude;
    nx_real period;
    nx_real distance_weight, near_weight, speed_weight, tolerance;
} track_attributes;

typedef struct track_swings {
    nx_real pace[3], phase[3]; // rad/s and rad
} track_swings;

typedef struct track_task {
    const track_attributes *attributes;
    nx_task task;
    nx_chase chase;
    track_swings *swings;
} track_task;

typedef struct moving_goal {
    nx_vec3 position, velocity, acceleration;
} moving_goal;

NX_INLINE moving_goal goal_now(const track_task *self) {
    nx_real time = nx_episode_time(&self->task), out[3], speed[3], pull[3];
    for (int i = 0; i < 3; i++) {
        nx_real pace = self->swings->pace[i];
        nx_sine_cosine angle = nx_sin_cos(nx_fma(pace, time, self->swings->phase[i]));
        out[i] = angle.sine;
        speed[i] = angle.cosine * pace;
        pull[i] = -angle.sine * pace * pace;
    }
    nx_vec3 amplitude = self->attributes->amplitude;
    return (moving_goal){nx_add(self->attributes->centre, nx_each_times(amplitude, nx_vec(out[0], out[1], out[2]))),
                         nx_each_times(amplitude, nx_vec(speed[0], speed[1], speed[2])),
                         nx_each_times(amplitude, nx_vec(pull[0], pull[1], pull[2]))};
}

NX_KERNEL(begin_track, track_task) {
    nx_real half_turn = nx_lit((float)NX_PI), slowest = half_turn / self->attributes->period;
    for (int i = 0; i < 3; i++) {
        self->swings->pace[i] =
            nx_fma(nx_uniform(*self->chase.noise, nx_int_lit(NX_START_DRAWS + i)), slowest, slowest);
        self->swings->phase[i] =
            nx_uniform(*self->chase.noise, nx_int_lit(NX_START_DRAWS + 3 + i)) * nx_lit(2) * half_turn;
    }
    nx_draw_start(&self->chase, &self->attributes->chase, goal_now(self).position);
}

NX_KERNEL(step_track, track_task) {
    const track_attributes *values = self->attributes;
    moving_goal goal = goal_now(self);
    *self->chase.setpoint = goal.position;
    nx_observe_more(&self->chase, nx_scale(goal.velocity, nx_lit(0.5f)), nx_scale(goal.acceleration, nx_lit(0.25f)));
    nx_vec3 gap = nx_sub(goal.position, self->chase.pose->position);
    nx_vec3 slip = nx_sub(goal.velocity, self->chase.pose->linear_velocity);
    nx_real reward = nx_chase_step(&self->task, &self->chase, &values->chase, values->task.rate) +
                     nx_nearness(nx_soft_distance(gap), values->distance_weight, values->near_weight);
    nx_score_step(&self->task, values->task.duration, nx_fma(-nx_dot(slip, slip), values->speed_weight, reward),
                  nx_less(nx_dot(gap, gap), values->tolerance * values->tolerance));
}

#if NX_HOST
static nx_status build_track(void *instance, const nx_build *build) {
    track_task *self = instance;
    nx_build_task(&self->task, build);
    self->chase.observations = NX_GOAL_OBSERVATIONS + 6 + self->task.actions;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    NX_CHASE_ATTRIBUTES(track_task, track_attributes, 1, 2),
    {"nexus:centre", NX_FLOAT3, offsetof(track_attributes, centre), NX_DEFAULT(0, 0, 3.5), .unit = "m",
     .meaning = "What the goal swings about."},
    {"nexus:amplitude", NX_FLOAT3, offsetof(track_attributes, amplitude), NX_DEFAULT(2, 2, 1), NX_NOT_NEGATIVE,
     .unit = "m", .meaning = "How far, along each of the world's axes."},
    {"nexus:period", NX_FLOAT, offsetof(track_attributes, period), NX_DEFAULT(5), NX_POSITIVE, .unit = "s",
     .meaning = "Each axis draws one from this to twice this."},
    NX_NEARNESS_ATTRIBUTES(track_attributes, 0.2),
};
static const nx_port ports[] = {NX_CHASE_PORTS(track_task), {NX_STATE(track_task, swings)}};
static const nx_stage stages[] = {{.name = "begin", .kernel = &begin_track, .phase = NX_RESET},
                                  {.name = "step", .kernel = &step_track, .rate = "nexus:rate"}};
const nx_component nx_track_task = {
    .schema = "NexusTrackTaskAPI",
    .name = "track",
    .meaning = "The task of following a moving point, whose path is drawn for each episode.",
    NX_CHASE_COMPONENT(track_task, build_track),
};
#endif
