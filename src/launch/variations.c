#include "launch/variations.h"

#include "core/seeds.h"
#include "launch/attributes.h"
#include "launch/overrides.h"
#include "launch/typos.h"
#include "physics/parts.h"
#include "system/numbers.h"

#include <math.h>
#include <string.h>

typedef struct target {
    const nx_part *part;
    const nx_attribute *attribute;
} target;

static nx_status find_target(const nx_model *model, const nx_assembly *assembly, nx_assignment to, target *found, nx_error *error) {
    for (size_t i = 0; i < assembly->part_count && !found->attribute; i++)
        if (strcmp(assembly->parts[i]->declared.prim, to.prim->path) == 0)
            *found =
                (target){assembly->parts[i], nx_find_attribute(assembly->parts[i]->declared.component, to.attribute)};
    if (!found->attribute && !nx_find_property(to.prim, to.attribute))
        return nx_unknown_property(model, "--vary ", to.prim, to.attribute, error);
    if (!found->attribute || !nx_can_vary(found->attribute) || !nx_has_stage(found->part->declared.component, false))
        return nx_fail(
            error, NX_INVALID,
            "--vary %s.%s: it is the same in every world; use --set, or see `nexus schemas` for what can vary",
            to.prim->path, to.attribute);
    if (assembly->kinds[nx_attribute_slot(found->part, found->attribute)] != NX_SLOT_CONSTANT)
        return nx_fail(error, NX_INVALID, "--vary %s.%s: it is varied twice; give it one range", to.prim->path,
                       to.attribute);
    return NX_OK;
}

static bool read_bound(const char *text, size_t length, size_t width, double bound[3]) {
    size_t count = 0;
    if (!nx_parse_numbers(text, length, bound, 3, &count) || (count != 1 && count != width))
        return false;
    if (count == 1)
        bound[1] = bound[2] = bound[0];
    return isfinite(bound[0] + bound[1] + bound[2]);
}

// UsdPhysics authors in the stage's units, and parts hold SI.
static double si_for_each_unit(const nx_model *model, const nx_built *built, const nx_prim *prim, const char *name,
                               size_t element) {
    double metres = model->vehicle.metres_per_unit, kilograms = model->vehicle.kilograms_per_unit;
    for (size_t i = 0; i < built->airframe.body_count && strcmp(name, "physics:centerOfMass") == 0; i++)
        if (built->airframe.bodies[i].prim == prim)
            return built->airframe.bodies[i].mass.centre_scale[element];
    if (strcmp(name, "physics:mass") == 0)
        return kilograms;
    if (strcmp(name, "physics:diagonalInertia") == 0)
        return kilograms * metres * metres;
    return strcmp(name, "physics:gravityMagnitude") == 0 ? built->gravity_scale : 1;
}

nx_status nx_apply_variation(nx_model *model, nx_built *built, const char *text, nx_error *error) {
    nx_assignment to;
    target found = {0};
    NX_TRY(nx_parse_assignment(model, "--vary", "LOW:HIGH", text, &to, error));
    NX_TRY(find_target(model, built->assembly, to, &found, error));
    size_t width = nx_attribute_width(found.attribute);
    const char *colon = strchr(to.value, ':');
    double low[3], high[3];
    if (!colon || !read_bound(to.value, (size_t)(colon - to.value), width, low) ||
        !read_bound(colon + 1, strlen(colon + 1), width, high))
        return nx_fail(error, NX_INVALID, "--vary %s: that is not a range; write LOW:HIGH, each a finite %s", text,
                       width == 1 ? "number" : "number or X,Y,Z");
    for (size_t i = 0; i < width; i++) {
        NX_TRY(nx_check_number("--vary ", to.prim->path, found.attribute, low[i], error));
        NX_TRY(nx_check_number("--vary ", to.prim->path, found.attribute, high[i], error));
        if (low[i] > high[i])
            return nx_fail(error, NX_INVALID, "--vary %s: the range runs backward; put the lower end first", text);
        if (strcmp(to.attribute, "physics:diagonalInertia") == 0 &&
            low[i] > 1.001 * (high[(i + 1) % 3] + high[(i + 2) % 3]))
            return nx_fail(error, NX_INVALID,
                           "--vary %s: every inertia in that range is impossible; keep each moment within the sum of "
                           "the other two",
                           text);
        double scale = si_for_each_unit(model, built, to.prim, to.attribute, i);
        NX_TRY(nx_add_variation(built->assembly, found.part, found.attribute, (nx_slot)i, (float)(low[i] * scale),
                                (float)(high[i] * scale), error));
    }
    return NX_OK;
}
