// A lidar, whose pattern is that of Isaac Sim's OmniSensorGenericLidarCoreAPI, with that schema's defaults.
// Its emitters fire once in each *column*. A rotary one turns between columns.
#include "lidar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double DEGREE = NX_PI / 180;
enum { DEFAULT_EMITTERS = 128, BANK = 32 };

typedef struct pattern {
    size_t emitters, columns;
    // By emitter, or null: degrees, ns and m.
    const double *azimuths, *elevations, *fire_times, *side_offsets, *up_offsets;
    bool rotary, instant;
    double sense;                        // 1 where azimuths count to the left, else -1
    double period;                       // s
    double start, from, to;              // degrees of azimuth: of the first column; and from that, of the rays kept
    double azimuth_bias, elevation_bias; // degrees
} pattern;

static nx_status read_number(const nx_build *build, const char *name, double least, double *number) {
    NX_TRY(nx_own_numbers(build, name, 1, number));
    return *number >= least ? NX_OK
                            : nx_fail(build->error, NX_INVALID, "%s.%s: %g is out of range; give %g or more",
                                      build->prim, name, *number, least);
}

// Whether it is the first of its two values, which is the default.
static nx_status read_choice(const nx_build *build, const char *name, const char *first, const char *second,
                             bool *is_first) {
    const char *text = first;
    NX_TRY(nx_own_text(build, name, &text));
    *is_first = strcmp(text, first) == 0;
    return *is_first || strcmp(text, second) == 0
               ? NX_OK
               : nx_fail(build->error, NX_INVALID, "%s.%s: \"%s\" is not one of its values; give \"%s\" or \"%s\"",
                         build->prim, name, text, first, second);
}

// ---- The pattern ----

static nx_status read_by_emitter(const nx_build *build, const char *name, size_t emitters, const double **numbers) {
    nx_value value = nx_own_value(build, name);
    *numbers = value.count ? value.numbers : NULL;
    bool sound = !value.count || (value.numbers && value.count == emitters);
    for (size_t i = 0; sound && i < value.count; i++)
        sound = isfinite(value.numbers[i]) && (value.numbers[i] >= 0 || !strstr(name, "fireTime"));
    return sound ? NX_OK
                 : nx_fail(build->error, NX_INVALID,
                           "%s.%s: its %zu values do not fit; give a finite number for each of "
                           "the %zu emitters",
                           build->prim, name, value.count, emitters);
}

static nx_status read_emitters(const nx_build *build, pattern *self) {
    size_t listed = nx_own_value(build, CORE STATE "elevationDeg").count;
    double emitters = listed ? (double)listed : DEFAULT_EMITTERS;
    NX_TRY(read_number(build, CORE "numberOfEmitters", 1, &emitters));
    self->emitters = (size_t)fmin(emitters, NX_MOST_LIDAR_RAYS + 1);
    if (!listed && self->emitters != DEFAULT_EMITTERS)
        return nx_fail(build->error, NX_INVALID,
                       "%s." CORE STATE "elevationDeg: a lidar of %g emitters needs it; author it", build->prim,
                       emitters);
    NX_TRY(read_by_emitter(build, CORE STATE "elevationDeg", self->emitters, &self->elevations));
    NX_TRY(read_by_emitter(build, CORE STATE "azimuthDeg", self->emitters, &self->azimuths));
    NX_TRY(read_by_emitter(build, CORE STATE "fireTimeNs", self->emitters, &self->fire_times));
    NX_TRY(read_by_emitter(build, CORE STATE "horOffsetM", self->emitters, &self->side_offsets));
    return read_by_emitter(build, CORE STATE "vertOffsetM", self->emitters, &self->up_offsets);
}

// Isaac Sim's versions have three names for how often the emitters fire, and two for how often it scans.
static nx_status read_timing(const nx_build *build, double rate, pattern *self) {
    double fraction[2] = {rate > 0 ? rate : 1 / build->tick, 1}, step = 0.1, instant = 0;
    NX_TRY(nx_own_numbers(build, "omni:sensor:frameRate", 2, fraction));
    double scans = fraction[1] > 0 ? fraction[0] / fraction[1] : 0;
    NX_TRY(read_number(build, CORE "scanRateBaseHz", 1e-3, &scans));
    NX_TRY(read_number(build, CORE "rotPatternFiringResDeg", 1e-6, &step));
    double firings = self->rotary ? scans * 360 / step : scans;
    NX_TRY(read_number(build, CORE "reportRateBaseHz", 1e-3, &firings));
    NX_TRY(read_number(build, CORE "patternFiringRateHz", 1e-3, &firings));
    NX_TRY(nx_own_numbers(build, CORE "instantLidar", 1, &instant));
    double columns = fmax(1, round(firings / scans));
    if (columns * (double)self->emitters > NX_MOST_LIDAR_RAYS)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s: a scan has %.0f rays, and the most is %d; give it fewer "
                       "emitters, or fire them less often",
                       build->prim, columns * (double)self->emitters, NX_MOST_LIDAR_RAYS);
    self->columns = (size_t)columns;
    self->period = 1 / scans;
    self->instant = instant != 0;
    return NX_OK;
}

