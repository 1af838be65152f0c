// nx_read_airframe on models built in memory, against closed forms.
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

static bool near(double actual, double expected, double tolerance) {
    if (fabs(actual - expected) <= tolerance)
        return true;
    print_error("%.12g is not %.12g\n", actual, expected);
    return false;
}

static bool near3(const double v[3], nx_dvec e) {
    return near(v[0], e.x, 1e-9) && near(v[1], e.y, 1e-9) && near(v[2], e.z, 1e-9);
}

static nx_dquat turn(nx_dvec axis, double degrees) {
    nx_dvec v = nx_dvec_scale(nx_dvec_unit(axis), sin(degrees * M_PI / 360));
    return (nx_dquat){v.x, v.y, v.z, cos(degrees * M_PI / 360)};
}

static double uniform(fixture *f) { // -1 to 1
    f->random = f->random * 6364136223846793005u + 1442695040888963407u;
    return (double)(f->random >> 11) / 0x1p52 - 1;
}

static nx_dvec random_vector(fixture *f) {
    double x = uniform(f), y = uniform(f);
    return (nx_dvec){x, y, uniform(f)};
}

static nx_prim *at(fixture *f, const char *path) {
    nx_prim *prim = nx_find_prim(&f->model.vehicle, path);
    assert_non_null(prim);
    return prim;
}

static void apply(fixture *f, const char *path, const char *schemas) {
    char *words = nx_arena_format(&f->model.arena, "%s", schemas), *rest;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        assert_int_equal(nx_apply_schema(&f->model, at(f, path), word, NULL), NX_OK);
}

