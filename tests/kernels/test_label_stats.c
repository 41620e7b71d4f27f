/* Label statistics against sorting and long doubles, and each back end against the plain one. */
#include "kernels/labels/label_stats.h"
#include "tests/support/geometry.h"

#include <stdlib.h>

typedef struct voxel {
    double label, value;
    int64_t index;
} voxel;

static int by_label_and_value(const void *left, const void *right) {
    const voxel *a = left, *b = right;
    if (a->label != b->label)
        return a->label < b->label ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

typedef struct measured {
    size_t count;
    int32_t *labels;
    ct_label_shape *shapes;
    ct_label_values *values;
} measured;

static ct_view view_on(ct_exec *exec, const ctpipe_volume *volume) {
    ct_view view = ct_view_of(volume);
    view.stored.voxels =
        (void *)ct_table(exec, volume->voxels, ct_volume_bytes(&volume->grid, volume->type));
    return view;
}

static measured measure(const char *device, ct_simd simd, const ctpipe_volume *image,
                        const ctpipe_volume *labels) {
    ct_exec *exec = test_exec_new(device, 1 + (int)simd, simd);
    ct_view image_view = view_on(exec, image), label_view = view_on(exec, labels);
    ct_label_survey survey;
    assert_ok(ct_survey_labels(exec, &label_view, &survey), exec->error);
    size_t n = survey.count;
    measured got = {n, test_memory((n + 1) * sizeof *got.labels),
                    test_memory((n + 1) * sizeof *got.shapes),
                    test_memory((n + 1) * sizeof *got.values)};
    assert_ok(ct_measure_labels(exec, &survey, &image_view, got.values), exec->error);
    for (size_t i = 0; i < n; i++) {
        got.labels[i] = survey.labels[i];
        got.shapes[i] = survey.shapes[i];
        got.shapes[i].edge_contacts = survey.shapes[i].edge_contacts > 0;
    }
    test_exec_free(exec);
    return got;
}

static void assert_label(const voxel *sorted, int64_t n, const ctpipe_grid *grid,
                         const ct_label_shape *shape, const ct_label_values *values) {
    ct_label_shape expected = {.voxels = n};
    long double sum = 0, squares = 0;
    for (int64_t i = 0; i < n; i++) {
        double index[3];
        test_index_of(grid, sorted[i].index, index);
        for (int axis = 0; axis < 3; axis++) {
            expected.index_sums[axis] += (int64_t)index[axis];
            expected.edge_contacts |= index[axis] == 0 || index[axis] + 1 == grid->size[axis];
        }
        sum += sorted[i].value;
    }
    for (int64_t i = 0; i < n; i++)
        squares += (sorted[i].value - sum / n) * (sorted[i].value - sum / n);
    assert_memory_equal(shape, &expected, sizeof expected);
    assert_true(values->min == sorted[0].value && values->max == sorted[n - 1].value);
    assert_true(values->median == (sorted[(n - 1) / 2].value + sorted[n / 2].value) / 2);
    assert_true(fabsl(values->mean - sum / n) <= 1e-15 * fmax(-values->min, values->max));
    assert_true(fabsl(values->std - sqrtl(squares / n)) <= 1e-13 * values->std);
}

static void assert_measures(const ctpipe_volume *image, const ctpipe_volume *labels) {
    int64_t count = 0, total = ct_voxel_count(&image->grid);
    voxel *sorted = test_memory((size_t)total * sizeof *sorted);
    for (int64_t i = 0; i < total; i++)
        if (test_voxel(labels, i) != 0)
            sorted[count++] = (voxel){test_voxel(labels, i), test_voxel(image, i), i};
    qsort(sorted, (size_t)count, sizeof *sorted, by_label_and_value);

    measured plain = measure("cpu", CT_SIMD_PLAIN, image, labels);
    size_t place = 0;
    for (int64_t first = 0, end = 0; first < count; first = end, place++) {
        while (end < count && sorted[end].label == sorted[first].label)
            end++;
        assert_true(place < plain.count && plain.labels[place] == sorted[first].label);
        assert_label(sorted + first, end - first, &image->grid, &plain.shapes[place],
                     &plain.values[place]);
    }
    assert_int_equal(plain.count, place);
    for (int simd = CT_SIMD_PLAIN; simd <= (int)ct_simd_best(); simd++) {
        measured got = measure(test_device(), simd, image, labels);
        assert_int_equal(got.count, place);
        assert_memory_equal(got.labels, plain.labels, place * sizeof *got.labels);
        assert_memory_equal(got.shapes, plain.shapes, place * sizeof *got.shapes);
        assert_memory_equal(got.values, plain.values, place * sizeof *got.values);
    }
}

static ctpipe_volume noise(ctpipe_type type, const ctpipe_grid *grid, double low, double high) {
    static uint64_t seed = 1;
    ctpipe_volume image = test_filled(type, *grid, 0);
    for (int64_t i = 0; i < ct_voxel_count(grid); i++) {
        double value =
            test_uniform(&seed, fmax(low, ct_type_min(type)), fmin(high, ct_type_max(type)));
        test_set_voxel(&image, i, type == CTPIPE_FLOAT32 ? value : floor(value));
    }
    return image;
}

/* Stretches of all lengths, the type's extreme values, and labels of one and of two voxels. */
static ctpipe_volume patchwork(ctpipe_type type) {
    uint64_t seed = type;
    const double values[] = {0, 0, 0, 1, 2, 2, 2, 2, 7, ct_type_min(type), ct_type_max(type)};
    ctpipe_volume labels = test_volume(type, 77, 21, 13);
    double label = 0;
    for (int64_t i = 0; i < ct_voxel_count(&labels.grid); i++) {
        if (test_random(&seed) % 15 == 0)
            label = values[test_random(&seed) % CT_COUNT(values)];
        test_set_voxel(&labels, i, label);
    }
    const int64_t inside = (5 * 21 + 5) * 77 + 31;
    for (int i = 0; i < 3; i++)
        test_set_voxel(&labels, inside + i, i < 2 ? 100 : 101);
    return labels;
}

static void every_type_with_narrow_and_wide_ranges(void **state) {
    const double ranges[][2] = {{-1024, 3000}, {-1e38, 1e38}, {40, 43}, {1e6, 1e6 + 1}};
    int turn = 0;
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_FLOAT32; type++, turn++) {
        for (size_t i = 0; i < (type == CTPIPE_FLOAT32 ? 4 : 3); i++) {
            ctpipe_volume labels = patchwork(CTPIPE_UINT8 + turn++ % 4);
            ctpipe_volume image = noise(type, &labels.grid, ranges[i][0], ranges[i][1]);
            assert_measures(&image, &labels);
        }
    }
}

