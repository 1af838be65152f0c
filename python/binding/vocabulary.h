// The kernels' functions as Python's device stages call them: the C ones, traced.
#ifndef NXPY_VOCABULARY_H
#define NXPY_VOCABULARY_H

#include <nexus/backends/formula.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NXPY_MOST_WORDS = 64 }; // that a function takes, or gives

typedef struct nxpy_arguments {
    const nx_traced *next;
    const struct nx_obstacles *obstacles;
} nxpy_arguments;

// It takes and gives structs as their words in order. A C `int` or `float` is a literal's word.
typedef struct nxpy_function {
    const char *name; // less "nx_"
    size_t taken, given;
    void (*call)(nxpy_arguments *arguments, nx_traced *result);
} nxpy_function;

const nxpy_function *nxpy_find_function(const char *name); // or null

#ifdef __cplusplus
}
#endif
#endif
