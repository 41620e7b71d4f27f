#include "kernels/statistics/statistics.h"

#include <stdalign.h>

enum { TILE_VOXELS = 8 * CT_PARTIAL_SUMS };

/* What both kernels read: a tile's voxels, and 1 for each that counts. */
typedef struct selection {
    const ct_view *view;
    const ctpipe_volume *within;
} selection;

typedef struct selected_tile {
    alignas(64) unsigned char buffer[TILE_VOXELS * sizeof(float)];
    int32_t counts[TILE_VOXELS];
    const void *voxels;
} selected_tile;

CT_INLINE void select_tile(const selection *from, int64_t first, int count, selected_tile *tile) {
    tile->voxels = ct_view_read(from->view, first, count, tile->buffer);
    int32_t *restrict counts = tile->counts;
    if (!from->within) {
        for (int i = 0; i < count; i++)
            counts[i] = 1;
        return;
    }
    const void *marks = from->within->voxels;
    CT_BY_TYPE(from->within->type, T,
               for (int i = 0; i < count; i++) counts[i] = ct_load_key(marks, T, first + i) > 0)
}

typedef struct sum_job {
    selection from;
    double center;
    bool squared;
    ct_block_sum *sums;
} sum_job;

CT_INLINE int add_tile(const selected_tile *tile, ctpipe_type type, int count, double center,
                       bool squared, double *restrict partial) {
    int counted = 0;
    for (int row = 0; row < count; row += CT_PARTIAL_SUMS) {
        for (int i = 0; i < CT_MIN(count - row, CT_PARTIAL_SUMS); i++) {
            double term = ct_summand(ct_load_double(tile->voxels, type, row + i), center, squared);
            partial[i] += term * tile->counts[row + i];
            counted += tile->counts[row + i];
        }
    }
    return counted;
}

