#include "pipeline/commands/restore/prediction.h"

#include "core/volume/grid.h"
#include "kernels/scores/cut.h"
#include "kernels/statistics/range.h"
#include "pipeline/commands/restore/shape.h"

#include <inttypes.h>

#define THRESHOLD "--above 0.5 alone (in Python, above=0.5)"
#define refuse(exec, ...) ct_fail((exec)->error, CTPIPE_ERROR_INPUT, __VA_ARGS__)

/* nnU-Net's. */
#define ANISOTROPY_THRESHOLD 3

typedef struct restoration {
    ct_exec *exec;
    const ct_route *route;
    const ctpipe_grid *from, *to;
    const ctpipe_restore_options *options;
    ct_allocator *allocator;
    ct_restored *restored;
} restoration;

/* ---- Separate z ---- */

/* The coarsest axis, -1 if two are, or -2 if it is not over `threshold` times the finest. A spacing
 * counts as greater only by more than `doubt`, its relative uncertainty. */
static int thick_axis(const double spacing[3], const double doubt[3], double threshold) {
    int thick = 0, finer = 0;
    for (int axis = 1; axis < 3; axis++)
        thick = spacing[axis] > spacing[thick] ? axis : thick;
    bool is_uneven = false;
    for (int axis = 0; axis < 3; axis++) {
        double ratio = spacing[thick] * (1 - doubt[thick]) / (spacing[axis] * (1 + doubt[axis]));
        is_uneven |= ratio > threshold;
        finer += ratio > 1;
    }
    return !is_uneven ? -2 : finer == 2 ? thick : -1;
}

/* nnU-Net's rule: the prediction's spacing decides if it is uneven enough, and else the scan's.
 * It goes by the spacing that was asked for. An extent grid has rounded that to a whole number of
 * voxels, so that 3 and 1 mm, which are not uneven enough, may have become 3.02 and 0.999. */
static int nearest_axis(const restoration *work) {
    ctpipe_separate_z choice = work->options->separate_z;
    if (choice == CTPIPE_SEPARATE_NEVER || choice >= CTPIPE_SEPARATE_X)
        return choice == CTPIPE_SEPARATE_NEVER ? -1 : (int)choice - CTPIPE_SEPARATE_X;
    double threshold = choice == CTPIPE_SEPARATE_AUTO ? ANISOTROPY_THRESHOLD : 1;
    double matrix[3][4], scan_spacing[3], doubt[3];
    ct_grid_transform(work->to, work->from, matrix);
    for (int axis = 0; axis < 3; axis++) {
        const double *row = matrix[axis];
        int along = fabs(row[1]) > fabs(row[0]);
        along = fabs(row[2]) > fabs(row[along]) ? 2 : along;
        scan_spacing[axis] = work->to->spacing[along];
        double size = (double)work->from->size[axis], covered = size / fabs(row[along]);
        double face = (-0.5 - row[3]) / row[along] + 0.5;
        bool is_extent = fabs(covered - round(covered)) < 1e-6 && fabs(face - round(face)) < 1e-6;
        doubt[axis] = is_extent && round(covered) != size ? 0.5 / size : 0;
    }
    int axis = thick_axis(work->from->spacing, doubt, threshold);
    if (axis == -2)
        axis = thick_axis(scan_spacing, (double[3]){0}, threshold);
    return CT_MAX(axis, -1);
}

/* ---- The result ---- */

static ctpipe_status take_result(restoration *work, ctpipe_type type, int64_t count) {
    size_t bytes = ct_volume_bytes(work->to, type) * (size_t)count;
    void *voxels = work->allocator->take(work->allocator, bytes, work->exec->error);
    *work->restored = (ct_restored){{*work->to, type, voxels}, count};
    return voxels ? CTPIPE_OK : ct_failure(work->exec->error);
}

static ctpipe_type type_for_labels(double min, double max, double fill) {
    return fill == floor(fill) ? ct_narrowest_type(fmin(min, fill), fmax(max, fill))
                               : CTPIPE_FLOAT32;
}

/* What was cut stays cut, even where a later stage padded it back. */
static ctpipe_status fill_what_was_cut(restoration *work) {
    const ct_route *route = work->route;
    for (size_t i = 1; i < route->count; i++)
        if (i + 1 == route->count ||
            !ct_grid_matches_in_thickness(&route->grids[i], &route->grids[i + 1]))
            CT_TRY(ct_cut(work->exec, &route->grids[i], work->options->fill,
                          &work->restored->volume, work->restored->count));
    return CTPIPE_OK;
}

/* ---- Scores ---- */

