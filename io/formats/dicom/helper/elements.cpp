/* The values of single tags. */
#include "io/formats/dicom/helper/helper.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace helper {

std::string bytes_of(const DataSet &set, const Tag &tag) {
    const gdcm::ByteValue *value =
        set.FindDataElement(tag) ? set.GetDataElement(tag).GetByteValue() : nullptr;
    return value && value->GetPointer() ? std::string(value->GetPointer(), value->GetLength()) : "";
}

std::string text_of(const DataSet &set, const Tag &tag) {
    std::string text = bytes_of(set, tag).c_str();
    text.erase(text.find_last_not_of(' ') + 1);
    return text.erase(0, text.find_first_not_of(' '));
}

uint16_t short_of(const DataSet &set, const Tag &tag) {
    std::string bytes = bytes_of(set, tag);
    uint16_t value = 0;
    if (bytes.size() == sizeof value)
        memcpy(&value, bytes.data(), sizeof value);
    return value;
}

/* GDCM's own parser would take "0,5" for 0. */
bool read_numbers(const DataSet &set, const Tag &tag, double *numbers, int count) {
    std::string text = text_of(set, tag);
    const char *at = text.c_str();
    for (int i = 0; i < count && !text.empty(); i++) {
        char *end = nullptr;
        numbers[i] = strtod(at, &end);
        const char *next = end + strspn(end, " ");
        if (end == at || *next != (i + 1 < count ? '\\' : '\0') || !std::isfinite(numbers[i])) {
            std::fill_n(numbers, count, NAN);
            break;
        }
        at = next + 1;
    }
    return !text.empty();
}

gdcm::SmartPointer<gdcm::SequenceOfItems> sequence_of(const DataSet &set, const Tag &tag) {
    if (!set.FindDataElement(tag) || set.GetDataElement(tag).IsEmpty())
        return new gdcm::SequenceOfItems;
    gdcm::SmartPointer<gdcm::SequenceOfItems> items = set.GetDataElement(tag).GetValueAsSQ();
    if (!items)
        throw Problem(CT_CAUSE_BAD_HEADER, "a sequence in its header is damaged");
    return items;
}

uint32_t word_at(std::istream &stream, int64_t offset, bool is_big_endian) {
    unsigned char bytes[4] = {0};
    stream.clear();
    if (!stream.seekg(offset).read(reinterpret_cast<char *>(bytes), sizeof bytes))
        throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short");
    if (is_big_endian)
        std::reverse(bytes, bytes + 4);
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | static_cast<uint32_t>(bytes[3]) << 24;
}

} // namespace helper
