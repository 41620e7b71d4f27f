/* compare for folders and for labels. tests/python/test_compare.py holds its numbers against
 * MONAI's. */
#include "kernels/statistics/nearest.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static const char *folder;

static void assert_says(test_process process, int status, const char *text) {
    assert_contains(test_format("%s%s", process.out, process.err), text);
    assert_int_equal(process.status, status);
}

static const char *at(const char *path) {
    return test_format("%s/%s", folder, path);
}

/* Label 1 is the first `length` voxels of a row of 20, which are 2 mm apart. */
static void save_row(const char *path, ctpipe_type type, int length, int last_voxel) {
    ctpipe_volume row = test_volume(type, 20, 1, 1);
    row.grid = ct_grid_make(row.grid.size, (double[]){2, 1, 1});
    for (int x = 0; x < 20; x++)
        ct_store_key(row.voxels, type, x, x < 19 ? x < length : last_voxel);
    test_save(at(path), &row);
}

static void the_tree_finds_what_trying_every_point_does(void **state) {
    const double spacing[3] = {0.7, 1, 3.1};
    ct_exec *exec = test_exec_new("cpu", 2, ct_simd_best());
    uint64_t seed = 1;
    for (int count = 1; count < 1500; count += 1 + count / 3) {
        enum { FROM = 100 };
        ct_point *points = test_memory((size_t)(FROM + count) * sizeof *points);
        for (int i = 0; i < FROM + count; i++)
            for (int axis = 0; axis < 3; axis++)
                points[i].at[axis] = (int32_t)(test_random(&seed) % (i < FROM ? 40 : 25 >> axis));
        float expected[FROM], found[FROM];
        for (int i = 0; i < FROM; i++) {
            double least = INFINITY;
            for (int k = FROM; k < FROM + count; k++) {
                double sum = 0;
                for (int axis = 0; axis < 3; axis++)
                    sum += pow((points[i].at[axis] - points[k].at[axis]) * spacing[axis], 2);
                least = fmin(least, sum);
            }
            expected[i] = (float)sqrt(least);
        }
        assert_ok(ct_nearest_distances(exec, (ct_points){points, FROM},
                                       (ct_points){points + FROM, count}, spacing, found),
                  exec->error);
        assert_memory_equal(found, expected, sizeof found);
    }
    test_exec_free(exec);
}

static void labels_have_a_dice_and_a_distance(void **state) {
    save_row("a.nii", CTPIPE_UINT8, 5, 0);
    save_row("b.nii", CTPIPE_INT16, 11, 0);
    save_row("c.nii", CTPIPE_UINT8, 5, 7);
    assert_says(test_ctpipe(folder, "compare", "a.nii", "a.nii", "--labels"), 0, "labels: same");
    /* From B the distances are five times 0, then 2, 4, ... 12, and rank 9.5 of those is 11. */
    assert_says(test_ctpipe(folder, "compare", "a.nii", "b.nii", "--labels"), 1,
                "      1            5           11     0.625           11\n");
    assert_says(test_ctpipe(folder, "compare", "b.nii", "a.nii", "--min-dice", "0.625", "--json"),
                0, "\"hd95\": 11");
    assert_says(test_ctpipe(folder, "compare", "a.nii", "b.nii", "--min-dice", "0.63"), 1,
                "1 of 1 with a Dice below 0.63");
    assert_says(test_ctpipe(folder, "compare", "a.nii", "c.nii", "--min-dice", "0.1"), 1,
                "      7            0            1         0          inf  (below)\n");
    assert_says(test_ctpipe(folder, "compare", "a.nii", "b.nii", "--min-dice", "95"), 2, "0 to 1");
}

static void run_into(const char *output, const char *scan) {
    test_write_text(at("config.yaml"),
                    test_format("{input: {image: '%s/{case}.nii', labels: '%s/{case}.nii'},\n"
                                " stages: [write_nifti, write_npy: {volume: labels},\n"
                                "          write_png: {path: 'views/{case}.png'}]}",
                                scan, scan));
    assert_int_equal(test_ctpipe(folder, "run", "config.yaml", "-o", output).status, 0);
}

static void folders_are_paired_by_path(void **state) {
    save_row("short/p.nii", CTPIPE_UINT8, 10, 0);
    save_row("long/p.nii", CTPIPE_UINT8, 11, 0);
    run_into("A", "short");
    run_into("B", "short");
    run_into("C", "long");
    save_row("B/.ctpipe/stale/old.nii", CTPIPE_UINT8, 1, 0);
    assert_says(test_ctpipe(folder, "compare", "A", "B/"), 0, "3 files: 3 same\n");

    test_process changed = test_ctpipe(folder, "compare", "A", "C");
    assert_says(changed, 1, "different: p.nii.gz\n  grids: same\n  values: differ in 1 of 20");
    assert_says(changed, 1, "different: views/p.png\n");
    assert_says(test_ctpipe(folder, "compare", "A", "C", "--atol", "255"), 0, "3 same");
    /* The records tell the labels from the image, though both hold only 0 and 1. */
    changed = test_ctpipe(folder, "compare", "A", "C", "--min-dice", "0.9");
    assert_says(changed, 1, "same: p.npy\n");
    assert_says(changed, 1, "different: p.nii.gz\n");

    assert_int_equal(rename(at("B/p.npy"), at("B/q\n.npy")), 0);
    test_write_text(at("B/views/p.png"), "not a picture");
    changed = test_ctpipe(folder, "compare", "A", "B");
    assert_says(changed, 1, "only in A: p.npy\nonly in B: q\\x0a.npy\nunreadable: B/views/p.png: ");
    assert_says(changed, 1, "4 files: 1 same, 1 only in A, 1 only in B, 1 unreadable\n");
}

static void without_records_an_image_is_told_by_its_values(void **state) {
    save_row("D/labels.nii", CTPIPE_INT16, 10, -1);
    save_row("E/labels.nii", CTPIPE_INT16, 11, -1);
    assert_says(test_ctpipe(folder, "compare", "D", "E", "--min-dice", "0.9"), 0, "1 same");
    save_row("D/image.nii", CTPIPE_INT16, 10, -1000);
    save_row("E/image.nii", CTPIPE_INT16, 11, -1000);
    assert_says(test_ctpipe(folder, "compare", "D", "E", "--min-dice", "0.9"), 1,
                "different: image.nii\n  grids: same\n  values: differ");
}

static void nothing_to_compare_is_no_success(void **state) {
    test_write_text(at("empty/summary.csv"), "");
    assert_says(test_ctpipe(folder, "compare", "empty", "empty"), 1, "nothing to compare");
    assert_says(test_ctpipe(folder, "compare", "empty", "gone"), 1, "gone: cannot open");
    assert_int_equal(symlink(".", at("empty/loop")), 0);
    assert_says(test_ctpipe(folder, "compare", "empty", "empty"), 1, "remove any link");
}

int main(void) {
    test_folders_in_memory();
    folder = test_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_finds_what_trying_every_point_does),
        cmocka_unit_test(labels_have_a_dice_and_a_distance),
        cmocka_unit_test(folders_are_paired_by_path),
        cmocka_unit_test(without_records_an_image_is_told_by_its_values),
        cmocka_unit_test(nothing_to_compare_is_no_success),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