/* Choice 0 among regions is none of them. */
static int32_t label_of_choice(const ctpipe_restore_options *options, int64_t choice) {
    int64_t class_index = choice - (options->as == CTPIPE_RESTORE_REGIONS);
    if (!options->class_labels || class_index < 0)
        return (int32_t)choice;
    return options->class_labels[class_index];
}

static ctpipe_status tabulate_labels(restoration *work, int64_t classes, const int32_t **keys,
                                     ctpipe_type *type) {
    const ctpipe_restore_options *options = work->options;
    if (options->class_labels && options->class_label_count != (size_t)classes)
        return refuse(work->exec, "there are %" PRId64 " classes, but labels for %zu", classes,
                      options->class_label_count);
    int32_t *table = ct_host_scratch(work->exec, (size_t)(classes + 1) * sizeof *table);
    if (!table)
        return ct_failure(work->exec->error);
    int64_t choices = classes + (options->as == CTPIPE_RESTORE_REGIONS);
    int32_t min = INT32_MAX, max = INT32_MIN;
    for (int64_t i = 0; i <= classes; i++) {
        table[i] = label_of_choice(options, CT_MIN(i, choices - 1));
        min = CT_MIN(min, table[i]);
        max = CT_MAX(max, table[i]);
    }
    *type = type_for_labels(min, max, options->fill);
    for (int64_t i = 0; i <= classes; i++)
        table[i] = ct_value_key(table[i], *type);
    *keys = table;
    return CTPIPE_OK;
}

static ctpipe_status restore_scores(restoration *work, const ct_array *scores,
                                    const ct_score_feed *feed, ctpipe_restore_as as) {
    const ctpipe_restore_options *options = work->options;
    ct_score_settings settings = {.choice = as == CTPIPE_RESTORE_IMAGE     ? CT_CHOOSE_NONE
                                            : as == CTPIPE_RESTORE_REGIONS ? CT_CHOOSE_LAST_ABOVE
                                                                           : CT_CHOOSE_HIGHEST,
                                  .above = (float)options->above,
                                  .round_to_float16 = options->round_to_float16,
                                  .nearest_axis = nearest_axis(work),
                                  .feed = feed};
    if (settings.choice == CT_CHOOSE_HIGHEST && scores->classes == 1)
        return refuse(work->exec, "an argmax needs several classes, as (c, z, y, x), and this is "
                                  "one volume; to threshold one class's score, use " THRESHOLD);
    if (as == CTPIPE_RESTORE_LABELS)
        return refuse(work->exec,
                      "it has %" PRId64 " volumes, so it is no label map. If each is a class, "
                      "restore it as argmax where the first is the background, and with `above` "
                      "where none is",
                      scores->classes);
    ctpipe_type type = CTPIPE_FLOAT32;
    if (settings.choice != CT_CHOOSE_NONE)
        CT_TRY(tabulate_labels(work, scores->classes, &settings.keys, &type));
    CT_TRY(take_result(work, type, settings.choice == CT_CHOOSE_NONE ? scores->classes : 1));
    return ct_resample_scores(work->exec, scores, work->from, &settings, &work->restored->volume);
}

/* ---- A label map or an image ---- */

static ctpipe_status copy_as(restoration *work, const ct_array *array, ctpipe_type type,
                             ctpipe_volume *copy, ct_oddities *found) {
    *copy = (ctpipe_volume){*work->from, type, NULL};
    copy->voxels = ct_scratch(work->exec, ct_volume_bytes(&copy->grid, type));
    if (!copy->voxels)
        return ct_failure(work->exec->error);
    return ct_array_copy(work->exec, array, copy, found);
}

/* The array as a packed volume, in place if it is one, with its range. */
static ctpipe_status view_array(restoration *work, const ct_array *array, ct_view *view) {
    ctpipe_type type = array->type <= CT_ELEMENT_FLOAT32 ? (ctpipe_type)array->type
                       : array->type < CT_ELEMENT_INT8   ? CTPIPE_FLOAT32
                                                         : CTPIPE_INT32;
    ctpipe_volume volume = {*work->from, type, (void *)array->values};
    ct_oddities found = {0};
    /* Kernels load whole vectors from a device's volumes. */
    bool is_aligned = !work->exec->stream || (uintptr_t)array->values % 64 == 0;
    if ((int)type != (int)array->type || !ct_array_is_packed(array) || !is_aligned)
        CT_TRY(copy_as(work, array, type, &volume, &found));
    *view = ct_view_of(&volume);
    CT_TRY(ct_find_range(work->exec, view));
    if (found.has_excess && type == CTPIPE_INT32)
        return refuse(work->exec, "it holds labels beyond the range of int32");
    if (found.has_excess || !isfinite(view->min) || !isfinite(view->max))
        return refuse(work->exec, "it holds NaN or infinity, where finite numbers were expected");
    return CTPIPE_OK;
}

