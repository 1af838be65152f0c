// What a component's build function can learn of the component that writes one of its inputs, as an estimator must
// know where its IMU sits and how noisy it is. All of it is as authored: no world's true values show here.
#ifndef NEXUS_AUTHORED_H
#define NEXUS_AUTHORED_H

#include <nexus/component.h>
#include <nexus/vehicle.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nx_authored {
    const char *prim; // null where there is no writer
    nx_frame site;    // a sensor's; for any other, the vehicle frame
    bool on_joint;    // it rides a limb other than the base's, so its site holds only at the start
    const struct nx_builder *builder;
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

#ifdef __cplusplus
}
#endif
#endif
