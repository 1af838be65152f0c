// What the trees' solver and the kick's guess both know of the joints' rows.
#ifndef NX_PHYSICS_LIMBS_ROW_LAWS_H
#define NX_PHYSICS_LIMBS_ROW_LAWS_H

#include "physics/limbs/tree_caps.h"

typedef struct nx_speed_range {
    nx_real low, high;
} nx_speed_range;

// The fastest that a gap may close: all of it in this substep. An overlap opens by a fifth, at up to 1 m/s or rad/s.
NX_INLINE nx_real nx_closing_speed(const nx_tree *tree, nx_real gap) {
    nx_real all = gap * nx_lit(1 / tree->substep);
    return nx_max(nx_max(all, all * nx_lit(0.2f)), nx_lit(-1));
}

NX_INLINE nx_speed_range nx_range_between(const nx_tree *tree, nx_real place, nx_real low, nx_real high) {
    return (nx_speed_range){-nx_closing_speed(tree, place - low), nx_closing_speed(tree, high - place)};
}

NX_INLINE nx_speed_range nx_range_of_freedom(const nx_tree *tree, size_t joint) {
    const nx_bounds *bounds = tree->bounds[joint];
    nx_speed_range range = nx_range_between(tree, tree->joint[joint]->q, bounds->low, bounds->high);
    return (nx_speed_range){nx_clamp_size(range.low, bounds->top_speed), nx_clamp_size(range.high, bounds->top_speed)};
}

// A steady impulse is carried into the next substep whole, and a blow only in part: the iterations could not take all
// of it back.
NX_INLINE nx_real nx_carried_by_row(nx_real last, nx_real impulse) {
    impulse = impulse * nx_lit(0.999f); // so that contradictory bounds do not wind up
    return nx_clamp_size(impulse, nx_fma(nx_abs(last), nx_lit(2), nx_abs(impulse) * nx_lit(0.1f)));
}

// Tethers, mimic joints and cones, which are solved in every substep.
NX_INLINE bool nx_has_mixed_rows(const nx_tree *tree) {
    bool has = tree->row_count > tree->freedoms + tree->balls;
    for (size_t i = 0; i < tree->balls; i++)
        has |= tree->cone[i] != NULL;
    return has;
}

NX_INLINE nx_mask nx_may_touch(const nx_tree *tree) {
    nx_int near = nx_int_lit(0);
    for (size_t i = 0; i < tree->touchers; i++)
        near = nx_int_or(near, *tree->near[i]);
    return nx_not(nx_is_zero(near));
}

// Positive for friction or a drive, which act at any speed.
NX_INLINE nx_real nx_steady_action(const nx_tree *tree, size_t joint) {
    nx_drive drive = nx_drive_in_row(tree, joint);
    return tree->bounds[joint]->friction + drive.stiffness + drive.damping;
}

#endif
