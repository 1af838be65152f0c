#include "backends/cpu/stepper.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/pool.h"
#include "backends/cpu/runnable.h"
#include "backends/cpu/transpose.h"
#include "core/float_mode.h"

enum {
    SHARED_BLOCKS = 64, // below this, waking other threads costs more than it saves
    TAKEN_BLOCKS = 16,  // that a thread takes at a time
};

// One thread's banks, each [cell][lane].
typedef struct workplace {
    uint32_t *stored, *states[2], *steady, *seen;
    void *temporaries;
} workplace;

typedef struct cpu_stepper {
    nx_stepper stepper;
    nx_arena arena;
    const nx_stepping *plan;
    nx_runnable begin, tick, look;
    size_t lanes, block_count, state_cells, steady_cells;
    uint32_t *blocks; // each the state, the steady cells, and the episode
    workplace *places;
    nx_pool *pool;
    int threads;
    bool outgrows_caches;
    // The job in hand: a reset where there is no action.
    const uint32_t *action;
    nx_env_results results;
    int64_t episode;
} cpu_stepper;

typedef struct block {
    uint32_t *state, *steady, *episodes;
    size_t first, worlds; // the second counts the lanes that hold one
} block;

static size_t block_words(const cpu_stepper *self) {
    return (self->state_cells + self->steady_cells + 1) * self->lanes;
}

static block block_at(const cpu_stepper *self, size_t index) {
    uint32_t *state = self->blocks + index * block_words(self), *steady = state + self->state_cells * self->lanes;
    size_t first = index * self->lanes, left = self->plan->worlds - first;
    return (block){state, steady, steady + self->steady_cells * self->lanes, first,
                   left < self->lanes ? left : self->lanes};
}

static void run(const nx_runnable *routine, const workplace *mine, uint32_t *steady, uint32_t *before,
                uint32_t *after) {
    void *banks[NX_BANKS] = {[NX_STORED] = mine->stored,
                             [NX_STEADY] = steady,
                             [NX_BEFORE] = before,
                             [NX_AFTER] = after,
                             [NX_SEEN] = mine->seen};
    nx_run_routine(routine, banks, mine->temporaries);
}

// Writes the start of each lane's episode to `state` and `steady`, and looks at it.
static void begin(const cpu_stepper *self, const workplace *mine, block at, uint32_t *state, uint32_t *steady) {
    const nx_stepping *plan = self->plan;
    for (size_t lane = 0; lane < self->lanes; lane++) {
        mine->stored[plan->number * self->lanes + lane] = plan->first_world + (uint32_t)(at.first + lane);
        mine->stored[plan->episode * self->lanes + lane] = at.episodes[lane];
    }
    run(&self->begin, mine, steady, NULL, state);
    run(&self->look, mine, steady, state, NULL);
}

static void write_observations(const cpu_stepper *self, const workplace *mine, block at, size_t lane, size_t count,
                               bool final) {
    const nx_stepping *plan = self->plan;
    uint32_t *to = (final ? self->results.final_observation : self->results.observation).values;
    const uint32_t *seen = mine->seen + NX_SEEN_OBSERVATION * self->lanes + lane;
    size_t width = plan->observations, world = at.first + lane;
    if (to)
        nx_transpose(seen, self->lanes, width, count, to + world * width, width);
    if (plan->poses)
        nx_transpose(seen + width * self->lanes, self->lanes, plan->pose_words, count,
                     plan->poses + (final * plan->worlds + world) * plan->pose_words, plan->pose_words);
}

static void reset_block(const cpu_stepper *self, const workplace *mine, block at) {
    for (size_t lane = 0; lane < self->lanes; lane++)
        at.episodes[lane] = self->episode < 0 ? at.episodes[lane] + 1 : (uint32_t)self->episode;
    begin(self, mine, at, at.state, at.steady);
    write_observations(self, mine, at, 0, at.worlds, false);
}

