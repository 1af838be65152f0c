// A convex hull as searches want it: its corners, and its faces as whole polygons.
#include "model/hull.h"
#include "physics/obstacles/table.h"

#include <stdlib.h>

_Static_assert(sizeof(nx_dvec) == sizeof(vector), "a point is written as it is");

static void write_face(nx_table_writer *writer, nx_dvec normal, double offset, const nx_dvec *corners, size_t count) {
    size_t kept = count < MOST_FACE_CORNERS ? count : MOST_FACE_CORNERS;
    face made = {{normal.x, normal.y, normal.z}, offset, writer->counts[POINTS], (int)kept};
    for (size_t i = 0; i < kept; i++)
        nx_append(writer, POINTS, &corners[i * count / kept], sizeof *corners);
    nx_append(writer, FACES, &made, sizeof made);
}

void nx_write_box(nx_table_writer *writer) {
    for (int i = 0; i < 6; i++) {
        nx_dvec normal = nx_dvec_scale(nx_dvec_axis(i / 2), i % 2 ? 1 : -1), corners[4];
        for (int k = 0; k < 4; k++)
            corners[k] = nx_dvec_step(nx_dvec_step(normal, nx_dvec_axis((i / 2 + 1) % 3), k == 1 || k == 2 ? 1 : -1),
                                      nx_dvec_axis((i / 2 + 2) % 3), k < 2 ? -1 : 1);
        write_face(writer, normal, 1, corners, 4);
    }
}

// Wraps a plane's points: each corner in turn has none of them to its right, nor farther along its edge.
static size_t wrap(nx_dvec normal, const nx_dvec *points, size_t count, nx_dvec *corners) {
    size_t start = 0, made = 0;
    for (size_t i = 1; i < count; i++)
        if (nx_dvec_length(nx_dvec_sub(points[i], points[0])) > nx_dvec_length(nx_dvec_sub(points[start], points[0])))
            start = i;
    for (size_t at = start; made < count && (made == 0 || at != start);) {
        size_t next = at;
        corners[made++] = points[at];
        for (size_t i = 0; i < count; i++) {
            nx_dvec edge = nx_dvec_sub(points[next], points[at]), other = nx_dvec_sub(points[i], points[at]);
            double left = nx_dvec_dot(normal, nx_dvec_cross(edge, other));
            double noise = 1e-6 * nx_dvec_length(edge) * nx_dvec_length(other);
            if (left < -noise || (left <= noise && nx_dvec_dot(other, other) > nx_dvec_dot(edge, edge)))
                next = i;
        }
        at = next;
    }
    return made;
}

// Triangles of one plane make one face. Each loses its normal as it is used.
static void write_faces(nx_table_writer *writer, nx_hull *hull, nx_dvec origin) {
    for (size_t i = 0; i < hull->face_count; i++) {
        nx_hull_face first = hull->faces[i];
        bool taken[NX_MAX_HULL_CORNERS] = {0};
        nx_dvec points[NX_MAX_HULL_CORNERS], corners[NX_MAX_HULL_CORNERS];
        size_t count = 0;
        for (nx_hull_face *each = hull->faces + i; each < hull->faces + hull->face_count; each++) {
            if (nx_dvec_dot(each->normal, first.normal) < 1 - 1e-8)
                continue;
            each->normal = (nx_dvec){0};
            for (int k = 0; k < 3; taken[each->corners[k++]] = true)
                if (!taken[each->corners[k]])
                    points[count++] = nx_dvec_sub(hull->points[each->corners[k]], origin);
        }
        if (count)
            write_face(writer, first.normal, first.offset - nx_dvec_dot(first.normal, origin), corners,
                       wrap(first.normal, points, count, corners));
    }
}

// A flat cloud gets a thickness of a few millionths of its size.
static bool make_solid_hull(nx_arena *scratch, const nx_dvec *cloud, size_t count, nx_hull *hull) {
    const double tolerance = 1e-6;
    if (!nx_convex_hull(scratch, cloud, count, tolerance, hull))
        return false;
    if (hull->face_count)
        return true;
    nx_dvec *thick = NX_NEW(scratch, nx_dvec, 6 * count);
    double size = 1;
    for (size_t i = 0; i < count; i++)
        size = fmax(size, nx_dvec_length(nx_dvec_sub(cloud[i], cloud[0])));
    for (size_t i = 0; thick && i < 6 * count; i++)
        thick[i] = nx_dvec_step(cloud[i / 6], nx_dvec_axis((int)(i % 3)), (i % 2 ? 2 : -2) * tolerance * size);
    return thick && nx_convex_hull(scratch, thick, 6 * count, tolerance / 100, hull);
}

bool nx_write_polytope(nx_table_writer *writer, const nx_dvec *cloud, size_t count, solid *made) {
    nx_arena scratch = {0};
    nx_hull hull;
    bool done = make_solid_hull(&scratch, cloud, count, &hull);
    if (done) {
        size_t corners = hull.point_count < NX_MAX_HULL_CORNERS ? hull.point_count : NX_MAX_HULL_CORNERS;
        nx_dvec origin = {0};
        for (size_t i = 0; i < corners; i++)
            origin = nx_dvec_step(origin, hull.points[i], 1. / (double)corners);
        made->origin = (vector){origin.x, origin.y, origin.z};
        made->first_point = writer->counts[POINTS], made->point_count = (int)corners;
        for (size_t i = 0; i < corners; i++) {
            nx_dvec point = nx_dvec_sub(hull.points[i], origin);
            made->reach = fmax(made->reach, nx_dvec_length(point));
            nx_append(writer, POINTS, &point, sizeof point);
        }
        made->first_face = writer->counts[FACES];
        write_faces(writer, &hull, origin);
        made->face_count = writer->counts[FACES] - made->first_face;
    }
    nx_arena_free(&scratch);
    return done;
}
