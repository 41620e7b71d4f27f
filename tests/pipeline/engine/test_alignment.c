/* Labels and channels on other grids than the image's, and headers with a wrong spacing. */
#include "tests/support/batch.h"

enum { NX = 16, NY = 14, NZ = 12, COUNT = NX * NY * NZ };

static ctpipe_grid grid_at(int64_t nx, int64_t ny, int64_t nz, double xy, double z_origin) {
    ctpipe_grid grid = ct_grid_make((int64_t[]){nx, ny, nz}, (double[]){xy, xy, 2.5});
    grid.affine[0][3] = -110;
    grid.affine[1][3] = -140;
    grid.affine[2][3] = z_origin;
    return grid;
}

static ctpipe_grid image_grid(void) {
    return grid_at(NX, NY, NZ, 0.75, -300);
}

static ctpipe_grid placeholder(void) {
    return ct_grid_make((int64_t[]){NX, NY, NZ}, (double[]){1, 1, 1});
}

/* A box with a core, whose faces lie halfway between the voxels of every grid here. */
static double organ(const double world[3]) {
    double x = (world[0] + 110) / 0.75, y = (world[1] + 140) / 0.75, z = (world[2] + 300) / 2.5;
    return (x > 3.5 && x < 11.5 && y > 5.5 && y < 9.5 && z > 2.5 && z < 7.5) +
           (x > 5.5 && x < 7.5 && y > 5.5 && y < 7.5 && z > 3.5 && z < 5.5);
}

/* Linear interpolation gives a ramp exactly. */
static double ramp(const double world[3]) {
    return 2 * world[0] - world[1] + 0.5 * world[2];
}

static double body(const double world[3]) {
    return organ(world) > 0 ? 40 : -1000;
}

static void world_of(const ctpipe_grid *grid, int64_t i, double world[3]) {
    int64_t y = i / grid->size[0] % grid->size[1], z = i / grid->size[0] / grid->size[1];
    ct_grid_world(grid, (double[]){(double)(i % grid->size[0]), (double)y, (double)z}, world);
}

static ctpipe_volume draw(ctpipe_grid grid, ctpipe_type type, double (*field)(const double *)) {
    ctpipe_volume volume = {grid, type, test_memory(ct_volume_bytes(&grid, type))};
    for (int64_t i = 0; i < ct_voxel_count(&grid); i++) {
        double world[3];
        world_of(&grid, i, world);
        ct_store_key(volume.voxels, type, i, ct_value_key(field(world), type));
    }
    return volume;
}

static const char *make_project(ctpipe_grid image_header, const ctpipe_volume *other) {
    const char *project = test_folder();
    ctpipe_volume image = draw(image_grid(), CTPIPE_INT16, body);
    image.grid = image_header;
    test_save(batch_path(project, "a.nii"), &image);
    test_save(batch_path(project, "other.nii"), other);
    return project;
}

static test_process run_labels(const char *project, const char *more) {
    batch_config(project, test_format("{image: a.nii, labels: other.nii, %s}", more),
                 "[{write_nifti: {volume: labels}}]");
    return test_ctpipe(project, "run", "config.yaml", "--device", test_device());
}

static test_process run_channel(const char *project, const char *more) {
    batch_config(project, test_format("{image: a.nii, channels: {pet: other.nii}, %s}", more),
                 "[{write_nifti: {channel: pet}}]");
    return test_ctpipe(project, "run", "config.yaml", "--device", test_device());
}

static ctpipe_volume result(const char *project, test_process process) {
    if (process.status != 0)
        fail_msg("%s", process.err);
    return test_load(batch_path(project, "out/a.nii.gz"));
}

static void assert_organ(const char *project, test_process process) {
    ctpipe_volume labels = result(project, process);
    assert_true(ct_grid_same_size(&labels.grid, (ctpipe_grid[]){image_grid()}));
    assert_memory_equal(labels.voxels, draw(image_grid(), CTPIPE_UINT8, organ).voxels, COUNT);
}

static void assert_refused(test_process process, const char *advice) {
    assert_int_equal(process.status, 1);
    assert_contains(process.err, advice);
}

