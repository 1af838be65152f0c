// The trees' kick: factors the mass matrix, and finds what the forces and free motion add to each speed.
#include "physics/limbs/tree.h"

typedef struct symmetric {
    nx_real xx, yy, zz, xy, xz, yz;
} symmetric;

// An impulse is (angular w + mixed v, transpose(mixed) w + linear v).
typedef struct articulated {
    symmetric angular, linear;
    nx_mat3 mixed;
} articulated;

// A limb on the way down the tree, and with all that hangs on it on the way up.
typedef struct subtree {
    articulated inertia;
    nx_spatial applied, free; // force and torque: from outside, and from motion alone
    nx_vec3 rate;
    nx_spatial acceleration; // of its anchor, if no speed changed
} subtree;

NX_INLINE nx_mat3 rows_of(symmetric m) {
    return (nx_mat3){nx_vec(m.xx, m.xy, m.xz), nx_vec(m.xy, m.yy, m.yz), nx_vec(m.xz, m.yz, m.zz)};
}

// sum + a b^T, where that is symmetric.
NX_INLINE symmetric add_outer(symmetric sum, nx_vec3 a, nx_vec3 b) {
    return (symmetric){nx_fma(a.x, b.x, sum.xx), nx_fma(a.y, b.y, sum.yy), nx_fma(a.z, b.z, sum.zz),
                       nx_fma(a.x, b.y, sum.xy), nx_fma(a.x, b.z, sum.xz), nx_fma(a.y, b.z, sum.yz)};
}

NX_INLINE symmetric add_symmetric(symmetric a, symmetric b) {
    return (symmetric){a.xx + b.xx, a.yy + b.yy, a.zz + b.zz, a.xy + b.xy, a.xz + b.xz, a.yz + b.yz};
}

NX_INLINE symmetric in_world_axes(nx_mat3 rotation, nx_mat3 own) {
    nx_vec3 x = nx_times(own, rotation.x), y = nx_times(own, rotation.y), z = nx_times(own, rotation.z);
    return (symmetric){nx_dot(rotation.x, x), nx_dot(rotation.y, y), nx_dot(rotation.z, z),
                       nx_dot(rotation.x, y), nx_dot(rotation.x, z), nx_dot(rotation.y, z)};
}

NX_INLINE articulated rigid_inertia(symmetric about_centre, nx_real mass, nx_vec3 arm) {
    nx_real zero = nx_lit(0);
    nx_vec3 moment = nx_scale(arm, mass), square = nx_each_times(arm, moment);
    symmetric angular = {about_centre.xx + (square.y + square.z),   about_centre.yy + (square.x + square.z),
                         about_centre.zz + (square.x + square.y),   nx_fma(-arm.x, moment.y, about_centre.xy),
                         nx_fma(-arm.x, moment.z, about_centre.xz), nx_fma(-arm.y, moment.z, about_centre.yz)};
    return (articulated){
        angular,
        {mass, mass, mass, zero, zero, zero},
        {nx_vec(zero, -moment.z, moment.y), nx_vec(moment.z, zero, -moment.x), nx_vec(-moment.y, moment.x, zero)}};
}

// Adds an inertia whose anchor lies at `offset` from the sum's.
NX_INLINE void add_inertia(articulated *sum, articulated own, nx_vec3 offset) {
    nx_mat3 linear = rows_of(own.linear), b = own.mixed;
    nx_vec3 x = nx_cross(offset, linear.x), y = nx_cross(offset, linear.y), z = nx_cross(offset, linear.z);
    nx_mat3 mixed = {nx_add(b.x, nx_vec(x.x, y.x, z.x)), nx_add(b.y, nx_vec(x.y, y.y, z.y)),
                     nx_add(b.z, nx_vec(x.z, y.z, z.z))};
    nx_vec3 bx = nx_cross(offset, b.x), by = nx_cross(offset, b.y), bz = nx_cross(offset, b.z);
    nx_vec3 mx = nx_add_cross(nx_vec(bx.x, by.x, bz.x), offset, mixed.x);
    nx_vec3 my = nx_add_cross(nx_vec(bx.y, by.y, bz.y), offset, mixed.y);
    nx_vec3 mz = nx_add_cross(nx_vec(bx.z, by.z, bz.z), offset, mixed.z);
    sum->angular =
        add_symmetric(add_symmetric(sum->angular, own.angular), (symmetric){mx.x, my.y, mz.z, mx.y, mx.z, my.z});
    sum->linear = add_symmetric(sum->linear, own.linear);
    sum->mixed = (nx_mat3){nx_add(sum->mixed.x, mixed.x), nx_add(sum->mixed.y, mixed.y), nx_add(sum->mixed.z, mixed.z)};
}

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

