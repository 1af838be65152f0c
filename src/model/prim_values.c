#include "model/prim_values.h"

const double *nx_prim_numbers(const nx_prim *prim, const char *name, size_t count) {
    const nx_property *property = nx_find_property(prim, name);
    return property && property->kind == NX_VALUE_NUMBERS && property->count == count ? property->numbers : NULL;
}

double nx_prim_number(const nx_prim *prim, const char *name, double fallback) {
    const double *number = nx_prim_numbers(prim, name, 1);
    return number ? *number : fallback;
}

bool nx_prim_flag(const nx_prim *prim, const char *name, bool fallback) {
    return nx_prim_number(prim, name, fallback) != 0;
}

nx_dvec nx_prim_vector(const nx_prim *prim, const char *name) {
    const double *numbers = nx_prim_numbers(prim, name, 3);
    return numbers ? nx_dvec_load(numbers) : (nx_dvec){0};
}

nx_dquat nx_prim_rotation(const nx_prim *prim, const char *name) {
    const double *q = nx_prim_numbers(prim, name, 4);
    if (!q || (q[0] == 0 && q[1] == 0 && q[2] == 0 && q[3] == 0))
        return NX_DQUAT_IDENTITY;
    return nx_dquat_unit((nx_dquat){q[1], q[2], q[3], q[0]});
}

const char *nx_prim_text(const nx_prim *prim, const char *name, const char *fallback) {
    const nx_property *property = nx_find_property(prim, name);
    bool textual = property && (property->kind == NX_VALUE_TEXTS || property->kind == NX_VALUE_TARGETS);
    return textual && property->count > 0 ? property->texts[0] : fallback;
}

int nx_prim_axis(const nx_prim *prim, const char *name, const char *fallback) {
    const char *token = nx_prim_text(prim, name, fallback);
    return token[0] >= 'X' && token[0] <= 'Z' && !token[1] ? token[0] - 'X' : -1;
}
