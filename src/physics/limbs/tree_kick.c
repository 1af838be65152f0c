// The trees' kick: factors the mass matrix, and finds what the forces and free motion add to each speed.
#include "physics/limbs/tree_guess.h"

#include "physics/limbs/articulated.inc"

// A limb on the way down the tree, and with all that hangs on it on the way up.
typedef struct subtree {
    articulated inertia;
    nx_spatial applied, free; // force and torque: from outside, and from motion alone
    union {
        struct {
            nx_vec3 rate;
            nx_spatial acceleration; // of its anchor, if no speed changed
        };
        struct {
            nx_spatial by_applied, by_free; // what the two forces add to that, on the last way down
        };
    };
} subtree;

// What acts along a joint's freedom.
typedef struct freedom_load {
    nx_real effort, inertia;
} freedom_load;

// A kick that has yet to change the state.
typedef struct kick {
    subtree limbs[NX_MAX_LIMBS];
    freedom_load loads[NX_MAX_FREEDOMS];                     // by the joints' freedoms
    nx_real applied[NX_MAX_FREEDOMS], free[NX_MAX_FREEDOMS]; // by speed: shares, then accelerations
} kick;

// The speed at this instant, half a substep on from the last middle.
NX_INLINE nx_real speed_now(const nx_speed *speed) { return nx_fma(speed->change, nx_lit(0.5f), speed->value); }

// sum + the acceleration of a point at `arm` that turning alone gives.
NX_INLINE nx_vec3 add_turning(nx_vec3 sum, nx_vec3 rate, nx_vec3 rate_change, nx_vec3 arm) {
    return nx_add_cross(nx_add_cross(sum, rate_change, arm), rate, nx_cross(rate, arm));
}

NX_INLINE void follow_parent(const nx_tree *self, size_t index, const subtree *parent, subtree *limb) {
    const nx_limb_plan *plan = &self->plans[index];
    nx_vec3 offset = nx_from_anchor(self, plan->parent, nx_vec_lit(plan->anchor)), relative = nx_vec_zero();
    for (size_t k = 0; k < plan->count; k++) {
        nx_vec3 axis = nx_times(self->motion[index]->rotation, nx_vec_lit(plan->axes[k]));
        self->pivots[plan->first + k].axis = axis;
        relative = nx_add_scaled(relative, axis, speed_now(&self->speeds[plan->first + k]));
    }
    nx_spatial acceleration = parent->acceleration;
    if (plan->kind == NX_PRISMATIC) {
        offset = nx_add_scaled(offset, self->pivots[plan->first].axis, self->travel[plan->joint]->offset);
        acceleration.linear = nx_add_cross(acceleration.linear, parent->rate, nx_add(relative, relative));
        relative = nx_vec_zero();
    }
    self->offsets[index] = offset;
    limb->rate = nx_add(parent->rate, relative);
    limb->acceleration = (nx_spatial){nx_add_cross(acceleration.angular, parent->rate, relative),
                                      add_turning(acceleration.linear, parent->rate, acceleration.angular, offset)};
}

NX_INLINE nx_real kicked_rotor(const nx_tree *self, size_t i) {
    return nx_fma(self->shaft[i]->torque - self->shaft[i]->load, self->hub[i]->speed_gain,
                  self->spin[i]->absolute_speed);
}

// Adds the motors' reaction to `torque`, and gives the rotors' momentum. Both are in the limb's axes.
NX_INLINE nx_vec3 spin_rotors(const nx_tree *self, size_t limb, nx_vec3 *torque) {
    nx_vec3 momentum = nx_vec_zero();
    for (size_t i = 0; i < self->rotors; i++) {
        if (self->rotor_limbs[i] != limb)
            continue;
        const nx_hub *hub = self->hub[i];
        momentum = nx_add_scaled(momentum, hub->axis, hub->inertia * kicked_rotor(self, i));
        *torque = nx_add_scaled(*torque, hub->axis, -self->shaft[i]->torque);
    }
    return momentum;
}

