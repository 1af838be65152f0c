#include "launch/adding.h"
#include "launch/attributes.h"

#include <nexus/authored.h>

#include <string.h>

static bool writes(const nx_part *part, const char *signal) {
    const nx_port *port = nx_find_port(part->declared.component, signal);
    return port && port->kind == NX_PORT_OUTPUT;
}

// Null where the reader's prim has no connection for the signal.
static const char *connected_prim(const nx_builder *b, const char *reader, const char *signal) {
    const nx_prim *prim = nx_find_prim(&b->model->vehicle, reader);
    nx_declaration declared = {0};
    if (!prim || nx_read_connections(b->arena, prim, &declared, b->error) != NX_OK)
        return NULL;
    for (size_t i = 0; i < declared.connection_count; i++)
        if (strcmp(declared.connections[i].signal, signal) == 0)
            return declared.connections[i].targets[0];
    return NULL;
}

// The wiring's choice, made before the reader has ports: the connection's target, or else the one closest writer.
static const nx_part *find_part(const nx_build *build, const char *signal) {
    const nx_assembly *assembly = build->builder->built->assembly;
    const char *target = connected_prim(build->builder, build->prim, signal);
    const nx_part *found = NULL;
    int best = -1;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_declaration *declared = &part->declared;
        if (!writes(part, signal) || (target && strcmp(target, declared->prim) != 0))
            continue;
        bool same_site = build->rotor && declared->site && strcmp(build->rotor->prim, declared->site) == 0;
        int closeness = same_site ? 2 : declared->preferred;
        if (closeness >= best)
            found = closeness > best ? part : NULL, best = closeness;
    }
    return found;
}

nx_authored nx_authored_writer(const nx_build *build, const char *signal) {
    const nx_builder *b = build->builder;
    nx_authored writer = {.site.rotation = {0, 0, 0, 1}, .builder = b, .part = find_part(build, signal)};
    if (!writer.part)
        return writer;
    writer.prim = writer.part->declared.prim;
    writer.on_joint = writer.part->declared.limb != 0;
    // This cannot fail: it held when the sensor was added.
    if (writer.part->declared.component->role == NX_ROLE_SENSOR)
        (void)nx_airframe_site(&b->built->airframe, nx_find_prim(&b->model->vehicle, writer.prim), &writer.site,
                               b->error);
    return writer;
}

double nx_authored_number(const nx_authored *writer, const char *attribute, size_t axis, double otherwise) {
    const nx_attribute *found = writer->part ? nx_find_attribute(writer->part->declared.component, attribute) : NULL;
    if (!found || axis > 2)
        return otherwise;
    const void *home = nx_attribute_home(writer->builder->built->assembly, writer->part, found);
    switch (found->type) {
    case NX_FLOAT:
    case NX_FLOAT3:
        return nx_from_bits(((const nx_int *)home)[found->type == NX_FLOAT3 ? axis : 0]);
    case NX_DOUBLE:
    case NX_DOUBLE3:
        return ((const double *)home)[found->type == NX_DOUBLE3 ? axis : 0];
    case NX_INT:
    case NX_TOKEN:
        return *(const int *)home;
    case NX_BOOL:
        return *(const bool *)home;
    default:
        return otherwise;
    }
}
