/* The scores kernel. Its shortcuts must give what choosing among all the interpolated classes
 * gives, and every device, vector width and layout the same bits. SciPy's own answers are in
 * tests/python/test_restore_scipy.py. */
#include "pipeline/commands/restore/prediction.h"
#include "tests/support/support.h"

static const ctpipe_grid scan_grid = {
    .size = {37, 29, 13},
    .spacing = {1, 1, 2},
    .affine = {{-1, 0, 0, 36}, {0, 1, 0, 0}, {0, 0, 2, 0}},
};

static const ctpipe_grid grids[] = {
    /* Half as fine, where many interpolated scores tie. */
    {{17, 13, 7}, {2, 2, 4}, {{-2, 0, 0, 35}, {0, 2, 0, 1}, {0, 0, 4, 0}}, 1},
    /* Permuted and flipped, and finer along one axis. */
    {{31, 15, 11}, {0.8, 2.3, 2.5}, {{0, 2.3, 0, 2}, {0, 0, -2.5, 27}, {0.8, 0, 0, 0.3}}, 1},
    /* Oblique. */
    {{19, 17, 9}, {2, 2, 3}, {{1.6, -1.2, 0.3, 12}, {1.2, 1.6, 0, -6}, {0, 0.4, 3, -2}}, 1},
    /* One slice. */
    {{21, 15, 1}, {1.7, 1.9, 9}, {{1.7, 0, 0, 0}, {0, 1.9, 0, 0}, {0, 0, 9, 10}}, 1},
};

typedef enum pattern { ORGANS, NOISE, FEW_VALUES, NEAR_TIES, EXTREMES, PATTERN_COUNT } pattern;

static float score_at(pattern kind, ct_element type, int64_t c, const int64_t at[3],
                      uint64_t *seed) {
    double last_bit = type == CT_ELEMENT_FLOAT16    ? 0x1p-10
                      : type == CT_ELEMENT_BFLOAT16 ? 0x1p-7
                      : test_random(seed) % 2       ? 0x1p-23
                                                    : 0x1p-12;
    static const float extremes[] = {0, -0.0F, 0x1p-24F, -0x1p-24F, 0x1p-23F, 65280, -65280, 49152};
    switch (kind) {
    case ORGANS:
        return (float)(6 - hypot(hypot((double)(at[0] - c * 7 % 19), (double)(at[1] - c * 5 % 13)),
                                 (double)(at[2] - c * 3 % 7)));
    case NOISE: return (float)test_uniform(seed, -3, 3);
    case FEW_VALUES: return at[0] < 4 ? 0 : (float)(test_random(seed) % 3) / 2;
    case NEAR_TIES: return (float)(1 + last_bit * (double)(test_random(seed) % 4 + c % 3 * 2));
    default:
        /* Beyond float16, and in part up to the end of float32. */
        return extremes[test_random(seed) % (at[0] < 9 ? 5 : 8)] * (type == CT_ELEMENT_FLOAT16 ? 1
                                                                    : at[1] > 8 ? 0x1p112F
                                                                                : 4);
    }
}

/* Truncates. */
static uint16_t float16_bits(float value) {
    int exponent;
    double magnitude = fabsf(value), mantissa = frexp(magnitude, &exponent);
    int bits = magnitude < 0x1p-14 ? (int)(magnitude * 0x1p24)
                                   : (exponent + 13) * 1024 + (int)(mantissa * 2048);
    return (uint16_t)(bits | (signbit(value) ? 0x8000 : 0));
}

static void set_score(const ct_array *array, int64_t index, float value) {
    void *values = (void *)array->values;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (array->type == CT_ELEMENT_FLOAT32)
        ((float *)values)[index] = value;
    else if (array->type == CT_ELEMENT_FLOAT64)
        ((double *)values)[index] = value;
    else
        ((uint16_t *)values)[index] =
            array->type == CT_ELEMENT_FLOAT16 ? float16_bits(value) : (uint16_t)(bits >> 16);
}

typedef struct stored_scores {
    ct_array array;
    const char *memory;
    size_t bytes;
} stored_scores;

