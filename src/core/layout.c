#include "core/layout.h"

#include <string.h>

void nx_place_instance(const nx_instance *instance, void *area, size_t slot_size, void *copy) {
    memmove(copy, instance->bytes, instance->size);
    for (size_t i = 0; i < instance->binding_count; i++) {
        const nx_binding *binding = &instance->bindings[i];
        void *target = (char *)area + binding->first * slot_size;
        memcpy((char *)copy + binding->pointer, &target, sizeof target);
    }
}

nx_slot nx_stored_index(const nx_layout *layout, nx_slot slot) {
    nx_slot index = 0;
    while (index < layout->stored_count && layout->stored[index] != slot)
        index++;
    return index;
}
