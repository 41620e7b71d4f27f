/* The start and end of a case: its headers, or its borrowed volumes. */
#include "kernels/statistics/range.h"
#include "pipeline/engine/held.h"
#include "pipeline/engine/step.h"

static ctpipe_status begin(ct_case *item, const ct_config *config, const ct_case_input *input,
                           ctpipe_error *error) {
    *item = (ct_case){.config = config, .input = input, .warnings = {.arena = &item->arena}};
    item->steps = ct_arena_alloc(&item->arena, config->step_count, sizeof *item->steps, error);
    return item->steps ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static ctpipe_status add_scan(ct_case *item, ct_case_scan entry, const ct_source *source,
                              ct_read_settings settings, ctpipe_error *error) {
    ct_case_scan *scans =
        ct_arena_grow(&item->arena, item->scans, item->scan_count, sizeof *scans, error);
    if (!scans)
        return CTPIPE_ERROR_MEMORY;
    item->scans = scans;
    /* `frame` picks from the image; a file that goes with it may well be 3D. */
    ct_read_settings whole = settings;
    whole.has_frame = false;
    bool tries_whole = settings.has_frame && item->scan_count > 0;
    ctpipe_status status =
        ct_scan_open(source, tries_whole ? &whole : &settings, &item->warnings, &entry.scan, error);
    if (tries_whole && status == CTPIPE_ERROR_INPUT)
        status = ct_scan_open(source, &settings, &item->warnings, &entry.scan, error);
    if (status == CTPIPE_OK)
        scans[item->scan_count++] = entry;
    return status;
}

static ctpipe_status open_labels(ct_case *item, ctpipe_layout *layout, ctpipe_error *error) {
    const ct_case_input *input = item->input;
    ct_read_settings settings = item->config->input.read;
    settings.as_labels = true;
    settings.replaces_non_finite = false;
    double lowest = 0, highest = 0;
    for (size_t i = 0; i < input->label_count; i++) {
        CT_TRY(add_scan(item, (ct_case_scan){.role = "labels", .step = -1},
                        &(ct_source){.path = input->labels[i].path}, settings, error));
        const ct_scan *scan = &item->scans[item->scan_count - 1].scan;
        ct_axes axes;
        if (!ct_grid_axes_onto(&scan->grid, &layout->grid, &axes))
            return ct_fail_other_grid(error, scan, "labels", &layout->grid);
        lowest = fmin(lowest, input->labels[i].value);
        highest = fmax(highest, input->labels[i].value);
        layout->types[CTPIPE_LABELS] =
            input->labels_are_masks ? ct_narrowest_type(lowest, highest) : scan->type;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_fail_other_grid(ctpipe_error *error, const ct_scan *scan, const char *what,
                                 const ctpipe_grid *grid) {
    const char *detail =
        ct_grid_same_size(&scan->grid, grid) ? ", and their corners are over 0.01 voxel apart" : "";
    return ct_fail(error, CTPIPE_ERROR_INPUT,
                   "%s: the grid of the %s (%s) is not the image's (%s)%s", scan->path, what,
                   ct_grid_describe(&scan->grid).text, ct_grid_describe(grid).text, detail);
}

static ctpipe_status open_step_files(ct_case *item, size_t index, ctpipe_error *error) {
    const ct_config *config = item->config;
    const ct_step *step = &config->steps[index];
    for (const ctpipe_parameter *row = step->stage->parameters; row && row->name; row++) {
        const ctpipe_value *value = ct_value_member(step->parameters, row->name);
        if (row->kind != CTPIPE_PARAMETER_VOLUME_FILE || !value)
            continue;
        const char *path =
            ct_template_input_path(&item->arena, config->folder, value->text,
                                   item->input ? item->input->bindings : NULL, error);
        if (!path)
            return ct_failure(error);
        ct_case_scan entry = {
            .role = row->name, .step = (int)index, .grid_only = row->flags & CTPIPE_FLAG_GRID_ONLY};
        CT_TRY(add_scan(item, entry, &(ct_source){.path = path}, config->input.read, error));
    }
    return CTPIPE_OK;
}

static ctpipe_status open_steps(ct_case *item, const ctpipe_layout *layout, int threads,
                                ctpipe_error *error) {
    item->start = *layout;
    for (size_t index = 0; index < item->config->step_count; index++)
        CT_TRY(open_step_files(item, index, error));
    return ct_case_plan(item, layout, threads, error);
}

ctpipe_status ct_case_open(ct_case *item, const ct_config *config, const ct_case_input *input,
                           int threads, ctpipe_error *error) {
    CT_TRY(begin(item, config, input, error));
    CT_TRY(add_scan(item, (ct_case_scan){.role = "image", .step = -1}, &input->image,
                    config->input.read, error));
    ctpipe_layout layout = {item->scans[0].scan.grid, {item->scans[0].scan.type}};
    CT_TRY(open_labels(item, &layout, error));
    /* A manifest may give labels to some of its rows only. */
    if (ct_config_check_roles(config, input->label_count > 0, error) != CTPIPE_OK)
        return ct_fail(error, CTPIPE_ERROR_INPUT, "%s: has no labels (%s)", input->image.path,
                       error->message);
    return open_steps(item, &layout, threads, error);
}

static ctpipe_status borrow(ct_case *item, ct_exec *exec, ctpipe_role role,
                            const ctpipe_volume *volume) {
    const char *name = ct_role_name(role);
    bool has_type = role == CTPIPE_IMAGE
                        ? volume->type >= CTPIPE_UINT8 && volume->type <= CTPIPE_RGBA32
                        : ct_type_is_integer(volume->type);
    if (!has_type || !volume->voxels)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT, "%s: %s", name,
                       has_type ? "there are no voxels" : "this volume cannot have that type");
    if (ct_grid_check(&volume->grid, CTPIPE_ERROR_INPUT, exec->error) != CTPIPE_OK)
        return ct_blame(exec->error, "%s", name);
    ct_view *view = &item->volumes[role].view;
    *view = ct_view_of(volume);
    ct_exec host = ct_exec_on_host(exec);
    CT_TRY(ct_find_range(&host, view));
    if (!isfinite(view->min) || !isfinite(view->max))
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT, "%s: holds NaN or infinity", name);
    return CTPIPE_OK;
}

ctpipe_status ct_case_borrow(ct_case *item, const ct_config *config, const ctpipe_volume *image,
                             const ctpipe_volume *labels, ct_exec *exec) {
    CT_TRY(begin(item, config, NULL, exec->error));
    CT_TRY(ct_config_check_roles_unwritten(config, labels != NULL, exec->error));
    CT_TRY(borrow(item, exec, CTPIPE_IMAGE, image));
    ctpipe_layout layout = {image->grid, {image->type}};
    if (labels) {
        CT_TRY(borrow(item, exec, CTPIPE_LABELS, labels));
        if (!ct_grid_matches(&labels->grid, &image->grid))
            return ct_fail_other_grid(exec->error,
                                      &(ct_scan){.path = "labels", .grid = labels->grid}, "labels",
                                      &image->grid);
        item->volumes[CTPIPE_LABELS].view.stored.grid = image->grid;
        layout.types[CTPIPE_LABELS] = labels->type;
    }
    CT_TRY(ct_case_inspect(item, exec));
    return open_steps(item, &layout, ct_threads(exec), exec->error);
}

void ct_case_release(ct_case *item) {
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
        ct_held_release(&item->volumes[role]);
}

void ct_case_close(ct_case *item) {
    ct_case_release(item);
    ct_arena_free(&item->arena);
}
