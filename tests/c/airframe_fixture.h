// Vehicles built in memory, prim by prim, for the tests of what they mean.
#ifndef AIRFRAME_FIXTURE_H
#define AIRFRAME_FIXTURE_H

#include "model/airframe.h"
#include "model/geometry.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define BODY "PhysicsRigidBodyAPI PhysicsMassAPI"
#define COLLIDER "PhysicsCollisionAPI PhysicsMassAPI"
#define ROTOR BODY " NexusPropellerAPI NexusEscAPI"
#define SET(path, name, ...)                                                                                           \
    set(f, path, name, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))
#define NEAR(actual, expected) assert_true(near(actual, expected, 1e-9))
#define NEAR3(actual, ...) assert_true(near3(actual, (nx_dvec){__VA_ARGS__}))

typedef struct fixture {
    nx_model model;
    nx_prim *prims[256];
    nx_airframe airframe;
    bool forward_left_up;
    uint64_t random;
} fixture;

static const nx_dquat UNTURNED = {0, 0, 0, 1}, FLIPPED = {1, 0, 0, 0};

static inline bool near(double actual, double expected, double tolerance) {
    if (fabs(actual - expected) <= tolerance)
        return true;
    print_error("%.12g is not %.12g\n", actual, expected);
    return false;
}

static inline bool near3(const double v[3], nx_dvec e) {
    return near(v[0], e.x, 1e-9) && near(v[1], e.y, 1e-9) && near(v[2], e.z, 1e-9);
}

static inline nx_dquat turn(nx_dvec axis, double degrees) {
    nx_dvec v = nx_dvec_scale(nx_dvec_unit(axis), sin(degrees * M_PI / 360));
    return (nx_dquat){v.x, v.y, v.z, cos(degrees * M_PI / 360)};
}

static inline double uniform(fixture *f) { // -1 to 1
    f->random = f->random * 6364136223846793005u + 1442695040888963407u;
    return (double)(f->random >> 11) / 0x1p52 - 1;
}

static inline nx_dvec random_vector(fixture *f) {
    double x = uniform(f), y = uniform(f);
    return (nx_dvec){x, y, uniform(f)};
}

static inline nx_prim *at(fixture *f, const char *path) {
    nx_prim *prim = nx_find_prim(&f->model.vehicle, path);
    assert_non_null(prim);
    return prim;
}

static inline void apply(fixture *f, const char *path, const char *schemas) {
    char *words = nx_arena_format(&f->model.arena, "%s", schemas), *rest;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        assert_int_equal(nx_apply_schema(&f->model, at(f, path), word, NULL), NX_OK);
}

static inline void def(fixture *f, const char *path, const char *type, const char *schemas) {
    nx_prim *prim = NX_NEW(&f->model.arena, nx_prim, 1);
    const char *slash = strrchr(path, '/');
    *prim = (nx_prim){.path = path, .name = slash + 1, .type = type, .drawn = true};
    prim->parent = nx_find_prim(&f->model.vehicle, nx_arena_format(&f->model.arena, "%.*s", (int)(slash - path), path));
    nx_affine_store(prim->transform, prim->parent ? nx_affine_load(prim->parent->transform)
                                                  : (nx_affine){.linear = nx_dmat_diagonal(1, 1, 1)});
    f->prims[f->model.vehicle.prim_count++] = prim;
    apply(f, path, schemas);
}

// These two act like xformOps, and come before the prim has children.
static inline void move(fixture *f, const char *path, nx_dvec offset, nx_dquat rotation) {
    nx_affine local = {nx_dquat_matrix(rotation), offset};
    nx_affine_store(at(f, path)->transform, nx_affine_mul(nx_affine_load(at(f, path)->transform), local));
}

static inline void scale(fixture *f, const char *path, double x, double y, double z) {
    nx_affine local = {.linear = nx_dmat_diagonal(x, y, z)};
    nx_affine_store(at(f, path)->transform, nx_affine_mul(nx_affine_load(at(f, path)->transform), local));
}

static inline void set(fixture *f, const char *path, const char *name, const double *values, size_t count) {
    double *numbers = memcpy(NX_NEW(&f->model.arena, double, count), values, count * sizeof *values);
    nx_property property = {name, "", true, true, NX_VALUE_NUMBERS, count, numbers, NULL};
    assert_int_equal(nx_put_property(&f->model, at(f, path), property, NULL), NX_OK);
}

static inline void say(fixture *f, const char *path, const char *name, const char *text) {
    const char **texts = NX_NEW(&f->model.arena, const char *, 1);
    texts[0] = text;
    nx_property property = {name, "", true, true, text[0] == '/' ? NX_VALUE_TARGETS : NX_VALUE_TEXTS, 1, NULL, texts};
    assert_int_equal(nx_put_property(&f->model, at(f, path), property, NULL), NX_OK);
}

static inline void join(fixture *f, const char *path, const char *type, const char *body0, const char *body1) {
    def(f, path, type, "");
    if (body0)
        say(f, path, "physics:body0", body0);
    say(f, path, "physics:body1", body1);
}

static inline void clear(fixture *f) {
    nx_arena_free(&f->model.arena);
    f->model.vehicle = (nx_usd_stage){"v.usda", 1, 1, .prims = f->prims};
    f->forward_left_up = false;
    def(f, "/v", "Xform", "");
    f->model.vehicle.root = f->prims[0];
}

static inline const nx_airframe *load(fixture *f) {
    nx_error error;
    if (nx_read_airframe(&f->model, f->forward_left_up, &f->airframe, &error) != NX_OK)
        fail_msg("%s", error.message);
    return &f->airframe;
}

// A base whose one collider is /v/base/shape.
static inline void one_shape(fixture *f, const char *type) {
    clear(f);
    def(f, "/v/base", "Xform", BODY);
    def(f, "/v/base/shape", type, COLLIDER);
}

static inline void add_rotor(fixture *f) {
    def(f, "/v/rotor", "Xform", ROTOR);
    move(f, "/v/rotor", (nx_dvec){0.2, 0.1, -0.05}, UNTURNED);
    SET("/v/rotor", "physics:mass", 0.02);
    SET("/v/rotor", "physics:diagonalInertia", 1e-5, 1e-5, 2e-5);
    join(f, "/v/joint", "PhysicsRevoluteJoint", "/v/base", "/v/rotor");
    say(f, "/v/joint", "physics:axis", "Z");
    SET("/v/joint", "physics:localPos0", 0.2, 0.1, -0.05);
    def(f, "/v/motor", "NewtonActuator", "");
    say(f, "/v/motor", "newton:targets", "/v/joint");
}

static inline void drone(fixture *f) {
    one_shape(f, "Cube");
    SET("/v/base/shape", "size", 0.1);
    add_rotor(f);
}

static inline void assert_refused(fixture *f, const char *where, const char *what) {
    nx_error error = {0};
    nx_status status = nx_read_airframe(&f->model, false, &f->airframe, &error);
    const char *start = nx_arena_format(&f->model.arena, "%s: ", where);
    if (status == NX_OK || strstr(error.message, start) != error.message || !strstr(error.message, what) ||
        !strstr(error.message, "; "))
        fail_msg("wanted %s and \"%s\", got \"%s\"", where, what, error.message);
    drone(f);
}

static inline int set_up(void **state) {
    *state = calloc(1, sizeof(fixture));
    if (*state)
        clear(*state);
    return *state == NULL;
}

static inline int tear_down(void **state) {
    nx_arena_free(&((fixture *)*state)->model.arena);
    free(*state);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

#endif
