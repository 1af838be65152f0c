// Contact with the ground, the plane z = 0: soft velocity-level impulses with Coulomb friction, in fixed slots and
// iterations. Impulses are for each kilogram of the vehicle, so one softness suits 30 g and 25 kg.
#include "physics/contact.h"

enum {
    CORNERS = 4,         // slots for the lowest point toward each corner of the footprint
    SLOTS = CORNERS + 1, // and a spare for the lowest of all, where that is none of them
    ITERATIONS = 4,
    MOST_SUPPORTS = 96,
};

// See nx_support.
typedef struct support {
    float centre[3], axis[3], ball_radius, disc_radius;
    float friction;        // negative for the ground's own
    float handicap[SLOTS]; // m added to its height in the race for each slot
    bool on_rim;
} support;

typedef struct contact_state {
    nx_vec3 impulses[SLOTS]; // world axes: the last substep's, from which this one starts
} contact_state;

typedef struct contact {
    nx_world *world;
    nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_environment *environment;
    const nx_real *crash_speed;
    nx_int *near;
    contact_state *state;
    nx_real *impact_speed;
    float box_centre[3], box_half[3], reach; // m: a box round the supports, and their distance from the centre of mass
    float substep, push_rate, softness, resting_impulse;
    float sag; // m: how far one slot sinks under the whole weight
    size_t support_count;
    support supports[MOST_SUPPORTS];
} contact;

NX_INLINE nx_vec3 vec_abs(nx_vec3 v) { return nx_vec(nx_abs(v.x), nx_abs(v.y), nx_abs(v.z)); }

NX_KERNEL(look_for_ground, contact) {
    const nx_motion *motion = self->motion;
    nx_vec3 up = motion->rotation.z, turning = vec_abs(motion->rate);
    nx_real middle = nx_add_dot(motion->position.z, up, nx_sub(nx_vec_lit(self->box_centre), self->mass->centre));
    nx_real sinking = nx_fma(turning.x + turning.y + turning.z, nx_lit(self->reach), -motion->velocity.z);
    nx_real extent = nx_add_dot(sinking * nx_lit(self->substep), vec_abs(up), nx_vec_lit(self->box_half));
    *self->near = nx_flag(nx_less(middle, extent));
}

typedef struct touch {
    nx_vec3 point; // vehicle frame
    nx_real score, friction;
} touch;

NX_INLINE touch lowest_point(const support *shape, nx_vec3 up, nx_real ground_friction) {
    nx_vec3 point = nx_vec_lit(shape->centre);
    if (shape->ball_radius > 0)
        point = nx_add_scaled(point, up, nx_lit(-shape->ball_radius));
    if (shape->disc_radius > 0) {
        // A disc that lies flat has no lowest point, so this one slides to its middle.
        nx_vec3 axis = nx_vec_lit(shape->axis), uphill = nx_add_scaled(up, axis, -nx_dot(axis, up));
        point = nx_add_scaled(point, uphill,
                              nx_lit(-shape->disc_radius) / nx_sqrt(nx_add_dot(nx_lit(1e-4f), uphill, uphill)));
    }
    nx_real friction =
        shape->friction < 0 ? ground_friction : (nx_lit(shape->friction) + ground_friction) * nx_lit(0.5f);
    nx_real height = nx_dot(up, point);
    // A cap that stands on its edge rolls on its disc alone: points coming round would brake it.
    if (shape->on_rim)
        height = nx_select(nx_less(nx_abs(nx_dot(up, nx_vec_lit(shape->axis))), nx_lit(0.5f)), nx_lit(__builtin_inff()),
                           height);
    return (touch){point, height, friction};
}

NX_INLINE void fill_slots(const contact *self, touch *slots) {
    nx_vec3 up = self->motion->rotation.z;
    for (int k = 0; k < SLOTS; k++)
        slots[k] = (touch){nx_vec_zero(), nx_lit(__builtin_inff()), nx_lit(0)};
    for (size_t i = 0; i < self->support_count; i++) {
        touch candidate = lowest_point(&self->supports[i], up, self->environment->ground_friction);
        for (int k = 0; k < SLOTS; k++) {
            nx_real score = candidate.score + nx_lit(self->supports[i].handicap[k]);
            nx_mask lower = nx_less(score, slots[k].score);
            slots[k] = (touch){nx_vec_select(lower, candidate.point, slots[k].point), nx_min(score, slots[k].score),
                               nx_select(lower, candidate.friction, slots[k].friction)};
        }
    }
}

// One slot's three constraints, along the world's axes.
typedef struct rows {
    nx_mat3 lever;    // the point's velocity is the centre's + lever * rate
    nx_mat3 response; // an impulse adds transpose(response) * impulse to the rate
    nx_real height, bias, normal_step, friction_step, friction;
} rows;

