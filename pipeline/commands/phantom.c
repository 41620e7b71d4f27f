#include "kernels/phantom/phantom.h"
#include "core/base/text.h"
#include "core/volume/grid.h"
#include "pipeline/api/context.h"
#include "pipeline/results/files/save.h"

static ctpipe_status check_name(const char *path, ctpipe_error *error) {
    if (ct_ends_with(path, ".nii") || ct_ends_with(path, ".nii.gz"))
        return CTPIPE_OK;
    return ct_fail(error, CTPIPE_ERROR_USAGE,
                   "%s: a phantom is written as NIfTI, so its name must end in .nii or .nii.gz",
                   path);
}

static ctpipe_status check_request(const int64_t size[3], const char *path, const char *labels_path,
                                   ctpipe_error *error) {
    if (size[0] < 1 || size[1] < 1 || size[2] < 1)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "a phantom's sizes must be at least 1");
    ctpipe_grid grid = ct_phantom_grid(size);
    CT_TRY(ct_grid_check(&grid, CTPIPE_ERROR_USAGE, error));
    CT_TRY(check_name(path, error));
    if (labels_path && strcmp(path, labels_path) == 0)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "%s: the labels need a file of their own", path);
    return labels_path ? check_name(labels_path, error) : CTPIPE_OK;
}

static ctpipe_status generate_and_save(ct_exec *exec, const int64_t size[3], const char *path,
                                       const char *labels_path, ct_warnings *warnings) {
    ctpipe_volume image = {.grid = ct_phantom_grid(size), .type = CTPIPE_INT16};
    ctpipe_volume labels = {.grid = image.grid, .type = CTPIPE_UINT8};
    image.voxels = ct_host_scratch(exec, ct_volume_bytes(&image.grid, image.type));
    if (image.voxels && labels_path)
        labels.voxels = ct_host_scratch(exec, ct_volume_bytes(&labels.grid, labels.type));
    if (!image.voxels || (labels_path && !labels.voxels))
        return ct_failure(exec->error);
    CT_TRY(ct_phantom(exec, size, image.voxels, labels.voxels));

    ct_view view = ct_view_of(&image);
    CT_TRY(ct_save_nifti(exec, &view, path, warnings));
    view = ct_view_of(&labels);
    return labels_path ? ct_save_nifti(exec, &view, labels_path, warnings) : CTPIPE_OK;
}

ctpipe_status ctpipe_write_phantom(ctpipe_context *context, const int64_t size[3], const char *path,
                                   const char *labels_path, ctpipe_error *error) {
    CT_TRY(check_request(size, path, labels_path, error));
    ct_exec exec;
    CT_TRY(ct_context_exec(context, &exec, error));
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ctpipe_status status = generate_and_save(&exec, size, path, labels_path, &warnings);
    ct_context_emit_warnings(context, NULL, &warnings);
    ct_scratch_release(&exec, NULL);
    ct_arena_free(&arena);
    return status;
}
