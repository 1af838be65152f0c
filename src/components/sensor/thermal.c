// A thermal camera, for 8 to 14 um.
#include "framed.h"

static nx_status build_thermal_camera(void *instance, const nx_build *build) {
    const framed *self = instance;
    nx_frames_plan plan = plan_frames(self, build, "thermal_camera");
    if (plan.hottest <= plan.coldest && (plan.coldest != 0 || plan.hottest != 0))
        return nx_fail(build->error, NX_INVALID, "%s.nexus:hottest: %g is not above nexus:coldest, %g; raise it",
                       build->prim, plan.hottest, plan.coldest);
    if (plan.hottest > plan.coldest)
        plan.coldest += 273.15f, plan.hottest += 273.15f;
    plan.optics.thermal = plan.channels[NX_CHANNEL_KELVIN] = plan.channels[NX_CHANNEL_GREY] = true;
    NX_TRY(nx_read_camera_prim(build, self->width / 2, self->height / 2, &plan));
    return nx_add_frames(build, &plan);
}

static const nx_attribute attributes[] = {
    FRAMED_SIZE("nexus:width", width, 1280, 2, "Twice that of its image."),
    FRAMED_SIZE("nexus:height", height, 1024, 2, "Twice that of its image."),
    FRAMED_TIMING(24, "Frames"),
    {"nexus:coldest", NX_FLOAT, offsetof(framed_attributes, coldest), NX_DEFAULT(0), NX_BETWEEN, -273, 2000,
     .unit = "deg C", .meaning = "What is black in `grey`."},
    {"nexus:hottest", NX_FLOAT, offsetof(framed_attributes, hottest), NX_DEFAULT(0), NX_BETWEEN, -273, 2000,
     .unit = "deg C", .meaning = "What is white in `grey`. With both at 0, each image spans its own extremes."},
    FRAMED_SWITCH("nexus:radiance", channels[NX_CHANNEL_RADIANCE], 0, "It gives `radiance`, in W/(m^2 sr)."),
    CAMERA_SWITCHES,
};
static const nx_port ports[] = {FRAMED_PORTS("thermal_camera", nx_image_type)};
const nx_component nx_thermal_camera = {
    .schema = "NexusThermalCameraAPI",
    .name = "thermal_camera",
    .applies_to = "Camera",
    .meaning = "A thermal camera for 8 to 14 um, with the optics of its prim. It gives `kelvin`, and `grey` in 8 bits.",
    FRAMED_DESCRIPTOR,
    .build = build_thermal_camera,
};
