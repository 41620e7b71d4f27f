/* The file that a pattern gives each case, and from that its labels. */
#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"
#include "io/voxels/structures.h"
#include "pipeline/inputs/finding.h"

#include <stdlib.h>
#include <string.h>

/* A file that a pattern with wildcards matches, under the pattern filled with its captures. */
typedef struct candidate {
    const char *key, *path;
    /* Of the files that match, only those of the first rank count. */
    enum { SCAN, YIELDING_SCAN, FOLDER_OR_DICOM } rank;
} candidate;

/* The files are listed once, since a search for each case would take quadratic time. */
typedef struct file_index {
    ct_search *search;
    const ct_pattern *pattern;
    const char *name; /* "labels" or a channel's */
    candidate *items;
    size_t count;
    bool has_dicom; /* the pattern is a folder, and that is known to hold DICOM files */
} file_index;

static bool is_labels(const file_index *index) {
    return strcmp(index->name, "labels") == 0;
}

static ctpipe_status add_candidate(void *context, const ct_match *match) {
    file_index *index = context;
    ct_arena *arena = index->search->arena;
    ctpipe_error *error = index->search->exec->error;
    bool is_scan = ct_scan_extension(ct_path_name(match->path)) > 0;
    if (!match->is_folder && !match->is_spelled_out && !is_scan && !ct_dicom_detect(match->path))
        return CTPIPE_OK;
    candidate found = {.path = match->path, .rank = SCAN};
    if (match->is_folder || !match->is_spelled_out)
        found.rank = match->is_folder || !is_scan  ? FOLDER_OR_DICOM
                     : ct_scan_yields(match->path) ? YIELDING_SCAN
                                                   : SCAN;
    found.key = ct_template_input_path(arena, index->pattern->folder, index->pattern->text,
                                       match->captures, error);
    candidate *items =
        found.key ? ct_arena_grow(arena, index->items, index->count, sizeof *items, error) : NULL;
    if (!items)
        return ct_failure(error);
    items[index->count++] = found;
    index->items = items;
    return CTPIPE_OK;
}

static int by_key(const void *a, const void *b) {
    return strcmp(((const candidate *)a)->key, ((const candidate *)b)->key);
}

static ctpipe_status build_index(file_index *index) {
    if (ct_has_wildcard(index->pattern->text))
        CT_TRY(ct_search_pattern(index->search, index->pattern, true, add_candidate, index));
    if (index->count > 0)
        qsort(index->items, index->count, sizeof *index->items, by_key);
    return CTPIPE_OK;
}

/* Replaces a `path` that still has wildcards by the one file it matches, if there is any. */
static ctpipe_status look_up(const file_index *index, const char *name, const char **path,
                             ctpipe_error *error) {
    candidate wanted = {.key = *path};
    const candidate *hit =
        index->count ? bsearch(&wanted, index->items, index->count, sizeof wanted, by_key) : NULL;
    if (!hit)
        return CTPIPE_OK;
    while (hit > index->items && by_key(hit - 1, &wanted) == 0)
        hit--;
    const candidate *end = index->items + index->count;
    for (const candidate *other = hit + 1; other < end && by_key(other, &wanted) == 0; other++)
        hit = other->rank < hit->rank ? other : hit;
    for (const candidate *other = hit + 1; other < end && by_key(other, &wanted) == 0; other++)
        if (other->rank == hit->rank && strcmp(other->path, hit->path) != 0)
            return ct_fail(error, CTPIPE_ERROR_USAGE,
                           "the %s%s of case \"%s\" could be %s or %s; write a pattern that "
                           "matches one file for each case, as in \"%s/{case}.nii.gz\"",
                           is_labels(index) ? "" : "channel ", index->name, name, hit->path,
                           other->path, index->name);
    *path = hit->path;
    return CTPIPE_OK;
}

static ctpipe_status note_dicom(void *context, const ct_match *file) {
    bool *has_dicom = context;
    *has_dicom = *has_dicom || ct_dicom_detect(file->path);
    return CTPIPE_OK;
}

/* One folder for all cases serves only as an export, in which each finds its own labels. */
static ctpipe_status check_shared_folder(file_index *index, const char *path) {
    if (!index->has_dicom)
        CT_TRY(ct_search_folder(index->search, &(ct_match){.path = path, .is_folder = true},
                                note_dicom, &index->has_dicom));
    if (index->has_dicom)
        return CTPIPE_OK;
    return ct_fail(index->search->exec->error, CTPIPE_ERROR_USAGE,
                   "the labels \"%s\" are a folder; say which file belongs to a case, as in "
                   "\"%s/{case}.nii.gz\"",
                   path, index->pattern->text);
}

