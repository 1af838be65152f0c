// Mass properties by UsdPhysics' rules: what a body authors beats what its colliders add up to, a mass beats a
// density, and a collider's density beats its body's, which beats its material's.
#include "model/shapes.h"

#include <string.h>

static const double DEFAULT_DENSITY = 1000; // kg/m^3

// Some matter, in the vehicle frame.
typedef struct lump {
    double mass;
    nx_dvec centre;
    nx_dmat inertia; // about the centre
} lump;

// What one prim authors, in SI units on its own axes. A zero mass counts as absent.
typedef struct authored_mass {
    nx_mass values;
    bool has_centre, has_inertia;
} authored_mass;

static nx_dmat inertia_about(lump matter, nx_dvec point) {
    return nx_dmat_step(matter.inertia, nx_point_inertia(nx_dvec_sub(matter.centre, point)), matter.mass);
}

static lump merge(lump a, lump b) {
    if (a.mass == 0 || b.mass == 0)
        return b.mass == 0 ? a : b;
    nx_dvec centre = nx_dvec_step(a.centre, nx_dvec_sub(b.centre, a.centre), b.mass / (a.mass + b.mass));
    return (lump){a.mass + b.mass, centre, nx_dmat_add(inertia_about(a, centre), inertia_about(b, centre))};
}

static lump with_mass(lump matter, double mass) {
    return (lump){mass, matter.centre, nx_dmat_scale(matter.inertia, matter.mass > 0 ? mass / matter.mass : 0)};
}

static lump place(const nx_mass *values, nx_dvec origin, nx_dquat axes) {
    return (lump){values->mass, nx_dvec_add(origin, nx_dquat_rotate(axes, nx_dvec_load(values->centre))),
                  nx_inertia_tensor(values->moments, nx_dquat_mul(axes, nx_dquat_load(values->principal_axes)))};
}

static lump body_lump(const nx_body *body) {
    return place(&body->mass, nx_dvec_load(body->authored.position), nx_dquat_load(body->authored.rotation));
}

// A prim's axes in the vehicle frame. A mirror stays in the scale, as a negative one along X.
static nx_dquat axes_of(nx_dmat linear) {
    double determinant = nx_dmat_determinant(linear);
    if (determinant == 0)
        return NX_DQUAT_IDENTITY;
    return nx_dquat_tidy(nx_dmat_rotation(nx_dmat_mul(linear, nx_dmat_diagonal(copysign(1, determinant), 1, 1))));
}

static nx_status read_amount(const nx_prim *prim, const char *name, double unit, double *amount, nx_error *error) {
    double value = nx_prim_number(prim, name, 0);
    if (!isfinite(value) || value < 0)
        return nx_fail(error, NX_INVALID, "%s: %s is %g; make it positive, or remove it", prim->path, name, value);
    *amount = value * unit;
    return NX_OK;
}

static nx_status read_density(const nx_airframe_reader *reader, const nx_prim *prim, double *density) {
    double metres = reader->stage->metres_per_unit,
           unit = reader->stage->kilograms_per_unit / (metres * metres * metres);
    return read_amount(prim, "physics:density", unit, density, reader->error);
}

static nx_status check_moments(const nx_prim *prim, const char *name, const double moments[3], nx_error *error) {
    if (!nx_is_possible_inertia(moments))
        return nx_fail(error, NX_INVALID,
                       "%s: %s is impossible, with principal moments of %g, %g and %g kg m^2; make each positive and "
                       "no larger than the sum of the other two",
                       prim->path, name, moments[0], moments[1], moments[2]);
    return NX_OK;
}

