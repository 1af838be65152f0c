// Finding one limb's touches, and the signal that tells of them.
#include "physics/contact.h"
#include "physics/ground.h"

typedef struct finder {
    const nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_environment *environment;
    nx_int *near;
    nx_touch *touches;
    nx_contact_law law;
    nx_feet feet;
} finder;

NX_KERNEL(look_around, finder) {
    *self->near = nx_flag(nx_nears_ground(&self->feet, self->motion, self->mass->centre, self->law.substep));
}

NX_KERNEL(find_touches, finder) {
    nx_touch_ground(&self->feet, &self->law, false, self->motion, self->mass->centre,
                    self->environment->ground_friction, self->touches);
}

typedef struct report {
    nx_contact *contact;
} report;

NX_KERNEL(clear_contact, report) {
    *self->contact = (nx_contact){nx_int_lit(0), nx_int_lit(NX_NO_SURFACE), nx_vec_zero(), nx_vec_zero(), nx_lit(0)};
}

#if NX_HOST
#include <math.h>

const nx_type nx_touch_type = {.name = "touch", .size = sizeof(nx_touch)};
const nx_type nx_near_type = {.name = "near", .size = sizeof(nx_int)};

static bool has_one_friction(const nx_colliders *colliders) {
    for (const nx_support *each = colliders->supports; each < colliders->supports + colliders->support_count; each++)
        if (each->restitution > 0 || (!isnan(each->friction) && each->static_friction != each->friction))
            return false;
    return true;
}

// Each slot is an overdamped spring of 30 Hz, or as stiff as the substep resolves, integrated implicitly.
nx_contact_law nx_contact_law_of(const nx_build *build, const nx_airframe *airframe) {
    double h = build->substep, frequency = fmin(2 * NX_PI * 30, 0.75 / h), damping_ratio = 2;
    double gravity = fmax(nx_gravity_size(build->scene), 9.81);
    return (nx_contact_law){.substep = (float)h,
                            .push_rate = (float)(frequency / (2 * damping_ratio + h * frequency)),
                            .softness = (float)(1 / (h * frequency * (2 * damping_ratio + h * frequency))),
                            .resting_impulse = (float)(h * gravity),
                            .sag = (float)(gravity / (frequency * frequency)),
                            .touch_count = NX_GROUND_TOUCHES,
                            .plain = has_one_friction(&airframe->colliders)};
}

static nx_status build_finder(void *instance, const nx_build *build) {
    finder *self = instance;
    const nx_limb_context *context = build->context;
    self->law = nx_contact_law_of(build, context->airframe);
    nx_gather_feet(context->airframe, context->limb, build->vehicle->centre, &self->feet);
    return NX_OK;
}

static const nx_port ports[] = {
    {NX_INPUT(finder, motion, nx_motion_type)},
    {NX_INPUT(finder, mass, nx_mass_properties_type)},
    {NX_INPUT(finder, environment, nx_environment_type)},
    {NX_OUTPUT(finder, near, nx_near_type), .lifetime = NX_SCRATCH},
    {NX_OUTPUT(finder, touches, nx_touch_type), .lifetime = NX_SCRATCH, .count = NX_MEMBER(finder, law.touch_count)},
};
static const nx_stage stages[] = {{.name = "look", .kernel = &look_around},
                                  {.name = "find", .kernel = &find_touches, .when = "near"}};
const nx_component nx_touches_part = {.name = "touches",
                                      .role = NX_ROLE_STEP,
                                      .size = sizeof(finder),
                                      NX_TABLE(port, ports),
                                      NX_TABLE(stage, stages),
                                      .build = build_finder};

static const nx_field contact_fields[] = {NX_ONE(nx_contact, touching, NX_FIELD_INT),
                                          NX_ONE(nx_contact, surface, NX_FIELD_INT), NX_REALS(nx_contact, force),
                                          NX_REALS(nx_contact, point), NX_ONE(nx_contact, peak, NX_FIELD_REAL)};
const nx_type nx_contact_type = {"contact", sizeof(nx_contact), NX_TABLE(field, contact_fields)};

static const nx_port report_ports[] = {{NX_OUTPUT(report, contact, nx_contact_type), .lifetime = NX_SCRATCH}};
static const nx_stage report_stages[] = {{.name = "clear", .kernel = &clear_contact}};
const nx_component nx_contact_report_part = {.name = "contact",
                                             .role = NX_ROLE_SCENE,
                                             .size = sizeof(report),
                                             NX_TABLE(port, report_ports),
                                             NX_TABLE(stage, report_stages)};
#endif
