// What a curve asks of the vehicle: the thrust and tilt that follow from it, and the headings that it has time for.
#include "planning.h"

#define MARGIN 0.8       // of what each rotor has to spare in a hover, either way: the rest is the controller's
#define LEAST_LIFT 0.4   // of its weight
#define YAW_SHARE 0.2    // of its authority, for turning the nose
#define HEADING_STEP 0.1 // s
#define MOST_SLOWDOWN 1e9
#define DENSITY 1.225 // kg/m^3

enum { SAMPLES = 32, MOST_HEADINGS = 1 << 17 };

typedef struct flyer {
    const curve *path;
    const nx_limits *limits;
    const nx_mixer *mixer;
    const double *gravity;
    double least_upright; // the cosine of the tilt limit
    // For each kilogram of the vehicle, with its rotors taken as one.
    double level_drag, axial_drag, in_plane_drag, thrust_factor;
    double advance;
} flyer;

static flyer make_flyer(const curve *path, const nx_limits *limits, const nx_mixer *mixer, const nx_build *build) {
    const nx_vehicle *vehicle = build->vehicle;
    const double *area = vehicle->drag_area, mass = vehicle->mass;
    flyer made = {path,
                  limits,
                  mixer,
                  build->scene->gravity,
                  nx_sin_cos((float)limits->tilt).cosine,
                  .level_drag = DENSITY / 2 * fmax(area[0], area[1]) / mass,
                  .axial_drag = DENSITY / 2 * area[2] / mass};
    for (const nx_rotor *rotor = vehicle->rotors; rotor < vehicle->rotors + vehicle->rotor_count; rotor++) {
        made.in_plane_drag += rotor->in_plane_drag / mass;
        made.thrust_factor += rotor->thrust_factor / mass;
        made.advance += rotor->advance / (double)vehicle->rotor_count;
    }
    return made;
}

// Adds what still air takes from `thrust` at this velocity. Returns the static thrust of rotors that give the sum.
static double overcome_air(const flyer *self, const double velocity[3], double thrust[3]) {
    enum { ROUNDS = 4 }; // as the drag depends on the tilt
    double bare[] = {thrust[0], thrust[1], thrust[2]}, up[3], spin = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double lift = direction((double[3]){0}, thrust, up), climb = dot(velocity, up);
        double lost = self->advance * fmax(climb, 0) / 2;
        spin = lost + sqrt(lost * lost + lift / self->thrust_factor);
        double across = self->level_drag * length(velocity) + self->in_plane_drag * spin;
        double along = self->axial_drag * length(velocity);
        for (int axis = 0; axis < 3; axis++)
            thrust[axis] = bare[axis] + across * velocity[axis] + (along - across) * climb * up[axis];
    }
    return self->thrust_factor * spin * spin;
}

// Whether each rotor can give this thrust, in m/s^2, and this angular acceleration about any level axis.
static bool rotors_can(const flyer *self, double lift, double turn) {
    for (const nx_mixer_row *row = self->mixer->rows; row < self->mixer->rows + self->mixer->rotors; row++) {
        double hover = row->lift * length(self->gravity), wanted = row->lift * lift;
        double swing = turn * length((double[]){row->turn[0], row->turn[1], 0});
        // A rotor that hovers nearly idle, such as a pusher, does not limit the others.
        if (hover > 0.05 * row->most &&
            (wanted + swing > hover + MARGIN * (row->most - hover) || wanted - swing < (1 - MARGIN) * hover))
            return false;
    }
    return true;
}

// What the vehicle would lack at one time of the curve, were that slowed by `factor`; or null.
static const char *lack(const flyer *self, double time, double factor) {
    double now[4][3], earlier[4][3], velocity[3], thrust[3], jerk[3], snap[3];
    // The jerk may step, which the rotors get this long to follow.
    double lag = self->mixer->hover.lag, window = fmax(3 * lag, 0.1), cube = factor * factor * factor;
    motion_at(self->path, time, now);
    motion_at(self->path, fmax(time - window / factor, 0), earlier);
    for (int axis = 0; axis < 3; axis++) {
        velocity[axis] = now[1][axis] / factor;
        thrust[axis] = now[2][axis] / (factor * factor) - self->gravity[axis];
        jerk[axis] = now[3][axis] / cube;
        snap[axis] = (jerk[axis] - (time * factor < window ? 0 : earlier[3][axis] / cube)) / window;
    }
    double effort = overcome_air(self, velocity, thrust);
    double lift = length(thrust), weight = length(self->gravity), upward = -dot(thrust, self->gravity) / weight;
    if (upward < LEAST_LIFT * weight)
        return "downward acceleration";
    if (!rotors_can(self, effort, 0))
        return "thrust";
    if (upward < self->least_upright * lift)
        return "tilt";
    double growth = dot(jerk, thrust) / lift, most_jerk = self->limits->body_rate * lift;
    if (dot(jerk, jerk) - growth * growth > most_jerk * most_jerk)
        return "body rate";
    return rotors_can(self, effort + lag * growth, length(snap) / lift) ? NULL : "change of its rotors' speeds";
}

