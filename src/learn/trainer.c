// What the methods share: the files, progress, and the evaluation.
#include "learn/trainer.h"

#include "core/listener.h"
#include "launch/parts/task_parts.h"
#include "launch/run_state.h"
#include "system/file.h"
#include "system/numbers.h"

#include <nexus/environment.h>

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".safetensors"
static const double TELL_EVERY_S = 1, SAVE_EVERY_S = 10;
static const int64_t FIRST_UNSEEN_WORLD = 4000000000; // no training numbers its worlds this high
enum { UNSEEN_WORLDS = 1000, POOR_PERCENT = 90 };

// ---- Making one ----

static nx_status check_is_free(const char *path, bool overwrite, const char *remedy, nx_error *error) {
    struct stat about;
    if (stat(path, &about) != 0)
        return errno == ENOENT ? NX_OK : nx_cannot_read(path, errno, error);
    if (!S_ISREG(about.st_mode))
        return nx_fail(error, NX_EXISTS, "%s: it is a folder, a pipe or a device; give -o another name", path);
    return overwrite ? NX_OK : nx_fail(error, NX_EXISTS, "%s: it exists; %s, or give -o another name", path, remedy);
}

static nx_status name_files(nx_trainer *self, nx_error *error) {
    const nx_training *asked = &self->training;
    const char *suffix = asked->output ? strrchr(asked->output, '.') : NULL;
    if (!suffix || strcmp(suffix, SUFFIX) != 0)
        return nx_fail(error, NX_INVALID,
                       "-o %s: a policy's name ends in " SUFFIX
                       ", and its ONNX file goes beside it; write -o policy" SUFFIX,
                       asked->output ? asked->output : "");
    int stem = (int)(suffix - asked->output);
    self->facts.onnx = nx_arena_format(&self->arena, "%.*s.onnx", stem, asked->output);
    self->facts.checkpoint = nx_arena_format(&self->arena, "%.*s.checkpoint", stem, asked->output);
    char *folder = nx_arena_format(&self->arena, "%s", asked->output);
    if (!self->facts.onnx || !self->facts.checkpoint || !folder)
        return nx_out_of_memory(error);
    folder = dirname(folder);
    if (access(folder, W_OK | X_OK) != 0)
        return nx_unusable_folder(folder, errno, error);
    if (asked->resume && access(self->facts.checkpoint, F_OK) != 0)
        return nx_fail(error, NX_NOT_FOUND,
                       "--resume: there is no %s, so that training has finished or never saved; drop --resume",
                       self->facts.checkpoint);
    NX_TRY(check_is_free(self->facts.checkpoint, asked->overwrite || asked->resume,
                         "add --resume to go on from it or --overwrite to start again", error));
    NX_TRY(check_is_free(asked->output, asked->overwrite, "add --overwrite", error));
    return check_is_free(self->facts.onnx, asked->overwrite, "add --overwrite", error);
}

static nx_status read_hidden(const char *text, nx_trainer_facts *facts, nx_error *error) {
    for (const char *next = text;; next++) {
        char *end;
        long width = strtol(next, &end, 10);
        if (width < 1 || width > NX_MAX_DENSE_WIDTH || (*end && *end != ',') || facts->layer_count + 1 == NX_MAX_LAYERS)
            return nx_fail(error, NX_INVALID,
                           "--hidden %.100s: those are no hidden layers; give 1 to %d widths of 1 to %d, as in 64,64",
                           text, NX_MAX_LAYERS - 1, NX_MAX_DENSE_WIDTH);
        facts->widths[++facts->layer_count] = (size_t)width;
        if (!*(next = end))
            return NX_OK;
    }
}

