// Rays and distances against brute force, and the searches' text as a GPU gets it.
#include "statuses.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/source.h"
#include "backends/graph/graph.h"
#include "core/float_mode.h"
#include "launch/run_state.h"
#include "physics/obstacles/searches.h"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>

enum { SOLIDS = 24, TRIANGLES = 300, SAMPLES = 40 };

typedef struct jumble {
    nx_arena arena;
    uint32_t draws;
    nx_collider colliders[SOLIDS + 1];
    nx_affine inverses[SOLIDS];
    nx_searches searches;
} jumble;

static double draw(jumble *self, double low, double high) {
    return low + (high - low) * ((uint32_t)nx_random_bits((nx_noise){3, 4}, (nx_int)self->draws++) / 0x1p32);
}

static nx_dvec draw_point(jumble *self, double half) {
    double x = draw(self, -half, half), y = draw(self, -half, half);
    return (nx_dvec){x, y, draw(self, -half, half)};
}

static nx_vec3 narrow(nx_dvec v) { return nx_vec((float)v.x, (float)v.y, (float)v.z); }
static nx_dvec widen(nx_vec3 v) { return (nx_dvec){v.x, v.y, v.z}; }

// Boxes, capsules, frusta and the hulls of octahedra, of which every other one is stretched; and loose triangles.
static void fill(jumble *self) {
    static const nx_prim prim = {.path = "/shape"};
    static const nx_mesh octahedron = {.point_count = 6};
    static uint32_t corners[3 * TRIANGLES];
    static const nx_mesh soup = {.point_count = NX_COUNT(corners), .triangle_count = TRIANGLES, .triangles = corners};
    for (int i = 0; i < SOLIDS; i++) {
        nx_dvec axis = draw_point(self, 1), stretch = i / 4 % 2 ? draw_point(self, 0.6) : (nx_dvec){0};
        nx_dmat turn = nx_dquat_matrix(nx_dquat_unit((nx_dquat){axis.x, axis.y, axis.z, 0.5}));
        nx_affine at = {nx_dmat_mul(turn, nx_dmat_diagonal(1 + stretch.x, 1 + stretch.y, 1 + stretch.z)),
                        draw_point(self, 8)};
        double radius = draw(self, 0.2, 1), top = i % 4 == NX_SHAPE_FRUSTUM ? radius * (i % 3) / 2 : radius;
        nx_shape shape = {i % 4, at, draw(self, 0.1, 1), {radius, top}, &octahedron, NX_NEW(&self->arena, nx_dvec, 6),
                          true};
        for (int k = 0; k < 6; k++)
            shape.points[k] = nx_affine_apply(at, nx_dvec_scale(nx_dvec_axis(k / 2), k % 2 ? 1 : -1));
        self->colliders[i] = (nx_collider){&prim, shape, NX_NO_MATERIAL, .enabled = i < SOLIDS - 4};
        nx_dmat inverse = nx_dmat_inverse(at.linear);
        self->inverses[i] = (nx_affine){inverse, nx_dvec_scale(nx_dmat_apply(inverse, at.offset), -1)};
    }
    nx_dvec *points = NX_NEW(&self->arena, nx_dvec, NX_COUNT(corners));
    for (uint32_t i = 0; i < NX_COUNT(corners); i++) {
        corners[i] = i;
        points[i] = widen(narrow(i % 3 ? nx_dvec_add(points[i - 1], draw_point(self, 1)) : draw_point(self, 9)));
    }
    self->colliders[SOLIDS] =
        (nx_collider){&prim, {NX_SHAPE_MESH, .mesh = &soup, .points = points}, NX_NO_MATERIAL, .enabled = true};
    nx_scenery scenery = {.colliders = self->colliders, .surface_count = SOLIDS + 1};
    OK(nx_make_searches(&scenery, &self->arena, &self->searches, &error));
}

static bool is_inside(const jumble *self, int solid, nx_dvec point) {
    const nx_shape *shape = &self->colliders[solid].shape;
    nx_dvec p = nx_affine_apply(self->inverses[solid], point);
    double beyond = fabs(p.z) - shape->half_height, across = hypot(p.x, p.y), up = p.z / shape->half_height / 2 + 0.5;
    switch (shape->kind) {
    case NX_SHAPE_BOX:
        return fmax(fabs(p.x), fmax(fabs(p.y), fabs(p.z))) < 1;
    case NX_SHAPE_CAPSULE:
        return hypot(across, fmax(beyond, 0)) < shape->radii[0];
    case NX_SHAPE_FRUSTUM:
        return beyond < 0 && across < shape->radii[0] * (1 - up) + shape->radii[1] * up;
    default:
        return fabs(p.x) + fabs(p.y) + fabs(p.z) < 1;
    }
}

