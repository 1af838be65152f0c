// How a world's flight ended. <nexus/run.h> reads it, and <nexus/component.h> sets it.
#ifndef NEXUS_ENDING_H
#define NEXUS_ENDING_H

typedef enum nx_ending {
    NX_FLYING,   // it has not
    NX_FINISHED, // its mission, or the run's controls, came to their end
    NX_CRASHED,  // it hit something faster than nexus:crashSpeed, or with a spinning propeller
    NX_DIVERGED, // its state stopped being finite, or left what a tick can integrate
    NX_STALLED,  // it stopped getting closer to its waypoint
    NX_ESCAPED,  // it left its guidance's geofence
    NX_ENDINGS
} nx_ending;

#endif
