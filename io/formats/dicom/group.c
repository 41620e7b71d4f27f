#include "core/base/letter_case.h"
#include "io/file/path.h"
#include "io/formats/dicom/stack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct grouping {
    ct_exec *exec;
    const ct_dicom_query *query;
    ct_arena *arena;
    ct_arena scratch;
    ctpipe_error *error;
    ct_dicom_series *series;
    size_t series_count;
} grouping;

typedef int header_order(const ct_dicom_header *a, const ct_dicom_header *b);

static size_t folder_length(const char *path) {
    return (size_t)(ct_path_name(path) - path);
}

static int by_folder(const ct_dicom_header *a, const ct_dicom_header *b) {
    size_t length_a = folder_length(a->path), length_b = folder_length(b->path);
    int order = strcmp(a->scope, b->scope);
    if (order == 0)
        order = memcmp(a->path, b->path, CT_MIN(length_a, length_b));
    return order ? order : (length_a > length_b) - (length_a < length_b);
}

/* Where anonymising has removed the UID, the series number serves. */
static int by_series(const ct_dicom_header *a, const ct_dicom_header *b) {
    int order = strcmp(a->scope, b->scope);
    if (order == 0)
        order = strcmp(a->uid, b->uid);
    return order || *a->uid ? order : (a->number > b->number) - (a->number < b->number);
}

static int by_folder_and_path(const void *left, const void *right) {
    const ct_dicom_header *a = left, *b = right;
    int order = by_folder(a, b);
    return order ? order : strcmp(a->path, b->path);
}

static int by_series_and_path(const void *a, const void *b) {
    int order = by_series(a, b);
    return order ? order : by_folder_and_path(a, b);
}

/* How many headers at the start are alike. */
static size_t run_length(const ct_dicom_header *headers, size_t count, header_order *order) {
    size_t length = 1;
    while (length < count && order(&headers[0], &headers[length]) == 0)
        length++;
    return length;
}

static bool is_index(const ct_dicom_header *header) {
    return (header->storage.flags & CT_DICOM_IS_DIRECTORY) ||
           ct_same_word(ct_path_name(header->path), "DICOMDIR");
}

/* Leaves out DICOMDIR files and files that were given twice. */
static size_t drop_extras(ct_dicom_header *headers, size_t count) {
    qsort(headers, count, sizeof *headers, by_folder_and_path);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_index(&headers[i]) &&
            (kept == 0 || by_folder_and_path(&headers[kept - 1], &headers[i]) != 0))
            headers[kept++] = headers[i];
    return kept;
}

static ctpipe_status drop_strays(grouping *self, ct_dicom_header *headers, size_t *count) {
    size_t kept = 0;
    for (size_t begin = 0, length; begin < *count; begin += length) {
        bool is_spread = false;
        length = run_length(headers + begin, *count - begin, by_folder);
        CT_TRY(ct_dicom_spread_damage(&self->scratch, headers + begin, length, &is_spread,
                                      self->error));
        for (size_t i = begin; i < begin + length; i++)
            if (!is_spread || *headers[i].uid || headers[i].frames)
                headers[kept++] = headers[i];
    }
    *count = kept;
    return CTPIPE_OK;
}

static const char *common_folder(grouping *self, const ct_dicom_header *headers, size_t count) {
    const char *first = headers[0].path;
    size_t length = folder_length(first);
    for (size_t i = 1; i < count; i++)
        while (length > 0 &&
               (first[length - 1] != '/' || strncmp(first, headers[i].path, length) != 0))
            length--;
    return length == 0 ? "."
                       : ct_arena_copy(self->arena, first, CT_MAX(length - 1, 1), self->error);
}

static bool is_capture(const ct_dicom_header *header) {
    return header->storage.flags & CT_DICOM_IS_CAPTURE;
}

/* Where the slices are captures too, a damaged one is a slice whose position was lost. */
static bool is_scout(const ct_dicom_header *header, bool slices_are_captures) {
    if (header->storage.flags & CT_DICOM_IS_LOCALIZER)
        return true;
    return is_capture(header) && !ct_dicom_has_position(header) &&
           !(slices_are_captures && header->problem);
}

