/* The cells with which the page exports a case. They must stay text in a spreadsheet, and still be
 * the exact names and paths when they are read as a manifest. The apostrophe of summary.csv would
 * change them, so a row that would need one is percent-encoded instead. */
#include "core/base/letter_case.h"
#include "pipeline/results/json.h"
#include "pipeline/results/report/files.h"

static bool is_printable(const char *cell) {
    if (!cell[ct_plain_length(cell)])
        return true;
    ct_text printable = {0};
    ct_text_add_printable(&printable, cell);
    bool is = !printable.failed && strcmp(printable.data, cell) == 0;
    ct_text_free(&printable);
    return is;
}

static bool needs_encoding(const char *cell) {
    double number;
    if (cell[0] == '-' && ct_parse_number(cell, &number))
        return false;
    for (const char *at = cell; (at = strchr(at, ';')); at++)
        if (ct_csv_starts_formula(at + 1))
            return true;
    return ct_csv_starts_formula(cell) || cell[0] == ' ' || ct_ends_with(cell, " ") ||
           !is_printable(cell);
}

/* Tags go along, for a config that keeps them, unless their names mean something else there. */
static bool is_exported(ct_tag tag) {
    static const char *const taken[] = {"image", "labels", "decision", "result"};
    for (size_t i = 0; i < CT_COUNT(taken); i++)
        if (ct_same_word(tag.name, taken[i]))
            return false;
    return tag.name[0] && !strchr(tag.name, ':') && !needs_encoding(tag.name);
}

static void add_cell(ct_text *text, bool is_encoded, const char *column, const char *cell) {
    ct_text_add(text, ",");
    ct_json_write_string_in_page(text, column);
    ct_text_add(text, ":");
    if (!is_encoded) {
        ct_json_write_string_in_page(text, cell);
        return;
    }
    ct_text_add(text, "\"");
    for (const char *at = cell; *at; at++) {
        bool is_plain = strchr(CT_BASE64_DIGITS "._", *at) && *at != '+' && *at != '=';
        ct_text_printf(text, is_plain ? "%c" : "%%%02X", (unsigned char)*at);
    }
    ct_text_add(text, "\"");
}

void ct_page_manifest_row(ct_text *text, const ct_summary_row *row) {
    bool is_encoded = needs_encoding(row->name);
    for (size_t i = 0; i < row->source_count; i++)
        is_encoded |= needs_encoding(row->sources[i].text);
    for (size_t i = 0; i < row->tag_count; i++)
        is_encoded |= needs_encoding(ct_summary_tag(row, i).text);

    size_t start = text->length;
    add_cell(text, is_encoded, "case", row->name);
    for (size_t i = 0; i < row->source_count; i++)
        if (!needs_encoding(row->sources[i].column))
            add_cell(text, is_encoded, row->sources[i].column, row->sources[i].text);
    for (size_t i = 0; i < row->tag_count; i++) {
        ct_tag tag = ct_summary_tag(row, i);
        if (is_exported(tag))
            add_cell(text, is_encoded, tag.name, tag.text);
    }
    if (is_encoded)
        add_cell(text, false, "row:encoding", "percent");
    ct_text_add(text, "}");
    if (!text->failed)
        text->data[start] = '{'; /* in place of the first comma */
}
