/* `ctpipe restore`, from a real run's records. */
#include "io/formats/npy/npy.h"
#include "pipeline/results/files/save.h"
#include "tests/support/batch.h"
#include "tests/support/geometry.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/xattr.h>

enum { NX = 14, NY = 12, NZ = 9, VOXELS = NX * NY * NZ };

static const ctpipe_grid scan_grid = {
    .size = {NX, NY, NZ},
    .spacing = {1, 1.25, 2.125},
    .affine = {{-1, 0, 0, 31.5}, {0, 1.25, 1, -7}, {0, 0, 1.875, 120}}, /* LAS, and tilted */
    .space_code = 2};

static double ramp(int64_t i) {
    int64_t x = i % NX, y = i / NX % NY, z = i / (NX * NY);
    return (double)(2 * x + 3 * y - 5 * z) + 0.5;
}

static double label(int64_t i) {
    return (double)(1 + i * 7 % 251);
}

static void assert_exits(test_process process, int status, const char *message) {
    assert_contains(process.err, message);
    assert_int_equal(process.status, status);
}

/* Runs the cases `a` and `b` through the stages, and writes image and labels in both formats. */
static const char *run_stages(const char *stages) {
    const char *folder = test_folder();
    ctpipe_volume image = test_volume(CTPIPE_FLOAT32, NX, NY, NZ);
    ctpipe_volume labels = test_volume(CTPIPE_UINT8, NX, NY, NZ);
    image.grid = labels.grid = scan_grid;
    for (int64_t i = 0; i < VOXELS; i++) {
        ((float *)image.voxels)[i] = (float)ramp(i);
        ((uint8_t *)labels.voxels)[i] = (uint8_t)label(i);
    }
    for (int name = 'a'; name <= 'b'; name++) {
        test_save(test_format("%s/images/%c.nii", folder, name), &image);
        test_save(test_format("%s/labels/%c.nii", folder, name), &labels);
    }
    test_write_text(test_format("%s/config.yaml", folder),
                    test_format("input: {image: 'images/{case}.nii', labels: 'labels/{case}.nii'}\n"
                                "output: out\n"
                                "stages: [%s, write_nifti,\n"
                                "  {write_nifti: {path: '{case}_seg.nii', volume: labels}},\n"
                                "  {write_npy: {path: '{case}_seg.npy', volume: labels}}]\n",
                                stages));
    assert_exits(test_ctpipe(folder, "run", "config.yaml", "--device", "cpu"), 0, "");
    return folder;
}

#define restore(folder, ...)                                                                       \
    test_ctpipe(folder, "restore", "-o", "back.nii.gz", "out/records/a.json", __VA_ARGS__)

static ctpipe_volume load_restored(const char *folder, const char *path) {
    ctpipe_volume volume = test_load(test_format("%s/%s", folder, path));
    assert_memory_equal(volume.grid.size, scan_grid.size, sizeof scan_grid.size);
    assert_int_equal(volume.grid.space_code, scan_grid.space_code);
    for (int i = 0; i < 12; i++)
        assert_true(volume.grid.affine[i / 4][i % 4] == scan_grid.affine[i / 4][i % 4]);
    return volume;
}

static bool is_in_box(int64_t i, int64_t margin) {
    int64_t x = i % NX, y = i / NX % NY, z = i / (NX * NY);
    return x >= 2 + margin && x < 12 - margin && y >= 1 + margin && y < 10 - margin &&
           z >= 1 + margin && z < 8 - margin;
}

#define CROP "{crop: {start: [2, 1, 1], size: [10, 9, 7]}}"

static void assert_labels_in_box(const char *folder, const char *path, double fill) {
    ctpipe_volume back = load_restored(folder, path);
    assert_true(ct_type_is_integer(back.type));
    for (int64_t i = 0; i < VOXELS; i++)
        assert_int_equal((int64_t)test_voxel(&back, i),
                         (int64_t)(is_in_box(i, 0) ? label(i) : fill));
}

