// The trees' impulses, between the kick and the drift: the joints' rows and the limbs' touches, relaxed together.
#include "physics/limbs/tree_rows.h"

enum { ITERATIONS = 6 };

// One touch's three rows. Its impulse is for each kilogram of its tree.
typedef struct touch_rows {
    nx_vec3 arm; // from the limb's anchor
    nx_mat3 axes;
    nx_spatial response[3]; // of the limb's twist
    nx_row_law law;
    nx_real normal_step, friction_step;
    nx_vec3 impulse;
} touch_rows;

typedef struct toucher {
    size_t limb;
    nx_real mass;       // of its tree
    nx_spatial applied; // of its touches' impulses, what has passed up the tree
    touch_rows *slots;
} toucher;

// sum + the change of a limb's twist that some shares give.
NX_OUTLINED void add_twist(const nx_tree *self, size_t limb, const nx_real *shares, nx_spatial *sum) {
    size_t path[NX_MAX_LIMBS], depth = 0;
    nx_real changes[NX_MAX_FREEDOMS];
    for (; self->plans[limb].kind != NX_FLOATING; limb = self->plans[limb].parent)
        path[depth++] = limb;
    nx_spatial twist = nx_move_root(self, limb, shares, changes);
    while (depth > 0)
        twist = nx_pass_down(self, path[--depth], twist, shares, changes);
    *sum = nx_spatial_add(*sum, twist);
}

// The twist that each of the six unit impulses gives the limb, for each kilogram.
NX_INLINE void find_compliance(const nx_tree *self, const toucher *limb, nx_spatial compliance[6]) {
    for (int axis = 0; axis < 6; axis++) {
        nx_real unit[6], shares[NX_MAX_FREEDOMS];
        for (int k = 0; k < 6; k++)
            unit[k] = k == axis ? limb->mass : nx_lit(0);
        for (size_t i = 0; i < self->speed_count; i++)
            shares[i] = nx_lit(0);
        nx_spatial impulse = nx_spatial_of(unit);
        compliance[axis] = nx_spatial_zero();
        nx_add_shares(self, limb->limb, &impulse, NULL, shares);
        add_twist(self, limb->limb, shares, &compliance[axis]);
    }
}

NX_INLINE nx_vec3 velocity_along_rows(const touch_rows *slot, nx_spatial twist) {
    return nx_times(slot->axes, nx_twist_at(twist, slot->arm).linear);
}

NX_INLINE void make_touch_rows(const nx_solver *solver, size_t limb, const nx_spatial compliance[6], nx_touch touch,
                               touch_rows *slot) {
    const nx_tree *self = solver->tree;
    slot->arm = nx_from_anchor(self, limb, nx_add(self->mass[limb]->centre, touch.arm));
    slot->axes = nx_touch_axes(touch.normal);
    const nx_vec3 axes[3] = {slot->axes.x, slot->axes.y, slot->axes.z};
    nx_real give[3];
    for (int row = 0; row < 3; row++) {
        nx_spatial impulse = {nx_cross(slot->arm, axes[row]), axes[row]}, response = nx_spatial_zero();
        nx_real parts[6];
        nx_spatial_store(parts, impulse);
        for (int k = 0; k < 6; k++)
            response = nx_spatial_add_scaled(response, compliance[k], parts[k]);
        slot->response[row] = response;
        give[row] = nx_spatial_dot(impulse, response);
    }
    slot->law = nx_touch_law(&self->law, self->law.plain, touch, velocity_along_rows(slot, solver->twists[limb]));
    slot->normal_step = nx_lit(1) / (give[2] + slot->law.softness);
    slot->friction_step = nx_lit(1) / nx_max(give[0], give[1]);
}

// Passes up the tree what the limb's touches have added since the last time.
NX_OUTLINED void pass_touches_up(nx_solver *solver, toucher *limb) {
    nx_spatial whole = nx_spatial_zero();
    for (const touch_rows *slot = limb->slots; slot < limb->slots + solver->tree->law.touch_count; slot++) {
        nx_vec3 impulse = nx_transposed_times(slot->axes, slot->impulse);
        whole = (nx_spatial){nx_add_cross(whole.angular, slot->arm, impulse), nx_add(whole.linear, impulse)};
    }
    whole = (nx_spatial){nx_scale(whole.angular, limb->mass), nx_scale(whole.linear, limb->mass)};
    nx_spatial added = nx_spatial_add_scaled(whole, limb->applied, nx_lit(-1));
    limb->applied = whole;
    nx_add_shares(solver->tree, limb->limb, &added, NULL, solver->shares);
}

