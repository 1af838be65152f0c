// Reaching outside the loop: peers, which are processes that a run starts and stops, and the components that talk
// to them. Both are declared by an nx_component. A peer's has the role NX_ROLE_PEER, whose stages run last in a tick.
//
// A run calls, in this order: build; check_pin; reserve; each component's connect; each peer's start; the start
// pass; attached, until it is true; ticks, and alive between them; each peer's stop; each component's close.
// Once the run is built, stop and close follow whatever failed. A refused build has neither, so it takes hold of
// nothing. A run that has a peer has one world.
// <nexus/child.h> starts the process, and docs/peers.md tells more.
#ifndef NEXUS_PEER_H
#define NEXUS_PEER_H

#include <nexus/component.h>

// What a peer runs, from the strongest of: $NEXUS_<NAME>_REF, a nexus.<name>.ref file beside the project's catalog,
// and the peer's own.
typedef struct nx_pin {
    const char *ref;    // null where nothing pins it; a leading ~, and a pin file's ./ or ../, are already completed
    const char *source; // the variable or the file that gave it
    const char *folder; // that any other relative path starts at: the pin file's, or null for the working directory
} nx_pin;

// One end of a serial link: a pseudo-terminal in raw mode.
typedef struct nx_serial_end {
    const char *name; // the line's for the peer that declares it; for the other, the declaring prim's
    const char *path;
} nx_serial_end;

// What the run gives one part. It lives until the run is destroyed.
typedef struct nx_context {
    const char *prim, *name;
    int instance;        // the number that ports count from; 0 in a run that declares no peer
    const char *address; // to listen on: 127.0.0.1, unless the user names another
    const char *cache_dir, *package_dir;
    const char *run_dir; // null until connect
    const char *folder;  // a peer's own, in run_dir; its console goes to console.log there
    bool clean;          // stores start empty
    double rtf;          // 0 where unpaced
    nx_pin pin;
    const char *const *files; // the USD files that the run read
    size_t file_count;
    const nx_serial_end *serial;
    size_t serial_count;
    struct nx_services *services; // the run's own; null in a context that a test makes to start a child
    const nx_logger *logger;      // null until connect. A child's console goes to it unasked
} nx_context;

// A component's half of the contract. Each member may be null.
typedef struct nx_lifecycle {
    // Takes hold of whatever context->instance numbers, such as a port. Gives NX_EXISTS, naming what is taken, to have
    // the run try the next instance. It may be called again, and first lets go of what it holds.
    nx_status (*reserve)(void *self, nx_context *context, nx_error *error);
    nx_status (*connect)(void *self, nx_context *context, nx_error *error);
    // Waits some milliseconds at most for its peer to dial in; it fails once it has waited too long in all. The clock
    // holds at zero until then, and the component's host stages stay out of the start pass.
    nx_status (*attached)(void *self, nx_context *context, bool *attached, nx_error *error);
    nx_status (*close)(void *self, nx_context *context, nx_error *error);
} nx_lifecycle;

typedef enum nx_peer_clock {
    NX_STEPPED,    // a component steps it each tick
    NX_ON_REQUEST, // it answers for a given sim time
    NX_FREE,       // it runs on the wall clock, so the run must be paced at 1
} nx_peer_clock;

typedef struct nx_peer {
    nx_peer_clock clock;
    const char *pin;           // its own, or null
    const char *const *inputs; // the signals that nexus:inputs:<signal> can hand it, ending in null; or null
    const char *const *lines;  // the serial lines that nexus:serial:<line> can declare, likewise
    // A peer on the same contract and schema that speaks its links and starts no process. Every peer has one.
    const nx_component *fake;

    // All but `start` may be null.
    nx_status (*check_pin)(void *self, nx_context *context, nx_error *error); // before anything has started
    nx_status (*reserve)(void *self, nx_context *context, nx_error *error);   // as a component's
    nx_status (*start)(void *self, nx_context *context, nx_error *error);     // returns once the process runs
    nx_status (*alive)(void *self, nx_context *context, nx_error *error);     // fails, saying how it died; never waits
    nx_status (*stop)(void *self, nx_context *context, nx_error *error);
    // Once a tick, and in the start, for each writer that the prim's nexus:inputs: relationships target.
    nx_status (*take)(void *self, const char *signal, const char *writer, const nx_type *type, const void *value,
                      size_t size, nx_error *error);
    // On the thread that steps the run: with true before a stretch of ticks, and with false before the caller has
    // the thread back.
    void (*stepping)(void *self, bool stepping);
    // For `nexus doctor`: one line on what the pin would run, or a failure with the remedy. It starts and pulls
    // nothing.
    nx_status (*describe)(nx_pin pin, char *line, size_t size, nx_error *error);
} nx_peer;

// ---- What a part can ask of its run, from check_pin on. Text is copied. ----

// True once the run was asked to stop: a wait should end, with NX_OK.
NX_API bool nx_stopping(const nx_context *context);
// Fails if a peer has died. A component that waits on a link asks now and then.
NX_API nx_status nx_check_peers(const nx_context *context, nx_error *error);
// Whether the run starts a peer of that name.
NX_API bool nx_has_peer(const nx_context *context, const char *name);

// One line for the user, such as a pull's progress or a peer's warning.
NX_API void nx_note(const nx_context *context, const char *format, ...) NX_PRINTF(2, 3);
// Sets a figure of the run's stats, such as "px4_warnings".
NX_API nx_status nx_set_figure(const nx_context *context, const char *name, int64_t value, nx_error *error);
// Sets a member of this peer's entry in the receipt, such as "sha256" or "digest".
NX_API nx_status nx_set_fact(const nx_context *context, const char *name, const char *value, nx_error *error);
// Names a file that the run leaves for a reader, such as "ulog".
NX_API nx_status nx_add_artifact(const nx_context *context, const char *name, const char *path, nx_error *error);
// Names a link that leaves the run, in the port map. `system_id` is 0 where the protocol has none.
NX_API nx_status nx_add_port(const nx_context *context, const char *name, const char *protocol, int port, int system_id,
                             nx_error *error);

// A folder that outlasts the run: <cache>/<name>/store/<variant>/<instance>, emptied first in a clean run.
NX_API nx_status nx_peer_store(const nx_context *context, const char *variant, const char **folder, nx_error *error);

// A link inside the process, by name: one part offers it, and others, or a script (nx_run_link), find it.
NX_API nx_status nx_offer_link(const nx_context *context, const char *name, void *link, nx_error *error);
NX_API void *nx_find_link(const nx_context *context, const char *name); // or null

#endif
