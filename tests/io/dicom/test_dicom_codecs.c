/* ctpipe's decoders for compressed slices, against GDCM's. */
#include "io/formats/dicom/stack.h"
#include "io/formats/dicom/worker.h"
#include "tests/support/dicom_files.h"

static const struct codec {
    const char *syntax, *real_file;
} codecs[] = {
    {"1.2.840.10008.1.2.4.70", "dicom/syntaxes/jpeg_lossless.dcm"},
    {"1.2.840.10008.1.2.4.80", "dicom/syntaxes/jpeg_ls.dcm"},
};

static const uint16_t *decoded_by(ct_dicom_program program, ct_exec *exec, const char *path,
                                  const ct_dicom_storage *storage, size_t size) {
    ct_dicom_worker worker = {.program = program};
    ct_arena arena = {0};
    ct_dicom_coding coding = {
        .pixel_offset = storage->pixel_offset, storage->flags, storage->layout};
    ct_dicom_call call = {CT_DICOM_ASK_PIXELS, path, &coding, sizeof coding,
                          .pixel_bytes = (int64_t)size};
    uint16_t *pixels = test_memory(size);
    assert_ok(ct_dicom_make_call(exec, &worker, &arena, &call), exec->error);
    assert_ok(ct_dicom_take_pixels(&worker, pixels, size, exec->error), exec->error);
    ct_dicom_stop(&worker, 1);
    ct_arena_free(&arena);
    return pixels;
}

static void assert_decoded_alike(const char *path) {
    ct_exec *exec = test_exec_new("cpu", 1, 0);
    ct_arena arena = {0};
    ct_dicom_header header = {.path = path};
    assert_ok(ct_dicom_read_headers(exec, &arena, &(ct_dicom_query){0}, &header, 1), exec->error);
    const ct_dicom_storage *storage = &header.storage;
    assert_true(storage->flags & (CT_DICOM_IS_LOSSLESS_JPEG | CT_DICOM_IS_JPEG_LS));
    size_t size = (size_t)(ct_dicom_frame_bytes(&storage->layout) * storage->frame_count);
    const uint16_t *ours = decoded_by(CT_DICOM_JPEG_HELPER, exec, path, storage, size);
    const uint16_t *theirs = decoded_by(CT_DICOM_GDCM_HELPER, exec, path, storage, size);
    unsigned stored = (1U << storage->layout.bits_stored) - 1;
    for (size_t i = 0; i < size / sizeof *ours; i++)
        assert_int_equal(ours[i] & stored, theirs[i] & stored);
    ct_arena_free(&arena);
    test_exec_free(exec);
}

/* Bands of runs of any length, of faint and strong noise, and of jumps across the whole range. */
static void draw_every_texture(test_dicom *file) {
    enum { COLUMNS = 301, ROWS = 140 };
    int32_t *pixels = test_memory(sizeof *pixels * COLUMNS * ROWS), range = 1 << file->bits_stored;
    uint64_t seed = (uint64_t)range;
    for (int i = 0, level = 0; i < COLUMNS * ROWS; i++) {
        int band = i / COLUMNS / 10;
        if (test_random(&seed) % (band < 4 ? 2000 >> 3 * band : 500) == 0)
            level = (int)(test_random(&seed) % (unsigned)range);
        int noise = band < 4 ? 0 : (int)(test_random(&seed) % (2U << (band - 4) * (band - 4) / 6));
        pixels[i] = (level + noise) % range - (file->is_signed ? range / 2 : 0);
    }
    file->columns = COLUMNS;
    file->rows = ROWS;
    file->pixels = pixels;
}

static void every_depth_and_sign_is_decoded_as_gdcm_does(void **state) {
    static const int depths[] = {10, 12, 16};
    const char *folder = test_folder();
    for (size_t i = 0; i < CT_COUNT(codecs); i++)
        for (size_t k = 0; k < 2 * CT_COUNT(depths); k++) {
            test_dicom file = test_dicom_slice(3);
            file.bits_stored = depths[k / 2];
            file.high_bit = file.bits_stored - 1;
            file.is_signed = k % 2;
            if (k == 2) {
                file.sop_class = "1.2.840.10008.5.1.4.1.1.2.1";
                file.frames = 3;
            } else {
                draw_every_texture(&file);
            }
            const char *path = test_dicom_write(test_format("%s/%zu_%zu", folder, i, k), &file);
            const char *compress[] = {TEST_COMPRESS, codecs[i].syntax, path, NULL};
            assert_int_equal(test_spawn(folder, compress).status, 0);
            assert_decoded_alike(path);
        }
}

static void real_slices_are_decoded_as_gdcm_does(void **state) {
    for (size_t i = 0; i < CT_COUNT(codecs); i++)
        assert_decoded_alike(test_data(codecs[i].real_file));
}

int main(void) {
    if (!CT_HAVE_DICOM)
        return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_depth_and_sign_is_decoded_as_gdcm_does),
        cmocka_unit_test(real_slices_are_decoded_as_gdcm_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
