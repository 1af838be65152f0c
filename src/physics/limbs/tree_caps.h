// Drives with a cap. One that was short of its cap in the last substep is part of the kick, as a drive with none is:
// the solver's iterations could not hold a chain of stiff ones. One that was at its cap is a row. Where a drive in the
// kick turns out to have passed its cap, it becomes a row too, and the substep's kick and solve are *retried*.
#ifndef NX_PHYSICS_LIMBS_TREE_CAPS_H
#define NX_PHYSICS_LIMBS_TREE_CAPS_H

#include "physics/limbs/tree.h"

// A drive's effort at the end of the substep, without its cap, is `at_rest` less `slope` times the speed.
typedef struct nx_pull {
    nx_real at_rest, slope;
} nx_pull;

NX_INLINE nx_pull nx_pull_of(const nx_tree *tree, size_t joint, nx_drive drive) {
    return (nx_pull){nx_fma(drive.stiffness, drive.target - tree->joint[joint]->q, drive.damping * drive.target_speed),
                     nx_fma(drive.stiffness, nx_lit(tree->substep), drive.damping)};
}

NX_INLINE nx_real nx_pull_at(nx_pull pull, nx_real speed) { return nx_fma(-pull.slope, speed, pull.at_rest); }

// Each has no gains while the drive is in the other.
NX_INLINE nx_drive nx_drive_in_kick(const nx_tree *tree, size_t joint) {
    return nx_scale_gains(tree->bounds[joint]->drive, tree->cap[joint]->in_kick);
}

NX_INLINE nx_drive nx_drive_in_row(const nx_tree *tree, size_t joint) {
    nx_drive drive = tree->bounds[joint]->drive;
    return tree->cap[joint] ? nx_scale_gains(drive, nx_lit(1) - tree->cap[joint]->in_kick) : drive;
}

NX_INLINE nx_mask nx_passes_cap(const nx_tree *tree, size_t joint, nx_drive drive, nx_real speed) {
    return nx_less(tree->bounds[joint]->most_effort, nx_abs(nx_pull_at(nx_pull_of(tree, joint, drive), speed)));
}

NX_INLINE nx_mask nx_is_overloaded(const nx_tree *tree, size_t joint) {
    return nx_passes_cap(tree, joint, nx_drive_in_kick(tree, joint), nx_kicked(tree, tree->freedom_plans[joint].speed));
}

// By the speeds as they stand.
NX_INLINE nx_mask nx_needs_retry(const nx_tree *tree) {
    nx_mask needs = nx_is_zero(nx_int_lit(1));
    for (size_t j = 0; j < tree->freedoms; j++)
        if (tree->cap[j])
            needs = nx_or(needs, nx_is_overloaded(tree, j));
    return needs;
}

// `speed` is the one that the freedom's row came to.
NX_INLINE nx_real nx_strain_of_row(const nx_tree *tree, size_t joint, nx_real speed) {
    return nx_select(nx_passes_cap(tree, joint, nx_drive_in_row(tree, joint), speed), nx_lit(1), nx_lit(0));
}

#endif
