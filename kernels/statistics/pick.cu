/* A thread takes a whole piece, as on the CPU. Sending the list to the host takes longer. */
#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/statistics/pick_piece.h"
}

ctpipe_status ct_count_pieces_cuda(ct_exec *exec, const ct_pick_job *given) {
    ct_pick_job job = *given;
    return ct_launch_flat(exec, job.pieces, [=] __device__(int64_t piece) {
        job.places[piece] = ct_count_in_piece(&job, job.label_type, piece);
    });
}

ctpipe_status ct_list_pieces_cuda(ct_exec *exec, const ct_pick_job *given) {
    ct_pick_job job = *given;
    return ct_launch_flat(exec, job.pieces, [=] __device__(int64_t piece) {
        ct_list_piece(job, job.label_type, piece);
    });
}
