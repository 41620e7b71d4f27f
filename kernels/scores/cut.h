/* Filling the voxels of a volume that lie outside another grid. */
#ifndef CT_KERNELS_SCORES_CUT_H
#define CT_KERNELS_SCORES_CUT_H

#include "kernels/resample/warp.h"

/* `out` is the first of `count` volumes that follow each other, and its type holds `fill`. */
ctpipe_status ct_cut(ct_exec *exec, const ctpipe_grid *kept, double fill, const ctpipe_volume *out,
                     int64_t count);

/* The voxels of a row from `first` to `last`; none if `first` is greater. */
typedef struct ct_stretch {
    double first, last;
} ct_stretch;

/* The part of a stretch of row (y, z) where the position that `m` gives is from `low` to `high`. */
CT_SHARED ct_stretch ct_stretch_between(ct_stretch stretch, const double m[4], int64_t y, int64_t z,
                                        double low, double high) {
    double start = m[1] * (double)y + m[2] * (double)z + m[3];
    low -= start;
    high -= start;
    if (m[0] != 0) {
        stretch.first = fmax(stretch.first, (m[0] > 0 ? low : high) / m[0]);
        stretch.last = fmin(stretch.last, (m[0] > 0 ? high : low) / m[0]);
    } else if (low > 0 || high < 0) {
        stretch.last = -1;
    }
    return stretch;
}

typedef struct ct_cut_job {
    ctpipe_volume out;
    double matrix[3][4]; /* from the output's indices to those of the grid that is kept */
    int64_t size[3];     /* of that grid */
    int32_t fill_key;
} ct_cut_job;

/* A row crosses a grid in one run, whose ends follow from the three pairs of faces. */
CT_SHARED ct_stretch ct_cut_kept(const ct_cut_job *job, int64_t y, int64_t z) {
    ct_stretch stretch = {0, (double)(job->out.grid.size[0] - 1)};
    for (int axis = 0; axis < 3; axis++)
        stretch = ct_stretch_between(stretch, job->matrix[axis], y, z, -CT_WARP_REACH,
                                     (double)(job->size[axis] - 1) + CT_WARP_REACH);
    return stretch;
}

/* Fills every `step`th voxel that is cut from a row, counting from `skip` at each of its ends. Rows
 * are numbered on through all the volumes. */
CT_SHARED void ct_cut_row(const ct_cut_job *job, int64_t row, int skip, int step) {
    const int64_t *size = job->out.grid.size;
    ct_stretch kept = ct_cut_kept(job, row % size[1], row / size[1] % size[2]);
    for (int64_t x = skip; x < size[0] && (double)x < kept.first; x += step)
        ct_store_key(job->out.voxels, job->out.type, row * size[0] + x, job->fill_key);
    for (int64_t x = size[0] - 1 - skip; x >= 0 && (double)x > kept.last; x -= step)
        ct_store_key(job->out.voxels, job->out.type, row * size[0] + x, job->fill_key);
}

ctpipe_status ct_cut_cuda(ct_exec *exec, const ct_cut_job *job, int64_t rows);

#endif
