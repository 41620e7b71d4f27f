/* From a case to its record. */
#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "io/file/path.h"
#include "io/voxels/structures.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/results/json.h"
#include "pipeline/results/record/private.h"

#include <math.h>
#include <string.h>

/* Frees `value`. */
static const char *text_of(ct_case *item, json_t *value, ctpipe_error *error) {
    const char *text = ct_json_text(&item->arena, value, error);
    json_decref(value);
    return text;
}

static json_t *captures_object(const ct_binding *bindings) {
    json_t *captures = json_object();
    for (const ct_binding *binding = bindings; binding; binding = binding->next)
        if (strcmp(binding->name, "case") != 0)
            captures = ct_json_put(captures, binding->name, ct_json_string(binding->value));
    return captures;
}

static json_t *label_values(const ct_case_input *input) {
    json_t *values = json_array();
    for (size_t i = 0; i < input->label_count; i++)
        values = ct_json_push(values, json_integer(input->labels[i].value));
    return values;
}

static json_t *select_object(const ct_input_settings *settings) {
    json_t *select = ct_json_put(json_object(), "modality", ct_json_string(settings->modality));
    select = ct_json_put(select, "min_slices", json_integer(settings->min_slices));
    return ct_json_put(select, "description", ct_json_string(settings->description));
}

static json_t *put_align(json_t *align, const ct_case *item, const char *name) {
    static const char *const words[] = {"strict", "resample", "voxels"};
    ct_align choice = ct_align_of(&item->config->input, name);
    return choice == CT_ALIGN_STRICT ? align : ct_json_put(align, name, json_string(words[choice]));
}

/* These are left out while they have their defaults, as in records from before they existed. */
static json_t *put_geometry_settings(json_t *settings, const ct_case *item) {
    const ct_case_input *input = item->input;
    if (input->spacing[0] > 0)
        settings = ct_json_put(settings, "spacing", ct_json_numbers(input->spacing, 3));
    json_t *align =
        input->label_count > 0 ? put_align(json_object(), item, "labels") : json_object();
    for (size_t i = 0; i < input->channel_count; i++)
        align = put_align(align, item, input->channels[i].name);
    if (!align || json_object_size(align) > 0)
        return ct_json_put(settings, "align", align);
    json_decref(align);
    return settings;
}

/* A list, since the order of the entries decides which label wins. */
static json_t *segment_list(const ct_segments *segments) {
    json_t *list = json_array();
    for (size_t i = 0; i < segments->count; i++) {
        const ct_segment *segment = &segments->entries[i];
        json_t *globs = json_array();
        for (size_t k = 0; k < segment->glob_count; k++)
            globs = ct_json_push(globs, ct_json_string(segment->globs[k]));
        json_t *entry = ct_json_put(json_object(), "label", json_integer(segment->label));
        list = ct_json_push(list, ct_json_put(entry, "names", globs));
    }
    return list;
}

/* Likewise left out while they have their defaults. */
static json_t *put_label_settings(json_t *settings, const ct_case *item) {
    const ct_input_settings *input = &item->config->input;
    const ct_segments *segments = item->input->label_count > 0 ? input->read.segments : NULL;
    if (segments)
        settings = ct_json_put(settings, "segments", segment_list(segments));
    if (segments && segments->allows_missing)
        settings = ct_json_put(settings, "missing_segments", json_string("allow"));
    if (input->label_names.count > 0)
        settings = ct_json_put(settings, "label_names", ct_json_label_names(&input->label_names));
    return settings;
}

/* All that shapes the case apart from its files. How those were found is left out, so that one
 * scan can be named on the command line without being redone. */
static json_t *settings_object(const ct_case *item) {
    const ct_read_settings *read = &item->config->input.read;
    const ct_case_input *input = item->input;
    json_t *settings = ct_json_put(json_object(), "frame",
                                   read->has_frame ? json_integer(read->frame) : json_null());
    settings = ct_json_put(settings, "non_finite",
                           read->replaces_non_finite ? ct_json_number(read->non_finite)
                                                     : json_string("error"));
    settings = ct_json_put(settings, "captures", captures_object(input->bindings));
    if (input->labels_are_masks && input->label_count > 0)
        settings = ct_json_put(settings, "label_values", label_values(input));
    if ((input->image.series || input->skip_reason) && !item->config->is_private)
        settings = ct_json_put(settings, "select", select_object(&item->config->input));
    if (input->image.series && input->image.series->stack && input->image.series->stack->blends &&
        read->interpolates_uneven)
        settings = ct_json_put(settings, "uneven", json_string("interpolate"));
    return put_label_settings(put_geometry_settings(settings, item), item);
}

const char *ct_record_settings(ct_arena *arena, const ct_config *config, const ct_case_input *input,
                               ctpipe_error *error) {
    json_t *settings = settings_object(&(ct_case){.config = config, .input = input});
    const char *text = ct_json_text(arena, settings, error);
    json_decref(settings);
    return text;
}

static ctpipe_status add_input(ct_case *item, ct_record *record, ct_record_file file,
                               const ct_dicom_series *series, ctpipe_error *error) {
    file.facts.path = ct_path_absolute(&item->arena, file.facts.path, error);
    if (file.facts.path && record->is_private &&
        !(file.alias = ct_private_path(&item->arena, file.facts.path, error)))
        return CTPIPE_ERROR_MEMORY;
    file.series = series && *series->uid ? series->uid : NULL;
    file.acquisition = series ? series->acquisition : 0;
    record->inputs =
        ct_arena_grow(&item->arena, record->inputs, record->input_count, sizeof file, error);
    if (!file.facts.path || !record->inputs)
        return CTPIPE_ERROR_MEMORY;
    record->inputs[record->input_count++] = file;
    return CTPIPE_OK;
}

