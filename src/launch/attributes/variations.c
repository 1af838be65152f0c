#include "launch/attributes/variations.h"

#include "core/seeds.h"
#include "launch/attributes/attributes.h"
#include "launch/attributes/own_attributes.h"
#include "model/geometry.h"
#include "system/numbers.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_VALUES = 256 };
static const double TAIL = 4; // standard deviations at which a normal distribution ends, unless it is given ends

// A variation's text, taken apart. Each of its values has three numbers, in the authored units.
typedef struct variation {
    const char *text;
    nx_assignment to;
    int32_t stride; // the size of the grid so far
    nx_distribution distribution;
    double values[MOST_VALUES][3], ends[2][3];
    int32_t count;
} variation;

static const struct form {
    const char *opening, *written;
    int32_t least, most;
} FORMS[] = {
    [NX_UNIFORM] = {"", "LOW:HIGH", 2, 2},
    [NX_LOG_UNIFORM] = {"log_uniform(", "log_uniform(LOW:HIGH)", 2, 2},
    [NX_NORMAL] = {"normal(", "normal(MEAN:DEVIATION) or normal(MEAN:DEVIATION:LOW:HIGH)", 2, 4},
    [NX_CHOICE] = {"choice(", "choice(A:B:...) with up to 256 values", 2, MOST_VALUES},
    [NX_GRID] = {"grid(", "grid(A:B:...) with up to 256 values", 2, MOST_VALUES},
};

static bool read_value(const char *text, size_t length, size_t width, double value[3]) {
    size_t count = 0;
    if (!nx_parse_numbers(text, length, value, 3, &count) || (count != 1 && count != width))
        return false;
    if (count == 1)
        value[1] = value[2] = value[0];
    return isfinite(value[0] + value[1] + value[2]);
}

static bool read_values(variation *self, size_t width) {
    const char *text = self->to.value, *end = strchr(text, '\0');
    for (nx_distribution each = NX_LOG_UNIFORM; each <= NX_GRID; each++)
        if (strncmp(text, FORMS[each].opening, strlen(FORMS[each].opening)) == 0)
            self->distribution = each;
    const struct form *form = &FORMS[self->distribution];
    if (self->distribution != NX_UNIFORM && *--end != ')')
        return false;
    for (text += strlen(form->opening); text <= end; self->count++) {
        const char *colon = memchr(text, ':', (size_t)(end - text)), *stop = colon ? colon : end;
        if (self->count == form->most || !read_value(text, (size_t)(stop - text), width, self->values[self->count]))
            return false;
        text = stop + 1;
    }
    return self->count >= form->least && (self->distribution != NX_NORMAL || self->count != 3);
}

static bool is_listed(const variation *self) { return self->distribution >= NX_CHOICE; }

// Gives what is wrong with element `i`, or null.
static const char *find_ends(variation *self, size_t i) {
    double first = self->values[0][i], second = self->values[1][i], *low = &self->ends[0][i], *high = &self->ends[1][i];
    *low = first, *high = is_listed(self) ? first : second;
    for (int32_t k = 1; k < self->count && is_listed(self); k++)
        *low = fmin(*low, self->values[k][i]), *high = fmax(*high, self->values[k][i]);
    if (self->distribution == NX_NORMAL) {
        *low = self->count == 4 ? self->values[2][i] : first - TAIL * second;
        *high = self->count == 4 ? self->values[3][i] : first + TAIL * second;
        if (second < 0)
            return "the deviation is negative; give the mean, and then the standard deviation";
        if (first < *low || first > *high)
            return "the mean lies outside the two ends; widen them, and put the lower one first";
    }
    if (*low > *high)
        return "the range runs backward; put the lower end first";
    if (self->distribution == NX_LOG_UNIFORM && (float)*low < FLT_MIN && *low != *high)
        return "a logarithm needs positive ends; raise the lower one";
    return NULL;
}

static nx_status check_ends(variation *self, const nx_attribute *attribute, nx_error *error) {
    for (size_t i = 0; i < nx_attribute_width(attribute); i++) {
        const char *wrong = find_ends(self, i);
        if (wrong)
            return nx_fail(error, NX_INVALID, "--vary %s: %s", self->text, wrong);
        for (int end = 0; end < 2; end++) {
            nx_error why;
            if (nx_check_number("--vary ", self->to.prim->path, attribute, self->ends[end][i], &why) != NX_OK)
                return nx_fail(error, why.status, "%s%s", why.message,
                               self->distribution == NX_NORMAL && self->count == 2
                                   ? " (the draws reach 4 deviations from the mean, unless you give them two ends)"
                                   : "");
        }
    }
    return NX_OK;
}

