#include "launch/readers/controls_file.h"

#include "launch/readers/csv.h"
#include "peers/px4/controls_log.h"
#include "system/file.h"
#include "system/numbers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_COLUMNS = 4096, HEADER_WITHIN_LINES = 200, LONGEST_HEADER = 1 << 16, SHOWN_BYTES = 40 };
enum { MOST_COMMAND = 10 };         // a smaller excess is a controller's, and is clamped
enum { TIME = -1, IGNORED = -2 };   // what a column holds, if not a channel's commands
static const double LATEST_S = 9e9; // int64 nanoseconds end soon after

typedef struct reader {
    const char *path;
    nx_error *error;
    locale_t plain;
    nx_csv csv;

    size_t line, cell_count; // of the row in `cells`
    nx_cell cells[MOST_COLUMNS];

    size_t named_columns, columns;                                           // the header may end in cells with no name
    size_t time_column, channel_columns[NX_CONTROLS_MAX_CHANNELS], channels; // columns count from 1; 0 for none
    char decimal_mark;                                                       // the first one seen
} reader;

static size_t kept_cells(const reader *r) { return r->cell_count < MOST_COLUMNS ? r->cell_count : MOST_COLUMNS; }

// Counts up to the last cell that holds anything.
static size_t filled_cells(const reader *r) {
    size_t count = r->cell_count;
    while (count && count <= MOST_COLUMNS && !r->cells[count - 1].length)
        count--;
    return count;
}

// ---- The header ----

static bool is_named(nx_cell cell, const char *name) {
    return cell.length == strlen(name) && memcmp(cell.text, name, cell.length) == 0;
}

// Returns TIME, IGNORED or a channel, which is NX_CONTROLS_MAX_CHANNELS for any beyond the limit.
static int meaning_of(nx_cell name) {
    if (!name.length)
        return IGNORED;
    nx_cell rest = nx_trim_cell((nx_cell){name.text + 1, name.length - 1});
    if (*name.text == 't' || *name.text == 'T')
        return !rest.length || is_named(rest, "(s)") || is_named(rest, "[s]") ? TIME : IGNORED;
    if ((*name.text != 'u' && *name.text != 'U') || !rest.length)
        return IGNORED;
    int channel = 0;
    for (size_t i = 0; i < rest.length; i++) {
        if (rest.text[i] < '0' || rest.text[i] > '9')
            return IGNORED;
        channel = channel * 10 + (rest.text[i] - '0');
        channel = channel < NX_CONTROLS_MAX_CHANNELS ? channel : NX_CONTROLS_MAX_CHANNELS;
    }
    return channel;
}

enum { NAMES_TIME = 1, NAMES_CHANNEL = 2, NAMES_BOTH = NAMES_TIME | NAMES_CHANNEL };

static int names_in_row(const reader *r) {
    int names = 0;
    for (size_t i = 0; i < kept_cells(r); i++) {
        int meaning = meaning_of(r->cells[i]);
        names |= meaning == TIME ? NAMES_TIME : meaning >= 0 ? NAMES_CHANNEL : 0;
    }
    return names;
}

// Reads a line as the header, with whichever separator makes it one, and returns what it names.
static int try_header(reader *r, nx_csv line) {
    int partial = 0;
    for (const char *separator = ",;\t| "; *separator; separator++) {
        nx_csv trial = line;
        trial.separator = *separator;
        trial.end = line.end - line.at > LONGEST_HEADER ? line.at + LONGEST_HEADER : line.end;
        trial.at += *trial.at == '#'; // as numpy.savetxt writes it
        int names = nx_csv_row(&trial, r->cells, MOST_COLUMNS, &r->cell_count) ? names_in_row(r) : 0;
        if (names == NAMES_BOTH) {
            r->line = line.line;
            r->csv = trial;
            r->csv.end = line.end;
            return names;
        }
        partial = partial ? partial : names;
    }
    return partial;
}

