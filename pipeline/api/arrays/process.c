/* Running a pipeline on one case, whose results stay in memory. */
#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "pipeline/api/arrays/array.h"
#include "pipeline/api/arrays/find_scan.h"
#include "pipeline/api/arrays/import.h"
#include "pipeline/api/arrays/result.h"

#define refuse(error, ...) ct_fail(error, CTPIPE_ERROR_USAGE, __VA_ARGS__)

/* What had to be made to turn a caller's source into the engine's. */
typedef struct preparation {
    ct_case_list found;
    ct_held_volume converted;
} preparation;

typedef struct case_call {
    ct_array_call call;
    const ct_config *config;
    ct_case item;
    preparation *prepared;
    size_t prepared_count;
} case_call;

/* ---- Sources ---- */

static ctpipe_status read_align(const ct_config *config, const ctpipe_source *given,
                                ct_align *align, ctpipe_error *error) {
    static const char *const choices[] = {"strict", "resample", "voxels"};
    *align = ct_align_of(&config->input, given->name);
    for (size_t i = 0; given->align && i < CT_COUNT(choices); i++) {
        *align = (ct_align)i;
        if (ct_same_word(given->align, choices[i]))
            return CTPIPE_OK;
    }
    return given->align
               ? refuse(error, "align is strict, resample or voxels, not '%s'", given->align)
               : CTPIPE_OK;
}

/* `image` is the case's first source, which may be `source` itself. */
static ctpipe_status prepare_file(case_call *self, const char *path, const ct_case_source *image,
                                  preparation *made, ct_case_source *source) {
    const ct_input_settings *input = &self->config->input;
    ct_exec host = ct_exec_on_host(&self->call.exec);
    ctpipe_status status =
        strcmp(source->name, ct_role_name(CTPIPE_LABELS)) == 0
            ? ct_find_labels_at(&host, path, image->file.series, input->read.segments, &made->found,
                                &source->file)
            : ct_find_one_scan(&host, path, source == image ? input : &ct_any_series, &made->found,
                               &source->file);
    ct_scratch_release(&host, NULL);
    return status;
}

/* Floats are held to the rules of a file: labels must be whole, and the config may replace NaN. */
static ctpipe_status prepare_array(case_call *self, const ctpipe_array *array, preparation *made,
                                   ct_case_source *source) {
    ct_exec *exec = &self->call.exec;
    if (array->frames > 1)
        return refuse(exec->error, "%s: it must be 3D, and it has %lld frames", source->name,
                      (long long)array->frames);
    if (ct_array_await(exec, array) != CTPIPE_OK)
        return ct_blame(exec->error, "%s", source->name);
    source->memory = array->volume;
    source->is_on_device = array->device != CTPIPE_HOST;

    ct_read_settings settings = self->config->input.read;
    settings.as_labels = strcmp(source->name, ct_role_name(CTPIPE_LABELS)) == 0;
    settings.replaces_non_finite &= !settings.as_labels;
    if (array->volume.type != CTPIPE_FLOAT32 ||
        !(settings.as_labels || settings.replaces_non_finite))
        return CTPIPE_OK;
    const ctpipe_grid *grid = &array->volume.grid;
    ct_array values = ct_array_packed(array->volume.voxels, CT_ELEMENT_FLOAT32, 1, grid->size);
    ct_exec where = source->is_on_device ? *exec : ct_exec_on_host(exec);
    where.scratch = NULL;
    ctpipe_status status = ct_convert_values(&where, &values, grid, &settings, source->name,
                                             &self->call.warnings, &made->converted);
    ct_scratch_release(&where, NULL);
    source->memory = made->converted.view.stored;
    return status;
}

/* The sources of a program that was built against a later release are further apart. */
static const ctpipe_source *source_at(const ctpipe_source *sources, size_t index) {
    return (const ctpipe_source *)((const char *)sources + index * sources->struct_size);
}

