#include "launch/outside.h"

#include "core/listener.h"
#include "launch/catalog/catalog.h"
#include "launch/install.h"
#include "launch/pins.h"
#include "launch/registry/registry.h"

#include <nexus/scenario.h>

#include <stdlib.h>
#include <string.h>

static bool reaches_outside(const nx_part *part) {
    return part->declared.component->peer || part->declared.component->lifecycle;
}

static nx_status list_members(nx_run *run, nx_error *error) {
    const nx_assembly *assembly = run->built.assembly;
    nx_services *services = &run->outside.services;
    size_t count = 0;
    for (size_t i = 0; i < assembly->part_count; i++)
        count += reaches_outside(assembly->parts[i]);
    services->members = NX_NEW(&run->arena, nx_member, count);
    if (!services->members)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        nx_context context = {
            .prim = part->declared.prim, .name = part->declared.component->name, .services = services};
        if (reaches_outside(part))
            services->members[services->member_count++] = (nx_member){part, context, false};
    }
    return NX_OK;
}

// What every part's context holds alike.
static nx_status make_context(nx_run *run, const nx_launch *launch, nx_context *context, nx_error *error) {
    const char *clean = getenv("NEXUS_CLEAN");
    const char **files = NX_NEW(&run->arena, const char *, run->model.source_count);
    *context =
        (nx_context){.address = nx_arena_format(&run->arena, "%s", launch->listen ? launch->listen : "127.0.0.1"),
                     .clean = launch->clean || (clean && strcmp(clean, "1") == 0),
                     .rtf = run->pace.rtf,
                     .files = files,
                     .file_count = run->model.source_count,
                     .services = &run->outside.services};
    if (!files || !context->address)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < run->model.source_count; i++)
        files[i] = run->model.sources[i].path;
    NX_TRY(nx_cache_dir(&run->arena, &context->cache_dir, error));
    return nx_package_dir(&run->arena, &context->package_dir, error);
}

static nx_status check_pins(nx_run *run, const nx_launch *launch, nx_error *error) {
    const nx_registry *registry = run->model.registry;
    const char **names = NX_NEW(&run->arena, const char *, registry->count);
    if (!names)
        return nx_out_of_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < registry->count; i++)
        if (registry->rows[i]->peer)
            names[count++] = registry->rows[i]->name;
    const char *kit = nx_kit_pin_source(&run->arena, run->sources.project_dir, launch->pins);
    for (size_t i = 0; i < count; i++)
        kit = strcmp(names[i], "kit") == 0 ? NULL : kit;
    if (kit)
        nx_tell(run->outside.services.listener,
                "%s: the pin of kit is not used, since cameras need no Isaac Sim; docs/render-link.md tells how to "
                "bring an outside renderer",
                kit);
    NX_TRY(nx_check_launch_pins(launch->pins, names, count, error));
    return nx_check_pin_files(run->sources.project_dir, names, count, error);
}

static nx_status check_fakes(nx_services *services, nx_texts fakes, nx_error *error) {
    for (size_t i = 0; i < fakes.count; i++)
        if (!nx_has_peer(&(nx_context){.services = services}, fakes.items[i]))
            return nx_fail(
                error, NX_INVALID,
                "--fake %s: this run starts no such peer; drop the flag, or fly a vehicle and a controller that use it",
                fakes.items[i]);
    return NX_OK;
}

