/* Small DICOM files, written byte by byte so that they owe nothing to GDCM. */
#ifndef CT_TESTS_SUPPORT_DICOM_FILES_H
#define CT_TESTS_SUPPORT_DICOM_FILES_H

#include "tests/support/support.h"

#define TEST_DICOM_COLUMNS 22
#define TEST_DICOM_ROWS 17
#define TEST_DICOM_SECONDARY_CAPTURE "1.2.840.10008.5.1.4.1.1.7"

typedef enum test_dicom_syntax {
    TEST_DICOM_EXPLICIT,
    TEST_DICOM_IMPLICIT,
    TEST_DICOM_BIG_ENDIAN
} test_dicom_syntax;

/* Text is written as it stands, and a tag whose text is NULL is left out. */
typedef struct test_dicom {
    test_dicom_syntax syntax;
    bool is_bare; /* no preamble and no file meta group */
    const char *sop_class, *image_type, *modality, *description, *uid, *number;
    const char *position, *orientation, *pixel_spacing, *slope, *intercept, *photometric, *lossy;
    int columns, rows; /* 0 rows: no image */
    int bits_allocated, bits_stored, high_bit;
    bool is_signed, fills_unused_bits;
    int padding_tags, padding[2]; /* how many of PixelPaddingValue and its range limit, and those */
    const int32_t *pixels; /* stored values for every frame, or NULL for test_dicom_value's */
    int z;                 /* which slice of test_dicom_value's it holds */
    /* An enhanced file has `frames` slices from z downwards, at test_dicom_slice's positions and
     * with an intercept of -1000 - z each. The last `unplaced_frames` have no position. */
    int frames, unplaced_frames;
} test_dicom;

/* Slice z of a plain axial CT: 0.5 mm between rows, 0.75 mm between columns, at the LPS position
 * (-10, 20, 100 + 2.5 z); 12 of 16 bits, with an intercept of -1024. */
test_dicom test_dicom_slice(int z);
/* The stored value of a pixel, which uses all the file's stored bits. */
int64_t test_dicom_value(const test_dicom *file, int x, int y, int z);
/* Returns `path`. */
const char *test_dicom_write(const char *path, const test_dicom *file);
/* Slices 0 to count - 1 like `model`, as the files <folder>/<prefix><z>. */
void test_dicom_write_series(const char *folder, const char *prefix, test_dicom model, int count);

#endif
