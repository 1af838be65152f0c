// What the files of the controller nmpc share. docs/nmpc.md gives the laws.
#ifndef NX_COMPONENTS_CONTROLLER_NMPC_H
#define NX_COMPONENTS_CONTROLLER_NMPC_H

#include "cascade.h"
#include "nmpc_qp.h"
#include "observer.h"

#include <nexus/peer.h>
#include <nexus/trajectory.h>

enum { NX_NMPC_MOST_NODES = 100, NX_NMPC_SPEEDS = 17 };

// Where each part of a node's error begins in the program's x. The attitude's is a turn about the body's axes.
enum { NX_X_POSITION = 0, NX_X_ATTITUDE = 3, NX_X_VELOCITY = 6, NX_X_RATE = 9, NX_X_SPEEDS = 12 };

typedef struct nx_nmpc_attributes {
    nx_real position_weight, height_weight, velocity_weight, climb_weight;
    nx_real tilt_weight, heading_weight, rate_weight, yaw_rate_weight;
    nx_real change_weight, command_weight, final_factor;
    nx_real force_gain, torque_gain;
    nx_real max_error, max_speed_error;
    nx_real setpoint_gain, max_speed, max_climb, max_descent, max_acceleration, heading;
} nx_nmpc_attributes;

// Arrays with an entry for each node, as the model takes them. Level positions are from the vehicle's own.
typedef struct nx_nmpc_nodes {
    nx_vec3 *position; // of the centre of mass
    nx_quat *attitude;
    nx_vec3 *velocity, *rate;
    float *speeds, *controls; // a node has one for each rotor, and for each channel
} nx_nmpc_nodes;

enum { NX_OF_POSITION, NX_OF_ATTITUDE, NX_OF_VELOCITY, NX_OF_RATE, NX_OF_SPEEDS, NX_NODE_PIECES };

// The planner's model over one step, for some nodes at once.
typedef struct nx_nmpc_stepper {
    nx_rollout *rollout;
    size_t count, rotors, channels;
    nx_disturbance *disturbances;
    nx_nmpc_nodes next;
    // Of each array of `next`: [node][value][column], by attitude, velocity, rate, speeds and controls.
    float *slopes[NX_NODE_PIECES];
    size_t columns;
} nx_nmpc_stepper;

// What the model says of one rotor, at speeds evenly spaced from rest to its reachable speed.
typedef struct nx_nmpc_rotor_limits {
    float per_speed;                                    // entries for each rad/s
    float lower[NX_NMPC_SPEEDS], upper[NX_NMPC_SPEEDS]; // commands
    float share; // of a command's lead over the rotor's speed that a tick needs, to keep the pace that a step plans
} nx_nmpc_rotor_limits;

// What the cost draws one node toward.
typedef struct nx_nmpc_node_target {
    nx_vec3 position, velocity, rate;
    nx_quat attitude;
    float controls[NX_MAX_CHANNELS];
} nx_nmpc_node_target;

typedef struct nx_nmpc_state {
    // A point that runs ahead toward a plain setpoint, within the limits. It is held as an offset from the last
    // estimate's level position, since far from the origin a float would lose a tick's move.
    nx_vec3 lure, lure_velocity, last_place;
    nx_disturbance disturbance;
    nx_real spool;       // the share of their hover speed that the rotors are asked for: it rises to 1 before it flies
    nx_real rest_height; // m, while the rotors were on their ramp
    nx_int begun, planned, lifted;
} nx_nmpc_state;

// One world's share of the ports.
typedef struct nx_nmpc_world {
    const nx_pose_twist *estimate;
    nx_landing landing;
    const nx_reference *reference; // null where the guidance plans none
    nx_vec3 setpoint;
    nx_nmpc_state *state;
    nx_nmpc_nodes now;  // one node: as last estimated, with the rotors' speeds that the model expects, and the command
    nx_nmpc_nodes plan; // one more than the steps
    float *held;        // the program's, for each step and rotor
} nx_nmpc_world;

