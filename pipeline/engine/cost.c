#include "pipeline/engine/cost.h"

#include "core/base/text.h"
#include "pipeline/engine/call_state.h"

/* Measured on one core of a current server. */
static const double inflate_seconds_per_byte = 3e-9, read_seconds_per_byte = 0.4e-9,
                    map_seconds_per_voxel = 0.15e-9;

/* The record, the thumbnail and the small tables of stages. */
static const size_t overhead_bytes = 4 * CT_MIB;

typedef struct ct_volume_footprint volume_footprint;

static void raise_to(size_t *peak, size_t bytes) {
    *peak = CT_MAX(*peak, bytes + overhead_bytes);
}

static volume_footprint settled(size_t bytes) {
    return (volume_footprint){bytes, bytes, false};
}

void ct_count_reading(ct_case *item, ct_footprint *footprint) {
    size_t all = 0, beside_all = 0;
    for (int volume = 0; volume < item->volume_count; volume++) {
        size_t bytes = ct_volume_bytes(&item->start.grid, item->start_types[volume]);
        footprint->volumes[volume] = settled(bytes);
        all += bytes;
    }
    for (size_t i = 0; i < item->scan_count; i++) {
        const ct_case_scan *entry = &item->scans[i];
        const ct_scan *scan = &entry->scan;
        if (entry->grid_only || (entry->step < 0 && !entry->source.file.path))
            continue;
        double seconds = (double)ct_volume_bytes(&scan->grid, scan->type) *
                         (scan->compressed ? inflate_seconds_per_byte : read_seconds_per_byte);
        item->cost.read_seconds += seconds;
        item->cost.sparable_seconds += seconds - seconds / CT_MAX(scan->read_speedup, 1);
        if (i == 0 && scan->device_read_bytes > 0) {
            raise_to(&item->cost.device_load_bytes, scan->device_read_bytes);
            item->cost.device_read_seconds = seconds;
        }
        if (i == 0 || entry->step >= 0)
            continue;
        /* It is read and then placed; a mask is placed once more, into the labels. */
        size_t placed = CT_MAX(scan->peak_bytes, ct_volume_bytes(&item->start.grid, scan->type));
        beside_all = CT_MAX(beside_all, scan->peak_bytes + (entry->source.is_mask ? placed : 0));
    }
    raise_to(&item->cost.cpu_host_bytes, CT_MAX(item->scans[0].scan.peak_bytes, all + beside_all));
    item->cost.cuda_host_bytes = item->cost.cpu_certain_bytes = item->cost.cpu_host_bytes;
    raise_to(&item->cost.cuda_device_bytes, all);
}

static size_t planned_bytes(const ctpipe_call *call, ctpipe_role role) {
    return ct_volume_bytes(&call->after.grid, call->after.types[role]);
}

static bool may_replace(const ctpipe_call *call, ctpipe_role role) {
    const ctpipe_stage *stage = call->step->stage;
    /* A stage that only reorders voxels has nothing to do where the grid stays. */
    unsigned reorders = CTPIPE_STAGE_MOVES_VOLUMES | CTPIPE_STAGE_KEEPS_RANGE;
    if ((stage->flags & (reorders | CTPIPE_STAGE_MEASURES_GRID)) == reorders &&
        ct_grid_matches(&call->before.grid, &call->after.grid))
        return false;
    return ct_stage_replaces(stage, role) && !(call->follows && role != CTPIPE_IMAGE);
}

static size_t file_bytes(const ctpipe_call *call) {
    const ct_case *item = call->item;
    size_t bytes = 0;
    for (size_t i = 0; i < item->scan_count; i++)
        if (item->scans[i].step == call->step - call->config->steps && !item->scans[i].grid_only)
            bytes += 2 * item->scans[i].scan.peak_bytes; /* twice, to reorder it */
    return bytes;
}

/* What the call takes beside the volumes that it finds. */
static size_t made_bytes(const ctpipe_call *call) {
    size_t bytes = call->scratch_bytes + file_bytes(call);
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
        bytes += may_replace(call, role) ? planned_bytes(call, role) : 0;
    /* The masks of several channels are joined. */
    if ((call->step->stage->flags & CTPIPE_STAGE_MAKES_MASK) && call->tags_results)
        bytes += 2 * planned_bytes(call, CTPIPE_MASK);
    return bytes;
}

