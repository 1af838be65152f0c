// Several controllers on one vehicle: which of them flies it, and whose controls each actuator reads.
#ifndef NX_LAUNCH_CONTROLLERS_H
#define NX_LAUNCH_CONTROLLERS_H

#include "model/model.h"

#define NX_CONTROLS_CONNECTION "nexus:inputs:controls"
#define NX_GIMBAL_SCHEMA "NexusGimbalControllerAPI"

typedef struct nx_prims {
    const nx_prim **items;
    size_t count;
} nx_prims;

// As the file declares them. A *side* controller drives no rotor, as a gimbal's doesn't, and no flag replaces it.
typedef struct nx_controllers {
    nx_prims flight, side;
} nx_controllers;

nx_status nx_find_controllers(nx_model *model, nx_controllers *found, nx_error *error);
bool nx_is_among(nx_prims prims, const nx_prim *prim);

// Refuses a second flight controller, unless something is connected to each.
nx_status nx_check_controllers(const nx_model *model, const nx_controllers *declared, nx_error *error);

// `flying` writes the rotors' controls. Where it has `replaced` the declared ones, their connections follow. Beside a
// side controller, actuators with no connection get the one that they must mean.
nx_status nx_connect_controls(nx_model *model, const nx_controllers *declared, const nx_prim *flying, bool replaced,
                              nx_error *error);

#endif
