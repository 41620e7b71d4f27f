/* What a second run redoes, and what it leaves alone. */
#include "tests/support/batch.h"

#include <string.h>
#include <unistd.h>

#define STAGES "[max, {clip: {min: -500, max: 0.1}}, write_nifti]"

static const char *finished_project(const char *stages) {
    const char *project = batch_project(3, stages);
    batch_run(project, 3, 0, 0, NULL);
    return project;
}

static void assert_redoes_only(const char *project, const char *name) {
    assert_contains(batch_run(project, 1, 2, 0, NULL).err, test_format("%s: done", name));
    batch_assert_truthful(project, "out");
    batch_run(project, 0, 3, 0, NULL);
}

static void flip_last_byte(const char *project, const char *path) {
    size_t size;
    char *bytes = (char *)test_read(batch_path(project, path), &size);
    bytes[size - 1] ^= 1;
    test_write(batch_path(project, path), bytes, size);
    batch_touch(project, path, 5);
}

static void what_changes_no_result_redoes_nothing(void **state) {
    const char *project = finished_project(STAGES);
    const char *before = test_read(batch_path(project, "out/records/c001.json"), NULL);
    batch_config(project, "'scans/*.nii.gz' # a comment",
                 "[MAX, {clip: {max: 1e-1, min: '-500'}}, {write_nifti: {compression: fast}}]");
    test_process rerun = batch_run(project, 0, 3, 0, "--threads", "3", "--device", "auto");
    assert_null(strstr(rerun.err, "stages_changed"));
    batch_run(project, 0, 1, 0, "scans/c001.nii.gz");
    assert_string_equal(test_read(batch_path(project, "out/records/c001.json"), NULL), before);
    batch_run(project, 3, 0, 0, "--force");
}

/* The records are made to look as if write_nifti had not had `compression` when they were written.
 */
static void a_default_that_a_stage_has_gained_redoes_nothing(void **state) {
    const char *project = finished_project(STAGES);
    for (int i = 0; i < 3; i++) {
        ct_record record = batch_record(project, test_format("c%03d", i));
        record.stages[2].parameters = "{\"path\": \"{case}.nii.gz\"}";
        batch_forge(project, &record);
    }
    assert_null(strstr(batch_run(project, 0, 3, 0, NULL).err, "stages_changed"));
    batch_config(project, NULL,
                 "[max, {clip: {min: -500, max: 0.1}}, {write_nifti: {compression: small}}]");
    batch_run(project, 3, 0, 0, NULL);
}

static void a_changed_input_is_redone(void **state) {
    const char *project = finished_project(STAGES);
    batch_scan(project, "scans/c001.nii.gz", 9, 6, 99);
    assert_redoes_only(project, "c001");
}

static void the_checksum_decides_where_only_the_time_differs(void **state) {
    const char *project = batch_project(2, STAGES);
    batch_scan(project, "scans/plain.nii", 9, 5, 7);
    batch_run(project, 3, 0, 0, NULL);
    int64_t recorded = batch_record(project, "plain").inputs[0].facts.mtime_ns;
    batch_touch(project, "scans/plain.nii", 2);
    batch_touch(project, "out/c000.nii.gz", 2);
    batch_run(project, 0, 3, 0, NULL);
    assert_int_equal(batch_record(project, "plain").inputs[0].facts.mtime_ns,
                     recorded + 2000000000);
    flip_last_byte(project, "scans/plain.nii");
    assert_redoes_only(project, "plain");
}

static void another_file_of_the_same_size_and_time_is_noticed(void **state) {
    const char *project = batch_project(0, STAGES);
    batch_scan(project, "a/scan.nii", 9, 5, 1);
    batch_scan(project, "b/scan.nii", 9, 5, 2);
    test_spawn(project, (const char *[]){"/usr/bin/touch", "-r", "a/scan.nii", "b/scan.nii", NULL});
    batch_run(project, 1, 0, 0, "a/scan.nii");
    batch_run(project, 1, 0, 0, "b/scan.nii");
}

static void a_lost_or_damaged_output_or_record_is_redone(void **state) {
    const char *project = finished_project(STAGES);
    assert_int_equal(unlink(batch_path(project, "out/c000.nii.gz")), 0);
    assert_redoes_only(project, "c000");
    assert_int_equal(truncate(batch_path(project, "out/c001.nii.gz"), 100), 0);
    assert_redoes_only(project, "c001");
    flip_last_byte(project, "out/c002.nii.gz");
    assert_redoes_only(project, "c002");
    assert_int_equal(truncate(batch_path(project, "out/records/c000.json"), 300), 0);
    assert_redoes_only(project, "c000");
    ct_record record = batch_record(project, "c001");
    record.status = CT_RECORD_INCOMPLETE;
    batch_forge(project, &record);
    assert_redoes_only(project, "c001");
}

