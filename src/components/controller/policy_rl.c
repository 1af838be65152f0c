// The conventions of nexus-rl, and its allocation of thrust and torque to the rotors.
#include "policy.h"

#include <float.h>
#include <math.h>

enum { AXES = 4 }; // thrust, and three torques

const nx_conventions nx_rl_conventions = {"nexus-rl",
                                          "velocity[3] rate[3] down[3] gap[3] action[4]",
                                          "rates: thrust 0..1.9 weights, rates 6 rad/s",
                                          16,
                                          AXES,
                                          NX_ACTION_RATES,
                                          50};

// What a newton of its thrust gives. Cant is ignored.
static void column_of(const nx_vehicle *vehicle, const nx_rotor *rotor, double column[AXES]) {
    column[0] = 1;
    column[1] = -(rotor->position[1] + vehicle->centre[1]);
    column[2] = rotor->position[0] + vehicle->centre[0];
    column[3] = rotor->axis[2] > 0 ? -rotor->drag_arm : rotor->drag_arm;
}

// Gives the rows of the columns' pseudo-inverse, by Gauss-Jordan on [B B' | B]. False if B has no full rank.
static bool invert_columns(const nx_vehicle *vehicle, double rows[AXES][AXES + NX_MAX_ROTORS]) {
    for (size_t r = 0; r < vehicle->rotor_count; r++) {
        double column[AXES];
        column_of(vehicle, &vehicle->rotors[r], column);
        for (int i = 0; i < AXES; i++) {
            rows[i][AXES + r] = column[i];
            for (int j = 0; j < AXES; j++)
                rows[i][j] += column[i] * column[j];
        }
    }
    for (int pivot = 0; pivot < AXES; pivot++) {
        if (!(rows[pivot][pivot] > 1e-12))
            return false;
        for (int i = 0; i < AXES; i++) {
            double factor = (rows[i][pivot] - (i == pivot)) / rows[pivot][pivot];
            for (int j = 0; j < AXES + NX_MAX_ROTORS; j++)
                rows[i][j] -= factor * rows[pivot][j];
        }
    }
    return true;
}

nx_status nx_build_rl_mixer(nx_mixer *mixer, const double inertia[3], const nx_build *build) {
    const nx_vehicle *vehicle = build->vehicle;
    double inverse[AXES][AXES + NX_MAX_ROTORS] = {0};
    NX_TRY(nx_build_mixer(mixer, build)); // for each rotor's channel, and the command that holds a speed
    if (!invert_columns(vehicle, inverse))
        return nx_fail(
            build->error, NX_UNSUPPORTED,
            "%s: nexus-rl needs rotors that give thrust, roll, pitch and yaw apart; train a policy with `nexus train`",
            vehicle->prim);
    for (size_t r = 0; r < vehicle->rotor_count; r++) {
        const nx_rotor *rotor = &vehicle->rotors[r];
        double top_thrust = rotor->thrust_factor * rotor->top_speed * rotor->top_speed;
        mixer->rows[r].lift = (float)(inverse[0][AXES + r] * vehicle->mass / top_thrust);
        for (int axis = 0; axis < 3; axis++)
            mixer->rows[r].turn[axis] = (float)(inverse[axis + 1][AXES + r] * inertia[axis] / top_thrust);
        mixer->rows[r].most = FLT_MAX;
    }
    return NX_OK;
}
