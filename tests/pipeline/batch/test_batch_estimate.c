/* --device auto on workloads whose better back end is beyond doubt. */
#include "pipeline/batch/estimate.h"
#include "tests/support/support.h"

/* A 70 MB scan that is normalized, on a host with 16 cores. */
static ct_workload chest_scans(double cases) {
    return (ct_workload){.cases = cases, .read_seconds = 0.3, .core_seconds = 0.9, .cores = 16};
}

static void one_light_scan_stays_on_the_cpu(void **state) {
    ct_workload work = chest_scans(1);
    assert_false(ct_cuda_pays(&work));
    work = chest_scans(0);
    assert_false(ct_cuda_pays(&work));
}

static void a_batch_or_heavy_work_goes_to_the_device(void **state) {
    ct_workload work = chest_scans(64);
    assert_true(ct_cuda_pays(&work));
    work = chest_scans(1);
    work.core_seconds = 40;
    assert_true(ct_cuda_pays(&work));
    work.core_seconds = 3;
    assert_false(ct_cuda_pays(&work));
    work.cores = 1;
    assert_true(ct_cuda_pays(&work));
}

static void no_number_of_cases_pays_if_each_gains_nothing(void **state) {
    ct_workload only_reading = chest_scans(1e5);
    only_reading.core_seconds = 0.001;
    assert_false(ct_cuda_pays(&only_reading));
    ct_workload tiny = {.cases = 1e5, .read_seconds = 1e-5, .core_seconds = 1e-4, .cores = 16};
    assert_false(ct_cuda_pays(&tiny));
}

static void in_a_batch_a_device_pays_by_inflating_alone(void **state) {
    ct_workload only_reading = chest_scans(200);
    only_reading.core_seconds = 0.001;
    only_reading.device_read_seconds = only_reading.read_seconds;
    assert_true(ct_cuda_pays(&only_reading));
    only_reading.cases = 2;
    assert_false(ct_cuda_pays(&only_reading));
}

static void no_estimate_beats_the_reading(void **state) {
    for (int jobs = 1; jobs <= 16; jobs *= 2) {
        ct_workload work = chest_scans(64);
        work.jobs = jobs;
        double reading = work.cases * work.read_seconds / jobs;
        assert_true(ct_estimate_cpu(&work) > reading && ct_estimate_cuda(&work) > reading);
    }
}

static void idle_cores_shorten_one_read_but_no_batch(void **state) {
    ct_workload serial = chest_scans(1), shared = serial;
    shared.sparable_seconds = 0.2;
    assert_float_equal(ct_estimate_cpu(&serial) - ct_estimate_cpu(&shared), 0.2, 1e-6);
    serial.cases = shared.cases = 64;
    assert_float_equal(ct_estimate_cpu(&serial), ct_estimate_cpu(&shared), 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_light_scan_stays_on_the_cpu),
        cmocka_unit_test(a_batch_or_heavy_work_goes_to_the_device),
        cmocka_unit_test(no_number_of_cases_pays_if_each_gains_nothing),
        cmocka_unit_test(in_a_batch_a_device_pays_by_inflating_alone),
        cmocka_unit_test(no_estimate_beats_the_reading),
        cmocka_unit_test(idle_cores_shorten_one_read_but_no_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
