/* Results that are made as they are written, against the same results made whole; and flips in
 * place. The whole results are held against other software in test_references.c. */
#include "kernels/resample/permute.h"
#include "tests/support/batch.h"

#include <stdlib.h>
#include <string.h>

#define WITH_LABELS "{image: image.nii, labels: labels.nii}"
#define WITH_CHANNEL "{image: image.nii, labels: labels.nii, channels: {pet: pet.nii}}"

static void save_noise(const char *project, const char *name, int low, int span, uint64_t seed) {
    ctpipe_volume volume = test_volume(CTPIPE_INT16, 37, 46, 29);
    for (int64_t i = 0; i < ct_voxel_count(&volume.grid); i++)
        ((int16_t *)volume.voxels)[i] = (int16_t)(low + (int)(test_random(&seed) % span));
    test_save(batch_path(project, name), &volume);
}

/* The image's lowest values count as padding, which draws a warning. */
static const char *new_project(void) {
    const char *project = test_folder();
    save_noise(project, "image.nii", -2000, 3500, 1);
    save_noise(project, "labels.nii", 0, 3, 2);
    save_noise(project, "pet.nii", 0, 90, 3);
    return project;
}

static double planned_mib(const char *project, const char *threads) {
    test_process run = test_ctpipe(project, "run", "config.yaml", "--device", "cpu", "--threads",
                                   threads, "--dry-run");
    assert_contains(run.out, " MiB on the CPU");
    return strtod(strstr(run.out, "  memory ") + strlen("  memory "), NULL);
}

typedef struct outcome {
    ct_record record;
    double mib;
} outcome;

static outcome run_stages(const char *input, const char *stages, const char *threads) {
    const char *project = new_project();
    batch_config(project, input, stages);
    double mib = planned_mib(project, threads);
    batch_run(project, 1, 0, 0, "--threads", threads);
    outcome result = {batch_record(project, "image"), mib};
    for (size_t i = 0; i < result.record.output_count; i++)
        assert_int_equal(
            remove(test_format("%s/out/%s", project, result.record.outputs[i].facts.path)), 0);
    return result;
}

/* `max` needs the range, so the result before it is made whole. Gives the share of memory
 * that is saved. */
static double compare(const char *input, const char *first, const char *rest, const char *threads) {
    outcome ours = run_stages(input, test_format("[%s, %s]", first, rest), threads);
    outcome whole = run_stages(input, test_format("[%s, max, %s]", first, rest), "2");
    const ct_record *a = &ours.record, *b = &whole.record;
    assert_true(a->output_count > 0);
    assert_int_equal(a->output_count, b->output_count);
    for (size_t i = 0; i < a->output_count; i++)
        assert_string_equal(a->outputs[i].facts.checksum.text, b->outputs[i].facts.checksum.text);
    assert_string_equal(a->thumbnail, b->thumbnail);
    assert_int_equal(a->warning_count, b->warning_count);
    for (size_t i = 0; i < a->warning_count; i++)
        assert_string_equal(a->warnings[i].message, b->warnings[i].message);
    return 1 - ours.mib / whole.mib;
}

static void assert_deferred_alike(const char *input, const char *first, const char *rest,
                                  const char *threads) {
    assert_true(compare(input, first, rest, threads) > 0.15);
}

static void linear_gives_the_same_file_on_any_threads(void **state) {
    static const char *const threads[] = {"1", "2", "3"};
    for (size_t i = 0; i < CT_COUNT(threads); i++)
        assert_deferred_alike("image.nii",
                              "{reorient: {to: LPS}}, {resample: {size: [131, 97, 811]}}",
                              "{window: {center: -300, width: 1400}}, write_nifti", threads[i]);
}

static void cubic_gives_the_same_file(void **state) {
    assert_deferred_alike(
        WITH_LABELS,
        "{rescale: {scale: 0.01}}, {resample: {size: [66, 70, 900], interpolation: cubic}}",
        "{rescale: {scale: -3}}, {clip: {min: -20}}, write_nrrd", "1");
    assert_deferred_alike(
        "image.nii", "{resample: {size: [203, 33, 1001], interpolation: cubic, clamp: true}}",
        "{normalize: {method: zscore, mean: 3, std: 7}}, {write_nifti: {path: a.nii}}", "2");
}

/* Its matches reach back across the edges of slabs. */
static void small_compression_gives_the_same_file(void **state) {
    assert_deferred_alike("image.nii", "{resample: {size: [61, 23, 3001]}}",
                          "{clip: {min: 900}}, {write_nifti: {compression: small}}", "1");
}

