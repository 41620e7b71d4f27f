#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "io/file/path.h"
#include "pipeline/inputs/series/series.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Leaves room in a file name for an extension and for what staging adds. */
#define MAX_NAME_BYTES 200

static char *join_captures(ct_arena *arena, const ct_binding *last, ctpipe_error *error) {
    const char *before = last->next ? join_captures(arena, last->next, error) : "";
    if (!before)
        return NULL;
    return ct_arena_printf(arena, error, "%s%s%s", before, last->next ? "_" : "", last->value);
}

ctpipe_status ct_name_origin(ct_arena *arena, const ct_config *config, ct_origin *origin,
                             ctpipe_error *error) {
    const ct_binding *captures = origin->match.captures;
    const char *template = config->input.case_name;
    size_t length = 0;
    for (const char *at = template; at && (at = ct_template_next(at, &length)); at += length)
        origin->is_named_by_tags |= ct_is_keyword_placeholder(at, length, captures);
    if (template && !origin->is_named_by_tags)
        origin->name = ct_template_expand(arena, template, captures, error);
    else if (captures)
        origin->name = join_captures(arena, captures, error);
    else
        return CTPIPE_OK;
    return origin->name ? CTPIPE_OK : ct_failure(error);
}

static size_t extension_length(const char *name) {
    size_t known = ct_scan_extension(name), length = strlen(name);
    if (known > 0)
        return known;
    size_t stem = ct_ends_with(name, ".gz") ? length - 3 : length;
    const char *dot = memrchr(name, '.', stem);
    return dot && dot != name ? strlen(dot) : length - stem;
}

/* The path below the root, as part of a name. It is "" for a series in the root itself. */
static char *place_of(ct_arena *arena, const ct_found_scan *scan, ctpipe_error *error) {
    const char *path = scan->source.path;
    size_t end = strcmp(path, ".") == 0 ? 0 : strlen(path);
    if (!scan->source.series)
        end -= extension_length(ct_path_name(path));
    size_t start = CT_MIN(scan->root, end);
    char *place = ct_arena_copy(arena, path + start, end - start, error);
    for (char *slash = place; slash && (slash = strchr(slash, '/'));)
        *slash = '_';
    return place;
}

static const char *folder_name(ct_arena *arena, const char *folder, ctpipe_error *error) {
    const char *name = ct_path_name(folder);
    char resolved[PATH_MAX];
    if ((!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0) && realpath(folder, resolved))
        return ct_arena_printf(arena, error, "%s", ct_path_name(resolved));
    return name;
}

/* Scans are of one family if they were found under one name in one file or folder, or if their tags
 * give them one name. */
static int by_family(const ct_found_scan *a, const ct_found_scan *b) {
    const ct_origin *from_a = a->origin, *from_b = b->origin;
    if (a->tag_name || b->tag_name)
        return a->tag_name && b->tag_name ? strcmp(a->tag_name, b->tag_name) : a->tag_name ? 1 : -1;
    int order = strcmp(from_a->scope, from_b->scope);
    if (order == 0)
        order = strcmp(from_a->match.is_folder ? from_a->match.path : a->source.path,
                       from_b->match.is_folder ? from_b->match.path : b->source.path);
    return order;
}

/* How far two scans of a family are alike. Each level includes those before it. */
typedef enum likeness { UNLIKE, SAME_PLACE, SAME_NUMBER, SAME_UID, SAME_ACQUISITION } likeness;

/* Where names may not come from paths, the whole family counts as one place. */
static likeness compare(const ct_found_scan *left, const ct_found_scan *right, int *order) {
    const ct_dicom_series *a = left->source.series, *b = right->source.series;
    if ((*order = left->hides_place ? 0 : strcmp(left->source.path, right->source.path)))
        return UNLIKE;
    if (!a || !b) {
        *order = !a - !b;
        return left->hides_place && !a && !b ? SAME_ACQUISITION : UNLIKE;
    }
    if ((*order = (a->number > b->number) - (a->number < b->number)))
        return SAME_PLACE;
    if ((*order = strcmp(a->uid, b->uid)))
        return SAME_NUMBER;
    return (*order = a->acquisition - b->acquisition) ? SAME_UID : SAME_ACQUISITION;
}

