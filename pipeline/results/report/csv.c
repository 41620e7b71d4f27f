#include "pipeline/results/report/files.h"

bool ct_csv_starts_formula(const char *text) {
    char first = text[strspn(text, " \"")];
    return first != '\0' && strchr("=+-@", first) != NULL;
}

/* An apostrophe keeps a spreadsheet from running the cell. Where the list separator is a
 * semicolon, each of those begins a cell too. */
void ct_csv_cell(ct_text *text, const char *string) {
    if (!string[ct_plain_length(string)] && !strpbrk(string, ",\";") &&
        !ct_csv_starts_formula(string)) {
        ct_text_add(text, string);
        return;
    }
    ct_text printable = {0};
    ct_text_add_printable(&printable, string);
    text->failed |= printable.failed;
    const char *cell = printable.data ? printable.data : "";
    bool is_quoted = strpbrk(cell, ",\"") != NULL;
    ct_text_add(text, is_quoted ? "\"" : "");
    for (const char *at = cell; *at; at++) {
        if ((at == cell || at[-1] == ';') && ct_csv_starts_formula(at))
            ct_text_add(text, "'");
        if (*at == '"')
            ct_text_add(text, "\"");
        ct_text_append(text, at, 1);
    }
    ct_text_add(text, is_quoted ? "\"" : "");
    ct_text_free(&printable);
}

static void add_next_cell(ct_text *text, const char *string) {
    ct_text_add(text, ",");
    ct_csv_cell(text, string);
}

static void add_warning_codes(ct_text *text, const ct_warnings *warnings) {
    ct_text codes = {0};
    for (size_t i = 0; i < warnings->count; i++) {
        size_t first = 0;
        while (strcmp(warnings->items[first].code, warnings->items[i].code) != 0)
            first++;
        if (first == i)
            ct_text_printf(&codes, "%s%s", i > 0 ? ";" : "", warnings->items[i].code);
    }
    text->failed |= codes.failed;
    add_next_cell(text, codes.data ? codes.data : "");
    ct_text_free(&codes);
}

void ct_csv_header(ct_text *text, const ct_summary *summary) {
    ct_text_add(text, "case,status,error,warnings");
    for (size_t column = 0; column < ct_summary_column_count(summary); column++)
        add_next_cell(text, ct_summary_column_name(summary, column));
    ct_text_add(text, ",orientation,device");
    ct_text_add(text, summary->is_as_first_release ? "" : ",cause");
    ct_text_add(text, summary->stages.count > 1 ? ",stages" : "");
    for (size_t column = 0; column < summary->tag_count; column++)
        add_next_cell(text, summary->tags[column]);
    ct_text_add(text, "\n");
}

void ct_csv_row(ct_text *text, const ct_summary *summary, const ct_summary_row *row) {
    ct_csv_cell(text, row->name);
    add_next_cell(text, row->status);
    add_next_cell(text, row->error);
    add_warning_codes(text, &row->warnings);
    for (size_t column = 0; column < ct_summary_column_count(summary); column++) {
        double number = ct_summary_number(row, column);
        ct_text_add(text, ",");
        if (isfinite(number))
            ct_text_add(text, ct_number(number).text);
    }
    add_next_cell(text, row->orientation);
    add_next_cell(text, row->device);
    if (!summary->is_as_first_release)
        add_next_cell(text, row->cause);
    if (summary->stages.count > 1)
        add_next_cell(text, row->stages ? ct_number((double)row->stages_number).text : "");
    for (size_t column = 0; column < summary->tag_count; column++) {
        ct_tag tag = ct_summary_tag(row, column);
        double number;
        if (tag.kind == CT_TAG_NUMBER && ct_parse_number(tag.text, &number))
            ct_text_printf(text, ",%s", ct_number(number).text);
        else
            add_next_cell(text, tag.text);
    }
    ct_text_add(text, "\n");
}
