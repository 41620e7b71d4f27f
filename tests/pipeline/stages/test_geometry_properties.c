/* What must hold of the geometry stages for any volume, checked on seeded random ones. */
#include "tests/support/geometry.h"

static const char *const interpolations[] = {"nearest", "linear", "cubic"};
static const char *const grids[] = {"center", "extent", "origin"};

static const char *like_file(ctpipe_grid grid) {
    ctpipe_volume blank = test_filled(CTPIPE_UINT8, grid, 0);
    return test_save(test_format("%s/like.nii", test_folder()), &blank);
}

/* ---- Constants and extremes ---- */

/* Every stage, and each way through `resample`. */
static size_t list_stages(uint64_t *seed, const char **list) {
    size_t count = 0;
    const char *like = like_file(test_random_grid(seed, 9, 8, 7));
    for (int i = 0; i < 3; i++) {
        const char *method = interpolations[i];
        for (int g = 0; g < 3; g++)
            list[count++] = test_format(
                "[{resample: {spacing: [0.7, 2.9, 0.55], grid: %s, interpolation: %s, antialias: "
                "%s, label_interpolation: %s}}]",
                grids[g], method, g == i ? "true" : "false", g == 1 ? "indicator" : "nearest");
        list[count++] = test_format("[{resample: {size: [1, 7, 4], interpolation: %s, clamp: true, "
                                    "separate_z: true, label_interpolation: argmax}}]",
                                    method);
        list[count++] = test_format("[{resample: {like: '%s', interpolation: %s}}]", like, method);
    }
    list[count++] = "[{reorient: {to: SLP}}]";
    list[count++] = "[untilt]";
    list[count++] = "[{crop: {to: nonzero, margin: 2}}]";
    list[count++] = "[{fit: {size: [3, 9, 1]}}]";
    list[count++] = "[{project: {plane: sagittal, method: mean}}]";
    list[count++] = "[{project: {plane: coronal, method: min}}, project]";
    return count;
}

static void constants_survive_every_stage_with_any_axis_of_one(void **state) {
    const ctpipe_type types[] = {CTPIPE_FLOAT32, CTPIPE_INT16, CTPIPE_UINT16, CTPIPE_UINT8};
    const double values[] = {0.1F, -32768, 65535, 255};
    uint64_t seed = 1;
    const char *stages[32];
    size_t count = list_stages(&seed, stages);
    for (int flat = 0; flat < 8; flat++) {
        ctpipe_grid grid =
            test_random_grid(&seed, flat & 1 ? 1 : 11, flat & 2 ? 1 : 6, flat & 4 ? 1 : 5);
        ctpipe_volume image = test_filled(types[flat % 4], grid, values[flat % 4]);
        ctpipe_volume labels = test_filled(CTPIPE_UINT16, grid, 65535);
        for (size_t i = 0; i < count; i++) {
            test_outcome outcome = test_apply(stages[i], &image, &labels);
            test_assert_all(&outcome.volumes[CTPIPE_IMAGE], values[flat % 4], stages[i]);
            if (!strstr(stages[i], "like") && !strstr(stages[i], "fit") &&
                !strstr(stages[i], "untilt"))
                test_assert_all(&outcome.volumes[CTPIPE_LABELS], 65535, stages[i]);
        }
    }
}

/* Across a step from one end of the type to the other, any wrap would land on the wrong side. */
static void check_step(ctpipe_type type, const char *interpolation, const char *then) {
    ctpipe_volume image = test_volume(type, 16, 3, 2);
    double low = ct_type_min(type), high = ct_type_max(type);
    for (int64_t i = 0; i < 96; i++)
        test_set_voxel(&image, i, i % 16 < 8 ? low : high);
    const char *stages =
        test_format("[{resample: {size: [40, 1, 1], interpolation: %s}}%s]", interpolation, then);
    ctpipe_volume out = test_apply(stages, &image, NULL).volumes[CTPIPE_IMAGE];
    for (int64_t x = 0; x < 40; x++)
        assert_true((test_voxel(&out, x) > (low + high) / 2) == (x >= 20));
    assert_true(fabs(test_voxel(&out, 0) - low) < 3 && fabs(test_voxel(&out, 39) - high) < 3);
}

