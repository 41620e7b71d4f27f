#include "pipeline/inputs/inputs.h"

#include "core/base/text.h"
#include "io/file/path.h"
#include "io/formats/foreign.h"
#include "pipeline/inputs/manifest.h"
#include "pipeline/inputs/old_outputs.h"
#include "pipeline/inputs/series/series.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEADER_CACHE ".ctpipe/headers"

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
    scan_array scans, dicom_files, foreign_scans, archives;
    ct_origin *picks; /* the rows that pick a series */
    size_t pick_count;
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
    if (self->origin->row && ct_row_picks(self->origin->row))
        return ct_search_is_dicom(&self->search, file->path)
                   ? append(self, &self->dicom_files, scan)
                   : ct_poll(self->search.exec);
    scan.yields = ct_scan_yields(name) && !file->is_spelled_out;
    if (scan.yields || ct_scan_extension(name) > 0)
        return append(self, &self->scans, scan);
    CT_TRY(ct_poll(self->search.exec));
    if (ct_search_is_dicom(&self->search, file->path))
        return append(self, &self->dicom_files, scan);
    if (file->is_spelled_out)
        return append(self, &self->scans, scan);
    if (ct_foreign_scan_name(name))
        return append(self, &self->foreign_scans, scan);
    if (ct_archive_name(name))
        return append(self, &self->archives, scan);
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

/* Decides which of the scans that `written` has added to the first `scans_before` become cases. Old
 * results go first, so that they are neither counted as scans left out nor make others yield. */
