// What trace/ asks of a backend, with a packet as a pair of lanes.inc's. Much of a walk's cost is its branches,
// which twice the rays then share. This is C++, for the operators alone.

namespace half {
#include "render/lanes.inc"
}

#define ALWAYS __attribute__((always_inline))

template <typename lanes, typename one> struct pair_of {
    lanes front, back;
    pair_of() = default;
    ALWAYS pair_of(lanes first, lanes second) : front(first), back(second) {}
    ALWAYS pair_of(one each) : front(each - lanes{}), back(front) {}
    ALWAYS one &operator[](int which) { return ((one *)this)[which]; }
    ALWAYS one operator[](int which) const { return ((const one *)this)[which]; }
};

typedef pair_of<half::real, float> real;
typedef pair_of<half::whole, int> whole;
typedef whole mask;

enum { LANES = 2 * half::LANES, PACKET_WIDTH = 4 };

#define OPERATOR(result, type, op)                                                                                     \
    SMALL result operator op(type a, type b) { return {a.front op b.front, a.back op b.back}; }
#define ASSIGNING(type, op)                                                                                            \
    OPERATOR(type, type, op)                                                                                           \
    SMALL void operator op##=(type &a, type b) { a = a op b; }
#define ARITHMETIC(type)                                                                                               \
    ASSIGNING(type, +) ASSIGNING(type, -) ASSIGNING(type, *) ASSIGNING(type, /)                                        \
    OPERATOR(mask, type, <) OPERATOR(mask, type, <=) OPERATOR(mask, type, >) OPERATOR(mask, type, >=)                  \
    OPERATOR(mask, type, ==) OPERATOR(mask, type, !=)                                                                  \
    SMALL type operator-(type a) { return {-a.front, -a.back}; }
ARITHMETIC(real)
ARITHMETIC(whole)
ASSIGNING(whole, &) ASSIGNING(whole, |) ASSIGNING(whole, ^) OPERATOR(whole, whole, <<) OPERATOR(whole, whole, >>)

#define OF_ONE(result, name, type)                                                                                     \
    SMALL result name(type a) { return {half::name(a.front), half::name(a.back)}; }
#define OF_TWO(type, name)                                                                                             \
    SMALL type name(type a, type b) { return {half::name(a.front, b.front), half::name(a.back, b.back)}; }
OF_ONE(whole, bits, real) OF_ONE(real, from_bits, whole) OF_ONE(real, to_real, whole) OF_ONE(whole, to_whole, real)
OF_ONE(real, absolute, real) OF_ONE(real, root, real) OF_ONE(real, inverse_root, real) OF_ONE(real, below, real)
OF_ONE(real, sine, real) OF_ONE(real, cosine, real) OF_ONE(real, logarithm_of, real)
OF_ONE(real, next_door, real) OF_ONE(real, next_pair, real)
OF_TWO(real, least) OF_TWO(real, most) OF_TWO(real, arctangent) OF_TWO(whole, greater_bytes)

using half::bits_of, half::highest_bit, half::lowest_bit;

SMALL real lit(float value) { return value; }
SMALL whole same(int value) { return value; }
SMALL real pick(mask m, real yes, real no) {
    return {half::pick(m.front, yes.front, no.front), half::pick(m.back, yes.back, no.back)};
}
SMALL whole pick_whole(mask m, whole yes, whole no) { return bits(pick(m, from_bits(yes), from_bits(no))); }
SMALL whole wrapped_product(whole a, unsigned b) {
    return {half::wrapped_product(a.front, b), half::wrapped_product(a.back, b)};
}
SMALL unsigned lane_bits(mask m) { return half::lane_bits(m.front) | half::lane_bits(m.back) << half::LANES; }
SMALL bool any(mask m) { return half::any(m.front | m.back); }
SMALL unsigned bits_at_most(real a, real b) { return lane_bits(a <= b); }
SMALL whole lane(void) { return {half::lane(), half::lane() + (int)half::LANES}; }
SMALL float least_lane(real a) { return half::least_lane(half::least(a.front, a.back)); }
SMALL float one_lane(real a, int which) {
    return half::one_lane(which < half::LANES ? a.front : a.back, which % half::LANES);
}
SMALL whole gather(const int *table, whole index) {
    return {half::gather(table, index.front), half::gather(table, index.back)};
}
SMALL whole load_row(const int *first) { return {half::load_row(first), half::load_row(first + half::LANES)}; }
SMALL real load_reals(const float *first) { return from_bits(load_row((const int *)first)); }

SMALL void gather_pairs(const int *table, whole index, whole pair[2]) {
    half::whole front[2], back[2];
    half::gather_pairs(table, index.front, front);
    half::gather_pairs(table, index.back, back);
    pair[0] = {front[0], back[0]}, pair[1] = {front[1], back[1]};
}

SMALL void put_words(void *array, whole index, whole words, mask wanted) {
    half::put_words(array, index.front, words.front, wanted.front);
    half::put_words(array, index.back, words.back, wanted.back);
}

SMALL void put_colours(unsigned char *array, whole index, whole colours, mask wanted) {
    half::put_colours(array, index.front, colours.front, wanted.front);
    half::put_colours(array, index.back, colours.back, wanted.back);
}

SMALL void fetch_records(const void *table, whole index, mask wanted, void *fetched) {
    half::fetch_apart(table, index.front, wanted.front, (half::whole *)fetched, 2);
    half::fetch_apart(table, index.back, wanted.back, (half::whole *)fetched + 1, 2);
}
