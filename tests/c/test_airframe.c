// A vehicle's frames and its tree of bodies.
#include "airframe_fixture.h"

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
    assert_int_equal(a->colliders.support_count, 8);
    NEAR(a->colliders.supports[0].centre[2], 0.05);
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
    NEAR3(a->limbs->velocity, 1, -2, -3);
    NEAR3(a->limbs->angular_velocity, 0, 0, -M_PI);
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

static void with_rotors_on_arms_the_base_is_the_articulation_root_or_the_trees(void **state) {
    fixture *f = *state;
    const char *const bodies[] = {"/v/load", "/v/arm", "/v/other", "/v/hull"};
    for (size_t i = 0; i < NX_COUNT(bodies); i++)
        def(f, bodies[i], "Cube", BODY " PhysicsCollisionAPI");
    add_rotor(f);
    say(f, "/v/joint", "physics:body0", "/v/arm");
    join(f, "/v/rope", "PhysicsDistanceJoint", "/v/load", "/v/hull");
    join(f, "/v/tilt", "PhysicsRevoluteJoint", "/v/hull", "/v/arm");
    join(f, "/v/slide", "PhysicsPrismaticJoint", "/v/hull", "/v/other");
    assert_string_equal(load(f)->bodies[0].label, "arm"); // it carries every rotor
    assert_true(f->airframe.limbs[1].reversed);

    def(f, "/v/twin", "Cube", ROTOR " PhysicsCollisionAPI NexusMotorAPI");
    join(f, "/v/spin", "PhysicsRevoluteJoint", "/v/other", "/v/twin");
    const nx_airframe *a = load(f);
    assert_string_equal(a->bodies[0].label, "hull");
    assert_int_equal(a->limb_count, 4);
    assert_int_equal(a->limbs[nx_limb_of(a, at(f, "/v/load"))].kind, NX_FLOATING);
    assert_int_equal(a->limbs[nx_limb_of(a, at(f, "/v/twin"))].kind, NX_PRISMATIC);

    apply(f, "/v/other", "PhysicsArticulationRootAPI");
    assert_string_equal(load(f)->bodies[0].label, "other");
}

static void bad_structure_is_refused_by_name(void **state) {
    fixture *f = *state;
    assert_refused(f, "v.usda", "no base body");
    def(f, "/v/loose", "Xform", BODY);
    assert_refused(f, "/v/loose", "no joint");
    const char *const joints[][2] = {{"PhysxPhysicsGearJoint", "PhysxPhysicsGearJoint"},
                                     {"PhysicsJoint", "slides along 3 axes"},
                                     {"PhysicsRevoluteJoint", "loop"},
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

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(units_and_axes_give_one_airframe),
        TEST(the_start_keeps_an_authored_yaw_and_velocity),
        TEST(joints_make_a_tree_in_any_direction),
        TEST(bad_structure_is_refused_by_name),
        TEST(with_rotors_on_arms_the_base_is_the_articulation_root_or_the_trees),
        TEST(a_site_rides_a_fixed_body_without_shear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
