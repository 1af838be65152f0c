// nmpc's two uses of the planner's model: to predict over a step, and to observe over a tick.
#include "nmpc.h"

#include <math.h>
#include <string.h>

enum { PIECES = NX_NODE_PIECES, CONTROLS = PIECES, DISTURBANCE, TERMS, BODY_SIZE = 13 };

#define LEAST_SPEED 0.25 // of a rotor's hover speed: a slower one has too little slope to steer by
#define MOST_SPEED 0.995 // of its reachable speed

size_t nx_nmpc_nodes_size(const nx_vehicle *vehicle, size_t count) {
    return count * (BODY_SIZE + vehicle->rotor_count + vehicle->channels);
}

nx_nmpc_nodes nx_nmpc_nodes_in(float *memory, const nx_vehicle *vehicle, size_t count) {
    return (nx_nmpc_nodes){(nx_vec3 *)memory,
                           (nx_quat *)(memory + 3 * count),
                           (nx_vec3 *)(memory + 7 * count),
                           (nx_vec3 *)(memory + 10 * count),
                           memory + BODY_SIZE * count,
                           memory + (BODY_SIZE + vehicle->rotor_count) * count};
}

// The state alone, from the first node of `from`.
void nx_nmpc_copy_node(const nx_vehicle *vehicle, nx_nmpc_nodes to, size_t index, nx_nmpc_nodes from) {
    to.position[index] = *from.position;
    to.attitude[index] = *from.attitude;
    to.velocity[index] = *from.velocity;
    to.rate[index] = *from.rate;
    memcpy(to.speeds + index * vehicle->rotor_count, from.speeds, vehicle->rotor_count * sizeof(float));
}

static void list_arrays(const nx_nmpc_stepper *stepper, nx_nmpc_nodes nodes, nx_array arrays[TERMS]) {
    void *values[TERMS] = {nodes.position, nodes.attitude, nodes.velocity,       nodes.rate,
                           nodes.speeds,   nodes.controls, stepper->disturbances};
    const size_t widths[TERMS] = {3, 4, 3, 3, stepper->rotors, stepper->channels, 6};
    for (int i = 0; i < TERMS; i++)
        arrays[i] = (nx_array){values[i], stepper->count * widths[i] * sizeof(float), NX_DEVICE_CPU};
}

nx_status nx_nmpc_step_nodes(const nx_nmpc_stepper *stepper, nx_nmpc_nodes from, nx_disturbance disturbance,
                             nx_error *error) {
    nx_array inputs[TERMS], outputs[TERMS], slopes[PIECES];
    for (size_t i = 0; i < stepper->count; i++)
        stepper->disturbances[i] = disturbance;
    list_arrays(stepper, from, inputs);
    list_arrays(stepper, stepper->next, outputs);
    for (int i = 0; i < PIECES; i++)
        slopes[i] = (nx_array){stepper->slopes[i], outputs[i].size * stepper->columns, NX_DEVICE_CPU};
    return nx_rollout_jacobian(stepper->rollout, inputs, outputs, slopes, error);
}

static nx_status take_floats(nx_run *model, size_t count, float **floats, nx_error *error) {
    nx_array array;
    NX_TRY(nx_planner_array(model, NX_DEVICE_CPU, count * sizeof(float), &array, error));
    *floats = array.values;
    return NX_OK;
}

static nx_status build_stepper(nx_nmpc_stepper *stepper, const nx_build *build, double step, int substeps,
                               size_t count) {
    const nx_vehicle *vehicle = build->vehicle;
    nx_error *error = build->error;
    // With no ground and no wind, the model does the same everywhere, but for the slow change of the air's density.
    const nx_term terms[TERMS] = {{"state/position", .constant = true}, {.name = "state/attitude"},
                                  {.name = "state/velocity"},           {.name = "state/rate"},
                                  {.name = "state/rotor_speeds"},       {.name = "controls"},
                                  {"disturbance", .constant = true}};
    nx_term results[PIECES];
    for (int i = 0; i < PIECES; i++)
        results[i] = (nx_term){.name = terms[i].name};
    nx_planner_request request = {sizeof request, step, substeps, count, NX_DEVICE_CPU, .threads = 1};
    nx_rollout_plan plan = {sizeof plan, .ticks = 1, .inputs = terms, results, TERMS, PIECES};
    *stepper = (nx_nmpc_stepper){.count = count, .rotors = vehicle->rotor_count, .channels = vehicle->channels};
    nx_run *model;
    float *next, *disturbances;
    NX_TRY(nx_planner_model(build, &request, &model, error));
    NX_TRY(nx_planner_rollout(model, &plan, &stepper->rollout, error));
    NX_TRY(take_floats(model, nx_nmpc_nodes_size(vehicle, count), &next, error));
    NX_TRY(take_floats(model, 6 * count, &disturbances, error));
    stepper->next = nx_nmpc_nodes_in(next, vehicle, count);
    stepper->disturbances = (nx_disturbance *)disturbances;
    stepper->columns = nx_rollout_columns(stepper->rollout);
    for (size_t i = 0; i < PIECES; i++)
        NX_TRY(take_floats(model, count * nx_rollout_output(stepper->rollout, i).width * stepper->columns,
                           &stepper->slopes[i], error));
    return NX_OK;
}

// ---- The limits of the commands ----

