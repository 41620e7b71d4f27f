/* The command: one prediction, or one for each case of a run. */
#include "core/base/text.h"
#include "io/file/path.h"
#include "pipeline/batch/driver.h"
#include "pipeline/commands/restore/segmentation.h"
#include "pipeline/results/folder/place.h"

#include <unistd.h>

/* ---- One case ---- */

typedef struct restore_case {
    const char *record_path;
    ct_record record;
    ct_warnings *warnings; /* whose arena holds all that is the case's */
    ct_prediction_file prediction;
} restore_case;

/* A private record has no paths, so its inputs are known by their sizes and times. */
static bool is_input(const ct_record *record, const ct_file_facts *input, const char *path) {
    if (!record->is_private)
        return ct_is_same_file(input->path, path);
    ct_file_facts facts;
    return ct_file_stat(path, &facts, &(ctpipe_error){0}) == CTPIPE_OK &&
           facts.bytes == input->bytes && facts.mtime_ns == input->mtime_ns;
}

static ctpipe_status check_destination(const restore_case *item, const char *volume_path,
                                       const char *destination, ctpipe_error *error) {
    const ct_record *record = &item->record;
    if (access(destination, F_OK) != 0)
        return CTPIPE_OK;
    const char *loss = ct_is_same_file(volume_path, destination) ? "the volume to restore" : NULL;
    for (size_t i = 0; i < record->input_count; i++)
        if (is_input(record, &record->inputs[i].facts, destination))
            loss = "an input of the case";
    const ct_dicom_series *series = item->prediction.series;
    for (size_t i = 0; series && i < series->file_count; i++)
        if (ct_is_same_file(series->files[i], destination))
            loss = "a file of the case's series";
    const char *records = ct_path_folder(item->warnings->arena, item->record_path, error);
    if (!records)
        return ct_failure(error);
    for (size_t i = 0; i < record->output_count; i++) {
        const char *output = ct_arena_printf(item->warnings->arena, error, "%s/../%s", records,
                                             record->outputs[i].facts.path);
        if (!output)
            return ct_failure(error);
        if (ct_is_same_file(output, destination))
            loss = "an output of the case";
    }
    if (loss)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: writing it would replace %s; write it elsewhere", destination, loss);
    return CTPIPE_OK;
}

static ctpipe_status load_record(restore_case *item, const char *record_path, ct_warnings *warnings,
                                 ctpipe_error *error) {
    *item = (restore_case){.record_path = record_path, .warnings = warnings};
    return ct_record_load(warnings->arena, record_path, &item->record, error);
}

/* `plan` is NULL except for a SEG. */
static ctpipe_status open_prediction(ct_exec *exec, restore_case *item, const char *path,
                                     const char *destination, const ctpipe_restore_options *options,
                                     const ct_segmentation_plan *plan) {
    ctpipe_error *error = exec->error;
    if (item->record.status != CT_RECORD_OK)
        return ct_fail(error, CTPIPE_ERROR_INPUT,
                       "%s: the case's status is '%s', so it has no outputs to restore from",
                       item->record_path, ct_record_status_name(item->record.status));
    CT_TRY(check_destination(item, path, destination, error));
    CT_TRY(
        ct_prediction_open(path, &item->record, options, item->warnings, &item->prediction, error));
    if (!plan)
        return CTPIPE_OK;
    CT_TRY(ct_segmentation_prepare(exec, plan, &item->record, &item->prediction));
    /* Again, since the series may not be where the record says. */
    return check_destination(item, path, destination, error);
}

static const char *const EXTENSIONS[] = {[CTPIPE_RESTORE_FORMAT_NIFTI] = ".nii.gz",
                                         [CTPIPE_RESTORE_FORMAT_SEG] = ".dcm",
                                         [CTPIPE_RESTORE_FORMAT_NRRD] = ".nrrd"};

static ctpipe_restore_format format_of_name(const char *name) {
    for (size_t format = CTPIPE_RESTORE_FORMAT_NIFTI; format < CT_COUNT(EXTENSIONS); format++)
        if (ct_ends_with(name, EXTENSIONS[format]))
            return (ctpipe_restore_format)format;
    return ct_ends_with(name, ".nii") ? CTPIPE_RESTORE_FORMAT_NIFTI : CTPIPE_RESTORE_FORMAT_AUTO;
}

