#include "pipeline/inputs/inputs.h"

#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"
#include "io/formats/foreign.h"
#include "pipeline/inputs/finding.h"
#include "pipeline/inputs/manifest.h"
#include "pipeline/inputs/old_outputs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct scan_array {
    ct_found_scan *items;
    size_t count;
} scan_array;

typedef struct finder {
    const ct_config *config;
    ct_search search;
    ct_arena *arena;
    ctpipe_error *error;
    const ct_pattern *pattern; /* the one being searched */
    const ct_origin *origin;   /* the one being searched */
    size_t match_count;        /* of this pattern, scans or not */
    ct_manifest manifest;
    scan_array scans, dicom_files, foreign_scans;
} finder;

static ctpipe_status append(finder *self, scan_array *array, ct_found_scan scan) {
    ct_found_scan *items =
        ct_arena_grow(self->arena, array->items, array->count, sizeof scan, self->error);
    if (!items)
        return ct_failure(self->error);
    items[array->count++] = scan;
    array->items = items;
    return CTPIPE_OK;
}

static size_t found_count(const finder *self) {
    return self->scans.count + self->dicom_files.count;
}

/* A file that was asked for by name is taken whatever it holds, so that its case says what is
 * wrong with it. */
static ctpipe_status add_file(void *context, const ct_match *file) {
    finder *self = context;
    const char *name = ct_path_name(file->path);
    ct_found_scan scan = {.origin = self->origin,
                          .source.path = file->path,
                          .root = file->has_root ? file->root : (size_t)(name - file->path)};
    if (ct_scan_extension(name) > 0)
        return append(self, &self->scans, scan);
    CT_TRY(ct_poll(self->search.exec));
    if (ct_dicom_detect(file->path))
        return append(self, &self->dicom_files, scan);
    if (file->is_spelled_out)
        return append(self, &self->scans, scan);
    if (ct_foreign_scan_name(name))
        return append(self, &self->foreign_scans, scan);
    if (access(file->path, R_OK) == 0)
        return CTPIPE_OK;
    ctpipe_error cause;
    ct_set_errno(&cause, CTPIPE_ERROR_INPUT, "open", file->path);
    return ct_search_warn_unreadable(&self->search, &cause);
}

static ctpipe_status add_origin(finder *self, const ct_origin *origin) {
    ct_origin *kept = ct_arena_alloc(self->arena, 1, sizeof *kept, self->error);
    if (!kept)
        return ct_failure(self->error);
    *kept = *origin;
    self->origin = kept;
    return kept->match.is_folder ? ct_search_folder(&self->search, &kept->match, add_file, self)
                                 : add_file(self, &kept->match);
}

static ctpipe_status refuse_manifest(const ct_match *match, ctpipe_error *error) {
    if (match->is_folder || !match->is_spelled_out || !ct_ends_with(match->path, ".csv"))
        return CTPIPE_OK;
    return ct_fail(error, CTPIPE_ERROR_USAGE,
                   "%s is no scan; a manifest goes in the config, as input: {manifest: FILE}",
                   match->path);
}

static ctpipe_status add_match(void *context, const ct_match *match) {
    finder *self = context;
    ct_origin origin = {.match = *match, .pattern = self->pattern};
    self->match_count++;
    if (refuse_manifest(match, self->error) != CTPIPE_OK ||
        ct_name_origin(self->arena, self->config, &origin, self->error) != CTPIPE_OK)
        return ct_blame_pattern(self->config, self->pattern, self->error);
    origin.scope = origin.name ? origin.name : "";
    return add_origin(self, &origin);
}

static int by_path(const void *left, const void *right) {
    const ct_found_scan *a = left, *b = right;
    int order = strcmp(a->source.path, b->source.path);
    return order ? order : strcmp(a->origin->match.path, b->origin->match.path);
}

/* Past **, a pattern can match both a folder and the files in it. */
static void drop_repeats(scan_array *array, size_t from) {
    if (array->count - from < 2)
        return;
    qsort(array->items + from, array->count - from, sizeof *array->items, by_path);
    size_t kept = from + 1;
    for (size_t i = kept; i < array->count; i++)
        if (strcmp(array->items[i].source.path, array->items[kept - 1].source.path) != 0)
            array->items[kept++] = array->items[i];
    array->count = kept;
}

static ctpipe_status found_nothing(finder *self, const char *cause, bool allow_empty) {
    const ct_pattern *pattern = self->pattern;
    const char *path = ct_path_join(self->arena, pattern->folder, pattern->text, self->error);
    if (!path)
        return ct_failure(self->error);
    if (allow_empty)
        return ct_warn(self->search.warnings, self->error, "empty_input", "the input \"%s\" %s",
                       path, cause);
    ct_set_error(self->error, CTPIPE_ERROR_USAGE,
                 "the input \"%s\" %s (--allow-empty accepts that)", path, cause);
    return ct_blame_pattern(self->config, pattern, self->error);
}

