// Numbers as text, without printf's cost. Each gives the end of what it wrote, and adds no terminator.
#ifndef NX_LAUNCH_SWEEP_DIGITS_H
#define NX_LAUNCH_SWEEP_DIGITS_H

#include <stdint.h>

enum { NX_LONGEST_FLOAT = 16 }; // characters

// The fewest digits, from seven less trailing zeros, that read back as the same float. NaN is nothing at all.
char *nx_spell_float(char *to, float value);
char *nx_spell_count(char *to, uint64_t value);

#endif
