// Writing a component. Its descriptor is its one declaration: the USD schema, validation, the reference page,
// the layout of a world and the state hash all come from it.
//
//     typedef struct lift { nx_wrench *wrench; } lift;
//     NX_KERNEL(push, lift) { self->wrench->force.z = self->wrench->force.z - nx_lit(1); }
//     #if NX_HOST
//     static const nx_port ports[] = {{NX_UPDATE(lift, wrench, nx_wrench_type)}};
//     static const nx_stage stages[] = {{"push", &push}};
//     static const nx_component row = {"AcmeLiftAPI", "lift", "Xform", "Pushes up with 1 N.", NX_ROLE_FORCE,
//                                      .size = sizeof(lift), NX_TABLE(port, ports), NX_TABLE(stage, stages)};
//     NX_PLUGIN(&row); // of <nexus/plugin.h>
//     #endif
//
// A component's *instance* is a C struct. Its *ports* are pointers to structs of nx_real and nx_int, which the run
// aims at each world's slots. Its other members are plain values, fixed at build and the same in every world.
//
// Work that most files never ask for is a *feature*: a bit of the component's own choosing. An attribute switches its
// features on when it is not at its default after build, or when the run can change it; one of NX_AUTO, only in
// the second case. A port or a stage whose features are all off is left out, so it costs no time and adds nothing to
// the state hash. Such a port stays null.
#ifndef NEXUS_COMPONENT_H
#define NEXUS_COMPONENT_H

#include <nexus/ending.h>
#include <nexus/error.h>
#include <nexus/kernel.h>
#include <nexus/logger.h>
#include <nexus/texts.h>

// Where a component's stages run, in the ring's order. Clock, scene, clear, step and state are the fixed parts'.
typedef enum nx_role {
    NX_ROLE_CLOCK,
    NX_ROLE_SCENE,
    NX_ROLE_CLEAR, // from here to NX_ROLE_STEP, once a substep
    NX_ROLE_COMMAND,
    NX_ROLE_FORCE,
    NX_ROLE_ACTUATOR,
    NX_ROLE_SUPPLY, // a battery, after all that drains it; see <nexus/power.h>
    NX_ROLE_STEP,
    NX_ROLE_STATE,
    NX_ROLE_SENSOR,
    NX_ROLE_ESTIMATOR,
    NX_ROLE_GUIDANCE,
    NX_ROLE_TASK, // what a policy observes, and what it earns
    NX_ROLE_CONTROLLER,
    NX_ROLE_COST,  // adds to its own output in each tick; see <nexus/gradient.h>
    NX_ROLE_CHECK, // judges the flight, and changes nothing in it
    NX_ROLE_PEER,  // see <nexus/peer.h>
    NX_ROLES
} nx_role;

// ---- A world ----

typedef struct nx_world {
    nx_int tick;   // 0 in the start pass
    nx_int ending; // an nx_ending; once set, the world finishes its tick and freezes
    nx_int number, episode;
    nx_int frozen; // the loop's own
} nx_world;

// The first ending of a world stands.
NX_INLINE void nx_end_world(nx_world *world, nx_mask when, nx_ending ending) {
    world->ending = nx_int_select(nx_and(when, nx_is_zero(world->ending)), nx_int_lit(ending), world->ending);
}

// ---- Signal types ----

typedef enum nx_field_kind {
    NX_FIELD_REAL,
    NX_FIELD_INT,
    NX_FIELD_TIME,   // a tick's number, which a history holds as float64 seconds
    NX_FIELD_WIDE,   // a float64 that the writer's `widen` works out on the host
    NX_FIELD_DOUBLE, // a float64 in two slots, for host stages alone
} nx_field_kind;

typedef struct nx_field {
    const char *name; // null for a plain value, which takes the signal's name
    nx_field_kind kind;
    size_t length; // of an array; 0 for one number
    size_t offset; // in the struct
} nx_field;