/* Of what `written` has added to the first `scans_before` scans and `dicom_before` DICOM files. */
static ctpipe_status drop_old_outputs(finder *self, const char *written, size_t scans_before,
                                      size_t dicom_before) {
    size_t count = self->scans.count - scans_before;
    if (count == 0)
        return CTPIPE_OK;
    CT_TRY(ct_drop_old_outputs(&self->search, written, self->dicom_files.count > dicom_before,
                               self->scans.items + scans_before, &count));
    self->scans.count = scans_before + count;
    return CTPIPE_OK;
}

static ctpipe_status add_pattern(finder *self, const ct_pattern *pattern, bool allow_empty) {
    size_t scans_before = self->scans.count, dicom_before = self->dicom_files.count;
    self->pattern = pattern;
    self->match_count = 0;
    CT_TRY(ct_search_pattern(&self->search, pattern, false, add_match, self));
    drop_repeats(&self->scans, scans_before);
    drop_repeats(&self->dicom_files, dicom_before);
    const char *written = ct_path_join(self->arena, pattern->folder, pattern->text, self->error);
    CT_TRY(written ? drop_old_outputs(self, written, scans_before, dicom_before)
                   : ct_failure(self->error));
    if (found_count(self) > scans_before + dicom_before)
        return CTPIPE_OK;
    /* YAML takes a key with such a space after its colon, and its value, for one piece of text. */
    if (self->match_count == 0 && strstr(pattern->text, ":\u00a0"))
        return found_nothing(self,
                             "matches nothing; it has a no-break space after its colon, as web "
                             "pages have: type a plain one",
                             allow_empty);
    if (self->match_count == 0)
        return found_nothing(self, "matches nothing: no such file or folder", allow_empty);
    const char *cause = ct_arena_printf(self->arena, self->error, "matches nothing that is %s",
                                        ct_scan_formats(" or ").text);
    return cause ? found_nothing(self, cause, allow_empty) : ct_failure(self->error);
}

static ctpipe_status add_row(finder *self, const ct_manifest_row *row) {
    const char *folder = self->manifest.folder;
    ct_origin origin = {.name = row->name, .pattern = self->pattern, .row = row};
    origin.match.path = ct_manifest_path(self->arena, folder, row->image, self->error);
    origin.scope = ct_arena_printf(self->arena, self->error, "%d", row->line);
    if (row->labels)
        origin.labels = ct_manifest_path(self->arena, folder, row->labels, self->error);
    if (!origin.match.path || !origin.scope || (row->labels && !origin.labels))
        return ct_failure(self->error);
    origin.match.is_folder = ct_is_folder(origin.match.path);
    origin.match.is_spelled_out = true;
    size_t scans_before = self->scans.count, dicom_before = self->dicom_files.count;
    CT_TRY(add_origin(self, &origin));
    CT_TRY(drop_old_outputs(self, origin.match.path, scans_before, dicom_before));
    if (found_count(self) > scans_before + dicom_before)
        return CTPIPE_OK;
    /* A folder without a scan becomes a case that fails, as a missing file does. */
    return add_file(self, &origin.match);
}

static ctpipe_status add_manifest(finder *self, const ct_pattern *pattern, bool allow_empty) {
    self->pattern = pattern;
    const char *path = ct_path_join(self->arena, pattern->folder, pattern->text, self->error);
    if (!path)
        return ct_failure(self->error);
    if (access(path, F_OK) != 0) {
        ct_set_errno(self->error, CTPIPE_ERROR_USAGE, "open the manifest", path);
        return ct_blame_pattern(self->config, pattern, self->error);
    }
    ct_manifest *manifest = &self->manifest;
    CT_TRY(ct_manifest_load(self->arena, path, self->search.warnings, manifest, self->error));
    for (size_t i = 0; i < manifest->row_count; i++)
        CT_TRY(add_row(self, &manifest->rows[i]));
    return manifest->row_count ? CTPIPE_OK : found_nothing(self, "has no rows", allow_empty);
}

static ctpipe_status warn_of_foreign_scans(finder *self) {
    scan_array *foreign = &self->foreign_scans;
    drop_repeats(foreign, 0);
    if (foreign->count == 0)
        return CTPIPE_OK;
    bool is_one = foreign->count == 1;
    return ct_warn(self->search.warnings, self->error, "foreign_scans",
                   "%zu %s left out, since only %s can be read: %s%s", foreign->count,
                   is_one ? "scan is" : "scans are", ct_scan_formats(" and ").text,
                   foreign->items[0].source.path, is_one ? "" : " is the first");
}

