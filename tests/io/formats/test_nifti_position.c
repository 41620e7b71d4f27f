/* Where a NIfTI file's voxels lie, on the way in and on the way out. */
#include "io/formats/nifti/write_header.h"
#include "tests/support/scan_files.h"
#include "tests/support/scan_reading.h"

#include <nifti2_io.h>

static const char *folder;
static const double CLEAN[12] = {0.5, 0, 0, -10, 0, 0.75, 0, 20, 0, 0, 2, 30};
/* The default spacing, turned by the quaternion (0.5, 0.5, 0.5, 0.5): x to y, y to z, z to x. */
static const double TURNED[12] = {0, 0, 2, 1, 0.5, 0, 0, 2, 0, 0.75, 0, 3};

static const char *write_nifti(const test_nifti *nifti) {
    return test_write_bytes(folder, "grid.nii", test_nifti_file(nifti, test_ramp(60, 0, 1)));
}

static ctpipe_grid assert_grid(const test_nifti *nifti, const double affine[12], double tolerance,
                               const char *warning) {
    test_scan read = test_scan_read(write_nifti(nifti), NULL);
    test_assert_affine(&read.volume.grid, affine, tolerance);
    if (warning)
        assert_contains(read.warnings, warning);
    else
        assert_string_equal(read.warnings, "");
    return read.volume.grid;
}

static test_nifti turned_by_qform(void) {
    test_nifti nifti = test_nifti_default();
    nifti.sform_code = 0;
    nifti.qform_code = 2;
    for (int i = 0; i < 3; i++) {
        nifti.quaternion[i] = 0.5;
        nifti.qoffset[i] = i + 1;
    }
    return nifti;
}

static void qform_alone(void **state) {
    test_nifti nifti = turned_by_qform();
    for (nifti.version = 1; nifti.version <= 2; nifti.version++) {
        nifti.pixdim[0] = nifti.version - 1; /* 0 counts as 1 */
        assert_int_equal(assert_grid(&nifti, TURNED, 1e-12, NULL).space_code, 2);
        nifti.pixdim[0] = -1;
        assert_grid(&nifti, (double[]){0, 0, -2, 1, 0.5, 0, 0, 2, 0, 0.75, 0, 3}, 1e-12, NULL);
    }
}

/* Taking the root of the rounding error would turn this grid by 0.06 degrees. */
static void a_half_turn_in_float32(void **state) {
    test_nifti nifti = turned_by_qform();
    memcpy(nifti.quaternion, (double[]){0.70710668, 0.70710668, 0}, sizeof nifti.quaternion);
    assert_grid(&nifti, (double[]){0, 0.75, 0, 1, 0.5, 0, 0, 2, 0, 0, -2, 3}, 1e-7, NULL);
}

static void the_sform_wins(void **state) {
    test_nifti nifti = turned_by_qform();
    nifti.sform_code = 4;
    assert_int_equal(assert_grid(&nifti, CLEAN, 0, "qform_differs: ").space_code, 4);
    memcpy(nifti.sform, TURNED, sizeof nifti.sform);
    assert_grid(&nifti, TURNED, 0, NULL);
    nifti.qoffset[0] += 1.5;
    assert_grid(&nifti, TURNED, 0, "differ, by up to 1.5 mm");
    nifti.quaternion[1] = NAN;
    assert_grid(&nifti, TURNED, 0, "qform_differs: ");
    nifti.qform_code = 0;
    assert_grid(&nifti, TURNED, 0, NULL);
}

static void a_code_that_means_nothing_is_unset(void **state) {
    test_nifti nifti = turned_by_qform();
    nifti.sform_code = 77;
    assert_grid(&nifti, TURNED, 1e-12, NULL);
}

static void neither_form(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.sform_code = 0;
    const double centred[] = {-0.5, 0, 0, 1, 0, 0.75, 0, -1.125, 0, 0, 2, -2};
    assert_int_equal(assert_grid(&nifti, centred, 0, "no_orientation: ").space_code, 0);
    nifti.pixdim[1] = -0.5;
    nifti.pixdim[3] = 0;
    assert_grid(&nifti, (double[]){-0.5, 0, 0, 1, 0, 0.75, 0, -1.125, 0, 0, 1, -1}, 0,
                "bad_spacing: ");
}

