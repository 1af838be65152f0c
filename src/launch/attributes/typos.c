#include "launch/attributes/typos.h"

#include "core/assembly.h"
#include "launch/attributes/other_engines.h"
#include "launch/registry/installed.h"

#include <nexus/spelling.h>

#include <stdio.h>
#include <string.h>

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static bool among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

// Short names lie close together.
static nx_guess near_miss_of(const char *typed) { return (nx_guess){typed, strlen(typed) < 8 ? 1 : 2, NULL}; }

static bool is_simulated_schema(const char *name) {
    return starts_with(name, "Physics") || starts_with(name, "Newton") || starts_with(name, "Nexus");
}

static bool is_simulated(const nx_model *model, const nx_prim *prim) {
    for (size_t i = 0; i < prim->schema_count; i++)
        if (is_simulated_schema(prim->schemas[i]) || nx_find_schema(model->registry, prim->schemas[i]))
            return true;
    return is_simulated_schema(prim->type);
}

// ---- Schemas ----

static bool is_api(const char *schema) { return strstr(schema, "API") != NULL; }

static const char *const NOT_SIMULATED[] = {
    "NexusXrceAgentAPI",
    "NewtonNeuralControlAPI",
};

static bool fits_type(const nx_component *component, const char *type) {
    const nx_installed *described = nx_as_unmade(component) ? nx_as_unmade(component)->described : NULL;
    if (described)
        return !described->applies_to_count || among(type, described->applies_to, described->applies_to_count);
    const char *applies_to = component->applies_to;
    static const char *const gprims[] = {"Sphere", "Cube", "Cylinder", "Capsule", "Cone", "Mesh", "Plane"};
    bool gprim = among(type, gprims, NX_COUNT(gprims));
    if (strcmp(applies_to, "Gprim") == 0)
        return gprim;
    if (strcmp(applies_to, "PhysicsJoint") == 0)
        return starts_with(type, "Physics") && strstr(type, "Joint");
    return strcmp(applies_to, type) == 0 || strcmp(applies_to, "Typed") == 0 ||
           (strcmp(applies_to, "Xformable") == 0 && (gprim || strcmp(type, "Xform") == 0));
}

// The schema that `name` is a near miss of, or another version of. Null for a wholly unknown family.
static const char *schema_meant(const nx_model *model, const char *name) {
    char spellings[3][128];
    int family = (int)strcspn(name, "_");
    (void)snprintf(spellings[0], sizeof spellings[0], "%.*s", family, name);
    (void)snprintf(spellings[1], sizeof spellings[1], "%.*s_1", family, name);
    (void)snprintf(spellings[2], sizeof spellings[2], "%.*sAPI", family, name);
    nx_guess guess = {.slips = family < 14 ? 1 : 2}; // most of a short name is "Nexus" and "API"
    for (size_t spelling = 0; spelling < NX_COUNT(spellings); spelling++) {
        guess.typed = spellings[spelling];
        for (size_t i = 0; i < model->registry->count; i++)
            nx_offer(&guess, model->registry->rows[i]->schema);
        for (size_t i = 0; i < NX_COUNT(NOT_SIMULATED); i++)
            nx_offer(&guess, NOT_SIMULATED[i]);
        for (size_t i = 0; i < model->known_schema_count; i++)
            if (is_simulated_schema(model->known_schemas[i]))
                nx_offer(&guess, model->known_schemas[i]);
    }
    return guess.best;
}

static nx_status check_placement(const nx_model *model, const nx_usd_stage *stage, const nx_prim *prim,
                                 const nx_component *component, nx_error *error) {
    bool of_scene = strcmp(component->applies_to, "PhysicsScene") == 0, in_scene = stage == &model->scene;
    if (of_scene && !in_scene && nx_find_prim(&model->scene, prim->path) && prim != stage->root)
        return nx_fail(error, NX_INVALID,
                       "%s: a layer's own root prim joins the vehicle as well as the scene, and %s is for a scene; put "
                       "it under an `over` of the scene's root, %s",
                       prim->path, component->schema, model->scene.root ? model->scene.root->path : "its defaultPrim");
    if (of_scene != in_scene)
        return nx_fail(error, NX_INVALID,
                       "%s: %s belongs in a %s, and %s is given as the %s; move it, or swap the files", prim->path,
                       component->schema, of_scene ? "scene" : "vehicle", stage->file, in_scene ? "scene" : "vehicle");
    bool of_root = strcmp(component->name, "vehicle") == 0;
    if (of_root && prim != stage->root)
        return nx_fail(error, NX_INVALID, "%s: %s belongs on the vehicle's root prim; move it to %s", prim->path,
                       component->schema, stage->root->path);
    if (!of_root && !fits_type(component, prim->type))
        return nx_fail(error, NX_INVALID, "%s: %s does not apply to a prim of type \"%s\"; make the prim a %s",
                       prim->path, component->schema, prim->type,
                       strcmp(component->applies_to, "Gprim") == 0 ? "shape, such as a Sphere" : component->applies_to);
    return NX_OK;
}

