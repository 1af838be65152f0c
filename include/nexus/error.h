// Errors. The library never exits, aborts or prints: a call that can fail returns a status and fills the caller's
// nx_error, which may be null.
//
//     nx_error error;
//     if (nx_run_create(&launch, &run, &error) != NX_OK)
//         fprintf(stderr, "%s\n", error.message);
#ifndef NEXUS_ERROR_H
#define NEXUS_ERROR_H

#include <stdint.h>

// Declares a function or a constant of the library.
#ifdef __cplusplus
#define NX_API extern "C" __attribute__((visibility("default")))
#else
#define NX_API extern __attribute__((visibility("default")))
#endif

#define NX_PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

typedef enum nx_status {
    NX_OK = 0,
    NX_INVALID,     // a mistake in a file, a value or the wiring
    NX_NOT_FOUND,   // a file or a name that does not exist
    NX_EXISTS,      // a run folder that is already in use
    NX_UNSUPPORTED, // well formed, but beyond this build or this machine
    NX_PEER,        // a peer died, went silent or refused
    NX_SYSTEM,      // memory, disk, a thread, the GPU or a child process failed
} nx_status;

typedef struct nx_error {
    nx_status status;
    char message[1024]; // "<file, prim or flag>: <what is wrong>; <the remedy>"
} nx_error;

// Fills `error`, which may be null, and returns `status`. An argument may be error->message itself. Control characters
// are spelt out, as \n or \x1b, but for a newline before two spaces, which starts an indented line of detail.
NX_API nx_status nx_fail(nx_error *error, nx_status status, const char *format, ...) NX_PRINTF(3, 4);
// As nx_fail, with NX_SYSTEM.
NX_API nx_status nx_out_of_memory(nx_error *error);

#ifdef __clang_analyzer__ // which cannot see into other files
#define nx_fail(error, status, ...) (nx_fail(error, status, __VA_ARGS__), (status))
#define nx_out_of_memory(error) (nx_out_of_memory(error), NX_SYSTEM)
#endif

// Returns a failed status to the caller.
#define NX_TRY(call)                                                                                                   \
    do {                                                                                                               \
        nx_status nx_tried = (call);                                                                                   \
        if (nx_tried != NX_OK)                                                                                         \
            return nx_tried;                                                                                           \
    } while (0)

#define NX_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#endif
