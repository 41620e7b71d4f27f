/* What a format provides. A new one is a folder that defines a ct_format, and a line in table.h. */
#ifndef CT_IO_FORMATS_FORMAT_H
#define CT_IO_FORMATS_FORMAT_H

#include "io/file/reader.h"
#include "io/formats/scan.h"

/* What a format is shown of a source. Nothing in it outlasts the call. */
typedef struct ct_opening {
    const ct_source *source;
    ct_reader *reader; /* at the start of the file; for a series it is empty, and not open */
    /* The grid of the case's image, on which a format without voxels of its own can draw. It is
     * NULL for the image itself, and outside a case. */
    const ctpipe_grid *image_grid;
    const struct ct_dicom_series *image_series; /* the same image's, if it is a series */
} ct_opening;

typedef struct ct_format {
    const char *name;
    const char *extensions[6]; /* in lower case; a pair is named by its header alone */
    /* A bare array, without spacing or position. Searches leave it out, and it is opened only with
     * the setting `takes_arrays`. */
    bool is_array;
    bool holds_only_labels; /* so a message does not name it among the formats of scans */
    /* Release 0.1.0 did not read it, so that its searches left it out. To find the same cases, a
     * search still does wherever it finds a format without this flag. */
    bool yields_in_searches;

    /* For a format of two files, else NULL: gives the header that belongs to `path`, or `path`. */
    ctpipe_status (*find_header)(ct_arena *arena, const char *path, const char **header_path,
                                 ctpipe_error *error);
    /* Whether the source is of this format. It may look at `reader->unread`, but reads nothing. */
    bool (*probe)(const ct_opening *opening);
    /* Fills in a scan from the headers. It comes with its `path`, `settings` and `warnings`, as one
     * unscaled frame whose `format` is `name`. */
    ctpipe_status (*open)(const ct_opening *opening, ct_scan *scan, ctpipe_error *error);
    /* As ct_scan_read. Voxels that lie in one block need only ct_block_read. */
    ctpipe_status (*read)(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                          ctpipe_volume *volume);
    /* As ct_scan_read_on_device. Needed only if `open` can set `device_read_bytes`. */
    bool (*read_on_device)(ct_exec *exec, ct_scan *scan, ct_view *view);
} ct_format;

/* Fails for a file of no known format, and says from its first bytes what it seems to be. */
ctpipe_status ct_format_refuse(const char *path, const uint8_t *start, size_t size,
                               bool was_gzipped, ctpipe_error *error);

#endif
