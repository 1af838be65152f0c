// What shading needs of each triangle, in one cache line.
#include "render/visual.h"

#include <stdlib.h>
#include <string.h>

#define CREASE_COSINE 0.766 // of 40 degrees: a corner that turns by more stays sharp

static nx_dvec corner_of(const nx_mesh *mesh, size_t corner) {
    const float *point = mesh->points + 3 * (size_t)mesh->triangles[corner];
    return (nx_dvec){point[0], point[1], point[2]};
}

// Twice as long as its area is large.
static nx_dvec normal_of(const nx_mesh *mesh, size_t triangle) {
    nx_dvec first = corner_of(mesh, 3 * triangle);
    return nx_dvec_cross(nx_dvec_sub(corner_of(mesh, 3 * triangle + 1), first),
                         nx_dvec_sub(corner_of(mesh, 3 * triangle + 2), first));
}

static nx_dvec *point_normals(const nx_mesh *mesh) {
    nx_dvec *sums = calloc(mesh->point_count, sizeof *sums);
    for (size_t triangle = 0; sums && triangle < mesh->triangle_count; triangle++) {
        nx_dvec normal = normal_of(mesh, triangle);
        for (const uint32_t *point = mesh->triangles + 3 * triangle; point < mesh->triangles + 3 * triangle + 3;
             point++)
            sums[*point] = nx_dvec_add(sums[*point], normal);
    }
    for (size_t i = 0; sums && i < mesh->point_count; i++)
        sums[i] = nx_dvec_unit(sums[i]);
    return sums;
}

static int packed(nx_dvec normal) {
    return (int)(normal.x * 511 + 512.5) | (int)(normal.y * 511 + 512.5) << 10 | (int)(normal.z * 511 + 512.5) << 20;
}

static void paint(const nx_skin *skin, size_t triangle, double doubled_area, facet *made) {
    if (skin->coordinates) {
        const float *uv = memcpy(made->paint, skin->coordinates + 6 * triangle, sizeof made->paint);
        double mapped = fabsf((uv[2] - uv[0]) * (uv[5] - uv[1]) - (uv[4] - uv[0]) * (uv[3] - uv[1]));
        made->density = doubled_area > 0 ? (float)sqrt(mapped / doubled_area) : 0;
    } else if (skin->colours) {
        memcpy(made->paint, skin->colours + 3 * triangle, sizeof(uint32_t[3]));
    }
}

bool nx_fill_facets(const nx_skin *skin, facet *facets, nx_bounds *bounds) {
    const nx_mesh *mesh = &skin->mesh;
    nx_dvec *rounded = skin->smooth ? point_normals(mesh) : NULL;
    if (skin->smooth && !rounded)
        return false;
    *bounds = nx_no_bounds();
    for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        const uint32_t *points = mesh->triangles + 3 * triangle;
        nx_dvec area = normal_of(mesh, triangle), flat = nx_dvec_unit(area);
        facet *made = &facets[triangle];
        *made = (facet){.normal = {(float)flat.x, (float)flat.y, (float)flat.z}};
        memcpy(made->corner, mesh->points + 3 * (size_t)points[0], sizeof made->corner);
        paint(skin, triangle, nx_dvec_length(area), made);
        for (size_t i = 0; i < 3; i++) {
            nx_add_point(bounds, mesh->points + 3 * (size_t)points[i]);
            if (skin->normals)
                made->normals[i] = (int)skin->normals[3 * triangle + i];
            else if (rounded)
                made->normals[i] =
                    packed(nx_dvec_dot(rounded[points[i]], flat) > CREASE_COSINE ? rounded[points[i]] : flat);
        }
    }
    free(rounded);
    return true;
}