static nx_status read_inertia(const nx_airframe_reader *reader, const nx_prim *prim, authored_mass *authored) {
    double metres = reader->stage->metres_per_unit, unit = reader->stage->kilograms_per_unit * metres * metres;
    double *moments = authored->values.moments;
    const nx_property *full = nx_find_property(prim, "newton:inertia");
    const double *t = nx_prim_numbers(prim, "newton:inertia", 6);
    if (full && full->count > 0 && !t)
        return nx_fail(reader->error, NX_INVALID,
                       "%s: newton:inertia has %zu values; give six: Ixx, Iyy, Izz, Ixy, Ixz, Iyz", prim->path,
                       full->count);
    nx_dquat axes = nx_prim_rotation(prim, "physics:principalAxes");
    if (t) {
        nx_dmat tensor = {{{t[0], t[3], t[4]}, {t[3], t[1], t[5]}, {t[4], t[5], t[2]}}};
        axes = nx_dmat_eigen(nx_dmat_scale(tensor, unit), moments);
    } else {
        nx_dvec_store(moments, nx_dvec_scale(nx_prim_vector(prim, "physics:diagonalInertia"), unit));
    }
    NX_TRY(check_moments(prim, t ? "newton:inertia" : "physics:diagonalInertia", moments, reader->error));
    if (!isfinite(axes.x + axes.y + axes.z + axes.w))
        return nx_fail(reader->error, NX_INVALID, "%s: physics:principalAxes is not finite; make it a unit quaternion",
                       prim->path);
    nx_dquat_store(authored->values.principal_axes, axes);
    authored->has_inertia = moments[0] + moments[1] + moments[2] > 0;
    return NX_OK;
}

nx_status nx_check_authored_mass(const nx_usd_stage *stage, const nx_prim *prim, nx_error *error) {
    authored_mass unused;
    NX_TRY(read_amount(prim, "physics:mass", 1, &unused.values.mass, error));
    return read_inertia(&(nx_airframe_reader){.stage = stage, .error = error}, prim, &unused);
}

// Unlike a mass or an inertia, the centre is a point of the prim and follows its scale.
static nx_status read_centre(const nx_airframe_reader *reader, const nx_prim *prim, authored_mass *authored) {
    nx_dmat linear = nx_placement(reader->airframe, prim).linear;
    nx_dmat scale = nx_dmat_mul(nx_dquat_matrix(nx_dquat_inverse(axes_of(linear))), linear);
    for (int i = 0; i < 3; i++)
        authored->values.centre_scale[i] = scale.m[i][i];
    const double *centre = nx_prim_numbers(prim, "physics:centerOfMass", 3);
    if (!centre || (centre[0] == -INFINITY && centre[1] == -INFINITY && centre[2] == -INFINITY))
        return NX_OK;
    if (!nx_dvec_finite(nx_dvec_load(centre)))
        return nx_fail(reader->error, NX_INVALID,
                       "%s: physics:centerOfMass is not finite; give it three numbers, or remove it", prim->path);
    nx_dvec_store(authored->values.centre, nx_dmat_apply(scale, nx_dvec_load(centre)));
    authored->has_centre = true;
    return NX_OK;
}

static nx_status read_authored(const nx_airframe_reader *reader, const nx_prim *prim, authored_mass *authored) {
    double density = 0;
    *authored = (authored_mass){0};
    NX_TRY(read_amount(prim, "physics:mass", reader->stage->kilograms_per_unit, &authored->values.mass, reader->error));
    NX_TRY(read_density(reader, prim, &density));
    NX_TRY(read_centre(reader, prim, authored));
    NX_TRY(read_inertia(reader, prim, authored));
    bool any = authored->values.mass > 0 || density > 0 || authored->has_centre || authored->has_inertia;
    if (any && !nx_has_schema(prim, "PhysicsMassAPI") && !nx_has_schema(prim, "NewtonMassAPI"))
        return nx_fail(reader->error, NX_INVALID,
                       "%s: it has mass attributes, which mean nothing without their schema; apply PhysicsMassAPI",
                       prim->path);
    const char *mass_model = nx_prim_text(prim, "newton:massModel", "solid");
    if (strcmp(mass_model, "solid") != 0)
        return nx_fail(reader->error, NX_UNSUPPORTED,
                       "%s: newton:massModel \"%s\" is not simulated yet; remove it, and author physics:mass and "
                       "physics:diagonalInertia",
                       prim->path, mass_model);
    return NX_OK;
}