// `ended` has a bit for each lane.
static void restart_lanes(const cpu_stepper *self, const workplace *mine, block at, uint32_t ended) {
    size_t lanes = self->lanes;
    for (uint32_t rest = ended; rest; rest &= rest - 1) {
        size_t lane = (size_t)__builtin_ctz(rest);
        write_observations(self, mine, at, lane, 1, true);
        at.episodes[lane]++;
    }
    begin(self, mine, at, mine->states[0], mine->steady);
    for (uint32_t rest = ended; rest; rest &= rest - 1) {
        size_t lane = (size_t)__builtin_ctz(rest);
        write_observations(self, mine, at, lane, 1, false);
        for (size_t i = lane; i < self->state_cells * lanes; i += lanes)
            at.state[i] = mine->states[0][i];
        for (size_t i = lane; i < self->steady_cells * lanes; i += lanes)
            at.steady[i] = mine->steady[i];
    }
}

static void fly_step(const cpu_stepper *self, const workplace *mine, block at) {
    size_t actions = self->plan->actions;
    nx_transpose(self->action + at.first * actions, actions, at.worlds, actions, at.steady, self->lanes);
    uint32_t *before = at.state, ticks = self->plan->course->request->ticks;
    size_t share = block_words(self) * sizeof *at.state / ticks; // of the next block, that each tick fetches
    const char *next_block = (const char *)(at.state + block_words(self));
    if (ticks == 1)
        before = memcpy(mine->states[0], before, self->state_cells * self->lanes * sizeof *before);
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        uint32_t *after = tick == ticks ? at.state : mine->states[tick % 2];
        if (self->outgrows_caches && at.first + self->lanes < self->plan->worlds)
            nx_fetch_ahead(next_block + (tick - 1) * share, share);
        run(&self->tick, mine, at.steady, before, after);
        before = after;
    }
    run(&self->look, mine, at.steady, at.state, NULL);
}

static void write_bytes(const uint32_t *restrict cell, block at, nx_array to) {
    uint8_t *restrict bytes = (uint8_t *)to.values + at.first;
    if (at.worlds == 16) // a count that the compiler knows
        for (size_t lane = 0; lane < 16; lane++)
            bytes[lane] = (uint8_t)cell[lane];
    else
        for (size_t lane = 0; lane < at.worlds; lane++)
            bytes[lane] = (uint8_t)cell[lane];
}

static void step_block(const cpu_stepper *self, const workplace *mine, block at) {
    const nx_env_results *results = &self->results;
    const uint32_t *seen = mine->seen, *endings = seen + NX_SEEN_ENDING * self->lanes;
    fly_step(self, mine, at);
    write_observations(self, mine, at, 0, at.worlds, false);
    memcpy((uint32_t *)results->reward.values + at.first, seen + NX_SEEN_REWARD * self->lanes,
           at.worlds * sizeof *seen);
    write_bytes(endings, at, results->ending);
    write_bytes(seen + NX_SEEN_TERMINATED * self->lanes, at, results->terminated);
    write_bytes(seen + NX_SEEN_TRUNCATED * self->lanes, at, results->truncated);
    write_bytes(seen + NX_SEEN_SUCCESS * self->lanes, at, results->success);
    uint32_t ended = 0;
    for (size_t lane = 0; lane < at.worlds; lane++)
        ended |= (uint32_t)(endings[lane] != NX_FLYING) << lane;
    if (ended)
        restart_lanes(self, mine, at, ended);
    // Spare lanes would fall to the ground, and make the block pay for contact.
    for (size_t i = 0; at.worlds < self->lanes && i < (self->state_cells + self->steady_cells) * self->lanes;
         i += self->lanes)
        for (size_t lane = at.worlds; lane < self->lanes; lane++)
            at.state[i + lane] = at.state[i];
}

static void work(void *context, int thread, size_t index) {
    cpu_stepper *self = context;
    (self->action ? step_block : reset_block)(self, &self->places[thread], block_at(self, index));
}

static nx_status do_job(cpu_stepper *self) {
    nx_float_mode mode = nx_enter_float_mode();
    nx_pool_share(self->threads > 1 ? self->pool : NULL, self->block_count, TAKEN_BLOCKS, work, self);
    nx_leave_float_mode(mode);
    return NX_OK;
}

