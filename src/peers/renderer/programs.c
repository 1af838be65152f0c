// The peers `blender` and `custom_renderer`, which differ only in the program that they start.
#include "peers/renderer/renderer.h"

#include <nexus/install.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A child starts in its own folder, so a relative path is completed. Links stay, as a virtual environment needs.
static nx_status take_program(nx_outside_renderer *self, nx_context *context, nx_error *error) {
    nx_pin pin = context->pin;
    char here[NX_PATH_SIZE] = "";
    bool is_path = strchr(pin.ref, '/'), relative = is_path && *pin.ref != '/';
    const char *folder = !relative ? "" : pin.folder ? pin.folder : getcwd(here, sizeof here);
    int length =
        snprintf(self->program, sizeof self->program, "%s%s%s", folder ? folder : ".", relative ? "/" : "", pin.ref);
    if (length >= (int)sizeof self->program || (is_path && access(self->program, X_OK) != 0))
        return nx_fail(error, NX_NOT_FOUND, "%s: %s is no program that can be run; check its path and its permissions",
                       pin.source, self->program);
    return nx_check_rendered_sensors(self, context, error);
}

static nx_status find_custom(void *self, nx_context *context, nx_error *error) {
    if (!context->pin.ref)
        return nx_fail(error, NX_NOT_FOUND,
                       "%s: nothing names its program; set NEXUS_CUSTOM_RENDERER_REF, or write it in "
                       "nexus.custom_renderer.ref",
                       context->prim);
    return take_program(self, context, error);
}

static nx_status start_custom(void *instance, nx_context *context, nx_error *error) {
    nx_outside_renderer *self = instance;
    return nx_start_renderer(self, context, (const char *[]){self->program, NULL}, error);
}

static nx_status find_python(void *instance, nx_context *context, nx_error *error) {
    nx_outside_renderer *self = instance;
    if (context->pin.ref)
        return take_program(self, context, error);
    nx_install install;
    NX_TRY(nx_find_install(&install, error));
    if (!*install.python)
        return nx_fail(error, NX_NOT_FOUND, "%s: there is no Python; set NEXUS_BLENDER_REF to one that has bpy",
                       context->prim);
    nx_context pinned = *context;
    pinned.pin = (nx_pin){.ref = install.python, .source = "NEXUS_PYTHON"};
    return take_program(self, &pinned, error);
}

static nx_status start_blender(void *instance, nx_context *context, nx_error *error) {
    nx_outside_renderer *self = instance;
    char script[NX_PATH_SIZE + 32];
    (void)snprintf(script, sizeof script, "%s/renderers/__main__.py", context->package_dir);
    return nx_start_renderer(self, context, (const char *[]){self->program, "-I", "-u", script, NULL}, error);
}

#define AT(member) offsetof(nx_outside_renderer, member)

static const nx_attribute attributes[] = {
    {"nexus:sensors", NX_STRING_ARRAY, AT(sensor_names),
     .meaning = "The names or paths of the sensors that it serves; with none, every colour camera."},
    {"nexus:options", NX_STRING_ARRAY, AT(options), .meaning = "NAME=value for each of the renderer's own settings."},
    {"nexus:startTimeout", NX_DOUBLE, AT(start_timeout), NX_DEFAULT(300), NX_POSITIVE, .unit = "s",
     .meaning = "Of wall time, to connect and load the files."},
    {"nexus:frameTimeout", NX_DOUBLE, AT(frame_timeout), NX_DEFAULT(600), NX_POSITIVE, .unit = "s",
     .meaning = "Of wall time, for each frame."},
};

#define PEER(find, begin)                                                                                              \
    .clock = NX_ON_REQUEST, .check_pin = (find), .start = (begin), .alive = nx_renderer_alive, .stop = nx_stop_renderer
#define RENDERER(its_schema, its_name)                                                                                 \
    .schema = (its_schema), .name = (its_name), .applies_to = "Scope", .role = NX_ROLE_PEER,                           \
    .size = sizeof(nx_outside_renderer), NX_TABLE(attribute, attributes), .build = nx_build_renderer
#define BLENDER RENDERER("NexusBlenderRendererAPI", "blender")
#define CUSTOM RENDERER("NexusCustomRendererAPI", "custom_renderer")
#define FAKE_MEANING "A stand-in that speaks the render link and starts no process."

static const nx_peer fake = {PEER(nx_check_rendered_sensors, nx_start_fake_renderer)};
static const nx_component fake_blender = {BLENDER, .meaning = FAKE_MEANING, .peer = &fake};
static const nx_component fake_custom = {CUSTOM, .meaning = FAKE_MEANING, .peer = &fake};
static const nx_peer blender = {PEER(find_python, start_blender), .fake = &fake_blender};
static const nx_peer custom = {PEER(find_custom, start_custom), .fake = &fake_custom};

const nx_component nx_blender = {BLENDER, .meaning = "Blender's Cycles renders the colour cameras.", .peer = &blender};
const nx_component nx_custom_renderer = {
    CUSTOM, .meaning = "The program that its pin names renders, over the render link.", .peer = &custom};
