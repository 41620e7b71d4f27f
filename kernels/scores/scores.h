/* From a network's scores, one volume for each class, to labels on another grid.
 *
 * The result is defined the slow way: interpolate every class at a voxel, round, and choose.
 * It is found in two passes over slabs of the scores, and no class is ever resampled whole.
 *
 * The first pass reads each score once. For each voxel it notes the leader, which is the class
 * that would be chosen there, and a bound: the highest score of all the other classes.
 *
 * The second pass visits the output. Interpolation is an average, so a class that clearly leads at
 * all eight corners of a cell leads inside it too, and that settles most voxels. Where organs meet,
 * only the corners' leaders are interpolated, along with the bound. If the best of them beats the
 * bound, no other class can win. For the few voxels that are left, every class is interpolated:
 * first in float, and by the definition only where that is too close to call. */
#ifndef CT_KERNELS_SCORES_SCORES_H
#define CT_KERNELS_SCORES_SCORES_H

#include "kernels/scores/array.h"

#define CT_MAX_CLASSES 65535
/* The notes of one slab. On the CPU they are to stay in the last cache, and a GPU wants few
 * launches. */
#define CT_HOST_NOTE_BYTES (16 * CT_MIB)
#define CT_DEVICE_NOTE_BYTES (128 * CT_MIB)

typedef enum ct_choice {
    CT_CHOOSE_HIGHEST,    /* the class with the highest score; the lowest on a tie */
    CT_CHOOSE_LAST_ABOVE, /* 1 + the last class whose score is above a threshold, else 0 */
    CT_CHOOSE_NONE        /* every class is written, as float32 */
} ct_choice;

/* Scores that are not in memory as a whole. They come in boxes that overlap by a voxel. */
typedef struct ct_score_feed {
    int64_t most_voxels; /* in a box, unless four rows are more */
    /* Gives all classes of a box, good until the next call. */
    ctpipe_status (*fetch)(void *context, const int64_t first[3], const int64_t size[3],
                           ct_array *part);
    void *context;
} ct_score_feed;

typedef struct ct_score_settings {
    ct_choice choice;
    float above;
    bool round_to_float16; /* interpolated scores; otherwise they are rounded to float32 */
    int nearest_axis;      /* of the scores, or -1 */
    /* In host memory, the key (see ct_load_key) to write for each choice from 0 to `classes`. */
    const int32_t *keys;
    /* Or NULL. With it, the array has no `values`, and its strides only tell the storage order. */
    const ct_score_feed *feed;
} ct_score_settings;

/* `scores` lie on `grid`. Voxels of `out` that are outside it are left to ct_cut. With
 * CT_CHOOSE_NONE, `out` is the first of a volume for each class. A score that is not finite is
 * CTPIPE_ERROR_INPUT. */
ctpipe_status ct_resample_scores(ct_exec *exec, const ct_array *scores, const ctpipe_grid *grid,
                                 const ct_score_settings *settings, const ctpipe_volume *out);

/* Resamples a label map by the vote of each cell, likewise. `out` has its type. */
ctpipe_status ct_resample_by_vote(ct_exec *exec, const ctpipe_volume *labels, int nearest_axis,
                                  const ctpipe_volume *out);

#endif
