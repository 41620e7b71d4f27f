/* DICOM keeps compressed pixels as a list of items: a table of offsets, which is not needed here,
 * and then fragments of the frames' streams. See PS3.5, annex A.4. */
#include "io/formats/dicom/codecs/codecs.h"

#include <endian.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const uint32_t ITEM = 0xe000fffe, END_OF_ITEMS = 0xe0ddfffe;

typedef struct item_list {
    uint8_t *next;
    size_t left;
} item_list;

/* Gives the bytes of the next item, or NULL unless it has this tag and is whole. */
static uint8_t *take_item(item_list *items, uint32_t tag, size_t *size) {
    uint32_t head[2];
    if (items->left < sizeof head)
        return NULL;
    memcpy(head, items->next, sizeof head);
    *size = le32toh(head[1]);
    if (le32toh(head[0]) != tag || *size > items->left - sizeof head)
        return NULL;
    uint8_t *bytes = items->next + sizeof head;
    *items = (item_list){bytes + *size, items->left - sizeof head - *size};
    return bytes;
}

bool ct_decode_items(uint8_t *bytes, size_t byte_count, const ct_dicom_coding *coding,
                     uint16_t *pixels, size_t size) {
    const ct_dicom_layout layout = coding->layout;
    size_t frame_pixels = (size_t)layout.rows * layout.columns, length;
    item_list items = {bytes, byte_count};
    if (layout.bits_allocated != 16 || layout.high_bit != layout.bits_stored - 1 ||
        frame_pixels == 0 || size % (frame_pixels * sizeof *pixels) != 0 ||
        !take_item(&items, ITEM, &length))
        return false;
    size_t frames = size / (frame_pixels * sizeof *pixels);
    for (size_t i = 0; i < frames; i++, pixels += frame_pixels) {
        ct_coded_frame frame = {NULL, 0, layout.rows, layout.columns, layout.bits_stored};
        uint8_t *stream = take_item(&items, ITEM, &frame.size);
        if (!stream)
            return false;
        /* A single frame may come in several fragments. Of several frames, each must have one. */
        for (const uint8_t *more; frames == 1 && (more = take_item(&items, ITEM, &length));
             frame.size += length)
            memmove(stream + frame.size, more, length);
        frame.bytes = stream;
        if (!(coding->flags & CT_DICOM_IS_JPEG_LS ? ct_decode_jpeg_ls(&frame, pixels)
                                                  : ct_decode_jpeg_lossless(&frame, pixels)))
            return false;
    }
    return take_item(&items, END_OF_ITEMS, &length) != NULL;
}

bool ct_decode_file(const char *path, const ct_dicom_coding *coding, uint16_t *pixels,
                    size_t size) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat facts;
    int64_t count = fstat(file, &facts) == 0 ? facts.st_size - coding->pixel_offset : 0;
    uint8_t *bytes = count > 0 ? malloc((size_t)count) : NULL;
    bool is_decoded = bytes && pread(file, bytes, (size_t)count, coding->pixel_offset) == count &&
                      ct_decode_items(bytes, (size_t)count, coding, pixels, size);
    free(bytes);
    close(file);
    return is_decoded;
}
