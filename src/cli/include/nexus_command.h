// The command as a function: all that the Python package sees of src/.
#ifndef NEXUS_COMMAND_H
#define NEXUS_COMMAND_H

#include <nexus/maker.h>

// Gives the exit code. `maker` fills the installed packages' rows that name a Python class.
int cli_main(int argc, char **argv, const nx_maker *maker);

#endif
