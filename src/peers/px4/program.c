#include "peers/px4/program.h"

#include "system/sha256.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OFFICIAL_IMAGE "px4io/px4-sitl:v1.18.0-rc1"
#define HOW_TO_GET_ONE                                                                                                 \
    "get PX4 in one of these ways:\n"                                                                                  \
    "  install its package: https://docs.px4.io/main/en/simulation/px4_sitl_prebuilt_packages\n"                       \
    "  build it with `make px4_sitl`, and set NEXUS_PX4_SITL_REF to that tree\n"                                       \
    "  start Docker or Podman, and set NEXUS_PX4_SITL_REF to an image such as " OFFICIAL_IMAGE "\n"                    \
    "  or fly without it: add --controller pid"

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

// Whether `path` is a folder, or else the binary that the prefix would run.
static bool is_what_runs(const char *path, const char *prefix) {
    char binary[PATH_MAX];
    struct stat named, run;
    return stat(path, &named) == 0 && join(binary, prefix, "bin/px4") && stat(binary, &run) == 0 &&
           (S_ISDIR(named.st_mode) || (named.st_dev == run.st_dev && named.st_ino == run.st_ino));
}

static bool find_on_path(char prefix[PATH_MAX]) {
    char binary[PATH_MAX];
    for (const char *folder = getenv("PATH"); folder && *folder; folder += strspn(folder, ":")) {
        int length = (int)strcspn(folder, ":");
        if (snprintf(binary, sizeof binary, "%.*s/px4", length, folder) < PATH_MAX && find_prefix(binary, prefix) &&
            is_what_runs(binary, prefix))
            return true;
        folder += length;
    }
    return false;
}

static nx_status read_path(nx_pin pin, const char *path, nx_px4_program *program, nx_error *error) {
    if (!find_prefix(path, program->prefix))
        return nx_fail(error, NX_NOT_FOUND, "%s: %s %s; " HOW_TO_GET_ONE, pin.source, path,
                       access(path, F_OK) == 0 ? "holds no built PX4, which is bin/px4 beside etc/init.d-posix"
                                               : "does not exist");
    if (is_what_runs(path, program->prefix))
        return NX_OK;
    return nx_fail(error, NX_INVALID,
                   "%s: %s is not %s/bin/px4, the only binary there that a run starts; rename it, or pin that one",
                   pin.source, path, program->prefix);
}

// A colon before the last slash is a registry's port. A digest has one after it, as a tag does.
static bool has_tag(const char *image) {
    const char *slash = strrchr(image, '/');
    return strchr(slash ? slash : image, ':') != NULL;
}

static nx_status check_engine(nx_pin pin, nx_error *error) {
    nx_engine engine;
    bool answers = nx_container_engine(&engine, NULL) == NX_OK;
    if (!answers && pin.ref)
        return nx_fail(error, NX_NOT_FOUND,
                       "%s: %s is no path, and no container engine answers to run it as an image; " HOW_TO_GET_ONE,
                       pin.source, pin.ref);
    if (!answers)
        return nx_fail(
            error, NX_NOT_FOUND,
            "px4_sitl: there is no px4 on the PATH, and no container engine to run its image; " HOW_TO_GET_ONE);
    if (!engine.desktop && strncmp(engine.address, "tcp://", 6) != 0)
        return NX_OK;
    return nx_fail(error, NX_UNSUPPORTED,
                   "%s: %s cannot share this machine's loopback and pseudo-terminals with PX4; set DOCKER_HOST to the "
                   "unix:// socket of Docker Engine or Podman on this machine, or " HOW_TO_GET_ONE,
                   engine.address, engine.desktop ? "Docker Desktop" : "a remote engine");
}

// PX4's container gets the host's network, so a mistyped path must never be pulled.
static nx_status read_image(nx_pin pin, nx_px4_program *program, nx_error *error) {
    (void)snprintf(program->image, sizeof program->image, "%s", pin.ref ? pin.ref : OFFICIAL_IMAGE);
    if (!pin.ref)
        return check_engine(pin, error);
    const char *at = strchr(pin.ref, '@');
    if (at && !strchr(at, ':')) // an image's digest has one
        return nx_fail(error, NX_UNSUPPORTED, "%s: %s names PX4's source, and nexus compiles no PX4; " HOW_TO_GET_ONE,
                       pin.source, pin.ref);
    nx_image image;
    if (has_tag(pin.ref) || nx_inspect_image(pin.ref, &image, NULL) == NX_OK)
        return check_engine(pin, error);
    return nx_fail(error, NX_NOT_FOUND,
                   "%s: %s does not exist in %s, and only an image with a :tag or @sha256: is pulled; correct it, "
                   "or " HOW_TO_GET_ONE,
                   pin.source, pin.ref, pin.folder ? pin.folder : "the working directory");
}

static nx_status read_pin(nx_pin pin, nx_px4_program *program, nx_error *error) {
    if (!pin.ref)
        return find_on_path(program->prefix) ? NX_OK : read_image(pin, program, error);
    char joined[PATH_MAX];
    const char *path = pin.ref[0] != '/' && pin.folder && join(joined, pin.folder, pin.ref) ? joined : pin.ref;
    bool is_path = strchr("/.", pin.ref[0]) || access(path, F_OK) == 0;
    return is_path ? read_path(pin, path, program, error) : read_image(pin, program, error);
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

nx_status nx_describe_px4(nx_pin pin, char *line, size_t size, nx_error *error) {
    nx_px4_program program = {0};
    nx_image image;
    NX_TRY(read_pin(pin, &program, error));
    const char *source = pin.ref ? pin.source : "the default";
    if (program.image[0] && nx_inspect_image(program.image, &image, NULL) != NX_OK)
        return nx_fail(error, NX_NOT_FOUND, "the image %s (%s) is not on this machine; a run will try to pull it",
                       program.image, source);
    if (program.image[0])
        (void)snprintf(line, size, "the image %s (%s)", program.image, source);
    else
        (void)snprintf(line, size, "%s/bin/px4 (%s)", program.prefix, pin.ref ? pin.source : "on the PATH");
    return NX_OK;
}
