/* Positions that occur more than once in a series: a file that was sent twice, or several passes
 * over the same part of the body. */
#include "io/formats/dicom/stack.h"

#include <stdlib.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int ct_dicom_by_place(const ct_dicom_frame *a, const ct_dicom_frame *b) {
    for (int i = 0; i < 3; i++) {
        double first = a->position[i], second = b->position[i];
        if (first != second && !(isnan(first) && isnan(second)))
            return first < second || isnan(second) ? -1 : 1;
    }
    return 0;
}

/* ---- Copies ---- */

static int by_instance(const void *left, const void *right) {
    const ct_dicom_header *a = *(void *const *)left, *b = *(void *const *)right;
    int order = ct_dicom_by_place(a->frames, b->frames);
    if (order == 0)
        order = strcmp(a->instance_uid, b->instance_uid);
    return order ? order : ORDER(a, b);
}

static bool have_same_tags(const ct_dicom_header *a, const ct_dicom_header *b) {
    const ct_dicom_storage *first = &a->storage, *second = &b->storage;
    const void *frames_a = a->frames, *frames_b = b->frames; /* as bytes, since NaN is "absent" */
    return strcmp(a->instance_uid, b->instance_uid) == 0 &&
           a->instance_number == b->instance_number && first->flags == second->flags &&
           first->frame_count == second->frame_count &&
           memcmp(&first->layout, &second->layout, sizeof first->layout) == 0 &&
           memcmp(&first->padding, &second->padding, sizeof first->padding) == 0 &&
           memcmp(frames_a, frames_b, (size_t)first->frame_count * sizeof *a->frames) == 0;
}

/* An archive stamps each copy's header with its own name, so only the pixels are compared. */
static int64_t compared_from(const ct_dicom_storage *storage) {
    return storage->flags & CT_DICOM_IS_DEFLATED ? 0 : storage->pixel_offset;
}

static bool have_same_pixels(const ct_dicom_header *a, const ct_dicom_header *b) {
    int64_t from_a = compared_from(&a->storage), from_b = compared_from(&b->storage);
    int64_t size = a->storage.file_bytes - from_a;
    ct_infile *file_a = NULL, *file_b = NULL;
    ctpipe_error ignored; /* the slice then counts as doubled, which fails the series */
    bool is_same = size == b->storage.file_bytes - from_b &&
                   ct_infile_open(a->path, &file_a, &ignored) == CTPIPE_OK &&
                   ct_infile_open(b->path, &file_b, &ignored) == CTPIPE_OK;
    char bytes[2][1 << 14];
    for (int64_t at = 0; is_same && at < size; at += (int64_t)sizeof bytes[0]) {
        size_t piece = CT_MIN((size_t)(size - at), sizeof bytes[0]);
        is_same = ct_infile_peek(file_a, from_a + at, bytes[0], piece) &&
                  ct_infile_peek(file_b, from_b + at, bytes[1], piece) &&
                  memcmp(bytes[0], bytes[1], piece) == 0;
    }
    ct_infile_close(file_a);
    ct_infile_close(file_b);
    return is_same;
}

ctpipe_status ct_dicom_drop_copies(ct_exec *exec, ct_dicom_header *headers, size_t *count) {
    ct_dicom_header **sorted = ct_alloc(*count, sizeof(void *), exec->error);
    if (!sorted)
        return ct_failure(exec->error);
    for (size_t i = 0; i < *count; i++)
        sorted[i] = &headers[i];
    qsort(sorted, *count, sizeof(void *), by_instance);
    for (size_t i = *count - 1; i > 0 && !ct_cancelled(exec); i--)
        if (have_same_tags(sorted[i - 1], sorted[i]) && have_same_pixels(sorted[i - 1], sorted[i]))
            sorted[i]->frames = NULL;
    ct_free(sorted);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (headers[i].frames)
            headers[kept++] = headers[i];
    *count = kept;
    return ct_poll(exec);
}

/* ---- Acquisitions ---- */

/* The tags that may tell passes apart, the most trusted first. */
enum { PHASE, MOMENT, ACQUISITION, INSTANCE, CLUE_COUNT };

typedef struct visit {
    double height, clues[CLUE_COUNT];
    size_t place; /* frames at one position have the same */
    double key;   /* frames of one pass have the same */
    int32_t *acquisition;
} visit;

static int by_height(const void *a, const void *b) {
    return ORDER(((const visit *)a)->height, ((const visit *)b)->height);
}

/* Gives the first clue in which they differ, or CLUE_COUNT. */
static int telling_clue(const visit *a, const visit *b) {
    int clue = 0;
    while (clue < CLUE_COUNT && a->clues[clue] == b->clues[clue])
        clue++;
    return clue;
}

static int by_place_and_clues(const void *left, const void *right) {
    const visit *a = left, *b = right;
    int clue = telling_clue(a, b);
    if (a->place != b->place || clue == CLUE_COUNT)
        return ORDER(a->place, b->place);
    return ORDER(a->clues[clue], b->clues[clue]);
}

static int by_key(const void *left, const void *right) {
    const visit *a = left, *b = right;
    return a->key != b->key ? ORDER(a->key, b->key) : ORDER(a->place, b->place);
}

/* Gives how often the commonest position occurs. */
static size_t number_places(visit *visits, size_t count) {
    qsort(visits, count, sizeof *visits, by_height);
    size_t most = 1;
    for (size_t i = 1, run = 1; i < count; i++) {
        bool is_repeat = visits[i].height - visits[i - 1].height < CT_DICOM_TOLERANCE / 10;
        visits[i].place = visits[i - 1].place + !is_repeat;
        run = is_repeat ? run + 1 : 1;
        most = CT_MAX(most, run);
    }
    return most;
}

