/* <ctpipe/arrays.h> as a C program uses it: who owns what, and for how long. tests/python goes
 * through all the types and strides. */
#include "tests/support/support.h"

#include <ctpipe/arrays.h>
#include <dlpack/dlpack.h>
#include <string.h>

enum { NX = 5, NY = 4, NZ = 3, COUNT = NX * NY * NZ };

static const ctpipe_grid left_handed = {.affine = {{-2, 0, 0, 8}, {0, 1, 0, 0}, {0, 0, 3, 0}},
                                        .space_code = 1};
static ctpipe_error error;
static ctpipe_context *context;
static int device, deletions;

static int begin(void **state) {
    deletions = 0;
    return ctpipe_context_new(&context, &error) ||
           ctpipe_context_set(context, "device", test_device(), &error);
}

static int end(void **state) {
    ctpipe_context_free(context);
    return 0;
}

static void count_deletion(DLManagedTensor *tensor) {
    deletions++;
}

/* A host tensor of shape (NZ, NY, NX). */
static DLManagedTensor *tensor_of(void *values, uint8_t code, uint8_t bits) {
    static int64_t shape[] = {NZ, NY, NX};
    DLManagedTensor *tensor = test_memory(sizeof *tensor);
    *tensor = (DLManagedTensor){{values, {kDLCPU, 0}, 3, {code, bits, 1}, shape, NULL, 0},
                                .deleter = count_deletion};
    return tensor;
}

/* -1000, -980, ... */
static int16_t *ramp(void) {
    int16_t *values = test_memory(COUNT * sizeof *values);
    for (int i = 0; i < COUNT; i++)
        values[i] = (int16_t)(20 * i - 1000);
    return values;
}

static ctpipe_array *imported(DLManagedTensor *tensor) {
    ctpipe_array *array;
    assert_ok(ctpipe_array_import(context, tensor, CTPIPE_ORDER_ZYX, &left_handed, &array, &error),
              &error);
    return array;
}

static void assert_voxels(const ctpipe_array *array, const int16_t *expected) {
    ctpipe_array *copy;
    assert_ok(ctpipe_array_copy(context, array, CTPIPE_HOST, &copy, &error), &error);
    assert_int_equal(copy->volume.type, CTPIPE_INT16);
    assert_memory_equal(copy->volume.voxels, expected, COUNT * sizeof *expected);
    ctpipe_array_free(copy);
}

static void a_shared_tensor_is_deleted_with_its_last_user(void **state) {
    int16_t *values = ramp();
    ctpipe_array *array = imported(tensor_of(values, kDLInt, 16));
    assert_true(array->is_borrowed && array->volume.grid.spacing[2] == 3);
    DLManagedTensor *turned;
    assert_ok(ctpipe_array_export(array, CTPIPE_ORDER_XYZ, &turned, &error), &error);
    ctpipe_array_free(array);
    assert_int_equal(deletions, 0);
    assert_ptr_equal(turned->dl_tensor.data, values);
    assert_memory_equal(turned->dl_tensor.shape, ((int64_t[]){NX, NY, NZ}), sizeof(int64_t[3]));
    assert_memory_equal(turned->dl_tensor.strides, ((int64_t[]){1, NX, (int64_t)NX * NY}),
                        sizeof(int64_t[3]));
    turned->deleter(turned);
    assert_int_equal(deletions, 1);
}

static void a_converted_or_refused_tensor_is_deleted_at_once(void **state) {
    double backwards[COUNT];
    for (int i = 0; i < COUNT; i++)
        backwards[COUNT - 1 - i] = 20 * i - 1000;
    DLManagedTensor *tensor = tensor_of(backwards, kDLFloat, 64);
    tensor->dl_tensor.strides = (int64_t[]){(int64_t)-NX * NY, -NX, -1};
    tensor->dl_tensor.byte_offset = sizeof backwards - sizeof *backwards;
    ctpipe_array *array = imported(tensor);
    assert_int_equal(deletions, 1);
    assert_voxels(array, ramp());
    ctpipe_array_free(array);

    assert_int_equal(ctpipe_array_import(context, tensor_of(backwards, kDLComplex, 64),
                                         CTPIPE_ORDER_ZYX, &left_handed, &array, &error),
                     CTPIPE_ERROR_USAGE);
    assert_null(array);
    assert_int_equal(deletions, 2);
}

