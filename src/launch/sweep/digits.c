#include "launch/sweep/digits.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { FEWEST = 7, MOST = 9 }; // digits

char *nx_spell_count(char *to, uint64_t value) {
    char digits[20], *end = digits + sizeof digits, *at = end;
    do
        *--at = (char)('0' + value % 10);
    while (value /= 10);
    return mempcpy(to, at, (size_t)(end - at));
}

static double shifted(double value, int places) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9, 1e10,
                                  1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20};
    for (; places > 20; places -= 20)
        value *= tens[20];
    for (; places < -20; places += 20)
        value /= tens[20];
    return places < 0 ? value / tens[-places] : value * tens[places];
}

// With a margin for the rounding of doubles, so that it holds however the text is read.
static bool reads_as(double number, float value) {
    return (float)(number * (1 - 1e-15)) == value && (float)(number * (1 + 1e-15)) == value;
}

// digits x 10^power
static char *place_point(char *to, uint64_t digits, int power) {
    for (; digits % 10 == 0; digits /= 10)
        power++;
    char text[20];
    int count = (int)(nx_spell_count(text, digits) - text), whole = count + power;
    if (whole < -3 || whole > MOST) {
        *to++ = *text;
        if (count > 1)
            to = mempcpy(stpcpy(to, "."), text + 1, (size_t)count - 1);
        return nx_spell_count(stpcpy(to, whole > 0 ? "e" : "e-"), (uint64_t)(whole > 0 ? whole - 1 : 1 - whole));
    }
    if (whole <= 0)
        return mempcpy(mempcpy(to, "0.000", (size_t)(2 - whole)), text, (size_t)count);
    if (power >= 0)
        return mempcpy(mempcpy(to, text, (size_t)count), "00000000", (size_t)power);
    return mempcpy(stpcpy(mempcpy(to, text, (size_t)whole), "."), text + whole, (size_t)-power);
}

char *nx_spell_float(char *to, float value) {
    if (isnan(value))
        return to;
    if (signbit(value))
        *to++ = '-';
    float size = fabsf(value);
    if (size == 0 || isinf(size))
        return size == 0 ? nx_spell_count(to, 0) : mempcpy(to, "inf", 3);
    int first = (ilogbf(size) * 1233 + 4096 * 64) / 4096 - 64; // the power of its first digit, or one less
    first += shifted(size, -first) >= 10;
    for (int count = FEWEST;; count++) {
        int places = count - 1 - first;
        uint64_t digits = (uint64_t)(int64_t)(shifted(size, places) + 0.5);
        if (count == MOST || reads_as(shifted((double)(int64_t)digits, -places), size))
            return place_point(to, digits, -places);
    }
}
