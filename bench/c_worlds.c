// Times arrays, recording, resets and snapshots, and prints one JSON object: c_worlds VEHICLE SCENE WORLDS TICKS
// A VEHICLE that ends in .nxmodel is a model file. Times are in ns, the best of five runs.
#include <nexus/worlds.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct subject {
    nx_run *run;
    const nx_signal *controls, *pose;
    nx_buffer *commands, *poses, *snapshot;
    long times;
} subject;

typedef nx_status action(const subject *self, nx_error *error);

static nx_status write_controls(const subject *self, nx_error *error) {
    return nx_run_write_signal(self->run, self->controls, nx_buffer_array(self->commands), error);
}

static nx_status read_pose(const subject *self, nx_error *error) {
    return nx_run_read_signal(self->run, self->pose, nx_buffer_array(self->poses), error);
}

static nx_status step(const subject *self, nx_error *error) { return nx_run_step(self->run, 1, error); }

static nx_status write_step_read(const subject *self, nx_error *error) {
    NX_TRY(write_controls(self, error));
    NX_TRY(step(self, error));
    return read_pose(self, error);
}

static nx_status fly_and_finish(const subject *self, nx_error *error) {
    NX_TRY(nx_run_step(self->run, self->times, error));
    return nx_run_finish(self->run, error);
}

static nx_status reset_one(const subject *self, nx_error *error) {
    return nx_run_reset(self->run, (nx_choice){&(int64_t){0}, 1}, error);
}

static nx_status snapshot(const subject *self, nx_error *error) {
    nx_array bytes = nx_buffer_array(self->snapshot);
    return nx_run_snapshot(self->run, bytes.values, bytes.size, error);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static nx_status set_up(subject *self, const nx_launch *launch, nx_error *error) {
    NX_TRY(nx_run_create(launch, &self->run, error));
    nx_device device = nx_run_stats(self->run).device;
    NX_TRY(nx_run_signal(self->run, "controls", NULL, &self->controls, error));
    NX_TRY(nx_run_signal(self->run, "estimate", NULL, &self->pose, error));
    NX_TRY(nx_buffer_create(device, self->controls->size, &self->commands, error));
    NX_TRY(nx_buffer_create(device, self->pose->size, &self->poses, error));
    NX_TRY(nx_buffer_create(NX_DEVICE_CPU, nx_run_snapshot_size(self->run), &self->snapshot, error));
    NX_TRY(nx_run_read_signal(self->run, self->controls, nx_buffer_array(self->commands), error));
    NX_TRY(snapshot(self, error));
    return read_pose(self, error);
}

static nx_status measure(const char *name, nx_launch launch, action *act, long times, nx_error *error) {
    double best = INFINITY;
    for (int attempt = 0; attempt < 5; attempt++) {
        subject self = {.times = times};
        nx_status status = set_up(&self, &launch, error);
        double began = seconds();
        for (long i = 0; i < (act == fly_and_finish ? 1 : times) && status == NX_OK; i++)
            status = act(&self, error);
        best = fmin(best, seconds() - began);
        nx_run_destroy(self.run);
        nx_buffer_destroy(self.commands);
        nx_buffer_destroy(self.poses);
        nx_buffer_destroy(self.snapshot);
        NX_TRY(status);
    }
    printf("\"%s\": %.0f, ", name, 1e9 * best / (double)times);
    return NX_OK;
}

static nx_status measure_all(nx_launch launch, long ticks, nx_error *error) {
    static const double high_up[] = {0, 0, 1e6}, waypoints[][3] = {{0, 0, 2}, {4, 0, 2}, {4, 4, 3}, {0, 4, 2}};
    nx_launch falling = launch;
    falling.controller = "external";
    falling.estimator = "ground_truth";
    falling.start = high_up;
    long until_it_lands = ticks < 50000 ? ticks : 50000;
    NX_TRY(measure("write", falling, write_controls, ticks, error));
    NX_TRY(measure("step", falling, step, until_it_lands, error));
    NX_TRY(measure("read", falling, read_pose, ticks, error));
    NX_TRY(measure("write_step_read", falling, write_step_read, until_it_lands, error));
    NX_TRY(measure("reset_one", falling, reset_one, 1 + ticks / 100, error));
    NX_TRY(measure("snapshot", falling, snapshot, 1 + ticks / 100, error));
    launch.controller = "pid";
    launch.waypoints = waypoints;
    launch.waypoint_count = NX_COUNT(waypoints);
    launch.repeat = true;
    NX_TRY(measure("tick", launch, fly_and_finish, ticks, error));
    launch.keep_rows = -1;
    NX_TRY(measure("tick_kept", launch, fly_and_finish, ticks, error));
    launch.keep_rows = 0;
    launch.record = true;
    return measure("tick_recorded", launch, fly_and_finish, ticks, error);
}

int main(int count, char **arguments) {
    if (count != 5)
        return fputs("usage: c_worlds VEHICLE SCENE WORLDS TICKS\n", stderr), 2;
    nx_launch launch = nx_launch_defaults();
    launch.model = strstr(arguments[1], ".nxmodel") ? arguments[1] : NULL;
    launch.vehicle = launch.model ? NULL : arguments[1];
    launch.scene = launch.model ? NULL : arguments[2];
    launch.worlds = strtol(arguments[3], NULL, 10);
    nx_error error;
    printf("{");
    if (measure_all(launch, strtol(arguments[4], NULL, 10), &error) != NX_OK)
        return fprintf(stderr, "%s\n", error.message), 1;
    printf("\"worlds\": %ld}\n", (long)launch.worlds);
    return 0;
}
