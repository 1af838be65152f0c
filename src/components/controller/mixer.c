#include "mixer.h"

#include <math.h>

enum { LIFT, ROLL, PITCH, YAW, AXES };

// One number for each rotor, as a share of its reachable thrust.
typedef struct shares {
    double of[NX_MAX_ROTORS];
} shares;

static double dot(const shares *a, const shares *b) {
    double sum = 0;
    for (int i = 0; i < NX_MAX_ROTORS; i++)
        sum += a->of[i] * b->of[i];
    return sum;
}

static void add_scaled(shares *sum, const shares *a, double scale) {
    for (int i = 0; i < NX_MAX_ROTORS; i++)
        sum->of[i] += scale * a->of[i];
}

// The lift (N) and torques (N m) of each rotor at its reachable thrust, cant included.
static void measure_effects(const nx_vehicle *vehicle, shares effects[AXES]) {
    for (size_t i = 0; i < vehicle->rotor_count; i++) {
        const nx_rotor *rotor = &vehicle->rotors[i];
        const double *r = rotor->position, *f = rotor->thrust_direction;
        effects[LIFT].of[i] = -f[2] * nx_reachable_thrust(rotor);
        for (int axis = 0; axis < 3; axis++) {
            int next = (axis + 1) % 3, last = (axis + 2) % 3;
            double arm = r[next] * f[last] - r[last] * f[next] - rotor->drag_arm * rotor->axis[axis];
            effects[ROLL + axis].of[i] = arm * nx_reachable_thrust(rotor);
        }
    }
}

// The least shares that give one unit of each effect and none of the others, by Gram-Schmidt. Returns how many of
// the axes, in order, the rotors control; the rest get no shares.
static int invert(const shares effects[AXES], shares inverse[AXES]) {
    for (int axis = 0; axis < AXES; axis++) {
        shares own = effects[axis];
        for (int earlier = 0; earlier < axis; earlier++)
            add_scaled(&own, &inverse[earlier], -dot(&effects[axis], &effects[earlier]));
        double size = dot(&own, &own), scale = axis == LIFT ? 0 : dot(&effects[LIFT], &effects[LIFT]);
        if (size <= 1e-10 * scale) // an arm under 0.01 mm
            return axis;
        add_scaled(&inverse[axis], &own, 1 / size);
        for (int earlier = 0; earlier < axis; earlier++)
            add_scaled(&inverse[earlier], &inverse[axis], -dot(&effects[axis], &inverse[earlier]));
    }
    return AXES;
}

void nx_find_turning_axes(const nx_vehicle *vehicle, bool turns[3]) {
    shares effects[AXES] = {0}, kept[AXES] = {0};
    measure_effects(vehicle, effects);
    kept[LIFT] = effects[LIFT];
    for (int axis = 0, count = 1; axis < 3; axis++) {
        shares inverse[AXES] = {0};
        kept[count] = effects[ROLL + axis];
        turns[axis] = invert(kept, inverse) > count;
        count += turns[axis];
    }
}

static void fill_row(nx_mixer *mixer, const nx_build *build, const shares inverse[AXES], size_t index) {
    const nx_vehicle *vehicle = build->vehicle;
    const nx_rotor *rotor = &vehicle->rotors[index];
    double command = rotor->reachable_speed / rotor->top_speed, most = command * command;
    double lift = inverse[LIFT].of[index] * vehicle->mass, hover = lift * nx_gravity_size(build->scene);
    nx_mixer_row *row = &mixer->rows[index];
    *row = (nx_mixer_row){.lift = (float)(lift * most),
                          .most = (float)most,
                          .linear = (float)(1 + rotor->idle - rotor->bend),
                          .bend = (float)rotor->bend,
                          .idle = (float)rotor->idle,
                          .channel = rotor->channel};
    mixer->bent |= rotor->bend != 0 || rotor->idle != 0;
    for (int axis = 0; axis < 3; axis++) {
        double turn = 0;
        for (int torque = 0; torque < 3; torque++)
            turn += inverse[ROLL + torque].of[index] * vehicle->inertia[torque][axis];
        row->turn[axis] = (float)(turn * most);
        // A rotor that hovers nearly idle, such as a pusher, does not limit the others.
        if (turn != 0)
            mixer->authority[axis] =
                fminf(mixer->authority[axis], (float)(fmin(fmax(hover, 0.05), 1 - hover) / fabs(turn)));
    }
}

