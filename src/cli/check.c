// `nexus check`: a vehicle's report, for people or as JSON.
#include "cli/commands.h"

#include <nexus/inspect.h>

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const cli_flag flags[] = {{CLI_PASSED_FLAG("--json", NULL, CLI_SWITCH, "print the report as JSON")}};

static const char *text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

// NaN for one that could not be worked out.
static double value_of(const json_t *number) { return json_is_number(number) ? json_number_value(number) : NAN; }
static double figure(const json_t *object, const char *key) { return value_of(json_object_get(object, key)); }
static double item(const json_t *list, size_t index) { return value_of(json_array_get(list, index)); }

static void print_centre(const json_t *centre) {
    static const char *const ways[3][2] = {{"forward,", "back,"}, {"right,", "left,"}, {"down\n", "up\n"}};
    printf("  centre of mass   ");
    for (size_t axis = 0; axis < 3; axis++) {
        double millimetres = round(item(centre, axis) * 1e4) / 10;
        printf(" %g mm %s", fabs(millimetres), ways[axis][millimetres < 0]);
    }
}

static void print_mass(const json_t *vehicle) {
    const json_t *centre = json_object_get(vehicle, "centre_of_mass"), *rows = json_object_get(vehicle, "inertia");
    printf("%s\n  mass              %.4g kg, %.3g m across its rotors\n", text(vehicle, "prim"),
           figure(vehicle, "mass"), figure(vehicle, "span"));
    print_centre(centre);
    printf("  inertia           %.3g, %.3g, %.3g kg m^2\n", item(json_array_get(rows, 0), 0),
           item(json_array_get(rows, 1), 1), item(json_array_get(rows, 2), 2));
}

static void print_hover(const json_t *vehicle) {
    const json_t *authority = json_object_get(vehicle, "authority");
    double all = figure(vehicle, "thrust_to_weight"), level = figure(vehicle, "level_to_weight");
    double command = figure(vehicle, "hover_command"), endurance = figure(vehicle, "endurance");
    printf("  thrust to weight  %.2f", all);
    if (level < 0.99 * all)
        printf(", or %.2f while it stays level", level);
    if (isnan(command)) {
        puts("\n  hover command     none: it can't hover");
        return;
    }
    printf("\n  hover command     %.3f\n", command);
    printf("  authority         %.3g, %.3g, %.3g rad/s^2 of roll, pitch and yaw\n", item(authority, 0),
           item(authority, 1), item(authority, 2));
    if (isnan(endurance))
        puts("  endurance         unknown: that takes a NexusBatteryAPI and the shipped motors");
    else
        printf("  endurance         %.1f min of hover at %.1f W, with no reserve\n", endurance / 60,
               figure(vehicle, "hover_power"));
}

static void print_order(const json_t *vehicle) {
    const char *airframe = text(vehicle, "airframe"), *layout = text(vehicle, "layout");
    printf("  controller        %s", text(vehicle, "controller"));
    if (airframe)
        printf(", airframe \"%s\"%s", airframe,
               strcmp(airframe, "auto") == 0 ? ": the run gives PX4 these rotors" : "");
    if (layout)
        printf("\n  layout            %s, %s PX4's standard motor order and spins\n", layout,
               json_is_true(json_object_get(vehicle, "in_order")) ? "in" : "NOT in");
    else
        puts("\n  layout            none of PX4's standard ones");
}

static void print_parts(const json_t *vehicle) {
    const json_t *rotors = json_object_get(vehicle, "rotors"), *sensors = json_object_get(vehicle, "sensors"), *each;
    size_t i;
    printf("\n  %-5s  %-7s  %-18s  %-4s  %-20s  %s\n", "motor", "channel", "place", "spin", "hover", "prim");
    json_array_foreach(rotors, i, each) {
        char hover[64] = "";
        if (!isnan(figure(each, "hover_speed")))
            snprintf(hover, sizeof hover, "%.3f, %.1f rad/s", figure(each, "hover_command"),
                     figure(each, "hover_speed"));
        printf("  %-5zu  %-7.0f  %-18s  %-4s  %-20s  %s\n", i + 1, figure(each, "channel"), text(each, "place"),
               text(each, "spin"), hover, text(each, "prim"));
    }
    puts(json_array_size(sensors) ? "" : "\n  no sensors");
    json_array_foreach(sensors, i, each) {
        printf("  %-14s  %4g Hz  %s\n", text(each, "kind"), figure(each, "rate"), text(each, "prim"));
    }
    putchar('\n');
}

static void print_report(const json_t *report) {
    const json_t *vehicle = json_object_get(report, "vehicle"), *findings = json_object_get(report, "findings"), *each;
    size_t i;
    if (json_is_object(vehicle)) {
        print_mass(vehicle);
        print_hover(vehicle);
        print_order(vehicle);
        print_parts(vehicle);
    }
    json_array_foreach(findings, i, each) {
        printf("%s: %s\n", json_is_true(json_object_get(each, "fatal")) ? "error" : "warning", text(each, "message"));
    }
    if (!json_array_size(findings))
        puts("No mistakes found.");
    else if (!json_is_object(vehicle))
        puts("There are no figures until that is mended, and there may be more to mend.");
}

static int check(const cli_options *options) {
    char *json;
    nx_error error;
    if (nx_check_vehicle(&options->launch, &json, &error) != NX_OK)
        return cli_exit_code(error.status, &error);
    json_t *report = json_loads(json, 0, NULL);
    if (report && !cli_was_given(options, "--json"))
        print_report(report);
    else
        puts(json);
    int code = json_is_true(json_object_get(report, "flies")) ? 0 : CLI_FAILED;
    json_decref(report);
    free(json);
    return code;
}

const cli_command cli_check_command = {
    .name = "check",
    .usage = "Report a vehicle's mass, thrust, hover, endurance, motors and sensors, and its likely mistakes.\n"
             "It flies nothing. It exits with 1 if the vehicle can't fly.\n\n"
             "Usage: nexus check --vehicle V [flags]\n\n"
             "Example:\n"
             "  nexus check --vehicle quad\n\n",
    .takes = "--vehicle --scene --layer --model --catalog --library --set --controller",
    CLI_FLAGS(flags),
    .run = check,
};
