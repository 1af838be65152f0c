// From wanted accelerations to motor commands, by the vehicle's authored geometry and reachable thrust.
#ifndef NX_COMPONENTS_CONTROLLER_MIXER_H
#define NX_COMPONENTS_CONTROLLER_MIXER_H

#include <nexus/component.h>
#include <nexus/vehicle.h>

// A *square* is that of a rotor's speed as a share of its top speed, and so is proportional to its thrust.
typedef struct nx_mixer_row {
    float lift;               // square for each m/s^2 of thrust along body -z
    float turn[3];            // and for each rad/s^2 about a body axis
    float most;               // the square of the reachable speed
    float linear, bend, idle; // the command is linear sqrt(square) + bend square - idle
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
    bool bent;          // some rotor's speed is not proportional to its command
    float most_lift;    // m/s^2, with no rotor saturated
    float authority[3]; // rad/s^2 about each axis alone, in a hover; 0 about z where the rotors cannot yaw
    nx_hover hover;
    nx_mixer_row rows[NX_MAX_ROTORS];
} nx_mixer;

NX_INLINE void nx_mix(const nx_mixer *mixer, nx_real lift, nx_vec3 turn, nx_real *controls) {
    for (const nx_mixer_row *row = mixer->rows; row < mixer->rows + mixer->rotors; row++) {
        nx_real wanted = nx_add_dot(lift * nx_lit(row->lift), nx_vec_lit(row->turn), turn);
        nx_real square = nx_clamp(wanted, nx_lit(0), nx_lit(row->most)), command = nx_sqrt(square);
        if (mixer->bent)
            command = nx_max(
                nx_lit(0), nx_fma(command, nx_lit(row->linear), nx_fma(square, nx_lit(row->bend), nx_lit(-row->idle))));
        controls[row->channel] = command;
    }
}

#if NX_HOST
// Refuses a vehicle that can't lift itself, or can't roll or pitch.
nx_status nx_build_mixer(nx_mixer *mixer, const nx_build *build);
// Whether the rotors can roll, pitch and yaw it, each without changing their lift or the axes before it.
void nx_find_turning_axes(const nx_vehicle *vehicle, bool turns[3]);

float nx_start_heading(const nx_vehicle *vehicle); // rad from north toward west
#endif

#endif
