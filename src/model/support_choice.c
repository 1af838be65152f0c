// A convex shape is known by its reach along each direction. Supports are added where the chosen ones fall most short.
#include "model/support_choice.h"

#include "model/hull.h"

#include <stdlib.h>

enum {
    MAX_PROBES = 2048,
    RIM_POINTS = 8,
    MAX_CHOSEN = NX_MAX_SUPPORTS - 2 * RIM_POINTS, // room is kept for rim points
    CUBE_DIRECTIONS = 26,
};

static const double EXACT = 1e-6, CLOSE = 0.01; // of the vehicle's size

typedef struct probe {
    nx_dvec direction;
    double tolerance; // m
    double reach;     // of all candidates, which `best` attains
    const nx_candidate *best;
    double chosen_reach;
} probe;

typedef struct chooser {
    const nx_candidate *candidates, *chosen[MAX_CHOSEN];
    size_t candidate_count, chosen_count, probe_count;
    double size; // m
    probe probes[MAX_PROBES];
} chooser;

// Towards the whole-numbered points on the faces of a cube from -steps to steps.
static void list_cube_directions(int steps, nx_dvec *directions) {
    for (int x = -steps; x <= steps; x++)
        for (int y = -steps; y <= steps; y++)
            for (int z = -steps; z <= steps; z++)
                if (abs(x) == steps || abs(y) == steps || abs(z) == steps)
                    *directions++ = nx_dvec_unit((nx_dvec){x, y, z});
}

void nx_list_directions(nx_dvec directions[NX_DIRECTION_COUNT]) { list_cube_directions(4, directions); }

// The part of a direction that lies in a disc's plane.
static nx_dvec across(const nx_support *support, nx_dvec direction) {
    nx_dvec axis = nx_dvec_load(support->axis);
    return nx_dvec_step(direction, axis, -nx_dvec_dot(direction, axis));
}

static inline double reach(const nx_support *support, nx_dvec direction) {
    double distance = nx_dvec_dot(nx_dvec_load(support->centre), direction) + support->ball_radius;
    if (support->disc_radius > 0)
        distance += support->disc_radius * nx_dvec_length(across(support, direction));
    return distance;
}

// Without `omitted`, which may be null.
static double chosen_reach(const chooser *c, nx_dvec direction, const nx_candidate *omitted) {
    double most = -INFINITY;
    for (size_t i = 0; i < c->chosen_count; i++) {
        double distance = reach(&c->chosen[i]->support, direction);
        if (distance > most && c->chosen[i] != omitted)
            most = distance;
    }
    return most;
}

// The tolerance grows with the tilt from straight down, so the feet are at their true height and the footprint that
// they span is as close as the rest.
static probe make_probe(const chooser *c, nx_dvec direction) {
    double tilt = direction.z > 0 ? sqrt(direction.x * direction.x + direction.y * direction.y) : 1;
    probe p = {direction, c->size * fmax(EXACT, CLOSE * tilt), -INFINITY, NULL, chosen_reach(c, direction, NULL)};
    for (size_t i = 0; i < c->candidate_count; i++) {
        double distance = reach(&c->candidates[i].support, direction);
        if (distance > p.reach)
            p.reach = distance, p.best = &c->candidates[i];
    }
    return p;
}

static double largest_extent(const chooser *c) {
    double size = 0;
    for (int i = 0; i < 3; i++)
        size =
            fmax(size, make_probe(c, nx_dvec_axis(i)).reach + make_probe(c, nx_dvec_scale(nx_dvec_axis(i), -1)).reach);
    return size;
}

// All round, and ever closer to straight down.
static void start_probes(chooser *c) {
    nx_dvec directions[NX_DIRECTION_COUNT];
    nx_list_directions(directions);
    for (size_t i = 0; i < NX_DIRECTION_COUNT; i++) {
        c->probes[c->probe_count++] = make_probe(c, directions[i]);
        for (int steepness = 16; directions[i].z == 0 && steepness <= 256; steepness *= 16)
            c->probes[c->probe_count++] =
                make_probe(c, nx_dvec_unit(nx_dvec_step(directions[i], nx_dvec_axis(2), steepness)));
    }
}

static bool falls_short(const probe *p, double distance) { return p->reach - distance > p->tolerance; }

static void cover_probes(chooser *c) {
    while (c->chosen_count < MAX_CHOSEN) {
        const probe *worst = NULL;
        for (const probe *p = c->probes; p < c->probes + c->probe_count; p++)
            if (falls_short(p, p->chosen_reach) && (!worst || (p->reach - p->chosen_reach) * worst->tolerance >
                                                                  (worst->reach - worst->chosen_reach) * p->tolerance))
                worst = p;
        if (!worst)
            return;
        c->chosen[c->chosen_count++] = worst->best;
        for (probe *p = c->probes; p < c->probes + c->probe_count; p++)
            p->chosen_reach = fmax(p->chosen_reach, reach(&worst->best->support, p->direction));
    }
}

