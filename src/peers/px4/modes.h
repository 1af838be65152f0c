// PX4's flight modes as MAVLink carries them.
#ifndef NX_PEERS_PX4_MODES_H
#define NX_PEERS_PX4_MODES_H

#include <nexus/px4.h>

typedef struct nx_px4_mode_row {
    const char *name;
    uint8_t main, sub;
    uint8_t navigation_state; // the bit that stands for it in an event
    bool by_hand;
} nx_px4_mode_row;

extern const nx_px4_mode_row nx_px4_modes[NX_PX4_MODES];

nx_px4_mode nx_px4_find_mode(int main_mode, int sub_mode);
// To and from a heartbeat's custom_mode.
uint32_t nx_px4_custom_mode(nx_px4_mode mode);
nx_px4_mode nx_px4_mode_of(uint32_t custom_mode);

#endif
