/* bench_dicom_decoders FILE...: the time from each file to its pixels, by GDCM's image reader and
 * by ctpipe's own decoders. Prints the best of 30 runs of each, in ms. */
#include "io/formats/dicom/helper/helper.h"

extern "C" {
#include "io/formats/dicom/codecs/codecs.h"
}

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
        helper::Answer header = {};
        helper::answer_header({arguments[i], "", 0}, header);
        helper::lift_limits();
        ct_dicom_coding coding = {header.reply.pixel_offset, header.reply.flags,
                                  header.reply.layout, 0};
        double ours = best_ms([&] {
            return ct_decode_file(arguments[i], &coding,
                                  reinterpret_cast<uint16_t *>(pixels.data()), pixels.size());
        });
        printf("%s\t%.2f\t%.2f\t%.1f\n", arguments[i], theirs, ours, theirs / ours);
    }
}
