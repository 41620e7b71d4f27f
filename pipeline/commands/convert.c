/* One scan to one file, by way of a case in memory: no config, output folder or record. */
#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "io/file/path.h"
#include "pipeline/api/arrays/files.h"
#include "pipeline/api/arrays/find_scan.h"
#include "pipeline/api/context.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/results/files/save.h"

#include <string.h>

#define refuse(error, ...) ct_fail(error, CTPIPE_ERROR_USAGE, __VA_ARGS__)

typedef struct conversion {
    ctpipe_context *context;
    const char *input, *output, *labels;
    ctpipe_role role;
    ctpipe_error *error;
    ctpipe_pipeline *pipeline;
    ctpipe_array *loaded;
    ctpipe_result *result;
} conversion;

/* `path` may be NULL, or a folder whose one scan is the output. */
static bool leads_to_output(const conversion *self, const char *path) {
    if (!path || !ct_is_folder(path))
        return ct_is_same_file(path, self->output);
    ct_exec exec;
    ctpipe_error ignored; /* reading the folder will fail in the same way */
    if (ct_context_exec(self->context, &exec, &ignored) != CTPIPE_OK)
        return false;
    ct_case_list found = {0};
    ct_source scan;
    bool leads = ct_find_one_scan(&exec, path, &ct_any_series, &found, &scan) == CTPIPE_OK &&
                 ct_is_same_file(scan.path, self->output);
    ct_scratch_release(&exec, NULL);
    ct_case_list_free(&found);
    return leads;
}

static bool stage_reads_output(const conversion *self, const ct_step *step) {
    ct_arena arena = {0};
    bool reads = false;
    CT_EACH_ROW(row, step->stage->parameters) {
        const ctpipe_value *value = ct_value_member(step->parameters, row->name);
        if (row->kind == CTPIPE_PARAMETER_VOLUME_FILE && value)
            reads |= ct_is_same_file(
                ct_template_input_path(&arena, ".", value->text, NULL, &(ctpipe_error){0}),
                self->output);
    }
    ct_arena_free(&arena);
    return reads;
}

/* `convert *.nii.gz` in a folder of two scans must not cost the second. */
static ctpipe_status check_output(const conversion *self) {
    CT_TRY(ct_save_check_name(self->output, self->error));
    struct stat facts;
    if (stat(self->output, &facts) != 0)
        return CTPIPE_OK;
    if (S_ISDIR(facts.st_mode))
        return refuse(self->error, "%s: it is a folder; choose another name", self->output);
    const ct_config *config = &self->pipeline->config;
    bool is_input = leads_to_output(self, self->input) || leads_to_output(self, self->labels);
    for (size_t i = 0; i < config->step_count; i++)
        is_input |= stage_reads_output(self, &config->steps[i]);
    if (is_input)
        return refuse(self->error, "%s: writing it would replace an input; choose another name",
                      self->output);
    if (!self->context->options.force)
        return refuse(self->error, "%s: it exists already; --force replaces it", self->output);
    return CTPIPE_OK;
}

/* `convert ct.nii.gz lungs.nii.gz lung_mask` would write the scan as it is. */
static ctpipe_status check_last_stage(const conversion *self, const ctpipe_stage *stage) {
    bool is_mask = stage->replaces == CTPIPE_USES_MASK;
    ctpipe_role changed = is_mask ? CTPIPE_MASK : CTPIPE_LABELS;
    if ((!is_mask && stage->replaces != CTPIPE_USES_LABELS) || changed == self->role)
        return CTPIPE_OK;
    return refuse(self->error,
                  "%s changes only the %s, which would not be written; add --volume %s",
                  stage->name, ct_role_name(changed), ct_role_name(changed));
}

