#include "vocabulary.h"

#define NX_BACKEND_TRACE
#define nx_trace nx_formula_apply // so that literals fold as a tick would compute them
#include <nexus/air.h>
#include <nexus/mount.h>
#include <nexus/obstacles.h>
#include <nexus/signals.h>

#include <string.h>

namespace {

// ---- Arguments, from words ----

template <typename T> struct argument {
    static constexpr size_t words = (sizeof(T) + sizeof(nx_traced) - 1) / sizeof(nx_traced);
    static T take(nxpy_arguments *from) {
        T value;
        if (sizeof(T) < sizeof(nx_traced))
            memcpy(&value, &from->next->word, sizeof value < sizeof(uint32_t) ? sizeof value : sizeof(uint32_t));
        else
            memcpy(&value, from->next, sizeof value);
        from->next += words;
        return value;
    }
};

template <typename T> struct argument<const T *> {
    static constexpr size_t words = argument<T>::words;
    static const T *take(nxpy_arguments *from) { return reinterpret_cast<const T *>((from->next += words) - words); }
};

template <> struct argument<const nx_obstacles *> {
    static constexpr size_t words = 0;
    static const nx_obstacles *take(nxpy_arguments *from) { return from->obstacles; }
};

template <auto function> struct entry;

template <typename R, typename... A, R (*function)(A...)> struct entry<function> {
    entry(nx_traced *result, A... values) {
        R given = function(values...);
        memcpy(result, &given, sizeof given);
    }
    // Braces take the arguments in order.
    static void call(nxpy_arguments *from, nx_traced *result) { entry{result, argument<A>::take(from)...}; }
    static constexpr nxpy_function named(const char *name) {
        return {name, (argument<A>::words + ...), argument<R>::words, call};
    }
};

// ---- What C spells with an operator, an array or a null pointer ----

nx_real nx_plus(nx_real a, nx_real b) { return a + b; }
nx_real nx_minus(nx_real a, nx_real b) { return a - b; }
nx_real nx_product(nx_real a, nx_real b) { return a * b; }
nx_real nx_quotient(nx_real a, nx_real b) { return a / b; }
nx_real nx_negative(nx_real a) { return -a; }

nx_vec3 nx_still_air_velocity(const nx_motion *motion, nx_vec3 arm) { return nx_air_velocity(motion, nullptr, arm); }

struct normal_numbers {
    nx_real all[NXPY_MOST_WORDS];
};

normal_numbers nx_some_normals(nx_noise key, nx_int sample, int count) {
    normal_numbers drawn = {};
    nx_normals(key, sample, count < NXPY_MOST_WORDS ? count : NXPY_MOST_WORDS, drawn.all);
    return drawn;
}

nx_int nx_ending_after(nx_int before, nx_mask when, nx_ending ending) {
    nx_world world = {};
    world.ending = before;
    nx_end_world(&world, when, ending);
    return world.ending;
}

#define F(name) entry<nx_##name>::named(#name),
// clang-format off
constexpr nxpy_function FUNCTIONS[] = {
    F(plus) F(minus) F(product) F(quotient) F(negative) F(fma) F(sqrt) F(abs) F(min) F(max) F(with_slope)
    F(less) F(at_most) F(equal) F(and) F(or) F(not) F(select) F(flag)
    F(int_add) F(int_sub) F(int_mul) F(int_and) F(int_or) F(int_xor) F(shift_left) F(shift_right) F(int_less)
    F(shift_right_signed) F(int_equal) F(int_select) F(to_real) F(to_int) F(bits) F(from_bits)
    F(clamp) F(without_slope) F(round_any) F(floor) F(sign) F(log) F(exp) F(pow) F(tanh) F(sin_cos) F(tan) F(atan2)
    F(add) F(sub) F(scale) F(each_times) F(dot) F(add_dot) F(norm) F(add_scaled) F(cross) F(add_cross)
    F(times) F(add_times) F(transposed_times) F(quat_times) F(rotation)
    F(random_bits) F(uniform) F(some_normals) F(ending_after) F(add_cost)
    F(point_offset) F(point_velocity) F(air_velocity) F(still_air_velocity) F(air_density)
    F(cast_ray_if) F(find_nearest)
};
// clang-format on

} // namespace

const nxpy_function *nxpy_find_function(const char *name) {
    for (const nxpy_function &each : FUNCTIONS)
        if (strcmp(each.name, name) == 0)
            return &each;
    return nullptr;
}
