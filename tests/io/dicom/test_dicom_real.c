/* A real series with gantry tilt, held against its own tags. Its files are explicit little-endian,
 * so a plain search finds them. */
#include "tests/support/support.h"

#include <stdlib.h>

#define SIDE 512
#define SLICES 8

typedef struct slice {
    double position[3], orientation[6], pixel_spacing[2], slope, intercept;
    const unsigned char *pixels;
} slice;

static void find_numbers(const char *bytes, size_t size, const char *tag, double *numbers,
                         int count) {
    char *at = memmem(bytes, size, tag, 6);
    assert_non_null(at);
    char *text = memcpy(test_memory(256), at + 8, (unsigned char)at[6]);
    for (int i = 0; i < count; i++, text++)
        numbers[i] = strtod(text, &text);
}

static slice read_slice(const char *path) {
    size_t size = 0;
    const char *bytes = test_read(path, &size);
    slice tags = {.pixels = (const unsigned char *)bytes + size - 2 * SIDE * SIDE};
    assert_memory_equal(tags.pixels - 12, "\xe0\x7f\x10\x00OW", 6);
    find_numbers(bytes, size, "\x20\x00\x32\x00\x44S", tags.position, 3);
    find_numbers(bytes, size, "\x20\x00\x37\x00\x44S", tags.orientation, 6);
    find_numbers(bytes, size, "\x28\x00\x30\x00\x44S", tags.pixel_spacing, 2);
    find_numbers(bytes, size, "\x28\x00\x52\x10\x44S", &tags.intercept, 1);
    find_numbers(bytes, size, "\x28\x00\x53\x10\x44S", &tags.slope, 1);
    return tags;
}

static double distance_from_tags(const ctpipe_grid *grid, const slice *tags, int x, int y, int z) {
    double world[3], squared = 0;
    ct_grid_world(grid, (double[]){x, y, z}, world);
    for (int i = 0; i < 3; i++) {
        double lps = tags->position[i] + x * tags->pixel_spacing[1] * tags->orientation[i] +
                     y * tags->pixel_spacing[0] * tags->orientation[3 + i];
        double gap = world[i] - (i < 2 ? -lps : lps);
        squared += gap * gap;
    }
    return sqrt(squared);
}

static void every_voxel_has_its_value_and_place(void **state) {
    const char *series = *state, *folder = test_folder();
    test_write_text(test_format("%s/config.yaml", folder),
                    "output: .\nstages: [{write_nifti: {path: sheared.nii}}, untilt,"
                    " {write_nifti: {path: upright.nii}}]\n");
    test_process run = test_ctpipe(folder, "run", "config.yaml", series);
    assert_int_equal(run.status, 0);
    assert_true(test_exists(test_format("%s/records/tilted_phantom.json", folder)));
    ctpipe_volume volume = test_load(test_format("%s/sheared.nii", folder));
    assert_memory_equal(volume.grid.size, ((int64_t[]){SIDE, SIDE, SLICES}), 3 * sizeof(int64_t));
    for (int z = 0; z < SLICES; z++) {
        slice tags = read_slice(test_format("%s/I%d", series, 230 + 10 * z));
        for (int i = 0; i < SIDE * SIDE; i++) {
            double stored = tags.pixels[2 * i] | tags.pixels[2 * i + 1] << 8;
            if (ct_load_double(volume.voxels, volume.type, z * SIDE * SIDE + i) !=
                    stored * tags.slope + tags.intercept ||
                !(distance_from_tags(&volume.grid, &tags, i % SIDE, i / SIDE, z) <= 0.01))
                fail_msg("voxel %d, %d, %d is wrong or misplaced", i % SIDE, i / SIDE, z);
        }
    }
    ctpipe_volume upright = test_load(test_format("%s/upright.nii", folder));
    assert_true(ct_grid_shear(&volume.grid) > 0.1);
    assert_true(ct_grid_shear(&upright.grid) < 1e-6);
}

int main(void) {
    if (!CT_HAVE_DICOM)
        return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(every_voxel_has_its_value_and_place,
                                  (void *)test_data("dicom/tilted_phantom")),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