static nx_status reset(nx_stepper *stepper, int64_t episode, nx_array observation, void *stream, nx_error *error) {
    (void)stream, (void)error;
    cpu_stepper *self = (cpu_stepper *)stepper;
    self->action = NULL;
    self->episode = episode;
    self->results.observation = observation;
    return do_job(self);
}

static nx_status step(nx_stepper *stepper, nx_array action, const nx_env_results *results, void *stream,
                      nx_error *error) {
    (void)stream, (void)error;
    cpu_stepper *self = (cpu_stepper *)stepper;
    self->action = action.values;
    self->results = *results;
    return do_job(self);
}

static void destroy(nx_stepper *stepper) {
    cpu_stepper *self = (cpu_stepper *)stepper;
    nx_pool_destroy(self->pool);
    nx_free_runnable(&self->begin);
    nx_free_runnable(&self->tick);
    nx_free_runnable(&self->look);
    nx_arena arena = self->arena; // which holds `self`
    nx_arena_free(&arena);
}

// ---- Setting up ----

static void *new_bank(cpu_stepper *self, size_t cells) {
    return nx_aligned_array(&self->arena, (cells + 1) * self->lanes, sizeof(uint32_t));
}

static bool equip(cpu_stepper *self, workplace *each) {
    const nx_course *course = self->plan->course;
    *each = (workplace){new_bank(self, course->request->map->ring->layout.stored_count),
                        {new_bank(self, self->state_cells), new_bank(self, self->state_cells)},
                        new_bank(self, self->steady_cells),
                        new_bank(self, course->cells[NX_SEEN]),
                        new_bank(self, nx_most_temporary_cells(course->routines, course->routine_count))};
    return each->stored && each->states[0] && each->states[1] && each->steady && each->seen && each->temporaries;
}

static nx_status set_up(cpu_stepper *self, nx_variant variant, nx_error *error) {
    const nx_routine *routines = self->plan->course->routines;
    self->begin = nx_make_runnable(&routines[NX_BEGIN], variant, &self->arena);
    self->tick = nx_make_runnable(&routines[NX_TICK], variant, &self->arena);
    self->look = nx_make_runnable(&routines[NX_LOOK], variant, &self->arena);
    NX_TRY(nx_new_blocks(&self->arena, self->plan->worlds, self->block_count, block_words(self) * sizeof(uint32_t),
                         &self->blocks, error));
    self->outgrows_caches = nx_outgrows_caches(self->block_count * block_words(self) * sizeof(uint32_t));
    self->places = NX_NEW(&self->arena, workplace, (size_t)self->threads);
    for (int i = 0; i < self->threads; i++)
        if (!self->places || !equip(self, &self->places[i]))
            return nx_out_of_memory(error);
    return nx_pool_create(self->threads, &self->pool, error);
}

nx_status nx_cpu_stepper(const nx_stepping *stepping, nx_variant variant, int threads, nx_stepper **stepper,
                         nx_error *error) {
    nx_arena arena = {0};
    cpu_stepper *self = NX_NEW(&arena, cpu_stepper, 1);
    if (!self)
        return nx_out_of_memory(error);
    size_t lanes = nx_lanes_of(variant), blocks = (stepping->worlds + lanes - 1) / lanes;
    size_t useful = blocks < SHARED_BLOCKS ? 1 : blocks / (SHARED_BLOCKS / 2);
    threads = threads ? threads : nx_usable_cores();
    *self = (cpu_stepper){{reset, step, destroy},
                          arena,
                          stepping,
                          .lanes = lanes,
                          .block_count = blocks,
                          .state_cells = stepping->course->cells[NX_BEFORE],
                          .steady_cells = stepping->course->cells[NX_STEADY],
                          .threads = (size_t)threads < useful ? threads : (int)useful};
    nx_status status = set_up(self, variant, error);
    if (status == NX_OK)
        *stepper = &self->stepper;
    else
        destroy(&self->stepper);
    return status;
}