static bool is_needed(const chooser *c, const nx_candidate *candidate) {
    for (const probe *p = c->probes; p < c->probes + c->probe_count; p++)
        if (!falls_short(p, reach(&candidate->support, p->direction)) &&
            falls_short(p, chosen_reach(c, p->direction, candidate)))
            return true;
    return false;
}

// An early choice can be made needless by later ones.
static void drop_needless(chooser *c) {
    for (size_t i = 0; i < c->chosen_count;) {
        if (is_needed(c, c->chosen[i]))
            i++;
        else
            c->chosen[i] = c->chosen[--c->chosen_count];
    }
    for (probe *p = c->probes; p < c->probes + c->probe_count; p++)
        p->chosen_reach = chosen_reach(c, p->direction, NULL);
}

// What was left out stands highest over the faces of the chosen hull, whose normals fall between the fixed
// directions. False when memory runs out.
static bool probe_faces(chooser *c, nx_arena *scratch) {
    nx_dvec directions[CUBE_DIRECTIONS], *cloud = NX_NEW(scratch, nx_dvec, c->chosen_count * CUBE_DIRECTIONS);
    if (!cloud)
        return false;
    list_cube_directions(1, directions);
    size_t count = 0;
    for (size_t i = 0; i < c->chosen_count; i++) {
        const nx_support *s = &c->chosen[i]->support;
        for (int k = 0; k < (s->ball_radius + s->disc_radius > 0 ? CUBE_DIRECTIONS : 1); k++) {
            nx_dvec on_ball = nx_dvec_step(nx_dvec_load(s->centre), directions[k], s->ball_radius);
            cloud[count++] = nx_dvec_step(on_ball, nx_dvec_unit(across(s, directions[k])), s->disc_radius);
        }
    }
    nx_hull hull;
    if (!nx_convex_hull(scratch, cloud, count, EXACT, &hull))
        return false;
    for (size_t i = 0; i < hull.face_count && c->probe_count < MAX_PROBES; i++) {
        probe p = make_probe(c, hull.faces[i].normal);
        if (falls_short(&p, p.chosen_reach))
            c->probes[c->probe_count++] = p;
    }
    return true;
}

// Whether a point of a cap's rim touches when the vehicle lies on that cap and leans a little its way.
static bool bears_weight(const chooser *c, const nx_support *cap, nx_dvec spoke) {
    nx_dvec point = nx_dvec_add(nx_dvec_load(cap->centre), spoke);
    for (int side = -1; side <= 1; side += 2) {
        nx_dvec direction = nx_dvec_unit(nx_dvec_step(nx_dvec_unit(spoke), nx_dvec_load(cap->axis), 10 * side));
        if (chosen_reach(c, direction, NULL) - nx_dvec_dot(point, direction) <= EXACT * c->size)
            return true;
    }
    return false;
}

// A disc touches at one point, so it rolls true but cannot lie still. Points on its rim can.
static void add_rim_points(const chooser *c, const nx_candidate *cap, nx_colliders *chosen) {
    nx_dvec spoke = cap->spoke, axis = nx_dvec_load(cap->support.axis);
    for (int i = 0; i < RIM_POINTS && chosen->support_count < NX_MAX_SUPPORTS; i++) {
        if (bears_weight(c, &cap->support, spoke)) {
            nx_support *point = &chosen->supports[chosen->support_count++];
            *point = cap->support;
            point->disc_radius = 0;
            point->on_rim = true;
            nx_dvec_store(point->centre, nx_dvec_add(nx_dvec_load(cap->support.centre), spoke));
        }
        spoke = nx_dvec_scale(nx_dvec_add(spoke, nx_dvec_cross(axis, spoke)), M_SQRT1_2); // an eighth of a turn
    }
}

// Lowest first: should rim points run out of room, the feet have theirs.
static int by_depth(const void *a, const void *b) {
    const nx_candidate *first = *(const nx_candidate *const *)a, *second = *(const nx_candidate *const *)b;
    if (first->support.centre[2] != second->support.centre[2])
        return first->support.centre[2] > second->support.centre[2] ? -1 : 1;
    return (first > second) - (first < second);
}

bool nx_choose_supports(nx_arena *scratch, const nx_candidate *candidates, size_t count, nx_colliders *chosen) {
    chooser *c = NX_NEW(scratch, chooser, 1);
    if (!c)
        return false;
    c->candidates = candidates;
    c->candidate_count = count;
    c->size = fmax(largest_extent(c), 1e-3);
    start_probes(c);
    cover_probes(c);
    drop_needless(c);
    for (size_t before = 0; before < c->chosen_count && c->chosen_count < count;) {
        before = c->chosen_count;
        if (!probe_faces(c, scratch))
            return false;
        cover_probes(c);
    }
    qsort(c->chosen, c->chosen_count, sizeof c->chosen[0], by_depth);
    for (size_t i = 0; i < c->chosen_count; i++)
        chosen->supports[chosen->support_count++] = c->chosen[i]->support;
    for (size_t i = 0; i < c->chosen_count; i++)
        if (nx_dvec_length(c->chosen[i]->spoke) > 0)
            add_rim_points(c, c->chosen[i], chosen);
    return true;
}
