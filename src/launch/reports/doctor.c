#include <nexus/inspect.h>

#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "launch/catalog/catalog.h"
#include "launch/install.h"
#include "launch/pins.h"
#include "launch/registry/registry.h"

#include <nexus/child.h>

#include <stdio.h>

typedef struct visit {
    nx_arena arena;
    const char *catalog;
} visit;

typedef nx_status examination(visit *, char *text, size_t size, nx_error *error);

static nx_status examine_cpu(visit *state, char *text, size_t size, nx_error *error) {
    (void)state;
    return nx_describe_cpu(text, size, error);
}

static nx_status examine_gpu(visit *state, char *text, size_t size, nx_error *error) {
    const char *package_dir;
    NX_TRY(nx_package_dir(&state->arena, &package_dir, error));
    return nx_describe_gpu(package_dir, text, size, error);
}

static nx_status examine_px4(visit *state, char *text, size_t size, nx_error *error) {
    const char *catalog, *project_dir;
    const nx_component *px4 = nx_find_named(&nx_shipped, NX_ROLE_PEER, "px4_sitl");
    nx_pin pin;
    NX_TRY(nx_find_project_catalog(&state->arena, state->catalog, &catalog, &project_dir, error));
    NX_TRY(nx_find_pin(&state->arena, project_dir, px4->name, px4->peer->pin, &pin, error));
    return px4->peer->describe(pin, text, size, error);
}

static nx_status examine_containers(visit *state, char *text, size_t size, nx_error *error) {
    (void)state;
    nx_engine engine;
    NX_TRY(nx_container_engine(&engine, error));
    (void)snprintf(text, size, "%s %s%s, at %s", engine.name, engine.version, engine.rootless ? ", rootless" : "",
                   engine.address);
    return NX_OK;
}

void nx_doctor(const char *catalog, nx_finding findings[NX_FINDINGS]) {
    static const struct {
        const char *topic;
        examination *examine;
    } all[NX_FINDINGS] = {
        {"CPU", examine_cpu}, {"GPU", examine_gpu}, {"PX4", examine_px4}, {"containers", examine_containers}};
    visit state = {.catalog = catalog};
    for (int i = 0; i < NX_FINDINGS; i++) {
        nx_finding *finding = &findings[i];
        nx_error error;
        *finding = (nx_finding){.topic = all[i].topic};
        finding->present = all[i].examine(&state, finding->text, sizeof finding->text, &error) == NX_OK;
        if (!finding->present)
            (void)snprintf(finding->text, sizeof finding->text, "%s", error.message);
    }
    nx_arena_free(&state.arena);
}
