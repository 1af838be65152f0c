// An IMU: specific force and angular rate at its site, in its own axes.
#include "sensor.h"

enum { ACCELEROMETER, GYROSCOPE };
enum { VIBRATES = OWN_FEATURE };

#define STANDARD_GRAVITY 9.80665f
#define VIBRATION_SPEED 1000.f // rad/s: the rotor speed at which vibration is authored

// The airframe at the last sample, whether or not that got through.
typedef struct imu_state {
    nx_vec3 velocity, rate;
    nx_int tick;
} imu_state;

// The integrals of a vibration of amplitude 1. Their change gives its exact mean over a sample, so however it
// aliases, it adds up to no velocity and no angle.
typedef struct imu_shake {
    nx_vec3 velocity, angle;
} imu_shake;

typedef struct imu_attributes {
    sensor_attributes common;
    nx_vec3 acc_vibration, gyro_vibration;
} imu_attributes;

typedef struct imu {
    sensor common;
    const nx_vec3 *gravity;
    imu_state *last;
    const nx_noise *rotor_phases;
    imu_shake *shake;
    size_t rotor_count;
    const nx_spin *spin[NX_MAX_ROTORS];
} imu;

// Within 4e-4, for half the work of nx_sin_cos: Taylor's series of the half angle need no quadrants.
NX_INLINE nx_sine_cosine rough_sin_cos(nx_real turns) {
    static const float sine_series[] = {-0.599265f, 2.550164f, -5.167713f, 3.141593f};
    static const float cosine_series[] = {0.235331f, -1.335263f, 4.058712f, -4.934802f, 1.f};
    nx_real x = turns - nx_round(turns), square = x * x;
    nx_real sine = x * NX_POLYNOMIAL(square, sine_series), cosine = NX_POLYNOMIAL(square, cosine_series);
    return (nx_sine_cosine){(sine + sine) * cosine, nx_fma(cosine + cosine, cosine, nx_lit(-1))};
}

// Across the rotors' plane, their unbalance acts once a turn. Along z, their blades pass twice a turn.
static __attribute__((noinline)) imu_shake shake_since_last(const imu *self) {
    const imu_attributes *amplitudes = (const imu_attributes *)self->common.attributes;
    nx_vec3 velocity = nx_vec_zero(), angle = nx_vec_zero();
    nx_int phase = self->rotor_phases->first; // in 2^-32 turns; a congruential step gives the next rotor's
    for (size_t i = 0; i < self->rotor_count; i++) {
        nx_real turns =
            nx_fma(self->spin[i]->angle, nx_lit((float)(0.5 / NX_PI)), nx_to_real(phase) * nx_lit(0x1p-32f));
        nx_sine_cosine at = rough_sin_cos(turns);
        phase = nx_int_add(nx_int_mul(phase, nx_int_lit(1664525)), self->rotor_phases->second);
        velocity = nx_add_scaled(velocity, nx_vec(at.sine, -at.cosine, at.sine * at.cosine), self->spin[i]->speed);
        angle = nx_add(angle, nx_vec(at.cosine, at.sine, at.sine * at.sine));
    }
    imu_shake last = *self->shake, now = {nx_scale(velocity, nx_lit(1 / (VIBRATION_SPEED * VIBRATION_SPEED))),
                                          nx_scale(angle, nx_lit(1 / VIBRATION_SPEED))};
    *self->shake = now;
    return (imu_shake){nx_each_times(nx_sub(now.velocity, last.velocity), amplitudes->acc_vibration),
                       nx_each_times(nx_sub(now.angle, last.angle), amplitudes->gyro_vibration)};
}

