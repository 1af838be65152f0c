#include "launch/registry/schema_text.h"

#include "system/numbers.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *nx_role_schema(nx_role role) {
    static const char *const SCHEMAS[NX_ROLES] = {
        [NX_ROLE_COMMAND] = "NexusCommandRoleAPI",       [NX_ROLE_FORCE] = "NexusForceRoleAPI",
        [NX_ROLE_ACTUATOR] = "NexusActuatorRoleAPI",     [NX_ROLE_SENSOR] = "NexusSensorRoleAPI",
        [NX_ROLE_ESTIMATOR] = "NexusEstimatorRoleAPI",   [NX_ROLE_GUIDANCE] = "NexusGuidanceRoleAPI",
        [NX_ROLE_CONTROLLER] = "NexusControllerRoleAPI", [NX_ROLE_COST] = "NexusCostRoleAPI",
        [NX_ROLE_SUPPLY] = "NexusSupplyRoleAPI",         [NX_ROLE_TASK] = "NexusTaskRoleAPI",
    };
    return SCHEMAS[role];
}

bool nx_has_default(const nx_attribute *attribute) { return !isnan(attribute->fallback[0]) && !attribute->required; }

// The shortest spelling that reads back as the same double.
static void print_number(FILE *stream, double number) {
    char text[32];
    int digits = DBL_DIG;
    do
        (void)snprintf(text, sizeof text, "%.*g", digits, number);
    while (digits++ < DBL_DECIMAL_DIG && strtod(text, NULL) != number);
    fputs(text, stream);
}

void nx_print_default(FILE *stream, const nx_attribute *attribute) {
    const double *value = attribute->fallback;
    switch (attribute->type) {
    case NX_FLOAT:
    case NX_DOUBLE:
    case NX_INT:
        print_number(stream, value[0]);
        break;
    case NX_FLOAT3:
    case NX_DOUBLE3:
        for (int axis = 0; axis < 3; axis++) {
            fputs(axis ? ", " : "(", stream);
            print_number(stream, value[axis]);
        }
        fputc(')', stream);
        break;
    case NX_BOOL:
        fputs(value[0] != 0 ? "true" : "false", stream);
        break;
    case NX_TOKEN:
        fprintf(stream, "\"%s\"", attribute->choices[0]);
        break;
    case NX_STRING:
        fputs("\"\"", stream);
        break;
    case NX_DOUBLE3_ARRAY:
    case NX_STRING_ARRAY:
        fputs("[]", stream);
        break;
    }
}

nx_status nx_cannot_print(const char *name, nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "%s: cannot be written (%s); check the permissions and the free space", name,
                   strerror(errno));
}

nx_status nx_print_plainly(FILE *stream, const char *name, nx_rows_printer *print, const nx_registry *rows,
                           nx_error *error) {
    locale_t plain = nx_plain_locale();
    if (!plain)
        return nx_out_of_memory(error);
    locale_t callers = uselocale(plain);
    print(stream, rows);
    uselocale(callers);
    freelocale(plain);
    return fflush(stream) != 0 || ferror(stream) ? nx_cannot_print(name, error) : NX_OK;
}
