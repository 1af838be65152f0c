// The one way to the autopilot's MAVLink: it joins the autopilot's byte stream to the listeners in the process
// (<nexus/mavlink_link.h>) and to the programs outside it, on UDP.
//
// The controller owns the router, and offers it as NX_OFFBOARD_LINK before any component connects. Once a tick, after
// the autopilot has answered on the HIL link, it hands the listeners what the stream holds and then their tick.
#ifndef NX_PEERS_PX4_ROUTER_H
#define NX_PEERS_PX4_ROUTER_H

#include "peers/px4/repeats.h"
#include "peers/px4/udp_port.h"

#include <nexus/mavlink_link.h>
#include <nexus/peer.h>

// Each is that of instance 0. The HIL link is TCP: the controller listens, and the autopilot dials 127.0.0.1.
enum { NX_PX4_HIL_PORT = 4560, NX_PX4_OFFBOARD_PORT = 14540, NX_PX4_GROUND_STATION_PORT = 14550 };

// For a peer's start, real or fake: `stream` carries MAVLink both ways, as a pseudo-terminal or one of a socket pair
// does. The router makes it non-blocking and closes it, after a failure too. The autopilot is system instance + 1.
nx_status nx_px4_route(const nx_context *context, int stream, nx_error *error);

typedef enum nx_px4_sender { NX_FROM_AUTOPILOT, NX_FROM_INSIDE, NX_FROM_OUTSIDE } nx_px4_sender;

enum { NX_ROUTER_LISTENERS = 16, NX_ROUTER_PORTS = 2 };

typedef struct nx_px4_router {
    nx_mavlink_link link;
    // A peer may set these. `far_end` is the autopilot's end of a pseudo-terminal, or -1; `watch` sees every message.
    int far_end;
    bool real_time; // the autopilot's threads are
    void (*watch)(void *watcher, nx_px4_sender sender, const nx_mavlink_reader *reader);
    void *watcher;

    const nx_context *context; // null once closed
    bool elsewhere;            // the autopilot is no peer of the run, and is reached through ports[0]
    int stream;
    nx_mavlink_reader reader;
    nx_mavlink_listener listeners[NX_ROUTER_LISTENERS];
    nx_udp_port ports[NX_ROUTER_PORTS];
    nx_repeats repeats;
    double sim, wall, written_at; // s
    double asked_at, looked_at;   // s of sim time: a client's last frame, and the last look for bytes
    bool reads, outside_uploads, awaits_item;
    size_t queued;
    uint8_t queue[1 << 16]; // for the autopilot
} nx_px4_router;

// For a peer, once the controller has reserved.
nx_status nx_px4_find_router(const nx_context *context, nx_px4_router **router, nx_error *error);

// The rest is the controller's.
void nx_router_init(nx_px4_router *router);
nx_status nx_router_reserve(nx_px4_router *router, const nx_context *context, nx_error *error);
nx_status nx_router_name_ports(const nx_px4_router *router, nx_error *error);
// Queues a frame that awaits no answer, for an autopilot that the run has started.
void nx_router_tell(nx_px4_router *router, const nx_mavlink_frame *frame);
// Before a tick's sensors go, and after its answer.
void nx_router_deliver(nx_px4_router *router);
void nx_router_collect(nx_px4_router *router, int64_t time_ns);
void nx_router_close(nx_px4_router *router);

#endif