static void labels_come_back_exactly_and_the_fill_goes_where_the_crop_cut(void **state) {
    const char *folder = run_stages(CROP ", {reorient: {to: SRP}}, {resample: {spacing: 0.4}}, "
                                         "{fit: {multiple_of: 16}}");
    assert_exits(restore(folder, "out/a_seg.nii"), 0, "");
    assert_labels_in_box(folder, "back.nii.gz", 0);
    assert_exits(restore(folder, "out/a_seg.npy", "--fill", "-1"), 0, "");
    assert_labels_in_box(folder, "back.nii.gz", -1);

    ctpipe_volume whole = test_load(test_format("%s/out/a_seg.nii", folder)), floats = whole;
    floats.type = CTPIPE_FLOAT32;
    floats.voxels = test_memory(ct_volume_bytes(&floats.grid, floats.type));
    for (int64_t i = 0; i < ct_voxel_count(&floats.grid); i++)
        ((float *)floats.voxels)[i] = (float)test_voxel(&whole, i);
    assert_exits(restore(folder, test_save(test_format("%s/floats.nii", folder), &floats)), 0, "");
    assert_labels_in_box(folder, "back.nii.gz", 0);

    assert_exits(restore(folder, "out/a_seg.nii", "--as", "image"), 0, "");
    assert_int_equal(load_restored(folder, "back.nii.gz").type, CTPIPE_FLOAT32);
}

static void a_map_comes_back_through_untilt_and_resampling(void **state) {
    const char *folder = run_stages(CROP ", untilt, reorient, {resample: {spacing: [0.7, 0.6, 0], "
                                         "grid: extent}}");
    assert_exits(restore(folder, "out/a.nii.gz", "--fill", "-7.25"), 0, "");
    ctpipe_volume back = load_restored(folder, "back.nii.gz");
    for (int64_t i = 0; i < VOXELS; i++)
        if (is_in_box(i, 2))
            assert_true(fabs(test_voxel(&back, i) - ramp(i)) < 1e-4);
        else
            assert_true((test_voxel(&back, i) == -7.25) == !is_in_box(i, 0));
    assert_exits(restore(folder, "out/a.nii.gz", "--as", "labels"), 1, "a.nii.gz");
}

static void other_grids_and_projections_are_refused(void **state) {
    const char *folder = run_stages(CROP ", {write_npy: {path: '{case}_las.npy'}}, reorient, "
                                         "{write_nifti: {path: '{case}_ras.nii'}}, project");
    assert_exits(restore(folder, "labels/a.nii"), 1, "is that of no output");
    assert_exits(restore(folder, "out/a_las.npy"), 1, "different grids");
    assert_exits(restore(folder, "out/a_seg.nii"), 1, "project, which cannot be undone");
    assert_exits(restore(folder, "missing.nii"), 1, "missing.nii");
    ctpipe_volume moved = test_load(test_format("%s/out/a_ras.nii", folder));
    moved.grid.affine[0][3] += 0.1;
    assert_exits(restore(folder, test_save(test_format("%s/moved.nii", folder), &moved)), 1,
                 "Only the affine differs");
    assert_false(test_exists(test_format("%s/back.nii.gz", folder)));
    assert_exits(restore(folder, "out/a_ras.nii"), 0, "");
}

static void nothing_of_the_case_is_overwritten(void **state) {
    const char *folder = run_stages("reorient");
    const char *const paths[] = {"out/a_seg.nii", "./images/a.nii", "labels/a.nii", "out/a.nii.gz"};
    for (size_t i = 0; i < CT_COUNT(paths); i++)
        assert_exits(
            test_ctpipe(folder, "restore", "out/records/a.json", "out/a_seg.nii", "-o", paths[i]),
            2, "would replace");
    assert_exits(test_ctpipe(folder, "restore", "out", "out/{case}_seg.nii", "-o", "out"), 1,
                 "would replace");
}

static void bad_usage_is_exit_2(void **state) {
    const char *folder = run_stages("reorient");
    assert_exits(restore(folder, "out/a_seg.nii", "--as", "mask"), 2, "labels or image");
    assert_exits(restore(folder, "out/a_seg.nii", "--fill", "1e99"), 2, "float32");
    assert_exits(restore(folder, "out/a_seg.nii", "-o", "back.png"), 2, ".nii.gz");
    assert_exits(test_ctpipe(folder, "restore", "out", "out/a_seg.nii"), 2, "-o");
    assert_exits(test_ctpipe(folder, "restore", "out", "out/a_seg.nii", "-o", "b"), 2, "{case}");
    assert_exits(test_ctpipe(folder, "restore", "out", "{name}.nii", "-o", "b"), 2, "name");
}

