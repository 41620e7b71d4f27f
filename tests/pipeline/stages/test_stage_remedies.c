/* What stages warn of or refuse, and that doing what the message says puts an end to it. These go
 * through the program, so that writers run too. */
#include "io/formats/png/read.h"
#include "tests/support/geometry.h"
#include "tests/support/scan_reading.h"

typedef struct remedy {
    const char *scan, *stages;
    const char *complaint; /* a part of what is printed */
    const char *advice;    /* another */
    const char *mended;    /* the stages of someone who took it */
    const char *file;      /* one that these write */
    int64_t size[3];       /* its size, or 0 where margins or rounding have a say */
    double max;            /* its largest value, or NAN where that is interpolated */
} remedy;

#define WHOLE                                                                                      \
    { 16, 16, 16 }

static const remedy remedies[] = {
    {"slices_first",
     "{resample: {spacing: [0.8, 0.8, 2.5]}}",
     "axes_permuted",
     "put reorient first",
     "reorient, {resample: {spacing: [0.8, 0.8, 2.5]}}",
     "a.npy",
     {80, 80, 32},
     NAN},
    {"ct",
     "{crop: {start: 10, size: 12}}",
     "crop_smaller",
     "pad: true",
     "{crop: {start: 10, size: 12, pad: true}}",
     "a.npy",
     {12, 12, 12},
     NAN},
    {"ct",
     "{crop: {size: 12}}",
     "go together",
     "use 'fit'",
     "{fit: {size: 12}}",
     "a.npy",
     {12, 12, 12},
     99},
    {"ct", "{window: {preset: lung}}, {cast: {type: uint8}}", "fractions_lost", "rescale first",
     "{window: {preset: lung}}, {rescale: {scale: 255}}, {cast: {type: uint8}}", "a.npy", WHOLE,
     246},
    {"ct", "{window: {preset: lung}}, {write_nifti: {path: b.nii, type: int16}}", "fractions_lost",
     "keep float32", "{window: {preset: lung}}, {write_nifti: {path: b.nii, type: float32}}",
     "b.nii", WHOLE, 0.966},
    {"ct", "{write_nifti: {path: b.nii, compression: small}}", "no_effect", "compression",
     "{write_nifti: {path: b.nii.gz, compression: small}}", "b.nii.gz", WHOLE, 99},
    {"ct",
     "{write_png: {layout: ortho, plane: axial}}",
     "no_effect",
     "plane",
     "{write_png: {layout: ortho}}",
     "a/ortho.png",
     {0},
     NAN},
    {"ct",
     "{write_png: {layout: ortho, slices: middle}}",
     "no_effect",
     "slices",
     "{write_png: {layout: ortho}}",
     "a/ortho.png",
     {0},
     NAN},
    {"ct",
     "{write_png: {layout: ortho, plane: coronal}}",
     "all three planes",
     "leave out plane",
     "{write_png: {layout: ortho}}",
     "a/ortho.png",
     {0},
     NAN},
    {"ct",
     "{write_png: {slices: all, path: a.png}}",
     "share one file",
     "put {slice} in the path",
     "{write_png: {slices: all, path: 'a{slice}.png'}}",
     "a0015.png",
     {16, 16, 1},
     NAN},
    {"ct",
     "{write_png: {slices: all, path: a.png}}",
     "share one file",
     "use layout: montage",
     "{write_png: {slices: all, path: a.png, layout: montage}}",
     "a.png",
     {0},
     NAN},
    {"ct",
     "{relabel: {map: {1: 300}}}, {write_png: {volume: labels}}",
     "do not fit",
     "set bits: 16",
     "{relabel: {map: {1: 300}}}, {write_png: {volume: labels, bits: 16}}",
     "a/axial_0008.png",
     {16, 16, 1},
     300},
    {"ct",
     "{relabel: {map: {1: -1}}}, {write_png: {volume: labels}}",
     "do not fit",
     "put relabel first",
     "{relabel: {map: {1: -1}}}, {relabel: {map: {-1: 2}}}, {write_png: {volume: labels}}",
     "a/axial_0008.png",
     {16, 16, 1},
     2},
    {"ct", "{window: {preset: lung}}, body_mask", "needs Hounsfield", "before any stage",
     "body_mask, {window: {preset: lung}}", "a.npy", WHOLE, 0.966},
    {"needle",
     "{write_png: {plane: coronal, layout: montage, slices: all}}",
     "past the limit",
     "resample first",
     "{resample: {size: [1, 0, 0]}}, {write_png: {plane: coronal, layout: montage, slices: all}}",
     "a/montage.png",
     {0},
     NAN},
    {"needle",
     "{write_png: {plane: coronal, layout: montage, slices: all}}",
     "past the limit",
     "choose fewer slices",
     "{write_png: {plane: coronal, layout: montage, slices: [3]}}",
     "a/montage.png",
     {0},
     NAN},
    {"colour", "{write_nifti: {path: b.nii, type: int16}}", "colour", "put grayscale first",
     "grayscale, {write_nifti: {path: b.nii, type: int16}}", "b.nii", WHOLE, NAN},
    {"colour",
     "{write_png: {window: range}}",
     "colour",
     "put grayscale first",
     "grayscale, {write_png: {window: range}}",
     "a/axial_0008.png",
     {16, 16, 1},
     255},
    {"ct",
     "{write_png: {path: a.jpg}}",
     "must end",
     "in .png",
     "{write_png: {path: a.png}}",
     "a.png",
     {16, 16, 1},
     NAN},
    {"colour", "median", "colour", "grayscale", "grayscale, median", "a.npy", WHOLE, NAN},
    {"padded", "{gaussian: {sigma: 1}}", "padding", "put clip: {min: -1024} first",
     "{clip: {min: -1024}}, {gaussian: {sigma: 1}}", "a.npy", WHOLE, NAN},
    {"tilted",
     "{write_nifti: {path: b.nii}}",
     "sheared_output",
     "untilt before the writer",
     "untilt, {write_nifti: {path: b.nii}}",
     "b.nii",
     {16, 20, 16},
     99},
    {"tilted",
     "{reorient: {to: RSA}}, {write_nifti: {path: b.nii}}",
     "sheared_output",
     "untilt",
     "{reorient: {to: RSA}}, untilt, {write_nifti: {path: b.nii}}",
     "b.nii",
     {16, 16, 20},
     99},
    {"slanted",
     "{write_nifti: {path: b.nii}}",
     "sheared_output",
     "untilt before the writer",
     "untilt, {write_nifti: {path: b.nii}}",
     "b.nii",
     {0},
     NAN},
    {"skewed",
     "untilt, {write_nifti: {path: b.nii}}",
     "sheared_output",
     "twice",
     "untilt, untilt, {write_nifti: {path: b.nii}}",
     "b.nii",
     {0},
     NAN},
};

