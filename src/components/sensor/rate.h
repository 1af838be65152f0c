// The attribute that every sensor has.
#ifndef NX_COMPONENTS_SENSOR_RATE_H
#define NX_COMPONENTS_SENSOR_RATE_H

#define SENSOR_RATE(attributes)                                                                                        \
    {"nexus:rate",                                                                                                     \
     NX_FLOAT,                                                                                                         \
     offsetof(attributes, rate),                                                                                       \
     NX_DEFAULT(0),                                                                                                    \
     NX_NOT_NEGATIVE,                                                                                                  \
     .unit = "Hz",                                                                                                     \
     .meaning = "Samples a second; 0, or more than the tick rate, samples every tick."}

#endif
