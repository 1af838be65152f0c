#include "launch/overrides.h"

#include "core/assembly.h"
#include "launch/attributes/attributes.h"
#include "launch/attributes/patterns.h"
#include "launch/attributes/prim_schemas.h"
#include "launch/attributes/typos.h"
#include "launch/flight_stack.h"
#include "launch/readers/paths.h"
#include "launch/scenario/script.h"
#include "model/scenery.h"
#include "system/numbers.h"

#include <nexus/spelling.h>

#include <stdio.h>
#include <string.h>
#include <strings.h>

static nx_status unknown_prim(const nx_model *model, const char *flag, const char *path, nx_error *error) {
    nx_guess guess = {path, 3, NULL};
    const char *name = strrchr(path, '/') + 1, *namesake = NULL;
    for (const nx_usd_stage *stage = &model->vehicle; stage; stage = stage == &model->vehicle ? &model->scene : NULL) {
        for (size_t i = 0; i < stage->prim_count; i++) {
            nx_offer(&guess, stage->prims[i]->path);
            if (!namesake && strcasecmp(stage->prims[i]->name, name) == 0)
                namesake = stage->prims[i]->path;
        }
    }
    if (guess.best || namesake)
        return nx_fail(error, NX_NOT_FOUND, "%s: there is no active prim %s; did you mean %s?", flag, path,
                       guess.best ? guess.best : namesake);
    return nx_fail(
        error, NX_NOT_FOUND,
        "%s: there is no active prim %s in the vehicle or the scene; give a whole path, such as one under %s", flag,
        path, model->vehicle.root->path);
}

// A component's name stands for its prim's path, where one prim alone declares it.
static nx_status find_by_component(const nx_model *model, const char *flag, const char *name, nx_prim **found,
                                   nx_error *error) {
    size_t count = 0;
    for (size_t row = 0; row < model->registry->count; row++) {
        const nx_component *component = model->registry->rows[row];
        const nx_usd_stage *stage =
            strcmp(component->applies_to, "PhysicsScene") == 0 ? &model->scene : &model->vehicle;
        for (size_t i = 0; i < stage->prim_count && strcmp(component->name, name) == 0; i++) {
            nx_prim *prim = stage->prims[i];
            if (!nx_declares(prim, component))
                continue;
            if (count++)
                return nx_fail(error, NX_INVALID,
                               "%s %s: the vehicle has several; give a path, such as %s or %s, or one with a * for all",
                               flag, name, (*found)->path, prim->path);
            *found = prim;
        }
    }
    return count ? NX_OK
                 : nx_fail(error, NX_INVALID, "%s %s: the vehicle has no such component; write /prim/path.attribute",
                           flag, name);
}

nx_status nx_parse_assignment(nx_model *model, const char *flag, const char *form, const char *text,
                              nx_assignment *assignment, nx_error *error) {
    char *path = nx_arena_format(&model->arena, "%s", text);
    if (!path)
        return nx_out_of_memory(error);
    char *equals = strchr(path, '='), *dot = strchr(path, '.');
    if (!equals || !dot || dot + 1 >= equals)
        return nx_fail(error, NX_INVALID, "%s %s: that is not an assignment; write /prim/path.attribute=%s", flag, text,
                       form);
    const char *value = equals + 1 + strspn(equals + 1, " ");
    while (equals[-1] == ' ') // as a .usda file spaces it
        equals--;
    *equals = *dot = '\0';
    *assignment = (nx_assignment){nx_find_prim(&model->vehicle, path), dot + 1, value, NULL};
    if (path[0] != '/') {
        assignment->prim = NULL;
        if (!(assignment->short_path = nx_arena_format(&model->arena, "%s.%s", path, dot + 1)))
            return nx_out_of_memory(error);
        return find_by_component(model, flag, path, &assignment->prim, error);
    }
    if (!assignment->prim)
        assignment->prim = nx_find_prim(&model->scene, path);
    return assignment->prim ? NX_OK : unknown_prim(model, flag, path, error);
}

