/* Tells the formats apart, by content, and hands each to its reader. */
#include "io/formats/scan.h"

#include "core/base/text.h"
#include "core/volume/volume.h"
#include "io/formats/foreign.h"
#include "io/formats/format.h"
#include "io/formats/remedies.h"
#include "io/formats/table.h"
#include "io/voxels/painting.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define DECLARE(name) extern const ct_format ct_##name##_format;
#define ADDRESS(name) &ct_##name##_format,
CT_FORMATS(DECLARE)
static const ct_format *const FORMATS[] = {CT_FORMATS(ADDRESS)};

/* ---- Names ---- */

static size_t extension_of(const ct_format *format, const char *name) {
    size_t longest = 0;
    for (size_t k = 0; k < CT_COUNT(format->extensions) && format->extensions[k]; k++)
        if (ct_ends_with(name, format->extensions[k]))
            longest = CT_MAX(longest, strlen(format->extensions[k]));
    return longest;
}

static size_t extension_length(const char *name, bool of_array) {
    size_t longest = 0;
    for (size_t i = 0; i < CT_COUNT(FORMATS); i++)
        if (FORMATS[i]->is_array == of_array)
            longest = CT_MAX(longest, extension_of(FORMATS[i], name));
    return longest;
}

bool ct_scan_yields(const char *name) {
    for (size_t i = 0; i < CT_COUNT(FORMATS); i++)
        if (FORMATS[i]->yields_in_searches && extension_of(FORMATS[i], name) > 0)
            return true;
    return false;
}

size_t ct_scan_extension(const char *name) {
    return extension_length(name, false);
}

size_t ct_array_extension(const char *name) {
    return extension_length(name, true);
}

/* A series is no one file, so its format has no extension. */
static ct_format_list list_formats(const char *conjunction, bool with_series) {
    const char *names[CT_COUNT(FORMATS)];
    size_t count = 0;
    for (size_t i = 0; i < CT_COUNT(FORMATS); i++)
        if (!FORMATS[i]->is_array && !FORMATS[i]->holds_only_labels &&
            (with_series || FORMATS[i]->extensions[0]))
            names[count++] = FORMATS[i]->name;
    ct_format_list list = {""};
    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(list.text);
        const char *before = i == 0 ? "" : i + 1 < count ? ", " : conjunction;
        (void)snprintf(list.text + used, sizeof list.text - used, "%s%s", before, names[i]);
    }
    return list;
}

ct_format_list ct_scan_formats(const char *conjunction) {
    return list_formats(conjunction, true);
}

/* ---- Opening ---- */

ctpipe_status ct_format_refuse(const char *path, const uint8_t *start, size_t size,
                               bool was_gzipped, ctpipe_error *error) {
    if (size == 0)
        return ct_fail_input(error, CT_CAUSE_UNKNOWN_FORMAT,
                             "%s: the file is empty; copy or download it again", path);
    const char *format = ct_foreign_format(start, size, was_gzipped);
    if (!format && ct_ends_with(path, ".img"))
        format =
            "the voxels of a .hdr and .img pair, and the .hdr is missing; put it beside the .img";
    return ct_fail_input(error, CT_CAUSE_UNKNOWN_FORMAT, "%s: not %s%s%s", path,
                         list_formats(" or ", false).text, format ? ": it looks like " : "",
                         format ? format : "");
}

static ctpipe_status open_header_file(const ct_scan *scan, ct_reader *reader, ctpipe_error *error) {
    const char *path = scan->path;
    for (size_t i = 0; i < CT_COUNT(FORMATS) && path == scan->path; i++)
        if (FORMATS[i]->find_header)
            CT_TRY(FORMATS[i]->find_header(scan->warnings->arena, scan->path, &path, error));
    return ct_reader_open(path, reader, error);
}

static ctpipe_status probe_and_open(const ct_opening *opening, ct_scan *scan, ctpipe_error *error) {
    ct_reader *reader = opening->reader;
    if (!opening->source->series)
        CT_TRY(open_header_file(scan, reader, error));
    for (size_t i = 0; i < CT_COUNT(FORMATS); i++) {
        const ct_format *format = FORMATS[i];
        if ((format->is_array && !scan->settings.takes_arrays) || !format->probe(opening))
            continue;
        scan->descriptor = format;
        scan->format = format->name;
        scan->has_position = !format->is_array;
        return format->open(opening, scan, error);
    }
    return ct_format_refuse(reader->facts.path, reader->unread.bytes, reader->unread.size, false,
                            error);
}