/* `layout` names the axes from the fastest on. A capital runs backwards, and a dot is a gap. */
static stored_scores make_scores(const ctpipe_grid *grid, ct_element type, int64_t classes,
                                 pattern kind, const char *layout) {
    ct_array array = ct_array_packed(NULL, type, classes, grid->size);
    int64_t count = 1, start = 0;
    for (; *layout; layout++) {
        int axis = (*layout | 0x20) - 'x';
        if (*layout == '.') {
            count++;
        } else if (*layout == 'c') {
            array.class_stride = count;
            count *= classes;
        } else {
            array.strides[axis] = *layout < 'a' ? -count : count;
            start += *layout < 'a' ? count * (grid->size[axis] - 1) : 0;
            count *= grid->size[axis];
        }
    }
    size_t bytes = (size_t)count * ct_element_size(type);
    char *memory = test_memory(bytes);
    memset(memory, 0xff, bytes); /* NaN in the gaps */
    array.values = memory + (size_t)start * ct_element_size(type);
    uint64_t seed = 7;
    const int64_t *size = grid->size, *strides = array.strides;
    for (int64_t c = 0; c < classes; c++)
        for (int64_t i = 0; i < ct_voxel_count(grid); i++) {
            const int64_t at[3] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
            set_score(&array,
                      c * array.class_stride + at[0] * strides[0] + at[1] * strides[1] +
                          at[2] * strides[2],
                      score_at(kind, type, c, at, &seed));
        }
    return (stored_scores){array, memory, bytes};
}

typedef struct outcome {
    ctpipe_error error;
    ctpipe_volume volume;
    size_t bytes;
} outcome;

/* Boxes as a file would give them, though from memory. */
static ctpipe_status fetch(void *context, const int64_t first[3], const int64_t size[3],
                           ct_array *part) {
    *part = *(const ct_array *)context;
    for (int axis = 0; axis < 3; axis++) {
        part->size[axis] = size[axis];
        part->values = (const char *)part->values +
                       first[axis] * part->strides[axis] * (int64_t)ct_element_size(part->type);
    }
    return CTPIPE_OK;
}

static outcome restore_on(ct_exec *exec, const ctpipe_grid ends[2], const stored_scores *scores,
                          ctpipe_restore_options options, int64_t slab_voxels) {
    ct_array array = scores->array;
    const char *sent = ct_table(exec, scores->memory, scores->bytes);
    array.values = sent + ((const char *)array.values - scores->memory);
    ct_score_feed feed = {slab_voxels, fetch, &array};
    ct_allocator *allocator = ct_exec_allocator(exec);
    ct_route route = {ends, 2};
    ct_restored restored;
    ctpipe_status status =
        slab_voxels ? ct_restore_scores(exec, &route, &array, &feed, &options, allocator, &restored)
                    : ct_restore(exec, &route, &array, &options, allocator, &restored);
    outcome result = {.volume = restored.volume};
    if (status == CTPIPE_OK) {
        result.bytes = ct_volume_bytes(&ends[0], result.volume.type) * (size_t)restored.count;
        result.volume.voxels = test_memory(result.bytes);
        assert_ok(ct_fetch(exec, result.volume.voxels, restored.volume.voxels, result.bytes),
                  exec->error);
        allocator->give(allocator, restored.volume.voxels);
    } else {
        result.error = *exec->error;
    }
    ct_scratch_release(exec, NULL);
    return result;
}

static ct_exec *plain, *execs[CT_SIMD_COUNT];
static int exec_count;

static int make_execs(void **state) {
    plain = test_exec_new("cpu", 1, CT_SIMD_PLAIN);
    exec_count = strcmp(test_device(), "cpu") == 0 ? (int)ct_simd_best() + 1 : 1;
    for (int i = 0; i < exec_count; i++)
        execs[i] = test_exec_new(test_device(), 1 + i, i);
    return 0;
}

static int free_execs(void **state) {
    test_exec_free(plain);
    for (int i = 0; i < exec_count; i++)
        test_exec_free(execs[i]);
    return 0;
}

static void assert_same(outcome got, outcome expected) {
    assert_string_equal(got.error.message, "");
    assert_int_equal(got.volume.type, expected.volume.type);
    assert_int_equal(got.bytes, expected.bytes);
    assert_true(memcmp(got.volume.voxels, expected.volume.voxels, got.bytes) == 0);
}

/* The slow way, from every class's interpolated score. Where the scan was cut all are 0, which is
 * above no threshold here. */
