// Back-propagation through time. Each iteration flies every world on for a *window* of steps, with the network in the
// loop, and climbs the gradient of what they earned in it.
#include "backends/cpu/cpu.h"
#include "backends/cpu/state.h"
#include "core/float_mode.h"
#include "core/format.h"
#include "launch/parts/agility.h"
#include "launch/rollouts/closed_loop.h"
#include "launch/run_state.h"
#include "learn/network.h"
#include "learn/trainer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { WORLDS = 32, ITERATIONS = 500, MOST_WORLDS = 1 << 16, WIDEST_BLOCK = 16 };
static const double SHORTEST_WINDOW_S = 0.8, LONGEST_WINDOW_S = 2;
static const double EPISODE_S = 4; // most of a longer one would be spent at the goal
static const float WARM_UP = 20, MEAN_SHARE = 0.3f, SQUARE_SHARE = 0.03f;
static const float LONGEST_ADJOINT = 8; // times the usual, so that one tumbling world does not steer the rest

// What changes from one iteration to the next, besides the learner and the worlds.
typedef struct progress {
    float length; // of an action's adjoint, on average
} progress;

typedef struct bptt {
    nx_trainer *trainer;
    nx_arena *arena;
    size_t worlds, horizon;
    int64_t iterations, windows; // the second, of an episode
    double learning_rate;
    nx_run *run;
    nx_rollout *rollout;
    const nx_signal *endings, *earned;
    nx_feedback feedback;
    nx_learner learner;
    progress progress;
    size_t lanes;
    float *kept;                            // [thread][step][cell][lane]
    float *gradients;                       // [group][float]
    float *lengths, *ones, *before, *after; // [world]
    int32_t *ended;
    int64_t *chosen;
    void *snapshot;
} bptt;

// ---- The loop's other half ----

static nx_thought thought_of(const bptt *self, nx_feedback_place at) {
    const nx_learner *learner = &self->learner;
    return (nx_thought){learner,
                        self->kept + ((size_t)at.thread * self->horizon + at.row) * learner->cells * self->lanes,
                        .limit = self->progress.length > 0 ? LONGEST_ADJOINT * self->progress.length : 1e3f,
                        self->gradients + at.first_world / NX_GROUP * learner->floats, self->lengths + at.first_world};
}

static void think(void *context, nx_feedback_place at, void *observation) {
    nx_thought thought = thought_of(context, at);
    thought.observation = observation;
    nx_think(&thought);
}

static const void *recall(void *context, nx_feedback_place at) {
    const bptt *self = context;
    return (float *)thought_of(self, at).kept +
           (self->learner.cells - self->trainer->facts.conventions.actions) * self->lanes;
}

static void think_back(void *context, nx_feedback_place at, const void *action, void *observation) {
    nx_thought thought = thought_of(context, at);
    thought.action = action;
    thought.observation = observation;
    nx_think_back(&thought);
}

// ---- Setting up ----

// s. A window must show what an action leads to, or the policy never learns to brake. The time to tilt goes with the
// root of the authority; the two numbers fit `race` on vehicles from 1.5 to 120 kg.
static double choose_window(const nx_trainer *trainer) {
    double window = 11 / sqrt(nx_tilt_authority(&trainer->run->built)) - 0.5;
    return fmin(fmax(window, SHORTEST_WINDOW_S), LONGEST_WINDOW_S);
}

static nx_status choose_settings(bptt *self, nx_error *error) {
    nx_trainer *trainer = self->trainer;
    const nx_training *asked = &trainer->training;
    double rate = trainer->facts.conventions.rate;
    int64_t worlds = trainer->launch.worlds > 1 ? trainer->launch.worlds : WORLDS;
    if (trainer->launch.device == NX_DEVICE_CUDA)
        return nx_fail(error, NX_UNSUPPORTED, "--device cuda: bptt runs on the CPU; drop it, or give --method ppo");
    if (worlds % WIDEST_BLOCK || worlds > MOST_WORLDS)
        return nx_fail(error, NX_INVALID,
                       "--worlds %" PRId64 ": bptt flies whole blocks; give a multiple of %d, up to %d", worlds,
                       WIDEST_BLOCK, MOST_WORLDS);
    self->worlds = (size_t)worlds;
    double horizon = ceil(choose_window(trainer) * rate);
    double learning_rate = nx_task_learning_rate(trainer->facts.conventions.task);
    NX_TRY(nx_recall_choices(trainer, &horizon, &learning_rate, error));
    self->horizon = asked->horizon ? (size_t)asked->horizon : (size_t)fmin(ceil(horizon), 1000);
    self->iterations = asked->iterations ? asked->iterations : ITERATIONS;
    self->learning_rate = asked->learning_rate != 0 ? asked->learning_rate : learning_rate;
    trainer->training.horizon = (int64_t)self->horizon; // for the checkpoint
    trainer->training.learning_rate = self->learning_rate;
    self->windows = (int64_t)ceil(fmin(EPISODE_S, trainer->duration) * rate / (double)self->horizon);
    return NX_OK;
}