// Takes spaces off both ends, then one pair of the brackets or quotes in `pairs`.
static char *unwrap(char *text, const char *pairs) {
    text += strspn(text, " ");
    size_t length = strlen(text);
    while (length && text[length - 1] == ' ')
        text[--length] = '\0';
    for (; *pairs && length >= 2; pairs += 2) {
        if (text[0] == pairs[0] && text[length - 1] == pairs[1]) {
            text[length - 1] = '\0';
            return text + 1;
        }
    }
    return text;
}

// A file's asset counts from that file, and one that is typed from the working directory, where `here` is null.
static nx_status anchor_assets(nx_model *model, const char *here, const char **paths, size_t count, nx_error *error) {
    NX_TRY(here ? NX_OK : nx_working_dir(&model->arena, &here, error));
    for (size_t i = 0; i < count; i++)
        if (*paths[i])
            NX_TRY(nx_path_from(&model->arena, "--set", here, &paths[i], error));
    return NX_OK;
}

// A list has commas between its texts, and may be written as in a .usda file.
static nx_status set_text(nx_model *model, const char *folder, nx_assignment to, nx_property shape, nx_error *error) {
    bool is_list = shape.kind == NX_VALUE_TARGETS || strchr(shape.type, '[');
    char *rest = nx_arena_format(&model->arena, "%s", to.value);
    const char **texts = NX_NEW(&model->arena, const char *, strlen(to.value) + 1);
    if (!rest || !texts)
        return nx_out_of_memory(error);
    bool is_asset = strncmp(shape.type, "asset", strlen("asset")) == 0;
    size_t count = 0;
    for (rest = is_list ? unwrap(rest, "[]") : rest; rest && (*rest || !is_list);)
        texts[count++] = unwrap(strsep(&rest, is_list ? "," : ""), is_asset ? "\"\"@@" : "\"\"<>");
    if (is_asset)
        NX_TRY(anchor_assets(model, folder, texts, count, error));
    return nx_put_texts(model, to.prim, to.attribute, shape.type, shape.kind, texts, count, error);
}

static nx_status not_of_shape(nx_assignment to, nx_property shape, nx_error *error) {
    char several[64];
    (void)snprintf(several, sizeof several, "%zu numbers with commas between", shape.count);
    const char *wanted = shape.count == 1 ? "one number, such as 1.5" : several;
    if (strcmp(shape.type, "bool") == 0)
        wanted = "true or false";
    else if (strchr(shape.type, '['))
        wanted = strchr(shape.type, '3') ? "a list such as [(0, 0, 2), (3, 0, 2)]" : "a list such as [1, 2]";
    return nx_fail(error, NX_INVALID, "--set %s.%s: \"%.120s\" is no %s; give %s", to.prim->path, to.attribute,
                   to.value, shape.type, wanted);
}

// Whether an array's numbers make whole vectors, and each group within its brackets is one.
static bool makes_vectors(const char *text, size_t count, nx_property shape, double *scratch) {
    size_t width = nx_shape_of(&shape).count, in_group;
    if (width == 1 || width > 4 || strstr(shape.type, "matrix"))
        return count % width == 0;
    const char *first = text + strspn(text, " ");
    for (const char *open = strpbrk(text, "(["); open; open = strpbrk(open + 1, "([")) {
        size_t length = strcspn(open + 1, "()[]");
        const char *close = open + 1 + length;
        bool is_whole_list = open == first && *close && !strpbrk(close + 1, "()[]");
        if (!is_whole_list && (*close == ')' || *close == ']') &&
            !(nx_parse_numbers(open + 1, length, scratch, count, &in_group) && in_group == width))
            return false;
    }
    return count % width == 0;
}

static nx_status set_numbers(nx_model *model, nx_assignment to, nx_property shape, nx_error *error) {
    bool is_bool = strcmp(shape.type, "bool") == 0, is_array = strchr(shape.type, '[') != NULL;
    const char *text = to.value;
    if (is_bool)
        text = strcasecmp(text, "true") == 0 ? "1" : strcasecmp(text, "false") == 0 ? "0" : text;
    size_t length = strlen(text), count = 0;
    double *numbers = NX_NEW(&model->arena, double, length + 2); // the second half is scratch
    if (!numbers)
        return nx_out_of_memory(error);
    if (!nx_parse_numbers(text, length, numbers, length / 2 + 1, &count) ||
        (is_array ? !makes_vectors(text, count, shape, numbers + count) : count != shape.count) ||
        (is_bool && numbers[0] != 0 && numbers[0] != 1))
        return not_of_shape(to, shape, error);
    // As USD would hold them, so that --set and a layer give the same bits.
    bool single = !strstr(shape.type, "double") && strchr(shape.type, 'f');
    for (size_t i = 0; i < count && single; i++)
        numbers[i] = (float)numbers[i];
    return nx_put_numbers(model, to.prim, to.attribute, shape.type, numbers, count, error);
}