static ctpipe_status describe_inputs(ct_case *item, ct_record *record, ctpipe_error *error) {
    for (size_t i = 0; i < item->scan_count; i++) {
        const ct_case_scan *source = &item->scans[i];
        const ct_scan *scan = &source->scan;
        bool has_header =
            scan->type != CTPIPE_ABSENT &&
            ct_grid_check(&scan->grid, CTPIPE_ERROR_INPUT, &(ctpipe_error){0}) == CTPIPE_OK;
        for (size_t k = 0; k < scan->file_count; k++)
            CT_TRY(add_input(item, record,
                             (ct_record_file){.facts = scan->files[k],
                                              .role = source->role,
                                              .stage = source->step,
                                              .is_volume = k == 0 && has_header,
                                              .type = scan->type,
                                              .grid = scan->grid},
                             k == 0 ? source->source.file.series : NULL, error));
    }
    if (record->input_count > 0)
        return CTPIPE_OK;
    ct_record_file unread = {.role = ct_role_name(CTPIPE_IMAGE), .stage = -1};
    (void)ct_file_stat(item->input->image.path, &unread.facts, &(ctpipe_error){0});
    unread.facts.path = item->input->image.path;
    return add_input(item, record, unread, item->input->image.series, error);
}

/* A file's path is left out under `private`. The file itself is among the inputs. */
static json_t *parameters_object(const ct_case *item, const ct_step *step) {
    json_t *parameters = ct_json_value(step->parameters);
    CT_EACH_ROW(row, step->stage->parameters) {
        if (item->config->is_private && row->kind == CTPIPE_PARAMETER_VOLUME_FILE &&
            json_object_get(parameters, row->name))
            parameters = ct_json_put(parameters, row->name, json_string("private"));
    }
    if (!item->config->is_private || !step->loaded_path)
        return parameters;
    /* Our own table's name tells nothing, and keeps the report from removing it while it is read.
     */
    const char *name = ct_path_name(step->loaded_path);
    bool is_ours = strcmp(name, CT_LABEL_STATS_TABLE CT_TABLE_EXTENSION) == 0;
    return ct_json_put(parameters, step->loaded_parameter, json_string(is_ours ? name : "private"));
}

static ctpipe_status describe_stage(ct_case *item, size_t index, ct_record_stage *stage,
                                    ctpipe_error *error) {
    const ct_step *step = &item->config->steps[index];
    *stage = (ct_record_stage){.name = step->stage->name,
                               .parameters = text_of(item, parameters_object(item, step), error),
                               .plugin = step->plugin ? step->plugin->checksum.text : NULL,
                               .table = step->table,
                               .is_irreversible = step->stage->flags & CTPIPE_STAGE_IRREVERSIBLE};
    if (item->steps) {
        const ct_step_report *report = &item->steps[index];
        stage->results = report->results;
        stage->result_count = report->result_count;
        stage->table.cells = report->cells;
        stage->table.row_count = report->row_count;
        stage->depends_on = report->depends_on.text[0] ? report->depends_on.text : NULL;
        stage->seconds = round(report->seconds * 1e6) / 1e6;
        stage->has_run = report->has_run;
        stage->type = report->layout.types[CTPIPE_IMAGE];
        stage->grid = report->layout.grid;
    }
    return stage->parameters ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static ct_record_file describe_output(const ct_case_output *output) {
    return (ct_record_file){.facts = output->facts,
                            .role = output->is_volume ? ct_role_name(output->role) : NULL,
                            .stage = output->step,
                            .is_volume = output->is_volume,
                            .type = output->type,
                            .grid = output->grid,
                            .channels = output->channels,
                            .channel_count = output->channel_count};
}

static ctpipe_status describe_values(ct_case *item, ct_record *record, ctpipe_error *error) {
    const ct_input_values *values = item->input_values;
    record->min = values->min;
    record->max = values->max;
    record->mean = values->mean;
    record->channels =
        ct_arena_alloc(&item->arena, (size_t)item->channels.count, sizeof *record->channels, error);
    if (!record->channels)
        return CTPIPE_ERROR_MEMORY;
    for (int i = 1; i < item->channels.count; i++)
        record->channels[record->channel_count++] =
            (ct_record_channel){item->channels.names[i], values[i]};
    return CTPIPE_OK;
}

ctpipe_status ct_record_of_case(ct_case *item, ct_record *record, ctpipe_error *error) {
    size_t stage_count = item->config->step_count;
    *record = (ct_record){
        .name = item->input->name,
        .warnings = item->warnings.items,
        .warning_count = item->warnings.count,
        .version = CT_VERSION,
        .is_private = item->config->is_private,
        .acquisition = item->input->tags,
        .acquisition_count = item->input->tag_count,
        .settings = ct_record_settings(&item->arena, item->config, item->input, error),
        .outputs =
            ct_arena_alloc(&item->arena, item->output_count + 1, sizeof *record->outputs, error),
        .output_count = item->output_count,
        .has_intensity = item->is_loaded,
        .label_names = item->label_names,
        .stages = ct_arena_alloc(&item->arena, stage_count + 1, sizeof *record->stages, error),
        .stage_count = stage_count};
    if (!record->settings || !record->outputs || !record->stages)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < item->output_count; i++)
        record->outputs[i] = describe_output(&item->outputs[i]);
    for (size_t i = 0; i < stage_count; i++)
        CT_TRY(describe_stage(item, i, &record->stages[i], error));
    if (item->is_loaded)
        CT_TRY(describe_values(item, record, error));
    return describe_inputs(item, record, error);
}
