// The usual layouts of rotors, in the order of PX4's motors.
#ifndef NEXUS_ROTOR_LAYOUTS_H
#define NEXUS_ROTOR_LAYOUTS_H

#include <nexus/error.h>

#include <stdbool.h>
#include <stddef.h>

enum { NX_MOST_LAYOUT_ROTORS = 8 };

typedef struct nx_rotor_place {
    double bearing; // degrees from the nose toward the right
    bool clockwise; // seen from above
    int level;      // of a coaxial pair: 1 for the upper and -1 for the lower. Else 0
} nx_rotor_place;

typedef struct nx_rotor_layout {
    const char *name; // "quad-x"
    size_t count;
    nx_rotor_place places[NX_MOST_LAYOUT_ROTORS];
} nx_rotor_layout;

// All of them. They are constants.
NX_API const nx_rotor_layout *nx_rotor_layouts(size_t *count);

#endif
