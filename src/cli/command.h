// The command as a function, which the Python package calls too.
#ifndef NX_CLI_COMMAND_H
#define NX_CLI_COMMAND_H

#include <nexus/maker.h>

// Gives the exit code. `maker` fills the installed packages' rows that name a Python class.
int cli_main(int argc, char **argv, const nx_maker *maker);

#endif
