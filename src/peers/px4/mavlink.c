#include "peers/px4/mavlink.h"

const nx_mavlink_frame *nx_mavlink_frame_message(nx_mavlink_writer *writer) {
    writer->frame.size = mavlink_msg_to_send_buffer(writer->frame.bytes, &writer->message);
    return &writer->frame;
}

bool nx_mavlink_read(nx_mavlink_reader *reader, const uint8_t **bytes, size_t *size) {
    while (*size > 0) {
        uint8_t byte = *(*bytes)++;
        --*size;
        if (reader->status.parse_state <= MAVLINK_PARSE_STATE_IDLE)
            reader->frame.size = 0;
        reader->frame.bytes[reader->frame.size++] = byte;
        uint8_t framing = mavlink_frame_char_buffer(&reader->message, &reader->status, byte, NULL, NULL);
        if (framing == MAVLINK_FRAMING_INCOMPLETE || reader->status.parse_state != MAVLINK_PARSE_STATE_IDLE)
            continue;
        reader->known = mavlink_get_msg_entry(reader->message.msgid) != NULL;
        if (framing == MAVLINK_FRAMING_OK || !reader->known)
            return true;
    }
    return false;
}
