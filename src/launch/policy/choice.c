#include "launch/policy/choice.h"

#include "components/controller/policy.h"
#include "core/listener.h"
#include "launch/cite.h"
#include "launch/install.h"
#include "launch/parts/task_parts.h"
#include "launch/policy/policy_file.h"
#include "launch/policy/tensor_file.h"
#include "model/geometry.h"
#include "model/prim_values.h"
#include "system/file.h"

#include <nexus/catalog.h>
#include <nexus/maker.h>
#include <nexus/train.h>

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { MOST_NETWORK_BYTES = 1 << 28 };

static nx_status find_bundled(const nx_builder *b, const char **path) {
    const char *package;
    NX_TRY(nx_package_dir(b->arena, &package, b->error));
    const nx_prim *root = b->model->vehicle.root;
    if (!(*path = nx_arena_format(b->arena, "%s/assets/policies/%s.safetensors", package, root->name)))
        return nx_out_of_memory(b->error);
    if (access(*path, F_OK) == 0)
        return NX_OK;
    return nx_fail(b->error, NX_NOT_FOUND,
                   "--policy: is missing, and none is bundled for %s; make one with `nexus train --task goto -o F`, "
                   "and give --policy F",
                   root->path);
}

// A root prim's name chose it, and any vehicle can have that.
static nx_status check_bundled(const nx_builder *b, const nx_policy_choice *choice) {
    const nx_vehicle *vehicle = &b->built->vehicle;
    const char *origin = choice->policy.origin ? choice->policy.origin : "";
    double mass = 0;
    int rotors = 0;
    (void)json_unpack(nx_parse_object(b->arena, origin, strlen(origin)), "{s:{s:F, s:i}}", "vehicle", "mass", &mass,
                      "rotors", &rotors);
    if (fabs(vehicle->mass - mass) <= NX_TRAINING_RANDOMISE * mass && vehicle->rotor_count == (size_t)rotors)
        return NX_OK;
    return nx_fail(
        b->error, NX_INVALID,
        "--policy: is missing, and the bundled one is for %.3g kg on %d rotors, where %s has %.3g kg on %zu; "
        "make one with `nexus train --task goto -o F`, and give --policy F",
        mass, rotors, vehicle->prim, vehicle->mass, vehicle->rotor_count);
}

static nx_status find_path(const nx_builder *b, const nx_prim *prim, const char **path, bool *bundled) {
    if (b->launch->policy)
        return (*path = nx_arena_format(b->arena, "%s", b->launch->policy)) ? NX_OK : nx_out_of_memory(b->error);
    *path = nx_prim_text(prim, NX_POLICY_ATTRIBUTE, "");
    *bundled = !**path;
    NX_TRY(*bundled ? find_bundled(b, path) : NX_OK);
    return nx_cite_file(b->arena, b->model, "policy", *path, b->error);
}

// By its content. TorchScript is a zip archive, and an ONNX model starts with its first field.
static nx_status find_format(const char *path, nx_policy_format *format, nx_error *error) {
    int file;
    size_t size;
    char start[16] = {0};
    NX_TRY(nx_open_file(path, &file, &size, error));
    ssize_t count = read(file, start, sizeof start);
    close(file);
    if (size > MOST_NETWORK_BYTES)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: it has %zu bytes, and a policy may have %d; check that it is the right file", path, size,
                       MOST_NETWORK_BYTES);
    if (count > 0 && nx_is_tensor_file(start, (size_t)count))
        *format = NX_SAFETENSORS;
    else if (memcmp(start, "PK\3\4", 4) == 0)
        *format = NX_TORCHSCRIPT;
    else if (*start == '\x08')
        *format = NX_ONNX;
    else
        return nx_fail(error, NX_INVALID,
                       "%s: it is not safetensors, ONNX or TorchScript; give a policy in one of those", path);
    return NX_OK;
}

nx_status nx_check_policy_file(const char *path, nx_policy_format *format, nx_error *error) {
    NX_TRY(find_format(path, format, error));
    nx_arena arena = {0};
    nx_status status = *format == NX_SAFETENSORS ? nx_read_policy(&arena, path, &(nx_policy){0}, error) : NX_OK;
    nx_arena_free(&arena);
    return status;
}

