// Building the EKF: all that it knows of the vehicle, the sensors and the scene is what was authored.
#include "ekf_instance.h"

#include <nexus/atmosphere.h>
#include <nexus/authored.h>
#include <nexus/mount.h>

#include <math.h>
#include <stdio.h>

enum { MOST_KNOTS = 16 };
#define KNOT_SPACING 0.025 // s, unless the delay is too long for that

// One quantity that a sensor measures. Its attributes are `nexus:accNoise`, or with no prefix `nexus:noise`.
typedef struct quantity {
    const nx_authored *sensor;
    const char *prefix;
} quantity;

// Zero where the sensor has no such attribute.
static double authored(quantity of, const char *name, size_t axis) {
    char attribute[64];
    (void)snprintf(attribute, sizeof attribute, "nexus:%s%c%s", of.prefix, *of.prefix ? *name : *name - 'A' + 'a',
                   name + 1);
    return nx_authored_number(of.sensor, attribute, axis, 0);
}

static double square(double x) { return x * x; }

static double noise_on(quantity of, size_t axis) {
    return sqrt(square(authored(of, "Noise", axis)) + square(authored(of, "Resolution", axis)) / 12);
}

// A fixed bias is there to be estimated, so the filter learns only how large it is.
static double bias_on(quantity of, size_t axis) {
    return sqrt(square(authored(of, "Bias", axis) + authored(of, "Offset", axis)) +
                square(authored(of, "TurnOnBias", axis)) + square(authored(of, "Drift", axis)));
}

// Over short times a Gauss-Markov drift is a random walk.
static double walk_on(quantity of, size_t axis) {
    double time = authored(of, "DriftTime", 0), drift = time > 0 ? 2 * square(authored(of, "Drift", axis)) / time : 0;
    return sqrt(square(authored(of, "RandomWalk", axis)) + drift);
}

static double scale_on(quantity of, size_t axis) { return fabs(authored(of, "ScaleError", axis)); }

typedef double deviation_on(quantity of, size_t axis);

static double largest(deviation_on *deviation, quantity of, double least) {
    return fmax(fmax(deviation(of, 0), deviation(of, 1)), fmax(deviation(of, 2), least));
}

static void assume(nx_real *attribute, double value) {
    if (isnan(*attribute))
        *attribute = (float)value;
}

static void assume_each(nx_vec3 *attribute, deviation_on *deviation, quantity of) {
    assume(&attribute->x, deviation(of, 0));
    assume(&attribute->y, deviation(of, 1));
    assume(&attribute->z, deviation(of, 2));
}

// It always allows for a small bias, so that one which was not authored can still be learned.
static void assume_law(error_law *law, quantity of, double least_bias) {
    assume(&law->bias, largest(bias_on, of, least_bias));
    assume(&law->walk, largest(walk_on, of, least_bias / 200));
    assume(&law->scale, largest(scale_on, of, 0));
}

// In s. A sensor's build has rounded its delay to whole ticks.
static double period_of(const nx_authored *sensor, const nx_build *build) {
    double rate = nx_authored_number(sensor, "nexus:rate", 0, 0);
    return rate > 0 ? fmax(1 / rate, build->tick) : build->tick;
}

static double delay_of(const nx_authored *sensor) { return nx_authored_number(sensor, "nexus:delay", 0, 0); }

static void assume_imu(ekf *self, const nx_authored *imu, const nx_build *build) {
    ekf_attributes *values = build->attributes;
    quantity gyro = {imu, "gyro"}, accel = {imu, "acc"};
    assume(&values->gyro_noise, noise_on(gyro, 0));
    assume(&values->accel_noise, noise_on(accel, 0));
    assume_law(&values->gyro, gyro, 0.002);
    assume_law(&values->accel, accel, 0.03);
    double period = period_of(imu, build), delay = delay_of(imu);
    self->imu_period = (float)period;
    self->imu_delay = (float)delay;
    self->imu_lag = (float)(delay + (period - build->tick) / 2);
    double most_rate = authored(gyro, "Range", 0), most_felt = 9.80665 * authored(accel, "Range", 0);
    self->rate_limit = most_rate > 0 ? (float)square(0.99 * most_rate) : INFINITY;
    self->felt_limit = most_felt > 0 ? (float)square(0.99 * most_felt) : INFINITY;
}

// A barometer's errors are in hPa, but for the noise of its altitude. Its scale error is as good as a bias.
static void assume_baro(ekf_attributes *values, const nx_authored *sensor, double altitude) {
    quantity baro = {sensor, ""};
    double scale_height = nx_scale_height((float)altitude);
    double metres = scale_height / (NX_ISA_PRESSURE * nx_pressure_ratio((float)altitude)); // for each hPa
    assume(&values->baro_noise, hypot(authored(baro, "Noise", 0), metres * authored(baro, "Resolution", 0) / sqrt(12)));
    assume(&values->baro_bias, fmax(hypot(metres * bias_on(baro, 0), scale_height * scale_on(baro, 0)), 1));
    assume(&values->baro_walk, fmax(metres * walk_on(baro, 0), 1e-3));
}

// One state on each axis stands for bias and drift, and forgets as slowly as their sum does.
static void assume_gps(ekf_attributes *values, const nx_authored *sensor) {
    quantity gps = {sensor, ""};
    assume_each(&values->gps_noise, noise_on, gps);
    assume_each(&values->gps_velocity_noise, noise_on, (quantity){sensor, "velocity"});
    assume_each(&values->gps_bias, bias_on, gps);
    assume_each(&values->gps_walk, walk_on, gps);
    double drift = 0, whole = 0, never = 1e9; // s
    for (size_t axis = 0; axis < 3; axis++) {
        drift += square(authored(gps, "Drift", axis));
        whole += square(bias_on(gps, axis));
    }
    bool forgets = drift > 0 && authored(gps, "DriftTime", 0) > 0;
    assume(&values->gps_drift_time, forgets ? fmin(authored(gps, "DriftTime", 0) * whole / drift, never) : never);
}

