/* ctpipe-dicom, the helper program that is the only code that uses GDCM. It is a program of its own
 * because GDCM is slow to load and, given a corrupt file, may print, abort, spin or ask for
 * gigabytes.
 *
 * A request is a line in protocol.h's CT_DICOM_REQUESTS, and a file here that defines its function.
 * A Problem that the function throws goes into the reply. */
#ifndef CT_IO_FORMATS_DICOM_HELPER_HELPER_H
#define CT_IO_FORMATS_DICOM_HELPER_HELPER_H

extern "C" {
#include "io/formats/dicom/serving/serving.h"
}

#include <gdcmDataSet.h>
#include <gdcmFile.h>
#include <gdcmSequenceOfItems.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace helper {

using gdcm::DataSet;
using gdcm::Tag;

struct Problem : std::runtime_error {
    ct_cause cause;
    Problem(ct_cause cause, const std::string &text) : std::runtime_error(text), cause(cause) {}
};

/* A file in a form that GDCM can parse, whatever its transfer syntax. */
struct Input {
    std::unique_ptr<std::istream> stream;
    int64_t bytes;
    bool was_deflated;
    std::string syntax;         /* the UID, if the file says */
    std::string foreign_syntax; /* the name of its pixels' compression, if GDCM lacks that */
};

struct Request {
    std::string path, argument;
    int64_t pixel_bytes;
    /* Opens a file, and limits the time and memory of the request by that file's size. */
    Input open(const std::string &file) const;
};

/* Ends the limits of Request::open. */
void lift_limits();

struct Answer {
    ct_dicom_reply reply;
    std::vector<char> payload; /* is dropped if the function throws */
    void add(const void *bytes, size_t size) {
        const char *start = static_cast<const char *>(bytes);
        payload.insert(payload.end(), start, start + size);
    }
};

#define CT_DICOM_DECLARE(NAME, function) void function(const Request &request, Answer &answer);
CT_DICOM_REQUESTS(CT_DICOM_DECLARE)

/* ---- elements.cpp: a tag that is absent gives "", 0 or no items ---- */

std::string bytes_of(const DataSet &set, const Tag &tag);
/* Without the spaces around it, and not decoded. */
std::string text_of(const DataSet &set, const Tag &tag);
uint16_t short_of(const DataSet &set, const Tag &tag);
/* False, leaving `numbers` alone, if the tag is absent or empty. All NaN if it is malformed. */
bool read_numbers(const DataSet &set, const Tag &tag, double *numbers, int count);
gdcm::SmartPointer<gdcm::SequenceOfItems> sequence_of(const DataSet &set, const Tag &tag);
uint32_t word_at(std::istream &stream, int64_t offset, bool is_big_endian = false);

/* ---- keywords.cpp ---- */

/* Adds to the payload the tags that the request's argument names. */
void add_tags(const Request &request, const gdcm::File &file, Answer &answer);

/* ---- pixels.cpp ---- */

/* `size` is that of all frames. */
void decode_pixels(const Input &input, char *pixels, size_t size);

/* ---- text.cpp ---- */

/* As UTF-8, from the character set that `top`, the file's whole data set, declares. */
std::string decoded(const DataSet &top, const std::string &text);

/* Cuts a text that is too long between two characters. */
template <size_t N> void put(char (&field)[N], const std::string &text) {
    size_t length = std::min(text.size(), N - 1);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    field[text.copy(field, length)] = '\0';
}

} // namespace helper

#endif
