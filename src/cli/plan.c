#include "cli/commands.h"

#include <nexus/launch_file.h>

#include <jansson.h>
#include <stdlib.h>

static const cli_flag flags[] = {
    {CLI_PASSED_FLAG("--json", NULL, CLI_SWITCH, "print one JSON object, which --receipt takes")}};

static void print_stage(json_t *row) {
    const char *texts[] = {"class", "stage", "prim"};
    for (size_t i = 0; i < NX_COUNT(texts); i++) {
        const char *text = json_string_value(json_object_get(row, texts[i]));
        texts[i] = text ? text : "";
    }
    json_int_t segment = json_integer_value(json_object_get(row, "segment"));
    if (segment)
        printf("  segment %-3d", (int)segment);
    else
        printf("  %-11s", "host");
    printf("%-20s %-20s %s\n", texts[0], texts[1], texts[2]);
}

static void print_plan(json_t *plan) {
    json_t *ring = json_incref(json_object_get(plan, "ring"));
    json_object_del(plan, "ring");
    json_dumpf(plan, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    puts("\n\nThe ring, one tick:");
    for (size_t i = 0; i < json_array_size(ring); i++)
        print_stage(json_array_get(ring, i));
    json_decref(ring);
}

static int plan_launch(const cli_options *options) {
    char *json;
    nx_error error;
    nx_status status = nx_plan(&options->launch, &json, &error);
    if (status != NX_OK)
        return cli_exit_code(status, &error);
    json_t *plan = cli_was_given(options, "--json") ? NULL : json_loads(json, 0, NULL);
    if (plan)
        print_plan(plan);
    else
        puts(json);
    json_decref(plan);
    free(json);
    return 0;
}

static int plan(const cli_options *options) { return cli_with_files(options, plan_launch); }

const cli_command cli_plan_command = {
    .name = "plan",
    .usage = "Print the receipt that a run would have, and its ring. It flies nothing, starts no peer and makes no run "
             "folder.\n\n"
             "Usage: nexus plan [the flags of `nexus run`]\n\n"
             "Example:\n"
             "  nexus plan --vehicle quad --scene empty --controller pid\n\n",
    .takes = "*",
    CLI_FLAGS(flags),
    .run = plan,
};
