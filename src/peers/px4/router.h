// The one way to the autopilot's MAVLink: it joins the autopilot's byte stream to the listeners in the process
// (<nexus/mavlink_link.h>) and to the programs outside it, on UDP.
//
// The controller owns the router, and offers it as NX_OFFBOARD_LINK before any component connects. Once a tick, after
// the autopilot has answered on the HIL link, it hands the listeners what the stream holds and then their tick.
#ifndef NX_PEERS_PX4_ROUTER_H
#define NX_PEERS_PX4_ROUTER_H

#include <nexus/mavlink_link.h>
#include <nexus/peer.h>

// Each is that of instance 0. The HIL link is TCP: the controller listens, and the autopilot dials 127.0.0.1.
enum { NX_PX4_HIL_PORT = 4560, NX_PX4_OFFBOARD_PORT = 14540, NX_PX4_GROUND_STATION_PORT = 14550 };

// For a peer's start, real or fake: `stream` carries MAVLink both ways, as a pseudo-terminal or one of a socket pair
// does. The router makes it non-blocking and closes it, after a failure too. The autopilot is system instance + 1.
nx_status nx_px4_route(const nx_context *context, int stream, nx_error *error);

#endif
