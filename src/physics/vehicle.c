// What the vehicle's root prim says of the vehicle as a whole.
#include "physics/parts.h"

typedef struct vehicle {
    const nx_real *attributes;
    nx_real *crash_speed;
    int body_axes;
} vehicle;

NX_KERNEL(derive_vehicle, vehicle) { *self->crash_speed = *self->attributes; }

#if NX_HOST
enum { FORWARD_RIGHT_DOWN, FORWARD_LEFT_UP };
static const char *const body_axes[] = {[FORWARD_RIGHT_DOWN] = "FRD", [FORWARD_LEFT_UP] = "FLU", NULL};

bool nx_is_forward_left_up(const void *vehicle_instance) {
    return ((const vehicle *)vehicle_instance)->body_axes == FORWARD_LEFT_UP;
}

static const nx_attribute attributes[] = {
    {"nexus:bodyAxes", NX_TOKEN, offsetof(vehicle, body_axes), .choices = body_axes,
     .meaning = "How the file is modelled: forward-right-down, which looks upside down in a viewer, or "
                "forward-left-up. Samples, poses and controllers are forward-right-down either way."},
    {"nexus:crashSpeed", NX_FLOAT, 0, NX_DEFAULT(5), NX_POSITIVE, .unit = "m/s",
     .meaning = "Hitting anything faster than this is a crash."},
};
static const nx_port ports[] = {{NX_ATTRIBUTES(vehicle, attributes)},
                                {NX_OUTPUT(vehicle, crash_speed, nx_constant_type), .lifetime = NX_DERIVED}};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_vehicle, .phase = NX_DERIVE}};
const nx_component nx_vehicle_part = {
    .schema = "NexusVehicleAPI",
    .name = "vehicle",
    .applies_to = "Xformable",
    .meaning = "The vehicle as a whole. Its root prim has this schema, whether or not it lists it.",
    .role = NX_ROLE_SCENE,
    .size = sizeof(vehicle),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
};
#endif