NX_INLINE void weigh_limb(const nx_tree *self, size_t index, subtree *limb) {
    const nx_mass_properties *mass = self->mass[index];
    nx_vec3 torque = self->wrench[index]->torque, spinning = spin_rotors(self, index, &torque);
    nx_mat3 rotation = self->motion[index]->rotation;
    symmetric own = in_world_axes(rotation, mass->inertia);
    nx_vec3 momentum = nx_add_times(nx_times(rotation, spinning), rows_of(own), limb->rate);
    nx_spatial applied = {nx_times(rotation, torque), nx_times(rotation, self->wrench[index]->force)};
    nx_spatial free = {nx_cross(momentum, limb->rate), nx_vec_zero()};
    nx_vec3 arm = nx_vec_zero();
    if (self->plans[index].kind != NX_FLOATING) {
        nx_spatial acceleration = limb->acceleration;
        arm = nx_from_anchor(self, index, mass->centre);
        free.angular = nx_sub(free.angular, nx_times(rows_of(own), acceleration.angular));
        free.linear = nx_scale(add_turning(acceleration.linear, limb->rate, acceleration.angular, arm), -mass->mass);
        free = nx_impulse_from(free, arm);
        applied = nx_impulse_from(applied, arm);
    }
    limb->inertia = rigid_inertia(own, mass->mass, arm);
    limb->applied = applied;
    limb->free = free;
}

// The joint's stiffness and damping are taken at the end of the substep, which adds to the inertia that it meets.
NX_INLINE freedom_load load_on(const nx_tree *self, size_t joint) {
    nx_joint_load load = *self->joint_load[joint];
    nx_real dt = nx_lit(self->substep), slope = nx_fma(load.stiffness, dt, load.damping);
    nx_real speed = self->speeds[self->freedom_plans[joint].speed].value;
    nx_real effort = nx_fma(load.damping, self->joint[joint]->qd, load.effort);
    if (self->cap[joint]) {
        nx_pull pull = nx_pull_of(self, joint, nx_drive_in_kick(self, joint));
        effort = effort + pull.at_rest, slope = slope + pull.slope;
    }
    return (freedom_load){nx_fma(-slope, speed, effort), nx_fma(slope, dt, self->freedom[joint]->armature)};
}

NX_INLINE void fold_into_parent(const nx_tree *self, size_t index, kick *work) {
    const nx_limb_plan *plan = &self->plans[index];
    subtree *limbs = work->limbs;
    articulated own = limbs[index].inertia;
    nx_spatial outside = limbs[index].applied, moving = limbs[index].free;
    for (size_t k = plan->count; k-- > 0;) {
        size_t i = plan->first + k;
        freedom_load load = work->loads[plan->joint + k];
        eliminate(&own, plan->kind == NX_PRISMATIC, load.inertia, &self->pivots[i]);
        work->applied[i] = nx_take_share(plan, &self->pivots[i], load.effort, &outside);
        work->free[i] = nx_take_share(plan, &self->pivots[i], nx_lit(0), &moving);
    }
    subtree *parent = &limbs[plan->parent];
    add_inertia(&parent->inertia, own, self->offsets[index]);
    parent->applied = nx_spatial_add(parent->applied, nx_impulse_from(outside, self->offsets[index]));
    parent->free = nx_spatial_add(parent->free, nx_impulse_from(moving, self->offsets[index]));
}

// Turns a limb's shares into accelerations. Gravity pulls every limb alike, so it moves no joint.
NX_INLINE void accelerate(const nx_tree *self, size_t index, kick *work) {
    const nx_limb_plan *plan = &self->plans[index];
    subtree *limb = &work->limbs[index];
    if (plan->kind != NX_FLOATING) {
        const subtree *parent = &work->limbs[plan->parent];
        limb->by_applied = nx_pass_down(self, index, parent->by_applied, work->applied, work->applied);
        limb->by_free = nx_pass_down(self, index, parent->by_free, work->free, work->free);
        return;
    }
    limb->by_applied = nx_move_root(self, index, work->applied, work->applied);
    limb->by_free = nx_move_root(self, index, work->free, work->free);
    nx_spatial_store(work->applied + plan->first,
                     (nx_spatial){limb->by_applied.angular, nx_add(limb->by_applied.linear, *self->gravity)});
}