/* Replaces the automatic choice. `name` is the file's, or NULL for a batch. */
static ctpipe_status settle_format(const char *name, ctpipe_restore_options *options,
                                   ctpipe_error *error) {
    ctpipe_restore_format named = name ? format_of_name(name) : CTPIPE_RESTORE_FORMAT_AUTO;
    if (options->format == CTPIPE_RESTORE_FORMAT_AUTO)
        options->format = named ? named : CTPIPE_RESTORE_FORMAT_NIFTI;
    if (named && named != options->format)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: that name does not go with --format; end it in %s", name,
                       EXTENSIONS[options->format]);
    if (options->format == CTPIPE_RESTORE_FORMAT_SEG)
        return CTPIPE_OK;
    if (name && !named)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: the name must end in .nii or .nii.gz, in .nrrd, or for a DICOM SEG in "
                       ".dcm",
                       name);
    if (options->names_path || options->source_path)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "--names and --source are for a DICOM SEG; %s",
                       name ? "end the result's name in .dcm" : "add --format seg");
    return CTPIPE_OK;
}

static ctpipe_status write_restored(ct_exec *exec, void *prediction, const char *path) {
    return ct_prediction_restore(exec, prediction, path);
}

static ctpipe_status restore_file(ctpipe_context *context, ct_arena *arena, const char *record_path,
                                  const char *path, const char *destination,
                                  ctpipe_restore_options *options, ctpipe_error *error) {
    /* It may as well be a batch's folder that was mistyped. */
    if (access(record_path, F_OK) != 0)
        return ct_fail_errno(error, CTPIPE_ERROR_INPUT, "open", record_path);
    CT_TRY(settle_format(destination, options, error));
    ct_exec exec;
    restore_case item;
    ct_warnings warnings = {.arena = arena};
    CT_TRY(ct_context_exec(context, &exec, error));
    CT_TRY(load_record(&item, record_path, &warnings, error));
    ct_segmentation_plan plan;
    bool is_segmentation = options->format == CTPIPE_RESTORE_FORMAT_SEG;
    if (is_segmentation)
        CT_TRY(ct_segmentation_plan_make(&exec, options, false, &warnings, &plan));
    ctpipe_status status =
        open_prediction(&exec, &item, path, destination, options, is_segmentation ? &plan : NULL);
    if (status == CTPIPE_OK)
        status = ct_place_alone(&exec, destination, write_restored, &item.prediction, &warnings);
    ct_scratch_release(&exec, NULL);
    ct_context_emit_warnings(context, item.record.name, &warnings);
    return status;
}

/* ---- A batch ---- */

typedef struct restore_batch {
    ctpipe_restore_options *options;
    const char *pattern, *folder;
    char **records;
    size_t count;
    ct_segmentation_plan *plan; /* NULL except for a SEG */
} restore_batch;

static const char *path_for_case(const restore_case *item, const char *pattern,
                                 ctpipe_error *error) {
    ct_binding bindings = {"case", item->record.name, item->record.captures};
    return ct_template_expand(item->warnings->arena, pattern, &bindings, error);
}

static ctpipe_status restore_turn(void *user, ct_turn *turn) {
    const restore_batch *batch = user;
    const char *record_path = batch->records[turn->index];
    ctpipe_error *error = &turn->error;
    restore_case item;
    turn->name = ct_path_name(record_path);
    CT_TRY(load_record(&item, record_path, &turn->warnings, error));
    const char *name = item.record.name;
    if (*name == '\0' || strchr(name, '/'))
        return ct_fail(error, CTPIPE_ERROR_INPUT, "%s: '%s' is no case name", record_path, name);
    turn->name = name;

    const char *path = path_for_case(&item, batch->pattern, error);
    const char *destination = path ? ct_arena_printf(&turn->arena, error, "%s/%s%s", batch->folder,
                                                     name, EXTENSIONS[batch->options->format])
                                   : NULL;
    if (!destination)
        return ct_failure(error);
    if (item.record.status != CT_RECORD_OK && access(path, F_OK) != 0) {
        turn->skip_reason = "the run left no outputs";
        return CTPIPE_OK;
    }
    CT_TRY(open_prediction(&turn->exec, &item, path, destination, batch->options, batch->plan));
    ct_share_reserve(turn->share, item.prediction.peak_bytes);
    ct_share_take_core(turn->share);
    ct_placement place;
    CT_TRY(ct_place_begin(&place, &turn->exec, batch->folder, ct_path_name(destination)));
    ctpipe_status status = ct_prediction_restore(&turn->exec, &item.prediction, place.staged_path);
    return ct_place_end(&place, status, &turn->warnings);
}

static ctpipe_status check_pattern(const char *pattern, ctpipe_error *error) {
    size_t length;
    if (!ct_template_next(pattern, &length))
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: with an output folder, give a pattern such as \"pred/{case}.nii.gz\"; "
                       "for one file, give its record, records/<case>.json",
                       pattern);
    return CTPIPE_OK;
}

