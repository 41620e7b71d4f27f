#include "core/base/text.h"
#include "io/file/path.h"
#include "io/formats/scan.h"
#include "pipeline/api/context.h"
#include "pipeline/commands/restore/route.h"
#include "pipeline/results/files/save.h"

#include <float.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct restoration {
    ctpipe_context *context;
    ctpipe_restore_as as;
    double fill;
    ct_exec exec;

    /* Of the case in hand. */
    ct_arena arena;
    ct_warnings warnings;
    ct_record record;
    ctpipe_volume result;
} restoration;

/* ---- One volume ---- */

static bool is_same_file(const char *path, const struct stat *other) {
    struct stat facts;
    return path && stat(path, &facts) == 0 && facts.st_dev == other->st_dev &&
           facts.st_ino == other->st_ino;
}

static ctpipe_status check_destination(restoration *work, const char *record_path,
                                       const char *volume_path, const char *destination) {
    ctpipe_error *error = work->exec.error;
    struct stat facts;
    if (stat(destination, &facts) != 0)
        return CTPIPE_OK;
    const char *loss = is_same_file(volume_path, &facts) ? "the volume to restore" : NULL;
    for (size_t i = 0; i < work->record.input_count; i++)
        if (is_same_file(work->record.inputs[i].facts.path, &facts))
            loss = "an input of the case";
    const char *records = ct_path_folder(&work->arena, record_path, error);
    if (!records)
        return ct_failure(error);
    for (size_t i = 0; i < work->record.output_count; i++) {
        const char *output = ct_arena_printf(&work->arena, error, "%s/../%s", records,
                                             work->record.outputs[i].facts.path);
        if (!output)
            return ct_failure(error);
        if (is_same_file(output, &facts))
            loss = "an output of the case";
    }
    if (loss)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "%s: writing it would replace %s", destination,
                       loss);
    return CTPIPE_OK;
}

/* The integer type for a result and its fill, or CTPIPE_ABSENT if a value is not whole. */
static ctpipe_type type_as_labels(const ctpipe_volume *volume, double fill) {
    if (volume->type != CTPIPE_FLOAT32 && ct_type_holds(volume->type, fill))
        return volume->type;
    double min = fill, max = fill;
    for (int64_t i = 0, count = ct_voxel_count(&volume->grid); i < count; i++) {
        double value = ct_load_double(volume->voxels, volume->type, i);
        if (fabs(value) < INT32_MAX && value != (int32_t)value)
            return CTPIPE_ABSENT;
        min = CT_MIN(min, value);
        max = CT_MAX(max, value);
    }
    return fill == floor(fill) ? ct_narrowest_type(min, max) : CTPIPE_FLOAT32;
}

static ctpipe_status convert(ct_exec *exec, ctpipe_type type, ctpipe_volume *volume) {
    void *voxels = ct_host_scratch(exec, ct_volume_bytes(&volume->grid, type));
    if (!voxels)
        return ct_failure(exec->error);
    for (int64_t i = 0, count = ct_voxel_count(&volume->grid); i < count; i++) {
        double value = ct_load_double(volume->voxels, volume->type, i);
        ct_store_key(voxels, type, i,
                     type == CTPIPE_FLOAT32 ? ct_float_key((float)value) : (int32_t)value);
    }
    *volume = (ctpipe_volume){volume->grid, type, voxels};
    return CTPIPE_OK;
}

static ctpipe_status restore_volume(restoration *work, const char *record_path, const char *path,
                                    const char *destination) {
    ct_exec *exec = &work->exec;
    if (work->record.status != CT_RECORD_OK)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "%s: the case's status is '%s', so it has no outputs to restore from",
                       record_path, ct_record_status_name(work->record.status));
    CT_TRY(check_destination(work, record_path, path, destination));

    ct_scan scan;
    ct_route route;
    ct_read_settings settings = {.as_labels = work->as == CTPIPE_RESTORE_LABELS,
                                 .takes_arrays = true};
    CT_TRY(
        ct_scan_open(&(ct_source){.path = path}, &settings, &work->warnings, &scan, exec->error));
    if (ct_type_is_colour(scan.type))
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT, "%s: a colour volume cannot be restored",
                       path);
    CT_TRY(ct_route_find(&work->record, &scan, scan.has_position, &route, exec->error));
    CT_TRY(ct_scan_read(exec, &scan, NULL, &work->result));

    ctpipe_volume in = work->result;
    ctpipe_type labels =
        work->as == CTPIPE_RESTORE_IMAGE ? CTPIPE_ABSENT : type_as_labels(&in, work->fill);
    bool is_linear = labels == CTPIPE_ABSENT;
    if (!is_linear && labels != in.type)
        CT_TRY(convert(exec, labels, &in));
    ctpipe_volume out = {*route.to, is_linear ? CTPIPE_FLOAT32 : labels, NULL};
    out.voxels = ct_host_scratch(exec, ct_volume_bytes(&out.grid, out.type));
    if (!out.voxels)
        return ct_failure(exec->error);
    CT_TRY(ct_route_follow(exec, &route, &in, is_linear, work->fill, &out));
    ct_view view = ct_view_of(&out);
    return ct_save_nifti(exec, &view, destination, &work->warnings);
}

static ctpipe_status begin_case(restoration *work, const char *record_path) {
    work->warnings = (ct_warnings){.arena = &work->arena};
    work->result.voxels = NULL;
    work->record.name = NULL;
    return ct_record_load(&work->arena, record_path, &work->record, work->exec.error);
}

