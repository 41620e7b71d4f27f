/* The only code that uses GDCM. It is a program of its own because GDCM is slow to load and,
 * given a corrupt file, may print, abort, spin or ask for gigabytes. */
#include "io/formats/dicom/protocol.h"

#include <gdcmImageReader.h>
#include <gdcmJPEG2000Codec.h>
#include <gdcmJPEGLSCodec.h>
#include <gdcmSequenceOfFragments.h>
#include <gdcmSequenceOfItems.h>
#include <gdcmTrace.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <sstream>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

namespace {

using gdcm::DataSet;
using gdcm::Tag;

const Tag MEDIA_CLASS(0x0002, 0x0002), IMAGE_TYPE(0x0008, 0x0008), SOP_CLASS(0x0008, 0x0016),
    MODALITY(0x0008, 0x0060), DESCRIPTION(0x0008, 0x103e), THICKNESS(0x0018, 0x0050),
    SERIES_UID(0x0020, 0x000e), SERIES_NUMBER(0x0020, 0x0011), POSITION(0x0020, 0x0032),
    ORIENTATION(0x0020, 0x0037), POSITION_GROUP(0x0020, 0x9113), ORIENTATION_GROUP(0x0020, 0x9116),
    SAMPLES(0x0028, 0x0002), PHOTOMETRIC(0x0028, 0x0004), FRAMES(0x0028, 0x0008),
    ROWS(0x0028, 0x0010), COLUMNS(0x0028, 0x0011), PIXEL_SPACING(0x0028, 0x0030),
    BITS_ALLOCATED(0x0028, 0x0100), BITS_STORED(0x0028, 0x0101), HIGH_BIT(0x0028, 0x0102),
    REPRESENTATION(0x0028, 0x0103), PADDING(0x0028, 0x0120), PADDING_LIMIT(0x0028, 0x0121),
    INTERCEPT(0x0028, 0x1052), SLOPE(0x0028, 0x1053), LOSSY(0x0028, 0x2110),
    LOOKUP_TABLE(0x0028, 0x3000), MEASURES_GROUP(0x0028, 0x9110), RESCALE_GROUP(0x0028, 0x9145),
    SHARED_GROUPS(0x5200, 0x9229), FRAME_GROUPS(0x5200, 0x9230), PIXELS(0x7fe0, 0x0010);

/* SOP classes. With its dot, each stands for its enhanced forms too. */
const char DIRECTORY[] = "1.2.840.10008.1.3.10.", CT_IMAGE[] = "1.2.840.10008.5.1.4.1.1.2.",
           MR_IMAGE[] = "1.2.840.10008.5.1.4.1.1.4.", PET_IMAGE[] = "1.2.840.10008.5.1.4.1.1.128.",
           SECONDARY_CAPTURE[] = "1.2.840.10008.5.1.4.1.1.7.";

const uint32_t UNDEFINED_LENGTH = 0xffffffff;
const char WRONG_SIZE[] = "its pixel data does not have the size that its header gives";

void send(const void *bytes, size_t size) {
    for (const char *at = static_cast<const char *>(bytes); size > 0;) {
        ssize_t count = write(STDIN_FILENO, at, size);
        if (count <= 0)
            _exit(1);
        at += count;
        size -= count;
    }
}

template <size_t N> void put(char (&field)[N], const std::string &text) {
    snprintf(field, N, "%s", text.c_str());
}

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

/* False, leaving `numbers` alone, if the tag is absent or empty. GDCM's own parser would take "0,5"
 * for 0. */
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
        throw std::runtime_error("a sequence in its header is damaged");
    return items;
}

void read_frame(const DataSet &set, ct_dicom_frame &frame, ct_dicom_reply &reply) {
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
    for (const Tag &tag : {POSITION_GROUP, ORIENTATION_GROUP, MEASURES_GROUP, RESCALE_GROUP}) {
        auto group = sequence_of(groups, tag);
        if (group->GetNumberOfItems() > 0)
            read_frame(group->GetItem(1).GetNestedDataSet(), frame, reply);
    }
}