// Of the inertia, on the body's own axes.
static void find_diagonal(const nx_mass *mass, double diagonal[3]) {
    for (int k = 0; k < 3; k++) {
        nx_dvec axis = nx_dquat_rotate(nx_dquat_load(mass->principal_axes), (nx_dvec){k == 0, k == 1, k == 2});
        diagonal[0] += mass->moments[k] * axis.x * axis.x;
        diagonal[1] += mass->moments[k] * axis.y * axis.y;
        diagonal[2] += mass->moments[k] * axis.z * axis.z;
    }
}

// A network that states none has those of the run's task or of nexus-rl, whichever its sizes fit.
static nx_status infer_conventions(const nx_builder *b, nx_wanted_part *asked, nx_policy_choice *choice) {
    const nx_network *network = &choice->network;
    nx_conventions *found = &choice->policy.conventions;
    bool has_task = nx_conventions_of_built(b->built, found);
    if (has_task && network->inputs == found->observations && network->outputs == found->actions)
        return NX_OK;
    if (network->inputs != nx_rl_conventions.observations || network->outputs != nx_rl_conventions.actions) {
        const nx_conventions *wanted = has_task ? found : &nx_rl_conventions;
        return nx_fail(b->error, NX_INVALID,
                       "%s: it states no conventions and takes %zu values to %zu, where %s takes %zu to %zu; give the "
                       "--task that it was trained on",
                       choice->path, network->inputs, network->outputs, wanted->task, wanted->observations,
                       wanted->actions);
    }
    *found = nx_rl_conventions;
    asked->component = &nx_rl_policy;
    find_diagonal(&b->built->airframe.bodies->mass, choice->airframe_inertia);
    return NX_OK;
}

static nx_status open_network(const nx_builder *b, nx_policy_format format, nx_wanted_part *asked,
                              nx_policy_choice *choice) {
    const nx_maker *maker = b->launch->maker;
    if (format == NX_TORCHSCRIPT && !b->launch->trust_policy)
        return nx_fail(b->error, NX_INVALID,
                       "%s: it is an archive, as TorchScript is, and loading that can run any code; add --trust-policy "
                       "if you trust its maker, or give its ONNX export",
                       choice->path);
    if (!maker || !maker->open_network)
        return nx_fail(b->error, NX_UNSUPPORTED,
                       "%s: ONNX and TorchScript run in Python; fly it with `nexus run` or nexus_uav.Sim, or give a "
                       "safetensors policy",
                       choice->path);
    nx_conventions likely = nx_rl_conventions;
    (void)nx_conventions_of_built(b->built, &likely);
    choice->network.inputs = likely.observations;
    NX_TRY(maker->open_network(maker->self, choice->path, format == NX_TORCHSCRIPT, &choice->network, b->error));
    asked->component = &nx_hosted_policy;
    if (!choice->network.description) {
        NX_TRY(infer_conventions(b, asked, choice));
        const nx_conventions *assumed = &choice->policy.conventions;
        nx_tell(b->launch->listener, "%s states no conventions, so by its sizes it flies with those of %s (%s)",
                choice->path, assumed->task, assumed->action);
        return NX_OK;
    }
    NX_TRY(nx_read_description(b->arena, choice->path, choice->network.description, &choice->policy, b->error));
    choice->policy.layer_count = 0;
    return nx_check_policy_ends(choice->path, &choice->policy.conventions, choice->network.inputs,
                                choice->network.outputs, b->error);
}

nx_status nx_choose_policy(const nx_builder *b, nx_wanted_part *asked) {
    if (asked->component != &nx_policy_controller)
        return NX_OK;
    nx_policy_choice *choice = NX_NEW(b->arena, nx_policy_choice, 1);
    if (!choice)
        return nx_out_of_memory(b->error);
    asked->context = choice;
    nx_policy_format format = NX_SAFETENSORS;
    bool bundled = false;
    NX_TRY(find_path(b, asked->prim, &choice->path, &bundled));
    NX_TRY(find_format(choice->path, &format, b->error));
    if (format != NX_SAFETENSORS)
        return open_network(b, format, asked, choice);
    NX_TRY(nx_read_policy(b->arena, choice->path, &choice->policy, b->error));
    return bundled ? check_bundled(b, choice) : NX_OK;
}

nx_status nx_check_policy_is_flown(const nx_builder *b) {
    const nx_assembly *assembly = b->built->assembly;
    bool flown = !b->launch->policy;
    for (size_t i = 0; i < assembly->part_count; i++)
        flown |= assembly->parts[i]->declared.component->attributes == nx_policy_controller.attributes;
    return flown ? NX_OK
                 : nx_fail(b->error, NX_INVALID,
                           "--policy: only the controller policy flies one; add --controller policy");
}