NX_INLINE rows make_rows(const contact *self, touch at, bool spare) {
    const nx_mass_properties *mass = self->mass;
    nx_mat3 axes = self->motion->rotation;
    nx_vec3 arm = nx_sub(at.point, mass->centre);
    rows made;
    made.lever = (nx_mat3){nx_cross(arm, axes.x), nx_cross(arm, axes.y), nx_cross(arm, axes.z)};
    made.response = (nx_mat3){nx_scale(nx_times(mass->inverse_inertia, made.lever.x), mass->mass),
                              nx_scale(nx_times(mass->inverse_inertia, made.lever.y), mass->mass),
                              nx_scale(nx_times(mass->inverse_inertia, made.lever.z), mass->mass)};
    made.height = nx_add_dot(self->motion->position.z, axes.z, arm);
    // The spare slot is left out of what the corners can bear: on a flat face it would hop from point to point.
    nx_real gap = spare ? made.height + nx_lit(self->sag) : made.height;
    // Above the ground a point may just reach it in this substep. Below, it is pushed out at up to 1 m/s.
    nx_real closing = gap * nx_lit(1 / self->substep);
    made.bias = nx_max(nx_max(closing, gap * nx_lit(self->push_rate)), nx_lit(-1));
    made.normal_step = nx_lit(1) / nx_add_dot(nx_lit(1 + self->softness), made.lever.z, made.response.z);
    made.friction_step = nx_lit(1) / nx_max(nx_add_dot(nx_lit(1), made.lever.x, made.response.x),
                                            nx_add_dot(nx_lit(1), made.lever.y, made.response.y));
    made.friction = at.friction;
    return made;
}

typedef struct twist {
    nx_vec3 velocity, rate;
} twist;

NX_INLINE void push(twist *body, const rows *slot, nx_real impulse) {
    body->velocity.z = body->velocity.z + impulse;
    body->rate = nx_add_scaled(body->rate, slot->response.z, impulse);
}

NX_INLINE void drag(twist *body, const rows *slot, nx_real x, nx_real y) {
    body->velocity.x = body->velocity.x + x;
    body->velocity.y = body->velocity.y + y;
    body->rate = nx_add_scaled(nx_add_scaled(body->rate, slot->response.x, x), slot->response.y, y);
}

NX_INLINE void relax_normal(twist *body, const rows *slot, nx_real softness, nx_vec3 *impulse) {
    nx_real excess = nx_add_dot(body->velocity.z + nx_fma(softness, impulse->z, slot->bias), slot->lever.z, body->rate);
    nx_real normal = nx_max(nx_lit(0), nx_fma(-excess, slot->normal_step, impulse->z));
    push(body, slot, normal - impulse->z);
    impulse->z = normal;
}

NX_INLINE void relax_friction(twist *body, const rows *slot, nx_vec3 *impulse) {
    nx_real x = nx_fma(-nx_add_dot(body->velocity.x, slot->lever.x, body->rate), slot->friction_step, impulse->x);
    nx_real y = nx_fma(-nx_add_dot(body->velocity.y, slot->lever.y, body->rate), slot->friction_step, impulse->y);
    nx_real size = nx_sqrt(nx_fma(x, x, nx_fma(y, y, nx_lit(1e-30f))));
    nx_real into_cone = nx_min(slot->friction * impulse->z / size, nx_lit(1));
    x = x * into_cone;
    y = y * into_cone;
    drag(body, slot, x - impulse->x, y - impulse->y);
    impulse->x = x;
    impulse->y = y;
}

NX_INLINE void judge_impact(const contact *self, const rows *slots, twist body) {
    nx_real speed = *self->impact_speed;
    for (int k = 0; k < SLOTS; k++) {
        nx_real sinking = -nx_add_dot(body.velocity.z, slots[k].lever.z, body.rate);
        speed = nx_select(nx_less(slots[k].bias, sinking), nx_max(sinking, speed), speed);
    }
    *self->impact_speed = speed;
    nx_end_world(self->world, nx_less(*self->crash_speed, speed), NX_CRASHED);
}

NX_KERNEL(touch_ground, contact) {
    touch touches[SLOTS];
    rows slots[SLOTS];
    fill_slots(self, touches);
    for (int k = 0; k < SLOTS; k++)
        slots[k] = make_rows(self, touches[k], k == CORNERS);
    twist body = {self->motion->velocity, self->motion->rate};
    judge_impact(self, slots, body);

    // Counting a corner twice would load one side.
    nx_real corner = slots[0].height;
    for (int k = 1; k < CORNERS; k++)
        corner = nx_min(slots[k].height, corner);
    slots[CORNERS].bias = nx_select(nx_less(slots[CORNERS].height, corner), slots[CORNERS].bias, nx_lit(1e9f));

    // Only a resting load is carried over: the iterations could not take back all of an impact's.
    nx_vec3 impulses[SLOTS];
    nx_real resting = nx_lit(self->resting_impulse);
    for (int k = 0; k < SLOTS; k++) {
        impulses[k] = self->state->impulses[k];
        impulses[k] = nx_scale(impulses[k], resting / nx_max(impulses[k].z, resting));
        push(&body, &slots[k], impulses[k].z);
        drag(&body, &slots[k], impulses[k].x, impulses[k].y);
    }
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        for (int k = 0; k < SLOTS; k++)
            relax_normal(&body, &slots[k], nx_lit(self->softness), &impulses[k]);
        for (int k = 0; k < SLOTS; k++)
            relax_friction(&body, &slots[k], &impulses[k]);
    }
    for (int k = 0; k < SLOTS; k++)
        self->state->impulses[k] = impulses[k];
    self->motion->velocity = body.velocity;
    self->motion->rate = body.rate;
}

