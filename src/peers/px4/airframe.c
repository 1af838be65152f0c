#include "peers/px4/airframe.h"

#include <nexus/vehicle.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ROTORS = 12, FIRST_MOTOR_FUNCTION = 101, BASE_MOTORS = 4 };
enum { ROLL, PITCH, YAW, AXES };

// PX4's defaults.
static const double default_thrust_coefficient = 6.5, default_rate_gain[AXES] = {0.15, 0.15, 0.2};

// N, at command 1 if the motor could follow. PX4's thrust setpoints are shares of this.
static double full_thrust(const nx_rotor *rotor) { return rotor->thrust_factor * rotor->top_speed * rotor->top_speed; }

static double torque_about(const nx_rotor *rotor, int axis) {
    const double *r = rotor->position, *f = rotor->thrust_direction;
    int next = (axis + 1) % AXES, last = (axis + 2) % AXES;
    return (r[next] * f[last] - r[last] * f[next] - rotor->drag_arm * rotor->axis[axis]) * full_thrust(rotor);
}

static void put_of_rotor(nx_px4_parameters *parameters, size_t motor, const char *suffix, double value) {
    char name[32];
    (void)snprintf(name, sizeof name, "CA_ROTOR%zu_%s", motor, suffix);
    nx_put_parameter(parameters, name, value);
}

static void put_output(nx_px4_parameters *parameters, int channel, size_t function) {
    char name[32];
    (void)snprintf(name, sizeof name, "PWM_MAIN_FUNC%d", channel + 1);
    nx_put_parameter(parameters, name, (double)function);
}

// Each parameter costs a process at boot, so those that rarely leave their defaults go only when they do.
static void put_rotor(nx_px4_parameters *parameters, const nx_vehicle *vehicle, const nx_rotor *rotor) {
    size_t motor = 0;
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        motor += vehicle->rotors[i].channel < rotor->channel;
    const double *f = rotor->thrust_direction, *axis = rotor->axis;
    put_output(parameters, rotor->channel, FIRST_MOTOR_FUNCTION + motor);
    put_of_rotor(parameters, motor, "PX", rotor->position[0]);
    put_of_rotor(parameters, motor, "PY", rotor->position[1]);
    put_of_rotor(parameters, motor, "PZ", rotor->position[2]);
    put_of_rotor(parameters, motor, "KM", rotor->drag_arm * (axis[0] * f[0] + axis[1] * f[1] + axis[2] * f[2]));
    if (hypot(f[0], f[1]) > 1e-6 || f[2] > 0) {
        put_of_rotor(parameters, motor, "AX", f[0]);
        put_of_rotor(parameters, motor, "AY", f[1]);
        put_of_rotor(parameters, motor, "AZ", f[2]);
    }
    double strength = full_thrust(rotor) / full_thrust(vehicle->rotors);
    if (strength != 1)
        put_of_rotor(parameters, motor, "CT", default_thrust_coefficient * strength);
}

static void put_geometry(nx_px4_parameters *parameters, const nx_vehicle *vehicle) {
    size_t count = vehicle->rotor_count;
    nx_put_parameter(parameters, "MAV_TYPE", count == 6 ? 13 : count == 8 ? 14 : 2); // hexarotor, octorotor, quadrotor
    nx_put_parameter(parameters, "CA_ROTOR_COUNT", (double)count);
    for (int channel = 0; channel < BASE_MOTORS; channel++)
        put_output(parameters, channel, 0);
    for (size_t i = 0; i < count; i++)
        put_rotor(parameters, vehicle, &vehicle->rotors[i]);
}

// PX4 takes a command u to give curve u^2 + (1 - curve) u of the thrust. Under a speed servo the curve is 1; for a
// voltage ESC it is fitted at the hover.
static double fit_curve(const nx_rotor *rotor, double hover) {
    if (rotor->bend == 0 && rotor->idle == 0)
        return 1;
    double command = nx_rotor_command(rotor, sqrt(hover) * rotor->top_speed);
    return fmin(fmax((command - hover) / (command - command * command), 0), 1);
}

// PX4's thrust setpoint that holds this share of the rotor's full thrust.
static double setpoint_for(const nx_rotor *rotor, double curve, double share) {
    double command = nx_rotor_command(rotor, sqrt(share) * rotor->top_speed);
    return (curve * command + 1 - curve) * command;
}

