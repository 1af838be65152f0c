// What a joint asks for, and whether we can simulate it.
#include "model/airframe_reader.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static const double NO_LIMIT = 1e30; // tools write the largest float where USD says infinity

enum {
    ON_FIXED = 1 << NX_FIXED,
    ON_SPHERICAL = 1 << NX_SPHERICAL,
    ON_TETHER = 1 << NX_TETHER,
    ON_ROTOR = 1 << NX_FLOATING,
    ON_MOVING = 1 << NX_REVOLUTE | 1 << NX_PRISMATIC | ON_SPHERICAL | ON_TETHER,
};

static const struct {
    const char *pattern, *feature;
    bool is_limit; // idle when infinite; the rest are idle at zero
    unsigned joints;
} REFUSED[] = {
    {"physics:break*", "a joint that breaks", true, ON_FIXED | ON_MOVING | ON_ROTOR},
    {"physics:collisionEnabled", "contact between two limbs", false, ON_MOVING},
    {"physics:*erLimit", "a limit on a rotor's joint", true, ON_ROTOR},
    {"newton:velocityLimit", "a speed limit on a rotor's joint or a tether", true, ON_ROTOR | ON_TETHER},
    {"drive:*:stiffness", "a drive on a rotor's joint or a tether", false, ON_ROTOR | ON_TETHER},
    {"drive:*:damping", "a drive on a rotor's joint or a tether", false, ON_ROTOR | ON_TETHER},
    {"newton:armature", "armature on a tether", false, ON_TETHER},
    {"newton:damping", "damping along a tether", false, ON_TETHER},
    {"newton:friction", "friction along a tether", false, ON_TETHER},
};

static bool matches(const char *pattern, const char *name) { return fnmatch(pattern, name, 0) == 0; }

static bool is_gain(const char *name) { return matches("drive:*:stiffness", name) || matches("drive:*:damping", name); }

// Whether "drive:rotX:..." or "limit:rotX:..." names one of the joint's freedoms.
static bool names_a_freedom(const nx_joint *joint, const char *name) {
    nx_limb limb = {.kind = joint->kind, .axis = joint->axis, .generic = joint->generic};
    for (size_t i = 0; i < nx_freedoms_of(joint->kind); i++) {
        char pattern[32];
        (void)snprintf(pattern, sizeof pattern, "*:%s:*", nx_freedom_name(&limb, i));
        if (matches(pattern, name))
            return joint->kind != NX_FIXED && joint->kind != NX_TETHER;
    }
    return false;
}

// Null for a drive or a limit that we simulate, or that has nothing to act on.
static const char *misplaced(const nx_joint *joint, unsigned is, const char *name, double value) {
    bool on_locked_axis = joint->generic && (matches("*:rot?:*", name) || matches("*:trans?:*", name));
    bool on_freedom = names_a_freedom(joint, name);
    if (is == ON_FIXED || (on_locked_axis && !on_freedom))
        return NULL;
    if (is_gain(name) && value != 0 && !on_freedom)
        return "a drive on an axis that the joint lacks";
    if (!matches("limit:*", name) || fabs(value) >= NO_LIMIT)
        return NULL;
    if (is == ON_ROTOR)
        return "a limit on a rotor's joint";
    if (is == ON_SPHERICAL)
        return "a limit on one of three rotations, unlike the cone of a PhysicsSphericalJoint,";
    return joint->generic && on_freedom ? NULL : "PhysicsLimitAPI off the free axis of a PhysicsJoint";
}

static nx_status check_property(const nx_joint *joint, unsigned is, const nx_property *property, nx_error *error) {
    const char *name = property->name, *path = joint->prim->path;
    double value = property->numbers[0];
    nx_limb limb = {.kind = joint->kind, .axis = joint->axis, .generic = joint->generic};
    bool has_one_axis = !joint->generic && (is & (1 << NX_REVOLUTE | 1 << NX_PRISMATIC));
    if (has_one_axis && is_gain(name) && value != 0 && !names_a_freedom(joint, name))
        return nx_fail(error, NX_INVALID,
                       "%s: %s names an axis that the joint lacks, as a %s has only `%s`; apply PhysicsDriveAPI:%s, "
                       "and name its attributes so",
                       path, name, joint->prim->type, nx_freedom_name(&limb, 0), nx_freedom_name(&limb, 0));
    const char *feature = misplaced(joint, is, name, value);
    for (size_t k = 0; k < NX_COUNT(REFUSED); k++)
        if ((REFUSED[k].joints & is) && matches(REFUSED[k].pattern, name) &&
            !(REFUSED[k].is_limit ? fabs(value) >= NO_LIMIT : value == 0))
            feature = REFUSED[k].feature;
    if (feature)
        return nx_fail(error, NX_UNSUPPORTED, "%s: %s is %g, and %s is not simulated; remove the attribute", path, name,
                       value, feature);
    if (!property->defined && (matches("drive:*", name) || matches("limit:*", name)))
        return nx_fail(error, NX_INVALID,
                       "%s.%s: no schema on this prim defines it; correct the name, or apply Physics%sAPI:%.*s", path,
                       name, *name == 'd' ? "Drive" : "Limit", (int)strcspn(name + 6, ":"), name + 6);
    return NX_OK;
}

bool nx_mimics(const nx_prim *joint) {
    return nx_has_schema(joint, "NewtonMimicAPI") && nx_prim_flag(joint, "newton:mimicEnabled", true);
}

nx_status nx_check_joint_features(const nx_joint *joint, nx_error *error) {
    const nx_prim *prim = joint->prim;
    unsigned is = joint->bodies[1] && nx_is_rotor(joint->bodies[1]) ? ON_ROTOR : 1u << joint->kind;
    for (const nx_property *each = prim->properties; each < prim->properties + prim->property_count; each++)
        if (each->kind == NX_VALUE_NUMBERS && each->count == 1)
            NX_TRY(check_property(joint, is, each, error));
    if (nx_mimics(prim) && (is & (ON_ROTOR | ON_SPHERICAL | ON_TETHER)))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: only a revolute or prismatic joint that turns no rotor can mimic; remove NewtonMimicAPI",
                       prim->path);
    return NX_OK;
}

bool nx_is_steered(const nx_usd_stage *stage, const nx_prim *joint) {
    bool steered = nx_mimics(joint) || nx_has_schema(joint, "NexusTorqueMotorAPI");
    for (size_t i = 0; i < joint->property_count; i++)
        steered |= is_gain(joint->properties[i].name) && nx_prim_number(joint, joint->properties[i].name, 0) != 0;
    for (size_t i = 0; i < stage->prim_count; i++)
        steered |= strcmp(nx_prim_text(stage->prims[i], "newton:targets", ""), joint->path) == 0;
    return steered;
}
