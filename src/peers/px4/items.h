// What a mission item means.
#ifndef NX_PEERS_PX4_ITEMS_H
#define NX_PEERS_PX4_ITEMS_H

#include <nexus/px4.h>

bool nx_px4_is_global(int frame);
bool nx_px4_is_above_sea(int frame); // its altitudes are
bool nx_px4_flies_to_place(const nx_px4_item *item);
bool nx_px4_lands(const nx_px4_item *item);
double nx_px4_wait_of(const nx_px4_item *item); // s that it spends standing still

// An item that goes on to the next by itself, with every parameter 0.
nx_px4_item nx_px4_item_at(int command, int frame, nx_geodetic place);
nx_geodetic nx_px4_place_of(const nx_px4_item *item);

// The caller frees the copy's items. False when memory runs out.
bool nx_px4_copy_items(nx_px4_items list, nx_px4_items *copy);
// The number of the last item with that command, or -1.
int nx_px4_last_of(nx_px4_items list, int command);

// Degrees as MAVLink carries them.
int32_t nx_px4_scaled(double degrees);
// m from one place to another in world axes, as PX4 measures: on a sphere, along the great circle.
void nx_px4_offset(nx_geodetic from, nx_geodetic to, double offset[3]);
nx_geodetic nx_px4_place_from(nx_geodetic from, const double offset[3]); // the inverse

#endif
