/* The same pixels on every back end, thread count and vector width, inside guard bands. */
#include "kernels/render/render.h"
#include "tests/support/support.h"

static ctpipe_volume random_volume(ctpipe_type type, const ctpipe_grid *grid) {
    ctpipe_volume volume = test_volume(type, grid->size[0], grid->size[1], grid->size[2]);
    volume.grid = *grid;
    uint64_t seed = type;
    for (size_t i = 0; i < ct_volume_bytes(grid, type); i++)
        ((uint8_t *)volume.voxels)[i] = (uint8_t)test_random(&seed);
    for (int64_t i = 0; i < ct_voxel_count(grid) && type == CTPIPE_FLOAT32; i++)
        ((float *)volume.voxels)[i] = (float)test_uniform(&seed, -1500, 1500);
    return volume;
}

static ct_view view_on(ct_exec *exec, const ctpipe_volume *volume) {
    ct_view view = ct_view_of(volume);
    view.stored.voxels =
        (void *)ct_table(exec, volume->voxels, ct_volume_bytes(&volume->grid, volume->type));
    assert_non_null(view.stored.voxels);
    return view;
}

/* Every slice of the plane; valid until the exec's scratch is released. */
static const uint8_t *paint(ct_exec *exec, const ctpipe_volume *volume, const ctpipe_volume *labels,
                            ct_style style, ct_plane plane, size_t *size) {
    ct_view view = view_on(exec, volume), overlay = view_on(exec, labels ? labels : volume);
    ct_scene scene = {&view, labels ? &overlay : NULL, style};
    ct_slicing slicing = ct_slicing_of(&volume->grid, plane);
    int64_t count = slicing.count[CT_THROUGH], *slices = test_memory(count * sizeof *slices);
    for (int64_t i = 0; i < count; i++)
        slices[i] = count - 1 - i;
    *size = slicing.width * slicing.height * count * ct_style_channels(&style, labels != NULL) *
            style.bits / 8;
    uint8_t *pixels = ct_host_scratch(exec, *size);
    assert_non_null(pixels);
    assert_ok(ct_render(exec, &scene, &slicing, slices, count, pixels), exec->error);
    return pixels;
}

static void assert_same_everywhere(ct_exec *plain, ct_exec *other, const ctpipe_volume *volume,
                                   const ctpipe_volume *labels, ct_style style) {
    for (int plane = 0; plane < 3; plane++) {
        size_t size;
        const uint8_t *expected = paint(plain, volume, labels, style, (ct_plane)plane, &size);
        const uint8_t *found = paint(other, volume, labels, style, (ct_plane)plane, &size);
        assert_true(memcmp(found, expected, size) == 0);
        ct_scratch_release(plain, NULL);
        ct_scratch_release(other, NULL);
    }
}

static void compare_styles(ct_exec *plain, ct_exec *other, const ctpipe_grid *grid) {
    ctpipe_volume labels = random_volume(CTPIPE_INT16, grid);
    for (int64_t i = 0; i < ct_voxel_count(grid); i++)
        ((int16_t *)labels.voxels)[i] = (int16_t)(i / 1500 % 5 - 1);
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_RGBA32; type++) {
        ctpipe_volume volume = random_volume(type, grid);
        float span = type == CTPIPE_INT32 ? 4e9f : type == CTPIPE_FLOAT32 ? 2000 : 50000;
        ct_style style = {ct_type_is_colour(type) ? CT_PAINT_COLOUR : CT_PAINT_WINDOW,
                          {{10.3f, span}, {99, 170}, {span / 7, span / 3}},
                          1,
                          type % 2 ? 16 : 8};
        assert_same_everywhere(plain, other, &volume, NULL, style);
        style.bits = 24 - style.bits;
        style.window_count = type % 3 ? 3 : 1;
        assert_same_everywhere(plain, other, &volume, &labels, style);
    }
    ctpipe_volume raw = random_volume(CTPIPE_UINT16, grid);
    assert_same_everywhere(plain, other, &raw, NULL,
                           (ct_style){.paint = CT_PAINT_RAW, .window_count = 1, .bits = 16});
}

static void pixels_are_the_same_everywhere(void **state) {
    static const int64_t sizes[][3] = {{1, 1, 1}, {7, 9, 5}, {515, 33, 3}};
    static const double spacings[][3] = {{1, 1, 1}, {2.7, 1, 0.6}, {0.8, 0.8, 1.3}};
    ct_exec *plain = test_exec_new("cpu", 1, CT_SIMD_PLAIN);
    ct_simd widest = strcmp(test_device(), "cpu") == 0 ? ct_simd_best() : CT_SIMD_PLAIN;
    for (ct_simd simd = CT_SIMD_PLAIN; simd <= widest; simd++) {
        ct_exec *other = test_exec_new(test_device(), 3, simd);
        for (size_t i = 0; i < CT_COUNT(sizes); i++) {
            ctpipe_grid grid = ct_grid_make(sizes[i], spacings[i]);
            compare_styles(plain, other, &grid);
        }
        test_exec_free(other);
    }
    test_exec_free(plain);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {cmocka_unit_test(pixels_are_the_same_everywhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