static ctpipe_status check_sources(const ctpipe_source *sources, size_t count,
                                   ctpipe_error *error) {
    if (count < 1 || count > CT_MAX_CHANNELS + 1)
        return refuse(error, "a case has an image and at most %d channels, not %zu sources",
                      CT_MAX_CHANNELS, count);
    size_t labels = 0;
    for (size_t i = 0; i < count; i++) {
        const ctpipe_source *given = source_at(sources, i);
        if (given->struct_size < sizeof *given || given->struct_size != sources->struct_size)
            return refuse(error, "source %zu: set struct_size to sizeof(ctpipe_source)", i);
        for (size_t at = sizeof *given; at < given->struct_size; at++)
            if (((const char *)given)[at] != 0)
                return refuse(error, "source %zu: it sets a field that ctpipe %s lacks", i,
                              CT_VERSION);
        if (!given->name || !given->path == !given->array)
            return refuse(error, "source %zu: it needs a name, and either a path or an array", i);
        if ((strcmp(given->name, ct_role_name(CTPIPE_IMAGE)) == 0) != (i == 0))
            return refuse(error, "the first source, and no other, must be called image");
        labels += strcmp(given->name, ct_role_name(CTPIPE_LABELS)) == 0;
    }
    return labels > 1 ? refuse(error, "only one source can be called labels") : CTPIPE_OK;
}

/* With `segments` and no `labels`, a config means those that came with the series. A pipeline also
 * serves new scans, on which nothing is drawn yet, so finding none is no failure as it is in a run.
 * `sources` has room for one more. */
static ctpipe_status add_drawn_labels(case_call *self, ct_case_source *sources, size_t *count) {
    const ct_input_settings *input = &self->config->input;
    const char *name = ct_role_name(CTPIPE_LABELS);
    bool has_labels = input->label_count > 0 || input->labels_dropped;
    for (size_t i = 1; i < *count; i++)
        has_labels |= strcmp(sources[i].name, name) == 0;
    if (has_labels || !input->read.segments || !sources[0].file.series)
        return CTPIPE_OK;
    ct_exec *exec = &self->call.exec;
    ct_case_source *labels = &sources[*count];
    *labels = (ct_case_source){name, .align = ct_align_of(input, name)};
    CT_TRY(ct_find_labels_of_scan(exec, &sources[0].file, input->read.segments,
                                  &self->prepared[0].found, &labels->file));
    if (!labels->file.path)
        return ct_warn(&self->call.warnings, exec->error, "labels_not_found",
                       "%s: no structure set or SEG came with this series, so the case has no "
                       "labels; give a folder that holds both, or give the labels as well",
                       sources[0].file.path);
    ++*count;
    return CTPIPE_OK;
}

static ctpipe_status open_case(case_call *self, const ctpipe_source *given, size_t count) {
    ct_exec *exec = &self->call.exec;
    CT_TRY(check_sources(given, count, exec->error));
    ct_case_source *sources =
        ct_arena_alloc(&self->call.arena, count + 1, sizeof *sources, exec->error);
    self->prepared = ct_arena_alloc(&self->call.arena, count, sizeof *self->prepared, exec->error);
    if (!sources || !self->prepared)
        return CTPIPE_ERROR_MEMORY;
    self->prepared_count = count;
    for (size_t i = 0; i < count; i++) {
        const ctpipe_source *source = source_at(given, i);
        sources[i].name = source->name;
        CT_TRY(read_align(self->config, source, &sources[i].align, exec->error));
        CT_TRY(source->path
                   ? prepare_file(self, source->path, sources, &self->prepared[i], &sources[i])
                   : prepare_array(self, source->array, &self->prepared[i], &sources[i]));
    }
    CT_TRY(add_drawn_labels(self, sources, &count));
    return ct_case_open_sources(&self->item, self->config, sources, count, ct_threads(exec),
                                exec->error);
}

/* ---- The call ---- */

