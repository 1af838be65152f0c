// True mass properties, derived in kernels so that any of them can vary by world.
#include "physics/parts.h"

// SI, on the body prim's own axes.
typedef struct body_attributes {
    nx_real mass;
    nx_vec3 centre, moments;
} body_attributes;

typedef struct body {
    const body_attributes *attributes;
    nx_body_mass *body_mass;
    const nx_real *armature; // null without a bearing
    // All in the vehicle frame.
    float origin[3], axes[3][3], principal_axes[3][3]; // each row is an axis
    float rotor_axis[3], pivot[3];
    float authored_mass; // which the moments follow, or 0
    bool is_rotor;
} body;

// sum + s a a^T
NX_INLINE nx_mat3 add_outer(nx_mat3 sum, nx_vec3 a, nx_real s) {
    nx_vec3 b = nx_scale(a, s);
    nx_real xy = nx_fma(a.x, b.y, sum.x.y), xz = nx_fma(a.x, b.z, sum.x.z), yz = nx_fma(a.y, b.z, sum.y.z);
    return (nx_mat3){nx_vec(nx_fma(a.x, b.x, sum.x.x), xy, xz), nx_vec(xy, nx_fma(a.y, b.y, sum.y.y), yz),
                     nx_vec(xz, yz, nx_fma(a.z, b.z, sum.z.z))};
}

// sum + s (|a|^2 - a a^T): a mass s at a; for a unit a, a moment s about every axis across it.
NX_INLINE nx_mat3 add_across(nx_mat3 sum, nx_vec3 a, nx_real s) {
    nx_vec3 square = nx_each_times(a, a);
    nx_mat3 result = add_outer(sum, a, -s);
    result.x.x = nx_fma(square.y + square.z, s, sum.x.x);
    result.y.y = nx_fma(square.x + square.z, s, sum.y.y);
    result.z.z = nx_fma(square.x + square.y, s, sum.z.z);
    return result;
}

NX_INLINE nx_mat3 zero_matrix(void) { return (nx_mat3){nx_vec_zero(), nx_vec_zero(), nx_vec_zero()}; }

// A rotor turns radians in one tick, so its mass and its inertia across the axis count as their means over a turn.
NX_INLINE nx_body_mass average_over_a_turn(nx_body_mass rotor, nx_vec3 axis, nx_vec3 pivot) {
    nx_vec3 from_pivot = nx_sub(rotor.centre, pivot);
    nx_vec3 radial = nx_add_scaled(from_pivot, axis, -nx_dot(axis, from_pivot));
    nx_mat3 about_axis = add_across(rotor.inertia, radial, rotor.mass);
    nx_real axial = nx_dot(axis, nx_times(about_axis, axis));
    nx_real across = (about_axis.x.x + about_axis.y.y + about_axis.z.z - axial) * nx_lit(0.5f);
    return (nx_body_mass){rotor.mass, nx_sub(rotor.centre, radial), add_across(zero_matrix(), axis, across), axial,
                          nx_lit(0)};
}

NX_KERNEL(place_body, body) {
    const body_attributes *values = self->attributes;
    nx_vec3 moments = values->moments;
    if (self->authored_mass > 0)
        moments = nx_scale(moments, values->mass / nx_lit(self->authored_mass));
    nx_mat3 principal = nx_mat_lit(self->principal_axes);
    nx_body_mass placed = {
        values->mass, nx_add(nx_vec_lit(self->origin), nx_transposed_times(nx_mat_lit(self->axes), values->centre)),
        add_outer(add_outer(add_outer(zero_matrix(), principal.x, moments.x), principal.y, moments.y), principal.z,
                  moments.z),
        nx_lit(0), nx_lit(0)};
    if (self->is_rotor)
        placed = average_over_a_turn(placed, nx_vec_lit(self->rotor_axis), nx_vec_lit(self->pivot));
    if (self->armature) { // see bearing.c
        placed.armature = *self->armature;
        placed.inertia = add_outer(placed.inertia, nx_vec_lit(self->rotor_axis),
                                   placed.axial_inertia * placed.armature / (placed.axial_inertia + placed.armature));
    }
    *self->body_mass = placed;
}

