// Numbers from text, whatever the process's locale.
#ifndef NX_SYSTEM_NUMBERS_H
#define NX_SYSTEM_NUMBERS_H

#include <locale.h>
#include <stdbool.h>
#include <stddef.h>

enum { NX_LONGEST_NUMBER = 127 }; // characters

// The "C" locale, for freelocale; null when memory runs out.
locale_t nx_plain_locale(void);

// Each reads all of `text`, which needs no terminator, as one correctly rounded number, with a point or a comma as its
// decimal mark. It takes nan and inf, but not a number too large for its type.
bool nx_parse_double(const char *text, size_t length, locale_t plain, double *number);
bool nx_parse_float(const char *text, size_t length, locale_t plain, float *number);

// Reads a value as typed after --set or --vary: 2.5, inf, 1,2,3 or (1, 2, 3) or [(0,0,1),(1,0,1)], flattened.
// `text` needs no terminator. False if it is malformed, holds a NaN, overflows or has more than `capacity` numbers.
// `length / 2 + 1` is always capacity enough, and [] has none.
bool nx_parse_numbers(const char *text, size_t length, double *numbers, size_t capacity, size_t *count);

#endif
