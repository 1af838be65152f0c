// The controller that leaves the controls to whoever steps the run.
#include <nexus/component.h>

#if NX_HOST
#include <nexus/vehicle.h>

typedef struct external_controller {
    nx_real *controls;
    size_t channels;
} external_controller;

static nx_status count_channels(void *instance, const nx_build *build) {
    external_controller *self = instance;
    self->channels = build->vehicle->channels;
    return NX_OK;
}

static const nx_port ports[] = {
    {NX_OUTPUT(external_controller, controls, nx_real_type), .count = NX_MEMBER(external_controller, channels)}};
const nx_component nx_external_controller = {
    .schema = "NexusExternalControllerAPI",
    .name = "external",
    .applies_to = "Scope",
    .meaning = "Holds the controls that a script writes between steps. They start at zero.",
    .role = NX_ROLE_CONTROLLER,
    .size = sizeof(external_controller),
    NX_TABLE(port, ports),
    .build = count_channels,
};
#endif
