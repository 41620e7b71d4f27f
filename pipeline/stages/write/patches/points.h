/* A table of points in the world, each for one case, as LUNA16's annotations.csv is. */
#ifndef CT_PIPELINE_STAGES_WRITE_PATCHES_POINTS_H
#define CT_PIPELINE_STAGES_WRITE_PATCHES_POINTS_H

#include "core/base/warnings.h"
#include "io/file/file.h"

/* The columns that a table must have, after those of x, y and z. */
enum { CT_POINT_CASE = 3, CT_POINT_KEYS };

typedef struct ct_point {
    const char *case_name;
    double position[3];
    const char *cells; /* one for each column, each ended by a zero byte */
    size_t size;       /* of those */
    int line;
} ct_point;

typedef struct ct_points {
    const char *path;
    const char *header; /* its cells, likewise */
    size_t header_size;
    int width;
    int keys[CT_POINT_KEYS]; /* the columns of x, y, z and the case */
    ct_point *items;         /* by case, and then as in the file */
    size_t count;
} ct_points;

/* `names` are those of the four columns. Errors are CTPIPE_ERROR_USAGE, with the file and line. */
ctpipe_status ct_points_load(ct_arena *arena, const char *path,
                             const char *const names[CT_POINT_KEYS], ct_warnings *warnings,
                             ct_points *points, ctpipe_error *error);
/* The same table with one case's points alone. */
ct_points ct_points_of_case(const ct_points *points, const char *case_name);
/* Of the header and the cells, and not of the lines that they stand on. */
ctpipe_status ct_points_checksum(const ct_points *points, ct_checksum *checksum,
                                 ctpipe_error *error);

#endif