static bool is_in_a_solid(const jumble *self, int solids, nx_dvec point) {
    for (int i = 0; i < solids; i++)
        if (nx_dvec_length(nx_dvec_sub(point, self->colliders[i].shape.placement.offset)) < 3.5 &&
            is_inside(self, i, point))
            return true;
    return false;
}

// The shares of two edges and of a direction that lead from a triangle's first corner to a point.
static nx_dvec solve(const nx_dvec *corners, nx_dvec direction, nx_dvec point) {
    nx_dvec u = nx_dvec_sub(corners[1], corners[0]), v = nx_dvec_sub(corners[2], corners[0]), w = direction;
    return nx_dmat_apply(nx_dmat_inverse((nx_dmat){{{u.x, v.x, w.x}, {u.y, v.y, w.y}, {u.z, v.z, w.z}}}),
                         nx_dvec_sub(point, corners[0]));
}

static bool is_within_edges(nx_dvec shares) { return shares.x >= 0 && shares.y >= 0 && shares.x + shares.y <= 1; }

static double distance_to_triangles(const jumble *self, nx_dvec point) {
    double nearest = INFINITY;
    for (const nx_dvec *first = self->colliders[SOLIDS].shape.points, *c = first; c < first + 3L * TRIANGLES; c += 3) {
        nx_dvec shares = solve(c, nx_dvec_unit(nx_dvec_cross(nx_dvec_sub(c[1], c[0]), nx_dvec_sub(c[2], c[0]))), point);
        nearest = is_within_edges(shares) ? fmin(nearest, fabs(shares.z)) : nearest;
        for (int k = 0; k < 3; k++) {
            nx_dvec edge = nx_dvec_sub(c[(k + 1) % 3], c[k]), offset = nx_dvec_sub(point, c[k]);
            double share = fmax(0, fmin(1, nx_dvec_dot(offset, edge) / nx_dvec_dot(edge, edge)));
            nearest = fmin(nearest, nx_dvec_length(nx_dvec_step(offset, edge, -share)));
        }
    }
    return nearest;
}

static void a_ray_stops_at_the_first_surface_that_stepping_along_it_finds(void **state) {
    jumble *self = *state;
    const double range = 12, hair = 1e-4;
    int solids = 0, triangles = 0;
    for (int trial = 0; trial < 1500; trial++) {
        nx_dvec origin = widen(narrow(draw_point(self, 9)));
        nx_dvec way = widen(narrow(trial % 5 ? nx_dvec_unit(draw_point(self, 1)) : nx_dvec_axis(trial % 3)));
        nx_surface found = nx_cast_ray(&self->searches.obstacles, narrow(origin), narrow(way), (float)range);
        double sheet = range;
        for (size_t i = 0; i < TRIANGLES; i++) {
            nx_dvec shares = solve(&self->colliders[SOLIDS].shape.points[3 * i], way, origin);
            sheet = is_within_edges(shares) && shares.z < 0 ? fmin(sheet, -shares.z) : sheet;
        }
        assert_true(found.distance < sheet + hair);
        for (int step = 0; step * 0.03 < found.distance - hair; step++)
            assert_false(is_in_a_solid(self, SOLIDS - 4, nx_dvec_step(origin, way, step * 0.03)));
        triangles += sheet < range && found.distance > sheet - hair;
        if (found.distance > sheet - hair)
            continue;
        nx_dvec at = nx_dvec_step(origin, way, found.distance), normal = widen(found.normal);
        assert_true(is_in_a_solid(self, SOLIDS - 4, nx_dvec_step(at, way, hair)));
        // A convex solid lies wholly behind the plane that touches it.
        nx_dvec aside = nx_dvec_scale(nx_dvec_unit(nx_dvec_cross(normal, draw_point(self, 1))), 30 * hair);
        if (found.distance > 0)
            solids++, assert_false(is_in_a_solid(self, SOLIDS - 4, nx_dvec_step(nx_dvec_add(at, aside), normal, hair)));
    }
    assert_true(solids > 80 && triangles > 80);
}

