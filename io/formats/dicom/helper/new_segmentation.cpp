/* The header of a new binary segmentation (PS3.3, A.51), in its source's patient, study and frame
 * of reference. */
#include "io/formats/dicom/helper/helper.h"
#include "io/formats/dicom/helper/tags.h"
#include "io/formats/dicom/labels/payloads.h"

#include <gdcmReader.h>
#include <gdcmWriter.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>
#include <numeric>
#include <random>
#include <set>
#include <sstream>

namespace helper {
namespace {

using gdcm::VR;

const char SEGMENTATION_CLASS[] = "1.2.840.10008.5.1.4.1.1.66.4", MAKER[] = "ctpipe";
const Tag ORGANIZATION_UID(0x0020, 0x9164);

/* ---- Values ---- */

/* A data set, built in one expression: Item().text(...).sequence(...) */
struct Item {
    DataSet set;

    Item &text(const Tag &tag, VR::VRType vr, std::string value) {
        value.resize(value.size() + value.size() % 2, vr == VR::UI ? '\0' : ' ');
        gdcm::DataElement element(tag, 0, vr);
        element.SetByteValue(value.data(), static_cast<uint32_t>(value.size()));
        set.Replace(element);
        return *this;
    }

    template <typename Word> Item &words(const Tag &tag, VR::VRType vr, std::vector<Word> values) {
        const char *bytes = reinterpret_cast<const char *>(values.data());
        return text(tag, vr, std::string(bytes, values.size() * sizeof(Word)));
    }

    Item &number(const Tag &tag, int64_t value) {
        return words<uint16_t>(tag, VR::US, {static_cast<uint16_t>(value)});
    }

    /* Each with as many digits as fit in the 16 characters that it may have. */
    Item &decimals(const Tag &tag, const double *values, int count) {
        std::string all;
        for (int i = 0; i < count; i++) {
            char one[32];
            for (int digits = 15; snprintf(one, sizeof one, "%.*g", digits, values[i]) > 16;)
                digits--;
            all += (i ? "\\" : "") + std::string(one);
        }
        return text(tag, VR::DS, all);
    }

    Item &pointer(const Tag &tag, const Tag &target) {
        return words<uint16_t>(tag, VR::AT, {target.GetGroup(), target.GetElement()});
    }

    Item &sequence(const Tag &tag, const std::vector<Item> &members) {
        gdcm::SmartPointer<gdcm::SequenceOfItems> items = new gdcm::SequenceOfItems;
        for (const Item &member : members) {
            gdcm::Item item;
            item.SetVLToUndefined();
            item.SetNestedDataSet(member.set);
            items->AddItem(item);
        }
        gdcm::DataElement element(tag, 0, VR::SQ);
        element.SetValue(*items);
        element.SetVLToUndefined();
        set.Replace(element);
        return *this;
    }