/* `frame` is no advice for labels: of one-hot labels it would keep a single class. */
static ctpipe_status refuse_frames(const ct_scan *scan, ctpipe_error *error) {
    const ct_read_settings *settings = &scan->settings;
    if (settings->is_from_config && !settings->as_labels)
        return ct_fail_input(error, CT_CAUSE_FRAME_NEEDED,
                             "%s: it is 4D, with %" PRId64
                             " volumes; set the input's frame to one of "
                             "0 to %" PRId64,
                             scan->path, scan->frames, scan->frames - 1);
    const char *advice = "save the one that you want as a 3D file";
    if (settings->as_labels)
        advice = "if each is a class (one-hot), save one 3D map of label values instead";
    return ct_fail_input(
        error, settings->as_labels ? CT_CAUSE_BAD_LABELS : CT_CAUSE_FRAME_NEEDED,
        "%s: it is 4D, with %" PRId64 " volumes; %s%s", scan->path, scan->frames, advice,
        settings->is_from_config ? ", or a 3D mask for each class, and name those as "
                                   "labels: {1: FILE, 2: FILE}"
                                 : "");
}

static ctpipe_status check_frame(const ct_scan *scan, ctpipe_error *error) {
    const ct_read_settings *settings = &scan->settings;
    /* One segmentation can serve every frame of an image. */
    if (scan->frames == 1 && settings->as_labels)
        return CTPIPE_OK;
    if (scan->frames > 1 && !settings->has_frame)
        return refuse_frames(scan, error);
    if (settings->frame < 0 || settings->frame >= scan->frames)
        return ct_fail_input(error, CT_CAUSE_FRAME_NEEDED,
                             "%s: it has no frame %" PRId64 "; its last is %" PRId64, scan->path,
                             settings->frame, scan->frames - 1);
    return CTPIPE_OK;
}

/* What nibabel's eye(4) and a new ITK image give, in RAS and in LPS: no scanner's own grid. */
static bool is_placeholder(const ctpipe_grid *grid) {
    const double sign = grid->affine[0][0] < 0 ? -1 : 1;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            if (grid->affine[row][column] != (row != column ? 0 : row < 2 ? sign : 1))
                return false;
    return true;
}

/* A file that names no space at all has had its warning. */
static ctpipe_status warn_of_placeholder(const ct_scan *scan, ctpipe_error *error) {
    if (!scan->has_position || scan->grid.space_code == 0 || !is_placeholder(&scan->grid))
        return CTPIPE_OK;
    return ct_warn(scan->warnings, error, "placeholder_affine",
                   "%s: its affine is the identity (1 mm voxels from the origin), as when a file "
                   "was saved without its geometry; if the spacing is another, %s",
                   scan->path, ct_spacing_advice(&scan->settings));
}

ctpipe_status ct_scan_open(const ct_source *source, const ct_read_settings *settings,
                           ct_warnings *warnings, ct_scan *scan, ctpipe_error *error) {
    *scan = (ct_scan){.settings = *settings, .warnings = warnings, .frames = 1, .slope = 1};
    scan->settings.image_grid = NULL;
    scan->settings.image_series = NULL;
    scan->path = ct_arena_copy(warnings->arena, source->path, strlen(source->path), error);
    if (!scan->path)
        return CTPIPE_ERROR_MEMORY;
    ct_reader reader = {0};
    ctpipe_status status = probe_and_open(
        &(ct_opening){source, &reader, settings->image_grid, settings->image_series}, scan, error);
    ct_reader_close(&reader);
    CT_TRY(ct_with_remedy(status, error));
    CT_TRY(ct_choose_structures(scan, error));
    CT_TRY(check_frame(scan, error));
    bool goes_with_an_image = settings->as_labels || settings->image_grid;
    return goes_with_an_image ? CTPIPE_OK : warn_of_placeholder(scan, error);
}

/* ---- Reading ---- */

ctpipe_status ct_scan_read(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                           ctpipe_volume *volume) {
    bool has_layers = scan->structures && scan->structures->layers;
    return ct_with_remedy(has_layers ? ct_paint_layers(exec, scan, observer, volume)
                                     : scan->descriptor->read(exec, scan, observer, volume),
                          exec->error);
}

bool ct_scan_read_on_device(ct_exec *exec, ct_scan *scan, ct_view *view) {
    return scan->device_read_bytes > 0 && scan->descriptor->read_on_device(exec, scan, view);
}

ctpipe_status ct_scan_read_frames(ct_exec *exec, const ct_scan *scan, ctpipe_volume *volume) {
    if (scan->frames > CT_MAX_VOXELS / ct_voxel_count(&scan->grid))
        return ct_fail_input(exec->error, CT_CAUSE_PAST_LIMIT,
                             "%s: its frames together are past the limit of %" PRId64 " voxels",
                             scan->path, CT_MAX_VOXELS);
    ct_scan stacked = *scan;
    stacked.grid.size[2] *= scan->frames;
    stacked.frames = 1;
    return ct_scan_read(exec, &stacked, NULL, volume);
}
