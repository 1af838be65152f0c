// The task of flying to a point, and staying there.
#include "chase.h"

typedef struct goto_attributes {
    nx_task_attributes task;
    nx_chase_attributes chase;
    nx_vec3 centre, goal_size;
    nx_real distance_weight, near_weight, speed_weight, tolerance;
} goto_attributes;

typedef struct goto_task {
    const goto_attributes *attributes;
    nx_task task;
    nx_chase chase;
} goto_task;

NX_KERNEL(begin_goto, goto_task) {
    const goto_attributes *values = self->attributes;
    nx_draw_start(&self->chase, &values->chase, values->centre);
    *self->chase.setpoint = nx_draw_in_box(*self->chase.noise, NX_START_DRAWS, values->centre, values->goal_size);
}

NX_KERNEL(step_goto, goto_task) {
    const goto_attributes *values = self->attributes;
    const nx_pose_twist *pose = self->chase.pose;
    nx_vec3 gap = nx_sub(*self->chase.setpoint, pose->position);
    nx_real reward = nx_chase_step(&self->task, &self->chase, &values->chase, values->task.rate) +
                     nx_nearness(nx_soft_distance(gap), values->distance_weight, values->near_weight);
    reward = nx_fma(-nx_dot(pose->linear_velocity, pose->linear_velocity), values->speed_weight, reward);
    nx_score_step(&self->task, values->task.duration, reward,
                  nx_less(nx_dot(gap, gap), values->tolerance * values->tolerance));
}

#if NX_HOST
static nx_status build_goto(void *instance, const nx_build *build) {
    goto_task *self = instance;
    nx_build_task(&self->task, build);
    self->chase.observations = NX_GOAL_OBSERVATIONS + self->task.actions;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    NX_CHASE_ATTRIBUTES(goto_task, goto_attributes, 2, 2),
    {"nexus:centre", NX_FLOAT3, offsetof(goto_attributes, centre), NX_DEFAULT(0, 0, 3.5), .unit = "m",
     .meaning = "Of the boxes of the start and the goal."},
    {"nexus:goalSize", NX_FLOAT3, offsetof(goto_attributes, goal_size), NX_DEFAULT(4, 4, 4), NX_NOT_NEGATIVE,
     .unit = "m", .meaning = "Of the box that the goal lies in."},
    NX_NEARNESS_ATTRIBUTES(goto_attributes, 0.1),
};
static const nx_port ports[] = {NX_CHASE_PORTS(goto_task)};
static const nx_stage stages[] = {{.name = "begin", .kernel = &begin_goto, .phase = NX_RESET},
                                  {.name = "step", .kernel = &step_goto, .rate = "nexus:rate"}};
const nx_component nx_goto_task = {
    .schema = "NexusGotoTaskAPI",
    .name = "goto",
    .meaning = "The task of flying to a point that is drawn for each episode, and staying there.",
    NX_CHASE_COMPONENT(goto_task, build_goto),
};
#endif
