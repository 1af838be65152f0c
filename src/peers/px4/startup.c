#include "peers/px4/startup.h"

#include "system/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

// rcS leaves its root R unquoted, so it gets a relative one, whatever the run's folder is called. Missions stay in
// memory, as a disk would answer on wall time.
static const char alias_script[] = "PATH=${PATH#nexus:}\n"
                                   ". px4-alias.sh\n"
                                   "PATH=nexus:$PATH R=./\n"
                                   "dataman_in_memory() { dataman \"$@\" -r; }\n"
                                   "alias dataman=dataman_in_memory\n";

static const char start_script[] =
    "PATH=\"nexus:$PATH\"\n"
    "for name in $(env | sed -n 's/^\\(PX4_PARAM_[A-Za-z0-9_]*\\)=.*/\\1/p'); do unset \"$name\"; done\n"
    "unset PX4_SIMULATOR PX4_SIM_HOSTNAME PX4_SIM_HOST_ADDR PX4_SIM_SPEED_FACTOR PX4_SYS_AUTOSTART replay\n"
    "fault() { echo \"" NX_SAYS_FAULT "$*\"; exit 1; }\n"
    "known=auto\n"
    "for file in etc/init.d-posix/airframes/*_none_*; do\n"
    "    case ${file##*/} in *.* | '*'*) continue ;; esac\n"
    "    name=${file#*_none_} number=${file##*/}\n"
    "    known=\"$known, $name\"\n"
    "    [ \"$name\" = \"$airframe\" ] && PX4_SYS_AUTOSTART=${number%%_*}\n"
    "done\n"
    "[ \"$PX4_SYS_AUTOSTART\" ] || fault \"nexus:airframe: this PX4 has no airframe none_$airframe; use one of "
    "$known\"\n"
    "PX4_SIM_MODEL=none_$airframe\n"
    ". etc/init.d-posix/rcS\n"
    "check() {\n"
    "    param compare -s \"$1\" \"$2\" ||\n"
    "        fault \"nexus:params: PX4 changed $1 from $2 to $(param show -q \"$1\") as it booted; remove it\"\n"
    "}\n"
    // A build may lack a feature that the run only turns off.
    "check_default() {\n"
    "    param compare -s \"$@\" && return\n"
    "    found=$(param show -q \"$1\") || { [ \"$2\" = 0 ] && return; found=\"no such parameter\"; }\n"
    "    fault \"nexus:airframe: the run sets $1 to $2, but this PX4 has $found once booted; pin another PX4\"\n"
    "}\n";

static const char start_ending[] = "(read -r line <" NX_STARTUP_STOP_PIPE "\n"
                                   "param compare -s SDLOG_BACKEND 0 || logger stop\n"
                                   "echo \"" NX_SAYS_LOG_CLOSED "\") &\n"
                                   "echo \"" NX_SAYS_STARTED "\"\n";

// The parameters go in after the last of PX4's own defaults, and before any module that reads them.
static const char simulator_script[] = "simulator_start() { . nexus/parameters.sh; simulator_mavlink \"$@\"; }\n"
                                       "alias simulator_mavlink=simulator_start\n"
                                       ". etc/init.d-posix/px4-rc.simulator\n";

static const char parameter_functions[] =
    "whole() {\n"
    "    param set \"$1\" \"$2\" fail || fault \"nexus:params: this PX4 has no parameter $1; check its spelling\"\n"
    "}\n"
    "real() {\n"
    "    whole \"$1\" \"$2\"\n"
    "    case $(param show -q \"$1\") in *.*) ;; *) fault \"nexus:params: $1 is a 32-bit integer, which $2 is not; "
    "give one\" ;; esac\n"
    "}\n";

// Beside those of a ground station's link, for scripts. A client can ask for other rates.
static const struct {
    const char *name;
    int rate;
} streams[] = {{"GLOBAL_POSITION_INT", 10}, {"LOCAL_POSITION_NED", 10}, {"EXTENDED_SYS_STATE", 5},
               {"SYS_STATUS", 5},           {"HIGHRES_IMU", 5},         {"ODOMETRY", 5},
               {"SYSTEM_TIME", 1}};

static void write_alias(FILE *file, const nx_px4_startup *startup) {
    (void)startup;
    (void)fputs(alias_script, file);
}

