// `nexus check`: a vehicle's report, for people or as JSON.
#include "cli/commands.h"

#include <nexus/vehicle_check.h>

#include <math.h>
#include <string.h>

static const cli_flag flags[] = {{CLI_PASSED_FLAG("--json", NULL, CLI_SWITCH, "print the report as JSON")}};

static double millimetres(double metres) { return round(metres * 1e4) / 10 + 0.0; }

static void print_figures(const nx_vehicle_report *report) {
    const nx_vehicle *vehicle = report->vehicle;
    printf("%s\n  mass              %.4g kg, %.3g m across its rotors\n", vehicle->prim, vehicle->mass, report->span);
    printf("  centre of mass    %g mm forward, %g mm right, %g mm down\n", millimetres(vehicle->centre[0]),
           millimetres(vehicle->centre[1]), millimetres(vehicle->centre[2]));
    printf("  inertia           %.3g, %.3g, %.3g kg m^2\n", vehicle->inertia[0][0], vehicle->inertia[1][1],
           vehicle->inertia[2][2]);
    printf("  thrust to weight  %.2f", report->thrust_to_weight);
    if (report->level_to_weight < 0.99 * report->thrust_to_weight)
        printf(", or %.2f while it stays level", report->level_to_weight);
    if (isnan(report->hover_command)) {
        puts("\n  hover command     none: it can't hover");
        return;
    }
    printf("\n  hover command     %.3f\n", report->hover_command);
    printf("  authority         %.3g, %.3g, %.3g rad/s^2 of roll, pitch and yaw\n", report->authority[0],
           report->authority[1], report->authority[2]);
    if (isnan(report->endurance))
        puts("  endurance         unknown: that takes a NexusBatteryAPI and the shipped motors");
    else
        printf("  endurance         %.1f min of hover at %.3g W, with no reserve\n", report->endurance / 60,
               report->hover_power);
}

static void print_order(const nx_vehicle_report *report) {
    printf("  controller        %s", report->controller);
    if (report->airframe)
        printf(", airframe \"%s\"%s", report->airframe,
               strcmp(report->airframe, "auto") == 0 ? ": the run gives PX4 these rotors" : "");
    if (report->layout)
        printf("\n  layout            %s, %s PX4's standard motor order and spins\n", report->layout,
               report->in_order ? "in" : "NOT in");
    else
        puts("\n  layout            none of PX4's standard ones");
}

static void print_parts(const nx_vehicle_report *report) {
    printf("\n  %-5s  %-7s  %-18s  %-4s  %-20s  %s\n", "motor", "channel", "place", "spin", "hover", "prim");
    for (size_t i = 0; i < report->vehicle->rotor_count; i++) {
        const nx_rotor_report *each = &report->rotors[i];
        char hover[64] = "";
        if (!isnan(each->hover_speed))
            snprintf(hover, sizeof hover, "%.3f, %.1f rad/s", each->hover_command, each->hover_speed);
        printf("  %-5zu  %-7d  %-18s  %-4s  %-20s  %s\n", i + 1, each->rotor->channel, each->place,
               each->clockwise ? "cw" : "ccw", hover, each->rotor->prim);
    }
    puts(report->sensor_count ? "" : "\n  no sensors");
    for (const nx_sensor_report *each = report->sensors; each < report->sensors + report->sensor_count; each++)
        printf("  %-14s  %4g Hz  %s\n", each->kind, each->rate, each->prim);
    putchar('\n');
}

static void print_report(const nx_vehicle_report *report) {
    if (report->vehicle) {
        print_figures(report);
        print_order(report);
        print_parts(report);
    }
    for (const nx_finding *each = report->findings; each < report->findings + report->finding_count; each++)
        printf("%s: %s\n", each->fatal ? "error" : "warning", each->message);
    if (!report->finding_count)
        puts("No mistakes found.");
    else if (!report->vehicle)
        puts("It can't be built, so there are no figures, and there may be more to mend.");
}

static int check(const cli_options *options) {
    nx_vehicle_report *report;
    nx_error error;
    if (nx_check_vehicle(&options->launch, &report, &error) != NX_OK)
        return cli_exit_code(error.status, &error);
    if (cli_was_given(options, "--json"))
        puts(report->json);
    else
        print_report(report);
    int code = report->fatal_count ? CLI_FAILED : 0;
    nx_free_vehicle_report(report);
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
