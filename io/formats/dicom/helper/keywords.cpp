/* The tags that users name by their keywords, as text. */
#include "io/formats/dicom/helper/helper.h"
#include "io/formats/dicom/helper/tags.h"
#include "io/formats/tag.h"

#include <gdcmDicts.h>
#include <gdcmGlobal.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <strings.h>

namespace helper {
namespace {

using gdcm::VR;

const Tag AGENT(0x0018, 0x0010), AGENTS(0x0018, 0x0012), AGENT_VOLUME(0x0018, 0x1041);
const size_t MAX_VALUE_BYTES = 1024;

struct Keyword {
    Tag tag;
    VR::VRType type;
    ct_tag_kind kind;
};

bool look_up(const std::string &word, Keyword &keyword) {
    keyword.kind = CT_TAG_BOOLEAN;
    if (strcasecmp(word.c_str(), "contrast") == 0)
        return true;
    const gdcm::Dict &known = gdcm::Global::GetInstance().GetDicts().GetPublicDict();
    for (auto entry = known.Begin(); entry != known.End(); ++entry) {
        if (word.empty() || strcasecmp(word.c_str(), entry->second.GetKeyword()) != 0)
            continue;
        VR::VRType type = entry->second.GetVR();
        auto is_any = [&](long long types) { return (type & ~types) == 0; };
        keyword = {entry->first, type, CT_TAG_FREE_TEXT};
        if (is_any(VR::DS | VR::IS | VR::US | VR::SS | VR::UL | VR::SL | VR::FL | VR::FD))
            keyword.kind = CT_TAG_NUMBER;
        else if (is_any(VR::CS | VR::DA | VR::DT | VR::TM | VR::AS))
            keyword.kind = CT_TAG_CODE;
        return keyword.kind == CT_TAG_NUMBER || (type & VR::VRASCII);
    }
    return false;
}

/* An enhanced file keeps tags such as KVP in its functional groups; the first frame's count. */
std::string find_bytes(const DataSet &top, const Tag &tag) {
    std::string bytes = bytes_of(top, tag);
    for (const Tag &groups_tag : {FRAME_GROUPS, SHARED_GROUPS}) {
        if (!bytes.empty() || !top.FindDataElement(groups_tag))
            continue;
        auto groups = sequence_of(top, groups_tag);
        if (groups->GetNumberOfItems() == 0)
            continue;
        for (const gdcm::DataElement &group : groups->GetItem(1).GetNestedDataSet().GetDES()) {
            if (!bytes.empty() || group.GetTag().IsPrivate() || group.GetTag().IsGroupLength() ||
                group.IsEmpty())
                continue;
            auto items = group.GetValueAsSQ();
            if (items && items->GetNumberOfItems() > 0)
                bytes = bytes_of(items->GetItem(1).GetNestedDataSet(), tag);
        }
    }
    return bytes;
}

template <typename Number> std::string printed(const std::string &bytes, int digits = 15) {
    std::ostringstream text;
    text.precision(digits);
    for (size_t at = 0; at + sizeof(Number) <= bytes.size(); at += sizeof(Number)) {
        Number number;
        memcpy(&number, &bytes[at], sizeof number);
        text << (at > 0 ? "\\" : "") << number;
    }
    return text.str();
}

/* Each of several values may be padded. */
std::string trimmed(const std::string &text) {
    std::istringstream values(text);
    std::string result;
    for (std::string value; getline(values, value, '\\');) {
        value.erase(value.find_last_not_of(' ') + 1);
        result += value.erase(0, value.find_first_not_of(' ')) + "\\";
    }
    return result.erase(result.find_last_not_of('\\') + 1);
}

/* Some consoles write a word for "no" into the agent's field. */
bool has_contrast(const DataSet &top) {
    std::string agent = text_of(top, AGENT);
    for (const char *denial : {"none", "no", "n", "0", "n/a"})
        if (strcasecmp(agent.c_str(), denial) == 0)
            return false;
    return !agent.empty() || atof(text_of(top, AGENT_VOLUME).c_str()) > 0 ||
           (top.FindDataElement(AGENTS) && !top.GetDataElement(AGENTS).IsEmpty());
}

std::string value_of(const gdcm::File &file, const Keyword &keyword, bool is_signed) {
    const DataSet &top = file.GetDataSet();
    if (keyword.kind == CT_TAG_BOOLEAN)
        return has_contrast(top) ? "true" : "false";
    std::string bytes = keyword.tag.GetGroup() == 2 ? bytes_of(file.GetHeader(), keyword.tag)
                                                    : find_bytes(top, keyword.tag);
    switch (keyword.type == VR::US_SS ? (is_signed ? VR::SS : VR::US) : keyword.type) {
    case VR::US: return printed<uint16_t>(bytes);
    case VR::SS: return printed<int16_t>(bytes);
    case VR::UL: return printed<uint32_t>(bytes);
    case VR::SL: return printed<int32_t>(bytes);
    case VR::FL: return printed<float>(bytes, 7);
    case VR::FD: return printed<double>(bytes);
    default: return trimmed(decoded(top, bytes.c_str()));
    }
}

} // namespace

void add_tags(const Request &request, const gdcm::File &file, Answer &answer) {
    /* Every file of an export is asked for the same ones. */
    static std::string asked;
    static std::vector<Keyword> keywords;
    if (asked != request.argument) {
        std::vector<Keyword> found;
        std::istringstream words(request.argument);
        for (std::string word; getline(words, word, '\0');) {
            found.emplace_back();
            if (look_up(word, found.back()))
                continue;
            answer.reply.unknown_keyword = static_cast<int32_t>(found.size());
            return;
        }
        keywords = found;
        asked = request.argument;
    }
    for (const Keyword &keyword : keywords) {
        char text[1 + MAX_VALUE_BYTES];
        put(text, static_cast<char>(keyword.kind) +
                      value_of(file, keyword, answer.reply.flags & CT_DICOM_IS_SIGNED));
        size_t length = strlen(text);
        std::replace(text, text + length, CT_DICOM_TAG_END, ' ');
        text[length] = CT_DICOM_TAG_END;
        answer.add(text, length + 1);
    }
}

} // namespace helper
