/* Which series `select` takes. What a damaged series does not tell cannot count against it: it
 * fails instead. */
#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/inputs/series/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define MAX_TEXT_BYTES 1024
/* Scanners write 3.27 as 3.26999999999998, or by way of float32 as 3.27000021934509. The slack is
 * absolute, since a date is a number too. */
#define NUMBER_SLACK 1e-5

/* ---- where ---- */

/* An age such as 018M counts in years. */
static bool read_number(const char *value, double *number) {
    static const char units[] = "DWMY";
    static const double in_a_year[] = {365.25, 365.25 / 7, 12, 1};
    const char *unit =
        strlen(value) == 4 && strspn(value, "0123456789") == 3 ? strchr(units, value[3]) : NULL;
    if (unit)
        *number = (double)strtol(value, NULL, 10) / in_a_year[unit - units];
    return unit || ct_parse_number(value, number);
}

static bool is_in_range(const ctpipe_value *range, const char *value) {
    const ctpipe_value *min = ct_value_member(range, "min"), *max = ct_value_member(range, "max");
    double number;
    return read_number(value, &number) && !(min && number < min->number - NUMBER_SLACK) &&
           !(max && number > max->number + NUMBER_SLACK);
}

/* A backslash in a glob stands for itself, as it does between a tag's values. */
static bool matches_glob(const char *glob, const char *text) {
    char plain[2 * MAX_TEXT_BYTES], *out = plain;
    for (; *glob && out < plain + sizeof plain - 2; glob++)
        out = *glob == '\\' ? mempcpy(out, "\\\\", 2) : mempcpy(out, glob, 1);
    *out = '\0';
    return ct_same_word(plain, text) || ct_glob_matches_any_case(plain, text);
}

static bool value_passes(const ctpipe_value *test, const char *value, ct_tag_kind kind) {
    if (test->kind == CTPIPE_VALUE_MAP)
        return is_in_range(test, value);
    for (const ctpipe_value *glob = test->first; glob; glob = glob->next) {
        double wanted, found;
        if (kind == CT_TAG_NUMBER && ct_parse_number(glob->text, &wanted) &&
                    ct_parse_number(value, &found)
                ? fabs(wanted - found) <= NUMBER_SLACK
                : matches_glob(glob->text, value))
            return true;
    }
    return false;
}

/* As a whole, or by any one of its values. */
static bool tag_passes(const ctpipe_value *test, const ct_tag *tag) {
    bool passes = value_passes(test, tag->text, tag->kind);
    for (const char *at = tag->text; !passes && *at; at += *at == '\\') {
        char value[MAX_TEXT_BYTES + 1] = "";
        size_t length = strcspn(at, "\\");
        memcpy(value, at, CT_MIN(length, MAX_TEXT_BYTES));
        passes = value_passes(test, value, tag->kind);
        at += length;
    }
    return passes;
}

static const ct_tag *failing_tag(const ct_search *search, const ctpipe_value *where,
                                 const ct_dicom_series *series) {
    for (const ctpipe_value *test = where ? where->first : NULL; test; test = test->next) {
        const ct_tag *tag = ct_series_tag(search, series, test->key->text, strlen(test->key->text));
        if (tag && !tag_passes(test, tag))
            return tag;
    }
    return NULL;
}

static ctpipe_status judge(ct_search *search, const ct_input_settings *select,
                           ct_found_scan *scan) {
    ct_arena *arena = search->arena;
    ctpipe_error *error = search->exec->error;
    const ct_dicom_series *series = scan->source.series;
    const ct_tag *tag = failing_tag(search, select->where, series);
    bool is_known = !series->is_damaged || *series->modality;
    if (is_known && !ct_glob_matches_any_case(select->modality, series->modality))
        scan->skip_reason = ct_arena_printf(arena, error, "its modality is \"%s\", not %s",
                                            series->modality, select->modality);
    else if (select->description && (!series->is_damaged || *series->description) &&
             !ct_glob_matches_any_case(select->description, series->description))
        scan->skip_reason =
            ct_arena_printf(arena, error, "its description \"%s\" does not match \"%s\"",
                            series->description, select->description);
    else if (series->slice_count < select->min_slices && (!series->is_damaged || series->is_scout))
        scan->skip_reason =
            ct_arena_printf(arena, error, "it has %lld slice%s, and min_slices is %lld",
                            (long long)series->slice_count, series->slice_count == 1 ? "" : "s",
                            (long long)select->min_slices);
    else if (series->is_scout && series->problem)
        scan->skip_reason = "it holds only scout views or screen captures";
    else if (tag && *tag->text)
        scan->skip_reason =
            ct_arena_printf(arena, error, "its %s is \"%s\", which select.where does not take",
                            tag->name, tag->text);
    else if (tag)
        scan->skip_reason =
            ct_arena_printf(arena, error, "it has no %s, which select.where asks for", tag->name);
    else
        return CTPIPE_OK;
    if (scan->skip_reason && *series->foreign_syntax)
        scan->skip_reason =
            ct_arena_printf(arena, error, "%s; its transfer syntax is %s, which GDCM cannot decode",
                            scan->skip_reason, series->foreign_syntax);
    return scan->skip_reason ? CTPIPE_OK : ct_failure(error);
}