/* Some scanners put a picture of the slices' places, or a report, into the series itself. */
static size_t keep_slices(ct_dicom_header *headers, size_t count, size_t *scouts) {
    bool slices_are_captures = false;
    for (size_t i = 0; i < count; i++)
        slices_are_captures |= is_capture(&headers[i]) && ct_dicom_has_position(&headers[i]);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_scout(&headers[i], slices_are_captures))
            ++*scouts;
        else if (headers[i].frames || headers[i].problem)
            headers[kept++] = headers[i];
    }
    return kept;
}

static const char *keep(grouping *self, const char *text) {
    return ct_arena_copy(self->arena, text, strlen(text), self->error);
}

static ctpipe_status set_problem(grouping *self, const ctpipe_error *cause,
                                 ct_dicom_series *series) {
    series->cause = ct_cause_of(cause);
    series->problem = ct_arena_printf(self->arena, self->error, "%s: DICOM series %lld: %s",
                                      series->folder, (long long)series->number, cause->message);
    return series->problem ? CTPIPE_OK : ct_failure(self->error);
}

static ctpipe_status add_stack(grouping *self, const ct_dicom_header *headers, size_t count,
                               size_t scouts_left_out, ct_dicom_series *series) {
    ct_dicom_stack *stack = ct_arena_alloc(self->arena, 1, sizeof *stack, self->error);
    if (!stack)
        return ct_failure(self->error);
    stack->scouts_left_out = scouts_left_out;
    ctpipe_error cause = {0};
    ctpipe_status status =
        ct_dicom_stack_make(self->arena, headers, count, series->acquisition, stack, &cause);
    if (status == CTPIPE_ERROR_MEMORY)
        return ct_fail_memory(self->error);
    if (status != CTPIPE_OK)
        return set_problem(self, &cause, series);
    series->stack = stack;
    return CTPIPE_OK;
}

/* Of the first file that has them. */
static ctpipe_status add_tags(grouping *self, const ct_dicom_header *headers, size_t count,
                              ct_dicom_series *series) {
    while (count > 0 && !headers->tags)
        headers++, count--;
    if (count == 0)
        return CTPIPE_OK;
    ct_tag *tags =
        ct_arena_alloc(self->arena, self->query->keyword_count, sizeof *tags, self->error);
    char *at = ct_arena_copy(self->arena, headers->tags, strlen(headers->tags), self->error);
    if (!tags || !at)
        return ct_failure(self->error);
    for (size_t i = 0; i < self->query->keyword_count; i++) {
        tags[i] = (ct_tag){self->query->keywords[i], "", CT_TAG_FREE_TEXT};
        char *end = strchr(at, CT_DICOM_TAG_END);
        if (!end || end == at)
            continue;
        tags[i].kind = (ct_tag_kind)*at;
        tags[i].text = at + 1;
        *end = '\0';
        at = end + 1;
    }
    series->tags = tags;
    return CTPIPE_OK;
}

/* From the tags alone, so that a series that is no volume has these too. */
static void measure(const ct_dicom_header *headers, size_t count, ct_dicom_series *series) {
    double low = INFINITY, high = -INFINITY;
    for (const ct_dicom_header *header = headers; header < headers + count; header++)
        for (int64_t k = 0; k < header->storage.frame_count; k++) {
            if (!ct_dicom_frame_is_in(header, k, series->acquisition))
                continue;
            const ct_dicom_frame *frame = &header->frames[k];
            double height = ct_dicom_height(frame, frame);
            series->slice_count++;
            series->thickness = fmax(series->thickness, frame->thickness);
            low = fmin(low, height);
            high = fmax(high, height);
        }
    series->length = high > low ? high - low : 0;
    if (series->thickness == 0 && series->slice_count > 1)
        series->thickness = series->length / (double)(series->slice_count - 1);
}

