/* Reading a case's voxels, and the checks on what came in. */
#include "core/base/text.h"
#include "kernels/mask/paint.h"
#include "kernels/resample/gather.h"
#include "kernels/statistics/range.h"
#include "pipeline/engine/held.h"
#include "pipeline/engine/step.h"

#include <inttypes.h>

/* Scanners pad with -2000, -2048 or -3024, and noise in air never reaches this far. */
static const double padding_limit = -1500;
static const double air_limit = -500, densest_metal = 100000;

static ctpipe_status merge_mask(ct_case *item, ct_exec *exec, size_t index) {
    ct_scan *scan = &item->scans[1 + index].scan;
    int32_t value = item->input->labels[index].value;
    ct_held_volume mask = {0};
    int64_t overlap = 0;
    ctpipe_status status = ct_held_read(exec, scan, &item->start.grid, &mask);
    if (status == CTPIPE_OK)
        status = ct_paint_label(exec, &mask.view.stored, value,
                                &item->volumes[CTPIPE_LABELS].view.stored, &overlap);
    ct_held_release(&mask);
    if (status != CTPIPE_OK || overlap == 0)
        return status;
    return ct_warn(&item->warnings, exec->error, "labels_overlap",
                   "%s: label %" PRId32 " replaces earlier labels in %" PRId64 " voxels",
                   scan->path, value, overlap);
}

static ctpipe_status load_labels(ct_case *item, ct_exec *exec) {
    ct_held_volume *labels = &item->volumes[CTPIPE_LABELS];
    const ctpipe_grid *grid = &item->start.grid;
    if (!item->input->labels_are_masks)
        return ct_held_read(exec, &item->scans[1].scan, grid, labels);
    ctpipe_type type = item->start.types[CTPIPE_LABELS];
    CT_TRY(ct_held_new(exec, grid, type, labels));
    CT_TRY(ct_fill(exec, labels->view.stored.voxels, 0, ct_volume_bytes(grid, type)));
    for (size_t i = 0; i < item->input->label_count; i++)
        CT_TRY(merge_mask(item, exec, i));
    return ct_find_range(exec, &labels->view);
}

/* `exec` runs where the volume is. */
static ctpipe_status sample_mean(ct_exec *exec, const ctpipe_volume *volume, double *mean) {
    enum { SAMPLES = 8192 };
    int64_t count = ct_voxel_count(&volume->grid), taken = CT_MIN(count, SAMPLES);
    int64_t *indices = ct_host_scratch(exec, SAMPLES * sizeof *indices);
    int32_t *keys = indices ? ct_host_scratch(exec, SAMPLES * sizeof *keys) : NULL;
    if (!keys)
        return ct_failure(exec->error);
    double sum = 0, position = 0;
    for (int64_t i = 0; i < taken; i++) {
        /* Steps by the golden ratio, which no row or slice length falls in with. */
        position += 0.6180339887498949;
        position -= floor(position);
        indices[i] = taken == count ? i : (int64_t)(position * (double)(count - 1));
    }
    CT_TRY(ct_gather_keys(exec, volume, indices, (size_t)taken, keys));
    for (int64_t i = 0; i < taken; i++)
        sum += ct_key_value(keys[i], volume->type);
    *mean = sum / (double)taken;
    return CTPIPE_OK;
}

static ctpipe_status note_mean(ct_case *item, const ct_exec *exec) {
    const ct_held_volume *image = &item->volumes[CTPIPE_IMAGE];
    ct_exec where = image->stream ? *exec : ct_exec_on_host(exec);
    where.scratch = NULL;
    ctpipe_status status = sample_mean(&where, &image->view.stored, &item->input_mean);
    ct_scratch_release(&where, NULL);
    return status;
}

static ctpipe_status check_shear(ct_case *item, const ctpipe_grid *grid, ctpipe_error *error) {
    for (size_t i = 0; i < item->config->step_count; i++)
        if (strcmp(item->config->steps[i].stage->name, "untilt") == 0)
            return CTPIPE_OK;
    if (ct_grid_shear_degrees(grid) == 0)
        return CTPIPE_OK;
    return ct_warn(&item->warnings, error, "shear",
                   "the grid is sheared by %s degrees, as after gantry tilt: filters and pictures "
                   "follow its slanted axes unless untilt comes first",
                   ct_rounded(ct_grid_shear_degrees(grid), 3).text);
}

ctpipe_status ct_case_inspect(ct_case *item, const ct_exec *exec) {
    ctpipe_error *error = exec->error;
    const ct_view *image = &item->volumes[CTPIPE_IMAGE].view;
    const ct_view *labels = &item->volumes[CTPIPE_LABELS].view;
    item->is_loaded = true;
    CT_TRY(check_shear(item, &image->stored.grid, error));
    if (ct_case_has(item, CTPIPE_LABELS) && labels->min == 0 && labels->max == 0)
        CT_TRY(ct_warn(&item->warnings, error, "empty_labels", "every label is 0"));
    if (ct_type_is_colour(image->type))
        return CTPIPE_OK;
    item->input_min = item->padding_value = image->min;
    item->input_max = image->max;
    CT_TRY(note_mean(item, exec));
    item->padding_limit = padding_limit;
    item->is_padded = image->min < padding_limit && image->max > air_limit;
    if (image->min <= air_limit && image->max > air_limit && image->max < densest_metal)
        return CTPIPE_OK;
    return ct_warn(&item->warnings, error, "not_hu",
                   "the values span %s to %s, which does not look like HU, where air is -1000 "
                   "and water 0",
                   ct_rounded(image->min, 7).text, ct_rounded(image->max, 7).text);
}

bool ct_case_load_on_device(ct_case *item, ct_exec *exec) {
    ct_view view;
    if (!ct_scan_read_on_device(exec, &item->scans[0].scan, &view))
        return false;
    item->volumes[CTPIPE_IMAGE] = (ct_held_volume){view, exec->device, exec->stream};
    return true;
}

ctpipe_status ct_case_load(ct_case *item, ct_exec *exec) {
    ct_exec host = ct_exec_on_host(exec);
    if (!ct_case_has(item, CTPIPE_IMAGE))
        CT_TRY(ct_held_read(&host, &item->scans[0].scan, &item->start.grid,
                            &item->volumes[CTPIPE_IMAGE]));
    if (item->input->label_count > 0)
        CT_TRY(load_labels(item, &host));
    return ct_case_inspect(item, exec);
}
