/* What lossless JPEG and JPEG-LS streams have in common: marked segments, and then bits. */
#ifndef CT_IO_FORMATS_DICOM_CODECS_STREAM_H
#define CT_IO_FORMATS_DICOM_CODECS_STREAM_H

#include "io/formats/dicom/codecs/codecs.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define CT_CODEC_INLINE static inline __attribute__((always_inline))

/* The decoders do little but shift and count bits, for which later x86 processors have faster
 * instructions. So each loop is compiled twice. */
#ifdef __x86_64__
#define CT_WITH_FAST_SHIFTS __attribute__((target("bmi,bmi2,lzcnt")))
#define ct_has_fast_shifts() __builtin_cpu_supports("bmi2")
#else
#define CT_WITH_FAST_SHIFTS
#define ct_has_fast_shifts() false
#endif

static inline int ct_two_bytes(const uint8_t *at) {
    return at[0] << 8 | at[1];
}

/* The segments that come before the coded pixels. */
typedef struct ct_jpeg_headers {
    int precision;
    const uint8_t *tables; /* NULL if there are none */
    size_t table_bytes;
    const uint8_t *coded, *end;
} ct_jpeg_headers;

typedef struct ct_jpeg_kind {
    uint8_t frame_marker, tables_marker;
    uint8_t scan_mode; /* the predictor, or the error that JPEG-LS allows */
} ct_jpeg_kind;

/* False unless the stream is of this kind, fits the frame, and has one segment of tables at most.
 */
bool ct_read_jpeg_headers(const ct_coded_frame *frame, ct_jpeg_kind kind, ct_jpeg_headers *headers);
/* Whether the marker at `at` ends the image. */
bool ct_ends_jpeg(const uint8_t *at, const uint8_t *end);

typedef struct ct_bit_reader {
    const uint8_t *next;
    uint64_t window; /* the coming bits, from the top down */
    unsigned held;
} ct_bit_reader;

/* Leaves at least 56 bits in the window. It reads up to 16 bytes past the last bit taken. */
CT_CODEC_INLINE void ct_refill(ct_bit_reader *reader) {
    uint64_t more;
    memcpy(&more, reader->next, sizeof more);
    reader->window |= be64toh(more) >> reader->held;
    reader->next += (63 - reader->held) >> 3;
    reader->held |= 56;
}

/* `count` may be 0. */
CT_CODEC_INLINE uint64_t ct_take_bits(ct_bit_reader *reader, unsigned count) {
    uint64_t bits = reader->window >> 1 >> (63 - count);
    reader->window <<= count;
    reader->held -= count;
    return bits;
}

CT_CODEC_INLINE size_t ct_bits_taken(const ct_bit_reader *reader, const uint8_t *start) {
    return 8 * (size_t)(reader->next - start) - reader->held;
}

#endif
