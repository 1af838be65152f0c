// The signals of the shipped components. SI units; world axes are north, west, up; body axes forward, right, down.
#ifndef NEXUS_SIGNALS_H
#define NEXUS_SIGNALS_H

#include <nexus/component.h>

// ---- The flight stack's ----

// `pose`, of each body; `estimate`, of the vehicle.
typedef struct nx_pose_twist {
    nx_vec3 position;         // of the body's origin
    nx_quat orientation;      // body to world
    nx_vec3 linear_velocity;  // of its centre of mass, world axes
    nx_vec3 angular_velocity; // world axes
} nx_pose_twist;

// `setpoint` is an nx_vec3, a position. `controls` is an array of nx_real, one command an actuator.

// Each sample begins with the tick that took it, which is -1 while a sensor has been silent from the start.
typedef struct nx_imu_sample {
    nx_int time;
    nx_vec3 accel; // specific force, sensor axes
    nx_vec3 gyro;
} nx_imu_sample;

typedef struct nx_mag_sample {
    nx_int time;
    nx_vec3 field; // gauss, sensor axes
} nx_mag_sample;

typedef struct nx_baro_sample {
    nx_int time;
    nx_real pressure;    // hPa
    nx_real altitude;    // above sea level
    nx_real temperature; // degrees Celsius
} nx_baro_sample;

// Its history holds lat, lon and alt in place of the offset; see nx_gps_place.
typedef struct nx_gps_sample {
    nx_int time;
    nx_vec3 offset, offset_low; // from the scene's origin, world axes: the sum of the two
    nx_vec3 velocity;           // north, east, down
    nx_real ground_speed;
    nx_int fix_type;
} nx_gps_sample;

// `gps_accuracy`, from a GPS that has random errors: the root mean square of each, as a receiver reports it.
typedef struct nx_gps_accuracy {
    nx_real horizontal, vertical; // m: eph and epv
    nx_real speed;                // m/s
} nx_gps_accuracy;

// `range`
typedef struct nx_range_sample {
    nx_int time;
    nx_real distance, min_distance, max_distance;
    nx_vec3 direction; // of its beam, on the base's axes
    nx_int valid;      // 0 where no surface lies between the two limits
} nx_range_sample;

// `flow`, in the sensor's axes. It looks along its z.
typedef struct nx_flow_sample {
    nx_int time;
    nx_real interval; // s, over which the next two are summed
    nx_real flow[2];  // rad about x and y. A turn gives its own angle; moving along x gives +y, and along y gives -x
    nx_vec3 turn;     // rad, by its own gyroscope
    nx_real distance; // to the surface that it sees; negative where it sees none
    nx_real quality;  // from 0, for no flow, to 1
} nx_flow_sample;

// `cost` is an nx_real: the sum of a cost's terms over the ticks so far. The start pass is no tick, and adds nothing.
NX_INLINE nx_real nx_add_cost(nx_real cost, const nx_world *world, nx_real term) {
    return nx_select(nx_is_zero(world->tick), cost, cost + term);
}

// ---- The plant's ----

// `gravity` is an nx_vec3 in world axes.

typedef struct nx_environment {
    nx_vec3 magnetic_field;     // gauss, world axes
    nx_real sea_level_pressure; // hPa
    nx_real temperature;        // degrees Celsius
    nx_real ground_friction;
} nx_environment;

// The true `mass` of the airframe with its rotors, in the vehicle frame.
typedef struct nx_mass_properties {
    nx_real mass, inverse_mass;
    nx_vec3 centre;
    nx_mat3 inertia, inverse_inertia; // about the centre, less the rotors' about their own axes
} nx_mass_properties;

// The `motion` of the airframe's centre of mass.
typedef struct nx_motion {
    nx_vec3 position, position_low; // the sum of the two: a lone float at 1 km would ignore 5 mm/s
    nx_vec3 velocity;               // world axes
    nx_vec3 rate;                   // body axes
    nx_quat attitude;
    nx_mat3 rotation;      // the attitude's matrix
    nx_vec3 body_velocity; // the velocity in body axes
} nx_motion;

// What force elements add to: body axes, about the centre of mass.
typedef struct nx_wrench {
    nx_vec3 force, torque;
} nx_wrench;

// Each rotor has a `hub`, a `spin` and a `shaft`, which the parts of its chain take from their own site.
typedef struct nx_hub {
    nx_vec3 axis, arm;  // body axes; the arm runs from the centre of mass
    nx_real inertia;    // about the axis
    nx_real speed_gain; // rad/s that one N m adds in a substep
} nx_hub;

typedef struct nx_spin {
    nx_real speed;          // against the airframe
    nx_real absolute_speed; // against the world
    nx_real angle, turns;   // the angle stays within half a turn, so it keeps its precision
} nx_spin;

typedef struct nx_shaft {
    nx_real load;   // against the spin, from outside the vehicle; force elements add to it
    nx_real torque; // between airframe and rotor; actuators add to it
} nx_shaft;

// From a propeller, `drag`, an nx_real: torque for each (rad/s)^2. From a motor, `top_speed`, an nx_real.
typedef struct nx_speed_target {
    nx_real speed, feedforward;
} nx_speed_target;

// ---- Their types, for ports ----

NX_API const nx_type nx_pose_twist_type, nx_position_type, nx_count_type;
NX_API const nx_type nx_imu_sample_type, nx_mag_sample_type, nx_baro_sample_type, nx_gps_sample_type;
NX_API const nx_type nx_gps_accuracy_type, nx_range_sample_type, nx_flow_sample_type;
NX_API const nx_type nx_constant_type, nx_gravity_type, nx_environment_type, nx_mass_properties_type;
NX_API const nx_type nx_motion_type, nx_wrench_type;
NX_API const nx_type nx_hub_type, nx_spin_type, nx_shaft_type, nx_speed_target_type;

#if NX_HOST
#include <nexus/earth.h>

// Where on Earth a sample lies, in a scene with that origin.
NX_API nx_geodetic nx_gps_place(nx_geodetic origin, const nx_gps_sample *sample);
#endif

#endif
