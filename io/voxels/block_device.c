#include "io/voxels/block_device.h"

#include "io/file/reader.h"
#include "kernels/intensity/intensity.h"
#include "kernels/statistics/range.h"

static bool is_taken(const ct_scan *scan, const ct_encoding *encoding) {
    ctpipe_type stored = ct_stored_traits_of(encoding->type)->working;
    if (encoding->swapped || ct_type_is_colour(stored))
        return false;
    return scan->type_rule == CT_TYPE_AS_STORED ||
           (scan->type_rule == CT_TYPE_SHIFTED && ct_type_size(stored) == 2);
}

size_t ct_block_device_bytes(const ct_scan *scan, const ct_encoding *encoding, ct_frame_place place,
                             const ct_file_facts *file) {
    size_t scratch = ct_gunzip_device_bytes(file->bytes - place.plain, place.total);
    /* That scratch is gone before the volume comes, and is larger than it and its floats. */
    return scratch > 0 && is_taken(scan, encoding) ? scratch + (size_t)place.total : 0;
}

static bool unpack_file(ct_exec *exec, ct_infile *file, void *bytes, int64_t size) {
    ct_gzip_source source = ct_infile_as_gzip_source(file);
    return ct_gunzip_on_device(exec, &source, bytes, size);
}

static bool unpack_frame(ct_exec *exec, ct_frame_place place, ct_file_facts *facts, void **voxels) {
    size_t size = (size_t)(place.end - place.begin);
    char *bytes = ct_scratch(exec, (size_t)place.total);
    ct_infile *file = NULL;
    bool is_read = bytes && ct_infile_open(facts->path, &file, exec->error) == CTPIPE_OK &&
                   ct_infile_check_same(file, facts, exec->error) == CTPIPE_OK &&
                   ct_infile_skip(file, place.plain, exec->error) == CTPIPE_OK &&
                   unpack_file(exec, file, bytes, place.total) &&
                   ct_infile_finish(file, facts, exec->error) == CTPIPE_OK;
    ct_infile_close(file);
    return is_read && (*voxels = exec->device->take(exec->device, size, exec->error)) &&
           ct_copy(exec, *voxels, bytes + place.begin, size) == CTPIPE_OK;
}

static bool map(ct_exec *exec, ct_intensity formula, ctpipe_tile tile) {
    tile.state = &(ct_intensity_state){formula, exec->simd};
    return CT_CUDA(ct_intensity_cuda(exec, &tile)) == CTPIPE_OK;
}

/* Through floats, which hold all these numbers exactly. False if the result is no int16. */
static bool shift(ct_exec *exec, double intercept, ct_view *view) {
    view->min += intercept;
    view->max += intercept;
    if (view->min < INT16_MIN || view->max > INT16_MAX)
        return false;
    ctpipe_volume *volume = &view->stored;
    int64_t count = ct_voxel_count(&volume->grid);
    ctpipe_type stored = volume->type;
    view->type = volume->type = CTPIPE_INT16;
    float *floats = ct_scratch(exec, (size_t)count * sizeof *floats);
    return floats &&
           map(exec, (ct_intensity){CT_RESCALE, .scale = 1, .offset = (float)intercept},
               (ctpipe_tile){NULL, volume->voxels, floats, count, stored, CTPIPE_FLOAT32}) &&
           map(exec, ct_conversion(CTPIPE_INT16, INT16_MIN, INT16_MAX),
               (ctpipe_tile){NULL, floats, volume->voxels, count, CTPIPE_FLOAT32, CTPIPE_INT16});
}

bool ct_block_to_device(ct_exec *exec, const ct_scan *scan, const ct_encoding *encoding,
                        ct_frame_place place, ct_file_facts *file, ct_view *view) {
    ctpipe_error before = *exec->error;
    const struct ct_scratch_entry *mark = exec->scratch;
    ct_view read = ct_view_of(
        &(ctpipe_volume){scan->grid, ct_stored_traits_of(encoding->type)->working, NULL});
    bool is_read =
        unpack_frame(exec, place, file, &read.stored.voxels) &&
        ct_find_range(exec, &read) == CTPIPE_OK && isfinite(read.min) && isfinite(read.max) &&
        (scan->type_rule == CT_TYPE_AS_STORED || shift(exec, encoding->intercept, &read));
    ct_scratch_release(exec, mark);
    if (is_read) {
        *view = read;
    } else {
        exec->device->give(exec->device, read.stored.voxels);
        *exec->error = before;
    }
    return is_read;
}