static nx_status check_training(const nx_launch *launch, const nx_training *asked, nx_error *error) {
    const struct {
        const char *flag;
        double value, most;
    } numbers[] = {{"--iterations", (double)asked->iterations, 1e9},
                   {"--horizon", (double)asked->horizon, 1e4},
                   {"--learning-rate", asked->learning_rate, 1},
                   {"--checkpoint-every", asked->checkpoint_every, 1e9}};
    for (size_t i = 0; i < NX_COUNT(numbers); i++)
        if (!(numbers[i].value >= 0 && numbers[i].value <= numbers[i].most))
            return nx_fail(error, NX_INVALID, "%s %g: that is out of range; give a number above 0 and up to %g",
                           numbers[i].flag, numbers[i].value, numbers[i].most);
    if (!launch->task)
        return nx_fail(error, NX_INVALID, "--task: is missing; give goto, track, race or one of your own");
    if (launch->controller || launch->policy)
        return nx_fail(error, NX_INVALID, "%s: a training flies its own; drop it",
                       launch->policy ? "--policy" : "--controller");
    return asked->method ? NX_OK : nx_fail(error, NX_INVALID, "--method: is missing; name it");
}

static nx_status look_at_task(nx_trainer *self, nx_error *error) {
    nx_launch one = self->launch;
    one.worlds = 1;
    one.device = NX_DEVICE_CPU;
    one.listener = self->listener;
    NX_TRY(nx_create_blind_run(&one, &self->run, error));
    nx_trainer_facts *facts = &self->facts;
    NX_TRY(nx_run_conventions(self->run, &facts->conventions, error));
    const nx_assembly *assembly = self->run->built.assembly;
    nx_task_attributes task;
    memcpy(&task, assembly->area + nx_find_task(assembly)->attributes.first, sizeof task);
    self->duration = task.duration;
    facts->widths[0] = facts->conventions.observations;
    facts->widths[++facts->layer_count] = facts->conventions.actions;
    if (facts->widths[0] <= NX_MAX_DENSE_WIDTH)
        return NX_OK;
    return nx_fail(error, NX_UNSUPPORTED,
                   "--task %s: it observes %zu values, and a policy takes at most %d; observe fewer",
                   facts->conventions.task, facts->widths[0], NX_MAX_DENSE_WIDTH);
}

static nx_status set_up(nx_trainer *self, const nx_launch *launch, const nx_training *training, nx_error *error) {
    if (launch->size != sizeof *launch || training->size != sizeof *training)
        return nx_fail(error, NX_INVALID,
                       "nx_training: its size or the launch's is not this library's; set each to its sizeof");
    *self = (nx_trainer){.launch = *launch, launch->listener, *training};
    self->launch.listener = (nx_listener){0};
    self->launch.rtf = 0;
    self->training.hidden = training->hidden ? training->hidden : "64,64";
    self->training.checkpoint_every = training->checkpoint_every != 0 ? training->checkpoint_every : SAVE_EVERY_S;
    NX_TRY(check_training(launch, training, error));
    NX_TRY(read_hidden(self->training.hidden, &self->facts, error));
    NX_TRY(name_files(self, error));
    return look_at_task(self, error);
}

nx_status nx_trainer_create(const nx_launch *launch, const nx_training *training, nx_trainer **trainer,
                            nx_error *error) {
    *trainer = calloc(1, sizeof **trainer);
    nx_status status = *trainer ? set_up(*trainer, launch, training, error) : nx_out_of_memory(error);
    if (status != NX_OK) {
        nx_trainer_destroy(*trainer);
        *trainer = NULL;
    }
    return status;
}

void nx_trainer_destroy(nx_trainer *self) {
    if (!self)
        return;
    nx_run_destroy(self->run);
    nx_arena_free(&self->arena);
    free(self);
}

const nx_trainer_facts *nx_trainer_describe(const nx_trainer *self) { return &self->facts; }

// ---- Iterations ----

nx_status nx_trainer_begin(nx_trainer *self, int64_t iterations, const char *settings, nx_error *error) {
    self->facts.iterations = iterations;
    self->settings = nx_arena_format(&self->arena, "--method %s --hidden %s --iterations %" PRId64 " %s",
                                     self->training.method, self->training.hidden, iterations, settings);
    if (!self->settings)
        return nx_out_of_memory(error);
    NX_TRY(self->training.resume ? nx_open_checkpoint(self, error) : NX_OK);
    self->told = self->saved = nx_wall_seconds();
    self->began = self->told - self->facts.seconds;
    return NX_OK;
}

