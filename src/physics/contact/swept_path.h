// Asking a search about a limb's path through a substep.
#ifndef NX_PHYSICS_CONTACT_SWEPT_PATH_H
#define NX_PHYSICS_CONTACT_SWEPT_PATH_H

#include "physics/contact/ground.h"
#include "physics/obstacles/searches.h"

#include "physics/obstacles/walk/questions.inc"

NX_INLINE void nx_ask_about_path(nx_real *asked, const nx_motion *motion, float substep) {
    nx_put_vector(asked, motion->position);
    nx_put_vector(asked + ASKED_LOW, motion->position_low);
    nx_put_vector(asked + ASKED_ROTATION, motion->rotation.x);
    nx_put_vector(asked + ASKED_ROTATION + 3, motion->rotation.y);
    nx_put_vector(asked + ASKED_ROTATION + 6, motion->rotation.z);
    nx_put_vector(asked + ASKED_TRAVEL, nx_scale(motion->velocity, nx_lit(substep)));
    nx_put_vector(asked + ASKED_TURN, nx_scale(motion->rate, nx_lit(substep)));
}

// Whether what lies within `reach` of a limb's centre of mass may meet an obstacle in this substep.
NX_INLINE nx_mask nx_nears_obstacle(const nx_motion *motion, nx_real clearance, nx_real reach, float substep) {
    nx_real farthest = nx_fma(nx_rough_length(motion->velocity), nx_lit(substep), reach + nx_lit(0.002f));
    return nx_less(clearance, farthest);
}

#endif
