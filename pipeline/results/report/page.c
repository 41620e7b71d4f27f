/* report.html is page.html with the style, the scripts and the batch put in at its markers. The
 * batch is JSON, which the scripts show as text and never as markup. */
#include "pipeline/results/report/files.h"

/* Embedded by the build from the files beside this one. */
extern const char ct_report_page_html[], ct_report_page_css[];
extern const char ct_report_elements_js[], ct_report_plots_js[], ct_report_table_js[],
    ct_report_page_js[];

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

/* Without a literal < nothing can end the element that holds it. */
static void add_string(ct_text *text, const char *before, const char *string) {
    ct_text printable = {0};
    ct_text_add_printable(&printable, string);
    text->failed |= printable.failed;
    ct_text_add(text, before);
    ct_text_add(text, "\"");
    for (const char *at = printable.data; at && *at;) {
        size_t plain = strcspn(at, "\"\\<>&");
        ct_text_append(text, at, plain);
        at += plain;
        if (*at)
            ct_text_printf(text, "\\u%04x", (unsigned)*at++);
    }
    ct_text_add(text, "\"");
    ct_text_free(&printable);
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

static void add_tally(ct_text *text, const char *key, const ct_tally *tally) {
    ct_text_printf(text, ",\"%s\":[", key);
    for (size_t i = 0; i < tally->count; i++)
        add_string(text, i > 0 ? "," : "", tally->kinds[i].name);
    ct_text_add(text, "]");
}

void ct_page_header(ct_text *text, const ct_summary *summary) {
    ct_text_add(text, "</script>\n<script type=\"application/json\" id=\"batch\">\n"
                      "{\"version\":\"" CT_VERSION "\",\"columns\":[");
    for (size_t column = 0; column < ct_summary_column_count(summary); column++)
        add_string(text, column > 0 ? "," : "", ct_summary_column_name(summary, column));
    ct_text_add(text, "]");
    add_tally(text, "stages", &summary->stages);
    add_tally(text, "orientations", &summary->orientations);
    ct_text_printf(text, ",\"firstResult\":%d,\"cases\":[", CT_MEASURE_COUNT);
}

void ct_page_row(ct_text *text, const ct_summary *summary, const ct_summary_row *row) {
    add_string(text, row == summary->rows ? "\n{\"name\":" : ",\n{\"name\":", row->name);
    add_string(text, ",\"status\":", row->status);
    add_string(text, ",\"error\":", row->error);
    add_string(text, ",\"orientation\":", row->orientation);
    if (row->stages_number > 0)
        ct_text_printf(text, ",\"stages\":%zu", row->stages_number);
    ct_text_add(text, ",\"warnings\":[");
    for (size_t i = 0; i < row->warnings.count; i++) {
        add_string(text, i > 0 ? ",{\"code\":" : "{\"code\":", row->warnings.items[i].code);
        add_string(text, ",\"message\":", row->warnings.items[i].message);
        ct_text_add(text, "}");
    }
    ct_text_add(text, "],\"numbers\":[");
    for (size_t column = 0; column < row->number_count; column++) {
        double number = row->numbers[column];
        ct_text_printf(text, "%s%s", column > 0 ? "," : "",
                       isfinite(number) ? ct_rounded(number, 12).text : "null");
    }
    ct_text_add(text, "]}");
}

void ct_page_end(ct_text *text) {
    ct_text_printf(text, "\n]}\n</script>\n<script>\n%s\n%s\n%s\n%s</script>%s",
                   ct_report_elements_js, ct_report_plots_js, ct_report_table_js, ct_report_page_js,
                   after(BATCH_MARKER));
}
