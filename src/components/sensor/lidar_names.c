// Which of the attributes of Isaac Sim's OmniSensorGenericLidarCoreAPI are read, passed over and refused.
#include "lidar.h"

#include <nexus/spelling.h>

#include <string.h>

// clang-format off
static const char *const READ[] = {
    "scanType", "rotationDirection", "scanRateBaseHz", "reportRateBaseHz", "patternFiringRateHz",
    "rotPatternFiringResDeg", "instantLidar", "nearRangeM", "farRangeM", "rangeOffsetM", "rangeAccuracyM",
    "startAzimuthOffsetDeg", "validStartAzimuthDeg", "validEndAzimuthDeg", "azimuthErrorMean", "azimuthErrorStd",
    "elevationErrorMean", "elevationErrorStd", "numberOfEmitters", "rayType", "emitterStatesFile", "rangeCount",
    "rangesMinM", "rangesMaxM", "minDistBetweenEchosM", "minReflectance", "minReflectionRangeM"};
static const char *const READ_OF_EMITTERS[] = {
    "azimuthDeg", "elevationDeg", "fireTimeNs", "horOffsetM", "vertOffsetM"};

// These are about the strength of returns, later returns, and the form of Isaac Sim's output. None moves or drops a
// first return that the detector can see.
static const char *const PASSED_OVER[] = {
    "accumulateOutputs", "aspectRatio", "auxOutputType", "avgPowerW", "beamWaistHorM", "beamWaistVerM",
    "bitDepthResolution", "calibrationGain", "customFrameOfReferenceTrafo", "divergenceHorDeg", "divergenceVerDeg",
    "effectiveApertureSizeM", "elementsCoordsType", "focusDistM", "includeInvalidPoints",
    "intensityMappingDecoding", "intensityMappingEncoding", "intensityMappingType", "intensityProcessing",
    "intensityScalePercent", "maxAzimuthROI", "maxReturns", "minAzimuthROI",
    "Msquared", "numberOfChannels", "numLines", "numRaysPerLine",
    "outputFrameOfReference", "outputMotionCompensationState", "partialOutputs", "peakPowerW", "pixelPitch",
    "pulseTimeNs", "quantumEfficiency", "rangeResolutionM", "reflectionPowerFraction", "skipDroppingInvalidPoints",
    "stateResolutionStep", "transmissionPowerFraction", "waveLengthNm"};
static const char *const PASSED_OVER_OF_EMITTERS[] = {
    "bank", "channelId", "emitterPeakPowerW", "focalDistM", "focalSlope", "rangeId", "roi"};
// clang-format on

static const char *const ONLY_ZERO[][2] = {{"originErrorMean", "an error of the origin"},
                                           {"originErrorStd", "an error of the origin"},
                                           {"tiledSubSampling", "leaving rays out"},
                                           {STATE "distanceCorrectionM", "a correction of ranges"},
                                           {STATE "isROIState", "a region of interest"}};

// Of the name that was typed. It offers the others.
static bool is_among(const char *const *names, size_t count, nx_guess *guess) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(guess->typed, names[i]) == 0)
            return true;
        nx_offer(guess, names[i]);
    }
    return false;
}

#define IS_AMONG(names, guess) is_among(names, NX_COUNT(names), &(guess))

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
    bool of_emitters = strncmp(name, STATE, strlen(STATE)) == 0;
    if (!of_emitters && strncmp(name, "emitterState:", strlen("emitterState:")) == 0)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s.%s: a second emitter state is not simulated; put all the emitters in s001", build->prim,
                       whole);
    const char *last = of_emitters ? name + strlen(STATE) : name;
    nx_guess guess = {last, 3, NULL};
    if (of_emitters ? IS_AMONG(READ_OF_EMITTERS, guess) || IS_AMONG(PASSED_OVER_OF_EMITTERS, guess)
                    : IS_AMONG(READ, guess) || IS_AMONG(PASSED_OVER, guess))
        return NX_OK;
    if (guess.best)
        return nx_fail(build->error, NX_INVALID, "%s.%s: a lidar has no such attribute; did you mean %.*s%s?",
                       build->prim, whole, (int)(last - whole), whole, guess.best);
    return nx_fail(build->error, NX_INVALID, "%s.%s: a lidar has no such attribute; remove it", build->prim, whole);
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
