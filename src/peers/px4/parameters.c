#include "peers/px4/parameters.h"

#include "core/format.h"
#include "system/numbers.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

const char *nx_parse_parameter(const char *text, nx_px4_parameter *parameter) {
    const char *name = text + strspn(text, blanks);
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"), count;
    const char *sign = name + length + strspn(name + length, blanks);
    if (!strchr(text, '='))
        return "has no =";
    if (*sign != '=' || length < 1 || length > NX_PARAMETER_NAME_LENGTH)
        return "needs a name of 1 to 16 letters, digits and underscores";
    *parameter = (nx_px4_parameter){0};
    memcpy(parameter->name, name, length);
    const char *value = sign + 1 + strspn(sign + 1, blanks);
    size_t size = strcspn(value, blanks);
    if (value[size + strspn(value + size, blanks)] || !nx_parse_numbers(value, size, &parameter->value, 1, &count) ||
        count != 1 || fabs(parameter->value) > FLT_MAX)
        return "needs one finite number as its value";
    return NULL;
}

nx_px4_parameter *nx_find_parameter(const nx_px4_parameters *parameters, const char *name) {
    for (size_t i = 0; i < parameters->count; i++)
        if (strcmp(parameters->all[i].name, name) == 0)
            return (nx_px4_parameter *)&parameters->all[i];
    return NULL;
}

void nx_put_parameter(nx_px4_parameters *parameters, const char *name, double value) {
    nx_px4_parameter *slot = nx_find_parameter(parameters, name);
    if (!slot && parameters->count == NX_MOST_PARAMETERS)
        return;
    slot = slot ? slot : &parameters->all[parameters->count++];
    (void)snprintf(slot->name, sizeof slot->name, "%s", name);
    slot->value = value;
}

void nx_put_optional_parameter(nx_px4_parameters *parameters, const char *name, double value) {
    nx_put_parameter(parameters, name, value);
    nx_px4_parameter *put = nx_find_parameter(parameters, name);
    if (put)
        put->optional = true;
}

bool nx_is_whole(double value) { return value == floor(value) && value >= INT32_MIN && value <= INT32_MAX; }

const char *nx_value_text(double value, char text[NX_VALUE_SIZE]) {
    (void)nx_format(text, NX_VALUE_SIZE, nx_is_whole(value) ? "%.0f" : "%.9g", value);
    return text;
}
