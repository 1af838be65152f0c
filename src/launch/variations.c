#include "launch/variations.h"

#include "core/seeds.h"
#include "launch/attributes.h"
#include "launch/overrides.h"
#include "launch/typos.h"
#include "model/geometry.h"
#include "system/numbers.h"

#include <math.h>
#include <string.h>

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

typedef struct range {
    double low[3], high[3];
} range;

static nx_status read_range(const char *text, nx_assignment to, const nx_attribute *attribute, range *read, nx_error *error) {
    size_t width = nx_attribute_width(attribute);
    const char *colon = strchr(to.value, ':');
    if (!colon || !read_bound(to.value, (size_t)(colon - to.value), width, read->low) ||
        !read_bound(colon + 1, strlen(colon + 1), width, read->high))
        return nx_fail(error, NX_INVALID, "--vary %s: that is not a range; write LOW:HIGH, each a finite %s", text,
                       width == 1 ? "number" : "number or X,Y,Z");
    for (size_t i = 0; i < width; i++) {
        NX_TRY(nx_check_number("--vary ", to.prim->path, attribute, read->low[i], error));
        NX_TRY(nx_check_number("--vary ", to.prim->path, attribute, read->high[i], error));
        if (read->low[i] > read->high[i])
            return nx_fail(error, NX_INVALID, "--vary %s: the range runs backward; put the lower end first", text);
    }
    return NX_OK;
}

static nx_status fixed(nx_assignment to, nx_error *error) {
    return nx_fail(error, NX_INVALID,
                   "--vary %s.%s: it is the same in every world; use --set, or see `nexus schemas` for what can vary",
                   to.prim->path, to.attribute);
}

static nx_status vary_part(nx_model *model, nx_built *built, const char *text, nx_assignment to, const nx_part *part,
                           nx_error *error) {
    const nx_attribute *attribute = nx_find_attribute(part->declared.component, to.attribute);
    if (!nx_can_vary(attribute) || nx_has_stage(part->declared.component, true))
        return fixed(to, error);
    if (built->assembly->kinds[nx_attribute_slot(part, attribute)] != NX_SLOT_CONSTANT)
        return nx_fail(error, NX_INVALID, "--vary %s.%s: it is varied twice; give it one range", to.prim->path,
                       to.attribute);
    range ends = {0};
    NX_TRY(read_range(text, to, attribute, &ends, error));
    // The three moments share one draw: whatever lies between two possible inertias is possible.
    bool is_inertia = strcmp(to.attribute, "physics:diagonalInertia") == 0;
    if (is_inertia && !(nx_is_possible_inertia(ends.low) && nx_is_possible_inertia(ends.high)))
        return nx_fail(error, NX_INVALID, "--vary %s: an inertia at an end of that range is impossible; keep each moment "
                       "within the sum of the other two", text);
    for (nx_slot i = 0; i < nx_attribute_width(attribute); i++) {
        double scale = si_for_each_unit(model, built, to.prim, to.attribute, i);
        nx_draw draw = {i, is_inertia ? 0 : i, (float)(ends.low[i] * scale), (float)(ends.high[i] * scale)};
        NX_TRY(nx_add_variation(built->assembly, part, attribute, draw, error));
    }
    return NX_OK;
}

// Components that share a prim share its attribute, and so its draw.
nx_status nx_apply_variation(nx_model *model, nx_built *built, const char *text, nx_error *error) {
    nx_assignment to;
    NX_TRY(nx_parse_assignment(model, "--vary", "LOW:HIGH", text, &to, error));
    bool found = false;
    for (size_t i = 0; i < built->assembly->part_count; i++) {
        const nx_part *part = built->assembly->parts[i];
        if (strcmp(part->declared.prim, to.prim->path) != 0 || !nx_find_attribute(part->declared.component, to.attribute))
            continue;
        NX_TRY(vary_part(model, built, text, to, part, error));
        found = true;
    }
    if (found)
        return NX_OK;
    return nx_find_property(to.prim, to.attribute) ? fixed(to, error)
                                                   : nx_unknown_property(model, "--vary ", to.prim, to.attribute, error);
}