static nx_status open_rollout(bptt *self, nx_error *error) {
    nx_launch launch = self->trainer->launch;
    launch.worlds = (int64_t)self->worlds;
    launch.device = NX_DEVICE_CPU;
    launch.lanes = launch.lanes == 1 ? 0 : launch.lanes;
    NX_TRY(nx_create_blind_run(&launch, &self->run, error));
    NX_TRY(nx_run_signal(self->run, "world", "ending", &self->endings, error));
    NX_TRY(nx_run_signal(self->run, "score", "earned", &self->earned, error));
    int64_t every = llround(1 / (self->trainer->facts.conventions.rate * launch.dt));
    const nx_term action = {"action", .every = every},
                  outputs[] = {{"observation", .every = every}, {"score", .field = "earned"}};
    nx_rollout_plan plan = {sizeof plan,      every * (int64_t)self->horizon, .inputs = &action, outputs, 1,
                            NX_COUNT(outputs)};
    NX_TRY(nx_rollout_create(self->run, &plan, &self->rollout, error));
    self->feedback = (nx_feedback){think, recall, think_back, self};
    nx_close_loop(self->rollout, &self->feedback);
    return NX_OK;
}

static nx_status allocate(bptt *self, nx_error *error) {
    nx_stats stats = nx_run_stats(self->run);
    nx_variant variant;
    NX_TRY(nx_cpu_variant(stats.lanes, &variant, error));
    self->lanes = (size_t)stats.lanes;
    if (!nx_new_learner(self->arena, &self->trainer->facts, self->trainer->launch.seed, variant, &self->learner))
        return nx_out_of_memory(error);
    self->kept = nx_aligned_array(
        self->arena, (size_t)stats.threads * self->horizon * self->learner.cells * self->lanes, sizeof(float));
    self->gradients = nx_aligned_array(self->arena, self->worlds / NX_GROUP * self->learner.floats, sizeof(float));
    self->lengths = nx_aligned_array(self->arena, 4 * self->worlds, sizeof(float));
    self->ended = NX_NEW(self->arena, int32_t, self->worlds);
    self->chosen = NX_NEW(self->arena, int64_t, self->worlds);
    self->snapshot = nx_arena_array(self->arena, 1, nx_run_snapshot_size(self->run));
    if (!self->kept || !self->gradients || !self->lengths || !self->ended || !self->chosen || !self->snapshot)
        return nx_out_of_memory(error);
    self->ones = self->lengths + self->worlds;
    self->before = self->ones + self->worlds;
    self->after = self->before + self->worlds;
    for (size_t world = 0; world < self->worlds; world++)
        self->ones[world] = 1;
    return NX_OK;
}

// ---- Checkpoints ----

#define WORLDS_PIECE "worlds"

typedef struct pieces {
    char names[NX_MAX_LAYERS][32];
    nx_saved_piece all[NX_MAX_LAYERS + 4];
    size_t count;
} pieces;

// All but the worlds.
static void list_pieces(bptt *self, pieces *list) {
    const nx_learner *learner = &self->learner;
    *list = (pieces){.all = {{"progress", &self->progress, sizeof self->progress},
                             {"means", learner->means, learner->floats * sizeof(float)},
                             {"squares", learner->squares, learner->floats * sizeof(float)}},
                     .count = 3};
    for (size_t i = 0; i < learner->layer_count; i++) {
        (void)snprintf(list->names[i], sizeof list->names[i], "layers.%zu", i);
        list->all[list->count++] = (nx_saved_piece){list->names[i], learner->layers[i]->rows,
                                                    nx_dense_floats(learner->layers[i]) * sizeof(float)};
    }
}

static nx_status save(bptt *self, nx_error *error) {
    pieces list;
    list_pieces(self, &list);
    list.all[list.count++] = (nx_saved_piece){WORLDS_PIECE, self->snapshot, nx_run_snapshot_size(self->run)};
    NX_TRY(nx_run_snapshot(self->run, self->snapshot, nx_run_snapshot_size(self->run), error));
    return nx_trainer_save(self->trainer, list.all, list.count, error);
}

