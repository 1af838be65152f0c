// The optics of a Camera prim: USD's own, and the lens distortion of Isaac Sim's schemas.
#include "framed.h"

#include <stdio.h>
#include <string.h>

#define DISTORTION "omni:lensdistortion:"

typedef struct lens_model {
    const char *name, *schema;
    nx_lens_model model;
    const char *coefficients[12]; // in the order of nx_lens
} lens_model;

static const lens_model MODELS[] = {
    {"opencvPinhole",
     "OmniLensDistortionOpenCvPinholeAPI",
     NX_LENS_PINHOLE,
     {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4"}},
    {"opencvFisheye", "OmniLensDistortionOpenCvFisheyeAPI", NX_LENS_FISHEYE, {"k1", "k2", "k3", "k4"}},
};
static const char *const INTRINSICS[] = {"fx", "fy", "cx", "cy", "imageSize"};

// What follows `start` in `text`, or null.
static const char *after(const char *text, const char *start) {
    return text && strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

// ---- USD's ----

#define USE_OPENCV ", and give the lens in " DISTORTION "opencvPinhole:* or opencvFisheye:*"

static nx_status refuse_unless(const nx_build *build, const char *name, const char *plain, const char *more) {
    const char *text = plain;
    NX_TRY(nx_own_text(build, name, &text));
    return strcmp(text, plain) == 0
               ? NX_OK
               : nx_fail(build->error, NX_UNSUPPORTED, "%s.%s: \"%s\" is not simulated; set it to \"%s\"%s",
                         build->prim, name, text, plain, more);
}

static nx_status refuse_the_unsimulated(const nx_build *build) {
    static const char *const zeros[][2] = {{"fStop", "depth of field"},
                                           {"shutter:open", "motion blur"},
                                           {"shutter:close", "motion blur"},
                                           {"exposure", "an exposure"},
                                           {"clippingPlanes", "a clipping plane"}};
    for (size_t i = 0; i < NX_COUNT(zeros); i++)
        NX_TRY(refuse_unless_zero(build, zeros[i][0], zeros[i][1]));
    NX_TRY(refuse_unless(build, "projection", "perspective", ""));
    return refuse_unless(build, "cameraProjectionType", "pinhole", USE_OPENCV);
}

static nx_status read_positive(const nx_build *build, const char *name, size_t count, double *numbers) {
    NX_TRY(nx_own_numbers(build, name, count, numbers));
    for (size_t i = 0; i < count; i++)
        if (!(numbers[i] > 0))
            return nx_fail(build->error, NX_INVALID, "%s.%s: %g is out of range; give a number above 0", build->prim,
                           name, numbers[i]);
    return NX_OK;
}

// The lengths share one unit, so only their ratios count. An offset moves the window, and the axis the other way.
static nx_status read_usd_lens(const nx_build *build, nx_lens *lens) {
    if (refuse_unless_zero(build, "physicalDistortionCoefficients", "") != NX_OK)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s.physicalDistortionCoefficients: they are not read; remove them" USE_OPENCV, build->prim);
    double focal = 0, aperture = 0, right = 0, up = 0;
    NX_TRY(read_positive(build, "focalLength", 1, &focal));
    NX_TRY(read_positive(build, "horizontalAperture", 1, &aperture));
    NX_TRY(nx_own_numbers(build, "horizontalApertureOffset", 1, &right));
    NX_TRY(nx_own_numbers(build, "verticalApertureOffset", 1, &up));
    double pixels = lens->width / aperture;
    lens->fx = lens->fy = focal * pixels;
    lens->cx = (lens->width - 1) / 2.0 - right * pixels;
    lens->cy = (lens->height - 1) / 2.0 + up * pixels;
    return NX_OK;
}

static nx_status read_clipping(const nx_build *build, nx_optics *optics) {
    double range[2] = {0};
    NX_TRY(nx_own_numbers(build, "clippingRange", 2, range));
    if (range[0] < 0 || range[1] <= range[0])
        return nx_fail(
            build->error, NX_INVALID,
            "%s.clippingRange: (%g, %g) holds nothing; give a near distance of 0 or more, then a farther one",
            build->prim, range[0], range[1]);
    optics->near = range[0] * nx_metres_per_unit(build);
    optics->far = range[1] * nx_metres_per_unit(build);
    return NX_OK;
}

// ---- Isaac Sim's ----

// Where the prim names no model, that of its schema or its attributes; one that is unknown goes by their name.
static const char *implied_model(const nx_build *build) {
    nx_texts schemas = nx_own_schemas(build);
    for (size_t i = 0; i < schemas.count; i++) {
        for (size_t m = 0; m < NX_COUNT(MODELS); m++)
            if (strcmp(schemas.items[i], MODELS[m].schema) == 0)
                return MODELS[m].name;
        if (after(schemas.items[i], "OmniLensDistortion"))
            return schemas.items[i];
    }
    for (size_t i = 0; nx_own_property(build, i); i++) {
        const char *name = nx_own_value(build, nx_own_property(build, i)).name;
        for (size_t m = 0; m < NX_COUNT(MODELS); m++)
            if (after(after(name, DISTORTION), MODELS[m].name))
                return MODELS[m].name;
        if (after(name, DISTORTION))
            return name;
    }
    return "pinhole";
}

static bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count && names[i]; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static nx_status check_names(const nx_build *build, const lens_model *model) {
    for (size_t i = 0; nx_own_property(build, i); i++) {
        const char *name = nx_own_value(build, nx_own_property(build, i)).name;
        const char *own = after(after(after(name, DISTORTION), model->name), ":");
        if (own && !is_among(own, INTRINSICS, NX_COUNT(INTRINSICS)) &&
            !is_among(own, model->coefficients, NX_COUNT(model->coefficients)))
            return nx_fail(build->error, NX_INVALID, "%s.%s: %s has no such attribute; correct it, or remove it",
                           build->prim, name, model->schema);
    }
    return NX_OK;
}

// The calibration is of an image of imageSize, which is stretched to the camera's.
static nx_status read_calibration(const nx_build *build, const lens_model *model, nx_lens *lens) {
    NX_TRY(check_names(build, model));
    char name[64];
    double values[6] = {0}, *size = &values[4];
    for (size_t i = 0; i < NX_COUNT(INTRINSICS); i++) {
        (void)snprintf(name, sizeof name, DISTORTION "%s:%s", model->name, INTRINSICS[i]);
        if (!nx_own_value(build, name).name)
            return nx_fail(build->error, NX_INVALID, "%s.%s: the lens needs it; author it, in pixels", build->prim,
                           name);
        NX_TRY((*INTRINSICS[i] == 'c' ? nx_own_numbers : read_positive)(build, name, &values[i] == size ? 2 : 1,
                                                                        &values[i]));
    }
    double across = lens->width / size[0], down = lens->height / size[1];
    *lens = (nx_lens){model->model,
                      lens->width,
                      lens->height,
                      values[0] * across,
                      values[1] * down,
                      (values[2] + 0.5) * across - 0.5,
                      (values[3] + 0.5) * down - 0.5,
                      {0}};
    for (size_t i = 0; i < NX_COUNT(model->coefficients) && model->coefficients[i]; i++) {
        (void)snprintf(name, sizeof name, DISTORTION "%s:%s", model->name, model->coefficients[i]);
        NX_TRY(nx_own_numbers(build, name, 1, &lens->distortion[i]));
    }
    return NX_OK;
}

static nx_status read_lens(const nx_build *build, nx_lens *lens) {
    const char *name = implied_model(build);
    NX_TRY(nx_own_text(build, DISTORTION "model", &name));
    if (strcmp(name, "pinhole") == 0)
        return read_usd_lens(build, lens);
    for (size_t m = 0; m < NX_COUNT(MODELS); m++)
        if (strcmp(name, MODELS[m].name) == 0)
            return read_calibration(build, &MODELS[m], lens);
    return nx_fail(build->error, NX_UNSUPPORTED,
                   "%s: the lens of %s is not simulated; set " DISTORTION "model to \"pinhole\", \"opencvPinhole\" or "
                   "\"opencvFisheye\"",
                   build->prim, name);
}

nx_status nx_read_camera_prim(const nx_build *build, int width, int height, nx_frames_plan *plan) {
    NX_TRY(refuse_the_unsimulated(build));
    memcpy(plan->turn, (double[]){1, 0, 0, 0}, sizeof plan->turn); // a lens's y is down, and its z forward
    plan->optics.lens = (nx_lens){.width = width, .height = height};
    NX_TRY(read_lens(build, &plan->optics.lens));
    return read_clipping(build, &plan->optics);
}