typedef struct airframe_mass {
    nx_mass_properties *mass;
    size_t count;
    const nx_body_mass *body_mass[NX_MAX_MASSES];
} airframe_mass;

NX_INLINE nx_mat3 invert_symmetric(nx_mat3 m) {
    // Scaled first: the determinant of a gram-sized drone's inertia is near the smallest float.
    nx_real scale = nx_lit(1) / (m.x.x + m.y.y + m.z.z);
    nx_vec3 x = nx_scale(m.x, scale), y = nx_scale(m.y, scale), z = nx_scale(m.z, scale);
    nx_vec3 first = nx_cross(y, z), second = nx_cross(z, x);
    nx_real factor = scale / nx_dot(x, first);
    first = nx_scale(first, factor);
    second = nx_scale(second, factor);
    return (nx_mat3){first, nx_vec(first.y, second.y, second.z), nx_vec(first.z, second.z, nx_cross(x, y).z * factor)};
}

NX_KERNEL(combine_bodies, airframe_mass) {
    nx_real mass = nx_lit(0);
    nx_vec3 moment = nx_vec_zero();
    for (size_t i = 0; i < self->count; i++) {
        mass = mass + self->body_mass[i]->mass;
        moment = nx_add_scaled(moment, self->body_mass[i]->centre, self->body_mass[i]->mass);
    }
    nx_real inverse_mass = nx_lit(1) / mass;
    nx_vec3 centre = nx_scale(moment, inverse_mass);
    nx_mat3 inertia = zero_matrix();
    for (size_t i = 0; i < self->count; i++) {
        const nx_body_mass *each = self->body_mass[i];
        nx_mat3 own = each->inertia;
        inertia = (nx_mat3){nx_add(inertia.x, own.x), nx_add(inertia.y, own.y), nx_add(inertia.z, own.z)};
        inertia = add_across(inertia, nx_sub(each->centre, centre), each->mass);
    }
    *self->mass = (nx_mass_properties){mass, inverse_mass, centre, inertia, invert_symmetric(inertia)};
}

typedef struct rotor_hub {
    const nx_body_mass *body_mass;
    const nx_mass_properties *mass;
    nx_hub *hub;
    nx_spin *spin;
    nx_shaft *shaft;
    float axis[3], substep;
} rotor_hub;

NX_KERNEL(place_hub, rotor_hub) {
    nx_real inertia = self->body_mass->axial_inertia;
    *self->hub = (nx_hub){nx_vec_lit(self->axis), nx_sub(self->body_mass->centre, self->mass->centre), inertia,
                          nx_lit(self->substep) / (inertia + self->body_mass->armature)};
}

#if NX_HOST
#include "physics/to_float.h"

_Static_assert((int)NX_MAX_MASSES >= (int)NX_MAX_BODIES, "every body has a mass");

const nx_type nx_body_mass_type = {.name = "body mass", .size = sizeof(nx_body_mass)};

static void describe_body(const nx_body *from, body *self, body_attributes *values) {
    nx_dquat axes = nx_dquat_load(from->authored.rotation);
    nx_narrow(self->origin, from->authored.position, 3);
    nx_narrow_axes(self->axes, axes);
    nx_narrow_axes(self->principal_axes, nx_dquat_mul(axes, nx_dquat_load(from->mass.principal_axes)));
    nx_narrow(self->rotor_axis, from->axis, 3);
    nx_narrow(self->pivot, from->pivot, 3);
    self->is_rotor = from->is_rotor;
    self->authored_mass = from->mass.moments_follow_mass ? (float)from->mass.mass : 0;
    *values = (body_attributes){(float)from->mass.mass, nx_narrow_vector(from->mass.centre),
                                nx_narrow_vector(from->mass.moments)};
}

