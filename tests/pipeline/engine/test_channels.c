/* Cases with several channels, from file to file. */
#include "tests/support/batch.h"
#include "tests/support/dicom_files.h"
#include "tests/support/pictures.h"

enum { NX = 12, NY = 10, NZ = 8, COUNT = NX * NY * NZ };

#define INPUT "{image: 'ct/{case}.nii', channels: {pet: 'pet/{case}.nii'}}"

static ctpipe_volume blank(ctpipe_type type) {
    ctpipe_volume volume = test_volume(type, NX, NY, NZ);
    volume.grid = ct_grid_make(volume.grid.size, (double[]){1, 1, 2});
    volume.grid.affine[1][2] = 0.5; /* tilted */
    volume.grid.spacing[2] = hypot(2, 0.5);
    return volume;
}

static int16_t ct_at(int i) {
    return (int16_t)(i * 37 % 1500 - 1000);
}

static float pet_at(int i) {
    return 2 + (float)(i * 11 % 64) / 8;
}

static void add_case(const char *project, const char *name) {
    ctpipe_volume ct = blank(CTPIPE_INT16), pet = blank(CTPIPE_FLOAT32);
    for (int i = 0; i < COUNT; i++) {
        ((int16_t *)ct.voxels)[i] = ct_at(i);
        ((float *)pet.voxels)[i] = pet_at(i);
    }
    test_save(test_format("%s/ct/%s.nii", project, name), &ct);
    test_save(test_format("%s/pet/%s.nii", project, name), &pet);
}

static const char *make_project(const char *stages) {
    const char *project = test_folder();
    add_case(project, "a");
    batch_config(project, INPUT, stages);
    return project;
}

static test_process try_run(const char *project) {
    return test_ctpipe(project, "run", "config.yaml", "--device", test_device(), "--plugin",
                       TEST_RELEASED_PLUGIN);
}

static test_process run(const char *project) {
    test_process process = try_run(project);
    if (process.status != 0)
        fail_msg("%s", process.err);
    return process;
}

static ctpipe_volume result(const char *project, const char *name) {
    return test_load(test_format("%s/out/%s", project, name));
}

static void assert_same(ctpipe_volume a, ctpipe_volume b) {
    assert_int_equal(a.type, b.type);
    assert_true(ct_grid_matches(&a.grid, &b.grid));
    assert_memory_equal(a.voxels, b.voxels, ct_volume_bytes(&a.grid, a.type));
}

static void a_stage_works_on_the_channels_that_it_is_given(void **state) {
    const char *project =
        make_project("[{rescale: {scale: 2}}, {rescale: {offset: 1, channel: PET}},"
                     " {clip: {min: 4, channel: all}}, {max: {channel: all}},"
                     " {max: {channel: pet}}, {write_npy: {channel: [pet, image]}}]");
    const char *log = run(project).err;
    assert_null(strstr(log, "not_hu"));
    const char *file = test_read(batch_path(project, "out/a.npy"), NULL);
    assert_contains(file + 10, "'<f4'");
    assert_contains(file + 10, "(2, 8, 10, 12)");
    const float *voxels = (const float *)(strchr(file + 10, '\n') + 1);
    for (int i = 0; i < COUNT; i++) {
        assert_true(voxels[i] == fmaxf(2.0F * ct_at(i), 4));
        assert_true(voxels[COUNT + i] == fmaxf(pet_at(i) + 1, 4));
    }

    ct_record record = batch_record(project, "a");
    assert_string_equal(record.inputs[1].role, "channel:pet");
    assert_string_equal(record.channels[0].name, "pet");
    assert_true(record.channels[0].values.min == 2 && record.channels[0].values.max == 9.875);
    assert_string_equal(record.outputs[0].channels[1], "pet");
    const ct_recorded *both = record.stages[3].results, *one = record.stages[4].results;
    assert_true(!both[0].group && both[0].value > 900 && both[1].value == 10.875);
    assert_string_equal(both[1].group, "channel:pet");
    assert_true(!one->group && one->value == 10.875);
}