static void cropped_labels_are_pasted_in_from_any_storage_order(void **state) {
    ctpipe_grid box = grid_at(9, 6, 5, 0.75, -300 + 3 * 2.5);
    box.affine[0][3] += 3 * 0.75;
    box.affine[1][3] += 5 * 0.75;
    const ct_axes orders[] = {{{0, 1, 2}, {false}}, {{2, 0, 1}, {true, false, true}}};
    for (size_t i = 0; i < CT_COUNT(orders); i++) {
        ctpipe_volume labels = draw(ct_grid_permuted(&box, &orders[i]), CTPIPE_UINT8, organ);
        const char *project = make_project(image_grid(), &labels);
        test_process process = run_labels(project, "");
        assert_organ(project, process);
        assert_null(strstr(process.err, "warning"));
        assert_refused(run_channel(project, ""), "the grid of the channel pet");
    }
}

static void a_box_that_leaves_the_image_needs_resample(void **state) {
    ctpipe_volume labels = draw(grid_at(NX, NY, NZ, 0.75, -300 + 2.5), CTPIPE_UINT8, organ);
    const char *project = make_project(image_grid(), &labels);
    assert_refused(run_labels(project, ""), "corners are up to 2.5 mm apart");
    assert_organ(project, run_labels(project, "align: resample"));
}

static void a_grid_within_a_tenth_of_a_voxel_is_taken_with_a_warning(void **state) {
    ctpipe_volume labels = draw(grid_at(NX, NY, NZ, 0.75, -300 + 0.2), CTPIPE_UINT8, organ);
    const char *project = make_project(image_grid(), &labels);
    test_process process = run_labels(project, "");
    assert_organ(project, process);
    assert_contains(process.err, "up to 0.08 voxel off");
    assert_string_equal(batch_record(project, "a").warnings[0].code, "labels_misaligned");
}

static void coarser_labels_are_resampled_on_request(void **state) {
    ctpipe_grid coarse = grid_at(NX / 2, NY / 2, NZ, 1.5, -300);
    coarse.affine[0][3] += 0.375;
    coarse.affine[1][3] += 0.375;
    ctpipe_volume labels = draw(coarse, CTPIPE_UINT8, organ);
    const char *project = make_project(image_grid(), &labels);
    assert_refused(run_labels(project, ""), "'align: resample' interpolates");
    assert_refused(run_labels(project, "align: voxels"), "their sizes differ");
    assert_organ(project, run_labels(project, "align: {labels: resample}"));
    assert_contains(run_labels(project, "align: resample").err, "up to date");
}

/* The image's slices meet only the even ones of these labels. */
static void a_label_that_resampling_loses_is_named(void **state) {
    ctpipe_grid fine = grid_at(NX, NY, 2 * NZ, 0.75, -300);
    fine.affine[2][2] = fine.spacing[2] = 1.25;
    ctpipe_volume labels = draw(fine, CTPIPE_UINT8, organ);
    assert_null(strstr(run_labels(make_project(image_grid(), &labels), "align: resample").err,
                       "labels_lost"));
    ((uint8_t *)labels.voxels)[NX * NY] = 7;
    const char *project = make_project(image_grid(), &labels);
    test_process process = run_labels(project, "align: resample");
    assert_organ(project, process);
    assert_contains(process.err, "other.nii: on the image's grid, no voxel is left of its label 7");
    assert_string_equal(batch_record(project, "a").warnings[0].code, "labels_lost");
}

static void labels_that_lost_their_header_pair_by_voxel_on_request(void **state) {
    ctpipe_volume labels = draw(image_grid(), CTPIPE_UINT8, organ);
    labels.grid = placeholder();
    const char *project = make_project(image_grid(), &labels);
    assert_refused(run_labels(project, ""), "'align: voxels' ignores this header");
    assert_refused(run_labels(project, "align: resample"), "do not overlap");
    assert_organ(project, run_labels(project, "align: voxels"));
    assert_refused(run_labels(project, ""),
                   "'align: voxels'"); /* so the setting counts for resume */
}

static ctpipe_grid turned(double x_origin, double y_origin, int64_t side) {
    ctpipe_grid grid = grid_at(side, side, 4, 2, -290);
    grid.affine[0][0] = grid.affine[1][0] = grid.affine[1][1] = sqrt(2);
    grid.affine[0][1] = -sqrt(2);
    grid.affine[0][3] = x_origin;
    grid.affine[1][3] = y_origin;
    return grid;
}

