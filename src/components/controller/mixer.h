// From wanted accelerations to motor commands, by the vehicle's authored geometry and reachable thrust.
#ifndef NX_COMPONENTS_CONTROLLER_MIXER_H
#define NX_COMPONENTS_CONTROLLER_MIXER_H

#include <nexus/component.h>
#include <nexus/vehicle.h>

// A command's square is proportional to its rotor's thrust.
typedef struct nx_mixer_row {
    float lift;    // squared command for each m/s^2 of thrust along body -z
    float turn[3]; // and for each rad/s^2 about a body axis
    float most;    // the squared command that asks for the reachable speed
    int channel;
} nx_mixer_row;

// How the rotors behave round a hover.
typedef struct nx_hover {
    double lag;        // s, of the slowest
    double spool_time; // s to get there from rest, with torque to spare
    double momentum;   // N m s: their sum about body z
    double yaw_kick;   // s: the yaw rate that changing their speeds gives at once, for each rad/s^2 that it then gives
} nx_hover;

typedef struct nx_mixer {
    size_t rotors, channels;
    float most_lift;    // m/s^2, with no rotor saturated
    float authority[3]; // rad/s^2 about each axis alone, in a hover; 0 about z where the rotors cannot yaw
    nx_hover hover;
    nx_mixer_row rows[NX_MAX_ROTORS];
} nx_mixer;

NX_INLINE void nx_mix(const nx_mixer *mixer, nx_real lift, nx_vec3 turn, nx_real *controls) {
    for (const nx_mixer_row *row = mixer->rows; row < mixer->rows + mixer->rotors; row++) {
        nx_real square = nx_add_dot(lift * nx_lit(row->lift), nx_vec_lit(row->turn), turn);
        controls[row->channel] = nx_sqrt(nx_clamp(square, nx_lit(0), nx_lit(row->most)));
    }
}

#if NX_HOST
// Refuses a vehicle that can't lift itself, or can't roll or pitch.
nx_status nx_build_mixer(nx_mixer *mixer, const nx_build *build);
#endif

#endif
