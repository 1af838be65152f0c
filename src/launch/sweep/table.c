#include "launch/sweep/table.h"

#include "launch/sweep/digits.h"
#include "system/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HASH_DIGITS = 16 };
static const char HEX[] = "0123456789abcdef";

// ---- Writing ----

// A spreadsheet takes none of these for a formula, whatever a model file calls its prims.
static char *spell_name(char *to, const char *name) {
    bool is_quoted = strpbrk(name, ",\";\t\r\n") != NULL;
    to = stpcpy(stpcpy(to, is_quoted ? "\"" : ""), *name == '/' || (*name >= 'a' && *name <= 'z') ? "" : "'");
    for (; *name; name++) {
        *to++ = (unsigned char)*name < ' ' ? ' ' : *name;
        to = stpcpy(to, *name == '"' ? "\"" : "");
    }
    return stpcpy(to, is_quoted ? "\"," : ",");
}

const char *nx_spell_header(nx_arena *arena, const nx_columns *columns) {
    size_t size = 64;
    for (size_t i = 0; i < columns->width; i++)
        size += 2 * strlen(columns->measures[i].name) + 4;
    char *text = NX_NEW(arena, char, size), *to = text ? stpcpy(text, "world,") : NULL;
    for (size_t i = 0; to && i < columns->width; i++)
        to = spell_name(to, columns->measures[i].name);
    if (to)
        stpcpy(to, "verdict,cause,failed_checks,ticks,hash\n");
    return text;
}

size_t nx_longest_row(const nx_columns *columns) {
    return 128 + columns->width * (NX_LONGEST_FLOAT + 1) + (columns->width - columns->varied) * NX_CAUSE_SIZE;
}

static char *spell_outcome(char *to, const nx_columns *columns, const nx_flight *flight) {
    to = stpcpy(stpcpy(to, nx_verdict_name(flight->verdict)), ",");
    to = stpcpy(stpcpy(to, flight->cause ? flight->cause : ""), ",");
    for (uint32_t left = flight->broken; left; left &= left - 1) {
        to = stpcpy(to, left == flight->broken ? "" : " ");
        to = stpcpy(to, columns->measures[columns->varied + (size_t)__builtin_ctz(left)].check);
    }
    to = stpcpy(nx_spell_count(stpcpy(to, ","), (uint64_t)flight->ticks), ",0x"); // which keeps it from being a number
    for (int i = HASH_DIGITS - 1; i >= 0; i--)
        *to++ = HEX[flight->hash >> 4 * i & 15];
    *to++ = '\n';
    return to;
}

char *nx_spell_rows(char *to, const nx_columns *columns, const nx_chunk *chunk, size_t from, size_t end) {
    for (size_t row = from; row < end; row++) {
        to = nx_spell_count(to, (uint64_t)chunk->first + row);
        *to++ = ',';
        for (size_t i = 0; i < columns->width; i++) {
            to = nx_spell_float(to, chunk->cells[row * columns->width + i]);
            *to++ = ',';
        }
        to = spell_outcome(to, columns, &chunk->flights[row]);
    }
    return to;
}

// ---- Reading ----

typedef struct span {
    const char *text;
    size_t length;
} span;

// Takes from `rest` what comes before `mark`, and the mark. With no mark, it takes all.
static span take(span *rest, char mark) {
    const char *end = memchr(rest->text, mark, rest->length);
    span front = {rest->text, end ? (size_t)(end - rest->text) : rest->length};
    size_t used = front.length + (end != NULL);
    *rest = (span){rest->text + used, rest->length - used};
    return front;
}

static bool is(span field, const char *word) {
    return field.length == strlen(word) && memcmp(field.text, word, field.length) == 0;
}

static bool read_digits(span field, unsigned base, uint64_t most, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < field.length; i++) {
        const char *digit = memchr(HEX, field.text[i], base);
        if (!digit)
            return false;
        *value = *value * base + (uint64_t)(digit - HEX);
    }
    return field.length && field.length <= HASH_DIGITS && *value <= most;
}

static bool read_verdict(span verdict, span cause, nx_row *row) {
    row->flight = (nx_flight){.verdict = is(verdict, "pass")   ? NX_PASSED
                                         : is(verdict, "fail") ? NX_FAILED
                                                               : NX_NO_VERDICT};
    if (!is(verdict, nx_verdict_name(row->flight.verdict)) || cause.length >= sizeof row->cause)
        return false;
    *(char *)mempcpy(row->cause, cause.text, cause.length) = '\0';
    row->flight.cause = cause.length ? row->cause : NULL;
    return strspn(row->cause, "abcdefghijklmnopqrstuvwxyz_0123456789") == cause.length &&
           !cause.length == (row->flight.verdict == NX_PASSED);
}

static bool read_checks(const nx_columns *columns, span checks, uint32_t *broken) {
    for (size_t i = columns->varied; checks.length && i < columns->width; i++) {
        span rest = checks;
        if (is(take(&rest, ' '), columns->measures[i].check)) {
            *broken |= 1U << (i - columns->varied);
            checks = rest;
        }
    }
    return !checks.length;
}

bool nx_read_row(const nx_columns *columns, const char *line, size_t length, nx_row *row) {
    if (length < 2 || line[length - 1] != '\n')
        return false;
    span rest = {line, length - 1 - (line[length - 2] == '\r')};
    uint64_t world, ticks;
    if (!read_digits(take(&rest, ','), 10, INT32_MAX, &world))
        return false;
    for (size_t i = 0; i < columns->width; i++) {
        span cell = take(&rest, ',');
        row->cells[i] = NAN;
        if (cell.length && !nx_parse_float(cell.text, cell.length, columns->plain, &row->cells[i]))
            return false;
    }
    span verdict = take(&rest, ',');
    if (!read_verdict(verdict, take(&rest, ','), row) || !read_checks(columns, take(&rest, ','), &row->flight.broken) ||
        !read_digits(take(&rest, ','), 10, INT32_MAX, &ticks) || !is(take(&rest, 'x'), "0"))
        return false;
    row->world = (int64_t)world;
    row->flight.ticks = (int32_t)ticks;
    return rest.length == HASH_DIGITS && read_digits(rest, 16, UINT64_MAX, &row->flight.hash);
}
