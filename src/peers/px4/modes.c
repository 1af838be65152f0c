#include "peers/px4/modes.h"

const nx_px4_mode_row nx_px4_modes[NX_PX4_MODES] = {
    [NX_PX4_OTHER_MODE] = {"Other", 0, 0, 0, false},
    [NX_PX4_MANUAL] = {"Manual", 1, 0, 0, true},
    [NX_PX4_ALTITUDE] = {"Altitude", 2, 0, 1, true},
    [NX_PX4_POSITION] = {"Position", 3, 0, 2, true},
    [NX_PX4_STABILIZED] = {"Stabilized", 7, 0, 15, true},
    [NX_PX4_OFFBOARD] = {"Offboard", 6, 0, 14, false},
    [NX_PX4_TAKEOFF] = {"Takeoff", 4, 2, 17, false},
    [NX_PX4_HOLD] = {"Hold", 4, 3, 4, false},
    [NX_PX4_MISSION] = {"Mission", 4, 4, 3, false},
    [NX_PX4_RTL] = {"RTL", 4, 5, 5, false},
    [NX_PX4_LAND] = {"Land", 4, 6, 18, false},
};

const char *nx_px4_mode_name(nx_px4_mode mode) {
    return nx_px4_modes[(unsigned)mode < NX_PX4_MODES ? mode : NX_PX4_OTHER_MODE].name;
}

nx_px4_mode nx_px4_find_mode(int main_mode, int sub_mode) {
    for (nx_px4_mode mode = 0; mode < NX_PX4_MODES; mode++)
        if (nx_px4_modes[mode].main == main_mode && nx_px4_modes[mode].sub == sub_mode)
            return mode;
    return NX_PX4_OTHER_MODE;
}

uint32_t nx_px4_custom_mode(nx_px4_mode mode) {
    return (uint32_t)nx_px4_modes[mode].main << 16 | (uint32_t)nx_px4_modes[mode].sub << 24;
}

nx_px4_mode nx_px4_mode_of(uint32_t custom_mode) {
    return nx_px4_find_mode((int)(custom_mode >> 16 & 0xff), (int)(custom_mode >> 24));
}
