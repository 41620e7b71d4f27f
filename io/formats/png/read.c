#include "io/formats/png/read.h"

#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "gzip/inflater.h"
#include "io/file/file.h"

#include <spng.h>

#define FILE_LIMIT (4096 * CT_MIB)

static ctpipe_status status_of(int code, const char *path, ctpipe_error *error) {
    if (code == SPNG_EMEM)
        return ct_fail_memory(error);
    return code ? ct_fail(error, CTPIPE_ERROR_INPUT, "%s: it is no whole PNG: %s", path,
                          spng_strerror(code))
                : CTPIPE_OK;
}

static ctpipe_status decode(ct_exec *exec, spng_ctx *decoder, const char *path, const char *bytes,
                            size_t size, ctpipe_volume *picture) {
    struct spng_ihdr header;
    CT_TRY(status_of(spng_set_png_buffer(decoder, bytes, size), path, exec->error));
    CT_TRY(status_of(spng_get_ihdr(decoder, &header), path, exec->error));
    if ((uint64_t)header.width * header.height / 8 / CT_INFLATE_MAX_RATIO > size)
        return status_of(SPNG_EIDAT_TOO_SHORT, path, exec->error);
    bool is_grey = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE, is_deep = header.bit_depth == 16;
    if (is_deep && !is_grey)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "%s: a PNG of 16 bits is supported only if it is plain grey", path);
    picture->grid = ct_grid_make((int64_t[]){header.width, header.height, 1}, (double[]){1, 1, 1});
    picture->type = is_deep ? CTPIPE_UINT16 : is_grey ? CTPIPE_UINT8 : CTPIPE_RGBA32;
    size_t room = ct_volume_bytes(&picture->grid, picture->type);
    if (!(picture->voxels = exec->host->take(exec->host, room, exec->error)))
        return ct_failure(exec->error);
    int format = is_deep ? SPNG_FMT_PNG : is_grey ? SPNG_FMT_G8 : SPNG_FMT_RGBA8;
    int flags = is_grey ? 0 : SPNG_DECODE_TRNS;
    return status_of(spng_decode_image(decoder, picture->voxels, room, format, flags), path,
                     exec->error);
}

ctpipe_status ct_png_read(ct_exec *exec, const char *path, ctpipe_volume *picture) {
    *picture = (ctpipe_volume){0};
    ct_arena arena = {0};
    char *bytes;
    size_t size;
    spng_ctx *decoder = spng_ctx_new(0);
    ctpipe_status status = decoder
                               ? ct_file_slurp(&arena, path, FILE_LIMIT, &bytes, &size, exec->error)
                               : ct_fail_memory(exec->error);
    if (status == CTPIPE_OK)
        status = decode(exec, decoder, path, bytes, size, picture);
    spng_ctx_free(decoder);
    ct_arena_free(&arena);
    return status;
}
