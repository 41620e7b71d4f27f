#include "pipeline/api/load.h"

#include "core/base/letter_case.h"
#include "io/file/path.h"
#include "io/file/text_file.h"
#include "pipeline/api/context.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/config/recipes.h"
#include "pipeline/config/settings.h"
#include "pipeline/config/steps.h"
#include "pipeline/engine/step.h"

#include <string.h>

#include <ctpipe/arrays.h>
static ctpipe_status warn_if_nothing_is_written(ct_config *config, ctpipe_error *error) {
    for (size_t i = 0; i < config->step_count; i++)
        if (ct_stage_writes(config->steps[i].stage) || config->steps[i].table.name)
            return CTPIPE_OK;
    return ct_warn(&config->warnings, error, "no_writer",
                   "%s: no stage writes a file, so a run leaves only records and reports; add "
                   "write_nifti, write_npy or write_png",
                   config->path);
}

static ctpipe_status warn_if_output_is_named_as_file(ct_config *config, ctpipe_error *error) {
    if (!config->output ||
        !(ct_scan_extension(config->output) || ct_array_extension(config->output)))
        return CTPIPE_OK;
    return ct_warn(&config->warnings, error, "output_is_folder",
                   "the output %s is a folder, with the results and their records in it; for one "
                   "file of that name, use `ctpipe convert IN OUT [STAGE...]`",
                   config->output);
}

static ctpipe_status read_config(ct_config *config, const char *text, const ct_registry *registry,
                                 const ct_overrides *overrides, ctpipe_error *error) {
    const ct_document document = {&config->arena, config->path, error};
    const ct_node *root;
    CT_TRY(ct_yaml_parse(&document, text, &root));
    if (root->kind != CT_NODE_MAP)
        return ct_fail_at(
            &document, root,
            "%s with the keys input, output and stages, each followed by a colon and a space",
            root->kind == CT_NODE_NULL ? "the config is empty; it should be a map"
                                       : "a config is a map");
    CT_TRY(ct_read_top_level(&document, root, overrides ? overrides : &(ct_overrides){0}, config));
    /* Commands and Python give a bare list of stages this name. Its user has no `input` to edit. */
    config->input.read.is_from_config = strcmp(config->path, "stages") != 0;
    const ct_member *stages = root->first;
    while (stages && !ct_same_word(stages->key->text, "stages"))
        stages = stages->next;
    if (stages)
        CT_TRY(ct_read_steps(&document, stages->value, registry, config));
    for (size_t i = 0; i < config->step_count; i++)
        CT_TRY(ct_step_check(config, &config->steps[i], error));
    if (config->input.labels_dropped)
        ct_config_drop_label_steps(config);
    CT_TRY(warn_if_output_is_named_as_file(config, error));
    return warn_if_nothing_is_written(config, error);
}

ctpipe_status ct_config_load(ct_config *config, const char *path, const ct_registry *registry,
                             const ct_overrides *overrides, ctpipe_error *error) {
    *config = (ct_config){.warnings.arena = &config->arena};
    config->path = ct_arena_copy(&config->arena, path, strlen(path), error);
    config->folder = ct_path_folder(&config->arena, path, error);
    if (!config->path || !config->folder)
        return CTPIPE_ERROR_MEMORY;
    if (ct_scan_extension(path))
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: this is a scan; name the YAML config first and the scans after it",
                       path);
    const char *recipe;
    CT_TRY(ct_find_recipe(path, &recipe, error));
    if (recipe) {
        CT_TRY(read_config(config, recipe, registry, overrides, error));
        config->input.read.is_from_config = false;
        return CTPIPE_OK;
    }
    char *text;
    CT_TRY(ct_text_file_read(&config->arena, path, CT_MAX_CONFIG_BYTES, NULL, &text, error));
    return read_config(config, text, registry, overrides, error);
}

static ctpipe_status parse_config(ct_config *config, const char *text, size_t size,
                                  const char *name, const char *folder, const ct_registry *registry,
                                  const ct_overrides *overrides, ctpipe_error *error) {
    *config = (ct_config){.warnings.arena = &config->arena};
    config->path = ct_arena_copy(&config->arena, name, strlen(name), error);
    config->folder = ct_arena_copy(&config->arena, folder, strlen(folder), error);
    if (!config->path || !config->folder)
        return CTPIPE_ERROR_MEMORY;
    if (size > CT_MAX_CONFIG_BYTES)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "%s: larger than the limit of %zu MiB", name,
                       CT_MAX_CONFIG_BYTES / CT_MIB);
    char *decoded;
    CT_TRY(ct_text_decode(&config->arena, config->path, text, size, &decoded, error));
    return read_config(config, decoded, registry, overrides, error);
}

ctpipe_status ct_config_parse(ct_config *config, const char *text, size_t size,
                              const ct_registry *registry, const ct_overrides *overrides,
                              ctpipe_error *error) {
    return parse_config(config, text, size, "config", ".", registry, overrides, error);
}

void ct_config_free(ct_config *config) {
    ct_arena_free(&config->arena);
    *config = (ct_config){0};
}

/* Finishes a pipeline whose config was read with the given outcome. */
static ctpipe_status adopt(ctpipe_context *context, ctpipe_pipeline **pipeline,
                           ctpipe_status status) {
    (*pipeline)->context = context;
    if (status != CTPIPE_OK) {
        ctpipe_pipeline_free(*pipeline);
        *pipeline = NULL;
    }
    return status;
}

ctpipe_status ctpipe_pipeline_load(ctpipe_context *context, const char *config_path,
                                   ctpipe_pipeline **pipeline, ctpipe_error *error) {
    if (!(*pipeline = ct_alloc(1, sizeof **pipeline, error)))
        return CTPIPE_ERROR_MEMORY;
    return adopt(context, pipeline,
                 ct_config_load(&(*pipeline)->config, config_path, &context->registry,
                                &context->options.overrides, error));
}

ctpipe_status ctpipe_pipeline_parse(ctpipe_context *context, const char *config_text,
                                    ctpipe_pipeline **pipeline, ctpipe_error *error) {
    if (!(*pipeline = ct_alloc(1, sizeof **pipeline, error)))
        return CTPIPE_ERROR_MEMORY;
    return adopt(context, pipeline,
                 ct_config_parse(&(*pipeline)->config, config_text, strlen(config_text),
                                 &context->registry, &context->options.overrides, error));
}

ctpipe_status ctpipe_pipeline_parse_in(ctpipe_context *context, const char *config_text,
                                       size_t size, const char *name, const char *folder,
                                       ctpipe_pipeline **pipeline, ctpipe_error *error) {
    if (!(*pipeline = ct_alloc(1, sizeof **pipeline, error)))
        return CTPIPE_ERROR_MEMORY;
    return adopt(context, pipeline,
                 parse_config(&(*pipeline)->config, config_text, size, name, folder,
                              &context->registry, &context->options.overrides, error));
}

void ctpipe_pipeline_free(ctpipe_pipeline *pipeline) {
    if (pipeline)
        ct_config_free(&pipeline->config);
    ct_free(pipeline);
}
