// The rows that joints give the trees' solver: limits, friction, capped drives, mimic joints and tethers.
#ifndef NX_PHYSICS_LIMBS_TREE_ROWS_H
#define NX_PHYSICS_LIMBS_TREE_ROWS_H

#include "physics/limbs/row_laws.h"

// One combination of speeds, and the impulse along it.
typedef struct nx_row {
    nx_real *shares; // of a unit impulse, by speed; only those on the path hold values
    const nx_path *path;
    nx_real speed;         // before any impulse
    nx_real give, inertia; // the speed that a unit impulse adds, and its inverse
    nx_speed_range range;
    nx_real impulse, reached; // the second is the speed that it last came to
    // A freedom's own row only. The first three are changes of speed: by friction, the drive at rest, and its cap.
    bool of_freedom;
    size_t joint;
    nx_real friction, pull, most_pull, yield;
} nx_row;

typedef struct nx_solver {
    const nx_tree *tree;
    nx_real shares[NX_MAX_FREEDOMS]; // of every impulse so far
    nx_spatial twists[NX_MAX_LIMBS]; // before any; found only for tethers and touches
    size_t row_count;
    nx_row *rows;
    nx_real *pool; // their shares
} nx_solver;

// Adds the shares of an impulse on a limb, and of those along its joint's freedoms unless `along` is null.
NX_OUTLINED void nx_add_shares(const nx_tree *tree, size_t limb, const nx_spatial *on_limb, const nx_real *along,
                               nx_real *shares) {
    nx_real own[NX_MAX_FREEDOMS];
    nx_spatial impulse = *on_limb;
    const nx_limb_plan *plan = &tree->plans[limb];
    for (; plan->kind != NX_FLOATING; limb = plan->parent, plan = &tree->plans[limb], along = NULL) {
        for (size_t k = plan->count; k-- > 0;) {
            nx_real share = nx_take_share(plan, &tree->pivots[plan->first + k], along ? along[k] : nx_lit(0), &impulse);
            shares[plan->first + k] = shares[plan->first + k] + share;
        }
        impulse = nx_impulse_from(impulse, tree->offsets[limb]);
    }
    nx_share_at_root(tree, limb, impulse, own);
#pragma GCC unroll 6
    for (size_t k = 0; k < 6; k++)
        shares[plan->first + k] = shares[plan->first + k] + own[plan->first + k];
}

// sum + the speed that `shares` give along a row.
NX_INLINE nx_real nx_add_speed(const nx_tree *tree, nx_real sum, const nx_row *row, const nx_real *shares) {
    for (const uint8_t *i = row->path->at, *end = i + row->path->count; i < end; i++)
        sum = nx_fma(row->shares[*i] * tree->pivots[*i].inverse, shares[*i], sum);
    return sum;
}

NX_INLINE void nx_push_row(nx_solver *solver, const nx_row *row, nx_real impulse) {
    for (const uint8_t *i = row->path->at, *end = i + row->path->count; i < end; i++)
        solver->shares[*i] = nx_fma(row->shares[*i], impulse, solver->shares[*i]);
}

NX_INLINE nx_row *nx_open_row(nx_solver *solver, const nx_path *path) {
    const nx_tree *tree = solver->tree;
    nx_row *row = &solver->rows[solver->row_count];
    row->shares = solver->pool + solver->row_count * tree->speed_count;
    row->path = path;
    row->speed = nx_lit(0);
    row->impulse = tree->again ? nx_lit(0) : tree->impulses[solver->row_count];
    solver->row_count++;
    row->of_freedom = false;
    for (size_t i = 0; i < path->count; i++)
        row->shares[path->at[i]] = nx_lit(0);
    return row;
}

NX_INLINE void nx_add_joint_to_row(const nx_tree *tree, nx_row *row, size_t limb, const nx_real *along) {
    nx_spatial none = nx_spatial_zero();
    nx_add_shares(tree, limb, &none, along, row->shares);
    for (size_t k = 0; k < tree->plans[limb].count; k++)
        row->speed = nx_fma(along[k], nx_kicked(tree, tree->plans[limb].first + k), row->speed);
}

NX_OUTLINED void nx_close_row(nx_solver *solver, nx_row *row) {
    row->give = nx_add_speed(solver->tree, nx_lit(1e-20f), row, row->shares);
    row->inertia = nx_lit(1) / row->give;
    nx_push_row(solver, row, row->impulse);
}