/* The stages' own results are held against other software in test_references.c. */
static void geometry_moves_a_channel_as_it_moves_an_image(void **state) {
    static const char *const stages[] = {"reorient: {to: SPL}",
                                         "resample: {spacing: 1.7, interpolation: cubic}",
                                         "resample: {size: 7, interpolation: nearest}",
                                         "resample: {like: 'ct/{case}.nii'}",
                                         "untilt",
                                         "fit: {size: [15, 7, 9]}",
                                         "crop: {start: 2, size: 5}",
                                         "project: {method: mean}"};
    for (size_t i = 0; i < CT_COUNT(stages); i++) {
        const char *project = make_project(
            test_format("[{%s%s}, {write_nifti: {channel: all, path: '{channel}.nii'}}]", stages[i],
                        strchr(stages[i], ':') ? "" : ": {}"));
        run(project);
        ctpipe_volume ct = result(project, "image.nii"), pet = result(project, "pet.nii");
        ctpipe_volume ct_in = test_load(batch_path(project, "ct/a.nii"));
        ctpipe_volume pet_in = test_load(batch_path(project, "pet/a.nii"));
        const char *alone = i == 3 ? test_format("[resample: {like: '%s/ct/a.nii'}]", project)
                                   : test_format("[%s]", stages[i]);
        assert_same(ct, test_apply(alone, &ct_in, NULL).volumes[CTPIPE_IMAGE]);
        assert_same(pet, test_apply(alone, &pet_in, NULL).volumes[CTPIPE_IMAGE]);
    }
}

static void the_fill_is_the_images_and_a_channel_gets_its_own_minimum(void **state) {
    const char *project = make_project("[{fit: {size: 14, fill: -1024}},"
                                       " {write_nifti: {channel: all, path: '{channel}.nii'}}]");
    run(project);
    assert_int_equal(*(int16_t *)result(project, "image.nii").voxels, -1024);
    assert_true(*(float *)result(project, "pet.nii").voxels == 2);
}

static void crop_to_nonzero_and_masks_take_in_every_channel(void **state) {
    const char *project =
        make_project("[{crop: {to: nonzero}}, {threshold: {min: 1, channel: all}},"
                     " {write_nifti: {channel: pet}}, {write_nifti: {volume: mask, path: m.nii}}]");
    ctpipe_volume ct = blank(CTPIPE_INT16), pet = blank(CTPIPE_UINT8);
    ((int16_t *)ct.voxels)[(1 * NY + 2) * NX + 7] = 5;
    ((uint8_t *)pet.voxels)[(3 * NY + 5) * NX + 4] = 9;
    test_save(batch_path(project, "ct/a.nii"), &ct);
    test_save(batch_path(project, "pet/a.nii"), &pet);
    run(project);
    ctpipe_volume cut = result(project, "a.nii.gz"), mask = result(project, "m.nii");
    assert_memory_equal(cut.grid.size, ((int64_t[]){4, 4, 3}), sizeof cut.grid.size);
    for (int i = 0; i < 48; i++) {
        assert_int_equal(((uint8_t *)cut.voxels)[i], i == 44 ? 9 : 0);
        assert_int_equal(((uint8_t *)mask.voxels)[i], i == 44 || i == 3);
    }
}

static void a_stack_takes_a_type_that_holds_every_channel(void **state) {
    const char *project = make_project("[{cast: {type: uint8, channel: pet}},"
                                       " {write_nifti: {channel: all, path: a.nii}}]");
    run(project);
    const char *file = test_read(batch_path(project, "out/a.nii"), NULL);
    assert_memory_equal(file + 40, ((int16_t[]){4, NX, NY, NZ, 2}), 10);
    assert_int_equal(*(const int16_t *)(file + 70), 4); /* NIfTI's code for int16 */
    const int16_t *voxels = (const int16_t *)(file + 352);
    for (int i = 0; i < COUNT; i++)
        assert_true(voxels[i] == ct_at(i) && voxels[COUNT + i] == rintf(pet_at(i)));
}

