// What a component's build function can learn beyond its own attributes: the other values of its prim, and those of
// the component that writes one of its inputs. All of it is as authored: no world's true values show here.
#ifndef NEXUS_AUTHORED_H
#define NEXUS_AUTHORED_H

#include <nexus/component.h>
#include <nexus/vehicle.h>

// ---- Its own prim ----
//
// These are the values of other people's schemas, such as a Camera's lens. docs/model-file.md lists those that the
// importer keeps. All live as long as the run, and a failure fills build->error.

// A property, as authored or else its fallback. With neither, both pointers are null.
typedef struct nx_value {
    const char *name, *type; // "nexus:gain", "float3"
    bool array;
    size_t width; // numbers in one item: 3 for a float3[]. A quaternion is w, x, y, z
    size_t count; // of numbers or texts in all
    const double *numbers;
    const char *const *texts; // an asset's is an absolute path
    bool authored;            // else it is the schema's default
} nx_value;

// Its `name` is null where the prim has no such property, or that has no value.
NX_API nx_value nx_own_value(const nx_build *build, const char *name);
// The name of each property in turn, and then null.
NX_API const char *nx_own_property(const nx_build *build, size_t index);
NX_API nx_texts nx_own_schemas(const nx_build *build); // that it applies
// Of the vehicle's stage.
NX_API double nx_metres_per_unit(const nx_build *build);

// The finite numbers of a property that has `count` of them. They are left alone where it has no value.
NX_API nx_status nx_own_numbers(const nx_build *build, const char *name, size_t count, double *numbers);
// The same for one text.
NX_API nx_status nx_own_text(const nx_build *build, const char *name, const char **text);

// ---- An input's writer, as an estimator must know where its IMU sits and how noisy it is ----

typedef struct nx_authored {
    const char *prim;                 // null where there is no writer
    nx_frame site;                    // a sensor's; for any other, the vehicle frame
    bool on_joint;                    // it rides a limb other than the base's, so its site holds only at the start
    const struct nx_builder *builder; // these two are the run's own
    const struct nx_part *part;
} nx_authored;

// The component that an input named `signal` will be wired to, among those that are built already: all of earlier
// roles. There is none where nothing writes it, or where several do and no connection picks one. It lasts for the
// build.
NX_API nx_authored nx_authored_writer(const nx_build *build, const char *signal);
// The same for entry `index` of a list. There is none past the last.
NX_API nx_authored nx_authored_entry(const nx_build *build, const char *signal, size_t index);

// Refuses a sensor that rides a moving limb.
NX_API nx_status nx_check_on_base(const nx_build *build, const nx_authored *sensor, const char *signal);

// The number that the writer's attribute holds, after its build; of a triple, the one at `axis`.
// Gives `otherwise` where there is no writer, or it has no such attribute, or that holds no number.
NX_API double nx_authored_number(const nx_authored *writer, const char *attribute, size_t axis, double otherwise);

#endif