// A struct's member as a field: an array of reals, or one number.
#define NX_REALS(type, member)                                                                                         \
    {#member, NX_FIELD_REAL, sizeof((type *)0)->member / sizeof(nx_real), offsetof(type, member)}
#define NX_ONE(type, member, kind) {#member, kind, 0, offsetof(type, member)}

// A type with no fields is the plant's own business: it has no history and takes no connection.
// Two plain types of one kind and size agree, whatever their names. A reader's of size 0 takes all that is written.
typedef struct nx_type {
    const char *name;
    size_t size;
    const nx_field *fields;
    size_t field_count;
} nx_type;

NX_API const nx_type nx_real_type; // a plain nx_real, or an array of them

// ---- Attributes ----

// An attribute's USD type, and what holds its value.
typedef enum nx_attribute_type {
    // In the struct behind the NX_ATTRIBUTES port. These can vary by world.
    NX_FLOAT,  // nx_real
    NX_FLOAT3, // nx_vec3
    // In the instance, fixed at build.
    NX_DOUBLE,        // double
    NX_DOUBLE3,       // double[3]
    NX_INT,           // int
    NX_BOOL,          // bool
    NX_TOKEN,         // int: the index among `choices`, the first of which is the default
    NX_STRING,        // const char *
    NX_DOUBLE3_ARRAY, // nx_points
    NX_STRING_ARRAY,  // nx_texts
} nx_attribute_type;

typedef struct nx_points {
    const double (*points)[3];
    size_t count;
} nx_points;

// Values are finite, unless they equal the default.
typedef enum nx_range { NX_ANY, NX_NOT_NEGATIVE, NX_POSITIVE, NX_BETWEEN } nx_range;

// Gives an attribute's `fallback` in a table, after which its range may follow.
#define NX_DEFAULT(...) .fallback = {__VA_ARGS__}
// A default that the component's build works out from the vehicle.
#define NX_AUTO __builtin_nan("")

typedef struct nx_attribute {
    const char *name; // "nexus:accNoise"
    nx_attribute_type type;
    size_t offset;
    double fallback[3];
    nx_range range;
    double low, high;           // for NX_BETWEEN, both included
    const char *const *choices; // for NX_TOKEN, ending in null
    const char *unit, *meaning;
    bool required; // a prim that does not author it is refused, after build has had its say
    unsigned features;
    const char *fixed_by; // another attribute: unless that is at its default, this one can't vary or change
} nx_attribute;

// ---- Ports ----

typedef enum nx_port_kind {
    NX_PORT_ATTRIBUTES,
    NX_PORT_NOISE,
    NX_PORT_OWN,
    NX_PORT_OUTPUT,
    NX_PORT_INPUT,
    NX_PORT_LIST,
    NX_PORT_UPDATE,
} nx_port_kind;

typedef enum nx_lifetime {
    NX_HELD,    // from tick to tick, starting at zero; part of the state hash
    NX_DERIVED, // a function of attributes alone, written by a derive stage
    NX_SCRATCH, // written afresh in each tick before it is read
} nx_lifetime;

typedef struct nx_port {
    nx_port_kind kind;
    const char *name;
    size_t pointer; // the member's offset in the instance
    size_t size;    // of what it points to; for a list, of the array of pointers
    const nx_type *type;
    nx_lifetime lifetime;
    bool optional; // an input that stays null where nothing writes it
    bool updates;  // a list whose signals the component also changes
    size_t count;  // NX_MEMBER of a size_t, or 0
    void (*widen)(const void *self, const void *value, double *wide); // gives an output's NX_FIELD_WIDE fields
    unsigned features;
} nx_port;

#define NX_MEMBER(instance, member) (offsetof(instance, member) + 1)
#define NX_PORT(port_kind, instance, member)                                                                           \
    .kind = (port_kind), .name = #member, .pointer = offsetof(instance, member), .size = sizeof *((instance *)0)->member

// Each goes between braces, where more fields may follow. A signal takes the member's name.
#define NX_ATTRIBUTES(instance, member) NX_PORT(NX_PORT_ATTRIBUTES, instance, member)
#define NX_NOISE(instance, member) NX_PORT(NX_PORT_NOISE, instance, member)
#define NX_OWN(instance, member, how_long) NX_PORT(NX_PORT_OWN, instance, member), .lifetime = (how_long)
#define NX_STATE(instance, member) NX_OWN(instance, member, NX_HELD)
// With `.count = NX_MEMBER(...)`, an array as long as build says. A reader may take the leading part of one.
#define NX_OUTPUT(instance, member, signal_type) NX_PORT(NX_PORT_OUTPUT, instance, member), .type = &(signal_type)
#define NX_INPUT(instance, member, signal_type) NX_PORT(NX_PORT_INPUT, instance, member), .type = &(signal_type)
// An input that the component also changes, as a force element adds to a wrench.
#define NX_UPDATE(instance, member, signal_type) NX_PORT(NX_PORT_UPDATE, instance, member), .type = &(signal_type)
#define NX_WORLD(instance, member) NX_UPDATE(instance, member, nx_world_type)
// Every writer's signal: `member` is an array of pointers, and the run sets `how_many`. Of a type with no fields, a
// reader on a limb takes that limb's alone. An `.optional` list that shares its count with an earlier one takes each
// entry from that one's writer, or null.
#define NX_LIST(instance, member, signal_type, how_many)                                                               \
    .kind = NX_PORT_LIST, .name = #member, .pointer = offsetof(instance, member),                                      \
    .size = sizeof((instance *)0)->member, .type = &(signal_type), .count = NX_MEMBER(instance, how_many)

NX_API const nx_type nx_world_type;

// ---- Stages ----

typedef enum nx_phase {
    NX_EACH_TICK, // and once in the start pass, from NX_ROLE_STATE on
    NX_DERIVE,    // whenever attributes may have changed; device stages only
    NX_RESET,     // once, after derive and before the start pass; device stages only
} nx_phase;

// What the loop hands a host stage.
typedef struct nx_tick {
    int64_t number, time_ns; // 0 in the start pass
    size_t worlds;
    bool done;               // set it to end the run after this tick
    size_t stage;            // the index of the one that is called, among its component's
    const nx_logger *logger; // the component's
    // Since this stage's last call: whether a reset or a restore has changed what its ports hold; and for each world
    // whether it was reset, or null if none was.
    bool replaced;
    const bool *reset;
} nx_tick;

// Called once for all worlds. Each signal and state port points to an array with one entry a world.
typedef nx_status nx_host_function(void *self, nx_tick *tick, nx_error *error);

typedef struct nx_stage {
    const char *name;
    const nx_kernel *kernel; // a device stage, or
    nx_host_function *host;  // a host stage
    nx_phase phase;
    // A stage with either of these leaves the worlds that it skips as they were.
    const char *rate; // the NX_FLOAT attribute that gives its rate in Hz, where 0 is every tick
    const char *when; // device stages only: the port whose leading nx_int is nonzero where it runs
    unsigned features;
} nx_stage;

// ---- The descriptor ----

struct nx_geodetic;

// What a component's build function learns about its run.
typedef struct nx_build {
    const char *prim;
    int64_t tick_ns, max_steps; // the second is -1 for no limit
    double tick, substep;       // s
    const void *context;        // from whoever added the component to the run
    // See <nexus/vehicle.h>.
    const struct nx_vehicle *vehicle;
    const struct nx_scene *scene;
    const struct nx_frame *site; // a sensor's
    struct nx_rotor *rotor;      // the one that a part of a rotor's chain belongs to, and describes
    double *drag_area;           // the vehicle's, which a force element adds its own to
    // The authored values behind the NX_ATTRIBUTES port, where build replaces each NX_AUTO.
    void *attributes;
    nx_error *error;
    const struct nx_builder *builder; // these two are the run's own
    const struct nx_part *part;
} nx_build;

// What a run needs to know of a guidance that has an autopilot fly its mission, which may be a plan in a file.
typedef struct nx_planner {
    const char *attribute; // the NX_STRING that holds the plan's path
    nx_status (*read_home)(const char *path, struct nx_geodetic *home, nx_error *error); // before any part is built
    size_t (*item_count)(const void *self);                                              // 0 without a plan
} nx_planner;

// Gives a descriptor an array and its count: NX_TABLE(port, ports).
#define NX_TABLE(name, array) .name##s = (array), .name##_count = NX_COUNT(array)

typedef struct nx_component {
    const char *schema;     // "NexusImuAPI"; null for a part that no file declares
    const char *name;       // "imu"
    const char *applies_to; // the prim type that can carry the schema
    const char *meaning;
    nx_role role;
    bool on_rotor; // it is a link of one rotor's chain: on the rotor's prim, or its actuator's
    size_t size;   // of the instance, which starts zeroed
    const nx_attribute *attributes;
    size_t attribute_count;
    const nx_port *ports;
    size_t port_count;
    const nx_stage *stages;
    size_t stage_count;
    // Optional. Runs after the attributes are read and before any port is wired, in the order of roles.
    nx_status (*build)(void *self, const nx_build *build);
    // Optional. Refuses values behind the NX_ATTRIBUTES port that are each in range, yet do not go together. It runs
    // after build, and on what --vary, --at and a script give.
    nx_status (*check)(const void *self, const void *attributes, const char *prim, nx_error *error);

    // A controller's: the schema of the guidance that a launch's mission goes to.
    const char *guidance;
    // The rest is for <nexus/peer.h>. These two name a peer, which goes when the component is replaced.
    const char *talks_to; // the vehicle may declare it, or leave it to be started elsewhere
    const char *required; // the run starts it, declared or not
    const struct nx_lifecycle *lifecycle;
    const struct nx_peer *peer; // for NX_ROLE_PEER
    const nx_planner *planner;  // for an autopilot's guidance
} nx_component;

#endif