static outcome choose_from(outcome image, int64_t classes, ctpipe_restore_options options) {
    int64_t count = ct_voxel_count(&image.volume.grid);
    bool is_regions = options.as == CTPIPE_RESTORE_REGIONS;
    outcome labels = {.volume = image.volume};
    labels.volume.type = classes + is_regions > 256 ? CTPIPE_INT16 : CTPIPE_UINT8;
    labels.volume.type = classes > 32768 ? CTPIPE_UINT16 : labels.volume.type;
    labels.bytes = ct_volume_bytes(&labels.volume.grid, labels.volume.type);
    labels.volume.voxels = test_memory(labels.bytes);
    const float *scores = image.volume.voxels;
    for (int64_t i = 0; i < count; i++) {
        int32_t label = 0;
        for (int32_t c = 0; c < classes; c++)
            if (scores[c * count + i] >
                (is_regions ? (float)options.above : scores[label * count + i]))
                label = c + is_regions;
        ct_store_key(labels.volume.voxels, labels.volume.type, i, label);
    }
    return labels;
}

static void assert_shortcuts_are_exact(const ctpipe_grid ends[2], const stored_scores *scores,
                                       ctpipe_restore_options options, int64_t slab_voxels) {
    options.as = CTPIPE_RESTORE_IMAGE;
    outcome image = restore_on(plain, ends, scores, options, 0);
    assert_string_equal(image.error.message, "");
    assert_same(restore_on(execs[exec_count - 1], ends, scores, options, slab_voxels), image);
    for (options.as = CTPIPE_RESTORE_ARGMAX; options.as <= CTPIPE_RESTORE_REGIONS; options.as++) {
        outcome expected = choose_from(image, scores->array.classes, options);
        for (int i = 0; i < exec_count; i++)
            assert_same(restore_on(execs[i], ends, scores, options, slab_voxels), expected);
    }
}

static const ct_element types[] = {CT_ELEMENT_FLOAT16, CT_ELEMENT_BFLOAT16, CT_ELEMENT_FLOAT32};

static void shortcuts_change_nothing_ties_included(void **state) {
    static const double thresholds[PATTERN_COUNT] = {0.3, 1, 0.5, 1 + 0x1p-9, 0};
    static const int64_t slab_sizes[] = {0, 1, 600, 1400};
    int turn = 0;
    for (size_t g = 0; g < CT_COUNT(grids); g++)
        for (size_t t = 0; t < CT_COUNT(types); t++)
            for (pattern kind = 0; kind < PATTERN_COUNT; kind++, turn++) {
                int64_t classes = turn == 0 ? 34 : turn % 4 ? 2 + turn % 3 : 7;
                stored_scores scores = make_scores(&grids[g], types[t], classes, kind, "xyzc");
                for (int rounds = 0; rounds < 2; rounds++) {
                    if (kind <= NOISE && rounds != turn % 2)
                        continue; /* rounding matters little to these */
                    ctpipe_restore_options options = {
                        .above = thresholds[kind],
                        .round_to_float16 = rounds,
                        .separate_z = turn % 7 < 3 ? CTPIPE_SEPARATE_X + turn % 7 : 0};
                    assert_shortcuts_are_exact((ctpipe_grid[]){scan_grid, grids[g]}, &scores,
                                               options, slab_sizes[(turn + rounds) % 4]);
                }
            }
}

static void every_layout_gives_the_same_bits(void **state) {
    static const char *const layouts[] = {"zyxc",  "cxyz", "czyx", "x.y.z.c", "xyz.c",
                                          ".xyzc", "XyZc", "xcyz", "yZ.xc"};
    for (size_t g = 0; g < CT_COUNT(grids); g++) {
        const ctpipe_grid ends[] = {scan_grid, grids[g]};
        for (ctpipe_restore_as as = CTPIPE_RESTORE_IMAGE; as <= CTPIPE_RESTORE_REGIONS; as++) {
            ctpipe_restore_options options = {.as = as, .fill = 9};
            ct_element type = types[(g + as) % 3];
            stored_scores packed = make_scores(&grids[g], type, 5, ORGANS, "xyzc");
            outcome expected = restore_on(plain, ends, &packed, options, 0);
            for (size_t i = 0; i < CT_COUNT(layouts); i++) {
                ct_element wide = type == CT_ELEMENT_FLOAT32 && i % 2 ? CT_ELEMENT_FLOAT64 : type;
                stored_scores scores = make_scores(&grids[g], wide, 5, ORGANS, layouts[i]);
                assert_same(restore_on(execs[i % exec_count], ends, &scores, options, 0), expected);
            }
        }
    }
}

