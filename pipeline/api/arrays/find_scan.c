#include "pipeline/api/arrays/find_scan.h"

#include "core/base/text.h"
#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"
#include "pipeline/inputs/finding.h"

#include <string.h>

enum { MOST_LISTED = 6 };

const ct_input_settings ct_any_series = {.modality = "*"};

static ctpipe_status refuse_choice(const char *path, const ct_case_list *found, size_t selected,
                                   ctpipe_error *error) {
    ct_text list = {0};
    const char *advice =
        "name a folder with only one, or choose by input.select in a config for `ctpipe run`";
    for (size_t i = 0; i < CT_MIN(found->count, MOST_LISTED); i++) {
        const ct_case_input *scan = &found->cases[i];
        const ct_dicom_series *series = scan->image.series;
        bool is_one_file = series && series->object_count > 0;
        ct_text_printf(&list, "%s%s", i > 0 ? "; " : "",
                       is_one_file ? series->objects->path : scan->image.path);
        if (is_one_file && !scan->skip_reason)
            advice = "name one of these files";
        /* Neither a folder nor `select` tells the acquisitions of one series apart. */
        if (series && series->acquisition > 0 && !scan->skip_reason)
            advice = "a series has several acquisitions, and `ctpipe run` makes a case of each";
        if (series)
            ct_text_printf(&list, " (series %lld, %s \"%s\", %lld slices)",
                           (long long)series->number, series->modality, series->description,
                           (long long)series->slice_count);
    }
    char *text;
    CT_TRY(ct_text_finish(&list, &text, error));
    ct_set_error(error, CTPIPE_ERROR_INPUT,
                 "%s: it holds %zu scans, of which %zu could be meant; %s: %s%s", path,
                 found->count, selected, advice, text, found->count > MOST_LISTED ? "; ..." : "");
    ct_free(text);
    return CTPIPE_ERROR_INPUT;
}

static ctpipe_status refuse_empty(const char *path, const ct_warnings *warnings,
                                  ctpipe_error *error) {
    bool has_archives = false;
    for (size_t i = 0; i < warnings->count; i++)
        has_archives |= strcmp(warnings->items[i].code, "archives_left_out") == 0;
    return ct_fail(error, CTPIPE_ERROR_INPUT,
                   "%s: a folder must hold a DICOM series or one scan, and this one has none%s",
                   path, has_archives ? "; unpack its zip or tar files first" : "");
}

/* Among those that are selected. Choosing one of them would be no remedy. */
static const ct_dicom_series *largest_if_all_are_damaged(const ct_case_list *found) {
    const ct_dicom_series *largest = NULL;
    for (size_t i = 0; i < found->count; i++) {
        const ct_dicom_series *series = found->cases[i].image.series;
        if (found->cases[i].skip_reason)
            continue;
        if (!series || !series->is_damaged || !series->problem)
            return NULL;
        largest = largest && largest->slice_count >= series->slice_count ? largest : series;
    }
    return largest;
}

ctpipe_status ct_find_one_scan(ct_exec *exec, const char *path, const ct_input_settings *select,
                               ct_case_list *found, ct_source *source) {
    *source = (ct_source){.path = path};
    if (!ct_is_folder(path) && (ct_scan_extension(path) > 0 || !ct_dicom_detect(path)))
        return CTPIPE_OK;
    ct_config search = {.path = path,
                        .folder = ".",
                        .input = {.images = &(ct_pattern){.folder = ".", .text = path},
                                  .image_count = 1,
                                  .modality = select->modality,
                                  .description = select->description,
                                  .min_slices = select->min_slices,
                                  .where = select->where,
                                  .best = select->best}};
    ctpipe_status status = ct_find_cases(exec, &search, true, found);
    if (status != CTPIPE_OK)
        return exec->error->status = status == CTPIPE_ERROR_USAGE ? CTPIPE_ERROR_INPUT : status;
    if (found->count == 0)
        return refuse_empty(path, &found->warnings, exec->error);
    size_t selected = 0;
    for (size_t i = 0; i < found->count; i++) {
        if (found->count == 1 || !found->cases[i].skip_reason) {
            *source = found->cases[i].image;
            selected++;
        }
    }
    if (selected == 1)
        return CTPIPE_OK;
    const ct_dicom_series *damaged = largest_if_all_are_damaged(found);
    if (damaged)
        return ct_fail_input(exec->error, damaged->cause, "%s", damaged->problem);
    return refuse_choice(path, found, selected, exec->error);
}

ctpipe_status ct_find_labels_of_scan(ct_exec *exec, const ct_source *image,
                                     const struct ct_segments *segments, ct_case_list *found,
                                     ct_source *labels) {
    const ct_dicom_series *series = image->series;
    const char *fault = NULL;
    bool is_found;
    *labels = (ct_source){.path = image->path};
    CT_TRY(ct_choose_drawn_labels(
        &(ct_search){.exec = exec, .arena = &found->arena},
        &(ct_companion){"labels", labels, &fault, .image = series, .segments = segments},
        series->referrers, series->referrer_count, &is_found));
    if (!is_found)
        labels->path = NULL;
    return fault ? ct_fail_input(exec->error, CT_CAUSE_MISSING_FILE, "%s", fault) : CTPIPE_OK;
}

ctpipe_status ct_find_labels_at(ct_exec *exec, const char *path, const ct_dicom_series *image,
                                const struct ct_segments *segments, ct_case_list *found,
                                ct_source *source) {
    *source = (ct_source){.path = path};
    found->warnings.arena = &found->arena;
    ct_search search = {.exec = exec, .arena = &found->arena, .warnings = &found->warnings};
    const char *fault = NULL;
    ct_companion labels = {"labels", source, &fault, .image = image, .segments = segments};
    CT_TRY(ct_find_companion_series(&search, &labels, 1));
    if (fault)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT, "%s", fault);
    if (source->series)
        return CTPIPE_OK;
    ct_case_list_free(found);
    return ct_find_one_scan(exec, path, &ct_any_series, found, source);
}