static nx_status fill_context(nx_run *run, const nx_launch *launch, nx_context context, nx_member *member,
                              nx_error *error) {
    context.prim = member->context.prim;
    context.name = member->context.name;
    member->context = context;
    if (!nx_peer_of(member))
        return NX_OK;
    for (const nx_member *other = run->outside.services.members; other < member; other++)
        if (nx_peer_of(other) && strcmp(other->context.name, context.name) == 0)
            return nx_fail(error, NX_INVALID, "%s: %s declares the peer %s too, and a run starts one; deactivate one",
                           context.prim, other->context.prim, context.name);
    nx_pin *pin = &member->context.pin;
    NX_TRY(nx_find_pin(&run->arena, run->sources.project_dir, context.name, NULL, pin, error));
    for (size_t i = run->sources.catalog_count; i > 0 && !pin->ref; i--)
        if (strcmp(run->sources.catalogs[i - 1].kind, "package") == 0)
            NX_TRY(nx_find_pin(&run->arena, run->sources.catalogs[i - 1].folder, context.name, NULL, pin, error));
    if (!pin->ref)
        NX_TRY(nx_find_pin(&run->arena, run->sources.project_dir, context.name, nx_peer_of(member)->pin, pin, error));
    return nx_take_launch_pin(&run->arena, launch->pins, context.name, pin, error);
}

static nx_status add_line(nx_run *run, nx_member *from, const nx_prim *prim, const nx_property *line, nx_error *error) {
    nx_services *services = &run->outside.services;
    for (nx_member *to = services->members; to < services->members + services->member_count; to++) {
        if (line->kind == NX_VALUE_TARGETS && line->count == 1 && to != from && nx_peer_of(to) &&
            strcmp(to->context.prim, line->texts[0]) == 0) {
            run->outside.lines[run->outside.line_count++] =
                (nx_line){{from, to}, {line->name + strlen(NX_SERIAL_PREFIX), prim->name}, NULL};
            return NX_OK;
        }
    }
    return nx_fail(error, NX_INVALID,
                   "%s.%s: a serial line needs one other peer that the run starts at its end; aim this rel at such a "
                   "peer's prim, or deactivate %s",
                   prim->path, line->name, prim->path);
}

static nx_status list_lines(nx_run *run, nx_error *error) {
    nx_services *services = &run->outside.services;
    size_t most = 0;
    for (size_t i = 0; i < run->model.vehicle.prim_count; i++)
        most += run->model.vehicle.prims[i]->property_count;
    run->outside.lines = NX_NEW(&run->arena, nx_line, most);
    if (!run->outside.lines)
        return nx_out_of_memory(error);
    for (nx_member *each = services->members; each < services->members + services->member_count; each++) {
        const nx_prim *prim = nx_find_prim(&run->model.vehicle, each->context.prim);
        for (size_t i = 0; i < prim->property_count && nx_peer_of(each); i++) {
            const nx_property *property = &prim->properties[i];
            if (property->count && strncmp(property->name, NX_SERIAL_PREFIX, strlen(NX_SERIAL_PREFIX)) == 0)
                NX_TRY(add_line(run, each, prim, property, error));
        }
    }
    return NX_OK;
}

nx_status nx_gather_outside(nx_run *run, const nx_launch *launch, nx_error *error) {
    nx_services *services = &run->outside.services;
    services->own_stores = launch->scenario != NULL;
    const char *nearest; // a catalog that a scenario names gives it assets, and no program to run
    if (launch->scenario && launch->catalog && launch->catalog == nx_scenario_launch(launch->scenario).catalog)
        NX_TRY(nx_find_project_catalog(&run->arena, NULL, &nearest, &run->sources.project_dir, error));
    NX_TRY(list_members(run, error));
    NX_TRY(check_pins(run, launch, error));
    NX_TRY(check_fakes(services, launch->fakes, error));
    if (!services->member_count)
        return NX_OK;
    nx_context context;
    NX_TRY(make_context(run, launch, &context, error));
    for (nx_member *each = services->members; each < services->members + services->member_count; each++) {
        const nx_component *component = each->part->declared.component;
        if (launch->worlds > 1 && (component->peer || component->talks_to))
            return nx_fail(error, NX_INVALID,
                           "--worlds %lld: %s (%s) flies one world; drop the flag, or add --controller pid",
                           (long long)launch->worlds, component->name, each->context.prim);
        NX_TRY(fill_context(run, launch, context, each, error));
    }
    return list_lines(run, error);
}