static void a_slice_may_be_larger_than_a_slab(void **state) {
    assert_deferred_alike("image.nii", "{resample: {size: [1100, 1001, 13]}}", "write_npy", "1");
}

/* Even sizes have two slices in the middle, and the orientation decides between them. */
static void pictures_show_the_same_slices_and_labels(void **state) {
    assert_deferred_alike(WITH_LABELS, "{reorient: {to: IRP}}, {resample: {size: [150, 160, 170]}}",
                          "{write_nifti: {volume: labels}}, write_npy", "1");
}

static void channels_are_deferred_whether_written_or_not(void **state) {
    const char *resample = "{resample: {size: [150, 161, 170]}}";
    assert_deferred_alike(WITH_CHANNEL, resample, "{write_npy: {channel: all}}", "1");
    assert_deferred_alike(WITH_CHANNEL, resample, "{write_npy: {channel: pet}}", "1");
}

static void what_needs_the_range_or_a_second_pass_is_made_whole(void **state) {
    static const char *const rests[] = {"{write_nifti: {type: uint8, path: a.nii}}",
                                        "{normalize: {method: minmax}}, write_npy",
                                        "write_npy, {write_nifti: {path: a.nii}}"};
    for (size_t i = 0; i < CT_COUNT(rests); i++)
        assert_true(compare("image.nii", "{resample: {size: [150, 161, 270]}}", rests[i], "2") <
                    0.01);
}

static void only_a_real_overflow_fails(void **state) {
    const char *resample = "{resample: {size: [150, 161, 170]}}";
    compare("image.nii", resample, "{rescale: {scale: 1e35}}, write_npy", "1");
    compare("image.nii", test_format("{rescale: {scale: 1e34}}, %s", resample), "write_npy", "1");
    const char *project = new_project();
    batch_config(project, "image.nii",
                 test_format("[%s, {rescale: {scale: 1e36}}, write_npy]", resample));
    assert_contains(batch_run(project, 0, 0, 1, "--threads", "1").err,
                    "rescale: the result holds NaN or infinity");
}

static void assert_flips(ct_exec *exec, ctpipe_type type, const int64_t size[3], int flips) {
    ctpipe_volume before = test_volume(type, size[0], size[1], size[2]);
    ctpipe_volume after = test_volume(type, size[0], size[1], size[2]);
    size_t width = ct_type_size(type), bytes = ct_volume_bytes(&before.grid, type);
    uint8_t *old = before.voxels, *flipped = after.voxels;
    uint64_t seed = 1;
    for (size_t i = 0; i < bytes; i++)
        old[i] = flipped[i] = (uint8_t)test_random(&seed);
    ct_axes axes = {.from = {0, 1, 2}, .flip = {flips & 1, flips >> 1 & 1, flips >> 2}};
    assert_ok(ct_flip_in_place(exec, &after, &axes), exec->error);
    for (int64_t i = 0; i < ct_voxel_count(&before.grid); i++) {
        int64_t from = 0;
        for (int64_t axis = 0, stride = 1; axis < 3; stride *= size[axis++]) {
            int64_t index = i / stride % size[axis];
            from += stride * (axes.flip[axis] ? size[axis] - 1 - index : index);
        }
        assert_memory_equal(flipped + i * width, old + from * width, width);
    }
}

static void flips_in_place_mirror_every_voxel(void **state) {
    static const ctpipe_type types[] = {CTPIPE_UINT8, CTPIPE_INT16, CTPIPE_RGB24, CTPIPE_FLOAT32};
    static const int64_t sizes[][3] = {{1, 1, 1}, {67, 3, 5}, {130, 4, 2}, {2, 151, 130}};
    ct_exec *exec = test_exec_new("cpu", 3, ct_simd_best());
    for (size_t type = 0; type < CT_COUNT(types); type++)
        for (size_t size = 0; size < CT_COUNT(sizes); size++)
            for (int flips = 0; flips < 8; flips++)
                assert_flips(exec, types[type], sizes[size], flips);
    test_exec_free(exec);
}

int main(void) {
    test_folders_in_memory();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linear_gives_the_same_file_on_any_threads),
        cmocka_unit_test(cubic_gives_the_same_file),
        cmocka_unit_test(small_compression_gives_the_same_file),
        cmocka_unit_test(a_slice_may_be_larger_than_a_slab),
        cmocka_unit_test(pictures_show_the_same_slices_and_labels),
        cmocka_unit_test(channels_are_deferred_whether_written_or_not),
        cmocka_unit_test(what_needs_the_range_or_a_second_pass_is_made_whole),
        cmocka_unit_test(only_a_real_overflow_fails),
        cmocka_unit_test(flips_in_place_mirror_every_voxel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
