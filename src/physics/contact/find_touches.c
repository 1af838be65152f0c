// Finding one limb's touches, and the signal that tells of them.
#include "physics/contact/parts.h"
#include "physics/contact/swept_path.h"

typedef struct finder {
    const nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_environment *environment;
    const nx_real *clearance; // null without obstacles
    nx_int *near;
    const nx_int *deflected;
    nx_touch *touches; // the ground's, if there is one, and then the obstacles'
    nx_contact_law law;
    bool ground;
    const nx_search *search;
    nx_pieces pieces;
    float handicaps[NX_CORNERS][3];
    nx_feet feet;
} finder;

NX_INLINE nx_mask nears_obstacle(const finder *self) {
    nx_real off_centre = nx_rough_length(nx_sub(nx_vec_lit(self->pieces.centre), self->mass->centre));
    return nx_nears_obstacle(self->motion, *self->clearance, off_centre + nx_lit(self->pieces.radius),
                             self->law.substep);
}

NX_KERNEL(look_around, finder) {
    nx_mask near = self->search ? nears_obstacle(self) : nx_less(nx_lit(0), nx_lit(0));
    if (self->ground)
        near = nx_or(near, nx_nears_ground(&self->feet, self->motion, self->mass->centre, self->law.substep));
    *self->near = nx_flag(near);
}

// A limb that spins fast after a blow would otherwise swing a point round into what it only grazes at first.
NX_INLINE nx_real curving_of(const finder *self, nx_vec3 arm, nx_vec3 normal) {
    nx_vec3 turn = nx_scale(self->motion->rate, nx_lit(self->law.substep)), tangent = nx_cross(self->motion->rate, arm);
    nx_vec3 bend =
        nx_add_scaled(nx_scale(nx_cross(turn, tangent), nx_lit(0.5f)), tangent, nx_dot(turn, turn) * nx_lit(-1.f / 6));
    return nx_min(nx_dot(normal, nx_times(self->motion->rotation, bend)), nx_lit(0));
}

// The search finds a point of the limb and a plane. The gap between the two is worked out here, for its derivative.
NX_INLINE nx_touch read_slot(const finder *self, nx_vec3 moved, const nx_real *slot) {
    nx_vec3 arm = nx_sub(nx_take_vector(slot), self->mass->centre), normal = nx_take_vector(slot + SLOT_NORMAL);
    nx_real grip = slot[SLOT_SHARE] * self->environment->ground_friction;
    nx_touch made = {arm,
                     normal,
                     nx_add_dot(-slot[SLOT_LEVEL], normal, nx_add_times(moved, self->motion->rotation, arm)),
                     slot[SLOT_FRICTION] + grip,
                     slot[SLOT_STATIC] + grip,
                     slot[SLOT_BOUNCE],
                     nx_to_int(slot[SLOT_SURFACE]),
                     nx_int_lit(0),
                     curving_of(self, arm, normal)};
    return nx_touch_if(nx_less(nx_lit(0), slot[SLOT_SURFACE]), made);
}

NX_INLINE void touch_obstacles(const finder *self, nx_touch *touches) {
    nx_real asked[TOUCHES_ASKED], found[TOUCHES_FOUND];
    nx_ask_about_path(asked, self->motion, self->law.substep);
    nx_put_vector(asked + TOUCHES_CENTRE, self->mass->centre);
    asked[TOUCHES_FIRST_SOLID] = nx_lit((float)self->pieces.first);
    asked[TOUCHES_SOLID_COUNT] = nx_lit((float)self->pieces.count);
    for (int k = 0; k < NX_CORNERS; k++)
        nx_put_vector(&asked[TOUCHES_HANDICAPS + 3 * k], nx_vec_lit(self->handicaps[k]));
    nx_run_search(self->search, nears_obstacle(self), asked, found);
    nx_vec3 moved = nx_sub(self->motion->position, nx_take_vector(found));
    for (int k = 0; k < NX_OBSTACLE_TOUCHES; k++)
        touches[k] = read_slot(self, moved, &found[FOUND_SLOTS + k * SLOT_SIZE]);
    for (int k = NX_CORNERS; k < NX_OBSTACLE_TOUCHES; k += PATCH_POINTS) // as the ground's spare
        touches[k].gap = touches[k].gap + nx_lit(self->law.sag);
}

