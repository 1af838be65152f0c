// A peer's child: its bare process or its container. One description starts either, and one handle watches it.
//
// No child outlives the run's process, however that ends, and nor does anything that the child started. These calls
// may come from any thread, but from one at a time for each child. They install no signal handler.
//
// A peer's `start`, `alive` and `stop` are then:
//
//     nx_child_start(context, &(nx_child_description){.argv = argv}, &self->child, error)
//     nx_child_alive(self->child, error)
//     nx_child_stop(self->child, error), and nx_child_destroy(self->child)
#ifndef NEXUS_CHILD_H
#define NEXUS_CHILD_H

#include <nexus/peer.h>

typedef struct nx_bind_mount {
    const char *source; // an absolute path on this machine, which exists
    const char *target; // in the container; null for the same path
    bool read_only;
} nx_bind_mount;

// A list of texts ends in null, and may be null. Each of the context's serial ends appears as /dev/serial/<name>.
typedef struct nx_container {
    const char *image;             // pulled if the engine lacks it
    const char *const *entrypoint; // null for the image's
    const nx_bind_mount *mounts;
    size_t mount_count;
    const char *const *devices;      // paths on this machine, which appear at the same paths
    const char *network;             // "none", "host", "bridge" or a network's name; null for "none"
    const char *user;                // null for whichever leaves files in the mounts owned by the run's user
    const char *const *labels;       // "name=value"
    const char *const *capabilities; // to add, such as "SYS_NICE"
} nx_container;

// Zero is each member's default. Nothing here needs to outlive nx_child_start, but for `user`.
typedef struct nx_child_description {
    const char *const *argv; // argv[0] is looked up on the PATH. A container's follow its entrypoint, if it has any
    const char *const *environment; // "NAME=value", over ours or the image's; a bare "NAME" removes it
    const char *working_folder;     // null for the peer's folder, or the image's
    const char *cpus;               // the CPUs that it may use, such as "2" or "0-3,8"
    int stop_signal;                // the polite one; 0 for SIGTERM
    double grace;                   // seconds from that to SIGKILL; 0 for 5
    // Gets each line of the console, less its ending and colour codes, inside nx_child_poll, _alive and _stop.
    void (*on_line)(void *user, const char *line);
    void *user;
    const nx_container *container; // null for a bare process
} nx_child_description;

typedef struct nx_child nx_child;

// Returns once the child runs, with its console streaming into <context->folder>/console.log and no input. If the run
// is asked to stop during a pull, it gives NX_OK and a null child. Every call below takes a null child.
NX_API nx_status nx_child_start(const nx_context *context, const nx_child_description *description, nx_child **child,
                                nx_error *error);
// Hands new lines to on_line. With none, this and nx_child_alive make no system call.
NX_API void nx_child_poll(nx_child *child);
// Polls, and gives NX_PEER once the child has ended, with how and the last lines of its console. Never waits.
NX_API nx_status nx_child_alive(nx_child *child, nx_error *error);
// Signals the child's main process. It is no failure if that has ended.
NX_API nx_status nx_child_signal(nx_child *child, int signal, nx_error *error);
// The main process's id as this machine sees it; 0 if it has ended or is unknown, as under a remote engine.
NX_API int nx_child_pid(const nx_child *child);
// The polite signal, the grace time, then SIGKILL. Afterwards nothing of the child is left and console.log is whole.
// It may be called again.
NX_API nx_status nx_child_stop(nx_child *child, nx_error *error);
// Stops it, if need be, without calling on_line.
NX_API void nx_child_destroy(nx_child *child);

// ---- Images and the engine: Docker or Podman, at $DOCKER_HOST (unix:// or tcp://) or else its usual socket. ----
// These give NX_NOT_FOUND where no engine answers. `context` takes progress notes and may stop them; it may be null.

enum { NX_IMAGE_NAME_SIZE = 512, NX_IMAGE_WORDS = 32 };

// It points into itself, so pass it by its address.
typedef struct nx_image {
    char id[80];                     // "sha256:..."; empty if the run was asked to stop first
    char digest[NX_IMAGE_NAME_SIZE]; // for the receipt: "name@sha256:...", or the id where no registry has it
    const char *entrypoint[NX_IMAGE_WORDS + 1], *command[NX_IMAGE_WORDS + 1]; // each ends in null
    char words[8192];
    uint64_t reserved[4];
} nx_image;

// Describes an image that the engine has, or gives NX_NOT_FOUND.
NX_API nx_status nx_inspect_image(const char *name, nx_image *image, nx_error *error);
// Likewise, but pulls it first if the engine lacks it.
NX_API nx_status nx_pull_image(const nx_context *context, const char *name, nx_image *image, nx_error *error);
// Builds the Dockerfile in `folder` as "nexus-<name>:<hash of the folder's content>", unless the engine has that
// already. `tag` is empty if the run was asked to stop first.
NX_API nx_status nx_ensure_image(const nx_context *context, const char *folder, const char *name,
                                 char tag[NX_IMAGE_NAME_SIZE], nx_error *error);

typedef struct nx_engine {
    char name[16]; // "Docker" or "Podman"
    char version[64];
    char address[256]; // as DOCKER_HOST would spell it
    bool rootless;
    bool desktop; // Docker Desktop, whose containers run in a virtual machine
    uint64_t reserved[4];
} nx_engine;

// Describes the engine that answers.
NX_API nx_status nx_container_engine(nx_engine *engine, nx_error *error);

#endif