static nx_status check_schema(const nx_model *model, const nx_usd_stage *stage, const nx_prim *prim,
                              const char *applied, nx_error *error) {
    char name[128];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(applied, ":"), applied); // less its instance
    if (among(name, NOT_SIMULATED, NX_COUNT(NOT_SIMULATED)))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: %s is not simulated yet; remove it, or deactivate the prim in a layer", prim->path, name);
    if (among(name, model->known_schemas, model->known_schema_count))
        return is_api(name) ? NX_OK
                            : nx_fail(error, NX_INVALID, "%s: %s is a prim type, and no API schema; write `def %s`",
                                      prim->path, name, name);
    const nx_component *component = nx_find_schema(model->registry, name);
    if (component)
        return check_placement(model, stage, prim, component, error);
    for (size_t i = 0; i < model->installed_count; i++)
        if (strcmp(model->installed[i].schema, name) == 0)
            return nx_fail(error, NX_INVALID, "%s: %s is listed in %s, and %s", prim->path, name,
                           model->installed[i].origin,
                           *model->installed[i].fault
                               ? model->installed[i].fault
                               : "no plugin defines it; ship a plugInfo.json and a generatedSchema.usda that do");
    const char *meant = schema_meant(model, name);
    if (meant)
        return nx_fail(error, NX_INVALID, "%s: there is no schema %s; did you mean %s?", prim->path, name, meant);
    return NX_OK;
}

bool nx_is_unknown_schema(const nx_model *model, const char *applied) {
    static const char *const foreign[] = {"Physx", "Omni", "Isaac", "Semantics", "Mjc", "Houdini", "Maya", "Cesium"};
    for (size_t i = 0; i < NX_COUNT(foreign); i++)
        if (starts_with(applied, foreign[i]))
            return false;
    char name[128];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(applied, ":"), applied);
    return !among(name, model->known_schemas, model->known_schema_count) && !nx_find_schema(model->registry, name);
}

const char *nx_unknown_schema_on(const nx_model *model, const nx_prim *prim) {
    for (size_t i = 0; i < prim->schema_count; i++)
        if (nx_is_unknown_schema(model, prim->schemas[i]))
            return prim->schemas[i];
    return NULL;
}

const nx_prim *nx_scope_of_unknown_schema(const nx_model *model) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++)
        if (strcmp(model->vehicle.prims[i]->type, "Scope") == 0 && nx_unknown_schema_on(model, model->vehicle.prims[i]))
            return model->vehicle.prims[i];
    return NULL;
}

// ---- Properties ----

// Also finds a name that was typed without its namespace.
static void offer_property(nx_guess *guess, const char *name) {
    const char *bare = strchr(name, ':');
    if (bare && strcmp(bare + 1, guess->typed) == 0)
        *guess = (nx_guess){guess->typed, 0, name};
    nx_offer(guess, name);
}

static void offer_properties(const nx_model *model, nx_guess *guess, const nx_prim *prim) {
    for (size_t i = 0; i < prim->property_count; i++)
        if (prim->properties[i].defined)
            offer_property(guess, prim->properties[i].name);
    for (size_t i = 0; i < model->registry->count; i++)
        for (size_t a = 0; a < model->registry->rows[i]->attribute_count && nx_declares(prim, model->registry->rows[i]);
             a++)
            offer_property(guess, model->registry->rows[i]->attributes[a].name);
}

// A schema that the prim lacks, and that has the attribute.
static const char *owner_of(const nx_model *model, const nx_prim *prim, const char *name) {
    static const char *const newtons[][2] = {{"newton:friction", "NewtonJointAPI"},
                                             {"newton:damping", "NewtonJointAPI"},
                                             {"newton:armature", "NewtonJointAPI"},
                                             {"newton:limit", "NewtonJointAPI"},
                                             {"newton:mimic", "NewtonMimicAPI"},
                                             {"newton:ki", "NewtonPIDControlAPI"},
                                             {"newton:integralMax", "NewtonPIDControlAPI"},
                                             {"newton:delaySteps", "NewtonActuatorDelayAPI"}};
    for (size_t i = 0; i < NX_COUNT(newtons) && is_simulated(model, prim); i++)
        if (starts_with(name, newtons[i][0]))
            return newtons[i][1];
    for (size_t i = 0; i < model->registry->count; i++)
        if (!nx_declares(prim, model->registry->rows[i]) && (nx_find_attribute(model->registry->rows[i], name) ||
                                                             nx_described_property(model->registry->rows[i], name)))
            return model->registry->rows[i]->schema;
    return NULL;
}