static void a_mistyped_folder_is_named(void **state) {
    assert_exits(test_ctpipe(test_folder(), "restore", "uot", "{case}.nii", "-o", "restored"), 1,
                 "uot: cannot open");
}

static void a_batch_goes_on_past_a_missing_volume(void **state) {
    const char *folder = run_stages(CROP);
    assert_exits(test_ctpipe(folder, "restore", "out", "out/{case}_seg.npy", "-o", "all"), 0,
                 "2 restored");
    assert_labels_in_box(folder, "all/a.nii.gz", 0);
    assert_labels_in_box(folder, "all/b.nii.gz", 0);

    assert_int_equal(remove(test_format("%s/out/a_seg.npy", folder)), 0);
    test_write_text(test_format("%s/out/records/0.json", folder), "{");
    test_process process =
        test_ctpipe(folder, "restore", "out", "out/{case}_seg.npy", "-o", "some");
    assert_exits(process, 1, "1 restored, 0 skipped, 2 failed");
    assert_contains(process.err, "a_seg.npy");
    assert_false(test_exists(test_format("%s/some/a.nii.gz", folder)));
    assert_labels_in_box(folder, "some/b.nii.gz", 0);
}

static void a_batch_pattern_may_use_the_captures_of_the_run(void **state) {
    const char *folder = run_stages(CROP);
    assert_exits(test_ctpipe(folder, "run", "config.yaml", "{site}ages/{id}.nii", "--labels",
                             "labels/{id}.nii", "-o", "captured", "--device", "cpu"),
                 0, "2 done");
    assert_exits(test_ctpipe(folder, "restore", "captured", "out/{id}_seg.npy", "-o", "all"), 0,
                 "2 restored");
    assert_labels_in_box(folder, "all/im_a.nii.gz", 0);
    assert_exits(test_ctpipe(folder, "restore", "captured", "{name}.nii", "-o", "b"), 2, "{site}");
}

/* The corners of a single slice are the same at any thickness, so grids can match and still cut. */
static void one_slice_comes_back_as_one_even_if_it_was_made_thicker(void **state) {
    const char *folder = run_stages("{crop: {start: [0, 0, 4], size: [14, 12, 1]}}, "
                                    "{resample: {spacing: [0, 0, 10.625]}}");
    assert_exits(restore(folder, "out/a_seg.nii"), 0, "");
    ctpipe_volume back = load_restored(folder, "back.nii.gz");
    for (int64_t i = 0; i < VOXELS; i++)
        if (test_voxel(&back, i) != (i / (NX * NY) == 4 ? label(i) : 0))
            fail_msg("only slice 4 was kept, but slice %d has the label %g", (int)(i / (NX * NY)),
                     test_voxel(&back, i));
}

static void a_record_from_before_stages_declared_themselves_still_tells(void **state) {
    const char *folder = run_stages("project");
    const char *path = test_format("%s/out/records/a.json", folder);
    char *text = (char *)test_read(path, NULL), *member = strstr(text, "irreversible");
    assert_non_null(member);
    *member = '_';
    test_write_text(path, text);
    assert_exits(restore(folder, "out/a_seg.nii"), 1, "project, which cannot be undone");
}

/* Class 1 grows along x and overtakes class 0 between x = 5 and 6. */
static void save_scores(const char *folder, const char *name) {
    ctpipe_volume scores = test_volume(CTPIPE_FLOAT32, 10, 9, 2 * 7);
    for (int i = 0; i < 2 * 630; i++)
        ((float *)scores.voxels)[i] = i < 630 ? 3.5F : (float)(i % 10);
    ct_view views[2];
    scores.grid.size[2] = 7;
    views[0] = views[1] = ct_view_of(&scores);
    views[1].stored.voxels = (float *)scores.voxels + 630;
    ct_stack stack = ct_stack_of(views, 2);
    ct_exec *exec = test_exec_new("cpu", 1, CT_SIMD_PLAIN);
    assert_ok(ct_save_stack_file(exec, &scores.grid, scores.type, &stack,
                                 test_format("%s/%s", folder, name), NULL),
              exec->error);
    test_exec_free(exec);
}

