// The estimator that is never wrong.
#include <nexus/signals.h>

typedef struct ground_truth {
    const nx_pose_twist *pose;
    nx_pose_twist *estimate;
} ground_truth;

NX_KERNEL(hand_on, ground_truth) { *self->estimate = *self->pose; }

#if NX_HOST
static const nx_port ports[] = {{NX_INPUT(ground_truth, pose, nx_pose_twist_type)},
                                {NX_OUTPUT(ground_truth, estimate, nx_pose_twist_type)}};
static const nx_stage stages[] = {{.name = "estimate", .kernel = &hand_on}};
const nx_component nx_ground_truth = {
    .schema = "NexusGroundTruthAPI",
    .name = "ground_truth",
    .applies_to = "Scope",
    .meaning = "Hands on the true pose and twist of the base body, or of the body that its connection names. A "
               "vehicle whose controller needs an estimate, and which declares no estimator, gets one as Estimator.",
    .role = NX_ROLE_ESTIMATOR,
    .size = sizeof(ground_truth),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
};
#endif
