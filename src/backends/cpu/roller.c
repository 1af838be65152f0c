// Each thread takes a block of worlds at a time, so memory goes by threads, not by worlds.
#include "backends/cpu/roller.h"

#include "backends/cpu/walker.h"

#include <stdlib.h>

enum { SHARED_WORK = 64 }; // block-ticks below which one thread works alone

typedef struct cpu_roller {
    nx_roller roller;
    nx_arena arena;
    const nx_cpu *cpu;
    struct prepared {
        nx_runnable *runnables;
        size_t count;
        nx_walker *walkers; // by thread
    } prepared[NX_COURSE_KINDS];
    // The job in hand.
    nx_walker *walkers;
    atomic_bool gives_up;
} cpu_roller;

static void work(void *context, int thread, size_t block) {
    cpu_roller *self = context;
    if (!atomic_load_explicit(&self->gives_up, memory_order_relaxed))
        nx_walk_block(&self->walkers[thread], self->cpu, block);
}

static nx_status prepare(cpu_roller *self, const nx_course *course, struct prepared *made, nx_error *error) {
    if (!made->runnables && !(made->runnables = NX_NEW(&self->arena, nx_runnable, course->routine_count)))
        return nx_out_of_memory(error);
    for (; made->count < course->routine_count; made->count++)
        if (made->count % 2 != NX_BACK || course->kind == NX_REVERSE_COURSE)
            made->runnables[made->count] =
                nx_make_runnable(&course->routines[made->count], self->cpu->variant, &self->arena);
    nx_walker *walkers = nx_aligned_array(&self->arena, (size_t)self->cpu->backend.threads, sizeof *walkers);
    for (int thread = 0; thread < self->cpu->backend.threads; thread++) {
        if (!walkers || !nx_equip_walker(&self->arena, self->cpu, course, made->runnables, &walkers[thread]))
            return nx_out_of_memory(error);
        walkers[thread].gives_up = &self->gives_up;
        walkers[thread].thread = thread;
    }
    made->walkers = walkers;
    return NX_OK;
}

static nx_status run_course(nx_roller *roller, const nx_course *course, nx_course_arrays arrays, nx_error *error) {
    cpu_roller *self = (cpu_roller *)roller;
    if (!self->prepared[course->kind].walkers)
        NX_TRY(prepare(self, course, &self->prepared[course->kind], error));
    self->walkers = self->prepared[course->kind].walkers;
    for (int thread = 0; thread < self->cpu->backend.threads; thread++)
        self->walkers[thread].arrays = arrays;
    self->walkers->asks = course->request->wants_stop;
    self->walkers->work = 0;
    atomic_store_explicit(&self->gives_up, false, memory_order_relaxed);
    bool shared = self->cpu->block_count * (course->request->ticks + 1) >= SHARED_WORK;
    nx_pool_share(shared ? self->cpu->pool : NULL, self->cpu->block_count, 1, work, self);
    return NX_OK;
}

static void destroy(nx_roller *roller) {
    cpu_roller *self = (cpu_roller *)roller;
    for (const struct prepared *each = self->prepared; each < self->prepared + NX_COURSE_KINDS; each++)
        for (size_t i = 0; i < each->count; i++)
            nx_free_runnable(&each->runnables[i]);
    nx_arena_free(&self->arena);
    free(self);
}

nx_status nx_cpu_roller(nx_backend *backend, nx_roller **roller, nx_error *error) {
    cpu_roller *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->roller = (nx_roller){run_course, destroy};
    self->cpu = (const nx_cpu *)backend;
    *roller = &self->roller;
    return NX_OK;
}