/* With `auto` the stages run on the CPU: for one case, a device would have to start and, as a rule,
 * copy the volumes both ways. */
static ctpipe_status begin(case_call *self, ctpipe_pipeline *pipeline, ctpipe_error *error) {
    const ct_options *options = &pipeline->context->options;
    *self = (case_call){.config = &pipeline->config};
    int device = options->device == CT_DEVICE_CUDA ? CT_MAX(options->device_index, 0) : CTPIPE_HOST;
    return ct_array_call_begin(&self->call, pipeline->context, device, error);
}

/* What follows a crop is planned as if nothing were cut, so a case is refused here only for what is
 * certain, and its later steps are held to the limit as they come to run. */
static ctpipe_status hold_to_memory(case_call *self) {
    const ct_exec *exec = &self->call.exec;
    const ct_case_cost *cost = &self->item.cost;
    size_t limit = self->call.context->options.memory;
    size_t needed = exec->stream ? cost->cuda_host_bytes : cost->cpu_certain_bytes;
    if (limit > 0 && needed > limit)
        return ct_fail(exec->error, CTPIPE_ERROR_MEMORY,
                       "needs %s of memory, and the option memory is %s", ct_byte_size(needed).text,
                       ct_byte_size(limit).text);
    if (!exec->stream && cost->cpu_host_bytes > limit)
        self->item.host_limit = limit;
    return CTPIPE_OK;
}

static ctpipe_status end(case_call *self, ctpipe_status status, ctpipe_result **result) {
    for (size_t i = 0; i < self->prepared_count; i++) {
        ct_held_release(&self->prepared[i].converted);
        ct_case_list_free(&self->prepared[i].found);
    }
    ct_case_release(&self->item);
    status = ct_array_call_end(&self->call, status, NULL);
    ct_context_emit_warnings(self->call.context, NULL, &self->item.warnings);
    ct_case_close(&self->item);
    if (status != CTPIPE_OK) {
        ctpipe_result_free(*result);
        *result = NULL;
    }
    return status;
}

static ctpipe_status process(case_call *self, const ctpipe_source *sources, size_t count,
                             ctpipe_result **result) {
    ct_exec *exec = &self->call.exec;
    CT_TRY(open_case(self, sources, count));
    CT_TRY(hold_to_memory(self));
    if (exec->stream)
        (void)ct_case_load_on_device(&self->item, exec);
    CT_TRY(ct_case_load(&self->item, exec));
    CT_TRY(ct_case_run(&self->item, exec, NULL));
    return ct_result_of_case(&self->item, exec, result);
}

ctpipe_status ctpipe_pipeline_process(ctpipe_pipeline *pipeline, const ctpipe_source *sources,
                                      size_t count, ctpipe_result **result, ctpipe_error *error) {
    *result = NULL;
    case_call self;
    ctpipe_status status = begin(&self, pipeline, error);
    if (status == CTPIPE_OK)
        status = process(&self, sources, count, result);
    return end(&self, status, result);
}

static ctpipe_status apply(case_call *self, const ctpipe_volume *image, const ctpipe_volume *labels,
                           ctpipe_result **result) {
    ct_exec *exec = &self->call.exec, host = ct_exec_on_host(exec);
    CT_TRY(ct_case_borrow(&self->item, self->config, image, labels, exec));
    CT_TRY(hold_to_memory(self));
    CT_TRY(ct_case_run(&self->item, exec, NULL));
    return ct_result_of_case(&self->item, &host, result);
}

ctpipe_status ctpipe_pipeline_apply(ctpipe_pipeline *pipeline, const ctpipe_volume *image,
                                    const ctpipe_volume *labels, ctpipe_result **result,
                                    ctpipe_error *error) {
    *result = NULL;
    case_call self;
    ctpipe_status status = begin(&self, pipeline, error);
    if (status == CTPIPE_OK)
        status = apply(&self, image, labels, result);
    return end(&self, status, result);
}