static void an_oblique_channel_is_interpolated_and_padded_with_its_minimum(void **state) {
    ctpipe_volume pet = draw(turned(-104, -160, 20), CTPIPE_FLOAT32, ramp);
    const char *project = make_project(image_grid(), &pet);
    ctpipe_volume got = result(project, run_channel(project, "align: {pet: resample}"));
    double lowest = INFINITY;
    for (int64_t i = 0; i < ct_voxel_count(&pet.grid); i++)
        lowest = fmin(lowest, ((float *)pet.voxels)[i]);
    for (int64_t i = 0; i < COUNT; i++) {
        double world[3];
        world_of(&got.grid, i, world);
        bool is_inside = world[2] >= -290 && world[2] <= -282.5;
        assert_true(fabs(((float *)got.voxels)[i] - (is_inside ? ramp(world) : lowest)) < 1e-3);
    }
}

/* This diamond lies off a corner of the image, within the box that bounds both. */
static void a_channel_beside_the_image_fails(void **state) {
    ctpipe_volume pet = draw(turned(-115, -149, 4), CTPIPE_FLOAT32, ramp);
    const char *project = make_project(image_grid(), &pet);
    assert_refused(run_channel(project, "align: resample"), "do not overlap");
}

static void assert_spacing(ctpipe_volume volume) {
    for (int axis = 0; axis < 3; axis++)
        assert_true(volume.grid.affine[axis][axis] == (axis == 2 ? 2.5 : 0.75));
}

static void the_spacing_replaces_that_of_the_headers(void **state) {
    ctpipe_grid right = ct_grid_make((int64_t[]){NX, NY, NZ}, (double[]){0.75, 0.75, 2.5});
    ctpipe_grid wrong = ct_grid_make((int64_t[]){NX, NY, NZ}, (double[]){3, 3, 3});
    const ctpipe_grid headers[] = {placeholder(), right, wrong};
    for (size_t i = 0; i < CT_COUNT(headers); i++) {
        ctpipe_volume labels = draw(image_grid(), CTPIPE_UINT8, organ);
        labels.grid = headers[i];
        const char *project = make_project(placeholder(), &labels);
        assert_contains(run_labels(project, "").err,
                        i == 0 ? "input.spacing" : "is not the image's");
        test_process process = run_labels(project, "spacing: [0.75, 0.75, 2.5]");
        assert_organ(project, process);
        assert_spacing(result(project, process));
        assert_null(strstr(process.err, "warning"));
    }
}

static void a_manifest_gives_a_spacing_for_each_case(void **state) {
    ctpipe_volume labels = draw(placeholder(), CTPIPE_UINT8, organ);
    const char *project = make_project(placeholder(), &labels);
    batch_config(project, "{manifest: cases.csv, spacing: 4}", "[write_nifti]");
    const char *cells[] = {"0.75 0.75 2.5", "\"[0.75, 0.75, 2.5]\"", "0.75x0.75x2.5"};
    for (size_t i = 0; i < CT_COUNT(cells); i++) {
        test_write_text(batch_path(project, "cases.csv"),
                        test_format("case,image,image:spacing\na,a.nii,%s\nb,a.nii,\n", cells[i]));
        assert_spacing(result(project, batch_run(project, 2, 0, 0, "--force")));
        assert_true(test_load(batch_path(project, "out/b.nii.gz")).grid.spacing[0] == 4);
    }
    test_write_text(batch_path(project, "cases.csv"), "image;image:spacing\na.nii;0,75 0,75 2,5\n");
    test_process process = test_ctpipe(project, "run", "config.yaml");
    assert_int_equal(process.status, 2);
    assert_contains(process.err, "cases.csv:2: `image:spacing` takes three numbers");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cropped_labels_are_pasted_in_from_any_storage_order),
        cmocka_unit_test(a_box_that_leaves_the_image_needs_resample),
        cmocka_unit_test(a_grid_within_a_tenth_of_a_voxel_is_taken_with_a_warning),
        cmocka_unit_test(coarser_labels_are_resampled_on_request),
        cmocka_unit_test(a_label_that_resampling_loses_is_named),
        cmocka_unit_test(labels_that_lost_their_header_pair_by_voxel_on_request),
        cmocka_unit_test(an_oblique_channel_is_interpolated_and_padded_with_its_minimum),
        cmocka_unit_test(a_channel_beside_the_image_fails),
        cmocka_unit_test(the_spacing_replaces_that_of_the_headers),
        cmocka_unit_test(a_manifest_gives_a_spacing_for_each_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
