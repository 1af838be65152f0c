// nmpc's defaults. From command to position a vehicle is a chain of integrators, so the ratio of two weights along it
// sets a bandwidth, and the bandwidths follow from the rotors' authority and lag.
#include "nmpc.h"

#include <math.h>

static double square(double x) { return x * x; }

enum { ROLL, PITCH, YAW, LIFT };

// The sum of the commands' squared changes that give 1 rad/s^2 about an axis, or 1 m/s^2 of lift, in a hover.
static double price_of(const nx_nmpc *self, int axis) {
    double sum = 0;
    for (const nx_mixer_row *row = self->mixer.rows; row < self->mixer.rows + self->mixer.rotors; row++)
        sum += square(axis == LIFT ? row->lift : row->turn[axis]) /
               (4 * fmax(row->lift * nx_length(self->gravity), 0.05 * row->most));
    return sum;
}

typedef struct bandwidths {
    double rate, position, height, heading; // 1/s
} bandwidths;

static bandwidths choose_bandwidths(const nx_nmpc *self) {
    const nx_mixer *mixer = &self->mixer;
    double authority = fminf(mixer->authority[0], mixer->authority[1]);
    double rate = fmin(fmin(2.5 * sqrt(authority), 3 / sqrt(mixer->hover.lag + self->tick)), 18);
    return (bandwidths){rate, rate / 3.5, rate / 2.5, fmin(rate / 5, sqrt((double)mixer->authority[2]))};
}

static void choose_weights(nx_nmpc_attributes *values, const nx_nmpc *self, bandwidths of, double gravity) {
    double position = values->position_weight, step = self->horizon / self->steps;
    double rate = position * square(gravity / (of.position * square(of.position)));
    double response = step / (step + self->mixer.hover.lag) / step; // 1/s: a rotor's pace for each unit of lead
    double pace = rate / square(square(of.rate)) * 2 / (price_of(self, ROLL) + price_of(self, PITCH));
    double settling = 0.6 * of.position; // 1/s at which commands that change no force or torque return to the mixer's
    double yaw_rate = pace * price_of(self, YAW) * square(of.heading) * (square(of.heading) + square(settling));
    nx_fall_back(&values->height_weight,
                 fmax(position, pace * price_of(self, LIFT) * square(of.height * square(of.height))));
    nx_fall_back(&values->climb_weight, values->height_weight * square(0.7 / of.height));
    nx_fall_back(&values->velocity_weight, position * square(0.7 / of.position));
    nx_fall_back(&values->tilt_weight, 0.25 * rate * square(of.position));
    nx_fall_back(&values->rate_weight, rate);
    nx_fall_back(&values->yaw_rate_weight, yaw_rate);
    nx_fall_back(&values->heading_weight, yaw_rate * square(of.heading));
    nx_fall_back(&values->change_weight, pace * square(response));
    nx_fall_back(&values->command_weight, pace * square(settling));
}

nx_status nx_choose_nmpc_defaults(nx_nmpc *self, const nx_build *build) {
    nx_nmpc_attributes *values = build->attributes;
    bandwidths of = choose_bandwidths(self);
    double gravity = fmax(nx_gravity_size(build->scene), 0.1);
    double usual = fmax(1, 4 / of.position), shortest = ceil(40 * usual) / 100; // s
    self->horizon = isnan(self->horizon) ? usual : self->horizon;
    if (self->horizon < shortest)
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:horizon: %g s is too short for this vehicle to settle; give at least %g", build->prim,
                       self->horizon, shortest);
    self->braking_gain = (float)fmin(of.rate, 0.6 / (self->mixer.hover.lag + self->tick));
    choose_weights(values, self, of, gravity);
    nx_fall_back(&values->force_gain, of.position * 0.6);
    nx_fall_back(&values->torque_gain, of.rate / 3);
    double spare = fmin(0.5 * gravity, 0.7 * (self->mixer.most_lift - nx_gravity_size(build->scene))); // m/s^2
    nx_fall_back(&values->max_error, fmin(3 * spare / square(of.position), 3));
    nx_fall_back(&values->max_speed_error, 2 * spare / of.position);
    nx_fall_back(&values->setpoint_gain, of.position / 3.5);
    nx_fall_back(&values->max_acceleration, 0.8 * spare);
    nx_fall_back(&values->heading, nx_start_heading(build->vehicle));
    return NX_OK;
}
