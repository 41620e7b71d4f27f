#include "pipeline/engine/held.h"

#include "kernels/resample/permute.h"
#include "kernels/statistics/range.h"

ctpipe_status ct_held_new(ct_exec *exec, const ctpipe_grid *grid, ctpipe_type type,
                          ct_held_volume *held) {
    ct_allocator *owner = ct_exec_allocator(exec);
    void *voxels = owner->take(owner, ct_volume_bytes(grid, type), exec->error);
    if (!voxels)
        return ct_failure(exec->error);
    *held = (ct_held_volume){ct_view_of(&(ctpipe_volume){*grid, type, voxels}), owner,
                             .stream = exec->stream};
    return CTPIPE_OK;
}

void ct_held_release(ct_held_volume *held) {
    if (held->owner)
        held->owner->give(held->owner, held->deferred ? held->deferred->input.stored.voxels
                                                      : held->view.stored.voxels);
    *held = (ct_held_volume){0};
}

void ct_held_replace(ct_held_volume *held, ct_held_volume *next) {
    ct_held_release(held);
    *held = *next;
    *next = (ct_held_volume){0};
}

/* Swaps in a copy of the same values if it was made well, and otherwise drops it. */
static ctpipe_status adopt_copy(ct_held_volume *held, ct_held_volume *copy, ctpipe_status status) {
    copy->view.min = held->view.min;
    copy->view.max = held->view.max;
    if (status == CTPIPE_OK)
        ct_held_replace(held, copy);
    ct_held_release(copy);
    return status;
}

typedef struct range_watch {
    ct_simd simd;
    ct_key_range range;
} range_watch;

static void watch_range(void *context, const void *voxels, ctpipe_type type, int64_t count) {
    range_watch *watch = context;
    if (!ct_type_is_colour(type))
        ct_range_add(watch->simd, voxels, type, count, &watch->range);
}

static void forget_range(void *context) {
    range_watch *watch = context;
    watch->range = CT_EMPTY_RANGE;
}

static ctpipe_status read_on_host(ct_exec *host, ct_scan *scan, ct_held_volume *held) {
    range_watch watch = {host->simd, CT_EMPTY_RANGE};
    ctpipe_volume volume;
    ct_voxel_observer observer = {watch_range, &watch, forget_range};
    CT_TRY(ct_scan_read(host, scan, &observer, &volume));
    *held = (ct_held_volume){.view = ct_view_of(&volume), .owner = host->host};
    if (!ct_type_is_colour(volume.type)) {
        held->view.min = ct_key_value(watch.range.min, volume.type);
        held->view.max = ct_key_value(watch.range.max, volume.type);
    }
    return CTPIPE_OK;
}

ctpipe_status ct_held_read(ct_exec *exec, ct_scan *scan, ct_held_volume *held) {
    ct_exec host = ct_exec_on_host(exec);
    /* Reading is mostly inflating, which is scalar. */
    if (ct_avx512_slows_clock())
        host.simd = CT_MIN(host.simd, CT_SIMD_AVX2);
    ctpipe_status status = read_on_host(&host, scan, held);
    ct_scratch_release(&host, NULL);
    return status;
}

ctpipe_status ct_held_permute(ct_exec *exec, const ct_axes *axes, const ctpipe_grid *grid,
                              ct_held_volume *held) {
    if (ct_axes_are_identity(axes)) {
        held->view.stored.grid = *grid;
        return CTPIPE_OK;
    }
    ct_held_volume ordered;
    CT_TRY(ct_held_new(exec, grid, held->view.type, &ordered));
    return adopt_copy(held, &ordered,
                      ct_permute(exec, &held->view.stored, axes, &ordered.view.stored));
}

typedef struct settle_job {
    const ct_view *view;
    char *out;
} settle_job;

static void settle_task(void *context, int64_t begin, int64_t end, int thread) {
    const settle_job *job = context;
    ct_view_read(job->view, begin, end - begin,
                 job->out + (size_t)begin * ct_type_size(job->view->type));
}

ctpipe_status ct_apply_maps(ct_exec *exec, const ct_view *view, void *out) {
    return ct_parallel(exec, ct_voxel_count(&view->stored.grid), 1 << 19, settle_task,
                       &(settle_job){view, out});
}

static ctpipe_status make_whole(ct_exec *exec, ct_held_volume *held) {
    if (!held->deferred)
        return CTPIPE_OK;
    ct_exec host = ct_exec_on_host(exec);
    ct_held_volume whole;
    CT_TRY(ct_held_new(&host, &held->view.stored.grid, CTPIPE_FLOAT32, &whole));
    void *voxels = whole.view.stored.voxels;
    ctpipe_status status = ct_deferred_make_whole(&host, held->deferred, voxels);
    if (status == CTPIPE_OK)
        ct_deferred_range(held->deferred, &held->view);
    whole.view = held->view;
    whole.view.stored.voxels = voxels;
    return adopt_copy(held, &whole, status);
}

ctpipe_status ct_held_settle(ct_exec *exec, ct_held_volume *held) {
    CT_TRY(make_whole(exec, held));
    if (held->view.map_count == 0)
        return CTPIPE_OK;
    const ctpipe_grid *grid = &held->view.stored.grid;
    ct_exec host = ct_exec_on_host(exec);
    ct_held_volume settled;
    CT_TRY(ct_held_new(&host, grid, held->view.type, &settled));
    return adopt_copy(held, &settled,
                      ct_apply_maps(&host, &held->view, settled.view.stored.voxels));
}

ctpipe_status ct_held_bring(ct_exec *exec, ct_held_volume *held) {
    CT_TRY(make_whole(exec, held));
    if (held->stream == exec->stream)
        return CTPIPE_OK;
    CT_TRY(ct_held_settle(exec, held));
    const ctpipe_volume *from = &held->view.stored;
    ct_held_volume moved;
    CT_TRY(ct_held_new(exec, &from->grid, from->type, &moved));
    void *to = moved.view.stored.voxels;
    size_t bytes = ct_volume_bytes(&from->grid, from->type);
    return adopt_copy(held, &moved,
                      exec->stream
                          ? ct_stream_upload(exec->stream, to, from->voxels, bytes, exec->error)
                          : ct_stream_download(held->stream, to, from->voxels, bytes, exec->error));
}