static void a_case_of_a_file_and_an_array_outlives_its_context_and_goes_back(void **state) {
    const char *path = test_format("%s/scan.nii.gz", test_folder());
    ctpipe_array *saved = imported(tensor_of(ramp(), kDLInt, 16)), *pet;
    assert_ok(ctpipe_array_save(context, saved, path, &error), &error);
    ctpipe_array_free(saved);
    assert_ok(ctpipe_array_load(context, path, device, &pet, &error), &error);

    ctpipe_pipeline *pipeline;
    ctpipe_result *result;
    ctpipe_source sources[] = {{sizeof *sources, "image", .path = path},
                               {sizeof *sources, "pet", .array = pet}};
    assert_ok(ctpipe_pipeline_parse(context, "stages: [reorient, max]", &pipeline, &error), &error);
    assert_ok(ctpipe_pipeline_process(pipeline, sources, 2, &result, &error), &error);
    ctpipe_array_free(pet);
    ctpipe_pipeline_free(pipeline);
    assert_int_equal(end(state) || begin(state), 0);

    const ctpipe_step *last = ctpipe_result_step(result, 1);
    assert_null(ctpipe_result_step(result, 2));
    assert_int_equal(last->recorded_count, 1);
    assert_string_equal(last->recorded->name, "max");
    assert_true(last->recorded->value == 20 * (COUNT - 1) - 1000);
    assert_string_equal(ctpipe_result_name(result, 1), "pet");
    assert_null(ctpipe_result_name(result, 2));

    ctpipe_grid grids[] = {*ctpipe_result_scan_grid(result), last->grid};
    ctpipe_array *kept = ctpipe_array_retain(ctpipe_result_array(result, "pet")), *restored;
    ctpipe_result_free(result);
    int16_t *values = ramp(), flipped[COUNT];
    for (int i = 0; i < COUNT; i++)
        flipped[i] = values[i / NX * NX + NX - 1 - i % NX];
    assert_int_equal(kept->device, device);
    assert_voxels(kept, flipped);

    DLManagedTensor *tensor;
    assert_ok(ctpipe_array_export(kept, CTPIPE_ORDER_ZYX, &tensor, &error), &error);
    ctpipe_array_free(kept);
    assert_ok(
        ctpipe_array_restore(context, tensor, CTPIPE_ORDER_ZYX, grids, 2, NULL, &restored, &error),
        &error);
    assert_int_equal(restored->device, device);
    assert_voxels(restored, values);
    ctpipe_array_free(restored);
}

static void a_case_that_fails_half_way_leaves_nothing_behind(void **state) {
    float halves[COUNT] = {[7] = 0.5f};
    ctpipe_array *image = imported(tensor_of(ramp(), kDLInt, 16));
    ctpipe_array *labels = imported(tensor_of(halves, kDLFloat, 32));
    ctpipe_source sources[] = {{sizeof *sources, "image", .array = image},
                               {sizeof *sources, "labels", .array = labels}};
    ctpipe_pipeline *pipeline;
    ctpipe_result *result;
    assert_ok(ctpipe_pipeline_parse(context, "stages: [max]", &pipeline, &error), &error);
    assert_int_equal(ctpipe_pipeline_process(pipeline, sources, 2, &result, &error),
                     CTPIPE_ERROR_INPUT);
    assert_contains(error.message, "labels: voxel (2, 1, 0) is 0.5");
    assert_null(result);
    ctpipe_pipeline_free(pipeline);
    ctpipe_array_free(image);
    ctpipe_array_free(labels);
    assert_int_equal(deletions, 2);
}

