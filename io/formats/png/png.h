/* PNG encoding, a few rows at a time. */
#ifndef CT_IO_FORMATS_PNG_PNG_H
#define CT_IO_FORMATS_PNG_PNG_H

#include "core/exec/device.h"

typedef struct ct_png_format {
    int64_t width, height;
    int channels;                /* 1 or 3 */
    int bits;                    /* 8, or 16 with the high byte first */
    const uint8_t (*palette)[3]; /* if set, pixels are 8-bit indices into it */
    int palette_size;
} ct_png_format;

/* Roughly what an encoder holds, beside three of its rows. */
#define CT_PNG_ENCODER_BYTES CT_MIB

/* One serves one thread. Failures go to the `error` that it was begun with. */
typedef struct ct_png ct_png;

/* `png` needs ct_png_free even after a failure. */
ctpipe_status ct_png_begin(const ct_png_format *format, ct_byte_sink *sink, void *context,
                           ct_png **png, ctpipe_error *error);
/* The picture's last row completes the file. */
ctpipe_status ct_png_add_rows(ct_png *png, const uint8_t *pixels, int64_t rows);
void ct_png_free(ct_png *png);

#endif
