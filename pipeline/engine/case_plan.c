/* Planning a case from its headers: each step's layout and files, and the memory and time it all
 * will take. */
#include "core/base/text.h"
#include "pipeline/engine/step.h"

/* Measured on one core of a current server. */
static const double inflate_seconds_per_byte = 3e-9, read_seconds_per_byte = 0.4e-9,
                    map_seconds_per_voxel = 0.15e-9;

/* The record, the thumbnail and the small tables of stages. */
static const size_t overhead_bytes = 4 * CT_MIB;

typedef struct memory_plan {
    size_t stored_image; /* on the CPU, below the pending maps */
    bool has_pending_maps;
} memory_plan;

static size_t role_bytes(const ctpipe_layout *layout, ctpipe_role role) {
    return ct_volume_bytes(&layout->grid, layout->types[role]);
}

static size_t layout_bytes(const ctpipe_layout *layout) {
    return role_bytes(layout, CTPIPE_IMAGE) + role_bytes(layout, CTPIPE_LABELS) +
           role_bytes(layout, CTPIPE_MASK);
}

static bool moves_voxels(const ctpipe_call *call) {
    const ctpipe_grid *before = &call->before.grid, *after = &call->after.grid;
    return (call->step->stage->flags & CTPIPE_STAGE_MEASURES_GRID) ||
           !ct_grid_matches(before, after);
}

/* A descriptor does not say which volumes its stage replaces, so this errs toward more. */
static bool may_replace(const ctpipe_call *call, ctpipe_role role) {
    const ctpipe_stage *stage = call->step->stage;
    if (stage->map)
        return role == CTPIPE_IMAGE;
    if (call->step->plugin || moves_voxels(call))
        return true;
    if (ct_stage_writes(stage) || (stage->flags & CTPIPE_STAGE_KEEPS_RANGE))
        return false;
    if (stage->flags & CTPIPE_STAGE_MAKES_MASK)
        return role == CTPIPE_MASK;
    return !(stage->flags & CTPIPE_STAGE_ONLY_LABELS) || role == CTPIPE_LABELS;
}

static size_t file_bytes(const ctpipe_call *call) {
    const ct_case *item = call->item;
    size_t bytes = 0;
    for (size_t i = 0; i < item->scan_count; i++)
        if (item->scans[i].step == call->step - call->config->steps && !item->scans[i].grid_only)
            bytes += 2 * item->scans[i].scan.peak_bytes; /* twice, to reorder it */
    return bytes;
}

static void raise_to(size_t *peak, size_t bytes) {
    *peak = CT_MAX(*peak, bytes + overhead_bytes);
}

static void count_step(const ctpipe_call *call, memory_plan *memory, ct_case_cost *cost) {
    const ctpipe_stage *stage = call->step->stage;
    size_t files = file_bytes(call), held = layout_bytes(&call->before);
    size_t made = call->scratch_bytes + files;
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
        made += may_replace(call, role) ? role_bytes(&call->after, role) : 0;

    raise_to(&cost->cuda_device_bytes, held + made + call->device_bytes);
    if (!ct_stage_runs_on_device(stage))
        raise_to(&cost->cuda_host_bytes, 2 * held + made);
    else /* a writer has buffers on the host as well */
        raise_to(&cost->cuda_host_bytes,
                 files + (ct_stage_writes(stage) ? CT_MIN(call->scratch_bytes, 64 * CT_MIB) : 0));

    size_t image = role_bytes(&call->before, CTPIPE_IMAGE), others = held - image;
    if (stage->map) {
        memory->has_pending_maps = true;
        raise_to(&cost->cpu_host_bytes,
                 memory->stored_image + others + call->scratch_bytes + files);
        cost->core_seconds += map_seconds_per_voxel * (double)ct_voxel_count(&call->after.grid);
    } else if (may_replace(call, CTPIPE_IMAGE)) {
        /* The stage may have the maps applied first. */
        size_t settling = memory->has_pending_maps ? memory->stored_image + image : 0;
        size_t running = CT_MAX(memory->stored_image, image) + made;
        raise_to(&cost->cpu_host_bytes, others + CT_MAX(settling, running));
        *memory = (memory_plan){role_bytes(&call->after, CTPIPE_IMAGE), false};
    } else {
        raise_to(&cost->cpu_host_bytes, memory->stored_image + others + made);
    }
    cost->core_seconds += ct_stage_runs_on_device(stage) ? call->core_seconds : 0;
}