static nx_status read_pattern(const nx_build *build, double rate, pattern *self) {
    *self = (pattern){.to = 360};
    bool clockwise;
    NX_TRY(read_choice(build, CORE "scanType", "ROTARY", "SOLID_STATE", &self->rotary));
    NX_TRY(read_choice(build, CORE "rotationDirection", "CW", "CCW", &clockwise));
    self->sense = clockwise ? -1 : 1;
    NX_TRY(nx_own_numbers(build, CORE "azimuthErrorMean", 1, &self->azimuth_bias));
    NX_TRY(nx_own_numbers(build, CORE "elevationErrorMean", 1, &self->elevation_bias));
    if (self->rotary) {
        NX_TRY(nx_own_numbers(build, CORE "startAzimuthOffsetDeg", 1, &self->start));
        NX_TRY(nx_own_numbers(build, CORE "validStartAzimuthDeg", 1, &self->from));
        NX_TRY(nx_own_numbers(build, CORE "validEndAzimuthDeg", 1, &self->to));
    }
    NX_TRY(read_emitters(build, self));
    return read_timing(build, rate, self);
}

// ---- Its rays ----

static double entry(const double *by_emitter, size_t emitter) { return by_emitter ? by_emitter[emitter] : 0; }

static double within_a_turn(double degrees) { return degrees - 360 * floor(degrees / 360); }

static bool keeps(const pattern *self, double azimuth) {
    return self->to - self->from >= 360 || within_a_turn(azimuth - self->from) <= within_a_turn(self->to - self->from);
}

// Its time is in seconds. False for one outside the valid azimuths.
static bool aim(const pattern *self, size_t column, size_t emitter, nx_beam_ray *ray) {
    double share = (double)column / (double)self->columns;
    double azimuth = entry(self->azimuths, emitter), elevation = entry(self->elevations, emitter);
    if (!self->elevations) { // four banks, 2 degrees apart, each from 15 degrees down to 10 up
        size_t bank = emitter / BANK;
        azimuth = self->azimuths ? azimuth : 2 * (double)bank - 3;
        elevation = -15 + 25 * (double)(emitter % BANK) / (BANK - 1);
    }
    azimuth += self->rotary ? 360 * share : 0;
    double left = self->sense * (azimuth + self->start + self->azimuth_bias) * DEGREE,
           up = (elevation + self->elevation_bias) * DEGREE;
    double side = self->sense * entry(self->side_offsets, emitter);
    *ray = (nx_beam_ray){
        .direction = {(float)(cos(up) * cos(left)), (float)(cos(up) * sin(left)), (float)sin(up)},
        .origin = {(float)(-side * sin(left)), (float)(side * cos(left)), (float)entry(self->up_offsets, emitter)},
        .time = self->instant ? 0 : (float)(share * self->period + 1e-9 * entry(self->fire_times, emitter))};
    return keeps(self, azimuth);
}

// The last ray fires at the scan's own time.
static nx_status add_rays(const nx_build *build, const pattern *self, nx_beam_ray *rays, nx_frames_plan *plan) {
    size_t count = 0;
    for (size_t column = 0; column < self->columns; column++)
        for (size_t emitter = 0; emitter < self->emitters; emitter++)
            count += aim(self, column, emitter, &rays[count]);
    if (!count)
        return nx_fail(build->error, NX_INVALID, "%s: no ray lies between its valid azimuths; widen them", build->prim);
    for (size_t i = 0; i < count; i++)
        plan->sweep = fmax(plan->sweep, rays[i].time);
    for (size_t i = 0; i < count && plan->sweep > 0; i++)
        rays[i].time = (float)(rays[i].time / plan->sweep);
    plan->optics.rays = rays;
    plan->optics.ray_count = count;
    return nx_add_frames(build, plan);
}