static void metres_and_microns(void **state) {
    for (int i = 0; i < 4; i++) {
        test_nifti nifti = i & 1 ? turned_by_qform() : test_nifti_default();
        double per_mm = i & 2 ? 1000 : 0.001;
        nifti.units = (i & 2 ? NIFTI_UNITS_MICRON : NIFTI_UNITS_METER) | NIFTI_UNITS_SEC;
        for (int row = 0; row < 3; row++) {
            nifti.pixdim[row + 1] *= per_mm;
            nifti.qoffset[row] *= per_mm;
            for (int column = 0; column < 4; column++)
                nifti.sform[row][column] *= per_mm;
        }
        ctpipe_grid grid = assert_grid(&nifti, i & 1 ? TURNED : CLEAN, 0, NULL);
        assert_memory_equal(grid.spacing, ((double[]){0.5, 0.75, 2}), sizeof grid.spacing);
    }
}

static void spacing_is_pixdim_where_the_affine_agrees(void **state) {
    test_nifti nifti = test_nifti_default();
    const double oblique_and_sheared[] = {0.3, -0.6, 0, 5, 0.4, 0.45, 1.5, 6, 0, 0, 2, 7};
    memcpy(nifti.sform, oblique_and_sheared, sizeof nifti.sform);
    ctpipe_grid grid = assert_grid(&nifti, oblique_and_sheared, 1e-7, "pixdim_differs");
    assert_memory_equal(grid.spacing, ((double[]){0.5, 0.75, 2.5}), sizeof grid.spacing);
}

static void two_dimensions(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.dim[0] = 2;
    assert_int_equal(assert_grid(&nifti, CLEAN, 0, NULL).size[2], 1);
    nifti.sform[2][2] = nifti.pixdim[3] = 0;
    assert_grid(&nifti, (double[]){0.5, 0, 0, -10, 0, 0.75, 0, 20, 0, 0, 1, 30}, 0, NULL);
    nifti.sform_code = 0;
    nifti.pixdim[3] = 9;
    assert_grid(&nifti, (double[]){-0.5, 0, 0, 1, 0, 0.75, 0, -1.125, 0, 0, 1, 0}, 0,
                "no_orientation");
}

static void a_broken_affine_is_refused(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.sform[2][2] = 0;
    test_scan_refused(write_nifti(&nifti), NULL, "singular");
    nifti.sform[0][2] = 1;
    test_scan_refused(write_nifti(&nifti), NULL, "singular");
    nifti = test_nifti_default();
    nifti.sform[1][3] = INFINITY;
    test_scan_refused(write_nifti(&nifti), NULL, "not finite");
    nifti = turned_by_qform();
    nifti.pixdim[2] = NAN;
    test_scan_refused(write_nifti(&nifti), NULL, "not finite");
    nifti = turned_by_qform();
    nifti.quaternion[0] = 0.9;
    test_scan_refused(write_nifti(&nifti), NULL, "qform is no rotation");
}

/* ---- Written headers, read back by niftilib ---- */

static ctpipe_grid grid_of(int64_t width, const double affine[12], int space_code) {
    ctpipe_grid grid = {.size = {width, 2, 101}, .space_code = space_code};
    memcpy(grid.affine, affine, sizeof grid.affine);
    for (int axis = 0; axis < 3; axis++)
        grid.spacing[axis] = ct_grid_column_length(&grid, axis);
    return grid;
}

/* `warning` is the message of the one warning, or "". */
static nifti_image *write_and_load(const ctpipe_grid *grid, const ct_metadata *metadata,
                                   const char **warning) {
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ctpipe_error error;
    const void *bytes;
    size_t size;
    assert_ok(
        ct_nifti_write_header(grid, CTPIPE_UINT16, metadata, &warnings, &bytes, &size, &error),
        &error);
    assert_int_equal(size % 16, 0);
    assert_true(warnings.count <= 1);
    *warning = test_format("%s", warnings.count ? warnings.items[0].message : "");
    const char *path = test_write(test_format("%s/out.nii", folder), bytes, size);
    ct_arena_free(&arena);
    nifti_image *image = nifti_image_read(path, 0);
    assert_non_null(image);
    assert_int_equal(image->iname_offset, size);
    assert_int_equal(image->nx, grid->size[0]);
    assert_int_equal(image->datatype, DT_UINT16);
    assert_int_equal(image->xyz_units, NIFTI_UNITS_MM);
    test_assert_affine(grid, (const double *)image->sto_xyz.m, 1e-6);
    return image;
}

static void output_has_both_forms_alike(void **state) {
    const double oblique[] = {0.3, -0.6, 0, 5, 0.4, 0.45, 0, 6, 0, 0, 2, 7};
    for (int i = 0; i < 48; i++) {
        ctpipe_grid base = grid_of(3, oblique, i % 5);
        int first = i / 16, second = (first + 1 + i / 8 % 2) % 3;
        ct_axes axes = {{first, second, 3 - first - second}, {i & 1, i & 2, i & 4}};
        ctpipe_grid grid = ct_grid_permuted(&base, &axes);
        const char *warning;
        nifti_image *image = write_and_load(&grid, NULL, &warning);
        test_assert_affine(&grid, (const double *)image->qto_xyz.m, 1e-5);
        assert_int_equal(image->sform_code, i % 5 ? i % 5 : NIFTI_XFORM_ALIGNED_ANAT);
        assert_int_equal(image->qform_code, image->sform_code);
        assert_string_equal(image->descrip, "");
        assert_string_equal(warning, "");
        nifti_image_free(image);
    }
}

