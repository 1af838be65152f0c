// The vehicle and the scene as authored (the file, its layers and --set), for a component's build function.
// No world's true values show here: a controller must not know that its mass was randomised.
#ifndef NEXUS_VEHICLE_H
#define NEXUS_VEHICLE_H

#include <nexus/earth.h>

#include <stdbool.h>
#include <stddef.h>

enum { NX_MAX_ROTORS = 32, NX_MAX_CHANNELS = 64 };

// A placement in the vehicle frame, which sits at the base body's origin and points forward, right and down.
typedef struct nx_frame {
    double position[3]; // m
    double rotation[4]; // x, y, z, w: this frame's axes to the vehicle's
} nx_frame;

#define NX_LAG_SPEED 0.7 // of a rotor's reachable speed: where its lag is given

// Each part of a rotor's chain fills in its own members as it is built, in the order of roles.
typedef struct nx_rotor {
    const char *prim;
    double position[3]; // m, from the vehicle's centre of mass
    double axis[3];     // it turns positively about this
    double inertia;     // kg m^2, about the axis

    int channel;
    double idle_voltage, full_voltage; // V at commands 0 and 1, from a voltage ESC

    double thrust_direction[3];
    double thrust_factor; // N / (rad/s)^2
    double drag_arm;      // m: drag torque for each newton of thrust
    double radius;        // m; 0 where none is authored
    double advance;       // rad/m: a climb through the air at c takes advance * c from the speed that lifts
    double in_plane_drag; // N for each (rad/s x m/s) across its disc

    double top_speed;       // rad/s asked for at command 1
    double reachable_speed; // rad/s at which the motor's torque meets the propeller's drag
    double lag;             // s at NX_LAG_SPEED: the servo's own, or that of gaining a sixth at full torque
    double bend, idle;      // of nx_rotor_command's law; both are 0 under a speed servo
} nx_rotor;

// The command that holds a speed, in rad/s. It is negative below the speed at which the rotor idles.
static inline double nx_rotor_command(const nx_rotor *rotor, double speed) {
    double share = speed / rotor->top_speed;
    return (1 + rotor->idle - rotor->bend + rotor->bend * share) * share - rotor->idle;
}

typedef struct nx_vehicle {
    const char *prim;
    double mass;            // kg
    double centre[3];       // m: of mass
    double inertia[3][3];   // kg m^2 about that centre, less the rotors' about their own axes
    double attitude[4];     // x, y, z, w: vehicle frame to world at the start
    double start[3];        // m: where its origin starts, in the world
    bool in_the_air;        // at the start
    double standing_height; // m: of its origin, when it is level and touches the ground
    double drag_area[3];    // m^2: of all its drags, along its axes
    size_t rotor_count;
    nx_rotor rotors[NX_MAX_ROTORS];
    size_t channels; // of the flight controller's `controls`, as far as ESCs and actuators read them
} nx_vehicle;

typedef struct nx_scene {
    nx_geodetic origin;
    double gravity[3];                    // m/s^2, world axes
    bool origin_moved;                    // by the run, to a plan's home
    const struct nx_obstacles *obstacles; // see <nexus/obstacles.h>; null where the ground is all there is
} nx_scene;

NX_API double nx_gravity_size(const nx_scene *scene);     // m/s^2
NX_API double nx_reachable_thrust(const nx_rotor *rotor); // N
NX_API double nx_total_lift(const nx_vehicle *vehicle);   // N along body -z, with every rotor at its reachable thrust

// Refuses a vehicle whose `lift`, in N, leaves it too little to fly with.
NX_API nx_status nx_check_lift(const nx_vehicle *vehicle, const nx_scene *scene, double lift, nx_error *error);

#endif