NX_INLINE nx_touch touch_of(const nx_tree *self, size_t index, size_t slot) {
    return nx_touch_if(nx_not(nx_is_zero(*self->near[index])), self->touches[index][slot]);
}

NX_INLINE void add_touches(nx_solver *solver, size_t index, toucher *limb) {
    const nx_tree *self = solver->tree;
    limb->limb = self->toucher_limbs[index];
    limb->mass = nx_lit(0);
    limb->applied = nx_spatial_zero();
    for (size_t i = 0; i < self->limbs; i++)
        if (self->plans[i].root == self->plans[limb->limb].root)
            limb->mass = limb->mass + self->mass[i]->mass;
    nx_spatial compliance[6];
    find_compliance(self, limb, compliance);
    nx_real impact = nx_lit(0);
    for (size_t k = 0; k < self->law.touch_count; k++) {
        touch_rows *slot = &limb->slots[k];
        make_touch_rows(solver, limb->limb, compliance, touch_of(self, index, k), slot);
        slot->impulse =
            nx_carried_impulse(&self->law, nx_times(slot->axes, self->pushes[index * self->law.touch_count + k]));
        impact = nx_max(slot->law.impact, impact);
    }
    nx_judge_impact(self->world, *self->crash_speed, impact, self->impact_speed);
    pass_touches_up(solver, limb);
}

NX_INLINE void relax_touches(nx_solver *solver, toucher *limb) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the count of touchers never changes
    touch_rows *end = limb->slots + solver->tree->law.touch_count;
    nx_spatial twist = solver->twists[limb->limb];
    add_twist(solver->tree, limb->limb, solver->shares, &twist);
    for (touch_rows *slot = limb->slots; slot < end; slot++) {
        nx_real excess = velocity_along_rows(slot, twist).z + nx_row_offset(slot->law, slot->impulse.z);
        nx_real push = nx_next_push(slot->impulse.z, excess, slot->normal_step);
        twist = nx_spatial_add_scaled(twist, slot->response[2], push - slot->impulse.z);
        slot->impulse.z = push;
    }
    for (touch_rows *slot = limb->slots; slot < end; slot++) {
        nx_vec3 slip = velocity_along_rows(slot, twist);
        nx_vec3 next = nx_next_friction(slot->law, slot->impulse, slip.x, slip.y, slot->friction_step);
        twist = nx_spatial_add_scaled(twist, slot->response[0], next.x - slot->impulse.x);
        twist = nx_spatial_add_scaled(twist, slot->response[1], next.y - slot->impulse.y);
        slot->impulse = next;
    }
    pass_touches_up(solver, limb);
}

NX_INLINE void report_touches(const nx_tree *self, size_t index, const toucher *limb) {
    for (size_t k = 0; k < self->law.touch_count; k++) {
        nx_vec3 impulse = nx_transposed_times(limb->slots[k].axes, limb->slots[k].impulse);
        self->pushes[index * self->law.touch_count + k] = impulse;
        nx_report_touch(self->contact[index], self->motion[limb->limb], touch_of(self, index, k),
                        nx_scale(impulse, limb->mass * nx_lit(self->tick_rate)));
    }
}

NX_INLINE nx_mask binds(const nx_tree *self, size_t joint, nx_real speed) {
    const nx_bounds *bounds = self->bounds[joint];
    nx_speed_range range = nx_range_of_freedom(self, joint);
    return nx_or(nx_less(nx_lit(0), bounds->friction + bounds->drive.stiffness + bounds->drive.damping),
                 nx_or(nx_less(speed, range.low), nx_less(range.high, speed)));
}