static bool holds_number(reader *r, nx_csv line) {
    line.separator = r->csv.separator;
    bool found = false;
    double number;
    if (!nx_csv_at_comment(&line) && nx_csv_row(&line, r->cells, MOST_COLUMNS, &r->cell_count))
        for (size_t i = 0; i < kept_cells(r) && !found; i++)
            found = nx_parse_double(r->cells[i].text, r->cells[i].length, r->plain, &number);
    return found;
}

// A title or a comment may mention t and u0 too, so the header is the last such line above the data.
// A comment yields to a header that is not one.
static nx_status find_header(reader *r) {
    nx_csv best = {0};
    int best_names = 0;
    for (nx_csv line = r->csv; line.at < line.end && line.line <= HEADER_WITHIN_LINES; nx_csv_skip_line(&line)) {
        int names = try_header(r, line);
        bool found = best_names == NAMES_BOTH, yields = found && *line.at == '#' && *best.at != '#';
        if (found && names != NAMES_BOTH && holds_number(r, line))
            break;
        if (found ? names == NAMES_BOTH && !yields : names != 0) {
            best = line;
            best_names = names;
        }
    }
    if (!best_names)
        return nx_fail(r->error, NX_INVALID,
                       "%s: has no header in its first %d lines; start it with one such as t,u0,u1,u2,u3", r->path,
                       HEADER_WITHIN_LINES);
    if (try_header(r, best) != NAMES_BOTH)
        return nx_fail(r->error, NX_INVALID, "%s, line %zu: has no column %s", r->path, best.line,
                       best_names == NAMES_TIME ? "u0; name the motor commands u0, u1, ..."
                                                : "t; give the time in seconds, and name it t");
    return NX_OK;
}

static nx_status assign_columns(reader *r) {
    if (r->cell_count > MOST_COLUMNS)
        return nx_fail(r->error, NX_INVALID, "%s, line %zu: has over %d columns; keep only t, u0, u1, ...", r->path,
                       r->line, MOST_COLUMNS);
    r->columns = r->cell_count;
    r->named_columns = filled_cells(r);
    for (size_t column = 1; column <= r->columns; column++) {
        nx_cell name = r->cells[column - 1];
        int meaning = meaning_of(name);
        if (meaning == IGNORED)
            continue;
        if (meaning == NX_CONTROLS_MAX_CHANNELS)
            return nx_fail(r->error, NX_INVALID, "%s, line %zu, column %zu: the last channel is u%d; remove the column",
                           r->path, r->line, column, NX_CONTROLS_MAX_CHANNELS - 1);
        size_t *place = meaning == TIME ? &r->time_column : &r->channel_columns[meaning];
        if (*place)
            return nx_fail(r->error, NX_INVALID,
                           "%s, line %zu: columns %zu and %zu are both %.*s; remove or rename one", r->path, r->line,
                           *place, column, (int)name.length, name.text);
        *place = column;
        if (meaning >= (int)r->channels)
            r->channels = (size_t)meaning + 1;
    }
    for (size_t channel = 0; channel < r->channels; channel++)
        if (!r->channel_columns[channel])
            return nx_fail(r->error, NX_INVALID,
                           "%s, line %zu: has a column u%zu but no u%zu; number the commands from u0, with no gap",
                           r->path, r->line, r->channels - 1, channel);
    return NX_OK;
}

static nx_status read_origin(const reader *r, nx_controls_file *controls) {
    controls->has_origin = strncmp(r->csv.at, NX_CONTROLS_ORIGIN, strlen(NX_CONTROLS_ORIGIN)) == 0;
    if (!controls->has_origin)
        return NX_OK;
    const char *at = r->csv.at + strlen(NX_CONTROLS_ORIGIN);
    double place[3];
    for (size_t i = 0; i < NX_COUNT(place); i++) {
        at += strspn(at, " ");
        size_t length = strcspn(at, " ,;\t|\r\n"); // a spreadsheet pads the line with empty cells
        if (!nx_parse_double(at, length, r->plain, &place[i]) || !isfinite(place[i]))
            return nx_fail(r->error, NX_INVALID,
                           "%s, line %zu: that is no origin; write it as " NX_CONTROLS_ORIGIN
                           "47.4 8.5 488, or remove the line",
                           r->path, r->csv.line);
        at += length;
    }
    controls->origin = (nx_geodetic){place[0], place[1], place[2]};
    return NX_OK;
}

