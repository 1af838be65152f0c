// The inertia of a limb with all that hangs on it, and taking freedoms out of it. For tree_kick.c.

typedef struct symmetric {
    nx_real xx, yy, zz, xy, xz, yz;
} symmetric;

// An impulse is (angular w + mixed v, transpose(mixed) w + linear v).
typedef struct articulated {
    symmetric angular, linear;
    nx_mat3 mixed;
} articulated;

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

// The impulse that a unit speed along a freedom takes.
NX_INLINE nx_spatial met_along(const articulated *m, bool slides, nx_vec3 axis) {
    return slides ? (nx_spatial){nx_times(m->mixed, axis), nx_times(rows_of(m->linear), axis)}
                  : (nx_spatial){nx_times(rows_of(m->angular), axis), nx_transposed_times(m->mixed, axis)};
}

// Takes one freedom out of an inertia. `own` is what the freedom meets besides.
NX_INLINE void eliminate(articulated *m, bool slides, nx_real own, nx_pivot *pivot) {
    nx_vec3 axis = pivot->axis;
    nx_spatial met = met_along(m, slides, axis);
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
