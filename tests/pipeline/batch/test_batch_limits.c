/* Batches that run out of memory or disk. */
#include "tests/support/batch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if CT_ADDRESS_SANITIZER || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED 1
#else
#define IS_SANITIZED 0
#endif

/* The high-water mark of the program alone: getrusage would count this process's at the fork. */
static size_t peak_mib(const char *project, const char *const *arguments) {
    batch_child child = batch_start(project, arguments);
    const char *path = test_format("/proc/%d/status", (int)child.pid);
    assert_true(batch_await(&child, "] "));
    size_t peak = 0;
    for (bool is_alive = true; is_alive; usleep(1000)) {
        char status[4096] = "";
        FILE *file = fopen(path, "r");
        assert_true(file && fread(status, 1, sizeof status - 1, file) > 0);
        fclose(file);
        const char *mark = strstr(status, "VmHWM:");
        if ((is_alive = mark != NULL))
            peak = strtoul(mark + strlen("VmHWM:"), NULL, 10) / 1024;
    }
    assert_int_equal(batch_finish(&child).status, 0);
    return peak;
}

static void peak_memory_stays_under_the_limit_on_mixed_sizes(void **state) {
    if (IS_SANITIZED)
        skip(); /* shadow memory counts too */
    const char *project = batch_project(4, "[{reorient: {to: SAR}}, {gaussian: {sigma: 0.5}}, "
                                           "{project: {method: mean}}, write_nifti]");
    const char *sizes[] = {batch_scan(project, "large.nii", 256, 112, 1),
                           batch_scan(project, "medium.nii", 200, 60, 2),
                           batch_scan(project, "small.nii", 128, 40, 3)};
    for (int i = 0; i < 18; i++)
        assert_int_equal(link(sizes[i % 3], test_format("%s/scans/s%02d.nii", project, i)), 0);
    size_t unlimited = peak_mib(project, (const char *[]){"--threads", "8", NULL});
    size_t limited =
        peak_mib(project, (const char *[]){"--threads", "8", "--force", "--memory", "100M", NULL});
    print_message("peak: %zu MiB without a limit, %zu MiB under 100 MiB\n", unlimited, limited);
    assert_true(unlimited > 100);
    assert_in_range(limited, 40, 99);
}

/* Every second voxel is set, which is the most pieces that a mask can have. */
static void assert_limit_holds_on_speckles(const char *stage) {
    if (IS_SANITIZED)
        skip();
    enum { SIDE = 256, SLICES = 160 };
    const char *project =
        batch_project(0, test_format("[{threshold: {min: 0}}, %s, write_npy]", stage));
    ctpipe_volume scan = test_volume(CTPIPE_INT16, SIDE, SIDE, SLICES);
    for (int i = 0; i < SIDE * SIDE * SLICES; i++)
        ((int16_t *)scan.voxels)[i] = (i + i / SIDE + i / SIDE / SIDE) % 2 ? 100 : -1000;
    /* The peak is read once the first case is done, so a second keeps the program alive. */
    assert_int_equal(link(test_save(batch_path(project, "scans/a.nii"), &scan),
                          batch_path(project, "scans/b.nii")),
                     0);
    /* Each thread has buffers for writing, and those of 16 would leave too little of the limit. */
    size_t unlimited = peak_mib(project, (const char *[]){"--jobs", "1", "--threads", "8", NULL});
    size_t limited = peak_mib(project, (const char *[]){"--jobs", "1", "--threads", "8", "--force",
                                                        "--memory", "89M", NULL});
    print_message("peak: %zu MiB without a limit, %zu MiB under 89 MiB\n", unlimited, limited);
    assert_in_range(limited, 30, 88);
    assert_true(unlimited > 89);
}

static void components_of_a_speckled_mask_stay_under_the_limit(void **state) {
    assert_limit_holds_on_speckles("{components: {keep: 5}}");
}

static void filling_a_speckled_mask_stays_under_the_limit(void **state) {
    assert_limit_holds_on_speckles("fill_holes");
}

static void a_case_that_fits_nowhere_fails_alone(void **state) {
    const char *project = batch_project(2, "[{resample: {spacing: 0.1}}, max, write_nifti]");
    batch_scan(project, "scans/big.nii", 64, 64, 1);
    const char *log = batch_run(project, 2, 0, 1, "--memory", "100M").err;
    assert_contains(log, "scans/big.nii: needs ");
    assert_contains(log, "of memory, and --memory is 100 MiB");
}

