#include "core/wiring.h"
#include "launch/attributes/attributes.h"
#include "launch/parts/adding.h"

#include <nexus/authored.h>

static const nx_part *find_part(const nx_build *build, const char *signal, nx_port_kind kind, size_t index) {
    static const nx_type any = {.field_count = 1};
    const nx_port *own = build->part ? nx_find_port(build->part->declared.component, signal) : NULL;
    nx_port port = {kind, signal, .type = own && own->type ? own->type : &any};
    return build->part ? nx_chosen_writer(build->builder->built->assembly, build->part, &port, index) : NULL;
}

static nx_authored describe(const nx_builder *b, const nx_part *part) {
    nx_authored writer = {.site.rotation = {0, 0, 0, 1}, .builder = b, .part = part};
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

nx_authored nx_authored_writer(const nx_build *build, const char *signal) {
    bool ambiguous = find_part(build, signal, NX_PORT_INPUT, 1) != NULL;
    return describe(build->builder, ambiguous ? NULL : find_part(build, signal, NX_PORT_INPUT, 0));
}

nx_authored nx_authored_entry(const nx_build *build, const char *signal, size_t index) {
    return describe(build->builder, find_part(build, signal, NX_PORT_LIST, index));
}

nx_status nx_check_on_base(const nx_build *build, const nx_authored *sensor, const char *signal) {
    if (!sensor->on_joint)
        return NX_OK;
    return nx_fail(build->error, NX_UNSUPPORTED,
                   "%s: its %s reads %s, which moves against the base; fix that to the base, or aim "
                   "`rel nexus:inputs:%s` at a sensor that is",
                   build->prim, build->part->declared.component->name, sensor->prim, signal);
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
