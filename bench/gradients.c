// Times gradients of a position-controlled flight, and prints one JSON object: gradients VEHICLE WORLDS TICKS [THREADS]
// A VEHICLE that ends in .nxm is a model file. The loss is on the last position; the gradient is against the first
// state and the setpoint of each tick. Nothing reads the sensors, so the rollout leaves them out.
#include <nexus/gradient.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STATE, SETPOINT, POSITION, STATE_GRADIENT, SETPOINT_GRADIENT, ARRAYS };

typedef struct subject {
    nx_run *run;
    nx_rollout *rollout;
    nx_buffer *buffers[ARRAYS];
    nx_array arrays[ARRAYS];
} subject;

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Every world is in flight toward its own place when the rollout begins.
static nx_status take_off(nx_run *run, nx_error *error) {
    const nx_signal *setpoint;
    NX_TRY(nx_run_signal(run, "setpoint", NULL, &setpoint, error));
    float *places = malloc(setpoint->size);
    for (size_t i = 0; places && i < setpoint->size / sizeof *places; i++)
        places[i] = (i % 3 == 2 ? 20.f : 0.f) + (float)(i % 17) / 17;
    nx_status status = nx_run_write_signal(run, setpoint, (nx_array){places, setpoint->size, NX_DEVICE_CPU}, error);
    free(places);
    return status == NX_OK ? nx_run_step(run, 50, error) : status;
}

static nx_status prepare(subject *self, int64_t ticks, nx_error *error) {
    const nx_term inputs[] = {{.name = "state"}, {"setpoint", .every = 1}};
    const nx_term output = {.name = "state/position"};
    NX_TRY(nx_rollout_create(self->run,
                             &(nx_rollout_plan){sizeof(nx_rollout_plan), ticks, false, inputs, &output, 2, 1},
                             &self->rollout, error));
    for (int i = 0; i < ARRAYS; i++) {
        nx_term_shape shape =
            i == POSITION ? nx_rollout_output(self->rollout, 0) : nx_rollout_input(self->rollout, i % 3);
        NX_TRY(nx_buffer_create(nx_run_stats(self->run).device, shape.size, &self->buffers[i], error));
        self->arrays[i] = nx_buffer_array(self->buffers[i]);
    }
    return NX_OK;
}

// The inputs are what the run holds, so that it flies as it would have.
static nx_status fill_inputs(subject *self, int64_t ticks, nx_error *error) {
    const nx_signal *setpoint;
    NX_TRY(nx_run_signal(self->run, "setpoint", NULL, &setpoint, error));
    for (int64_t tick = 0; tick < ticks; tick++) {
        nx_array row = self->arrays[SETPOINT];
        row = (nx_array){(char *)row.values + (size_t)tick * setpoint->size, setpoint->size, row.device};
        NX_TRY(nx_run_read_signal(self->run, setpoint, row, error));
    }
    return nx_run_read_state(self->run, "state", self->arrays[STATE], error);
}

static nx_status roll(const subject *self, bool back, nx_error *error) {
    const nx_array *arrays = self->arrays;
    return back ? nx_rollout_gradient(self->rollout, arrays, &arrays[POSITION], NULL, &arrays[STATE_GRADIENT], error)
                : nx_rollout_forward(self->rollout, arrays, &arrays[POSITION], error);
}

// The first call compiles. The rate is that of the best call in the half second after it.
static nx_status measure(const subject *self, const char *name, bool back, double world_ticks, nx_error *error) {
    double began = seconds(), best = INFINITY;
    NX_TRY(roll(self, back, error));
    double first = seconds() - began;
    double end = seconds() + 0.5;
    while ((began = seconds()) < end) {
        NX_TRY(roll(self, back, error));
        best = fmin(best, seconds() - began);
    }
    printf("\"first_%s_s\": %.4f, \"%s_world_ticks_per_s\": %.4g, ", name, first, name, world_ticks / best);
    return NX_OK;
}

static nx_status measure_all(subject *self, const nx_launch *launch, int64_t ticks, nx_error *error) {
    NX_TRY(nx_run_create(launch, &self->run, error));
    NX_TRY(take_off(self->run, error));
    double began = seconds();
    NX_TRY(prepare(self, ticks, error));
    printf("{\"create_s\": %.4f, ", seconds() - began);
    NX_TRY(fill_inputs(self, ticks, error));
    NX_TRY(measure(self, "forward", false, (double)(launch->worlds * ticks), error));
    NX_TRY(measure(self, "gradient", true, (double)(launch->worlds * ticks), error));
    NX_TRY(nx_run_step(self->run, ticks, error));
    nx_stats stats = nx_run_stats(self->run);
    printf("\"backend\": \"%s\", \"worlds\": %ld, \"ticks\": %ld}\n", stats.backend, (long)stats.worlds, (long)ticks);
    return stats.flying == stats.worlds ? NX_OK
                                        : nx_fail(error, NX_INVALID, "some worlds ended, so the rates are void");
}

int main(int count, char **arguments) {
    if (count != 4 && count != 5)
        return fputs("usage: gradients VEHICLE WORLDS TICKS [THREADS]\n", stderr), 2;
    static const double start[] = {0, 0, 20};
    nx_launch launch = nx_launch_defaults();
    launch.model = strstr(arguments[1], ".nxm") ? arguments[1] : NULL;
    launch.vehicle = launch.model ? NULL : arguments[1];
    launch.scene = launch.model ? NULL : "empty";
    launch.controller = "pid";
    launch.estimator = "ground_truth";
    launch.guidance = "external";
    launch.start = start;
    launch.worlds = strtol(arguments[2], NULL, 10);
    launch.threads = count == 5 ? (int)strtol(arguments[4], NULL, 10) : 0;
    subject self = {0};
    nx_error error;
    nx_status status = measure_all(&self, &launch, strtol(arguments[3], NULL, 10), &error);
    nx_rollout_destroy(self.rollout);
    nx_run_destroy(self.run);
    for (int i = 0; i < ARRAYS; i++)
        nx_buffer_destroy(self.buffers[i]);
    return status == NX_OK ? 0 : (fprintf(stderr, "%s\n", error.message), 1);
}