static void def(fixture *f, const char *path, const char *type, const char *schemas) {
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
static void move(fixture *f, const char *path, nx_dvec offset, nx_dquat rotation) {
    nx_affine local = {nx_dquat_matrix(rotation), offset};
    nx_affine_store(at(f, path)->transform, nx_affine_mul(nx_affine_load(at(f, path)->transform), local));
}

static void scale(fixture *f, const char *path, double x, double y, double z) {
    nx_affine local = {.linear = nx_dmat_diagonal(x, y, z)};
    nx_affine_store(at(f, path)->transform, nx_affine_mul(nx_affine_load(at(f, path)->transform), local));
}

static void set(fixture *f, const char *path, const char *name, const double *values, size_t count) {
    double *numbers = memcpy(NX_NEW(&f->model.arena, double, count), values, count * sizeof *values);
    nx_property property = {name, "", true, true, NX_VALUE_NUMBERS, count, numbers, NULL};
    assert_int_equal(nx_put_property(&f->model, at(f, path), property, NULL), NX_OK);
}

static void say(fixture *f, const char *path, const char *name, const char *text) {
    const char **texts = NX_NEW(&f->model.arena, const char *, 1);
    texts[0] = text;
    nx_property property = {name, "", true, true, text[0] == '/' ? NX_VALUE_TARGETS : NX_VALUE_TEXTS, 1, NULL, texts};
    assert_int_equal(nx_put_property(&f->model, at(f, path), property, NULL), NX_OK);
}

static void join(fixture *f, const char *path, const char *type, const char *body0, const char *body1) {
    def(f, path, type, "");
    if (body0)
        say(f, path, "physics:body0", body0);
    say(f, path, "physics:body1", body1);
}

static void clear(fixture *f) {
    nx_arena_free(&f->model.arena);
    f->model.vehicle = (nx_usd_stage){"v.usda", 1, 1, .prims = f->prims};
    f->forward_left_up = false;
    def(f, "/v", "Xform", "");
    f->model.vehicle.root = f->prims[0];
}

static const nx_airframe *load(fixture *f) {
    nx_error error;
    if (nx_read_airframe(&f->model, f->forward_left_up, &f->airframe, &error) != NX_OK)
        fail_msg("%s", error.message);
    return &f->airframe;
}

// A base whose one collider is /v/base/shape.
static void one_shape(fixture *f, const char *type) {
    clear(f);
    def(f, "/v/base", "Xform", BODY);
    def(f, "/v/base/shape", type, COLLIDER);
}

static void add_rotor(fixture *f) {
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

static void drone(fixture *f) {
    one_shape(f, "Cube");
    SET("/v/base/shape", "size", 0.1);
    add_rotor(f);
}

static void assert_tensor(const nx_mass *mass, nx_dmat expected) {
    nx_dmat actual = nx_inertia_tensor(mass->moments, nx_dquat_load(mass->principal_axes));
    NEAR(nx_dmat_norm(nx_dmat_step(actual, expected, -1)) / nx_dmat_norm(expected), 0);
}

static void mass_centre_and_inertia_are_each_authored_or_absent(void **state) {
    fixture *f = *state;
    for (int authored = 0; authored < 8; authored++) {
        one_shape(f, "Cube");
        move(f, "/v/base/shape", (nx_dvec){0.5, 0, 0}, UNTURNED);
        scale(f, "/v/base/shape", 0.05, 0.1, 0.15);
        double m = authored & 1 ? 2 : 6, shift = authored & 2 ? m * 0.2 * 0.2 : 0;
        SET("/v/base", "physics:mass", authored & 1 ? 2 : 0);
        SET("/v/base", "physics:centerOfMass", -INFINITY, -INFINITY, -INFINITY);
        if (authored & 2)
            SET("/v/base", "physics:centerOfMass", 0.3, 0, 0);
        if (authored & 4)
            SET("/v/base", "physics:diagonalInertia", 3, 4, 5);
        const nx_mass *mass = &load(f)->bodies[0].mass;
        NEAR(mass->mass, m);
        NEAR3(mass->centre, authored & 2 ? 0.3 : 0.5, 0, 0);
        assert_tensor(mass, authored & 4
                                ? nx_dmat_diagonal(3, 4, 5)
                                : nx_dmat_diagonal(m * 0.13 / 12, m * 0.1 / 12 + shift, m * 0.05 / 12 + shift));
        assert_int_equal(mass->moments_follow_mass, !(authored & 4));
    }
}

static void an_inertia_may_be_turned(void **state) {
    fixture *f = *state;
    one_shape(f, "Cube");
    SET("/v/base", "physics:diagonalInertia", 3, 5, 6);
    SET("/v/base", "physics:principalAxes", cos(M_PI / 8), 0, 0, sin(M_PI / 8));
    assert_tensor(&load(f)->bodies[0].mass, (nx_dmat){{{4, -1, 0}, {-1, 4, 0}, {0, 0, 6}}});
    SET("/v/base", "newton:inertia", 4, 5, 6, 0.1, -0.2, 0.3);
    assert_tensor(&load(f)->bodies[0].mass, (nx_dmat){{{4, 0.1, -0.2}, {0.1, 5, 0.3}, {-0.2, 0.3, 6}}});
}

static void a_scaled_parent_scales_shapes_and_the_centre_only(void **state) {
    fixture *f = *state;
    scale(f, "/v", 2, 3, 4);
    def(f, "/v/base", "Cube", BODY " PhysicsCollisionAPI");
    NEAR(load(f)->bodies[0].mass.mass, 1000 * 4 * 6 * 8);
    SET("/v/base", "physics:mass", 2);
    SET("/v/base", "physics:centerOfMass", 0.1, 0.1, 0.1);
    SET("/v/base", "physics:diagonalInertia", 3, 4, 5);
    const nx_mass *mass = &load(f)->bodies[0].mass;
    NEAR3(mass->centre, 0.2, 0.3, 0.4);
    NEAR3(mass->centre_scale, 2, 3, 4);
    NEAR3(mass->moments, 3, 4, 5);
}

static void round_shapes_match_their_closed_forms(void **state) {
    fixture *f = *state;
    const double r = 0.1, h = 0.4, tube = 1000 * M_PI * r * r * h, ball = 4000 * M_PI * r * r * r / 3;
    const struct {
        const char *type;
        double mass, centre, axial, transverse;
    } shapes[] = {
        {"Sphere", ball, 0, 0.4 * ball * r * r, 0.4 * ball * r * r},
        {"Cylinder", tube, 0, tube * r * r / 2, tube * (3 * r * r + h * h) / 12},
        {"Cone", tube / 3, -h / 4, tube * r * r / 10, tube * (4 * r * r + h * h) / 80},
        {"Capsule", tube + ball, 0, (tube / 2 + 0.4 * ball) * r * r,
         tube * (3 * r * r + h * h) / 12 + ball * (0.4 * r * r + h * h / 4 + 3 * h * r / 8)},
    };
    for (size_t i = 0; i < NX_COUNT(shapes); i++) {
        one_shape(f, shapes[i].type);
        SET("/v/base/shape", "radius", r);
        SET("/v/base/shape", "height", h);
        say(f, "/v/base/shape", "axis", "Y");
        const nx_mass *mass = &load(f)->bodies[0].mass;
        NEAR(mass->mass, shapes[i].mass);
        NEAR3(mass->centre, 0, shapes[i].centre, 0);
        assert_tensor(mass, nx_dmat_diagonal(shapes[i].transverse, shapes[i].axial, shapes[i].transverse));
    }
    one_shape(f, "Sphere");
    scale(f, "/v/base/shape", 0.1, 0.2, 0.3);
    assert_tensor(&load(f)->bodies[0].mass, nx_dmat_scale(nx_dmat_diagonal(0.13, 0.1, 0.05), 6 * ball / 5));
}

static void a_mesh_may_be_mirrored_open_or_concave(void **state) {
    fixture *f = *state;
    // A cube of side 2 whose top is four triangles that meet at its centre.
    static const float points[] = {-1, -1, -1, 1, -1, -1, -1, 1, -1, 1, 1, -1, -1, -1,
                                   1,  1,  -1, 1, -1, 1,  1,  1, 1,  1, 0, 0,  0};
    static const uint32_t triangles[] = {0, 1, 5, 0, 5, 4, 1, 3, 7, 1, 7, 5, 3, 2, 6, 3, 6, 7, 2, 0, 4,
                                         2, 4, 6, 0, 2, 3, 0, 3, 1, 4, 5, 8, 5, 7, 8, 7, 6, 8, 6, 4, 8};
    for (int mirror = -1; mirror <= 1; mirror += 2)
        for (size_t count = 8; count <= 14; count += 2) {
            one_shape(f, "Mesh");
            scale(f, "/v/base/shape", 0.05 * mirror, 0.1, 0.15);
            at(f, "/v/base/shape")->mesh = (nx_mesh){9, count, points, triangles};
            if (count == 14) {
                NEAR(load(f)->bodies[0].mass.mass, 5);
                NEAR3(f->airframe.bodies[0].mass.centre, 0, 0, -0.15 * 0.75 / 5);
                say(f, "/v/base/shape", "physics:approximation", "convexHull");
            }
            assert_tensor(&load(f)->bodies[0].mass, nx_dmat_scale(nx_dmat_diagonal(0.13, 0.1, 0.05), 6. / 12));
            assert_int_equal(f->airframe.support_count, 8);
        }
}

static void densities_and_masses_take_their_precedence(void **state) {
    fixture *f = *state;
    one_shape(f, "Cube");
    const nx_mass *mass = &f->airframe.bodies[0].mass;
    def(f, "/v/base/imu", "Sphere", "NewtonSiteAPI PhysicsCollisionAPI");
    def(f, "/v/rubber", "Material", "PhysicsMaterialAPI");
    say(f, "/v", "material:binding:physics", "/v/rubber");
    SET("/v/rubber", "physics:dynamicFriction", 0.7);
    const struct {
        const char *path, *name;
        double value, mass;
    } steps[] = {{"/v/rubber", "physics:density", 2, 16},
                 {"/v/base", "physics:density", 3, 24},
                 {"/v/base/shape", "physics:density", 4, 32},
                 {"/v/base/shape", "physics:mass", 5, 5},
                 {"/v/base", "physics:mass", 6, 6}};
    for (size_t i = 0; i < NX_COUNT(steps); i++) {
        SET(steps[i].path, steps[i].name, steps[i].value);
        NEAR(load(f)->supports[0].friction, 0.7);
        NEAR(mass->mass, steps[i].mass);
    }
    def(f, "/v/base/ballast", "Cube", COLLIDER);
    move(f, "/v/base/ballast", (nx_dvec){4, 0, 0}, UNTURNED);
    SET("/v/base/ballast", "physics:mass", 15);
    SET("/v/base/ballast", "physics:collisionEnabled", 0);
    assert_int_equal(load(f)->support_count, 8);
    NEAR3(mass->centre, 3, 0, 0);
    assert_tensor(mass, nx_dmat_diagonal(4, 4 + 18, 4 + 18));
}

static void a_body_without_colliders_takes_its_drawn_shapes(void **state) {
    fixture *f = *state;
    def(f, "/v/base", "Xform", BODY);
    def(f, "/v/base/look", "Sphere", "");
    move(f, "/v/base/look", (nx_dvec){0, 0, 0.5}, UNTURNED);
    SET("/v/base", "physics:mass", 5);
    assert_tensor(&load(f)->bodies[0].mass, nx_dmat_diagonal(2, 2, 2));
    assert_int_equal(f->airframe.support_count, 1);
    NEAR3(f->airframe.supports[0].centre, 0, 0, 0.5);
    assert_true(isnan(f->airframe.supports[0].friction));
}

// Rewrites drone() for other units and axes: every coordinate is turned, as an exporter would.
static void convert(fixture *f, double metres, double kilograms, nx_dquat axes) {
    nx_usd_stage *stage = &f->model.vehicle;
    stage->metres_per_unit = metres, stage->kilograms_per_unit = kilograms;
    for (size_t i = 0; i < stage->prim_count; i++) {
        nx_affine t = nx_affine_load(stage->prims[i]->transform);
        t = (nx_affine){nx_dmat_sandwich(nx_dquat_matrix(axes), t.linear),
                        nx_dvec_scale(nx_dquat_rotate(axes, t.offset), 1 / metres)};
        nx_affine_store(stage->prims[i]->transform, t);
    }
    nx_dvec pivot = nx_affine_load(at(f, "/v/rotor")->transform).offset;
    double moment = 1e-5 / (kilograms * metres * metres);
    SET("/v/base/shape", "size", 0.1 / metres);
    SET("/v/rotor", "physics:mass", 0.02 / kilograms);
    SET("/v/rotor", "physics:diagonalInertia", moment, moment, 2 * moment);
    SET("/v/rotor", "physics:principalAxes", axes.w, axes.x, axes.y, axes.z);
    SET("/v/joint", "physics:localPos0", pivot.x, pivot.y, pivot.z);
    SET("/v/joint", "physics:localRot0", axes.w, axes.x, axes.y, axes.z);
    SET("/v/joint", "physics:localRot1", axes.w, axes.x, axes.y, axes.z);
}

static void assert_is_the_drone(fixture *f) {
    def(f, "/v/base/imu", "Sphere", "NewtonSiteAPI");
    const nx_airframe *a = load(f);
    const nx_body *rotor = &a->bodies[1];
    nx_frame site;
    assert_int_equal(nx_airframe_site(a, at(f, "/v/base/imu"), &site, NULL), NX_OK);
    assert_memory_equal(site.rotation, &UNTURNED, sizeof UNTURNED);
    assert_memory_equal(a->bodies[0].frame.rotation, &UNTURNED, sizeof UNTURNED);
    assert_memory_equal(a->attitude, &FLIPPED, sizeof FLIPPED);
    NEAR(a->bodies[0].mass.mass, 1);
    NEAR3(a->bodies[0].mass.moments, 0.01 / 6, 0.01 / 6, 0.01 / 6);
    NEAR(rotor->mass.mass, 0.02);
    NEAR3(rotor->pivot, 0.2, 0.1, -0.05);
    NEAR3(rotor->axis, 0, 0, 1);
    nx_dquat axes = nx_dquat_mul(nx_dquat_load(rotor->authored.rotation), nx_dquat_load(rotor->mass.principal_axes));
    NEAR(nx_inertia_tensor(rotor->mass.moments, axes).m[2][2] / 2e-5, 1);
    assert_int_equal(a->support_count, 8);
    NEAR(a->supports[0].centre[2], 0.05);
}

static void units_and_axes_give_one_airframe(void **state) {
    fixture *f = *state;
    const nx_dquat to_y_up = turn(nx_dvec_axis(0), -90);
    for (int form = 0; form < 12; form++) {
        bool left_up = form & 1, small_units = form & 2, converted = form & 4, wrapped = form & 8;
        drone(f);
        f->forward_left_up = left_up;
        f->model.vehicle.y_up = converted || wrapped;
        convert(f, small_units ? 0.01 : 1, small_units ? 0.001 : 1,
                nx_dquat_mul(converted ? to_y_up : UNTURNED, left_up ? FLIPPED : UNTURNED));
        for (size_t i = 0; wrapped && i < f->model.vehicle.prim_count; i++)
            nx_affine_store(f->prims[i]->transform, nx_affine_mul((nx_affine){nx_dquat_matrix(to_y_up), {7, 8, 9}},
                                                                  nx_affine_load(f->prims[i]->transform)));
        assert_is_the_drone(f);
    }
}

static void the_start_keeps_an_authored_yaw_and_velocity(void **state) {
    fixture *f = *state;
    f->forward_left_up = true;
    move(f, "/v", (nx_dvec){1, 2, 3}, turn(nx_dvec_axis(2), 90));
    def(f, "/v/base", "Cube", BODY " PhysicsCollisionAPI");
    SET("/v/base", "physics:velocity", 1, 2, 3);
    SET("/v/base", "physics:angularVelocity", 0, 0, 180);
    const nx_airframe *a = load(f);
    NEAR3(a->attitude, M_SQRT1_2, M_SQRT1_2, 0); // nose west, belly down
    NEAR3(a->velocity, 1, -2, -3);
    NEAR3(a->angular_velocity, 0, 0, -M_PI);
}

static void joints_make_a_tree_in_any_direction(void **state) {
    fixture *f = *state;
    drone(f);
    def(f, "/v/arm", "Xform", BODY);
    def(f, "/v/arm/base", "Xform", BODY);
    def(f, "/v/base/mount", "Xform", "");
    move(f, "/v/base/mount", (nx_dvec){0.2, 0, 0}, turn(nx_dvec_axis(2), 90));
    say(f, "/v/joint", "physics:body0", "/v/base/mount");
    SET("/v/joint", "physics:localPos0", 0.1, 0.001, -0.05);
    SET("/v/joint", "physics:localRot0", 0, 0.5, 0, 0);
    SET("/v/joint", "physics:localRot1", 0, 1, 0, 0);
    join(f, "/v/weld", "PhysicsFixedJoint", "/v/arm", "/v/base");
    join(f, "/v/arm/joint", "PhysicsFixedJoint", "/v/arm", "/v/arm/base");
    join(f, "/v/pin", "PhysicsFixedJoint", NULL, "/v/base");
    join(f, "/v/spare", "PhysicsSphericalJoint", "/v/arm", "/v/base");
    SET("/v/spare", "physics:jointEnabled", 0);
    const nx_airframe *a = load(f);
    assert_int_equal(a->body_count, 4);
    assert_int_equal(a->rotor_count, 1);
    assert_string_equal(a->bodies[0].label, "/v/base");
    assert_string_equal(a->bodies[1].label, "arm");
    assert_ptr_equal(a->bodies[1].joint, at(f, "/v/weld"));
    assert_ptr_equal(a->bodies[3].motor, at(f, "/v/motor"));
    assert_string_equal(a->bodies[3].joint_label, "/v/joint");
    NEAR3(a->bodies[3].axis, 0, 0, -1);
    NEAR3(a->bodies[3].pivot, 0.2, 0.1, -0.05);
}

static double reach(const nx_airframe *a, nx_dvec direction) {
    double most = -INFINITY;
    for (const nx_support *s = a->supports; s < a->supports + a->support_count; s++)
        most = fmax(most, nx_dvec_dot(nx_dvec_load(s->centre), direction) + s->ball_radius +
                              s->disc_radius * nx_dvec_length(nx_dvec_cross(nx_dvec_load(s->axis), direction)));
    return most;
}

static void round_colliders_keep_few_exact_supports(void **state) {
    fixture *f = *state;
    const struct {
        const char *type;
        size_t count;
        double reach; // along (0.6, 0, 0.8)
    } shapes[] = {{"Sphere", 1, 1}, {"Capsule", 2, 0.9}, {"Cylinder", 18, 1.4}, {"Cone", 10, 0.8}};
    for (size_t i = 0; i < NX_COUNT(shapes); i++) {
        one_shape(f, shapes[i].type);
        def(f, "/v/base/inside", "Cube", COLLIDER);
        SET("/v/base/inside", "size", 0.1);
        assert_int_equal(load(f)->support_count, shapes[i].count);
        NEAR(reach(&f->airframe, (nx_dvec){0.6, 0, 0.8}), shapes[i].reach);
    }
    drone(f);
    def(f, "/v/rotor/blade", "Cube", COLLIDER);
    scale(f, "/v/rotor/blade", 0.12, 0.05, 0.001);
    NEAR(reach(load(f), nx_dvec_axis(1)), 0.1 + 0.13);
}

static void a_stretched_sphere_is_close_all_round(void **state) {
    fixture *f = *state;
    one_shape(f, "Sphere");
    scale(f, "/v/base/shape", 0.3, 0.2, 0.1);
    NEAR(reach(load(f), nx_dvec_axis(2)), 0.1);
    for (int i = 0; i < 2000; i++) {
        nx_dvec d = nx_dvec_unit(random_vector(f));
        assert_true(near(reach(&f->airframe, d), nx_dvec_length((nx_dvec){0.3 * d.x, 0.2 * d.y, 0.1 * d.z}), 0.012));
    }
}

static void a_cloud_is_exact_below_and_close_elsewhere(void **state) {
    fixture *f = *state;
    enum { COUNT = 400 };
    float points[3 * COUNT];
    for (int trial = 0; trial < 20; trial++) {
        for (int i = 0; i < 3 * COUNT; i++) // odd trials lie on a grid, full of ties
            points[i] = (float)((trial & 1 ? round(uniform(f) * 4) / 4 : uniform(f)) * (i % 3 == 2 ? 0.1 : 0.5));
        one_shape(f, "Mesh");
        at(f, "/v/base/shape")->mesh = (nx_mesh){COUNT, 0, points, NULL};
        const nx_airframe *a = load(f);
        for (int i = 0; i < 300; i++) {
            nx_dvec d = i ? nx_dvec_unit(random_vector(f)) : nx_dvec_axis(2);
            double truth = -INFINITY;
            for (const float *p = points; p < points + NX_COUNT(points); p += 3)
                truth = fmax(truth, nx_dvec_dot(d, (nx_dvec){p[0], p[1], p[2]}));
            assert_true(near(reach(a, d), truth, i ? 0.012 : 1e-6));
        }
    }
}

// The message starts with `where`, says `what` and offers a remedy. Leaves a sound drone for the next case.
static void assert_refused(fixture *f, const char *where, const char *what) {
    nx_error error = {0};
    nx_status status = nx_read_airframe(&f->model, false, &f->airframe, &error);
    const char *start = nx_arena_format(&f->model.arena, "%s: ", where);
    if (status == NX_OK || strstr(error.message, start) != error.message || !strstr(error.message, what) ||
        !strstr(error.message, "; "))
        fail_msg("wanted %s and \"%s\", got \"%s\"", where, what, error.message);
    drone(f);
}

static void bad_values_are_refused_by_name(void **state) {
    fixture *f = *state;
    const struct {
        const char *path, *name;
        size_t count;
        double values[6];
    } cases[] = {
        {"/v/base", "physics:mass", 1, {-1}},
        {"/v/base", "physics:mass", 1, {NAN}},
        {"/v/base/shape", "physics:density", 1, {INFINITY}},
        {"/v/base/shape", "size", 1, {-1}},
        {"/v/base", "physics:centerOfMass", 3, {0, NAN, 0}},
        {"/v/base", "physics:diagonalInertia", 3, {1, 1, 2.1}},
        {"/v/base", "physics:diagonalInertia", 3, {1, 1, -0.001}},
        {"/v/base", "newton:inertia", 6, {1, 1, 1, 2, 0, 0}},
        {"/v/base", "newton:inertia", 3, {1, 1, 1}},
        {"/v/base", "physics:kinematicEnabled", 1, {1}},
        {"/v/base", "physics:velocity", 3, {NAN}},
        {"/v/rotor", "propeller:ct", 1, {1}},
        {"/v/joint", "physics:localPos0", 3, {0.206, 0.1, -0.05}},
        {"/v/joint", "physics:localRot0", 4, {0, 1, 0, 0}},
        {"/v/joint", "physics:lowerLimit", 1, {0}},
        {"/v/joint", "physics:breakForce", 1, {100}},
        {"/v/joint", "drive:angular:physics:damping", 1, {1}},
        {"/v/joint", "newton:armature", 1, {1}},
        {"/v/joint", "newton:damping", 1, {1}},
        {"/v/joint", "newton:friction", 1, {1}},
        {"/v/joint", "newton:velocityLimit", 1, {1000}},
    };
    drone(f);
    for (size_t i = 0; i < NX_COUNT(cases); i++) {
        set(f, cases[i].path, cases[i].name, cases[i].values, cases[i].count);
        assert_refused(f, cases[i].path, cases[i].name);
    }
    say(f, "/v/base/shape", "newton:massModel", "shell");
    assert_refused(f, "/v/base/shape", "shell");
    SET("/v/rotor", "physics:diagonalInertia", 0, 0, 0);
    assert_refused(f, "/v/rotor", "no inertia about its axis");
    scale(f, "/v/rotor", 1, -1, 1);
    assert_refused(f, "/v/rotor", "mirrors");
    for (int mass = 0; mass < 2; mass++) {
        clear(f);
        def(f, "/v/base", "Xform", BODY);
        SET("/v/base", "physics:mass", mass);
        assert_refused(f, "/v/base", mass ? "no inertia about some axis" : "weightless");
    }
}

static void bad_structure_is_refused_by_name(void **state) {
    fixture *f = *state;
    assert_refused(f, "v.usda", "no base body");
    def(f, "/v/loose", "Xform", BODY);
    assert_refused(f, "/v/loose", "no joint");
    const char *const joints[][2] = {{"PhysicsPrismaticJoint", "PhysicsPrismaticJoint"},
                                     {"PhysicsRevoluteJoint", "turns no rotor"},
                                     {"PhysicsFixedJoint", "loop"}};
    for (size_t i = 0; i < NX_COUNT(joints); i++) {
        def(f, "/v/pod", "Xform", BODY);
        join(f, "/v/weld", "PhysicsFixedJoint", "/v/pod", "/v/base");
        join(f, "/v/second", joints[i][0], "/v/base", "/v/pod");
        assert_refused(f, "/v/second", joints[i][1]);
    }
    at(f, "/v/joint")->type = "PhysicsFixedJoint";
    assert_refused(f, "/v/joint", "holds the rotor");
    say(f, "/v/joint", "physics:body0", "/v/typo");
    assert_refused(f, "/v/joint", "/v/typo");
    apply(f, "/v/joint", "NewtonMimicAPI");
    assert_refused(f, "/v/joint", "mimic");
    apply(f, "/v/rotor", "NexusMotorAPI");
    assert_refused(f, "/v/rotor", "NexusMotorAPI");
    at(f, "/v/rotor")->schema_count--;
    assert_refused(f, "/v/rotor", "apply NexusEscAPI");
    at(f, "/v/motor")->type = "Scope";
    assert_refused(f, "/v/rotor", "no motor");
    say(f, "/v/motor", "newton:targets", "/v/base");
    assert_refused(f, "/v/motor", "only a rotor's joint");
    def(f, "/v/twin", "NewtonActuator", "");
    say(f, "/v/twin", "newton:targets", "/v/joint");
    assert_refused(f, "/v/twin", "already turns");
    def(f, "/v/base/floor", "Plane", COLLIDER);
    assert_refused(f, "/v/base/floor", "Plane");
    def(f, "/v/leg", "Cube", COLLIDER);
    assert_refused(f, "/v/leg", "rides no body");
    for (int i = 0; i < NX_MAX_BODIES; i++)
        def(f, nx_arena_format(&f->model.arena, "/v/b%d", i), "Xform", BODY);
    assert_refused(f, "/v/b127", "at most");
}

static void a_site_rides_a_fixed_body_without_shear(void **state) {
    fixture *f = *state;
    nx_frame site;
    drone(f);
    f->forward_left_up = true;
    def(f, "/v/base/imu", "Sphere", "NewtonSiteAPI");
    move(f, "/v/base/imu", (nx_dvec){0.1, 0.2, 0.3}, turn(nx_dvec_axis(2), 90));
    scale(f, "/v/base/imu", 1, 2, 3);
    assert_int_equal(nx_airframe_site(load(f), at(f, "/v/base/imu"), &site, NULL), NX_OK);
    NEAR3(site.position, 0.1, -0.2, -0.3);
    NEAR3(site.rotation, 0, 0, -M_SQRT1_2);
    move(f, "/v/base/imu", (nx_dvec){0}, turn(nx_dvec_axis(2), 30));
    const char *const refused[] = {"/v/base/imu", "/v/rotor", "/v/motor"};
    for (size_t i = 0; i < NX_COUNT(refused); i++)
        assert_int_equal(nx_airframe_site(&f->airframe, at(f, refused[i]), &site, NULL), NX_INVALID);
}

static void decompositions_recover_their_factors(void **state) {
    fixture *f = *state;
    for (int trial = 0; trial < 200; trial++) {
        nx_dvec axis = random_vector(f);
        nx_dmat rotation = nx_dquat_matrix(turn(axis, 180 * uniform(f)));
        nx_dmat stretch = nx_inertia_tensor((double[]){1e-3, trial & 1 ? 1 : 30, 30}, turn(random_vector(f), 70));
        nx_dmat found = nx_dquat_matrix(nx_dmat_rotation(nx_dmat_mul(rotation, stretch)));
        NEAR(nx_dmat_norm(nx_dmat_step(found, rotation, -1)), 0);
        nx_mass mass;
        nx_dquat_store(mass.principal_axes, nx_dmat_eigen(stretch, mass.moments));
        assert_tensor(&mass, stretch);
    }
}

static int set_up(void **state) {
    *state = calloc(1, sizeof(fixture));
    if (*state)
        clear(*state);
    return *state == NULL;
}

static int tear_down(void **state) {
    nx_arena_free(&((fixture *)*state)->model.arena);
    free(*state);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(mass_centre_and_inertia_are_each_authored_or_absent),
        TEST(an_inertia_may_be_turned),
        TEST(a_scaled_parent_scales_shapes_and_the_centre_only),
        TEST(round_shapes_match_their_closed_forms),
        TEST(a_mesh_may_be_mirrored_open_or_concave),
        TEST(densities_and_masses_take_their_precedence),
        TEST(a_body_without_colliders_takes_its_drawn_shapes),
        TEST(units_and_axes_give_one_airframe),
        TEST(the_start_keeps_an_authored_yaw_and_velocity),
        TEST(joints_make_a_tree_in_any_direction),
        TEST(round_colliders_keep_few_exact_supports),
        TEST(a_stretched_sphere_is_close_all_round),
        TEST(a_cloud_is_exact_below_and_close_elsewhere),
        TEST(bad_values_are_refused_by_name),
        TEST(bad_structure_is_refused_by_name),
        TEST(a_site_rides_a_fixed_body_without_shear),
        TEST(decompositions_recover_their_factors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
