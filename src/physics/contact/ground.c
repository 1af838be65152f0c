// A limb's supports, as the kernels that touch the ground want them.
#include "physics/contact/ground.h"

#include "physics/contact/parts.h"
#include "physics/to_float.h"

static const size_t EVERY_LIMB = SIZE_MAX;

// How far a limb's supports reach along a unit direction of the vehicle frame.
static double extent(const nx_colliders *colliders, size_t limb, nx_dvec direction) {
    double most = -INFINITY;
    for (const nx_support *each = colliders->supports; each < colliders->supports + colliders->support_count; each++)
        if (limb == EVERY_LIMB || each->limb == limb)
            most =
                fmax(most, nx_dvec_dot(direction, nx_dvec_load(each->centre)) + each->ball_radius +
                               each->disc_radius * nx_dvec_length(nx_dvec_cross(direction, nx_dvec_load(each->axis))));
    return most;
}

double nx_depth_below_origin(const nx_airframe *airframe, const double attitude[4]) {
    nx_dvec down = nx_dquat_rotate(nx_dquat_inverse(nx_dquat_load(attitude)), (nx_dvec){0, 0, -1});
    return extent(&airframe->colliders, EVERY_LIMB, down);
}

// A tetrahedron's corners look toward all four corners of any face of a box. These are turned a little about z, so
// that feet on the axes do not tie.
double nx_handicap(int corner, nx_dvec point) {
    static const nx_dvec toward[NX_CORNERS] = {
        {0.66, 1.25, 1}, {-0.66, -1.25, 1}, {1.25, -0.66, -1}, {-1.25, 0.66, -1}};
    const double lean = 0.06; // rad of tilt up to which the far side of the footprint keeps its slots
    return -lean * nx_dvec_dot(toward[corner], point);
}

static nx_foot narrow_support(const nx_support *from) {
    nx_foot made = {.ball_radius = (float)from->ball_radius,
                    .disc_radius = (float)from->disc_radius,
                    .friction = isnan(from->friction) ? -1 : (float)from->friction,
                    .static_friction = isnan(from->friction) ? -1 : (float)from->static_friction,
                    .restitution = (float)(from->restitution / 2), // the mean of its own and the ground's none
                    .on_rim = from->on_rim};
    nx_narrow(made.centre, from->centre, 3);
    nx_narrow(made.axis, from->axis, 3);
    for (int k = 0; k < NX_CORNERS; k++)
        made.handicap[k] = (float)nx_handicap(k, nx_dvec_load(from->centre));
    return made;
}

void nx_gather_feet(const nx_airframe *airframe, size_t limb, const double centre[3], nx_feet *feet) {
    const nx_colliders *colliders = &airframe->colliders;
    for (size_t i = 0; i < colliders->support_count; i++)
        if (colliders->supports[i].limb == limb)
            feet->all[feet->count++] = narrow_support(&colliders->supports[i]);
    const double margin = 0.001; // m
    double farthest[3];
    for (int axis = 0; axis < 3; axis++) {
        nx_dvec direction = nx_dvec_axis(axis);
        double high = extent(colliders, limb, direction), low = -extent(colliders, limb, nx_dvec_scale(direction, -1));
        feet->box_centre[axis] = (float)((high + low) / 2);
        feet->box_half[axis] = (float)((high - low) / 2 + margin);
        farthest[axis] = fmax(high - centre[axis], centre[axis] - low);
    }
    feet->reach = (float)nx_dvec_length(nx_dvec_load(farthest));
}
