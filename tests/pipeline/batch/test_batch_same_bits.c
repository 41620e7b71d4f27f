/* A batch with many cases in flight on the device, against one case at a time on one core. */
#include "core/volume/volume.h"
#include "tests/support/batch.h"

#include <string.h>

#define STAGES                                                                                     \
    "[stats, {reorient: {to: LPS}}, {resample: {spacing: [1.3, 0.9, 2]}}, "                        \
    "{normalize: {method: zscore}}, max, write_nifti, write_npy, write_png]"

enum { CASES = 24 };

static void assert_same_outputs(const char *project, const ct_record *a, const ct_record *b) {
    assert_int_equal(a->output_count, 3);
    assert_int_equal(b->output_count, 3);
    assert_string_equal(a->outputs[1].facts.checksum.text, b->outputs[1].facts.checksum.text);
    assert_string_equal(a->outputs[2].facts.checksum.text, b->outputs[2].facts.checksum.text);
    assert_string_equal(a->thumbnail, b->thumbnail);
    ctpipe_volume first = test_load(test_format("%s/serial/%s.nii.gz", project, a->name));
    ctpipe_volume second = test_load(test_format("%s/out/%s.nii.gz", project, a->name));
    assert_true(first.type == second.type && ct_grid_matches(&first.grid, &second.grid));
    assert_memory_equal(first.voxels, second.voxels, ct_volume_bytes(&first.grid, first.type));
}

static void assert_same_results(const ct_record *a, const ct_record *b) {
    for (size_t i = 0; i < a->stage_count; i++) {
        assert_int_equal(a->stages[i].result_count, b->stages[i].result_count);
        for (size_t k = 0; k < a->stages[i].result_count; k++)
            assert_memory_equal(&a->stages[i].results[k].value, &b->stages[i].results[k].value,
                                sizeof(double));
    }
}

static void a_batch_gives_the_same_bits(void **state) {
    const char *project = batch_project(0, STAGES);
    for (int i = 0; i < CASES; i++)
        batch_scan(project, test_format("scans/c%03d.nii.gz", i), 5 + 5 * i, 3 + i % 7 * 5, i + 1);
    test_write_text(batch_path(project, "scans/broken.nii"), "no scan");
    ctpipe_volume constant = test_volume(CTPIPE_INT16, 8, 8, 8);
    test_save(batch_path(project, "scans/c010-constant.nii"), &constant);

    batch_run(project, CASES, 0, 2, "--threads", "1", "--jobs", "1");
    ct_record serial[CASES];
    for (int i = 0; i < CASES; i++)
        serial[i] = batch_record(project, test_format("c%03d", i));
    assert_int_equal(rename(batch_path(project, "out"), batch_path(project, "serial")), 0);

    batch_run(project, CASES, 0, 2, "--device", test_device(), "--threads", "4", "--jobs", "8");
    for (int i = 0; i < CASES; i++) {
        ct_record record = batch_record(project, serial[i].name);
        assert_contains(record.device, test_device());
        assert_same_outputs(project, &serial[i], &record);
        assert_same_results(&serial[i], &record);
    }
    batch_assert_truthful(project, "out");
    batch_run(project, 0, CASES, 2, "--device", test_device(), "-o", "serial");
}

/* With one job, a device is ready and free for every case but the first. */
static void large_files_give_the_same_bits_whoever_inflates_them(void **state) {
    enum { LARGE_CASES = 3 };
    const char *project = batch_project(0, STAGES);
    for (int i = 0; i <= LARGE_CASES; i++)
        batch_scan(project, test_format("scans/c%03d.nii.gz", i), 161 + i, 31, i + 1);
    size_t size;
    const char *damaged = batch_path(project, "scans/c003.nii.gz");
    char *bytes = (char *)test_read(damaged, &size);
    bytes[size - 6] ^= 1;
    test_write(damaged, bytes, size);

    batch_run(project, LARGE_CASES, 0, 1, "--jobs", "1");
    ct_record serial[LARGE_CASES];
    for (int i = 0; i < LARGE_CASES; i++)
        serial[i] = batch_record(project, test_format("c%03d", i));
    assert_int_equal(rename(batch_path(project, "out"), batch_path(project, "serial")), 0);

    test_process run = batch_run(project, LARGE_CASES, 0, 1, "--device", test_device(), "--jobs",
                                 "1", "--timings");
    assert_int_equal(strstr(run.out, "inflating on a device") != NULL,
                     strcmp(test_device(), "cuda") == 0);
    assert_contains(batch_record(project, "c003").error, "checksum (CRC)");
    for (int i = 0; i < LARGE_CASES; i++) {
        ct_record record = batch_record(project, serial[i].name);
        assert_same_outputs(project, &serial[i], &record);
        assert_same_results(&serial[i], &record);
        assert_true(record.min == serial[i].min && record.max == serial[i].max &&
                    record.mean == serial[i].mean);
        assert_string_equal(record.inputs[0].facts.checksum.text,
                            serial[i].inputs[0].facts.checksum.text);
    }
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_gives_the_same_bits),
        cmocka_unit_test(large_files_give_the_same_bits_whoever_inflates_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