// PX4 ignores a new default within FLT_EPSILON of its own, yet compares more finely. It takes any of several values.
static void write_default_check(FILE *file, const nx_px4_parameter *parameter) {
    char value[NX_VALUE_SIZE];
    if (parameter->optional)
        (void)fprintf(file, "param show -q %s >/dev/null && ", parameter->name);
    (void)fprintf(file, "check_default %s %s", parameter->name, nx_value_text(parameter->value, value));
    for (int side = -1; side <= 1 && !nx_is_whole(parameter->value); side += 2)
        (void)fprintf(file, " %s", nx_value_text(parameter->value + side * 1e-7, value));
    (void)fputc('\n', file);
}

static void write_start(FILE *file, const nx_px4_startup *startup) {
    char value[NX_VALUE_SIZE];
    (void)fprintf(file, "airframe=%s\n%s", startup->airframe, start_script);
    for (const nx_px4_parameter *each = startup->declared->all;
         each < startup->declared->all + startup->declared->count; each++)
        (void)fprintf(file, "check %s %s\n", each->name, nx_value_text(each->value, value));
    const nx_px4_parameters *defaults = startup->defaults;
    for (const nx_px4_parameter *each = defaults->all; each < defaults->all + defaults->count; each++)
        if (!nx_find_parameter(startup->stored, each->name) && !nx_find_parameter(startup->declared, each->name))
            write_default_check(file, each);
    (void)fputs(start_ending, file);
}

static void write_simulator(FILE *file, const nx_px4_startup *startup) {
    (void)startup;
    (void)fputs(simulator_script, file);
}

static void write_parameters(FILE *file, const nx_px4_startup *startup) {
    const nx_px4_parameters *defaults = startup->defaults, *stored = startup->stored, *declared = startup->declared;
    char value[NX_VALUE_SIZE];
    (void)fputs(parameter_functions, file);
    for (const nx_px4_parameter *each = defaults->all; each < defaults->all + defaults->count; each++)
        (void)fprintf(file, "param set-default -s %s %s\n", each->name, nx_value_text(each->value, value));
    // Another version of PX4 may have left them.
    for (const nx_px4_parameter *each = stored->all; each < stored->all + stored->count; each++)
        (void)fprintf(file, "param show -q %s >/dev/null && param set %s %s\n", each->name, each->name,
                      nx_value_text(each->value, value));
    for (const nx_px4_parameter *each = declared->all; each < declared->all + declared->count; each++)
        (void)fprintf(file, "%s %s %s\n", nx_is_whole(each->value) ? "whole" : "real", each->name,
                      nx_value_text(each->value, value));
}

// The logger starts next. At full speed it fills PX4's usual buffer in the time of one slow write to disk.
static void write_mavlink(FILE *file, const nx_px4_startup *startup) {
    (void)fprintf(file, "mavlink start -d " NX_STARTUP_LINK "0 -b 3000000 -r 4000000 -x -Z%s\n",
                  startup->links > 1 ? " -f" : "");
    for (size_t i = 0; i < NX_COUNT(streams); i++)
        (void)fprintf(file, "mavlink stream -d " NX_STARTUP_LINK "0 -s %s -r %d\n", streams[i].name, streams[i].rate);
    for (size_t link = 1; link < startup->links; link++)
        (void)fprintf(file, "mavlink start -d " NX_STARTUP_LINK "%zu -b 3000000 -m onboard -x -f -Z\n", link);
    (void)fputs("LOGGER_BUF=64000\n", file);
}

nx_status nx_write_startup(const char *folder, const nx_px4_startup *startup, nx_error *error) {
    static const struct {
        const char *name;
        void (*write)(FILE *, const nx_px4_startup *);
    } scripts[] = {{NX_STARTUP_SCRIPT, write_start},
                   {"nexus/px4-alias.sh", write_alias},
                   {"nexus/px4-rc.simulator", write_simulator},
                   {"nexus/parameters.sh", write_parameters},
                   {"nexus/px4-rc.mavlink", write_mavlink}};
    for (size_t i = 0; i < NX_COUNT(scripts); i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s", folder, scripts[i].name);
        FILE *file = fopen(path, "we");
        if (file)
            scripts[i].write(file, startup);
        if (!file || fclose(file) != 0)
            return nx_unusable_folder(folder, errno, error);
    }
    return NX_OK;
}