CT_TASK(sum_task) {
    const sum_job *job = context;
    double partial[CT_PARTIAL_SUMS] = {0};
    int counted = 0;
    selected_tile tile;
    for (int64_t first = begin; first < end; first += TILE_VOXELS) {
        int count = (int)CT_MIN(end - first, TILE_VOXELS);
        select_tile(&job->from, first, count, &tile);
        CT_BY_TYPE(job->from.view->type, T,
                   counted += job->squared ? add_tile(&tile, T, count, job->center, true, partial)
                                           : add_tile(&tile, T, count, 0, false, partial))
    }
    for (int half = CT_PARTIAL_SUMS / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            partial[i] += partial[i + half];
    job->sums[begin / CT_SUM_BLOCK] = (ct_block_sum){partial[0], counted};
}

static ctpipe_status add_up(ct_exec *exec, selection from, double center, bool squared,
                            ct_block_sum *total) {
    int64_t count = ct_voxel_count(&from.view->stored.grid);
    size_t blocks = (size_t)ct_divide_up(count, CT_SUM_BLOCK), bytes = blocks * sizeof *total;
    sum_job job = {from, center, squared, ct_host_scratch(exec, bytes)};
    ct_block_sum *made = exec->stream ? ct_scratch(exec, bytes) : job.sums;
    if (!job.sums || !made)
        return ct_failure(exec->error);
    if (exec->stream) {
        CT_TRY(CT_CUDA(
            ct_block_sums_cuda(exec, &from.view->stored, from.within, center, squared, made)));
        CT_TRY(ct_fetch(exec, job.sums, made, bytes));
    } else {
        CT_TRY(ct_parallel(exec, count, CT_SUM_BLOCK, sum_task[exec->simd], &job));
    }
    for (size_t block = 0; block < blocks; block++) {
        total->sum += job.sums[block].sum;
        total->count += job.sums[block].count;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_find_std(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                          ct_moments *moments) {
    ct_block_sum squares = {0};
    CT_TRY(add_up(exec, (selection){view, within}, moments->mean, true, &squares));
    moments->std = sqrt(squares.sum / (double)moments->count);
    return CTPIPE_OK;
}

ctpipe_status ct_find_moments(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                              ct_moments *moments) {
    ct_block_sum values = {0};
    *moments = (ct_moments){0};
    CT_TRY(add_up(exec, (selection){view, within}, 0, false, &values));
    if (values.count == 0)
        return CTPIPE_OK;
    *moments = (ct_moments){.count = (int64_t)values.count, .mean = values.sum / values.count};
    return ct_find_std(exec, view, within, moments);
}

/* Neighbours are often equal, and adding to one counter would make each wait for the last. */
enum { COPIES = 4, GRAIN_VOXELS = 64 * TILE_VOXELS };

typedef struct histogram_job {
    selection from;
    ct_bins bins;
    size_t copies, stride; /* a thread's tables, each with a last bin for what does not count */
    uint64_t *tables;
} histogram_job;

/* Returns whether any voxel fell in a bin. */
CT_INLINE bool find_bins(const selected_tile *tile, ctpipe_type type, int count, ct_bins bins,
                         uint32_t *restrict found) {
    uint32_t span = (uint32_t)bins.last_key - (uint32_t)bins.first_key;
    uint32_t spare = (uint32_t)ct_bin_count(bins), any = 0;
    for (int i = 0; i < count; i++) {
        uint32_t offset = (uint32_t)ct_load_key(tile->voxels, type, i) - (uint32_t)bins.first_key;
        uint32_t counts = (offset <= span) & (uint32_t)tile->counts[i];
        found[i] = counts ? offset >> bins.shift : spare;
        any |= counts;
    }
    return any != 0;
}

CT_TASK(histogram_task) {
    const histogram_job *job = context;
    uint64_t *tables = job->tables + (size_t)thread * job->copies * job->stride;
    size_t step = job->copies > 1 ? job->stride : 0;
    selected_tile tile;
    uint32_t found[TILE_VOXELS];
    for (int64_t first = begin; first < end; first += TILE_VOXELS) {
        int count = (int)CT_MIN(end - first, TILE_VOXELS), i = 0;
        bool any = false;
        select_tile(&job->from, first, count, &tile);
        CT_BY_TYPE(job->from.view->type, T, any = find_bins(&tile, T, count, job->bins, found))
        for (; any && i + COPIES <= count; i += COPIES)
            for (int copy = 0; copy < COPIES; copy++)
                tables[(size_t)copy * step + found[i + copy]]++;
        for (; any && i < count; i++)
            tables[found[i]]++;
    }
}

static ctpipe_status histogram_on_cpu(ct_exec *exec, selection from, ct_bins bins,
                                      uint64_t *counts) {
    size_t bin_count = (size_t)ct_bin_count(bins);
    int64_t voxels = ct_voxel_count(&from.view->stored.grid);
    histogram_job job = {from, bins, bin_count <= CT_DEVICE_BINS ? COPIES : 1, bin_count + 1, NULL};
    size_t tables = job.copies * (size_t)(voxels > GRAIN_VOXELS ? ct_threads(exec) : 1);
    if (!(job.tables = ct_scratch(exec, tables * job.stride * sizeof *counts)))
        return ct_failure(exec->error);
    CT_TRY(ct_fill(exec, job.tables, 0, tables * job.stride * sizeof *counts));
    CT_TRY(ct_parallel(exec, voxels, GRAIN_VOXELS, histogram_task[exec->simd], &job));
    memset(counts, 0, bin_count * sizeof *counts);
    for (size_t table = 0; table < tables; table++)
        for (size_t bin = 0; bin < bin_count; bin++)
            counts[bin] += job.tables[table * job.stride + bin];
    return CTPIPE_OK;
}

static ctpipe_status histogram_on_device(ct_exec *exec, selection from, ct_bins bins,
                                         uint64_t *counts) {
    size_t bytes = (size_t)ct_bin_count(bins) * sizeof *counts;
    uint64_t *on_device = ct_scratch(exec, bytes);
    if (!on_device)
        return ct_failure(exec->error);
    CT_TRY(ct_fill(exec, on_device, 0, bytes));
    CT_TRY(CT_CUDA(ct_histogram_cuda(exec, &from.view->stored, from.within, bins, on_device)));
    return ct_fetch(exec, counts, on_device, bytes);
}

ctpipe_status ct_histogram(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                           ct_bins bins, uint64_t *counts) {
    const struct ct_scratch_entry *mark = exec->scratch;
    selection from = {view, within};
    ctpipe_status status = exec->stream ? histogram_on_device(exec, from, bins, counts)
                                        : histogram_on_cpu(exec, from, bins, counts);
    ct_scratch_release(exec, mark);
    return status;
}
