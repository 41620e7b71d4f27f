#include "kernels/labels/label_stats.h"

#include "kernels/labels/stretches.h"
#include "kernels/statistics/distinct.h"

enum { PARTS_FOR_EACH_THREAD = 8, MOST_PART_SHAPES = 1 << 18 };

size_t ct_label_stats_scratch(const ctpipe_grid *grid, ctpipe_type image_type) {
    return ct_volume_bytes(grid, image_type) + 16 * CT_MIB;
}

static ctpipe_status build_index(ct_exec *exec, ct_label_survey *survey) {
    int bits = 2;
    while ((size_t)1 << bits < 4 * survey->count)
        bits++;
    size_t bytes = sizeof(ct_label_slot) << bits;
    ct_label_slot *slots = ct_host_scratch(exec, bytes);
    if (!slots)
        return ct_failure(exec->error);
    memset(slots, 0, bytes);
    for (size_t i = 0; i < survey->count; i++)
        slots[ct_label_slot_of((ct_label_index){slots, bits}, survey->labels[i])] =
            (ct_label_slot){survey->labels[i], (int32_t)i};
    survey->index = (ct_label_index){ct_table(exec, slots, bytes), bits};
    return survey->index.slots ? CTPIPE_OK : ct_failure(exec->error);
}

CT_INLINE void survey_row(const ct_label_survey *survey, ctpipe_type type, int64_t row,
                          ct_label_shape *shapes) {
    const int64_t *size = survey->volume->grid.size;
    const char *labels = (const char *)survey->volume->voxels + row * size[0] * ct_type_size(type);
    int64_t y = row % size[1], z = row / size[1];
    for (int64_t x = 0, end; x < size[0]; x = end) {
        end = ct_stretch_end(labels, ct_type_size(type), x, size[0]);
        int32_t label = ct_load_key(labels, type, x);
        if (label == 0)
            continue;
        ct_label_shape stretch = ct_stretch_shape(size, x, end, y, z);
        ct_add_shape(&shapes[ct_label_place(survey->index, label)], &stretch);
    }
}

static void survey_part(void *context, int64_t begin, int64_t end, int thread) {
    const ct_label_survey *survey = context;
    ct_label_shape *shapes = survey->part_shapes + begin / survey->part_rows * survey->count;
    memset(shapes, 0, survey->count * sizeof *shapes);
    for (int64_t row = begin; row < end; row++)
        CT_BY_TYPE(survey->volume->type, T, survey_row(survey, T, row, shapes))
}

static ctpipe_status find_shapes_on_cpu(ct_exec *exec, ct_label_survey *survey) {
    int64_t rows = survey->volume->grid.size[1] * survey->volume->grid.size[2];
    int64_t count = (int64_t)survey->count;
    survey->part_rows = ct_divide_up(
        rows, CT_MIN(PARTS_FOR_EACH_THREAD * ct_threads(exec), MOST_PART_SHAPES / count));
    survey->part_count = ct_divide_up(rows, survey->part_rows);
    survey->part_shapes =
        ct_host_scratch(exec, (size_t)(survey->part_count * count) * sizeof(ct_label_shape));
    if (!survey->part_shapes)
        return ct_failure(exec->error);
    CT_TRY(ct_parallel(exec, rows, survey->part_rows, survey_part, survey));
    memset(survey->shapes, 0, survey->count * sizeof *survey->shapes);
    for (int64_t i = 0; i < survey->part_count * count; i++)
        ct_add_shape(&survey->shapes[i % count], &survey->part_shapes[i]);
    return CTPIPE_OK;
}

static ctpipe_status find_shapes_on_device(ct_exec *exec, ct_label_survey *survey) {
    size_t bytes = survey->count * sizeof *survey->shapes;
    ct_label_shape *shapes = ct_scratch(exec, bytes);
    if (!shapes)
        return ct_failure(exec->error);
    CT_TRY(CT_CUDA(ct_label_shapes_cuda(exec, survey, shapes)));
    return ct_fetch(exec, survey->shapes, shapes, bytes);
}

ctpipe_status ct_survey_labels(ct_exec *exec, const ct_view *labels, ct_label_survey *survey) {
    ct_distinct found;
    CT_TRY(ct_find_distinct(exec, labels, CT_MAX_MEASURED_LABELS, &found));
    if (found.are_too_many)
        return ct_fail(exec->error, CTPIPE_ERROR_STAGE,
                       "the labels have more than the limit of %d values: check that the file "
                       "is a segmentation, or put relabel first",
                       CT_MAX_MEASURED_LABELS);
    *survey = (ct_label_survey){&labels->stored, found.keys, .count = found.count};
    if (survey->count == 0)
        return CTPIPE_OK;
    if (!(survey->shapes = ct_host_scratch(exec, survey->count * sizeof *survey->shapes)))
        return ct_failure(exec->error);
    CT_TRY(build_index(exec, survey));
    return exec->stream ? find_shapes_on_device(exec, survey) : find_shapes_on_cpu(exec, survey);
}

static ct_label_values values_of(const ct_label_tally *tally, ctpipe_type type) {
    ct_terms terms = ct_square_terms(tally, type);
    const int32_t *middle = tally->middle_keys;
    return (ct_label_values){
        .mean = terms.mean,
        .std = sqrt(ct_fixed_mean(tally->squares, terms.scale, tally->count)),
        .min = ct_key_value(tally->min_key, type),
        .median = (ct_key_value(middle[0], type) + ct_key_value(middle[1], type)) / 2,
        .max = ct_key_value(tally->max_key, type)};
}

static ctpipe_status measure(ct_exec *exec, const ct_label_survey *survey, const ct_view *image,
                             ct_label_values *values) {
    size_t bytes = survey->count * sizeof(ct_label_tally);
    ct_label_tally *tallies = ct_host_scratch(exec, bytes);
    ct_label_tally *made = exec->stream ? ct_scratch(exec, bytes) : tallies;
    if (!tallies || !made)
        return ct_failure(exec->error);
    if (exec->stream) {
        CT_TRY(CT_CUDA(ct_tally_labels_cuda(exec, survey, image, made)));
        CT_TRY(ct_fetch(exec, tallies, made, bytes));
    } else {
        CT_TRY(ct_tally_labels(exec, survey, image, tallies));
    }
    for (size_t i = 0; i < survey->count; i++)
        values[i] = values_of(&tallies[i], image->type);
    return CTPIPE_OK;
}

ctpipe_status ct_measure_labels(ct_exec *exec, const ct_label_survey *survey, const ct_view *image,
                                ct_label_values *values) {
    const struct ct_scratch_entry *mark = exec->scratch;
    ctpipe_status status = survey->count > 0 ? measure(exec, survey, image, values) : CTPIPE_OK;
    ct_scratch_release(exec, mark);
    return status;
}
