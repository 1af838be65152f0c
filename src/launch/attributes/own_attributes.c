#include "launch/attributes/own_attributes.h"

#include "core/features.h"
#include "launch/attributes/attributes.h"
#include "launch/attributes/typos.h"
#include "model/geometry.h"

#include <math.h>
#include <string.h>

double nx_si_for_each_unit(const nx_model *model, const nx_built *built, const char *prim, const char *name,
                           size_t element) {
    double metres = model->vehicle.metres_per_unit, kilograms = model->vehicle.kilograms_per_unit;
    for (size_t i = 0; i < built->airframe.body_count && strcmp(name, "physics:centerOfMass") == 0; i++)
        if (strcmp(built->airframe.bodies[i].prim->path, prim) == 0)
            return built->airframe.bodies[i].mass.centre_scale[element];
    if (strcmp(name, "physics:mass") == 0)
        return kilograms;
    if (strcmp(name, "physics:diagonalInertia") == 0)
        return kilograms * metres * metres;
    return strcmp(name, "physics:gravityMagnitude") == 0 ? built->gravity_scale : 1;
}

bool nx_is_named(const nx_live *live, const char *path) {
    return strcmp(live->path, path) == 0 || (live->short_path && strcmp(live->short_path, path) == 0);
}

nx_live *nx_live_at(const nx_built *built, nx_slot now) {
    nx_live *live = built->live;
    while (live && live->now != now)
        live = live->next;
    return live;
}

static bool is_held_fixed(nx_assembly *assembly, const nx_part *part, const nx_attribute *attribute) {
    const nx_attribute *other =
        attribute->fixed_by ? nx_find_attribute(part->declared.component, attribute->fixed_by) : NULL;
    return other && nx_is_in_use(assembly, part, other);
}

bool nx_can_change(nx_assembly *assembly, const nx_part *part, const nx_attribute *attribute) {
    return nx_can_vary(attribute) && !nx_works_on_host(part->declared.component) &&
           !is_held_fixed(assembly, part, attribute);
}

static nx_status fixed(const char *flag, nx_assignment to, nx_error *error) {
    return nx_fail(error, NX_INVALID,
                   "%s%s.%s: it is fixed for the run, and the same in every world; use --set, or see `nexus describe` "
                   "for what can change",
                   flag, to.prim->path, to.attribute);
}

static nx_status add_live(const nx_model *model, nx_built *built, const nx_part *part, const nx_attribute *attribute,
                          nx_error *error) {
    const char *prim = part->declared.prim;
    nx_live *live = NX_NEW(built->assembly->arena, nx_live, 1);
    const char *path = nx_arena_format(built->assembly->arena, "%s.%s", prim, attribute->name);
    if (!live || !path)
        return nx_out_of_memory(error);
    nx_slot slot = nx_attribute_slot(part, attribute);
    *live =
        (nx_live){path, prim, .attribute = attribute, .first = slot, .now = slot, .part = part, .next = built->live};
    for (size_t i = 0; i < nx_attribute_width(attribute); i++)
        live->scale[i] = nx_si_for_each_unit(model, built, prim, attribute->name, i);
    nx_set_slot_kind(built->assembly, (nx_slots){slot, (nx_slot)nx_attribute_width(attribute)}, NX_SLOT_KEPT);
    built->live = live;
    return NX_OK;
}

nx_status nx_give_to_each_world(nx_model *model, nx_built *built, const char *flag, nx_assignment to,
                                nx_live_visitor *each, const void *context, nx_error *error) {
    bool found = false;
    for (size_t i = 0; i < built->assembly->part_count; i++) {
        const nx_part *part = built->assembly->parts[i];
        const nx_attribute *attribute = nx_find_attribute(part->declared.component, to.attribute);
        if (!attribute || strcmp(part->declared.prim, to.prim->path) != 0)
            continue;
        found = true;
        if (is_held_fixed(built->assembly, part, attribute))
            return nx_fail(error, NX_INVALID,
                           "%s%s.%s: the prim's %s fixes it for the run; take that off, or use --set", flag,
                           to.prim->path, to.attribute, attribute->fixed_by);
        if (!nx_can_change(built->assembly, part, attribute))
            return fixed(flag, to, error);
        nx_slot slot = nx_attribute_slot(part, attribute);
        if (!nx_live_at(built, slot))
            NX_TRY(add_live(model, built, part, attribute, error));
        nx_live *live = nx_live_at(built, slot);
        if (to.short_path)
            live->short_path = to.short_path;
        NX_TRY(each ? each(built, part, live, context, error) : NX_OK);
    }
    if (found)
        return NX_OK;
    return nx_find_property(to.prim, to.attribute) ? fixed(flag, to, error)
                                                   : nx_unknown_property(model, flag, to.prim, to.attribute, error);
}

nx_status nx_check_live_values(const char *flag, const nx_live *live, const double *values, size_t count,
                               nx_error *error) {
    // A default outside the range, but for "no limit", asks the build to work the value out, and the build is over.
    nx_attribute strict = *live->attribute;
    strict.fallback[0] = strict.fallback[0] == INFINITY || (strict.fallback[0] == -INFINITY && strict.range == NX_ANY)
                             ? strict.fallback[0]
                             : NAN;
    for (size_t i = 0; i < count; i++)
        NX_TRY(nx_check_number(flag, live->prim, &strict, values[i], error));
    for (size_t i = 0; i < count && strcmp(strict.name, "physics:diagonalInertia") == 0; i += 3)
        if (!nx_is_possible_inertia(values + i))
            return nx_fail(error, NX_INVALID,
                           "%s%s: %g, %g, %g is impossible; keep each moment within the sum of the other two", flag,
                           live->path, values[i], values[i + 1], values[i + 2]);
    return NX_OK;
}