static void pictures_and_thumbnails_show_each_channel(void **state) {
    const char *project = make_project("[{write_png: {channel: all, window: range}}]");
    run(project);
    assert_string_equal(batch_files(project, "out/a"),
                        "image/axial_0004.png\npet/axial_0004.png\n");
    test_write_text(batch_path(project, "text"), batch_record(project, "a").thumbnail);
    test_spawn(project, (const char *[]){"/bin/sh", "-c", "base64 -d text >a.png", NULL});
    test_picture thumbnail = test_load_png(batch_path(project, "a.png"));
    assert_int_equal(thumbnail.width, 6 * thumbnail.height);
}

static void a_released_plugin_works_on_a_chosen_channel(void **state) {
    const char *project =
        make_project("[{from_lowest: {channel: pet}}, {add: {channel: pet, note: '{channel}.txt'}},"
                     " {write_nifti: {channel: all, path: '{channel}.nii'}}]");
    run(project);
    assert_same(result(project, "image.nii"), test_load(batch_path(project, "ct/a.nii")));
    const float *pet = result(project, "pet.nii").voxels;
    for (int i = 0; i < COUNT; i++)
        assert_true(pet[i] == pet_at(i) - 2 + 100);
    assert_true(batch_has(project, "out/pet.txt"));

    ctpipe_volume labels = blank(CTPIPE_UINT8);
    test_save(batch_path(project, "l.nii"), &labels);
    batch_config(project, "{image: ct/a.nii, labels: l.nii, channels: {pet: pet/a.nii}}",
                 "[{first_slices: {size: 2}}]");
    assert_contains(try_run(project).err,
                    "would leave the case's other channels behind: run it without channels");
    batch_config(project, "{image: ct/a.nii, labels: l.nii}",
                 "[{first_slices: {size: 2}}, {write_nifti: {path: cut.nii}}]");
    run(project);
    ctpipe_volume cut = result(project, "cut.nii");
    assert_int_equal(cut.grid.size[2], 2);
    assert_memory_equal(cut.voxels, test_load(batch_path(project, "ct/a.nii")).voxels,
                        (size_t)ct_voxel_count(&cut.grid) * ct_type_size(cut.type));
}

static void a_missing_channel_fails_its_case_alone_and_a_changed_one_is_redone(void **state) {
    const char *project = make_project("[{write_npy: {channel: all}}]");
    add_case(project, "b");
    assert_int_equal(remove(batch_path(project, "pet/b.nii")), 0);
    assert_contains(batch_run(project, 1, 0, 1, NULL).err, "pet/b.nii: cannot open");
    ctpipe_volume other = blank(CTPIPE_UINT8);
    test_save(batch_path(project, "pet/b.nii"), &other);
    batch_run(project, 1, 1, 0, NULL);
    test_save(batch_path(project, "pet/a.nii"), &other);
    assert_contains(batch_run(project, 1, 1, 0, NULL).err, "a: done");
    batch_assert_truthful(project, "out");
    const char *plan = test_ctpipe(project, "run", "config.yaml", "--dry-run").out;
    assert_contains(plan, "int16, pet uint8");
    assert_contains(plan, "reads channel:pet ");
}

static void a_manifest_gives_channels(void **state) {
    const char *project = make_project("[]");
    batch_config(project, "{manifest: cases.csv}", "[{write_nifti: {channel: pet}}]");
    test_write_text(batch_path(project, "cases.csv"),
                    "case;Channel:pet;image\none;pet/a.nii;ct/a.nii\n"
                    "case;Channel:pet;image\ntwo;;ct/a.nii\n");
    assert_contains(batch_run(project, 1, 0, 1, NULL).err,
                    "cases.csv:4: the row has no `channel:pet`");
    assert_same(result(project, "one.nii.gz"), test_load(batch_path(project, "pet/a.nii")));

    test_write_text(batch_path(project, "cases.csv"), "image,channel:pet\nct/a.nii,pet/a.nii\n"
                                                      "image,channel:mr\nct/a.nii,pet/a.nii\n");
    assert_contains(try_run(project).err, "cases.csv:3: this is a second header");
}

