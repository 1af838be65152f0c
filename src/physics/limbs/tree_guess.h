// Guessing how each freedom's row will act: as it did in the last substep. The row either *holds* its freedom at one
// speed, by a limit or by friction, or gives an effort that is linear in the speed. The kick can take in both, in time
// linear in the limbs. If its result bears out every guess, that is the exact solution, and the solver has no work.
#ifndef NX_PHYSICS_LIMBS_TREE_GUESS_H
#define NX_PHYSICS_LIMBS_TREE_GUESS_H

#include "physics/limbs/row_laws.h"

#define NX_CREEP 1e-4f // rad/s or m/s: what rounding gives a freedom that is held

typedef struct nx_row_guess {
    nx_real effort, slope; // at the speed that it has, and how fast that falls with the speed
    nx_pull pull;
    nx_real side;     // of the cap that the drive is at, as 1 or -1; else 0
    nx_real friction; // what sliding takes off
    nx_speed_range range;
    nx_int holds;
    nx_real held_speed;
} nx_row_guess;

// Where the last solve gave some row an impulse, or would give one. An acceleration drive needs the solver's inertias.
NX_INLINE nx_mask nx_is_worth_a_guess(const nx_tree *tree) {
    nx_real acting = nx_lit(0), accelerating = nx_lit(0);
    const nx_real *impulse = tree->impulses;
    size_t count = nx_has_mixed_rows(tree) ? 0 : tree->freedoms;
    for (size_t j = 0; j < count; j++) {
        const nx_bounds *bounds = tree->bounds[j];
        if (!bounds)
            continue;
        acting = acting + (nx_abs(*impulse++) + nx_steady_action(tree, j));
        accelerating = accelerating + bounds->accelerates;
    }
    return nx_and(nx_and(nx_less(nx_lit(0), acting), nx_equal(accelerating, nx_lit(0))), nx_not(nx_may_touch(tree)));
}

NX_INLINE nx_real nx_with_sign_of(nx_real size, nx_real sign) {
    return nx_select(nx_less(sign, nx_lit(0)), -size, size);
}

NX_INLINE nx_real nx_side_of_cap(const nx_bounds *bounds, nx_real pull) {
    return nx_select(nx_less(bounds->most_effort, nx_abs(pull)), nx_with_sign_of(nx_lit(1), pull), nx_lit(0));
}

// The solver's iterations leave a long chain trembling, so a row that bore a load counts as held at a looser speed.
// `load` is the last effort of its limits and friction.
NX_INLINE void nx_guess_hold(nx_row_guess *guess, nx_real friction, nx_real speed, nx_real load, nx_real doubt) {
    const nx_real loose = nx_lit(1), tight = nx_lit(NX_CREEP), bearing = friction + doubt;
    nx_mask at_low = nx_less(speed - guess->range.low, nx_select(nx_less(bearing, load), loose, tight));
    nx_mask at_high = nx_less(guess->range.high - speed, nx_select(nx_less(bearing, -load), loose, tight));
    nx_real slow = nx_select(nx_less(nx_abs(load) + doubt, friction * nx_lit(0.95f)), loose, tight);
    nx_mask stuck = nx_and(nx_less(nx_lit(0), friction), nx_less(nx_abs(speed), slow));
    guess->holds = nx_flag(nx_or(stuck, nx_or(at_low, at_high)));
    guess->held_speed = nx_select(at_high, guess->range.high, nx_select(at_low, guess->range.low, nx_lit(0)));
}

NX_INLINE nx_row_guess nx_guess_row(const nx_tree *tree, size_t joint, nx_real last_impulse) {
    const nx_bounds *bounds = tree->bounds[joint];
    const nx_real zero = nx_lit(0), firm = nx_lit(1e12f); // the slope of a hold
    nx_real speed = tree->speeds[tree->freedom_plans[joint].speed].value,
            last = last_impulse * nx_lit(1 / tree->substep);
    nx_row_guess guess;
    guess.range = nx_range_of_freedom(tree, joint);
    guess.pull = nx_pull_of(tree, joint, nx_drive_in_row(tree, joint));
    guess.friction = nx_with_sign_of(bounds->friction, speed);
    nx_real pull = nx_pull_at(guess.pull, speed), drive = nx_clamp_size(pull, bounds->most_effort);
    nx_guess_hold(&guess, bounds->friction, speed, last - drive, nx_abs(drive) * nx_lit(0.05f));
    guess.side = nx_side_of_cap(bounds, pull);
    nx_mask yields = nx_equal(guess.side, zero), holds = nx_not(nx_is_zero(guess.holds));
    guess.effort = nx_select(holds, firm * (guess.held_speed - speed), nx_select(yields, pull, drive) - guess.friction);
    guess.slope = nx_select(holds, firm, nx_select(yields, guess.pull.slope, zero));
    return guess;
}

// `speed` is the one that the kick gave, and `effort` what a hold would take. The guess's effort becomes the row's.
NX_INLINE nx_mask nx_bears_out(const nx_bounds *bounds, nx_row_guess *guess, nx_real speed, nx_real effort) {
    const nx_real creep = nx_lit(NX_CREEP);
    nx_real pull = nx_pull_at(guess->pull, speed), drive = nx_clamp_size(pull, bounds->most_effort);
    nx_mask same_law = nx_and(nx_equal(nx_side_of_cap(bounds, pull), guess->side),
                              nx_equal(nx_with_sign_of(bounds->friction, speed), guess->friction));
    nx_mask within = nx_and(nx_at_most(guess->range.low, speed), nx_at_most(speed, guess->range.high));
    // A limit bears any load toward it, and friction the rest.
    nx_real held = guess->held_speed, rest = effort - drive;
    nx_mask borne_up =
        nx_or(nx_at_most(guess->range.high, held), nx_at_most(nx_with_sign_of(-bounds->friction, held + creep), rest));
    nx_mask borne_down =
        nx_or(nx_at_most(held, guess->range.low), nx_at_most(rest, nx_with_sign_of(bounds->friction, creep - held)));
    nx_mask moves = nx_is_zero(guess->holds);
    guess->effort = nx_select(moves, drive - guess->friction, effort);
    return nx_or(nx_and(moves, nx_and(same_law, within)), nx_and(nx_not(moves), nx_and(borne_up, borne_down)));
}

#endif
