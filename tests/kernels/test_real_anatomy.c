/* The body_mask and lung_mask stages on public scans. */
#include "tests/support/filters.h"

static ctpipe_volume mask_from(const char *stages, const ctpipe_volume *image) {
    return test_apply(stages, image, NULL).volumes[CTPIPE_MASK];
}

static void organs_and_tumours_lie_in_the_body(void **state) {
    static const char *const names[] = {"abdomen", "sts_002", "sts_003"};
    for (size_t i = 0; i < CT_COUNT(names); i++) {
        ctpipe_volume image = test_load(test_data(test_format("pairs/images/%s.nii.gz", names[i])));
        ctpipe_volume labels =
            test_load(test_data(test_format("pairs/labels/%s.nii.gz", names[i])));
        const uint8_t *mask = mask_from("[body_mask]", &image).voxels;
        int64_t count = ct_voxel_count(&image.grid), outside = 0;
        for (int64_t k = 0; k < count; k++) {
            assert_true(mask[k] || !ct_load_key(labels.voxels, labels.type, k));
            outside += !mask[k];
        }
        assert_true(outside > count / 5);
    }
}

/* The board and the table lie in the rows before this one. */
enum { FIRST_ROW_ABOVE_BOARD = 141 };

static void the_chest_keeps_its_lungs_and_arms_and_loses_the_table(void **state) {
    ctpipe_volume chest = test_load(test_data("ct/chest.nii.gz"));
    const int16_t *values = chest.voxels;
    const uint8_t *body = mask_from("[body_mask]", &chest).voxels;
    /* The lungs, found without the body: the largest air that is not outside. Airways join them. */
    const uint8_t *lungs =
        mask_from("[{threshold: {max: -600}}, {components: {keep: 1, drop_border: in_plane}}]",
                  &chest)
            .voxels;
    int64_t lung_voxels = 0, soft = 0, soft_lost = 0;
    for (int64_t i = 0; i < ct_voxel_count(&chest.grid); i++) {
        if (i / 512 % 512 < FIRST_ROW_ABOVE_BOARD) {
            assert_false(body[i]);
            continue;
        }
        assert_true(body[i] || !lungs[i]);
        lung_voxels += lungs[i];
        soft += values[i] > -200;
        soft_lost += values[i] > -200 && !body[i];
    }
    double litres =
        lung_voxels * chest.grid.spacing[0] * chest.grid.spacing[1] * chest.grid.spacing[2] / 1e6;
    assert_true(litres > 3 && litres < 7);
    assert_true(soft_lost < soft / 10000);
}

static void the_bases_of_the_lungs_are_found_beside_bowel_gas(void **state) {
    ctpipe_volume trunk = test_load(test_data("ct/trunk.nii.gz"));
    ctpipe_volume labels = test_load(test_data("ct/trunk_labels.nii.gz"));
    const uint8_t *mask = mask_from("[lung_mask]", &trunk).voxels;
    double both = 0, sizes = 0;
    for (int64_t i = 0; i < ct_voxel_count(&trunk.grid); i++) {
        int32_t label = ct_load_key(labels.voxels, labels.type, i);
        bool is_lung = label >= 10 && label <= 14;
        both += is_lung && mask[i];
        sizes += is_lung + mask[i];
    }
    assert_true(2 * both / sizes > 0.9);
}

/* The largest air inside the chest is its lungs with their airways, which are 1 or 2% of it. */
static void both_whole_lungs_of_the_chest_are_found(void **state) {
    ctpipe_volume chest = test_load(test_data("ct/chest.nii.gz"));
    const uint8_t *mask = mask_from("[lung_mask]", &chest).voxels;
    const uint8_t *air =
        mask_from("[{threshold: {max: -600}}, {components: {keep: 1, drop_border: in_plane}}]",
                  &chest)
            .voxels;
    double found = 0, all = 0, masked = 0;
    for (int64_t i = 0; i < ct_voxel_count(&chest.grid); i++) {
        found += air[i] && mask[i];
        all += air[i];
        masked += mask[i];
    }
    assert_true(found > 0.98 * all && masked < 1.12 * all);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(organs_and_tumours_lie_in_the_body),
        cmocka_unit_test(the_chest_keeps_its_lungs_and_arms_and_loses_the_table),
        cmocka_unit_test(the_bases_of_the_lungs_are_found_beside_bowel_gas),
        cmocka_unit_test(both_whole_lungs_of_the_chest_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
