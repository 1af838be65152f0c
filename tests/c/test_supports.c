// The points of a vehicle's colliders that can touch a plane.
#include "airframe_fixture.h"

static double reach(const nx_airframe *a, nx_dvec direction) {
    double most = -INFINITY;
    for (const nx_support *s = a->colliders.supports; s < a->colliders.supports + a->colliders.support_count; s++)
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
        assert_int_equal(load(f)->colliders.support_count, shapes[i].count);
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
int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(round_colliders_keep_few_exact_supports),
        TEST(a_stretched_sphere_is_close_all_round),
        TEST(a_cloud_is_exact_below_and_close_elsewhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
