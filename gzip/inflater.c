#include "gzip/inflater.h"

#include <string.h>

static void advance(ct_span *span, size_t left) {
    span->bytes += span->size - left;
    span->size = left;
}

static ctpipe_status fail_damaged(ctpipe_error *error, bool by_checksum) {
    return ct_fail_input(error, CT_CAUSE_CORRUPT_DATA, "the compressed data is corrupt%s",
                         by_checksum ? ": its checksum (CRC) or length does not match" : "");
}

#if CT_HAVE_ISAL

#include <isa-l/igzip_lib.h>

struct ct_inflater {
    struct inflate_state state;
    /* isal_inflate would forget a header's flags when the header spans two calls. */
    struct isal_gzip_header header;
    ct_packing packing;
    bool in_header;
};

ctpipe_status ct_inflater_new(ct_packing packing, ct_inflater **inflater, ctpipe_error *error) {
    *inflater = ct_alloc(1, sizeof **inflater, error);
    if (!*inflater)
        return CTPIPE_ERROR_MEMORY;
    (*inflater)->packing = packing;
    ct_inflater_reset(*inflater);
    return CTPIPE_OK;
}

void ct_inflater_free(ct_inflater *inflater) {
    ct_free(inflater);
}

void ct_inflater_reset(ct_inflater *inflater) {
    isal_inflate_init(&inflater->state);
    isal_gzip_header_init(&inflater->header);
    inflater->in_header = inflater->packing == CT_PACKING_GZIP;
    inflater->state.crc_flag = inflater->in_header ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB;
}

ctpipe_status ct_inflate(ct_inflater *inflater, ct_span *in, ct_span *out, bool *ended,
                         ctpipe_error *error) {
    struct inflate_state *state = &inflater->state;
    state->next_in = in->bytes;
    state->avail_in = (uint32_t)in->size;
    state->next_out = out->bytes;
    state->avail_out = (uint32_t)out->size;
    int result = ISAL_DECOMP_OK;
    if (inflater->in_header) {
        result = isal_read_gzip_header(state, &inflater->header);
        inflater->in_header = result != ISAL_DECOMP_OK;
    }
    if (!inflater->in_header)
        result = isal_inflate(state);
    if (result != ISAL_DECOMP_OK && result != ISAL_END_INPUT)
        return fail_damaged(error, result == ISAL_INCORRECT_CHECKSUM);
    advance(in, state->avail_in);
    advance(out, state->avail_out);
    *ended = state->block_state == ISAL_BLOCK_FINISH;
    return CTPIPE_OK;
}

#else

#include <zlib.h>

struct ct_inflater {
    z_stream stream;
};

static void *allocate(void *user, unsigned count, unsigned size) {
    ctpipe_error ignored;
    return ct_alloc(count, size, &ignored);
}

static void release(void *user, void *block) {
    ct_free(block);
}

ctpipe_status ct_inflater_new(ct_packing packing, ct_inflater **inflater, ctpipe_error *error) {
    *inflater = ct_alloc(1, sizeof **inflater, error);
    if (!*inflater)
        return CTPIPE_ERROR_MEMORY;
    z_stream *stream = &(*inflater)->stream;
    stream->zalloc = allocate;
    stream->zfree = release;
    if (inflateInit2(stream, packing == CT_PACKING_GZIP ? MAX_WBITS + 16 : MAX_WBITS) == Z_OK)
        return CTPIPE_OK;
    ct_free(*inflater);
    *inflater = NULL;
    return ct_fail_memory(error);
}

void ct_inflater_free(ct_inflater *inflater) {
    if (inflater)
        inflateEnd(&inflater->stream);
    ct_free(inflater);
}

void ct_inflater_reset(ct_inflater *inflater) {
    inflateReset(&inflater->stream);
}

ctpipe_status ct_inflate(ct_inflater *inflater, ct_span *in, ct_span *out, bool *ended,
                         ctpipe_error *error) {
    z_stream *stream = &inflater->stream;
    stream->next_in = in->bytes;
    stream->avail_in = (uInt)in->size;
    stream->next_out = out->bytes;
    stream->avail_out = (uInt)out->size;
    int result = inflate(stream, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR)
        return ct_fail_memory(error);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return fail_damaged(error, stream->msg && strstr(stream->msg, " check"));
    advance(in, stream->avail_in);
    advance(out, stream->avail_out);
    *ended = result == Z_STREAM_END;
    return CTPIPE_OK;
}

#endif
