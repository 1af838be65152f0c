// The reference page, docs/schemas.md.
#include <nexus/schemas.h>

#include "core/assembly.h"
#include "launch/attributes/attributes.h"
#include "launch/registry/plugin.h"
#include "launch/registry/schema_text.h"

#include <string.h>

static const char INTRODUCTION[] =
    "# Schemas\n"
    "\n"
    "<!-- Generated: nexus schemas > docs/schemas.md -->\n"
    "\n"
    "To declare a component, list its schema in a prim's `apiSchemas`. Author its attributes in the file or in a\n"
    "layer, or pass `--set /prim/path.attribute=VALUE`. An attribute marked *by world* also takes\n"
    "`--vary /prim/path.attribute=LOW:HIGH`. A default of *auto* is worked out when the run is built.\n"
    "\n"
    "When several prims write a signal that a component reads, the relationship `nexus:inputs:<signal>` picks among\n"
    "them. For schemas whose names do not start with `Nexus`, the tables list the attributes that nexus reads.\n"
    "\n"
    "To show the `Nexus` schemas in other USD tools, run `nexus schemas --plugin DIR` and add `DIR` to\n"
    "`PXR_PLUGINPATH_NAME`, with the package's `schemas/newton` folder, whose `NewtonSiteAPI` the sensors build in.\n";

static void print_cell(FILE *stream, const char *text) {
    for (; text && *text; text++) {
        if (strchr("|*<", *text))
            fputc('\\', stream);
        fputc(*text == '\n' ? ' ' : *text, stream);
    }
}

static void print_range(FILE *stream, const nx_attribute *attribute) {
    if (attribute->type == NX_TOKEN)
        for (const char *const *choice = attribute->choices; *choice; choice++)
            fprintf(stream, "%s`%s`", choice == attribute->choices ? "" : ", ", *choice);
    else if (attribute->range == NX_BETWEEN)
        fprintf(stream, "%.15g to %.15g", attribute->low, attribute->high);
    else if (attribute->range != NX_ANY)
        fputs(attribute->range == NX_POSITIVE ? "> 0" : "≥ 0", stream);
}

static void print_attribute(FILE *stream, const nx_component *component, const nx_attribute *attribute) {
    fprintf(stream, "| `%s` | `%s` | ", attribute->name, nx_attribute_usd_type(attribute));
    if (nx_has_default(attribute))
        nx_print_default(stream, attribute);
    else
        fputs(attribute->required ? "*required*" : "*auto*", stream);
    fputs(" | ", stream);
    print_cell(stream, attribute->unit);
    fputs(" | ", stream);
    print_range(stream, attribute);
    fprintf(stream, " | %s | ", nx_can_vary(attribute) && !nx_works_on_host(component) ? "yes" : "no");
    print_cell(stream, attribute->meaning);
    fputs(" |\n", stream);
}

static bool is_updated(const nx_port *port) { return port->kind == NX_PORT_UPDATE && port->type->field_count; }
static bool is_read(const nx_port *port) { return nx_is_connectable(port) || is_updated(port); }
static bool is_written(const nx_port *port) {
    return (port->kind == NX_PORT_OUTPUT && port->type->field_count) || is_updated(port);
}

static void print_signals(FILE *stream, const nx_component *component, const char *verb,
                          bool (*picks)(const nx_port *)) {
    for (size_t i = 0; i < component->port_count; i++) {
        const nx_port *port = &component->ports[i];
        if (!picks(port))
            continue;
        fprintf(stream, "- %s %s`%s`", verb, port->kind == NX_PORT_LIST ? "every " : "", port->name);
        size_t named = 0;
        for (size_t k = 0; k < port->type->field_count; k++) {
            const nx_field *field = &port->type->fields[k];
            if (field->name)
                fprintf(stream, field->length ? "%s`%s[%zu]`" : "%s`%s`", named++ ? ", " : ": ", field->name,
                        field->length);
        }
        fputc('\n', stream);
    }
}

static void print_schema(FILE *stream, const nx_component *component) {
    fprintf(stream, "\n## %s\n\n", component->schema);
    print_cell(stream, component->meaning);
    fputs("\n\n", stream);
    if (component->applies_to)
        fprintf(stream, "- Applies to `%s` prims\n", component->applies_to);
    print_signals(stream, component, "Reads", is_read);
    print_signals(stream, component, "Writes", is_written);
    if (component->attribute_count)
        fputs("\n| Attribute | Type | Default | Unit | Range | By world | Meaning |\n|---|---|---|---|---|---|---|\n",
              stream);
    for (size_t i = 0; i < component->attribute_count; i++)
        print_attribute(stream, component, &component->attributes[i]);
}

static void print_page(FILE *stream, const nx_registry *rows) {
    fputs(rows == &nx_shipped ? INTRODUCTION : "# Schemas\n", stream);
    for (size_t i = 0; i < rows->count; i++)
        print_schema(stream, rows->rows[i]);
}

nx_status nx_write_schema_reference(const char *library, FILE *stream, nx_error *error) {
    nx_registry rows;
    if (library)
        NX_TRY(nx_open_plugin(library, &rows, error));
    return nx_print_plainly(stream, "the reference page", print_page, library ? &rows : &nx_shipped, error);
}