static void every_float16_comes_through_unchanged(void **state) {
    const ctpipe_grid grid = ct_grid_make((int64_t[]){1024, 31, 1}, (double[]){1, 1, 1});
    stored_scores scores = make_scores(&grid, CT_ELEMENT_FLOAT16, 2, NOISE, "xyzc");
    for (int i = 0; i < 2 * 0x7c00; i++)
        ((uint16_t *)scores.memory)[i] = (uint16_t)(i < 0x7c00 ? i : i + 0x400);
    ctpipe_restore_options options = {.as = CTPIPE_RESTORE_IMAGE, .round_to_float16 = true};
    for (int e = 0; e < exec_count; e++) {
        outcome image = restore_on(execs[e], (ctpipe_grid[]){grid, grid}, &scores, options, 0);
        const float *values = image.volume.voxels;
        for (int i = 0; i < 0x7c00; i++) {
            double value = i < 1024 ? ldexp(i, -24) : ldexp(1024 + i % 1024, i / 1024 - 25);
            assert_true(values[i] == value && values[0x7c00 + i] == -value);
        }
    }
}

static void the_most_classes_are_told_apart(void **state) {
    const ctpipe_grid ends[] = {ct_grid_make((int64_t[]){7, 5, 1}, (double[]){1, 1, 1}),
                                ct_grid_make((int64_t[]){5, 3, 1}, (double[]){2, 2, 1})};
    stored_scores scores = make_scores(&ends[1], CT_ELEMENT_FLOAT16, CT_MAX_CLASSES, NOISE, "xyzc");
    for (int64_t i = 0; i < 15; i++)
        set_score(&scores.array, (int64_t)(i < 10 ? CT_MAX_CLASSES - 1 : 40000) * 15 + i, 9);
    assert_shortcuts_are_exact(ends, &scores, (ctpipe_restore_options){.above = 4}, 0);
    const uint16_t *labels =
        restore_on(execs[0], ends, &scores, (ctpipe_restore_options){0}, 0).volume.voxels;
    assert_int_equal(labels[0], CT_MAX_CLASSES - 1);
    assert_int_equal(labels[34], 40000);
    scores.array.classes++;
    assert_contains(
        restore_on(execs[0], ends, &scores, (ctpipe_restore_options){0}, 0).error.message,
        "65536 classes");
}

static void a_table_gives_each_class_its_label(void **state) {
    const ctpipe_grid ends[] = {scan_grid, grids[2]};
    const int32_t table[] = {7, 300, 0, 7};
    stored_scores scores = make_scores(&ends[1], CT_ELEMENT_FLOAT16, 4, ORGANS, "xyzc");
    for (int is_regions = 0; is_regions < 2; is_regions++) {
        ctpipe_restore_options options = {.as = CTPIPE_RESTORE_ARGMAX + is_regions, .fill = -1};
        outcome classes = restore_on(execs[0], ends, &scores, options, 0);
        options.class_labels = table;
        options.class_label_count = 4;
        outcome labels = restore_on(execs[0], ends, &scores, options, 0);
        assert_int_equal(labels.volume.type, CTPIPE_INT16);
        for (int64_t i = 0; i < ct_voxel_count(&scan_grid); i++) {
            int choice = ((const int16_t *)classes.volume.voxels)[i];
            assert_int_equal(((const int16_t *)labels.volume.voxels)[i],
                             choice < is_regions ? choice : table[choice - is_regions]);
        }
        options.class_label_count = 3;
        assert_contains(restore_on(execs[0], ends, &scores, options, 0).error.message,
                        "4 classes, but labels for 3");
    }
}

