#include "system/numbers.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_BRACKETS = 2 };

locale_t nx_plain_locale(void) { return newlocale(LC_ALL_MASK, "C", (locale_t)0); }

static bool copy_number(const char *text, size_t length, char copy[NX_LONGEST_NUMBER + 1]) {
    if (length == 0 || length > NX_LONGEST_NUMBER)
        return false;
    for (size_t i = 0; i < length; i++)
        copy[i] = text[i] == ',' ? '.' : text[i];
    copy[length] = '\0';
    errno = 0;
    return true;
}

static bool overflowed(double number) { return isinf(number) && errno == ERANGE; }

bool nx_parse_double(const char *text, size_t length, locale_t plain, double *number) {
    char copy[NX_LONGEST_NUMBER + 1], *end;
    if (!copy_number(text, length, copy))
        return false;
    *number = strtod_l(copy, &end, plain);
    return end == copy + length && !overflowed(*number);
}

// Going through a double would round twice.
bool nx_parse_float(const char *text, size_t length, locale_t plain, float *number) {
    char copy[NX_LONGEST_NUMBER + 1], *end;
    if (!copy_number(text, length, copy))
        return false;
    *number = strtof_l(copy, &end, plain);
    return end == copy + length && !overflowed(*number);
}

typedef struct list_reader {
    const char *at, *end;
    locale_t plain;
    double *numbers;
    size_t count, capacity;
} list_reader;

static void skip_spaces(list_reader *reader) {
    while (reader->at < reader->end && (*reader->at == ' ' || *reader->at == '\t'))
        reader->at++;
}

static bool take(list_reader *reader, char wanted) {
    skip_spaces(reader);
    bool found = reader->at < reader->end && *reader->at == wanted;
    reader->at += found;
    return found;
}

static bool read_number(list_reader *reader) {
    const char *start = reader->at;
    while (reader->at < reader->end && !strchr(" \t,()[]", *reader->at))
        reader->at++;
    double number;
    if (!nx_parse_double(start, (size_t)(reader->at - start), reader->plain, &number) || isnan(number) ||
        reader->count == reader->capacity)
        return false;
    reader->numbers[reader->count++] = number;
    return true;
}

static bool read_items(list_reader *reader, int depth);

static bool read_item(list_reader *reader, int depth) {
    char closer = take(reader, '(') ? ')' : take(reader, '[') ? ']' : '\0';
    if (!closer)
        return read_number(reader);
    if (depth == 0 && closer == ']' && take(reader, closer))
        return true;
    return depth < DEEPEST_BRACKETS && read_items(reader, depth + 1) && take(reader, closer);
}

// The items of a list are equally long, so that [(1,2),(3,4,5,6)] cannot pass for two points.
static bool read_items(list_reader *reader, int depth) {
    size_t first = reader->count;
    if (!read_item(reader, depth))
        return false;
    size_t width = reader->count - first;
    while (take(reader, ',')) {
        size_t before = reader->count;
        if (!read_item(reader, depth) || reader->count - before != width)
            return false;
    }
    return true;
}

bool nx_parse_numbers(const char *text, size_t length, double *numbers, size_t capacity, size_t *count) {
    list_reader reader = {text, text + length, nx_plain_locale(), numbers, 0, capacity};
    *count = 0;
    if (!reader.plain)
        return false;
    bool read = read_items(&reader, 0);
    freelocale(reader.plain);
    skip_spaces(&reader);
    *count = reader.count;
    return read && reader.at == reader.end;
}