// The type, kind and count that the attribute's value must have.
static nx_status find_shape(nx_model *model, nx_assignment to, nx_property *shape, nx_error *error) {
    const nx_component *mass = nx_find_schema(model->registry, "PhysicsMassAPI");
    if (nx_has_schema(to.prim, "PhysicsRigidBodyAPI") && !nx_declares(to.prim, mass) &&
        nx_find_attribute(mass, to.attribute))
        NX_TRY(nx_apply_schema(model, to.prim, mass->schema, error));
    const nx_attribute *attribute = nx_declared_attribute(model->registry, to.prim, to.attribute);
    const nx_property *property = nx_find_property(to.prim, to.attribute);
    const nx_property *described = nx_declared_property(model->registry, to.prim, to.attribute);
    if (attribute)
        *shape = (nx_property){.type = nx_attribute_usd_type(attribute),
                               .kind = nx_holds_text(attribute) ? NX_VALUE_TEXTS : NX_VALUE_NUMBERS,
                               .count = nx_attribute_width(attribute)};
    else if (nx_is_relationship(model->registry, to.prim, to.attribute))
        *shape = (nx_property){.type = "rel", .kind = NX_VALUE_TARGETS};
    else if (described)
        *shape = nx_shape_of(described);
    else if (property && property->defined && property->kind != NX_VALUE_NONE)
        *shape = *property;
    else
        return nx_unknown_property(model, "--set ", to.prim, to.attribute, error);
    return NX_OK;
}

static nx_status apply_set(nx_model *model, const char *folder, const char *text, nx_error *error) {
    static const char *const composed[] = {"xformOp", "active", "visibility", "purpose", "points", "faceVertex"};
    nx_assignment to;
    nx_property shape = {0};
    NX_TRY(nx_parse_assignment(model, "--set", "VALUE", text, &to, error));
    bool is_composed = model->visuals && strncmp(to.attribute, "primvars:", strlen("primvars:")) == 0;
    for (size_t i = 0; i < NX_COUNT(composed); i++)
        is_composed |= strncmp(to.attribute, composed[i], strlen(composed[i])) == 0;
    if (is_composed)
        return nx_fail(error, NX_UNSUPPORTED, "--set %s.%s: USD works this out as it composes; author it in a --layer",
                       to.prim->path, to.attribute);
    NX_TRY(find_shape(model, to, &shape, error));
    return shape.kind == NX_VALUE_NUMBERS ? set_numbers(model, to, shape, error)
                                          : set_text(model, folder, to, shape, error);
}

nx_status nx_apply_overrides(nx_model *model, const nx_launch *launch, nx_error *error) {
    if (!model->vehicle.root)
        return nx_fail(error, NX_INVALID, "%s: it has no root prim to call the vehicle; name one as its defaultPrim",
                       model->vehicle.file);
    if (!nx_has_schema(model->vehicle.root, "NexusVehicleAPI"))
        NX_TRY(nx_apply_schema(model, model->vehicle.root, "NexusVehicleAPI", error));
    // A misspelt controller is reported as that, and not as a missing one.
    NX_TRY(nx_check_schemas(model, error));
    NX_TRY(nx_complete_flight_stack(model, launch, error));
    NX_TRY(nx_complete_prims(model, error));
    nx_texts set;
    NX_TRY(nx_expand_patterns(model, "--set", launch->set, &set, error));
    for (size_t i = 0; i < set.count; i++)
        NX_TRY(apply_set(model, launch->scenario ? launch->scenario->folder : NULL, set.items[i], error));
    NX_TRY(nx_refuse_free_bodies(&model->scene, error));
    return nx_check_properties(model, error);
}