nx_turn nx_trainer_count(nx_trainer *self, int64_t steps, double reward) {
    nx_trainer_facts *facts = &self->facts;
    double now = nx_wall_seconds();
    facts->done++;
    facts->steps += steps;
    facts->seconds = now - self->began;
    self->reward += reward;
    self->rewards++;
    if (facts->done >= facts->iterations)
        return NX_GO_ON;
    if (now - self->told >= TELL_EVERY_S) {
        nx_tell(self->listener, "%2" PRId64 "%%, %.0f s: %.1f M steps, reward %.3f a step",
                100 * facts->done / facts->iterations, facts->seconds, 1e-6 * (double)facts->steps,
                self->reward / (double)self->rewards);
        self->told = now;
        self->reward = 0;
        self->rewards = 0;
    }
    if (self->listener.wants_stop && self->listener.wants_stop(self->listener.self))
        return NX_SAVE_AND_STOP;
    return now - self->saved >= self->training.checkpoint_every ? NX_SAVE : NX_GO_ON;
}

// ---- The result ----

static int by_size(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

// Of the true position from the task's `setpoint`, over the episodes that finished. It stays 0 with none of either.
static nx_status find_median_miss(nx_trainer *self, nx_run *run, nx_error *error) {
    float goals[UNSEEN_WORLDS][3], misses[UNSEEN_WORLDS];
    const nx_signal *signal;
    if (nx_run_signal(run, "setpoint", NULL, &signal, NULL) != NX_OK)
        return NX_OK;
    nx_outcome *outcomes = NX_NEW(&self->arena, nx_outcome, UNSEEN_WORLDS);
    NX_TRY(outcomes ? nx_run_outcomes(run, 0, UNSEEN_WORLDS, outcomes, error) : nx_out_of_memory(error));
    NX_TRY(nx_run_read_signal(run, signal, (nx_array){goals, sizeof goals, NX_DEVICE_CPU}, error));
    size_t count = 0;
    for (size_t i = 0; i < UNSEEN_WORLDS; i++) {
        const float *at = outcomes[i].position;
        if (outcomes[i].ending == NX_FINISHED)
            misses[count++] = hypotf(hypotf(at[0] - goals[i][0], at[1] - goals[i][1]), at[2] - goals[i][2]);
    }
    qsort(misses, count, sizeof *misses, by_size);
    self->median_miss = count ? misses[count / 2] : 0;
    return NX_OK;
}

static nx_status score(nx_trainer *self, nx_run *run, nx_error *error) {
    nx_scores scores;
    NX_TRY(nx_run_step(run, (int64_t)fmin(2 * self->duration / self->launch.dt + 1, INT32_MAX), error));
    NX_TRY(nx_run_scores(run, &scores, error));
    NX_TRY(nx_run_endings(run, self->endings, (size_t[NX_ENDINGS]){0}, error));
    self->facts.episodes = scores.episodes;
    self->facts.successes = scores.successes;
    self->facts.earned = scores.earned;
    self->has_aim = scores.has_aim;
    return find_median_miss(self, run, error);
}

// It flies the file, as a user would.
static nx_status evaluate(nx_trainer *self, nx_error *error) {
    nx_launch launch = self->launch;
    launch.controller = "policy";
    launch.policy = self->training.output;
    launch.worlds = UNSEEN_WORLDS;
    launch.first_world = FIRST_UNSEEN_WORLD;
    launch.device = NX_DEVICE_CPU;
    nx_run *run;
    NX_TRY(nx_create_blind_run(&launch, &run, error));
    nx_status status = score(self, run, error);
    nx_run_destroy(run);
    return status;
}

// Null if memory runs out. A text that is no UTF-8 is left out.
static char *describe_origin(const nx_trainer *self) {
    const nx_vehicle *vehicle = &self->run->built.vehicle;
    json_t *origin = json_pack("{s:s, s:o*, s:o*, s:{s:o*, s:f, s:i}, s:I}", "nexus", nx_version(), "command",
                               json_string(self->training.command), "settings", json_string(self->settings), "vehicle",
                               "prim", json_string(vehicle->prim), "mass", vehicle->mass, "rotors",
                               (int)vehicle->rotor_count, "steps", (json_int_t)self->facts.steps);
    char *text = json_dumps(origin, 0);
    json_decref(origin);
    return text;
}

nx_status nx_trainer_finish(nx_trainer *self, const nx_layer *layers, size_t count, nx_error *error) {
    nx_policy policy = {self->facts.conventions, .layer_count = count};
    memcpy(policy.layers, layers, (count < NX_MAX_LAYERS ? count : NX_MAX_LAYERS) * sizeof *layers);
    char *origin = describe_origin(self);
    NX_TRY(origin ? nx_arena_adopt(&self->arena, origin, free, error) : nx_out_of_memory(error));
    policy.origin = origin;
    NX_TRY(nx_write_policy(&policy, NX_SAFETENSORS, self->training.output, error));
    (void)unlink(self->facts.onnx); // an older one must not pass for this policy's, if the next write fails
    NX_TRY(nx_write_policy(&policy, NX_ONNX, self->facts.onnx, error));
    (void)unlink(self->facts.checkpoint);
    return evaluate(self, error);
}

// For a poor result: how its episodes ended, and what to try.
static void advise(const nx_trainer *self, FILE *to) {
    const char *comma = "\nOf its episodes,";
    for (nx_ending ending = NX_FINISHED; ending < NX_ENDINGS; ending++) {
        if (!self->endings[ending])
            continue;
        (void)fprintf(to, "%s %" PRId64 " %s", comma, self->endings[ending], nx_ending_name(ending));
        if (ending == NX_FINISHED && self->median_miss > 0)
            (void)fprintf(to, " (half within %.2f m of the goal)", self->median_miss);
        comma = ",";
    }
    if (self->launch.estimator && strcmp(self->launch.estimator, "ground_truth") != 0)
        (void)fprintf(to, ". Success is judged by the true position, which an estimate may miss by that much");
    (void)fprintf(to,
                  ".\nTry another --method, --horizon or --iterations, or --set the task within the vehicle's reach.");
}

static void put_result(const nx_trainer *self, FILE *to) {
    const nx_trainer_facts *facts = &self->facts;
    double percent = 100.0 * (double)facts->successes / (double)facts->episodes;
    double good = self->has_aim ? percent : 100.0 * (double)self->endings[NX_FINISHED] / (double)facts->episodes;
    (void)fprintf(to,
                  "Trained for %.1f M steps in %.2f s, and wrote %s and %s.\nFrom %" PRId64 " unseen starts of %s it ",
                  1e-6 * (double)facts->steps, facts->seconds, self->training.output, facts->onnx, facts->episodes,
                  facts->conventions.task);
    if (self->has_aim)
        (void)fprintf(to, "succeeds in %.1f%%, and ", percent);
    (void)fprintf(to, "earns %.1f an episode.", facts->earned);
    if (good < POOR_PERCENT)
        advise(self, to);
}

const char *nx_trainer_summary(nx_trainer *self) {
    const nx_trainer_facts *facts = &self->facts;
    char *text;
    size_t size;
    FILE *to = open_memstream(&text, &size);
    if (!to)
        return "";
    locale_t plain = nx_plain_locale(), callers = uselocale(plain);
    if (facts->episodes)
        put_result(self, to);
    else
        (void)fprintf(to, "Stopped after %" PRId64 " of %" PRId64 " iterations. Add --resume to go on from %s.",
                      facts->done, facts->iterations, facts->checkpoint);
    uselocale(callers);
    if (plain)
        freelocale(plain);
    (void)fclose(to);
    return text && nx_arena_adopt(&self->arena, text, free, NULL) == NX_OK ? text : "";
}