static nx_status put_thrust(nx_px4_parameters *parameters, const nx_build *build) {
    const nx_vehicle *vehicle = build->vehicle;
    double lift = 0, reachable = 1;
    for (const nx_rotor *rotor = vehicle->rotors; rotor < vehicle->rotors + vehicle->rotor_count; rotor++) {
        lift -= rotor->thrust_direction[2] * full_thrust(rotor);
        reachable = fmin(reachable, pow(rotor->reachable_speed / rotor->top_speed, 2));
    }
    NX_TRY(nx_check_lift(vehicle, build->scene, lift * reachable, build->error));
    double share = vehicle->mass * nx_gravity_size(build->scene) / lift, curve = fit_curve(vehicle->rotors, share);
    double hover = setpoint_for(vehicle->rotors, curve, share);
    nx_put_parameter(parameters, "THR_MDL_FAC", curve);
    nx_put_parameter(parameters, "MPC_THR_HOVER", hover);
    nx_put_parameter(parameters, "MPC_THR_MAX", setpoint_for(vehicle->rotors, curve, reachable));
    nx_put_parameter(parameters, "MPC_THR_MIN", hover / 4);
    nx_put_parameter(parameters, "MPC_MANTHR_MIN", hover / 6);
    return NX_OK;
}

// N m for a torque setpoint of 1, as PX4's allocator scales them: roll and pitch together, so that a motor's share is
// 0.71 on average, and yaw so that the largest is 1.
static void measure_authority(const nx_vehicle *vehicle, double authority[AXES]) {
    for (int axis = 0; axis < AXES; axis++) {
        double squares = 0, lowest = 0, highest = 0, used = 0;
        for (size_t i = 0; i < vehicle->rotor_count; i++) {
            double torque = torque_about(&vehicle->rotors[i], axis);
            squares += torque * torque;
            lowest = fmin(lowest, torque);
            highest = fmax(highest, torque);
        }
        double largest = fmax(highest, -lowest);
        for (size_t i = 0; i < vehicle->rotor_count; i++)
            used += fabs(torque_about(&vehicle->rotors[i], axis)) > 0.01 * largest;
        authority[axis] = axis == YAW ? squares / largest : sqrt(squares * used / 2);
        if (!(lowest < 0 && highest > 0)) // nothing could balance the torque
            authority[axis] = 0;
    }
    authority[ROLL] = authority[PITCH] = fmin(authority[ROLL], authority[PITCH]);
}

// Each rate loop gets the bandwidth that the rotors' lag allows, whatever the vehicle's size.
static nx_status put_gains(nx_px4_parameters *parameters, const nx_build *build) {
    static const char *const rate_gains[] = {"MC_ROLLRATE_K", "MC_PITCHRATE_K", "MC_YAWRATE_K"};
    static const char *const angle_gains[] = {"MC_ROLL_P", "MC_PITCH_P", "MC_YAW_P"};
    const double filters = 0.008, fastest[AXES] = {20, 20, 6}; // s; rad/s, with PX4's 2 Hz filter on yaw torque
    const nx_vehicle *vehicle = build->vehicle;
    double authority[AXES], lag = 0;
    measure_authority(vehicle, authority);
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        lag = fmax(lag, vehicle->rotors[i].lag);
    for (int axis = 0; axis < AXES; axis++) {
        if (!(authority[axis] > 0))
            return nx_fail(build->error, NX_INVALID,
                           "%s: its rotors can't %s it; spread them round its centre of mass, turning both ways",
                           vehicle->prim, axis == YAW ? "yaw" : "tilt");
        double bandwidth = fmin(fastest[axis], 0.8 / (lag + filters + build->tick));
        double acceleration = authority[axis] / vehicle->inertia[axis][axis];
        nx_put_parameter(parameters, rate_gains[axis], bandwidth / (default_rate_gain[axis] * acceleration));
        nx_put_parameter(parameters, angle_gains[axis], bandwidth / 3);
    }
    return NX_OK;
}

nx_status nx_derive_airframe(const nx_build *build, nx_px4_parameters *parameters) {
    size_t count = build->vehicle->rotor_count;
    if (count < BASE_MOTORS || count > MOST_ROTORS)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s.nexus:airframe: PX4 flies a multirotor of %d to %d rotors, and this has %zu; add "
                       "--controller pid",
                       build->prim, BASE_MOTORS, MOST_ROTORS, count);
    put_geometry(parameters, build->vehicle);
    NX_TRY(put_thrust(parameters, build));
    return put_gains(parameters, build);
}

const char *nx_airframe_name(const char *authored) {
    size_t length = strlen("none_");
    return strncmp(authored, "none_", length) == 0 && authored[length] ? authored + length : authored;
}