static nx_status restore(bptt *self, nx_error *error) {
    pieces list;
    list_pieces(self, &list);
    NX_TRY(nx_trainer_restore(self->trainer, list.all, list.count, error));
    nx_transpose_layers(&self->learner);
    const void *snapshot;
    size_t size;
    NX_TRY(nx_find_saved_piece(self->trainer, WORLDS_PIECE, &snapshot, &size, error));
    return nx_run_restore(self->run, snapshot, size, error);
}

// ---- An iteration ----

static nx_array array_of(const bptt *self, void *values) {
    return (nx_array){values, self->worlds * sizeof(float), NX_DEVICE_CPU};
}

// Worlds take turns, so that each window holds every age of an episode.
static nx_status start_next_episodes(bptt *self, int64_t iteration, nx_error *error) {
    NX_TRY(nx_run_read_signal(self->run, self->endings, array_of(self, self->ended), error));
    size_t count = 0;
    for (int64_t world = 0; world < (int64_t)self->worlds; world++)
        if (self->ended[world] || (iteration + world) % self->windows == 0)
            self->chosen[count++] = world;
    return nx_run_reset(self->run, (nx_choice){self->chosen, count}, error);
}

// The rate rises over the first iterations, and falls to nothing. Each moment starts as a plain mean.
static void climb(bptt *self, int64_t iteration) {
    float count = (float)(iteration + 1), left = 1 - (float)iteration / (float)self->iterations, length = 0;
    nx_ascend(&(nx_ascent){&self->learner, self->gradients, self->worlds / NX_GROUP,
                           (float)self->learning_rate * fminf(count / WARM_UP, left), fmaxf(1 / count, MEAN_SHARE),
                           fmaxf(1 / count, SQUARE_SHARE)});
    for (size_t world = 0; world < self->worlds; world++) {
        length += self->lengths[world];
        self->lengths[world] = 0;
    }
    self->progress.length = length / (float)(self->worlds * self->horizon);
}

static nx_status iterate(bptt *self, int64_t iteration, double *reward, nx_error *error) {
    NX_TRY(nx_run_read_signal(self->run, self->earned, array_of(self, self->before), error));
    NX_TRY(nx_rollout_gradient(self->rollout, NULL, (nx_array[]){{0}, array_of(self, self->after)},
                               (nx_array[]){{0}, array_of(self, self->ones)}, NULL, error));
    nx_float_mode mode = nx_enter_float_mode();
    climb(self, iteration);
    nx_leave_float_mode(mode);
    *reward = 0;
    for (size_t world = 0; world < self->worlds; world++)
        if (isfinite(self->after[world]))
            *reward += (self->after[world] - self->before[world]) / (double)(self->worlds * self->horizon);
    return start_next_episodes(self, iteration, error);
}

static nx_status train(bptt *self, nx_error *error) {
    const nx_trainer_facts *facts = &self->trainer->facts;
    NX_TRY(choose_settings(self, error));
    NX_TRY(open_rollout(self, error));
    NX_TRY(allocate(self, error));
    char settings[128];
    (void)nx_format(settings, sizeof settings, "--worlds %zu --horizon %zu --learning-rate %.9g", self->worlds,
                    self->horizon, self->learning_rate);
    NX_TRY(nx_trainer_begin(self->trainer, self->iterations, settings, error));
    NX_TRY(facts->done ? restore(self, error) : NX_OK);
    while (facts->done < facts->iterations) {
        double reward;
        NX_TRY(iterate(self, facts->done, &reward, error));
        nx_turn turn = nx_trainer_count(self->trainer, (int64_t)(self->worlds * self->horizon), reward);
        NX_TRY(turn == NX_GO_ON ? NX_OK : save(self, error));
        if (turn == NX_SAVE_AND_STOP)
            return NX_OK;
    }
    nx_layer layers[NX_MAX_LAYERS];
    if (!nx_learned_layers(self->arena, &self->learner, layers))
        return nx_out_of_memory(error);
    return nx_trainer_finish(self->trainer, layers, facts->layer_count, error);
}

nx_status nx_train_by_bptt(nx_trainer *trainer, nx_error *error) {
    nx_arena arena = {0};
    bptt self = {trainer, .arena = &arena};
    nx_status status = train(&self, error);
    nx_rollout_destroy(self.rollout);
    nx_run_destroy(self.run);
    nx_arena_free(&arena);
    return status;
}