typedef struct nx_nmpc {
    const nx_nmpc_attributes *attributes;
    const nx_pose_twist *estimate;
    nx_landing landing;
    const nx_reference *reference;
    const nx_vec3 *setpoint;
    nx_nmpc_state *state;
    nx_real *memory, *controls;
    nx_int *failed_solves;
    size_t memory_count;

    double horizon;
    int steps, most_passes;
    bool keeps_problem;

    const nx_trajectory *trajectory;
    nx_vehicle vehicle;
    nx_mixer mixer;
    nx_ramp ramp;
    nx_vec3 gravity, centre;
    float tick, step;
    float braking_gain; // 1/s: of the rate loop that it falls back on
    int substeps;
    nx_nmpc_stepper predictor;
    nx_observer observer;
    nx_nmpc_rotor_limits limits[NX_MAX_ROTORS];

    // Work space, which each world and tick fills afresh.
    nx_reference aims[NX_NMPC_MOST_NODES + 1]; // of the origin; level positions are from its own
    nx_nmpc_node_target targets[NX_NMPC_MOST_NODES + 1];
    nx_qp qp;
    nx_nmpc_world last_solved;

    size_t shown; // the world whose horizon is logged
    int64_t ticks_a_drawing;
    int64_t solves, passes, failures; // of all worlds and episodes
} nx_nmpc;

// ---- nmpc_model.c ----

size_t nx_nmpc_nodes_size(const nx_vehicle *vehicle, size_t count); // in floats
nx_nmpc_nodes nx_nmpc_nodes_in(float *memory, const nx_vehicle *vehicle, size_t count);
void nx_nmpc_copy_node(const nx_vehicle *vehicle, nx_nmpc_nodes to, size_t index, nx_nmpc_nodes from);
nx_status nx_nmpc_build_models(nx_nmpc *self, const nx_build *build);
// Fills the stepper's `next` and its slopes.
nx_status nx_nmpc_step_nodes(const nx_nmpc_stepper *stepper, nx_nmpc_nodes from, nx_disturbance disturbance,
                             nx_error *error);
// Brings `now` up to the estimate, and learns the disturbance from what the model had expected.
nx_status nx_nmpc_observe(const nx_nmpc *self, const nx_nmpc_world *world, nx_error *error);

// ---- nmpc_aim.c ----

// Returns whether the rotors are up to speed, and so the vehicle is the solver's to fly.
bool nx_nmpc_spool(const nx_nmpc *self, const nx_nmpc_world *world);
void nx_nmpc_choose_targets(nx_nmpc *self, const nx_nmpc_world *world);

// ---- nmpc_problem.c ----

// One real-time iteration. It moves the plan, or after a broken solve drops it.
nx_status nx_nmpc_iterate(nx_nmpc *self, const nx_nmpc_world *world, nx_qp_outcome *outcome, nx_error *error);

// ---- nmpc_defaults.c, nmpc_file.c ----

// Refuses a horizon that is too short for the vehicle.
nx_status nx_choose_nmpc_defaults(nx_nmpc *self, const nx_build *build);
// The last program that was posed, and its solution, as JSON in the run's folder.
nx_status nx_nmpc_write_problem(const nx_nmpc *self, const nx_context *context, nx_error *error);

#define NX_FLOATS(value) ((const float *)&(value)) // of a struct that holds nothing else

static inline float nx_length(nx_vec3 v) { return __builtin_sqrtf(nx_dot(v, v)); }
static inline nx_vec3 nx_narrowed(const double *v) { return nx_vec((float)v[0], (float)v[1], (float)v[2]); }

static inline nx_vec3 nx_at_most_long(nx_vec3 v, float length) {
    float own = nx_length(v);
    return own > length ? nx_scale(v, length / own) : v;
}

#endif
