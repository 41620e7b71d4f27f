/* The first byte picks the settings and the rest is the header, with any voxels that follow. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/scan_files.h"

/* A header can name any file for its voxels, and fuzzing is to stay in its own folder. */
static bool may_leave_folder(const uint8_t *data, size_t size) {
    for (const uint8_t *end = data + size, *key = data;
         (key = memmem(key, (size_t)(end - key), "ElementDataFile", 15)); key++)
        for (const uint8_t *at = key; at < end && *at != '\n'; at++)
            if (*at == '/')
                return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0 || may_leave_folder(data, size))
        return 0;
    fuzz_file("scan.raw", data + size / 2, size - size / 2);
    fuzz_read_scan(fuzz_file("scan.mha", data + 1, size - 1), data[0]);
    return 0;
}

static void seed(const char *header, test_bytes voxels) {
    test_bytes input = test_join(test_text_bytes(test_format("\1%s", header)), voxels);
    fuzz_seed(input.data, input.size);
}

void fuzz_make_seeds(void) {
    test_bytes voxels = test_encode(test_ramp(48, -5, 1), 48, "i2", false);
    const char *grid = "ObjectType = Image\nNDims = 3\nBinaryData = True\n"
                       "TransformMatrix = 0 1 0 -1 0 0 0 0 1\nOffset = -1.5 2 3e1\n"
                       "ElementSpacing = 0.5 0.5 2\nDimSize = 4 3 2\n";
    seed(test_format("%sElementType = MET_SHORT\nElementDataFile = LOCAL\n", grid), voxels);
    seed(test_format("%sCompressedData = True\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n",
                     grid),
         test_zlib_bytes(voxels));
    seed(test_format("%sHeaderSize = -1\nElementByteOrderMSB = True\nElementType = MET_USHORT\n"
                     "ElementDataFile = scan.raw\n",
                     grid),
         voxels);
    seed("NDims: 2\r\nDimSize: 4 4\r\nElementSize: 1 2\r\nElementNumberOfChannels: 3\r\n"
         "DistanceUnits: mm\r\nElementType: MET_UCHAR\r\nElementDataFile: Local\r\n",
         voxels);
    seed("NDims = 4\nDimSize = 2 2 1 3\nPosition = 0 0 0 0\nElementType = MET_DOUBLE\n"
         "ElementToIntensityFunctionSlope = 1\nHeaderSize = 0\nElementDataFile = LOCAL\n",
         voxels);
}
