// Times one kind of work through the C API, and prints one JSON object: c_api WORK LAUNCH.yaml COUNT
#include <nexus/gradient.h>
#include <nexus/launch_file.h>
#include <nexus/worlds.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// The rollout's inputs, its output, and the gradients against its inputs.
enum { VELOCITY, SETPOINTS, POSITION, BY_VELOCITY, BY_SETPOINTS, GOALS, PLACES, SNAPSHOT, ARRAYS };

typedef struct subject {
    nx_run *run;
    int64_t count; // of ticks or of calls
    const nx_signal *setpoint, *position;
    nx_rollout *rollout;
    nx_buffer *buffers[ARRAYS];
    nx_array arrays[ARRAYS];
} subject;

typedef nx_status action(subject *self, nx_error *error);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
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

static nx_status allocate(subject *self, int array, size_t size, nx_error *error) {
    NX_TRY(nx_buffer_create(nx_run_stats(self->run).device, size, &self->buffers[array], error));
    self->arrays[array] = nx_buffer_array(self->buffers[array]);
    return NX_OK;
}

static nx_status fly(subject *self, nx_error *error) { return nx_run_step(self->run, self->count, error); }
static nx_status step(subject *self, nx_error *error) { return nx_run_step(self->run, 1, error); }

// Every world is in flight toward a place of its own.
static nx_status take_off(subject *self, nx_error *error) {
    NX_TRY(nx_run_signal(self->run, "setpoint", NULL, &self->setpoint, error));
    size_t size = self->setpoint->size;
    float *goals = malloc(size);
    for (size_t i = 0; goals && i < size / sizeof *goals; i++)
        goals[i] = (i % 3 == 2 ? 2.f : 0.f) + (float)(i % 17) / 17;
    nx_status status = nx_run_write_signal(self->run, self->setpoint, (nx_array){goals, size, NX_DEVICE_CPU}, error);
    free(goals);
    NX_TRY(status);
    NX_TRY(allocate(self, GOALS, size, error));
    NX_TRY(nx_run_read_signal(self->run, self->setpoint, self->arrays[GOALS], error));
    return nx_run_step(self->run, 250, error);
}

static nx_status prepare_loop(subject *self, nx_error *error) {
    NX_TRY(nx_run_signal(self->run, "vehicle/body/base", "position", &self->position, error));
    NX_TRY(allocate(self, PLACES, self->position->size, error));
    return take_off(self, error);
}

static nx_status loop(subject *self, nx_error *error) {
    NX_TRY(nx_run_write_signal(self->run, self->setpoint, self->arrays[GOALS], error));
    NX_TRY(step(self, error));
    return nx_run_read_signal(self->run, self->position, self->arrays[PLACES], error);
}

static nx_status prepare_snapshot(subject *self, nx_error *error) {
    NX_TRY(allocate(self, SNAPSHOT, nx_run_snapshot_size(self->run), error));
    return step(self, error);
}

static nx_status snapshot(subject *self, nx_error *error) {
    nx_array bytes = self->arrays[SNAPSHOT];
    NX_TRY(nx_run_snapshot(self->run, bytes.values, bytes.size, error));
    return nx_run_restore(self->run, bytes.values, bytes.size, error);
}

static nx_status gradient(subject *self, nx_error *error) {
    const nx_array *arrays = self->arrays;
    return nx_rollout_gradient(self->rollout, arrays, &arrays[POSITION], NULL, &arrays[BY_VELOCITY], error);
}

// The inputs are what the run holds. The first gradient compiles, and the run then shows that no world ends.
static nx_status prepare_gradient(subject *self, nx_error *error) {
    const nx_term inputs[] = {{.name = "state/velocity"}, {"setpoint", .every = 1}};
    const nx_term output = {.name = "state/position"};
    const nx_rollout_plan plan = {sizeof plan, self->count, false, inputs, &output, 2, 1};
    NX_TRY(take_off(self, error));
    NX_TRY(nx_rollout_create(self->run, &plan, &self->rollout, error));
    for (int i = 0; i < GOALS; i++) {
        nx_rollout *rollout = self->rollout;
        nx_term_shape shape = i == POSITION ? nx_rollout_output(rollout, 0) : nx_rollout_input(rollout, i % 3);
        NX_TRY(allocate(self, i, shape.size, error));
    }
    for (int64_t tick = 0; tick < self->count; tick++) {
        nx_array row = self->arrays[GOALS];
        row.values = (char *)self->arrays[SETPOINTS].values + (size_t)tick * row.size;
        NX_TRY(nx_run_read_signal(self->run, self->setpoint, row, error));
    }
    NX_TRY(nx_run_read_state(self->run, inputs[0].name, self->arrays[VELOCITY], error));
    NX_TRY(gradient(self, error));
    return fly(self, error);
}

typedef struct work {
    const char *name;
    action *prepare, *act;
    bool counts_calls; // and not ticks of one call
    double patience;   // s, for which it is tried again
} work;

static const work works[] = {
    {"fly", NULL, fly, false, 0},
    {"step", NULL, step, true, 0},
    {"loop", prepare_loop, loop, true, 0},
    {"snapshot", prepare_snapshot, snapshot, true, 0},
    {"gradient", prepare_gradient, gradient, false, 0.2},
};

static nx_status measure(subject *self, const work *chosen, nx_error *error) {
    if (chosen->prepare)
        NX_TRY(chosen->prepare(self, error));
    double least = INFINITY, end = now() + chosen->patience;
    do {
        double began = now();
        for (int64_t call = 0; call < (chosen->counts_calls ? self->count : 1); call++)
            NX_TRY(chosen->act(self, error));
        least = fmin(least, now() - began);
    } while (now() < end);
    nx_stats stats = nx_run_stats(self->run);
    nx_outcome first;
    NX_TRY(nx_run_outcomes(self->run, 0, 1, &first, error));
    if (stats.flying != stats.worlds)
        return nx_fail(error, NX_INVALID, "some worlds ended, so the timing is void");
    printf("{\"seconds\": %g, \"world_ticks\": %ld, \"reached\": %d, \"hash\": %lu, \"peak_bytes\": %ld}\n", least,
           (long)stats.world_ticks, first.reached, (unsigned long)first.hash, peak_bytes());
    return NX_OK;
}

int main(int count, char **arguments) {
    const work *chosen = NULL;
    for (size_t i = 0; count == 4 && i < NX_COUNT(works); i++)
        if (strcmp(arguments[1], works[i].name) == 0)
            chosen = &works[i];
    if (!chosen)
        return fputs("usage: c_api fly|step|loop|snapshot|gradient LAUNCH.yaml COUNT\n", stderr), 2;
    subject self = {.count = strtol(arguments[3], NULL, 10)};
    nx_launch launch = nx_launch_defaults();
    nx_launch_file *file;
    nx_error error;
    bool failed = nx_fill_launch(&launch, arguments[2], (nx_texts){0}, &file, &error) ||
                  nx_run_create(&launch, &self.run, &error) || measure(&self, chosen, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    nx_rollout_destroy(self.rollout);
    nx_run_destroy(self.run);
    nx_free_launch_file(file);
    for (int i = 0; i < ARRAYS; i++)
        nx_buffer_destroy(self.buffers[i]);
    return failed;
}