/* Gives the view the type of the result, unless a value is not whole. */
static ctpipe_status try_as_labels(restoration *work, const ct_array *array, ct_view *view,
                                   bool *is_whole) {
    double fill = work->options->fill;
    *is_whole = true;
    if (array->type < CT_ELEMENT_FLOAT32 && ct_type_holds(view->type, fill))
        return CTPIPE_OK;
    ct_array packed = ct_array_packed(view->stored.voxels, (ct_element)view->type, 1, array->size);
    ctpipe_volume labels;
    ct_oddities found = {0};
    CT_TRY(copy_as(work, &packed, type_for_labels(view->min, view->max, fill), &labels, &found));
    *is_whole = !found.has_fraction;
    if (*is_whole)
        *view = ct_view_of(&labels);
    return CTPIPE_OK;
}

static ctpipe_status restore_volume(restoration *work, const ct_array *array) {
    const ctpipe_restore_options *options = work->options;
    if (options->class_labels)
        return refuse(work->exec, "a table of labels goes with scores, as (c, z, y, x) or with "
                                  "`above`, and this is one volume");
    ct_view view;
    bool is_labels = false;
    CT_TRY(view_array(work, array, &view));
    if (options->as != CTPIPE_RESTORE_IMAGE)
        CT_TRY(try_as_labels(work, array, &view, &is_labels));
    if (!is_labels && (options->as == CTPIPE_RESTORE_LABELS || options->vote))
        return refuse(work->exec, "it is no label map, since not all its values are whole; to make "
                                  "labels from one class's score, use " THRESHOLD);
    int nearest = nearest_axis(work);
    if (!is_labels && (nearest >= 0 || options->round_to_float16))
        return restore_scores(work, array, NULL, CTPIPE_RESTORE_IMAGE);

    CT_TRY(take_result(work, is_labels ? view.type : CTPIPE_FLOAT32, 1));
    const ctpipe_volume *out = &work->restored->volume;
    if (options->vote)
        return ct_resample_by_vote(work->exec, &view.stored, nearest, out);
    ct_warp_settings settings = {.method = is_labels ? CT_NEAREST : CT_LINEAR,
                                 .fill = options->fill};
    ct_grid_transform(work->to, work->from, settings.matrix);
    return ct_warp(work->exec, &view, &settings, out);
}

/* ---- Either ---- */

static ctpipe_status check_shape(const restoration *work, const ct_array *array) {
    const int64_t *wanted = work->from->size;
    if (memcmp(array->size, wanted, sizeof array->size) != 0)
        return refuse(
            work->exec, "the prediction's shape is %s, where its grid is %s as (z, y, x)%s",
            ct_shape_describe(array->classes, array->size).text, ct_shape_describe(1, wanted).text,
            ct_shape_advice(array->classes, array->size, wanted));
    if (array->classes < 1 || array->classes > CT_MAX_CLASSES)
        return refuse(work->exec, "the prediction has %" PRId64 " classes, where 1 to %d are taken",
                      array->classes, CT_MAX_CLASSES);
    return CTPIPE_OK;
}

static ctpipe_status restore(ct_exec *exec, const ct_route *route, const ct_array *array,
                             bool is_scores, const ct_score_feed *feed,
                             const ctpipe_restore_options *options, ct_allocator *allocator,
                             ct_restored *restored) {
    restoration work = {
        exec,      route,   &route->grids[route->count - 1], &route->grids[0], options,
        allocator, restored};
    *restored = (ct_restored){0};
    CT_TRY(check_shape(&work, array));
    const struct ct_scratch_entry *mark = exec->scratch;
    ctpipe_status status =
        is_scores ? restore_scores(&work, array, feed, options->as) : restore_volume(&work, array);
    if (status == CTPIPE_OK)
        status = fill_what_was_cut(&work);
    ct_scratch_release(exec, mark);
    if (status != CTPIPE_OK) {
        allocator->give(allocator, restored->volume.voxels);
        *restored = (ct_restored){0};
    }
    return status;
}

ctpipe_status ct_restore(ct_exec *exec, const ct_route *route, const ct_array *prediction,
                         const ctpipe_restore_options *options, ct_allocator *allocator,
                         ct_restored *restored) {
    bool is_scores = prediction->classes > 1 || options->as >= CTPIPE_RESTORE_ARGMAX;
    return restore(exec, route, prediction, is_scores, NULL, options, allocator, restored);
}

ctpipe_status ct_restore_scores(ct_exec *exec, const ct_route *route, const ct_array *scores,
                                const ct_score_feed *feed, const ctpipe_restore_options *options,
                                ct_allocator *allocator, ct_restored *restored) {
    return restore(exec, route, scores, true, feed, options, allocator, restored);
}
