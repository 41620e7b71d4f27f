/* Reading a scan in any format: first its header, then its voxels. */
#ifndef CT_IO_FORMATS_SCAN_H
#define CT_IO_FORMATS_SCAN_H

#include "core/base/warnings.h"
#include "core/exec/exec.h"
#include "core/volume/view.h"
#include "io/file/file.h"

/* What to read: a file in one of the formats of table.h, or a DICOM series. */
typedef struct ct_source {
    const char *path;                     /* the file, or the series' folder */
    const struct ct_dicom_series *series; /* see io/formats/dicom/dicom.h; NULL for a file */
} ct_source;

/* All zeros are the defaults. */
typedef struct ct_read_settings {
    bool has_frame, replaces_non_finite;
    int64_t frame;
    double non_finite;
    bool as_labels;           /* an integer type; a value that is not whole is an error */
    bool keeps_non_finite;    /* for describing and comparing files, never for stages */
    bool is_from_config;      /* so that a message may advise the keys of a config's `input` */
    bool takes_arrays;        /* also a file without spacing or position, such as .npy */
    bool interpolates_uneven; /* a DICOM series with uneven steps is put on an even grid */
    /* For a file that goes with an image: that image's grid, and its series if it is one. Only
     * ct_scan_open looks at them. */
    const ctpipe_grid *image_grid;
    const struct ct_dicom_series *image_series;
    const struct ct_segments *segments; /* for labels: see io/voxels/structures.h; may be NULL */
} ct_read_settings;

/* For advice that names a key: where it goes. Someone without a config is told what takes one. */
static inline const char *ct_place_of_keys(const ct_read_settings *settings) {
    return settings->is_from_config ? "a config's input" : "a config's input for `ctpipe run`";
}

/* What to do with the true spacing of a file whose header has another. */
static inline const char *ct_spacing_advice(const ct_read_settings *settings) {
    return settings->is_from_config ? "give it in the config as input.spacing"
                                    : "save the file with that in its affine";
}

/* NIfTI's free text and extensions, for `keep_metadata`. */
typedef struct ct_metadata {
    char descrip[80], aux_file[24], db_name[18], intent_name[16];
    const void *extensions; /* as in a file of native byte order, without the 4 flag bytes */
    size_t extension_bytes;
    bool extensions_lost; /* the file has more, which are malformed or too large */
} ct_metadata;

typedef enum ct_type_rule {
    CT_TYPE_AS_STORED,
    CT_TYPE_SHIFTED, /* int16, else int32 */
    CT_TYPE_NARROWEST
} ct_type_rule;

/* Everything it points to lives in the arena of `warnings`. */
typedef struct ct_scan {
    const char *path, *format; /* format: "NIfTI-1" and so on */
    ctpipe_grid grid;
    ctpipe_type type; /* the working type; with `type_is_provisional`, the widest it can be */
    bool type_is_provisional; /* the voxels decide */
    ct_type_rule type_rule;
    const char *stored_type;
    double slope, intercept;
    int64_t frames;
    bool compressed;
    bool has_position;        /* else the grid is ct_grid_make's at 1 mm */
    bool z_fastest;           /* stored with the axes the other way round */
    int read_speedup;         /* what idle threads are expected to gain; 0 for nothing */
    bool read_in_pieces;      /* comes with the voxels: gzip/gunzip.h unpacked them */
    size_t peak_bytes;        /* the most that reading the voxels holds, the volume included */
    size_t device_read_bytes; /* the same for ct_scan_read_on_device; 0 if that cannot serve */
    ct_file_facts *files;     /* all it is made of; the checksums come with the voxels */
    size_t file_count;
    ct_metadata metadata;
    struct ct_structures *structures; /* NULL unless it names its labels */
    ct_read_settings settings;
    ct_warnings *warnings;
    const struct ct_format *descriptor;
    const void *format_state;
} ct_scan;

/* Sees every voxel once, in the final type and while it is in cache, one call at a time but from
 * any thread. */
typedef struct ct_voxel_observer {
    void (*see)(void *context, const void *voxels, ctpipe_type type, int64_t count);
    void *context;
    /* Forgets all it has seen, when the reading starts again. */
    void (*restart)(void *context);
} ct_voxel_observer;

/* Leaves nothing open. Errors name the file. */
ctpipe_status ct_scan_open(const ct_source *source, const ct_read_settings *settings,
                           ct_warnings *warnings, ct_scan *scan, ctpipe_error *error);
/* Reads real, finite values into a buffer from exec->host, which the caller gives back.
 * `observer` may be NULL. */
ctpipe_status ct_scan_read(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                           ctpipe_volume *volume);
/* The same for all frames, stacked along z. */
ctpipe_status ct_scan_read_frames(ct_exec *exec, const ct_scan *scan, ctpipe_volume *volume);

/* Has the device of `exec` inflate the file, and gives the same voxels as ct_scan_read, with their
 * range, in a buffer from exec->device. If anything is amiss, with the file or the device, it gives
 * false and no error: ct_scan_read is then to be asked. */
bool ct_scan_read_on_device(ct_exec *exec, ct_scan *scan, ct_view *view);

/* The length of the extension (".nii.gz", ".HDR", ".mha") by which a folder search takes this
 * file for a scan, or 0. The data half of a pair (".img", ".raw") is no scan. */
size_t ct_scan_extension(const char *name);
/* The same for the formats that need `takes_arrays`. */
size_t ct_array_extension(const char *name);
/* Whether a search takes this scan only where it finds no others: see ct_format. */
bool ct_scan_yields(const char *name);
/* The formats that a search takes, for a message: ct_scan_formats(" or ").text */
typedef struct ct_format_list {
    char text[128];
} ct_format_list;
ct_format_list ct_scan_formats(const char *conjunction);

#endif
