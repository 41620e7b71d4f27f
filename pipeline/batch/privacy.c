#include "pipeline/batch/privacy.h"

#include "io/file/path.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/results/record/record.h"

#include <unistd.h>

#define MARK ".ctpipe/private"

static ctpipe_status check_config(const ct_config *config, ctpipe_error *error) {
    if (!config->input.manifest.text)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: `private` needs case names from a manifest, since names from paths or "
                       "tags can tell the patient; write one with `ctpipe list`, put your own "
                       "names in its column `case`, and give it as input: {manifest: FILE}",
                       config->path);
    for (size_t i = 0; i < config->step_count; i++) {
        const ctpipe_value *keeps = ct_value_member(config->steps[i].parameters, "keep_metadata");
        if (keeps && keeps->number != 0)
            return ct_fail(error, CTPIPE_ERROR_USAGE,
                           "%s:%d:%d: keep_metadata copies a header's free text, which `private` "
                           "keeps out of the output folder; remove one of the two",
                           config->path, keeps->line, keeps->column);
    }
    return CTPIPE_OK;
}

static ctpipe_status check_folder(ct_arena *arena, const ct_config *config, ctpipe_error *error) {
    /* The records are listed first, since another shard marks the folder before it writes any. */
    char **paths;
    size_t count = 0;
    if (config->is_private &&
        ct_record_check_folder(config->output, CTPIPE_ERROR_INPUT, &(ctpipe_error){0}) == CTPIPE_OK)
        CT_TRY(ct_record_list(arena, config->output, &paths, &count, error));
    const char *mark = ct_path_join(arena, config->output, MARK, error);
    if (!mark)
        return CTPIPE_ERROR_MEMORY;
    bool is_marked = access(mark, F_OK) == 0;
    if (is_marked && !config->is_private)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: this output folder is private; add `private: true` to the config, or "
                       "write to another folder",
                       config->output);
    if (!is_marked && count > 0)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: this output folder has records from a run without `private`, which "
                       "name their sources; write to a new folder",
                       config->output);
    return CTPIPE_OK;
}

ctpipe_status ct_check_privacy(const ct_config *config, ctpipe_error *error) {
    if (config->is_private)
        CT_TRY(check_config(config, error));
    ct_arena arena = {0};
    ctpipe_status status = config->output ? check_folder(&arena, config, error) : CTPIPE_OK;
    ct_arena_free(&arena);
    return status;
}

ctpipe_status ct_mark_private(const ct_folder *folder, ctpipe_error *error) {
    static const char note[] = "Only configs with `private: true` write to this folder.\n";
    ct_arena arena = {0};
    const char *mark = ct_path_join(&arena, folder->path, MARK, error);
    ctpipe_status status = !mark ? CTPIPE_ERROR_MEMORY
                           : access(mark, F_OK) == 0
                               ? CTPIPE_OK
                               : ct_file_replace(mark, note, sizeof note - 1, error);
    ct_arena_free(&arena);
    return status;
}
