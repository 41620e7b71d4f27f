/* The pixels of a file that needs decoding. */
#include "io/formats/dicom/helper/helper.h"
#include "io/formats/dicom/helper/tags.h"

#include <gdcmImageReader.h>
#include <gdcmJPEG2000Codec.h>
#include <gdcmJPEGLSCodec.h>
#include <gdcmSequenceOfFragments.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>
#include <unistd.h>

namespace helper {
namespace {

const char WRONG_SIZE[] = "its pixel data does not have the size that its header gives";

/* libjpeg tells of damaged data only by printing, and then makes the pixels up. */
void check_printed() {
    char printed[4096] = "";
    if (pread(STDERR_FILENO, printed, sizeof printed - 1, 0) < 0)
        throw Problem(CT_CAUSE_CANNOT_READ, "the decoder's messages cannot be read");
    for (const char *sign : {"Corrupt JPEG", "Premature end"})
        if (const char *line = strstr(printed, sign))
            throw Problem(CT_CAUSE_CORRUPT_DATA, "its compressed pixel data is damaged (" +
                                                     std::string(line, strcspn(line, "\n")) + ")");
}

/* GDCM's run-length decoder reads on past the end of a short segment. */
void check_runs(std::istream &frame, int64_t frame_bytes, int64_t pixel_count) {
    uint32_t segments = word_at(frame, 0);
    for (uint32_t k = 1; k <= segments; k++) {
        int64_t at = word_at(frame, 4 * k), left = pixel_count;
        int64_t end = k < segments ? word_at(frame, 4 * k + 4) : frame_bytes;
        while (left > 0 && at < end) {
            int code = static_cast<int8_t>(frame.seekg(at).get());
            left -= code >= 0 ? code + 1 : code > INT8_MIN ? 1 - code : 0;
            at += code >= 0 ? code + 2 : code > INT8_MIN ? 2 : 1;
        }
        if (left > 0 || left < -1 || at > end || end - at > 3)
            throw Problem(CT_CAUSE_BAD_HEADER, WRONG_SIZE);
    }
}

/* For these codecs GDCM does not hold the compressed data against the header. */
void check_compressed_size(const gdcm::Image &image) {
    const gdcm::SequenceOfFragments *fragments = image.GetDataElement().GetSequenceOfFragments();
    gdcm::TransferSyntax syntax = image.GetTransferSyntax();
    gdcm::JPEGLSCodec jpeg_ls;
    gdcm::JPEG2000Codec jpeg_2000;
    for (size_t i = 0; fragments && i < fragments->GetNumberOfFragments(); i++) {
        const gdcm::ByteValue *bytes = fragments->GetFragment(i).GetByteValue();
        std::istringstream data(bytes ? std::string(bytes->GetPointer(), bytes->GetLength()) : "");
        if (syntax == gdcm::TransferSyntax::RLELossless) {
            check_runs(data, data.str().size(), int64_t{image.GetColumns()} * image.GetRows());
            continue;
        }
        for (gdcm::ImageCodec *codec : std::vector<gdcm::ImageCodec *>{&jpeg_ls, &jpeg_2000})
            if (codec->CanDecode(syntax) && codec->GetHeaderInfo(data, syntax) &&
                !std::equal(image.GetDimensions(), image.GetDimensions() + 2,
                            codec->GetDimensions()))
                throw Problem(CT_CAUSE_BAD_HEADER, WRONG_SIZE);
        return;
    }
}

} // namespace

void decode_pixels(const Input &input, char *pixels, size_t size) {
    gdcm::ImageReader reader;
    reader.SetStream(*input.stream);
    if (!reader.Read())
        throw Problem(CT_CAUSE_CORRUPT_DATA,
                      "its pixel data is damaged, or in a form that GDCM cannot read");
    const gdcm::Image &image = reader.GetImage();
    const DataSet &set = reader.GetFile().GetDataSet();
    if (image.GetBufferLength() != size || image.GetColumns() != short_of(set, COLUMNS))
        throw Problem(CT_CAUSE_BAD_HEADER, WRONG_SIZE);
    check_compressed_size(image);
    memset(pixels, 0, size); /* so that nothing of the file before can show through */
    bool is_decoded = image.GetBuffer(pixels);
    check_printed();
    if (!is_decoded || image.GetBufferLength() != size)
        throw Problem(CT_CAUSE_CORRUPT_DATA,
                      "its pixel data is damaged, or in a form that GDCM cannot decode");
}

void answer_pixels(const Request &request, Answer &) {
    Input input = request.open(request.path);
    void *pixels = ct_dicom_pixel_room(request.pixel_bytes);
    if (!pixels)
        throw Problem(CT_CAUSE_OUT_OF_MEMORY,
                      std::string("there is no room for its pixels: ") + strerror(errno));
    decode_pixels(input, static_cast<char *>(pixels), request.pixel_bytes);
}

} // namespace helper
