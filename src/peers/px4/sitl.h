// What the PX4 peer and its fake share: one schema.
#ifndef NX_PEERS_PX4_SITL_H
#define NX_PEERS_PX4_SITL_H

#include <nexus/peer.h>

// The first member of both instances.
typedef struct nx_px4_settings {
    const char *airframe;
    nx_texts params; // NAME=value
} nx_px4_settings;

enum { NX_PX4_SITL_ATTRIBUTES = 2 };
extern const nx_attribute nx_px4_sitl_attributes[NX_PX4_SITL_ATTRIBUTES];

// The members of a descriptor that both have.
#define NX_PX4_SITL_SCHEMA                                                                                             \
    .schema = "NexusPx4SitlAPI", .name = "px4_sitl", .applies_to = "Scope", .role = NX_ROLE_PEER,                      \
    .attributes = nx_px4_sitl_attributes, .attribute_count = NX_PX4_SITL_ATTRIBUTES

extern const nx_component nx_px4_sitl, nx_px4_fake;

#endif
