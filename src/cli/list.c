#include "cli/commands.h"

#include <nexus/catalog.h>

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const cli_flag flags[] = {{CLI_PASSED_FLAG("--json", NULL, CLI_SWITCH, "print the entries as JSON")}};

static const char *text_of(const json_t *entry, const char *key) {
    return json_string_value(json_object_get(entry, key));
}

static void print_entry(const json_t *entry) {
    const char *catalog = text_of(entry, "catalog"), *source = text_of(entry, "source"),
               *sha256 = text_of(entry, "sha256");
    printf("  %-22s %-12s ", text_of(entry, "name"),
           strcmp(catalog, "package") == 0 ? text_of(entry, "catalog_name") : catalog);
    if (!source) {
        int layers = (int)json_integer_value(json_object_get(entry, "layers"));
        printf("%d layer%s over %s\n", layers, layers == 1 ? "" : "s", text_of(entry, "base"));
        return;
    }
    bool local = json_is_true(json_object_get(entry, "local"));
    printf("%s%s%.12s%s\n", source, sha256 ? "  sha256 " : "", sha256 ? sha256 : "",
           local            ? ""
           : *source == '/' ? "  (missing)"
                            : "  (not downloaded yet)");
}

static void print_entries(const json_t *entries) {
    static const char *const kinds[][2] = {{"vehicle", "Vehicles"}, {"scene", "Scenes"}, {"policy", "Policies"}};
    for (size_t kind = 0; kind < NX_COUNT(kinds); kind++) {
        for (size_t i = 0, shown = 0; i < json_array_size(entries); i++) {
            if (strcmp(text_of(json_array_get(entries, i), "kind"), kinds[kind][0]) != 0)
                continue;
            if (!shown++)
                printf("%s:\n", kinds[kind][1]);
            print_entry(json_array_get(entries, i));
        }
    }
}

static int list(const cli_options *options) {
    char *json;
    nx_error error;
    nx_status status = nx_list_entries(&options->launch, &json, &error);
    if (status != NX_OK)
        return cli_exit_code(status, &error);
    json_t *all = cli_was_given(options, "--json") ? NULL : json_loads(json, 0, NULL);
    if (all)
        print_entries(json_object_get(all, "entries"));
    else
        puts(json);
    json_decref(all);
    free(json);
    return 0;
}

const cli_command cli_list_command = {
    .name = "list",
    .usage =
        "List the vehicles, scenes and policies of the bundled catalog, of installed packages and of your project.\n\n"
        "Usage: nexus list [flags]\n\n"
        "Example:\n"
        "  nexus list\n\n",
    .takes = "--catalog",
    CLI_FLAGS(flags),
    .run = list,
};
