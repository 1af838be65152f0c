// Vectors, rotations and matrices in doubles, for the host while it builds. Kernels have their own vocabulary.
// Only + - * / and the square root are used, so results are the same on every machine.
#ifndef NX_MODEL_GEOMETRY_H
#define NX_MODEL_GEOMETRY_H

#include <math.h>
#include <stdbool.h>

typedef struct nx_dvec {
    double x, y, z;
} nx_dvec;

typedef struct nx_dquat {
    double x, y, z, w;
} nx_dquat;

typedef struct nx_dmat {
    double m[3][3]; // [row][column], on column vectors
} nx_dmat;

// p -> linear p + offset
typedef struct nx_affine {
    nx_dmat linear;
    nx_dvec offset;
} nx_affine;

#define NX_DQUAT_IDENTITY ((nx_dquat){0, 0, 0, 1})

static inline nx_dvec nx_dvec_load(const double v[3]) { return (nx_dvec){v[0], v[1], v[2]}; }
static inline void nx_dvec_store(double out[3], nx_dvec v) { out[0] = v.x, out[1] = v.y, out[2] = v.z; }
static inline nx_dvec nx_dvec_axis(int index) { return (nx_dvec){index == 0, index == 1, index == 2}; }
static inline nx_dvec nx_dvec_add(nx_dvec a, nx_dvec b) { return (nx_dvec){a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline nx_dvec nx_dvec_sub(nx_dvec a, nx_dvec b) { return (nx_dvec){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline nx_dvec nx_dvec_scale(nx_dvec v, double s) { return (nx_dvec){v.x * s, v.y * s, v.z * s}; }
// a + s b
static inline nx_dvec nx_dvec_step(nx_dvec a, nx_dvec b, double s) { return nx_dvec_add(a, nx_dvec_scale(b, s)); }
static inline double nx_dvec_dot(nx_dvec a, nx_dvec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline double nx_dvec_length(nx_dvec v) { return sqrt(nx_dvec_dot(v, v)); }
static inline bool nx_dvec_finite(nx_dvec v) { return isfinite(v.x) && isfinite(v.y) && isfinite(v.z); }

static inline nx_dvec nx_dvec_cross(nx_dvec a, nx_dvec b) {
    return (nx_dvec){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// Zero stays zero.
static inline nx_dvec nx_dvec_unit(nx_dvec v) {
    double length = nx_dvec_length(v);
    return length > 0 ? (nx_dvec){v.x / length, v.y / length, v.z / length} : v;
}

nx_dvec nx_dvec_perpendicular(nx_dvec v); // some unit vector at right angles to v

// Arrays hold x, y, z, w.
static inline nx_dquat nx_dquat_load(const double q[4]) { return (nx_dquat){q[0], q[1], q[2], q[3]}; }
static inline void nx_dquat_store(double out[4], nx_dquat q) { out[0] = q.x, out[1] = q.y, out[2] = q.z, out[3] = q.w; }
static inline nx_dquat nx_dquat_inverse(nx_dquat q) { return (nx_dquat){-q.x, -q.y, -q.z, q.w}; }
nx_dquat nx_dquat_mul(nx_dquat a, nx_dquat b); // b first, then a
nx_dquat nx_dquat_unit(nx_dquat q);
// Unit, with rounding noise zeroed and one sign of the two chosen, so that equal rotations compare equal.
nx_dquat nx_dquat_tidy(nx_dquat q);
nx_dvec nx_dquat_rotate(nx_dquat q, nx_dvec v);
nx_dmat nx_dquat_matrix(nx_dquat q);

static inline nx_dvec nx_dmat_column(nx_dmat a, int index) {
    return (nx_dvec){a.m[0][index], a.m[1][index], a.m[2][index]};
}

static inline nx_dvec nx_dmat_apply(nx_dmat a, nx_dvec v) {
    return (nx_dvec){nx_dvec_dot(nx_dvec_load(a.m[0]), v), nx_dvec_dot(nx_dvec_load(a.m[1]), v),
                     nx_dvec_dot(nx_dvec_load(a.m[2]), v)};
}

static inline nx_dmat nx_dmat_diagonal(double x, double y, double z) {
    return (nx_dmat){{{x, 0, 0}, {0, y, 0}, {0, 0, z}}};
}

// a b^T
static inline nx_dmat nx_dmat_outer(nx_dvec a, nx_dvec b) {
    return (nx_dmat){
        {{a.x * b.x, a.x * b.y, a.x * b.z}, {a.y * b.x, a.y * b.y, a.y * b.z}, {a.z * b.x, a.z * b.y, a.z * b.z}}};
}

// a + s b
static inline nx_dmat nx_dmat_step(nx_dmat a, nx_dmat b, double s) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            a.m[row][column] += s * b.m[row][column];
    return a;
}

static inline nx_dmat nx_dmat_add(nx_dmat a, nx_dmat b) { return nx_dmat_step(a, b, 1); }
static inline nx_dmat nx_dmat_scale(nx_dmat a, double s) { return nx_dmat_step((nx_dmat){0}, a, s); }
static inline double nx_dmat_trace(nx_dmat a) { return a.m[0][0] + a.m[1][1] + a.m[2][2]; }
nx_dmat nx_dmat_transpose(nx_dmat a);
nx_dmat nx_dmat_mul(nx_dmat a, nx_dmat b);
nx_dmat nx_dmat_sandwich(nx_dmat a, nx_dmat tensor); // a tensor a^T
double nx_dmat_norm(nx_dmat a);                      // Frobenius
double nx_dmat_determinant(nx_dmat a);
nx_dmat nx_dmat_inverse(nx_dmat a);
// The rotation nearest to a matrix of positive determinant: what is left once its stretch is taken out.
nx_dquat nx_dmat_rotation(nx_dmat a);
// Finds symmetric = R diag(values) R^T and returns R. A diagonal matrix keeps its order.
nx_dquat nx_dmat_eigen(nx_dmat symmetric, double values[3]);

// The inertia tensor with these principal moments and axes; that of a unit mass at `offset`.
nx_dmat nx_inertia_tensor(const double moments[3], nx_dquat axes);
nx_dmat nx_point_inertia(nx_dvec offset);
// None is negative, or above the sum of the other two by more than a data sheet's rounding.
bool nx_is_possible_inertia(const double moments[3]);

nx_affine nx_affine_load(const double rows[3][4]);
void nx_affine_store(double rows[3][4], nx_affine a);
nx_affine nx_affine_mul(nx_affine a, nx_affine b); // b first, then a

static inline nx_dvec nx_affine_apply(nx_affine a, nx_dvec point) {
    return nx_dvec_add(nx_dmat_apply(a.linear, point), a.offset);
}

#endif
