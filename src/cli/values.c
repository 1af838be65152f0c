// Reading a flag's value. The command never sets a locale, so numbers are spelled as in C.
#include "cli/commands.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static nx_status bad_value(const cli_flag *flag, const char *text, const char *complaint, nx_error *error) {
    return nx_fail(error, NX_INVALID, "%s: \"%.200s\" %s", flag->name, text, complaint);
}

static nx_status check_least(const cli_flag *flag, const char *text, double number, nx_error *error) {
    if (flag->bounded && number < flag->least)
        return nx_fail(error, NX_INVALID, "%s: %.200s is below %d; raise it, or leave the flag out for the default",
                       flag->name, text, flag->least);
    return NX_OK;
}

static nx_status read_integer(const cli_flag *flag, const char *text, int64_t most, int64_t *number, nx_error *error) {
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (end == text || *end)
        return bad_value(flag, text, "is not a whole number; write it in digits alone", error);
    NX_TRY(check_least(flag, text, (double)*number, error));
    if (errno || *number > most || *number < -most)
        return bad_value(flag, text, "is too large; give a smaller number", error);
    return NX_OK;
}

static nx_status read_int(const cli_flag *flag, const char *text, int *number, nx_error *error) {
    int64_t wide;
    NX_TRY(read_integer(flag, text, INT_MAX, &wide, error));
    *number = (int)wide;
    return NX_OK;
}

static nx_status read_unsigned(const cli_flag *flag, const char *text, uint64_t *number, nx_error *error) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (end == text || *end || errno || strchr(text, '-'))
        return bad_value(flag, text, "is not a whole number from 0 to 2^64 - 1; write one in digits alone", error);
    return NX_OK;
}

// Exactly `count` finite numbers, with commas between.
static bool read_reals(const char *text, double *numbers, int count) {
    for (int i = 0; i < count; i++) {
        char *end;
        errno = 0;
        numbers[i] = strtod(text, &end);
        if (end == text || errno || !isfinite(numbers[i]))
            return false;
        text = end + strspn(end, " ");
        if (*text++ != (i + 1 < count ? ',' : '\0'))
            return false;
    }
    return true;
}

static nx_status read_point(const cli_flag *flag, const char *text, double *point, nx_error *error) {
    if (!point)
        return nx_out_of_memory(error);
    if (!read_reals(text, point, 3))
        return bad_value(flag, text, "is not three finite numbers; write X,Y,Z in metres, such as 1.5,0,2", error);
    return NX_OK;
}

// Returns the new waypoint, or null.
static double *add_waypoint(nx_launch *launch) {
    double (*points)[3] = reallocarray((void *)launch->waypoints, launch->waypoint_count + 1, sizeof *points);
    if (!points)
        return NULL;
    launch->waypoints = (const double (*)[3])points;
    return points[launch->waypoint_count++];
}

static double *add_start(nx_launch *launch) {
    double *point = calloc(3, sizeof *point);
    launch->start = point;
    return point;
}

static nx_status add_text(nx_texts *texts, const char *text, nx_error *error) {
    const char **items = reallocarray((void *)texts->items, texts->count + 1, sizeof *items);
    if (!items)
        return nx_out_of_memory(error);
    items[texts->count++] = text;
    texts->items = items;
    return NX_OK;
}

static nx_status check_choice(const cli_flag *flag, const char *text, nx_error *error) {
    for (const char *choice = flag->value; *choice; choice += *choice == '|') {
        size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncmp(choice, text, length) == 0)
            return NX_OK;
        choice += length;
    }
    return nx_fail(error, NX_INVALID, "%s: \"%.200s\" is unknown; choose one of %s", flag->name, text, flag->value);
}

static nx_status read_device(const cli_flag *flag, const char *text, nx_device *device, nx_error *error) {
    if (strcmp(text, "gpu") != 0)
        NX_TRY(check_choice(flag, text, error));
    *device = strcmp(text, "auto") == 0 ? NX_DEVICE_AUTO : strcmp(text, "cpu") == 0 ? NX_DEVICE_CPU : NX_DEVICE_CUDA;
    return NX_OK;
}

static void *place_of(const cli_flag *flag, cli_options *options) {
    return (char *)(flag->home == CLI_IN_OWN ? options->own : options) + flag->offset;
}

nx_status cli_store(const cli_flag *flag, const char *text, cli_options *options, nx_error *error) {
    max_align_t unkept;
    void *place = flag->home == CLI_NOWHERE ? &unkept : place_of(flag, options);
    switch (flag->kind) {
    case CLI_SWITCH:
        *(bool *)place = true;
        return NX_OK;
    case CLI_TEXT:
    case CLI_CHOICE:
        *(const char **)place = text;
        return flag->kind == CLI_CHOICE ? check_choice(flag, text, error) : NX_OK;
    case CLI_TEXTS:
        return flag->home == CLI_NOWHERE ? NX_OK : add_text(place, text, error);
    case CLI_DEVICE:
        return read_device(flag, text, place, error);
    case CLI_INT:
        return read_int(flag, text, place, error);
    case CLI_INT64:
        return read_integer(flag, text, INT64_MAX, place, error);
    case CLI_UINT64:
        return read_unsigned(flag, text, place, error);
    case CLI_REAL:
        if (!read_reals(text, place, 1))
            return bad_value(flag, text, "is not a finite number; write one such as 0.5", error);
        return check_least(flag, text, *(double *)place, error);
    case CLI_START:
        return read_point(flag, text, add_start(&options->launch), error);
    case CLI_WAYPOINT:
        return read_point(flag, text, add_waypoint(&options->launch), error);
    case CLI_UNAVAILABLE:
        break;
    }
    return nx_fail(error, NX_INVALID, "%s: is not available in this version; leave it out", flag->name);
}

void cli_free_options(cli_options *options) {
    for (const cli_flag *flag = options->flags; flag && flag->name; flag++)
        if (flag->kind == CLI_TEXTS && flag->home != CLI_NOWHERE && cli_was_given(options, flag->name))
            free((void *)((nx_texts *)place_of(flag, options))->items);
    free((void *)options->launch.waypoints);
    free((void *)options->launch.start);
    free((void *)options->words.items);
    free(options->given);
    free(options->own);
    free(options->flags);
}
