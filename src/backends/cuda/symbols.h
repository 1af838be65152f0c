// Filling a struct of function pointers from a library that dlopen gave.
#ifndef NX_BACKENDS_CUDA_SYMBOLS_H
#define NX_BACKENDS_CUDA_SYMBOLS_H

#include <dlfcn.h>

// NVIDIA's libraries leave threads and exit handlers behind, so they stay loaded.
#define NX_OPEN_FOR_GOOD (RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)

// For lists of X(result, name, parameters). The second needs `self`, `library` and `found` in scope.
#define NX_DECLARE_SYMBOL(result, name, ...) result (*name)(__VA_ARGS__);
#define NX_FIND_SYMBOL(result, name, ...)                                                                              \
    found &= (self->name = (result (*)(__VA_ARGS__))dlsym(library, #name)) != NULL;

#endif