static nx_status build_body(void *self, const nx_build *build) {
    describe_body(build->context, self, build->attributes);
    return NX_OK;
}

static const nx_attribute body_attribute_list[] = {
    {"physics:mass", NX_FLOAT, offsetof(body_attributes, mass), NX_DEFAULT(NX_AUTO), NX_POSITIVE, .unit = "kg",
     .meaning = "From the colliders and their density where not authored."},
    {"physics:centerOfMass", NX_FLOAT3, offsetof(body_attributes, centre), NX_DEFAULT(NX_AUTO, NX_AUTO, NX_AUTO),
     .unit = "m", .meaning = "On the prim's own axes."},
    {"physics:diagonalInertia", NX_FLOAT3, offsetof(body_attributes, moments), NX_DEFAULT(NX_AUTO, NX_AUTO, NX_AUTO),
     NX_POSITIVE, .unit = "kg m^2",
     .meaning = "Principal moments. Where not authored, they follow the colliders and the mass."},
};
static const nx_port body_ports[] = {{NX_ATTRIBUTES(body, attributes)},
                                     {NX_OUTPUT(body, body_mass, nx_body_mass_type), .lifetime = NX_DERIVED},
                                     {NX_INPUT(body, armature, nx_constant_type)}};
static const nx_stage body_stages[] = {{.name = "place", .kernel = &place_body, .phase = NX_DERIVE}};
const nx_component nx_body_part = {
    .schema = "PhysicsMassAPI",
    .name = "body",
    .applies_to = "Xformable",
    .meaning = "The mass of a rigid body, in the stage's units.",
    .role = NX_ROLE_SCENE,
    .size = sizeof(body),
    NX_TABLE(attribute, body_attribute_list),
    .ports = body_ports,
    .port_count = NX_COUNT(body_ports) - 1,
    NX_TABLE(stage, body_stages),
    .build = build_body,
};

const nx_component nx_borne_body_part = {.name = "body",
                                         .role = NX_ROLE_SCENE,
                                         .size = sizeof(body),
                                         NX_TABLE(attribute, body_attribute_list),
                                         NX_TABLE(port, body_ports),
                                         NX_TABLE(stage, body_stages),
                                         .build = build_body};

static const nx_port mass_ports[] = {{NX_OUTPUT(airframe_mass, mass, nx_mass_properties_type), .lifetime = NX_DERIVED},
                                     {NX_LIST(airframe_mass, body_mass, nx_body_mass_type, count)}};
static const nx_stage mass_stages[] = {{.name = "combine", .kernel = &combine_bodies, .phase = NX_DERIVE}};
const nx_component nx_mass_part = {.name = "mass",
                                   .role = NX_ROLE_SCENE,
                                   .size = sizeof(airframe_mass),
                                   NX_TABLE(port, mass_ports),
                                   NX_TABLE(stage, mass_stages)};

static nx_status build_hub(void *instance, const nx_build *build) {
    rotor_hub *self = instance;
    nx_narrow(self->axis, ((const nx_body *)build->context)->axis, 3);
    self->substep = (float)build->substep;
    return NX_OK;
}

static const nx_port hub_ports[] = {
    {NX_INPUT(rotor_hub, body_mass, nx_body_mass_type)},
    {NX_INPUT(rotor_hub, mass, nx_mass_properties_type)},
    {NX_OUTPUT(rotor_hub, hub, nx_hub_type), .lifetime = NX_DERIVED},
    {NX_OUTPUT(rotor_hub, spin, nx_spin_type)},
    {NX_OUTPUT(rotor_hub, shaft, nx_shaft_type), .lifetime = NX_SCRATCH},
};
static const nx_stage hub_stages[] = {{.name = "place", .kernel = &place_hub, .phase = NX_DERIVE}};
const nx_component nx_hub_part = {.name = "rotor",
                                  .role = NX_ROLE_SCENE,
                                  .size = sizeof(rotor_hub),
                                  NX_TABLE(port, hub_ports),
                                  NX_TABLE(stage, hub_stages),
                                  .build = build_hub};

