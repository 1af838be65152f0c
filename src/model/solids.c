// The volume, centre and inertia of a shape.
#include "model/hull.h"
#include "model/shapes.h"

// The integrals of 1, p and p p^T over a solid. Unlike an inertia, they follow any stretch.
typedef struct integrals {
    double volume;
    nx_dvec first;
    nx_dmat second;
} integrals;

static integrals integrate_box(void) { return (integrals){8, {0, 0, 0}, nx_dmat_diagonal(8. / 3, 8. / 3, 8. / 3)}; }

// A stack of discs, from z = low to high, whose squared radius is c[0] + c[1] z + c[2] z^2. Gauss's three-point
// rule is exact for it.
static void add_discs(integrals *sum, double low, double high, const double c[3]) {
    for (int node = -1; node <= 1; node++) {
        double z = (low + high) / 2 + node * sqrt(0.6) * (high - low) / 2;
        double squared = c[0] + c[1] * z + c[2] * z * z;
        double volume = M_PI * squared * (high - low) * (node ? 5. : 8.) / 18;
        sum->volume += volume;
        sum->first.z += volume * z;
        sum->second = nx_dmat_step(sum->second, nx_dmat_diagonal(squared / 4, squared / 4, z * z), volume);
    }
}

static integrals integrate_round(const nx_shape *shape) {
    integrals sum = {0};
    double h = shape->half_height, r = (shape->radii[0] + shape->radii[1]) / 2;
    double slope = h > 0 ? (shape->radii[1] - shape->radii[0]) / (2 * h) : 0;
    add_discs(&sum, -h, h, (double[]){r * r, 2 * r * slope, slope * slope});
    if (shape->kind == NX_SHAPE_CAPSULE) {
        add_discs(&sum, h, h + r, (double[]){r * r - h * h, 2 * h, -1});
        add_discs(&sum, -h - r, -h, (double[]){r * r - h * h, -2 * h, -1});
    }
    if (slope == 0)
        sum.first.z = 0; // by symmetry, without rounding
    return sum;
}

// The signed tetrahedron between the origin and a triangle.
static void add_tetrahedron(integrals *sum, const nx_dvec corners[3]) {
    nx_dvec total = nx_dvec_add(corners[0], nx_dvec_add(corners[1], corners[2]));
    double volume = nx_dvec_dot(corners[0], nx_dvec_cross(corners[1], corners[2])) / 6;
    nx_dmat products = nx_dmat_outer(total, total);
    for (int i = 0; i < 3; i++)
        products = nx_dmat_add(products, nx_dmat_outer(corners[i], corners[i]));
    sum->volume += volume;
    sum->first = nx_dvec_step(sum->first, total, volume / 4);
    sum->second = nx_dmat_step(sum->second, products, volume / 20);
}

// About `origin`. False unless the mesh is closed, or nearly: over a closed surface the normals sum to zero and
// p n^T sums to the volume times the identity. Unlike a count of edges, that holds for unwelded seams too.
static bool integrate_mesh(const nx_shape *shape, nx_dvec origin, integrals *sum) {
    nx_dvec opening = {0};
    nx_dmat flux = {0};
    double area = 0;
    for (size_t i = 0; i < shape->mesh->triangle_count; i++) {
        nx_dvec p[3];
        for (size_t k = 0; k < 3; k++)
            p[k] = nx_dvec_sub(shape->points[shape->mesh->triangles[3 * i + k]], origin);
        nx_dvec normal = nx_dvec_scale(nx_dvec_cross(nx_dvec_sub(p[1], p[0]), nx_dvec_sub(p[2], p[0])), 0.5);
        opening = nx_dvec_add(opening, normal);
        area += nx_dvec_length(normal);
        flux = nx_dmat_step(flux, nx_dmat_outer(nx_dvec_add(p[0], nx_dvec_add(p[1], p[2])), normal), 1. / 3);
        add_tetrahedron(sum, p);
    }
    double leak = nx_dmat_norm(nx_dmat_step(flux, nx_dmat_diagonal(1, 1, 1), -sum->volume));
    return nx_dvec_length(opening) < 0.01 * area && leak < 0.05 * fabs(sum->volume) &&
           fabs(sum->volume) > 1e-9 * area * sqrt(area);
}

// False when memory runs out.
static bool integrate_hull(nx_arena *scratch, const nx_shape *shape, nx_dvec origin, integrals *sum) {
    nx_hull hull;
    if (!nx_convex_hull(scratch, shape->points, shape->mesh->point_count, 1e-5, &hull))
        return false;
    *sum = (integrals){0};
    for (size_t i = 0; i < hull.face_count; i++) {
        nx_dvec p[3];
        for (int k = 0; k < 3; k++)
            p[k] = nx_dvec_sub(hull.points[hull.faces[i].corners[k]], origin);
        add_tetrahedron(sum, p);
    }
    return true;
}

// Dividing by the signed volume also rights a mesh that is inside out or mirrored.
static nx_solid place_solid(integrals sum, nx_affine placement) {
    if (sum.volume == 0)
        return (nx_solid){.centre = placement.offset};
    nx_dvec centre = nx_dvec_scale(sum.first, 1 / sum.volume);
    nx_dmat spread = nx_dmat_step(nx_dmat_scale(sum.second, 1 / sum.volume), nx_dmat_outer(centre, centre), -1);
    spread = nx_dmat_sandwich(placement.linear, spread);
    double volume = fabs(sum.volume * nx_dmat_determinant(placement.linear)), trace = nx_dmat_trace(spread);
    nx_dmat inertia = nx_dmat_step(nx_dmat_diagonal(trace, trace, trace), spread, -1);
    return (nx_solid){volume, nx_affine_apply(placement, centre), nx_dmat_scale(inertia, volume)};
}

nx_status nx_measure_shape(nx_airframe_reader *reader, const nx_shape *shape, nx_solid *solid) {
    if (shape->kind != NX_SHAPE_MESH) {
        *solid = place_solid(shape->kind == NX_SHAPE_BOX ? integrate_box() : integrate_round(shape), shape->placement);
        return NX_OK;
    }
    nx_dvec mean = {0};
    for (size_t i = 0; i < shape->mesh->point_count; i++)
        mean = nx_dvec_step(mean, shape->points[i], 1. / (double)shape->mesh->point_count);
    integrals sum = {0};
    if ((shape->as_hull || !integrate_mesh(shape, mean, &sum)) && !integrate_hull(&reader->scratch, shape, mean, &sum))
        return nx_out_of_memory(reader->error);
    *solid = place_solid(sum, (nx_affine){nx_dmat_diagonal(1, 1, 1), mean});
    return NX_OK;
}