static double field_on(quantity scene, size_t axis) { return authored(scene, "MagneticField", axis); }

static void assume_mag(ekf_attributes *values, const nx_authored *sensor, const nx_build *build) {
    nx_authored scene = nx_authored_writer(build, "environment");
    assume_each(&values->magnetic_field, field_on, (quantity){&scene, ""});
    assume_each(&values->mag_noise, noise_on, (quantity){sensor, ""});
    assume_law(&values->mag, (quantity){sensor, ""}, 0.001);
}

static nx_quat narrowed(const double q[4]) { return (nx_quat){(float)q[0], (float)q[1], (float)q[2], (float)q[3]}; }

static void put_quat(float *values, nx_quat q) {
    put_vec(values, nx_quat_vector(q));
    values[3] = q.w;
}

// `place` is in the vehicle frame.
static void put_arm(float arm[3], const nx_mount *imu, const double place[3]) {
    nx_vec3 point = nx_vec((float)place[0], (float)place[1], (float)place[2]);
    put_vec(arm, nx_to_mount_axes(imu, nx_sub(point, nx_vec_lit(imu->position))));
}

static void place_vehicle(ekf *self, const nx_authored *imu, const nx_build *build) {
    const nx_vehicle *vehicle = build->vehicle;
    nx_mount mount = nx_mount_at(&imu->site);
    nx_quat turn = narrowed(imu->site.rotation);
    put_arm(self->origin_arm, &mount, (double[3]){0});
    put_arm(self->centre_arm, &mount, vehicle->centre);
    put_quat(self->to_vehicle, (nx_quat){-turn.x, -turn.y, -turn.z, turn.w});
    put_quat(self->start_attitude, nx_quat_times(narrowed(vehicle->attitude), turn));
    self->imu_turned = mount.turned;
    double gravity = nx_gravity_size(build->scene);
    for (int axis = 0; axis < 3; axis++) {
        self->start[axis] = (float)vehicle->start[axis];
        self->start_low[axis] = (float)(vehicle->start[axis] - self->start[axis]);
        self->gravity[axis] = (float)build->scene->gravity[axis];
        self->up[axis] = (float)(gravity > 0 ? -build->scene->gravity[axis] / gravity : axis == 2);
    }
    self->gravity_size = (float)gravity;
    self->origin_altitude = (float)build->scene->origin.altitude;
}

static void place_aids(ekf *self, const nx_authored *imu, const nx_authored *aids, const nx_build *build) {
    nx_mount mount = nx_mount_at(&imu->site), mag = nx_mount_at(&aids[NX_EKF_MAG].site);
    for (int axis = 0; axis < 3; axis++)
        put_vec(self->mag_axes[axis], nx_to_mount_axes(&mount, nx_vec_lit(mag.axes[axis])));
    double longest = 0;
    for (int i = 0; i < NX_EKF_AIDS; i++)
        longest = fmax(longest, delay_of(&aids[i]));
    self->knot_spacing =
        (int)fmax(fmax(floor(KNOT_SPACING / build->tick), 1), ceil(longest / build->tick / (MOST_KNOTS - 1)));
    for (int i = 0; i < NX_EKF_AIDS; i++) {
        quantity read = {&aids[i], ""};
        long late = lround(delay_of(&aids[i]) / build->tick);
        aid *each = &self->aids[i];
        put_arm(each->arm, &mount, aids[i].site.position);
        each->period = (float)period_of(&aids[i], build);
        each->knots = late ? 1 + (int)((late + self->knot_spacing - 2) / self->knot_spacing) : 0;
        each->restless = authored(read, "Noise", 0) + authored(read, "VelocityNoise", 0) > 0;
        if ((size_t)each->knots > self->knot_count)
            self->knot_count = (size_t)each->knots;
    }
}

static void number_entries(ekf *self) {
    for (int a = 0; a < STATES; a++)
        for (int b = 0; b <= a; b++)
            self->spread.places[a][b] = self->spread.places[b][a] = (uint8_t)self->entry_count++;
}

// A missing IMU, or two of any sensor, is left for the wiring to refuse.
nx_status nx_build_ekf(void *instance, const nx_build *build) {
    ekf *self = instance;
    nx_authored imu = nx_authored_writer(build, "imu");
    NX_TRY(nx_check_on_base(build, &imu, "imu"));
    static const char *const signals[] = {[NX_EKF_GPS] = "gps", [NX_EKF_MAG] = "mag", [NX_EKF_BARO] = "baro"};
    nx_authored aids[NX_EKF_AIDS];
    for (int i = 0; i < NX_EKF_AIDS; i++) {
        aids[i] = nx_authored_writer(build, signals[i]);
        NX_TRY(nx_check_on_base(build, &aids[i], signals[i]));
    }
    self->tick = (float)build->tick;
    self->earlier_share = (float)((1 - build->substep / build->tick) / 2);
    number_entries(self);
    place_vehicle(self, &imu, build);
    place_aids(self, &imu, aids, build);
    assume_imu(self, &imu, build);
    assume_gps(build->attributes, &aids[NX_EKF_GPS]);
    assume_mag(build->attributes, &aids[NX_EKF_MAG], build);
    assume_baro(build->attributes, &aids[NX_EKF_BARO], build->scene->origin.altitude + build->vehicle->start[2]);
    return NX_OK;
}