nx_body_mass nx_weigh_body(const nx_body *from) {
    nx_body_mass placed;
    body_attributes values;
    body each = {.attributes = &values, .body_mass = &placed};
    describe_body(from, &each, &values);
    place_body_body(&each);
    return placed;
}

static nx_mass_properties combine(const nx_body_mass *masses, size_t count) {
    nx_mass_properties whole;
    airframe_mass all = {.mass = &whole, .count = count};
    for (size_t i = 0; i < count; i++)
        all.body_mass[i] = &masses[i];
    combine_bodies_body(&all);
    return whole;
}

nx_mass_properties nx_weigh_limb(const nx_airframe *airframe, size_t limb) {
    nx_body_mass masses[NX_MAX_BODIES];
    size_t count = 0;
    for (size_t i = 0; i < airframe->body_count; i++)
        if (airframe->bodies[i].limb == limb)
            masses[count++] = nx_weigh_body(&airframe->bodies[i]);
    return combine(masses, count);
}

// Where the weight at a point of a limb bears on what holds its shape with the base. False if the limb itself does.
static bool find_hook(const nx_airframe *airframe, size_t limb, nx_dvec *point) {
    bool hangs = false;
    for (; limb != airframe->limbs[limb].root; limb = airframe->limbs[limb].parent) {
        if (airframe->limbs[limb].swings)
            *point = nx_dvec_load(airframe->limbs[limb].frames[0].position);
        hangs |= airframe->limbs[limb].swings;
    }
    if (limb == 0)
        return hangs;
    nx_dvec sum = {0};
    double count = 0;
    for (const nx_tether *tether = airframe->tethers; tether < airframe->tethers + airframe->tether_count; tether++) {
        int carrier = tether->limbs[1] < tether->limbs[0];
        size_t carried = tether->limbs[!carrier];
        if (carried == NX_THE_WORLD || airframe->limbs[carried].root != limb || tether->limbs[carrier] >= limb)
            continue;
        nx_dvec hook = nx_dvec_load(tether->points[carrier]);
        (void)find_hook(airframe, tether->limbs[carrier], &hook);
        sum = nx_dvec_add(sum, hook);
        count++;
    }
    *point = nx_dvec_scale(sum, 1 / count);
    return true;
}

void nx_weigh(const nx_airframe *airframe, nx_vehicle *vehicle) {
    nx_body_mass masses[NX_MAX_BODIES], felt[NX_MAX_BODIES];
    for (size_t i = 0; i < airframe->body_count; i++) {
        nx_dvec hook;
        felt[i] = masses[i] = nx_weigh_body(&airframe->bodies[i]);
        if (find_hook(airframe, airframe->bodies[i].limb, &hook))
            felt[i] = (nx_body_mass){.mass = masses[i].mass, nx_vec((float)hook.x, (float)hook.y, (float)hook.z)};
    }
    nx_mass_properties whole = combine(felt, airframe->body_count);
    vehicle->mass = whole.mass;
    nx_widen_vector(vehicle->centre, whole.centre);
    nx_widen_vector(vehicle->inertia[0], whole.inertia.x);
    nx_widen_vector(vehicle->inertia[1], whole.inertia.y);
    nx_widen_vector(vehicle->inertia[2], whole.inertia.z);
    vehicle->rotor_count = airframe->rotor_count;
    for (size_t r = 0, i = nx_first_rotor(airframe); r < airframe->rotor_count; r++, i++) {
        nx_rotor *rotor = &vehicle->rotors[r];
        *rotor = (nx_rotor){.prim = airframe->bodies[i].prim->path, .inertia = masses[i].axial_inertia};
        nx_widen_vector(rotor->position, nx_sub(masses[i].centre, whole.centre));
        nx_dvec_store(rotor->axis, nx_dvec_load(airframe->bodies[i].axis));
    }
}
#endif
