/* What a run would do, from headers alone. */
#include "core/base/text.h"
#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "pipeline/batch/resume.h"
#include "pipeline/batch/selection.h"

enum { MOST_FILES_SHOWN = 6 };

static void add_line(ct_text *text, const char *before, const char *users_text, const char *after) {
    ct_text_add(text, before);
    ct_text_add_printable(text, users_text);
    ct_text_printf(text, "%s\n", after);
}

static void add_row(ct_text *text, const ct_case *item, const char *name,
                    const ct_step_report *step) {
    const ctpipe_layout *layout = &step->layout;
    bool grid_is_provisional = step->grid_is_provisional,
         type_is_provisional = step->type_is_provisional;
    ct_text_printf(text, "  %-12s %s%s, %s%s", name, grid_is_provisional ? "at most " : "",
                   ct_grid_describe(&layout->grid).text, ct_type_name(layout->types[CTPIPE_IMAGE]),
                   type_is_provisional ? " or narrower" : "");
    for (int volume = CTPIPE_ROLE_COUNT; volume < item->volume_count; volume++)
        ct_text_printf(text, ", %s %s", ct_case_volume_name(item, volume),
                       ct_type_name(step->types[volume]));
    for (ctpipe_role role = CTPIPE_LABELS; role < CTPIPE_ROLE_COUNT; role++)
        if (layout->types[role] != CTPIPE_ABSENT)
            ct_text_printf(text, ", with %s", ct_role_name(role));
    ct_text_add(text,
                grid_is_provisional || type_is_provisional ? " (depends on the voxels)\n" : "\n");
}

static void add_files(ct_text *text, const ct_step_report *step) {
    size_t count = step->planned_file_count;
    size_t leading = count > MOST_FILES_SHOWN ? 2 : count;
    for (size_t i = 0; i < leading; i++)
        add_line(text, "    writes ", step->planned_files[i], "");
    if (leading == count)
        return;
    ct_text_printf(text, "    writes %zu more\n", count - leading - 1);
    add_line(text, "    writes ", step->planned_files[count - 1], "");
}

static void add_plan(ct_text *text, const ct_case *item) {
    const ct_scan *image = &item->scans[0].scan;
    ct_step_report start = {{image->grid, {image->type}},
                            item->start_types,
                            .type_is_provisional = image->type_is_provisional};
    add_row(text, item, "input", &start);
    for (size_t i = 0; i < item->scan_count; i++) {
        ct_text_printf(text, "    reads %s ", item->scans[i].role);
        add_line(text, "", item->scans[i].scan.path,
                 item->scans[i].alignment.is_interpolated ? ", resampled onto the image's grid"
                                                          : "");
    }
    for (size_t i = 0; i < item->config->step_count; i++) {
        const ct_step_report *step = &item->steps[i];
        add_row(text, item, item->config->steps[i].stage->name, step);
        add_files(text, step);
    }
    ct_text_printf(text, "  memory       %s on the CPU, or %s and %s on a GPU\n",
                   ct_byte_size(item->cost.cpu_host_bytes).text,
                   ct_byte_size(item->cost.cuda_host_bytes).text,
                   ct_byte_size(item->cost.cuda_device_bytes).text);
}

static void describe_case(ctpipe_pipeline *pipeline, const ct_case_input *input, int threads,
                          ctpipe_totals *totals, ct_text *text) {
    if (input->skip_reason) {
        ct_text_add_printable(text, input->name);
        add_line(text, ": skipped: ", input->skip_reason, "");
        totals->skipped++;
        return;
    }
    ct_case item;
    ctpipe_error error;
    ctpipe_status status = ct_case_open(&item, &pipeline->config, input, threads, &error);
    ct_context_emit_warnings(pipeline->context, input->name, &item.warnings);
    if (status == CTPIPE_OK) {
        bool is_current =
            !pipeline->context->options.force && ct_looks_current(&item, pipeline->config.output);
        add_line(text, "", input->name, is_current ? ": looks up to date" : "");
        add_plan(text, &item);
        ++*(is_current ? &totals->skipped : &totals->done);
    } else {
        add_line(text, "", input->name, ": would fail");
        totals->failed++;
        ct_context_emit(pipeline->context,
                        &(ctpipe_event){.kind = CTPIPE_EVENT_FAILED,
                                        .name = input->name,
                                        .code = ct_cause_code(ct_cause_of(&error)),
                                        .message = error.message});
    }
    ct_case_close(&item);
}

ctpipe_status ctpipe_pipeline_dry_run(ctpipe_pipeline *pipeline, ctpipe_totals *totals, char **text,
                                      ctpipe_error *error) {
    *totals = (ctpipe_totals){0};
    *text = NULL;
    ct_exec exec;
    CT_TRY(ct_context_exec(pipeline->context, &exec, error));
    ct_case_list list;
    ct_text description = {0};
    ctpipe_status status = ct_select_cases(pipeline, &exec, &list);
    for (size_t i = 0; status == CTPIPE_OK && i < list.count; i++) {
        describe_case(pipeline, &list.cases[i], ct_threads(&exec), totals, &description);
        status = ct_poll(&exec);
    }
    if (status == CTPIPE_OK)
        status = ct_text_finish(&description, text, error);
    ct_text_free(&description);
    ct_case_list_free(&list);
    return status;
}
