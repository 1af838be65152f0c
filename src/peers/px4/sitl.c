// The peer px4_sitl: an unmodified PX4, booted in step with the run.
#include "peers/px4/sitl.h"

#include "core/pace.h"
#include "peers/px4/airframe.h"
#include "peers/px4/core_share.h"
#include "peers/px4/equipment.h"
#include "peers/px4/hil.h"
#include "peers/px4/lock.h"
#include "peers/px4/process.h"
#include "peers/px4/store.h"
#include "peers/px4/threads.h"
#include "peers/px4/work_folder.h"
#include "system/sha256.h"

#include <nexus/authored.h>
#include <nexus/vehicle.h>

#include <math.h>
#include <stdio.h>

typedef struct px4_sitl {
    nx_px4_settings settings;
    nx_px4_parameters defaults, declared;
    nx_px4_program program;
    nx_px4_lock lock;
    nx_px4_process process;
    nx_console_reader reader;
    nx_px4_store store;
    char auto_store[16];
    nx_core_share core;
    nx_context *context;
    nx_hil *hil;
    double boot_deadline; // on the wall clock
} px4_sitl;

// ---- Building ----

static bool is_auto(const px4_sitl *self) {
    return !self->settings.airframe[0] || strcmp(self->settings.airframe, "auto") == 0;
}

static nx_status check_airframe(const char *name, const nx_build *build) {
    if (name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")])
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:airframe: \"%s\" is no airframe's name; use \"auto\", or "
                       "what follows none_ in one of PX4's, such as \"iris\"",
                       build->prim, name);
    return NX_OK;
}

static nx_status read_declared(px4_sitl *self, const nx_build *build) {
    nx_texts texts = self->settings.params;
    if (texts.count > NX_MOST_PARAMETERS)
        return nx_fail(build->error, NX_INVALID, "%s.nexus:params: there are %zu; give at most %d", build->prim,
                       texts.count, NX_MOST_PARAMETERS);
    for (size_t i = 0; i < texts.count; i++) {
        nx_px4_parameter parameter;
        const char *fault = nx_parse_parameter(texts.items[i], &parameter);
        if (fault)
            return nx_fail(build->error, NX_INVALID, "%s.nexus:params: \"%s\" %s; write it as in \"MPC_XY_CRUISE=7.5\"",
                           build->prim, texts.items[i], fault);
        if (nx_find_parameter(&self->declared, parameter.name))
            return nx_fail(build->error, NX_INVALID, "%s.nexus:params: %s is set twice; keep one", build->prim,
                           parameter.name);
        if (strcmp(parameter.name, "MAV_SYS_ID") == 0 || strcmp(parameter.name, "SYS_AUTOSTART") == 0)
            return nx_fail(build->error, NX_INVALID,
                           "%s.nexus:params: the run sets %s, from its instance and nexus:airframe; remove it",
                           build->prim, parameter.name);
        nx_put_parameter(&self->declared, parameter.name, parameter.value);
    }
    return NX_OK;
}

// PX4 integrates the nearest whole number of samples, at 100 Hz or more, and lockstep needs that to be one.
static nx_status check_imu_rate(px4_sitl *self, const nx_build *build) {
    const nx_px4_parameter *rate = nx_find_parameter(&self->declared, "IMU_INTEG_RATE");
    if (!rate || round(1 / (fmax(100, rate->value) * build->tick)) <= 1)
        return NX_OK;
    return nx_fail(build->error, NX_INVALID,
                   "%s.nexus:params: IMU_INTEG_RATE=%g breaks lockstep, as PX4 must answer each of %g ticks a second; "
                   "remove it, or give a --dt to match",
                   build->prim, rate->value, 1 / build->tick);
}

static void put_run_defaults(nx_px4_parameters *defaults, double tick) {
    // The logger holds each tick until the estimator has run, so that must be every tick.
    double rate = ceil(1 / tick - 1e-6);
    nx_put_parameter(defaults, "IMU_INTEG_RATE", fmax(100, rate));
    nx_put_parameter(defaults, "IMU_GYRO_RATEMAX", fmax(800, rate));
    // There is one IMU, so one estimator. The tick is too slow for a spectrum of its vibration.
    nx_put_parameter(defaults, "EKF2_MULTI_IMU", 0);
    nx_put_parameter(defaults, "SENS_IMU_MODE", 1);
    nx_put_parameter(defaults, "IMU_GYRO_FFT_EN", 0);
    // With less doubt about its first tilt, the estimator has a heading before PX4 first reports on it, at 2 s.
    nx_put_parameter(defaults, "EKF2_ANGERR_INIT", 0.03);
    // One ULog, from boot to the end of the run.
    nx_put_parameter(defaults, "SDLOG_MODE", 2);
}