/* A placeholder that no record fills is one mistake, not a failure of every case. */
static ctpipe_status check_placeholders(const restore_batch *batch, ctpipe_error *error) {
    ctpipe_error unfilled = {0};
    for (size_t i = 0; i < batch->count; i++) {
        ct_arena arena = {0};
        ct_warnings warnings = {.arena = &arena};
        restore_case item;
        bool fits = load_record(&item, batch->records[i], &warnings, error) == CTPIPE_OK &&
                    path_for_case(&item, batch->pattern, error);
        ct_arena_free(&arena);
        if (fits) {
            error->status = CTPIPE_OK;
            return CTPIPE_OK;
        }
        if (error->status == CTPIPE_ERROR_MEMORY)
            return error->status;
        if (error->status == CTPIPE_ERROR_USAGE)
            unfilled = *error;
    }
    *error = unfilled;
    return error->status;
}

static ctpipe_status plan_segmentations(ctpipe_context *context, ct_arena *arena,
                                        restore_batch *batch, ctpipe_error *error) {
    ct_exec exec;
    ct_warnings warnings = {.arena = arena};
    CT_TRY(ct_context_exec(context, &exec, error));
    if (!(batch->plan = ct_arena_alloc(arena, 1, sizeof *batch->plan, error)))
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(ct_segmentation_plan_make(&exec, batch->options, true, &warnings, batch->plan));
    ct_context_emit_warnings(context, NULL, &warnings);
    return CTPIPE_OK;
}

static ctpipe_status warn_if_named_as_file(ctpipe_context *context, ct_arena *arena,
                                           const char *folder, ctpipe_error *error) {
    ct_warnings warnings = {.arena = arena};
    if (format_of_name(folder) != CTPIPE_RESTORE_FORMAT_AUTO)
        CT_TRY(ct_warn(&warnings, error, "output_is_folder",
                       "the output %s is a folder, with a file for each case in it; give -o a "
                       "folder's name, and choose the kind of file with --format",
                       folder));
    ct_context_emit_warnings(context, NULL, &warnings);
    return CTPIPE_OK;
}

static ctpipe_status restore_all(ctpipe_context *context, ct_arena *arena,
                                 const char *output_folder, restore_batch *batch,
                                 ctpipe_totals *totals, ctpipe_error *error) {
    CT_TRY(check_pattern(batch->pattern, error));
    CT_TRY(settle_format(NULL, batch->options, error));
    if (*batch->folder == '\0')
        return ct_fail(error, CTPIPE_ERROR_USAGE, "the folder to write into has no name");
    CT_TRY(ct_record_list(arena, output_folder, &batch->records, &batch->count, error));
    if (batch->count == 0)
        return ct_fail(error, CTPIPE_ERROR_INPUT, "%s: it holds no records", output_folder);
    CT_TRY(check_placeholders(batch, error));
    CT_TRY(warn_if_named_as_file(context, arena, batch->folder, error));
    if (batch->options->format == CTPIPE_RESTORE_FORMAT_SEG)
        CT_TRY(plan_segmentations(context, arena, batch, error));

    ct_driver driver;
    CT_TRY(ct_driver_init(&driver, context, error));
    ct_work work = {
        .count = batch->count, .jobs = context->options.jobs, .take = restore_turn, .user = batch};
    ctpipe_status status = ct_driver_run(&driver, work);
    *totals = driver.totals;
    return status;
}

ctpipe_status ctpipe_restore_with(ctpipe_context *context, const char *record_or_folder,
                                  const char *prediction_or_pattern, const char *destination,
                                  const ctpipe_restore_options *options, ctpipe_totals *totals,
                                  ctpipe_error *error) {
    *totals = (ctpipe_totals){0};
    ctpipe_restore_options checked;
    CT_TRY(ct_restore_options_read(options, &checked, error));
    ct_arena arena = {0};
    ctpipe_status status;
    if (ct_is_folder(record_or_folder)) {
        restore_batch batch = {&checked, prediction_or_pattern, .folder = destination};
        status = restore_all(context, &arena, record_or_folder, &batch, totals, error);
    } else {
        status = restore_file(context, &arena, record_or_folder, prediction_or_pattern, destination,
                              &checked, error);
        totals->done = status == CTPIPE_OK;
    }
    ct_arena_free(&arena);
    return status;
}

ctpipe_status ctpipe_restore(ctpipe_context *context, const char *record_or_folder,
                             const char *volume_or_pattern, const char *destination,
                             ctpipe_restore_as as, double fill, ctpipe_totals *totals,
                             ctpipe_error *error) {
    ctpipe_restore_options options = {.struct_size = sizeof options, .as = as, .fill = fill};
    return ctpipe_restore_with(context, record_or_folder, volume_or_pattern, destination, &options,
                               totals, error);
}
