// Where this installation lies.
#ifndef NEXUS_INSTALL_H
#define NEXUS_INSTALL_H

#include <nexus/error.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nx_install {
    char package[4096]; // the folder nexus_uav, which holds include/ and lib/
    char python[4096];  // $NEXUS_PYTHON, or that of the package's environment; empty if it lies in none
} nx_install;

NX_API nx_status nx_find_install(nx_install *install, nx_error *error);

#ifdef __cplusplus
}
#endif
#endif
