#include "io/voxels/painting.h"

#include "core/volume/volume.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

CT_INLINE int64_t paint_run(void *restrict slice, ctpipe_type type, int32_t label, int64_t begin,
                            int64_t end) {
    int64_t covered = 0;
    for (int64_t i = begin; i < end; i++) {
        int32_t old = ct_load_key(slice, type, i);
        covered += (old != 0) & (old != label);
        ct_store_key(slice, type, i, label);
    }
    return covered;
}

void ct_brush_run(ct_brush *brush, int64_t begin, int64_t end) {
    /* Nearly all labels are uint8, which is worth its own vectorised loop. */
    brush->covered += brush->type == CTPIPE_UINT8
                          ? paint_run(brush->slice, CTPIPE_UINT8, brush->label, begin, end)
                          : paint_run(brush->slice, brush->type, brush->label, begin, end);
}

typedef struct painting {
    const ct_structures *structures;
    ctpipe_volume labels;
    _Atomic int64_t covered;
    /* For drawn structures: */
    ct_draw_function *draw;
    void *context;
    /* For label maps: */
    ctpipe_volume layers;
    const struct stored_value *values;
} painting;

static ctpipe_status paint(ct_exec *exec, const ct_scan *scan, painting *job,
                           ct_range_function *paint_slices, const ct_voxel_observer *observer,
                           ctpipe_volume *volume) {
    job->structures = scan->structures;
    job->labels = (ctpipe_volume){.grid = scan->grid, .type = scan->type};
    job->labels.voxels =
        exec->host->take(exec->host, ct_volume_bytes(&scan->grid, scan->type), exec->error);
    if (!job->labels.voxels)
        return ct_failure(exec->error);
    ctpipe_status status = ct_parallel(exec, scan->grid.size[2], 1, paint_slices, job);
    if (status == CTPIPE_OK && job->covered > 0)
        status = ct_warn(scan->warnings, exec->error, "labels_overlap",
                         "%s: later structures replace the labels of earlier ones in %" PRId64
                         " voxels%s%s",
                         scan->path, (int64_t)job->covered,
                         scan->settings.segments ? "" : "; 'segments' chooses and orders them, in ",
                         scan->settings.segments ? "" : ct_place_of_keys(&scan->settings));
    if (status != CTPIPE_OK) {
        exec->host->give(exec->host, job->labels.voxels);
        return status;
    }
    if (observer)
        observer->see(observer->context, job->labels.voxels, scan->type,
                      ct_voxel_count(&scan->grid));
    *volume = job->labels;
    return CTPIPE_OK;
}

/* ---- Drawn structures ---- */

static void draw_slices(void *context, int64_t begin, int64_t end, int thread) {
    painting *job = context;
    const ctpipe_volume *labels = &job->labels;
    const ct_structures *all = job->structures;
    size_t bytes = ct_volume_bytes(&labels->grid, labels->type) / (size_t)labels->grid.size[2];
    for (int64_t z = begin; z < end; z++) {
        ct_brush brush = {(char *)labels->voxels + (size_t)z * bytes, labels->type, 0, 0};
        memset(brush.slice, 0, bytes);
        bool has_strokes = all && all->are_drawn;
        if (!has_strokes)
            job->draw(job->context, 0, z, &brush, thread);
        for (size_t i = 0; has_strokes && i < all->stroke_count; i++) {
            brush.label = all->strokes[i].label;
            job->draw(job->context, all->strokes[i].structure, z, &brush, thread);
        }
        job->covered += brush.covered;
    }
}

ctpipe_status ct_paint_structures(ct_exec *exec, const ct_scan *scan, ct_draw_function *draw,
                                  void *context, const ct_voxel_observer *observer,
                                  ctpipe_volume *volume) {
    return paint(exec, scan, &(painting){.draw = draw, .context = context}, draw_slices, observer,
                 volume);
}

/* ---- Label maps ---- */

/* A chosen structure, by where it is stored. Of several strokes on one voxel the last wins. */
typedef struct stored_value {
    int32_t layer, value, stroke;
} stored_value;

static int compare_places(const void *a, const void *b) {
    const stored_value *first = a, *second = b;
    if (first->layer != second->layer)
        return first->layer < second->layer ? -1 : 1;
    return (first->value > second->value) - (first->value < second->value);
}

/* -1 if no structure that was chosen is stored as `value`. */
static int32_t stroke_of(const painting *job, int64_t layer, int32_t value) {
    const stored_value *found =
        bsearch(&(stored_value){(int32_t)layer, value, 0}, job->values,
                job->structures->stroke_count, sizeof *found, compare_places);
    return found ? found->stroke : -1;
}

enum { TILE = 2048 };

static void merge_tile(painting *job, int64_t first, int count) {
    const ctpipe_volume *layers = &job->layers, *labels = &job->labels;
    const ct_stroke *strokes = job->structures->strokes;
    int64_t layer_count = layers->grid.size[2] / labels->grid.size[2], covered = 0;
    bool is_interleaved = job->structures->layers_are_interleaved;
    int64_t voxel_step = is_interleaved ? layer_count : 1;
    int64_t layer_step = is_interleaved ? 1 : ct_voxel_count(&labels->grid);
    int32_t top[TILE];
    memset(top, -1, sizeof top);
    for (int64_t layer = 0; layer < layer_count; layer++) {
        /* Labels come in runs, so the search is seldom needed. */
        int32_t known = 0, stroke = stroke_of(job, layer, known);
        for (int i = 0; i < count; i++) {
            int32_t value = ct_load_key(layers->voxels, layers->type,
                                        (first + i) * voxel_step + layer * layer_step);
            if (value != known)
                stroke = stroke_of(job, layer, known = value);
            if (stroke < 0)
                continue;
            covered += top[i] >= 0 && strokes[top[i]].label != strokes[stroke].label;
            top[i] = CT_MAX(top[i], stroke);
        }
    }
    for (int i = 0; i < count; i++)
        ct_store_key(labels->voxels, labels->type, first + i,
                     top[i] < 0 ? 0 : strokes[top[i]].label);
    job->covered += covered;
}

static void merge_slices(void *context, int64_t begin, int64_t end, int thread) {
    painting *job = context;
    int64_t area = job->labels.grid.size[0] * job->labels.grid.size[1];
    for (int64_t first = begin * area; first < end * area; first += TILE)
        merge_tile(job, first, (int)CT_MIN(TILE, end * area - first));
}

ctpipe_status ct_paint_layers(ct_exec *exec, const ct_scan *scan, const ct_voxel_observer *observer,
                              ctpipe_volume *volume) {
    const ct_structures *all = scan->structures;
    stored_value *values = ct_alloc(all->stroke_count + 1, sizeof *values, exec->error);
    if (!values)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < all->stroke_count; i++) {
        const ct_structure *structure = &all->items[all->strokes[i].structure];
        values[i] = (stored_value){structure->layer, structure->value, (int32_t)i};
    }
    qsort(values, all->stroke_count, sizeof *values, compare_places);
    painting job = {.values = values};
    ct_scan stored = *all->layers;
    ctpipe_status status = ct_scan_read(exec, &stored, NULL, &job.layers);
    if (status == CTPIPE_OK) {
        status = paint(exec, scan, &job, merge_slices, observer, volume);
        exec->host->give(exec->host, job.layers.voxels);
    }
    ct_free(values);
    return status;
}
