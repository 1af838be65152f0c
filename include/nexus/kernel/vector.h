// Vectors, matrices and quaternions, each with one fixed order of summation.
#ifndef NEXUS_KERNEL_VECTOR_H
#define NEXUS_KERNEL_VECTOR_H

typedef struct nx_vec3 {
    nx_real x, y, z;
} nx_vec3;

typedef struct nx_mat3 {
    nx_vec3 x, y, z; // rows
} nx_mat3;

typedef struct nx_quat {
    nx_real x, y, z, w;
} nx_quat;

NX_INLINE nx_vec3 nx_vec(nx_real x, nx_real y, nx_real z) { return (nx_vec3){x, y, z}; }
NX_INLINE nx_vec3 nx_vec_lit(const float v[3]) { return nx_vec(nx_lit(v[0]), nx_lit(v[1]), nx_lit(v[2])); }
NX_INLINE nx_vec3 nx_vec_zero(void) { return nx_vec(nx_lit(0), nx_lit(0), nx_lit(0)); }
NX_INLINE nx_vec3 nx_add(nx_vec3 a, nx_vec3 b) { return nx_vec(a.x + b.x, a.y + b.y, a.z + b.z); }
NX_INLINE nx_vec3 nx_sub(nx_vec3 a, nx_vec3 b) { return nx_vec(a.x - b.x, a.y - b.y, a.z - b.z); }
NX_INLINE nx_vec3 nx_scale(nx_vec3 a, nx_real s) { return nx_vec(a.x * s, a.y * s, a.z * s); }
NX_INLINE nx_vec3 nx_each_times(nx_vec3 a, nx_vec3 b) { return nx_vec(a.x * b.x, a.y * b.y, a.z * b.z); }
NX_INLINE nx_real nx_dot(nx_vec3 a, nx_vec3 b) { return nx_fma(a.z, b.z, nx_fma(a.y, b.y, a.x * b.x)); }

// sum + a . b
NX_INLINE nx_real nx_add_dot(nx_real sum, nx_vec3 a, nx_vec3 b) {
    return nx_fma(a.z, b.z, nx_fma(a.y, b.y, nx_fma(a.x, b.x, sum)));
}

// The root of 1e-12 + v . v, which has a slope at zero.
NX_INLINE nx_real nx_norm(nx_vec3 v) { return nx_sqrt(nx_add_dot(nx_lit(1e-12f), v, v)); }

// sum + a s
NX_INLINE nx_vec3 nx_add_scaled(nx_vec3 sum, nx_vec3 a, nx_real s) {
    return nx_vec(nx_fma(a.x, s, sum.x), nx_fma(a.y, s, sum.y), nx_fma(a.z, s, sum.z));
}

NX_INLINE nx_vec3 nx_cross(nx_vec3 a, nx_vec3 b) {
    return nx_vec(nx_fma(-a.z, b.y, a.y * b.z), nx_fma(-a.x, b.z, a.z * b.x), nx_fma(-a.y, b.x, a.x * b.y));
}

// sum + a x b
NX_INLINE nx_vec3 nx_add_cross(nx_vec3 sum, nx_vec3 a, nx_vec3 b) {
    return nx_vec(nx_fma(-a.z, b.y, nx_fma(a.y, b.z, sum.x)), nx_fma(-a.x, b.z, nx_fma(a.z, b.x, sum.y)),
                  nx_fma(-a.y, b.x, nx_fma(a.x, b.y, sum.z)));
}

NX_INLINE nx_vec3 nx_vec_select(nx_mask mask, nx_vec3 yes, nx_vec3 no) {
    return nx_vec(nx_select(mask, yes.x, no.x), nx_select(mask, yes.y, no.y), nx_select(mask, yes.z, no.z));
}

// m v
NX_INLINE nx_vec3 nx_times(nx_mat3 m, nx_vec3 v) { return nx_vec(nx_dot(m.x, v), nx_dot(m.y, v), nx_dot(m.z, v)); }

// sum + m v
NX_INLINE nx_vec3 nx_add_times(nx_vec3 sum, nx_mat3 m, nx_vec3 v) {
    return nx_vec(nx_add_dot(sum.x, m.x, v), nx_add_dot(sum.y, m.y, v), nx_add_dot(sum.z, m.z, v));
}

// transpose(m) v
NX_INLINE nx_vec3 nx_transposed_times(nx_mat3 m, nx_vec3 v) {
    return nx_add_scaled(nx_add_scaled(nx_scale(m.x, v.x), m.y, v.y), m.z, v.z);
}

NX_INLINE nx_mat3 nx_mat_lit(const float rows[3][3]) {
    return (nx_mat3){nx_vec_lit(rows[0]), nx_vec_lit(rows[1]), nx_vec_lit(rows[2])};
}

NX_INLINE nx_quat nx_quat_lit(const float q[4]) {
    return (nx_quat){nx_lit(q[0]), nx_lit(q[1]), nx_lit(q[2]), nx_lit(q[3])};
}

NX_INLINE nx_vec3 nx_quat_vector(nx_quat q) { return nx_vec(q.x, q.y, q.z); }

// The rotation `b` followed by `a`.
NX_INLINE nx_quat nx_quat_times(nx_quat a, nx_quat b) {
    nx_vec3 u = nx_quat_vector(a), v = nx_quat_vector(b);
    nx_vec3 product = nx_add(nx_add_scaled(nx_scale(u, b.w), v, a.w), nx_cross(u, v));
    return (nx_quat){product.x, product.y, product.z, nx_fma(a.w, b.w, -nx_dot(u, v))};
}

// The matrix of a unit quaternion.
NX_INLINE nx_mat3 nx_rotation(nx_quat q) {
    nx_real x2 = q.x + q.x, y2 = q.y + q.y, z2 = q.z + q.z;
    nx_real wx = q.w * x2, wy = q.w * y2, wz = q.w * z2;
    nx_real less_xx = nx_fma(-q.x, x2, nx_lit(1)), less_yy = nx_fma(-q.y, y2, nx_lit(1));
    return (nx_mat3){nx_vec(nx_fma(-q.z, z2, less_yy), nx_fma(q.x, y2, -wz), nx_fma(q.x, z2, wy)),
                     nx_vec(nx_fma(q.x, y2, wz), nx_fma(-q.z, z2, less_xx), nx_fma(q.y, z2, -wx)),
                     nx_vec(nx_fma(q.x, z2, -wy), nx_fma(q.y, z2, wx), nx_fma(-q.y, y2, less_xx))};
}

#endif