static int by_series(const void *left, const void *right) {
    const ct_found_scan *a = left, *b = right;
    int order = by_family(a, b);
    if (order == 0)
        compare(a, b, &order);
    return order ? order : strcmp(a->source.path, b->source.path);
}

/* What tells the series at `index` from the others in its place, which stand next to it. */
static const char *series_suffix(ct_arena *arena, const ct_found_scan *family, size_t count,
                                 size_t index, ctpipe_error *error) {
    bool has[SAME_ACQUISITION + 1] = {false};
    size_t copy = 1;
    for (int side = -1, ignored; side <= 1; side += 2) {
        likeness found = SAME_UID;
        for (size_t i = index + (size_t)side; i < count && found >= SAME_UID; i += (size_t)side) {
            has[found = compare(&family[index], &family[i], &ignored)] = true;
            copy += found == SAME_ACQUISITION && side < 0;
        }
    }
    const ct_dicom_series *series = family[index].source.series;
    ct_text text = {0};
    if (series && (has[SAME_PLACE] || has[SAME_NUMBER]))
        ct_text_printf(&text, "_%lld", (long long)series->number);
    if (series && has[SAME_NUMBER]) {
        ct_checksum digest = ct_checksum_of(series->uid, strlen(series->uid));
        ct_text_printf(&text, "_%.8s", strchr(digest.text, ':') + 1);
    }
    if (series && series->acquisition > 0 && (has[SAME_UID] || !family[index].origin->name))
        ct_text_printf(&text, "_acq%d", series->acquisition);
    if (family[index].hides_place && (has[SAME_ACQUISITION] || !series))
        ct_text_printf(&text, "_%s%zu", series ? "copy" : "file", copy);
    const char *suffix =
        text.failed ? NULL : ct_arena_printf(arena, error, "%s", text.data ? text.data : "");
    if (text.failed)
        (void)ct_fail_memory(error);
    ct_text_free(&text);
    return suffix;
}

static const char *given_name(const ct_found_scan *scan) {
    return scan->tag_name ? scan->tag_name : scan->origin->name;
}

static const char *name_in_family(ct_arena *arena, const ct_found_scan *family, size_t count,
                                  size_t index, ctpipe_error *error) {
    const ct_found_scan *scan = &family[index];
    const char *suffix = series_suffix(arena, family, count, index, error);
    const char *given = given_name(scan),
               *place = scan->hides_place ? "" : place_of(arena, scan, error);
    if (!suffix || !place)
        return NULL;
    if (given)
        return ct_arena_printf(arena, error, "%s%s%s%s", given, *place ? "_" : "", place,
                               *place || *suffix || !scan->skip_reason ? suffix : "_skipped");
    if (!*place && scan->source.series)
        place = folder_name(arena, scan->source.path, error);
    return place ? ct_arena_printf(arena, error, "%s%s", place, suffix) : NULL;
}

/* A given name goes as it is to the only scan that will be read. */
static ctpipe_status name_family(ct_arena *arena, ct_found_scan *family, size_t count,
                                 ctpipe_error *error) {
    size_t selected = 0;
    for (size_t i = 0; i < count; i++)
        selected += !family[i].skip_reason;
    for (size_t i = 0; i < count; i++) {
        ct_found_scan *scan = &family[i];
        bool is_only = count == 1 || (selected == 1 && !scan->skip_reason);
        scan->name = is_only && given_name(scan) ? given_name(scan)
                                                 : name_in_family(arena, family, count, i, error);
        if (!scan->name)
            return ct_failure(error);
    }
    return CTPIPE_OK;
}

