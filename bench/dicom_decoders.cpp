/* bench_dicom_decoders FILE...: the time from each file to its pixels, by GDCM's image reader and
 * by the helper's short way. Prints the best of 30 runs of each, in ms. */
#include "io/formats/dicom/helper/helper.h"

#include <gdcmImageReader.h>

#include <chrono>
#include <cstdio>

template <class Work> static double best_ms(Work work) {
    double best = 1e9;
    for (int run = 0; run < 30; run++) {
        auto start = std::chrono::steady_clock::now();
        if (!work())
            throw std::runtime_error("a decoder does not take the file");
        std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
        best = std::min(best, taken.count());
    }
    return best;
}

int main(int count, char **arguments) {
    puts("file\tGDCM\tctpipe\tratio");
    for (int i = 1; i < count; i++) {
        std::vector<char> pixels;
        double theirs = best_ms([&] {
            gdcm::ImageReader reader;
            reader.SetFileName(arguments[i]);
            if (!reader.Read())
                return false;
            pixels.resize(reader.GetImage().GetBufferLength());
            return reader.GetImage().GetBuffer(pixels.data());
        });
        double ours = best_ms([&] {
            return helper::decode_usual_pixels(helper::Request().open(arguments[i]), pixels.data(),
                                               pixels.size());
        });
        printf("%s\t%.2f\t%.2f\t%.1f\n", arguments[i], theirs, ours, theirs / ours);
    }
}