// Gains that somebody tuned for one vehicle must not reach another.
static void name_store(px4_sitl *self, const nx_vehicle *vehicle) {
    double build[1 + 3 * NX_MAX_ROTORS] = {vehicle->mass};
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        memcpy(&build[1 + 3 * i], vehicle->rotors[i].position, sizeof vehicle->rotors[i].position);
    char hash[NX_SHA256_SIZE];
    nx_sha256(build, sizeof build, hash);
    (void)snprintf(self->auto_store, sizeof self->auto_store, "auto-%.8s", hash);
}

static nx_status build_sitl(void *instance, const nx_build *build) {
    px4_sitl *self = instance;
    NX_TRY(check_airframe(self->settings.airframe, build));
    NX_TRY(read_declared(self, build));
    NX_TRY(check_imu_rate(self, build));
    NX_TRY(nx_check_turned_once(build, &self->declared));
    put_run_defaults(&self->defaults, build->tick);
    if (nx_authored_writer(build, "battery").prim)
        nx_describe_battery(&self->declared, &self->defaults);
    name_store(self, build->vehicle);
    return is_auto(self) ? nx_derive_airframe(build, &self->defaults) : NX_OK;
}

// ---- Starting ----

static nx_status check_pin(void *instance, nx_context *context, nx_error *error) {
    return nx_find_px4(context, &((px4_sitl *)instance)->program, error);
}

static nx_status reserve(void *instance, nx_context *context, nx_error *error) {
    px4_sitl *self = instance;
    return self->program.image[0] ? NX_OK : nx_take_px4_lock(&self->lock, context->instance, error);
}

static nx_status start(void *instance, nx_context *context, nx_error *error) {
    px4_sitl *self = instance;
    nx_px4_router *router;
    NX_TRY(nx_px4_find_router(context, &router, error));
    const char *variant = is_auto(self) ? self->auto_store : nx_airframe_name(self->settings.airframe);
    NX_TRY(nx_open_px4_store(&self->store, context, variant, router, error));
    self->hil = nx_find_link(context, NX_PX4_HIL_LINK);
    self->hil->booting = true;
    const nx_px4_parameters *sensors = &self->hil->sensor_parameters;
    for (const nx_px4_parameter *each = sensors->all; each < sensors->all + sensors->count; each++)
        nx_put_optional_parameter(&self->defaults, each->name, each->value);
    self->reader.context = self->context = context;
    NX_TRY(nx_offer_link(context, NX_PX4_CONSOLE_LINK, &self->reader.console, error));
    nx_px4_startup startup = {is_auto(self) ? NX_AUTO_BASE_AIRFRAME : nx_airframe_name(self->settings.airframe),
                              &self->defaults, &self->store.kept.parameters, &self->declared,
                              context->serial_count + 1};
    NX_TRY(nx_start_px4(&self->process, context, &self->program, &startup, &self->reader, error));
    nx_claim_core(&self->core);
    nx_move_to_core(&self->core, nx_child_pid(self->process.child));
    return nx_set_figure(context, "px4_warnings", 0, error);
}

static nx_status alive(void *instance, nx_context *context, nx_error *error) {
    px4_sitl *self = instance;
    nx_status status = nx_child_alive(self->process.child, error);
    if (self->reader.fault[0])
        return nx_fail(error, NX_INVALID, "%s.%s", context->prim, self->reader.fault);
    return status;
}

static void stepping(void *instance, bool begins) {
    (begins ? nx_join_core : nx_leave_core)(&((px4_sitl *)instance)->core);
}

// ---- Booting ----

// Time moves on only when PX4 can do no more without it, so that it boots alike on any machine and under any load.
// The first wait covers a loop of PX4's that polls on wall time.
static nx_status await_rest(px4_sitl *self, bool first, nx_error *error) {
    nx_context *context = self->context;
    const double glance = 0.0002, blind = 0.02; // s
    int process = nx_child_pid(self->process.child);
    for (bool resting = false; !resting && !nx_stopping(context); first = false) {
        nx_wall_sleep(first || !process ? blind : glance);
        resting = !process || nx_is_at_rest(process);
        NX_TRY(alive(self, context, error));
        if (nx_wall_seconds() > self->boot_deadline)
            return nx_fail(error, NX_PEER,
                           "%s: px4_sitl did not finish booting within %g s; see %s/console.log, or raise the "
                           "controller's nexus:startTimeout",
                           context->prim, self->hil->start_timeout, context->folder);
    }
    return NX_OK;
}