static ctpipe_status settle_finds(finder *self, const char *written, size_t scans_before,
                                  size_t dicom_before) {
    size_t count = self->scans.count - scans_before;
    if (count == 0)
        return CTPIPE_OK;
    ct_found_scan *finds = self->scans.items + scans_before;
    bool has_others = self->dicom_files.count > dicom_before;
    CT_TRY(ct_drop_old_outputs(&self->search, written, has_others, finds, &count));
    for (size_t i = 0; i < count; i++)
        has_others |= !finds[i].yields;
    self->scans.count = scans_before;
    for (size_t i = 0; i < count; i++) {
        if (finds[i].yields && has_others)
            CT_TRY(append(self, &self->foreign_scans, finds[i]));
        else
            self->scans.items[self->scans.count++] = finds[i];
    }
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
    CT_TRY(written ? settle_finds(self, written, scans_before, dicom_before)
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
    const char *cause = ct_arena_printf(
        self->arena, self->error, "matches nothing that is %s%s", ct_scan_formats(" or ").text,
        self->archives.count > 0 ? "; unpack its zip or tar files first" : "");
    return cause ? found_nothing(self, cause, allow_empty) : ct_failure(self->error);
}

static ctpipe_status add_pick(finder *self, const ct_origin *origin) {
    self->picks =
        ct_arena_grow(self->arena, self->picks, self->pick_count, sizeof *origin, self->error);
    if (!self->picks)
        return ct_failure(self->error);
    self->picks[self->pick_count++] = *origin;
    return CTPIPE_OK;
}

static int by_pick(const void *left, const void *right) {
    const ct_origin *a = left, *b = right;
    int order = strcmp(a->match.path, b->match.path);
    return order ? order : a->row->line - b->row->line;
}

/* Hundreds of rows may pick from one folder, so only the first of them searches it. */
static ctpipe_status search_for_picks(finder *self) {
    if (self->pick_count > 0)
        qsort(self->picks, self->pick_count, sizeof *self->picks, by_pick);
    for (size_t i = 0; i < self->pick_count; i++)
        if (i == 0 || strcmp(self->picks[i - 1].match.path, self->picks[i].match.path) != 0)
            CT_TRY(add_origin(self, &self->picks[i]));
    return CTPIPE_OK;
}

static ctpipe_status add_row(finder *self, const ct_manifest_row *row) {
    const char *folder = self->manifest.folder;
    ct_origin origin = {.name = row->name, .pattern = self->pattern, .row = row};
    origin.match.path = ct_manifest_path(self->arena, folder, row->image, self->error);
    origin.scope = ct_arena_printf(self->arena, self->error, "%d", row->line);
    if (row->labels)
        origin.labels = ct_manifest_path(self->arena, folder, row->labels, self->error);
    else if (row->labels_series)
        origin.labels = origin.match.path;
    if (!origin.match.path || !origin.scope || (row->labels && !origin.labels))
        return ct_failure(self->error);
    origin.match.is_folder = ct_is_folder(origin.match.path);
    origin.match.is_spelled_out = true;
    if (self->config->is_private && !row->name)
        return ct_fail(self->error, CTPIPE_ERROR_USAGE,
                       "%s:%d: the row has no `case`; under `private` a case cannot be named after "
                       "its path, so give it a name",
                       self->manifest.path, row->line);
    if (ct_row_picks(row))
        return add_pick(self, &origin);
    size_t scans_before = self->scans.count, dicom_before = self->dicom_files.count;
    CT_TRY(add_origin(self, &origin));
    CT_TRY(settle_finds(self, origin.match.path, scans_before, dicom_before));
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
    CT_TRY(search_for_picks(self));
    return manifest->row_count ? CTPIPE_OK : found_nothing(self, "has no rows", allow_empty);
}

static ctpipe_status warn_of_foreign_scans(finder *self) {
    scan_array *foreign = &self->foreign_scans;
    drop_repeats(foreign, 0);
    if (foreign->count == 0)
        return CTPIPE_OK;
    bool is_one = foreign->count == 1, has_nrrd = false;
    for (size_t i = 0; i < foreign->count; i++)
        has_nrrd |= ct_scan_yields(foreign->items[i].source.path);
    return ct_warn(
        self->search.warnings, self->error, "foreign_scans",
        "%zu %s left out, since only %s can be read%s: %s%s", foreign->count,
        is_one ? "scan is" : "scans are", ct_scan_formats(" and ").text,
        has_nrrd
            ? ", and NRRD beside other formats only by its name or a glob such as \"**/*.nrrd\""
            : "",
        foreign->items[0].source.path, is_one ? "" : " is the first");
}

static ctpipe_status warn_of_archives(finder *self) {
    scan_array *archives = &self->archives;
    drop_repeats(archives, 0);
    if (archives->count == 0)
        return CTPIPE_OK;
    bool is_one = archives->count == 1;
    return ct_warn(self->search.warnings, self->error, "archives_left_out",
                   "%zu zip or tar %s not looked into; unpack any that holds scans: %s%s",
                   archives->count, is_one ? "file is" : "files are",
                   archives->items[0].source.path, is_one ? "" : " is the first");
}

static const ct_found_scan *first_file(const finder *self, const ct_dicom_series *series) {
    return &self->dicom_files.items[series->first_index];
}

static ctpipe_status add_one_series(finder *self, ct_found_scan scan,
                                    const ct_dicom_series *series) {
    scan.source = (ct_source){series->folder, series};
    if (scan.origin->is_named_by_tags &&
        !(scan.tag_name = ct_name_from_tags(&self->search, self->config, &scan)))
        return ct_blame_pattern(self->config, scan.origin->pattern, self->error);
    return append(self, &self->scans, scan);
}

static ctpipe_status add_picked(finder *self, const ct_origin *pick, const ct_dicom_series **found,
                                size_t count) {
    size_t before = self->scans.count;
    ct_found_scan scan = {.origin = pick};
    for (size_t i = 0; i < count; i++) {
        scan.root = first_file(self, found[i])->root;
        if (ct_is_picked(pick, found[i], found, count))
            CT_TRY(add_one_series(self, scan, found[i]));
    }
    if (self->scans.count > before)
        return CTPIPE_OK;
    const ct_dicom_series *missing = ct_missing_series(self->arena, pick, self->error);
    scan.root = strlen(pick->match.path);
    return missing ? add_one_series(self, scan, missing) : ct_failure(self->error);
}

static int by_first_file(const void *left, const void *right) {
    const ct_dicom_series *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->first_index > b->first_index) - (a->first_index < b->first_index);
}

