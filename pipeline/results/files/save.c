#include "pipeline/results/files/save.h"

#include "core/base/text.h"
#include "io/formats/nifti/write_header.h"
#include "io/formats/npy/npy.h"
#include "io/formats/nrrd/write_header.h"
#include "pipeline/engine/deferred.h"
#include "pipeline/results/files/save/chunks.h"
#include "pipeline/results/files/save/from_device.h"

/* A slab is a whole number of chunks and comes with the window before it, so the bytes are those
 * of a volume that exists whole. */
static ctpipe_status write_deferred(ct_exec *exec, ct_deferred *deferred, ct_view slab,
                                    ct_packer *packers, ct_member *out) {
    int64_t total = ct_voxel_count(&slab.stored.grid);
    int64_t step = ct_deferred_slab_voxels(ct_threads(exec));
    for (int64_t first = 0; first < total; first += step) {
        int64_t history = CT_MIN(first, (int64_t)(CT_DEFLATE_WINDOW / sizeof(float)));
        int64_t count = CT_MIN(step, total - first);
        CT_TRY(
            ct_deferred_read(exec, deferred, first - history, first + count, &slab.stored.voxels));
        CT_TRY(ct_save_chunks(exec, &slab, history, history + count, packers, out));
    }
    return CTPIPE_OK;
}

static ctpipe_status write_volume(ct_exec *exec, const ct_stack *stack, int64_t index,
                                  ct_packer *packers, ct_member *out) {
    ct_view view;
    CT_TRY(stack->volume(stack->context, index, &view));
    if (exec->stream)
        return ct_save_from_device(exec, &view, packers, out);
    if (!view.stored.voxels)
        return write_deferred(exec, stack->deferred(stack->context), view, packers, out);
    return ct_save_chunks(exec, &view, 0, ct_voxel_count(&view.stored.grid), packers, out);
}

static ctpipe_status write_all(ct_exec *exec, const void *header, size_t header_size,
                               const ct_stack *stack, ct_member *out) {
    bool on_threads = !exec->stream || out->compression == CT_COMPRESSION_SMALL;
    ct_packer *packers =
        ct_host_scratch(exec, (on_threads ? ct_threads(exec) : 1) * sizeof *packers);
    if (!packers)
        return ct_failure(exec->error);
    CT_TRY(ct_member_start(out, header, header_size, packers, exec->error));
    for (int64_t index = 0; index < stack->count; index++) {
        const struct ct_scratch_entry *mark = exec->scratch;
        CT_TRY(write_volume(exec, stack, index, packers, out));
        ct_scratch_release(exec, mark);
    }
    return ct_member_end(out, exec->error);
}

ctpipe_status ct_save_stack(ct_exec *exec, const void *header, size_t header_size,
                            const ct_stack *stack, ct_compression compression, ct_outfile *file) {
    const struct ct_scratch_entry *mark = exec->scratch;
    ct_member out = {.file = file, .compression = compression};
    ctpipe_status status = write_all(exec, header, header_size, stack, &out);
    ct_scratch_release(exec, mark);
    return status;
}

ctpipe_status ct_save_stack_after_text(ct_exec *exec, const void *header, size_t header_size,
                                       const ct_stack *stack, ct_compression compression,
                                       ct_outfile *file) {
    CT_TRY(ct_outfile_append(file, header, header_size, exec->error));
    return ct_save_stack(exec, "", 0, stack, compression, file);
}

static ctpipe_status view_from_array(void *views, int64_t index, ct_view *view) {
    *view = ((const ct_view *)views)[index];
    return CTPIPE_OK;
}

ct_stack ct_stack_of(const ct_view *views, int64_t count) {
    return (ct_stack){count, view_from_array, (void *)views, NULL};
}

ctpipe_status ct_save_voxels(ct_exec *exec, const void *header, size_t header_size,
                             const ct_view *view, ct_compression compression, ct_outfile *file) {
    ct_stack stack = ct_stack_of(view, 1);
    return ct_save_stack(exec, header, header_size, &stack, compression, file);
}

