// The types of the signals that stamp frames.
#include "core/assembly.h"

#include <nexus/frames.h>

static const nx_field fields[] = {NX_ONE(nx_frame_stamp, time, NX_FIELD_TIME),
                                  NX_ONE(nx_frame_stamp, number, NX_FIELD_INT)};
const nx_type nx_image_type = {"Image", sizeof(nx_frame_stamp), NX_TABLE(field, fields)};
const nx_type nx_point_cloud_type = {"PointCloud", sizeof(nx_frame_stamp), NX_TABLE(field, fields)};

bool nx_gives_frames(const nx_component *component) {
    for (size_t i = 0; i < component->port_count; i++)
        if (component->ports[i].kind == NX_PORT_OUTPUT && nx_is_frame_type(component->ports[i].type))
            return true;
    return false;
}
