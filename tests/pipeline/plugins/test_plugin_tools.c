/* What a plugin can declare, and the engine's tools that it can use. */
#include "tests/support/batch.h"

enum { NX = 4, NY = 2, NZ = 3, COUNT = NX * NY * NZ };

/* Voxel i of the image holds 100 i - 2000, which begins as padding does, and that of `pet` i. */
static const char *make_project(const char *stages) {
    const char *project = test_folder();
    ctpipe_volume image = test_volume(CTPIPE_INT16, NX, NY, NZ);
    ctpipe_volume pet = test_volume(CTPIPE_UINT8, NX, NY, NZ);
    image.grid.affine[1][2] = pet.grid.affine[1][2] = 0.125;
    for (int i = 0; i < COUNT; i++) {
        ((int16_t *)image.voxels)[i] = (int16_t)(100 * i - 2000);
        ((uint8_t *)pet.voxels)[i] = (uint8_t)i;
    }
    test_save(batch_path(project, "a.nii"), &image);
    test_save(batch_path(project, "pet.nii"), &pet);
    batch_config(project, "{image: a.nii, channels: {pet: pet.nii}}", stages);
    return project;
}

static test_process run(const char *project, int status) {
    test_process process =
        test_ctpipe(project, "run", "config.yaml", "--threads", "3", "--plugin",
                    test_format("%s/tools.so", TEST_PLUGINS), "--device", test_device());
    if (process.status != status)
        fail_msg("%s", process.err);
    return process;
}

static bool has_warning(const char *project, const char *code) {
    ct_record record = batch_record(project, "a");
    for (size_t i = 0; i < record.warning_count; i++)
        if (strcmp(record.warnings[i].code, code) == 0)
            return true;
    return false;
}

static void numbered_files_are_written_from_pending_maps(void **state) {
    const char *project = make_project("[rescale: {scale: 0.5}, row_sums: {channel: all}]");
    run(project, 0);
    assert_string_equal(batch_files(project, "out/a"), "0000.txt\n0001.txt\n0002.txt\n");
    /* The second slice has the voxels 8 to 11 and 12 to 15. */
    assert_string_equal(test_read(batch_path(project, "out/a/0001.txt"), NULL),
                        "-2100\n-1300\n38\n54\n");
    batch_assert_truthful(project, "out");
    assert_true(has_warning(project, "shear") && !has_warning(project, "padding"));
    assert_contains(run(project, 0).err, "up to date");
}

static void numbered_files_cannot_share_a_path(void **state) {
    assert_contains(run(make_project("[row_sums: {path: one.txt}]"), 1).err,
                    "one.txt is written twice");
    assert_contains(
        run(make_project("[row_sums: {path: '{number}.npy'}, write_npy: {path: 0001.npy}]"), 2).err,
        "two writers have one path");
}

static void a_table_keeps_its_path(void **state) {
#define WITH_TABLE(path) "[write_patches: {size: 2, stride: 2}, row_sums: {path: '" path "'}]"
    assert_contains(run(make_project(WITH_TABLE("patches.csv")), 2).err,
                    "a table that this run writes for all its cases; choose another path");
    const char *project = make_project(WITH_TABLE("{number}.csv"));
    run(project, 0);
    assert_string_equal(test_read(batch_path(project, "out/0001.csv"), NULL), "-4200\n-2600\n");
}

static void a_geometry_plugin_moves_every_channel(void **state) {
    const char *project =
        make_project("[nudge, write_nifti: {channel: all, path: '{channel}.nii'}]");
    run(project, 0);
    const float *image = test_load(batch_path(project, "out/image.nii")).voxels;
    const float *pet = test_load(batch_path(project, "out/pet.nii")).voxels;
    for (int i = 0; i < COUNT; i++) {
        float position = (float)i + (i % NX < NX - 1 ? 0.5F : 0);
        assert_true(pet[i] == position && image[i] == 100 * position - 2000);
    }
    assert_true(!has_warning(project, "shear") && has_warning(project, "padding"));
    assert_true(batch_record(project, "a").stages[0].is_irreversible);
    /* The plugin is not loaded now, so only the record can tell. */
    test_process refusal =
        test_ctpipe(project, "restore", "out/records/a.json", "out/image.nii", "-o", "back.nii");
    assert_int_equal(refusal.status, 1);
    assert_contains(refusal.err, "the stage nudge, which cannot be undone");
}

static void a_stage_is_held_to_its_declaration(void **state) {
    assert_contains(run(make_project("[liar]"), 1).err,
                    "liar: its descriptor's `replaces` does not have the image");
}

static void a_device_has_inputs_but_no_views(void **state) {
    bool is_on_device = strcmp(test_device(), "cuda") == 0;
    test_process process = run(make_project("[peek_at_view]"), is_on_device);
    if (is_on_device)
        assert_contains(process.err, "on a device, use ctpipe_call_input");
    run(make_project("[peek_at_input]"), 0);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbered_files_are_written_from_pending_maps),
        cmocka_unit_test(numbered_files_cannot_share_a_path),
        cmocka_unit_test(a_table_keeps_its_path),
        cmocka_unit_test(a_geometry_plugin_moves_every_channel),
        cmocka_unit_test(a_stage_is_held_to_its_declaration),
        cmocka_unit_test(a_device_has_inputs_but_no_views),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