/* In the order of their files, the series are in that of the picks that found them. */
static ctpipe_status add_picks(finder *self, const ct_dicom_series **found, size_t count) {
    qsort(found, count, sizeof(void *), by_first_file);
    size_t begin = 0, end = 0;
    for (const ct_origin *pick = self->picks; pick < self->picks + self->pick_count; pick++) {
        if (pick > self->picks && strcmp(pick[-1].match.path, pick->match.path) != 0)
            begin = end;
        while (end < count && first_file(self, found[end])->origin->row == pick->row)
            end++;
        CT_TRY(add_picked(self, pick, found + begin, end - begin));
    }
    return CTPIPE_OK;
}

/* All files at once, so that the helper program is started only a few times. */
static ctpipe_status add_series(finder *self) {
    const scan_array *files = &self->dicom_files;
    const char **paths = ct_arena_alloc(self->arena, 2 * files->count, sizeof *paths, self->error);
    if (!paths)
        return ct_failure(self->error);
    const char **scopes = paths + files->count;
    for (size_t i = 0; i < files->count; i++) {
        paths[i] = files->items[i].source.path;
        scopes[i] = files->items[i].origin->scope;
    }
    ct_dicom_series *series = NULL;
    size_t count = 0, pickable_count = 0;
    ctpipe_status status =
        ct_dicom_group_within(self->search.exec, self->arena, &self->search.dicom, paths, scopes,
                              files->count, &series, &count);
    if (status != CTPIPE_OK)
        return status == CTPIPE_ERROR_USAGE ? ct_blame(self->error, "%s", self->config->path)
                                            : status;
    const ct_dicom_series **pickable =
        ct_arena_alloc(self->arena, count, sizeof(void *), self->error);
    if (!pickable)
        return ct_failure(self->error);
    for (size_t i = 0; i < count; i++) {
        const ct_found_scan *file = first_file(self, &series[i]);
        if (file->origin->row && ct_row_picks(file->origin->row))
            pickable[pickable_count++] = &series[i];
        else
            CT_TRY(add_one_series(self, *file, &series[i]));
    }
    return self->pick_count > 0 ? add_picks(self, pickable, pickable_count) : CTPIPE_OK;
}

/* Headers name patients, so a private folder keeps none. */
static ctpipe_status load_headers(finder *self, ct_case_list *list) {
    CT_TRY(ct_list_keywords(&self->search, self->config));
    if (!self->config->output || self->config->is_private)
        return CTPIPE_OK;
    list->headers_path = ct_path_join(self->arena, self->config->output, HEADER_CACHE, self->error);
    if (!list->headers_path)
        return ct_failure(self->error);
    ct_dicom_cache_load(&list->headers, list->headers_path, &self->search.dicom);
    self->search.dicom.cache = &list->headers;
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
    CT_TRY(load_headers(&self, list));
    for (size_t i = 0; i < input->image_count; i++)
        CT_TRY(add_pattern(&self, &input->images[i], allow_empty));
    if (input->image_count == 0)
        CT_TRY(add_manifest(&self, &input->manifest, allow_empty));
    CT_TRY(warn_of_foreign_scans(&self));
    CT_TRY(warn_of_archives(&self));
    CT_TRY(add_series(&self));
    CT_TRY(ct_select_series(&self.search, input, self.scans.items, self.scans.count));
    CT_TRY(ct_name_scans(self.arena, config, self.scans.items, &self.scans.count, self.error));
    CT_TRY(make_cases(&self, list));
    CT_TRY(ct_gather_tags(&self.search, config, &self.manifest, self.scans.items, list));
    CT_TRY(ct_pair_channels(&self.search, config, &self.manifest, self.scans.items, list));
    return ct_pair_labels(&self.search, config, self.scans.items, list);
}

void ct_case_list_free(ct_case_list *list) {
    ct_dicom_cache_free(&list->headers);
    ct_arena_free(&list->arena);
    *list = (ct_case_list){0};
}
