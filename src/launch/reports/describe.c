#include <nexus/inspect.h>

#include "core/float_mode.h"
#include "launch/attributes/attributes.h"
#include "launch/attributes/own_attributes.h"
#include "launch/builder.h"
#include "launch/registry/plugin.h"
#include "launch/settings.h"
#include "launch/sources.h"
#include "system/numbers.h"

#include <nexus/maker.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct describer {
    nx_arena arena;
    nx_model model;
    nx_built built;
    nx_description_reader *read;
    void *reader;
    FILE *text; // into `printed`
    char *printed;
    size_t printed_size;
} describer;

static void print_numbers(FILE *text, const double *numbers, size_t count, int digits) {
    for (size_t i = 0; i < count; i++)
        (void)fprintf(text, "%s%.*g", i ? "," : "", digits, numbers[i] + 0.0);
}

static void print_texts(FILE *text, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        (void)fprintf(text, "%s%s", i ? "," : "", texts[i]);
}

static void print_value(describer *self, const nx_part *part, const nx_attribute *attribute) {
    const void *home = nx_attribute_home(self->built.assembly, part, attribute);
    const nx_points *points = home;
    const nx_texts *texts = home;
    size_t width = nx_attribute_width(attribute);
    double numbers[3];
    switch (attribute->type) {
    case NX_FLOAT:
    case NX_FLOAT3:
        for (size_t i = 0; i < width; i++)
            numbers[i] = nx_from_bits(((const nx_int *)home)[i]) /
                         nx_si_for_each_unit(&self->model, &self->built, part->declared.prim, attribute->name, i);
        print_numbers(self->text, numbers, width, 6);
        break;
    case NX_DOUBLE:
    case NX_DOUBLE3:
        print_numbers(self->text, home, width, 12);
        break;
    case NX_INT:
        (void)fprintf(self->text, "%d", *(const int *)home);
        break;
    case NX_BOOL:
        (void)fputs(*(const bool *)home ? "true" : "false", self->text);
        break;
    case NX_TOKEN:
        (void)fputs(attribute->choices[*(const int *)home], self->text);
        break;
    case NX_STRING:
        print_texts(self->text, home, 1);
        break;
    case NX_DOUBLE3_ARRAY:
        print_numbers(self->text, (const double *)points->points, 3 * points->count, 12);
        break;
    case NX_STRING_ARRAY:
        print_texts(self->text, texts->items, texts->count);
    }
}

// Hands over a description with the value that has just been printed.
static nx_status tell(describer *self, nx_description description, nx_error *error) {
    if (fputc('\0', self->text) == EOF || fflush(self->text) != 0)
        return nx_out_of_memory(error);
    description.value = self->printed;
    self->read(self->reader, &description);
    return fseek(self->text, 0, SEEK_SET) == 0 ? NX_OK : nx_out_of_memory(error);
}

static nx_status describe_part(describer *self, const nx_part *part, nx_error *error) {
    const nx_declaration *declared = &part->declared;
    const nx_component *component = declared->component;
    for (const nx_attribute *each = component->attributes; each < component->attributes + component->attribute_count;
         each++) {
        print_value(self, part, each);
        bool in_stage_units = nx_si_for_each_unit(&self->model, &self->built, declared->prim, each->name, 0) != 1;
        const char *unit = in_stage_units ? "the stage's units" : each->unit ? each->unit : "";
        NX_TRY(
            tell(self,
                 (nx_description){declared->prim, each->name, component->name, NULL, unit,
                                  each->meaning ? each->meaning : "", nx_can_change(self->built.assembly, part, each)},
                 error));
    }
    for (const nx_value *each = declared->values; each < declared->values + declared->value_count; each++) {
        print_texts(self->text, each->texts, each->texts ? each->count : 0);
        print_numbers(self->text, each->numbers, each->numbers ? each->count : 0, 7);
        NX_TRY(tell(self, (nx_description){declared->prim, each->name, component->name, NULL, "", "", false}, error));
    }
    return NX_OK;
}

static nx_status build_and_describe(describer *self, nx_launch launch, nx_error *error) {
    nx_sources sources;
    NX_TRY(nx_check_launch(&launch, error));
    NX_TRY(nx_load_model(&self->arena, &launch, &self->model, &sources, error));
    NX_TRY(nx_add_named_plugins(&self->arena, &self->model, &launch, error));
    NX_TRY(nx_build_ring(&self->arena, &self->model, &launch, &self->built, error));
    self->text = open_memstream(&self->printed, &self->printed_size);
    locale_t plain = self->text ? nx_plain_locale() : (locale_t)0;
    if (!plain)
        return nx_out_of_memory(error);
    locale_t callers = uselocale(plain);
    nx_status status = NX_OK;
    for (size_t i = 0; i < self->built.assembly->part_count && status == NX_OK; i++)
        status = describe_part(self, self->built.assembly->parts[i], error);
    uselocale(callers);
    freelocale(plain);
    return status;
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
    if (self->text)
        (void)fclose(self->text);
    free(self->printed);
    nx_model_close(&self->model);
    nx_arena_free(&self->arena);
    free(self);
    return status;
}
