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

static nx_status read_range(const char *text, nx_assignment to, const nx_attribute *attribute, range *read,
                            nx_error *error) {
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

static nx_status fixed(const char *flag, nx_assignment to, nx_error *error) {
    return nx_fail(error, NX_INVALID,
                   "%s%s.%s: it is the same in every world; use --set, or see `nexus schemas` for what can vary", flag,
                   to.prim->path, to.attribute);
}

static nx_status add_live(nx_model *model, nx_built *built, nx_assignment to, const nx_part *part,
                          const nx_attribute *attribute, nx_error *error) {
    nx_live *live = NX_NEW(built->assembly->arena, nx_live, 1);
    const char *path = nx_arena_format(built->assembly->arena, "%s.%s", to.prim->path, to.attribute);
    if (!live || !path)
        return nx_out_of_memory(error);
    *live = (nx_live){path, to.prim->path, attribute, nx_attribute_slot(part, attribute), .next = built->live};
    for (size_t i = 0; i < nx_attribute_width(attribute); i++)
        live->scale[i] = si_for_each_unit(model, built, to.prim, to.attribute, i);
    nx_set_slot_kind(built->assembly, (nx_slots){live->first, (nx_slot)nx_attribute_width(attribute)}, NX_SLOT_KEPT);
    built->live = live;
    return NX_OK;
}

static nx_status add_draws(nx_assembly *assembly, const char *text, nx_assignment to, const nx_part *part,
                           nx_live *live, nx_error *error) {
    const nx_attribute *attribute = live->attribute;
    range ends = {0};
    NX_TRY(read_range(text, to, attribute, &ends, error));
    // The three moments share one draw: whatever lies between two possible inertias is possible.
    bool is_inertia = strcmp(to.attribute, "physics:diagonalInertia") == 0;
    if (is_inertia && !(nx_is_possible_inertia(ends.low) && nx_is_possible_inertia(ends.high)))
        return nx_fail(error, NX_INVALID,
                       "--vary %s: an inertia at an end of that range is impossible; keep each moment "
                       "within the sum of the other two",
                       text);
    NX_TRY(nx_add_slots(assembly, part, sizeof(nx_int), NX_SLOT_KEPT, &live->by_hand, error));
    for (nx_slot i = 0; i < nx_attribute_width(attribute); i++) {
        nx_draw draw = {i, is_inertia ? 0 : i, (float)(ends.low[i] * live->scale[i]),
                        (float)(ends.high[i] * live->scale[i]), live->by_hand};
        NX_TRY(nx_add_variation(assembly, part, attribute, draw, error));
    }
    return NX_OK;
}

// Components that share a prim share its attribute, and so its draw. `variation` is the text of --vary, or null.
static nx_status give_to_each_world(nx_model *model, nx_built *built, nx_assignment to, const char *variation,
                                    nx_error *error) {
    const char *flag = variation ? "--vary " : "live ";
    bool found = false;
    for (size_t i = 0; i < built->assembly->part_count; i++) {
        const nx_part *part = built->assembly->parts[i];
        const nx_attribute *attribute = nx_find_attribute(part->declared.component, to.attribute);
        if (!attribute || strcmp(part->declared.prim, to.prim->path) != 0)
            continue;
        found = true;
        if (!nx_can_vary(attribute) || nx_has_stage(part->declared.component, true))
            return fixed(flag, to, error);
        bool is_live = built->assembly->kinds[nx_attribute_slot(part, attribute)] != NX_SLOT_CONSTANT;
        if (is_live && variation)
            return nx_fail(error, NX_INVALID, "--vary %s.%s: it is varied twice; give it one range", to.prim->path,
                           to.attribute);
        if (!is_live)
            NX_TRY(add_live(model, built, to, part, attribute, error));
        if (variation)
            NX_TRY(add_draws(built->assembly, variation, to, part, built->live, error));
    }
    if (found)
        return NX_OK;
    return nx_find_property(to.prim, to.attribute) ? fixed(flag, to, error)
                                                   : nx_unknown_property(model, flag, to.prim, to.attribute, error);
}

nx_status nx_apply_variation(nx_model *model, nx_built *built, const char *text, nx_error *error) {
    nx_assignment to;
    NX_TRY(nx_parse_assignment(model, "--vary", "LOW:HIGH", text, &to, error));
    return give_to_each_world(model, built, to, text, error);
}

nx_status nx_make_live(nx_model *model, nx_built *built, const char *path, nx_error *error) {
    const char *dot = strchr(path, '.'), *with_no_value = nx_arena_format(&model->arena, "%s=", path);
    if (!with_no_value)
        return nx_out_of_memory(error);
    if (*path != '/' || !dot || !dot[1] || strchr(path, '='))
        return nx_fail(error, NX_INVALID, "live %s: that is no attribute's path; write /prim/path.attribute", path);
    nx_assignment to;
    NX_TRY(nx_parse_assignment(model, "live", "", with_no_value, &to, error));
    return give_to_each_world(model, built, to, NULL, error);
}
