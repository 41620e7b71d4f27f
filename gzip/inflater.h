/* Unpacking one gzip member or zlib stream at a time, by ISA-L or else by zlib. */
#ifndef CT_GZIP_INFLATER_H
#define CT_GZIP_INFLATER_H

#include "core/base/memory.h"

/* Deflate cannot shrink data further than this. */
#define CT_INFLATE_MAX_RATIO 1032

typedef enum ct_packing { CT_PACKING_NONE, CT_PACKING_GZIP, CT_PACKING_ZLIB } ct_packing;

/* Bytes to take or room to fill, which is used up from the front. Under 4 GiB. */
typedef struct ct_span {
    uint8_t *bytes;
    size_t size;
} ct_span;

typedef struct ct_inflater ct_inflater;

ctpipe_status ct_inflater_new(ct_packing packing, ct_inflater **inflater, ctpipe_error *error);
void ct_inflater_free(ct_inflater *inflater);
/* Gets ready for the next member. */
void ct_inflater_reset(ct_inflater *inflater);
/* Goes on until `in` or `out` is used up or the stream has `ended`, with its checksum and length
 * verified. Errors do not name the file. */
ctpipe_status ct_inflate(ct_inflater *inflater, ct_span *in, ct_span *out, bool *ended,
                         ctpipe_error *error);

#endif