static void after_a_crop_only_what_is_left_has_to_fit(void **state) {
    const char *project = batch_project(0, "[{crop: {above: 500}}, {resample: {spacing: 0.1}}]");
    ctpipe_volume scan = test_volume(CTPIPE_INT16, 64, 64, 64);
    int16_t *voxels = scan.voxels;
    voxels[0] = 1000;
    test_save(batch_path(project, "scans/speck.nii"), &scan);
    voxels[64 * 64 * 64 - 1] = 1000;
    test_save(batch_path(project, "scans/whole.nii"), &scan);
    assert_contains(batch_run(project, 1, 0, 1, "--memory", "100M").err,
                    "scans/whole.nii: resample: needs ");
}

static const char *project_with_one_large_case(void) {
    const char *project = batch_project(3, "[write_npy, write_nifti]");
    batch_scan(project, "scans/c001-large.nii", 128, 32, 1);
    return project;
}

static void assert_only_the_large_case_failed(const char *project, test_process run,
                                              const char *cause) {
    batch_check(run, 3, 0, 1, __FILE__, __LINE__);
    assert_contains(run.err, test_format("c001-large.npy: cannot write: %s", cause));
    assert_contains(batch_record(project, "c001-large").error, cause);
    assert_false(batch_has(project, "out/c001-large.npy"));
    assert_string_equal(batch_results(project, "out/.ctpipe"), "lock\n");
    batch_assert_truthful(project, "out");
}

static void a_file_size_limit_fails_one_case(void **state) {
    const char *project = project_with_one_large_case();
    const char *command = "ulimit -f 500 && exec \"$0\" run config.yaml --device cpu";
    test_process run =
        test_spawn(project, (const char *[]){"/bin/sh", "-c", command, TEST_PROGRAM, NULL});
    assert_only_the_large_case_failed(project, run, "File too large");
    batch_run(project, 1, 3, 0, NULL);
}

/* Runs `script` in a mount namespace where disk/ is a small file system, and copies disk/out. */
static test_process on_small_disk(const char *project, const char *script) {
    test_write_text(batch_path(project, "disk/mount point"), "");
    const char *whole = test_format("mount -t tmpfs -o size=600k none disk || exit 99; %s; "
                                    "status=$?; cp -a disk/out out; exit $status",
                                    script);
    const char *command = "unshare -rm true || exit 99; exec unshare -rm sh -c \"$1\" \"$0\"";
    test_process run =
        test_spawn(project, (const char *[]){"/bin/sh", "-c", command, TEST_PROGRAM, whole, NULL});
    if (run.status == 99)
        skip(); /* namespaces are not allowed here */
    return run;
}

#define RUN_ON_DISK "\"$0\" run config.yaml --device cpu --jobs 1 -o disk/out"

static void a_disk_that_fills_fails_one_case(void **state) {
    const char *project = project_with_one_large_case();
    assert_only_the_large_case_failed(project, on_small_disk(project, RUN_ON_DISK),
                                      "No space left on device");
}

static void a_disk_without_room_for_a_record_leaves_finished_cases_whole(void **state) {
    const char *project = batch_project(3, "[write_nifti]");
    test_process run = on_small_disk(
        project, RUN_ON_DISK " --quiet; cat /dev/zero 2>&- >disk/filler; " RUN_ON_DISK " --force");
    batch_check(run, 0, 0, 3, __FILE__, __LINE__);
    assert_contains(run.err, "No space left on device [not_recorded]");
    batch_run(project, 0, 3, 0, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(peak_memory_stays_under_the_limit_on_mixed_sizes),
        cmocka_unit_test(components_of_a_speckled_mask_stay_under_the_limit),
        cmocka_unit_test(filling_a_speckled_mask_stays_under_the_limit),
        cmocka_unit_test(a_case_that_fits_nowhere_fails_alone),
        cmocka_unit_test(after_a_crop_only_what_is_left_has_to_fit),
        cmocka_unit_test(a_file_size_limit_fails_one_case),
        cmocka_unit_test(a_disk_that_fills_fails_one_case),
        cmocka_unit_test(a_disk_without_room_for_a_record_leaves_finished_cases_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