void nx_slow_to_fly(const curve *self, const nx_limits *limits, const nx_mixer *mixer, const nx_build *build,
                    nx_trajectory *trajectory) {
    flyer vehicle = make_flyer(self, limits, mixer, build);
    for (int i = 0; i < self->count * SAMPLES && length(vehicle.gravity) > 0; i++) {
        double time = time_in(self, i / SAMPLES, i % SAMPLES, SAMPLES);
        for (const char *what;
             trajectory->slowdown < MOST_SLOWDOWN && (what = lack(&vehicle, time, trajectory->slowdown));) {
            trajectory->slowdown *= 1.005;
            trajectory->slowed_for = what;
        }
    }
}

// ---- Headings ----

static int span_of(const passage *self, double time) {
    return (int)((time - self->heading_start) / self->heading_step);
}

// A lap is a whole number of steps. Control point k belongs to the start of span k - 1.
int nx_space_headings(passage *self) {
    self->heading_step = fmax(HEADING_STEP, self->duration / MOST_HEADINGS);
    if (self->lap > 0) {
        self->heading_step = self->lap / fmax(ceil(self->lap / self->heading_step), 4);
        self->heading_start = self->duration - ceil(self->duration / self->heading_step) * self->heading_step;
        self->heading_start = fmin(self->heading_start, 0);
    }
    return span_of(self, self->duration) + 5;
}

static double clamp_size(double value, double limit) { return fmax(fmin(value, limit), -limit); }

// That of the level velocity, where there is enough of one to point along.
static bool find_course(const curve *path, double time, double *course) {
    double motion[4][3];
    motion_at(path, fmin(time > path->duration ? time - path->lap : time, path->duration), motion);
    double level = length((double[]){motion[1][0], motion[1][1], 0});
    *course = nx_atan2((float)motion[1][1], (float)motion[1][0]);
    return level > 1e-3 && level > 0.2 * fabs(motion[1][2]);
}

// The nose follows the course as closely as the limits let it, and stops turning by the passage's end.
double nx_plan_headings(const passage *self, const curve *path, const nx_limits *limits, const nx_mixer *mixer,
                        double start, double *headings) {
    int count = span_of(self, self->duration) + 5;
    double step = self->heading_step, most = YAW_SHARE * mixer->authority[2], rate = 0;
    headings[0] = headings[1] = headings[2] = start;
    for (int k = 3; k < count; k++) {
        double time = self->heading_start + (k - 1) * step, course, before, wanted = 0;
        if (isnan(limits->heading) && find_course(path, time, &course) && find_course(path, time - step, &before)) {
            double error = within_half_a_turn(before - headings[k - 1]);
            wanted = within_half_a_turn(course - before) / step + clamp_size(error / step, sqrt(most * fabs(error)));
        }
        double stoppable = self->lap > 0 ? INFINITY : most * step * fmax(count - 4 - k, 0);
        rate += clamp_size(clamp_size(wanted, fmin(limits->yaw_rate, stoppable)) - rate, most * step);
        headings[k] = headings[k - 1] + rate * step;
    }
    // A lap must end as it began, but for whole turns. What it lacks of that is made up along it.
    int lap = (int)(self->lap / step + 0.5), end = span_of(self, self->duration + step / 2);
    if (lap) {
        double gained = headings[end] - headings[end - lap], gap = within_half_a_turn(gained);
        for (int k = end - lap + 3; k < count; k++)
            headings[k] =
                k < end ? headings[k] - gap * (k - end + lap - 2) / (lap - 2) : headings[k - lap] + gained - gap;
    }
    return headings[count - 1];
}
