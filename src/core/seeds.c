#include "core/seeds.h"

typedef struct stream {
    const nx_world *world;
    nx_noise *key;
    nx_real *value;
    const nx_int *by_hand;
    int32_t seed[2];
    float low, high;
    nx_spread spread;
} stream;

// One to one in the world's number, so no two worlds of an episode share a stream.
NX_INLINE nx_noise stream_key(const stream *self) {
    nx_noise seed = {nx_int_lit(self->seed[0]), nx_int_lit(self->seed[1])};
    nx_int first = nx_random_bits(seed, self->world->number);
    return (nx_noise){first, nx_random_bits((nx_noise){seed.second, first}, self->world->episode)};
}

NX_KERNEL(key_noise, stream) { *self->key = stream_key(self); }

// By long division, as kernels have no other. `number` counts as unsigned.
NX_INLINE nx_int remainder_of(nx_int number, int32_t divisor) {
    nx_int rest = nx_int_lit(0);
    for (int bit = 31; bit >= 0; bit--) {
        rest = nx_int_or(nx_shift_left(rest, 1), nx_int_and(nx_shift_right(number, bit), nx_int_lit(1)));
        rest = nx_int_select(nx_int_less(rest, nx_int_lit(divisor)), rest, nx_int_sub(rest, nx_int_lit(divisor)));
    }
    return rest;
}

// Value i is for the places from i * stride on.
NX_INLINE nx_real value_at(const nx_spread *spread, nx_int place, int32_t stride) {
    nx_real value = nx_lit(spread->values[0]);
    for (int32_t i = 1; i < spread->count; i++)
        value = nx_select(nx_int_less(place, nx_int_lit(i * stride)), value, nx_lit(spread->values[i]));
    return value;
}

// The first of some draws that lies between the ends. These hold the mean, so where all miss, they are close together
// and the density between them is flat.
NX_INLINE nx_real draw_normal(const stream *self, nx_noise key, nx_real low, nx_real high) {
    enum { PAIRS = 8 };
    nx_real value = nx_min(nx_fma(nx_uniform(key, nx_int_lit(2 * PAIRS)), high - low, low), high), normals[2];
#pragma GCC unroll 1
    for (int pair = PAIRS - 1; pair >= 0; pair--) {
        nx_normals(key, nx_int_lit(pair), 2, normals);
        for (int i = 1; i >= 0; i--) {
            nx_real drawn = nx_fma(normals[i], nx_lit(self->spread.deviation), nx_lit(self->spread.mean));
            value = nx_select(nx_and(nx_at_most(low, drawn), nx_at_most(drawn, high)), drawn, value);
        }
    }
    return value;
}

NX_INLINE nx_real draw_once(const stream *self) {
    const nx_spread *spread = &self->spread;
    nx_noise key = stream_key(self);
    nx_real low = nx_lit(self->low), high = nx_lit(self->high), share = nx_uniform(key, nx_int_lit(0));
    switch (spread->distribution) {
    case NX_LOG_UNIFORM:
        return nx_clamp(low * nx_exp(share * (nx_log(high) - nx_log(low))), low, high);
    case NX_NORMAL:
        return draw_normal(self, key, low, high);
    case NX_CHOICE:
        return value_at(spread, nx_to_int(nx_floor(share * nx_lit((float)spread->count))), 1);
    case NX_GRID:
        return value_at(spread, remainder_of(self->world->number, spread->stride * spread->count), spread->stride);
    default:
        return nx_min(nx_fma(share, high - low, low), high);
    }
}

NX_KERNEL(draw_attribute, stream) {
    nx_real drawn = draw_once(self);
    *self->value = self->by_hand ? nx_select(nx_is_zero(*self->by_hand), drawn, *self->value) : drawn;
}

#if NX_HOST
#include "core/hash.h"

#include <nexus/signals.h>

enum { WORLD, RESULT, BY_HAND };

static const nx_port noise_ports[] = {{NX_INPUT(stream, world, nx_world_type)}, {NX_STATE(stream, key)}};
static const nx_stage noise_stages[] = {{.name = "key", .kernel = &key_noise, .phase = NX_RESET}};
static const nx_component noise_part = {
    .name = "noise", .size = sizeof(stream), NX_TABLE(port, noise_ports), NX_TABLE(stage, noise_stages)};

static const nx_port draw_ports[] = {{NX_INPUT(stream, world, nx_world_type)},
                                     {NX_STATE(stream, value)},
                                     {NX_INPUT(stream, by_hand, nx_count_type), .optional = true}};
static const nx_stage draw_stages[] = {{.name = "draw", .kernel = &draw_attribute, .phase = NX_RESET}};
static const nx_component draw_part = {
    .name = "variation", .size = sizeof(stream), NX_TABLE(port, draw_ports), NX_TABLE(stage, draw_stages)};

static nx_status add_stream(nx_assembly *assembly, const nx_component *component, const char *prim, const char *name,
                            nx_slot element, nx_part **part, nx_error *error) {
    NX_TRY(nx_add_part(assembly, (nx_declaration){.component = component, .prim = prim}, part, error));
    uint64_t seed = nx_hash_word(nx_hash_text(nx_hash_text(nx_hash_word(0, assembly->seed), prim), name), element);
    stream *self = (*part)->instance.bytes;
    self->seed[0] = (int32_t)(uint32_t)seed;
    self->seed[1] = (int32_t)(uint32_t)(seed >> 32);
    nx_bind_port(assembly, *part, WORLD, (nx_slots){assembly->world, sizeof(nx_world) / sizeof(nx_int)});
    return NX_OK;
}

nx_status nx_add_noise(nx_assembly *assembly, const char *prim, const char *name, nx_slots *key, nx_error *error) {
    nx_part *part;
    NX_TRY(add_stream(assembly, &noise_part, prim, name, 0, &part, error));
    NX_TRY(nx_add_slots(assembly, part, sizeof(nx_noise), NX_SLOT_KEPT, key, error));
    nx_bind_port(assembly, part, RESULT, *key);
    return NX_OK;
}

nx_status nx_add_variation(nx_assembly *assembly, const nx_part *owner, const nx_attribute *attribute, nx_draw draw,
                           nx_error *error) {
    nx_part *part;
    NX_TRY(add_stream(assembly, &draw_part, owner->declared.prim, attribute->name, draw.stream, &part, error));
    stream *self = part->instance.bytes;
    self->low = draw.low;
    self->high = draw.high;
    self->spread = draw.spread;
    nx_slots value = {draw.slot, 1};
    nx_set_slot_kind(assembly, value, NX_SLOT_KEPT);
    nx_bind_port(assembly, part, RESULT, value);
    if (draw.by_hand.count)
        nx_bind_port(assembly, part, BY_HAND, draw.by_hand);
    return NX_OK;
}
#endif
