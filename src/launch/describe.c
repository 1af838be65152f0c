#include <nexus/describe.h>

#include "core/float_mode.h"
#include "launch/attributes.h"
#include "launch/builder.h"
#include "launch/own_attributes.h"
#include "launch/plugin.h"
#include "launch/settings.h"
#include "launch/sources.h"
#include "system/numbers.h"

#include <nexus/maker.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct describer {
    nx_arena arena;
    nx_model model;
    nx_built built;
    nx_description_reader *read;
    void *reader;
} describer;

typedef struct text {
    char letters[256];
} text;

// A value too long for it is cut short.
static NX_PRINTF(2, 3) void append(text *to, const char *format, ...) {
    size_t used = strlen(to->letters);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(to->letters + used, sizeof to->letters - used, format, arguments);
    va_end(arguments);
}

static text spell_numbers(const double *numbers, size_t count, int digits) {
    text spelt = {""};
    for (size_t i = 0; i < count; i++)
        append(&spelt, "%s%.*g", i ? "," : "", digits, numbers[i] + 0.0);
    return spelt;
}

static text spell_texts(const char *const *texts, size_t count) {
    text spelt = {""};
    for (size_t i = 0; i < count; i++)
        append(&spelt, "%s%s", i ? "," : "", texts[i]);
    return spelt;
}

static text spell(describer *self, const nx_part *part, const nx_attribute *attribute) {
    const void *home = nx_attribute_home(self->built.assembly, part, attribute);
    size_t width = nx_attribute_width(attribute);
    double numbers[3];
    switch (attribute->type) {
    case NX_FLOAT:
    case NX_FLOAT3:
        for (size_t i = 0; i < width; i++)
            numbers[i] = nx_from_bits(((const nx_int *)home)[i]) /
                         nx_si_for_each_unit(&self->model, &self->built, part->declared.prim, attribute->name, i);
        return spell_numbers(numbers, width, 6);
    case NX_DOUBLE:
    case NX_DOUBLE3:
        return spell_numbers(home, width, 12);
    case NX_INT:
        return spell_numbers(&(double){*(const int *)home}, 1, 12);
    case NX_BOOL:
        return *(const bool *)home ? (text){"true"} : (text){"false"};
    case NX_TOKEN:
        return spell_texts(&attribute->choices[*(const int *)home], 1);
    case NX_STRING:
        return spell_texts(home, 1);
    case NX_DOUBLE3_ARRAY:
        return spell_numbers((const double *)((const nx_points *)home)->points, 3 * ((const nx_points *)home)->count,
                             12);
    default:
        return spell_texts(((const nx_texts *)home)->items, ((const nx_texts *)home)->count);
    }
}

static void describe_part(describer *self, const nx_part *part) {
    const nx_declaration *declared = &part->declared;
    const nx_component *component = declared->component;
    for (const nx_attribute *each = component->attributes; each < component->attributes + component->attribute_count;
         each++) {
        text value = spell(self, part, each);
        bool in_stage_units = nx_si_for_each_unit(&self->model, &self->built, declared->prim, each->name, 0) != 1;
        const char *unit = in_stage_units ? "the stage's units" : each->unit ? each->unit : "";
        self->read(self->reader, &(nx_description){declared->prim, each->name, component->name, value.letters, unit,
                                                   each->meaning ? each->meaning : "",
                                                   nx_can_change(self->built.assembly, part, each)});
    }
    for (const nx_value *each = declared->values; each < declared->values + declared->value_count; each++) {
        text value = each->texts ? spell_texts(each->texts, each->count)
                                 : spell_numbers(each->numbers, each->numbers ? each->count : 0, 7);
        self->read(self->reader,
                   &(nx_description){declared->prim, each->name, component->name, value.letters, "", "", false});
    }
}

static nx_status build_and_describe(describer *self, nx_launch launch, nx_error *error) {
    nx_sources sources;
    NX_TRY(nx_check_launch(&launch, error));
    NX_TRY(nx_load_model(&self->arena, &launch, &self->model, &sources, error));
    NX_TRY(nx_add_named_plugins(&self->arena, &self->model, &launch, error));
    NX_TRY(nx_build_ring(&self->arena, &self->model, &launch, &self->built, error));
    locale_t plain = nx_plain_locale();
    if (!plain)
        return nx_out_of_memory(error);
    locale_t callers = uselocale(plain);
    for (size_t i = 0; i < self->built.assembly->part_count; i++)
        describe_part(self, self->built.assembly->parts[i]);
    uselocale(callers);
    freelocale(plain);
    return NX_OK;
}

nx_status nx_describe(const nx_launch *launch, nx_description_reader *read, void *reader, nx_error *error) {
    describer *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->read = read;
    self->reader = reader;
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = build_and_describe(self, *launch, error);
    nx_leave_float_mode(mode);
    nx_model_close(&self->model);
    nx_arena_free(&self->arena);
    free(self);
    return status;
}
