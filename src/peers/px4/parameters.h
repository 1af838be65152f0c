// PX4's parameters as NAME=value.
#ifndef NX_PEERS_PX4_PARAMETERS_H
#define NX_PEERS_PX4_PARAMETERS_H

#include <stdbool.h>
#include <stddef.h>

enum { NX_PARAMETER_NAME_LENGTH = 16, NX_MOST_PARAMETERS = 2048 };

typedef struct nx_px4_parameter {
    char name[NX_PARAMETER_NAME_LENGTH + 1];
    double value;
    bool optional; // only some versions of PX4 have it
} nx_px4_parameter;

typedef struct nx_px4_parameters {
    nx_px4_parameter all[NX_MOST_PARAMETERS];
    size_t count;
} nx_px4_parameters;

// What is wrong with the text, or null. Blanks round the name and the value are dropped.
const char *nx_parse_parameter(const char *text, nx_px4_parameter *parameter);

nx_px4_parameter *nx_find_parameter(const nx_px4_parameters *parameters, const char *name);
// Replaces the one of that name, or adds it if there is room.
void nx_put_parameter(nx_px4_parameters *parameters, const char *name, double value);
void nx_put_optional_parameter(nx_px4_parameters *parameters, const char *name, double value);

// Whether an integer parameter can hold the value.
bool nx_is_whole(double value);
enum { NX_VALUE_SIZE = 32 };
// Gives `text`: digits alone for a whole value, else all that a float holds.
const char *nx_value_text(double value, char text[NX_VALUE_SIZE]);

#endif
