// Rollouts and their derivatives. docs/gradients.md tells more.
//
// A *rollout* is a function from arrays to arrays. It flies a copy of each of a run's worlds for some ticks, on the
// run's device and with the bits that stepping would give, and leaves the run as it was. Each call starts from the
// worlds as they then stand, and keeps nothing for the next.
//
//     launch.live = (nx_texts){(const char *[]){"/quad/airframe.physics:mass"}, 1}; // before nx_run_create
//     nx_term mass = {"/quad/airframe.physics:mass"}, place = {"state/position"};
//     nx_rollout_plan plan = {sizeof plan, .ticks = 250, .inputs = &mass, .outputs = &place, 1, 1};
//     NX_TRY(nx_rollout_create(run, &plan, &rollout, error));
//     NX_TRY(nx_rollout_gradient(rollout, NULL, NULL, NULL, &slopes, error)); // of x + y + z; a float a world
#ifndef NEXUS_GRADIENT_H
#define NEXUS_GRADIENT_H

#include <nexus/worlds.h>

// ---- The state ----

// The state is what a tick hands to the next, less what follows from the rest, such as a rotation matrix or a pose.
// Its pieces are float32:
//   "state/position"      m, world axes: the centre of mass, less the tiny "state/position_low"
//   "state/attitude"      x, y, z, w of the vehicle frame, which is forward-right-down
//   "state/velocity"      m/s, world axes
//   "state/rate"          rad/s, body axes
//   "state/rotor_speeds"  rad/s, against the world
//   "state/<prim>/<component>.<port>"  for the rest
// The first four are the base limb's, on every vehicle. A limb that no joint holds, such as a slung load, has its own
// under "state/<prim>/". With joints, each such limb and the base also have a small "twist_low".
// "state" is all of those side by side. "state/counters" is the int32 rest, such as the tick that noise goes by.
typedef struct nx_state_piece {
    const char *name;
    nx_number number;
    size_t width;
} nx_state_piece;

// In the order of "state", and then "state/counters". They live as long as the run.
NX_API nx_status nx_run_state_pieces(nx_run *run, const nx_state_piece **pieces, size_t *count, nx_error *error);
// Arrays are [world][value]. A write also works out what follows from the piece.
NX_API nx_status nx_run_read_state(nx_run *run, const char *name, nx_array to, nx_error *error);
NX_API nx_status nx_run_write_state(nx_run *run, const char *name, nx_array from, nx_error *error);

// ---- Making a rollout ----

// An input or an output. Its array is [row][world][value].
typedef struct nx_term {
    // Either may be the state or a piece of it, or a signal as nx_run_signal takes it; an input's must be writable.
    // An input may also be "/prim/path.attribute" of the launch's `live` or `vary`, in its authored units.
    const char *name, *field;
    // 0 gives one row: an input at the start, and an output at the end. Else an output has a row after each `every`
    // ticks, and an input, which must be a signal, has a row that holds for each `every` ticks.
    int64_t every;
    bool constant; // no derivative is wanted, which spares its work. Integers never have one
    bool shared;   // an input whose array is [row][value], the same for every world. It is constant
} nx_term;

typedef struct nx_rollout_plan {
    size_t size; // sizeof(nx_rollout_plan) as the caller compiled it
    int64_t ticks;
    // Flies each world's episode again from its reset, so that attributes act on the start too. Inputs that are no
    // attributes are set after the start pass.
    bool from_start;
    const nx_term *inputs, *outputs;
    size_t input_count, output_count;
} nx_rollout_plan;

typedef struct nx_rollout nx_rollout;

// It keeps nothing of `plan`, and shares its run's thread. A host stage that the outputs depend on is refused.
NX_API nx_status nx_rollout_create(nx_run *run, const nx_rollout_plan *plan, nx_rollout **rollout, nx_error *error);
NX_API void nx_rollout_destroy(nx_rollout *rollout); // or nothing. It must go before its run

typedef struct nx_term_shape {
    nx_number number;
    size_t rows, width;
    size_t size; // bytes of its array, and of its adjoint or gradient
    bool is_attribute;
    uint64_t reserved[3];
} nx_term_shape;

// By its index in the plan. All zero past the last.
NX_API nx_term_shape nx_rollout_input(const nx_rollout *rollout, size_t index);
NX_API nx_term_shape nx_rollout_output(const nx_rollout *rollout, size_t index);
// Of its Jacobians: the values of the inputs that are not constant, side by side.
NX_API size_t nx_rollout_columns(const nx_rollout *rollout);

// ---- Running it ----
//
// Each list has an array for each input or for each output, and a null list is a list of null arrays. An input whose
// `values` are null keeps the run's own, and a result whose `values` are null is left out. No result may overlap
// another array. The first call of each kind compiles. Each returns with its work done; <nexus/worlds.h> says how
// arrays on the GPU are ordered.
//
// A world that ends stays as it ended, and its derivatives are those of the ticks that it flew. An attribute
// outside its range is refused, unless its array is on the GPU. On the CPU, a long call fails soon after nx_run_stop,
// or once the listener wants to stop.

// Flies, and fills the outputs.
NX_API nx_status nx_rollout_forward(nx_rollout *rollout, const nx_array *inputs, const nx_array *outputs,
                                    nx_error *error);

// Forward and back: for each world, the gradient of sum(adjoints * outputs) against each input. A null adjoint is zero,
// but a null list of them is all ones, which suits a cost. A world that diverges gets zeros.
NX_API nx_status nx_rollout_gradient(nx_rollout *rollout, const nx_array *inputs, const nx_array *outputs,
                                     const nx_array *adjoints, const nx_array *gradients, nx_error *error);

// A Jacobian for each output, [row][world][value][column], at the cost of a pass for each column. Inputs with `every`
// must be constant. One tick from "state" and "controls" to "state" gives [A B].
NX_API nx_status nx_rollout_jacobian(nx_rollout *rollout, const nx_array *inputs, const nx_array *outputs,
                                     const nx_array *jacobians, nx_error *error);

#endif
