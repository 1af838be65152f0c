// What a component's build function can read of its own prim, beyond its attributes: the values of other people's
// schemas, such as a Camera's lens. docs/model-file.md lists those that the importer keeps. All live as long as the
// run.
#ifndef NEXUS_OWN_PRIM_H
#define NEXUS_OWN_PRIM_H

#include <nexus/maker.h>

#ifdef __cplusplus
extern "C" {
#endif

// Its `name` is null where the prim has no such property, or that has no value.
NX_API nx_value nx_own_value(const nx_build *build, const char *name);
// The name of each property in turn, and then null.
NX_API const char *nx_own_property(const nx_build *build, size_t index);
NX_API nx_texts nx_own_schemas(const nx_build *build);
// Of the vehicle's stage.
NX_API double nx_metres_per_unit(const nx_build *build);

// The finite numbers of a property that has `count` of them. They are left alone where it has no value.
NX_API nx_status nx_own_numbers(const nx_build *build, const char *name, size_t count, double *numbers);
// The same for one text.
NX_API nx_status nx_own_text(const nx_build *build, const char *name, const char **text);

#ifdef __cplusplus
}
#endif
#endif
