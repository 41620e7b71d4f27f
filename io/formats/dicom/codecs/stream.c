#include "io/formats/dicom/codecs/stream.h"

enum {
    START_OF_IMAGE = 0xd8,
    END_OF_IMAGE = 0xd9,
    START_OF_SCAN = 0xda,
    FIRST_APPLICATION = 0xe0,
    LAST_APPLICATION = 0xef,
    COMMENT = 0xfe,
};

static bool describes(const uint8_t *segment, size_t size, const ct_coded_frame *frame) {
    return size == 9 && segment[0] > 8 && segment[0] <= 16 && segment[0] >= frame->bits_stored &&
           frame->rows > 0 && ct_two_bytes(segment + 1) == frame->rows && frame->columns > 0 &&
           ct_two_bytes(segment + 3) == frame->columns && segment[5] == 1 && segment[7] == 0x11;
}

bool ct_read_jpeg_headers(const ct_coded_frame *frame, ct_jpeg_kind kind,
                          ct_jpeg_headers *headers) {
    const uint8_t *bytes = frame->bytes;
    if (frame->size < 2 || bytes[0] != 0xff || bytes[1] != START_OF_IMAGE)
        return false;
    *headers = (ct_jpeg_headers){.end = bytes + frame->size};
    uint8_t component = 0;
    for (size_t at = 2; at + 4 <= frame->size && bytes[at] == 0xff;) {
        uint8_t marker = bytes[at + 1];
        size_t size = (size_t)ct_two_bytes(bytes + at + 2);
        const uint8_t *segment = bytes + at + 4;
        at += 2 + size;
        if (size < 2 || at > frame->size)
            return false;
        size -= 2;
        if (marker == kind.frame_marker && !headers->precision && describes(segment, size, frame)) {
            headers->precision = segment[0];
            component = segment[6];
        } else if (marker == kind.tables_marker && !headers->tables) {
            headers->tables = segment;
            headers->table_bytes = size;
        } else if (marker == START_OF_SCAN) {
            /* One component with table 0, and no low bits left out. */
            const uint8_t usual[] = {1, component, 0, kind.scan_mode, 0, 0};
            headers->coded = bytes + at;
            return headers->precision && size == sizeof usual && memcmp(segment, usual, size) == 0;
        } else if (marker != COMMENT && (marker < FIRST_APPLICATION || marker > LAST_APPLICATION)) {
            return false;
        }
    }
    return false;
}

bool ct_ends_jpeg(const uint8_t *at, const uint8_t *end) {
    while (at + 1 < end && *at == 0xff) /* a marker may be padded in front */
        at++;
    return *at == END_OF_IMAGE;
}
