/* Getting a case's voxels, from files or from the caller, onto the image's grid. */
#include "kernels/mask/paint.h"
#include "kernels/statistics/range.h"
#include "pipeline/engine/inspection.h"
#include "pipeline/engine/label_loss.h"

#include <inttypes.h>

static ctpipe_status borrow(ct_exec *exec, const ct_case_scan *entry, ct_held_volume *held) {
    const ct_case_source *source = &entry->source;
    if (source->is_on_device && !exec->stream)
        return ct_fail(exec->error, CTPIPE_ERROR_USAGE,
                       "%s: it is on a GPU, and the pipeline runs on the CPU", source->name);
    *held = (ct_held_volume){ct_view_of(&source->memory), .stream = exec->stream};
    held->view.stored.grid = entry->scan.grid;
    CT_TRY(ct_find_range(exec, &held->view));
    if (!isfinite(held->view.min) || !isfinite(held->view.max))
        return ct_fail_input(exec->error, CT_CAUSE_NON_FINITE, "%s: holds NaN or infinity",
                             source->name);
    return CTPIPE_OK;
}

/* Interpolation can lose a label that is thin, or that lies outside the image. */
static ctpipe_status align_scan(ct_case *item, ct_exec *exec, const ct_case_scan *entry,
                                ct_held_volume *held) {
    const ct_alignment *alignment = &entry->alignment;
    ct_distinct before = {0};
    if (alignment->is_labels && alignment->is_interpolated)
        CT_TRY(ct_list_labels(exec, &held->view, &before));
    CT_TRY(ct_align_volume(exec, alignment, &item->start.grid, held));
    char *names = NULL;
    if (before.count > 0)
        CT_TRY(ct_name_lost_labels(exec, &before, &held->view, &names));
    if (!names)
        return CTPIPE_OK;
    ctpipe_status status =
        ct_warn(&item->warnings, exec->error, "labels_lost",
                "%s: on the image's grid, no voxel is left of its %s", entry->scan.path, names);
    ct_free(names);
    return status;
}

static ctpipe_status load_scan(ct_case *item, const ct_exec *exec, ct_case_scan *entry,
                               ct_held_volume *held) {
    ct_exec where = entry->source.is_on_device ? *exec : ct_exec_on_host(exec);
    where.scratch = NULL;
    ctpipe_status status = entry->source.file.path ? ct_held_read(&where, &entry->scan, held)
                                                   : borrow(&where, entry, held);
    if (status == CTPIPE_OK && entry->volume != CTPIPE_IMAGE)
        status = align_scan(item, &where, entry, held);
    ct_scratch_release(&where, NULL);
    return status;
}

/* Paints one organ's mask into the labels, on the host. */
static ctpipe_status merge_mask(ct_case *item, ct_exec *host, ct_case_scan *entry) {
    ct_held_volume *labels = &item->volumes[CTPIPE_LABELS], mask = {0};
    if (!ct_case_has(item, CTPIPE_LABELS)) {
        const ctpipe_grid *grid = &item->start.grid;
        ctpipe_type type = item->start.types[CTPIPE_LABELS];
        CT_TRY(ct_held_new(host, grid, type, labels));
        CT_TRY(ct_fill(host, labels->view.stored.voxels, 0, ct_volume_bytes(grid, type)));
    }
    int64_t overlap = 0;
    ctpipe_status status = load_scan(item, host, entry, &mask);
    if (status == CTPIPE_OK)
        status = ct_paint_label(host, &mask.view.stored, entry->source.label, &labels->view.stored,
                                &overlap);
    ct_held_release(&mask);
    if (status != CTPIPE_OK || overlap == 0)
        return status;
    return ct_warn(&item->warnings, host->error, "labels_overlap",
                   "%s: label %" PRId32 " replaces earlier labels in %" PRId64 " voxels",
                   entry->scan.path, entry->source.label, overlap);
}

static ctpipe_status merge_masks(ct_case *item, ct_exec *host) {
    bool has_masks = false;
    for (size_t i = 0; i < item->scan_count; i++) {
        if (item->scans[i].source.is_mask) {
            has_masks = true;
            CT_TRY(merge_mask(item, host, &item->scans[i]));
        }
    }
    return has_masks ? ct_find_range(host, &item->volumes[CTPIPE_LABELS].view) : CTPIPE_OK;
}

bool ct_case_load_on_device(ct_case *item, ct_exec *exec) {
    ct_view view;
    if (!item->scans[0].source.file.path ||
        !ct_scan_read_on_device(exec, &item->scans[0].scan, &view))
        return false;
    item->volumes[CTPIPE_IMAGE] = (ct_held_volume){view, exec->device, .stream = exec->stream};
    return true;
}

ctpipe_status ct_case_load(ct_case *item, ct_exec *exec) {
    for (size_t i = 0; i < item->scan_count; i++) {
        ct_case_scan *entry = &item->scans[i];
        if (entry->step < 0 && !entry->source.is_mask && !ct_case_has(item, entry->volume))
            CT_TRY(load_scan(item, exec, entry, &item->volumes[entry->volume]));
    }
    ct_exec host = ct_exec_on_host(exec);
    ctpipe_status status = merge_masks(item, &host);
    ct_scratch_release(&host, NULL);
    return status == CTPIPE_OK ? ct_case_inspect(item, exec) : status;
}

ctpipe_status ct_case_borrow(ct_case *item, const ct_config *config, const ctpipe_volume *image,
                             const ctpipe_volume *labels, ct_exec *exec) {
    ct_case_source sources[2] = {{"image", .memory = *image}};
    if (labels)
        sources[1] = (ct_case_source){"labels", .memory = *labels,
                                      .align = ct_align_of(&config->input, "labels")};
    CT_TRY(
        ct_case_open_sources(item, config, sources, labels ? 2 : 1, ct_threads(exec), exec->error));
    return ct_case_load(item, exec);
}
