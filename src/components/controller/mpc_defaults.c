// What mpc works out from the authored vehicle.
#include "mpc_law.h"

#include <math.h>

// From the centre of mass. A rotor with no radius is taken to fill half the way to the centre.
static double reach_of(const nx_vehicle *vehicle) {
    double reach = 0;
    for (const nx_rotor *rotor = vehicle->rotors; rotor < vehicle->rotors + vehicle->rotor_count; rotor++) {
        double x = rotor->position[0] - vehicle->centre[0], y = rotor->position[1] - vehicle->centre[1];
        double arm = sqrt(x * x + y * y);
        reach = fmax(reach, arm + (rotor->radius > 0 ? rotor->radius : arm / 2));
    }
    return reach;
}

// A model's substep is about as long as the rotors' lag, and at least 12.5 ms. The rate loop must be calm there too.
void nx_choose_mpc_tuning(nx_mpc_tuning *tuning, const nx_mpc_law *law, const nx_build *build) {
    const nx_mixer *mixer = &law->mixer;
    double gravity = nx_gravity_size(build->scene), authority = fminf(mixer->authority[0], mixer->authority[1]);
    nx_fall_back(&tuning->rate_gain, fmin(0.5 / (fmax(mixer->hover.lag, 0.015) + build->tick), 3 * sqrt(authority)));
    nx_fall_back(&tuning->attitude_gain, tuning->rate_gain / 2.5);
    nx_fall_back(&tuning->velocity_gain, tuning->attitude_gain / 2.4);
    nx_fall_back(&tuning->position_gain, tuning->velocity_gain / 2.2);
    nx_fall_back(&tuning->force_gain, tuning->velocity_gain * 0.7);
    nx_fall_back(&tuning->torque_gain, tuning->velocity_gain * 0.7);
    // A change of the rotors' speeds yaws it at once. That kick comes a substep late in a model, and must not ring.
    double kick = mixer->hover.yaw_kick;
    nx_fall_back(&tuning->yaw_rate_gain, fmin(tuning->rate_gain / 3, (kick < 0 ? 0.3 : 0.8) / fabs(kick)));
    nx_fall_back(&tuning->yaw_gain, fmin(tuning->yaw_rate_gain * 0.6, sqrt((double)law->most_yaw)));
    double braking = fmin(gravity / 2, sqrt(law->lift.most * law->lift.most - gravity * gravity));
    nx_fall_back(&tuning->max_speed, fmin(fmax(braking / tuning->velocity_gain * 1.5, 0.3), 2));
    nx_fall_back(&tuning->max_climb, tuning->max_speed);
    nx_fall_back(&tuning->max_descent, fmin(fmax((law->lift.most - gravity) / tuning->velocity_gain, 0.3), 1.5));
    nx_fall_back(&tuning->spread, tuning->max_speed * 0.75);
    nx_fall_back(&tuning->margin, 0.06 + 0.15 * law->reach);
    double closing = tuning->max_speed / fmax(tuning->margin, 0.02); // 1/s
    nx_fall_back(&tuning->obstacle_weight, 4 * closing * closing);
    nx_fall_back(&tuning->max_tilt, nx_tilt_to_allow(build, 0.7));
    nx_fall_back(&tuning->heading, nx_start_heading(build->vehicle));
}

nx_status nx_build_mpc_law(nx_mpc_law *law, const nx_build *build) {
    const nx_vehicle *vehicle = build->vehicle;
    NX_TRY(nx_build_mixer(&law->mixer, build));
    double gravity = nx_gravity_size(build->scene);
    for (int axis = 0; axis < 3; axis++)
        law->gravity[axis] = (float)build->scene->gravity[axis];
    law->obstacles = build->scene->obstacles;
    law->lift.least = (float)fmax(0.2 * gravity, 0.01);
    law->lift.most = (float)(0.1 * gravity + 0.9 * law->mixer.most_lift);
    law->lift.most_rise = 0.98f * law->lift.most;
    law->most_yaw = 0.3f * law->mixer.authority[2];
    law->reach = (float)reach_of(vehicle);
    law->standing = (float)(vehicle->standing_height - vehicle->centre[2]);
    law->tracks = nx_has_reference(build);
    return NX_OK;
}