static void a_changed_parameter_redoes_all_with_one_warning(void **state) {
    const char *project = finished_project(STAGES);
    batch_config(project, NULL, "[max, {clip: {min: -500, max: 0.2}}, write_nifti]");
    const char *warning = strstr(batch_run(project, 3, 0, 0, NULL).err, "[stages_changed]");
    assert_non_null(warning);
    assert_null(strstr(warning + 1, "[stages_changed]"));
}

static void a_changed_input_setting_redoes_all(void **state) {
    const char *project = finished_project(STAGES);
    batch_config(project, "{image: scans, non_finite: 0}", STAGES);
    batch_run(project, 3, 0, 0, NULL);
    batch_run(project, 0, 3, 0, NULL);
}

static void a_changed_plugin_redoes_its_cases(void **state) {
    const char *project = finished_project(STAGES);
    ct_record record = batch_record(project, "c002");
    record.stages[0].plugin = "xxh3:00000000000000000000000000000000";
    batch_forge(project, &record);
    assert_redoes_only(project, "c002");
}

static const char *project_with_second_files(const char *input, const char *stages) {
    const char *project = batch_project(3, stages);
    batch_config(project, input, stages);
    ctpipe_volume ones = test_volume(CTPIPE_UINT8, 9, 9, 5);
    memset(ones.voxels, 1, 9 * 9 * 5);
    for (int i = 0; i < 3; i++)
        test_save(test_format("%s/second/c%03d.nii", project, i), &ones);
    batch_run(project, 3, 0, 0, NULL);
    /* From another working folder, where relative paths are spelled differently. */
    batch_check(test_ctpipe(batch_path(project, "scans"), "run", "../config.yaml"), 0, 3, 0,
                __FILE__, __LINE__);
    batch_touch(project, "second/c000.nii", 2);
    flip_last_byte(project, "second/c001.nii");
    assert_redoes_only(project, "c001");
    return project;
}

static void a_changed_with_or_like_file_is_redone(void **state) {
    project_with_second_files(NULL, "[{combine: {with: 'second/{case}.nii', op: add}}, write_npy]");
    project_with_second_files(NULL, "[{resample: {like: 'second/{case}.nii'}}, write_npy]");
}

static void changed_labels_are_redone(void **state) {
    const char *project = project_with_second_files(
        "{image: scans, labels: {1: 'second/{case}.nii'}}", "[write_npy]");
    batch_config(project, "{image: scans, labels: {2: 'second/{case}.nii'}}", "[write_npy]");
    batch_run(project, 3, 0, 0, NULL);
    batch_run(project, 3, 0, 0, "--labels", "none");
}

static void folders_can_be_moved_and_copied(void **state) {
    const char *project = finished_project(STAGES);
    assert_int_equal(rename(batch_path(project, "out"), batch_path(project, "moved")), 0);
    batch_run(project, 0, 3, 0, "-o", "moved");
    const char *copy = test_folder();
    test_spawn(project, (const char *[]){"/bin/cp", "-r", ".", copy, NULL});
    batch_run(copy, 0, 3, 0, "-o", "moved");
}

static void names_that_are_not_utf8_resume(void **state) {
    const char *project = batch_project(0, STAGES);
    batch_scan(project, "scans/M\xfcller \"\x1b[2J\".nii", 9, 5, 1);
    assert_null(strchr(batch_run(project, 1, 0, 0, NULL).err, '\x1b'));
    batch_run(project, 0, 1, 0, NULL);
    batch_assert_truthful(project, "out");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_changes_no_result_redoes_nothing),
        cmocka_unit_test(a_default_that_a_stage_has_gained_redoes_nothing),
        cmocka_unit_test(a_changed_input_is_redone),
        cmocka_unit_test(the_checksum_decides_where_only_the_time_differs),
        cmocka_unit_test(another_file_of_the_same_size_and_time_is_noticed),
        cmocka_unit_test(a_lost_or_damaged_output_or_record_is_redone),
        cmocka_unit_test(a_changed_parameter_redoes_all_with_one_warning),
        cmocka_unit_test(a_changed_input_setting_redoes_all),
        cmocka_unit_test(a_changed_plugin_redoes_its_cases),
        cmocka_unit_test(a_changed_with_or_like_file_is_redone),
        cmocka_unit_test(changed_labels_are_redone),
        cmocka_unit_test(folders_can_be_moved_and_copied),
        cmocka_unit_test(names_that_are_not_utf8_resume),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