// The three moments share one draw: whatever lies on a line between two possible inertias is possible.
static nx_status check_inertias(const variation *self, nx_error *error) {
    if (self->distribution == NX_NORMAL || self->distribution == NX_LOG_UNIFORM)
        return nx_fail(error, NX_INVALID, "--vary %s: that could draw an impossible inertia; give a plain range",
                       self->text);
    for (int32_t k = 0; k < self->count; k++)
        if (!nx_is_possible_inertia(self->values[k]))
            return nx_fail(error, NX_INVALID,
                           "--vary %s: an inertia %s is impossible; keep each moment within the sum of the other two",
                           self->text, is_listed(self) ? "among those" : "at an end of that range");
    return NX_OK;
}

static nx_status make_spread(nx_arena *arena, const variation *self, size_t i, double scale, nx_spread *spread,
                             nx_error *error) {
    float *values = NX_NEW(arena, float, (size_t)self->count);
    if (!values)
        return nx_out_of_memory(error);
    for (int32_t k = 0; k < self->count; k++)
        values[k] = (float)(self->values[k][i] * scale);
    nx_distribution distribution = self->ends[0][i] == self->ends[1][i] ? NX_UNIFORM : self->distribution;
    *spread = (nx_spread){distribution, values[0], values[1], values, self->count, self->stride};
    return NX_OK;
}

static nx_status add_draws(nx_built *built, const nx_part *part, nx_live *live, const void *context, nx_error *error) {
    nx_assembly *assembly = built->assembly;
    variation self = *(const variation *)context;
    size_t width = nx_attribute_width(live->attribute);
    if (live->by_hand.count)
        return nx_fail(error, NX_INVALID, "--vary %s: it is varied twice; give it one range", live->path);
    if (!read_values(&self, width))
        return nx_fail(error, NX_INVALID, "--vary %.400s: that is not a range; write %s, each a finite %s", self.text,
                       FORMS[self.distribution].written, width == 1 ? "number" : "number or X,Y,Z");
    NX_TRY(check_ends(&self, live->attribute, error));
    bool is_inertia = strcmp(self.to.attribute, "physics:diagonalInertia") == 0;
    NX_TRY(is_inertia ? check_inertias(&self, error) : NX_OK);
    if (self.distribution == NX_GRID && self.stride > NX_LARGEST_GRID / self.count)
        return nx_fail(error, NX_INVALID, "--vary %s: the grids together have over 2^30 points; give fewer values",
                       live->path);
    live->grid_size = self.distribution == NX_GRID ? self.stride * self.count : 0;
    NX_TRY(nx_add_slots(assembly, part, sizeof(nx_int), NX_SLOT_KEPT, &live->by_hand, error));
    for (nx_slot i = 0; i < width; i++) {
        nx_draw draw = {live->first + i, is_inertia || is_listed(&self) ? 0 : i, .by_hand = live->by_hand};
        live->ends[0][i] = draw.low = (float)(self.ends[0][i] * live->scale[i]);
        live->ends[1][i] = draw.high = (float)(self.ends[1][i] * live->scale[i]);
        live->by_ratio[i] =
            draw.low > 0 && (self.distribution == NX_LOG_UNIFORM || (is_listed(&self) && draw.high > 100 * draw.low));
        NX_TRY(make_spread(assembly->arena, &self, i, live->scale[i], &draw.spread, error));
        NX_TRY(nx_add_variation(assembly, part, live->attribute, draw, error));
    }
    return NX_OK;
}

int32_t nx_grid_size(const nx_built *built) {
    int32_t size = 1;
    for (const nx_live *live = built->live; live; live = live->next)
        size = live->grid_size > size ? live->grid_size : size;
    return size;
}

nx_status nx_apply_variation(nx_model *model, nx_built *built, const char *text, nx_error *error) {
    nx_assignment to;
    NX_TRY(nx_parse_assignment(model, "--vary", "LOW:HIGH", text, &to, error));
    return nx_give_to_each_world(model, built, "--vary ", to, add_draws,
                                 &(variation){text, to, .stride = nx_grid_size(built)}, error);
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
