/* Which DICOM series the path of a case's labels or channel stands for. */
#include "io/file/path.h"
#include "pipeline/inputs/series/series.h"

#include <stdlib.h>
#include <string.h>

/* All files are grouped at once, so that the helper program is started only a few times. A file's
 * scope is the path that led to it, so that no series spans two. */
typedef struct dicom_files {
    ct_search *search;
    const char *scope; /* the one being searched */
    const char **paths, **scopes;
    size_t count;
} dicom_files;

typedef struct candidate {
    const char *scope;
    const ct_dicom_series *series;
} candidate;

static ctpipe_status add_if_dicom(void *context, const ct_match *file) {
    dicom_files *self = context;
    ct_arena *arena = self->search->arena;
    ctpipe_error *error = self->search->exec->error;
    if (ct_scan_extension(ct_path_name(file->path)) > 0 ||
        !ct_search_is_dicom(self->search, file->path))
        return CTPIPE_OK;
    self->paths = ct_arena_grow(arena, self->paths, self->count, sizeof *self->paths, error);
    self->scopes = ct_arena_grow(arena, self->scopes, self->count, sizeof *self->scopes, error);
    if (!self->paths || !self->scopes)
        return CTPIPE_ERROR_MEMORY;
    self->paths[self->count] = file->path;
    self->scopes[self->count++] = self->scope;
    return CTPIPE_OK;
}

static ctpipe_status gather(dicom_files *self, const char *path) {
    const ct_match match = {.path = path, .is_folder = ct_is_folder(path)};
    self->scope = path;
    return match.is_folder ? ct_search_folder(self->search, &match, add_if_dicom, self)
                           : add_if_dicom(self, &match);
}

static bool is_labels(const ct_companion *companion) {
    return strcmp(companion->name, "labels") == 0;
}

/* How well a series suits; 0 if not at all. */
static int rank(const ct_companion *companion, const ct_dicom_series *series) {
    if (companion->pick)
        return !ct_names_series(companion->pick, series)              ? 0
               : strcmp(series->folder, companion->source->path) == 0 ? 2
                                                                      : 1;
    const ct_dicom_object *object = series->objects;
    bool is_drawn = object && object->kind != CT_DICOM_DOSE;
    return series->is_scout || is_drawn ? 1 : 2;
}

/* Labels are a structure set or a segmentation if there is one, and else a series of images. */
static ctpipe_status choose_drawn(ct_search *search, const ct_companion *labels,
                                  const candidate *candidates, size_t count, bool *is_found) {
    ct_arena arena = {0};
    const ct_dicom_object **objects = NULL;
    size_t total = 0;
    ctpipe_status status = CTPIPE_OK;
    for (size_t i = 0; i < count && status == CTPIPE_OK; i++) {
        const ct_dicom_series *series = candidates[i].series;
        if (!ct_names_series(labels->pick, series))
            continue;
        for (size_t k = 0; k < series->object_count && status == CTPIPE_OK; k++) {
            objects = ct_arena_grow(&arena, objects, total, sizeof(void *), search->exec->error);
            if (objects)
                objects[total++] = &series->objects[k];
            else
                status = CTPIPE_ERROR_MEMORY;
        }
    }
    if (status == CTPIPE_OK)
        status = ct_choose_drawn_labels(search, labels, objects, total, is_found);
    ct_arena_free(&arena);
    return status;
}

/* As in an export that was made without its structure set. */
static bool is_image_itself(const ct_companion *labels, const ct_dicom_series *series) {
    return !labels->pick && labels->image && labels->image->file_count > 0 &&
           ct_is_same_file(series->files[0], labels->image->files[0]);
}

static ctpipe_status choose(ct_search *search, const ct_companion *companion,
                            const candidate *candidates, size_t count) {
    bool is_drawn = false;
    if (is_labels(companion))
        CT_TRY(choose_drawn(search, companion, candidates, count, &is_drawn));
    if (is_drawn)
        return CTPIPE_OK;
    const ct_dicom_series *best = NULL, *rival = NULL;
    int best_rank = 0;
    for (size_t i = 0; i < count; i++) {
        int own = rank(companion, candidates[i].series);
        if (own > best_rank) {
            best = candidates[i].series;
            best_rank = own;
            rival = NULL;
        } else if (own == best_rank && best) {
            rival = candidates[i].series;
        }
    }
    companion->source->series = best;
    ctpipe_error *error = search->exec->error;
    const char *path = companion->source->path, *name = companion->name;
    bool is_channel = !is_labels(companion);
    if (rival && strcmp(rival->uid, best->uid) == 0)
        *companion->fault = ct_arena_printf(
            search->arena, error,
            "%s: it holds several copies or acquisitions of series %lld, for the %s%s; name a "
            "folder that holds one",
            path, (long long)best->number, is_channel ? "channel " : "", name);
    else if (rival)
        *companion->fault = ct_arena_printf(
            search->arena, error,
            "%s: the %s%s could be series %lld or %lld; name a folder that holds one series, or "
            "give its UID in a manifest's column `%s%s:series`",
            path, is_channel ? "channel " : "", name, (long long)best->number,
            (long long)rival->number, is_channel ? "channel:" : "", name);
    /* It would pass for a box of the image, and leave every other slice without labels. */
    else if (best && best->slice_count == 1 && best->object_count == 0 &&
             strcmp(best->files[0], path) == 0)
        *companion->fault = ct_arena_printf(
            search->arena, error,
            "%s: it is one slice of a DICOM series; give the folder that holds the series", path);
    else if (best && !is_channel && is_image_itself(companion, best))
        *companion->fault = ct_arena_printf(
            search->arena, error,
            "%s: it holds only the image's own series, and no labels; export the structure set or "
            "SEG that was drawn on it",
            path);
    else if (!best && companion->pick)
        *companion->fault = ct_arena_printf(
            search->arena, error,
            "%s: it holds no series %s, which `%s%s:series` asks for; `ctpipe list` shows those "
            "that it has",
            path, companion->pick, is_channel ? "channel:" : "", name);
    else
        return CTPIPE_OK;
    return *companion->fault ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const ct_companion *)a)->source->path, ((const ct_companion *)b)->source->path);
}

static int by_scope(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    int order = strcmp(a->scope, b->scope);
    return order ? order : (a->series > b->series) - (a->series < b->series);
}

ctpipe_status ct_find_companion_series(ct_search *search, ct_companion *companions, size_t count) {
    if (count == 0)
        return CTPIPE_OK;
    qsort(companions, count, sizeof *companions, by_path);
    dicom_files found = {.search = search};
    for (size_t i = 0; i < count; i++)
        if (i == 0 || by_path(&companions[i - 1], &companions[i]) != 0)
            CT_TRY(gather(&found, companions[i].source->path));
    ct_dicom_series *series;
    size_t total;
    CT_TRY(ct_dicom_group_within(search->exec, search->arena, &search->dicom, found.paths,
                                 found.scopes, found.count, &series, &total));
    candidate *all = ct_arena_alloc(search->arena, total, sizeof *all, search->exec->error);
    if (!all)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < total && found.scopes; i++)
        all[i] = (candidate){found.scopes[series[i].first_index], &series[i]};
    qsort(all, total, sizeof *all, by_scope);
    for (size_t i = 0, begin = 0; i < count; i++) {
        const char *path = companions[i].source->path;
        while (begin < total && strcmp(all[begin].scope, path) < 0)
            begin++;
        size_t end = begin;
        while (end < total && strcmp(all[end].scope, path) == 0)
            end++;
        CT_TRY(choose(search, &companions[i], all + begin, end - begin));
    }
    return CTPIPE_OK;
}