// Adds the motors' reaction to `torque`, and gives the rotors' momentum. Both are in the limb's axes.
NX_INLINE nx_vec3 spin_rotors(const nx_tree *self, size_t limb, nx_vec3 *torque) {
    nx_vec3 momentum = nx_vec_zero();
    for (size_t i = 0; i < self->rotors; i++) {
        if (self->rotor_limbs[i] != limb)
            continue;
        const nx_hub *hub = self->hub[i];
        nx_shaft shaft = *self->shaft[i];
        nx_real speed = nx_fma(shaft.torque - shaft.load, hub->speed_gain, self->spin[i]->absolute_speed);
        self->spin[i]->absolute_speed = speed;
        momentum = nx_add_scaled(momentum, hub->axis, hub->inertia * speed);
        *torque = nx_add_scaled(*torque, hub->axis, -shaft.torque);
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

// Takes one freedom out of an inertia. `own` is what the freedom meets besides.
NX_INLINE void eliminate(articulated *m, bool slides, nx_real own, nx_pivot *pivot) {
    nx_vec3 axis = pivot->axis;
    nx_spatial met = slides ? (nx_spatial){nx_times(m->mixed, axis), nx_times(rows_of(m->linear), axis)}
                            : (nx_spatial){nx_times(rows_of(m->angular), axis), nx_transposed_times(m->mixed, axis)};
    nx_real inverse = nx_lit(1) / nx_add_dot(own, axis, slides ? met.linear : met.angular);
    nx_spatial gain = {nx_scale(met.angular, inverse), nx_scale(met.linear, inverse)};
    nx_vec3 less = nx_vec(-gain.angular.x, -gain.angular.y, -gain.angular.z);
    pivot->inverse = inverse;
    nx_spatial_store(pivot->gain, gain);
    m->angular = add_outer(m->angular, less, met.angular);
    m->linear = add_outer(m->linear, nx_vec(-gain.linear.x, -gain.linear.y, -gain.linear.z), met.linear);
    m->mixed = (nx_mat3){nx_add_scaled(m->mixed.x, met.linear, less.x), nx_add_scaled(m->mixed.y, met.linear, less.y),
                         nx_add_scaled(m->mixed.z, met.linear, less.z)};
}

// The joint's stiffness and damping are taken at the end of the substep, which adds to the inertia that it meets.
NX_INLINE void fold_into_parent(const nx_tree *self, size_t index, subtree *limbs, nx_real *applied, nx_real *free) {
    const nx_limb_plan *plan = &self->plans[index];
    nx_real dt = nx_lit(self->substep);
    articulated own = limbs[index].inertia;
    nx_spatial outside = limbs[index].applied, moving = limbs[index].free;
    for (size_t k = plan->count; k-- > 0;) {
        size_t i = plan->first + k, j = plan->joint + k;
        nx_joint_load load = *self->joint_load[j];
        nx_real slope = nx_fma(load.stiffness, dt, load.damping);
        nx_real effort = nx_fma(-slope, self->speeds[i].value, nx_fma(load.damping, self->joint[j]->qd, load.effort));
        eliminate(&own, plan->kind == NX_PRISMATIC, nx_fma(slope, dt, self->freedom[j]->armature), &self->pivots[i]);
        applied[i] = nx_take_share(plan, &self->pivots[i], effort, &outside);
        free[i] = nx_take_share(plan, &self->pivots[i], nx_lit(0), &moving);
    }
    subtree *parent = &limbs[plan->parent];
    add_inertia(&parent->inertia, own, self->offsets[index]);
    parent->applied = nx_spatial_add(parent->applied, nx_impulse_from(outside, self->offsets[index]));
    parent->free = nx_spatial_add(parent->free, nx_impulse_from(moving, self->offsets[index]));
}

NX_INLINE void factor_root(const articulated *whole, nx_pivot *pivots) {
    symmetric a = whole->angular, l = whole->linear;
    nx_mat3 b = whole->mixed;
    nx_real m[6][6] = {{a.xx},
                       {a.xy, a.yy},
                       {a.xz, a.yz, a.zz},
                       {b.x.x, b.y.x, b.z.x, l.xx},
                       {b.x.y, b.y.y, b.z.y, l.xy, l.yy},
                       {b.x.z, b.y.z, b.z.z, l.xz, l.yz, l.zz}};
#pragma GCC unroll 6
    for (int i = 5; i >= 0; i--) {
        nx_real inverse = pivots[i].inverse = nx_lit(1) / m[i][i];
#pragma GCC unroll 6
        for (int row = 0; row < i; row++) {
            nx_real gain = pivots[i].gain[row] = m[i][row] * inverse;
#pragma GCC unroll 6
            for (int column = 0; column <= row; column++)
                m[row][column] = nx_fma(-gain, m[i][column], m[row][column]);
        }
    }
}

// Turns a limb's shares into accelerations, and its two forces into those of its anchor. Gravity pulls every limb
// alike, so it moves no joint.
NX_INLINE void accelerate(const nx_tree *self, size_t index, subtree *limbs, nx_real *applied, nx_real *free) {
    const nx_limb_plan *plan = &self->plans[index];
    subtree *limb = &limbs[index];
    if (plan->kind != NX_FLOATING) {
        limb->applied = nx_pass_down(self, index, limbs[plan->parent].applied, applied, applied);
        limb->free = nx_pass_down(self, index, limbs[plan->parent].free, free, free);
        return;
    }
    limb->applied = nx_move_root(self, index, applied, applied);
    limb->free = nx_move_root(self, index, free, free);
    nx_spatial_store(applied + plan->first,
                     (nx_spatial){limb->applied.angular, nx_add(limb->applied.linear, *self->gravity)});
}

NX_KERNEL(kick_trees, nx_tree) {
    subtree limbs[NX_MAX_LIMBS];
    nx_real applied[NX_MAX_FREEDOMS], free[NX_MAX_FREEDOMS]; // shares, then accelerations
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
            nx_share_at_root(self, i, limbs[i].applied, applied);
            nx_share_at_root(self, i, limbs[i].free, free);
        } else {
            fold_into_parent(self, i, limbs, applied, free);
        }
    }
    for (size_t i = 0; i < self->limbs; i++)
        accelerate(self, i, limbs, applied, free);
    nx_real dt = nx_lit(self->substep), half_dt = nx_lit(self->substep / 2), halves = *self->begun + nx_lit(1);
    for (size_t i = 0; i < self->speed_count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): every speed belongs to a limb
        nx_real ahead = self->ahead[i] = free[i] * half_dt;
        self->speeds[i].change = nx_fma(applied[i], dt, ahead * halves);
    }
    *self->begun = nx_lit(1);
}