NX_KERNEL(sample_imu, imu) {
    const sensor *common = &self->common;
    const nx_motion *motion = common->motion;
    imu_state *last = self->last;
    nx_int tick = common->world->tick;

    // Accelerations are the means since the last sample, and zero in the first.
    nx_real ticks = nx_max(nx_to_real(nx_int_sub(tick, last->tick)), nx_lit(1));
    nx_real per_second = nx_select(nx_is_zero(tick), nx_lit(0), nx_lit(common->tick_rate) / ticks);
    nx_vec3 rate = motion->rate, velocity = motion->velocity, arm = nx_mount_arm(&common->mount, common->mass);
    nx_vec3 felt = nx_sub(nx_scale(nx_sub(velocity, last->velocity), per_second), *self->gravity);
    nx_vec3 true_accel = nx_transposed_times(motion->rotation, felt);
    true_accel = nx_add_cross(true_accel, nx_scale(nx_sub(rate, last->rate), per_second), arm);
    true_accel = nx_to_mount_axes(&common->mount, nx_add_cross(true_accel, rate, nx_cross(rate, arm)));
    nx_vec3 true_gyro = nx_to_mount_axes(&common->mount, rate);
    *last = (imu_state){velocity, rate, tick};
    if (self->shake) {
        imu_shake change = shake_since_last(self);
        true_accel = nx_add_scaled(true_accel, change.velocity, per_second);
        true_gyro = nx_add_scaled(true_gyro, change.angle, per_second);
    }

    const quantity_errors *errors = common->attributes->errors;
    nx_real noise[6], range = errors[ACCELEROMETER].range * nx_lit(STANDARD_GRAVITY);
    nx_normals(*common->noise, tick, 6, noise);
    nx_vec3 accel = nx_add_scaled(true_accel, vec_of(noise), errors[ACCELEROMETER].noise[0]);
    nx_vec3 gyro = nx_add_scaled(true_gyro, vec_of(noise + 3), errors[GYROSCOPE].noise[0]);
    if (common->limits) {
        accel = distorted(common, ACCELEROMETER, true_accel, accel);
        gyro = distorted(common, GYROSCOPE, true_gyro, gyro);
    } else {
        accel = nx_vec(nx_clamp_size(accel.x, range), nx_clamp_size(accel.y, range), nx_clamp_size(accel.z, range));
    }
    *(nx_imu_sample *)new_sample(common) = (nx_imu_sample){tick, accel, gyro};
    finish_sample(common);
}

SENSOR_KERNELS(imu)

#if NX_HOST
#include "declaration.h"

static nx_status build_imu(void *self, const nx_build *build) {
    quantity_shape accelerometer = {.axes = 3, .bias_by_axis = true, .range_unit = STANDARD_GRAVITY};
    quantity_shape gyroscope = {.axes = 3, .bias_by_axis = true, .range_unit = 1};
    return nx_build_sensor(self, build, sizeof(nx_imu_sample), accelerometer, gyroscope);
}

static const nx_attribute attributes[] = {
    SENSOR_NOISE(ACC, ACCELEROMETER, NX_FLOAT, "m/s^2", 0.02),
    SENSOR_NOISE(GYRO, GYROSCOPE, NX_FLOAT, "rad/s", 0.02),
    {"nexus:accRange", NX_FLOAT, SENSOR_VALUE(errors[ACCELEROMETER].range), NX_DEFAULT(16), NX_POSITIVE, .unit = "g",
     .meaning = "Each axis clips here."},
    SENSOR_DELIVERY(0),
    SENSOR_BIASES(ACC, ACCELEROMETER, NX_FLOAT3, NX_FLOAT, "m/s^2"),
    SENSOR_SCALE_ERROR(ACC, ACCELEROMETER, NX_FLOAT3),
    SENSOR_RESOLUTION(ACC, ACCELEROMETER, "m/s^2"),
    {"nexus:accVibration", NX_FLOAT3, offsetof(imu_attributes, acc_vibration), .range = NX_NOT_NEGATIVE,
     .unit = "m/s^2", .features = VIBRATES,
     .meaning = "Amplitude from each rotor at 1000 rad/s. It grows with the speed's square."},
    SENSOR_BIASES(GYRO, GYROSCOPE, NX_FLOAT3, NX_FLOAT, "rad/s"),
    SENSOR_SCALE_ERROR(GYRO, GYROSCOPE, NX_FLOAT3),
    SENSOR_RANGE(GYRO, GYROSCOPE, "rad/s"),
    SENSOR_RESOLUTION(GYRO, GYROSCOPE, "rad/s"),
    {"nexus:gyroVibration", NX_FLOAT3, offsetof(imu_attributes, gyro_vibration), .range = NX_NOT_NEGATIVE,
     .unit = "rad/s", .features = VIBRATES,
     .meaning = "Amplitude from each rotor at 1000 rad/s. It grows with the speed."},
};
static const nx_port ports[] = {
    SENSOR_PORTS(imu_attributes),
    {NX_INPUT(sensor, mass, nx_mass_properties_type)},
    {NX_INPUT(imu, gravity, nx_gravity_type)},
    {NX_NOISE(sensor, noise)},
    {NX_LIST(imu, spin, nx_spin_type, rotor_count), .features = VIBRATES},
    {NX_NOISE(imu, rotor_phases), .features = VIBRATES},
    {NX_STATE(imu, shake), .features = VIBRATES},
    {NX_STATE(imu, last)},
    {SENSOR_OUTPUT("imu", nx_imu_sample)},
};
static const nx_stage stages[] = {SENSOR_STAGES(imu, sample_imu)};
const nx_component nx_imu = {
    .schema = "NexusImuAPI",
    .name = "imu",
    .meaning = "An accelerometer and a gyroscope. Level and at rest it reads (0, 0, -g).",
    SENSOR_DESCRIPTOR(imu),
    .build = build_imu,
};
#endif
