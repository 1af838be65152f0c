#include "action.h"

#include <math.h>

// As quick as the rotors' lag and authority allow. The rotors' kick must not carry the yaw loop.
static void choose_rate_gains(nx_actor *actor, double tick) {
    const nx_mixer *mixer = &actor->mixer;
    double delay = mixer->hover.lag + tick, kick = mixer->hover.yaw_kick;
    double gain = fmin(fmin(0.6 / delay, 3 * sqrt((double)fminf(mixer->authority[0], mixer->authority[1]))), 30);
    double kick_share = kick < 0 ? 0.3 : fmin(0.3 * delay / tick, 1);
    actor->rate_gain[0] = actor->rate_gain[1] = (float)gain;
    actor->rate_gain[2] = (float)fmin(gain / 3, kick_share / fabs(kick));
    actor->most_yaw = 0.3f * mixer->authority[2];
}

nx_status nx_build_actor(nx_actor *actor, nx_action_kind kind, const nx_build *build) {
    NX_TRY(nx_build_mixer(&actor->mixer, build));
    actor->kind = kind;
    actor->actions = nx_action_count(kind, build->vehicle);
    actor->gravity = (float)nx_gravity_size(build->scene);
    choose_rate_gains(actor, build->tick);
    float commands[NX_MAX_CHANNELS];
    nx_mix(&actor->mixer, actor->gravity, nx_vec_zero(), commands);
    for (size_t i = 0; i < actor->mixer.rotors; i++) {
        actor->hover[i] = commands[actor->mixer.rows[i].channel];
        actor->span[i] = fmaxf(fminf(actor->hover[i], 1 - actor->hover[i]), 0.1f);
    }
    return NX_OK;
}
