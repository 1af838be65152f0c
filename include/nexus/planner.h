// The planner's model: the plant's own kernels at a step of a component's choosing. docs/planner.md tells more.
//
// A model is a run inside the run, whose worlds are the planner's samples or nodes, and whose tick is its step.
// It has the airframe, its ESCs, motors and force elements, as authored: no world's true values show here. It has no
// contact, ground effect, wind, battery, sensors or flight stack, and its motors are sound.
//
// Fly it with the rollouts of <nexus/gradient.h>. Its state is "state/position", "state/attitude", "state/velocity",
// "state/rate" and "state/rotor_speeds"; other pieces may be left as they are. Its writable signals are "controls",
// "setpoint" and "disturbance".
#ifndef NEXUS_PLANNER_H
#define NEXUS_PLANNER_H

#include <nexus/component.h>

// `disturbance`: what the planner has learnt that the model lacks. It starts at zero.
typedef struct nx_disturbance {
    nx_vec3 force;  // N, world axes, at the centre of mass
    nx_vec3 torque; // N m, body axes
} nx_disturbance;

#if NX_HOST
#include <nexus/gradient.h>

NX_API const nx_type nx_disturbance_type;

enum { NX_PLANNER_MOST_SUBSTEPS = 64 };

typedef struct nx_planner_request {
    size_t size;  // sizeof(nx_planner_request) as the caller compiled it
    double step;  // s, from 0.0001 to 1
    int substeps; // up to 64; 0 for as many as make each about as short as the rotors' lag, within 12.5 to 25 ms
    size_t worlds;
    nx_device device; // NX_DEVICE_AUTO goes by the launch's, and then by the number of worlds
    int threads;      // 0 for the launch's
    // The caller's own parts, such as a cost, with device stages alone. Their attributes are those of the caller's
    // prim, and `context` is their build's. An output of a part that has no stage is writable. One that writes
    // `controls` takes the place of the writable signal. A part's role is its place in the step: NX_ROLE_SCENE runs
    // once before it, NX_ROLE_CLEAR before the motors in each substep, and roles from NX_ROLE_SENSOR on after it.
    const nx_component *const *parts;
    size_t part_count;
    const void *context;
    const char *cost; // the prim of a cost that the vehicle declares, which the model then has too; or null
} nx_planner_request;

// For a build function, from NX_ROLE_SENSOR on. The run frees the model. A vehicle with joints is refused.
NX_API nx_status nx_planner_model(const nx_build *build, const nx_planner_request *request, nx_run **model,
                                  nx_error *error);

// The index of the world that the run records, and so the one whose horizon to log.
NX_API size_t nx_recorded_world(const nx_build *build);

// As nx_rollout_create and nx_buffer_create, but the model frees what they make. The array is zeroed on the CPU.
NX_API nx_status nx_planner_rollout(nx_run *model, const nx_rollout_plan *plan, nx_rollout **rollout, nx_error *error);
NX_API nx_status nx_planner_array(nx_run *model, nx_device device, size_t size, nx_array *array, nx_error *error);

#endif
#endif
