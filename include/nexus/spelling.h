// Finding the name that a user meant, for an error's remedy.
#ifndef NEXUS_SPELLING_H
#define NEXUS_SPELLING_H

#include <nexus/error.h>

#include <stddef.h>

// Set `typed` and `slips`, the most to allow, then offer every known name.
typedef struct nx_guess {
    const char *typed;
    size_t slips;     // letters added, dropped, changed or swapped; case does not count
    const char *best; // null while nothing is near enough
} nx_guess;

// Keeps `name` as the best, if it is the nearest so far. It is not copied.
NX_API void nx_offer(nx_guess *guess, const char *name);

// Spells the first `length` letters of px4MaxSpeed as px4_max_speed. `snake` has room for 2 * length + 1.
NX_API void nx_snake_case(const char *name, size_t length, char *snake);

#endif