// The nearest point is on a surface, and the ball out to it is empty.
static void the_nearest_surface_has_nothing_nearer(void **state) {
    jumble *self = *state;
    const double hair = 1e-4;
    int solids = 0, inside = 0;
    for (int trial = 0; trial < 1500; trial++) {
        nx_dvec point =
            widen(narrow(nx_dvec_add(self->colliders[trial % SOLIDS].shape.placement.offset, draw_point(self, 1.5))));
        nx_which_shapes which = trial % 7 < 3 ? NX_ENABLED_SHAPES : NX_ALL_SHAPES;
        int count = which == NX_ALL_SHAPES ? SOLIDS : SOLIDS - 4;
        nx_surface found = nx_find_nearest(&self->searches.obstacles, which, narrow(point), 100);
        double sheet = distance_to_triangles(self, point), size = fabs(found.distance);
        assert_true(found.distance < sheet + hair);
        assert_true((found.distance < 0) == is_in_a_solid(self, count, point));
        inside += found.distance < 0;
        for (int i = 0; i < SAMPLES && size > 0.01; i++) {
            nx_dvec way =
                nx_dvec_unit(nx_dvec_step(draw_point(self, 0.3), widen(found.normal), found.distance < 0 ? 1 : -1));
            double radius = found.distance < 0 ? 0.9 * size : size - hair; // inside, it may be a local minimum
            assert_true(is_in_a_solid(self, count, nx_dvec_step(point, way, radius)) == (found.distance < 0));
        }
        if (found.distance < 0 || found.distance > sheet - hair)
            continue;
        nx_dvec at = nx_dvec_step(point, widen(found.normal), -found.distance);
        bool is_surface = false;
        for (int i = 0; i < count; i++)
            is_surface |=
                is_inside(self, i, nx_dvec_step(at, nx_dvec_sub(self->colliders[i].shape.placement.offset, at), 1e-3));
        solids++, assert_true(is_surface);
    }
    assert_true(solids > 500 && inside > 50);
}

// ---- The generated source ----

// The quad takes off from the ramp and flies into the wall.
static nx_run *create_yard(void) {
    static const double start[] = {0, 3.5, 0.25}, waypoints[][3] = {{0, -9, 1.5}};
    static const char *const settings[] = {"/quad.nexus:crashSpeed=100"};
    nx_launch launch = nx_launch_defaults();
    launch.vehicle = "quad", launch.scene = NX_SOURCE_DIR "/examples/scenes/yard.usda", launch.controller = "pid";
    launch.start = start, launch.waypoints = waypoints, launch.waypoint_count = 1;
    launch.set = (nx_texts){settings, 1};
    launch.device = NX_DEVICE_CPU;
    nx_run *run;
    OK(nx_run_create(&launch, &run, &error));
    return run;
}

static const char HOST_PRELUDE[] =
    "#include <math.h>\n#include <string.h>\n"
    "#define __device__\n#define __global__\n#define __shared__ static\n#define __launch_bounds__(...)\n"
    "typedef unsigned word; word (*primitive)(int, word, word, word); struct { int x; } threadIdx;\n"
    "struct nx_progress { long long world_ticks, flying; word ticks, rows; };\n"
    "size_t thread_number() { return 0; } void forget(size_t) {}\n"
    "float real(word a) { float b; memcpy(&b, &a, 4); return b; } word bits(float a) { word b; memcpy(&b, &a, 4); "
    "return b; }\n"
    "void report(...) {}\n";

static uint32_t primitive(int op, uint32_t a, uint32_t b, uint32_t c) {
    return nx_trace((nx_op)op, nx_literal(a), nx_literal(b), nx_literal(c)).word;
}

static void *compile_for_host(const nx_layout *layout, const char *folder, nx_arena *arena) {
    char *prelude = nx_arena_format(arena, "%s", HOST_PRELUDE), *text;
#define DEFINE(name, count)                                                                                            \
    prelude = nx_arena_format(arena,                                                                                   \
                              "%sword " #name "(word a, word b = 0, word c = 0) { return primitive(%d, a, b, c); }\n", \
                              prelude, NX_OP_##name);
    NX_PRIMITIVES(DEFINE)
    OK(nx_cuda_source(layout, prelude, &text, &error));
    char *source = nx_arena_format(arena, "%s/yard.cpp", folder),
         *library = nx_arena_format(arena, "%s/yard.so", folder);
    write_bytes(source, text, strlen(text));
    free(text);
    char *command[] = {"c++", "-shared", "-fPIC", "-ffp-contract=off", "-o", library, source, NULL};
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) != 0)
        skip();
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    return dlopen(library, RTLD_NOW);
}

