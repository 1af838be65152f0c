// Times the C API and prints one JSON object: c_api VEHICLE SCENE WORLDS TICKS
#include <nexus/run.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// getrusage would count the memory of the process that started this one.
static long peak_bytes(void) {
    char line[256];
    long kilobytes = 0;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kilobytes = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kilobytes * 1024;
}

static nx_status time_steps(nx_run *run, long ticks, nx_error *error) {
    double began = seconds();
    for (long tick = 0; tick < ticks; tick++)
        NX_TRY(nx_run_step(run, 1, error));
    double stepped = seconds();
    NX_TRY(nx_run_step(run, ticks, error));
    printf("{\"one_a_call_ns\": %g, \"all_in_one_call_ns\": %g, \"peak_bytes\": %ld}\n",
           1e9 * (stepped - began) / (double)ticks, 1e9 * (seconds() - stepped) / (double)ticks, peak_bytes());
    return NX_OK;
}

int main(int count, char **arguments) {
    static const double waypoints[][3] = {{0, 0, 2}, {4, 0, 2}, {4, 4, 3}, {0, 4, 2}};
    if (count != 5)
        return fputs("usage: c_api VEHICLE SCENE WORLDS TICKS\n", stderr), 2;
    nx_launch launch = nx_launch_defaults();
    launch.vehicle = arguments[1];
    launch.scene = arguments[2];
    launch.worlds = strtol(arguments[3], NULL, 10);
    launch.controller = "pid";
    launch.waypoints = waypoints;
    launch.waypoint_count = NX_COUNT(waypoints);
    launch.repeat = true;
    launch.threads = 1;
    nx_run *run;
    nx_error error;
    bool failed = nx_run_create(&launch, &run, &error) || time_steps(run, strtol(arguments[4], NULL, 10), &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    nx_run_destroy(run);
    return failed;
}
