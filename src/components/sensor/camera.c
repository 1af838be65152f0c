// A colour camera, which also gives depth and labels.
#include "framed.h"

static nx_status build_camera(void *instance, const nx_build *build) {
    const framed *self = instance;
    if (!self->channels[NX_CHANNEL_COLOUR] && !self->channels[NX_CHANNEL_DEPTH] && !self->channels[NX_CHANNEL_LABEL])
        return nx_fail(build->error, NX_INVALID,
                       "%s: this camera gives nothing; set nexus:color, nexus:depth or nexus:labels to true",
                       build->prim);
    nx_frames_plan plan = plan_frames(self, build, "camera");
    NX_TRY(nx_read_camera_prim(build, self->width, self->height, &plan));
    return nx_add_frames(build, &plan);
}

static const nx_attribute attributes[] = {
    FRAMED_SIZE("nexus:width", width, 1280, 1, "Of its image, which spans the prim's horizontalAperture."),
    FRAMED_SIZE("nexus:height", height, 720, 1, "Of its image. Pixels are square."),
    FRAMED_TIMING(24, "Frames"),
    FRAMED_SWITCH("nexus:color", channels[NX_CHANNEL_COLOUR], 1, "It gives `pixels`, in sRGB."),
    CAMERA_SWITCHES,
    FRAMED_SWITCH("nexus:shadows", shadows, 1, "The sun casts shadows."),
};
static const nx_port ports[] = {FRAMED_PORTS("camera", nx_image_type)};
const nx_component nx_camera = {
    .schema = "NexusCameraAPI",
    .name = "camera",
    .applies_to = "Camera",
    .meaning = "A colour camera, with the optics of its prim. It looks along its -Z, and its +Y is up.",
    FRAMED_DESCRIPTOR,
    .build = build_camera,
};