static void a_struct_without_its_size_is_refused_until_it_has_one(void **state) {
    ctpipe_array *array = imported(tensor_of(ramp(), kDLInt, 16)), *restored;
    ctpipe_source source = {0, "image", .array = array};
    ctpipe_pipeline *pipeline;
    ctpipe_result *result;
    assert_ok(ctpipe_pipeline_parse(context, "stages: [max]", &pipeline, &error), &error);
    assert_int_equal(ctpipe_pipeline_process(pipeline, &source, 1, &result, &error),
                     CTPIPE_ERROR_USAGE);
    assert_contains(error.message, "set struct_size to sizeof(ctpipe_source)");
    source.struct_size = sizeof source;
    assert_ok(ctpipe_pipeline_process(pipeline, &source, 1, &result, &error), &error);

    ctpipe_grid grids[] = {array->volume.grid, array->volume.grid};
    ctpipe_restore_options options = {0};
    assert_int_equal(ctpipe_array_restore(context, tensor_of(ramp(), kDLInt, 16), CTPIPE_ORDER_ZYX,
                                          grids, 2, &options, &restored, &error),
                     CTPIPE_ERROR_USAGE);
    assert_contains(error.message, "struct_size to sizeof(ctpipe_restore_options)");
    options.struct_size = sizeof options;
    assert_ok(ctpipe_array_restore(context, tensor_of(ramp(), kDLInt, 16), CTPIPE_ORDER_ZYX, grids,
                                   2, &options, &restored, &error),
              &error);
    assert_voxels(restored, ramp());
    ctpipe_array_free(restored);
    ctpipe_result_free(result);
    ctpipe_pipeline_free(pipeline);
    ctpipe_array_free(array);
}

static void the_cpu_takes_an_array_once_it_is_on_the_host(void **state) {
    ctpipe_array *array = imported(tensor_of(ramp(), kDLInt, 16)), *there, *back;
    assert_ok(ctpipe_array_copy(context, array, device, &there, &error), &error);
    assert_ok(ctpipe_context_set(context, "device", "cpu", &error), &error);
    ctpipe_source source = {sizeof source, "image", .array = there};
    ctpipe_pipeline *pipeline;
    ctpipe_result *result;
    assert_ok(ctpipe_pipeline_parse(context, "stages: [max]", &pipeline, &error), &error);
    if (device != CTPIPE_HOST) {
        assert_int_equal(ctpipe_pipeline_process(pipeline, &source, 1, &result, &error),
                         CTPIPE_ERROR_USAGE);
        assert_contains(error.message, "copy it to the host first");
    }
    assert_ok(ctpipe_array_copy(context, there, CTPIPE_HOST, &back, &error), &error);
    source.array = back;
    assert_ok(ctpipe_pipeline_process(pipeline, &source, 1, &result, &error), &error);
    assert_voxels(ctpipe_result_array(result, "image"), ramp());
    ctpipe_result_free(result);
    ctpipe_pipeline_free(pipeline);
    ctpipe_array_free(back);
    ctpipe_array_free(there);
    ctpipe_array_free(array);
}

int main(void) {
    test_devices();
    device = strcmp(test_device(), "cuda") == 0 ? 0 : CTPIPE_HOST;
#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        TEST(a_shared_tensor_is_deleted_with_its_last_user),
        TEST(a_converted_or_refused_tensor_is_deleted_at_once),
        TEST(a_case_of_a_file_and_an_array_outlives_its_context_and_goes_back),
        TEST(a_case_that_fails_half_way_leaves_nothing_behind),
        TEST(a_struct_without_its_size_is_refused_until_it_has_one),
        TEST(the_cpu_takes_an_array_once_it_is_on_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
