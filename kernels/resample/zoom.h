/* Resampling each axis by itself, onto a grid that is parallel to the input's. */
#ifndef CT_KERNELS_RESAMPLE_ZOOM_H
#define CT_KERNELS_RESAMPLE_ZOOM_H

#include "core/volume/view.h"
#include "kernels/resample/sampling.h"
#include "kernels/resample/vote.h"

/* Interpolates along y, then x, then z into the float32 `out`. `clamp` limits the result to the
 * view's range or, where an axis takes CT_NEAREST, to the range of each slice across it. */
ctpipe_status ct_zoom(ct_exec *exec, const ct_view *in, const ct_sampling axes[3], bool clamp,
                      const ctpipe_volume *out);
/* On the CPU. */
size_t ct_zoom_scratch_bytes(const ct_sampling axes[3], int threads);
/* The most that cubic takes on a device. Linear takes none. */
size_t ct_zoom_cubic_device_bytes(const ct_sampling axes[3]);
/* Keeps the type, whatever the axes' methods are. */
ctpipe_status ct_zoom_nearest(ct_exec *exec, const ct_view *in, const ct_sampling axes[3],
                              const ctpipe_volume *out);
/* For labels and masks, by CT_INDICATOR or CT_ARGMAX. An axis is linear unless it takes CT_NEAREST.
 * The view has no maps. */
ctpipe_status ct_zoom_labels(ct_exec *exec, const ct_view *labels, const ct_sampling axes[3],
                             ct_interpolation rule, const ctpipe_volume *out);

/* ct_zoom on the CPU a few slices at a time, in order, with the same bits. A pass is scratch. */
typedef struct ct_zoom_pass ct_zoom_pass;
ctpipe_status ct_zoom_begin(ct_exec *exec, const ct_view *in, const ct_sampling axes[3], bool clamp,
                            const ctpipe_grid *grid, ct_zoom_pass **pass);
ctpipe_status ct_zoom_slices(ct_exec *exec, ct_zoom_pass *pass, int64_t first, int64_t end,
                             float *out);
size_t ct_zoom_pass_bytes(const ct_sampling axes[3], int threads);
/* Threads share a pass by rows alone, so it takes enough of those to keep them busy. */
bool ct_zoom_pass_suits(const ct_sampling axes[3], int threads);
/* Along one axis, a voxel is pulled by under twice the largest difference, so it grows under five
 * times. Nothing in a zoom reaches this many times the largest input. */
#define CT_ZOOM_GAIN 128

typedef struct ct_zoom_job {
    const ct_view *in;
    const ctpipe_volume *out;
    ct_taps taps[3]; /* in host memory */
    /* The limits for each output index along `limit_axis`, where the kernels run; or NULL. */
    const float *low, *high;
    int limit_axis;
} ct_zoom_job;

typedef struct ct_brackets {
    const ct_bracket *axis[3];
} ct_brackets;

ctpipe_status ct_zoom_cpu(ct_exec *exec, const ct_zoom_job *job);
/* Copies the job and its output's grid. */
ctpipe_status ct_zoom_cpu_begin(ct_exec *exec, const ct_zoom_job *job, ct_zoom_pass **pass);
ctpipe_status ct_zoom_linear_cuda(ct_exec *exec, const ct_zoom_job *job);
ctpipe_status ct_zoom_cubic_cuda(ct_exec *exec, const ct_zoom_job *job);
ctpipe_status ct_zoom_labels_cuda(ct_exec *exec, const ctpipe_volume *in, ct_brackets brackets,
                                  ct_ballot ballot, const ctpipe_volume *out);

#endif