// From the work's loads.
NX_OUTLINED void find_accelerations(const nx_tree *self, kick *work) {
    subtree *limbs = work->limbs;
    for (size_t i = 0; i < self->limbs; i++) {
        const nx_limb_plan *plan = &self->plans[i];
        const nx_speed *speeds = self->speeds + plan->first;
        if (plan->kind == NX_FLOATING) {
            limbs[i].rate = nx_vec(speed_now(speeds), speed_now(speeds + 1), speed_now(speeds + 2));
            limbs[i].acceleration = nx_spatial_zero();
        } else {
            follow_parent(self, i, &limbs[plan->parent], &limbs[i]);
        }
        weigh_limb(self, i, &limbs[i]);
    }
    for (size_t i = self->limbs; i-- > 0;) {
        if (self->plans[i].kind == NX_FLOATING) {
            factor_root(&limbs[i].inertia, self->pivots + self->plans[i].first);
            nx_share_at_root(self, i, limbs[i].applied, work->applied);
            nx_share_at_root(self, i, limbs[i].free, work->free);
        } else {
            fold_into_parent(self, i, work);
        }
    }
    for (size_t i = 0; i < self->limbs; i++)
        accelerate(self, i, work);
}

// Free motion acts for two halves of a substep, but for one in the first.
NX_INLINE nx_real halves_of(const nx_tree *self) { return *self->begun + nx_lit(1); }

NX_INLINE nx_real ahead_of(const nx_tree *self, const kick *work, size_t i) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): every speed belongs to a limb
    return work->free[i] * nx_lit(self->substep / 2);
}

NX_INLINE nx_real change_of(const nx_tree *self, const kick *work, size_t i) {
    return nx_fma(work->applied[i], nx_lit(self->substep), ahead_of(self, work, i) * halves_of(self));
}

NX_INLINE void keep_kick(const nx_tree *self, const kick *work, nx_mask kept) {
    for (size_t i = 0; i < self->speed_count; i++) {
        self->speeds[i].change = nx_select(kept, change_of(self, work, i), self->speeds[i].change);
        self->ahead[i] = ahead_of(self, work, i);
    }
    for (size_t i = 0; i < self->rotors; i++)
        self->spin[i]->absolute_speed = nx_select(kept, kicked_rotor(self, i), self->spin[i]->absolute_speed);
    *self->begun = nx_select(kept, nx_lit(1), *self->begun);
}

NX_KERNEL(kick_trees, nx_tree) {
    kick work;
    for (size_t j = 0; j < self->freedoms; j++)
        work.loads[j] = load_on(self, j);
    find_accelerations(self, &work);
    keep_kick(self, &work, nx_is_zero(nx_int_lit(0)));
}

// ---- A kick that takes in the joints' rows, as they are guessed to act ----

// The effort that a freedom's row must give, for its limb to move as the kick has it.
NX_INLINE nx_real effort_of_row(const nx_tree *self, const kick *work, size_t joint, nx_real change) {
    const nx_freedom_plan *plan = &self->freedom_plans[joint];
    const subtree *limb = &work->limbs[plan->limb];
    bool slides = self->plans[plan->limb].kind == NX_PRISMATIC;
    nx_vec3 axis = self->pivots[plan->speed].axis;
    nx_real share = halves_of(self) * nx_lit(0.5f);
    nx_spatial force = nx_spatial_add_scaled(limb->applied, limb->free, share);
    nx_real borne = nx_spatial_dot(met_along(&limb->inertia, slides, axis),
                                   nx_spatial_add_scaled(limb->by_applied, limb->by_free, share));
    freedom_load load = load_on(self, joint);
    return nx_fma(load.inertia, change * nx_lit(1 / self->substep),
                  borne - nx_add_dot(load.effort, axis, slides ? force.linear : force.angular));
}

NX_KERNEL(look_for_guess, nx_tree) {
    *self->guessing = nx_flag(nx_is_worth_a_guess(self));
    *self->unsolved = nx_int_lit(1);
}