static ctpipe_grid grid_of(const char *scan) {
    double thickness = strcmp(scan, "needle") == 0 ? 7e4 : 5;
    ctpipe_grid grid = ct_grid_make((int64_t[]){16, 16, 16}, (double[]){4, 4, thickness});
    if (strcmp(scan, "slices_first") == 0)
        return ct_grid_permuted(&grid, &(ct_axes){{2, 1, 0}, {true, true, true}});
    if (strstr("tilted skewed", scan))
        grid.affine[1][2] = 1;
    if (strcmp(scan, "skewed") == 0)
        grid.affine[0][2] = 1;
    if (strstr("slanted skewed", scan))
        grid.affine[0][1] = 1;
    for (int axis = 0; axis < 3; axis++)
        grid.spacing[axis] = ct_grid_column_length(&grid, axis);
    return grid;
}

static const char *make_project(const char *scan) {
    ctpipe_grid grid = grid_of(scan);
    ctpipe_volume image = test_filled(CTPIPE_INT32, grid, 0);
    for (int64_t i = 0; i < ct_voxel_count(&grid); i++) {
        double at[3];
        test_index_of(&grid, i, at);
        double radius = hypot(at[0] - 7.5, at[1] - 7.5);
        bool is_padding = radius > 8 && strcmp(scan, "padded") == 0;
        test_set_voxel(&image, i, is_padding ? -3024 : radius > 5 ? -1000 : (double)(i % 100));
    }
    if (strcmp(scan, "colour") == 0)
        image.type = CTPIPE_RGBA32;
    const char *folder = test_folder();
    ctpipe_volume labels = test_filled(CTPIPE_UINT8, grid, 1);
    test_save(test_format("%s/a.nii", folder), &image);
    test_save(test_format("%s/labels.nii", folder), &labels);
    return folder;
}

static test_process run(const char *folder, const char *stages, const char *output) {
    test_write_text(test_format("%s/config.yaml", folder),
                    test_format("stages: [%s, write_npy]", stages));
    return test_ctpipe(folder, "run", "config.yaml", "a.nii", "--labels", "labels.nii", "-o",
                       output, "--device", "cpu");
}

static void check_result(const remedy *row, const char *path) {
    ct_exec *exec = test_exec_new("cpu", 1, CT_SIMD_PLAIN);
    bool is_picture = ct_ends_with(path, ".png");
    ctpipe_volume result;
    if (is_picture)
        assert_ok(ct_png_read(exec, path, &result), exec->error);
    else
        result = test_scan_read(path, NULL).volume;
    assert_true(ct_grid_shear_degrees(&result.grid) == 0);
    for (int axis = 0; axis < 3 && row->size[0] > 0; axis++)
        assert_int_equal(result.grid.size[axis], row->size[axis]);
    double max = -INFINITY;
    for (int64_t i = 0; !isnan(row->max) && i < ct_voxel_count(&result.grid); i++)
        max = fmax(max, test_voxel(&result, i));
    assert_true(isnan(row->max) || fabs(max - row->max) < 1e-6);
    if (is_picture)
        exec->host->give(exec->host, result.voxels);
    test_exec_free(exec);
}

static void check_remedy(void **state) {
    const remedy *row = *state;
    const char *folder = make_project(row->scan);
    test_process before = run(folder, row->stages, "before");
    assert_contains(before.err, row->complaint);
    assert_contains(before.err, row->advice);
    /* A warning, known by its code, leaves the config working. */
    if (strchr(row->complaint, '_'))
        assert_int_equal(before.status, 0);
    test_process after = run(folder, row->mended, "after");
    if (after.status != 0 || strstr(after.err, row->complaint))
        fail_msg("%s", after.err);
    check_result(row, test_format("%s/after/%s", folder, row->file));
}

int main(void) {
    test_folders_in_memory();
    struct CMUnitTest tests[CT_COUNT(remedies)];
    for (size_t i = 0; i < CT_COUNT(remedies); i++)
        tests[i] = (struct CMUnitTest){remedies[i].mended, check_remedy,
                                       .initial_state = (void *)&remedies[i]};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
