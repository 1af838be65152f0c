// --randomise: variations about the authored values, for any vehicle.
#include "core/seeds.h"
#include "launch/attributes/own_attributes.h"
#include "launch/parts/task_parts.h"

#include <math.h>
#include <string.h>

typedef struct spread {
    double share;
    const nx_part *first; // whose stream every part draws from, so that they rise and fall together
} spread;

static nx_status add_draws(nx_built *built, const nx_part *part, nx_live *live, const void *context, nx_error *error) {
    const spread *by = context;
    nx_assembly *assembly = built->assembly;
    if (live->by_hand.count)
        return NX_OK;
    NX_TRY(nx_add_slots(assembly, part, sizeof(nx_int), NX_SLOT_KEPT, &live->by_hand, error));
    for (nx_slot i = 0; i < (live->attribute->type == NX_FLOAT3 ? 3 : 1); i++) {
        double authored = nx_from_bits((nx_int)assembly->area[live->first + i]);
        live->ends[0][i] = (float)(authored * (1 - by->share));
        live->ends[1][i] = (float)(authored * (1 + by->share));
        nx_draw draw = {
            .slot = live->first + i, .low = live->ends[0][i], .high = live->ends[1][i], .by_hand = live->by_hand};
        NX_TRY(nx_add_variation(assembly, by->first, live->attribute, draw, error));
    }
    return NX_OK;
}

static bool is_rotor(const nx_airframe *airframe, const char *prim) {
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++)
        if (strcmp(airframe->bodies[i].prim->path, prim) == 0)
            return true;
    return false;
}

static nx_status randomise_all(nx_model *model, nx_built *built, const char *name, bool with_rotors, double share,
                               nx_error *error) {
    spread by = {share, NULL};
    for (size_t i = 0; i < built->assembly->part_count; i++) {
        const nx_part *part = built->assembly->parts[i];
        if (!nx_find_attribute(part->declared.component, name) ||
            (!with_rotors && is_rotor(&built->airframe, part->declared.prim)))
            continue;
        by.first = by.first ? by.first : part;
        nx_assignment to = {.prim = nx_find_prim(&model->vehicle, part->declared.prim), .attribute = name};
        NX_TRY(nx_give_to_each_world(model, built, "--randomise: ", to, add_draws, &by, error));
    }
    if (by.first)
        return NX_OK;
    return nx_fail(error, NX_UNSUPPORTED, "--randomise: no part of %s has a %s; name what should differ with --vary",
                   built->vehicle.prim, name);
}

nx_status nx_randomise(nx_model *model, nx_built *built, double share, nx_error *error) {
    if (share == 0)
        return NX_OK;
    if (!(share > 0 && share <= 0.9))
        return nx_fail(error, NX_INVALID,
                       "--randomise %g: that is out of range; give a share from 0 to 0.9, such as 0.2", share);
    NX_TRY(randomise_all(model, built, "physics:mass", true, share, error));
    NX_TRY(randomise_all(model, built, "physics:diagonalInertia", false, share, error));
    return randomise_all(model, built, "nexus:ct", true, share, error);
}