static nx_status boot(void *instance, nx_tick *tick, nx_error *error) {
    px4_sitl *self = instance;
    if (self->reader.console.started || tick->number == 0)
        return NX_OK;
    if (tick->number == 1) {
        self->boot_deadline = nx_wall_seconds() + self->hil->start_timeout;
        nx_move_to_core(&self->core, nx_child_pid(self->process.child));
    }
    NX_TRY(await_rest(self, tick->number == 1, error));
    NX_TRY(nx_check_px4_store(&self->store, error));
    self->reader.console.started = self->reader.booted && nx_restore_uploads(&self->store);
    self->hil->booting = !self->reader.console.started;
    if (self->reader.console.started)
        self->process.router->real_time = nx_move_to_core(&self->core, nx_child_pid(self->process.child));
    return NX_OK;
}

// ---- Stopping ----

// The logger needs sim time to notice, and then wall time to write. The ticks slow down so as to stay few.
static nx_status close_log(px4_sitl *self, nx_error *error) {
    const nx_context *context = self->context;
    double longest = 5 * self->hil->silence_timeout, begun = nx_wall_seconds(), next_tick = 0;
    bool asked = false;
    for (double spent = 0; spent < longest;) {
        NX_TRY(nx_child_alive(self->process.child, error));
        if (self->reader.log_closed)
            return NX_OK;
        asked = asked || nx_ask_to_close_log(context);
        nx_wall_sleep(0.001);
        spent = nx_wall_seconds() - begun;
        if (spent >= next_tick) {
            nx_hil_coast(self->hil);
            next_tick = 1.25 * spent;
        }
    }
    return nx_fail(error, NX_PEER,
                   "%s: px4_sitl did not close its ULog within %g s, so that may lack the end of the flight; see "
                   "%s/console.log, or raise the controller's nexus:silenceTimeout",
                   context->prim, longest, context->folder);
}

static nx_status stop(void *instance, nx_context *context, nx_error *error) {
    px4_sitl *self = instance;
    nx_status status = NX_OK;
    if (self->reader.booted && nx_child_alive(self->process.child, NULL) == NX_OK)
        status = close_log(self, error);
    else if (self->reader.booted && !self->reader.log_closed)
        nx_note(context, "%s: PX4 did not close its log, which may lack the end of the flight", context->prim);
    nx_child_poll(self->process.child);
    self->reader.ended = true;
    nx_release_core(&self->core);
    nx_status ended = nx_end_px4(&self->process, status == NX_OK ? error : NULL);
    status = status == NX_OK ? ended : status;
    nx_release_px4_lock(&self->lock);
    nx_status stored = nx_close_px4_store(&self->store, status == NX_OK ? error : NULL);
    if (self->context)
        nx_set_figure(context, "px4_warnings", self->reader.console.warnings, NULL);
    return status == NX_OK ? stored : status;
}

const nx_attribute nx_px4_sitl_attributes[NX_PX4_SITL_ATTRIBUTES] = {
    {"nexus:airframe", NX_STRING, offsetof(nx_px4_settings, airframe),
     .meaning = "\"auto\", or none, derives PX4's set-up from the vehicle. Else an airframe of PX4's, less its none_."},
    {"nexus:params", NX_STRING_ARRAY, offsetof(nx_px4_settings, params),
     .meaning = "NAME=value for each of PX4's parameters to set at boot."},
};
static const nx_stage stages[] = {{.name = "boot", .host = boot}};
static const nx_peer peer = {.clock = NX_STEPPED,
                             .fake = &nx_px4_fake,
                             .check_pin = check_pin,
                             .reserve = reserve,
                             .start = start,
                             .alive = alive,
                             .stop = stop,
                             .stepping = stepping,
                             .describe = nx_describe_px4};
const nx_component nx_px4_sitl = {
    NX_PX4_SITL_SCHEMA,       .meaning = "The PX4 process. It is dropped with the controller that talks to it.",
    .size = sizeof(px4_sitl), NX_TABLE(stage, stages),
    .build = build_sitl,      .peer = &peer,
};
