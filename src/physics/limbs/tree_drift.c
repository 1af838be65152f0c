// The trees' drift: moves each joint and floating limb at its speed, and works out every limb's motion.
#include "physics/limbs/tree.h"
#include "physics/rigid/motion.h"

// A limb as it is placed.
typedef struct placed {
    nx_vec3 anchor; // from its root's motion->position
    nx_spatial twist;
    const nx_motion *root;
} placed;

NX_INLINE nx_vec3 three_speeds(const nx_speed *speeds) {
    return nx_vec(speeds[0].value, speeds[1].value, speeds[2].value);
}

NX_INLINE void move_joint(const nx_tree *self, const nx_limb_plan *plan) {
    const nx_speed *speeds = self->speeds + plan->first;
    if (plan->kind == NX_SPHERICAL) {
        nx_quat *turn = self->turn[plan->ball];
        nx_vec3 half_turn = nx_scale(three_speeds(speeds), nx_lit(plan->sign * self->substep / 2));
        *turn = nx_renormalized(nx_quat_times(*turn, nx_small_turn(half_turn)));
        return;
    }
    nx_travel *travel = self->travel[plan->joint];
    travel->offset = nx_fma(speeds->value, nx_lit(self->substep), travel->offset);
    if (plan->kind == NX_REVOLUTE)
        nx_wrap_angle(&travel->offset, &travel->turns);
}

// A spherical joint's coordinates are the rotation vector of physics:body1 against physics:body0.
NX_INLINE nx_quat place_ball(const nx_tree *self, const nx_limb_plan *plan) {
    nx_quat turn = *self->turn[plan->ball];
    nx_vec3 axis = nx_quat_vector(turn);
    nx_real sine = nx_sqrt(nx_add_dot(nx_lit(1e-12f), axis, axis));
    nx_real scale = nx_atan2(sine, nx_abs(turn.w)) * nx_lit(2 * plan->sign) / sine;
    axis = nx_scale(axis, nx_select(nx_less(turn.w, nx_lit(0)), -scale, scale));
    self->joint[plan->joint]->q = axis.x;
    self->joint[plan->joint + 1]->q = axis.y;
    self->joint[plan->joint + 2]->q = axis.z;
    return nx_quat_times(nx_quat_lit(plan->frames[0]), nx_quat_times(turn, nx_quat_lit(plan->frames[1])));
}

// Sets the joint's coordinates, and gives the limb's turn against its parent.
NX_INLINE nx_quat place_joint(const nx_tree *self, const nx_limb_plan *plan) {
    if (plan->kind == NX_SPHERICAL)
        return place_ball(self, plan);
    nx_travel travel = *self->travel[plan->joint];
    self->joint[plan->joint]->q =
        nx_fma(travel.turns, nx_lit((float)(2 * NX_PI)), travel.offset + self->freedom[plan->joint]->start);
    if (plan->kind == NX_PRISMATIC)
        return (nx_quat){nx_lit(0), nx_lit(0), nx_lit(0), nx_lit(1)};
    nx_sine_cosine half = nx_sin_cos(travel.offset * nx_lit(0.5f));
    // A whole turn changes the sign, which the history's orientation must not show as a jump.
    nx_real odd = nx_abs(nx_fma(nx_round(travel.turns * nx_lit(0.5f)), nx_lit(-2), travel.turns));
    nx_real sign = nx_fma(odd, nx_lit(-2), nx_lit(1));
    nx_vec3 sine = nx_scale(nx_vec_lit(plan->axes[0]), half.sine * sign);
    return (nx_quat){sine.x, sine.y, sine.z, half.cosine * sign};
}

NX_INLINE placed place_limb(const nx_tree *self, size_t index, const placed *parent) {
    const nx_limb_plan *plan = &self->plans[index];
    nx_motion *motion = self->motion[index];
    nx_mat3 rotation = motion->rotation;
    nx_vec3 offset = nx_from_anchor(self, plan->parent, nx_vec_lit(plan->anchor)), relative = nx_vec_zero();
    for (size_t k = 0; k < plan->count; k++) {
        // A joint that is held gains nothing, whatever free motion would add.
        const nx_speed *speed = &self->speeds[plan->first + k];
        nx_real qd = speed->value + nx_clamp_size(self->ahead[plan->first + k], nx_abs(speed->change));
        self->joint[plan->joint + k]->qd = qd;
        relative = nx_add_scaled(relative, nx_vec_lit(plan->axes[k]), qd);
    }
    if (plan->kind == NX_PRISMATIC)
        offset = nx_add_times(offset, rotation, nx_scale(nx_vec_lit(plan->axes[0]), self->travel[plan->joint]->offset));
    nx_spatial twist = nx_twist_at(parent->twist, offset);
    if (plan->kind == NX_PRISMATIC)
        twist.linear = nx_add_times(twist.linear, rotation, relative);
    else
        twist.angular = nx_add_times(twist.angular, rotation, relative);
    placed limb = {nx_add(parent->anchor, offset), twist, parent->root};
    nx_vec3 arm = nx_from_anchor(self, index, self->mass[index]->centre);
    motion->position = limb.root->position;
    nx_advance(motion, nx_add(limb.anchor, arm));
    motion->velocity = nx_twist_at(twist, arm).linear;
    return limb;
}

NX_INLINE placed place_root(const nx_tree *self, size_t index) {
    nx_motion *motion = self->motion[index];
    size_t first = self->plans[index].first;
    nx_spatial twist = {three_speeds(self->speeds + first), three_speeds(self->speeds + first + 3)};
    twist = nx_spatial_add(twist, nx_spatial_of(self->ahead + first));
    motion->velocity = twist.linear;
    return (placed){motion->position_low, twist, motion};
}

