/* The first byte picks the settings, and whether the rest is one file or both files of a pair. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/scan_files.h"

enum { AS_PAIR = 128 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    if (data[0] & AS_PAIR)
        fuzz_file("scan.img", data + 1, size - 1);
    fuzz_read_scan(fuzz_file(data[0] & AS_PAIR ? "scan.hdr" : "scan.nii", data + 1, size - 1),
                   data[0]);
    return 0;
}

static void seed(uint8_t choice, test_bytes file) {
    test_bytes input = test_join(test_bytes_of(&choice, 1), file);
    fuzz_seed(input.data, input.size);
}

void fuzz_make_seeds(void) {
    static const int DATATYPES[] = {2, 4, 8, 16, 64, 128, 256, 512, 768, 1024, 1280, 2304};
    const double *values = test_ramp(8000, 0, 23);
    for (size_t i = 0; i < CT_COUNT(DATATYPES); i++) {
        test_nifti nifti = test_nifti_default();
        nifti.datatype = DATATYPES[i];
        nifti.version = 1 + i % 2;
        nifti.big_endian = i % 3 == 0;
        nifti.qform_code = i % 4 > 0;
        nifti.sform_code = i % 4 > 1;
        nifti.intercept = i % 5 == 1 ? -1024 : 0;
        nifti.slope = i % 5 == 2 ? 0.5 : 1;
        nifti.dim[0] = 4;
        nifti.dim[1] = i == 1 || i == 7 ? 100 : 5;
        nifti.dim[4] = 1 + i % 2;
        if (i % 4 == 0)
            nifti.between = test_encode((double[]){16, 6, 1, 2}, 4, "i4", nifti.big_endian);
        test_bytes file = test_nifti_file(&nifti, values);
        test_bytes rest = test_bytes_of(file.data + 400, file.size - 400);
        seed((uint8_t)(1 + 4 * i), file);
        seed(1, test_join(test_gzip_bytes(test_bytes_of(file.data, 400)), test_gzip_bytes(rest)));
        nifti.pair = true;
        seed(AS_PAIR + 1, test_nifti_file(&nifti, values));
    }
}