NX_KERNEL(find_touches, finder) {
    if (self->ground)
        nx_touch_ground(&self->feet, &self->law, false, self->motion, self->mass->centre,
                        self->environment->ground_friction, self->touches);
    if (self->search)
        touch_obstacles(self, self->touches + (self->ground ? NX_GROUND_TOUCHES : 0));
}

typedef struct report {
    nx_contact *contact;
} report;

NX_KERNEL(clear_contact, report) {
    *self->contact = (nx_contact){nx_int_lit(0), nx_int_lit(NX_NO_SURFACE), nx_vec_zero(), nx_vec_zero(), nx_lit(0)};
}

#if NX_HOST
#include "physics/to_float.h"

_Static_assert((int)SLOTS == (int)NX_OBSTACLE_TOUCHES && (int)CORNERS == (int)NX_CORNERS, "the search fills the slots");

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
    bool obstacles = nx_searches_of(build->scene) != NULL;
    return (nx_contact_law){.substep = (float)h,
                            .push_rate = (float)(frequency / (2 * damping_ratio + h * frequency)),
                            .softness = (float)(1 / (h * frequency * (2 * damping_ratio + h * frequency))),
                            .resting_impulse = (float)(h * gravity),
                            .sag = (float)(gravity / (frequency * frequency)),
                            .touch_count = (nx_has_ground(build->scene) ? NX_GROUND_TOUCHES : 0) +
                                           (obstacles ? NX_OBSTACLE_TOUCHES : 0),
                            .plain = !obstacles && has_one_friction(&airframe->colliders)};
}

static nx_status build_finder(void *instance, const nx_build *build) {
    finder *self = instance;
    const nx_limb_context *context = build->context;
    self->law = nx_contact_law_of(build, context->airframe);
    double centre[3];
    nx_widen_vector(centre, nx_weigh_limb(context->airframe, context->limb).centre);
    nx_gather_feet(context->airframe, context->limb, centre, &self->feet);
    self->ground = nx_has_ground(build->scene);
    const nx_searches *searches = nx_searches_of(build->scene);
    if (searches)
        self->search = &searches->touches, self->pieces = searches->pieces[context->limb];
    for (int i = 0; i < 3 * NX_CORNERS; i++)
        self->handicaps[i / 3][i % 3] = (float)nx_handicap(i / 3, nx_dvec_axis(i % 3));
    return NX_OK;
}

static const nx_port ports[] = {
    {NX_INPUT(finder, motion, nx_motion_type)},
    {NX_INPUT(finder, mass, nx_mass_properties_type)},
    {NX_INPUT(finder, environment, nx_environment_type)},
    {NX_INPUT(finder, clearance, nx_constant_type), .optional = true},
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

static const nx_port again_ports[] = {
    {NX_INPUT(finder, motion, nx_motion_type)},
    {NX_INPUT(finder, mass, nx_mass_properties_type)},
    {NX_INPUT(finder, environment, nx_environment_type)},
    {NX_INPUT(finder, clearance, nx_constant_type)},
    {NX_INPUT(finder, deflected, nx_near_type)},
    {NX_UPDATE(finder, touches, nx_touch_type), .count = NX_MEMBER(finder, law.touch_count)},
};
static const nx_stage again_stages[] = {{.name = "find again", .kernel = &find_touches, .when = "deflected"}};
const nx_component nx_touches_again_part = {.name = "touches",
                                            .role = NX_ROLE_STEP,
                                            .size = sizeof(finder),
                                            NX_TABLE(port, again_ports),
                                            NX_TABLE(stage, again_stages),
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