NX_KERNEL(kick_by_guess, nx_tree) {
    kick work;
    nx_row_guess *guesses = (nx_row_guess *)nx_room_of(self); // by row
    nx_real dt = nx_lit(self->substep);
    size_t rows = 0;
    for (size_t j = 0; j < self->freedoms; j++) {
        freedom_load load = load_on(self, j);
        if (self->bounds[j]) {
            nx_row_guess guess = guesses[rows] = nx_guess_row(self, j, self->impulses[rows]);
            load = (freedom_load){load.effort + guess.effort, nx_fma(guess.slope, dt, load.inertia)};
            rows++;
        }
        work.loads[j] = load;
    }
    find_accelerations(self, &work);
    nx_mask right = nx_is_zero(nx_int_lit(0));
    for (size_t j = 0, row = 0; row < rows; j++) {
        if (!self->bounds[j])
            continue;
        size_t i = self->freedom_plans[j].speed;
        nx_real change = change_of(self, &work, i), effort = effort_of_row(self, &work, j, change);
        right = nx_and(right, nx_bears_out(self->bounds[j], &guesses[row++], self->speeds[i].value + change, effort));
    }
    keep_kick(self, &work, right);
    for (size_t j = 0, row = 0; row < rows; j++) {
        if (!self->bounds[j])
            continue;
        nx_real *impulse = &self->impulses[row];
        const nx_row_guess *guess = &guesses[row++];
        *impulse = nx_select(right, nx_carried_by_row(*impulse, guess->effort * dt), *impulse);
        if (self->cap[j])
            self->cap[j]->strained = nx_abs(guess->side); // the solver sets it anew after a wrong guess
    }
    *self->unsolved = nx_flag(nx_not(right));
}

// ---- Capped drives ----

NX_INLINE nx_real *unkicked_place(const nx_tree *self, size_t i) {
    if (i < self->speed_count)
        return &self->speeds[i].change;
    i -= self->speed_count;
    if (i < self->row_count)
        return &self->impulses[i];
    i -= self->row_count;
    return i < self->rotors ? &self->spin[i]->absolute_speed : self->begun;
}

// An acceleration drive is always a row.
NX_KERNEL(place_capped_drives, nx_tree) {
    for (size_t j = 0; j < self->freedoms; j++)
        if (self->cap[j])
            self->cap[j]->in_kick = nx_lit(1) - nx_max(self->cap[j]->strained, self->bounds[j]->accelerates);
    for (size_t i = 0; i < self->unkicked_count; i++)
        self->unkicked[i] = *unkicked_place(self, i);
}

NX_KERNEL(look_for_overload, nx_tree) { *self->retrying = nx_flag(nx_needs_retry(self)); }

NX_KERNEL(retry_kick, nx_tree) {
    for (size_t j = 0; j < self->freedoms; j++)
        if (self->cap[j])
            self->cap[j]->in_kick = nx_select(nx_is_overloaded(self, j), nx_lit(0), self->cap[j]->in_kick);
    for (size_t i = 0; i < self->unkicked_count; i++)
        *unkicked_place(self, i) = self->unkicked[i];
    kick_trees_body(self);
}

#if NX_HOST
enum { GUESS_BYTES = NX_MAX_FREEDOMS * sizeof(nx_row_guess) / sizeof(nx_real) * NX_REAL_BYTES };

// clang-format off
#define CAP_PORTS                                                                                                      \
    {NX_TREE_LIST(spin, nx_spin_type, rotors), .updates = true},                                                       \
    {NX_TREE_LIST(freedom, nx_freedom_type, freedoms)},                                                                \
    {NX_TREE_LIST(bounds, nx_bounds_type, freedoms), .optional = true},                                                \
    {NX_TREE_LIST(cap, nx_cap_type, freedoms), .optional = true, .updates = true},                                     \
    {NX_TREE_ARRAY(NX_UPDATE, impulses, row_count)}
