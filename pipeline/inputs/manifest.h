/* A CSV file that lists the cases, as people and spreadsheets write it. */
#ifndef CT_PIPELINE_INPUTS_MANIFEST_H
#define CT_PIPELINE_INPUTS_MANIFEST_H

#include "core/base/warnings.h"

/* The cells as they stand, less quotes and the spaces around them. A name has _ for each
 * control character. */
typedef struct ct_manifest_row {
    const char *image;
    const char *name, *labels; /* NULL for an empty cell or a missing column */
    const char **channels;     /* one for each of the manifest's, likewise */
    const char *series, *labels_series, **channel_series; /* UIDs or numbers, likewise */
    double spacing[3];                                    /* 0 likewise */
    int32_t acquisition;                                  /* 0 likewise */
    const char *cells; /* all of them, each ending in a zero byte */
    int cell_count, line;
} ct_manifest_row;

typedef struct ct_manifest {
    const char *path, *folder;
    const char **channels; /* the NAME of each column channel:NAME */
    int channel_count;
    ct_manifest_row header; /* has only its cells */
    ct_manifest_row *rows;
    size_t row_count;
} ct_manifest;

/* Errors are CTPIPE_ERROR_USAGE: "path:line: cause". */
ctpipe_status ct_manifest_load(ct_arena *arena, const char *path, ct_warnings *warnings,
                               ct_manifest *manifest, ctpipe_error *error);
/* The index of the column of that name, or -1. */
int ct_manifest_column(const ct_manifest *manifest, const char *name);
/* "" if the row is too short for it. */
const char *ct_manifest_cell(const ct_manifest_row *row, int column);
/* The file that a cell names, in a manifest that lies in `folder`. */
char *ct_manifest_path(ct_arena *arena, const char *folder, const char *cell_text,
                       ctpipe_error *error);

#endif
