/* report.html is page.html with the style, the scripts and the batch put in at its markers. The
 * batch is JSON, which the scripts show as text and never as markup. It is written piece by piece,
 * since building Jansson's values for a large batch would take seconds. */
#include "pipeline/results/cache/pictures.h"
#include "pipeline/results/json.h"
#include "pipeline/results/report/files.h"

#include <inttypes.h>

/* Embedded by the build from the files in page/. */
extern const char ct_report_page_html[], ct_report_page_css[];
extern const char ct_report_elements_js[], ct_report_plots_js[], ct_report_labels_js[],
    ct_report_columns_js[], ct_report_views_js[], ct_report_list_js[], ct_report_decisions_js[],
    ct_report_review_js[], ct_report_page_js[];

#define STYLE_MARKER "<!-- style -->"
#define BATCH_MARKER "<!-- batch -->"
#define PNG_IN_BASE64 "iVBORw0KGgo"
#define MAX_THUMBNAIL_LENGTH 65536

static const char *after(const char *marker) {
    return strstr(ct_report_page_html, marker) + strlen(marker);
}

static void add_until(ct_text *text, const char *from, const char *marker) {
    ct_text_append(text, from, (size_t)(strstr(from, marker) - from));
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

void ct_page_picture_file(ct_text *text, uint64_t picture) {
    ct_text_add(text, ct_picture_name_of(picture).text);
    ct_text_add(text, "\n");
}

/* ---- Values, each after the punctuation that leads to it ---- */

/* Control characters are spelled out, since a browser would show nothing for them. */
static void add_string(ct_text *text, const char *lead, const char *string) {
    ct_text printable = {0};
    if (string[ct_plain_length(string)])
        ct_text_add_printable(&printable, string);
    text->failed |= printable.failed;
    ct_text_add(text, lead);
    ct_json_write_string_in_page(text, printable.data ? printable.data : string);
    ct_text_free(&printable);
}

/* Four decimals keep the page small, and are more than it shows of all but small numbers. */
static void add_number(ct_text *text, const char *lead, double number) {
    ct_text_add(text, lead);
    if (!isfinite(number))
        ct_text_add(text, "null");
    else if ((number != 0 && fabs(number) < 0.1) || fabs(number) > 1e9)
        ct_text_add(text, ct_rounded(number, 10).text);
    else
        ct_text_add(text, ct_number(rint(number * 1e4) / 1e4).text);
}

static const char *comma_before(size_t index) {
    return index > 0 ? "," : "";
}

/* ---- The batch ---- */

static void add_kinds(ct_text *text, const char *lead, const ct_tally *tally) {
    ct_text_add(text, lead);
    for (size_t i = 0; i < tally->count; i++)
        add_string(text, comma_before(i), tally->kinds[i].name);
}

void ct_page_header(ct_text *text, const ct_summary *summary) {
    ct_text_add(text, "</script>\n<script type=\"application/json\" id=\"batch\">\n");
    add_string(text, "{\"version\":", CT_VERSION);
    add_string(text, ",\"picturesFolder\":", CT_PICTURES_FOLDER);
    add_number(text, ",\"firstResult\":", CT_MEASURE_COUNT);
    ct_text_add(text, ",\"columns\":[");
    for (size_t column = 0; column < ct_summary_column_count(summary); column++)
        add_string(text, comma_before(column), ct_summary_column_name(summary, column));
    add_kinds(text, "],\"stages\":[", &summary->stages);
    add_kinds(text, "],\"orientations\":[", &summary->orientations);
    ct_text_add(text, "],\"tags\":[");
    for (size_t column = 0; column < summary->tag_count; column++)
        add_string(text, comma_before(column), summary->tags[column]);
    ct_text_add(text, "],\"labelMeasures\":[");
    for (size_t i = 0; i < summary->label_measure_count; i++) {
        add_string(text, i > 0 ? ",{\"label\":" : "{\"label\":", summary->label_measures[i].label);
        add_string(text, ",\"channel\":", summary->label_measures[i].channel);
        ct_text_add(text, "}");
    }
    ct_text_add(text, "],\"cases\":[");
}

/* ---- A case ---- */

static void add_tags(ct_text *text, const ct_summary_row *row) {
    if (row->tag_count == 0)
        return;
    ct_text_add(text, ",\"tags\":[");
    for (size_t column = 0; column < row->tag_count; column++) {
        ct_tag tag = ct_summary_tag(row, column);
        double number;
        if (tag.kind == CT_TAG_NUMBER && ct_parse_number(tag.text, &number))
            add_number(text, comma_before(column), number);
        else
            add_string(text, comma_before(column), tag.text);
    }
    ct_text_add(text, "]");
}

static void add_label_numbers(ct_text *text, const ct_summary_row *row) {
    if (!row->label_numbers)
        return;
    ct_text_add(text, ",\"labels\":[");
    for (size_t i = 0, written = 0; i < row->label_number_count; i++)
        if (!isnan(row->label_numbers[i])) {
            add_number(text, comma_before(written++), (double)i);
            add_number(text, ",", row->label_numbers[i]);
        }
    ct_text_add(text, "]");
}

void ct_page_row(ct_text *text, const ct_summary *summary, const ct_summary_row *row) {
    add_string(text, row == summary->rows ? "\n{\"name\":" : ",\n{\"name\":", row->name);
    /* The letter keeps a spreadsheet from taking it for a number. */
    if (row->identity)
        ct_text_printf(text, ",\"id\":\"r%016" PRIx64 "\"", row->identity);
    add_string(text, ",\"status\":", row->status);
    add_string(text, ",\"error\":", row->error);
    if (row->cause[0]) {
        add_string(text, ",\"cause\":", row->cause);
        add_string(text, ",\"heading\":", ct_cause_heading(row->cause));
    }
    add_string(text, ",\"orientation\":", row->orientation);
    if (row->stages_number > 0)
        add_number(text, ",\"stages\":", (double)row->stages_number);
    ct_text_add(text, ",\"manifest\":");
    ct_page_manifest_row(text, row);
    add_tags(text, row);
    add_label_numbers(text, row);
    ct_text_add(text, ",\"warnings\":[");
    for (size_t i = 0; i < row->warnings.count; i++) {
        add_string(text, i > 0 ? ",{\"code\":" : "{\"code\":", row->warnings.items[i].code);
        add_string(text, ",\"message\":", row->warnings.items[i].message);
        ct_text_add(text, "}");
    }
    ct_text_add(text, "],\"numbers\":[");
    for (size_t column = 0; column < row->number_count; column++)
        add_number(text, comma_before(column), row->numbers[column]);
    ct_text_add(text, "]}");
}

void ct_page_end(ct_text *text) {
    const char *const scripts[] = {ct_report_elements_js,  ct_report_plots_js,  ct_report_labels_js,
                                   ct_report_columns_js,   ct_report_views_js,  ct_report_list_js,
                                   ct_report_decisions_js, ct_report_review_js, ct_report_page_js};
    ct_text_add(text, "\n]}\n</script>\n<script>");
    for (size_t i = 0; i < CT_COUNT(scripts); i++)
        ct_text_printf(text, "\n%s", scripts[i]);
    ct_text_printf(text, "</script>%s", after(BATCH_MARKER));
}
