/* Stages without a CUDA side in the middle of a run, from file to file. */
#include "tests/support/support.h"

enum { NX = 9, NY = 7, NZ = 5, COUNT = NX * NY * NZ };

static const char *in_folder(const char *folder, const char *name) {
    return test_format("%s/%s", folder, name);
}

static void install(const char *folder, const char *plugin) {
    size_t size;
    const char *bytes = test_read(in_folder(TEST_PLUGINS, plugin), &size);
    test_write(in_folder(folder, "plugin.so"), bytes, size);
}

/* Voxel i of the scan holds i. */
static const char *make_project(const char *stages) {
    const char *folder = test_folder();
    ctpipe_volume scan = test_volume(CTPIPE_INT16, NX, NY, NZ);
    for (int i = 0; i < COUNT; i++)
        ((int16_t *)scan.voxels)[i] = (int16_t)i;
    test_save(in_folder(folder, "a.nii"), &scan);
    test_write_text(in_folder(folder, "c.yaml"),
                    test_format("input: a.nii\noutput: out\nstages: [%s]", stages));
    install(folder, "sample.so");
    return folder;
}

static test_process run(const char *folder) {
    return test_ctpipe(folder, "run", "c.yaml", "--plugin", "plugin.so", "--device", test_device());
}

static const char *run_for_record(const char *folder) {
    test_process process = run(folder);
    if (process.status != 0)
        fail_msg("%s", process.err);
    return test_read(in_folder(folder, "out/records/a.json"), NULL);
}

static void between_built_in_stages(void **state) {
    const char *folder =
        make_project("rescale: {scale: 2}, shift: {times: 3}, rescale: {offset: 1}, negate, "
                     "rescale: {scale: 0.5}, write_first, write_nifti");
    const char *record = run_for_record(folder);
    const float *voxels = test_load(in_folder(folder, "out/a.nii.gz")).voxels;
    for (int i = 0; i < COUNT; i++)
        assert_true(voxels[i] == -(2.0 * (COUNT - 1 - i) + 300 + 1) / 2);
    assert_string_equal(test_read(in_folder(folder, "out/a.txt"), NULL), "-464");
    assert_contains(record, test_format("\"device\": \"%s", test_device()));
    assert_contains(record, "\"times\": 3");
    assert_contains(record, "\"max\": 628");
    assert_contains(record, "\"shifted\"");
    assert_contains(record, "\"a.txt\"");
}

static void a_changed_plugin_redoes_the_case(void **state) {
    const char *folder = make_project("cast: {type: float32}, shift, write_first");
    const char *record = run_for_record(folder);
    assert_string_equal(test_read(in_folder(folder, "out/a.txt"), NULL), "414");

    install(folder, "sample.so");
    assert_string_equal(run_for_record(folder), record);

    install(folder, "sample_changed.so");
    assert_string_not_equal(run_for_record(folder), record);
    assert_string_equal(test_read(in_folder(folder, "out/a.txt"), NULL), "514");
}

static void its_mistakes_are_told_like_any_other(void **state) {
    static const struct {
        const char *stages, *message;
        int status;
    } rows[] = {
        {"shift: {times: 6}", "c.yaml:3:25: shift: 'times' takes a whole number from 0 to 5", 2},
        {"shift: {times: 0}", "c.yaml:3:25: ", 2},
        {"shfit", "did you mean 'shift'?", 2},
        {"shift", "cast to float32 first", 1}};
    for (size_t i = 0; i < CT_COUNT(rows); i++) {
        test_process process = run(make_project(rows[i].stages));
        assert_contains(process.err, rows[i].message);
        assert_int_equal(process.status, rows[i].status);
    }
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(between_built_in_stages),
        cmocka_unit_test(a_changed_plugin_redoes_the_case),
        cmocka_unit_test(its_mistakes_are_told_like_any_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
