// One real-time iteration: linearise the model and the cost round the last plan, solve, and move the plan.
#include "nmpc.h"

#include <math.h>

#define LONGEST_TURN 0.8f // rad by which one iteration may move a node's attitude: the slopes say little beyond

enum { ATTITUDE_COLUMN = 0, VELOCITY_COLUMN = 4, SPEEDS_COLUMN = 10 }; // of the model's slopes
enum { MOST_COLUMNS = SPEEDS_COLUMN + NX_MAX_ROTORS + NX_MAX_CHANNELS };

#define AT(matrix, row, column) BLASFEO_DMATEL(matrix, row, column)

// q (x, 0), q (y, 0) and q (z, 0): twice the slopes of q against a turn about each of its own axes.
typedef struct turn_slopes {
    float of[3][4];
} turn_slopes;

static turn_slopes slopes_of_turns(nx_quat q, float scale) {
    float x = q.x * scale, y = q.y * scale, z = q.z * scale, w = q.w * scale;
    return (turn_slopes){{{w, z, -y, -x}, {-z, w, x, -y}, {y, -x, w, -z}}};
}

static float dot4(const float *a, const float *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]; }

// A quaternion and its negative are one attitude.
static float side_of(nx_quat a, nx_quat b) { return dot4(NX_FLOATS(a), NX_FLOATS(b)) < 0 ? -1.f : 1.f; }

// ---- The dynamics ----

// Enters how one value of the next node goes by this node's z.
static void enter_slopes(const nx_nmpc *self, struct blasfeo_dmat dynamics, int value, const float *slopes,
                         const turn_slopes *turns, float gap) {
    int rotors = self->qp.inputs, rest = self->qp.states - NX_X_VELOCITY;
    for (int i = 0; i < rotors; i++)
        AT(&dynamics, i, value) = slopes[SPEEDS_COLUMN + rotors + self->vehicle.rotors[i].channel];
    for (int i = 0; i < 3; i++)
        AT(&dynamics, rotors + NX_X_ATTITUDE + i, value) = dot4(turns->of[i], slopes + ATTITUDE_COLUMN);
    for (int i = 0; i < rest; i++)
        AT(&dynamics, rotors + NX_X_VELOCITY + i, value) = slopes[VELOCITY_COLUMN + i];
    AT(&dynamics, rotors + NX_X_VELOCITY + rest, value) = gap;
}

static void pose_dynamics(const nx_nmpc *self, nx_nmpc_nodes plan, size_t node) {
    const nx_nmpc_stepper *model = &self->predictor;
    struct blasfeo_dmat dynamics = self->qp.nodes[node].dynamics;
    size_t columns = model->columns;
    turn_slopes turns = slopes_of_turns(plan.attitude[node], 0.5f);
    const struct {
        int piece, first;
        size_t width;
        const float *reached, *planned;
    } pieces[] = {{NX_OF_POSITION, NX_X_POSITION, 3, (float *)model->next.position, (float *)plan.position},
                  {NX_OF_VELOCITY, NX_X_VELOCITY, 3, (float *)model->next.velocity, (float *)plan.velocity},
                  {NX_OF_RATE, NX_X_RATE, 3, (float *)model->next.rate, (float *)plan.rate},
                  {NX_OF_SPEEDS, NX_X_SPEEDS, model->rotors, model->next.speeds, plan.speeds}};
    for (size_t p = 0; p < NX_COUNT(pieces); p++)
        for (size_t i = 0, width = pieces[p].width, at = node * width; i < width; i++, at++)
            enter_slopes(self, dynamics, pieces[p].first + (int)i, model->slopes[pieces[p].piece] + at * columns,
                         &turns, pieces[p].reached[at] - pieces[p].planned[at + width]);

    nx_quat reached = model->next.attitude[node], planned = plan.attitude[node + 1];
    turn_slopes back = slopes_of_turns(planned, 2 * side_of(planned, reached));
    const float *x = model->slopes[NX_OF_ATTITUDE] + node * 4 * columns, *y = x + columns, *z = y + columns,
                *w = z + columns;
    for (int axis = 0; axis < 3; axis++) {
        const float *by = back.of[axis];
        float slopes[MOST_COLUMNS];
        for (size_t i = 0; i < columns; i++)
            slopes[i] = by[0] * x[i] + by[1] * y[i] + by[2] * z[i] + by[3] * w[i];
        enter_slopes(self, dynamics, NX_X_ATTITUDE + axis, slopes, &turns, dot4(by, NX_FLOATS(reached)));
        AT(&dynamics, self->qp.inputs + NX_X_POSITION + axis, NX_X_POSITION + axis) = 1;
    }
}