// ---- The rows ----

static size_t column_of(const reader *r, int meaning) {
    return meaning == TIME ? r->time_column : r->channel_columns[meaning];
}

static nx_status bad_cell(const reader *r, int meaning, const char *complaint) {
    nx_cell cell = r->cells[column_of(r, meaning) - 1];
    char name[16] = "t", shown[SHOWN_BYTES + 1] = "";
    if (meaning != TIME)
        (void)snprintf(name, sizeof name, "u%d", meaning);
    for (size_t i = 0; i < cell.length && i < SHOWN_BYTES; i++)
        shown[i] = cell.text[i] >= ' ' && cell.text[i] <= '~' ? cell.text[i] : '?';
    return nx_fail(r->error, NX_INVALID, "%s, line %zu, column %s: \"%s\" %s", r->path, r->line, name, shown,
                   complaint);
}

// Among decimal commas 1.234 may be a thousand and more, as 1,234 may among points.
static nx_status check_decimal_mark(reader *r, int meaning) {
    nx_cell cell = r->cells[column_of(r, meaning) - 1];
    char mark = memchr(cell.text, '.', cell.length) ? '.' : memchr(cell.text, ',', cell.length) ? ',' : r->decimal_mark;
    if (r->decimal_mark && mark != r->decimal_mark)
        return bad_cell(r, meaning,
                        "is ambiguous, as the file mixes points and commas in numbers; use one decimal mark, and no "
                        "thousands separator");
    r->decimal_mark = mark;
    return NX_OK;
}

static nx_status read_time(reader *r, int64_t before_ns, int64_t *time_ns) {
    nx_cell cell = r->cells[r->time_column - 1];
    double seconds;
    if (!nx_parse_double(cell.text, cell.length, r->plain, &seconds))
        return bad_cell(r, TIME, "is not a number; write the time in seconds, such as 0.004");
    NX_TRY(check_decimal_mark(r, TIME));
    if (!(seconds >= 0 && seconds <= LATEST_S))
        return bad_cell(r, TIME, "is not between 0 and 9e9; count seconds from the start of the run");
    *time_ns = llround(seconds * 1e9);
    if (*time_ns <= before_ns)
        return bad_cell(r, TIME, "is no later than the row before; sort the rows by t, and give each time once");
    return NX_OK;
}

static nx_status read_commands(reader *r, float *commands) {
    for (int channel = 0; channel < (int)r->channels; channel++) {
        nx_cell cell = r->cells[r->channel_columns[channel] - 1];
        if (!nx_parse_float(cell.text, cell.length, r->plain, &commands[channel]) || isinf(commands[channel]))
            return bad_cell(r, channel, "is not a finite number; write the command as one, such as 0.5");
        NX_TRY(check_decimal_mark(r, channel));
        if (fabsf(commands[channel]) > MOST_COMMAND)
            return bad_cell(r, channel, "is far from 0..1; scale pulse widths, speeds or percentages to that range");
    }
    return NX_OK;
}