/* What a damaged series does not tell cannot count against it: it fails instead. */
static ctpipe_status apply_select(finder *self, ct_found_scan *scan) {
    const ct_input_settings *select = &self->config->input;
    const ct_dicom_series *series = scan->source.series;
    bool is_known = !series->is_damaged || *series->modality;
    if (is_known && !ct_glob_matches_any_case(select->modality, series->modality))
        scan->skip_reason =
            ct_arena_printf(self->arena, self->error, "its modality is \"%s\", not %s",
                            series->modality, select->modality);
    else if (select->description && (!series->is_damaged || *series->description) &&
             !ct_glob_matches_any_case(select->description, series->description))
        scan->skip_reason = ct_arena_printf(self->arena, self->error,
                                            "its description \"%s\" does not match \"%s\"",
                                            series->description, select->description);
    else if (series->slice_count < select->min_slices && (!series->is_damaged || series->is_scout))
        scan->skip_reason =
            ct_arena_printf(self->arena, self->error, "it has %lld slice%s, and min_slices is %lld",
                            (long long)series->slice_count, series->slice_count == 1 ? "" : "s",
                            (long long)select->min_slices);
    else if (series->is_scout && series->problem)
        scan->skip_reason = "it holds only scout views or screen captures";
    else
        return CTPIPE_OK;
    return scan->skip_reason ? CTPIPE_OK : ct_failure(self->error);
}

/* All files at once, so that the helper program is started only a few times. */
static ctpipe_status add_series(finder *self) {
    const scan_array *files = &self->dicom_files;
    if (files->count == 0)
        return CTPIPE_OK;
    const char **paths = ct_arena_alloc(self->arena, 2 * files->count, sizeof *paths, self->error);
    if (!paths)
        return ct_failure(self->error);
    const char **scopes = paths + files->count;
    for (size_t i = 0; i < files->count; i++) {
        paths[i] = files->items[i].source.path;
        scopes[i] = files->items[i].origin->scope;
    }
    ct_dicom_series *series = NULL;
    size_t count = 0;
    CT_TRY(ct_dicom_group_within(self->search.exec, self->arena, paths, scopes, files->count,
                                 &series, &count));
    for (size_t i = 0; i < count; i++) {
        ct_found_scan scan = files->items[series[i].first_index];
        scan.source = (ct_source){series[i].folder, &series[i]};
        CT_TRY(apply_select(self, &scan));
        CT_TRY(append(self, &self->scans, scan));
    }
    return CTPIPE_OK;
}

static ctpipe_status make_cases(finder *self, ct_case_list *list) {
    list->cases = ct_arena_alloc(self->arena, self->scans.count, sizeof *list->cases, self->error);
    if (!list->cases)
        return ct_failure(self->error);
    for (size_t i = 0; i < self->scans.count; i++) {
        const ct_found_scan *scan = &self->scans.items[i];
        const ct_binding *bindings =
            ct_bind(self->arena, "case", scan->name, scan->origin->match.captures, self->error);
        if (!bindings)
            return ct_failure(self->error);
        list->cases[list->count++] = (ct_case_input){.name = scan->name,
                                                     .bindings = bindings,
                                                     .image = scan->source,
                                                     .skip_reason = scan->skip_reason};
        const ct_manifest_row *row = scan->origin->row;
        memcpy(list->cases[i].spacing,
               row && row->spacing[0] > 0 ? row->spacing : self->config->input.spacing,
               sizeof list->cases[i].spacing);
    }
    return CTPIPE_OK;
}

ctpipe_status ct_find_cases(ct_exec *exec, const ct_config *config, bool allow_empty,
                            ct_case_list *list) {
    *list = (ct_case_list){.warnings.arena = &list->arena};
    finder self = {.config = config,
                   .search = {.exec = exec, .arena = &list->arena, .warnings = &list->warnings},
                   .arena = &list->arena,
                   .error = exec->error};
    self.search.has_output = config->output && stat(config->output, &self.search.output) == 0;

    const ct_input_settings *input = &config->input;
    if (input->image_count == 0 && !input->manifest.text)
        return ct_fail(self.error, CTPIPE_ERROR_USAGE,
                       "%s: no input: set `input` in the config, or name the scans after it on "
                       "the command line",
                       config->path);
    for (size_t i = 0; i < input->image_count; i++)
        CT_TRY(add_pattern(&self, &input->images[i], allow_empty));
    if (input->image_count == 0)
        CT_TRY(add_manifest(&self, &input->manifest, allow_empty));
    CT_TRY(warn_of_foreign_scans(&self));
    CT_TRY(add_series(&self));
    CT_TRY(ct_name_scans(self.arena, config, self.scans.items, &self.scans.count, self.error));
    CT_TRY(make_cases(&self, list));
    CT_TRY(ct_pair_channels(&self.search, config, &self.manifest, self.scans.items, list));
    return ct_pair_labels(&self.search, config, self.scans.items, list);
}

void ct_case_list_free(ct_case_list *list) {
    ct_arena_free(&list->arena);
    *list = (ct_case_list){0};
}
