#include "launch/start.h"

#include "core/wiring.h"
#include "physics/contact.h"
#include "physics/narrow.h"

#include <string.h>

void nx_choose_start(const nx_airframe *airframe, const double *wanted, nx_vehicle *vehicle) {
    memcpy(vehicle->attitude, airframe->attitude, sizeof vehicle->attitude);
    if (wanted)
        memcpy(vehicle->start, wanted, sizeof vehicle->start);
    vehicle->standing_height = nx_depth_below_origin(airframe, (double[]){1, 0, 0, 0});
    double depth = nx_depth_below_origin(airframe, airframe->attitude);
    vehicle->in_the_air = wanted && wanted[2] > fmax(depth, 0);
    if (!vehicle->in_the_air)
        vehicle->start[2] = depth;
}

static nx_motion at_rest(const nx_vehicle *vehicle) {
    nx_dquat attitude = nx_dquat_load(vehicle->attitude);
    nx_dvec centre =
        nx_dvec_add(nx_dvec_load(vehicle->start), nx_dquat_rotate(attitude, nx_dvec_load(vehicle->centre)));
    nx_vec3 high = nx_vec((float)centre.x, (float)centre.y, (float)centre.z);
    nx_motion motion = {.position = high,
                        .position_low =
                            nx_vec((float)(centre.x - high.x), (float)(centre.y - high.y), (float)(centre.z - high.z)),
                        .attitude = {(float)attitude.x, (float)attitude.y, (float)attitude.z, (float)attitude.w}};
    nx_follow_attitude(&motion);
    return motion;
}

// False if it slides, rolls or rocks on.
static bool settle(const nx_ring *ring, const nx_motion *motion) {
    const double longest = 5, stillness = 0.05; // s
    const float slow = 1e-5f;                   // m/s, and rad/s
    double substep = 1e-9 * (double)ring->assembly->tick_ns / ring->assembly->substeps;
    int still = 0;
    for (int step = 0; step < fmin(longest / substep, 100000) && (still < 12 || still * substep < stillness); step++) {
        nx_run_on_host(ring, &ring->unforced);
        bool moves = !(nx_dot(motion->velocity, motion->velocity) + nx_dot(motion->rate, motion->rate) < slow * slow);
        still = moves ? 0 : still + 1;
    }
    return nx_dot(motion->velocity, motion->velocity) < 0.01f * 0.01f;
}

// The authored velocity is that of the base body's own centre of mass, and the rotors start at rest on the airframe.
static void set_moving(const nx_built *built, nx_motion *motion) {
    const nx_airframe *airframe = &built->airframe;
    nx_assembly *assembly = built->assembly;
    nx_vec3 rate = nx_narrow_vector(airframe->angular_velocity);
    const nx_body_mass *base = NULL;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        if (part->declared.component == &nx_body_part && !base)
            base = nx_port_value(assembly, part, "body_mass");
        if (part->declared.component == &nx_hub_part) {
            const nx_hub *hub = nx_port_value(assembly, part, "hub");
            *(nx_spin *)nx_port_value(assembly, part, "spin") = (nx_spin){.absolute_speed = nx_dot(hub->axis, rate)};
        }
    }
    nx_vec3 arm = base ? nx_sub(nx_narrow_vector(built->vehicle.centre), base->centre) : nx_vec_zero();
    motion->velocity = nx_times(motion->rotation, nx_add_cross(nx_narrow_vector(airframe->velocity), rate, arm));
    motion->rate = rate;
    nx_follow_attitude(motion);
}

nx_status nx_put_at_start(nx_built *built, int32_t episode, nx_error *error) {
    nx_assembly *assembly = built->assembly;
    nx_motion *motion = nx_port_value(assembly, built->motion, "motion");
    *motion = at_rest(&built->vehicle);
    if (!built->vehicle.in_the_air && !settle(&built->ring, motion))
        *motion = at_rest(&built->vehicle);
    set_moving(built, motion);
    *(nx_real *)nx_port_value(assembly, built->contact, "impact_speed") = 0;
    *(nx_world *)nx_port_value(assembly, built->contact, "world") = (nx_world){.episode = episode};
    return nx_fix_initial_world(&built->ring, error);
}
