// Puts the base limb where its task starts an episode.
#include "physics/rigid/motion.h"

#include <nexus/task.h>

typedef struct placing {
    const nx_start *start;
    nx_motion *motion;
    size_t rotors;
    nx_spin *spin[NX_MAX_ROTORS];
    float hover_speed[NX_MAX_ROTORS];
} placing;

NX_KERNEL(place_at_start, placing) {
    nx_quat q = self->start->attitude;
    nx_real to_unit = nx_lit(1) / nx_sqrt(nx_add_dot(q.w * q.w, nx_quat_vector(q), nx_quat_vector(q)));
    nx_motion *motion = self->motion;
    motion->position = self->start->position;
    motion->velocity = self->start->velocity;
    motion->position_low = motion->rate = nx_vec_zero();
    nx_follow_attitude(motion, (nx_quat){q.x * to_unit, q.y * to_unit, q.z * to_unit, q.w * to_unit});
    for (size_t i = 0; i < self->rotors; i++)
        self->spin[i]->speed = self->spin[i]->absolute_speed = nx_lit(self->hover_speed[i]);
}

#if NX_HOST
#include <math.h>

// Each rotor gives the same share of its reachable thrust.
static nx_status build_placing(void *instance, const nx_build *build) {
    placing *self = instance;
    const nx_vehicle *vehicle = build->vehicle;
    double share = fmin(vehicle->mass * nx_gravity_size(build->scene) / nx_total_lift(vehicle), 1);
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        self->hover_speed[i] = (float)(vehicle->rotors[i].reachable_speed * sqrt(share));
    return NX_OK;
}

static const nx_port ports[] = {
    {NX_INPUT(placing, start, nx_start_type)},
    {NX_UPDATE(placing, motion, nx_motion_type)},
    {NX_LIST(placing, spin, nx_spin_type, rotors), .updates = true},
};
static const nx_stage stages[] = {{.name = "place", .kernel = &place_at_start, .phase = NX_RESET}};
const nx_component nx_placing_part = {.name = "start",
                                      .role = NX_ROLE_TASK,
                                      .size = sizeof(placing),
                                      NX_TABLE(port, ports),
                                      NX_TABLE(stage, stages),
                                      .build = build_placing};
#endif
