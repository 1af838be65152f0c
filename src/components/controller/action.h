// From an action of <nexus/task.h> to motor commands, by the vehicle's authored values. It runs in every tick.
#ifndef NX_COMPONENTS_CONTROLLER_ACTION_H
#define NX_COMPONENTS_CONTROLLER_ACTION_H

#include "mixer.h"

#include <nexus/task.h>

typedef struct nx_actor {
    nx_action_kind kind;
    size_t actions;
    float gravity;                                   // m/s^2
    float rate_gain[3];                              // 1/s
    float most_yaw;                                  // rad/s^2
    float hover[NX_MAX_ROTORS], span[NX_MAX_ROTORS]; // each rotor's command at action 0, and what 1 adds
    nx_mixer mixer;                                  // whose `channels` is the length of the controls
} nx_actor;

// A NaN would be flown as a zero, so it ends the world.
NX_INLINE void nx_check_action(const nx_actor *actor, const nx_real *action, nx_world *world) {
    nx_mask sound = nx_equal(action[0], action[0]);
    for (size_t i = 1; i < actor->actions; i++)
        sound = nx_and(sound, nx_equal(action[i], action[i]));
    nx_end_world(world, nx_not(sound), NX_DIVERGED);
}

// It clips the action itself.
NX_INLINE void nx_act(const nx_actor *actor, const nx_real *action, const nx_pose_twist *estimate, nx_real *controls) {
    if (actor->kind == NX_ACTION_MOTORS) {
        for (size_t i = 0; i < actor->actions; i++)
            controls[actor->mixer.rows[i].channel] =
                nx_fma(nx_clip_action(action[i]), nx_lit(actor->span[i]), nx_lit(actor->hover[i]));
        return;
    }
    nx_vec3 rate = nx_transposed_times(nx_rotation(estimate->orientation), estimate->angular_velocity);
    nx_vec3 wanted = nx_vec(nx_clip_action(action[1]) * nx_lit(NX_TOP_TILT_RATE),
                            nx_clip_action(action[2]) * nx_lit(NX_TOP_TILT_RATE),
                            nx_clip_action(action[3]) * nx_lit(NX_TOP_YAW_RATE));
    nx_vec3 turn = nx_each_times(nx_sub(wanted, rate), nx_vec_lit(actor->rate_gain));
    turn.z = nx_clamp_size(turn.z, nx_lit(actor->most_yaw));
    nx_real gravity = nx_lit(actor->gravity);
    nx_mix(&actor->mixer, nx_fma(nx_clip_action(action[0]), gravity, gravity), turn, controls);
}

#if NX_HOST
nx_status nx_build_actor(nx_actor *actor, nx_action_kind kind, const nx_build *build);
#endif

#endif