static ctpipe_status blame_origin(const ct_config *config, const ct_origin *origin,
                                  ctpipe_error *error) {
    if (!origin->row)
        return ct_blame_pattern(config, origin->pattern, error);
    return ct_blame(error, "%s:%d", origin->pattern->text, origin->row->line);
}

static ctpipe_status check_name(const ct_config *config, const ct_found_scan *scan,
                                ctpipe_error *error) {
    const char *name = scan->name;
    const char *fault = !*name                          ? "is empty"
                        : strchr(name, '/')             ? "holds a \"/\""
                        : strstr(name, "..")            ? "holds \"..\""
                        : name[0] == '.'                ? "starts with a dot"
                        : strlen(name) > MAX_NAME_BYTES ? "is longer than 200 bytes"
                                                        : NULL;
    if (!fault)
        return CTPIPE_OK;
    ct_set_error(error, CTPIPE_ERROR_USAGE,
                 "%s: its case name \"%s\" %s, and case names become file names", scan->source.path,
                 name, fault);
    return blame_origin(config, scan->origin, error);
}

static int by_name(const void *left, const void *right) {
    const ct_found_scan *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (order == 0)
        order = a->origin->row ? a->origin->row->line - b->origin->row->line : 0;
    return order ? order : strcmp(a->source.path, b->source.path);
}

/* A shell that expands a star names both halves of a pair. */
static bool is_data_of(const char *data, const char *header) {
    size_t stem = strlen(header) - extension_length(ct_path_name(header));
    return ct_scan_extension(ct_path_name(data)) == 0 && strncmp(data, header, stem + 1) == 0 &&
           (ct_ends_with(header, ".mhd") || ct_ends_with(header, ".nhdr") ||
            ct_same_start(header + stem, ".hdr", 4));
}

static ctpipe_status refuse_twins(const ct_config *config, const ct_found_scan *first,
                                  const ct_found_scan *second, ctpipe_error *error) {
    const char *hint = second->origin->row ? "give each row its own `case`"
                       : strcmp(first->source.path, second->source.path) == 0 ? "name it only once"
                       : config->input.case_name
                           ? "put the captures that tell them apart into `case`"
                           : "rename one, or capture what tells them apart, as in "
                             "\"{case}/ct.nii.gz\"";
    ct_set_error(error, CTPIPE_ERROR_USAGE, "two cases have the name \"%s\": %s and %s; %s",
                 first->name, first->source.path, second->source.path, hint);
    return blame_origin(config, second->origin, error);
}

ctpipe_status ct_name_scans(ct_arena *arena, const ct_config *config, ct_found_scan *scans,
                            size_t *count, ctpipe_error *error) {
    if (*count == 0)
        return CTPIPE_OK;
    bool has_series = false;
    for (size_t i = 0; i < *count; i++) {
        scans[i].hides_place = scans[i].tag_name || (config->is_private && scans[i].origin->name);
        has_series |= scans[i].source.series != NULL;
    }
    /* Without any DICOM, a keyword is more likely a misspelt capture, and this says so. */
    const ct_origin *first = scans->origin;
    if (!has_series && first->is_named_by_tags && first->pattern->line > 0 &&
        !ct_template_expand(arena, config->input.case_name, first->match.captures, error))
        return blame_origin(config, first, error);
    qsort(scans, *count, sizeof *scans, by_series);
    for (size_t begin = 0, end = 0; begin < *count; begin = end) {
        while (end < *count && by_family(&scans[begin], &scans[end]) == 0)
            end++;
        CT_TRY(name_family(arena, scans + begin, end - begin, error));
    }
    qsort(scans, *count, sizeof *scans, by_name);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        CT_TRY(check_name(config, &scans[i], error));
        if (kept == 0 || strcmp(scans[kept - 1].name, scans[i].name) != 0)
            scans[kept++] = scans[i];
        else if (!is_data_of(scans[i].source.path, scans[kept - 1].source.path))
            return refuse_twins(config, &scans[kept - 1], &scans[i], error);
    }
    *count = kept;
    return CTPIPE_OK;
}
