// Bodies' mass, centre and inertia, against closed forms.
#include "airframe_fixture.h"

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
            assert_int_equal(f->airframe.colliders.support_count, 8);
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
        NEAR(load(f)->colliders.supports[0].friction, 0.7);
        NEAR(mass->mass, steps[i].mass);
    }
    def(f, "/v/base/ballast", "Cube", COLLIDER);
    move(f, "/v/base/ballast", (nx_dvec){4, 0, 0}, UNTURNED);
    SET("/v/base/ballast", "physics:mass", 15);
    SET("/v/base/ballast", "physics:collisionEnabled", 0);
    assert_int_equal(load(f)->colliders.support_count, 8);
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
    assert_int_equal(f->airframe.colliders.support_count, 1);
    NEAR3(f->airframe.colliders.supports[0].centre, 0, 0, 0.5);
    assert_true(isnan(f->airframe.colliders.supports[0].friction));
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

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(mass_centre_and_inertia_are_each_authored_or_absent),
        TEST(an_inertia_may_be_turned),
        TEST(a_scaled_parent_scales_shapes_and_the_centre_only),
        TEST(round_shapes_match_their_closed_forms),
        TEST(a_mesh_may_be_mirrored_open_or_concave),
        TEST(densities_and_masses_take_their_precedence),
        TEST(a_body_without_colliders_takes_its_drawn_shapes),
        TEST(bad_values_are_refused_by_name),
        TEST(decompositions_recover_their_factors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