// Puts what a prim authors over what its shapes give. As in OpenUSD, their inertia is taken about an authored centre.
static lump override(const nx_airframe_reader *reader, const nx_prim *prim, const authored_mass *authored,
                     lump shapes) {
    nx_affine placement = nx_placement(reader->airframe, prim);
    lump own = place(&authored->values, placement.offset, axes_of(placement.linear));
    lump result = own.mass > 0 ? with_mass(shapes, own.mass) : shapes;
    nx_dvec centre = authored->has_centre ? own.centre : result.centre;
    if (authored->has_inertia)
        return (lump){result.mass, centre, own.inertia};
    return (lump){result.mass, centre, shapes.mass > 0 ? inertia_about(result, centre) : result.inertia};
}

static nx_status find_density(const nx_airframe_reader *reader, const nx_prim *collider, double *density) {
    const nx_prim *beyond = nx_body_above(collider)->parent, *material = nx_physics_material(reader->stage, collider);
    *density = 0;
    for (const nx_prim *prim = collider; prim != beyond && *density == 0; prim = prim->parent)
        NX_TRY(read_density(reader, prim, density));
    if (*density == 0 && material)
        NX_TRY(read_density(reader, material, density));
    if (*density == 0)
        *density = DEFAULT_DENSITY;
    return NX_OK;
}

static nx_status weigh_shape(nx_airframe_reader *reader, const nx_prim *prim, double density, lump *matter) {
    nx_shape shape;
    nx_solid solid;
    NX_TRY(nx_read_shape(reader, prim, &shape));
    NX_TRY(nx_measure_shape(reader, &shape, &solid));
    *matter = (lump){density * solid.volume, solid.centre, nx_dmat_scale(solid.inertia, density)};
    return NX_OK;
}

// Adds a prim of a body to the sum of its colliders. When the body authors everything, only checks its values.
static nx_status add_collider(nx_airframe_reader *reader, const nx_prim *prim, const authored_mass *body, lump *sum) {
    authored_mass own;
    double density;
    lump matter;
    bool is_body = nx_body_above(prim) == prim;
    NX_TRY(read_authored(reader, prim, &own));
    if (!nx_is_collider(prim)) {
        if (own.values.mass == 0 || body->values.mass > 0)
            return NX_OK;
        return nx_fail(reader->error, NX_INVALID,
                       "%s: physics:mass counts only on a body or a collider; apply PhysicsCollisionAPI, or give the "
                       "mass to its body",
                       prim->path);
    }
    NX_TRY(find_density(reader, prim, &density));
    if (body->values.mass > 0 && body->has_centre && body->has_inertia)
        return NX_OK;
    NX_TRY(weigh_shape(reader, prim, density, &matter));
    *sum = merge(*sum, is_body ? matter : override(reader, prim, &own, matter));
    return NX_OK;
}

static nx_status weigh_shapes(nx_airframe_reader *reader, const nx_body *body, const authored_mass *authored,
                              lump *sum) {
    const nx_usd_stage *stage = reader->stage;
    *sum = (lump){.centre = nx_dvec_load(body->authored.position)};
    for (size_t i = 0; i < stage->prim_count; i++) {
        const nx_prim *prim = stage->prims[i];
        if ((nx_is_collider(prim) || nx_has_schema(prim, "PhysicsMassAPI")) && nx_body_above(prim) == body->prim)
            NX_TRY(add_collider(reader, prim, authored, sum));
    }
    if (sum->mass > 0 || authored->values.mass == 0 || authored->has_inertia)
        return NX_OK;
    for (size_t i = 0; i < stage->prim_count; i++) {
        lump drawn;
        if (!nx_is_drawn_shape(stage->prims[i]) || nx_body_above(stage->prims[i]) != body->prim)
            continue;
        NX_TRY(weigh_shape(reader, stage->prims[i], DEFAULT_DENSITY, &drawn));
        *sum = merge(*sum, drawn);
    }
    return NX_OK;
}

