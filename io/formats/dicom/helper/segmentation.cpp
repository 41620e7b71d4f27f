/* The segments, frames and pixels of a segmentation: binary, fractional or a label map. */
#include "io/formats/dicom/helper/helper.h"
#include "io/formats/dicom/helper/tags.h"
#include "io/formats/dicom/labels/payloads.h"

#include <gdcmReader.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace helper {
namespace {

const Tag SLICE_STEP(0x0018, 0x0088), TYPE(0x0062, 0x0001), SEGMENTS(0x0062, 0x0002),
    NUMBER(0x0062, 0x0004), LABEL(0x0062, 0x0005), FULL_VALUE(0x0062, 0x000e);

/* A file that has been read up to its pixels. */
struct Segmentation {
    Input input;
    gdcm::Reader reader;
    int64_t pixel_offset;
    bool is_compressed;

    explicit Segmentation(const Request &request) : input(request.open(request.path)) {
        std::istream &stream = *input.stream;
        reader.SetStream(stream);
        if (!reader.ReadUpToTag(PIXELS, {PIXELS}))
            throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short, or its header is damaged");
        if (!input.foreign_syntax.empty())
            throw Problem(CT_CAUSE_BAD_HEADER,
                          "its transfer syntax is " + input.foreign_syntax +
                              ", which GDCM cannot decode; export it uncompressed");
        if (reader.GetFile().GetHeader().GetDataSetTransferSyntax() ==
            gdcm::TransferSyntax::ExplicitVRBigEndian)
            throw Problem(CT_CAUSE_BAD_HEADER,
                          "it is a big-endian segmentation; export it little-endian");
        const uint32_t tag = 0x00107fe0;
        pixel_offset = stream.good() ? static_cast<int64_t>(stream.tellg()) : 0;
        if (pixel_offset < 12 ||
            (word_at(stream, pixel_offset - 8) != tag && word_at(stream, pixel_offset - 12) != tag))
            throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short, or has no pixel data");
        is_compressed = word_at(stream, pixel_offset - 4) == UNDEFINED_LENGTH;
    }

    void check_pixels(int64_t bytes) {
        if (is_compressed)
            return;
        int64_t length = word_at(*input.stream, pixel_offset - 4);
        if (pixel_offset + length > input.bytes)
            throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short");
        /* Some writers add a byte that is not needed, and then pad that. More would mean that each
         * frame was padded, and the frames would be read out of step. */
        if (length < bytes || length > bytes + 2)
            throw Problem(CT_CAUSE_BAD_HEADER,
                          "its pixel data does not have the size that its header gives");
    }
};

ct_dicom_segmentation read_layout(const DataSet &top) {
    ct_dicom_segmentation layout = {};
    put(layout.frame_uid, decoded(top, text_of(top, FRAME_OF_REFERENCE)));
    double frames = 1;
    read_numbers(top, FRAMES, &frames, 1);
    if (!(frames >= 1 && frames <= CT_DICOM_MAX_FRAMES))
        throw Problem(frames > CT_DICOM_MAX_FRAMES ? CT_CAUSE_PAST_LIMIT : CT_CAUSE_BAD_HEADER,
                      "its NumberOfFrames is not from 1 to the limit of " +
                          std::to_string(CT_DICOM_MAX_FRAMES));
    layout.frame_count = static_cast<int64_t>(frames);
    layout.rows = short_of(top, ROWS);
    layout.columns = short_of(top, COLUMNS);
    layout.bits = short_of(top, BITS_ALLOCATED);
    if (!layout.rows || !layout.columns ||
        (layout.bits != 1 && layout.bits != 8 && layout.bits != 16))
        throw Problem(CT_CAUSE_BAD_HEADER,
                      "it has no Rows or Columns, or other than 1, 8 or 16 bits");
    std::string type = text_of(top, TYPE);
    if (type != "BINARY" && type != "FRACTIONAL" && type != "LABELMAP")
        throw Problem(CT_CAUSE_BAD_HEADER,
                      "its SegmentationType is not BINARY, FRACTIONAL or LABELMAP");
    layout.is_label_map = type == "LABELMAP";
    layout.background = short_of(top, PADDING);
    layout.threshold = type == "FRACTIONAL" ? (short_of(top, FULL_VALUE) + 1) / 2 : 1;
    if (layout.threshold == 0)
        throw Problem(CT_CAUSE_BAD_HEADER, "it is fractional, but has no MaximumFractionalValue");
    return layout;
}

std::vector<ct_dicom_segment> list_segments(const DataSet &top) {
    auto items = sequence_of(top, SEGMENTS);
    if (items->GetNumberOfItems() > CT_DICOM_MAX_STRUCTURES)
        throw Problem(CT_CAUSE_PAST_LIMIT, "it is past the limit of " +
                                               std::to_string(CT_DICOM_MAX_STRUCTURES) +
                                               " segments; export fewer");
    std::vector<ct_dicom_segment> segments(items->GetNumberOfItems());
    for (size_t i = 0; i < segments.size(); i++) {
        const DataSet &item = items->GetItem(i + 1).GetNestedDataSet();
        segments[i].number = short_of(item, NUMBER);
        put(segments[i].name, decoded(top, text_of(item, LABEL)));
    }
    return segments;
}

struct FrameTags {
    double position[3] = {NAN, NAN, NAN};
    double plane[8] = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}; /* orientation, pixel spacing */
    double slice_step = 0, thickness = 0;
    int64_t segment_number = -1;