/* In an enhanced file, a frame's own groups overrule the shared ones. */
std::vector<ct_dicom_frame> read_frames(const DataSet &set, ct_dicom_reply &reply) {
    double count = 1;
    read_numbers(set, FRAMES, &count, 1);
    if (!(count >= 1 && count <= CT_DICOM_MAX_FRAMES))
        throw std::runtime_error("its NumberOfFrames is not a number from 1 to 1048576");
    ct_dicom_frame common = {
        {NAN, NAN, NAN}, {NAN, NAN, NAN, NAN, NAN, NAN}, {NAN, NAN}, NAN, 1, 0, 0};
    read_frame(set, common, reply);
    auto shared = sequence_of(set, SHARED_GROUPS), own = sequence_of(set, FRAME_GROUPS);
    if (shared->GetNumberOfItems() > 0)
        read_groups(shared->GetItem(1).GetNestedDataSet(), common, reply);
    std::vector<ct_dicom_frame> frames(static_cast<size_t>(count), common);
    if (frames.size() != std::max<size_t>(own->GetNumberOfItems(), 1))
        throw std::runtime_error("it is a multi-frame file without a position for each frame");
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

void describe(const gdcm::File &file, ct_dicom_reply &reply) {
    const DataSet &set = file.GetDataSet();
    put(reply.uid, text_of(set, SERIES_UID));
    put(reply.modality, text_of(set, MODALITY));
    put(reply.description, text_of(set, DESCRIPTION));
    reply.number = strtoll(text_of(set, SERIES_NUMBER).c_str(), nullptr, 10);
    reply.layout = {short_of(set, ROWS), short_of(set, COLUMNS), short_of(set, BITS_ALLOCATED),
                    short_of(set, BITS_STORED), short_of(set, HIGH_BIT)};

    std::string kind = text_of(set, SOP_CLASS);
    kind = (kind.empty() ? text_of(file.GetHeader(), MEDIA_CLASS) : kind) + ".";
    auto is_kind = [&](const char *root) { return kind.rfind(root, 0) == 0; };
    auto flag = [&](uint32_t bit, bool is_set) { reply.flags |= is_set ? bit : 0; };
    const gdcm::TransferSyntax &syntax = file.GetHeader().GetDataSetTransferSyntax();
    flag(CT_DICOM_IS_DIRECTORY, is_kind(DIRECTORY));
    flag(CT_DICOM_IS_IMAGE, set.FindDataElement(ROWS) || set.FindDataElement(POSITION) ||
                                is_kind(CT_IMAGE) || is_kind(MR_IMAGE) || is_kind(PET_IMAGE));
    flag(CT_DICOM_IS_CAPTURE, is_kind(SECONDARY_CAPTURE));
    flag(CT_DICOM_IS_LOCALIZER, text_of(set, IMAGE_TYPE).find("LOCALIZER") != std::string::npos);
    flag(CT_DICOM_IS_LOSSY, text_of(set, LOSSY) == "01");
    flag(CT_DICOM_IS_GREY, short_of(set, SAMPLES) <= 1 &&
                               text_of(set, PHOTOMETRIC).find("PALETTE") == std::string::npos);
    flag(CT_DICOM_IS_SIGNED, short_of(set, REPRESENTATION) == 1);
    flag(CT_DICOM_IS_BIG_ENDIAN, syntax == gdcm::TransferSyntax::ExplicitVRBigEndian);
    flag(CT_DICOM_NEEDS_DECODING, syntax != gdcm::TransferSyntax::ImplicitVRLittleEndian &&
                                      syntax != gdcm::TransferSyntax::ExplicitVRLittleEndian);
    read_padding(set, reply);
}

uint32_t word_at(std::istream &stream, int64_t offset, bool is_big_endian = false) {
    unsigned char bytes[4] = {0};
    stream.clear();
    if (!stream.seekg(offset).read(reinterpret_cast<char *>(bytes), sizeof bytes))
        throw std::runtime_error("it is cut short");
    if (is_big_endian)
        std::reverse(bytes, bytes + 4);
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | static_cast<uint32_t>(bytes[3]) << 24;
}

/* GDCM fills what is missing from a short file with zeros, so the lengths are followed here. */
void locate_pixels(std::istream &stream, const gdcm::TransferSyntax &syntax, int64_t file_bytes,
                   ct_dicom_reply &reply) {
    if (syntax.IsEncoded())
        throw std::runtime_error("the deflated transfer syntax is not supported");
    bool is_big_endian = syntax.GetSwapCode() == gdcm::SwapCode::BigEndian;
    uint32_t pixel_tag = is_big_endian ? 0x1000e07f : 0x00107fe0;
    int64_t at = stream.good() ? static_cast<int64_t>(stream.tellg()) : 0;
    if (at < 12 || (word_at(stream, at - 8) != pixel_tag && word_at(stream, at - 12) != pixel_tag))
        throw std::runtime_error("it is cut short, or has no pixel data");
    reply.pixel_offset = at;
    reply.pixel_length = word_at(stream, at - 4, is_big_endian);
    if (reply.pixel_length != UNDEFINED_LENGTH) {
        if (at + reply.pixel_length > file_bytes)
            throw std::runtime_error("it is cut short");
        return;
    }
    const uint32_t item = 0xe000fffe, end_of_items = 0xe0ddfffe;
    while (word_at(stream, at) == item)
        at += 8 + static_cast<int64_t>(word_at(stream, at + 4));
    if (word_at(stream, at) != end_of_items)
        throw std::runtime_error("its compressed pixel data is damaged");
    word_at(stream, at + 4);
    reply.flags |= CT_DICOM_NEEDS_DECODING;
    reply.pixel_length = -1;
}

std::vector<ct_dicom_frame> read_header(std::istream &stream, int64_t file_bytes, bool whole,
                                        ct_dicom_reply &reply) {
    gdcm::Reader reader;
    reader.SetStream(stream);
    bool is_read = whole ? reader.ReadUpToTag(PIXELS, {PIXELS}) : reader.ReadUpToTag(SERIES_NUMBER);
    const gdcm::File &file = reader.GetFile();
    describe(file, reply);
    if (!is_read)
        throw std::runtime_error("it is cut short, or its header is damaged");
    if (!whole || !(reply.flags & CT_DICOM_IS_IMAGE))
        return {};
    locate_pixels(stream, file.GetHeader().GetDataSetTransferSyntax(), file_bytes, reply);
    return read_frames(file.GetDataSet(), reply);
}

/* libjpeg tells of damaged data only by printing, and then makes the pixels up. */
void check_printed() {
    char printed[4096] = "";
    if (pread(STDERR_FILENO, printed, sizeof printed - 1, 0) < 0)
        throw std::runtime_error("the decoder's messages cannot be read");
    for (const char *sign : {"Corrupt JPEG", "Premature end"})
        if (const char *line = strstr(printed, sign))
            throw std::runtime_error("its compressed pixel data is damaged (" +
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
            throw std::runtime_error(WRONG_SIZE);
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
                throw std::runtime_error(WRONG_SIZE);
        return;
    }
}

std::vector<char> read_pixels(std::istream &stream, size_t size) {
    gdcm::ImageReader reader;
    reader.SetStream(stream);
    if (!reader.Read())
        throw std::runtime_error("its pixel data is damaged, or in a form that GDCM cannot read");
    const gdcm::Image &image = reader.GetImage();
    const DataSet &set = reader.GetFile().GetDataSet();
    if (image.GetBufferLength() != size || image.GetColumns() != short_of(set, COLUMNS))
        throw std::runtime_error(WRONG_SIZE);
    check_compressed_size(image);
    std::vector<char> pixels(size);
    bool is_decoded = image.GetBuffer(pixels.data());
    check_printed();
    if (!is_decoded || image.GetBufferLength() != size)
        throw std::runtime_error("its pixel data is damaged, or in a form that GDCM cannot decode");
    return pixels;
}

/* Far above what any sound file needs, so that a damaged length or a loop ends soon. */
void limit_resources(int64_t bytes) {
    rlimit memory = {};
    getrlimit(RLIMIT_DATA, &memory);
    memory.rlim_cur = std::min<rlim_t>(memory.rlim_max, (256 << 20) + 16 * bytes);
    setrlimit(RLIMIT_DATA, &memory);
    itimerval processor_time = {{0, 0}, {10 + (bytes >> 20), 0}};
    setitimer(ITIMER_PROF, &processor_time, nullptr);
}

void answer(const ct_dicom_request &request, const std::string &path) {
    ct_dicom_reply reply = {};
    std::vector<ct_dicom_frame> frames;
    std::vector<char> pixels;
    try {
        struct stat facts;
        std::ifstream stream(path, std::ios::binary);
        if (!stream || stat(path.c_str(), &facts) != 0)
            throw std::runtime_error(std::string("cannot open: ") + strerror(errno));
        if (facts.st_size == 0)
            throw std::runtime_error("it is empty");
        limit_resources(facts.st_size + request.pixel_bytes);
        if (request.kind == CT_DICOM_ASK_PIXELS)
            pixels = read_pixels(stream, request.pixel_bytes);
        else
            frames = read_header(stream, facts.st_size, request.kind == CT_DICOM_ASK_HEADER, reply);
    } catch (const std::runtime_error &cause) {
        put(reply.problem, cause.what());
    } catch (...) {
        put(reply.problem, "it is damaged: GDCM gave up on it");
    }
    reply.frame_count = static_cast<int64_t>(frames.size());
    send(&reply, sizeof reply);
    send(frames.data(), frames.size() * sizeof(ct_dicom_frame));
    send(pixels.data(), pixels.size());
}

} // namespace

/* Takes the place of OpenJPEG's own, by which GDCM would start a thread on each of the machine's
 * cores for every slice. The library already runs as many helpers as it may use cores. */
extern "C" int opj_get_num_cpus() {
    return 1;
}

int main() {
    rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    gdcm::Trace::WarningOff();
    if (dup2(memfd_create("printed", 0), STDERR_FILENO) < 0)
        return 1;
    for (ct_dicom_request request; fread(&request, sizeof request, 1, stdin) == 1;) {
        if (request.protocol != CT_DICOM_PROTOCOL)
            return CT_DICOM_EXIT_MISMATCH;
        std::string path(request.path_bytes, '\0');
        if (fread(&path[0], 1, path.size(), stdin) != path.size() ||
            ftruncate(STDERR_FILENO, 0) != 0 || lseek(STDERR_FILENO, 0, SEEK_SET) != 0)
            return 1;
        answer(request, path);
    }
    return 0;
}
