// The guidance that leaves the setpoint to whoever steps the run.
#include "fence.h"

typedef struct external_guidance {
    const nx_fence *fence;
    const nx_pose_twist *pose;
    nx_world *world;
    nx_vec3 *setpoint;
    float start[3];
} external_guidance;

NX_KERNEL(aim_at_the_start, external_guidance) {
    *self->setpoint = nx_vec(nx_lit(self->start[0]), nx_lit(self->start[1]), nx_lit(self->start[2]));
}

NX_KERNEL(fence_external, external_guidance) { nx_guard_fence(self->fence, self->pose, self->world); }

#if NX_HOST
#include <nexus/vehicle.h>

static nx_status note_the_start(void *instance, const nx_build *build) {
    external_guidance *self = instance;
    for (int axis = 0; axis < 3; axis++)
        self->start[axis] = (float)build->vehicle->start[axis];
    return nx_check_fence(build->attributes, build);
}

static const nx_attribute attributes[] = {NX_FENCE_ATTRIBUTES(0)};
static const nx_port ports[] = {{NX_ATTRIBUTES(external_guidance, fence)},
                                {NX_INPUT(external_guidance, pose, nx_pose_twist_type), .features = NX_FENCED},
                                {NX_WORLD(external_guidance, world), .features = NX_FENCED},
                                {NX_OUTPUT(external_guidance, setpoint, nx_position_type)}};
static const nx_stage stages[] = {{.name = "start", .kernel = &aim_at_the_start, .phase = NX_RESET},
                                  {.name = "fence", .kernel = &fence_external, .features = NX_FENCED}};
const nx_component nx_external_guidance = {
    .schema = "NexusExternalGuidanceAPI",
    .name = "external",
    .applies_to = "Scope",
    .meaning = "Holds the setpoint that a script writes between steps. It starts where the vehicle does.",
    .role = NX_ROLE_GUIDANCE,
    .size = sizeof(external_guidance),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = note_the_start,
};
#endif