// Where no row binds, the kick's speeds stand, so a joint within its limits costs no solving.
NX_KERNEL(look_for_rows, nx_tree) {
    bool always = self->tethers > 0;
    nx_int touching = nx_int_lit(0);
    nx_mask bound = nx_not(nx_is_zero(touching));
    for (size_t i = 0; i < self->touchers; i++)
        touching = nx_int_or(touching, *self->near[i]);
    for (const nx_limb_plan *plan = self->plans; plan < self->plans + self->limbs; plan++) {
        always |= plan->leader || (plan->kind == NX_SPHERICAL && self->cone[plan->ball]);
        for (size_t k = 0; k < plan->count && plan->kind != NX_FLOATING; k++)
            if (self->bounds[plan->joint + k])
                bound = nx_or(bound, binds(self, plan->joint + k, nx_kicked(self, plan->first + k)));
    }
    *self->touching = touching;
    *self->constrained = nx_flag(always ? nx_is_zero(touching) : nx_and(bound, nx_is_zero(touching)));
}

NX_KERNEL(solve_rows, nx_tree) {
    nx_solver solver;
    solver.tree = self;
    if (self->tethers)
        nx_find_twists(&solver);
    nx_add_rows(&solver);
    for (int iteration = 0; iteration < (solver.row_count > 1 ? ITERATIONS : 1); iteration++)
        nx_relax_rows(&solver);
    nx_apply_impulses(&solver);
}

NX_KERNEL(solve_touches, nx_tree) {
    nx_solver solver;
    toucher limbs[NX_MAX_LIMBS];
    touch_rows slots[NX_MAX_LIMBS * NX_MAX_TOUCHES];
    solver.tree = self;
    nx_find_twists(&solver);
    nx_add_rows(&solver);
    for (size_t i = 0; i < self->touchers; i++) {
        limbs[i].slots = slots + i * self->law.touch_count;
        add_touches(&solver, i, &limbs[i]);
    }
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        nx_relax_rows(&solver);
        for (size_t i = 0; i < self->touchers; i++)
            relax_touches(&solver, &limbs[i]);
    }
    nx_apply_impulses(&solver);
    for (size_t i = 0; i < self->touchers; i++)
        report_touches(self, i, &limbs[i]);
}

#if NX_HOST
static const nx_port ports[] = {
    {NX_WORLD(nx_tree, world)},
    {NX_INPUT(nx_tree, crash_speed, nx_constant_type)},
    {NX_TREE_ARRAY(NX_UPDATE, speeds, speed_count)},
    {NX_TREE_ARRAY(NX_INPUT, pivots, speed_count)},
    {NX_TREE_ARRAY(NX_INPUT, offsets, limb_count)},
    {NX_STATE(nx_tree, impulses), .count = NX_MEMBER(nx_tree, row_count)},
    {NX_STATE(nx_tree, pushes), .count = NX_MEMBER(nx_tree, touch_count)},
    {NX_STATE(nx_tree, impact_speed)},
    {NX_OWN(nx_tree, constrained, NX_SCRATCH)},
    {NX_OWN(nx_tree, touching, NX_SCRATCH)},
    {NX_TREE_LIST(motion, nx_motion_type, limbs)},
    {NX_TREE_LIST(mass, nx_mass_properties_type, limbs)},
    {NX_TREE_LIST(freedom, nx_freedom_type, freedoms)},
    {NX_TREE_LIST(joint, nx_joint_state_type, freedoms), .optional = true},
    {NX_TREE_LIST(bounds, nx_bounds_type, freedoms), .optional = true},
    {NX_TREE_LIST(mimic, nx_mimic_type, freedoms), .optional = true},
    {NX_TREE_LIST(turn, nx_turn_type, balls)},
    {NX_TREE_LIST(cone, nx_cone_type, balls), .optional = true},
    {NX_TREE_LIST(span, nx_tether_span_type, tethers)},
    {NX_TREE_LIST(near, nx_near_type, touchers)},
    {NX_TREE_LIST(touches, nx_touch_type, touchers)},
    {NX_TREE_LIST(contact, nx_contact_type, touchers), .updates = true},
};
static const nx_stage stages[] = {{.name = "look", .kernel = &look_for_rows},
                                  {.name = "constrain", .kernel = &solve_rows, .when = "constrained"},
                                  {.name = "touch", .kernel = &solve_touches, .when = "touching"}};
const nx_component nx_tree_solver_part = {.name = "solver",
                                          .role = NX_ROLE_STEP,
                                          .size = sizeof(nx_tree),
                                          NX_TABLE(port, ports),
                                          NX_TABLE(stage, stages),
                                          .build = nx_build_tree};
#endif
