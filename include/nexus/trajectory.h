// What a tracking guidance plans at build, and how a controller follows it and looks ahead. See docs/trajectories.md.
#ifndef NEXUS_TRAJECTORY_H
#define NEXUS_TRAJECTORY_H

#include <nexus/signals.h>

// `reference`: where the vehicle should be in this tick, in world axes. Its position is the `setpoint`.
// While the guidance takes off, lands or holds, it is at rest, and its position may step.
typedef struct nx_reference {
    nx_vec3 position, velocity, acceleration, jerk;
    nx_real heading, heading_rate; // from north toward west, within half a turn
    nx_int passage;                // the flight from rest to rest that is under way, from 1; 0 while none is
    nx_int ticks;                  // into it
} nx_reference;

// `tracking`: the estimate's distance from the reference, in m, over the ticks of all passages so far.
typedef struct nx_tracking {
    nx_real rms, worst;
    nx_int strayed; // beyond nexus:strayDistance, which ends the flight
} nx_tracking;

// It is the same in every world, and lives as long as the run.
typedef struct nx_trajectory {
    nx_search search;
    int passage_count;
    bool repeats;
    double duration;        // s: of all passages, or of one lap if it repeats
    double slowdown;        // how many times longer that is than was asked for; 1 if the vehicle can fly it as asked
    const char *slowed_for; // "thrust"; null if it was not slowed
    double top_speed, top_tilt; // m/s and rad
    const float (*outline)[3];  // points along it, to draw
    size_t outline_count;
} nx_trajectory;

// ---- The library's own, and no part of the API ----

// The reference from one moment on, as polynomials in the seconds since, with the lowest power first.
typedef struct nx_expansion {
    nx_vec3 position[8];
    nx_real heading[4];
    nx_real lasts;  // s for which they are exact
    nx_real passed; // waypoints of the passage by then, less its last
    nx_real ended;  // 1 once the passage has
} nx_expansion;

enum { NX_EXPANSION_ASKED = 4, NX_EXPANSION_FOUND = sizeof(nx_expansion) / sizeof(nx_real) };

// From `seconds` after `now`. It is all zero where no passage is under way.
NX_INLINE void nx_expand_reference(const nx_trajectory *trajectory, const nx_reference *now, nx_real seconds,
                                   nx_expansion *found) {
    // A float holds each half of the ticks exactly.
    nx_real asked[NX_EXPANSION_ASKED] = {nx_to_real(now->passage), nx_to_real(nx_shift_right(now->ticks, 16)),
                                         nx_to_real(nx_int_and(now->ticks, nx_int_lit(0xffff))), seconds};
    nx_real values[NX_EXPANSION_FOUND];
    for (int i = 0; i < NX_EXPANSION_FOUND; i++)
        values[i] = nx_lit(0);
    nx_run_search(&trajectory->search, nx_not(nx_is_zero(now->passage)), asked, values);
    __builtin_memcpy((void *)found, values, sizeof *found);
}

// The reference at an expansion's start, or `now` where no passage is under way. It keeps that one's passage and ticks.
NX_INLINE nx_reference nx_reference_of(const nx_vec3 position[4], const nx_real heading[2], const nx_reference *now) {
    nx_mask waits = nx_is_zero(now->passage);
    nx_real turns = nx_round(heading[0] * nx_lit((float)(0.5 / NX_PI)));
    return (nx_reference){nx_vec_select(waits, now->position, position[0]),
                          position[1],
                          nx_scale(position[2], nx_lit(2)),
                          nx_scale(position[3], nx_lit(6)),
                          nx_select(waits, now->heading, nx_fma(turns, nx_lit((float)(-2 * NX_PI)), heading[0])),
                          heading[1],
                          now->passage,
                          now->ticks};
}

// ---- For controllers ----

// The reference `seconds` after `now`, in a kernel or on the host. Past a passage's end it rests there, and between
// passages it rests where it is. It is a search, so it has no slope, and takes its time in each lane.
NX_INLINE nx_reference nx_reference_ahead(const nx_trajectory *trajectory, const nx_reference *now, nx_real seconds) {
    nx_expansion then;
    nx_expand_reference(trajectory, now, seconds, &then);
    return nx_reference_of(then.position, then.heading, now);
}

NX_API const nx_type nx_reference_type, nx_tracking_type;

// For a controller's build function. Null where the guidance plans none; it then writes no `reference` either.
NX_API const nx_trajectory *nx_find_trajectory(const nx_build *build);

// For the shipped guidances, and no part of the API. The run keeps a copy, and tells its user of a slowdown.
NX_API nx_status nx_publish_trajectory(const nx_build *build, const nx_trajectory *planned);

struct nx_run;
NX_API const nx_trajectory *nx_run_trajectory(const struct nx_run *run); // or null

#endif
