/* NIfTI and .npy files built byte by byte from their standards, and packed by zlib: writers that
 * share nothing with the readers under test. */
#ifndef CT_TESTS_SUPPORT_SCAN_FILES_H
#define CT_TESTS_SUPPORT_SCAN_FILES_H

#include "tests/support/support.h"

typedef struct test_bytes {
    uint8_t *data;
    size_t size;
} test_bytes;

/* These all give new bytes, which live until the program ends. */

/* Zeros if `data` is NULL. */
test_bytes test_bytes_of(const void *data, size_t size);
test_bytes test_text_bytes(const char *text);
test_bytes test_join(test_bytes first, test_bytes second);
test_bytes test_gzip_bytes(test_bytes plain);
test_bytes test_zlib_bytes(test_bytes plain);
/* `dtype` is NumPy's: "u1", "i2", "f8" and so on. */
test_bytes test_encode(const double *values, size_t count, const char *dtype, bool big_endian);
const char *test_write_bytes(const char *folder, const char *name, test_bytes bytes);

typedef struct test_nifti {
    int version;
    bool big_endian, pair;
    int64_t dim[8];
    int datatype;
    double pixdim[8], slope, intercept, vox_offset;
    int units, qform_code, sform_code;
    double quaternion[3], qoffset[3], sform[3][4];
    const char *descrip;
    test_bytes between; /* after the extension flag, which is set if there are any */
} test_nifti;

/* NIfTI-1, int16, 5x4x3 at 0.5 x 0.75 x 2 mm, RAS from (-10, 20, 30), by the sform alone. */
test_nifti test_nifti_default(void);
/* A vox_offset of -1 stands for the end of these bytes, or for 0 in a pair. */
test_bytes test_nifti_header(const test_nifti *nifti);
/* The header and as many of `values` as its dimensions ask for. */
test_bytes test_nifti_file(const test_nifti *nifti, const double *values);
/* The three strings are Python literals. */
test_bytes test_npy_file(const char *dtype, const char *fortran_order, const char *shape,
                         test_bytes voxels);
/* 0, 1, 2, ... times `step`, from `first`. */
double *test_ramp(size_t count, double first, double step);

#endif
