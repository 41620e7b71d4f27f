/* The command compare: its options, and whether it was given scans or folders of results. */
#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"
#include "pipeline/api/sized.h"
#include "pipeline/commands/compare/folders.h"
#include "pipeline/commands/compare/pair.h"

#include <unistd.h>

static ctpipe_status take_options(const ctpipe_compare_options *given,
                                  ctpipe_compare_options *options, ctpipe_error *error) {
    /* The struct as it was first released. */
    const size_t least = offsetof(ctpipe_compare_options, min_dice) + sizeof(double);
    CT_TRY(ct_take_sized(given, least, "ctpipe_compare_options", options, sizeof *options, error));
    options->as_labels |= options->has_min_dice;
    if (!(options->atol >= 0 && options->rtol >= 0) || !isfinite(options->atol + options->rtol))
        return ct_fail(error, CTPIPE_ERROR_USAGE, "a tolerance must be finite and not negative");
    if (options->has_min_dice && !(options->min_dice >= 0 && options->min_dice <= 1))
        return ct_fail(error, CTPIPE_ERROR_USAGE, "the least Dice must be from 0 to 1");
    if (options->format != CTPIPE_FORMAT_TEXT && options->format != CTPIPE_FORMAT_JSON)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "a comparison is given as text or as JSON");
    return CTPIPE_OK;
}

static ctpipe_status holds_dicom(ct_arena *arena, const char *folder, bool *holds,
                                 ctpipe_error *error) {
    char **names;
    size_t count;
    CT_TRY(ct_list_folder(arena, folder, &names, &count, error));
    *holds = false;
    for (size_t i = 0; i < count && !*holds; i++) {
        const char *path = ct_path_join(arena, folder, names[i], error);
        if (!path)
            return CTPIPE_ERROR_MEMORY;
        *holds = names[i][0] != '.' && !ct_scan_extension(path) && !ct_is_folder(path) &&
                 ct_dicom_detect(path);
    }
    return CTPIPE_OK;
}

static ctpipe_status are_results(ct_arena *arena, const char *const paths[2], bool *are,
                                 ctpipe_error *error) {
    *are = false;
    /* A folder of results beside a mistyped name is not to be blamed for holding no series. */
    if (ct_is_folder(paths[0]) && access(paths[1], F_OK) != 0)
        return ct_fail_errno(error, CTPIPE_ERROR_INPUT, "open", paths[1]);
    if (!ct_is_folder(paths[0]) || !ct_is_folder(paths[1]))
        return CTPIPE_OK;
    bool are_series = true;
    for (int side = 0; side < 2 && are_series; side++)
        CT_TRY(holds_dicom(arena, paths[side], &are_series, error));
    *are = !are_series;
    return CTPIPE_OK;
}

static ctpipe_status compare_scans(ct_exec *exec, const char *const paths[2],
                                   const ctpipe_compare_options *options, ct_warnings *warnings,
                                   bool *same, char **text) {
    ct_pair pair;
    ct_pair_reading reading = options->as_labels ? CT_READ_AS_LABELS : CT_READ_AS_VALUES;
    CT_TRY(ct_compare_pair(exec, paths, options, reading, warnings, &pair));
    *same = pair.same;
    if (options->format == CTPIPE_FORMAT_TEXT) {
        ct_text lines = {0};
        ct_pair_add_text(&pair, &lines);
        return ct_text_finish(&lines, text, exec->error);
    }
    json_t *all =
        ct_pair_add_json(&pair, json_pack("{s:o, s:o, s:b}", "a", ct_json_string(paths[0]), "b",
                                          ct_json_string(paths[1]), "same", *same));
    ctpipe_status status = ct_json_dump(all, text, exec->error);
    json_decref(all);
    return status;
}

ctpipe_status ctpipe_compare_with(ctpipe_context *context, const char *path_a, const char *path_b,
                                  const ctpipe_compare_options *options, bool *same, char **text,
                                  ctpipe_error *error) {
    *text = NULL;
    *same = false;
    ctpipe_compare_options taken;
    ct_exec exec;
    CT_TRY(take_options(options, &taken, error));
    CT_TRY(ct_context_exec(context, &exec, error));
    const char *const paths[2] = {path_a, path_b};
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    bool are_folders;
    ctpipe_status status = are_results(&arena, paths, &are_folders, error);
    if (status == CTPIPE_OK && are_folders)
        status = ct_compare_folders(context, &exec, &arena, paths, &taken, same, text);
    else if (status == CTPIPE_OK)
        status = compare_scans(&exec, paths, &taken, &warnings, same, text);
    *same &= status == CTPIPE_OK;
    ct_context_emit_warnings(context, NULL, &warnings);
    ct_arena_free(&arena);
    return status;
}

ctpipe_status ctpipe_compare(ctpipe_context *context, const char *path_a, const char *path_b,
                             double atol, double rtol, bool *same, char **text,
                             ctpipe_error *error) {
    ctpipe_compare_options options = {.struct_size = sizeof options, .atol = atol, .rtol = rtol};
    return ctpipe_compare_with(context, path_a, path_b, &options, same, text, error);
}