// Passes over comments and empty rows, and leaves no cells at the end of the file.
static nx_status next_row(reader *r) {
    while (r->csv.at < r->csv.end) {
        r->line = r->csv.line;
        if (nx_csv_at_comment(&r->csv)) {
            nx_csv_skip_line(&r->csv);
            continue;
        }
        if (!nx_csv_row(&r->csv, r->cells, MOST_COLUMNS, &r->cell_count))
            return nx_fail(r->error, NX_INVALID, "%s, line %zu, column %zu: has a stray quote; close it or remove it",
                           r->path, r->line, r->cell_count + 1);
        size_t filled = filled_cells(r);
        if (!filled)
            continue;
        if (r->cell_count >= r->named_columns && filled <= r->columns)
            return NX_OK;
        return nx_fail(
            r->error, NX_INVALID,
            "%s, line %zu: the header has %zu cells, and this row %zu; give each column one cell, separated as "
            "in the header%s",
            r->path, r->line, r->named_columns, r->cell_count,
            filled > r->columns && r->csv.separator == ',' ? ", and write decimals with a point" : "");
    }
    r->cell_count = 0;
    return NX_OK;
}

static nx_status read_rows(reader *r, nx_arena *arena, nx_controls_file *controls) {
    // A cell takes two bytes or more. Pages that no row reaches are never touched.
    size_t most_rows = (size_t)(r->csv.end - r->csv.at) / (2 * (r->channels + 1)) + 2, rows = 0;
    int64_t *time_ns = NX_NEW(arena, int64_t, most_rows);
    float *commands = NX_NEW(arena, float, most_rows * r->channels);
    if (!time_ns || !commands)
        return nx_out_of_memory(r->error);
    for (;; rows++) {
        NX_TRY(next_row(r));
        if (!r->cell_count)
            break;
        NX_TRY(read_time(r, rows ? time_ns[rows - 1] : -1, &time_ns[rows]));
        NX_TRY(read_commands(r, commands + rows * r->channels));
    }
    if (!rows)
        return nx_fail(r->error, NX_INVALID, "%s: has no rows under its header; add a row of commands", r->path);
    controls->rows = rows;
    controls->channels = r->channels;
    controls->time_ns = time_ns;
    controls->commands = commands;
    return NX_OK;
}

// ---- The file ----

static nx_status read_text(reader *r, nx_arena *scratch, int file, size_t size) {
    if (size > (size_t)NX_CONTROLS_MAX_MIB << 20)
        return nx_fail(r->error, NX_INVALID,
                       "%s: is larger than %d MiB; keep only the columns t, u0, u1, ..., or fewer rows", r->path,
                       NX_CONTROLS_MAX_MIB);
    char *text = NX_NEW(scratch, char, size + 1);
    if (!text)
        return nx_out_of_memory(r->error);
    size_t length = 0;
    for (ssize_t got; (got = read(file, text + length, size - length)) != 0; length += got > 0 ? (size_t)got : 0)
        if (got < 0 && errno != EINTR)
            return nx_cannot_read(r->path, errno, r->error);
    if (strlen(text) != length)
        return nx_fail(r->error, NX_INVALID, "%s: is UTF-16, a workbook or other binary data; save it as CSV in UTF-8",
                       r->path);
    size_t mark = nx_byte_order_mark(text);
    r->csv = (nx_csv){.at = text + mark, .end = text + length, .line = 1};
    return NX_OK;
}

static nx_status read_file(reader *r, nx_arena *scratch, nx_arena *arena, nx_controls_file *controls) {
    int file;
    size_t size;
    NX_TRY(nx_open_file(r->path, &file, &size, r->error));
    nx_status status = read_text(r, scratch, file, size);
    close(file);
    NX_TRY(status);
    NX_TRY(find_header(r));
    NX_TRY(assign_columns(r));
    NX_TRY(read_origin(r, controls));
    return read_rows(r, arena, controls);
}

nx_status nx_read_controls_file(nx_arena *arena, const char *path, nx_controls_file *controls, nx_error *error) {
    nx_arena scratch = {0};
    reader *r = NX_NEW(&scratch, reader, 1);
    nx_status status;
    if (r && (r->plain = nx_plain_locale())) {
        r->path = path;
        r->error = error;
        status = read_file(r, &scratch, arena, controls);
        freelocale(r->plain);
    } else {
        status = nx_out_of_memory(error);
    }
    nx_arena_free(&scratch);
    return status;
}