#define KICK_PORTS                                                                                                     \
    CAP_PORTS,                                                                                                         \
    {NX_INPUT(nx_tree, gravity, nx_gravity_type)},                                                                     \
    {NX_TREE_LIST(motion, nx_motion_type, limbs)},                                                                     \
    {NX_TREE_LIST(mass, nx_mass_properties_type, limbs)},                                                              \
    {NX_TREE_LIST(wrench, nx_wrench_type, limbs)},                                                                     \
    {NX_TREE_LIST(hub, nx_hub_type, rotors)},                                                                          \
    {NX_TREE_LIST(shaft, nx_shaft_type, rotors)},                                                                      \
    {NX_TREE_LIST(joint, nx_joint_state_type, freedoms), .optional = true},                                            \
    {NX_TREE_LIST(travel, nx_travel_type, freedoms), .optional = true},                                                \
    {NX_TREE_LIST(joint_load, nx_joint_load_type, freedoms), .optional = true}
// clang-format on

static const nx_port ports[] = {
    KICK_PORTS,
    {NX_TREE_ARRAY(NX_OUTPUT, speeds, speed_count)},
    {NX_OUTPUT(nx_tree, begun, nx_tree_type)},
    {NX_TREE_ARRAY(NX_OUTPUT, ahead, speed_count), .lifetime = NX_SCRATCH},
    {NX_TREE_ARRAY(NX_OUTPUT, pivots, speed_count), .lifetime = NX_SCRATCH},
    {NX_TREE_ARRAY(NX_OUTPUT, offsets, limb_count), .lifetime = NX_SCRATCH},
    {NX_TREE_LIST(turn, nx_turn_type, balls)},
    {NX_TREE_LIST(cone, nx_cone_type, balls), .optional = true},
    {NX_TREE_LIST(near, nx_near_type, touchers)},
    {NX_OWN(nx_tree, guessing, NX_SCRATCH)},
    {NX_OUTPUT(nx_tree, unsolved, nx_tree_type), .lifetime = NX_SCRATCH},
};
static const nx_stage stages[] = {{.name = "look", .kernel = &look_for_guess},
                                  {.name = "guess", .kernel = &kick_by_guess, .when = "guessing"},
                                  {.name = "kick", .kernel = &kick_trees, .when = "unsolved"}};
const nx_component nx_tree_kick_part = {.name = "limbs",
                                        .role = NX_ROLE_STEP,
                                        .size = sizeof(nx_tree) + NX_REAL_BYTES + GUESS_BYTES,
                                        NX_TABLE(port, ports),
                                        NX_TABLE(stage, stages),
                                        .build = nx_build_tree};

static const nx_port caps_ports[] = {
    CAP_PORTS,
    {NX_TREE_ARRAY(NX_INPUT, speeds, speed_count)},
    {NX_INPUT(nx_tree, begun, nx_tree_type)},
    {NX_TREE_ARRAY(NX_OUTPUT, unkicked, unkicked_count), .lifetime = NX_SCRATCH},
};
static const nx_stage caps_stages[] = {{.name = "place", .kernel = &place_capped_drives}};
const nx_component nx_tree_caps_part = NX_TREE_PART("caps", caps_ports, caps_stages, nx_build_tree);

static const nx_port retry_ports[] = {
    KICK_PORTS,
    {NX_TREE_ARRAY(NX_UPDATE, speeds, speed_count)},
    {NX_UPDATE(nx_tree, begun, nx_tree_type)},
    {NX_TREE_ARRAY(NX_UPDATE, ahead, speed_count)},
    {NX_TREE_ARRAY(NX_UPDATE, pivots, speed_count)},
    {NX_TREE_ARRAY(NX_UPDATE, offsets, limb_count)},
    {NX_TREE_ARRAY(NX_INPUT, unkicked, unkicked_count)},
    {NX_OUTPUT(nx_tree, retrying, nx_tree_type), .lifetime = NX_SCRATCH},
};
static const nx_stage retry_stages[] = {{.name = "look", .kernel = &look_for_overload},
                                        {.name = "kick", .kernel = &retry_kick, .when = "retrying"}};
const nx_component nx_tree_retry_part = NX_TREE_PART("caps", retry_ports, retry_stages, nx_build_tree);
#endif