ctpipe_status ct_step_check_memory(const ctpipe_call *call) {
    const ct_view *image = &call->item->volumes[CTPIPE_IMAGE].view;
    memory_plan memory = {ct_volume_bytes(&image->stored.grid, image->stored.type),
                          image->map_count > 0};
    ct_case_cost cost = {0};
    count_step(call, &memory, &cost);
    if (cost.cpu_host_bytes <= call->item->host_limit)
        return CTPIPE_OK;
    return ct_fail(call->error, CTPIPE_ERROR_MEMORY, "needs %s of memory, and a case can have %s",
                   ct_byte_size(cost.cpu_host_bytes).text,
                   ct_byte_size(call->item->host_limit).text);
}

static void count_reading(ct_case *item, const ctpipe_layout *start) {
    size_t largest_labels = 0;
    for (size_t i = 0; i < item->scan_count; i++) {
        const ct_case_scan *entry = &item->scans[i];
        if (entry->grid_only)
            continue;
        double seconds =
            (double)ct_volume_bytes(&entry->scan.grid, entry->scan.type) *
            (entry->scan.compressed ? inflate_seconds_per_byte : read_seconds_per_byte);
        item->cost.read_seconds += seconds;
        item->cost.sparable_seconds += seconds - seconds / CT_MAX(entry->scan.read_speedup, 1);
        if (i == 0 && item->input && entry->scan.device_read_bytes > 0) {
            raise_to(&item->cost.device_load_bytes, entry->scan.device_read_bytes);
            item->cost.device_read_seconds = seconds;
        }
        if (i > 0 && entry->step < 0)
            largest_labels = CT_MAX(largest_labels, entry->scan.peak_bytes);
    }
    bool merges_masks = item->input && item->input->labels_are_masks;
    size_t labels_peak = layout_bytes(start) + (merges_masks ? 2 : 1) * largest_labels;
    size_t image_peak = item->input ? item->scans[0].scan.peak_bytes : 0;
    raise_to(&item->cost.cpu_host_bytes, CT_MAX(image_peak, labels_peak));
    item->cost.cuda_host_bytes = item->cost.cpu_certain_bytes = item->cost.cpu_host_bytes;
    raise_to(&item->cost.cuda_device_bytes, layout_bytes(start));
}

static ctpipe_status announce_plain_paths(ctpipe_call *call) {
    for (const ctpipe_parameter *row = call->step->stage->parameters; row && row->name; row++) {
        const ctpipe_value *value = ctpipe_call_parameter(call, row->name);
        if (row->kind != CTPIPE_PARAMETER_OUTPUT_PATH || row->choices || !value)
            continue;
        const char *path = ct_call_output_path(call, value->text, NULL);
        CT_TRY(path ? ct_call_announce(call, path) : ct_failure(call->error));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_case_plan(ct_case *item, const ctpipe_layout *start, int threads,
                           ctpipe_error *error) {
    ct_step_report last = {.layout = *start,
                           .type_is_provisional =
                               item->input && item->scans[0].scan.type_is_provisional};
    memory_plan memory = {role_bytes(start, CTPIPE_IMAGE), false};
    count_reading(item, start);
    for (size_t index = 0; index < item->config->step_count; index++) {
        const ctpipe_stage *stage = item->config->steps[index].stage;
        ct_step_report *report = &item->steps[index];
        report->grid_is_provisional =
            last.grid_is_provisional || (stage->flags & CTPIPE_STAGE_MEASURES_GRID);
        report->type_is_provisional = last.type_is_provisional;
        report->layout = last.layout;
        if (!item->input && (stage->flags & CTPIPE_STAGE_ONLY_WRITES))
            continue;
        ctpipe_call call;
        if (ct_step_plan(&call, item, index, &last.layout, threads, error) != CTPIPE_OK ||
            (item->input && announce_plain_paths(&call) != CTPIPE_OK))
            return ct_step_blame(&call);
        /* Built-in stages say so themselves. */
        if (call.step->plugin && call.after.types[CTPIPE_IMAGE] != last.layout.types[CTPIPE_IMAGE])
            report->type_is_provisional = false;
        report->layout = call.after;
        count_step(&call, &memory, &item->cost);
        if (!last.grid_is_provisional)
            item->cost.cpu_certain_bytes = item->cost.cpu_host_bytes;
        last = *report;
    }
    return CTPIPE_OK;
}
