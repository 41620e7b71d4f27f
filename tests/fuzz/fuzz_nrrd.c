/* The first byte picks the settings and the rest is the header, with any voxels that follow. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/scan_files.h"

#include <strings.h>

/* A header can name any file for its voxels, and fuzzing is to stay in its own folder. */
static bool may_leave_folder(const uint8_t *data, size_t size) {
    bool names_file = false;
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n')
            names_file = false;
        names_file |= size - i >= 4 && strncasecmp((const char *)data + i, "file", 4) == 0;
        if (names_file && data[i] == '/')
            return true;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0 || may_leave_folder(data, size))
        return 0;
    fuzz_file("scan.raw", data + size / 2, size - size / 2);
    fuzz_read_scan(fuzz_file("scan.nrrd", data + 1, size - 1), data[0]);
    return 0;
}

static void seed(char settings, const char *header, test_bytes voxels) {
    test_bytes input =
        test_join(test_text_bytes(test_format("%cNRRD0004\n%s\n", settings, header)), voxels);
    fuzz_seed(input.data, input.size);
}

#define DIRECTIONS "(0.5,0,0) (0, 0.5, 0.1) (0,0,2)"
#define LAYERS                                                                                     \
    "type: uchar\ndimension: 4\nspace: RAS\nsizes: 2 4 4 3\nspace directions: none " DIRECTIONS    \
    "\nkinds: list domain domain domain\nencoding: raw\n"

void fuzz_make_seeds(void) {
    enum { FRAME = 1, SECOND_FRAME = 3, LABELS = 4 };
    test_bytes voxels = test_encode(test_ramp(48, -5, 1), 48, "i2", false);
    const char *grid = "# a comment\ndimension: 3\nspace: left-posterior-superior\nsizes: 4 3 2\n"
                       "space directions: " DIRECTIONS "\nspace origin: (-1.5,2,3e1)\n"
                       "space units: \"mm\" \"cm\" \"um\"\nendian: little\n";
    seed(FRAME, test_format("%stype: short\nencoding: raw\n", grid), voxels);
    seed(FRAME, test_format("%stype: float\nencoding: gzip\n", grid), test_gzip_bytes(voxels));
    seed(FRAME,
         test_format("%stype: uint16\nencoding: raw\nbyte skip: -1\ndata file: scan.raw\n", grid),
         voxels);
    seed(FRAME,
         "type: uint8\r\ndimension: 3\r\nsizes: 3 4 4\r\nkinds: RGB-color space space\r\n"
         "spacings: nan 1 2\r\naxis mins: nan 0 1\r\ncenters: ??? node cell\r\nencoding: raw\r\n",
         voxels);
    seed(SECOND_FRAME, LAYERS, voxels);
    seed(SECOND_FRAME,
         "type: double\ndimension: 4\nspace dimension: 4\nsizes: 2 2 1 3\nendian: big\n"
         "space directions: (1,0,0,0) (0,1,0,0) (0,0,1,0) (0,0,0,1)\nencoding: raw\n",
         voxels);
    seed(LABELS,
         LAYERS "Segment0_Name:=a\\\\b\nSegment0_Layer:=0\nSegment0_LabelValue:=1\n"
                "Segment1_Name:=c\xe9\nSegment1_Layer:=1\nSegment1_LabelValue:=255\n"
                "Segmentation_MasterRepresentation:=Binary labelmap\n",
         voxels);
    seed(LABELS, LAYERS "Segment0_Name:=a\nSegment1_Name:=b\n", voxels);
}
