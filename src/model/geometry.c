#include "model/geometry.h"

nx_dvec nx_dvec_perpendicular(nx_dvec v) {
    return nx_dvec_unit(nx_dvec_cross(v, nx_dvec_axis(fabs(v.x) < fabs(v.y) ? 0 : 1)));
}

nx_dquat nx_dquat_mul(nx_dquat a, nx_dquat b) {
    return (nx_dquat){a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y, a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
                      a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w, a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z};
}

nx_dquat nx_dquat_unit(nx_dquat q) {
    double length = sqrt(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
    return (nx_dquat){q.x / length, q.y / length, q.z / length, q.w / length};
}

nx_dquat nx_dquat_tidy(nx_dquat q) {
    const double noise = 2e-7; // files hold rotations as floats
    q = nx_dquat_unit(q);
    double parts[4] = {q.w, q.x, q.y, q.z}, sign = 0;
    for (int i = 0; i < 4; i++) {
        if (sign == 0 && fabs(parts[i]) >= noise)
            sign = copysign(1, parts[i]);
        parts[i] = fabs(parts[i]) < noise ? 0 : sign * parts[i];
    }
    return nx_dquat_unit((nx_dquat){parts[1], parts[2], parts[3], parts[0]});
}

nx_dvec nx_dquat_rotate(nx_dquat q, nx_dvec v) { return nx_dmat_apply(nx_dquat_matrix(q), v); }

nx_dmat nx_dquat_matrix(nx_dquat q) {
    double x = q.x, y = q.y, z = q.z, w = q.w;
    return (nx_dmat){{{1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)},
                      {2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)},
                      {2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)}}};
}

nx_dmat nx_dmat_transpose(nx_dmat a) {
    nx_dmat result;
    for (int row = 0; row < 3; row++)
        nx_dvec_store(result.m[row], nx_dmat_column(a, row));
    return result;
}

nx_dmat nx_dmat_mul(nx_dmat a, nx_dmat b) {
    nx_dmat result;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            result.m[row][column] = nx_dvec_dot(nx_dvec_load(a.m[row]), nx_dmat_column(b, column));
    return result;
}

nx_dmat nx_dmat_sandwich(nx_dmat a, nx_dmat tensor) {
    return nx_dmat_mul(nx_dmat_mul(a, tensor), nx_dmat_transpose(a));
}

double nx_dmat_norm(nx_dmat a) { return sqrt(nx_dmat_trace(nx_dmat_mul(a, nx_dmat_transpose(a)))); }

double nx_dmat_determinant(nx_dmat a) {
    return nx_dvec_dot(nx_dmat_column(a, 0), nx_dvec_cross(nx_dmat_column(a, 1), nx_dmat_column(a, 2)));
}

nx_dmat nx_dmat_inverse(nx_dmat a) {
    nx_dmat adjugate;
    for (int row = 0; row < 3; row++)
        nx_dvec_store(adjugate.m[row],
                      nx_dvec_cross(nx_dmat_column(a, (row + 1) % 3), nx_dmat_column(a, (row + 2) % 3)));
    return nx_dmat_scale(adjugate, 1 / nx_dmat_determinant(a));
}

// Row i below is the quaternion times four times its part i. The row of the largest part loses no digits.
static nx_dquat quaternion_of(nx_dmat rotation) {
    double (*m)[3] = rotation.m;
    double xy = m[0][1] + m[1][0], xz = m[0][2] + m[2][0], yz = m[1][2] + m[2][1];
    double xw = m[2][1] - m[1][2], yw = m[0][2] - m[2][0], zw = m[1][0] - m[0][1];
    double trace = nx_dmat_trace(rotation);
    const double rows[4][4] = {{1 + 2 * m[0][0] - trace, xy, xz, xw},
                               {xy, 1 + 2 * m[1][1] - trace, yz, yw},
                               {xz, yz, 1 + 2 * m[2][2] - trace, zw},
                               {xw, yw, zw, 1 + trace}};
    int largest = 3;
    for (int i = 0; i < 3; i++)
        if (rows[i][i] > rows[largest][largest])
            largest = i;
    return nx_dquat_unit(nx_dquat_load(rows[largest]));
}

// Newton's iteration for the polar decomposition, scaled so that any stretch takes a few steps.
nx_dquat nx_dmat_rotation(nx_dmat a) {
    for (int step = 0; step < 12; step++) {
        nx_dmat dual = nx_dmat_transpose(nx_dmat_inverse(a));
        double balance = sqrt(nx_dmat_norm(dual) / nx_dmat_norm(a));
        a = nx_dmat_step(nx_dmat_scale(a, balance / 2), dual, 0.5 / balance);
    }
    return quaternion_of(a);
}

// Jacobi's method: each turn about one axis zeroes the product of the other two.
nx_dquat nx_dmat_eigen(nx_dmat symmetric, double values[3]) {
    nx_dmat axes = nx_dmat_diagonal(1, 1, 1), a = symmetric;
    double negligible = 1e-13 * nx_dmat_norm(symmetric);
    for (int turn = 0; turn < 36; turn++) {
        int p = turn % 3, q = (turn + 1) % 3;
        if (fabs(a.m[p][q]) <= negligible)
            continue;
        double cotangent = (a.m[q][q] - a.m[p][p]) / (2 * a.m[p][q]); // of twice the angle
        double tangent = copysign(1, cotangent) / (fabs(cotangent) + sqrt(cotangent * cotangent + 1));
        nx_dmat step = nx_dmat_diagonal(1, 1, 1);
        step.m[p][p] = step.m[q][q] = 1 / sqrt(tangent * tangent + 1);
        step.m[p][q] = tangent * step.m[p][p];
        step.m[q][p] = -step.m[p][q];
        axes = nx_dmat_mul(axes, step);
        a = nx_dmat_sandwich(nx_dmat_transpose(axes), symmetric);
    }
    for (int i = 0; i < 3; i++)
        values[i] = a.m[i][i];
    return quaternion_of(axes);
}

nx_dmat nx_inertia_tensor(const double moments[3], nx_dquat axes) {
    return nx_dmat_sandwich(nx_dquat_matrix(axes), nx_dmat_diagonal(moments[0], moments[1], moments[2]));
}

nx_dmat nx_point_inertia(nx_dvec offset) {
    double squared = nx_dvec_dot(offset, offset);
    return nx_dmat_step(nx_dmat_diagonal(squared, squared, squared), nx_dmat_outer(offset, offset), -1);
}

nx_affine nx_affine_load(const double rows[3][4]) {
    nx_affine a = {.offset = {rows[0][3], rows[1][3], rows[2][3]}};
    for (int row = 0; row < 3; row++)
        nx_dvec_store(a.linear.m[row], nx_dvec_load(rows[row]));
    return a;
}

void nx_affine_store(double rows[3][4], nx_affine a) {
    for (int row = 0; row < 3; row++)
        nx_dvec_store(rows[row], nx_dvec_load(a.linear.m[row]));
    rows[0][3] = a.offset.x, rows[1][3] = a.offset.y, rows[2][3] = a.offset.z;
}

nx_affine nx_affine_mul(nx_affine a, nx_affine b) {
    return (nx_affine){nx_dmat_mul(a.linear, b.linear), nx_affine_apply(a, b.offset)};
}

bool nx_is_possible_inertia(const double moments[3]) {
    double sum = moments[0] + moments[1] + moments[2];
    double least = fmin(moments[0], fmin(moments[1], moments[2])),
           most = fmax(moments[0], fmax(moments[1], moments[2]));
    return isfinite(sum) && least >= -1e-12 * most && most - (sum - most) <= 0.01 * most;
}