/* With the third axis 30 degrees off, the nearest rotation turns it by 15, over 100 steps of 1 mm:
 * 200 sin(7.5 degrees) = 26.1 mm. */
static void sheared_output_says_how_far_itk_is_off(void **state) {
    ctpipe_grid grid = grid_of(3, (double[]){1, 0, 0, 0, 0, 0.001, 0.5, 0, 0, 0, sqrt(0.75), 0}, 1);
    const char *warning;
    nifti_image_free(write_and_load(&grid, NULL, &warning));
    assert_contains(warning, "26.1 mm");
    assert_contains(warning, "untilt");
}

static void nifti2_only_where_needed_and_metadata_in_both(void **state) {
    const uint32_t extension[] = {16, NIFTI_ECODE_COMMENT, 0x41414141, 0};
    const ct_metadata metadata = {"about",          "aux", "db", "intent", extension,
                                  sizeof extension, false};
    for (int64_t width = 32767; width <= 32768; width++) {
        ctpipe_grid grid = grid_of(width, CLEAN, 1);
        const char *warning;
        nifti_image *image = write_and_load(&grid, &metadata, &warning);
        assert_int_equal(image->iname_offset, (width == 32767 ? 352 : 544) + 16);
        assert_string_equal(image->descrip, "about");
        assert_string_equal(image->aux_file, "aux");
        assert_string_equal(image->intent_name, "intent");
        assert_int_equal(image->num_ext, 1);
        assert_string_equal(image->ext_list[0].edata, "AAAA");
        nifti_image_free(image);
    }
}

static const char *warnings_of(const test_nifti *nifti, const ct_read_settings *settings) {
    test_bytes file = test_nifti_file(nifti, test_ramp(60, 0, 1));
    return test_scan_read(test_write_bytes(folder, "doubt.nii", file), settings).warnings;
}

static void pixdim_against_the_sform(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.pixdim[2] = -0.757;
    assert_string_equal(warnings_of(&nifti, NULL), "");
    nifti.pixdim[2] = 0.758;
    assert_contains(warnings_of(&nifti, NULL), "pixdim_differs: ");
    assert_contains(warnings_of(&nifti, NULL), "says 0.5x0.758x2 mm and its sform 0.5x0.75x2 mm");
    nifti.pixdim[2] = 0.75;
    nifti.pixdim[3] = 1;
    assert_contains(warnings_of(&nifti, NULL), "pixdim_differs: ");
    nifti.dim[0] = 2;
    assert_string_equal(warnings_of(&nifti, NULL), "");
}

static void an_identity_is_taken_for_a_placeholder(void **state) {
    for (int sign = -1; sign <= 1; sign += 2) {
        test_nifti nifti = test_nifti_default();
        memset(nifti.sform, 0, sizeof nifti.sform);
        nifti.sform[0][0] = nifti.sform[1][1] = sign;
        nifti.sform[2][2] = nifti.pixdim[1] = nifti.pixdim[2] = nifti.pixdim[3] = 1;
        assert_contains(warnings_of(&nifti, NULL), "placeholder_affine: ");
        assert_string_equal(warnings_of(&nifti, &(ct_read_settings){.as_labels = true}), "");
        nifti.sform[2][3] = -312;
        assert_string_equal(warnings_of(&nifti, NULL), "");
    }
}

int main(void) {
    folder = test_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(qform_alone),
        cmocka_unit_test(a_half_turn_in_float32),
        cmocka_unit_test(the_sform_wins),
        cmocka_unit_test(a_code_that_means_nothing_is_unset),
        cmocka_unit_test(neither_form),
        cmocka_unit_test(metres_and_microns),
        cmocka_unit_test(spacing_is_pixdim_where_the_affine_agrees),
        cmocka_unit_test(pixdim_against_the_sform),
        cmocka_unit_test(an_identity_is_taken_for_a_placeholder),
        cmocka_unit_test(two_dimensions),
        cmocka_unit_test(a_broken_affine_is_refused),
        cmocka_unit_test(output_has_both_forms_alike),
        cmocka_unit_test(sheared_output_says_how_far_itk_is_off),
        cmocka_unit_test(nifti2_only_where_needed_and_metadata_in_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