#if NX_HOST
#include "physics/narrow.h"

_Static_assert((int)MOST_SUPPORTS >= (int)NX_MAX_SUPPORTS, "every support has a place");

// How far the supports reach along a unit direction of the vehicle frame.
static double extent(const nx_airframe *airframe, nx_dvec direction) {
    double most = -INFINITY;
    for (const nx_support *each = airframe->colliders.supports;
         each < airframe->colliders.supports + airframe->colliders.support_count; each++)
        most = fmax(most, nx_dvec_dot(direction, nx_dvec_load(each->centre)) + each->ball_radius +
                              each->disc_radius * nx_dvec_length(nx_dvec_cross(direction, nx_dvec_load(each->axis))));
    return most;
}

double nx_depth_below_origin(const nx_airframe *airframe, const double attitude[4]) {
    return extent(airframe, nx_dquat_rotate(nx_dquat_inverse(nx_dquat_load(attitude)), (nx_dvec){0, 0, -1}));
}

static support narrow_support(const nx_support *from) {
    // A tetrahedron's corners look toward all four corners of any face of a box. These are turned a little about
    // z, so that feet on the axes do not tie.
    static const nx_dvec toward[CORNERS] = {{0.66, 1.25, 1}, {-0.66, -1.25, 1}, {1.25, -0.66, -1}, {-1.25, 0.66, -1}};
    const double lean = 0.06; // rad of tilt up to which the far side of the footprint keeps its slots
    support made = {.ball_radius = (float)from->ball_radius,
                    .disc_radius = (float)from->disc_radius,
                    .friction = isnan(from->friction) ? -1 : (float)from->friction,
                    .on_rim = from->on_rim};
    nx_narrow(made.centre, from->centre, 3);
    nx_narrow(made.axis, from->axis, 3);
    for (int k = 0; k < CORNERS; k++)
        made.handicap[k] = (float)(-lean * nx_dvec_dot(toward[k], nx_dvec_load(from->centre)));
    return made;
}

static nx_status build_contact(void *instance, const nx_build *build) {
    contact *self = instance;
    const nx_airframe *airframe = build->context;
    self->support_count = airframe->colliders.support_count;
    for (size_t i = 0; i < airframe->colliders.support_count; i++)
        self->supports[i] = narrow_support(&airframe->colliders.supports[i]);
    const double margin = 0.001; // m
    double farthest[3];
    for (int axis = 0; axis < 3; axis++) {
        nx_dvec direction = nx_dvec_axis(axis);
        double high = extent(airframe, direction), low = -extent(airframe, nx_dvec_scale(direction, -1));
        self->box_centre[axis] = (float)((high + low) / 2);
        self->box_half[axis] = (float)((high - low) / 2 + margin);
        farthest[axis] = fmax(high - build->vehicle->centre[axis], build->vehicle->centre[axis] - low);
    }
    self->reach = (float)nx_dvec_length(nx_dvec_load(farthest));

    // Each slot is an overdamped spring of 30 Hz, or as stiff as the substep resolves, integrated implicitly.
    double h = build->substep, frequency = fmin(2 * NX_PI * 30, 0.75 / h), damping_ratio = 2;
    self->substep = (float)h;
    self->push_rate = (float)(frequency / (2 * damping_ratio + h * frequency));
    self->softness = (float)(1 / (h * frequency * (2 * damping_ratio + h * frequency)));
    double gravity = fmax(nx_gravity_size(build->scene), 9.81);
    self->resting_impulse = (float)(h * gravity);
    self->sag = (float)(gravity / (frequency * frequency));
    return NX_OK;
}

static const nx_port ports[] = {
    {NX_WORLD(contact, world)},
    {NX_UPDATE(contact, motion, nx_motion_type)},
    {NX_INPUT(contact, mass, nx_mass_properties_type)},
    {NX_INPUT(contact, environment, nx_environment_type)},
    {NX_INPUT(contact, crash_speed, nx_constant_type)},
    {NX_OWN(contact, near, NX_SCRATCH)},
    {NX_STATE(contact, state)},
    {NX_STATE(contact, impact_speed)},
};
static const nx_stage stages[] = {{.name = "look", .kernel = &look_for_ground},
                                  {.name = "touch", .kernel = &touch_ground, .when = "near"}};
const nx_component nx_contact_part = {.name = "contact",
                                      .role = NX_ROLE_STEP,
                                      .size = sizeof(contact),
                                      NX_TABLE(port, ports),
                                      NX_TABLE(stage, stages),
                                      .build = build_contact};
#endif
