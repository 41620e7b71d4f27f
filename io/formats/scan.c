/* Tells the formats apart, by content, and hands each to its reader. */
#include "io/formats/scan.h"

#include "core/base/text.h"
#include "core/volume/volume.h"
#include "io/formats/dicom/dicom.h"
#include "io/formats/foreign.h"
#include "io/formats/metaimage/metaimage.h"
#include "io/formats/nifti/nifti.h"
#include "io/formats/nifti/read_header.h"
#include "io/voxels/block.h"

#include <inttypes.h>
#include <string.h>

size_t ct_scan_extension(const char *name) {
    static const char *const EXTENSIONS[] = {".nii", ".nii.gz", ".hdr", ".hdr.gz", ".mhd", ".mha"};
    for (size_t i = 0; i < CT_COUNT(EXTENSIONS); i++)
        if (ct_ends_with(name, EXTENSIONS[i]))
            return strlen(EXTENSIONS[i]);
    return 0;
}

static ctpipe_status refuse_unknown(const char *path, const uint8_t *start, size_t size,
                                    ctpipe_error *error) {
    if (size == 0)
        return ct_fail(error, CTPIPE_ERROR_INPUT, "%s: the file is empty", path);
    const char *format = ct_foreign_format(start, size);
    if (!format && ct_ends_with(path, ".img"))
        format = "the voxels of a .hdr and .img pair, and the .hdr is missing";
    return ct_fail(error, CTPIPE_ERROR_INPUT, "%s: not NIfTI or MetaImage%s%s", path,
                   format ? ": it looks like " : "", format ? format : "");
}

static ctpipe_status open_by_content(const char *path, ct_reader *reader, ct_scan *scan,
                                     ctpipe_error *error) {
    CT_TRY(ct_reader_open(path, reader, error));
    if (ct_metaimage_detect(reader->unread.bytes, reader->unread.size))
        return ct_metaimage_open(reader, scan, error);
    if (ct_reader_at_gzip(reader))
        CT_TRY(ct_reader_unpack(reader, CT_PACKING_GZIP, error));

    uint8_t start[CT_NIFTI2_SIZE];
    size_t got;
    CT_TRY(ct_reader_read(reader, start, CT_NIFTI1_SIZE, &got, error));
    size_t size = ct_nifti_header_size(start, got);
    if (size == 0)
        return refuse_unknown(path, start, got, error);
    CT_TRY(ct_reader_need(reader, start + got, size - got, "header", error));
    return ct_nifti_open(start, reader, scan, error);
}

static ctpipe_status open_file(ct_scan *scan, ctpipe_error *error) {
    const char *path;
    CT_TRY(ct_nifti_header_path(scan->warnings->arena, scan->path, &path, error));
    ct_reader reader;
    ctpipe_status status = open_by_content(path, &reader, scan, error);
    ct_reader_close(&reader);
    return status;
}

static ctpipe_status check_frame(const ct_scan *scan, ctpipe_error *error) {
    const ct_read_settings *settings = &scan->settings;
    /* One segmentation can serve every frame of an image. */
    if (scan->frames == 1 && settings->as_labels)
        return CTPIPE_OK;
    if (scan->frames > 1 && !settings->has_frame)
        return ct_fail(error, CTPIPE_ERROR_INPUT,
                       "%s: it is 4D, with %" PRId64 " volumes; set the input's frame to one of "
                       "0 to %" PRId64,
                       scan->path, scan->frames, scan->frames - 1);
    if (settings->frame < 0 || settings->frame >= scan->frames)
        return ct_fail(error, CTPIPE_ERROR_INPUT,
                       "%s: it has no frame %" PRId64 "; its last is %" PRId64, scan->path,
                       settings->frame, scan->frames - 1);
    return CTPIPE_OK;
}

ctpipe_status ct_scan_start(const char *path, const ct_read_settings *settings,
                            ct_warnings *warnings, ct_scan *scan, ctpipe_error *error) {
    *scan = (ct_scan){.settings = *settings, .warnings = warnings, .frames = 1, .slope = 1};
    scan->path = ct_arena_copy(warnings->arena, path, strlen(path), error);
    return scan->path ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

ctpipe_status ct_scan_open(const ct_source *source, const ct_read_settings *settings,
                           ct_warnings *warnings, ct_scan *scan, ctpipe_error *error) {
    CT_TRY(ct_scan_start(source->path, settings, warnings, scan, error));
    scan->is_series = source->series != NULL;
    CT_TRY(scan->is_series ? ct_dicom_open(source->series, scan, error) : open_file(scan, error));
    return check_frame(scan, error);
}

ctpipe_status ct_scan_read(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                           ctpipe_volume *volume) {
    if (scan->is_series)
        return ct_dicom_read(exec, scan, observer, volume);
    return ct_block_read(exec, scan, observer, volume);
}

bool ct_scan_read_on_device(ct_exec *exec, ct_scan *scan, ct_view *view) {
    return scan->device_read_bytes > 0 && ct_block_read_on_device(exec, scan, view);
}

ctpipe_status ct_scan_read_frames(ct_exec *exec, const ct_scan *scan, ctpipe_volume *volume) {
    if (scan->frames > CT_MAX_VOXELS / ct_voxel_count(&scan->grid))
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "%s: its frames together are past the limit of %" PRId64 " voxels",
                       scan->path, CT_MAX_VOXELS);
    ct_scan stacked = *scan;
    stacked.grid.size[2] *= scan->frames;
    stacked.frames = 1;
    return ct_scan_read(exec, &stacked, NULL, volume);
}
