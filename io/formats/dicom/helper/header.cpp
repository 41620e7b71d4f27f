/* What sorting a file into its series, and placing its frames, takes. */
#include "io/formats/dicom/helper/helper.h"
#include "io/formats/dicom/helper/tags.h"

#include <gdcmReader.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace helper {
namespace {

const Tag MEDIA_CLASS(0x0002, 0x0002), IMAGE_TYPE(0x0008, 0x0008), SOP_INSTANCE(0x0008, 0x0018),
    ACQUISITION_DATE(0x0008, 0x0022), ACQUISITION_MOMENT(0x0008, 0x002a),
    ACQUISITION_TIME(0x0008, 0x0032), MODALITY(0x0008, 0x0060), DESCRIPTION(0x0008, 0x103e),
    REFERENCED_SERIES(0x0008, 0x1115), PATIENT_NAME(0x0010, 0x0010), PATIENT_ID(0x0010, 0x0020),
    FRAME_MOMENT(0x0018, 0x9074), STUDY_UID(0x0020, 0x000d), SERIES_NUMBER(0x0020, 0x0011),
    ACQUISITION_NUMBER(0x0020, 0x0012), INSTANCE_NUMBER(0x0020, 0x0013),
    TEMPORAL_POSITION(0x0020, 0x0100), IMAGES_IN_ACQUISITION(0x0020, 0x1002),
    CONTENT_GROUP(0x0020, 0x9111), TEMPORAL_INDEX(0x0020, 0x9128),
    FRAME_ACQUISITION(0x0020, 0x9156), PHOTOMETRIC(0x0028, 0x0004), REPRESENTATION(0x0028, 0x0103),
    PADDING_LIMIT(0x0028, 0x0121), INTERCEPT(0x0028, 0x1052), SLOPE(0x0028, 0x1053),
    LOOKUP_TABLE(0x0028, 0x3000), RESCALE_GROUP(0x0028, 0x9145), FRAME_OFFSETS(0x3004, 0x000c),
    DOSE_SCALING(0x3004, 0x000e), REFERENCED_FRAMES(0x3006, 0x0010),
    REFERENCED_STUDIES(0x3006, 0x0012), CONTOURED_SERIES(0x3006, 0x0014);

/* SOP classes. With its dot, each stands for its enhanced forms too. */
const char DIRECTORY[] = "1.2.840.10008.1.3.10.", CT_IMAGE[] = "1.2.840.10008.5.1.4.1.1.2.",
           MR_IMAGE[] = "1.2.840.10008.5.1.4.1.1.4.", PET_IMAGE[] = "1.2.840.10008.5.1.4.1.1.128.",
           SECONDARY_CAPTURE[] = "1.2.840.10008.5.1.4.1.1.7.",
           STRUCTURE_SET[] = "1.2.840.10008.5.1.4.1.1.481.3.",
           DOSE[] = "1.2.840.10008.5.1.4.1.1.481.2.",
           SEGMENTATION[] = "1.2.840.10008.5.1.4.1.1.66.4.",
           LABEL_MAP[] = "1.2.840.10008.5.1.4.1.1.66.7.";

/* Takes YYYYMMDD and HHMMSS.FFFFFF, and gives a number that rises with time. */
double moment_of(const std::string &date, std::string time) {
    time.erase(std::remove(time.begin(), time.end(), ':'), time.end());
    time.resize(std::max<size_t>(time.size(), 6), '0');
    double moment = 1e6 * strtod(date.c_str(), nullptr) + strtod(time.c_str(), nullptr);
    return std::isfinite(moment) ? moment : 0;
}

int32_t integer_of(const DataSet &set, const Tag &tag) {
    return static_cast<int32_t>(strtol(text_of(set, tag).c_str(), nullptr, 10));
}

void read_timing(const DataSet &set, ct_dicom_frame &frame) {
    if (!text_of(set, ACQUISITION_TIME).empty())
        frame.moment = moment_of(text_of(set, ACQUISITION_DATE), text_of(set, ACQUISITION_TIME));
    for (const Tag &tag : {ACQUISITION_MOMENT, FRAME_MOMENT}) {
        std::string both = text_of(set, tag);
        if (both.size() > 8)
            frame.moment = moment_of(both.substr(0, 8), both.substr(8));
    }
    if (set.FindDataElement(ACQUISITION_NUMBER))
        frame.acquisition = integer_of(set, ACQUISITION_NUMBER);
    if (set.FindDataElement(FRAME_ACQUISITION))
        frame.acquisition = short_of(set, FRAME_ACQUISITION);
    if (set.FindDataElement(TEMPORAL_POSITION))
        frame.phase = integer_of(set, TEMPORAL_POSITION);
    std::string index = bytes_of(set, TEMPORAL_INDEX);
    if (index.size() == sizeof frame.phase)
        memcpy(&frame.phase, index.data(), index.size());
}

void read_frame(const DataSet &set, ct_dicom_frame &frame, ct_dicom_reply &reply) {
    read_timing(set, frame);
    read_numbers(set, POSITION, frame.position, 3);
    read_numbers(set, ORIENTATION, frame.orientation, 6);
    read_numbers(set, PIXEL_SPACING, frame.pixel_spacing, 2);
    read_numbers(set, THICKNESS, &frame.thickness, 1);
    if (read_numbers(set, SLOPE, &frame.slope, 1))
        frame.rescale_tags |= CT_DICOM_HAS_SLOPE;
    if (read_numbers(set, INTERCEPT, &frame.intercept, 1))
        frame.rescale_tags |= CT_DICOM_HAS_INTERCEPT;
    if (sequence_of(set, LOOKUP_TABLE)->GetNumberOfItems() > 0)
        reply.flags |= CT_DICOM_HAS_LOOKUP_TABLE;
}

void read_groups(const DataSet &groups, ct_dicom_frame &frame, ct_dicom_reply &reply) {
    for (const Tag &tag :
         {POSITION_GROUP, ORIENTATION_GROUP, MEASURES_GROUP, RESCALE_GROUP, CONTENT_GROUP}) {
        auto group = sequence_of(groups, tag);
        if (group->GetNumberOfItems() > 0)
            read_frame(group->GetItem(1).GetNestedDataSet(), frame, reply);
    }
}

/* A dose lists its frames' offsets along the normal: from the first frame or, if they do not start
 * at 0, from the origin. */
void place_dose(const DataSet &set, std::vector<ct_dicom_frame> &frames) {
    std::vector<double> offsets(frames.size());
    if (!read_numbers(set, FRAME_OFFSETS, offsets.data(), static_cast<int>(offsets.size())) &&
        frames.size() > 1)
        throw Problem(CT_CAUSE_BAD_HEADER, "it is a dose without a GridFrameOffsetVector");
    for (size_t k = 0; k < frames.size(); k++) {
        const double *row = frames[k].orientation, *column = row + 3;
        for (int i = 0; i < 3; i++)
            frames[k].position[i] +=
                (offsets[k] - offsets[0]) *
                (row[(i + 1) % 3] * column[(i + 2) % 3] - row[(i + 2) % 3] * column[(i + 1) % 3]);
        read_numbers(set, DOSE_SCALING, &frames[k].slope, 1);
    }
}

/* In an enhanced file, a frame's own groups overrule the shared ones. */
std::vector<ct_dicom_frame> read_frames(const DataSet &set, ct_dicom_reply &reply) {
    double count = 1;
    read_numbers(set, FRAMES, &count, 1);
    if (!(count >= 1 && count <= CT_DICOM_MAX_FRAMES))
        throw Problem(CT_CAUSE_BAD_HEADER, "its NumberOfFrames is not a number from 1 to 1048576");
    ct_dicom_frame common = {
        {NAN, NAN, NAN}, {NAN, NAN, NAN, NAN, NAN, NAN}, {NAN, NAN}, NAN, 1, 0, 0, 0, 0, 0};
    read_frame(set, common, reply);
    auto shared = sequence_of(set, SHARED_GROUPS), own = sequence_of(set, FRAME_GROUPS);
    if (shared->GetNumberOfItems() > 0)
        read_groups(shared->GetItem(1).GetNestedDataSet(), common, reply);
    std::vector<ct_dicom_frame> frames(static_cast<size_t>(count), common);
    if ((reply.flags & CT_DICOM_IS_DOSE) && own->GetNumberOfItems() == 0)
        place_dose(set, frames);
    else if (frames.size() != std::max<size_t>(own->GetNumberOfItems(), 1))
        throw Problem(CT_CAUSE_BAD_HEADER,
                      "it is a multi-frame file without a position for each frame");
    for (size_t i = 0; i < own->GetNumberOfItems(); i++)
        read_groups(own->GetItem(i + 1).GetNestedDataSet(), frames[i], reply);
    return frames;
}

/* Both tags are signed if the pixels are, whatever their own VR says. Only CT has air to put in
 * the padding's place. */
void read_padding(const DataSet &set, ct_dicom_reply &reply) {
    auto has = [&](const Tag &tag) { return bytes_of(set, tag).size() == sizeof(uint16_t); };
    auto value = [&](const Tag &tag) -> int32_t {
        uint16_t bits = short_of(set, tag);
        return reply.flags & CT_DICOM_IS_SIGNED ? static_cast<int16_t>(bits) : bits;
    };
    if (!has(PADDING) || text_of(set, MODALITY) != "CT")
        return;
    int32_t one = value(PADDING), other = has(PADDING_LIMIT) ? value(PADDING_LIMIT) : one;
    reply.padding = {std::min(one, other), std::max(one, other)};
    reply.flags |= CT_DICOM_HAS_PADDING;
}

/* The text of the last tag of `route`, within the first item of each sequence before it. */
std::string nested_text(const DataSet &set, std::vector<Tag> route) {
    if (route.size() == 1)
        return text_of(set, route[0]);
    auto items = sequence_of(set, route[0]);
    route.erase(route.begin());
    return items->GetNumberOfItems() ? nested_text(items->GetItem(1).GetNestedDataSet(), route)
                                     : "";
}

void read_references(const DataSet &set, ct_dicom_reply &reply) {
    if (reply.flags & CT_DICOM_IS_SEGMENTATION)
        put(reply.texts.referenced_uid, nested_text(set, {REFERENCED_SERIES, SERIES_UID}));
    if (!(reply.flags & CT_DICOM_IS_STRUCTURE_SET))
        return;
    put(reply.texts.referenced_uid,
        nested_text(set, {REFERENCED_FRAMES, REFERENCED_STUDIES, CONTOURED_SERIES, SERIES_UID}));
    std::string frame = nested_text(set, {REFERENCED_FRAMES, FRAME_OF_REFERENCE});
    if (!frame.empty())
        put(reply.texts.frame_uid, frame);
}

void describe(const gdcm::File &file, ct_dicom_reply &reply) {
    const DataSet &set = file.GetDataSet();
    auto text = [&](const Tag &tag) { return decoded(set, text_of(set, tag)); };
    put(reply.texts.uid, text(SERIES_UID));
    put(reply.texts.modality, text(MODALITY));
    put(reply.texts.description, text(DESCRIPTION));
    put(reply.texts.study_uid, text(STUDY_UID));
    put(reply.texts.frame_uid, text(FRAME_OF_REFERENCE));
    put(reply.texts.instance_uid, text(SOP_INSTANCE));
    put(reply.texts.image_type, text(IMAGE_TYPE));
    put(reply.texts.patient, text(text_of(set, PATIENT_ID).empty() ? PATIENT_NAME : PATIENT_ID));
    reply.instance_number = integer_of(set, INSTANCE_NUMBER);
    reply.images_in_acquisition = integer_of(set, IMAGES_IN_ACQUISITION);
    reply.number = strtoll(text_of(set, SERIES_NUMBER).c_str(), nullptr, 10);
    reply.layout = {short_of(set, ROWS), short_of(set, COLUMNS), short_of(set, BITS_ALLOCATED),
                    short_of(set, BITS_STORED), short_of(set, HIGH_BIT)};

    std::string kind = text_of(set, SOP_CLASS);
    kind = kind.empty() ? text_of(file.GetHeader(), MEDIA_CLASS) : kind;
    put(reply.texts.sop_class, kind);
    kind += ".";
    auto is_kind = [&](const char *root) { return kind.rfind(root, 0) == 0; };
    auto flag = [&](uint32_t bit, bool is_set) { reply.flags |= is_set ? bit : 0; };
    const gdcm::TransferSyntax &syntax = file.GetHeader().GetDataSetTransferSyntax();
    flag(CT_DICOM_IS_DIRECTORY, is_kind(DIRECTORY));
    flag(CT_DICOM_IS_IMAGE, set.FindDataElement(ROWS) || set.FindDataElement(POSITION) ||
                                is_kind(CT_IMAGE) || is_kind(MR_IMAGE) || is_kind(PET_IMAGE));
    flag(CT_DICOM_IS_STRUCTURE_SET, is_kind(STRUCTURE_SET));
    flag(CT_DICOM_IS_SEGMENTATION, is_kind(SEGMENTATION) || is_kind(LABEL_MAP));
    flag(CT_DICOM_IS_DOSE, is_kind(DOSE));
    flag(CT_DICOM_IS_CAPTURE, is_kind(SECONDARY_CAPTURE));
    flag(CT_DICOM_IS_LOCALIZER, text_of(set, IMAGE_TYPE).find("LOCALIZER") != std::string::npos);
    flag(CT_DICOM_IS_LOSSY, text_of(set, LOSSY) == "01");
    flag(CT_DICOM_IS_GREY, short_of(set, SAMPLES) <= 1 &&
                               text_of(set, PHOTOMETRIC).find("PALETTE") == std::string::npos);
    flag(CT_DICOM_IS_SIGNED, short_of(set, REPRESENTATION) == 1);
    flag(CT_DICOM_IS_BIG_ENDIAN, syntax == gdcm::TransferSyntax::ExplicitVRBigEndian);
    flag(CT_DICOM_NEEDS_DECODING, syntax != gdcm::TransferSyntax::ImplicitVRLittleEndian &&
                                      syntax != gdcm::TransferSyntax::ExplicitVRLittleEndian);
    flag(CT_DICOM_IS_JPEG_2000, syntax == gdcm::TransferSyntax::JPEG2000Lossless ||
                                    syntax == gdcm::TransferSyntax::JPEG2000);
    flag(CT_DICOM_IS_LOSSLESS_JPEG, syntax == gdcm::TransferSyntax::JPEGLosslessProcess14 ||
                                        syntax == gdcm::TransferSyntax::JPEGLosslessProcess14_1);
    flag(CT_DICOM_IS_JPEG_LS, syntax == gdcm::TransferSyntax::JPEGLSLossless);
    read_padding(set, reply);
    read_references(set, reply);
}

/* GDCM fills what is missing from a short file with zeros, so the lengths are followed here. */
void locate_pixels(std::istream &stream, const gdcm::TransferSyntax &syntax, int64_t file_bytes,
                   ct_dicom_reply &reply) {
    bool is_big_endian = syntax.GetSwapCode() == gdcm::SwapCode::BigEndian;
    uint32_t pixel_tag = is_big_endian ? 0x1000e07f : 0x00107fe0;
    int64_t at = stream.good() ? static_cast<int64_t>(stream.tellg()) : 0;
    if (at < 12 || (word_at(stream, at - 8) != pixel_tag && word_at(stream, at - 12) != pixel_tag))
        throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short, or has no pixel data");
    reply.pixel_offset = at;
    reply.pixel_length = word_at(stream, at - 4, is_big_endian);
    if (reply.pixel_length != UNDEFINED_LENGTH) {
        if (at + reply.pixel_length > file_bytes)
            throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short");
        return;
    }
    const uint32_t item = 0xe000fffe, end_of_items = 0xe0ddfffe;
    while (word_at(stream, at) == item)
        at += 8 + static_cast<int64_t>(word_at(stream, at + 4));
    if (word_at(stream, at) != end_of_items)
        throw Problem(CT_CAUSE_CORRUPT_DATA, "its compressed pixel data is damaged");
    word_at(stream, at + 4);
    reply.flags |= CT_DICOM_NEEDS_DECODING;
    reply.pixel_length = -1;
}

void read_header(const Request &request, bool whole, Answer &answer) {
    ct_dicom_reply &reply = answer.reply;
    Input input = request.open(request.path);
    gdcm::Reader reader;
    reader.SetStream(*input.stream);
    bool is_read = whole ? reader.ReadUpToTag(PIXELS, {PIXELS}) : reader.ReadUpToTag(SERIES_NUMBER);
    const gdcm::File &file = reader.GetFile();
    describe(file, reply);
    if (!is_read)
        throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short, or its header is damaged");
    if (!whole)
        return;
    put(reply.texts.foreign_syntax, input.foreign_syntax);
    reply.flags |= input.was_deflated ? CT_DICOM_NEEDS_DECODING | CT_DICOM_IS_DEFLATED : 0;
    if (reply.flags & CT_DICOM_IS_IMAGE) {
        if (input.foreign_syntax.empty())
            locate_pixels(*input.stream, file.GetHeader().GetDataSetTransferSyntax(), input.bytes,
                          reply);
        else
            reply.pixel_length = -1;
        std::vector<ct_dicom_frame> frames = read_frames(file.GetDataSet(), reply);
        answer.add(frames.data(), frames.size() * sizeof frames[0]);
        reply.frame_count = static_cast<int64_t>(frames.size());
    }
    add_tags(request, file, answer);
}

} // namespace

void answer_series(const Request &request, Answer &answer) {
    read_header(request, false, answer);
}

void answer_header(const Request &request, Answer &answer) {
    read_header(request, true, answer);
}

} // namespace helper
