/* The numbers that the programs under examples/ give. */
#include "pipeline/api/context.h"
#include "tests/support/support.h"

#include <string.h>

static size_t voxel_count(const ctpipe_volume *volume) {
    return (size_t)(volume->grid.size[0] * volume->grid.size[1] * volume->grid.size[2]);
}

static const float *sharpen(const char *device, const char *stages, const ctpipe_volume *image) {
    ctpipe_error error;
    ctpipe_context *context;
    ctpipe_pipeline *pipeline;
    ctpipe_result *result;
    assert_ok(ctpipe_context_new(&context, &error), &error);
    assert_ok(ctpipe_context_set(context, "device", device, &error), &error);
    assert_ok(ctpipe_context_load_plugin(context, TEST_UNSHARP, &error), &error);
    assert_int_equal(ct_registry_find(&context->registry, "unsharp")->stage->run_cuda != NULL,
                     CT_HAVE_CUDA);
    assert_ok(
        ctpipe_pipeline_parse(context, test_format("stages: [%s]", stages), &pipeline, &error),
        &error);
    assert_ok(ctpipe_pipeline_apply(pipeline, image, NULL, &result, &error), &error);
    const ctpipe_volume *out = ctpipe_result_volume(result, CTPIPE_IMAGE);
    assert_int_equal(out->type, CTPIPE_FLOAT32);
    size_t bytes = voxel_count(image) * sizeof(float);
    const float *copy = memcpy(test_memory(bytes), out->voxels, bytes);
    ctpipe_result_free(result);
    ctpipe_pipeline_free(pipeline);
    ctpipe_context_free(context);
    return copy;
}

static ctpipe_volume noise(int64_t nx, int64_t ny, int64_t nz) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, nx, ny, nz);
    uint64_t seed = 7;
    for (size_t i = 0; i < voxel_count(&image); i++)
        ((int16_t *)image.voxels)[i] = (int16_t)(test_random(&seed) % 256);
    return image;
}

/* One axis after another, in double: not the way the plugin goes. */
static const double *blurred(const ctpipe_volume *image) {
    size_t count = voxel_count(image), stride = 1;
    double *in = test_memory(count * sizeof *in);
    for (size_t i = 0; i < count; i++)
        in[i] = ((const int16_t *)image->voxels)[i];
    for (int axis = 0; axis < 3; axis++) {
        size_t length = (size_t)image->grid.size[axis];
        double *out = test_memory(count * sizeof *out);
        for (size_t i = 0; i < count;)
            for (size_t at = 0; at < length; at++)
                for (size_t end = i + stride; i < end; i++)
                    out[i] = (in[at ? i - stride : i] + 2 * in[i] +
                              in[at + 1 < length ? i + stride : i]) /
                             4;
        in = out;
        stride *= length;
    }
    return in;
}

/* With small whole numbers and an amount of 1.5, float32 makes no rounding error. */
static void unsharp_follows_its_formula_for_every_type(void **state) {
    static const char *const types[] = {"uint8", "int16", "uint16", "int32", "float32"};
    static const int64_t sizes[][3] = {
        {1, 1, 1}, {7, 9, 5}, {33, 2, 17}, {1, 1, 270000}, {19, 1, 3}};
    for (size_t row = 0; row < CT_COUNT(types); row++) {
        ctpipe_volume image = noise(sizes[row][0], sizes[row][1], sizes[row][2]);
        const double *blur = blurred(&image);
        const float *out =
            sharpen(test_device(),
                    test_format("cast: {type: %s}, unsharp: {amount: 1.5}", types[row]), &image);
        for (size_t i = 0; i < voxel_count(&image); i++) {
            double value = ((const int16_t *)image.voxels)[i];
            assert_true(out[i] == value + 1.5 * (value - blur[i]));
        }
    }
}

static void unsharp_rounds_as_on_the_cpu(void **state) {
    const char *stages =
        "rescale: {scale: 0.37, offset: -11.3}, unsharp: {amount: 0.7}, rescale: {scale: 3.1}";
    ctpipe_volume image = noise(67, 45, 23);
    assert_memory_equal(sharpen(test_device(), stages, &image), sharpen("cpu", stages, &image),
                        voxel_count(&image) * sizeof(float));
}

static void embed_reads_back_voxels_and_results(void **state) {
    test_process process =
        test_spawn(test_folder(), (const char *[]){TEST_EMBED, test_device(), NULL});
    assert_string_equal(process.err, "");
    assert_int_equal(process.status, 0);
    assert_string_equal(process.out, "max of the scan: 900 HU\n"
                                     "median of the crop: 140 HU\n"
                                     "size: 20 x 10 x 20\n"
                                     "first voxel: 0.75 at (5, 2.5, 0) mm\n");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unsharp_follows_its_formula_for_every_type),
        cmocka_unit_test(embed_reads_back_voxels_and_results),
    };
    const struct CMUnitTest on_a_gpu[] = {cmocka_unit_test(unsharp_rounds_as_on_the_cpu)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    if (strcmp(test_device(), "cuda") == 0)
        failed |= cmocka_run_group_tests(on_a_gpu, NULL, NULL);
    return failed;
}
