#include "cli/commands.h"

#include <nexus/describe.h>

#include <string.h>

typedef struct listing {
    const char *word; // or null for all
    size_t count;
} listing;

static void print_attribute(void *reader, const nx_description *attribute) {
    listing *self = reader;
    char setting[1024];
    int path_length = snprintf(NULL, 0, "%s.%s", attribute->prim, attribute->name);
    snprintf(setting, sizeof setting, "%s.%s=%s", attribute->prim, attribute->name, attribute->value);
    const char *found = self->word ? strcasestr(setting, self->word) : setting;
    if (!(found && found < setting + path_length) && strcasecmp(attribute->component, self->word) != 0)
        return;
    self->count++;
    printf("%-64s  %-12s  %s%s\n", setting, attribute->unit, attribute->can_change ? "" : "(fixed) ",
           attribute->meaning);
}

int cli_describe(const cli_options *options) {
    nx_launch launch = options->launch;
    if (!launch.scene && !launch.model)
        launch.scene = "empty";
    nx_error error;
    listing listed = {options->word, 0};
    nx_status status = nx_describe(&launch, print_attribute, &listed, &error);
    if (status == NX_OK && !listed.count)
        status = nx_fail(&error, NX_NOT_FOUND,
                         "describe %s: no attribute's path has that in it; leave it out to list all", options->word);
    return cli_exit_code(status, &error);
}
