// MAVLink 2, common dialect. Each stream's state lives in a reader or a writer, so runs never share any.
#ifndef NX_PEERS_PX4_MAVLINK_H
#define NX_PEERS_PX4_MAVLINK_H

// Copy fields bytewise: the default reads them through misaligned pointers.
#define MAVLINK_ALIGNED_FIELDS 0

// The generated code's numbered channels are global. These two are never defined, so using a channel fails to link.
#define MAVLINK_GET_CHANNEL_STATUS
#define MAVLINK_GET_CHANNEL_BUFFER
#include <mavlink/mavlink_types.h>
mavlink_status_t *mavlink_get_channel_status(uint8_t channel);
mavlink_message_t *mavlink_get_channel_buffer(uint8_t channel);

#include <mavlink/common/mavlink.h>

#include <stdbool.h>
#include <stddef.h>

typedef struct nx_mavlink_frame {
    size_t size;
    uint8_t bytes[MAVLINK_MAX_PACKET_LEN];
} nx_mavlink_frame;

// One sender. Set the two ids and zero the rest.
typedef struct nx_mavlink_writer {
    uint8_t system_id, component_id;
    mavlink_status_t status;
    mavlink_message_t message;
    nx_mavlink_frame frame;
} nx_mavlink_writer;

// Packs a mavlink_<name>_t with the given fields, and gives its frame, which lasts until the writer's next:
//     const nx_mavlink_frame *frame = NX_MAVLINK_PACK(&writer, heartbeat, .type = MAV_TYPE_GCS);
#define NX_MAVLINK_PACK(writer, name, ...) NX_MAVLINK_ENCODE(writer, name, (&(mavlink_##name##_t){__VA_ARGS__}))
// The same from a pointer to the struct.
#define NX_MAVLINK_ENCODE(writer, name, fields)                                                                        \
    (mavlink_msg_##name##_encode_status((writer)->system_id, (writer)->component_id, &(writer)->status,                \
                                        &(writer)->message, fields),                                                   \
     nx_mavlink_frame_message(writer))
const nx_mavlink_frame *nx_mavlink_frame_message(nx_mavlink_writer *writer);

// Declares `variable` as the mavlink_<name>_t that `message` holds.
#define NX_MAVLINK_DECODE(name, variable, message)                                                                     \
    mavlink_##name##_t variable;                                                                                       \
    mavlink_msg_##name##_decode(message, &(variable))

// One stream of bytes. It starts zeroed.
typedef struct nx_mavlink_reader {
    mavlink_message_t message; // the latest
    nx_mavlink_frame frame;    // its bytes as they came
    bool known;                // false for a message outside the dialect, whose checksum cannot be checked
    mavlink_status_t status;
} nx_mavlink_reader;

// Consumes bytes up to the end of the next frame, or gives false once they run out. Corrupt frames are dropped.
//     while (nx_mavlink_read(&reader, &bytes, &size)) handle(&reader.message);
bool nx_mavlink_read(nx_mavlink_reader *reader, const uint8_t **bytes, size_t *size);

#endif
