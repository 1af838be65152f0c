// Quickhull: each point outside the hull so far remembers one face that it is above.
#include "model/hull.h"

#include <string.h>

typedef struct outsider {
    nx_dvec point;
    double height; // above its face
    size_t face;
} outsider;

typedef struct builder {
    nx_hull *hull;
    double tolerance, noise; // lengths
    size_t face_limit;
    outsider *outsiders;
    size_t outsider_count;
    // For one step: the faces that the new corner sees, which slots they held, and the slots of the new faces.
    nx_hull_face *seen;
    bool *replaced;
    size_t *fresh, fresh_count;
} builder;

static double height_above(const nx_hull_face *face, nx_dvec point) {
    return nx_dvec_dot(face->normal, point) - face->offset;
}

static nx_hull_face make_face(const nx_dvec *points, int a, int b, int c) {
    nx_dvec normal = nx_dvec_unit(nx_dvec_cross(nx_dvec_sub(points[b], points[a]), nx_dvec_sub(points[c], points[a])));
    return (nx_hull_face){{a, b, c}, normal, nx_dvec_dot(normal, points[a])};
}

// The point farthest from the point, line or plane through `origin` that `rank` orthonormal vectors span.
static nx_dvec farthest(const nx_dvec *cloud, size_t count, nx_dvec origin, const nx_dvec *span, int rank,
                        nx_dvec *departure) {
    nx_dvec best = origin;
    *departure = (nx_dvec){0};
    for (size_t i = 0; i < count; i++) {
        nx_dvec away = nx_dvec_sub(cloud[i], origin);
        for (int k = 0; k < rank; k++)
            away = nx_dvec_step(away, span[k], -nx_dvec_dot(away, span[k]));
        if (nx_dvec_dot(away, away) > nx_dvec_dot(*departure, *departure))
            best = cloud[i], *departure = away;
    }
    return best;
}

// False if the cloud is flat.
static bool start_tetrahedron(builder *b, const nx_dvec *cloud, size_t count, double tolerance) {
    nx_dvec *corners = b->hull->points, span[3] = {{0}}, departure;
    corners[0] = farthest(cloud, count, cloud[0], span, 0, &departure);
    for (int rank = 0; rank < 3; rank++) {
        corners[rank + 1] = farthest(cloud, count, corners[0], span, rank, &departure);
        double distance = nx_dvec_length(departure);
        if (rank == 0)
            b->tolerance = tolerance * distance, b->noise = 1e-9 * distance;
        if (!(distance > b->tolerance))
            return false;
        span[rank] = nx_dvec_unit(departure);
    }
    int left = nx_dvec_dot(nx_dvec_cross(span[0], span[1]), span[2]) > 0 ? 1 : 2, right = 3 - left;
    const int faces[4][3] = {{0, right, left}, {0, left, 3}, {left, right, 3}, {right, 0, 3}};
    for (size_t i = 0; i < 4; i++) {
        b->hull->faces[i] = make_face(corners, faces[i][0], faces[i][1], faces[i][2]);
        b->fresh[i] = i;
    }
    b->hull->point_count = b->hull->face_count = b->fresh_count = 4;
    b->replaced[0] = true; // every point starts on face 0
    for (size_t i = 0; i < count; i++)
        b->outsiders[i].point = cloud[i];
    b->outsider_count = count;
    return true;
}

// Moves the points of replaced faces to new ones and drops those now inside. Returns the highest, or null.
static const outsider *sort_outsiders(builder *b) {
    const outsider *highest = NULL;
    for (size_t i = 0; i < b->outsider_count;) {
        outsider *o = &b->outsiders[i];
        if (b->replaced[o->face]) {
            o->height = 0;
            for (size_t k = 0; k < b->fresh_count; k++) {
                double height = height_above(&b->hull->faces[b->fresh[k]], o->point);
                if (height > o->height)
                    o->height = height, o->face = b->fresh[k];
            }
        }
        if (o->height <= b->tolerance) {
            *o = b->outsiders[--b->outsider_count];
            continue;
        }
        if (!highest || o->height > highest->height)
            highest = o;
        i++;
    }
    return highest;
}

static bool has_edge(const nx_hull_face *faces, size_t count, int from, int to) {
    for (size_t i = 0; i < count; i++)
        for (int k = 0; k < 3; k++)
            if (faces[i].corners[k] == from && faces[i].corners[(k + 1) % 3] == to)
                return true;
    return false;
}

// Replaces the faces that a point sees by a fan from their outline. A slot left over keeps a zero normal.
static void add_corner(builder *b, nx_dvec point) {
    nx_hull *hull = b->hull;
    int corner = (int)hull->point_count++;
    hull->points[corner] = point;
    size_t seen_count = 0, free_count = 0;
    for (size_t i = 0; i < hull->face_count; i++) {
        b->replaced[i] = height_above(&hull->faces[i], point) > b->noise;
        if (b->replaced[i]) {
            b->seen[seen_count++] = hull->faces[i];
            hull->faces[i] = (nx_hull_face){0};
        }
        if (hull->faces[i].corners[0] == hull->faces[i].corners[1])
            b->fresh[free_count++] = i;
    }
    b->fresh_count = 0;
    for (size_t i = 0; i < 3 * seen_count; i++) {
        int from = b->seen[i / 3].corners[i % 3], to = b->seen[i / 3].corners[(i + 1) % 3];
        if (has_edge(b->seen, seen_count, to, from) || hull->face_count == b->face_limit)
            continue;
        if (b->fresh_count >= free_count)
            b->fresh[b->fresh_count] = hull->face_count++;
        hull->faces[b->fresh[b->fresh_count++]] = make_face(hull->points, from, to, corner);
    }
}

static void finish(const builder *b) {
    nx_hull *hull = b->hull;
    size_t kept = 0;
    for (size_t i = 0; i < hull->face_count; i++)
        if (hull->faces[i].corners[0] != hull->faces[i].corners[1])
            hull->faces[kept++] = hull->faces[i];
    hull->face_count = kept;
    for (size_t i = 0; i < b->outsider_count; i++)
        hull->points[hull->point_count++] = b->outsiders[i].point;
}

bool nx_convex_hull(nx_arena *arena, const nx_dvec *cloud, size_t count, double tolerance, nx_hull *hull) {
    size_t corner_limit = count < NX_MAX_HULL_CORNERS ? count : NX_MAX_HULL_CORNERS;
    builder b = {.hull = hull, .face_limit = 2 * corner_limit + 4};
    *hull = (nx_hull){.points = NX_NEW(arena, nx_dvec, count + corner_limit),
                      .faces = NX_NEW(arena, nx_hull_face, b.face_limit)};
    b.outsiders = NX_NEW(arena, outsider, count);
    b.seen = NX_NEW(arena, nx_hull_face, b.face_limit);
    b.replaced = NX_NEW(arena, bool, b.face_limit);
    b.fresh = NX_NEW(arena, size_t, b.face_limit);
    if (!hull->points || !hull->faces || !b.outsiders || !b.seen || !b.replaced || !b.fresh)
        return false;
    if (count < 4 || !start_tetrahedron(&b, cloud, count, tolerance)) {
        memcpy(hull->points, cloud, count * sizeof *cloud);
        hull->point_count = count;
        return true;
    }
    for (const outsider *highest; (highest = sort_outsiders(&b)) && hull->point_count < corner_limit;)
        add_corner(&b, highest->point);
    finish(&b);
    return true;
}
