#include <nexus/spelling.h>

#include <stdbool.h>
#include <string.h>
#include <strings.h>

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

// Anything over `most` counts as most + 1, which bounds the search.
static size_t slips_between(const char *a, const char *b, size_t most) {
    while (*a && strncasecmp(a, b, 1) == 0)
        a++, b++;
    if (!*a || !*b)
        return least(strlen(a) + strlen(b), most + 1);
    if (most == 0)
        return 1;
    size_t rest = least(slips_between(a + 1, b, most - 1), slips_between(a, b + 1, most - 1));
    rest = least(rest, slips_between(a + 1, b + 1, most - 1));
    if (a[1] == b[0] && a[0] == b[1])
        rest = least(rest, slips_between(a + 2, b + 2, most - 1));
    return 1 + rest;
}

void nx_offer(nx_guess *guess, const char *name) {
    size_t slips = slips_between(guess->typed, name, guess->slips);
    if (slips < guess->slips || (slips == guess->slips && !guess->best)) {
        guess->slips = slips;
        guess->best = name;
    }
}

static bool is_between(char letter, char first, char last) { return letter >= first && letter <= last; }

void nx_snake_case(const char *name, size_t length, char *snake) {
    for (size_t i = 0; i < length; i++) {
        bool capital = is_between(name[i], 'A', 'Z');
        if (capital && i && (is_between(name[i - 1], 'a', 'z') || is_between(name[i - 1], '0', '9')))
            *snake++ = '_';
        *snake++ = (char)(capital ? name[i] - 'A' + 'a' : name[i]);
    }
    *snake = '\0';
}