// The drive's effort is that at the end of the substep.
NX_INLINE void nx_add_freedom_row(nx_solver *solver, size_t limb, size_t k) {
    const nx_tree *tree = solver->tree;
    size_t joint = tree->plans[limb].joint + k;
    const nx_bounds *bounds = tree->bounds[joint];
    nx_real along[3] = {nx_lit(k == 0), nx_lit(k == 1), nx_lit(k == 2)}, dt = nx_lit(tree->substep);
    nx_row *row = nx_open_row(solver, &tree->paths[limb]);
    nx_add_joint_to_row(tree, row, limb, along);
    nx_close_row(solver, row);
    nx_pull pull = nx_pull_of(tree, joint, nx_drive_in_row(tree, joint));
    nx_real step = row->give * dt, gain = nx_select(nx_less(nx_lit(0), bounds->accelerates), dt, step);
    row->range = nx_range_of_freedom(tree, joint);
    if (tree->again && tree->plans[limb].kind == NX_REVOLUTE) {
        // A blow would slam a light limb into its limit within the substep, along an arc that no sweep follows.
        nx_real fastest =
            nx_select(nx_less(bounds->high - bounds->low, nx_lit(7)), nx_lit(0.25f / tree->substep), nx_lit(NX_FAR));
        row->range = (nx_speed_range){nx_clamp_size(row->range.low, fastest), nx_clamp_size(row->range.high, fastest)};
    }
    row->of_freedom = !tree->again; // friction and the drive act once
    row->joint = joint;
    row->friction = bounds->friction * step;
    row->pull = pull.at_rest * gain;
    row->most_pull = bounds->most_effort * step;
    row->yield = nx_lit(1) / nx_fma(pull.slope, gain, nx_lit(1));
}

NX_INLINE void nx_add_mimic_row(nx_solver *solver, size_t limb) {
    const nx_tree *tree = solver->tree;
    const nx_limb_plan *plan = &tree->plans[limb];
    nx_mimic mimic = *tree->mimic[plan->joint];
    nx_real own[3] = {nx_lit(1)}, leader[3] = {-mimic.ratio};
    nx_row *row = nx_open_row(solver, &tree->mimic_paths[limb]);
    nx_add_joint_to_row(tree, row, limb, own);
    nx_add_joint_to_row(tree, row, plan->leader, leader);
    nx_close_row(solver, row);
    nx_real wanted = nx_fma(mimic.ratio, tree->joint[tree->plans[plan->leader].joint]->q, mimic.offset);
    nx_real speed = nx_clamp_size((wanted - tree->joint[plan->joint]->q) * nx_lit(0.2f / tree->substep), nx_lit(1));
    row->range = (nx_speed_range){speed, speed};
}

// The joint's axis on physics:body1 leans by `angle` from that on physics:body0, toward (u, v) on that one's next two
// axes. The limit is the ellipse where angle * size is 1.
NX_OUTLINED void nx_add_cone_row(nx_solver *solver, size_t limb) {
    const nx_tree *tree = solver->tree;
    const nx_limb_plan *plan = &tree->plans[limb];
    nx_cone cone = *tree->cone[plan->ball];
    nx_quat turn = *tree->turn[plan->ball];
    nx_real parts[3] = {turn.x, turn.y, turn.z};
    const int order[3] = {plan->axis, (plan->axis + 1) % 3, (plan->axis + 2) % 3};
    nx_mat3 axes =
        nx_rotation((nx_quat){parts[order[0]], parts[order[1]], parts[order[2]], turn.w * nx_lit(plan->sign)});
    nx_real cosine = axes.x.x, u = axes.y.x + nx_lit(1e-9f), v = axes.z.x;
    nx_real sine = nx_sqrt(nx_fma(u, u, nx_fma(v, v, nx_lit(1e-20f)))), angle = nx_atan2(sine, cosine);
    u = u / sine, v = v / sine;
    nx_real first = cone.first * cone.first, second = cone.second * cone.second;
    nx_real size = nx_sqrt(nx_fma(first, u * u, nx_fma(second, v * v, nx_lit(1e-12f))));
    // How fast that product grows with a lean outward, and with one round the cone.
    nx_real round = u * v * (second - first) * angle / (size * nx_max(sine, nx_lit(1e-3f)));
    nx_real scale = nx_lit(1) / nx_sqrt(nx_fma(size, size, round * round));
    nx_vec3 about = nx_add_scaled(nx_scale(nx_vec(nx_lit(0), -v, u), size * scale),
                                  nx_vec(sine, -cosine * u, -cosine * v), round * scale);
    if (plan->sign > 0)
        about = nx_transposed_times(axes, about);
    nx_real along[3];
    along[order[0]] = about.x, along[order[1]] = about.y, along[order[2]] = about.z;
    nx_row *row = nx_open_row(solver, &tree->paths[limb]);
    nx_add_joint_to_row(tree, row, limb, along);
    nx_close_row(solver, row);
    row->range = (nx_speed_range){nx_lit(-NX_FAR), nx_closing_speed(tree, nx_fma(-angle, size, nx_lit(1)) * scale)};
}