/* A tag tells the passes apart if it has one value for each. Many scanners give each turn of the
 * gantry a number and a time of its own, which would cut a pass into slabs. */
static bool split_by_clue(visit *visits, size_t count, int clue, size_t passes) {
    for (size_t i = 0; i < count; i++)
        visits[i].key = visits[i].clues[clue];
    qsort(visits, count, sizeof *visits, by_key);
    size_t values = 1;
    for (size_t i = 1; i < count; i++) {
        if (by_key(&visits[i - 1], &visits[i]) == 0)
            return false;
        values += visits[i - 1].key != visits[i].key;
    }
    return values == passes;
}

/* Whether each pass is numbered from one end to the other, and after the pass before it. */
static bool counts_through_passes(const visit *visits, size_t count, size_t length) {
    double highest = -INFINITY;
    for (const visit *own = visits; own < visits + count; own += length) {
        double first = own->clues[INSTANCE], last = own[length - 1].clues[INSTANCE];
        for (size_t i = 1; i < length; i++)
            if ((own[i].clues[INSTANCE] - own[i - 1].clues[INSTANCE]) * (last - first) <= 0)
                return false;
        if (fmin(first, last) <= highest)
            return false;
        highest = fmax(first, last);
    }
    return true;
}

/* Where every pass has every position, the first visit to each belongs to the first pass. Instance
 * numbers alone are trusted only if they count through one pass after the other. */
static bool split_by_turn(visit *visits, size_t count, size_t passes) {
    qsort(visits, count, sizeof *visits, by_place_and_clues);
    if ((visits[count - 1].place + 1) * passes != count)
        return false;
    bool needs_instances = false;
    for (size_t i = 0; i < count; i++) {
        visits[i].key = (double)(i % passes);
        needs_instances |= i % passes > 0 && telling_clue(&visits[i - 1], &visits[i]) >= INSTANCE;
    }
    qsort(visits, count, sizeof *visits, by_key);
    return !needs_instances || counts_through_passes(visits, count, count / passes);
}

typedef struct pass {
    double start; /* its earliest moment */
    const visit *first, *end;
} pass;

static int by_start(const void *left, const void *right) {
    const pass *a = left, *b = right;
    return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->first, b->first);
}

/* For visits in the order of their keys. */
static ctpipe_status number_passes(const visit *visits, size_t count, size_t pass_count,
                                   ctpipe_error *error) {
    pass *passes = ct_alloc(pass_count, sizeof *passes, error);
    if (!passes)
        return ct_failure(error);
    const visit *at = visits;
    for (pass *own = passes; own < passes + pass_count; own++) {
        *own = (pass){.start = INFINITY, .first = at};
        for (; at < visits + count && at->key == own->first->key; at++)
            own->start = fmin(own->start, at->clues[MOMENT]);
        own->end = at;
    }
    qsort(passes, pass_count, sizeof *passes, by_start);
    for (size_t i = 0; i < pass_count; i++)
        for (at = passes[i].first; at < passes[i].end; at++)
            *at->acquisition = (int32_t)i + 1;
    ct_free(passes);
    return CTPIPE_OK;
}

/* False unless all frames have a position and are parallel, without which heights mean nothing. */
static bool list_visits(const ct_dicom_header *headers, size_t count, int32_t *acquisitions,
                        visit *visits) {
    for (const ct_dicom_header *header = headers; header < headers + count; header++)
        for (int64_t k = 0; k < header->storage.frame_count; k++) {
            const ct_dicom_frame *frame = &header->frames[k];
            *visits =
                (visit){ct_dicom_height(frame, headers->frames),
                        {frame->phase, frame->moment, frame->acquisition, header->instance_number},
                        .acquisition = acquisitions++};
            for (int i = 0; i < 6; i++)
                if (!(fabs(frame->orientation[i] - headers->frames->orientation[i]) < 0.01))
                    return false;
            if (!isfinite(visits->height) || !isfinite(frame->moment))
                return false;
            visits++;
        }
    return true;
}

ctpipe_status ct_dicom_find_acquisitions(ct_arena *arena, ct_dicom_header *headers, size_t count,
                                         int32_t *passes, ctpipe_error *error) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += (size_t)headers[i].storage.frame_count;
    int32_t *acquisitions = ct_arena_alloc(arena, total, sizeof *acquisitions, error);
    visit *visits = acquisitions ? ct_alloc(total, sizeof *visits, error) : NULL;
    if (!visits)
        return ct_failure(error);
    size_t most =
        list_visits(headers, count, acquisitions, visits) ? number_places(visits, total) : 1;
    /* One position over and over is a bolus tracker, not so many volumes. */
    bool is_split =
        most > 1 && most < total &&
        (split_by_clue(visits, total, PHASE, most) ||
         split_by_clue(visits, total, ACQUISITION, most) ||
         split_by_clue(visits, total, MOMENT, most) || split_by_turn(visits, total, most));
    ctpipe_status status = is_split ? number_passes(visits, total, most, error) : CTPIPE_OK;
    ct_free(visits);
    *passes = is_split ? (int32_t)most : 0;
    for (size_t i = 0; i < count && is_split; acquisitions += headers[i++].storage.frame_count)
        headers[i].acquisitions = acquisitions;
    return status;
}
