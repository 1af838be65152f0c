#include "launch/parts/adding.h"

#include "launch/attributes/attributes.h"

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
        .drag_area = built->vehicle.drag_area,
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

static nx_status put_first(const nx_builder *b, nx_connection first, nx_declaration *declared) {
    nx_connection *all = NX_NEW(b->arena, nx_connection, declared->connection_count + 1);
    if (!all)
        return nx_out_of_memory(b->error);
    all[0] = first;
    for (size_t i = 0; i < declared->connection_count; i++)
        all[i + 1] = declared->connections[i];
    declared->connections = all;
    declared->connection_count++;
    return NX_OK;
}

static nx_status check_required(const nx_builder *b, const nx_part *part, const nx_prim *prim) {
    const nx_component *component = part->declared.component;
    for (size_t i = 0; i < component->attribute_count; i++) {
        const nx_attribute *attribute = &component->attributes[i];
        const nx_property *property = nx_find_property(prim, attribute->name);
        if (attribute->required && (!property || !property->authored || property->kind == NX_VALUE_NONE))
            return nx_fail(b->error, NX_INVALID, "%s.%s: %s needs it; author it%s%s", prim->path, attribute->name,
                           component->schema, attribute->unit ? ", in " : "", attribute->unit ? attribute->unit : "");
    }
    return NX_OK;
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
    if (asked.connection.signal)
        NX_TRY(put_first(b, asked.connection, &declared));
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
    NX_TRY(asked.from_prim ? check_required(b, part, asked.prim) : NX_OK);
    return component->check ? component->check(part->instance.bytes, build.attributes, build.prim, b->error) : NX_OK;
}
