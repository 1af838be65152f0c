// worlds.csv: one row a world, with how its flight went and the values that it drew.
#ifndef NX_LAUNCH_WORLD_TABLE_H
#define NX_LAUNCH_WORLD_TABLE_H

#include <nexus/run.h>

nx_status nx_write_world_table(nx_run *run, nx_error *error);

#endif
