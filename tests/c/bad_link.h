// An offboard client joined to the fake autopilot by a link that loses, repeats and holds up frames.
#ifndef NX_TESTS_BAD_LINK_H
#define NX_TESTS_BAD_LINK_H

#include "scratch_folder.h"

#include "peers/px4/console.h"
#include "peers/px4/fake/autopilot.h"

enum { QUEUE_SIZE = 1 << 18, TICK_NS = 20000000 };
static const nx_geodetic HOME = {47.397742, 8.545594, 488};

typedef struct link_faults {
    int lost, repeated; // frames in 100
    double stall;       // s: the longest that one direction is held up, every 10 s or so
} link_faults;

typedef struct byte_queue {
    uint8_t bytes[QUEUE_SIZE];
    size_t size;
    double held_until;
} byte_queue;

typedef struct rig {
    nx_mavlink_link link;
    nx_mavlink_listener listener;
    link_faults faults;
    unsigned seed;
    byte_queue up, down;
    int64_t time_ns;
    nx_px4_console console;
    nx_fake_autopilot fake;
    nx_px4_client *client;
    const nx_px4_state *px4;
} rig;

static inline void enqueue(rig *self, byte_queue *queue, const uint8_t *frame, size_t size) {
    int roll = rand_r(&self->seed) % 100;
    for (int copies = roll < self->faults.lost ? 0 : roll < 100 - self->faults.repeated ? 1 : 2; copies > 0; copies--) {
        assert_true(queue->size + size <= QUEUE_SIZE);
        memcpy(queue->bytes + queue->size, frame, size);
        queue->size += size;
    }
}

// The bytes that arrive in this tick.
static inline size_t release(rig *self, byte_queue *queue) {
    if (self->fake.now < queue->held_until)
        return 0;
    if (rand_r(&self->seed) % 500 == 0)
        queue->held_until = self->fake.now + self->faults.stall * rand_r(&self->seed) / RAND_MAX;
    size_t size = queue->size;
    queue->size = 0;
    return size;
}

static inline nx_status add_listener(nx_mavlink_link *link, nx_mavlink_listener listener, nx_error *error) {
    (void)error;
    ((rig *)link)->listener = listener;
    return NX_OK;
}

static inline void remove_listener(nx_mavlink_link *link, const void *self) {
    assert_ptr_equal(((rig *)link)->listener.self, self);
}

static inline void send_up(nx_mavlink_link *link, const uint8_t *frame, size_t size) {
    enqueue((rig *)link, &((rig *)link)->up, frame, size);
}

static inline void send_down(void *self, const nx_mavlink_frame *frame) {
    enqueue(self, &((rig *)self)->down, frame->bytes, frame->size);
}

static inline void step(rig *self) {
    self->time_ns += TICK_NS;
    nx_fake_receive(&self->fake, self->up.bytes, release(self, &self->up));
    nx_fake_tick(&self->fake, (double)self->time_ns * 1e-9);
    size_t size = release(self, &self->down), first = size / 3; // a stream breaks anywhere
    self->listener.receive(self->listener.self, self->down.bytes, first);
    self->listener.receive(self->listener.self, self->down.bytes + first, size - first);
    self->listener.tick(self->listener.self, self->time_ns);
}

static inline void sleep_for(rig *self, double seconds) {
    for (double end = self->fake.now + seconds; self->fake.now < end;)
        step(self);
}

#define wait_until(self, condition)                                                                                    \
    for (double end = (self)->fake.now + 200; !(condition); step(self))                                                \
        if ((self)->fake.now > end)                                                                                    \
    fail_msg("never: %s", #condition)

static inline rig *open_rig(link_faults faults, unsigned seed) {
    rig *self = calloc(1, sizeof *self);
    if (!self)
        abort();
    self->link = (nx_mavlink_link){3, add_listener, remove_listener, send_up};
    self->faults = faults;
    self->seed = seed;
    self->console.started = true;
    nx_fake_begin(&self->fake, self->link.system_id, send_down, self);
    nx_fake_locate(&self->fake, HOME);
    nx_px4_options options = nx_px4_defaults();
    options.console = &self->console;
    assert_int_equal(nx_px4_open(&self->link, &options, &self->client, NULL), NX_OK);
    self->px4 = nx_px4_read(self->client);
    return self;
}

static inline void close_rig(rig *self) {
    nx_px4_close(self->client);
    free(self);
}

#endif