/* ---- best ---- */

typedef struct entrant {
    ct_found_scan *scan;
    double faults[2]; /* the lower the better, the first before the second */
} entrant;

/* The patient counts too, since some anonymisers give all studies one UID. Without any UID, a
 * folder is a study. */
static int by_study(const entrant *left, const entrant *right) {
    const ct_dicom_series *a = left->scan->source.series, *b = right->scan->source.series;
    int order = strcmp(a->study_uid, b->study_uid);
    if (order == 0)
        order = strcmp(a->patient, b->patient);
    return order || *a->study_uid ? order : strcmp(a->folder, b->folder);
}

static int by_merit(const void *left, const void *right) {
    const entrant *first = left, *second = right;
    const ct_dicom_series *a = first->scan->source.series, *b = second->scan->source.series;
    const int orders[] = {by_study(first, second),
                          ORDER(first->faults[0], second->faults[0]),
                          ORDER(first->faults[1], second->faults[1]),
                          ORDER(b->slice_count, a->slice_count),
                          ORDER(a->number, b->number),
                          strcmp(a->uid, b->uid)};
    for (size_t i = 0; i < CT_COUNT(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return strcmp(a->folder, b->folder);
}

/* To a hundredth of a millimetre, so that rounding in the tags decides nothing. */
static entrant entrant_of(ct_found_scan *scan, ct_best best) {
    const ct_dicom_series *series = scan->source.series;
    double thickness = series->thickness > 0 ? round(100 * series->thickness) : INFINITY;
    double shortness = -round(100 * series->length);
    return best == CT_BEST_THINNEST ? (entrant){scan, {thickness, shortness}}
                                    : (entrant){scan, {shortness, thickness}};
}

/* The acquisitions of a series win or lose together. */
static bool is_same_series(const ct_dicom_series *a, const ct_dicom_series *b) {
    return strcmp(a->uid, b->uid) == 0 && a->number == b->number &&
           strcmp(a->folder, b->folder) == 0;
}

static ctpipe_status keep_best(ct_search *search, ct_best best, ct_found_scan *scans,
                               size_t count) {
    ctpipe_error *error = search->exec->error;
    entrant *entrants = ct_arena_alloc(search->arena, count, sizeof *entrants, error),
            *end = entrants;
    if (!entrants)
        return CTPIPE_ERROR_MEMORY;
    for (ct_found_scan *scan = scans; scan < scans + count; scan++)
        if (scan->source.series && !scan->skip_reason && scan->source.series->slice_count > 0)
            *end++ = entrant_of(scan, best);
    qsort(entrants, (size_t)(end - entrants), sizeof *entrants, by_merit);
    for (const entrant *winner = entrants, *other = entrants; other < end; other++) {
        winner = by_study(winner, other) == 0 ? winner : other;
        const ct_dicom_series *kept = winner->scan->source.series;
        if (is_same_series(kept, other->scan->source.series))
            continue;
        other->scan->skip_reason = ct_arena_printf(
            search->arena, error, "select.best takes series %lld, the %s of its study",
            (long long)kept->number, best == CT_BEST_THINNEST ? "thinnest" : "longest");
        if (!other->scan->skip_reason)
            return CTPIPE_ERROR_MEMORY;
    }
    return CTPIPE_OK;
}

static ctpipe_status warn_if_none(ct_search *search, const ct_found_scan *scans, size_t count) {
    const ct_found_scan *largest = scans;
    for (const ct_found_scan *scan = scans; scan < scans + count; scan++) {
        if (!scan->skip_reason || !scan->source.series)
            return CTPIPE_OK;
        largest =
            scan->source.series->slice_count > largest->source.series->slice_count ? scan : largest;
    }
    bool is_shattered = count > 2 && largest->source.series->slice_count == 1;
    return ct_warn(
        search->warnings, search->exec->error, "nothing_selected",
        "none of the %zu DICOM series is selected. The largest is in %s: %s. %s", count,
        largest->source.path, largest->skip_reason,
        is_shattered ? "If these are the slices of one scan, each was given a SeriesInstanceUID of "
                       "its own, as some anonymisers do: give them all the same"
                     : "`ctpipe list` shows them all");
}

ctpipe_status ct_select_series(ct_search *search, const ct_input_settings *select,
                               ct_found_scan *scans, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (scans[i].source.series)
            CT_TRY(judge(search, select, &scans[i]));
    if (select->best != CT_BEST_ALL)
        CT_TRY(keep_best(search, select->best, scans, count));
    return count > 0 ? warn_if_none(search, scans, count) : CTPIPE_OK;
}
