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

enum { NX_REFERENCE_ASKED = 4, NX_REFERENCE_FOUND = 16 };

typedef struct nx_foresight {
    nx_reference reference; // its `passage` and `ticks` stay the present ones
    nx_real passed;         // waypoints of the passage by then, less its last
    nx_mask ended;
} nx_foresight;

NX_INLINE nx_foresight nx_foresee(const nx_trajectory *trajectory, const nx_reference *now, nx_real seconds) {
    nx_mask under_way = nx_not(nx_is_zero(now->passage));
    // A float holds each half of the ticks exactly.
    nx_real asked[NX_REFERENCE_ASKED] = {nx_to_real(now->passage), nx_to_real(nx_shift_right(now->ticks, 16)),
                                         nx_to_real(nx_int_and(now->ticks, nx_int_lit(0xffff))), seconds};
    nx_real found[NX_REFERENCE_FOUND];
    for (int i = 0; i < NX_REFERENCE_FOUND; i++)
        found[i] = nx_lit(0);
    nx_run_search(&trajectory->search, under_way, asked, found);
    nx_reference then = {nx_vec_select(under_way, nx_vec(found[0], found[1], found[2]), now->position),
                         nx_vec(found[3], found[4], found[5]),
                         nx_vec(found[6], found[7], found[8]),
                         nx_vec(found[9], found[10], found[11]),
                         nx_select(under_way, found[12], now->heading),
                         found[13],
                         now->passage,
                         now->ticks};
    return (nx_foresight){then, found[14], nx_less(nx_lit(0), found[15])};
}

// The reference `seconds` after `now`, in a kernel or on the host. Past a passage's end it rests there, and between
// passages it rests where it is. It is a search, so it has no slope, and takes its time in each lane.
NX_INLINE nx_reference nx_reference_ahead(const nx_trajectory *trajectory, const nx_reference *now, nx_real seconds) {
    return nx_foresee(trajectory, now, seconds).reference;
}

#ifdef __cplusplus
extern "C" {
#endif

NX_API extern const nx_type nx_reference_type, nx_tracking_type;

// For a controller's build function. Null where the guidance plans none; it then writes no `reference` either.
NX_API const nx_trajectory *nx_find_trajectory(const nx_build *build);

// For a guidance's. The run keeps a copy, with the search's table and the outline, and tells its user of a slowdown.
NX_API nx_status nx_publish_trajectory(const nx_build *build, const nx_trajectory *planned);

struct nx_run;
NX_API const nx_trajectory *nx_run_trajectory(const struct nx_run *run); // or null

#ifdef __cplusplus
}
#endif
#endif
