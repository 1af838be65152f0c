// Flies PX4 from a script: up to 5 m, four headings, 200 m east and back, and down. Each step is checked against the
// truth. Usage: px4_tour [VEHICLE [SCENE]]. It needs a real PX4: see docs/px4-scripting.md.
#include <nexus/px4.h>
#include <nexus/run.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double HEIGHT = 5, LEG = 200;   // m
static const double TIMEOUT = 120, REST = 2; // s of sim time
static const char BODIES[] = "vehicle/body/";
static const double DEGREE = M_PI / 180;

typedef struct tour {
    nx_run *run;
    nx_px4_client *client;
    const nx_px4_state *px4;
    nx_error error;
} tour;

// A row of a body's pose history.
typedef struct __attribute__((packed)) pose {
    double t;
    float position[3], orientation[4], linear_velocity[3], angular_velocity[3];
} pose;

static double now(const tour *self) { return nx_run_stats(self->run).sim_seconds; }

static nx_status step(tour *self) {
    NX_TRY(nx_run_step(self->run, 25, &self->error));
    for (nx_px4_text said; nx_px4_next_text(self->client, &said);)
        printf("%6.1f s  PX4: %s\n", said.time, said.text);
    return nx_run_over(self->run) ? nx_fail(&self->error, NX_INVALID, "the run ended early") : NX_OK;
}

static nx_status wait_until(tour *self, const bool *flag, bool value) {
    for (double end = now(self) + TIMEOUT; *flag != value;) {
        if (now(self) > end)
            return nx_fail(&self->error, NX_PEER, "timed out. %s%s", self->px4->refusal, self->px4->warning);
        NX_TRY(step(self));
    }
    for (double end = now(self) + REST; now(self) < end;)
        NX_TRY(step(self));
    return NX_OK;
}

// The first body is the base body.
static nx_status read_truth(tour *self, pose *truth) {
    size_t count;
    const nx_history *history = nx_run_histories(self->run, &count);
    while (--count && strncmp(history->key, BODIES, strlen(BODIES)) != 0)
        history++;
    return nx_run_read(self->run, history->key, 0, truth, sizeof *truth, &self->error);
}

static nx_status expect(tour *self, const double goal[3], double yaw) {
    pose truth;
    NX_TRY(read_truth(self, &truth));
    double x = truth.orientation[0], y = truth.orientation[1], z = truth.orientation[2], w = truth.orientation[3];
    double true_yaw = atan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z));
    double miss = hypot(hypot(truth.position[0] - goal[0], truth.position[1] - goal[1]), truth.position[2] - goal[2]);
    double turn = isnan(yaw) ? 0 : fabs(remainder(true_yaw - yaw, 2 * M_PI));
    printf("%6.1f s  (%g, %g, %g): off by %.2f m and %.1f degrees\n", truth.t, goal[0], goal[1], goal[2], miss,
           turn / DEGREE);
    return miss < 1.5 && turn < 5 * DEGREE ? NX_OK : nx_fail(&self->error, NX_INVALID, "that is too far off");
}

static nx_status visit(tour *self, const double goal[3], double yaw) {
    NX_TRY(nx_px4_goto(self->client, goal, yaw, &self->error));
    NX_TRY(wait_until(self, &self->px4->at_target, true));
    return expect(self, goal, yaw);
}

static nx_status fly(tour *self) {
    const double above[3] = {0, 0, HEIGHT}, east[3] = {0, -LEG, HEIGHT}, ground[3] = {0, 0, 0};
    NX_TRY(nx_px4_connect(self->run, NULL, &self->client, &self->error));
    self->px4 = nx_px4_read(self->client);

    NX_TRY(nx_px4_takeoff(self->client, HEIGHT, &self->error));
    NX_TRY(wait_until(self, &self->px4->at_target, true));
    NX_TRY(expect(self, above, NAN));
    for (int quarter = 1; quarter <= 4; quarter++)
        NX_TRY(visit(self, above, quarter * 90 * DEGREE));
    NX_TRY(visit(self, east, -90 * DEGREE));
    NX_TRY(visit(self, above, 90 * DEGREE));
    nx_px4_land(self->client);
    NX_TRY(wait_until(self, &self->px4->armed, false));
    NX_TRY(expect(self, ground, NAN));

    NX_TRY(nx_run_finish(self->run, &self->error));
    size_t count;
    const nx_figure *figures = nx_run_figures(self->run, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(figures[i].name, "px4_warnings") == 0 && figures[i].value > 0)
            return nx_fail(&self->error, NX_PEER, "PX4 gave warnings; see %s", nx_run_folder(self->run));
    return NX_OK;
}

int main(int count, char **arguments) {
    nx_launch launch = nx_launch_defaults();
    launch.vehicle = count > 1 ? arguments[1] : "quad";
    launch.scene = count > 2 ? arguments[2] : "empty";
    launch.controller = "px4";
    launch.rtf = 0;

    tour self = {0};
    nx_status status = nx_run_create(&launch, &self.run, &self.error);
    if (status == NX_OK)
        status = fly(&self);
    nx_px4_close(self.client);
    nx_run_destroy(self.run);
    if (status != NX_OK)
        fprintf(stderr, "%s\n", self.error.message);
    return status == NX_OK ? 0 : 1;
}
