/* The short way for the lossless 16-bit slices that archives send. Whatever is not
 * plainly in order is left to GDCM, which knows the vendors' mistakes. */
#include "io/formats/dicom/helper/helper.h"

extern "C" {
#include "io/formats/dicom/codecs/codecs.h"
}

#include <gdcmReader.h>
#include <gdcmSequenceOfFragments.h>

namespace helper {
namespace {

const Tag SAMPLES(0x0028, 0x0002), ROWS(0x0028, 0x0010), COLUMNS(0x0028, 0x0011),
    BITS_ALLOCATED(0x0028, 0x0100), BITS_STORED(0x0028, 0x0101), HIGH_BIT(0x0028, 0x0102),
    PIXEL_DATA(0x7fe0, 0x0010);

using Decoder = bool (*)(const ct_coded_frame *frame, uint16_t *pixels);

Decoder decoder_for(gdcm::TransferSyntax::TSType syntax) {
    switch (syntax) {
    case gdcm::TransferSyntax::JPEGLosslessProcess14:
    case gdcm::TransferSyntax::JPEGLosslessProcess14_1: return ct_decode_jpeg_lossless;
    case gdcm::TransferSyntax::JPEGLSLossless: return ct_decode_jpeg_ls;
    default: return nullptr;
    }
}

} // namespace

bool decode_usual_pixels(const Input &input, char *pixels, size_t size) {
    Decoder decode = decoder_for(gdcm::TransferSyntax::GetTSType(input.syntax.c_str()));
    gdcm::Reader reader;
    reader.SetStream(*input.stream);
    if (!decode || !reader.Read())
        return false;
    const DataSet &set = reader.GetFile().GetDataSet();
    ct_coded_frame frame = {nullptr, 0, short_of(set, ROWS), short_of(set, COLUMNS),
                            short_of(set, BITS_STORED)};
    size_t frame_bytes = sizeof(uint16_t) * frame.rows * frame.columns;
    const gdcm::SequenceOfFragments *fragments =
        set.FindDataElement(PIXEL_DATA) ? set.GetDataElement(PIXEL_DATA).GetSequenceOfFragments()
                                        : nullptr;
    if (!fragments || frame_bytes == 0 || size % frame_bytes != 0 || short_of(set, SAMPLES) != 1 ||
        short_of(set, BITS_ALLOCATED) != 16 || short_of(set, HIGH_BIT) != frame.bits_stored - 1)
        return false;

    /* A single frame may come in several fragments. Of several frames, each must have one. */
    size_t frames = size / frame_bytes, count = fragments->GetNumberOfFragments();
    if (frames != 1 && frames != count)
        return false;
    std::string coded;
    for (size_t i = 0; i < frames; i++) {
        coded.clear();
        for (size_t k = i; k < (frames == 1 ? count : i + 1); k++)
            if (const gdcm::ByteValue *bytes = fragments->GetFragment(k).GetByteValue())
                coded.append(bytes->GetPointer(), bytes->GetLength());
        frame.bytes = reinterpret_cast<const uint8_t *>(coded.data());
        frame.size = coded.size();
        if (!decode(&frame, reinterpret_cast<uint16_t *>(&pixels[i * frame_bytes])))
            return false;
    }
    return true;
}

} // namespace helper
