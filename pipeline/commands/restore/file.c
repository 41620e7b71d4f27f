#include "pipeline/commands/restore/file.h"

#include "io/formats/dicom/labels/write_segmentation.h"
#include "io/voxels/block_boxes.h"
#include "pipeline/results/files/save.h"

#include <inttypes.h>

#define refuse(error, ...) ct_fail(error, CTPIPE_ERROR_INPUT, __VA_ARGS__)

/* How much of a file of scores is in memory at a time. */
#define PART_BYTES (128 * CT_MIB)

static ctpipe_status check_kind(const ct_prediction_file *file, ctpipe_error *error) {
    const ct_scan *scan = &file->scan;
    if (ct_type_is_colour(scan->type))
        return refuse(error, "%s: a colour volume cannot be restored%s", scan->path,
                      scan->has_position ? ""
                                         : ". If its last axis is the class, move that to the "
                                           "front: (c, z, y, x) is expected");
    if (scan->frames > 1 && file->options->as == CTPIPE_RESTORE_LABELS)
        return refuse(error,
                      "%s: it is 4D, with %" PRId64 " volumes, so it is no label map. If each is "
                      "a class (scores or one-hot), use --as argmax where the first is the "
                      "background, and --above 0.5 in place of --as where none is",
                      scan->path, scan->frames);
    return CTPIPE_OK;
}

ctpipe_status ct_prediction_open(const char *path, const ct_record *record,
                                 const ctpipe_restore_options *options, ct_warnings *warnings,
                                 ct_prediction_file *file, ctpipe_error *error) {
    *file = (ct_prediction_file){.options = options};
    ct_scan *scan = &file->scan;
    ct_read_settings settings = {
        .has_frame = true, .as_labels = options->as == CTPIPE_RESTORE_LABELS, .takes_arrays = true};
    CT_TRY(ct_scan_open(&(ct_source){.path = path}, &settings, warnings, scan, error));
    CT_TRY(check_kind(file, error));
    CT_TRY(ct_route_find(warnings->arena, record, scan, &file->route, error));
    size_t volume_bytes = ct_volume_bytes(&scan->grid, CTPIPE_FLOAT32);
    file->peak_bytes = ct_volume_bytes(&file->route.grids[0], CTPIPE_FLOAT32) +
                       (scan->frames > 1 ? CT_MIN(volume_bytes * (size_t)scan->frames, PART_BYTES) +
                                               CT_MIN(2 * volume_bytes, CT_HOST_NOTE_BYTES)
                                         : scan->peak_bytes + volume_bytes);
    return CTPIPE_OK;
}

/* The readers name the file in their errors, and the kernels do not. */
static ctpipe_status blame(const ct_prediction_file *file, ctpipe_status status,
                           ctpipe_error *error) {
    return status == CTPIPE_ERROR_INPUT ? ct_blame(error, "%s", file->scan.path) : status;
}

static ctpipe_status save_segmentation(ct_exec *exec, const ct_prediction_file *file,
                                       const ctpipe_volume *labels, const char *destination) {
    if (!ct_type_is_integer(labels->type))
        return ct_fail_input(exec->error, CT_CAUSE_BAD_LABELS,
                             "%s: a DICOM SEG holds labels, and its values or the fill are not "
                             "whole numbers; for probabilities, use --above 0.5",
                             file->scan.path);
    ct_outfile *out;
    CT_TRY(ct_outfile_replace(destination, &out, exec->error));
    ctpipe_status status = ct_write_segmentation(exec, file->series, labels, &file->names, out);
    return ct_outfile_finish(out, blame(file, status, exec->error), NULL, exec->error);
}

/* Writes the result and gives its voxels back. */
static ctpipe_status save(ct_exec *exec, const ct_prediction_file *file,
                          const ctpipe_volume *restored, const char *destination) {
    ct_view view = ct_view_of(restored);
    ctpipe_status status = file->series
                               ? save_segmentation(exec, file, restored, destination)
                               : ct_save_file(exec, &view, destination, file->scan.warnings);
    exec->host->give(exec->host, restored->voxels);
    return status;
}

/* ---- One volume ---- */

static ctpipe_status restore_volume(ct_exec *exec, ct_prediction_file *file,
                                    const char *destination) {
    ctpipe_volume volume;
    CT_TRY(ct_scan_read(exec, &file->scan, NULL, &volume));
    ct_array array = ct_array_packed(volume.voxels, (ct_element)volume.type, 1, volume.grid.size);
    ct_restored restored;
    ctpipe_status status =
        ct_restore(exec, &file->route, &array, file->options, exec->host, &restored);
    exec->host->give(exec->host, volume.voxels);
    CT_TRY(blame(file, status, exec->error));
    return save(exec, file, &restored.volume, destination);
}

/* ---- A volume for each class ---- */

typedef struct score_file {
    ct_exec *exec;
    const ct_prediction_file *file;
    ct_box_reader reader;
    int64_t first_class, classes; /* those in hand */
    ctpipe_status read_status;
    ct_restored restored;
} score_file;

static ctpipe_status fetch(void *context, const int64_t first[3], const int64_t size[3],
                           ct_array *part) {
    score_file *self = context;
    self->read_status = ct_box_read(self->exec, &self->reader,
                                    (int64_t[]){first[0], first[1], first[2], self->first_class},
                                    (int64_t[]){size[0], size[1], size[2], self->classes}, part);
    return self->read_status;
}

static ctpipe_status restore_classes(score_file *self, int64_t first, int64_t count) {
    ct_exec *exec = self->exec;
    ct_array scores = self->reader.layout;
    self->first_class = first;
    self->classes = scores.classes = count;
    ct_score_feed feed = {(int64_t)(PART_BYTES / ct_element_size(scores.type)) / count, fetch,
                          self};
    ctpipe_status status = ct_restore_scores(exec, &self->file->route, &scores, &feed,
                                             self->file->options, exec->host, &self->restored);
    CT_TRY(self->read_status);
    return blame(self->file, status, exec->error);
}

/* An image is written class by class, so that only one is in memory. */
static ctpipe_status next_class(void *context, int64_t index, ct_view *view) {
    score_file *self = context;
    self->exec->host->give(self->exec->host, self->restored.volume.voxels);
    CT_TRY(restore_classes(self, index, 1));
    *view = ct_view_of(&self->restored.volume);
    return CTPIPE_OK;
}

static ctpipe_status restore_scores(ct_exec *exec, const ct_prediction_file *file,
                                    const char *destination) {
    const ct_scan *scan = &file->scan;
    bool is_image = file->options->as == CTPIPE_RESTORE_IMAGE;
    score_file self = {.exec = exec, .file = file};
    ctpipe_status status = ct_box_reader_open(exec, scan, destination, &self.reader);
    if (status == CTPIPE_OK)
        status = is_image ? ct_save_stack_file(exec, &file->route.grids[0], CTPIPE_FLOAT32,
                                               &(ct_stack){scan->frames, next_class, &self, NULL},
                                               destination, scan->warnings)
                          : restore_classes(&self, 0, scan->frames);
    status = ct_box_reader_close(exec, &self.reader, status);
    if (status == CTPIPE_OK && !is_image)
        return save(exec, file, &self.restored.volume, destination);
    exec->host->give(exec->host, self.restored.volume.voxels);
    return status;
}

ctpipe_status ct_prediction_restore(ct_exec *exec, ct_prediction_file *file,
                                    const char *destination) {
    return file->scan.frames > 1 ? restore_scores(exec, file, destination)
                                 : restore_volume(exec, file, destination);
}
