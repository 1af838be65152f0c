// A course is a rollout as routines: one that begins it, one for a tick, one that looks at each output, and the
// derivative of each. It holds only the state and the work that its outputs need. A backend's roller runs it.
#ifndef NX_BACKENDS_GRAPH_COURSE_H
#define NX_BACKENDS_GRAPH_COURSE_H

#include "backends/graph/routine.h"
#include "backends/graph/state.h"

#include <nexus/worlds.h>

// ---- What is asked for ----

enum { NX_MAX_TERMS = 120 }; // inputs, and outputs: a CUDA kernel's parameters hold their pointers

typedef struct nx_target {
    nx_slot slot;
    uint32_t value; // of the term's, or NX_SETS_A_FLAG to make the slot 1
    float scale;    // what the slot holds for each unit of the value
} nx_target;
#define NX_SETS_A_FLAG UINT32_MAX

// An input or an output. An output has a target for each value, in their order.
typedef struct nx_course_term {
    const nx_target *targets;
    uint32_t target_count, width;
    uint32_t every, rows; // ticks a row, or 0 for an input at the start and an output at the end
    bool differentiated, is_attribute, shared;
} nx_course_term;

// Where a call of a feedback stands.
typedef struct nx_feedback_place {
    int thread;
    size_t first_world; // of the block
    uint32_t row;
} nx_feedback_place;

// Closes the loop on the CPU: each row of input 0 is an action, which follows from output 0, the observation, as that
// row begins. The two are cells of a block. A course with feedback leaves the worlds as its last tick does.
typedef struct nx_feedback {
    void (*think)(void *self, nx_feedback_place, void *observation);
    const void *(*recall)(void *self, nx_feedback_place);                                     // the action
    void (*think_back)(void *self, nx_feedback_place, const void *action, void *observation); // their adjoints
    void *self;
} nx_feedback;

typedef struct nx_course_request {
    const nx_state_map *map;
    uint32_t ticks;
    bool from_start;
    const nx_course_term *inputs, *outputs;
    size_t input_count, output_count;
    uint32_t columns; // the differentiated values of all inputs
    bool may_be_flat; // its roller runs a flat course
    bool tuned;       // for a CPU: its tick takes graph/tuning.h's passes, and the reverse reads NX_AFTER too
    // A long run on the CPU asks this now and then, from the caller's thread, and gives up at a true.
    bool (*wants_stop)(void *asked);
    void *asked;
    const nx_feedback *feedback; // or null
} nx_course_request;

// ---- The course ----

typedef enum nx_course_kind { NX_PLAIN_COURSE, NX_REVERSE_COURSE, NX_TANGENT_COURSE, NX_COURSE_KINDS } nx_course_kind;

typedef enum nx_bank {
    NX_STORED,  // the run's stored slots
    NX_GIVEN,   // the column of a Jacobian; then for each input at the start, whether it is given, and its values
    NX_STEADY,  // the row in hand of each other input, and what no tick changes
    NX_BEFORE,  // the state; its first cell is the world's ending
    NX_AFTER,   // the state after a tick or the beginning
    NX_SEEN,    // an output's values and then their tangents; or their adjoints; or the gradient of NX_GIVEN
    NX_LATER,   // the adjoints of the state and of NX_STEADY
    NX_EARLIER, // the same before a tick
    NX_BANKS
} nx_bank;

// Each is followed by its reverse. Output i has NX_LOOK + 2 i.
enum { NX_BEGIN = 0, NX_TICK = 2, NX_LOOK = 4, NX_BACK = 1 };

typedef struct nx_input_cells {
    uint32_t first;   // of its values, in NX_GIVEN or NX_STEADY
    uint32_t adjoint; // of their gradient, in NX_SEEN or NX_EARLIER
} nx_input_cells;

typedef struct nx_course {
    const nx_course_request *request;
    nx_course_kind kind;
    nx_routine *routines;
    size_t routine_count;
    uint32_t cells[NX_BANKS];
    nx_input_cells *inputs;
    nx_slot *places; // by cell of the state: its place among the stored slots
    uint32_t place_count;
    // A tangent course whose one routine, NX_BEGIN, also flies its tick, for all columns at once. That leaves in
    // NX_SEEN each output's values and then its Jacobian.
    bool flat;
} nx_course;

// Denormals must be flushed.
nx_status nx_plan_course(const nx_course_request *request, nx_course_kind kind, nx_arena *arena, nx_course *course,
                         nx_error *error);

// The ticks between two checkpoints, where `free_rows` states cost little to keep.
uint32_t nx_stretch_of(const nx_course *course, size_t free_rows);

// ---- Running one ----

// An array for each term, whose values may be null. Null `adjoints` are all ones. A tangent course fills `derivatives`
// with a Jacobian for each output, and a reverse one with a gradient for each input.
typedef struct nx_course_arrays {
    const nx_array *inputs, *outputs, *adjoints, *derivatives;
} nx_course_arrays;

static inline size_t nx_derivative_count(const nx_course *course) {
    return course->kind == NX_REVERSE_COURSE   ? course->request->input_count
           : course->kind == NX_TANGENT_COURSE ? course->request->output_count
                                               : 0;
}

typedef struct nx_roller nx_roller;

// It serves the courses of one request, and leaves its backend's worlds as they were.
struct nx_roller {
    nx_status (*run)(nx_roller *, const nx_course *, nx_course_arrays, nx_error *);
    void (*destroy)(nx_roller *);
};

#endif