// ---- The cost, by Gauss and Newton ----

static void weigh(struct blasfeo_dmat *cost, int first, nx_vec3 error, float level_weight, float last_weight) {
    for (int i = 0; i < 3; i++) {
        double weight = i < 2 ? level_weight : last_weight;
        AT(cost, first + i, first + i) = weight;
        AT(cost, cost->n, first + i) = weight * NX_FLOATS(error)[i];
    }
}

// The error is twice the vector of the turn from the target, whose x and y are the tilt's and z the heading's.
static void weigh_attitude(struct blasfeo_dmat *cost, int first, nx_quat attitude, nx_quat target, float tilt_weight,
                           float heading_weight) {
    turn_slopes errors = slopes_of_turns(target, 2 * side_of(target, attitude));
    turn_slopes turns = slopes_of_turns(attitude, 0.5f);
    double weights[] = {tilt_weight, tilt_weight, heading_weight}, rows[4][3]; // three turns' slopes, and the error
    for (int i = 0; i < 4; i++)
        for (int axis = 0; axis < 3; axis++)
            rows[i][axis] = dot4(errors.of[axis], i < 3 ? turns.of[i] : NX_FLOATS(attitude));
    for (int i = 0; i < 4; i++)
        for (int j = 0; j <= i && j < 3; j++)
            AT(cost, i < 3 ? first + i : cost->n, first + j) = weights[0] * rows[i][0] * rows[j][0] +
                                                               weights[1] * rows[i][1] * rows[j][1] +
                                                               weights[2] * rows[i][2] * rows[j][2];
}

// A command costs by its lead over the one that would hold the rotor's speed, and by its distance from the target's.
static void weigh_rotors(const nx_nmpc *self, nx_nmpc_nodes plan, size_t node) {
    struct blasfeo_dmat *cost = &self->qp.nodes[node].cost;
    double change = self->attributes->change_weight, weight = self->attributes->command_weight;
    for (int i = 0, rotors = self->qp.inputs; i < rotors; i++) {
        const nx_rotor *rotor = &self->vehicle.rotors[i];
        double speed = plan.speeds[node * rotors + i], holding = nx_rotor_command(rotor, speed);
        double slope = nx_rotor_command(rotor, speed + 0.5) - nx_rotor_command(rotor, speed - 0.5);
        double command = plan.controls[node * self->vehicle.channels + rotor->channel];
        int own = rotors + NX_X_SPEEDS + i;
        AT(cost, i, i) = change + weight;
        AT(cost, own, i) = -change * slope;
        AT(cost, own, own) = change * slope * slope;
        AT(cost, cost->n, i) =
            change * (command - holding) + weight * (command - self->targets[node].controls[rotor->channel]);
        AT(cost, cost->n, own) = -change * slope * (command - holding);
    }
}

static void pose_cost(const nx_nmpc *self, nx_nmpc_nodes plan, size_t node) {
    const nx_nmpc_attributes *values = self->attributes;
    const nx_nmpc_node_target *target = &self->targets[node];
    struct blasfeo_dmat *cost = &self->qp.nodes[node].cost;
    int x = self->qp.inputs;
    float factor = node == (size_t)self->steps ? values->final_factor : 1;
    float position = factor * values->position_weight, velocity = factor * values->velocity_weight;
    weigh(cost, x + NX_X_POSITION, nx_sub(plan.position[node], target->position), position,
          factor * values->height_weight);
    weigh(cost, x + NX_X_VELOCITY, nx_sub(plan.velocity[node], target->velocity), velocity,
          factor * values->climb_weight);
    weigh(cost, x + NX_X_RATE, nx_sub(plan.rate[node], target->rate), factor * values->rate_weight,
          factor * values->yaw_rate_weight);
    weigh_attitude(cost, x + NX_X_ATTITUDE, plan.attitude[node], target->attitude, factor * values->tilt_weight,
                   factor * values->heading_weight);
    weigh_rotors(self, plan, node);
}

// ---- The bounds ----

// The planned commands are first brought within them, where the model feels each.
static void pose_bounds(const nx_nmpc *self, const nx_nmpc_world *world, size_t node) {
    nx_qp_node *posed = &self->qp.nodes[node];
    for (size_t i = 0, rotors = self->vehicle.rotor_count; i < rotors; i++) {
        const nx_nmpc_rotor_limits *limits = &self->limits[i];
        float place = world->plan.speeds[node * rotors + i] * limits->per_speed;
        place = place > 0 ? nx_min(place, NX_NMPC_SPEEDS - 1.001f) : 0;
        int entry = (int)place;
        float past = place - (float)entry;
        float lower = limits->lower[entry] + past * (limits->lower[entry + 1] - limits->lower[entry]);
        float upper = limits->upper[entry] + past * (limits->upper[entry + 1] - limits->upper[entry]);
        float *command = &world->plan.controls[node * self->vehicle.channels + self->vehicle.rotors[i].channel];
        *command = nx_clamp(*command, lower, upper);
        posed->lower[i] = lower - *command;
        posed->upper[i] = upper - *command;
        posed->held[i] = (signed char)((world->held[node * rotors + i] > 0) - (world->held[node * rotors + i] < 0));
    }
}

