// The structs of the DLPack protocol, as a capsule named "dltensor" holds them.
#ifndef NXPY_DLPACK_H
#define NXPY_DLPACK_H

#include <stdint.h>

#define DL_CAPSULE "dltensor"

enum { DL_CPU = 1, DL_CUDA = 2 };               // device types
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2 }; // type codes

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t dimensions;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; // strides count elements, and are null where it is packed
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_managed_tensor {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_managed_tensor *);
} dl_managed_tensor;

#endif