static void a_channel_may_be_a_dicom_series(void **state) {
    if (!strstr(ctpipe_features(), "dicom"))
        return;
    const char *project = test_folder();
    test_dicom pet = test_dicom_slice(0);
    test_dicom_write_series(batch_path(project, "p1/ct"), "s", pet, 3);
    pet.modality = "PT";
    pet.intercept = "0";
    test_dicom_write_series(batch_path(project, "p1/pet"), "s", pet, 3);
    batch_config(project, "{image: '{case}/ct', channels: {pet: '{case}/pet'}}",
                 "[{write_nifti: {channel: all, path: '{channel}.nii', type: int32}}]");
    run(project);
    ctpipe_volume ct = result(project, "image.nii"), other = result(project, "pet.nii");
    for (int64_t i = 0; i < ct_voxel_count(&ct.grid); i++)
        assert_int_equal(((int32_t *)other.voxels)[i], ((int32_t *)ct.voxels)[i] + 1024);

    pet.uid = "1.2.99";
    test_dicom_write_series(batch_path(project, "p1/pet"), "t", pet, 3);
    assert_contains(try_run(project).err, "name a folder that holds one series");
}

static void mistakes_are_refused_before_anything_is_written(void **state) {
    static const char *const cases[][3] = {
        {INPUT, "[{max: {channel: mr}}]", "max: there is no channel 'mr', only image, pet"},
        {INPUT, "[{write_png: {channel: all, path: a.png}}]", "put {channel} in the path"},
        {INPUT, "[{write_npy: {channel: pet, volume: mask}}]", "only the image has channels"},
        {INPUT, "[{fit: {size: 4, channel: pet}}]", "unknown key 'channel'"},
        {"{image: ct, channels: {Labels: x}}", "[]", "'Labels' cannot name a channel"},
        {"{image: ct, channels: {../up: x}}", "[]", "'../up' cannot name a channel"},
        {"{image: ct, align: {pet: resample}}", "[]", "align: there is no channel 'pet'"},
        {"{image: ct, channels: {pet: out/a.nii.gz}}", "[write_nifti]",
         "which it would overwrite"}};
    for (size_t i = 0; i < CT_COUNT(cases); i++) {
        const char *project = make_project("[]");
        test_write_text(batch_path(project, "out/a.nii.gz"), "mine");
        batch_config(project, cases[i][0], cases[i][1]);
        test_process process = try_run(project);
        assert_int_equal(process.status, 2);
        assert_contains(process.err, cases[i][2]);
        assert_string_equal(batch_files(project, "out"), "a.nii.gz\n");
    }
}

static void a_capture_named_channel_keeps_its_meaning(void **state) {
    const char *project = make_project("[]");
    batch_config(project, "{image: '{channel}/a.nii', case: 'x{channel}'}",
                 "[{write_nifti: {path: '{channel}.nii'}}]");
    run(project);
    assert_true(batch_has(project, "out/ct.nii") && batch_has(project, "out/pet.nii"));
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stage_works_on_the_channels_that_it_is_given),
        cmocka_unit_test(geometry_moves_a_channel_as_it_moves_an_image),
        cmocka_unit_test(the_fill_is_the_images_and_a_channel_gets_its_own_minimum),
        cmocka_unit_test(crop_to_nonzero_and_masks_take_in_every_channel),
        cmocka_unit_test(a_stack_takes_a_type_that_holds_every_channel),
        cmocka_unit_test(pictures_and_thumbnails_show_each_channel),
        cmocka_unit_test(a_released_plugin_works_on_a_chosen_channel),
        cmocka_unit_test(a_missing_channel_fails_its_case_alone_and_a_changed_one_is_redone),
        cmocka_unit_test(a_manifest_gives_channels),
        cmocka_unit_test(a_channel_may_be_a_dicom_series),
        cmocka_unit_test(mistakes_are_refused_before_anything_is_written),
        cmocka_unit_test(a_capture_named_channel_keeps_its_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