// Below NX_LAG_SPEED, a rotor's drag damps it less.
static double lag_at(const nx_rotor *rotor, double speed) {
    double damping = 2 * rotor->thrust_factor * rotor->drag_arm / rotor->inertia; // 1/s for each rad/s
    double lost = damping * fmax(NX_LAG_SPEED * rotor->reachable_speed - speed, 0);
    return 1 / fmax(1 / rotor->lag - lost, fmin(damping * speed, 1 / rotor->lag));
}

static void add_to_hover(nx_hover *hover, const nx_build *build, const nx_rotor *rotor, const nx_mixer_row *row) {
    if (rotor->thrust_factor * rotor->reachable_speed == 0)
        return;
    double command = sqrt(fmax(row->lift * nx_gravity_size(build->scene), 0.05 * row->most));
    double speed = command * rotor->top_speed, momentum = rotor->inertia * speed * rotor->axis[2];
    hover->lag = fmax(hover->lag, lag_at(rotor, speed));
    // In one lag, a motor can add at least a ninth of its reachable speed.
    hover->spool_time = fmax(hover->spool_time, 9 * rotor->lag * speed / rotor->reachable_speed);
    hover->momentum += momentum;
    hover->yaw_kick -= momentum * row->turn[2] / (2 * command * command * build->vehicle->inertia[2][2]);
}

nx_status nx_build_mixer(nx_mixer *mixer, const nx_build *build) {
    const nx_vehicle *vehicle = build->vehicle;
    shares effects[AXES] = {0}, inverse[AXES] = {0};
    measure_effects(vehicle, effects);
    int controlled = invert(effects, inverse);
    if (controlled == LIFT)
        return nx_check_lift(vehicle, build->scene, 0, build->error);
    if (controlled < YAW)
        return nx_fail(build->error, NX_INVALID,
                       "%s: its rotors can't %s it; spread at least three of them round its centre of mass",
                       vehicle->prim, controlled == ROLL ? "roll" : "pitch");
    if (controlled == YAW && fabs(dot(&effects[YAW], &inverse[LIFT])) > 1e-4) // m: torque for each newton of lift
        return nx_fail(build->error, NX_INVALID,
                       "%s: its rotors' drag would spin it, as none can cancel the others'; reverse half of them, by "
                       "flipping their joints' physics:localRot0 and physics:localRot1",
                       vehicle->prim);
    double most_lift = INFINITY;
    for (size_t i = 0; i < vehicle->rotor_count; i++) {
        double share = inverse[LIFT].of[i];
        if (share > 0)
            most_lift = fmin(most_lift, 1 / share);
        if (share * vehicle->mass * nx_gravity_size(build->scene) < -0.02)
            return nx_fail(build->error, NX_INVALID,
                           "%s: the vehicle can't lift itself level, as this rotor would have to pull down; check the "
                           "centre of mass, and that as many rotors turn each way",
                           vehicle->rotors[i].prim);
    }
    NX_TRY(nx_check_lift(vehicle, build->scene, most_lift, build->error));
    *mixer = (nx_mixer){.rotors = vehicle->rotor_count,
                        .channels = vehicle->channels,
                        .most_lift = (float)(most_lift / vehicle->mass),
                        .authority = {INFINITY, INFINITY, controlled == AXES ? INFINITY : 0}};
    for (size_t i = 0; i < vehicle->rotor_count; i++) {
        fill_row(mixer, build, inverse, i);
        add_to_hover(&mixer->hover, build, &vehicle->rotors[i], &mixer->rows[i]);
    }
    return NX_OK;
}

float nx_start_heading(const nx_vehicle *vehicle) {
    const double *q = vehicle->attitude;
    nx_mat3 start = nx_rotation((nx_quat){(float)q[0], (float)q[1], (float)q[2], (float)q[3]});
    return nx_atan2(start.y.x, start.x.x);
}