// The rad/s that each rotor gains in a tick, at a share of its reachable speed, under a command that leads it by
// `lead`.
static nx_status try_rotors(const nx_nmpc *self, double share, double lead, double *gains, nx_error *error) {
    const nx_vehicle *vehicle = &self->vehicle;
    float before[NX_MAX_ROTORS], after[NX_MAX_ROTORS], controls[NX_MAX_CHANNELS] = {0};
    for (size_t i = 0; i < vehicle->rotor_count; i++) {
        const nx_rotor *rotor = &vehicle->rotors[i];
        before[i] = after[i] = (float)(share * rotor->reachable_speed);
        controls[rotor->channel] = (float)(nx_rotor_command(rotor, before[i]) + lead);
    }
    nx_forecast unused;
    NX_TRY(nx_forecast_tick(&self->observer, &(nx_observed){.attitude.x = 1}, &(nx_disturbance){0}, controls, after,
                            &unused, error));
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        gains[i] = (double)after[i] - before[i];
    return NX_OK;
}

// A motor at its torque limit feels no command, so a command may lead the rotor only by what the motor can follow.
static nx_status measure_limits(nx_nmpc *self, nx_error *error) {
    const double nudge = 1e-3, substep = self->step / (double)self->substeps;
    double faster[NX_MAX_ROTORS], slower[NX_MAX_ROTORS], time[NX_MAX_ROTORS];
    NX_TRY(try_rotors(self, NX_LAG_SPEED, nudge, faster, error));
    NX_TRY(try_rotors(self, NX_LAG_SPEED, -nudge, slower, error));
    for (size_t i = 0; i < self->vehicle.rotor_count; i++) {
        const nx_rotor *rotor = &self->vehicle.rotors[i];
        double lag = self->tick * 2 * nudge * rotor->top_speed / fmax(faster[i] - slower[i], 1e-9);
        self->limits[i].share = (float)fmin(lag / substep, 1);
        self->limits[i].per_speed = (float)((NX_NMPC_SPEEDS - 1) / rotor->reachable_speed);
        time[i] = 0.9 * fmax(lag, substep);
    }
    for (int entry = 0; entry < NX_NMPC_SPEEDS; entry++) {
        double share = entry / (NX_NMPC_SPEEDS - 1.0);
        NX_TRY(try_rotors(self, share, 2, faster, error));
        NX_TRY(try_rotors(self, share, -2, slower, error));
        for (size_t i = 0; i < self->vehicle.rotor_count; i++) {
            const nx_rotor *rotor = &self->vehicle.rotors[i];
            double hover = rotor->top_speed * sqrtf(fmaxf(self->mixer.rows[i].lift * nx_length(self->gravity), 0));
            double speed = share * rotor->reachable_speed, ticks = time[i] / self->tick;
            double most = fmin(speed + faster[i] * ticks, MOST_SPEED * rotor->reachable_speed);
            double least = fmin(fmax(speed + slower[i] * ticks, LEAST_SPEED * hover), most);
            self->limits[i].lower[entry] = (float)fmax(nx_rotor_command(rotor, least), 0);
            self->limits[i].upper[entry] = (float)fmax(nx_rotor_command(rotor, most), 0);
        }
    }
    return NX_OK;
}

nx_status nx_nmpc_build_models(nx_nmpc *self, const nx_build *build) {
    // Up to twice as long as the model's own choice, for speed. A rotor's `share` makes up for a shorter lag.
    self->substeps = (int)ceil(self->step / 0.0251);
    NX_TRY(build_stepper(&self->predictor, build, self->step, self->substeps, (size_t)self->steps));
    NX_TRY(nx_build_observer(&self->observer, &self->mixer, build));
    return measure_limits(self, build->error);
}

// ---- Observing ----

static nx_observed observed_in(nx_nmpc_nodes now) {
    return (nx_observed){*now.position, *now.attitude, *now.velocity, *now.rate};
}

nx_status nx_nmpc_observe(const nx_nmpc *self, const nx_nmpc_world *world, nx_error *error) {
    const nx_nmpc_attributes *gains = self->attributes;
    const nx_pose_twist *estimate = world->estimate;
    nx_nmpc_state *state = world->state;
    nx_nmpc_nodes now = world->now;
    nx_observed seen = observed_in(now);
    nx_forecast forecast = {0};
    if (state->begun)
        NX_TRY(
            nx_forecast_tick(&self->observer, &seen, &state->disturbance, now.controls, now.speeds, &forecast, error));
    nx_mat3 rotation = nx_rotation(estimate->orientation);
    *now.position = nx_add_times(nx_vec(0, 0, estimate->position.z), rotation, self->centre);
    *now.attitude = estimate->orientation;
    *now.velocity = estimate->linear_velocity;
    *now.rate = nx_transposed_times(rotation, estimate->angular_velocity);
    seen = observed_in(now);
    // The first foot to touch turns it, and to fight that torque would tip it over.
    float torque_gain = nx_wants_to_land(&world->landing, world->setpoint) ? 0 : gains->torque_gain;
    if (state->spool == 1)
        nx_learn_disturbance(&self->observer, &seen, &forecast, gains->force_gain, gains->force_gain, torque_gain,
                             &state->disturbance);
    if (!state->lifted) // the ground's push is no lesson, but a weight that the rotors fail to lift is
        state->disturbance = (nx_disturbance){.force.z = nx_min(state->disturbance.force.z, 0)};
    return NX_OK;
}