static void end_case(restoration *work) {
    work->exec.host->give(work->exec.host, work->result.voxels);
    ct_scratch_release(&work->exec, NULL);
    ct_arena_free(&work->arena);
}

static ctpipe_status restore_file(restoration *work, const char *record_path, const char *path,
                                  const char *destination, ctpipe_totals *totals) {
    /* It may as well be a batch's folder that was mistyped. */
    if (access(record_path, F_OK) != 0)
        return ct_fail_errno(work->exec.error, CTPIPE_ERROR_INPUT, "open", record_path);
    if (!ct_ends_with(destination, ".nii") && !ct_ends_with(destination, ".nii.gz"))
        return ct_fail(work->exec.error, CTPIPE_ERROR_USAGE,
                       "%s: the result is NIfTI, so its name must end in .nii or .nii.gz",
                       destination);
    ctpipe_status status = begin_case(work, record_path);
    if (status == CTPIPE_OK) {
        status = restore_volume(work, record_path, path, destination);
        ct_context_emit_warnings(work->context, work->record.name, &work->warnings);
    }
    end_case(work);
    totals->done = status == CTPIPE_OK;
    return status;
}

/* ---- A batch ---- */

static const char *path_for_case(restoration *work, const char *pattern) {
    ct_binding bindings = {"case", work->record.name, work->record.captures};
    return ct_template_expand(&work->arena, pattern, &bindings, work->exec.error);
}

static ctpipe_status restore_by_name(restoration *work, const char *record_path,
                                     const char *pattern, const char *folder, ctpipe_event *event) {
    ctpipe_error *error = work->exec.error;
    CT_TRY(begin_case(work, record_path));
    const char *name = work->record.name;
    if (*name == '\0' || strchr(name, '/'))
        return ct_fail(error, CTPIPE_ERROR_INPUT, "%s: '%s' is no case name", record_path, name);
    event->name = name;

    const char *path = path_for_case(work, pattern);
    const char *destination =
        path ? ct_arena_printf(&work->arena, error, "%s/%s.nii.gz", folder, name) : NULL;
    if (!destination)
        return ct_failure(error);
    struct stat facts;
    if (work->record.status != CT_RECORD_OK && stat(path, &facts) != 0) {
        event->kind = CTPIPE_EVENT_SKIPPED;
        event->message = "the run left no outputs";
        return CTPIPE_OK;
    }
    return restore_volume(work, record_path, path, destination);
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
static ctpipe_status check_placeholders(restoration *work, char **records, size_t count,
                                        const char *pattern) {
    ctpipe_error *error = work->exec.error, unfilled = {0};
    for (size_t i = 0; i < count; i++) {
        bool fits = begin_case(work, records[i]) == CTPIPE_OK && path_for_case(work, pattern);
        end_case(work);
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

static ctpipe_status restore_batch(restoration *work, ct_arena *arena, const char *output_folder,
                                   const char *pattern, const char *folder, ctpipe_totals *totals) {
    ctpipe_error *error = work->exec.error;
    char **records;
    size_t count;
    CT_TRY(check_pattern(pattern, error));
    if (*folder == '\0')
        return ct_fail(error, CTPIPE_ERROR_USAGE, "the folder to write into has no name");
    CT_TRY(ct_record_list(arena, output_folder, &records, &count, error));
    if (count == 0)
        return ct_fail(error, CTPIPE_ERROR_INPUT, "%s: it holds no records", output_folder);
    CT_TRY(check_placeholders(work, records, count, pattern));
    ct_context_emit(work->context,
                    &(ctpipe_event){.kind = CTPIPE_EVENT_STARTED, .total = (int64_t)count});

    for (size_t i = 0; i < count; i++) {
        CT_TRY(ct_poll(&work->exec));
        ctpipe_event event = {.kind = CTPIPE_EVENT_DONE,
                              .name = ct_path_name(records[i]),
                              .finished = (int64_t)i + 1,
                              .total = (int64_t)count};
        ctpipe_status status = restore_by_name(work, records[i], pattern, folder, &event);
        if (status == CTPIPE_ERROR_CANCELLED) {
            end_case(work);
            return status;
        }
        if (status != CTPIPE_OK) {
            event.kind = CTPIPE_EVENT_FAILED;
            event.message = error->message;
        }
        totals->done += event.kind == CTPIPE_EVENT_DONE;
        totals->skipped += event.kind == CTPIPE_EVENT_SKIPPED;
        totals->failed += event.kind == CTPIPE_EVENT_FAILED;
        ct_context_emit_warnings(work->context, event.name, &work->warnings);
        ct_context_emit(work->context, &event);
        error->status = CTPIPE_OK;
        end_case(work);
    }
    return CTPIPE_OK;
}

ctpipe_status ctpipe_restore(ctpipe_context *context, const char *record_or_folder,
                             const char *volume_or_pattern, const char *destination,
                             ctpipe_restore_as as, double fill, ctpipe_totals *totals,
                             ctpipe_error *error) {
    *totals = (ctpipe_totals){0};
    if (!(fabs(fill) <= FLT_MAX))
        return ct_fail(error, CTPIPE_ERROR_USAGE, "the fill must be a number that float32 holds");
    restoration work = {.context = context, .as = as, .fill = fill};
    CT_TRY(ct_context_exec(context, &work.exec, error));
    if (!ct_is_folder(record_or_folder))
        return restore_file(&work, record_or_folder, volume_or_pattern, destination, totals);
    ct_arena arena = {0};
    ctpipe_status status =
        restore_batch(&work, &arena, record_or_folder, volume_or_pattern, destination, totals);
    ct_arena_free(&arena);
    return status;
}
