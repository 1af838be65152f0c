#include "launch/registry.h"

#include "physics/parts.h"

#include <string.h>

extern const nx_component nx_imu, nx_mag, nx_baro, nx_gps, nx_esc, nx_propeller, nx_motor;
extern const nx_component nx_ground_truth, nx_mission, nx_pid, nx_px4, nx_px4_sitl;

const nx_component *const nx_registry[] = {
    &nx_vehicle_part, &nx_body_part, &nx_propeller,  &nx_esc,          &nx_motor,   &nx_imu,
    &nx_mag,          &nx_baro,      &nx_gps,        &nx_ground_truth, &nx_mission, &nx_pid,
    &nx_px4,          &nx_px4_sitl,  &nx_scene_part, &nx_gravity_part,
};
const size_t nx_registry_count = NX_COUNT(nx_registry);

const nx_component *nx_find_schema(const char *schema) {
    for (size_t i = 0; i < nx_registry_count; i++)
        if (strcmp(nx_registry[i]->schema, schema) == 0)
            return nx_registry[i];
    return NULL;
}

bool nx_declares(const nx_prim *prim, const nx_component *component) {
    return nx_has_schema(prim, component->schema) || strcmp(prim->type, component->schema) == 0;
}

const nx_attribute *nx_declared_attribute(const nx_prim *prim, const char *name) {
    for (size_t i = 0; i < nx_registry_count; i++)
        for (size_t a = 0; a < nx_registry[i]->attribute_count && nx_declares(prim, nx_registry[i]); a++)
            if (strcmp(nx_registry[i]->attributes[a].name, name) == 0)
                return &nx_registry[i]->attributes[a];
    return NULL;
}

bool nx_is_connectable(const nx_port *port) {
    return (port->kind == NX_PORT_INPUT || port->kind == NX_PORT_LIST) && port->type->field_count;
}

bool nx_takes_connection(const nx_component *component, const char *signal) {
    for (const nx_port *port = component->ports; port < component->ports + component->port_count; port++)
        if (nx_is_connectable(port) && strcmp(port->name, signal) == 0)
            return true;
    return false;
}