// A prim that has the attribute and is named after this one, as a rotor's motor often is; else the only one that has
// it.
static const nx_prim *holder_of(const nx_model *model, const nx_prim *prim, const char *name) {
    const nx_prim *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < model->vehicle.prim_count; i++) {
        const nx_prim *other = model->vehicle.prims[i];
        if (!nx_declared_attribute(model->registry, other, name))
            continue;
        if (starts_with(other->name, prim->name) && other->name[strlen(prim->name)] == '_')
            return other;
        found = other, count++;
    }
    return count == 1 ? found : NULL;
}

nx_status nx_unknown_property(const nx_model *model, const char *where, const nx_prim *prim, const char *name,
                              nx_error *error) {
    if ((strcmp(name, "nexus:temperature") == 0 || strcmp(name, "nexus:emissivity") == 0) &&
        strcmp(prim->type, "PhysicsScene") != 0)
        return nx_fail(error, NX_INVALID, "%s%s.%s: a surface's heat is a primvar; author primvars:%s in its file",
                       where, prim->path, name, name);
    nx_guess guess = {name, 3, NULL};
    offer_properties(model, &guess, prim);
    const char *owner = owner_of(model, prim, name), *unknown = nx_unknown_schema_on(model, prim);
    if (unknown && starts_with(name, "nexus:") && !(guess.best && guess.slips < 2))
        return nx_fail(error, NX_INVALID,
                       "%s%s.%s: nothing installed defines it, or the prim's schema %s; install that schema's package, "
                       "or deactivate the prim in a layer",
                       where, prim->path, name, unknown);
    if (guess.best && strcmp(guess.best, name) != 0 && (!owner || guess.slips < 2))
        return nx_fail(error, NX_INVALID, "%s%s.%s: no schema on this prim defines it; did you mean %s?", where,
                       prim->path, name, guess.best);
    const nx_prim *holder = *where ? holder_of(model, prim, name) : NULL;
    if (holder)
        return nx_fail(error, NX_INVALID, "%s%s.%s: no schema on this prim defines it; did you mean %s.%s?", where,
                       prim->path, name, holder->path, name);
    return nx_fail(error, NX_INVALID, "%s%s.%s: no schema on this prim defines it; remove it, or apply %s", where,
                   prim->path, name,
                   owner && is_api(owner) ? owner : "the one that does (see `nexus describe` and `nexus schemas`)");
}

// Whether a name outside our namespaces was meant for one, as nexsus:ct or a bare mass was.
static bool is_near_miss(const nx_model *model, const nx_prim *prim, const char *name) {
    static const char *const ours[] = {"nexus", "physics", "newton"};
    char space[16];
    (void)snprintf(space, sizeof space, "%.*s", (int)strcspn(name, ":"), name);
    nx_guess of_space = near_miss_of(space), of_name = near_miss_of(name);
    for (size_t i = 0; i < NX_COUNT(ours) && strchr(name, ':'); i++)
        nx_offer(&of_space, ours[i]);
    offer_properties(model, &of_name, prim);
    return of_space.best || of_name.best;
}

static nx_status check_property(const nx_model *model, const nx_prim *prim, const nx_property *property,
                                nx_error *error) {
    const char *name = property->name;
    if (property->kind == NX_VALUE_NONE && *property->type) // a layer can block it, and cannot remove it
        return NX_OK;
    bool known = true;
    if (starts_with(name, "nexus:"))
        known = nx_declared_attribute(model->registry, prim, name) || nx_is_relationship(model->registry, prim, name) ||
                nx_declared_property(model->registry, prim, name);
    else if (starts_with(name, "physics:") || starts_with(name, "newton:"))
        known = property->defined || !(is_simulated(model, prim) || owner_of(model, prim, name));
    else if (!property->defined && is_simulated(model, prim))
        known = !is_near_miss(model, prim, name);
    return known ? NX_OK : nx_unknown_property(model, "", prim, name, error);
}

// ---- Prims ----

static nx_status check_actuator(const nx_prim *prim, nx_error *error) {
    if (nx_has_schema(prim, "NewtonPIDControlAPI") != nx_has_schema(prim, "NewtonPDControlAPI"))
        return NX_OK;
    return nx_fail(error, NX_INVALID,
                   "%s: an actuator takes one control law; apply NewtonPIDControlAPI or "
                   "NewtonPDControlAPI, and not both",
                   prim->path);
}

