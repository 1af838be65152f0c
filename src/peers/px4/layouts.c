// The places, spins and order of the motors in PX4's generic airframes.
#include <nexus/rotor_layouts.h>

#define CW(bearing) {bearing, true, 0}
#define CCW(bearing) {bearing, false, 0}
#define UPPER(bearing, clockwise) {bearing, clockwise, 1}
#define LOWER(bearing, clockwise) {bearing, clockwise, -1}

static const nx_rotor_layout layouts[] = {
    {"quad-x", 4, {CCW(45), CCW(225), CW(315), CW(135)}},
    {"quad-plus", 4, {CCW(90), CCW(270), CW(0), CW(180)}},
    {"hexa-x", 6, {CW(90), CCW(270), CW(330), CCW(150), CCW(30), CW(210)}},
    {"hexa-plus", 6, {CW(0), CCW(180), CW(240), CCW(60), CCW(300), CW(120)}},
    {"octo-x", 8, {CW(22.5), CW(202.5), CCW(67.5), CCW(157.5), CCW(337.5), CCW(247.5), CW(292.5), CW(112.5)}},
    {"octo-plus", 8, {CW(0), CW(180), CCW(45), CCW(135), CCW(315), CCW(225), CW(270), CW(90)}},
    {"coaxial-y6",
     6,
     {UPPER(60, true), LOWER(60, false), UPPER(180, true), LOWER(180, false), UPPER(300, true), LOWER(300, false)}},
    {"coaxial-x8",
     8,
     {UPPER(45, false), UPPER(315, true), UPPER(225, false), UPPER(135, true), LOWER(315, false), LOWER(45, true),
      LOWER(135, false), LOWER(225, true)}},
};

const nx_rotor_layout *nx_rotor_layouts(size_t *count) {
    *count = NX_COUNT(layouts);
    return layouts;
}