// ---- The plan ----

// A plan that holds still where the vehicle is: the first iteration closes its gaps.
static void begin_plan(const nx_nmpc *self, const nx_nmpc_world *world) {
    const nx_vehicle *vehicle = &self->vehicle;
    nx_nmpc_nodes plan = world->plan;
    for (size_t node = 0; node <= (size_t)self->steps; node++) {
        nx_nmpc_copy_node(vehicle, plan, node, world->now);
        float *controls = plan.controls + node * vehicle->channels;
        nx_mix(&self->mixer, nx_length(self->gravity), nx_vec_zero(), controls);
        for (size_t i = 0; i < vehicle->rotor_count; i++) {
            float share = sqrtf(nx_max(self->mixer.rows[i].lift * nx_length(self->gravity), 0));
            plan.speeds[node * vehicle->rotor_count + i] = share * (float)vehicle->rotors[i].top_speed;
            world->held[node * vehicle->rotor_count + i] = 0;
        }
    }
}

static nx_vec3 three_of(const double *values, float scale) { return nx_scale(nx_narrowed(values), scale); }

static float step_length(const nx_qp *qp) {
    float longest = LONGEST_TURN;
    for (const nx_qp_node *node = qp->nodes; node <= qp->nodes + qp->steps; node++)
        longest = nx_max(longest, nx_length(three_of(node->solution.pa + qp->inputs + NX_X_ATTITUDE, 1)));
    return LONGEST_TURN / longest;
}

static void move_node(const nx_nmpc *self, const nx_nmpc_world *world, size_t node, float length) {
    const nx_qp_node *solved = &self->qp.nodes[node];
    const double *u = solved->solution.pa, *x = u + self->qp.inputs;
    nx_nmpc_nodes plan = world->plan;
    plan.position[node] = nx_add(plan.position[node], three_of(x + NX_X_POSITION, length));
    plan.velocity[node] = nx_add(plan.velocity[node], three_of(x + NX_X_VELOCITY, length));
    plan.rate[node] = nx_add(plan.rate[node], three_of(x + NX_X_RATE, length));
    nx_vec3 half = three_of(x + NX_X_ATTITUDE, length / 2);
    nx_quat q = nx_quat_times(plan.attitude[node], (nx_quat){half.x, half.y, half.z, 1});
    float scale = 1 / sqrtf(dot4(NX_FLOATS(q), NX_FLOATS(q)));
    plan.attitude[node] = (nx_quat){q.x * scale, q.y * scale, q.z * scale, q.w * scale};
    for (size_t i = 0, rotors = self->vehicle.rotor_count; i < rotors; i++) {
        const nx_rotor *rotor = &self->vehicle.rotors[i];
        float *speed = &plan.speeds[node * rotors + i];
        *speed = nx_clamp(*speed + length * (float)x[NX_X_SPEEDS + i], 0, (float)rotor->reachable_speed);
        plan.controls[node * self->vehicle.channels + rotor->channel] +=
            (node ? length : 1) * nx_clamp((float)u[i], (float)solved->lower[i], (float)solved->upper[i]);
        world->held[node * rotors + i] = solved->held[i];
    }
}

nx_status nx_nmpc_iterate(nx_nmpc *self, const nx_nmpc_world *world, nx_qp_outcome *outcome, nx_error *error) {
    size_t steps = (size_t)self->steps;
    if (!world->state->planned)
        begin_plan(self, world);
    nx_nmpc_copy_node(&self->vehicle, world->plan, 0, world->now);
    for (size_t node = 0; node <= steps; node++)
        pose_bounds(self, world, node);
    NX_TRY(nx_nmpc_step_nodes(&self->predictor, world->plan, world->state->disturbance, error));
    for (size_t node = 0; node <= steps; node++) {
        if (node < steps)
            pose_dynamics(self, world->plan, node);
        pose_cost(self, world->plan, node);
    }
    *outcome = nx_qp_solve(&self->qp, self->most_passes);
    world->state->planned = *outcome != NX_QP_BROKEN;
    float length = step_length(&self->qp);
    for (size_t node = 0; node <= steps && world->state->planned; node++)
        move_node(self, world, node, length);
    return NX_OK;
}