static nx_status weigh_body(nx_airframe_reader *reader, nx_body *body) {
    authored_mass authored;
    lump shapes;
    NX_TRY(read_authored(reader, body->prim, &authored));
    NX_TRY(weigh_shapes(reader, body, &authored, &shapes));
    lump matter = override(reader, body->prim, &authored, shapes);
    if (matter.mass == 0 && authored.has_inertia)
        return nx_fail(reader->error, NX_INVALID, "%s: it has an inertia but no mass; give it physics:mass",
                       body->prim->path);
    if (!isfinite(matter.mass + nx_dmat_norm(matter.inertia)))
        return nx_fail(reader->error, NX_INVALID, "%s: its mass or inertia overflows; check the sizes of its shapes",
                       body->prim->path);
    nx_mass *mass = &body->mass;
    nx_dmat to_body = nx_dquat_matrix(nx_dquat_inverse(nx_dquat_load(body->authored.rotation)));
    *mass = authored.values;
    mass->mass = matter.mass;
    mass->moments_follow_mass = !authored.has_inertia;
    if (!authored.has_centre)
        nx_dvec_store(mass->centre,
                      nx_dmat_apply(to_body, nx_dvec_sub(matter.centre, nx_dvec_load(body->authored.position))));
    if (!authored.has_inertia)
        nx_dquat_store(mass->principal_axes, nx_dmat_eigen(nx_dmat_sandwich(to_body, matter.inertia), mass->moments));
    return NX_OK;
}

static lump whole_limb(const nx_airframe *airframe, size_t limb) {
    lump sum = {0};
    for (size_t i = 0; i < airframe->body_count; i++)
        if (airframe->bodies[i].limb == limb)
            sum = merge(sum, body_lump(&airframe->bodies[i]));
    return sum;
}

nx_dvec nx_centre_of_mass(const nx_airframe *airframe) { return whole_limb(airframe, 0).centre; }

// Every freedom needs an inertia. A rotor's axial one belongs to its joint: the limb turns without it.
static nx_status check_limb(const nx_airframe *airframe, size_t limb, nx_error *error) {
    const char *path = airframe->bodies[airframe->limbs[limb].body].prim->path;
    const char *what = airframe->limb_count == 1 ? "the vehicle" : "this limb";
    lump whole = whole_limb(airframe, limb);
    if (whole.mass == 0)
        return nx_fail(error, NX_INVALID, "%s: %s is weightless; give this body physics:mass or a collider", path,
                       what);
    double negligible = 1e-9 * nx_dmat_trace(whole.inertia), moments[3];
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++) {
        const nx_body *rotor = &airframe->bodies[i];
        if (rotor->limb != limb)
            continue;
        nx_dvec axis = nx_dvec_load(rotor->axis);
        nx_dmat inertia = body_lump(rotor).inertia;
        double axial = nx_dvec_dot(axis, nx_dmat_apply(inertia, axis));
        if (!(axial > 1e-9 * nx_dmat_trace(inertia)))
            return nx_fail(error, NX_INVALID,
                           "%s: this rotor has no inertia about its axis; give it physics:mass and "
                           "physics:diagonalInertia, or a collider",
                           rotor->prim->path);
        whole.inertia = nx_dmat_step(whole.inertia, nx_dmat_outer(axis, axis), -axial);
    }
    nx_dmat_eigen(whole.inertia, moments);
    if (!(fmin(moments[0], fmin(moments[1], moments[2])) > negligible))
        return nx_fail(error, NX_INVALID,
                       "%s: %s has no inertia about some axis; give this body physics:diagonalInertia or a "
                       "collider",
                       path, what);
    return NX_OK;
}

nx_status nx_read_masses(nx_airframe_reader *reader) {
    for (size_t i = 0; i < reader->airframe->body_count; i++)
        NX_TRY(weigh_body(reader, &reader->airframe->bodies[i]));
    for (size_t i = 0; i < reader->airframe->limb_count; i++)
        NX_TRY(check_limb(reader->airframe, i, reader->error));
    return NX_OK;
}
