/* report.html is page.html with the style, the scripts and the batch put in at its markers. The
 * batch is JSON, which the scripts show as text and never as markup. */
#include "pipeline/results/json.h"
#include "pipeline/results/report/files.h"

/* Embedded by the build from the files beside this one. */
extern const char ct_report_page_html[], ct_report_page_css[];
extern const char ct_report_elements_js[], ct_report_plots_js[], ct_report_table_js[],
    ct_report_page_js[];

#define STYLE_MARKER "<!-- style -->"
#define BATCH_MARKER "<!-- batch -->"
#define END_OF_CASES "]}"
#define PNG_IN_BASE64 "iVBORw0KGgo"
#define MAX_THUMBNAIL_LENGTH 65536

static const char *after(const char *marker) {
    return strstr(ct_report_page_html, marker) + strlen(marker);
}

static void add_until(ct_text *text, const char *from, const char *marker) {
    ct_text_append(text, from, (size_t)(strstr(from, marker) - from));
}

/* Control characters are spelled out, since a browser would show nothing for them. */
static json_t *shown_string(const char *string) {
    ct_text printable = {0};
    ct_text_add_printable(&printable, string);
    json_t *value = printable.failed ? NULL : json_string(printable.data ? printable.data : "");
    ct_text_free(&printable);
    return value;
}

/* Twelve digits keep the page small, and are more than it shows. */
static json_t *shown_number(double number) {
    ct_parse_number(ct_rounded(number, 12).text, &number);
    return ct_json_number(number);
}

void ct_page_begin(ct_text *text) {
    add_until(text, ct_report_page_html, STYLE_MARKER);
    ct_text_printf(text, "<style>\n%s</style>", ct_report_page_css);
    add_until(text, after(STYLE_MARKER), BATCH_MARKER);
    ct_text_add(text, "<script type=\"text/plain\" id=\"thumbnails\">");
}

static bool is_small_png(const char *base64) {
    size_t length = strspn(base64, CT_BASE64_DIGITS);
    return base64[length] == '\0' && length <= MAX_THUMBNAIL_LENGTH &&
           strncmp(base64, PNG_IN_BASE64, strlen(PNG_IN_BASE64)) == 0;
}

void ct_page_thumbnail(ct_text *text, const char *base64) {
    if (base64 && is_small_png(base64))
        ct_text_add(text, base64);
    ct_text_add(text, "\n");
}

static json_t *names_of(const ct_tally *tally) {
    json_t *names = json_array();
    for (size_t i = 0; i < tally->count; i++)
        names = ct_json_push(names, shown_string(tally->kinds[i].name));
    return names;
}

/* Leaves the list of cases open: they come one at a time, as a large batch's would not all fit in
 * memory as JSON values. */
void ct_page_header(ct_text *text, const ct_summary *summary) {
    json_t *columns = json_array();
    for (size_t column = 0; column < ct_summary_column_count(summary); column++)
        columns = ct_json_push(columns, shown_string(ct_summary_column_name(summary, column)));
    json_t *batch =
        json_pack("{s:s, s:o, s:o, s:o, s:i, s:[]}", "version", CT_VERSION, "columns", columns,
                  "stages", names_of(&summary->stages), "orientations",
                  names_of(&summary->orientations), "firstResult", CT_MEASURE_COUNT, "cases");
    ct_text_add(text, "</script>\n<script type=\"application/json\" id=\"batch\">\n");
    ct_json_write_in_page(text, batch);
    json_decref(batch);
    if (!text->failed)
        text->data[text->length -= strlen(END_OF_CASES)] = '\0';
}

void ct_page_row(ct_text *text, const ct_summary *summary, const ct_summary_row *row) {
    json_t *warnings = json_array(), *numbers = json_array();
    for (size_t i = 0; i < row->warnings.count; i++) {
        const ct_warning *warning = &row->warnings.items[i];
        warnings =
            ct_json_push(warnings, json_pack("{s:o, s:o}", "code", shown_string(warning->code),
                                             "message", shown_string(warning->message)));
    }
    for (size_t column = 0; column < row->number_count; column++)
        numbers = ct_json_push(numbers, shown_number(row->numbers[column]));
    json_t *entry =
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "name", shown_string(row->name), "status",
                  shown_string(row->status), "error", shown_string(row->error), "orientation",
                  shown_string(row->orientation), "warnings", warnings, "numbers", numbers);
    if (row->stages_number > 0)
        entry = ct_json_put(entry, "stages", ct_json_number((double)row->stages_number));
    ct_text_add(text, row == summary->rows ? "\n" : ",\n");
    ct_json_write_in_page(text, entry);
    json_decref(entry);
}

void ct_page_end(ct_text *text) {
    ct_text_printf(text, "\n" END_OF_CASES "\n</script>\n<script>\n%s\n%s\n%s\n%s</script>%s",
                   ct_report_elements_js, ct_report_plots_js, ct_report_table_js, ct_report_page_js,
                   after(BATCH_MARKER));
}