static ctpipe_status replace_file(ct_exec *exec, const void *header, size_t header_size,
                                  const ct_stack *stack, const char *path) {
    ct_outfile *file;
    CT_TRY(ct_outfile_replace(path, &file, exec->error));
    ct_compression compression =
        ct_ends_with(path, ".gz") ? CT_COMPRESSION_FAST : CT_COMPRESSION_NONE;
    ctpipe_status status = ct_save_stack(exec, header, header_size, stack, compression, file);
    return ct_outfile_finish(file, status, NULL, exec->error);
}

static ctpipe_status replace_nrrd(ct_exec *exec, const ctpipe_grid *grid, ctpipe_type type,
                                  int64_t stacked, const ct_stack *stack, const char *path) {
    char header[CT_NRRD_HEADER_LIMIT];
    size_t size = ct_nrrd_write_header(grid, type, stacked, true, header);
    ct_outfile *file;
    CT_TRY(ct_outfile_replace(path, &file, exec->error));
    ctpipe_status status =
        ct_save_stack_after_text(exec, header, size, stack, CT_COMPRESSION_FAST, file);
    return ct_outfile_finish(file, status, NULL, exec->error);
}

ctpipe_status ct_save_check_name(const char *path, ctpipe_error *error) {
    static const char *const EXTENSIONS[] = {".nii.gz", ".nii", ".nrrd", ".npy"};
    for (size_t i = 0; i < CT_COUNT(EXTENSIONS); i++)
        if (ct_ends_with(path, EXTENSIONS[i]))
            return CTPIPE_OK;
    return ct_fail(error, CTPIPE_ERROR_USAGE,
                   "%s: the name must end in .nii.gz, .nii, .nrrd or .npy", path);
}

ctpipe_status ct_save_nifti(ct_exec *exec, const ct_view *view, const char *path,
                            ct_warnings *warnings) {
    const void *header;
    size_t size;
    CT_TRY(ct_nifti_write_header(&view->stored.grid, view->type, NULL, warnings, &header, &size,
                                 exec->error));
    ct_stack stack = ct_stack_of(view, 1);
    return replace_file(exec, header, size, &stack, path);
}

ctpipe_status ct_save_file(ct_exec *exec, const ct_view *view, const char *path,
                           ct_warnings *warnings) {
    ct_stack stack = ct_stack_of(view, 1);
    if (ct_ends_with(path, ".nrrd"))
        return replace_nrrd(exec, &view->stored.grid, view->type, 0, &stack, path);
    if (!ct_ends_with(path, ".npy"))
        return ct_save_nifti(exec, view, path, warnings);
    char header[CT_NPY_HEADER_LIMIT];
    size_t size = ct_npy_header(&view->stored.grid, view->type, header);
    return replace_file(exec, header, size, &stack, path);
}

ctpipe_status ct_save_stack_file(ct_exec *exec, const ctpipe_grid *grid, ctpipe_type type,
                                 const ct_stack *stack, const char *path, ct_warnings *warnings) {
    if (ct_ends_with(path, ".nrrd"))
        return replace_nrrd(exec, grid, type, stack->count, stack, path);
    char npy_header[CT_NPY_HEADER_LIMIT];
    const void *header = npy_header;
    size_t size;
    if (ct_ends_with(path, ".npy"))
        size = ct_npy_stack_header(grid, type, stack->count, npy_header);
    else
        CT_TRY(ct_nifti_write_stack_header(grid, type, stack->count, NULL, warnings, &header, &size,
                                           exec->error));
    return replace_file(exec, header, size, stack, path);
}

ct_save_cost ct_save_expect(size_t volume_bytes, ct_compression compression, int threads) {
    const double fast_bytes_per_second = 0.65e9; /* on CT, with every core at it */
    ct_save_cost cost = {.host_bytes = threads * sizeof(ct_packer)};
    if (compression == CT_COMPRESSION_SMALL)
        cost.host_bytes += CT_MIN(volume_bytes, CT_SAVE_SLAB);
    if (compression == CT_COMPRESSION_FAST) {
        cost.device_bytes =
            ct_deflate_device_scratch(CT_MIN(volume_bytes, CT_DEFLATE_DEVICE_LIMIT));
        cost.core_seconds = (double)volume_bytes / fast_bytes_per_second;
    }
    return cost;
}
