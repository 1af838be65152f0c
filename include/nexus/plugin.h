// Components in C, as a shared library that a run loads: a plugin. docs/components-c.md shows a whole one.
#ifndef NEXUS_PLUGIN_H
#define NEXUS_PLUGIN_H

#include <nexus/signals.h>

#if NX_HOST
#include <nexus/air.h>
#include <nexus/authored.h>
#include <nexus/joint.h>
#include <nexus/landing.h>
#include <nexus/obstacles.h>
#include <nexus/peer.h>
#include <nexus/power.h>
#include <nexus/trajectory.h>
#include <nexus/vehicle.h>

// Goes up with any change to the public headers that a built plugin could misread.
#define NX_ABI_VERSION 6

// The structs that a plugin and the library both lay out. Their sizes catch a change that left the version as it was.
// clang-format off
#define NX_ABI_STRUCTS(X)                                                                                              \
    X(nx_component) X(nx_attribute) X(nx_port) X(nx_stage) X(nx_kernel) X(nx_type) X(nx_field) X(nx_build) X(nx_tick)  \
    X(nx_error) X(nx_world) X(nx_motion) X(nx_mass_properties) X(nx_environment) X(nx_frame) X(nx_rotor)               \
    X(nx_vehicle) X(nx_scene) X(nx_context) X(nx_lifecycle) X(nx_peer) X(nx_pose_twist) X(nx_imu_sample)               \
    X(nx_mag_sample) X(nx_baro_sample) X(nx_gps_sample) X(nx_wrench) X(nx_hub) X(nx_spin) X(nx_shaft) X(nx_speed_target) \
    X(nx_range_sample) X(nx_flow_sample) X(nx_gps_accuracy) X(nx_air) X(nx_battery_sample) X(nx_joint_load) \
    X(nx_authored) X(nx_landing) X(nx_reference) X(nx_trajectory) \
    X(nx_obstacles) X(nx_search) X(nx_contact) X(nx_bus) X(nx_joint_state)
// clang-format on
#define NX_ABI_SIZE(type) sizeof(type),

typedef struct nx_plugin {
    uint32_t abi_version; // first in every version
    uint32_t sizes[63];   // of NX_ABI_STRUCTS
    const nx_component *const *rows;
    size_t row_count;
} nx_plugin;

// Exports a plugin's rows, once in the library: NX_PLUGIN(&first, &second);
#define NX_PLUGIN(...)                                                                                                 \
    static const nx_component *const nx_plugin_rows[] = {__VA_ARGS__};                                                 \
    NX_API const nx_plugin nexus_plugin;                                                                               \
    const nx_plugin nexus_plugin = {                                                                                   \
        NX_ABI_VERSION, {NX_ABI_STRUCTS(NX_ABI_SIZE)}, nx_plugin_rows, NX_COUNT(nx_plugin_rows)}

#endif
#endif
