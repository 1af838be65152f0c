// What this machine has to fly with.
#ifndef NEXUS_DOCTOR_H
#define NEXUS_DOCTOR_H

#include <nexus/error.h>

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nx_finding {
    const char *topic; // "CPU", "GPU", "PX4" or "containers"
    bool present;
    char text[1024]; // what it is, or why there is none and how to get one
} nx_finding;

enum { NX_FINDINGS = 4 };

// It starts and downloads nothing. `catalog` is as a launch's: PX4's pin file lies beside it.
NX_API void nx_doctor(const char *catalog, nx_finding findings[NX_FINDINGS]);

#ifdef __cplusplus
}
#endif
#endif