#if NX_HOST
static const nx_port ports[] = {
    {NX_INPUT(nx_tree, gravity, nx_gravity_type)},
    {NX_TREE_ARRAY(NX_OUTPUT, speeds, speed_count)},
    {NX_OUTPUT(nx_tree, begun, nx_tree_type)},
    {NX_TREE_ARRAY(NX_OUTPUT, ahead, speed_count), .lifetime = NX_SCRATCH},
    {NX_TREE_ARRAY(NX_OUTPUT, pivots, speed_count), .lifetime = NX_SCRATCH},
    {NX_TREE_ARRAY(NX_OUTPUT, offsets, limb_count), .lifetime = NX_SCRATCH},
    {NX_TREE_LIST(motion, nx_motion_type, limbs)},
    {NX_TREE_LIST(mass, nx_mass_properties_type, limbs)},
    {NX_TREE_LIST(wrench, nx_wrench_type, limbs)},
    {NX_TREE_LIST(hub, nx_hub_type, rotors)},
    {NX_TREE_LIST(shaft, nx_shaft_type, rotors)},
    {NX_TREE_LIST(spin, nx_spin_type, rotors), .updates = true},
    {NX_TREE_LIST(freedom, nx_freedom_type, freedoms)},
    {NX_TREE_LIST(joint, nx_joint_state_type, freedoms), .optional = true},
    {NX_TREE_LIST(travel, nx_travel_type, freedoms), .optional = true},
    {NX_TREE_LIST(joint_load, nx_joint_load_type, freedoms), .optional = true},
};
static const nx_stage stages[] = {{.name = "kick", .kernel = &kick_trees}};
const nx_component nx_tree_kick_part = {.name = "limbs",
                                        .role = NX_ROLE_STEP,
                                        .size = sizeof(nx_tree),
                                        NX_TABLE(port, ports),
                                        NX_TABLE(stage, stages),
                                        .build = nx_build_tree};
#endif
