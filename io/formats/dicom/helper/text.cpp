/* Text, from the character sets that SpecificCharacterSet names (PS3.3, C.12.1.1.2). */
#include "io/formats/dicom/helper/helper.h"

#include <algorithm>
#include <cstring>
#include <iconv.h>

namespace helper {
namespace {

const Tag CHARACTER_SET(0x0008, 0x0005);
const char ESCAPE = '\x1b';

struct CharacterSet {
    const char *term;   /* its last word: "ISO_IR 144" and "ISO 2022 IR 144" are one set */
    const char *escape; /* what switches to it within a text */
    const char *name;   /* iconv's */
};

/* The first serves where none is declared. DICOM then allows only ASCII, which is part of it. */
const CharacterSet SETS[] = {
    {"100", "-A", "ISO-8859-1"},  {"101", "-B", "ISO-8859-2"},     {"109", "-C", "ISO-8859-3"},
    {"110", "-D", "ISO-8859-4"},  {"144", "-L", "ISO-8859-5"},     {"127", "-G", "ISO-8859-6"},
    {"126", "-F", "ISO-8859-7"},  {"138", "-H", "ISO-8859-8"},     {"148", "-M", "ISO-8859-9"},
    {"203", "-b", "ISO-8859-15"}, {"166", "-T", "TIS-620"},        {"13", ")I", "CP932"},
    {"149", "$)C", "EUC-KR"},     {"58", "$)A", "GB2312"},         {"192", nullptr, "UTF-8"},
    {"GBK", nullptr, "GBK"},      {"GB18030", nullptr, "GB18030"},
};

/* What is not a character of the set becomes U+FFFD. */
std::string converted(const char *name, std::string text) {
    iconv_t converter = iconv_open("UTF-8", name);
    if (reinterpret_cast<intptr_t>(converter) == -1)
        throw Problem(CT_CAUSE_BAD_HEADER,
                      std::string("this system's iconv lacks its character set, ") + name);
    std::string result(4 * text.size(), '\0');
    char *in = &text[0], *out = &result[0];
    size_t in_left = text.size(), out_left = result.size();
    while (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1)) {
        out = std::copy_n("\xef\xbf\xbd", 3, out);
        out_left -= 3;
        in++;
        in_left--;
    }
    iconv_close(converter);
    result.resize(result.size() - out_left);
    return result;
}

const char *first_set(const DataSet &top) {
    std::string term = text_of(top, CHARACTER_SET);
    term = term.substr(0, term.find('\\'));
    term.erase(term.find_last_not_of(' ') + 1);
    term.erase(0, term.find_last_of(" _-") + 1);
    for (const CharacterSet &set : SETS)
        if (term == set.term)
            return set.name;
    return SETS[0].name;
}

} // namespace

std::string decoded(const DataSet &top, const std::string &text) {
    if (std::none_of(text.begin(), text.end(), [](char c) { return c == ESCAPE || (c & 0x80); }))
        return text;
    const char *name = first_set(top);
    std::string result;
    for (size_t at = 0, end; at < text.size(); at = end) {
        end = std::min(text.find(ESCAPE, at + 1), text.size());
        std::string piece = text.substr(at, end - at);
        auto follows = [&](const char *escape) {
            return escape && piece[0] == ESCAPE && piece.compare(1, strlen(escape), escape) == 0;
        };
        /* Kanji take the place of ASCII, and iconv reads their escapes itself. */
        if (follows("$B") || follows("$(D")) {
            result += converted("ISO-2022-JP-2", piece);
            continue;
        }
        size_t escape_bytes = follows("(B") || follows("(J") ? 3 : 0;
        for (const CharacterSet &set : SETS)
            if (follows(set.escape)) {
                name = set.name;
                escape_bytes = 1 + strlen(set.escape);
            }
        result += converted(name, piece.substr(escape_bytes));
    }
    return result;
}

} // namespace helper
