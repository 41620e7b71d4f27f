/* dicom_decode_both_ways FILE...: fails unless the helper's short way takes each file, and gives
 * the stored bits that GDCM's own decoder gives. */
#include "io/formats/dicom/helper/helper.h"

#include <gdcmImageReader.h>

#include <cstdio>
#include <cstring>

static const char *flaw_of(const char *path) {
    gdcm::ImageReader reader;
    reader.SetFileName(path);
    if (!reader.Read())
        return "GDCM does not read it";
    size_t size = reader.GetImage().GetBufferLength();
    std::vector<char> theirs(size), ours(size);
    if (!reader.GetImage().GetBuffer(theirs.data()))
        return "GDCM does not decode it";
    if (!helper::decode_usual_pixels(helper::Request().open(path), ours.data(), size))
        return "the short way does not take it";
    unsigned stored = (1U << reader.GetImage().GetPixelFormat().GetBitsStored()) - 1;
    for (size_t at = 0; at < size; at += 2) {
        uint16_t a, b;
        memcpy(&a, &theirs[at], 2);
        memcpy(&b, &ours[at], 2);
        if ((a ^ b) & stored)
            return "the pixels differ";
    }
    return nullptr;
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++)
        if (const char *flaw = flaw_of(arguments[i])) {
            fprintf(stderr, "%s: %s\n", arguments[i], flaw);
            return 1;
        }
    return count < 2;
}
