#include "physics/planned.h"

#include <nexus/signals.h>

typedef struct planned {
    nx_disturbance *disturbance;
    nx_vec3 *setpoint;
    const nx_motion *motion;
    nx_wrench *wrench;
} planned;

NX_KERNEL(disturb, planned) {
    nx_vec3 force = nx_transposed_times(self->motion->rotation, self->disturbance->force);
    *self->wrench =
        (nx_wrench){nx_add(self->wrench->force, force), nx_add(self->wrench->torque, self->disturbance->torque)};
}

#if NX_HOST
static const nx_field fields[] = {NX_REALS(nx_disturbance, force), NX_REALS(nx_disturbance, torque)};
const nx_type nx_disturbance_type = {"Disturbance", sizeof(nx_disturbance), NX_TABLE(field, fields)};

static const nx_port input_ports[] = {{NX_OUTPUT(planned, disturbance, nx_disturbance_type)},
                                      {NX_OUTPUT(planned, setpoint, nx_position_type)}};
const nx_component nx_planner_inputs_part = {
    .name = "inputs", .role = NX_ROLE_GUIDANCE, .size = sizeof(planned), NX_TABLE(port, input_ports)};

static const nx_port ports[] = {{NX_INPUT(planned, disturbance, nx_disturbance_type)},
                                {NX_INPUT(planned, motion, nx_motion_type)},
                                {NX_UPDATE(planned, wrench, nx_wrench_type)}};
static const nx_stage stages[] = {{.name = "push", .kernel = &disturb}};
const nx_component nx_disturbance_part = {.name = "disturbance",
                                          .role = NX_ROLE_FORCE,
                                          .size = sizeof(planned),
                                          NX_TABLE(port, ports),
                                          NX_TABLE(stage, stages)};
#endif