    /* Two directions of length 1 at a right angle, up to the rounding of their digits. */
    bool is_placed() const {
        auto dot = [](const double *a, const double *b) {
            return std::inner_product(a, a + 3, b, 0.0);
        };
        const double *row = plane, *column = plane + 3, tolerance = 0.02;
        return !std::isnan(position[0]) && plane[6] > 0 && plane[7] > 0 &&
               std::fabs(dot(row, row) - 1) < tolerance &&
               std::fabs(dot(column, column) - 1) < tolerance &&
               std::fabs(dot(row, column)) < tolerance;
    }

    void overrule(const DataSet &groups) {
        for (const Tag &tag : {POSITION_GROUP, ORIENTATION_GROUP, MEASURES_GROUP, SEGMENT_GROUP}) {
            auto group = sequence_of(groups, tag);
            if (group->GetNumberOfItems() == 0)
                continue;
            const DataSet &set = group->GetItem(1).GetNestedDataSet();
            read_numbers(set, POSITION, position, 3);
            read_numbers(set, ORIENTATION, plane, 6);
            read_numbers(set, PIXEL_SPACING, plane + 6, 2);
            read_numbers(set, SLICE_STEP, &slice_step, 1);
            read_numbers(set, THICKNESS, &thickness, 1);
            if (set.FindDataElement(REFERENCED_NUMBER))
                segment_number = short_of(set, REFERENCED_NUMBER);
        }
    }
};

std::vector<FrameTags> read_frames(const DataSet &top, int64_t count) {
    auto shared = sequence_of(top, SHARED_GROUPS), own = sequence_of(top, FRAME_GROUPS);
    if (static_cast<size_t>(count) != std::max<size_t>(own->GetNumberOfItems(), 1))
        throw Problem(CT_CAUSE_BAD_HEADER, "it does not describe each of its frames");
    FrameTags common;
    if (shared->GetNumberOfItems() > 0)
        common.overrule(shared->GetItem(1).GetNestedDataSet());
    std::vector<FrameTags> frames(count, common);
    for (size_t i = 0; i < own->GetNumberOfItems(); i++)
        frames[i].overrule(own->GetItem(i + 1).GetNestedDataSet());
    for (const FrameTags &frame : frames) {
        if (!frame.is_placed())
            throw Problem(CT_CAUSE_BAD_HEADER,
                          "a frame has no valid position, orientation or pixel spacing");
        for (int i = 0; i < 8; i++)
            if (std::fabs(frame.plane[i] - frames[0].plane[i]) > 1e-4)
                throw Problem(CT_CAUSE_BAD_HEADER,
                              "its frames have mixed orientations or pixel spacings");
    }
    return frames;
}

} // namespace

void answer_segments(const Request &request, Answer &answer) {
    Segmentation file(request);
    const DataSet &top = file.reader.GetFile().GetDataSet();
    ct_dicom_segmentation layout = read_layout(top);
    std::vector<ct_dicom_segment> segments = list_segments(top);
    int64_t bytes = (layout.frame_count * layout.rows * layout.columns * layout.bits + 7) / 8;
    if (bytes > CT_DICOM_MAX_PIXEL_BYTES)
        throw Problem(CT_CAUSE_PAST_LIMIT, "its frames together are past the limit of 4 GiB");
    file.check_pixels(bytes);
    std::vector<FrameTags> frames = read_frames(top, layout.frame_count);
    std::copy_n(frames[0].plane, 6, layout.orientation);
    std::copy_n(frames[0].plane + 6, 2, layout.pixel_spacing);
    layout.slice_step = std::isnan(frames[0].slice_step) ? 0 : std::fabs(frames[0].slice_step);
    layout.thickness = frames[0].thickness > 0 ? frames[0].thickness : 0;
    layout.segment_count = static_cast<int64_t>(segments.size());
    answer.add(&layout, sizeof layout);
    answer.add(segments.data(), segments.size() * sizeof segments[0]);

    std::map<int64_t, int64_t> by_number;
    for (int64_t i = 0; i < layout.segment_count; i++)
        if (!by_number.emplace(segments[i].number, i).second)
            throw Problem(CT_CAUSE_BAD_HEADER, "two of its segments have the number " +
                                                   std::to_string(segments[i].number));
    for (const FrameTags &tags : frames) {
        auto segment = by_number.find(tags.segment_number);
        if (!layout.is_label_map && segment == by_number.end())
            throw Problem(CT_CAUSE_BAD_HEADER, "a frame belongs to none of its segments");
        ct_dicom_segment_frame frame = {{}, layout.is_label_map ? 0 : segment->second};
        std::copy_n(tags.position, 3, frame.position);
        answer.add(&frame, sizeof frame);
    }
}

void answer_segment_pixels(const Request &request, Answer &answer) {
    {
        Segmentation file(request);
        file.check_pixels(request.pixel_bytes);
        if (!file.is_compressed) {
            answer.payload.resize(request.pixel_bytes);
            std::istream &stream = file.input.stream->seekg(file.pixel_offset);
            if (!stream.read(answer.payload.data(), request.pixel_bytes))
                throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short");
            return;
        }
        if (short_of(file.reader.GetFile().GetDataSet(), BITS_ALLOCATED) == 1)
            throw Problem(CT_CAUSE_BAD_HEADER,
                          "GDCM cannot decode compressed frames of one bit; export it "
                          "uncompressed, or deflated");
    }
    Input input = request.open(request.path);
    answer.payload.resize(request.pixel_bytes);
    decode_pixels(input, answer.payload.data(), answer.payload.size());
}

} // namespace helper