// Three short loops, which a processor overlaps from one limb to the next.
NX_INLINE void turn_limbs(const nx_tree *self) {
    nx_motion *const *motion = self->motion;
    for (size_t i = 0; i < self->limbs; i++)
        if (self->plans[i].kind != NX_FLOATING)
            motion[i]->attitude = place_joint(self, &self->plans[i]);
    for (size_t i = 0; i < self->limbs; i++)
        if (self->plans[i].kind != NX_FLOATING)
            motion[i]->attitude = nx_quat_times(motion[self->plans[i].parent]->attitude, motion[i]->attitude);
    for (size_t i = 0; i < self->limbs; i++)
        motion[i]->rotation = nx_rotation(motion[i]->attitude);
}

NX_OUTLINED void place_limbs(const nx_tree *self) {
    placed limbs[NX_MAX_LIMBS];
    turn_limbs(self);
    nx_mask sound = nx_is_zero(nx_int_lit(0));
    for (size_t i = 0; i < self->limbs; i++) {
        const nx_limb_plan *plan = &self->plans[i];
        nx_motion *motion = self->motion[i];
        limbs[i] = plan->kind == NX_FLOATING ? place_root(self, i) : place_limb(self, i, &limbs[plan->parent]);
        nx_vec3 rate = nx_transposed_times(motion->rotation, limbs[i].twist.angular);
        motion->rate = rate;
        motion->body_velocity = nx_transposed_times(motion->rotation, motion->velocity);
        sound = nx_and(sound, nx_is_sound(nx_scale(rate, nx_lit(self->substep / 2)), motion->velocity));
    }
    nx_end_world(self->world, nx_not(sound), NX_DIVERGED);
}

// Every world starts with each floating limb's origin where the authored one is, wherever its own centre of mass lies.
NX_KERNEL(start_trees, nx_tree) {
    for (size_t i = 0; i < self->speed_count; i++)
        self->speeds[i].change = self->ahead[i] = nx_lit(0);
    for (size_t i = 0; i < self->limbs; i++)
        if (self->plans[i].kind == NX_FLOATING)
            nx_shift_centre(self->motion[i], self->mass[i], self->plans[i].anchor);
    *self->begun = nx_lit(0);
    place_limbs(self);
}

// The base has been put elsewhere, with no rate. The joints stay as they were.
NX_KERNEL(follow_base, nx_tree) {
    nx_real speeds[6];
    nx_spatial_store(speeds, (nx_spatial){nx_vec_zero(), self->motion[0]->velocity});
    for (size_t i = 0; i < 6; i++)
        self->speeds[self->plans->first + i].value = speeds[i];
    place_limbs(self);
}

NX_KERNEL(drift_trees, nx_tree) {
    nx_real dt = nx_lit(self->substep);
    for (size_t i = 0; i < self->speed_count; i++)
        self->speeds[i].value = self->speeds[i].value + self->speeds[i].change;
    for (size_t i = 0; i < self->limbs; i++) {
        const nx_limb_plan *plan = &self->plans[i];
        nx_motion *motion = self->motion[i];
        if (plan->kind != NX_FLOATING) {
            move_joint(self, plan);
            continue;
        }
        nx_quat turn = nx_small_turn(nx_scale(three_speeds(self->speeds + plan->first), nx_lit(self->substep / 2)));
        motion->attitude = nx_quat_times(turn, nx_renormalized(motion->attitude));
        nx_advance(motion, nx_add_scaled(motion->position_low, three_speeds(self->speeds + plan->first + 3), dt));
    }
    place_limbs(self);
    for (size_t i = 0; i < self->rotors; i++)
        nx_turn_rotor(self->spin[i], nx_dot(self->hub[i]->axis, self->motion[self->rotor_limbs[i]]->rate), dt);
}

#if NX_HOST
void nx_place_limbs(const nx_tree *tree) { start_trees_body(tree); }

static const nx_port ports[] = {
    {NX_WORLD(nx_tree, world)},
    {NX_TREE_ARRAY(NX_UPDATE, speeds, speed_count)},
    {NX_UPDATE(nx_tree, begun, nx_tree_type)},
    {NX_TREE_ARRAY(NX_UPDATE, ahead, speed_count)},
    {NX_TREE_LIST(motion, nx_motion_type, limbs), .updates = true},
    {NX_TREE_LIST(mass, nx_mass_properties_type, limbs)},
    {NX_TREE_LIST(hub, nx_hub_type, rotors)},
    {NX_TREE_LIST(spin, nx_spin_type, rotors), .updates = true},
    {NX_TREE_LIST(freedom, nx_freedom_type, freedoms)},
    {NX_TREE_LIST(joint, nx_joint_state_type, freedoms), .optional = true, .updates = true},
    {NX_TREE_LIST(travel, nx_travel_type, freedoms), .optional = true, .updates = true},
    {NX_TREE_LIST(turn, nx_turn_type, balls), .updates = true},
};
static const nx_stage stages[] = {{.name = "start", .kernel = &start_trees, .phase = NX_RESET},
                                  {.name = "drift", .kernel = &drift_trees}};
const nx_component nx_tree_drift_part = {.name = "limbs",
                                         .role = NX_ROLE_STEP,
                                         .size = sizeof(nx_tree),
                                         NX_TABLE(port, ports),
                                         NX_TABLE(stage, stages),
                                         .build = nx_build_tree};

static const nx_stage placing_stages[] = {{.name = "follow", .kernel = &follow_base, .phase = NX_RESET}};
const nx_component nx_tree_placing_part = {.name = "start",
                                           .role = NX_ROLE_TASK,
                                           .size = sizeof(nx_tree),
                                           NX_TABLE(port, ports),
                                           NX_TABLE(stage, placing_stages),
                                           .build = nx_build_tree};
#endif