static void count_on_device(const ctpipe_call *call, const ct_footprint *footprint,
                            ct_case_cost *cost) {
    const ctpipe_stage *stage = call->step->stage;
    size_t held = 0, made = made_bytes(call);
    for (int volume = 0; volume < call->item->volume_count; volume++)
        held += footprint->volumes[volume].whole;
    raise_to(&cost->cuda_device_bytes, held + made + call->device_bytes);
    if (!ct_stage_runs_on_device(stage))
        raise_to(&cost->cuda_host_bytes, 2 * held + made);
    else /* a writer has buffers on the host as well */
        raise_to(&cost->cuda_host_bytes,
                 file_bytes(call) +
                     (ct_stage_writes(stage) ? CT_MIN(call->scratch_bytes, 64 * CT_MIB) : 0));
}

/* The volumes of a case in memory may be the caller's, which have to be copied. */
static bool works_in_place(const ctpipe_call *call) {
    return call->works_in_place && call->item->input;
}

static size_t pass_bytes(const ctpipe_grid *grid, const ct_slice_maker *maker, int threads) {
    return ct_deferred_bytes(grid, threads) + maker->scratch_bytes;
}

static void count_on_cpu(const ctpipe_call *call, ct_footprint *footprint, ct_case_cost *cost) {
    const ctpipe_stage *stage = call->step->stage;
    size_t held = 0;
    for (int volume = 0; volume < call->item->volume_count; volume++)
        held += footprint->volumes[volume].stored;
    if (stage->map || works_in_place(call)) {
        raise_to(&cost->cpu_host_bytes, held + call->scratch_bytes + file_bytes(call));
        return;
    }
    if (call->defers) {
        raise_to(&cost->cpu_host_bytes,
                 held + made_bytes(call) - planned_bytes(call, CTPIPE_IMAGE) +
                     pass_bytes(&call->after.grid, &call->maker, call->threads));
        return;
    }
    /* Built-in stages that leave the image as it is read it through its pending maps. Any other
     * stage may have those applied first. */
    bool may_settle = may_replace(call, CTPIPE_IMAGE) ||
                      (call->step->plugin && ct_stage_reads(stage, CTPIPE_IMAGE));
    for (int i = 0; may_settle && i < call->channel_count; i++) {
        volume_footprint *image = &footprint->volumes[ct_channel_volume(call->channels[i])];
        if (!image->has_pending_maps)
            continue;
        raise_to(&cost->cpu_host_bytes, held + image->whole);
        size_t larger = CT_MAX(image->stored, image->whole);
        held += larger - image->stored;
        image->stored = larger;
    }
    raise_to(&cost->cpu_host_bytes, held + made_bytes(call));
}

void ct_count_call(const ctpipe_call *call, ct_footprint *footprint, ct_case_cost *cost) {
    const ctpipe_stage *stage = call->step->stage;
    count_on_device(call, footprint, cost);
    count_on_cpu(call, footprint, cost);
    cost->core_seconds += ct_stage_runs_on_device(stage) ? call->core_seconds : 0;
    if (stage->map) {
        volume_footprint *image = &footprint->volumes[ct_call_volume(call, CTPIPE_IMAGE)];
        image->whole = planned_bytes(call, CTPIPE_IMAGE);
        image->has_pending_maps = true;
        cost->core_seconds += map_seconds_per_voxel * (double)ct_voxel_count(&call->after.grid);
        return;
    }
    if (works_in_place(call))
        return;
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++) {
        volume_footprint *volume = &footprint->volumes[ct_call_volume(call, role)];
        size_t input = volume->stored;
        if (may_replace(call, role))
            *volume = settled(planned_bytes(call, role));
        if (call->defers && role == CTPIPE_IMAGE)
            volume->stored = input + pass_bytes(&call->after.grid, &call->maker, call->threads);
    }
}

ctpipe_status ct_check_call_memory(const ctpipe_call *call) {
    const ct_case *item = call->item;
    ct_footprint footprint = {0};
    for (int volume = 0; volume < item->volume_count; volume++) {
        const ct_view *view = &item->volumes[volume].view;
        footprint.volumes[volume] = (volume_footprint){
            ct_volume_bytes(&view->stored.grid, view->stored.type),
            ct_volume_bytes(&view->stored.grid, view->type), view->map_count > 0};
        const ct_deferred *deferred = item->volumes[volume].deferred;
        if (deferred)
            footprint.volumes[volume].stored =
                ct_volume_bytes(&deferred->input.stored.grid, deferred->input.stored.type) +
                pass_bytes(&deferred->grid, &deferred->maker, call->threads);
    }
    ct_case_cost cost = {0};
    count_on_cpu(call, &footprint, &cost);
    if (cost.cpu_host_bytes <= item->host_limit)
        return CTPIPE_OK;
    return ct_fail(call->error, CTPIPE_ERROR_MEMORY, "needs %s of memory, and a case can have %s",
                   ct_byte_size(cost.cpu_host_bytes).text, ct_byte_size(item->host_limit).text);
}
