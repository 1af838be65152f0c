// PX4's schemas, so that a vehicle that declares it can be read, and flown by another controller.
#include <nexus/component.h>

typedef struct px4_sitl {
    const char *airframe;
} px4_sitl;

static nx_status refuse(void *self, const nx_build *build) {
    (void)self;
    return nx_fail(build->error, NX_UNSUPPORTED,
                   "%s: this version cannot fly PX4; add --controller pid, or play motor commands with --controls",
                   build->prim);
}

const nx_component nx_px4 = {
    .schema = "NexusPx4API_1",
    .name = "px4",
    .applies_to = "Scope",
    .meaning = "PX4 as the controller. This version reads it, and flies only a replacement.",
    .talks_to = "px4_sitl",
    .role = NX_ROLE_CONTROLLER,
    .build = refuse,
};

static const nx_attribute attributes[] = {
    {"nexus:airframe", NX_STRING, offsetof(px4_sitl, airframe), .meaning = "The airframe that PX4 boots."}};
const nx_component nx_px4_sitl = {
    .schema = "NexusPx4SitlAPI",
    .name = "px4_sitl",
    .applies_to = "Scope",
    .meaning = "The PX4 process. It is dropped with the controller that talks to it.",
    .role = NX_ROLE_SCENE,
    .size = sizeof(px4_sitl),
    NX_TABLE(attribute, attributes),
};