static void the_source_for_a_gpu_flies_the_same_bits_on_the_host(void **state) {
    enum { TICKS = 1250 };
    nx_run *run = create_yard();
    const nx_ring *ring = &run->built.ring;
    const nx_layout *layout = &ring->layout;
    void *library = compile_for_host(layout, *state, &run->arena);
    assert_non_null(library);
    *(void **)dlsym(library, "primitive") = (void *)primitive;
    for (size_t i = 0; i < layout->search_count; i++)
        ((const void **)dlsym(library, NX_CUDA_TABLES))[i] = layout->searches[i]->table;
    void (*kernel)(uint32_t *, size_t, uint32_t, uint32_t *, nx_progress *) =
        dlsym(library, nx_arena_format(&run->arena, "nx_segment_%zu", ring->whole_tick));
    uint32_t *ours = NX_NEW(&run->arena, uint32_t, layout->stored_count),
             *theirs = NX_NEW(&run->arena, uint32_t, layout->stored_count);
    nx_backend *backend = run->loop.backend;
    nx_span all = {.count = layout->stored_count, .worlds = 1};
    OK(nx_run_step(run, 1, &error));
    OK(backend->gather(backend, all, theirs, &error));
    OK(nx_run_step(run, TICKS, &error));
    OK(backend->gather(backend, all, ours, &error));
    nx_float_mode mode = nx_enter_float_mode();
    kernel(theirs, 1, TICKS, NULL, &(nx_progress){0});
    nx_leave_float_mode(mode);
    assert_memory_equal(ours, theirs, layout->stored_count * sizeof *ours);
    nx_outcome outcome;
    OK(nx_run_outcomes(run, 0, 1, &outcome, &error));
    assert_true(outcome.position[1] < -4 && outcome.position[1] > -5);
    dlclose(library);
    nx_run_destroy(run);
}

// Kernels skip their searches within it, so it must never be too large, and seldom much too small.
static void the_clearance_is_a_little_less_than_the_distance(void **state) {
    const nx_searches *searches = &((jumble *)*state)->searches;
    int outside = 0;
    for (int i = 0; i < 21 * 21 * 21; i++) {
        const int steps[] = {i % 21 - 10, i / 21 % 21 - 10, i / 21 / 21 - 10};
        float asked[3], found[NX_MAX_SEARCH_VALUES] = {0};
        for (int axis = 0; axis < 3; axis++)
            asked[axis] = 0.07f * (float)(steps[axis] * (abs(steps[axis]) + 1));
        nx_obstacles groundless = searches->obstacles;
        groundless.ground = false;
        float distance = nx_find_nearest(&groundless, NX_ENABLED_SHAPES, nx_take_vector(asked), 100).distance;
        nx_run_search(&searches->clearance, nx_less(0, 1), asked, found);
        assert_true(found[0] <= fmaxf(distance, 0));
        assert_true(distance <= 0 || found[0] > 0.47f * distance);
        outside += distance > 0;
    }
    assert_true(outside > 1000);
}

static void nvrtc_compiles_that_source(void **state) {
    nx_compiler compiler;
    if (!getenv("NEXUS_TEST_NVRTC") || nx_open_compiler(&compiler, *state, 13, 90, NULL) != NX_OK)
        skip();
    nx_run *run = create_yard();
    char *source;
    const void *cubin;
    OK(nx_cuda_source(&run->built.ring.layout, nx_cuda_prelude, &source, &error));
    OK(nx_compile(&compiler, source, *state, &run->arena, &cubin, &error));
    assert_memory_equal(cubin, "\177ELF", 4);
    free(source);
    nx_run_destroy(run);
}

static int make_jumble(void **state) {
    if ((*state = calloc(1, sizeof(jumble))))
        fill(*state);
    return !*state;
}

static int free_jumble(void **state) {
    nx_arena_free(&((jumble *)*state)->arena);
    free(*state);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_ray_stops_at_the_first_surface_that_stepping_along_it_finds, make_jumble,
                                        free_jumble),
        cmocka_unit_test_setup_teardown(the_nearest_surface_has_nothing_nearer, make_jumble, free_jumble),
        scratch_test(the_source_for_a_gpu_flies_the_same_bits_on_the_host),
        cmocka_unit_test_setup_teardown(the_clearance_is_a_little_less_than_the_distance, make_jumble, free_jumble),
        scratch_test(nvrtc_compiles_that_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
