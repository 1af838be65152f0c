#include "cascade.h"

#include <math.h>
#include <nexus/authored.h>
#include <nexus/trajectory.h>

bool nx_has_reference(const nx_build *build) { return nx_authored_writer(build, "reference").prim != NULL; }

nx_status nx_check_controller(const nx_build *build, float heading) {
    const double coarsest_tick = 0.02; // s: at 0.03 pid loses some vehicles, and at 0.05 one in fifteen
    if (build->tick_ns > 1e9 * coarsest_tick + 0.5)
        return nx_fail(build->error, NX_INVALID, "--dt %g: that is too coarse for %s to fly reliably; give at most %g",
                       build->tick, build->prim, coarsest_tick);
    if (nx_find_trajectory(build) && !nx_has_reference(build))
        return nx_fail(build->error, NX_INVALID,
                       "%s: the guidance publishes a trajectory, and no one `reference` says where along it to be; "
                       "give the guidance that output",
                       build->prim);
    if (nx_has_reference(build) && !isnan(heading))
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:heading: the guidance's reference gives the heading; set it on the guidance's prim",
                       build->prim);
    return NX_OK;
}

// A vehicle that is falling has no time for a ramp.
nx_ramp nx_ramp_of(const nx_mixer *mixer, const nx_build *build) {
    float step = (float)fmin(build->tick / mixer->hover.spool_time, 1);
    return (nx_ramp){build->vehicle->in_the_air ? 1 - step / 2 : 0, step};
}

double nx_tilt_to_allow(const nx_build *build, double usual) {
    const nx_trajectory *trajectory = nx_find_trajectory(build);
    return trajectory ? fmin(fmax(trajectory->top_tilt + 0.3, usual), 1.5) : usual;
}

void nx_fall_back(nx_real *attribute, double value) {
    if (isnan(*attribute))
        *attribute = (float)value;
}