/* With a stage on each line, the line number in a message is the stage's. */
static ctpipe_status parse_stages(conversion *self, const char *const *stages, size_t count) {
    for (size_t i = 0; i + 1 < count; i++)
        if (ct_ends_with(stages[i], ":"))
            return refuse(self->error,
                          "put quotes around a stage with its parameters, as in \"%s {...}\"",
                          stages[i]);
    ct_text list = {0};
    ct_text_add(&list, "stages: [");
    for (size_t i = 0; i < count; i++)
        ct_text_printf(&list, "%s%s", i > 0 ? ",\n " : "", stages[i]);
    ct_text_add(&list, "]");
    char *text;
    CT_TRY(ct_text_finish(&list, &text, self->error));
    ctpipe_status status = ctpipe_pipeline_parse_in(self->context, text, strlen(text), "stages",
                                                    ".", &self->pipeline, self->error);
    ct_free(text);
    CT_TRY(status);
    ct_config *config = &self->pipeline->config;
    for (size_t i = 0; i < config->step_count; i++)
        if (config->steps[i].stage->flags & CTPIPE_STAGE_ONLY_WRITES || config->steps[i].table.name)
            return refuse(self->error,
                          "%s: convert writes one file, in the format of its name; leave that "
                          "stage out, or use `ctpipe run`",
                          config->steps[i].stage->name);
    return config->step_count > 0
               ? check_last_stage(self, config->steps[config->step_count - 1].stage)
               : CTPIPE_OK;
}

static ctpipe_status run_stages(conversion *self, const ctpipe_array **volume) {
    const char *name = ct_role_name(self->role);
    /* Labels that were loaded by themselves stand in for the image too. */
    const char *image = self->loaded ? NULL : self->input;
    const ctpipe_source sources[] = {
        {.struct_size = sizeof *sources, .name = "image", .path = image, .array = self->loaded},
        {.struct_size = sizeof *sources,
         .name = "labels",
         .path = self->labels,
         .array = self->loaded}};
    CT_TRY(ctpipe_pipeline_process(self->pipeline, sources, self->labels || self->loaded ? 2 : 1,
                                   &self->result, self->error));
    if (!(*volume = ctpipe_result_array(self->result, name)))
        return refuse(self->error, "no stage leaves a %s to write; add one, such as threshold",
                      name);
    return CTPIPE_OK;
}

static ctpipe_status convert(conversion *self, const char *const *stages, size_t count) {
    if ((unsigned)self->role >= CTPIPE_ROLE_COUNT)
        return refuse(self->error, "%d is no ctpipe_role", (int)self->role);
    CT_TRY(parse_stages(self, stages, count));
    CT_TRY(check_output(self));
    bool is_label_map = self->role == CTPIPE_LABELS && !self->labels;
    self->pipeline->config.input.image_is_labels = is_label_map;
    /* Without stages there is no need for a case, which could hold neither frames nor NaN. */
    bool is_plain = count == 0 && !self->labels && self->role != CTPIPE_MASK;
    const ct_read_settings settings = {
        .as_labels = is_label_map, .has_frame = !is_label_map, .keeps_non_finite = !is_label_map};
    if (is_label_map || is_plain)
        CT_TRY(ct_array_load(self->context, self->input, &settings, CTPIPE_HOST, &self->loaded,
                             self->error));
    const ctpipe_array *volume = self->loaded;
    if (!is_plain)
        CT_TRY(run_stages(self, &volume));
    return ctpipe_array_save(self->context, volume, self->output, self->error);
}

ctpipe_status ctpipe_convert(ctpipe_context *context, const char *input, const char *output,
                             const char *const *stages, size_t stage_count, ctpipe_role role,
                             ctpipe_error *error) {
    const char *labels = context->options.overrides.labels;
    conversion self = {.context = context,
                       .input = input,
                       .output = output,
                       .labels = labels && !ct_same_word(labels, "none") ? labels : NULL,
                       .role = role,
                       .error = error};
    ctpipe_status status = convert(&self, stages, stage_count);
    ctpipe_result_free(self.result);
    ctpipe_array_free(self.loaded);
    ctpipe_pipeline_free(self.pipeline);
    return status;
}
