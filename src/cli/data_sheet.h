// The flags that `nexus new vehicle` and `nexus import` share. Python reads their units.
#ifndef NX_CLI_DATA_SHEET_H
#define NX_CLI_DATA_SHEET_H

#include "cli/flags.h"

#define CLI_SHEET_FLAG(flag, its_value, text) {CLI_PASSED_FLAG(flag, its_value, CLI_TEXT, text)}
#define CLI_DATA_SHEET_FLAGS                                                                                           \
    CLI_SHEET_FLAG("--layout", "NAME", "quad, hexa or octo, each -x (default) or -plus; coaxial-x8, coaxial-y6"),      \
        CLI_SHEET_FLAG("--mass", "KG", "at take-off, with the battery: 1.5, or 1500g"),                                \
        CLI_SHEET_FLAG("--arm", "M", "from the centre to a motor: 0.225, or 225mm"),                                   \
        CLI_SHEET_FLAG("--wheelbase", "M", "or twice that, from a motor to the opposite one"),                         \
        CLI_SHEET_FLAG("--prop", "DxP", "diameter by pitch in inches: 10x4.5, 5x4.3x3 with blades, or 46mm"),          \
        CLI_SHEET_FLAG("--thrust-to-weight", "X", "all motors at full throttle, over the weight"),                     \
        CLI_SHEET_FLAG("--kv", "RPM/V", "or the motors' Kv, with --cells"),                                            \
        CLI_SHEET_FLAG("--cells", "N", "the LiPo's cells in series: 4, or 4S"),                                        \
        CLI_SHEET_FLAG("--capacity", "AH", "the battery's: 5, or 5000mAh")

#endif