static ctpipe_status path_for(file_index *index, const ct_found_scan *scan, const char **path) {
    ctpipe_error *error = index->search->exec->error;
    /* Between input patterns, a captured {case} means the same text in both. */
    const ct_binding *captures = scan->origin->match.captures;
    ct_binding named = {"case", scan->name, captures};
    bool is_captured = ct_template_value(captures, "{case}", strlen("{case}"));
    *path = ct_template_input_path(index->search->arena, index->pattern->folder,
                                   index->pattern->text, is_captured ? captures : &named, error);
    if (!*path)
        return ct_failure(error);
    if (is_labels(index) && !strchr(index->pattern->text, '{') && ct_is_folder(*path))
        CT_TRY(check_shared_folder(index, *path));
    return look_up(index, scan->name, path, error);
}

ctpipe_status ct_pair_pattern(ct_search *search, const ct_config *config, const ct_pattern *pattern,
                              const char *name, const ct_found_scan *scans, size_t count,
                              const char **paths) {
    file_index index = {.search = search, .pattern = pattern, .name = name};
    ctpipe_status status = build_index(&index);
    for (size_t i = 0; status == CTPIPE_OK && i < count; i++) {
        paths[i] = NULL;
        if (!scans[i].skip_reason)
            status = path_for(&index, &scans[i], &paths[i]);
    }
    return status == CTPIPE_OK ? CTPIPE_OK : ct_blame_pattern(config, pattern, search->exec->error);
}

static bool is_drawn_on(const ct_dicom_series *series) {
    for (size_t i = 0; series && i < series->referrer_count; i++)
        if (series->referrers[i]->kind != CT_DICOM_DOSE)
            return true;
    return false;
}

/* For `segments`: a case without labels looks among the files that came with the images. Where a
 * manifest gives labels to some rows, the others may be meant to have none. */
static ctpipe_status find_in_export(ct_search *search, const ct_segments *segments,
                                    const ct_found_scan *scans, ct_label_file *files,
                                    ct_case_list *list) {
    bool are_optional = list->has_labels;
    list->has_labels = true;
    for (size_t i = 0; i < list->count; i++) {
        if (scans[i].skip_reason || list->cases[i].labels ||
            (are_optional && !is_drawn_on(scans[i].source.series)))
            continue;
        files[i].source.path = scans[i].source.path;
        list->cases[i].labels = &files[i];
        list->cases[i].label_count = 1;
        CT_TRY(ct_find_referring_labels(
            search, &(ct_companion){"labels", &files[i].source, &files[i].fault,
                                    .image = scans[i].source.series, .segments = segments}));
    }
    return CTPIPE_OK;
}

/* The config's labels overrule a row's, and with them the series that the row picks there. */
static const char *pick_of(const ct_input_settings *input, const ct_manifest_row *row) {
    bool is_overruled = input->labels_are_masks || (input->label_count > 0 && row && row->labels);
    return row && !is_overruled ? row->labels_series : NULL;
}

ctpipe_status ct_pair_labels(ct_search *search, const ct_config *config, const ct_found_scan *scans,
                             ct_case_list *list) {
    const ct_input_settings *input = &config->input;
    ctpipe_error *error = search->exec->error;
    if (input->labels_dropped)
        return CTPIPE_OK;
    size_t stride = CT_MAX(input->label_count, 1);
    ct_label_file *files =
        ct_arena_alloc(search->arena, list->count, stride * sizeof *files, error);
    const char **paths = ct_arena_alloc(search->arena, list->count, sizeof *paths, error);
    ct_companion *companions =
        ct_arena_alloc(search->arena, list->count, stride * sizeof *companions, error);
    size_t companion_count = 0;
    if (!files || !paths || !companions)
        return ct_failure(error);
    for (size_t k = 0; k < input->label_count; k++) {
        CT_TRY(ct_pair_pattern(search, config, &input->labels[k].pattern, "labels", scans,
                               list->count, paths));
        for (size_t i = 0; i < list->count; i++)
            files[i * stride + k] =
                (ct_label_file){input->labels[k].value, .source.path = paths[i]};
    }

    /* With no case to tell, a stage that needs labels is not at fault. */
    list->has_labels = input->label_count > 0 || (list->count == 0 && input->manifest.text);
    for (size_t i = 0; i < list->count; i++) {
        ct_label_file *own = &files[i * stride];
        if (input->label_count == 0)
            own->source.path = scans[i].origin->labels;
        if (!own->source.path)
            continue;
        list->has_labels = true;
        list->cases[i].labels = own;
        list->cases[i].label_count = stride;
        list->cases[i].labels_are_masks = input->label_count > 0 && input->labels_are_masks;
        for (size_t k = 0; k < stride && !scans[i].skip_reason; k++)
            companions[companion_count++] = (ct_companion){"labels",
                                                           &own[k].source,
                                                           &own[k].fault,
                                                           pick_of(input, scans[i].origin->row),
                                                           scans[i].source.series,
                                                           input->read.segments};
    }
    if (input->read.segments && input->label_count == 0)
        CT_TRY(find_in_export(search, input->read.segments, scans, files, list));
    return ct_find_companion_series(search, companions, companion_count);
}