static void the_ends_of_the_integer_types_do_not_wrap(void **state) {
    for (int i = 0; i < 3; i++) {
        check_step(CTPIPE_INT16, interpolations[i], "");
        check_step(CTPIPE_UINT16, interpolations[i], "");
    }
    check_step(CTPIPE_INT16, "cubic", ", {cast: {type: int16}}");
    check_step(CTPIPE_UINT16, "cubic", ", {cast: {type: uint16}}");
}

static void check_labels_kept(const int32_t values[4]) {
    uint64_t seed = 2;
    ctpipe_grid grid = test_random_grid(&seed, 12, 11, 10);
    ctpipe_volume image = test_filled(CTPIPE_UINT8, grid, 1),
                  labels = test_filled(CTPIPE_INT32, grid, 0);
    for (int64_t i = 0; i < ct_voxel_count(&grid); i++)
        test_set_voxel(&labels, i, values[test_random(&seed) % 4]);
    const char *const rules[] = {"nearest", "indicator", "argmax"};
    for (int rule = 0; rule < 3; rule++) {
        const char *stages =
            test_format("[{resample: {spacing: 0.9, label_interpolation: %s}}]", rules[rule]);
        ctpipe_volume out = test_apply(stages, &image, &labels).volumes[CTPIPE_LABELS];
        unsigned seen = 0;
        for (int64_t i = 0; i < ct_voxel_count(&out.grid); i++) {
            int k = 0;
            while (k < 4 && test_voxel(&out, i) != values[k])
                k++;
            seen |= 1U << k;
        }
        assert_int_equal(seen, 15);
    }
}

static void labels_gain_no_value(void **state) {
    check_labels_kept((int32_t[]){3, 70, 16777217, INT32_MAX});
    check_labels_kept((int32_t[]){-1, 1, 2, 3});
}

/* ---- World positions ---- */

/* A voxel is away from the edges if all the voxels around its position were. */
static ctpipe_volume carry_trust(const ctpipe_volume *trust, const ctpipe_grid *grid) {
    ctpipe_volume carried = test_filled(CTPIPE_UINT8, *grid, 1);
    const int64_t *size = trust->grid.size;
    double matrix[3][4], index[3];
    ct_grid_transform(grid, &trust->grid, matrix);
    for (int64_t i = 0; i < ct_voxel_count(grid); i++) {
        test_index_of(grid, i, index);
        for (int corner = 0; corner < 8; corner++) {
            int64_t number = 0;
            bool inside = true;
            for (int axis = 2; axis >= 0; axis--) {
                const double *m = matrix[axis];
                double at = m[0] * index[0] + m[1] * index[1] + m[2] * index[2] + m[3];
                int64_t whole = (int64_t)(corner >> axis & 1 ? ceil(at - 1e-9) : floor(at + 1e-9));
                inside &= whole >= 0 && whole < size[axis];
                number = number * size[axis] + whole;
            }
            if (!inside || test_voxel(trust, number) == 0)
                test_set_voxel(&carried, i, 0);
        }
    }
    return carried;
}

static const char *random_stage(uint64_t *seed) {
    double a = test_uniform(seed, 0, 1), b = test_uniform(seed, 0, 1), c = test_uniform(seed, 0, 1);
    uint32_t pick = test_random(seed);
    switch (test_random(seed) % 7) {
    case 0: return test_format("{reorient: {to: %s}}", test_orientation_code((int)(pick % 48)));
    case 1:
        return test_format("{resample: {spacing: [%f, %f, %f], grid: %s}}", 1 + a, 1 + b, 1 + c,
                           grids[pick % 3]);
    case 2:
        return test_format("{resample: {size: [%.0f, %.0f, %.0f]}}", 14 + 25 * a, 14 + 9 * b,
                           14 + 9 * c);
    case 3:
        return test_format("{resample: {like: '%s'}}",
                           like_file(test_random_grid(seed, 20, 19, 18)));
    case 4:
        return test_format("{crop: {start: [%.0f, %.0f, %.0f], size: 19}}", 3 * a, 3 * b, 3 * c);
    case 5:
        return test_format("{fit: {size: [%.0f, %.0f, %.0f]}}", 15 + 9 * a, 15 + 9 * b, 15 + 9 * c);
    default: return "untilt";
    }
}