/* Adds a series that has no stack yet, as the last. */
static ctpipe_status describe(grouping *self, const ct_dicom_header *headers, size_t count,
                              int32_t acquisition) {
    self->series = ct_arena_grow(self->arena, self->series, self->series_count,
                                 sizeof *self->series, self->error);
    if (!self->series)
        return ct_failure(self->error);
    ct_dicom_series *series = &self->series[self->series_count++];
    *series = (ct_dicom_series){
        .study_uid = keep(self, headers[0].study_uid),
        .frame_uid = keep(self, headers[0].frame_uid),
        .sop_class = keep(self, headers[0].sop_class),
        .uid = keep(self, headers[0].uid),
        .modality = keep(self, headers[0].modality),
        .description = keep(self, headers[0].description),
        .patient = keep(self, headers[0].patient),
        .foreign_syntax = keep(self, headers[0].foreign_syntax),
        .number = headers[0].number,
        .acquisition = acquisition,
        .folder = common_folder(self, headers, count),
        .files = ct_arena_alloc(self->arena, count, sizeof *series->files, self->error),
        .file_count = count,
        .first_index = headers[0].index};
    if (!series->uid || !series->modality || !series->description || !series->folder ||
        !series->files || !series->study_uid || !series->frame_uid || !series->sop_class ||
        !series->patient || !series->foreign_syntax)
        return ct_failure(self->error);
    for (size_t i = 0; i < count; i++)
        series->files[i] = headers[i].path;
    measure(headers, count, series);
    CT_TRY(add_tags(self, headers, count, series));
    return ct_dicom_list_objects(self->arena, headers, count, series, self->error);
}

static ctpipe_status add_acquisitions(grouping *self, const ct_dicom_header *headers, size_t count,
                                      int32_t passes, size_t scouts) {
    ct_dicom_header *own = ct_arena_alloc(&self->scratch, count, sizeof *own, self->error);
    if (!own)
        return ct_failure(self->error);
    for (int32_t acquisition = 1; acquisition <= passes; acquisition++) {
        size_t own_count = 0;
        for (size_t i = 0; i < count; i++) {
            int64_t k = 0;
            while (k < headers[i].storage.frame_count &&
                   !ct_dicom_frame_is_in(&headers[i], k, acquisition))
                k++;
            if (k < headers[i].storage.frame_count)
                own[own_count++] = headers[i];
        }
        CT_TRY(ct_poll(self->exec));
        CT_TRY(describe(self, own, own_count, acquisition));
        CT_TRY(add_stack(self, own, own_count, scouts, &self->series[self->series_count - 1]));
    }
    return CTPIPE_OK;
}

/* A scanner's summary pages are captures that all carry one position. */
static bool are_screens(const ct_dicom_header *headers, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!is_capture(&headers[i]) || headers[i].storage.frame_count != 1 ||
            ct_dicom_by_place(headers[i].frames, headers[0].frames) != 0)
            return false;
    return count > 1;
}

static bool has_two_patients(const ct_dicom_header *headers, size_t count, ctpipe_error *cause) {
    const ct_dicom_header *first = headers;
    for (const ct_dicom_header *other = headers; other < headers + count; other++) {
        first = *first->patient ? first : other;
        if (!*other->patient || strcmp(first->patient, other->patient) == 0)
            continue;
        (void)ct_fail_input(
            cause, CT_CAUSE_MIXED_SLICES,
            "it holds two patients: %s is of \"%s\" and %s of \"%s\"; export each again, "
            "with a series UID of its own",
            ct_path_name(first->path), first->patient, ct_path_name(other->path), other->patient);
        return true;
    }
    return false;
}

static ctpipe_status add_series(grouping *self, ct_dicom_header *headers, size_t count) {
    size_t scouts = 0, slices = keep_slices(headers, count, &scouts);
    count = slices > 0 ? slices : count;
    const char *damage = NULL;
    for (size_t i = 0; i < count && !damage; i++)
        damage = headers[i].problem;
    bool is_scout = slices > 0 ? are_screens(headers, count) : scouts > 0;
    ctpipe_error mixture;
    bool is_mixed = !damage && has_two_patients(headers, count, &mixture);
    int32_t passes = 0;
    if (slices > 0 && !is_scout && !damage && !is_mixed) {
        CT_TRY(ct_dicom_drop_copies(self->exec, headers, &count));
        CT_TRY(ct_dicom_find_acquisitions(&self->scratch, headers, count, &passes, self->error));
    }
    if (passes > 0)
        return add_acquisitions(self, headers, count, passes, scouts);
    CT_TRY(describe(self, headers, count, 0));
    ct_dicom_series *series = &self->series[self->series_count - 1];
    series->is_scout = is_scout;
    series->is_damaged = damage != NULL;
    series->cause = damage ? CT_CAUSE_UNREADABLE_SLICE : CT_CAUSE_UNNAMED;
    if (damage)
        return (series->problem = keep(self, damage)) ? CTPIPE_OK : ct_failure(self->error);
    return is_mixed ? set_problem(self, &mixture, series)
                    : add_stack(self, headers, count, slices > 0 ? scouts : 0, series);
}

