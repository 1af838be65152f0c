#include "launch/variations.h"

#include "core/seeds.h"
#include "launch/attributes.h"
#include "launch/own_attributes.h"
#include "model/geometry.h"
#include "system/numbers.h"

#include <math.h>
#include <string.h>

static bool read_bound(const char *text, size_t length, size_t width, double bound[3]) {
    size_t count = 0;
    if (!nx_parse_numbers(text, length, bound, 3, &count) || (count != 1 && count != width))
        return false;
    if (count == 1)
        bound[1] = bound[2] = bound[0];
    return isfinite(bound[0] + bound[1] + bound[2]);
}

typedef struct variation {
    const char *text;
    nx_assignment to;
} variation;

typedef struct range {
    double low[3], high[3];
} range;

static nx_status read_range(const char *text, nx_assignment to, const nx_attribute *attribute, range *read,
                            nx_error *error) {
    size_t width = nx_attribute_width(attribute);
    const char *colon = strchr(to.value, ':');
    if (!colon || !read_bound(to.value, (size_t)(colon - to.value), width, read->low) ||
        !read_bound(colon + 1, strlen(colon + 1), width, read->high))
        return nx_fail(error, NX_INVALID, "--vary %s: that is not a range; write LOW:HIGH, each a finite %s", text,
                       width == 1 ? "number" : "number or X,Y,Z");
    for (size_t i = 0; i < width; i++) {
        NX_TRY(nx_check_number("--vary ", to.prim->path, attribute, read->low[i], error));
        NX_TRY(nx_check_number("--vary ", to.prim->path, attribute, read->high[i], error));
        if (read->low[i] > read->high[i])
            return nx_fail(error, NX_INVALID, "--vary %s: the range runs backward; put the lower end first", text);
    }
    return NX_OK;
}

static nx_status add_draws(nx_built *built, const nx_part *part, nx_live *live, const void *context, nx_error *error) {
    nx_assembly *assembly = built->assembly;
    const char *text = ((const variation *)context)->text;
    nx_assignment to = ((const variation *)context)->to;
    const nx_attribute *attribute = live->attribute;
    if (live->by_hand.count)
        return nx_fail(error, NX_INVALID, "--vary %s: it is varied twice; give it one range", live->path);
    range ends = {0};
    NX_TRY(read_range(text, to, attribute, &ends, error));
    // The three moments share one draw: whatever lies between two possible inertias is possible.
    bool is_inertia = strcmp(to.attribute, "physics:diagonalInertia") == 0;
    if (is_inertia && !(nx_is_possible_inertia(ends.low) && nx_is_possible_inertia(ends.high)))
        return nx_fail(error, NX_INVALID,
                       "--vary %s: an inertia at an end of that range is impossible; keep each moment "
                       "within the sum of the other two",
                       text);
    NX_TRY(nx_add_slots(assembly, part, sizeof(nx_int), NX_SLOT_KEPT, &live->by_hand, error));
    for (nx_slot i = 0; i < nx_attribute_width(attribute); i++) {
        nx_draw draw = {live->first + i, is_inertia ? 0 : i, (float)(ends.low[i] * live->scale[i]),
                        (float)(ends.high[i] * live->scale[i]), live->by_hand};
        live->ends[0][i] = draw.low;
        live->ends[1][i] = draw.high;
        NX_TRY(nx_add_variation(assembly, part, attribute, draw, error));
    }
    return NX_OK;
}

nx_status nx_apply_variation(nx_model *model, nx_built *built, const char *text, nx_error *error) {
    nx_assignment to;
    NX_TRY(nx_parse_assignment(model, "--vary", "LOW:HIGH", text, &to, error));
    return nx_give_to_each_world(model, built, "--vary ", to, add_draws, &(variation){text, to}, error);
}

nx_status nx_make_live(nx_model *model, nx_built *built, const char *path, nx_error *error) {
    const char *dot = strchr(path, '.'), *with_no_value = nx_arena_format(&model->arena, "%s=", path);
    if (!with_no_value)
        return nx_out_of_memory(error);
    if (!dot || !dot[1] || strchr(path, '='))
        return nx_fail(error, NX_INVALID, "live %s: that is no attribute's path; write /prim/path.attribute", path);
    nx_assignment to;
    NX_TRY(nx_parse_assignment(model, "live", "", with_no_value, &to, error));
    return nx_give_to_each_world(model, built, "live ", to, NULL, NULL, error);
}
