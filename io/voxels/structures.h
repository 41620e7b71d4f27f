/* Named structures: what a labels file holds, and which of them become which label.
 *
 * A format's `open` lists its structures with ct_structure_add. ct_scan_open then chooses among
 * them as `segments` says, and ct_scan_read gives one label volume. There are two kinds of format:
 *
 * - Label maps. Each of the scan's frames is a layer, and a structure is the voxels of one value in
 *   one layer. `read` gives the stored voxels as for any other file, and need know nothing more.
 * - Drawn structures, such as contours. `open` sets `are_drawn`, and `read` hands a function that
 *   draws one structure on one slice to ct_paint_structures, in painting.h. */
#ifndef CT_IO_VOXELS_STRUCTURES_H
#define CT_IO_VOXELS_STRUCTURES_H

#include "io/formats/scan.h"
#include "io/voxels/label_names.h"

#define CT_MAX_STRUCTURES 4096

/* One entry of a config's `segments`. */
typedef struct ct_segment {
    int32_t label;
    const char *const *globs;
    size_t glob_count;
} ct_segment;

typedef struct ct_segments {
    const ct_segment *entries; /* later ones win */
    size_t count;
    bool allows_missing;
} ct_segments;

typedef struct ct_structure {
    const char *name; /* UTF-8; "" if it has none */
    /* Its label without `segments`. One that is 0, or an earlier structure's, is given another. */
    int32_t number;
    int32_t layer, value; /* in a label map */
    bool has_no_volume;   /* such as a point: it is never chosen */
    const char *problem;  /* if set, choosing it fails: "it lies off every slice" */
} ct_structure;

/* A chosen structure, and the label that it is painted with. */
typedef struct ct_stroke {
    size_t structure;
    int32_t label;
} ct_stroke;

typedef struct ct_structures {
    /* From the format: */
    ct_structure *items;
    size_t count;
    bool are_drawn;
    bool layers_are_interleaved; /* the layer changes fastest in the stored voxels, not slowest */

    /* From ct_choose_structures: */
    ct_stroke *strokes; /* in the order of painting, each structure at most once */
    size_t stroke_count;
    ct_label_names names;
    const ct_scan *layers; /* the stored label maps as one volume, if they need merging */
} ct_structures;

/* Gives the scan an empty list, unless it has one. NULL if memory ran out. */
ct_structures *ct_structures_of(ct_scan *scan, ctpipe_error *error);
/* Copies the name, and refuses more than CT_MAX_STRUCTURES. */
ctpipe_status ct_structure_add(ct_scan *scan, ct_structure structure, ctpipe_error *error);
/* How a message names one of the scan's structures: "'Lung_L'". */
typedef struct ct_structure_name {
    char text[112];
} ct_structure_name;
ct_structure_name ct_structure_name_of(const ct_scan *scan, size_t structure);
/* Fails with "<path>: structure 'Lung_L': <cause>". */
ctpipe_status ct_refuse_structure(const ct_scan *scan, size_t structure, const char *cause,
                                  ctpipe_error *error);
/* For ct_scan_open: settles the strokes and names, and the scan's type and memory. */
ctpipe_status ct_choose_structures(ct_scan *scan, ctpipe_error *error);

#endif