// ---- Ranges ----

// Emitters may have limits of their own, as long as those are all alike.
static nx_status read_limit(const nx_build *build, const char *name, double *limit) {
    nx_value value = nx_own_value(build, name);
    for (size_t i = 0; value.numbers && i < value.count; i++) {
        if (value.numbers[i] != value.numbers[0])
            return nx_fail(build->error, NX_UNSUPPORTED,
                           "%s.%s: limits that differ by emitter are not simulated; give one", build->prim, name);
        *limit = value.numbers[i];
    }
    return NX_OK;
}

// Every surface in range returns a ray, which is right only if the detector sees a dark one at the far limit.
static nx_status refuse_weak_returns(const nx_build *build, double far) {
    double reflectance = 0.1, seen_to = INFINITY;
    NX_TRY(read_number(build, CORE "minReflectance", 0, &reflectance));
    NX_TRY(read_number(build, CORE "minReflectionRangeM", 0, &seen_to));
    if (reflectance == 0 || seen_to >= far)
        return NX_OK;
    return nx_fail(build->error, NX_UNSUPPORTED,
                   "%s." CORE "minReflectionRangeM: losing weak returns past %g m is not simulated; lower farRangeM to "
                   "that, or remove this to see every surface up to %g m",
                   build->prim, seen_to, far);
}

static nx_status read_ranges(const nx_build *build, nx_frames_plan *plan) {
    double near = 0.3, far = 200, hidden = 0, echo = 0, nearest = 0, farthest = INFINITY,
           deviations[3] = {0.02, 0.005, 0};
    NX_TRY(read_number(build, CORE "nearRangeM", 0, &near));
    NX_TRY(read_number(build, CORE "farRangeM", 0, &far));
    NX_TRY(read_number(build, CORE "rangeOffsetM", 0, &hidden));
    NX_TRY(read_number(build, CORE "minDistBetweenEchosM", 0, &echo)); // the first is measured from the sensor
    NX_TRY(read_limit(build, CORE "rangesMinM", &nearest));
    NX_TRY(read_limit(build, CORE "rangesMaxM", &farthest));
    plan->optics.near = fmax(fmax(near, echo), fmax(hidden, nearest));
    plan->optics.far = fmin(far, farthest);
    if (!(plan->optics.near < plan->optics.far))
        return nx_fail(build->error, NX_INVALID,
                       "%s." CORE "farRangeM: %g m is not past the least range, %g m; raise it", build->prim,
                       plan->optics.far, plan->optics.near);
    NX_TRY(refuse_weak_returns(build, plan->optics.far));
    NX_TRY(read_number(build, CORE "rangeAccuracyM", 0, &deviations[0]));
    NX_TRY(read_number(build, CORE "azimuthErrorStd", 0, &deviations[1]));
    NX_TRY(read_number(build, CORE "elevationErrorStd", 0, &deviations[2]));
    plan->noise = (nx_range_noise){.deviation = (float)deviations[0],
                                   .azimuth = (float)(deviations[1] * DEGREE),
                                   .elevation = (float)(deviations[2] * DEGREE)};
    return NX_OK;
}

static nx_status build_lidar(void *instance, const nx_build *build) {
    nx_frames_plan plan = plan_frames(instance, build, "lidar");
    plan.channels[NX_CHANNEL_POINTS] = plan.channels[NX_CHANNEL_DEPTH] = true;
    pattern shape;
    NX_TRY(nx_check_lidar_names(build));
    NX_TRY(read_ranges(build, &plan));
    NX_TRY(read_pattern(build, plan.rate, &shape));
    nx_beam_ray *rays = malloc(shape.columns * shape.emitters * sizeof *rays);
    nx_status status = rays ? add_rays(build, &shape, rays, &plan) : nx_out_of_memory(build->error);
    free(rays);
    return status;
}

static const nx_attribute attributes[] = {FRAMED_TIMING(10, "Whole scans"), FRAMED_LABELS};
static const nx_port ports[] = {FRAMED_PORTS("lidar", nx_point_cloud_type)};
const nx_component nx_lidar = {
    .schema = "NexusLidarAPI",
    .name = "lidar",
    .applies_to = "OmniLidar",
    .meaning =
        "A lidar, with the pattern of the OmniSensorGenericLidarCoreAPI on its prim. It gives `points` and `ranges`.",
    FRAMED_DESCRIPTOR,
    .build = build_lidar,
};
