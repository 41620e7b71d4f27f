/* Decoders for the lossless slices that CT archives send: one grey component of 9 to 16 bits, in
 * one scan without restarts. They are part of a helper program, not of the library.
 *
 * Each gives false for a stream of any other kind, and for one that is not flawless. It is for GDCM
 * then to decode that one, or to say what is wrong with it. */
#ifndef CT_IO_FORMATS_DICOM_CODECS_CODECS_H
#define CT_IO_FORMATS_DICOM_CODECS_CODECS_H

#include "io/formats/dicom/protocol.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ct_coded_frame {
    const uint8_t *bytes;
    size_t size;
    int rows, columns, bits_stored; /* as the DICOM header has them */
} ct_coded_frame;

/* ITU-T T.81, annex H, with each pixel predicted by its left neighbour. */
bool ct_decode_jpeg_lossless(const ct_coded_frame *frame, uint16_t *pixels);
/* ITU-T T.87. */
bool ct_decode_jpeg_ls(const ct_coded_frame *frame, uint16_t *pixels);

/* All frames of a DICOM file, which fill the `size` bytes of `pixels`. */
bool ct_decode_file(const char *path, const ct_dicom_coding *coding, uint16_t *pixels, size_t size);
/* The same from the file's bytes from `pixel_offset` on, which it may overwrite. */
bool ct_decode_items(uint8_t *bytes, size_t byte_count, const ct_dicom_coding *coding,
                     uint16_t *pixels, size_t size);

#endif
