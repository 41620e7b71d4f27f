/* Opens a file for GDCM. Two kinds are rewritten in memory first. GDCM would inflate a deflated
 * file, but take one that is cut short for whole. And it refuses even the header of a file whose
 * compression it does not know, although that header is written like any other. */
#include "io/formats/dicom/helper/helper.h"

#include <gdcmTransferSyntax.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

namespace helper {
namespace {

const char EXPLICIT_LITTLE_ENDIAN[] = "1.2.840.10008.1.2.1", DEFLATED[] = "1.2.840.10008.1.2.1.99",
           STANDARD_SYNTAX[] = "1.2.840.10008.1.2.";
const int64_t FIRST_ELEMENT = 132;
const size_t MAX_INFLATED_BYTES = size_t{2} << 30;

void set_limits(rlim_t bytes, time_t seconds) {
    rlimit memory = {};
    getrlimit(RLIMIT_DATA, &memory);
    memory.rlim_cur = std::min(memory.rlim_max, bytes);
    setrlimit(RLIMIT_DATA, &memory);
    itimerval processor_time = {{0, 0}, {seconds, 0}};
    setitimer(ITIMER_PROF, &processor_time, nullptr);
}

/* Far above what any sound file needs, so that a damaged length or a loop ends soon. */
void limit_resources(int64_t bytes) {
    set_limits((256 << 20) + 16 * bytes, 10 + (bytes >> 20));
}

/* The file meta group, which is never deflated. */
struct Meta {
    std::string syntax;
    size_t syntax_at, syntax_bytes, end;
};

Meta read_meta(std::istream &stream) {
    char start[4096];
    size_t size = stream.read(start, sizeof start).gcount();
    auto number = [&](size_t at, int bytes) {
        size_t value = 0;
        while (bytes-- > 0)
            value = value << 8 | static_cast<unsigned char>(start[at + bytes]);
        return value;
    };
    bool has_preamble = size >= FIRST_ELEMENT && memcmp(start + FIRST_ELEMENT - 4, "DICM", 4) == 0;
    Meta meta = {"", 0, 0, has_preamble ? size_t{FIRST_ELEMENT} : 0};
    while (meta.end + 12 <= size && number(meta.end, 2) == 2) {
        bool is_long = start[meta.end + 4] == 'O';
        size_t at = meta.end + (is_long ? 12 : 8);
        size_t length = is_long ? number(meta.end + 8, 4) : number(meta.end + 6, 2);
        if (number(meta.end + 2, 2) == 0x10 && at + length <= size)
            meta = {std::string(start + at, length).c_str(), at, length, meta.end};
        meta.end = at + length;
    }
    meta.syntax.erase(meta.syntax.find_last_not_of(' ') + 1);
    return meta;
}

std::string inflated(std::string file, size_t from) {
    std::string whole = file.substr(0, from);
    z_stream packed = {};
    packed.next_in = reinterpret_cast<Bytef *>(&file[whole.size()]);
    packed.avail_in = static_cast<uInt>(file.size() - whole.size());
    int status = inflateInit2(&packed, -MAX_WBITS);
    while (status == Z_OK && whole.size() < MAX_INFLATED_BYTES) {
        char piece[1 << 16];
        packed.next_out = reinterpret_cast<Bytef *>(piece);
        packed.avail_out = sizeof piece;
        status = inflate(&packed, Z_NO_FLUSH);
        whole.append(piece, sizeof piece - packed.avail_out);
    }
    inflateEnd(&packed);
    if (status == Z_OK)
        throw Problem(CT_CAUSE_PAST_LIMIT, "it inflates to more than the limit of 2 GiB");
    if (status != Z_STREAM_END)
        throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short, or its deflated data is damaged");
    return whole;
}

std::string name_of_syntax(const std::string &uid) {
    std::string last = uid.substr(strlen(STANDARD_SYNTAX));
    if (last == "4.201" || last == "4.202" || last == "4.203")
        return "HTJ2K (" + uid + ")";
    if (last == "4.110" || last == "4.111" || last == "4.112")
        return "JPEG XL (" + uid + ")";
    return uid;
}

} // namespace

void lift_limits() {
    set_limits(RLIM_INFINITY, 0);
}

Input Request::open(const std::string &file) const {
    struct stat facts;
    Input input = {std::make_unique<std::ifstream>(file, std::ios::binary), 0, false, "", ""};
    if (!*input.stream || stat(file.c_str(), &facts) != 0)
        throw Problem(CT_CAUSE_CANNOT_READ, std::string("cannot open: ") + strerror(errno));
    if (facts.st_size == 0)
        throw Problem(CT_CAUSE_UNKNOWN_FORMAT, "it is empty");
    input.bytes = facts.st_size;
    Meta meta = read_meta(*input.stream);
    input.stream->clear();
    input.stream->seekg(0);
    input.syntax = meta.syntax;
    input.was_deflated = meta.syntax == DEFLATED;
    if (meta.syntax.rfind(STANDARD_SYNTAX, 0) == 0 &&
        meta.syntax_bytes >= sizeof EXPLICIT_LITTLE_ENDIAN &&
        gdcm::TransferSyntax::GetTSType(meta.syntax.c_str()) == gdcm::TransferSyntax::TS_END)
        input.foreign_syntax = name_of_syntax(meta.syntax);
    if (input.was_deflated || !input.foreign_syntax.empty()) {
        lift_limits();
        std::string bytes(input.bytes, '\0');
        bytes.resize(input.stream->read(&bytes[0], input.bytes).gcount());
        if (input.was_deflated)
            bytes = inflated(std::move(bytes), meta.end);
        std::string syntax = EXPLICIT_LITTLE_ENDIAN;
        syntax.resize(meta.syntax_bytes);
        bytes.replace(meta.syntax_at, meta.syntax_bytes, syntax);
        input.bytes = static_cast<int64_t>(bytes.size());
        input.stream = std::make_unique<std::istringstream>(bytes);
    }
    limit_resources(input.bytes + pixel_bytes + static_cast<int64_t>(argument.size()));
    return input;
}

} // namespace helper
