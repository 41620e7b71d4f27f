#include "pipeline/batch/selection.h"

#include "pipeline/batch/preflight.h"
#include "pipeline/batch/privacy.h"
#include "pipeline/batch/publishing/renames.h"

/* Dealing the sorted cases out in turn spreads a site's large scans over all shards. */
static void keep_shard(ct_case_list *list, size_t index, size_t count) {
    size_t kept = 0;
    for (size_t i = index; i < list->count; i += count)
        list->cases[kept++] = list->cases[i];
    list->count = kept;
}

ctpipe_status ct_select_cases(ctpipe_pipeline *pipeline, ct_exec *exec, ct_case_list *list) {
    const ct_options *options = &pipeline->context->options;
    *list = (ct_case_list){0};
    CT_TRY(ct_check_privacy(&pipeline->config, exec->error));
    CT_TRY(ct_find_cases(exec, &pipeline->config, options->allow_empty, list));
    CT_TRY(ct_preflight(&pipeline->config, list, exec->error));
    CT_TRY(ct_find_former_names(&pipeline->config, list, exec->error));
    ct_context_emit_warnings(pipeline->context, NULL, &pipeline->config.warnings);
    ct_context_emit_warnings(pipeline->context, NULL, &list->warnings);
    if (options->shard_count > 0)
        keep_shard(list, (size_t)options->shard_index, (size_t)options->shard_count);
    return CTPIPE_OK;
}
