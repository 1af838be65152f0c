#include "cli/commands.h"

#include <nexus/inspect.h>

#include <string.h>

enum { UNIT_COLUMN = 64 };

typedef struct listing {
    const char *word; // or null for all
    size_t count;
} listing;

static void print_attribute(void *reader, const nx_description *attribute) {
    listing *self = reader;
    char path[1024];
    snprintf(path, sizeof path, "%s.%s", attribute->prim, attribute->name);
    if (self->word && !strcasestr(path, self->word) && strcasecmp(attribute->component, self->word) != 0)
        return;
    self->count++;
    int width = printf("%s.%s=%s", attribute->prim, attribute->name, attribute->value);
    printf("%*s  %-12s  %s%s\n", width < UNIT_COLUMN ? UNIT_COLUMN - width : 0, "", attribute->unit,
           attribute->can_change ? "" : "(fixed) ", attribute->meaning);
}

static int describe(const cli_options *options) {
    nx_launch launch = options->launch;
    if (!launch.scene && !launch.model)
        launch.scene = "empty";
    nx_error error;
    listing listed = {options->words.items[0], 0};
    nx_status status = nx_describe(&launch, print_attribute, &listed, &error);
    if (status == NX_OK && !listed.count)
        status =
            nx_fail(&error, NX_NOT_FOUND, "describe %s: no attribute's path has that in it; leave it out to list all",
                    options->words.items[0]);
    return cli_exit_code(status, &error);
}

const cli_command cli_describe_command = {
    .name = "describe",
    .usage = "List each attribute's path, value, unit and meaning, or those with WORD in their path.\n"
             "--set takes any of them. --at and --vary take those that are not fixed.\n\n"
             "Usage: nexus describe [WORD] --vehicle V [flags]\n\n"
             "Example:\n"
             "  nexus describe gps --vehicle quad\n\n",
    .takes = "--vehicle --scene --layer --model --catalog --library --set --controller --estimator --guidance --task",
    .most_words = 1,
    .run = describe,
};