static nx_status check_prim(const nx_model *model, const nx_usd_stage *stage, const nx_prim *prim, nx_error *error) {
    if (stage == &model->vehicle && strcmp(prim->type, "OmniLidar") == 0 && !is_simulated(model, prim))
        return nx_fail(error, NX_INVALID,
                       "%s: this OmniLidar declares no sensor; apply NexusLidarAPI, or deactivate the prim in a layer",
                       prim->path);
    NX_TRY(nx_check_other_engines(prim, error));
    if (strcmp(prim->type, "NewtonActuator") == 0)
        NX_TRY(check_actuator(prim, error));
    for (size_t i = 0; i < prim->property_count; i++)
        NX_TRY(check_property(model, prim, &prim->properties[i], error));
    return NX_OK;
}

// USD gives a prim of an unknown type no meaning, and no transform.
static nx_status check_type(const nx_model *model, const nx_prim *prim, nx_error *error) {
    if (is_api(prim->type))
        return nx_fail(error, NX_INVALID, "%s: %s is no prim type; list it in the prim's apiSchemas", prim->path,
                       prim->type);
    if (!*prim->type || strcmp(prim->type, "OmniLidar") == 0 ||
        among(prim->type, model->known_schemas, model->known_schema_count))
        return NX_OK;
    nx_guess guess = near_miss_of(prim->type);
    for (size_t i = 0; i < model->known_schema_count; i++) {
        const char *known = model->known_schemas[i];
        if (starts_with(known, "Physics") && strcmp(known + strlen("Physics"), prim->type) == 0)
            guess = (nx_guess){prim->type, 0, known};
        if (!is_api(known))
            nx_offer(&guess, known);
    }
    if (guess.best)
        return nx_fail(error, NX_INVALID, "%s: there is no prim type %s; did you mean %s?", prim->path, prim->type,
                       guess.best);
    if (is_simulated(model, prim))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: a prim of type %s is not simulated; correct the type, or deactivate the prim in a layer",
                       prim->path, prim->type);
    return NX_OK;
}

static nx_status check_schemas(const nx_model *model, const nx_usd_stage *stage, const nx_prim *prim, nx_error *error) {
    NX_TRY(check_type(model, prim, error));
    for (size_t i = 0; i < prim->schema_count; i++)
        NX_TRY(check_schema(model, stage, prim, prim->schemas[i], error));
    return NX_OK;
}

typedef nx_status prim_check(const nx_model *, const nx_usd_stage *, const nx_prim *, nx_error *);

static nx_status check_each(const nx_model *model, prim_check *check, nx_error *error) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++)
        NX_TRY(check(model, &model->vehicle, model->vehicle.prims[i], error));
    for (size_t i = 0; i < model->scene.prim_count; i++)
        NX_TRY(check(model, &model->scene, model->scene.prims[i], error));
    return NX_OK;
}

nx_status nx_check_schemas(const nx_model *model, nx_error *error) { return check_each(model, check_schemas, error); }
nx_status nx_check_properties(const nx_model *model, nx_error *error) { return check_each(model, check_prim, error); }

// ---- All of them ----

typedef struct telling {
    nx_listener listener;
    const char *first;
    int left;
} telling;

static void tell(telling *to, nx_status status, const nx_error *typo) {
    if (status == NX_OK || to->left == 0)
        return;
    // The run may have failed earlier, and left the model unfit to be judged.
    to->left = to->first && strcmp(to->first, typo->message) != 0 ? 0 : to->left - 1;
    to->first = NULL;
    if (to->left)
        to->listener.note(to->listener.self, typo->message);
}

static void tell_of_stage(telling *to, const nx_model *model, const nx_usd_stage *stage, bool of_schemas) {
    nx_error typo;
    for (size_t i = 0; i < stage->prim_count && to->left; i++) {
        const nx_prim *prim = stage->prims[i];
        tell(to, (of_schemas ? check_schemas : check_prim)(model, stage, prim, &typo), &typo);
        for (size_t s = 0; of_schemas && s < prim->schema_count; s++)
            tell(to, check_schema(model, stage, prim, prim->schemas[s], &typo), &typo);
        for (size_t p = 0; !of_schemas && p < prim->property_count; p++)
            tell(to, check_property(model, prim, &prim->properties[p], &typo), &typo);
    }
}

void nx_tell_typos(const nx_model *model, const char *refusal, nx_listener listener) {
    enum { MOST_TOLD = 200 };
    telling to = {listener, refusal, MOST_TOLD};
    bool of_schemas = nx_check_schemas(model, NULL) != NX_OK; // whose attributes would all seem wrong too
    tell_of_stage(&to, model, &model->vehicle, of_schemas);
    tell_of_stage(&to, model, &model->scene, of_schemas);
}
