// What a collider's physics material says of contact.
#ifndef NX_MODEL_MATERIALS_H
#define NX_MODEL_MATERIALS_H

#include "model/prim_values.h"

typedef struct nx_material {
    double friction, static_friction; // both NaN where none is authored
    double restitution;
} nx_material;

#define NX_NO_MATERIAL ((nx_material){NAN, NAN, 0})

// One friction that is authored alone stands for both. Refuses Newton's extras, on the collider too.
nx_status nx_read_material(const nx_usd_stage *stage, const nx_prim *collider, nx_material *material, nx_error *error);

#endif