static void a_batch_takes_scores(void **state) {
    const char *folder = run_stages(CROP);
    save_scores(folder, "a.npy");
    save_scores(folder, "b.npy");
    assert_exits(test_ctpipe(folder, "restore", "out", "{case}.npy", "-o", "all", "--fill", "7"), 0,
                 "2 restored");
    assert_exits(restore(folder, "a.npy", "--above", "2.5"), 0, "");
    ctpipe_volume best = load_restored(folder, "all/b.nii.gz");
    ctpipe_volume regions = load_restored(folder, "back.nii.gz");
    for (int64_t i = 0; i < VOXELS; i++) {
        assert_true(test_voxel(&best, i) == (is_in_box(i, 0) ? i % NX >= 6 : 7));
        assert_true(test_voxel(&regions, i) == (is_in_box(i, 0) ? 1 + (i % NX >= 5) : 0));
    }
    assert_exits(restore(folder, "a.npy", "--as", "image"), 0, "");
    assert_exits(restore(folder, "back.nii.gz", "-o", "other.nii"), 1, "is that of no output");
    assert_exits(restore(folder, "a.npy", "--above", "1", "--as", "image"), 2, "leave --as out");
}

/* Half a gibibyte in only three slices, nearly all of it a hole in the file, which reads as 0. */
static void a_file_of_scores_is_never_held_whole(void **state) {
    enum { CLASSES = 2731, COUNT = 128 * 128 * 3 };
    const char *folder = run_stages("{resample: {size: [128, 128, 3], grid: extent}}");
    ctpipe_volume last = test_volume(CTPIPE_FLOAT32, 128, 128, 3);
    for (int i = 0; i < COUNT; i++)
        ((float *)last.voxels)[i] = i / 128 % 128 < 64 ? -1 : 1;
    char header[CT_NPY_HEADER_LIMIT];
    size_t size = ct_npy_stack_header(&last.grid, last.type, CLASSES, header);
    FILE *file = fopen(test_format("%s/scores.npy", folder), "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(header, 1, size, file), size);
    assert_int_equal(fseek(file, (CLASSES - 1L) * COUNT * 4, SEEK_CUR), 0);
    assert_int_equal(fwrite(last.voxels, 4, COUNT, file), COUNT);
    assert_int_equal(fclose(file), 0);

    assert_exits(restore(folder, "scores.npy"), 0, "");
    struct rusage children;
    assert_int_equal(getrusage(RUSAGE_CHILDREN, &children), 0);
    assert_in_range(children.ru_maxrss / 1024, 1, 256);
    ctpipe_volume back = load_restored(folder, "back.nii.gz");
    for (int64_t i = 0; i < VOXELS; i++)
        assert_true(test_voxel(&back, i) == (i / NX % NY < NY / 2 ? 0 : CLASSES - 1));
}

static void assert_kept(const char *folder, const char *path, const char *text) {
    const char *kept = test_format("%s/%s", folder, path);
    if (!test_exists(kept))
        fail_msg("the file \"%s\" was overwritten, and no copy was kept", text);
    assert_string_equal(test_read(kept, NULL), text);
}

static void a_batch_keeps_the_files_that_it_did_not_write(void **state) {
    const char *folder = run_stages(CROP);
    test_write_text(test_format("%s/all/a.nii.gz", folder), "corrected by a reader");
    test_process first = test_ctpipe(folder, "restore", "out", "out/{case}_seg.npy", "-o", "all");
    assert_exits(first, 0, "2 restored");
    assert_kept(folder, "all/.ctpipe/replaced/1/a.nii.gz", "corrected by a reader");
    assert_contains(first.err, ".ctpipe/replaced/1");
    assert_labels_in_box(folder, "all/a.nii.gz", 0);

    test_process again =
        test_ctpipe(folder, "restore", "out", "out/{case}_seg.npy", "-o", "all", "--fill", "3");
    assert_exits(again, 0, "2 restored");
    assert_null(strstr(again.err, "replaced"));
    assert_labels_in_box(folder, "all/a.nii.gz", 3);
}

static void one_file_that_it_did_not_write_is_kept(void **state) {
    const char *folder = run_stages(CROP), *path = test_format("%s/back.nii.gz", folder);
    test_write_text(path, "ground truth");
    assert_exits(restore(folder, "missing.npy"), 1, "missing.npy");
    assert_string_equal(test_read(path, NULL), "ground truth");

    test_process first = restore(folder, "out/a_seg.npy");
    assert_exits(first, 0, "");
    assert_kept(folder, ".ctpipe/replaced/1/back.nii.gz", "ground truth");
    assert_contains(first.err, "[replaced_file]");
    assert_labels_in_box(folder, "back.nii.gz", 0);

    test_write_text(path, "corrected by a reader");
    assert_exits(restore(folder, "out/a_seg.npy"), 0, ".ctpipe/replaced/2/back.nii.gz");
    assert_kept(folder, ".ctpipe/replaced/1/back.nii.gz", "ground truth");
    assert_kept(folder, ".ctpipe/replaced/2/back.nii.gz", "corrected by a reader");
}

static void a_file_stays_if_it_cannot_be_kept(void **state) {
    const char *folder = run_stages(CROP);
    const char *path = test_write_text(test_format("%s/all/a.nii", folder), "ground truth");
    test_write_text(test_format("%s/all/.ctpipe/replaced", folder), "");
    assert_exits(test_ctpipe(folder, "restore", "out/records/a.json", "out/a_seg.npy", "-o", path),
                 1, "move it away");
    assert_string_equal(test_read(path, NULL), "ground truth");
    assert_string_equal(batch_files(folder, "all"), ".ctpipe/replaced\na.nii\n");
}

static void restore_into_all(const char *folder, bool is_batch, int fill) {
    test_process run =
        test_ctpipe(folder, "restore", is_batch ? "out" : "out/records/a.json",
                    is_batch ? "out/{case}_seg.npy" : "out/a_seg.npy", "-o",
                    is_batch ? "all" : "all/a.nii.gz", "--fill", test_format("%d", fill));
    assert_exits(run, 0, "");
    assert_null(strstr(run.err, "replaced"));
    assert_labels_in_box(folder, "all/a.nii.gz", fill);
}

static void restoring_one_file_again_leaves_nothing_beside_it(void **state) {
    const char *folder = run_stages(CROP), *path = test_format("%s/all/a.nii.gz", folder);
    restore_into_all(folder, false, 0);
    /* As on a file system without extended attributes, or after a plain copy. */
    (void)removexattr(path, "user.ctpipe.checksum");
    restore_into_all(folder, false, 0);
    assert_string_equal(batch_files(folder, "all"), "a.nii.gz\n");

    if (setxattr(path, "user.probe", "", 0, 0) != 0)
        skip();
    restore_into_all(folder, false, 3);
    assert_string_equal(batch_files(folder, "all"), "a.nii.gz\n");
    assert_false(batch_has(folder, "all/.ctpipe"));
    /* Each form of the command knows the other's files. */
    restore_into_all(folder, true, 4);
    restore_into_all(folder, false, 5);
    assert_false(batch_has(folder, "all/.ctpipe/replaced"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        /* First, since a child's peak memory is never below what its parent had. */
        cmocka_unit_test(a_file_of_scores_is_never_held_whole),
        cmocka_unit_test(labels_come_back_exactly_and_the_fill_goes_where_the_crop_cut),
        cmocka_unit_test(a_map_comes_back_through_untilt_and_resampling),
        cmocka_unit_test(other_grids_and_projections_are_refused),
        cmocka_unit_test(nothing_of_the_case_is_overwritten),
        cmocka_unit_test(bad_usage_is_exit_2),
        cmocka_unit_test(a_mistyped_folder_is_named),
        cmocka_unit_test(a_batch_goes_on_past_a_missing_volume),
        cmocka_unit_test(a_batch_pattern_may_use_the_captures_of_the_run),
        cmocka_unit_test(one_slice_comes_back_as_one_even_if_it_was_made_thicker),
        cmocka_unit_test(a_record_from_before_stages_declared_themselves_still_tells),
        cmocka_unit_test(a_batch_takes_scores),
        cmocka_unit_test(a_batch_keeps_the_files_that_it_did_not_write),
        cmocka_unit_test(one_file_that_it_did_not_write_is_kept),
        cmocka_unit_test(a_file_stays_if_it_cannot_be_kept),
        cmocka_unit_test(restoring_one_file_again_leaves_nothing_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
