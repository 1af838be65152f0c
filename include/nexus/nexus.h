// The C API of nexus, and its index. Include this, or only the headers that you use. All compile as C11 and as C++17.
// `nexus config --pkg-config-dir` and `nexus config --cmake-dir` show a build where they are.
//
// These hold unless a declaration says otherwise:
//   Units      SI, with angles in radians. World axes are north, west, up; body axes forward, right, down.
//              A quaternion is x, y, z, w.
//   Errors     A call that can fail returns an nx_status and fills its nx_error; see <nexus/error.h>.
//   Ownership  A call keeps nothing that it is given. A const pointer that it returns belongs to the object that was
//              asked, and lives as long. What a `create` makes goes by its `destroy`, which takes null too. Where
//              "the caller frees", that is with free().
//   Threads    An object, and all that is made from it, belongs to one thread at a time. Objects share nothing.
//   Growth     Later versions take new members out of `reserved`, so a struct keeps its size: leave that zero.
//              A plugin is built again for each NX_ABI_VERSION.
#ifndef NEXUS_NEXUS_H
#define NEXUS_NEXUS_H

// clang-format off
// Running a sim
#include <nexus/run.h>            // Launch, step and read a run. Start here
#include <nexus/worlds.h>         // Signals as arrays, live attributes, resets, snapshots
#include <nexus/frames.h>         // Cameras' and lidars' frames; also writing such a sensor, or a renderer
#include <nexus/px4.h>            // Commanding PX4, and reading plans
#include <nexus/profile.h>        // Where a run's time goes
#include <nexus/scenario.h>       // Flights with events and checks
#include <nexus/sweep.h>          // Many flights of one scenario
#include <nexus/gradient.h>       // Rollouts and their derivatives
#include <nexus/environment.h>    // Batches that an agent steps
#include <nexus/train.h>          // Training a policy
#include <nexus/policy.h>         // A policy's file

// Tools around a run
#include <nexus/inspect.h>        // A launch's attributes, a vehicle's mistakes, this machine
#include <nexus/launch_file.h>    // Launch files, receipts and plans
#include <nexus/settings.h>       // A launch's members as a table
#include <nexus/catalog.h>        // Names of vehicles, scenes and policies
#include <nexus/schemas.h>        // The USD schemas, as a plugin or a page
#include <nexus/files.h>          // Writing and removing files as the library does
#include <nexus/install.h>        // Where the package lies
#include <nexus/rotor_layouts.h>  // The usual layouts of rotors

// Writing a component
#include <nexus/component.h>      // Its descriptor: attributes, ports and stages. Start here
#include <nexus/kernel.h>         // The vocabulary of its device stages
#include <nexus/signals.h>        // What the shipped components read and write
#include <nexus/plugin.h>         // Exporting it from a shared library
#include <nexus/vehicle.h>        // The vehicle and the scene, for its build function
#include <nexus/authored.h>       // Its own prim, and its inputs' writers
#include <nexus/logger.h>         // Its lines and values in the recording
#include <nexus/maker.h>          // Descriptors made at run time, as a language's binding needs

// For some kinds of component
#include <nexus/mount.h>          // Sensors: how a place on the airframe moves
#include <nexus/earth.h>          // Sensors: latitude, longitude and the magnetic field
#include <nexus/atmosphere.h>     // Sensors: pressure by altitude
#include <nexus/obstacles.h>      // Sensors and planners: rays, nearest surfaces and contact
#include <nexus/render.h>         // Cameras and lidars: lenses, rays and channels
#include <nexus/air.h>            // Forces: wind and density
#include <nexus/joint.h>          // Actuators: a joint's state and load
#include <nexus/power.h>          // Actuators: the battery and its bus
#include <nexus/landing.h>        // Controllers: knowing that it has landed
#include <nexus/trajectory.h>     // Controllers: the reference to follow
#include <nexus/planner.h>        // Controllers: the plant's own kernels as a model
#include <nexus/dense.h>          // Controllers: a network's layers in a kernel
#include <nexus/task.h>           // Tasks: observations, rewards and episodes

// Writing a peer
#include <nexus/peer.h>           // Its life, and what it can ask of the run. Start here
#include <nexus/child.h>          // Its process or container
#include <nexus/mavlink_link.h>   // An autopilot's link inside the process

// Shared by all
#include <nexus/error.h>          // Statuses and messages
#include <nexus/ending.h>         // How a flight ended
#include <nexus/texts.h>          // A list of strings
#include <nexus/spelling.h>       // The name that a user meant
// clang-format on

#endif
