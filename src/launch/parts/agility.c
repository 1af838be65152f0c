#include "launch/parts/agility.h"

#include "components/controller/mixer.h"

#include <math.h>

double nx_tilt_authority(const nx_built *built) {
    nx_mixer mixer;
    nx_build build = {.vehicle = &built->vehicle, .scene = &built->scene, .error = &(nx_error){0}};
    return nx_build_mixer(&mixer, &build) == NX_OK ? fminf(mixer.authority[0], mixer.authority[1]) : INFINITY;
}
