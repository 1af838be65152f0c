// Which of the attributes of Isaac Sim's OmniSensorGenericLidarCoreAPI are read, passed over and refused.
#include "lidar.h"

#include <nexus/spelling.h>

#include <string.h>

static const char *const READ[] = {"scanType",
                                   "rotationDirection",
                                   "scanRateBaseHz",
                                   "reportRateBaseHz",
                                   "patternFiringRateHz",
                                   "rotPatternFiringResDeg",
                                   "instantLidar",
                                   "nearRangeM",
                                   "farRangeM",
                                   "rangeOffsetM",
                                   "rangeAccuracyM",
                                   "startAzimuthOffsetDeg",
                                   "validStartAzimuthDeg",
                                   "validEndAzimuthDeg",
                                   "azimuthErrorMean",
                                   "azimuthErrorStd",
                                   "elevationErrorMean",
                                   "elevationErrorStd",
                                   "numberOfEmitters",
                                   "rayType",
                                   "emitterStatesFile",
                                   "rangeCount",
                                   "rangesMinM",
                                   "rangesMaxM",
                                   STATE "azimuthDeg",
                                   STATE "elevationDeg",
                                   STATE "fireTimeNs",
                                   STATE "horOffsetM",
                                   STATE "vertOffsetM"};

// These are about the strength of returns, later returns, and the form of Isaac Sim's output.
static const char *const PASSED_OVER[] = {"accumulateOutputs",
                                          "aspectRatio",
                                          "auxOutputType",
                                          "avgPowerW",
                                          "beamWaistHorM",
                                          "beamWaistVerM",
                                          "bitDepthResolution",
                                          "calibrationGain",
                                          "customFrameOfReferenceTrafo",
                                          "divergenceHorDeg",
                                          "divergenceVerDeg",
                                          "effectiveApertureSizeM",
                                          "elementsCoordsType",
                                          "focusDistM",
                                          "includeInvalidPoints",
                                          "intensityMappingDecoding",
                                          "intensityMappingEncoding",
                                          "intensityMappingType",
                                          "intensityProcessing",
                                          "intensityScalePercent",
                                          "maxAzimuthROI",
                                          "maxReturns",
                                          "minAzimuthROI",
                                          "minDistBetweenEchosM",
                                          "minReflectance",
                                          "minReflectionRangeM",
                                          "Msquared",
                                          "numberOfChannels",
                                          "numLines",
                                          "numRaysPerLine",
                                          "outputFrameOfReference",
                                          "outputMotionCompensationState",
                                          "partialOutputs",
                                          "peakPowerW",
                                          "pixelPitch",
                                          "pulseTimeNs",
                                          "quantumEfficiency",
                                          "rangeResolutionM",
                                          "reflectionPowerFraction",
                                          "skipDroppingInvalidPoints",
                                          "stateResolutionStep",
                                          "transmissionPowerFraction",
                                          "waveLengthNm",
                                          STATE "bank",
                                          STATE "channelId",
                                          STATE "emitterPeakPowerW",
                                          STATE "focalDistM",
                                          STATE "focalSlope",
                                          STATE "rangeId",
                                          STATE "roi"};

static const char *const ONLY_ZERO[][2] = {{"originErrorMean", "an error of the origin"},
                                           {"originErrorStd", "an error of the origin"},
                                           {"tiledSubSampling", "leaving rays out"},
                                           {STATE "distanceCorrectionM", "a correction of ranges"},
                                           {STATE "isROIState", "a region of interest"}};

static bool is_known(const char *name, const char *const *names, size_t count, nx_guess *guess) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
        nx_offer(guess, names[i]);
    }
    return false;
}

static nx_status check_name(const nx_build *build, const char *whole) {
    if (strncmp(whole, "omni:sensor:LidarWpm:", strlen("omni:sensor:LidarWpm:")) == 0)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s.%s: that lidar model is not simulated; use the attributes of "
                       "OmniSensorGenericLidarCoreAPI",
                       build->prim, whole);
    if (strncmp(whole, CORE, strlen(CORE)) != 0)
        return NX_OK;
    const char *name = whole + strlen(CORE);
    for (size_t i = 0; i < NX_COUNT(ONLY_ZERO); i++)
        if (strcmp(name, ONLY_ZERO[i][0]) == 0)
            return refuse_unless_zero(build, whole, ONLY_ZERO[i][1]);
    nx_guess guess = {name, 3, NULL};
    if (is_known(name, READ, NX_COUNT(READ), &guess) || is_known(name, PASSED_OVER, NX_COUNT(PASSED_OVER), &guess))
        return NX_OK;
    if (strncmp(name, "emitterState:", strlen("emitterState:")) == 0 && strncmp(name, STATE, strlen(STATE)) != 0)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s.%s: a second emitter state is not simulated; put all the emitters in s001", build->prim,
                       whole);
    return nx_fail(build->error, NX_INVALID, "%s.%s: a lidar has no such attribute; %s%s%s", build->prim, whole,
                   guess.best ? "did you mean " CORE : "remove it", guess.best ? guess.best : "",
                   guess.best ? "?" : "");
}

nx_status nx_check_lidar_names(const nx_build *build) {
    for (size_t i = 0; nx_own_property(build, i); i++)
        if (nx_own_value(build, nx_own_property(build, i)).name)
            NX_TRY(check_name(build, nx_own_property(build, i)));
    const char *rays = "IDEALIZED", *file = "";
    NX_TRY(nx_own_text(build, CORE "rayType", &rays));
    NX_TRY(nx_own_text(build, CORE "emitterStatesFile", &file));
    if (strcmp(rays, "IDEALIZED") != 0)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s." CORE "rayType: \"%s\" is not simulated; set it to \"IDEALIZED\"", build->prim, rays);
    return *file ? nx_fail(build->error, NX_UNSUPPORTED,
                           "%s." CORE "emitterStatesFile: it is not read; author the emitters on the prim", build->prim)
                 : NX_OK;
}