static void constants_outliers_and_a_median_between_far_values(void **state) {
    ctpipe_volume labels = test_volume(CTPIPE_UINT8, 40, 10, 10);
    ctpipe_volume image = test_volume(CTPIPE_FLOAT32, 40, 10, 10);
    assert_measures(&image, &labels);
    for (int64_t i = 0; i < 4000; i++) {
        const double values[] = {0.1, i % 2 ? -3e38 : 1e-40, 1e-3 * i, 1e-42 * i};
        test_set_voxel(&labels, i, 1 + floor(i / 1000.0));
        test_set_voxel(&image, i, i == 2002 ? 1e20 : values[i / 1000]);
    }
    assert_measures(&image, &labels);
}

static void the_most_labels_and_one_more(void **state) {
    ctpipe_volume labels = test_volume(CTPIPE_INT32, 1, 500, 301);
    for (int64_t i = 0; i < ct_voxel_count(&labels.grid); i++)
        test_set_voxel(&labels, i, 1 + 16384.0 * (i % CT_MAX_MEASURED_LABELS));
    ctpipe_volume image = noise(CTPIPE_FLOAT32, &labels.grid, -1000, 1000);
    assert_measures(&image, &labels);
    test_set_voxel(&labels, 0, 2);
    assert_contains(test_try("[label_stats]", &image, &labels).error.message, "limit of 100000");
}

static void the_stage_measures_what_earlier_stages_left(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 5, 3, 3);
    ctpipe_volume labels = test_volume(CTPIPE_UINT8, 5, 3, 3);
    assert_contains(test_apply("[label_stats]", &image, &labels).warnings, "empty_region");
    for (int x = 1; x <= 2; x++) {
        test_set_voxel(&labels, 20 + x, 4);
        test_set_voxel(&image, 20 + x, 10 * x);
    }
    assert_string_equal(
        test_apply("[rescale: {scale: -0.5}, label_stats]", &image, &labels).results,
        "1 4.voxels=2\n1 4.volume_ml=0.002\n1 4.mean=-7.5\n1 4.std=2.5\n"
        "1 4.min=-10\n1 4.median=-7.5\n1 4.max=-5\n1 4.centroid_x=1.5\n"
        "1 4.centroid_y=1\n1 4.centroid_z=1\n1 4.touches_edge=0\n");
    assert_contains(
        test_apply("[threshold: {max: 10}, label_stats: {volume: mask}]", &image, NULL).results,
        "1 1.voxels=44\n");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_with_narrow_and_wide_ranges),
        cmocka_unit_test(constants_outliers_and_a_median_between_far_values),
        cmocka_unit_test(the_most_labels_and_one_more),
        cmocka_unit_test(the_stage_measures_what_earlier_stages_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