NX_INLINE void nx_add_tether_row(nx_solver *solver, size_t index) {
    const nx_tree *tree = solver->tree;
    const nx_tether_plan *plan = &tree->tether_plans[index].ends;
    nx_tether_line line = nx_line_of_tether(plan, tree->motion, tree->mass);
    nx_row *row = nx_open_row(solver, &tree->tether_plans[index].path);
    for (int end = 0; end < 2; end++) {
        size_t limb = plan->limbs[end];
        if (limb == NX_THE_WORLD)
            continue;
        nx_vec3 arm = tree->plans[limb].kind == NX_FLOATING ? line.arms[end]
                                                            : nx_from_anchor(tree, limb, nx_vec_lit(plan->points[end]));
        nx_vec3 pull = nx_scale(line.direction, nx_lit(end ? 1 : -1));
        nx_spatial impulse = {nx_cross(arm, pull), pull};
        nx_add_shares(tree, limb, &impulse, NULL, row->shares);
        row->speed = row->speed + nx_spatial_dot(impulse, solver->twists[limb]);
    }
    nx_close_row(solver, row);
    row->range = nx_range_between(tree, line.length, tree->span[index]->shortest, tree->span[index]->longest);
}

// Makes every row, and applies the impulse that it starts from. Tethers need the twists.
NX_OUTLINED void nx_add_rows(nx_solver *solver) {
    const nx_tree *tree = solver->tree;
    solver->row_count = 0;
    for (size_t i = 0; i < tree->speed_count; i++)
        solver->shares[i] = nx_lit(0);
    for (size_t i = 0; i < tree->tethers; i++)
        nx_add_tether_row(solver, i);
    for (size_t i = 0; i < tree->limbs; i++) {
        const nx_limb_plan *plan = &tree->plans[i];
        if (plan->leader)
            nx_add_mimic_row(solver, i);
        if (plan->kind == NX_SPHERICAL && tree->cone[plan->ball])
            nx_add_cone_row(solver, i);
        for (size_t k = 0; k < plan->count && plan->kind != NX_FLOATING; k++)
            if (tree->bounds[plan->joint + k])
                nx_add_freedom_row(solver, i, k);
    }
}

NX_INLINE nx_real nx_after_friction(const nx_row *row, nx_real speed) {
    return speed - nx_clamp_size(speed, row->friction);
}

// Gives each row in turn the impulse that is right for it, if the others stay as they are.
NX_OUTLINED void nx_relax_rows(nx_solver *solver) {
    for (nx_row *row = solver->rows; row < solver->rows + solver->row_count; row++) {
        nx_real alone = nx_add_speed(solver->tree, nx_fma(-row->give, row->impulse, row->speed), row, solver->shares);
        nx_real speed = alone;
        if (row->of_freedom)
            speed = nx_clamp(nx_after_friction(row, alone + row->pull) * row->yield,
                             nx_after_friction(row, alone - row->most_pull),
                             nx_after_friction(row, alone + row->most_pull));
        row->reached = nx_clamp(speed, row->range.low, row->range.high);
        nx_real impulse = (row->reached - alone) * row->inertia;
        nx_push_row(solver, row, impulse - row->impulse);
        row->impulse = impulse;
    }
}

// Turns every share into a change of speed, in place.
NX_INLINE void nx_spread(const nx_tree *self, nx_real *shares) {
    nx_spatial twists[NX_MAX_LIMBS];
    for (size_t i = 0; i < self->limbs; i++)
        twists[i] = self->plans[i].kind == NX_FLOATING
                        ? nx_move_root(self, i, shares, shares)
                        : nx_pass_down(self, i, twists[self->plans[i].parent], shares, shares);
}

// Changes the speeds.
NX_OUTLINED void nx_apply_impulses(nx_solver *solver) {
    const nx_tree *tree = solver->tree;
    nx_spread(tree, solver->shares);
    for (size_t i = 0; i < tree->speed_count; i++)
        tree->speeds[i].change = tree->speeds[i].change + solver->shares[i];
    for (size_t i = 0; i < solver->row_count && !tree->again; i++) {
        const nx_row *row = &solver->rows[i];
        tree->impulses[i] = nx_carried_by_row(tree->impulses[i], row->impulse);
        if (row->of_freedom && tree->cap[row->joint])
            tree->cap[row->joint]->strained = nx_strain_of_row(tree, row->joint, row->reached);
    }
}

#endif