    Item &code(const Tag &tag, const char *value, const char *scheme, const char *meaning) {
        return sequence(tag, {Item()
                                  .text({0x0008, 0x0100}, VR::SH, value)
                                  .text({0x0008, 0x0102}, VR::SH, scheme)
                                  .text({0x0008, 0x0104}, VR::LO, meaning)});
    }
};

/* Below the root 2.25, which is open to any random UUID (PS3.5, B.2). */
std::string new_uid() {
    std::random_device source;
    uint32_t words[4] = {source(), (source() & ~0xf000U) | 0x4000, source() >> 2 | 1U << 31,
                         source()};
    std::string digits;
    while (words[0] | words[1] | words[2] | words[3]) {
        uint64_t rest = 0;
        for (uint32_t &word : words) {
            rest = rest << 32 | word;
            word = static_cast<uint32_t>(rest / 10);
            rest %= 10;
        }
        digits.insert(0, 1, static_cast<char>('0' + rest));
    }
    return "2.25." + digits;
}

/* One line of at most N bytes. A backslash would start a second value. */
template <size_t N> std::string fitted(std::string text) {
    std::replace(text.begin(), text.end(), '\\', '/');
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    char field[N + 1];
    put(field, text);
    return field;
}

/* ---- The modules ---- */

void copy_identity(const DataSet &source, Item &top) {
    enum Need { IF_PRESENT, EVEN_EMPTY };
    static const struct {
        Tag tag;
        VR::VRType vr;
        Need need;
    } copied[] = {
        {{0x0008, 0x0020}, VR::DA, EVEN_EMPTY}, /* StudyDate */
        {{0x0008, 0x0030}, VR::TM, EVEN_EMPTY}, /* StudyTime */
        {{0x0008, 0x0050}, VR::SH, EVEN_EMPTY}, /* AccessionNumber */
        {{0x0008, 0x0090}, VR::PN, EVEN_EMPTY}, /* ReferringPhysicianName */
        {{0x0008, 0x1030}, VR::LO, IF_PRESENT}, /* StudyDescription */
        {{0x0010, 0x0010}, VR::PN, EVEN_EMPTY}, /* PatientName */
        {{0x0010, 0x0020}, VR::LO, EVEN_EMPTY}, /* PatientID */
        {{0x0010, 0x0021}, VR::LO, IF_PRESENT}, /* IssuerOfPatientID */
        {{0x0010, 0x0030}, VR::DA, EVEN_EMPTY}, /* PatientBirthDate */
        {{0x0010, 0x0040}, VR::CS, EVEN_EMPTY}, /* PatientSex */
        {{0x0010, 0x1010}, VR::AS, IF_PRESENT}, /* PatientAge */
        {{0x0020, 0x0010}, VR::SH, EVEN_EMPTY}, /* StudyID */
        {{0x0020, 0x1040}, VR::LO, EVEN_EMPTY}, /* PositionReferenceIndicator */
    };
    for (const auto &row : copied) {
        std::string value = decoded(source, text_of(source, row.tag));
        /* Anonymisers often overfill the short ones. */
        if (!value.empty() || row.need == EVEN_EMPTY)
            top.text(row.tag, row.vr, row.vr == VR::SH ? fitted<16>(value) : value);
    }
    for (const Tag &tag : {Tag(0x0020, 0x000d), Tag(0x0020, 0x0052)}) { /* study, frame */
        std::string uid = text_of(source, tag);
        top.text(tag, VR::UI, uid.empty() ? new_uid() : uid);
    }
    top.text(LOSSY, VR::CS, text_of(source, LOSSY) == "01" ? "01" : "00");
}

void describe_instance(const ct_dicom_new_segmentation &order, Item &top) {
    char date[16], clock[16];
    time_t now = time(nullptr);
    strftime(date, sizeof date, "%Y%m%d", localtime(&now));
    strftime(clock, sizeof clock, "%H%M%S", localtime(&now));
    top.text({0x0008, 0x0005}, VR::CS, "ISO_IR 192")
        .text({0x0008, 0x0008}, VR::CS, "DERIVED\\PRIMARY")
        .text(SOP_CLASS, VR::UI, SEGMENTATION_CLASS)
        .text({0x0008, 0x0018}, VR::UI, new_uid())
        .text({0x0008, 0x0021}, VR::DA, date) /* of the series */
        .text({0x0008, 0x0023}, VR::DA, date) /* of the content */
        .text({0x0008, 0x0031}, VR::TM, clock)
        .text({0x0008, 0x0033}, VR::TM, clock)
        .text({0x0008, 0x0060}, VR::CS, "SEG")
        .text({0x0008, 0x0070}, VR::LO, MAKER)          /* Manufacturer */
        .text({0x0008, 0x103e}, VR::LO, "Segmentation") /* SeriesDescription */
        .text({0x0008, 0x1090}, VR::LO, MAKER)          /* ManufacturerModelName */
        .text({0x0018, 0x1000}, VR::LO, "0")            /* DeviceSerialNumber */
        .text({0x0018, 0x1020}, VR::LO, order.version)
        .text(SERIES_UID, VR::UI, new_uid())
        .text({0x0020, 0x0011}, VR::IS, "1000")         /* SeriesNumber, after the scanner's own */
        .text({0x0020, 0x0013}, VR::IS, "1")            /* InstanceNumber */
        .text({0x0070, 0x0080}, VR::CS, "SEGMENTATION") /* ContentLabel */
        .text({0x0070, 0x0081}, VR::LO, "")             /* ContentDescription */
        .text({0x0070, 0x0084}, VR::PN, "");            /* ContentCreatorName */
}

void describe_pixels(const ct_dicom_new_segmentation &order, Item &top) {
    top.number({0x0028, 0x0002}, 1) /* SamplesPerPixel */
        .text({0x0028, 0x0004}, VR::CS, "MONOCHROME2")
        .text({0x0028, 0x0008}, VR::IS, std::to_string(order.frame_count))
        .number({0x0028, 0x0010}, order.rows)
        .number({0x0028, 0x0011}, order.columns)
        .number({0x0028, 0x0100}, 1) /* BitsAllocated */
        .number({0x0028, 0x0101}, 1) /* BitsStored */
        .number({0x0028, 0x0102}, 0) /* HighBit */
        .number({0x0028, 0x0103}, 0) /* PixelRepresentation */
        .text({0x0062, 0x0001}, VR::CS, "BINARY")
        .text({0x0062, 0x0013}, VR::CS, "NO"); /* SegmentsOverlap */

    Item measures;
    measures.decimals({0x0028, 0x0030}, order.pixel_spacing, 2)
        .decimals({0x0018, 0x0050}, &order.thickness, 1);
    if (order.slice_step > 0)
        measures.decimals({0x0018, 0x0088}, &order.slice_step, 1);
    Item orientation = Item().decimals({0x0020, 0x0037}, order.orientation, 6);
    top.sequence(
        {0x5200, 0x9229}, /* SharedFunctionalGroupsSequence */
        {Item().sequence({0x0020, 0x9116}, {orientation}).sequence({0x0028, 0x9110}, {measures})});

    /* The frames are indexed by their segment, and then by their position. */
    Item organization = Item().text(ORGANIZATION_UID, VR::UI, new_uid());
    auto dimension = [&](const Tag &tag, const Tag &group) -> Item {
        return Item(organization).pointer({0x0020, 0x9165}, tag).pointer({0x0020, 0x9167}, group);
    };
    top.sequence({0x0020, 0x9221}, {organization})
        .sequence({0x0020, 0x9222}, {dimension(REFERENCED_NUMBER, SEGMENT_GROUP),
                                     dimension(POSITION, POSITION_GROUP)});
}

/* CIELab as DICOM scales it. Hues a golden angle apart keep neighbouring labels distinct, and a
 * label has one colour in every case. */
std::vector<uint16_t> colour_of(int64_t label) {
    double hue = 0.6 + 2.39996 * static_cast<double>(label - 1);
    auto scaled = [](double axis) { return static_cast<uint16_t>((axis + 128) * 257); };
    return {65535 * 65 / 100, scaled(50 * std::cos(hue)), scaled(50 * std::sin(hue))};
}

/* Nothing tells what a label's anatomy is, so each is coded as tissue. */
Item describe_segment(const ct_dicom_segment &segment, size_t index) {
    std::string value = std::to_string(segment.number), name = fitted<64>(segment.name);
    return Item()
        .code({0x0062, 0x0003}, "85756007", "SCT", "Tissue")
        .number({0x0062, 0x0004}, static_cast<int64_t>(index) + 1)
        .text({0x0062, 0x0005}, VR::LO, name.find_first_not_of(' ') == name.npos ? value : name)
        .text({0x0062, 0x0006}, VR::ST, "label " + value)
        .text({0x0062, 0x0008}, VR::CS, "AUTOMATIC")
        .text({0x0062, 0x0009}, VR::LO, MAKER)
        .words({0x0062, 0x000d}, VR::US, colour_of(segment.number))
        .code({0x0062, 0x000f}, "85756007", "SCT", "Tissue");
}

Item reference_to(const DataSet &source, const ct_dicom_source_slice &slice) {
    return Item()
        .text({0x0008, 0x1150}, VR::UI, text_of(source, SOP_CLASS))
        .text({0x0008, 0x1155}, VR::UI, slice.instance_uid);
}

Item describe_frame(const DataSet &source, const ct_dicom_new_frame &frame,
                    const ct_dicom_source_slice &slice, uint32_t position_index) {
    Item image = reference_to(source, slice);
    if (slice.frame_number > 0)
        image.text({0x0008, 0x1160}, VR::IS, std::to_string(slice.frame_number));
    image
        .text({0x0028, 0x135a}, VR::CS, "YES") /* SpatialLocationsPreserved */
        .code({0x0040, 0xa170}, "121322", "DCM", "Source image for image processing operation");
    Item derivation = Item()
                          .sequence({0x0008, 0x2112}, {image})
                          .code({0x0008, 0x9215}, "113076", "DCM", "Segmentation");
    uint32_t number = static_cast<uint32_t>(frame.segment) + 1;
    return Item()
        .sequence({0x0008, 0x9124}, std::vector<Item>(*slice.instance_uid ? 1 : 0, derivation))
        .sequence({0x0020, 0x9111},
                  {Item().words<uint32_t>({0x0020, 0x9157}, VR::UL, {number, position_index})})
        .sequence(POSITION_GROUP, {Item().decimals(POSITION, slice.position, 3)})
        .sequence(SEGMENT_GROUP, {Item().number(REFERENCED_NUMBER, number)});
}

void describe_frames(const DataSet &source, const std::vector<ct_dicom_source_slice> &slices,
                     const std::vector<ct_dicom_new_frame> &frames, Item &top) {
    /* Index values count the positions that occur, from 1. */
    std::vector<uint32_t> indices(slices.size());
    for (const ct_dicom_new_frame &frame : frames)
        indices.at(frame.slice) = 1;
    std::partial_sum(indices.begin(), indices.end(), indices.begin());
    std::vector<Item> groups, instances;
    for (const ct_dicom_new_frame &frame : frames)
        groups.push_back(describe_frame(source, frame, slices[frame.slice], indices[frame.slice]));
    top.sequence({0x5200, 0x9230}, groups);

    std::set<std::string> seen = {""};
    for (const ct_dicom_source_slice &slice : slices)
        if (seen.insert(slice.instance_uid).second)
            instances.push_back(reference_to(source, slice));
    if (!instances.empty())
        top.sequence({0x0008, 0x1115},
                     {Item()
                          .sequence({0x0008, 0x114a}, instances)
                          .text(SERIES_UID, VR::UI, text_of(source, SERIES_UID))});
}

template <typename T> std::vector<T> take(const std::string &bytes, size_t &at, int64_t count) {
    std::vector<T> items(count);
    at += bytes.copy(reinterpret_cast<char *>(items.data()), items.size() * sizeof(T), at);
    return items;
}

/* GDCM would want the pixels in memory, so their element is only begun here. */
std::string encoded(const Item &top, uint32_t pixel_bytes) {
    std::ostringstream bytes;
    gdcm::Writer writer;
    writer.SetStream(bytes);
    writer.GetFile().SetDataSet(top.set);
    writer.GetFile().GetHeader().SetDataSetTransferSyntax(
        gdcm::TransferSyntax::ExplicitVRLittleEndian);
    if (!writer.Write())
        throw Problem(CT_CAUSE_BAD_HEADER, "GDCM cannot write a segmentation for it");
    PIXELS.Write<gdcm::SwapperNoOp>(bytes);
    VR(VR::OB).Write(bytes);
    gdcm::VL(pixel_bytes).Write<gdcm::SwapperNoOp>(bytes);
    return bytes.str();
}

} // namespace

void answer_new_segmentation(const Request &request, Answer &answer) {
    Input input = request.open(request.path);
    gdcm::Reader reader;
    reader.SetStream(*input.stream);
    if (!reader.ReadUpToTag(PIXELS, {PIXELS}))
        throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short, or its header is damaged");
    const DataSet &source = reader.GetFile().GetDataSet();
    /* What follows grows with the labels, and no longer with anything that the file says. */
    lift_limits();

    size_t at = 0;
    auto order = take<ct_dicom_new_segmentation>(request.argument, at, 1)[0];
    auto slices = take<ct_dicom_source_slice>(request.argument, at, order.slice_count);
    auto segments = take<ct_dicom_segment>(request.argument, at, order.segment_count);
    auto frames = take<ct_dicom_new_frame>(request.argument, at, order.frame_count);
    Item top;
    copy_identity(source, top);
    describe_instance(order, top);
    describe_pixels(order, top);
    std::vector<Item> described;
    for (const ct_dicom_segment &segment : segments)
        described.push_back(describe_segment(segment, described.size()));
    top.sequence({0x0062, 0x0002}, described);
    describe_frames(source, slices, frames, top);
    std::string header = encoded(top, static_cast<uint32_t>(order.pixel_bytes));
    answer.add(header.data(), header.size());
}

} // namespace helper
