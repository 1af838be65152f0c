// PX4's working folder: what it needs there, and what it leaves.
#ifndef NX_PEERS_PX4_WORK_FOLDER_H
#define NX_PEERS_PX4_WORK_FOLDER_H

#include "peers/px4/startup.h"

#include <nexus/peer.h>

#define NX_PX4_WORK "work" // in the peer's folder

nx_status nx_make_work_folder(const nx_context *context, const nx_px4_startup *startup, nx_error *error);
// Gives each of the context's serial ends the name that the start-up script opens.
nx_status nx_link_serial_ends(const nx_context *context, bool contained, nx_error *error);
// Has the start-up script stop the logger. False if that isn't listening yet.
bool nx_ask_to_close_log(const nx_context *context);
// Once PX4 has ended: moves its ULog up, and names it as an artifact.
nx_status nx_tidy_work_folder(const nx_context *context, nx_error *error);

#endif