static void a_ramp_in_the_world_survives_any_chain(void **state) {
    for (uint64_t round = 0; round < 24; round++) {
        uint64_t seed = 100 + round;
        ctpipe_volume image = test_filled(CTPIPE_FLOAT32, test_random_grid(&seed, 25, 22, 19), 0),
                      out;
        for (int64_t i = 0; i < ct_voxel_count(&image.grid); i++)
            test_set_voxel(&image, i, test_world_ramp(&image.grid, i));
        ctpipe_volume trust = test_filled(CTPIPE_UINT8, image.grid, 1);
        const char *chain = "max";
        for (int step = 0; step < 4; step++) {
            chain = test_format("%s, %s", chain, random_stage(&seed));
            out = test_apply(test_format("[%s]", chain), &image, NULL).volumes[CTPIPE_IMAGE];
            trust = carry_trust(&trust, &out.grid);
        }
        int64_t checked = 0;
        for (int64_t i = 0; i < ct_voxel_count(&out.grid); i++) {
            checked += test_voxel(&trust, i) != 0;
            if (test_voxel(&trust, i) != 0 &&
                fabs(test_voxel(&out, i) - test_world_ramp(&out.grid, i)) > 2e-4)
                fail_msg("%s: %.9g for %.9g", chain, test_voxel(&out, i),
                         test_world_ramp(&out.grid, i));
        }
        assert_in_range(checked, 200, INT32_MAX);
    }
}

static void all_storage_orders_give_one_volume_after_reorient(void **state) {
    const char *stages = "[{rescale: {scale: 2}}, reorient, {resample: {size: [6, 10, 4], "
                         "interpolation: cubic}}, {fit: {size: [5, 13, 3]}}]";
    uint64_t seed = 3;
    ctpipe_grid grid = test_random_grid(&seed, 70, 5, 67);
    ctpipe_volume image = test_filled(CTPIPE_INT16, grid, 0),
                  labels = test_filled(CTPIPE_UINT8, grid, 0);
    for (int64_t i = 0; i < ct_voxel_count(&grid); i++) {
        test_set_voxel(&image, i, round(50 * test_world_ramp(&grid, i)));
        test_set_voxel(&labels, i, test_random(&seed) % 256);
    }
    test_outcome expected = test_apply(stages, &image, &labels);

    for (int order = 0; order < 48; order++) {
        const char *code = test_orientation_code(order);
        test_outcome stored =
            test_apply(test_format("[{reorient: {to: %s}}]", code), &image, &labels);
        const ctpipe_volume *turned = &stored.volumes[CTPIPE_IMAGE];
        char found[4];
        ct_grid_orientation(&turned->grid, found);
        assert_string_equal(found, code);
        for (int64_t i = 0; i < ct_voxel_count(&grid); i++)
            if (fabs(test_voxel(turned, i) - 50 * test_world_ramp(&turned->grid, i)) > 0.501)
                fail_msg("%s: voxel %ld has moved in the world", code, (long)i);

        test_outcome outcome = test_apply(stages, turned, &stored.volumes[CTPIPE_LABELS]);
        for (int role = CTPIPE_IMAGE; role <= CTPIPE_LABELS; role++)
            test_assert_same_volume(&outcome.volumes[role], &expected.volumes[role]);
    }
}

static void colour_voxels_are_reoriented_whole(void **state) {
    for (ctpipe_type type = CTPIPE_RGB24; type <= CTPIPE_RGBA32; type++) {
        ctpipe_volume image = test_volume(type, 5, 4, 3);
        for (size_t i = 0; i < ct_volume_bytes(&image.grid, type); i++)
            ((uint8_t *)image.voxels)[i] = (uint8_t)(i * 37);
        test_outcome first =
            test_apply("[{reorient: {to: LAS}}, {reorient: {to: IRP}}, grayscale]", &image, NULL);
        test_outcome last = test_apply("[grayscale, {reorient: {to: IRP}}]", &image, NULL);
        test_assert_same_volume(&first.volumes[CTPIPE_IMAGE], &last.volumes[CTPIPE_IMAGE]);
    }
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_survive_every_stage_with_any_axis_of_one),
        cmocka_unit_test(the_ends_of_the_integer_types_do_not_wrap),
        cmocka_unit_test(labels_gain_no_value),
        cmocka_unit_test(a_ramp_in_the_world_survives_any_chain),
        cmocka_unit_test(all_storage_orders_give_one_volume_after_reorient),
        cmocka_unit_test(colour_voxels_are_reoriented_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