static int by_position(const void *left, const void *right) {
    const ct_dicom_header *a = left, *b = right;
    if (!a->frames || !b->frames)
        return !a->frames - !b->frames;
    int order = ct_dicom_by_place(a->frames, b->frames);
    return order ? order : by_folder(a, b);
}

/* Folders hold copies of a series, not its parts, if they have a slice's place in common. */
static bool are_copies(ct_dicom_header *headers, size_t count) {
    qsort(headers, count, sizeof *headers, by_position);
    bool repeats = !headers[0].frames;
    for (size_t i = 1; i < count && headers[i].frames && !repeats; i++)
        repeats = by_folder(&headers[i - 1], &headers[i]) != 0 &&
                  ct_dicom_by_place(headers[i - 1].frames, headers[i].frames) == 0;
    qsort(headers, count, sizeof *headers, by_folder_and_path);
    return repeats;
}

static ctpipe_status add_folders(grouping *self, ct_dicom_header *headers, size_t count) {
    if (run_length(headers, count, by_folder) < count && *headers[0].uid &&
        !are_copies(headers, count))
        return add_series(self, headers, count);
    for (size_t begin = 0, length; begin < count; begin += length) {
        length = run_length(headers + begin, count - begin, by_folder);
        CT_TRY(add_series(self, headers + begin, length));
    }
    return CTPIPE_OK;
}

static int by_folder_and_number(const void *left, const void *right) {
    const ct_dicom_series *a = left, *b = right;
    int order = strcmp(a->folder, b->folder);
    if (order == 0)
        order = (a->number > b->number) - (a->number < b->number);
    if (order == 0)
        order = strcmp(a->uid, b->uid);
    return order ? order : a->acquisition - b->acquisition;
}

static ctpipe_status group(grouping *self, const char *const *files, const char *const *scopes,
                           size_t count) {
    ct_dicom_header *headers = ct_arena_alloc(&self->scratch, count, sizeof *headers, self->error);
    if (!headers)
        return ct_failure(self->error);
    for (size_t i = 0; i < count; i++)
        headers[i] =
            (ct_dicom_header){.path = files[i], .scope = scopes ? scopes[i] : "", .index = i};
    CT_TRY(ct_dicom_read_headers(self->exec, &self->scratch, self->query, headers, count));
    count = drop_extras(headers, count);
    CT_TRY(drop_strays(self, headers, &count));
    qsort(headers, count, sizeof *headers, by_series_and_path);
    for (size_t begin = 0, length; begin < count; begin += length) {
        length = run_length(headers + begin, count - begin, by_series);
        CT_TRY(add_folders(self, headers + begin, length));
    }
    if (self->series_count > 0)
        qsort(self->series, self->series_count, sizeof *self->series, by_folder_and_number);
    return ct_dicom_link_objects(self->arena, self->series, self->series_count, self->error);
}

ctpipe_status ct_dicom_group_within(ct_exec *exec, ct_arena *arena, const ct_dicom_query *query,
                                    const char *const *files, const char *const *scopes,
                                    size_t file_count, ct_dicom_series **series,
                                    size_t *series_count) {
    grouping self = {.exec = exec, .query = query, .arena = arena, .error = exec->error};
    ctpipe_status status = file_count ? group(&self, files, scopes, file_count) : CTPIPE_OK;
    ct_arena_free(&self.scratch);
    *series = self.series;
    *series_count = status == CTPIPE_OK ? self.series_count : 0;
    return status;
}

ctpipe_status ct_dicom_group(ct_exec *exec, ct_arena *arena, const char *const *files,
                             size_t file_count, ct_dicom_series **series, size_t *series_count) {
    return ct_dicom_group_within(exec, arena, &(ct_dicom_query){0}, files, NULL, file_count, series,
                                 series_count);
}
