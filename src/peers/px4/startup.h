// The scripts that start PX4 in its working folder. They run PX4's own rcS, and step in where it sources a file from
// the PATH: to set parameters after the airframe's defaults, and to give it our links in place of its UDP ones.
#ifndef NX_PEERS_PX4_STARTUP_H
#define NX_PEERS_PX4_STARTUP_H

#include "peers/px4/parameters.h"

#include <nexus/error.h>

// In the working folder. The links are link0, the router's, then one for each serial end.
#define NX_STARTUP_SCRIPT "nexus/start.sh"
#define NX_STARTUP_LINK "nexus/link"
#define NX_STARTUP_STOP_PIPE "nexus/stop" // a line on it stops the logger

// What the scripts print, each at the start of a line.
#define NX_SAYS_STARTED "nexus: started"
#define NX_SAYS_LOG_CLOSED "nexus: the log is closed"
#define NX_SAYS_FAULT "nexus: fault: " // then an attribute of the peer, and what is wrong with it

typedef struct nx_px4_startup {
    const char *airframe;
    const nx_px4_parameters *defaults; // ours, and read back
    const nx_px4_parameters *stored;   // over those
    const nx_px4_parameters *declared; // over both, and read back
    size_t links;
} nx_px4_startup;

// Writes into the folder `nexus` of `folder`, which exists.
nx_status nx_write_startup(const char *folder, const nx_px4_startup *startup, nx_error *error);

#endif
