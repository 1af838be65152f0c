#include "peers/px4/program.h"

#include "peers/px4/describe.h"
#include "system/sha256.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OFFICIAL_IMAGE "px4io/px4-sitl:v1.18.0"
#define HOW_TO_GET_ONE                                                                                                 \
    "get PX4 in one of these ways:\n"                                                                                  \
    "  install its package: https://docs.px4.io/main/en/simulation/px4_sitl_prebuilt_packages\n"                       \
    "  build it with `make px4_sitl`, and set NEXUS_PX4_SITL_REF to that tree\n"                                       \
    "  start Docker or Podman, and set NEXUS_PX4_SITL_REF to an image such as px4io/px4-sitl:latest\n"                 \
    "or fly without it: add --controller pid"

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool holds(const char *folder, const char *name, int mode) {
    char path[PATH_MAX];
    return join(path, folder, name) && access(path, mode) == 0;
}

// `path` is a binary, perhaps behind links, a folder with bin and etc, or a source tree with a build.
static bool find_prefix(const char *path, char prefix[PATH_MAX]) {
    static const char *const places[] = {".", "build/px4_sitl_default", "build/px4_sitl_sih", "opt/px4", ".."};
    char real[PATH_MAX], place[PATH_MAX];
    if (!realpath(path, real))
        return false;
    if (!holds(real, ".", F_OK))
        *strrchr(real, '/') = '\0';
    for (size_t i = 0; i < NX_COUNT(places); i++)
        if (join(place, real, places[i]) && holds(place, "bin/px4", X_OK) && holds(place, "etc/init.d-posix/rcS", R_OK))
            return realpath(place, prefix) != NULL;
    return false;
}

static bool find_on_path(char prefix[PATH_MAX]) {
    char binary[PATH_MAX];
    for (const char *folder = getenv("PATH"); folder && *folder; folder += strspn(folder, ":")) {
        int length = (int)strcspn(folder, ":");
        if (snprintf(binary, sizeof binary, "%.*s/px4", length, folder) < PATH_MAX && find_prefix(binary, prefix))
            return true;
        folder += length;
    }
    return false;
}

static nx_status read_path(nx_pin pin, nx_px4_program *program, nx_error *error) {
    char path[PATH_MAX];
    const char *home = pin.ref[0] == '~' ? getenv("HOME") : NULL;
    (void)snprintf(path, sizeof path, "%s%s", home ? home : "", pin.ref + (home != NULL));
    if (find_prefix(path, program->prefix))
        return NX_OK;
    return nx_fail(error, NX_NOT_FOUND, "%s: %s %s; " HOW_TO_GET_ONE, pin.source, pin.ref,
                   access(path, F_OK) == 0 ? "holds no built PX4, which is bin/px4 beside etc/init.d-posix"
                                           : "does not exist");
}

static nx_status read_pin(nx_pin pin, nx_px4_program *program, nx_error *error) {
    if (!pin.ref && find_on_path(program->prefix))
        return NX_OK;
    if (pin.ref && (strchr("/~.", pin.ref[0]) || access(pin.ref, F_OK) == 0))
        return read_path(pin, program, error);
    const char *at = pin.ref ? strchr(pin.ref, '@') : NULL;
    if (at && !strchr(at, ':')) // an image's digest has one
        return nx_fail(error, NX_UNSUPPORTED, "%s: %s names PX4's source, and nexus compiles no PX4; " HOW_TO_GET_ONE,
                       pin.source, pin.ref);
    (void)snprintf(program->image, sizeof program->image, "%s", pin.ref ? pin.ref : OFFICIAL_IMAGE);
    nx_engine engine;
    if (nx_container_engine(&engine, NULL) == NX_OK)
        return NX_OK;
    if (pin.ref)
        return nx_fail(error, NX_NOT_FOUND,
                       "%s: %s is no path, and no container engine answers to run it as an image; " HOW_TO_GET_ONE,
                       pin.source, pin.ref);
    return nx_fail(error, NX_NOT_FOUND,
                   "px4_sitl: there is no px4 on the PATH, and no container engine to run its image; " HOW_TO_GET_ONE);
}

static nx_status pull(const nx_context *context, const nx_px4_program *program, nx_error *error) {
    nx_image image;
    nx_error why;
    nx_status status = nx_pull_image(context, program->image, &image, &why);
    if (status != NX_OK)
        return nx_fail(error, status, "%s; or " HOW_TO_GET_ONE, why.message);
    NX_TRY(nx_set_fact(context, "image", program->image, error));
    return image.id[0] ? nx_set_fact(context, "digest", image.digest, error) : NX_OK;
}

nx_status nx_find_px4(const nx_context *context, nx_px4_program *program, nx_error *error) {
    NX_TRY(read_pin(context->pin, program, error));
    if (program->image[0])
        return pull(context, program, error);
    char binary[PATH_MAX], hash[NX_SHA256_SIZE];
    NX_TRY(nx_sha256_file(join(binary, program->prefix, "bin/px4") ? binary : program->prefix, hash, error));
    NX_TRY(nx_set_fact(context, "binary", binary, error));
    return nx_set_fact(context, "sha256", hash, error);
}

nx_status nx_px4_describe(nx_pin pin, char *line, size_t size, nx_error *error) {
    nx_px4_program program = {0};
    nx_image image;
    NX_TRY(read_pin(pin, &program, error));
    if (program.image[0])
        (void)snprintf(line, size, "the image %s (%s), %s", program.image, pin.ref ? pin.source : "the default",
                       nx_inspect_image(program.image, &image, NULL) == NX_OK ? "pulled" : "to be pulled on first use");
    else
        (void)snprintf(line, size, "%s/bin/px4 (%s)", program.prefix, pin.ref ? pin.source : "on the PATH");
    return NX_OK;
}
