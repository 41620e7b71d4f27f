/* The promised sizes, on real scans and on what stages make of them. */
#include "tests/support/gzip.h"

static ctpipe_volume chest_slab;

static void assert_sizes(const ctpipe_volume *volume) {
    ct_exec *exec = test_exec_new(test_device(), 2, ct_simd_best());
    double fast = test_size_ratio(exec, volume, CT_COMPRESSION_FAST, 1);
    double small = test_size_ratio(exec, volume, CT_COMPRESSION_SMALL, 6);
    test_exec_free(exec);
    print_message("%s: fast is %.3f of level 1, small %.3f of level 6\n",
                  ct_type_name(volume->type), fast, small);
    assert_true(fast <= 1.15);
    assert_true(small <= 1.02);
}

static void chest_after(void **stages) {
    assert_sizes(&test_apply(*stages, &chest_slab, NULL).volumes[CTPIPE_IMAGE]);
}

static void file(void **path) {
    ctpipe_volume volume = test_load(test_data(*path));
    assert_sizes(&volume);
}

#define CASE(function, text)                                                                       \
    { .name = (text), .test_func = (function), .initial_state = (text) }

int main(void) {
    test_devices();
    chest_slab = test_load(test_data("ct/chest.nii.gz"));
    chest_slab.grid.size[2] = 60;
    chest_slab.voxels = (char *)chest_slab.voxels + ct_volume_bytes(&chest_slab.grid, CTPIPE_INT16);
    chest_slab.grid.size[2] = 3;

    const struct CMUnitTest tests[] = {
        CASE(chest_after, "[max]"),
        CASE(chest_after, "[{normalize: {method: max}}]"),
        CASE(chest_after, "[{resample: {spacing: 1.5}}, {window: {center: -300, width: 1400}}]"),
        CASE(chest_after, "[{clip: {min: -1000, max: 1000}},"
                          " {normalize: {method: zscore, mean: 100, std: 300}},"
                          " {resample: {spacing: 1.5, interpolation: cubic}}]"),
        CASE(chest_after, "[median, {gaussian: {sigma: 1.5}}]"),
        CASE(chest_after, "[{window: {preset: soft_tissue, to: [0, 255]}}, {cast: {type: uint8}}]"),
        CASE(file, "pairs/images/abdomen.nii.gz"),
        CASE(file, "pairs/labels/abdomen.nii.gz"),
        CASE(file, "pairs/labels/sts_002.nii.gz"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
