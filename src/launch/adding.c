#include "launch/adding.h"

#include "launch/attributes.h"

static nx_status make_key(const nx_builder *b, nx_wanted_part asked, const char **key) {
    const char *name = asked.key_name ? asked.key_name : asked.prim->name;
    char *made = nx_arena_format(b->arena, "%s/%s", asked.key_folder, name + (name[0] == '/'));
    if (!made)
        return nx_out_of_memory(b->error);
    for (char *letter = made; *letter && asked.component->role == NX_ROLE_SENSOR; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter = (char)(*letter - 'A' + 'a');
    *key = made;
    return NX_OK;
}

nx_build nx_build_of(const nx_builder *b, nx_wanted_part asked) {
    nx_built *built = b->built;
    const nx_body *first_rotor = asked.body ? built->airframe.bodies + nx_first_rotor(&built->airframe) : NULL;
    double tick = (double)built->assembly->tick_ns / 1e9;
    return (nx_build){
        .prim = asked.prim->path,
        .tick_ns = built->assembly->tick_ns,
        .max_steps = b->launch->max_steps,
        .tick = tick,
        .substep = tick / built->assembly->substeps,
        .vehicle = &built->vehicle,
        .scene = &built->scene,
        .site = asked.mount,
        .rotor = asked.body && asked.body->is_rotor ? &built->vehicle.rotors[asked.body - first_rotor] : NULL,
        .error = b->error,
        .builder = b,
    };
}

// A declared component, such as a battery, serves the whole vehicle wherever it sits.
static bool is_fixed_part(const nx_component *component) {
    return component->role < NX_ROLE_COMMAND || component->role == NX_ROLE_STEP || component->role == NX_ROLE_STATE;
}

nx_status nx_add_wanted(const nx_builder *b, nx_wanted_part asked, const nx_part **added) {
    nx_built *built = b->built;
    nx_assembly *assembly = built->assembly;
    size_t body = asked.body ? (size_t)(asked.body - built->airframe.bodies) : 0;
    nx_declaration declared = {.component = asked.component,
                               .prim = asked.prim->path,
                               .site = asked.body ? asked.body->prim->path : NULL,
                               .preferred = asked.body && body == 0,
                               .limb = asked.body ? asked.body->limb : nx_limb_of(&built->airframe, asked.prim),
                               .of_limb = is_fixed_part(asked.component) && !asked.whole_vehicle};
    if (asked.made_from) {
        declared.made = (void *)asked.context;
        declared.origin = asked.origin;
        declared.values = asked.made_from->values;
        declared.value_count = asked.made_from->value_count;
    }
    if (asked.key_folder)
        NX_TRY(make_key(b, asked, &declared.key));
    if (asked.from_prim)
        NX_TRY(nx_read_connections(b->arena, asked.prim, &declared, b->error));
    nx_part *part;
    NX_TRY(nx_add_part(assembly, declared, &part, b->error));
    if (asked.from_prim)
        NX_TRY(nx_read_attributes(assembly, part, asked.prim, b->error));
    if (built->amend)
        built->amend(built, part);
    if (added)
        *added = part;
    nx_build build = nx_build_of(b, asked);
    build.context = asked.context ? asked.context : asked.body;
    build.attributes = assembly->area + part->attributes.first;
    build.part = part;
    const nx_component *component = asked.component;
    NX_TRY(component->build ? component->build(part->instance.bytes, &build) : NX_OK);
    return component->check ? component->check(part->instance.bytes, build.attributes, build.prim, b->error) : NX_OK;
}
