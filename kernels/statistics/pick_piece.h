/* The work of kernels/statistics/pick.h on one piece. */
#ifndef CT_KERNELS_STATISTICS_PICK_PIECE_H
#define CT_KERNELS_STATISTICS_PICK_PIECE_H

#include "kernels/statistics/pick.h"

enum { CT_PICK_PIECE = 256 };

typedef struct ct_pick_job {
    ct_pick_test test;
    ctpipe_type label_type, source_type;
    const void *labels, *source;
    int64_t voxels, pieces;
    /* Each piece's count; then its place in the list, with the list's length after the last. */
    int64_t *places;
    int64_t *indices;
    void *values;
} ct_pick_job;

CT_SHARED int ct_count_in_piece(const ct_pick_job *job, ctpipe_type type, int64_t piece) {
    int64_t first = piece * CT_PICK_PIECE, end = CT_MIN(first + CT_PICK_PIECE, job->voxels);
    const void *labels = job->labels;
    int count = 0;
    if (job->test == CT_PICK_FOREGROUND) {
        for (int64_t i = first; i < end; i++)
            count += ct_load_key(labels, type, i) > 0;
        return count;
    }
    for (int64_t i = CT_MAX(first, 1); i < end; i++)
        count += ct_load_key(labels, type, i) != ct_load_key(labels, type, i - 1);
    return count + (piece == 0);
}

CT_SHARED void ct_list_piece(ct_pick_job job, ctpipe_type type, int64_t piece) {
    int64_t place = job.places[piece], end = job.places[piece + 1];
    /* Bounded by the piece too, since a caller's other thread could be changing the labels. */
    int64_t last = CT_MIN((piece + 1) * CT_PICK_PIECE, job.voxels);
    for (int64_t i = piece * CT_PICK_PIECE; place < end && i < last; i++) {
        int32_t label = ct_load_key(job.labels, type, i);
        if (job.test == CT_PICK_FOREGROUND ? label <= 0
                                           : i > 0 && label == ct_load_key(job.labels, type, i - 1))
            continue;
        if (job.indices)
            job.indices[place] = i;
        ct_store_key(job.values, job.source_type, place++,
                     ct_load_key(job.source, job.source_type, i));
    }
}

ctpipe_status ct_count_pieces_cuda(ct_exec *exec, const ct_pick_job *job);
ctpipe_status ct_list_pieces_cuda(ct_exec *exec, const ct_pick_job *job);

#endif
