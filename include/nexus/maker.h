// Registry rows whose descriptor is made for each prim, as a Python class's is: an instance of one states its stages
// and signals only once it has its prim's values. A launch's maker fills the rows that it lists, and each installed
// package's row that names a class. The row's schema gives its role.
#ifndef NEXUS_MAKER_H
#define NEXUS_MAKER_H

#include <nexus/authored.h>
#include <nexus/signals.h>

// What to make. Its texts and values live as long as the run.
typedef struct nx_request {
    const char *row;   // as the maker lists it; null for an installed package's
    const char *entry; // the installed package's "module:Class"
    const char *schema;
    nx_role role;
    const char *peer; // the name that the install knows a peer by, or null
    bool fake;        // the launch asks for that peer's fake
    const nx_value *values;
    size_t value_count;
    const nx_build *build; // with no attributes and no context
    const char *body;      // the path of the body that a sensor rides
    const nx_environment *environment;
    uint32_t seed; // of the run's seed and the prim's path
    size_t worlds;
} nx_request;

// All of it outlives the run.
typedef struct nx_made {
    // Its `name` is the instance's, which names its histories; a sensor's go by its prim's. Where it has
    // an attribute of the schema's, the run reads that from the prim.
    const nx_component *component;
    void *context;      // for its build function
    nx_texts required;  // peers that the run starts for it
    const char *origin; // what it was made of, such as "module:Class", which snapshots must agree on; or null
    nx_texts sources;   // the files of its code, which the receipt lists and a replay checks
} nx_made;

// The writer behind an input, or behind the next entry of a list.
typedef struct nx_writer {
    const char *name; // as in its histories' key
    const char *prim;
    const nx_type *type;
    size_t size;                    // bytes that the reader gets of each world
    size_t index;                   // in the list
    const struct nx_frames *frames; // a camera's or a lidar's, or null; see <nexus/frames.h>
} nx_writer;

// A component that a script gives, with no schema in any file. The run declares it on a Scope of its name under the
// vehicle's root. One of the flight stack is declared only where the launch names it, as `controller` does.
typedef struct nx_scripted {
    nx_component row;  // its role, name and attributes, and a `schema` that no other row has
    const char *rides; // the prim whose place and body it takes; null for the vehicle's frame
} nx_scripted;

struct nx_network;

typedef struct nx_maker {
    nx_texts components; // schemas. A role's, such as NexusControllerRoleAPI, makes a row named "script"
    nx_texts peers;      // schemas, or the names that components require peers by
    nx_texts plugins;    // folders that hold a schema plugin of no installed package
    nx_status (*make)(void *self, const nx_request *request, nx_made *made, nx_error *error);
    // Once the ring is wired, for each writer of each input of what it made. It may be null.
    nx_status (*wire)(void *context, size_t port, const nx_writer *writer, nx_error *error);
    void *self;
    const nx_scripted *scripted;
    size_t scripted_count;
    // Opens a policy that is ONNX, or else `scripted` TorchScript; see <nexus/policy.h>. It may be null.
    nx_status (*open_network)(void *self, const char *path, bool scripted, struct nx_network *network, nx_error *error);
} nx_maker;

#endif
