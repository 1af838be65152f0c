// The trees' impulses, between the kick and the drift: the joints' rows and the limbs' touches, relaxed together.
#include "physics/contact/touch_rows.h"
#include "physics/limbs/tree_rows.h"

enum { ROW_BYTES = 14 * NX_REAL_BYTES, TOUCH_BYTES = 39 * NX_REAL_BYTES };
static_assert(sizeof(nx_row) <= ROW_BYTES && sizeof(nx_touch_rows) <= TOUCH_BYTES, "the room is large enough");

// Gives the place for the touches' rows.
NX_INLINE nx_touch_rows *open_solver(const nx_tree *self, nx_solver *solver) {
    solver->tree = self;
    solver->rows = (nx_row *)nx_room_of(self);
    solver->pool = (nx_real *)(solver->rows + self->row_count);
    return (nx_touch_rows *)(solver->pool + self->row_count * self->speed_count);
}

typedef struct toucher {
    size_t limb, index; // the second among the touchers
    nx_mask near;
    nx_real mass;       // of its tree
    nx_real impact;     // its hardest
    nx_spatial applied; // of its touches' impulses, what has passed up the tree
    nx_touch_rows *slots;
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

// Passes up the tree what the limb's touches have added since the last time.
NX_OUTLINED void pass_touches_up(nx_solver *solver, toucher *limb) {
    nx_spatial whole = nx_spatial_zero();
    for (const nx_touch_rows *slot = limb->slots; slot < limb->slots + solver->tree->law.touch_count; slot++) {
        nx_vec3 impulse = nx_impulse_of_rows(slot);
        whole = (nx_spatial){nx_add_cross(whole.angular, slot->arm, impulse), nx_add(whole.linear, impulse)};
    }
    whole = (nx_spatial){nx_scale(whole.angular, limb->mass), nx_scale(whole.linear, limb->mass)};
    nx_spatial added = nx_spatial_add_scaled(whole, limb->applied, nx_lit(-1));
    limb->applied = whole;
    // Worlds where the limb is not near keep every bit, as they do where it is passed over.
    const nx_path *path = &solver->tree->paths[limb->limb];
    nx_real shares[NX_MAX_FREEDOMS];
    for (size_t i = 0; i < path->count; i++)
        shares[path->at[i]] = solver->shares[path->at[i]];
    nx_add_shares(solver->tree, limb->limb, &added, NULL, shares);
    for (size_t i = 0; i < path->count; i++)
        solver->shares[path->at[i]] = nx_select(limb->near, shares[path->at[i]], solver->shares[path->at[i]]);
}

NX_INLINE nx_touch touch_of(const nx_tree *self, const toucher *limb, size_t slot) {
    return nx_touch_if(limb->near, self->touches[limb->index][slot]);
}

NX_INLINE void add_touches(nx_solver *solver, toucher *limb) {
    const nx_tree *self = solver->tree;
    limb->mass = nx_lit(0);
    limb->applied = nx_spatial_zero();
    for (size_t i = 0; i < self->limbs; i++)
        if (self->plans[i].root == self->plans[limb->limb].root)
            limb->mass = limb->mass + self->mass[i]->mass;
    nx_mobility mobility;
    mobility.twist = solver->twists[limb->limb];
    find_compliance(self, limb, mobility.compliance);
    limb->impact = nx_lit(0);
    for (size_t k = 0; k < self->law.touch_count; k++) {
        nx_touch touch = touch_of(self, limb, k);
        nx_vec3 arm = nx_from_anchor(self, limb->limb, nx_add(self->mass[limb->limb]->centre, touch.arm));
        nx_vec3 last = self->again ? nx_vec_zero() : self->pushes[limb->index * self->law.touch_count + k];
        nx_make_touch_rows(&self->law, &mobility, touch, arm, last, &limb->slots[k]);
        limb->impact = nx_max(limb->slots[k].law.impact, limb->impact);
    }
    pass_touches_up(solver, limb);
}

// By floating limb: whether tethers still hold it to the base. A load that was let go is no part of the vehicle.
NX_INLINE void find_held(const nx_tree *self, nx_mask *held) {
    for (size_t i = 0; i < self->limbs; i++)
        held[i] = nx_is_zero(nx_int_lit(i > 0));
    for (size_t load = 1; load < self->limbs; load++) {
        for (size_t i = 0; i < self->tethers && self->plans[load].kind == NX_FLOATING; i++) {
            const size_t *ends = self->tether_plans[i].ends.limbs;
            if (ends[0] == NX_THE_WORLD || ends[1] == NX_THE_WORLD)
                continue;
            nx_mask *first = &held[self->plans[ends[0]].root], *second = &held[self->plans[ends[1]].root];
            nx_mask passes = nx_and(nx_less(self->span[i]->longest, nx_lit(NX_FAR)), nx_or(*first, *second));
            *first = nx_or(*first, passes), *second = nx_or(*second, passes);
        }
    }
}

NX_INLINE void judge_impact(const nx_tree *self, size_t limb, nx_real impact) {
    *self->impact_limb =
        nx_int_select(nx_less(*self->impact_speed, impact), nx_int_lit((int32_t)limb), *self->impact_limb);
    nx_judge_impact(self->world, *self->crash_speed, impact, self->impact_speed);
}

NX_INLINE void relax_touches(nx_solver *solver, int pass, toucher *limb) {
    nx_spatial twist = solver->twists[limb->limb];
    add_twist(solver->tree, limb->limb, solver->shares, &twist);
    nx_relax_touches(&solver->tree->law, pass, limb->slots, twist);
    pass_touches_up(solver, limb);
}

// Added to a force, it changes no bit.
NX_INLINE nx_vec3 no_impulse(void) { return nx_vec(nx_lit(-0.f), nx_lit(-0.f), nx_lit(-0.f)); }

NX_INLINE void report_touches(const nx_tree *self, const toucher *limb, nx_mask stands) {
    for (size_t k = 0; k < self->law.touch_count; k++) {
        nx_vec3 impulse = nx_vec_select(nx_and(limb->near, stands), nx_impulse_of_rows(&limb->slots[k]), no_impulse());
        if (!self->again) {
            nx_vec3 *push = &self->pushes[limb->index * self->law.touch_count + k];
            *push = nx_vec_select(nx_or(stands, nx_not(limb->near)), impulse, *push);
        }
        nx_report_touch(self->contact[limb->index], self->motion[limb->limb], touch_of(self, limb, k),
                        nx_scale(impulse, limb->mass * nx_lit(self->tick_rate)));
    }
}

// Gives the count of the limbs that are near something, in some world. The others bear nothing.
NX_INLINE size_t list_touchers(const nx_tree *self, nx_touch_rows *slots, toucher *limbs) {
    size_t count = 0;
    for (size_t i = 0; i < self->touchers; i++) {
        toucher *limb = &limbs[count];
        limb->near = nx_not(nx_is_zero(self->again ? nx_int_lit(1) : *self->near[i]));
        limb->limb = self->toucher_limbs[i], limb->index = i;
        limb->slots = slots + i * self->law.touch_count;
        if (nx_may_have(limb->near))
            count++;
        else
            for (size_t k = 0; k < self->law.touch_count; k++)
                self->pushes[i * self->law.touch_count + k] = no_impulse();
    }
    return count;
}

NX_INLINE nx_mask binds(const nx_tree *self, size_t joint, nx_real speed) {
    nx_speed_range range = nx_range_of_freedom(self, joint);
    return nx_or(nx_less(nx_lit(0), nx_steady_action(self, joint)),
                 nx_or(nx_less(speed, range.low), nx_less(range.high, speed)));
}

// Where no row binds, the kick's speeds stand, so a joint within its limits costs no solving.
NX_KERNEL(look_for_rows, nx_tree) {
    nx_mask touching = nx_may_touch(self), bound = nx_is_zero(nx_int_lit(!nx_has_mixed_rows(self)));
    for (size_t j = 0; j < self->freedoms; j++)
        if (self->bounds[j])
            bound = nx_or(bound, binds(self, j, nx_kicked(self, self->freedom_plans[j].speed)));
    *self->touching = nx_flag(touching);
    *self->constrained = nx_int_select(nx_and(bound, nx_not(touching)), *self->unsolved, nx_int_lit(0));
}

NX_KERNEL(look_for_retry, nx_tree) {
    nx_mask touching = nx_may_touch(self);
    *self->touching = nx_int_select(touching, *self->retrying, nx_int_lit(0));
    *self->constrained = nx_int_select(touching, nx_int_lit(0), *self->retrying);
}

NX_KERNEL(solve_rows, nx_tree) {
    nx_solver solver;
    open_solver(self, &solver);
    if (self->tethers)
        nx_find_twists(self, solver.twists);
    nx_add_rows(&solver);
    for (int iteration = 0; iteration < (solver.row_count > 1 ? NX_ITERATIONS : 1); iteration++)
        nx_relax_rows(&solver);
    nx_apply_impulses(&solver);
}

NX_KERNEL(solve_touches, nx_tree) {
    nx_solver solver;
    toucher limbs[NX_MAX_LIMBS];
    nx_mask held[NX_MAX_LIMBS];
    size_t count = list_touchers(self, open_solver(self, &solver), limbs);
    nx_find_twists(self, solver.twists);
    nx_add_rows(&solver);
    for (size_t i = 0; i < count; i++)
        add_touches(&solver, &limbs[i]);
    for (int pass = 0; pass < nx_touch_passes(&self->law); pass++) {
        nx_relax_rows(&solver);
        for (size_t i = 0; i < count; i++)
            relax_touches(&solver, pass, &limbs[i]);
    }
    nx_apply_impulses(&solver);
    // A solve that will be retried leaves no mark.
    nx_mask stands = self->again || self->retries ? nx_is_zero(nx_int_lit(0)) : nx_not(nx_needs_retry(self));
    find_held(self, held);
    for (const toucher *limb = limbs; limb < limbs + count; limb++) {
        nx_mask counts = nx_and(stands, held[self->plans[limb->limb].root]);
        judge_impact(self, limb->limb, nx_select(counts, limb->impact, nx_lit(0)));
        report_touches(self, limb, stands);
    }
}

// The limbs were swept along their courses from before the kick. A blow, a tether that snaps taut or a stiff drive may
// have set them on others, which this gives them until the drift.
NX_KERNEL(follow_courses, nx_tree) {
    nx_spatial twists[NX_MAX_LIMBS];
    nx_find_twists(self, twists);
    nx_real most = nx_lit(0);
    for (size_t i = 0; i < self->touchers; i++) {
        size_t limb = self->toucher_limbs[i];
        nx_motion *motion = self->motion[limb];
        nx_vec3 velocity = nx_twist_at(twists[limb], nx_from_anchor(self, limb, self->mass[limb]->centre)).linear;
        nx_vec3 rate = nx_transposed_times(motion->rotation, twists[limb].angular);
        most = nx_max(most, nx_fma(nx_rough_length(nx_sub(rate, motion->rate)), nx_lit(self->radii[limb]),
                                   nx_rough_length(nx_sub(velocity, motion->velocity))));
        motion->velocity = velocity, motion->rate = rate;
    }
    *self->deflected = nx_flag(nx_is_blow(&self->law, most));
}

#if NX_HOST
// clang-format off
#define COURSE_PORTS                                                                                                   \
    {NX_TREE_ARRAY(NX_INPUT, pivots, speed_count)},                                                                    \
    {NX_TREE_ARRAY(NX_INPUT, offsets, limb_count)},                                                                    \
    {NX_TREE_LIST(mass, nx_mass_properties_type, limbs)},                                                              \
    {NX_TREE_LIST(near, nx_near_type, touchers)}
#define SOLVER_PORTS                                                                                                   \
    COURSE_PORTS,                                                                                                      \
    {NX_WORLD(nx_tree, world)},                                                                                        \
    {NX_INPUT(nx_tree, crash_speed, nx_constant_type)},                                                                \
    {NX_TREE_ARRAY(NX_UPDATE, speeds, speed_count)},                                                                   \
    {NX_TREE_LIST(motion, nx_motion_type, limbs)},                                                                     \
    {NX_TREE_LIST(freedom, nx_freedom_type, freedoms)},                                                                \
    {NX_TREE_LIST(joint, nx_joint_state_type, freedoms), .optional = true},                                            \
    {NX_TREE_LIST(bounds, nx_bounds_type, freedoms), .optional = true},                                                \
    {NX_TREE_LIST(cap, nx_cap_type, freedoms), .optional = true, .updates = true},                                     \
    {NX_TREE_LIST(mimic, nx_mimic_type, freedoms), .optional = true},                                                  \
    {NX_TREE_LIST(turn, nx_turn_type, balls)},                                                                         \
    {NX_TREE_LIST(cone, nx_cone_type, balls), .optional = true},                                                       \
    {NX_TREE_LIST(span, nx_tether_span_type, tethers)},                                                                \
    {NX_TREE_LIST(touches, nx_touch_type, touchers)},                                                                  \
    {NX_TREE_LIST(contact, nx_contact_type, touchers), .updates = true}
// clang-format on

static const nx_port ports[] = {
    SOLVER_PORTS,
    {NX_INPUT(nx_tree, unsolved, nx_tree_type)},
    {NX_TREE_ARRAY(NX_OUTPUT, impulses, row_count)},
    {NX_TREE_ARRAY(NX_OUTPUT, pushes, touch_count)},
    {NX_OUTPUT(nx_tree, impact_speed, nx_constant_type)},
    {NX_OUTPUT(nx_tree, impact_limb, nx_tree_type)},
    {NX_OWN(nx_tree, constrained, NX_SCRATCH)},
    {NX_OWN(nx_tree, touching, NX_SCRATCH)},
};
static const nx_stage stages[] = {{.name = "look", .kernel = &look_for_rows},
                                  {.name = "constrain", .kernel = &solve_rows, .when = "constrained"},
                                  {.name = "touch", .kernel = &solve_touches, .when = "touching"}};

static const nx_port retry_ports[] = {
    SOLVER_PORTS,
    {NX_INPUT(nx_tree, retrying, nx_tree_type)},
    {NX_TREE_ARRAY(NX_UPDATE, impulses, row_count)},
    {NX_TREE_ARRAY(NX_UPDATE, pushes, touch_count)},
    {NX_UPDATE(nx_tree, impact_speed, nx_constant_type)},
    {NX_UPDATE(nx_tree, impact_limb, nx_tree_type)},
    {NX_OWN(nx_tree, constrained, NX_SCRATCH)},
    {NX_OWN(nx_tree, touching, NX_SCRATCH)},
};
static const nx_stage retry_stages[] = {{.name = "look anew", .kernel = &look_for_retry},
                                        {.name = "constrain anew", .kernel = &solve_rows, .when = "constrained"},
                                        {.name = "touch anew", .kernel = &solve_touches, .when = "touching"}};

static const nx_port course_ports[] = {COURSE_PORTS,
                                       {NX_TREE_ARRAY(NX_INPUT, speeds, speed_count)},
                                       {NX_TREE_LIST(motion, nx_motion_type, limbs), .updates = true},
                                       {NX_OUTPUT(nx_tree, deflected, nx_near_type), .lifetime = NX_SCRATCH}};
static const nx_stage course_stages[] = {{.name = "follow", .kernel = &follow_courses}};
const nx_component nx_tree_course_part = NX_TREE_PART("solver", course_ports, course_stages, nx_build_tree);

static const nx_port course_again_ports[] = {COURSE_PORTS,
                                             {NX_TREE_ARRAY(NX_INPUT, speeds, speed_count)},
                                             {NX_TREE_LIST(motion, nx_motion_type, limbs), .updates = true},
                                             {NX_UPDATE(nx_tree, deflected, nx_near_type)}};
static const nx_stage course_again_stages[] = {
    {.name = "follow again", .kernel = &follow_courses, .when = "deflected"}};
const nx_component nx_tree_course_again_part =
    NX_TREE_PART("solver", course_again_ports, course_again_stages, nx_build_tree);

static const nx_port again_ports[] = {SOLVER_PORTS,
                                      {NX_UPDATE(nx_tree, impact_speed, nx_constant_type)},
                                      {NX_UPDATE(nx_tree, impact_limb, nx_tree_type)},
                                      {NX_INPUT(nx_tree, deflected, nx_near_type)}};
static const nx_stage again_stages[] = {{.name = "touch again", .kernel = &solve_touches, .when = "deflected"}};

static nx_status build_again(void *instance, const nx_build *build) {
    ((nx_tree *)instance)->again = true;
    return nx_build_tree(instance, build);
}

static nx_status build_retry(void *instance, const nx_build *build) {
    ((nx_tree *)instance)->retries = true;
    return nx_build_tree(instance, build);
}

const nx_component *nx_tree_solver_part(nx_arena *arena, const nx_build *build, nx_solve solve) {
    static const nx_component parts[] = {
        [NX_SOLVE_FIRST] = NX_TREE_PART("solver", ports, stages, nx_build_tree),
        [NX_SOLVE_RETRY] = NX_TREE_PART("solver", retry_ports, retry_stages, build_retry),
        [NX_SOLVE_AGAIN] = NX_TREE_PART("solver", again_ports, again_stages, build_again)};
    nx_component *part = NX_NEW(arena, nx_component, 1);
    nx_tree plan = {0};
    if (!part || nx_build_tree(&plan, build) != NX_OK)
        return NULL;
    *part = parts[solve];
    part->size += NX_REAL_BYTES + plan.row_count * (ROW_BYTES + plan.speed_count * NX_REAL_BYTES) +
                  plan.touch_count * TOUCH_BYTES;
    return part;
}
#endif