static void one_score_that_is_not_finite_is_found_anywhere(void **state) {
    const ctpipe_grid ends[] = {scan_grid, grids[1]};
    static const uint16_t spoilers[][3] = {
        {0x7e00, 0xfc00, 0xffff}, {0x7fc0, 0xff80, 0x7f80}, {0x7fc0, 0xff80, 0x7f80}};
    int64_t count = 6 * ct_voxel_count(&ends[1]);
    for (size_t t = 0; t < CT_COUNT(types); t++)
        for (int i = 0; i < 9; i++) {
            stored_scores scores = make_scores(&ends[1], types[t], 6, ORGANS, "xyzc");
            int64_t place = (count - 1) * i / 8;
            uint32_t bits = (uint32_t)spoilers[t][i / 3] << 16;
            if (types[t] == CT_ELEMENT_FLOAT32)
                set_score(&scores.array, place, ct_bits_float(bits));
            else
                ((uint16_t *)scores.memory)[place] = spoilers[t][i / 3];
            ctpipe_restore_options options = {.as = CTPIPE_RESTORE_IMAGE + i % 3};
            outcome result = restore_on(execs[i % exec_count], ends, &scores, options, 0);
            assert_int_equal(result.error.status, CTPIPE_ERROR_INPUT);
            assert_contains(result.error.message, "NaN or infinity");
        }
}

static void a_label_map_of_any_type_and_order_comes_back_alike(void **state) {
    const ctpipe_grid ends[] = {scan_grid, grids[1]};
    const int64_t *size = ends[1].size;
    int64_t count = ct_voxel_count(&ends[1]);
    uint8_t *narrow = test_memory((size_t)count);
    int64_t *wide = test_memory((size_t)count * sizeof *wide);
    for (int64_t i = 0; i < count; i++) {
        int64_t x = i % size[0], y = i / size[0] % size[1], z = i / size[0] / size[1];
        wide[(x * size[1] + y) * size[2] + z] = narrow[i] = (uint8_t)((x + y * y + z) / 9);
    }
    stored_scores packed = {ct_array_packed(narrow, CT_ELEMENT_UINT8, 1, size), (char *)narrow,
                            (size_t)count};
    stored_scores turned = {ct_array_packed(wide, CT_ELEMENT_INT64, 1, size), (char *)wide,
                            (size_t)count * sizeof *wide};
    memcpy(turned.array.strides, (int64_t[]){size[1] * size[2], size[2], 1}, 3 * sizeof *size);
    for (int votes = 0; votes < 2; votes++) {
        ctpipe_restore_options options = {.vote = votes, .fill = 200};
        assert_same(restore_on(execs[0], ends, &turned, options, 0),
                    restore_on(plain, ends, &packed, options, 0));
    }
    wide[5] = (int64_t)1 << 40;
    assert_contains(
        restore_on(execs[0], ends, &turned, (ctpipe_restore_options){0}, 0).error.message,
        "beyond the range of int32");
}

static void mistakes_say_what_was_expected(void **state) {
    const ctpipe_grid ends[] = {scan_grid, grids[0]};
    static const struct {
        int64_t classes, size[3];
        ctpipe_restore_options options;
        const char *message;
    } mistakes[] = {
        {7,
         {3, 17, 13},
         {0},
         "(7, 13, 17, 3), where its grid is (7, 13, 17) as (z, y, x). Its class"},
        {17, {3, 7, 13}, {0}, "seems to be (x, y, z, c)"},
        {3, {7, 13, 17}, {0}, "seem to be (x, y, z)"},
        {1, {17, 13, 7}, {.as = CTPIPE_RESTORE_ARGMAX}, "needs several classes"},
        {1, {17, 13, 7}, {.as = CTPIPE_RESTORE_LABELS}, "not all its values are whole"},
        {1, {17, 13, 7}, {.vote = true}, "not all its values are whole"},
    };
    stored_scores scores = make_scores(&ends[1], CT_ELEMENT_FLOAT32, 3, NOISE, "xyzc");
    for (size_t i = 0; i < CT_COUNT(mistakes); i++) {
        scores.array = ct_array_packed(scores.memory, CT_ELEMENT_FLOAT32, mistakes[i].classes,
                                       mistakes[i].size);
        assert_contains(restore_on(execs[0], ends, &scores, mistakes[i].options, 0).error.message,
                        mistakes[i].message);
    }
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortcuts_change_nothing_ties_included),
        cmocka_unit_test(every_layout_gives_the_same_bits),
        cmocka_unit_test(every_float16_comes_through_unchanged),
        cmocka_unit_test(the_most_classes_are_told_apart),
        cmocka_unit_test(a_table_gives_each_class_its_label),
        cmocka_unit_test(one_score_that_is_not_finite_is_found_anywhere),
        cmocka_unit_test(a_label_map_of_any_type_and_order_comes_back_alike),
        cmocka_unit_test(mistakes_say_what_was_expected),
    };
    return cmocka_run_group_tests(tests, make_execs, free_execs);
}
